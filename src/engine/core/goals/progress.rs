//! Follows a goal's cards to its end.

use super::life::{finish_goal, step};
use super::plans::{show_plan, start_or_show_plan};
use crate::core::landing;
use crate::core::prelude::*;

pub fn lead_spoke(tx: &mut Tx, id: GoalId, report: &str) -> Result<()> {
    tx.store
        .update(&id, |goal: &mut Goal| goal.report = Some(report.to_owned()).filter(|text| !text.is_empty()))
        .map(drop)
}

pub fn advance_goals(tx: &mut Tx) -> Result<()> {
    for mut goal in tx.store.open_goals()? {
        if move_under_way(tx, &goal.project)?.is_some() {
            continue;
        }
        if goal.state() == GoalState::Syncing {
            if !landing::awaits_lane(tx, &goal)? {
                step(tx, &mut goal, GoalEvent::Synced)?;
            }
            continue;
        }
        // Most passes end here, and so cost no more for a goal of many cards.
        if goal.state() == GoalState::Building && tx.store.has_card_under_way(goal.id)? {
            continue;
        }
        let (lead, cards) = (lead_of(tx, &goal)?, tx.store.cards_of_goal(goal.id)?);
        let listening = awaits_answer(tx, goal.conversation, &lead.address, !cards.is_empty())?;
        let gone = matches!(lead.presence, Presence::Down | Presence::Broken)
            || tx
                .store
                .get::<Conversation>(&goal.conversation)?
                .stopped
                .is_some_and(|guard| guard != Guard::Hops);
        let all_landed = cards.iter().all(|card| card.status() == CardStatus::Done);
        // With everything landed, a lead that cannot speak does not keep the goal open.
        if listening && !(gone && all_landed && !cards.is_empty() && tx.turn_of(lead.id).is_none()) {
            continue;
        }
        match goal.state() {
            GoalState::Planning if cards.is_empty() && found_nothing_to_do(tx, &goal)? => {
                step(tx, &mut goal, GoalEvent::FoundNothing)?;
            }
            GoalState::Planning | GoalState::Proposed if cards.is_empty() => {
                finish_goal(tx, goal, Some(GoalEnd::NoCards))?;
            }
            GoalState::Planning if goal.is_approved() => start_or_show_plan(tx, goal, &cards)?,
            GoalState::Planning | GoalState::Proposed => show_plan(tx, goal)?,
            _ if can_progress(tx, &cards)? => step(tx, &mut goal, GoalEvent::Resumed)?,
            // The lead has given its closing report before a request is made.
            GoalState::Building if !gone && !has_request(tx, &cards)? => {
                step(tx, &mut goal, GoalEvent::Settled)?
            }
            _ if all_landed => match shipment(tx, &goal, &cards)? {
                Shipment::Complete => finish_goal(tx, goal, None)?,
                Shipment::UnderWay => tx.announce(Change::GoalLanded { goal: &goal, cards: &cards })?,
                Shipment::Failed(reason) => finish_goal(tx, goal, Some(reason))?,
            },
            _ => {
                let missing =
                    cards.iter().filter(|card| card.status() != CardStatus::Done).map(|card| card.id);
                finish_goal(tx, goal, Some(GoalEnd::NotLanded { cards: missing.collect() }))?;
            }
        }
    }
    Ok(())
}

/// Some card is open, not held, and waits for nothing that is stuck.
fn can_progress(tx: &Tx, cards: &[Card]) -> Result<bool> {
    let mut seen = BTreeSet::new();
    let mut open: Vec<_> = cards.iter().filter(|card| card.status() != CardStatus::Done).cloned().collect();
    while let Some(card) = open.pop() {
        if !card.status().is_open() || card.held().is_some() || !seen.insert(card.id) {
            continue;
        }
        let blockers = tx.store.unlanded_blockers(card.id)?;
        if blockers.is_empty() {
            return Ok(true);
        }
        for id in blockers {
            open.push(tx.store.get(&id)?);
        }
    }
    Ok(false)
}
