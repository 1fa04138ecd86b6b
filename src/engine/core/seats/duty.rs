//! Mail that its recipient cannot read, and the duty seat that each client may have for it.
//!
//! A message is moved or given back, never copied, so it runs once at most. Mail for a seat that
//! comes back by itself stays where it is. Cards, goals and gate results are never touched.

use super::crew::take_down;
use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{mail, projects};

const PATIENCE: Duration = Duration::from_secs(120);
/// The rest of a large mailbox follows in the next pass.
const PER_PASS: u32 = 50;

fn duty_seat(tx: &Tx, client: &Name) -> Result<Option<Seat>> {
    tx.store.find::<Client>(client)?.and_then(|client| client.duty).map(|id| tx.store.get(&id)).transpose()
}

pub fn duty_up(tx: &mut Tx, actor: &Actor, seat: Option<String>) -> Result<Step<view::Duty>> {
    let project = projects::record_environment(tx, actor, projects::working_project(tx, actor)?)?;
    let last = duty_seat(tx, &project.client)?.map(|seat| seat.address.name().to_owned());
    let name = seat.or(last).unwrap_or_else(|| Driver::Claude.to_string());
    errand(errands::DutyUp { spec: seat_spec(tx, &project, &name, Some(Role::Manager))?, project })
}

pub fn put_on_duty(tx: &Tx, id: SeatId) -> Result<view::Duty> {
    let seat = tx.store.get::<Seat>(&id)?;
    tx.store.update(&seat.client, |client: &mut Client| client.duty = Some(id))?;
    duty_view(tx, &seat.client)
}

pub fn pass_duty(tx: &Tx, old: &Seat, new: &Seat) -> Result<()> {
    match duty_seat(tx, &old.client)? {
        Some(seat) if seat.id == old.id => put_on_duty(tx, new.id).map(drop),
        _ => Ok(()),
    }
}

pub fn duty_down(tx: &mut Tx, client: &Name) -> Result<view::Duty> {
    if let Some(seat) = duty_seat(tx, client)? {
        take_down(tx, seat, Stop::Interrupted("its seat went down"))?;
    }
    duty_view(tx, client)
}

pub fn duty_view(tx: &Tx, client: &Name) -> Result<view::Duty> {
    let seat = duty_seat(tx, client)?.filter(|seat| seat.presence != Presence::Down);
    let state = seat.as_ref().map(|seat| seat_state(tx, seat)).transpose()?.map(|(state, _)| state);
    let undelivered = tx.store.undelivered_count(client, tx.now)?;
    Ok(view::Duty { client: client.clone(), seat: seat.map(|seat| seat.address), state, undelivered })
}

/// The two minutes count from when both the message and the trouble were there.
pub fn chase_undelivered_mail(tx: &mut Tx) -> Result<()> {
    let mut unreachable = BTreeMap::new();
    let seats = if tx.killed { Vec::new() } else { tx.store.unreachable_seats(tx.now)? };
    for seat in seats {
        let on_hold = tx.store.get::<Client>(&seat.client)?.stopped.is_some();
        if on_hold || archived_part(tx, &seat.client, seat.project.as_ref())?.is_some() {
            continue;
        }
        let since = tx.memory.unreachable.get(&seat.id).copied().unwrap_or(tx.now);
        unreachable.insert(seat.id, since);
        for message in tx.store.unchased_mail(&seat.address, PER_PASS)? {
            let due = message.at.max(since) + PATIENCE;
            tx.wake_at(due.max(tx.now));
            if due > tx.now {
                break;
            }
            chase_message(tx, message, &seat)?;
        }
    }
    if unreachable != tx.memory.unreachable {
        tx.memory().unreachable = unreachable;
    }
    Ok(())
}

fn chase_message(tx: &mut Tx, message: Message, seat: &Seat) -> Result<()> {
    let Message { id, conversation, .. } = message;
    let (sender, cause) = (message.sender.clone(), seat_state(tx, seat)?.1);
    let cause = shown_to(tx.store.seat_at(&sender)?.as_ref(), cause).say(Language::English);
    let news =
        format!("Message {id} from {sender} to {} is undelivered after two minutes: {cause}", seat.address);
    let event =
        tx.event(EventKind::MessageUndelivered, format!("message {id} to {} is undelivered", seat.address));
    tx.log(event.in_conversation(&tx.store.get(&conversation)?).of_seat(seat).about(id.0))?;
    let duty = if_able(tx, duty_seat(tx, &seat.client)?)?.filter(|duty| duty.address != sender);
    let stays = format!("{news}\nIt stays in that mailbox, so do not send it again.");
    let may_leave =
        matches!(seat.presence, Presence::Down | Presence::Broken) && !mail::keeps_card_open(tx, &message)?;
    match (may_leave, duty, if_able(tx, tx.store.seat_at(&sender)?)?) {
        (true, Some(duty), _) => {
            tx.store.save(&Message { recipient: duty.address.clone(), strikes: 0, ..message })?;
            let text = format!(
                "{news}\nYou are on duty, so it is yours: answer it, pass it on, or tell the person."
            );
            mail::post(tx, Post::notice(conversation, duty.address, text)).map(drop)
        }
        (true, None, Some(_)) => {
            let text = format!(
                "{news}\nIt comes back to you and will not be read. It said:\n{}",
                text::abridged(&message.text, 2000)
            );
            mail::mark_dead(tx, message, DeadLetter::Returned { cause: cause.into() })?;
            mail::post(tx, Post::notice(conversation, sender, text)).map(drop)
        }
        (_, duty, able_sender) => {
            tx.store.mark_chased(id)?;
            match (duty, able_sender) {
                (Some(duty), _) => mail::post(tx, Post::notice(conversation, duty.address, stays)).map(drop),
                (None, Some(_)) => {
                    mail::post(tx, Post::notice(conversation, sender, stays).quiet()).map(drop)
                }
                (None, None) => {
                    let text = format!(
                        "{news}\nIt waits in that mailbox; `trantor forward {id} SEAT` gives it to another."
                    );
                    mail::alert(tx, conversation, MessageKind::Warning, text)
                }
            }
        }
    }
}

fn if_able(tx: &Tx, seat: Option<Seat>) -> Result<Option<Seat>> {
    match seat {
        Some(seat) if can_work_now(tx, &seat)? => Ok(Some(seat)),
        _ => Ok(None),
    }
}
