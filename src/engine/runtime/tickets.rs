//! Requests to a project's tracker, each on a worker thread.

use std::sync::Arc;

use super::{Runtime, blocking, lock};
use crate::core::Report;
use crate::core::{TicketEffect, TicketReport};
use trantor_model::view::tickets as shown;
use trantor_model::*;

fn report(report: TicketReport) -> Report {
    Report::Tickets(Box::new(report))
}

impl Runtime {
    pub(super) async fn outcome_of_scan(&self, project: Name) -> Result<shown::Tracker> {
        let tracker = self
            .when(report(TicketReport::Tracker { project }), |now: &shown::Tracker| !now.scanning)
            .await?;
        match &tracker.trouble {
            _ if self.launcher.is_halted() => Err(Error::refused("the kill switch stopped the scan")),
            Some(trouble) => {
                Err(Error::refused(format!("the scan failed, and the mirror is as it was: {trouble}")))
            }
            None => Ok(tracker),
        }
    }

    pub(super) async fn outcome_of_ticket_write(&self, write: WriteId) -> Result<shown::Entry> {
        let has_news = |now: &shown::Entry| now.state != WriteState::Pending || now.reason.is_some();
        match self.when(report(TicketReport::Entry(write)), has_news).await? {
            entry if entry.state == WriteState::Refused => Err(Error::refused(entry.outcome())),
            entry => Ok(entry),
        }
    }

    pub(super) async fn ticket_effect(self: &Arc<Self>, effect: TicketEffect) {
        let TicketEffect::Scan { tracker: Tracker { id, link, .. }, project, landed } = effect;
        let scan = self.ask_tracker(project.id.clone(), link.clone(), |tracker| tracker.scan()).await;
        let mut merged = Vec::new();
        // A checkout that is gone has merged nothing.
        if !landed.is_empty()
            && let Ok(look) = self.look(&project.id).await
        {
            merged.extend(
                landed.iter().filter(|(_, card)| !look.lanes.holds(card.id)).map(|(ticket, _)| *ticket),
            );
        }
        self.report_until_stored(report(TicketReport::Scanned {
            tracker: id,
            link: Box::new(link),
            scan,
            merged,
        }))
        .await;
    }

    pub(super) async fn write_to_tracker(
        &self,
        project: Name,
        link: TrackerLink,
        write: TicketWrite,
        attempt: WriteTry,
    ) -> Result<Written, Fault> {
        self.ask_tracker(project, link, move |tracker| tracker.write(&write, &attempt)).await
    }

    pub(super) async fn ask_tracker<T: Send + 'static>(
        &self,
        project: Name,
        link: TrackerLink,
        ask: impl FnOnce(&mut dyn trantor_trackers::Tracker) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let token = self.token(&link.secret).await?;
        let cache = lock(&self.tracker_caches).entry(project).or_default().clone();
        let launcher = self.launcher.clone();
        let stop: trantor_trackers::Stop = Arc::new(move || launcher.is_halted());
        let asked = blocking(move || {
            Ok(trantor_trackers::connect(&link, token, cache, stop)
                .and_then(|mut tracker| ask(&mut *tracker)))
        });
        asked.await.map_err(|error| Fault::new(FaultKind::Outage, error))?
    }
}
