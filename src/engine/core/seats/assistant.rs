//! The Assistant: one seat at a fixed address, outside every client.
//!
//! Its row is made when it is first used, under a client of its own that no list shows. That keeps
//! it out of every seat's reach, and under the guards and the ledger like any other.

use trantor_store::MailFilter;

use super::crew::{billing_of, blank_seat};
use super::roster::seat_view;
use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{mail, projects};

fn assistant_seat(tx: &Tx) -> Result<Option<Seat>> {
    tx.store.seat_at(&Address::Assistant)
}

pub fn side_chat(tx: &Tx, actor: &Actor, limit: Option<u32>) -> Result<view::roles::Assistant> {
    let seat = assistant_seat(tx)?;
    let conversation =
        seat.as_ref().map(|seat| tx.store.direct_conversation(Some(seat.id), &seat.client, None));
    let conversation = conversation.transpose()?.flatten().map(|conversation| conversation.id);
    let messages = match conversation {
        Some(_) => tx.store.messages(&MailFilter { conversation, ..Default::default() }, limit)?,
        None => Items::whole(Vec::new()),
    };
    Ok(view::roles::Assistant {
        profile: seat.as_ref().map(|seat| seat.profile.clone()),
        seat: seat.map(|seat| seat_view(tx, seat)).transpose()?,
        conversation,
        messages: mail::message_views(tx, actor, messages)?,
    })
}

pub fn tell_assistant(tx: &mut Tx, actor: &Actor, remark: Remark) -> Result<Step<view::Sent>> {
    checked_text("message", &remark.text)?;
    match assistant_seat(tx)? {
        Some(seat) => post_remark(tx, seat, remark),
        None if tx.killed => Err(Error::refused(Wait::Killed)),
        None => errand(errands::TellNewAssistant { env: persons_env(tx, actor)?, remark }),
    }
}

fn post_remark(tx: &mut Tx, mut seat: Seat, Remark { text, fresh }: Remark) -> Result<Step<view::Sent>> {
    if fresh {
        refuse_while_answering(tx, &seat)?;
        seat.session = None;
    }
    if seat.presence != Presence::Up {
        seat.revive();
    }
    tx.store.save(&seat)?;
    let conversation = mail::direct_conversation(tx, &seat, fresh)?;
    let message =
        mail::post(tx, Post::new(conversation, Address::Human, seat.address, MessageKind::Message, text))?;
    answer(mail::sent_view(tx, message)?)
}

/// Its running turn would store the old session again.
fn refuse_while_answering(tx: &Tx, seat: &Seat) -> Result<()> {
    match is_free(tx, seat) {
        true => Ok(()),
        false => Err(Error::refused("the Assistant is answering; wait, or run `trantor stop @assistant`")),
    }
}

pub fn seat_assistant(tx: &Tx, actor: &Actor, seat: Option<&str>) -> Result<Step<view::Crew>> {
    if tx.killed {
        return Err(Error::refused(Wait::Killed));
    }
    let spec = |text: &str| {
        let (name, model) = name_and_model(text)?;
        Ok::<_, Error>(SeatSpec { model, ..SeatSpec::new(name, Role::Analyst) })
    };
    let (spec, env) = (seat.map(spec).transpose()?, persons_env(tx, actor)?);
    errand(errands::SeatAssistant { spec, env })
}

/// What `up` and `swap` mean for it, since the engine's advice to a seat in trouble names them.
pub(super) fn reseat_assistant(tx: &Tx, actor: &Actor, change: &CrewChange) -> Result<Step<view::Crew>> {
    let own = |seat: Seat| format!("{}:{}", seat.profile, seat.model.unwrap_or_default());
    let seat = match change {
        CrewChange::Swap { new, .. } => Some(new.clone()),
        _ => assistant_seat(tx)?.map(own),
    };
    seat_assistant(tx, actor, seat.as_deref())
}

pub fn assistant_checked(tx: &mut Tx, spec: SeatSpec, env: &Env, then: Option<Remark>) -> Result<Step> {
    let seat = match (assistant_seat(tx)?, &then) {
        // Two first messages were sent at once.
        (Some(seat), Some(_)) => seat,
        (seat, _) => put_assistant_on(tx, seat, spec, env)?,
    };
    match then {
        Some(remark) => post_remark(tx, seat, remark)?.into_json(),
        None => json(view::Crew { verified: true, seats: vec![seat_view(tx, seat)?], ..Default::default() }),
    }
}

fn put_assistant_on(tx: &Tx, old: Option<Seat>, spec: SeatSpec, env: &Env) -> Result<Seat> {
    let SeatSpec { name, model, role, .. } = spec;
    let (profile, config) =
        tx.config.profile(&name).ok_or_else(|| Error::refused(tx.home.no_profile(&name)))?;
    let mut seat = match old {
        Some(seat) => seat,
        None => {
            let client = Name::assistants_client();
            projects::ensure_client(tx, &client)?;
            tx.store.insert(blank_seat(tx, client, Address::Assistant, profile.clone(), role))?
        }
    };
    refuse_while_answering(tx, &seat)?;
    if seat.profile != profile || seat.driver != config.driver() {
        seat.session = None;
    }
    seat.billing = billing_of(tx, &config, model.as_deref());
    (seat.profile, seat.driver, seat.model, seat.last_model) = (profile, config.driver(), model, None);
    seat.revive();
    tx.store.save(&seat)?;
    tx.store.set_seat_environment(seat.id, &storable(tx, env))?;
    Ok(seat)
}
