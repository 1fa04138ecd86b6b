//! The commands about cards.

use crate::core::prelude::*;
use crate::core::{attempts, board, cards, views};

handlers! { |tx, actor|
    CardAdd(fields) => {
        let id = board::add_card(tx, actor, fields)?;
        answer(views::card_story(tx, tx.store.get(&id)?)?)
    },
    CardEdit { id, fields } => {
        on_card(tx, actor, id, |tx, card| board::edit_card(tx, actor, card, fields))
    },
    CardMove { id, status, note } => {
        on_card(tx, actor, id, |tx, card| board::move_card(tx, actor, card, status, note))
    },
    CardGiveUp { id, why } => {
        on_card(tx, actor, id, |tx, card| board::give_up_card(tx, actor, card, why))
    },
    CardNote { id, text } => {
        on_card(tx, actor, id, |tx, card| cards::note_card(tx, actor, &card, text))
    },
    CardCancel { id } => {
        on_card(tx, actor, id, |tx, card| cards::cancel_card(tx, card, &actor.address()))
    },
    CardRetry { id, accept_gate_change } => {
        on_card(tx, actor, id, |tx, card| board::retry_card(tx, actor, card, accept_gate_change))
    },
    CardRevert { id } => {
        let revert = board::revert_card(tx, visible_card(tx, actor, id)?)?;
        answer(views::card_story(tx, revert)?)
    },
    CardShow { id } => on_card(tx, actor, id, |_, _| Ok(())),
    CardDiff { id } => {
        let card = visible_card(tx, actor, id)?;
        errand(errands::CardDiff { lane: lane_of(tx, &card)?, card })
    },
    CardCompare { id } => views::compare_attempts(tx, visible_card(tx, actor, id)?),
    CardPick { id, attempt, why } => {
        on_card(tx, actor, id, |tx, card| attempts::pick_attempt(tx, actor, card, &attempt, why))
    },
    Cards { limit } => {
        answer(tx.store.cards(&actor.here(), None, limit)?.try_map(|c| views::card_story(tx, c))?)
    },
    Board { at, filter, per_column } => {
        answer(views::board_view(tx, actor, at, filter.as_deref(), per_column)?)
    },
    Flow { before, limit } => answer(views::flow_view(tx, actor, before, limit)?),
    CardTick { card, index, done } => {
        on_card(tx, actor, card, |tx, card| board::tick_item(tx, actor, &card, index as usize, done))
    },
    CardSetDrill { card, text } => on_card(tx, actor, card, |tx, card| {
        board::may_mark(actor, &card)?;
        board::set_sheet(tx, card.id, SheetFields { drill: Some(text), ..Default::default() }).map(drop)
    }),
}

/// Answers with the card as `change` left it.
pub(super) fn on_card(
    tx: &mut Tx,
    actor: &Actor,
    id: CardId,
    change: impl FnOnce(&mut Tx, Card) -> Result<()>,
) -> Result<Step<view::Card>> {
    let card = visible_card(tx, actor, id)?;
    let own = card.id;
    change(tx, card)?;
    // A seat that builds a try knows it by the card's number.
    answer(view::Card { id, ..views::card_story(tx, tx.store.get(&own)?)? })
}
