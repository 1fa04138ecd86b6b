//! What deserves a look in work that has landed.

use super::*;

views! {
    pub struct CardConcern {
        pub card: CardId,
        #[serde(flatten)]
        pub concern: Concern,
    }
}

impl CardConcern {
    pub fn all_of(card: CardId, proof: Option<&Proof>) -> Vec<Self> {
        proof.into_iter().flat_map(Proof::concerns).map(|concern| Self { card, concern }).collect()
    }
}

/// A block to lead a report with. `None` if nothing deserves a look.
pub fn worth_a_look(concerns: &[CardConcern]) -> Option<String> {
    let lines: String = concerns.iter().map(|one| format!("\n  #{} {}", one.card, one.concern)).collect();
    (!lines.is_empty()).then(|| format!("Worth a look:{lines}"))
}
