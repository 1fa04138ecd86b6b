//! One turn: ready the worktree, run the driver, save the worktree, report.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::remote::Visit;
use super::{Runtime, lock};
use crate::engine::core::{Order, Report};
use crate::model::*;
use crate::seats::{self, Control, Ending, Signal, TurnEnd, TurnSpec};
use crate::term::{Owner, Tone};
use crate::workspace::{Saved, Work};

/// How finely the watchdog knows when a turn last printed.
const HEARTBEAT: Duration = Duration::from_secs(20);

pub fn failed(failure: Failure, reason: String) -> Ending {
    Ending::Failed { failure, reason, retry_at: None }
}

impl Runtime {
    pub(super) async fn run_turn(
        self: &Arc<Self>,
        turn: TurnId,
        order: Order,
        mut control: mpsc::UnboundedReceiver<Control>,
    ) {
        let seat = &order.seat;
        tracing::info!(%turn, seat = %seat.address, "turn started");
        let ready = async {
            let visit = self.arrive(turn, &order, &mut control).await?;
            let spec = self.turn_spec(&order, Owner::Turn(turn.0)).await;
            Ok((visit, spec.map_err(|error| failed(Failure::Config, error.message))?))
        };
        let (end, saved) = match ready.await {
            Err(ending) => (TurnEnd { ending, usage_complete: true }, None),
            // Stopped while its worktree was being readied.
            Ok(_) if !control.is_empty() => {
                (TurnEnd { ending: Ending::Interrupted, usage_complete: true }, None)
            }
            Ok((visit, spec)) => {
                let card = order.card.map(|card| format!(", card #{card}")).unwrap_or_default();
                spec.pane.say(Tone::Accent, &format!("── turn {turn}{card} ──\n"));
                let mut end = self.drive(turn, &order, visit, spec, control).await;
                if let (Ending::Done { .. }, Some(project), Some(_)) =
                    (&end.ending, &order.project, order.card)
                    && let Err(error) = self.workspace(project).require_tree(seat.address.name())
                {
                    end.ending = failed(Failure::Crash, error.to_string());
                }
                let saved =
                    self.save_tree(order.project.as_ref(), seat, order.work).await.unwrap_or_else(|error| {
                        if matches!(end.ending, Ending::Done { .. }) {
                            end.ending =
                                failed(Failure::Crash, format!("its work could not be committed: {error}"));
                        }
                        None
                    });
                (end, saved)
            }
        };
        tracing::info!(%turn, done = matches!(end.ending, Ending::Done { .. }), "turn ended");
        self.panes.end_stream(seat.id);
        self.insist(Report::TurnEnded { turn, end, saved }).await;
        lock(&self.controls).remove(&turn);
    }

    async fn drive(
        self: &Arc<Self>,
        turn: TurnId,
        order: &Order,
        visit: Option<Visit>,
        spec: TurnSpec,
        control: mpsc::UnboundedReceiver<Control>,
    ) -> TurnEnd {
        let (signals, mut heard) = mpsc::unbounded_channel();
        let listen = async {
            while let Some(signal) = heard.recv().await {
                self.hear(turn, order.seat.id, signal).await;
            }
        };
        let output = spec.pane.changes();
        let work = async {
            match visit {
                Some(visit) => self.run_there(visit, turn, order, spec, signals, control).await,
                None => seats::run_turn(&self.launcher, spec, signals, control).await,
            }
        };
        let run = async { tokio::join!(work, listen).0 };
        tokio::select! {
            end = run => end,
            never = self.report_signs_of_life(turn, output) => match never {},
        }
    }

    /// A silent turn sets no timer here.
    async fn report_signs_of_life(&self, turn: TurnId, mut output: watch::Receiver<()>) -> Infallible {
        while output.changed().await.is_ok() {
            tokio::time::sleep(HEARTBEAT).await;
            output.mark_unchanged();
            let _ = self.report(Report::Heard { turn }).await;
        }
        std::future::pending().await
    }

    async fn hear(&self, turn: TurnId, seat: SeatId, signal: Signal) {
        let report = match signal {
            Signal::Text(text) => return self.panes.stream(seat, |live| live.text += &text),
            Signal::Tool(tool) => return self.panes.stream(seat, |live| live.tools.push(tool)),
            Signal::Usage { usage, session } => Report::Usage { turn, usage, session },
            Signal::Billing(billing) => Report::Billing { turn, billing },
            Signal::NearlyFull => Report::NearlyFull { turn },
            Signal::Told => Report::Told { turn },
            Signal::Windows(windows) => Report::Windows { turn, windows },
            Signal::Permission { id, tool, detail } => Report::ToolRequest { turn, id, tool, detail },
        };
        if self.report(report.clone()).await.is_err() {
            // What cannot be booked cannot be held to a ceiling.
            self.control(turn, Control::Interrupt);
            self.insist(report).await;
        }
    }

    pub(super) async fn save_tree(
        &self,
        project: Option<&Project>,
        seat: &Seat,
        work: Work,
    ) -> Result<Option<Saved>> {
        let Some(project) = project else { return Ok(None) };
        let saved = self.workspace(project).save(seat.address.name(), work).await;
        Ok(Some(
            saved.inspect_err(
                |error| tracing::warn!(%error, seat = %seat.address, "a worktree was not saved"),
            )?,
        ))
    }
}
