//! What stands between a green gate and the landing branch, and comments that send a card back.
//!
//! A card that fails a check, or waits for a verdict, leaves the merge queue, so it holds up no other.

mod checks;
mod comments;
mod hand_in;
mod judge;
mod peer;
mod proof;
mod settings;

pub use checks::Objection;
pub(super) use hand_in::split_commit_message;
pub use proof::ProofOrder;
pub(super) use proof::why_red;

use super::access::Actor;
use super::*;

pub enum ReviewErrand {
    KnownSecrets { lines: Vec<String> },
}

impl Core {
    pub(super) fn review_command(&mut self, actor: &Actor, command: ReviewCommand) -> Result<Step> {
        match command {
            ReviewCommand::Settings => answer(self.store.review_settings(&actor.project()?.id)?),
            ReviewCommand::Configure { change, why } => self.configure_review(actor, change, why),
            ReviewCommand::Approve { card, summary } => {
                self.on_card(actor, card, |core, card| core.approve_work(actor, card, summary))
            }
            ReviewCommand::SendBack { card, comments, summary } => {
                let card = self.visible_card(actor, card)?;
                let id = self.ask_for_changes(actor, card, &comments, summary.as_deref())?;
                answer(self.card_story(self.store.get(&id)?)?)
            }
            ReviewCommand::Accept { card, rules } => {
                self.on_card(actor, card, |core, card| core.accept_slop(card, rules))
            }
            ReviewCommand::SlopPlan => answer(self.slop_plan(actor)?),
            ReviewCommand::KnownSecrets { lines } => {
                errand(Errand::Review(ReviewErrand::KnownSecrets { lines }))
            }
        }
    }

    /// The person's word puts a card's work back into the merge queue as it is.
    fn hand_in_again(&mut self, mut card: Card) -> Result<()> {
        self.recall(&card, "its card was handed in")?;
        (card.bounces_forgiven, card.bounced_tree) = (card.bounces, None);
        self.nudge(&card)?;
        self.hand_in(card)
    }

    /// It has work that is not in the merge queue, and that nobody is changing or waiting to change.
    fn is_set_aside(&self, card: &Card) -> Result<bool> {
        Ok(card.held.is_some()
            && card.work.is_some()
            && !self.is_worked_on(card.id)
            && self.store.unlanded_blockers(card.id)?.is_empty())
    }
}

fn require_open(card: &Card) -> Result<()> {
    let (id, status) = (card.id, card.status);
    match status {
        CardStatus::Done => Err(Error::refused(format!("card #{id} is done already"))),
        _ if status.is_open() => Ok(()),
        _ => Err(Error::refused(format!("card #{id} is {status}; `trantor card retry {id}` restarts it"))),
    }
}
