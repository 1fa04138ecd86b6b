//! What `/proc` says of a process.

use std::fs;
use std::io::Read;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{DEADLINE, Socket};

fn field(status: &str, name: &str) -> Option<f64> {
    let line = status.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?;
    line.split_whitespace().next()?.parse().ok()
}

fn status(pid: u32) -> String {
    fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default()
}

fn numbered(folder: &str) -> Vec<u32> {
    let entries = fs::read_dir(folder).unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn descendants(pid: u32) -> Vec<u32> {
    let parents: Vec<_> = numbered("/proc").into_iter().map(|id| (id, field(&status(id), "PPid"))).collect();
    let (mut found, mut next) = (vec![pid], 0);
    while let Some(&parent) = found.get(next) {
        found.extend(parents.iter().filter(|(_, of)| *of == Some(parent.into())).map(|(id, _)| id));
        next += 1;
    }
    found.split_off(1)
}

/// With its descendants'.
pub fn resident_bytes(pid: u32) -> f64 {
    descendants(pid).into_iter().chain([pid]).filter_map(|id| field(&status(id), "VmRSS")).sum::<f64>()
        * 1024.0
}

/// In user and kernel mode, by its own threads.
pub fn cpu_seconds(pid: u32) -> f64 {
    /// Linux reports hundredths of a second on every machine.
    const TICKS: f64 = 100.0;
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let times = stat.rsplit_once(')').unwrap().1.split_whitespace().skip(11).take(2);
    times.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / TICKS
}

pub fn threads(pid: u32) -> f64 {
    numbered(&format!("/proc/{pid}/task")).len() as f64
}

pub fn descriptors(pid: u32) -> f64 {
    numbered(&format!("/proc/{pid}/fd")).len() as f64
}

/// How often each of its threads has left a processor, by thread.
pub fn switches(pid: u32) -> Vec<(u32, f64)> {
    let of = |thread: u32| {
        let status = status(thread);
        let kinds = ["voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"];
        (thread, kinds.iter().filter_map(|kind| field(&status, kind)).sum())
    };
    numbered(&format!("/proc/{pid}/task")).into_iter().map(of).collect()
}

/// Ends the application behind `socket`, and returns when it has hung up.
pub fn stop(mut socket: Socket) {
    let _ = kill(Pid::from_raw(socket.pid as i32), Signal::SIGTERM);
    let _ = socket.stream.read(&mut [0]);
}

/// The end of a process that is not our child.
pub struct Exit(OwnedFd);

impl Exit {
    pub fn of(pid: u32) -> Self {
        /// `pidfd_open`, which only Linux has.
        const CALL: u16 = 434;
        // SAFETY: the call takes no pointers.
        let descriptor = unsafe { libc::syscall(CALL.into(), pid, 0) };
        assert!(descriptor >= 0, "process {pid} cannot be watched");
        // SAFETY: the kernel has just made this descriptor for us.
        Self(unsafe { OwnedFd::from_raw_fd(descriptor as _) })
    }

    pub fn wait(&self) {
        let mut source = [PollFd::new(self.0.as_fd(), PollFlags::POLLIN)];
        assert_eq!(poll(&mut source, PollTimeout::try_from(DEADLINE).unwrap()), Ok(1));
    }
}
