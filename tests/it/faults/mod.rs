//! The real binary under faults, past its limits, and on files as people save them.

mod clock;
mod damage;
mod disk;
mod files;
mod killing;
mod limits;
mod readers;
mod trees;

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
#[cfg(target_os = "linux")]
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

/// For what gives no event: a process that starts or ends.
#[track_caller]
fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + DEADLINE;
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// A command that starts no application. The variable gives it no other rights than the person's.
#[cfg(target_os = "linux")]
fn visitor(world: &World, args: &[&str]) -> Command {
    let mut command = world.command(args);
    command.env("TRANTOR_SEAT", "visitor");
    command
}

#[cfg(target_os = "linux")]
fn await_application(world: &World) {
    eventually("the application listens", || UnixStream::connect(world.home.join("socket")).is_ok());
}

fn card(world: &World, id: &str) -> (String, String) {
    let card = world.json(&["card", "show", id]);
    (text(&card["status"]), text(&card["bounces"]))
}

/// Landed, and at no cost in bounces.
#[track_caller]
fn assert_landed(world: &World, id: &str) {
    assert_eq!(card(world, id), ("done".into(), "0".into()), "{}", world.ok(&["why", id]));
}

/// A client that is written by hand.
struct Raw(UnixStream);

impl Raw {
    fn connect(world: &World) -> Self {
        let greet = |protocol: &Value| {
            let mut raw = Self(UnixStream::connect(world.home.join("socket")).unwrap());
            raw.0.set_read_timeout(Some(DEADLINE)).unwrap();
            raw.send(&json!({ "protocol": protocol, "version": "0", "pid": 0 }).to_string());
            (raw.receive(), raw)
        };
        greet(&greet(&json!(0)).0["protocol"]).1
    }

    fn send(&mut self, payload: &str) {
        self.0.write_all(&[&(payload.len() as u32).to_be_bytes(), payload.as_bytes()].concat()).unwrap();
    }

    fn call(&mut self, command: Value) {
        self.send(&json!({ "Call": { "scope": {}, "command": command } }).to_string());
    }

    fn receive(&mut self) -> Value {
        let mut length = [0; 4];
        self.0.read_exact(&mut length).unwrap();
        let mut payload = vec![0; u32::from_be_bytes(length) as usize];
        self.0.read_exact(&mut payload).unwrap();
        serde_json::from_slice(&payload).unwrap()
    }

    fn refusal(&mut self) -> String {
        text(&self.receive()["result"]["Err"]["message"])
    }
}
