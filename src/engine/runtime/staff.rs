//! Staff.

use std::sync::Arc;

use serde_json::Value;

use super::Runtime;
use crate::engine::core::staff::{StaffEffect, StaffErrand};
use crate::model::*;

impl Runtime {
    pub(super) async fn staff_errand(self: &Arc<Self>, errand: StaffErrand) -> Result<Value> {
        match errand {}
    }

    pub(super) async fn staff_effect(self: &Arc<Self>, effect: StaffEffect) {
        match effect {}
    }
}
