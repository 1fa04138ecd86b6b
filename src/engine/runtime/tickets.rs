//! Tickets.

use std::sync::Arc;

use serde_json::Value;

use super::Runtime;
use crate::engine::core::tickets::{TicketEffect, TicketErrand};
use crate::model::*;

impl Runtime {
    pub(super) async fn ticket_errand(self: &Arc<Self>, errand: TicketErrand) -> Result<Value> {
        match errand {}
    }

    pub(super) async fn ticket_effect(self: &Arc<Self>, effect: TicketEffect) {
        match effect {}
    }

    pub(super) async fn write_to_tracker(
        &self,
        _project: Name,
        _link: TrackerLink,
        _write: TicketWrite,
        _attempt: Attempt,
    ) -> Result<Written, Fault> {
        Err(Fault::refused("the project has no tracker"))
    }
}
