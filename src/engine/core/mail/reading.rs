//! Messages as they are shown, and why one cannot be delivered.

use super::attachments::attachments_of;
use crate::core::prelude::*;

/// Whether its recipient's card waits for it: without it, the card would be handed in as it is, or get no further turn.
pub fn keeps_card_open(tx: &Tx, message: &Message) -> Result<bool> {
    let wakes = |one: &Message| {
        one.state == MessageState::Pending
            && one.delivery != Delivery::Quiet
            && one.recipient == message.recipient
    };
    let is_its_card =
        |card: &Card| card.conversation == message.conversation && card.status() == CardStatus::Doing;
    let Some(card) = tx.store.card_in_hand(&message.recipient)?.filter(is_its_card) else { return Ok(false) };
    let is_only_one =
        tx.store.pending_in(card.conversation)?.iter().all(|one| one.id == message.id || !wakes(one));
    Ok(wakes(message) && (card.life.is_finished() || (is_only_one && !is_worked_on(tx, card.id))))
}

/// Why a message is dead, or will not be read as things stand.
pub fn undeliverable(tx: &Tx, message: &Message) -> Result<Option<Wait>> {
    if message.state != MessageState::Pending {
        return Ok(message.reason.clone().map(|letter| Wait::Dead { letter }));
    }
    if message.delivery == Delivery::Planned {
        return Ok(Some(Wait::Planned));
    }
    if message.delivery == Delivery::Held {
        return Ok(why_closed(&tx.store.get(&message.conversation)?));
    }
    let seat = tx.store.seat_at(&message.recipient)?;
    Ok(seat.map(|seat| why_absent(tx, &seat)).transpose()?.flatten())
}

pub fn message_views(tx: &Tx, actor: &Actor, messages: Items<Message>) -> Result<Items<view::Message>> {
    messages.try_map(|message| {
        let wait = actor.shown(undeliverable(tx, &message)?);
        Ok(view::Message {
            reason: in_english(&wait),
            wait,
            choices: if message.open { tx.store.choices(message.id)? } else { Vec::new() },
            attachments: attachments_of(tx, &message)?,
            id: message.id,
            conversation: message.conversation,
            project: message.project,
            from: message.sender,
            to: message.recipient,
            kind: message.kind,
            text: message.text,
            state: message.state,
            unread: message.unread,
            awaits_answer: message.open,
            at: message.at,
        })
    })
}
