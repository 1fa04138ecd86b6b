//! Review.

use std::sync::Arc;

use serde_json::Value;

use super::Runtime;
use crate::engine::core::review::{ReviewEffect, ReviewErrand};
use crate::model::*;

impl Runtime {
    pub(super) async fn review_errand(self: &Arc<Self>, errand: ReviewErrand) -> Result<Value> {
        match errand {}
    }

    pub(super) async fn review_effect(self: &Arc<Self>, effect: ReviewEffect) {
        match effect {}
    }
}
