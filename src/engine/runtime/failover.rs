//! The slow half of one seat standing in for another: fallbacks, worktrees and duty.

use std::sync::Arc;

use super::Runtime;
use crate::core::{Report, SeatSpec};
use trantor_model::*;
use trantor_workspace::Work;

impl Runtime {
    pub(super) async fn check_fallbacks(
        &self,
        project: &Project,
        specs: Vec<SeatSpec>,
    ) -> Vec<(SeatSpec, Result<()>)> {
        let mut checked = Vec::new();
        for mut spec in specs {
            // Whatever keeps it from starting is its own fault, and not the engine's.
            let check = self.verify(project, &mut spec).await.map_err(Error::refused);
            checked.push((spec, check));
        }
        checked
    }

    /// A failure loses nothing: a card's work is on its branch, and the rest stays in the old tree.
    pub(super) async fn carry(&self, project: &Project, from: &Address, to: &Seat) {
        if let Err(error) = self.workspace(&project.lane()).carry(from.name(), to.address.name()).await {
            tracing::warn!(%error, %from, to = %to.address, "a worktree was not carried over");
        }
        self.report_until_stored(Report::Vacated {
            seat: to.id,
            work: Work::Free,
            saved: None,
            session: None,
        })
        .await;
    }

    pub(super) async fn duty_up(self: &Arc<Self>, project: &Project, spec: SeatSpec) -> Result<view::Duty> {
        let crew = self.up(project, vec![spec], None).await?;
        match (crew.seats.first(), crew.no_shows.first()) {
            (Some(seat), _) => self.answer_to(Report::OnDuty { seat: seat.id }).await,
            (None, Some(view::NoShow { seat, reason })) => {
                Err(Error::refused(format!("{seat} cannot start: {reason}")))
            }
            (None, None) => Err(Error::failed("no seat came up")),
        }
    }
}
