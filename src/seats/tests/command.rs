//! The `command` driver, with real programs.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn running(script: &str) -> Seat {
    let mut seat = Seat::new(Driver::Command);
    seat.spec.job.agent.command = ["sh", "-c", script].map(str::to_owned).into();
    seat
}

#[tokio::test]
async fn the_prompt_is_stdin_and_what_is_printed_is_the_report() {
    let turn = running("cat; echo; [ -t 1 ] && echo \"$TRANTOR_SEAT\" >&2").turn().await;
    assert_eq!(turn.report(), "You are crew.\n\nThe story so far.\n\nBuild it.\ncrew:shop");
    assert_eq!(turn.signals, []);
}

#[tokio::test]
async fn a_huge_prompt_arrives_whole_and_blocks_nobody_who_ignores_it() {
    for (script, report) in [("tr -cd '#' | wc -c", "3000000"), ("echo unread", "unread")] {
        let mut seat = running(script);
        seat.spec.job.prompt = "#".repeat(3_000_000);
        assert_eq!(seat.turn().await.report(), report);
    }
}

#[tokio::test]
async fn a_long_report_keeps_its_end_and_says_that_it_was_cut() {
    let turn = running("seq 100000; printf 'last \\377'").turn().await;
    assert!(turn.report().starts_with("[earlier output was cut]\n"));
    assert!(turn.report().ends_with("100000\nlast \u{fffd}"));
}

#[tokio::test]
async fn a_failing_program_is_a_crash_whatever_it_prints() {
    let turn = running("echo '429 Too Many Requests' >&2; exit 3").turn().await;
    let (failure, reason, _) = turn.failure();
    assert_eq!(failure, Failure::Crash);
    assert!(reason.contains("status 3") && reason.contains("429 Too Many Requests"), "{reason}");
}

#[tokio::test]
async fn an_interrupt_ends_a_program_that_ignores_signals() {
    let seat = running("trap '' INT TERM; echo >\"$HOME/started\"; sleep 1000");
    let started = seat.path("home/started");
    nix::unistd::mkfifo(&started, nix::sys::stat::Mode::S_IRWXU).unwrap();
    let (control, orders) = mpsc::unbounded_channel();
    let (end, ()) = tokio::join!(
        run_turn(&seat.launcher, seat.spec.clone(), mpsc::unbounded_channel().0, orders),
        async {
            tokio::fs::read(started).await.unwrap();
            control.send(Control::Interrupt).unwrap();
        }
    );
    assert_eq!(end.ending, Ending::Interrupted);
}

#[tokio::test]
async fn the_kill_switch_is_an_interruption_that_spends_nothing() {
    let mut seat = running("touch ran");
    seat.launcher.halt().await;
    assert_eq!(seat.turn().await.end, TurnEnd { ending: Ending::Interrupted, usage_complete: true });
    assert!(!seat.path("tree/ran").exists());
}

#[tokio::test]
async fn verifying_does_not_run_the_program() {
    let seat = running("touch ran");
    assert_eq!(seat.verify().await, Ok(()));
    assert!(!seat.path("tree/ran").exists());
}

#[tokio::test]
async fn a_program_that_cannot_start_is_named_with_the_reason() {
    let mut seat = Seat::new(Driver::Command);
    assert!(seat.verify().await.unwrap_err().contains("no program"));
    for (program, first_line, mode, expected) in [
        ("no-such-agent", "", 0o755, "no-such-agent is not on the seat's PATH"),
        ("./missing", "", 0o755, "./missing is not a file"),
        ("./agent", "#!/bin/sh", 0o644, "chmod +x"),
        ("./agent", "#!/no/such/shell", 0o755, "\"/no/such/shell\""),
        ("./agent", "#!/usr/bin/env -S no-such-python -u", 0o755, "\"no-such-python\""),
        ("./agent", "#!/bin/sh\r", 0o755, "\"/bin/sh\\r\""),
    ] {
        seat.write("tree/agent", &format!("{first_line}\ntrue\n"));
        fs::set_permissions(seat.path("tree/agent"), fs::Permissions::from_mode(mode)).unwrap();
        seat.spec.job.agent.command = vec![program.to_owned()];
        let reason = seat.verify().await.unwrap_err();
        assert!(reason.contains(expected), "{reason}");
        assert_eq!(seat.turn().await.failure(), (Failure::Config, reason.as_str(), None));
    }
}

#[test]
fn a_command_seat_cannot_be_taken_over() {
    assert!(interactive(&running("true").spec).is_err_and(|reason| reason.contains("send it a message")));
}
