//! Scans, and the copy of the tracker that they keep. Only a whole scan changes the copy.

use super::news::{follow_cards, reached_base};
use super::trackers::{log_ticket, queue_changed, watch_has, watch_of, why_unwatched};
use crate::core::prelude::*;
use crate::core::{cards, mail, writes};

const MAX_BODY_BYTES: usize = 256 << 10;

pub fn scan_soon(tx: &mut Tx, project: &Name) {
    watch_of(tx, project).due = None;
    queue_changed(tx, project);
}

pub fn scan_now(tx: &mut Tx, tracker: Tracker) -> Result<Step<view::tickets::Tracker>> {
    if let Some(reason) = why_unwatched(tx, &tx.store.get(&tracker.project)?)? {
        return Err(Error::refused(reason));
    }
    if let Some(time) = tracker.quiet_until.filter(|time| *time > tx.now) {
        return Err(Error::refused(format!(
            "the tracker's rate limit lasts until {time}; it is scanned then"
        )));
    }
    scan_soon(tx, &tracker.project);
    errand(errands::AwaitScan { project: tracker.project })
}

/// When the next scan may start, if that is not now.
fn scan_waits_until(tx: &Tx, tracker: &Tracker) -> Option<Time> {
    let due = tx.memory.tickets.watches.get(&tracker.project).and_then(|watch| watch.due);
    due.max(tracker.quiet_until).filter(|time| *time > tx.now)
}

pub(super) fn is_scanning(tx: &Tx, tracker: &Tracker) -> bool {
    watch_has(tx, &tracker.project, |watch| watch.scanning) || scan_waits_until(tx, tracker).is_none()
}

pub(super) fn scan_when_due(tx: &mut Tx, tracker: &Tracker, project: &Project) -> Result<()> {
    if watch_has(tx, &project.id, |watch| watch.scanning) {
        return Ok(());
    }
    if let Some(time) = scan_waits_until(tx, tracker) {
        tx.wake_at(time);
        return Ok(());
    }
    let mut landed = Vec::new();
    for ticket in tx.store.tickets_at(tracker.id, Progress::Delivered)? {
        if let Some(card) = ticket.card.filter(|_| !ticket.by_request) {
            landed.extend(tx.store.get::<Card>(&card)?.landed().map(|commit| {
                (ticket.id, LandedCard { id: card, commit, dropped: false, earlier: Vec::new() })
            }));
        }
    }
    *watch_of(tx, &project.id) =
        TrackerWatch { due: Some(tx.now), scanning: true, ..TrackerWatch::default() };
    let scan = TicketEffect::Scan { tracker: tracker.clone(), project: project.clone(), landed };
    tx.effects.push(Effect::Tickets(Box::new(scan)));
    Ok(())
}

pub(super) fn scanned(
    tx: &mut Tx,
    mut tracker: Tracker,
    link: &TrackerLink,
    scan: Result<Scan, Fault>,
    merged: &[i64],
) -> Result<()> {
    let watch = std::mem::take(watch_of(tx, &tracker.project));
    if !tracker.linked || tracker.link != *link || (tx.killed && scan.is_err()) {
        return Ok(());
    }
    let mut due = tx.now + Duration::from_secs(link.scan_seconds.into());
    match scan {
        Ok(scan) => {
            if tracker.failures > 0 {
                log_ticket(tx, &tracker, EventKind::TrackerChanged, None, "the tracker answers again")?;
            }
            (tracker.sprint, tracker.scanned_at) = (scan.sprint, Some(tx.now));
            (tracker.failures, tracker.trouble, tracker.quiet_until) = (0, None, None);
            mirror_tickets(tx, &tracker, scan.tickets, &watch.written)?;
        }
        Err(fault) => {
            due = due.max(fault.retry_at(tracker.failures, tx.now).min(tx.now + Duration::from_secs(600)));
            scan_failed(tx, &mut tracker, fault)?;
        }
    }
    tx.store.save(&tracker)?;
    // Unless another scan was asked for meanwhile.
    watch_of(tx, &tracker.project).due = watch.due.and(Some(due));
    follow_cards(tx, &tracker)?;
    merged.iter().try_for_each(|id| reached_base(tx, &tracker, tx.store.get(id)?))
}

fn scan_failed(tx: &mut Tx, tracker: &mut Tracker, fault: Fault) -> Result<()> {
    tracker.quiet_until =
        matches!(fault.kind, FaultKind::RateLimited(_)).then(|| fault.retry_at(tracker.failures, tx.now));
    tracker.failures += 1;
    let is_new = tracker.trouble.as_ref() != Some(&fault.reason);
    if tracker.failures == 1 {
        log_ticket(
            tx,
            tracker,
            EventKind::TrackerChanged,
            None,
            &format!("a scan failed: {}", fault.reason),
        )?;
    }
    let needs_person = match fault.kind {
        FaultKind::Auth | FaultKind::Refused => is_new,
        _ => tracker.failures == writes::FAILURES_TO_TELL,
    };
    // Whoever links a tracker sees its first scan fail.
    if needs_person && tracker.scanned_at.is_some() {
        let text = format!(
            "The tracker of {} cannot be scanned, so no ticket is claimed: {}\n`trantor tracker scan` tries again now.",
            tracker.project, fault.reason
        );
        mail::escalate(tx, mail::notices_of(tx, &tracker.project)?, text)?;
    }
    tracker.trouble = Some(fault.reason);
    Ok(())
}

fn mirror_tickets(
    tx: &mut Tx,
    tracker: &Tracker,
    scanned: Vec<TicketFacts>,
    written: &BTreeSet<String>,
) -> Result<()> {
    let mut seen = BTreeSet::new();
    for (rank, facts) in (0..).zip(scanned) {
        if !seen.insert(facts.key.clone()) {
            continue;
        }
        let mut ticket = match tx.store.ticket(tracker.id, &facts.key)? {
            Some(ticket) => ticket,
            None => tx.store.insert(Ticket::new(tracker.id, &facts.key, facts.status.clone()))?,
        };
        let TicketFacts { key, title, body, url, status, labels, assignee, blockers } = facts;
        let changed =
            (&ticket.status, &ticket.labels, &ticket.assignee) != (&status.name, &labels, &assignee);
        if ticket.progress == Progress::Refused && (changed || ticket.is_abandoned(tx.now)) {
            ticket.requeue();
        }
        ticket = Ticket {
            title: text::headline(&tx.clean(title), 400),
            body: text::abridged(&tx.clean(body), MAX_BODY_BYTES),
            url,
            labels: labels.into_iter().map(|label| tx.clean(label)).collect(),
            assignee,
            blockers,
            rank,
            left_sprint: false,
            seen_at: tx.now,
            ..ticket
        };
        if !written.contains(&key) {
            status_changed(tx, tracker, &mut ticket, status)?;
        }
        tx.store.save(&ticket)?;
    }
    for ticket in tx.store.current_tickets(tracker.id, tx.now)? {
        if !ticket.left_sprint && !seen.contains(&ticket.key) {
            if ticket.stage != StatusKind::Done && ticket.has_label(&tracker.link.label) {
                let text = format!("{} left the sprint", ticket.key);
                log_ticket(tx, tracker, EventKind::TicketChanged, ticket.card, &text)?;
            }
            tx.store.save(&Ticket { left_sprint: true, ..ticket })?;
        }
    }
    Ok(())
}

/// The caller saves the ticket.
pub(super) fn status_changed(
    tx: &mut Tx,
    tracker: &Tracker,
    ticket: &mut Ticket,
    status: Destination,
) -> Result<()> {
    let before = std::mem::replace(&mut ticket.stage, status.stage);
    ticket.status = status.name;
    match (ticket.progress, status.stage) {
        _ if before == status.stage => {}
        (Progress::Building, StatusKind::Done) => stop_work_on(tx, tracker, ticket)?,
        (Progress::Cancelled | Progress::Dropped | Progress::Merged, StatusKind::Todo) => {
            ticket.requeue();
        }
        _ => {}
    }
    Ok(())
}

fn stop_work_on(tx: &mut Tx, tracker: &Tracker, ticket: &mut Ticket) -> Result<()> {
    let Some(card) = ticket.card.map(|id| tx.store.get::<Card>(&id)).transpose()? else {
        return Ok(());
    };
    let (id, conversation) = (card.id, card.conversation);
    match tx.atomically(|tx| cards::cancel_card(tx, card, &Address::Engine)) {
        // It has landed, or is landing.
        Err(error) if error.kind == ErrorKind::Refused => return Ok(()),
        cancelled => cancelled?,
    }
    ticket.progress = Progress::Cancelled;
    let text = format!(
        "{} of {} was closed on the tracker, so card #{id} is cancelled. Its branch is kept, and `trantor card retry {id}` goes on with it.",
        ticket.key, tracker.project
    );
    mail::alert(tx, conversation, MessageKind::Warning, text)
}
