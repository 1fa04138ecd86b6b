//! A tmux server of its own, with default settings and one attached client.

use std::process::Command;

use super::scratch::output_of;
use super::{Scratch, Terminal};

pub struct Tmux {
    pub terminal: Terminal,
    scratch: Scratch,
}

fn command(scratch: &Scratch, args: &[&str]) -> Command {
    let mut command = scratch.program(which::which("tmux").expect("tmux is not on the PATH"));
    command.args(["-f", "/dev/null", "-S"]).arg(scratch.path("tmux")).args(args);
    command
}

impl Tmux {
    /// Its first window runs `script`.
    pub fn start(script: &str) -> Self {
        let scratch = Scratch::new();
        let terminal = Terminal::run(command(&scratch, &["new-session", "-s", "bench", script]));
        let mut tmux = Self { terminal, scratch };
        tmux.terminal.await_text("[bench]");
        tmux
    }

    pub fn run(&self, args: &[&str]) -> String {
        output_of(&mut command(&self.scratch, args))
    }

    pub fn server(&self) -> u32 {
        self.run(&["display-message", "-p", "#{pid}"]).trim().parse().unwrap()
    }
}

impl Drop for Tmux {
    fn drop(&mut self) {
        let _ = command(&self.scratch, &["kill-server"]).output();
    }
}
