//! Reads the kernel's table of processes, and kills by ancestry.

use std::collections::HashMap;
use std::os::fd::OwnedFd;

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::{Pid, getpgid, getpgrp};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub pid: Pid,
    pub parent: Pid,
    /// Only good for comparing: with the pid, it names one process for ever.
    pub born: u64,
}

#[cfg(target_os = "linux")]
fn pids() -> Vec<Pid> {
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw).collect()
}

#[cfg(target_os = "linux")]
pub fn entry(pid: Pid) -> Option<Entry> {
    use std::io::Read;

    // One read gives the whole line, or at least the fields that are wanted.
    let mut stat = [0; 1024];
    let length = std::fs::File::open(format!("/proc/{pid}/stat")).ok()?.read(&mut stat).ok()?;
    let stat = &stat[..length];
    // A process chooses its own name, so only the last parenthesis can be trusted.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace();
    let parent = Pid::from_raw(fields.nth(1)?.parse().ok()?);
    let born = fields.nth(17)?.parse().ok()?;
    Some(Entry { pid, parent, born })
}

#[cfg(target_os = "macos")]
fn pids() -> Vec<Pid> {
    let mut pids = vec![0; 100_000];
    let bytes = size_of_val::<[libc::pid_t]>(&pids) as libc::c_int;
    // SAFETY: the buffer is `bytes` long.
    let count = unsafe { libc::proc_listallpids(pids.as_mut_ptr().cast(), bytes) };
    pids.truncate(usize::try_from(count).unwrap_or(0));
    pids.into_iter().map(Pid::from_raw).collect()
}

#[cfg(target_os = "macos")]
pub fn entry(pid: Pid) -> Option<Entry> {
    unsafe fn ask<T>(pid: Pid, flavor: libc::c_int) -> Option<T> {
        let size = size_of::<T>() as libc::c_int;
        let mut info = std::mem::MaybeUninit::<T>::zeroed();
        // SAFETY: the buffer is `size` long, and is read only if the kernel filled it.
        unsafe {
            let filled = libc::proc_pidinfo(pid.as_raw(), flavor, 0, info.as_mut_ptr().cast(), size);
            (filled == size).then(|| info.assume_init())
        }
    }
    // SAFETY: each flavor is asked for with its own structure. Only the short one may be read
    // for another user's process, such as the `login` above every terminal.
    let (short, full) = unsafe {
        (
            ask::<libc::proc_bsdshortinfo>(pid, libc::PROC_PIDT_SHORTBSDINFO)?,
            ask::<libc::proc_bsdinfo>(pid, libc::PROC_PIDTBSDINFO),
        )
    };
    let born = full.map_or(u64::MAX, |full| full.pbi_start_tvsec);
    Some(Entry { pid, parent: Pid::from_raw(short.pbsi_ppid as i32), born })
}

/// Stays with that process when its number is used again, and is readable once it has exited.
#[cfg(target_os = "linux")]
pub fn descriptor_of(pid: Pid) -> Option<OwnedFd> {
    use std::os::fd::FromRawFd;
    // SAFETY: pidfd_open takes no pointers, and what it returns is ours alone.
    unsafe {
        let fd = libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0);
        (fd >= 0).then(|| OwnedFd::from_raw_fd(fd as libc::c_int))
    }
}

#[cfg(not(target_os = "linux"))]
pub fn descriptor_of(_: Pid) -> Option<OwnedFd> {
    None
}

/// This process's children, living or not yet reaped. Far cheaper than reading every entry.
pub fn children() -> Vec<Pid> {
    pids().into_iter().filter(|&pid| is_child(pid)).collect()
}

pub fn is_child(pid: Pid) -> bool {
    peek(pid, libc::WEXITED).is_some()
}

pub fn has_exited(child: Pid) -> bool {
    peek(child, libc::WEXITED).is_none_or(|info| info.si_signo != 0)
}

pub fn is_stopped_child(pid: Pid) -> bool {
    peek(pid, libc::WSTOPPED).is_some_and(|info| info.si_signo != 0)
}

fn peek(pid: Pid, state: libc::c_int) -> Option<libc::siginfo_t> {
    let flags = state | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: `siginfo_t` is plain data, which `waitid` fills.
    unsafe {
        let mut info = std::mem::zeroed();
        (libc::waitid(libc::P_PID, pid.as_raw() as libc::id_t, &mut info, flags) == 0).then_some(info)
    }
}

/// Kills a process with its group, which a fork cannot outrun. Says whether that was permitted.
pub fn kill_with_group(pid: Pid) -> bool {
    if let Ok(group) = getpgid(Some(pid))
        && group != getpgrp()
        && group.as_raw() > 1
    {
        let _ = killpg(group, Signal::SIGKILL);
    }
    kill(pid, Signal::SIGKILL).is_ok()
}

/// Kills each process that has the mark of a tree, wherever it has gone. Says how many there were.
#[cfg(target_os = "macos")]
pub fn kill_marked(tree: &str) -> usize {
    let marked = pids().into_iter().filter(|&pid| entry(pid).is_some() && super::mark::has(pid, tree));
    marked.filter(|&pid| kill_with_group(pid)).count()
}

/// Kills what descends from `roots` at this moment, and not the roots.
pub fn kill_descendants(roots: &[Pid]) {
    let mut by_parent: HashMap<Pid, Vec<Entry>> = HashMap::new();
    for process in pids().into_iter().filter_map(entry) {
        by_parent.entry(process.parent).or_default().push(process);
    }
    let mut parents = roots.to_vec();
    while let Some(parent) = parents.pop() {
        for process in by_parent.remove(&parent).unwrap_or_default() {
            if entry(process.pid).is_some_and(|now| now.born == process.born) {
                let _ = kill(process.pid, Signal::SIGKILL);
            }
            parents.push(process.pid);
        }
    }
}
