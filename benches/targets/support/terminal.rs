//! A program on a PTY of 48 rows by 160 columns. Timed waits only read; the screen is worked out afterwards.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::{Winsize, openpty};

use super::DEADLINE;

const ROWS: u16 = 48;
const COLUMNS: u16 = 160;

pub struct Terminal {
    pub program: Child,
    master: File,
    /// How many bytes the program has written in all.
    pub received: usize,
    /// What `screen` has not parsed yet, or `None` if nothing is kept.
    unparsed: Option<Vec<u8>>,
    screen: vt100::Parser,
    buffer: Vec<u8>,
}

impl Terminal {
    pub fn run(mut command: Command) -> Self {
        let pty =
            openpty(&Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
        for end in [&pty.master, &pty.slave] {
            fcntl(end, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC)).unwrap();
        }
        let slave = || pty.slave.try_clone().unwrap();
        command.stdin(slave()).stdout(slave()).stderr(slave());
        // SAFETY: both calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                nix::unistd::setsid()?;
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            })
        };
        let side = |cells| NonZeroU16::new(cells).unwrap();
        Self {
            program: command.spawn().unwrap(),
            master: pty.master.into(),
            received: 0,
            unparsed: Some(Vec::new()),
            screen: vt100::Parser::new(side(ROWS), side(COLUMNS), 0),
            buffer: vec![0; 1 << 16],
        }
    }

    /// From now on output is read and dropped.
    pub fn keep_nothing(&mut self) {
        self.unparsed = None;
    }

    pub fn press(&mut self, keys: &str) {
        self.master.write_all(keys.as_bytes()).unwrap();
    }

    /// `None` if nothing comes within `patience`.
    fn read(&mut self, patience: Duration) -> Option<&[u8]> {
        let mut source = [PollFd::new(self.master.as_fd(), PollFlags::POLLIN)];
        if poll(&mut source, PollTimeout::try_from(patience).unwrap()) != Ok(1) {
            return None;
        }
        let Ok(length @ 1..) = self.master.read(&mut self.buffer) else {
            panic!("the program ended, showing:\n{}", self.screen())
        };
        self.received += length;
        self.unparsed.iter_mut().for_each(|unparsed| unparsed.extend(&self.buffer[..length]));
        Some(&self.buffer[..length])
    }

    pub fn await_bytes(&mut self, needle: &[u8]) {
        let mut recent = Vec::new();
        loop {
            let Some(bytes) = self.read(DEADLINE) else {
                panic!("it went silent, showing:\n{}", self.screen())
            };
            recent.extend(bytes);
            if recent.contains(&needle[0]) && recent.windows(needle.len()).any(|window| window == needle) {
                return;
            }
            recent.drain(..recent.len().saturating_sub(needle.len()));
        }
    }

    pub fn await_text(&mut self, text: &str) {
        while !self.screen().contains(text) {
            assert!(self.read(DEADLINE).is_some(), "{text:?} never showed:\n{}", self.screen());
        }
    }

    /// Reads until nothing has come for `quiet`, and says when the last bytes came.
    pub fn settle(&mut self, quiet: Duration) -> Option<Instant> {
        std::iter::from_fn(|| self.read(quiet).map(|_| Instant::now())).last()
    }

    pub fn read_for(&mut self, span: Duration) {
        let end = Instant::now() + span;
        while let Some(left) = end.checked_duration_since(Instant::now()) {
            self.read(left + Duration::from_millis(1));
        }
    }

    pub fn screen(&mut self) -> String {
        self.screen.process(&self.unparsed.as_mut().map(std::mem::take).unwrap_or_default());
        self.screen.screen().contents()
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.program.kill();
        let _ = self.program.wait();
    }
}
