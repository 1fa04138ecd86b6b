//! Start, attach, each view and dispatch over a long history, beside the same over a short one.

use std::time::{Duration, Instant};

use crate::Run;
use crate::dispatch::{WARM_UP, one_turn};
use crate::support::{Line, Rig, Samples, Target, Terminal, Unit, past, timed};

const VIEWS: [&str; 8] = ["Board", "Flow", "Timeline", "Inbox", "Approvals", "Spend", "Seats", "Overview"];
/// Longer than the screen waits for its data before it draws without.
const QUIET: Duration = Duration::from_millis(90);

/// Seconds from `began` to the last frame that follows.
fn until_drawn(terminal: &mut Terminal, began: Instant) -> f64 {
    terminal.await_bytes(b"\x1b[?2026l");
    let first = Instant::now();
    (terminal.settle(QUIET).unwrap_or(first) - began).as_secs_f64()
}

pub fn measure(run: &Run) -> Vec<Line> {
    let short = past::rig_with(1000);
    let rigs = [run.long_history(), &short];
    let mut lines = Vec::new();
    let mut compare = |work: &str, [long, short]: [Samples; 2]| {
        let beside = ("1,000 messages", short.median());
        lines.push(Line::new(work, Unit::Seconds, long.median(), beside, Target::AtMost(1.5)));
    };
    let in_turns = |rounds: usize, sample: &mut dyn FnMut(usize, &Rig) -> f64| {
        let mut samples = <[Samples; 2]>::default();
        (0..rounds * 2).for_each(|round| samples[round % 2].push(sample(round % 2, rigs[round % 2])));
        samples
    };
    let rounds = run.size(15).max(3);

    let mut start = |_, rig: &Rig| {
        rig.run(&["quit"]);
        timed(|| drop(rig.run(&["status"])))
    };
    compare("Start", in_turns(rounds, &mut start));

    let newest = rigs.map(|rig| format!("#{}", rig.count("cards")));
    let mut attach = |index: usize, rig: &Rig| {
        let (began, mut terminal) = (Instant::now(), Terminal::run(rig.command(&[])));
        let seconds = until_drawn(&mut terminal, began);
        assert!(terminal.screen().contains(&newest[index]), "{}", terminal.screen());
        seconds
    };
    compare("Attach", in_turns(rounds, &mut attach));

    let mut terminals = rigs.map(Rig::attach);
    let mut frames = <[[Samples; 2]; VIEWS.len()]>::default();
    terminals.iter_mut().for_each(|terminal| _ = terminal.settle(QUIET));
    for view in (1..=rounds * VIEWS.len()).map(|step| step % VIEWS.len()) {
        for (terminal, samples) in terminals.iter_mut().zip(&mut frames[view]) {
            let began = Instant::now();
            terminal.press(&(view + 1).to_string());
            samples.push(until_drawn(terminal, began));
        }
    }
    drop(terminals);
    VIEWS.into_iter().zip(frames).for_each(|(view, samples)| compare(view, samples));

    let ends = rigs.map(|rig| (rig.connect(), rig.scratch.fifo("started")));
    let mut dispatch = |index: usize, _: &Rig| one_turn(&ends[index].0, &ends[index].1);
    in_turns(WARM_UP, &mut dispatch);
    compare("Dispatch", in_turns(run.size(100), &mut dispatch));
    lines
}
