//! One installation of the release binary, with the project `shop`. Dropping it stops the application.

use std::path::PathBuf;
use std::process::Command;

use rusqlite::Connection;
use serde_json::json;

use super::scratch::output_of;
use super::{Scratch, Socket, Terminal};

pub struct Rig {
    pub scratch: Scratch,
}

impl Rig {
    pub fn new() -> Self {
        Self::within(Scratch::new())
    }

    pub fn within(scratch: Scratch) -> Self {
        let rig = Self { scratch };
        rig.run(&["init"]);
        // Raised and not removed, so that each turn is still checked against it.
        rig.run(&["guards", "set", "client_day_turns=1000000"]);
        rig
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path("trantor")
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.scratch.program(env!("CARGO_BIN_EXE_trantor"));
        command.env("TRANTOR_HOME", self.home()).args(args);
        command
    }

    pub fn run(&self, args: &[&str]) -> String {
        output_of(&mut self.command(args))
    }

    /// Seats `bot-1` and up, which all run `script`, and returns their names.
    pub fn seat(&self, count: usize, script: &str, parallel: usize) -> Vec<String> {
        let (command, shared) = (json!(["/bin/sh", "-c", script]), json!(self.scratch.path("shared")));
        let config = format!(
            "max_parallel_turns = {parallel}\n[seats.bot]\ncommand = {command}\nwritable = [{shared}]\n"
        );
        self.scratch.write("trantor/config.toml", config);
        let names: Vec<_> = (1..=count).map(|number| format!("bot-{number}")).collect();
        for some in names.chunks(10) {
            output_of(self.command(&["up"]).args(some));
        }
        names
    }

    pub fn connect(&self) -> Socket {
        Socket::connect(&self.home())
    }

    /// The screen, once it shows its first frame.
    pub fn attach(&self) -> Terminal {
        let mut terminal = Terminal::run(self.command(&[]));
        terminal.await_bytes(b"\x1b[?2026l");
        terminal
    }

    pub fn database(&self) -> Connection {
        Connection::open(self.home().join("state/trantor.db")).unwrap()
    }

    pub fn count(&self, rows: &str) -> usize {
        let sql = format!("SELECT count(*) FROM {rows}");
        self.database().query_row(&sql, [], |row| row.get::<_, i64>(0)).unwrap() as usize
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        let Ok(status) = self.command(&["quit"]).output() else { return };
        if !status.status.success() {
            // The hook row makes this process a guest, which may not ask.
            super::process::stop(self.connect());
        }
    }
}
