//! Processes that are not ours: who a caller descends from, and when one of them exits.

use nix::unistd::Pid;
use tokio::io::{Interest, unix::AsyncFd};
use tokio::net::UnixStream;

use super::process_table::{descriptor_of, entry};

/// The pid and birth of the caller and its ancestors, nearest first, up to the application.
pub fn lineage(stream: &UnixStream) -> impl Iterator<Item = (i32, u64)> {
    let caller = stream.peer_cred().ok().and_then(|peer| entry(Pid::from_raw(peer.pid()?)));
    std::iter::successors(caller, |child| entry(child.parent).filter(|parent| parent.born <= child.born))
        .take_while(|process| process.pid != Pid::this() && process.pid.as_raw() > 1)
        .map(|process| (process.pid.as_raw(), process.born))
}

pub fn is_running(pid: i32, born: u64) -> bool {
    entry(Pid::from_raw(pid)).is_some_and(|process| process.born == born)
}

/// Returns when that process is gone, at once if it is already.
pub async fn exit_of(pid: i32, born: u64) {
    let opened = descriptor_of(Pid::from_raw(pid));
    // SAFETY: the descriptor is owned, and stays open as long as its registration.
    let exit = opened.and_then(|fd| unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }.ok());
    // Checked after opening, so that the descriptor cannot be a later process's.
    if let Some(exit) = exit.filter(|_| is_running(pid, born))
        && exit.readable().await.is_ok()
    {
        return;
    }
    // Where the kernel gives no descriptor to wait on.
    while is_running(pid, born) {
        tokio::time::sleep(std::time::Duration::from_secs(5)).await;
    }
}
