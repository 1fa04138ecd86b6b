//! Forge.

use std::sync::Arc;

use serde_json::Value;

use super::Runtime;
use crate::engine::core::forge::{ForgeEffect, ForgeErrand};
use crate::model::*;

impl Runtime {
    pub(super) async fn forge_errand(self: &Arc<Self>, errand: ForgeErrand) -> Result<Value> {
        match errand {}
    }

    pub(super) async fn forge_effect(self: &Arc<Self>, effect: ForgeEffect) {
        match effect {}
    }

    pub(super) async fn write_to_forge(
        self: &Arc<Self>,
        _sending: crate::engine::core::forge::ForgeSending,
        _attempt: Attempt,
    ) -> Result<Written, Fault> {
        Err(Fault::refused("the project has no forge"))
    }
}
