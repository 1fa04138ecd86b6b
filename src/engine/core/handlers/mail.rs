//! The commands about mail.

use trantor_store::MailFilter;

use crate::core::prelude::*;
use crate::core::{mail, sessions, views};

handlers! { |tx, actor|
    Send(letter) => answer(mail::send(tx, actor, letter)?),
    Ask { question, card, person, choices } => {
        answer(mail::ask(tx, actor, question, &choices, card, person)?)
    },
    Messages { to, conversation, before, limit } => {
        answer(views::list_messages(tx, actor, to, conversation, before, limit)?)
    },
    Inbox { all, limit } => answer(inbox(tx, actor, all, limit)?),
    AttachmentGet { id } => answer(mail::attachment_for(tx, actor, id)?),
    Waiting => {
        answer(mail::message_views(tx, actor, Items::whole(tx.store.open_to(&Address::Human, &actor.wide())?))?)
    },
    MarkRead { conversation } => {
        tx.store.mark_read(&actor.wide(), conversation)?;
        done("Marked as read.")
    },
    Dismiss { id } => mail::dismiss(tx, visible_message(tx, actor, id)?),
    DeadLetters { limit } => {
        answer(mail::message_views(tx, actor, tx.store.dead_letters(&actor.wide(), limit)?)?)
    },
    Forward { id, to } => answer(mail::forward(tx, actor, id, to)?),
    Conversations { limit } => answer(
        tx.store.conversations(&actor.here(), limit)?.try_map(|c| views::conversation_view(tx, c))?,
    ),
    ConversationShow { id } => answer(views::conversation_view(tx, existing_conversation(tx, id)?)?),
    Contracts => answer(views::contracts_of(tx, actor)?),
    PhoneShow => match tx.store.phone()? {
        Some(server) => errand(errands::ShowPhone { server, trouble: phone_trouble(tx) }),
        None => answer(view::Phone::default()),
    },
    PhoneOn(PhoneServer { url, secret }) => {
        if tx.holds_secret(&secret)? {
            return Err(Error::usage("--secret takes the name of a secret, and not its value"));
        }
        let url = trantor_trackers::ntfy::checked_url(&url).map_err(Error::usage)?;
        let keeps_topics = tx.store.phone()?.is_some_and(|old| old.url == url);
        errand(errands::TurnPhoneOn { server: PhoneServer { url, secret }, keeps_topics })
    },
    PhoneOff => {
        if tx.store.phone()?.is_some() {
            tx.store.forget_phone()?;
            tx.memory().phone = PhoneMemory::default();
            tx.effects.push(Effect::Phone(Box::new(PhoneEffect::Listen(None))));
            tx.log(tx.event(EventKind::PhoneChanged, "the phone is off"))?;
        }
        answer(view::Phone::default())
    },
}

fn inbox(tx: &mut Tx, actor: &Actor, all: bool, limit: Option<u32>) -> Result<Items<view::Message>> {
    let mail = match (&actor.seat, all) {
        (Some(seat), false) if seat.is_guest() => sessions::read_as_guest(tx, seat, limit)?,
        (Some(seat), false) => read_new_mail(tx, actor, seat, limit)?,
        (Some(seat), true) => {
            tx.store.messages(&MailFilter { to: Some(&seat.address), ..Default::default() }, limit)?
        }
        (None, false) => tx.store.unread(&actor.wide(), limit)?,
        (None, true) => {
            let filter = MailFilter { within: actor.wide(), to: Some(&Address::Human), ..Default::default() };
            let mut mail = tx.store.messages(&filter, limit)?;
            mail.items.retain(|message| !mail::is_side_answer(&message.sender, message.kind));
            mail
        }
    };
    views::message_views_for(tx, actor, mail)
}

/// What a seat reads joins its turn, and shares its fate. Mail that drives another card or
/// goal is left for a turn of its own.
fn read_new_mail(tx: &mut Tx, actor: &Actor, seat: &Seat, limit: Option<u32>) -> Result<Items<Message>> {
    let run = actor.turn.and_then(|turn| tx.memory.running.get(&turn));
    let mut mail = tx.store.mailbox(&seat.address, Delivery::Quiet, None)?;
    for message in tx.store.mailbox(&seat.address, Delivery::Wake, None)? {
        if may_join_turn(tx, seat, run, message.conversation)? {
            mail.push(message);
        }
    }
    // A tool's answer cannot carry files, so their message waits for a turn that can.
    mail.retain(|message| {
        message.strikes == 0 && mail::attachments_of(tx, message).is_ok_and(|files| files.is_empty())
    });
    mail.sort_by_key(|message| message.id);
    let truncated = limit.is_some_and(|limit| mail.len() > limit as usize);
    mail.truncate(limit.map_or(usize::MAX, |limit| limit as usize));
    if let Some(turn) = actor.turn.filter(|turn| tx.memory.running[turn].stop.is_none()) {
        for message in &mut mail {
            tx.store.deliver(turn, message.id)?;
            message.state = MessageState::Running;
        }
    }
    Ok(Items { items: mail, truncated })
}
