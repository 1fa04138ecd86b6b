//! The tries of a card.

use super::*;

views! {
    /// The tries that a card is to have, until one is chosen.
    pub struct Contest {
        pub wanted: u32,
        pub named: Vec<Name>,
        pub stage: ContestStage,
    }

    pub struct Attempt {
        pub number: u32,
        /// The number under which `card show`, `card diff` and `card cancel` take this try alone.
        pub id: CardId,
        pub seat: Option<Address>,
        pub state: AttemptState,
        /// Why it failed, was dropped or lost.
        pub reason: Option<String>,
        /// Where its work is until `gc`.
        pub branch: Option<String>,
        pub conversation: ConversationId,
        pub cross_runs: Vec<CrossRun>,
        #[serde(flatten)]
        pub cost: Cost,
    }

    /// The latest tries of a card, those that can still win first.
    pub struct Comparison {
        pub id: CardId,
        pub title: String,
        pub stage: ContestStage,
        pub attempts: Vec<ComparedAttempt>,
    }

    pub struct ComparedAttempt {
        #[serde(flatten)]
        pub attempt: Attempt,
        pub proof: Option<Proof>,
        pub diff: String,
    }
}

impl Attempt {
    pub fn seat_name(&self) -> &str {
        self.seat.as_ref().map_or("-", Address::name)
    }
}

impl Comparison {
    pub fn may_pick(&self, attempt: &Attempt) -> bool {
        self.stage.takes_pick() && attempt.state.may_be_picked()
    }
}
