//! A card's way from `todo` to the merge queue.

use trantor_workspace::Saved;

use super::hand_in::{ask_about_ignored, hold_for_submodules, note_left_out, unasked_files};
use super::life::{move_to, step};
use super::story::log_card;
use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{lanes, mail};

const ONE_OF_SEVERAL: &str = "\n\nOther seats build this card too, and one try lands. Work alone. A try that fails the gate is dropped.";

pub fn give_out_cards(tx: &mut Tx) -> Result<()> {
    let (mut named, mut open): (Vec<_>, Vec<_>) =
        tx.store.unblocked_cards()?.into_iter().partition(|card| card.seat.is_some());
    // A card that has come back goes first, while its seat's session still knows it.
    named.sort_by_key(|card| (!card.has_work, card.position.unwrap_or(i64::MAX)));
    for contest in tx.store.undecided_contests()? {
        open.retain(|card| card.id != contest.id);
    }
    // As in the advice, the hardest work chooses its seat first.
    open.sort_by_key(|card| {
        let difficulty = std::cmp::Reverse(card.difficulty.unwrap_or(Difficulty::Medium));
        (card.goal, card.position.unwrap_or(i64::MAX), difficulty)
    });
    let mut taken = Vec::new();
    for card in named.into_iter().chain(open) {
        // Fifty cards queued for one seat cost one look at that seat.
        let wanted = (card.project, card.seat, card.goal, card.difficulty);
        if taken.contains(&wanted) {
            continue;
        }
        let mut card = tx.store.get::<Card>(&card.id)?;
        if let Some(wait) = why_not_started(tx, &card)? {
            let is_its_own = is_worked_on(tx, card.id) || why_not_cut(tx, &card)?.is_some();
            if is_its_own {
                tx.announce(Change::CardWaits(card.id))?;
            }
            // What keeps a card that has come back, or a follow-up, says nothing about the cards behind it.
            let keeps_others = !is_its_own && card.work.is_none() && !matches!(wait, Wait::Blockers { .. });
            taken.extend(keeps_others.then_some(wanted));
            continue;
        }
        if card.seat.is_none() {
            card.seat = free_crew_seat(tx, &card)?;
        }
        give_out(tx, card)?;
    }
    Ok(())
}

pub fn give_out(tx: &mut Tx, mut card: Card) -> Result<()> {
    if undecided_contest(tx, card.id)?.is_some() {
        return tx.announce(Change::AttemptsDue(card.id));
    }
    let Some(seat) = card.seat.clone().or(free_crew_seat(tx, &card)?) else { return Ok(()) };
    if lanes::awaits_cut(tx, &card)? || lanes::awaits_first_run(tx, &card)? {
        return Ok(());
    }
    card.seat = Some(seat.clone());
    lanes::join_lane(tx, &card, None)?;
    move_to(tx, &mut card, CardEvent::GivenOut, &format!("given to {seat}"))?;
    let text = contract_of(tx, &card)?
        + if find_attempt(tx, card.id)?.is_some() { ONE_OF_SEVERAL } else { "" }
        + &feedback_for(tx, card.id)?
        + &tx.store.objections(card.id)?.comments;
    mail::post(tx, Post::new(card.conversation, Address::Engine, seat, MessageKind::Card, text)).map(drop)
}

/// A seat's worktree has been committed, to a card's branch or to a rescue branch.
pub fn work_saved(tx: &mut Tx, seat: &Seat, card: Option<CardId>, saved: Saved) -> Result<()> {
    if let Some(card) = card {
        let mut card = tx.store.get(&card)?;
        note_left_out(tx, &card, seat, saved.left_out)?;
        // Its request may have been merged during the turn, and `gc` would take this work for landed.
        if card.landed().is_none() {
            (card.work, card.tree) = (saved.changed.then_some(saved.commit), Some(saved.tree));
            tx.store.save(&card)?;
            step(tx, &mut card, CardEvent::WorkSaved)?;
        }
    }
    saved.rescue.map_or(Ok(()), |branch| tell_of_rescue(tx, seat, &branch))
}

pub fn tell_of_rescue(tx: &mut Tx, seat: &Seat, branch: &str) -> Result<()> {
    let text =
        format!("{} edited files outside any card. The edits are on the branch {branch}.", seat.address);
    let conversation = mail::notices_conversation(tx, &seat.client, seat.project.as_ref())?.id;
    match seat.creator.filter(|_| seat.role == Role::Worker) {
        Some(lead) => {
            mail::post(tx, Post::notice(conversation, tx.store.get::<Seat>(&lead)?.address, text).quiet())
        }
        None => mail::post(tx, Post::notice(conversation, Address::Human, text)),
    }
    .map(drop)
}

pub fn card_turn_succeeded(tx: &mut Tx, id: CardId, seat: &Seat, report: &str) -> Result<()> {
    let mut card = tx.store.get::<Card>(&id)?;
    if card.seat.as_ref() == Some(&seat.address) {
        step(tx, &mut card, CardEvent::TurnSucceeded)?;
    }
    if !report.is_empty() {
        log_card(tx, &card, seat.address.clone(), LogKind::Report, report)?;
    }
    Ok(())
}

pub fn hand_in_finished_cards(tx: &mut Tx) -> Result<()> {
    for mut card in tx.store.finished_cards()? {
        let Some(seat) = &card.seat else { continue };
        if is_worked_on(tx, card.id)
            || awaits_answer(tx, card.conversation, seat, card.work.is_some())?
            || hold_for_submodules(tx, &card)?
        {
            continue;
        }
        let ignored = unasked_files(tx, &card)?;
        // Other cards are asked after their gate, which shows what is only build output.
        if !ignored.is_empty() && (card.work.is_none() || card.life.unchanged_since(&card.tree).is_some()) {
            ask_about_ignored(tx, card, &ignored, None)?;
        } else {
            step(tx, &mut card, CardEvent::Offered)?;
        }
    }
    Ok(())
}
