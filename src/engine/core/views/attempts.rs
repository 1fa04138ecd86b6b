//! A card's tries as the person sees them.

use trantor_store::Turns;

use crate::core::prelude::*;

/// Adds its tries and what they cost.
pub(super) fn with_attempts(tx: &Tx, card: view::Card) -> Result<view::Card> {
    let Some(contest) = tx.store.find::<Contest>(&card.id)? else {
        return Ok(view::Card { attempt_of: find_attempt(tx, card.id)?.map(|attempt| attempt.card), ..card });
    };
    let attempts = tx.store.attempts_of(card.id)?.into_iter();
    Ok(view::Card {
        attempts: attempts.map(|attempt| attempt_view(tx, attempt)).collect::<Result<_>>()?,
        contest: (contest.stage != ContestStage::Decided).then_some(view::Contest {
            wanted: contest.wanted,
            named: contest.named,
            stage: contest.stage,
        }),
        cost: tx.store.ledger(Turns::OfCardWithAttempts(card.id))?.cost,
        ..card
    })
}

fn attempt_view(tx: &Tx, attempt: Attempt) -> Result<view::Attempt> {
    let branch = attempt.branch();
    let Attempt { id, number, seat, state, cross_runs, reason, .. } = attempt;
    let conversation = tx.store.get::<Card>(&id)?.conversation;
    let cost = tx.store.ledger(Turns::OfConversation(conversation))?.cost;
    Ok(view::Attempt { number, id, seat, state, reason, branch, conversation, cross_runs, cost })
}

pub fn compare_attempts(tx: &Tx, card: Card) -> Result<Step<view::Comparison>> {
    let id = card.id;
    let contest = tx.store.find::<Contest>(&id)?.filter(|contest| contest.round > 0).ok_or_else(|| {
        Error::refused(format!(
            "card #{id} has had no tries to compare; `trantor card diff {id}` shows its change"
        ))
    })?;
    let (mut tries, mut attempts) = (round_attempts(tx, &contest)?, Vec::new());
    tries.sort_by_key(|one| (one.state != AttemptState::Won, one.state != AttemptState::Passed));
    for attempt in tries {
        let proof = tx.store.proof(attempt.id)?;
        attempts.push(view::ComparedAttempt {
            attempt: attempt_view(tx, attempt)?,
            proof,
            diff: String::new(),
        });
    }
    errand(errands::Compare {
        lane: lane_of(tx, &card)?,
        landed: card.landed(),
        comparison: view::Comparison { id, title: card.title, stage: contest.stage, attempts },
    })
}
