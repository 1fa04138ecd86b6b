//! The application's wall clock jumps, by libfaketime, while its monotonic clock goes on.
#![cfg(target_os = "linux")]

use super::*;
use crate::scripted_services::{Kind, ScriptedService, Trouble};

fn set_clock(world: &World, offset: &str) {
    std::fs::write(world.path("clock.new"), offset).unwrap();
    std::fs::rename(world.path("clock.new"), world.path("clock")).unwrap();
}

fn serve_on_a_false_clock(world: &World) -> Running {
    let folders = std::fs::read_dir("/usr/lib").unwrap().flatten();
    let mut libraries = folders.map(|folder| folder.path().join("faketime/libfaketimeMT.so.1"));
    let mut serve = world.command(&["serve"]);
    serve
        .env("LD_PRELOAD", libraries.find(|library| library.exists()).expect("libfaketime is not installed"));
    serve.env("FAKETIME_TIMESTAMP_FILE", world.path("clock"));
    serve.envs([("FAKETIME_NO_CACHE", "1"), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]);
    set_clock(world, "+0");
    let application = Running::start(&mut serve);
    await_application(world);
    application
}

/// How far ahead of the real clock the application's last event is, in whole days.
fn days_ahead(world: &World) -> i64 {
    let at: jiff::Timestamp = text(&world.items(&["events", "--limit", "1"])[0]["at"]).parse().unwrap();
    ((at.as_second() - jiff::Timestamp::now().as_second()) as f64 / 86_400.0).round() as i64
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_jumps_cuts_no_turn_short_and_draws_out_no_backoff_or_time_limit() {
    let world = World::new();
    let mut application = serve_on_a_false_clock(&world);
    let (begun, go) = (world.fifo("begun"), world.fifo("go"));
    world.up("ann", r#"echo > "$SHARED/begun"; read status < "$SHARED/go"; echo built > work; exit $status"#);
    world.up("ear", "true");

    world.ok(&["card", "add", "Work", "--seat", "ann"]);
    begun.receive();
    set_clock(&world, "+3d");
    world.ok(&["send", "ear", "from the future"]);
    assert_eq!(days_ahead(&world), 3);
    go.send("1");
    begun.receive();
    go.send("1");
    world.until("the second failure", || {
        (world.items(&["turns", "--seat", "ann"])[1]["outcome"] == "failed").then_some(())
    });
    set_clock(&world, "-3d");
    begun.receive();
    go.send("0");
    world.settle();
    assert_landed(&world, "1");
    assert_eq!(days_ahead(&world), -3);

    world.ok(&["send", "ann", "hang"]);
    begun.receive();
    set_clock(&world, "-9d");
    world.ok(&["guards", "set", "turn_minutes=0.02"]);
    world.settle();
    assert_eq!(
        column(&world.items(&["turns", "--seat", "ann"]), "outcome"),
        ["failed", "failed", "ok", "timeout"]
    );
    assert_eq!(world.items(&["search", "future"]).len(), 1);
    world.ok(&["quit"]);
    application.finish().ok();
}

#[test]
#[ignore = "needs libfaketime"]
fn a_clock_that_jumps_neither_hastens_nor_puts_off_a_trackers_scans_or_the_end_of_its_rate_limit() {
    let (world, tracker) = (World::new(), ScriptedService::start(Kind::Github));
    let mut application = serve_on_a_false_clock(&world);
    world.ok(&["init"]);
    crate::tickets::link(&world, &tracker, &["--sprints", "off"]);
    let asked = tracker.requests().len();
    set_clock(&world, "+3d");
    world.ok(&["guards", "set", "hops=5"]);
    assert_eq!(days_ahead(&world), 3);
    assert_eq!(world.items(&["tracker"])[0]["scanning"], false);
    assert_eq!(tracker.requests().len(), asked);

    set_clock(&world, "+0");
    tracker.trouble(Trouble::RateLimited);
    world.run(&["tracker", "scan"]).exits(1);
    tracker.recover();
    set_clock(&world, "-3d");
    let refusal = world.run(&["tracker", "scan"]).exits(1);
    let until: jiff::Timestamp =
        refusal.split([' ', ';']).find_map(|word| word.parse().ok()).expect(&refusal);
    assert!(until < jiff::Timestamp::now() - Duration::from_secs(2 * 86_400), "{refusal}");

    set_clock(&world, "+0");
    world.ok(&["tracker", "set", "--every", "3"]);
    world.ok(&["tracker", "scan"]);
    set_clock(&world, "-9d");
    tracker.add("Seen by the next scan", &[]);
    world.until("the next scan", || world.items(&["ticket", "list"]).pop());
    world.ok(&["quit"]);
    application.finish().ok();
}
