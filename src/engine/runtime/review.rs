//! The slop check of a card's candidate, and the secrets that it looks for.

use serde_json::Value;

use super::errands::json;
use super::{Runtime, blocking, lock};
use crate::engine::core::review::ReviewErrand;
use crate::model::*;

impl Runtime {
    pub(super) async fn review_errand(&self, errand: ReviewErrand) -> Result<Value> {
        let ReviewErrand::KnownSecrets { lines } = errand;
        let redactor = lock(&self.redactor).clone();
        let holding = move || {
            Ok((0..lines.len()).filter(|&at| redactor.finds_credential(&lines[at])).collect::<Vec<_>>())
        };
        json(view::Items { items: blocking(holding).await?, truncated: false })
    }
}
