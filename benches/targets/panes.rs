//! Output through a visible pane, and a key's echo while other panes flood, beside tmux and a bare PTY.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use crate::Run;
use crate::support::prose::Prose;
use crate::support::{Line, Rig, Samples, Scratch, Target, Terminal, Tmux, Unit, timed};

const QUIET: Duration = Duration::from_millis(300);
const FLOODS: usize = 8;
/// No escape sequence and no other text on the screen holds it.
const KEY: &str = "ß";
const BETWEEN_KEYS: Duration = Duration::from_millis(20);

/// A build log with four colours on each line. With `progress`, a status line is redrawn in place after every tenth.
pub fn coloured(bytes: usize, progress: bool) -> String {
    let (mut prose, mut log) = (Prose::new(4), String::new());
    for number in 0.. {
        if log.len() >= bytes {
            break;
        }
        let (colour, [verb, name, rest]) = (prose.below(256), [1, 2, 7].map(|count| prose.words(count)));
        let _ = writeln!(
            log,
            "\x1b[2m{number:07}\x1b[0m \x1b[1;32m{verb}\x1b[0m \x1b[38;5;{colour}m{name}\x1b[0m {rest} \x1b[33mok\x1b[0m"
        );
        if progress && number % 10 == 0 {
            let _ = write!(log, "building {number}\n\x1b[1A\x1b[2K");
        }
    }
    log
}

pub fn flood(run: &Run) -> Vec<Line> {
    let (rig, megabytes) = (Rig::new(), run.size(100));
    let file = rig.scratch.path("shared/flood");
    let starts = ["ours", "tmux", "bare"].map(|name| rig.scratch.fifo(name));
    let [ours, tmux, bare] = starts.each_ref().map(|start| {
        format!(
            "echo ready; while read mark < {}; do cat {}; echo $mark; done",
            start.path.display(),
            file.display()
        )
    });
    rig.seat(1, &ours, 16);
    rig.run(&["send", "bot-1", "go"]);
    let (mut ours, mut tmux) = (rig.attach(), Tmux::start(&tmux));
    ours.press("7");
    let mut shell = rig.scratch.program("/bin/sh");
    shell.args(["-c", &bare]);
    let mut bare = Terminal::run(shell);
    let mut terminals = [&mut ours, &mut tmux.terminal, &mut bare];
    terminals.iter_mut().for_each(|terminal| terminal.await_text("ready"));
    terminals[2].keep_nothing();

    let mut lines = Vec::new();
    // The log has no capitals, so a terminal is sent the letters of a mark together.
    for (progress, marks) in [(false, &["ZQXWA", "QXWZB", "XWZQC"][..]), (true, &["WZQXD"])] {
        let log = coloured(megabytes * 1_000_000, progress);
        let last = log.lines().rfind(|line| line.starts_with("\x1b[2m")).unwrap()[4..11].to_owned();
        std::fs::File::open(rig.scratch.write("shared/flood", log)).unwrap().sync_all().unwrap();
        let mut samples = <[Samples; 3]>::default();
        for mark in marks {
            for ((terminal, start), samples) in terminals.iter_mut().zip(&starts).zip(&mut samples) {
                samples.push(timed(|| {
                    start.say(mark);
                    terminal.await_bytes(mark.as_bytes());
                }));
                terminal.settle(QUIET);
            }
            assert!(terminals[..2].iter_mut().all(|terminal| terminal.screen().contains(&last)));
        }
        let [ours, tmux, bare] = samples.map(|samples| samples.median());
        let (kind, target) = match progress {
            false => ("coloured output", Target::AtMost(0.5)),
            true => ("output that also moves the cursor", Target::None),
        };
        let work = format!("{megabytes} MB of {kind}");
        lines.push(Line::new(&work, Unit::Seconds, ours, ("tmux", tmux), target));
        lines.extend(
            (!progress).then(|| Line::new(&work, Unit::Seconds, ours, ("bare PTY", bare), Target::None)),
        );
    }
    lines
}

/// Types into a pane that runs `cat`, and returns the megabytes a second that the floods moved meanwhile.
fn type_keys(terminal: &mut Terminal, keys: usize, passes: &Path, samples: &mut Samples) -> f64 {
    let megabytes = || passes.metadata().map_or(0, |file| file.len()) as f64;
    terminal.read_for(QUIET);
    let before = megabytes();
    let seconds = timed(|| {
        for _ in 0..keys {
            samples.push(timed(|| {
                terminal.press(KEY);
                terminal.await_bytes(KEY.as_bytes());
            }));
            terminal.read_for(BETWEEN_KEYS);
        }
    });
    assert_eq!(terminal.screen().matches(KEY).count(), keys);
    assert!(megabytes() > before, "nothing flooded");
    (megabytes() - before) / seconds
}

pub fn echo(run: &Run) -> Vec<Line> {
    let (scratch, keys) = (Scratch::new(), run.size(300));
    let file = scratch.write("shared/flood", coloured(1_000_000, false));
    let [mut ours, mut theirs, mut our_floods, mut their_floods] = <[Samples; 4]>::default();
    for _ in 0..2 {
        let rig = Rig::new();
        let (started, passes) = (rig.scratch.fifo("started"), rig.scratch.path("shared/passes"));
        let script = format!(
            "echo > {}; while cat {}; do echo >> {}; done",
            started.path.display(),
            file.display(),
            passes.display()
        );
        let seats = rig.seat(FLOODS, &script, 16);
        let mut terminal = rig.attach();
        terminal.press("7!");
        terminal.settle(QUIET);
        terminal.press("echo $((6 * 7))nd; exec cat\r");
        terminal.await_text("42nd");
        seats.iter().for_each(|seat| drop(rig.run(&["send", seat, "go"])));
        started.hear(FLOODS);
        our_floods.push(type_keys(&mut terminal, keys, &passes, &mut ours));
        rig.run(&["quit"]);

        let mut tmux = Tmux::start("exec cat");
        (0..FLOODS).for_each(|_| drop(tmux.run(&["new-window", "-d", &script])));
        started.hear(FLOODS);
        their_floods.push(type_keys(&mut tmux.terminal, keys, &passes, &mut theirs));
    }
    let line = |percent, target| {
        let work = format!("Key to echo while {FLOODS} panes flood, p{percent}");
        Line::new(work, Unit::Seconds, ours.percentile(percent), ("tmux", theirs.percentile(percent)), target)
    };
    let floods = ("tmux", their_floods.median());
    vec![
        line(99, Target::AtMost(1.0)),
        line(50, Target::None),
        Line::new(
            "Megabytes that those panes take in",
            Unit::PerSecond,
            our_floods.median(),
            floods,
            Target::None,
        ),
    ]
}
