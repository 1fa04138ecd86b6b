//! Tells who is at the other end of a Unix socket, from the kernel's word alone.
//!
//! Whatever cannot be established is a stray: no doubt ever yields the person's rights.

use nix::unistd::{Pid, geteuid};
use tokio::net::UnixStream;

use super::Owner;
use super::process_table::{Entry, entry};

/// A walk starts again when an ancestor exits under it.
const WALKS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Peer {
    /// The same user, and no descendant of the application.
    Outside,
    Owned(Owner),
    /// Another user, a caller that is gone, or what a tree started and no supervisor holds.
    Stray,
}

/// `owner_of` is asked about the child of the application that the caller descends from.
pub fn identify(stream: &UnixStream, owner_of: impl Fn(Entry) -> Option<Owner>) -> Peer {
    let credentials = stream.peer_cred().ok().filter(|peer| peer.uid() == geteuid().as_raw());
    let Some(pid) = credentials.and_then(|peer| peer.pid()).map(Pid::from_raw) else {
        return Peer::Stray;
    };
    if pid == Pid::this() {
        let Some(caller) = connected_for(stream) else { return Peer::Outside };
        let peer = (0..WALKS).find_map(|_| walk(caller, &owner_of));
        return peer.filter(|peer| *peer != Peer::Outside).unwrap_or(Peer::Stray);
    }
    let peer = (0..WALKS).find_map(|_| walk(pid, &owner_of));
    let peer = peer.filter(|peer| *peer != Peer::Outside || !super::mark::is_on(pid));
    // Checked last: a caller alive now has had that pid throughout the walk.
    peer.filter(|_| is_alive(stream)).unwrap_or(Peer::Stray)
}

const FOR_CALLER: &str = "trantor-for-";

/// The name of a socket that the application itself connects for a confined process.
#[cfg(target_os = "linux")]
pub fn name_for_caller(caller: Pid) -> String {
    format!("{FOR_CALLER}{caller}-{}", uuid::Uuid::new_v4().simple())
}

/// The caller in such a name. One that cannot be read is given as a process that does not exist.
fn connected_for(stream: &UnixStream) -> Option<Pid> {
    use nix::sys::socket::{UnixAddr, getpeername};
    use std::os::fd::AsRawFd;

    let Ok(name) = getpeername::<UnixAddr>(stream.as_raw_fd()) else {
        return cfg!(target_os = "linux").then_some(Pid::from_raw(0));
    };
    let name = name.to_string();
    let (caller, _) = name.split_once(FOR_CALLER)?.1.split_once('-')?;
    Some(Pid::from_raw(caller.parse().unwrap_or(0)))
}

fn walk(pid: Pid, owner_of: impl Fn(Entry) -> Option<Owner>) -> Option<Peer> {
    let application = entry(Pid::this())?;
    let caller = entry(pid)?;
    let mut process = caller;
    loop {
        if process.parent == application.pid {
            let peer = owner_of(process).map_or(Peer::Stray, Peer::Owned);
            // A supervisor takes another owner's tree once the last process of this one is gone.
            return (entry(pid)?.born == caller.born).then_some(peer);
        }
        if process.born < application.born || process.parent.as_raw() == 0 {
            return Some(Peer::Outside);
        }
        let parent = entry(process.parent)?;
        // Had the parent died, its pid could by now be a stranger's.
        if entry(process.pid)? != process {
            return None;
        }
        process = parent;
    }
}

#[cfg(target_os = "linux")]
fn is_alive(stream: &UnixStream) -> bool {
    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use nix::sys::socket::{getsockopt, sockopt::PeerPidfd};
    use std::os::fd::AsFd;

    match getsockopt(stream, PeerPidfd) {
        Ok(caller) => loop {
            match poll(&mut [PollFd::new(caller.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) {
                Err(nix::Error::EINTR) => {}
                exited => break exited == Ok(0),
            }
        },
        // Before Linux 6.5 the pid is all there is.
        Err(error) => error == nix::Error::ENOPROTOOPT,
    }
}

#[cfg(not(target_os = "linux"))]
fn is_alive(_: &UnixStream) -> bool {
    true
}
