//! Programs that the person drives on a pane: a seat's own CLI, and a shell.

use std::path::PathBuf;
use std::sync::Arc;

use super::{Runtime, lock};
use crate::engine::core::{Order, Report, Step};
use crate::model::*;
use crate::seats;
use crate::term::{Io, Launch, Owner, Pane, Process};
use crate::workspace::Work;

/// A program on a pane's PTY that the person drives. Dropping it ends the program.
pub struct Session {
    // Dropped first, so that the claim's save finds the seat's lock about to be free.
    process: Process,
    _claim: Option<Claim>,
}

impl Session {
    /// Returns when the program has exited. Cancel-safe.
    pub async fn ended(&mut self) {
        self.process.wait().await;
    }
}

/// Keeps a seat out of the schedule. Dropping it saves the worktree and gives the seat back.
struct Claim {
    runtime: Arc<Runtime>,
    seat: SeatId,
    order: Option<Box<Order>>,
    session: Option<String>,
}

impl Drop for Claim {
    fn drop(&mut self) {
        let (runtime, seat, order, session) =
            (self.runtime.clone(), self.seat, self.order.take(), self.session.take());
        self.runtime.spawn(async move {
            let (mut work, mut saved) = (Work::Free, None);
            if let Some(order) = order {
                work = order.work;
                saved =
                    runtime.save_tree(order.project.as_ref(), &order.seat, work).await.unwrap_or_default();
            }
            runtime.insist(Report::Vacated { seat, work, saved, session }).await;
            lock(&runtime.taken_over).remove(&seat);
        });
    }
}

impl Runtime {
    pub async fn take_over(self: &Arc<Self>, seat: SeatId) -> Result<Session> {
        if !lock(&self.taken_over).insert(seat) {
            return Err(Error::refused("this seat is already taken over, in this terminal or another"));
        }
        let mut changes = self.revision.subscribe();
        let mut step = self.report(Report::TakeOver { seat }).await.inspect_err(|_| {
            lock(&self.taken_over).remove(&seat);
        })?;
        let mut claim = Claim { runtime: self.clone(), seat, order: None, session: None };
        let order = loop {
            if let Step::TakeOver(order) = step {
                break order;
            }
            changes.changed().await.map_err(Error::failed)?;
            step = self.report(Report::TakeOver { seat }).await?;
        };
        let spec = self.turn_spec(&order, Owner::TakeOver(seat.0)).await?;
        claim.order = Some(order);
        let (launch, session) = seats::interactive(&spec).map_err(Error::refused)?;
        let process = self.launcher.spawn(launch).await.map_err(Error::failed)?;
        claim.session = session;
        Ok(Session { process, _claim: Some(claim) })
    }

    pub async fn shell(&self, pane: Pane, cwd: PathBuf, env: Env) -> Result<Session> {
        let mut env = super::home_setup::with_trantor(&self.home, env);
        env.insert("TERM".into(), "xterm-256color".into());
        let launch = Launch {
            program: env.get("SHELL").map_or("/bin/sh", String::as_str).into(),
            args: Vec::new(),
            cwd,
            env,
            owner: Owner::Person,
            lock: None,
            sandbox: None,
            pane: Some(pane),
            stdin: Io::Pty,
            stdout: Io::Pty,
            stderr: Io::Pty,
        };
        Ok(Session { process: self.launcher.spawn(launch).await.map_err(Error::failed)?, _claim: None })
    }
}
