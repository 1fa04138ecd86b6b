//! The processes of the sessions that the person opened. What descends from one is that guest.

use std::sync::Arc;

use tokio::net::UnixStream;

use super::{Runtime, lock};
use crate::engine::core::{Core, Report};
use crate::model::*;
use crate::term;

fn lineage(stream: &UnixStream) -> impl Iterator<Item = ProcessMark> {
    term::lineage(stream).map(|(pid, born)| ProcessMark { pid, born: born as i64 })
}

/// Those that died meanwhile, as in a reboot, leave before anyone can ask: `open` resumes only one that has left.
pub(super) fn survivors(core: &mut Core) -> Result<Vec<ProcessMark>> {
    let (alive, dead): (Vec<_>, Vec<_>) = core
        .guest_processes()?
        .into_iter()
        .partition(|process| term::is_running(process.pid, process.born as u64));
    for process in dead {
        core.atomically(|core| core.report(Report::GuestExited(process)))?;
    }
    Ok(alive)
}

impl Runtime {
    /// For a caller that is no seat and no gate.
    pub fn guest_or_person(&self, stream: &UnixStream) -> Caller {
        let guests = lock(&self.guests).clone();
        if guests.is_empty() {
            return Caller::Person;
        }
        lineage(stream).find(|process| guests.contains(process)).map_or(Caller::Person, Caller::Guest)
    }

    /// A caller can only give up rights this way, and only for a process that it descends from.
    pub fn admit_guest(self: &Arc<Self>, stream: &UnixStream, pid: i32) -> Result<Caller> {
        let process = lineage(stream)
            .find(|process| process.pid == pid)
            .ok_or_else(|| Error::refused(format!("the caller does not descend from process {pid}")))?;
        self.watch_guest(process);
        Ok(Caller::Guest(process))
    }

    pub fn watch_guest(self: &Arc<Self>, process: ProcessMark) {
        if !lock(&self.guests).insert(process) {
            return;
        }
        let runtime = self.clone();
        tokio::spawn(async move {
            term::exit_of(process.pid, process.born as u64).await;
            lock(&runtime.guests).remove(&process);
            runtime.insist(Report::GuestExited(process)).await;
        });
    }
}
