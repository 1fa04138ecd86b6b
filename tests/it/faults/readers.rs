//! A client that stops reading holds up nobody, and misses nothing when it goes on.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::Signal;

use super::*;
use crate::terminal::Terminal;

#[test]
fn a_stalled_screen_follower_and_reader_of_a_large_answer_hold_up_no_work_and_miss_nothing() {
    let world = World::new();
    world.up("ann", "echo built > work");
    world.up("ear", "true");
    world.ok(&["down", "ear"]);
    let large = "x".repeat(2 << 20);
    world.start(&["send", "ear", "-"]).feed(&large).finish().ok();

    let mut screen = Terminal::attach(&world, 120, 30);
    screen.signal(Signal::SIGSTOP);
    let mut follower = world.command(&["events", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let [mut reader, _never_reads] = [(); 2].map(|()| Raw::connect(&world)).map(|mut raw| {
        raw.call(json!({ "Messages": { "to": "ear:shop" } }));
        raw
    });

    // Far more events than a pipe holds.
    let mut sender = Raw::connect(&world);
    for _ in 0..600 {
        sender.call(json!({ "Send": { "to": "ear:shop", "text": "more", "quiet": true, "fresh": false } }));
        assert!(sender.receive()["result"]["Ok"].is_object());
    }
    world.ok(&["card", "add", "Marmalade", "--seat", "ann"]);
    world.settle();
    assert_landed(&world, "1");
    world.ok(&["kill"]);

    assert!(reader.receive()["result"]["Ok"]["items"][0]["text"] == large);
    let events = world.items(&["events"]);
    let followed = BufReader::new(follower.stdout.as_mut().unwrap()).lines().take(events.len());
    let followed: Vec<Value> = followed.map(|line| line.unwrap().parse().unwrap()).collect();
    assert_eq!(column(&followed, "id"), column(&events, "id"));
    screen.signal(Signal::SIGCONT).shows("STOPPED").shows("Marmalade").signal(Signal::SIGSTOP);
    world.ok(&["quit"]);
    follower.wait().unwrap();
}
