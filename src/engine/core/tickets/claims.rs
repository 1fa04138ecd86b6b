//! The loop: the next ready ticket is claimed when a seat is free, and becomes a card only once the
//! tracker has granted the claim.

use super::super::cards::MAX_TITLE;
use super::*;

/// With this many cards held, something is wrong that more tickets would only repeat.
const HELD_TO_PAUSE: usize = 3;

impl Core {
    pub(super) fn claim_next(&mut self, tracker: &Tracker, project: &Project) -> Result<()> {
        if self.watched(&project.id, |watch| watch.exhausted)
            || self.is_scanning(tracker)
            || tracker.trouble.is_some()
        {
            return Ok(());
        }
        let real = self.store.writes_for_real(&project.id)?;
        if real && self.why_no_capacity(tracker, project)?.is_some() {
            return Ok(());
        }
        let sprint = self.sprint(tracker)?;
        let untouched = sprint.ready().into_iter().filter(|ticket| ticket.progress == Progress::Untouched);
        let chosen: Vec<_> = untouched.take(if real { 1 } else { usize::MAX }).collect();
        self.watch(&project.id).exhausted = true;
        for ticket in chosen {
            self.store.save(&Ticket { progress: Progress::Claiming, ..ticket.clone() })?;
            self.write_as_engine(tracker, TicketWrite::Claim { key: ticket.key.clone() })?;
        }
        Ok(())
    }

    /// Why the loop claims nothing, with the way on.
    pub(super) fn why_idle(
        &self,
        tracker: &Tracker,
        sprint: &Sprint,
        order: &QueueOrder,
    ) -> Result<Option<String>> {
        let project = self.store.get::<Project>(&tracker.project)?;
        let ready = sprint.ready_in(order);
        Ok(Some(if let Some(reason) = self.why_unwatched(&project)? {
            reason
        } else if let Some(trouble) = &tracker.trouble {
            format!("the last scan failed: {trouble}")
        } else if tracker.scanned_at.is_none() {
            "the tracker has not been scanned yet".to_owned()
        } else if tracker.link.sprint && tracker.sprint.is_none() {
            "the tracker has no open sprint; start one, or run `trantor tracker set --sprints off`".to_owned()
        } else if order.keys.is_empty() {
            format!("no ticket that is still to do has the label {}", tracker.link.label)
        } else if ready.is_empty() {
            "every queued ticket waits for another; `trantor queue` says which".to_owned()
        } else if !self.store.writes_for_real(&project.id)? {
            "the project is in simulation, so claims are only recorded and no work starts; `trantor writes on` ends that"
                .to_owned()
        } else if ready.iter().all(|ticket| ticket.progress == Progress::Refused) {
            "the tracker refused every claim; `trantor diary --refused` says why".to_owned()
        } else {
            return self.why_no_capacity(tracker, &project);
        }))
    }

    /// A claim tells the team that work has begun, so none is made unless it can.
    fn why_no_capacity(&self, tracker: &Tracker, project: &Project) -> Result<Option<String>> {
        Ok(Some(if self.store.count_tickets_at(tracker.id, Progress::Claiming)? > 0 {
            "a claim is on its way; `trantor diary` shows it".to_owned()
        } else if let Some(paused) = &project.paused {
            why::paused(paused)
        } else if let Some(low) = self.low_disk() {
            low
        } else if self.store.get::<Client>(&project.client)?.stopped.is_some() {
            format!("{} has reached a daily ceiling; `trantor guards` shows it", project.client)
        } else if self.unoccupied_crew(project)?.is_none() {
            "no crew seat is free; `trantor up SEAT` adds one".to_owned()
        } else if project.red && self.store.cards_in_hand(&project.id)? > 0 {
            "the gate is red on the tip, so cards run one at a time".to_owned()
        } else {
            let held = self.store.held_ticket_cards(tracker.id)?;
            if held.len() < HELD_TO_PAUSE {
                return Ok(None);
            }
            format!("cards {} are held; retry or cancel one to go on", text::numbers(held))
        }))
    }

    /// Of the seats that can build and owe no card, the one that has waited longest.
    fn unoccupied_crew(&self, project: &Project) -> Result<Option<Seat>> {
        let mut crew = self.able_crew(&project.id)?;
        crew.sort_by_key(|seat| (seat.failures > 0, seat.last_turn_at));
        for seat in crew.into_iter().filter(|seat| !self.is_resting(seat)) {
            if self.store.open_cards_of(&seat.address)?.iter().all(|card| card.held.is_some()) {
                return Ok(Some(seat));
            }
        }
        Ok(None)
    }

    pub(super) fn claim_ended(
        &mut self,
        tracker: &Tracker,
        ticket: &mut Ticket,
        entry: &DiaryEntry,
    ) -> Result<()> {
        match entry.state {
            WriteState::Done => return self.start_work_on(tracker, ticket),
            WriteState::Refused => {
                (ticket.progress, ticket.refusal) = (Progress::Refused, entry.reason.clone());
                ticket.refused_at = Some(self.now);
            }
            _ => ticket.progress = Progress::Simulated,
        }
        // Ten tickets refused by one rule are one problem.
        let alike = |other: &Ticket| other.refusal == entry.reason;
        if let Some(reason) = &ticket.refusal
            && !self.store.tickets_at(tracker.id, Progress::Refused)?.iter().any(alike)
        {
            let text = format!(
                "{} of {} was not claimed: {reason}\n`trantor diary --refused` groups such refusals by reason.",
                ticket.key, tracker.project
            );
            self.alert(self.notices_of(&tracker.project)?, MessageKind::Warning, text)?;
        }
        Ok(())
    }

    fn start_work_on(&mut self, tracker: &Tracker, ticket: &mut Ticket) -> Result<()> {
        let project = self.store.get::<Project>(&tracker.project)?;
        let title = ticket.card_title();
        let mut card =
            self.new_card(&project, None, Address::Engine, text::headline(&title, MAX_TITLE - 1))?;
        card.body =
            format!("Ticket {}, as the tracker has it: {}\n\n{}", ticket.key, ticket.url, ticket.body);
        let seat = self.unoccupied_crew(&project)?.or(self.crew_of(&project.id)?.into_iter().next());
        card.seat = seat.map(|seat| seat.address);
        (ticket.progress, ticket.card, ticket.refusal) = (Progress::Building, Some(card.id), None);
        self.card_changed(&mut card, EventKind::CardAdded, &format!("added for {}", ticket.key))?;
        ticket.by_request = self.deliver_by_request(&card, &ticket.url)?;
        if !ticket.by_request {
            self.join_lane(&card, Some(project.default_base))?;
            self.catch_up_with_base(&card)?;
        }
        match card.seat {
            Some(_) => Ok(()),
            None => self.hold_card(card, "its ticket is claimed and no crew is seated; give it a seat"),
        }
    }
}
