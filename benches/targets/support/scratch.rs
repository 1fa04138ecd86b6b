//! A scratch folder with a home and a checkout, and programs that see nothing else of this user's.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::AsFd;
use std::path::PathBuf;
use std::process::Command;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;

use super::DEADLINE;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    /// `shop` is a git checkout, `user` is `$HOME`, and seats may write in `shared`.
    pub fn new() -> Self {
        Self::with_files(100)
    }

    pub fn with_files(files: usize) -> Self {
        let scratch = Self(tempfile::tempdir_in(std::env::temp_dir().canonicalize().unwrap()).unwrap());
        for folder in ["user", "shared", "shop/src"] {
            fs::create_dir_all(scratch.path(folder)).unwrap();
        }
        scratch.write("user/.gitconfig", "[user]\nname = bench\nemail = bench@example.com\n");
        for number in 0..files {
            scratch.write(&format!("shop/src/{number}.txt"), format!("file {number}\n"));
        }
        for args in [&["init", "-qb", "main"][..], &["add", "."], &["commit", "-qm", "Start"]] {
            output_of(scratch.program("git").args(args));
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A program in the checkout, with a clean environment.
    pub fn program(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("shop")).env_clear().envs([
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("LANG", "C.UTF-8"),
            ("TERM", "xterm-256color"),
            ("SHELL", "/bin/sh"),
            ("GIT_CONFIG_NOSYSTEM", "1"),
        ]);
        // A turn must not ask the real machine to stay awake.
        command.env("DBUS_SYSTEM_BUS_ADDRESS", format!("unix:path={}", self.path("no-bus").display()));
        command.env("HOME", self.path("user"));
        command
    }

    pub fn fifo(&self, name: &str) -> Fifo {
        let path = self.path("shared").join(name);
        nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
        Fifo { file: File::options().read(true).write(true).open(&path).unwrap(), path }
    }
}

/// The stdout of a program that must succeed.
pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program()));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Open at both ends, so that a script never waits to open it.
pub struct Fifo {
    file: File,
    pub path: PathBuf,
}

impl Fifo {
    pub fn say(&self, line: &str) {
        (&self.file).write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    /// Waits until scripts have written `count` empty lines.
    pub fn hear(&self, count: usize) {
        for _ in 0..count {
            let mut source = [PollFd::new(self.file.as_fd(), PollFlags::POLLIN)];
            let ready = poll(&mut source, PollTimeout::try_from(DEADLINE).unwrap());
            assert_eq!(ready, Ok(1), "nothing was written to {}", self.path.display());
            (&self.file).read_exact(&mut [0]).unwrap();
        }
    }
}
