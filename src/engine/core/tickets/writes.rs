//! Writes to a tracker, whoever asks for them, and what their end changes in the mirror.

use super::claims::claim_ended;
use super::mirror::status_changed;
use super::trackers::{queue_changed, tracker_with, watch_of};
use super::views::entry_view;
use crate::core::prelude::*;
use crate::core::writes::NewWrite;
use crate::core::{mail, writes};

/// Below what every tracker takes.
const MAX_TEXT_CHARS: usize = 30_000;
const MAX_TITLE_CHARS: usize = 250;
/// A seat that loops must not flood a team's tracker.
const MAX_WRITES_PER_TURN: i64 = 50;

pub fn write_to_ticket(
    tx: &mut Tx,
    actor: &Actor,
    key: &str,
    write: impl FnOnce(String) -> TicketWrite,
) -> Result<Step<view::tickets::Entry>> {
    let (tracker, key) = tracker_with(tx, actor, key)?;
    ask_to_write(tx, actor, &tracker, write(key))
}

pub fn ask_to_write(
    tx: &mut Tx,
    actor: &Actor,
    tracker: &Tracker,
    write: TicketWrite,
) -> Result<Step<view::tickets::Entry>> {
    refuse_if_moving(tx, &tracker.project)?;
    check_write(tx, actor, tracker, &write)?;
    let write = Write::Tracker(write);
    let outcome = |write| errand(errands::AwaitTicketWrite { write });
    for done_before in mail::earlier_actions(tx, actor, TurnActionKind::Write)? {
        let first = tx.store.get::<DiaryEntry>(&WriteId(done_before.subject))?;
        if (&first.project, &first.write) == (&tracker.project, &write) && first.state != WriteState::Refused
        {
            return outcome(first.id);
        }
    }
    if let Some(turn) = actor.turn
        && tx.store.writes_of(turn)? >= MAX_WRITES_PER_TURN
    {
        return Err(Error::refused(format!(
            "one turn makes at most {MAX_WRITES_PER_TURN} writes to a tracker; report what is left"
        )));
    }
    let (project, author) = (tracker.project.clone(), actor.address());
    let entry = writes::write_out(tx, NewWrite { project, author, write, key: None, approval: None })?;
    mail::record_action(
        tx,
        actor,
        TurnActionKind::Write,
        entry.id.0,
        format!("asked the tracker to {}", entry.summary),
    )?;
    outcome(entry.id)
}

fn check_write(tx: &Tx, actor: &Actor, tracker: &Tracker, write: &TicketWrite) -> Result<()> {
    let within = |what: &str, text: &str, most: usize| match text.chars().count() > most {
        true => Err(Error::usage(format!("the {what} is over {most} characters; shorten it"))),
        false => Ok(()),
    };
    match write {
        TicketWrite::Comment { text, .. } => {
            checked_text("comment", text).and(within("comment", text, MAX_TEXT_CHARS))
        }
        TicketWrite::Move { to, .. } => checked_text("status", to).and(within("status", to, MAX_TITLE_CHARS)),
        TicketWrite::Open { title, body } => checked_text("title", title)
            .and(within("title", title, MAX_TITLE_CHARS))
            .and(within("body", body, MAX_TEXT_CHARS)),
        TicketWrite::Close { key } if !actor.is_person() => match tx.store.ticket(tracker.id, key)? {
            Some(Ticket {
                progress: Progress::Claiming | Progress::Building | Progress::Delivered, ..
            }) => Err(Error::refused(format!(
                "the work on {key} is not merged yet, and Trantor closes it when it is; only the person can close it sooner"
            ))),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}

pub(super) fn write_as_engine(tx: &mut Tx, tracker: &Tracker, write: TicketWrite) -> Result<()> {
    let (project, write) = (tracker.project.clone(), Write::Tracker(write));
    writes::write_out(tx, NewWrite { project, author: Address::Engine, write, key: None, approval: None })
        .map(drop)
}

pub fn ticket_written(
    tx: &mut Tx,
    entry: &DiaryEntry,
    write: &TicketWrite,
    written: Option<Written>,
) -> Result<()> {
    let Some(tracker) = tx.store.tracker_of(&entry.project)? else { return Ok(()) };
    let Some(key) = write.ticket() else { return Ok(()) };
    let Some(mut ticket) = tx.store.ticket(tracker.id, key)? else { return Ok(()) };
    if let Some(status) = written.and_then(|written| written.status) {
        watch_of(tx, &tracker.project).written.insert(key.to_owned());
        status_changed(tx, &tracker, &mut ticket, status)?;
    }
    match write {
        // A retry has found its claim on a ticket that was closed meanwhile.
        TicketWrite::Claim { .. } if entry.state == WriteState::Done && ticket.stage == StatusKind::Done => {
            ticket.requeue();
        }
        TicketWrite::Claim { .. } => claim_ended(tx, &tracker, &mut ticket, entry)?,
        _ if entry.state == WriteState::Refused && entry.author == Address::Engine => {
            let text = entry_view(tx, entry.clone())?.outcome();
            mail::alert(tx, mail::notices_of(tx, &entry.project)?, MessageKind::Warning, text)?;
        }
        _ => {}
    }
    queue_changed(tx, &tracker.project);
    tx.store.save(&ticket)
}
