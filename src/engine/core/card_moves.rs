//! Moving cards by hand: along the board, cancelling, restarting and reverting.
//! Only `landing` makes a gated card done.

use std::time::Duration;

use super::access::Actor;
use super::cards::MAX_TITLE;
use super::*;

const STALE_AFTER: Duration = Duration::from_secs(14 * 86_400);

fn cancelled_blocker(id: CardId) -> String {
    format!("its blocker #{id} was cancelled")
}

impl Core {
    pub(super) fn move_card(
        &mut self,
        actor: &Actor,
        mut card: Card,
        to: CardStatus,
        note: Option<String>,
    ) -> Result<()> {
        use CardStatus::*;
        let (id, me) = (card.id, actor.address());
        let own = card.seat.as_ref() == Some(&me);
        if to == Done && card.status != Done {
            self.check_done_by_hand(actor, &card)?;
        }
        let has_builder = self.has_builder(&card)?;
        if !own && has_builder && !actor.has(Right::Lead) {
            return Err(Error::refused(format!(
                "card #{id} is another seat's; add a note, or message its seat"
            )));
        }
        self.check_move_of_attempts(&card, to)?;
        if let Some(note) = note.filter(|note| !note.trim().is_empty()) {
            self.note_card(actor, &card, note)?;
        }
        if has_builder && matches!(to, Todo | Doing) {
            self.join_plan(actor, &mut card)?;
        }
        // Any other card is only a note on the board, and moves freely.
        let scheduled = has_builder || card.goal.is_some();
        let restarts = card.held.is_some() || card.status == Cancelled;
        match (card.status, to) {
            (Done, Done) => return Ok(()),
            (Done, _) => {
                return Err(Error::refused(format!(
                    "card #{id} has landed; `trantor card revert {id}` undoes it"
                )));
            }
            // The end of its turn is what hands a card in.
            (Doing, Doing | Testing) if own && !restarts => return Ok(()),
            _ if (restarts || to == Cancelled || own) && !actor.has(Right::Lead) => {
                return Err(Error::refused(format!(
                    "only the lead or the person can do that to card #{id}; ask them"
                )));
            }
            (_, Cancelled) => return self.cancel_card(card, &me),
            (Cancelled, Testing | Done | Stale) => {
                return Err(Error::refused(format!(
                    "card #{id} is cancelled; the person can run `trantor card retry {id}`"
                )));
            }
            (_, Todo | Doing) if restarts => return self.retry_card(actor, card, false),
            (from, to) if from == to && !restarts => return Ok(()),
            (Todo, Stale) | (Stale, Todo) => {}
            (_, Stale) => {
                return Err(Error::refused(format!(
                    "only a card in todo can be stale, and #{id} is {}",
                    card.status
                )));
            }
            (_, Testing) if scheduled => return self.hand_in_by_hand(actor, card),
            (_, Doing) if scheduled => return self.start_by_hand(card, &me),
            (_, Todo) if has_builder => {
                self.recall(&card, "its card went back to todo")?;
                card.held = Some(format!("{me} moved it back to todo"));
            }
            _ => self.recall(&card, "its card was moved")?,
        }
        card.status = to;
        if to == Done {
            card.held = None;
        }
        self.card_changed(&mut card, EventKind::CardMoved, &format!("moved to {to} by {me}"))
    }

    /// Its own seat's turn runs on to its end, so that the work is saved and the report is heard.
    pub(super) fn give_up_card(&mut self, actor: &Actor, mut card: Card, why: Option<String>) -> Result<()> {
        let (id, me) = (card.id, actor.address());
        let own = card.seat.as_ref() == Some(&me);
        if !own && self.has_builder(&card)? && !actor.has(Right::Lead) {
            return Err(Error::refused(format!(
                "card #{id} is another seat's; add a note, or message its seat"
            )));
        }
        if !card.status.is_open() {
            return Err(Error::refused(format!(
                "card #{id} is {}, so there is nothing to give up",
                card.status
            )));
        }
        let why = why.filter(|why| !why.trim().is_empty());
        if card.held.is_some() {
            return why.map_or(Ok(()), |why| self.note_card(actor, &card, why));
        }
        why.iter().try_for_each(|why| checked_text("note", why))?;
        if !own || card.status == CardStatus::Testing {
            self.recall(&card, "its card was given up")?;
        }
        if card.status == CardStatus::Testing && card.seat.is_some() {
            card.status = CardStatus::Doing;
        }
        let why = why.map(|why| format!(": {}", self.clean(why))).unwrap_or_default();
        self.hold_card(card, &format!("{me} gave it up{why}"))
    }

    fn check_done_by_hand(&self, actor: &Actor, card: &Card) -> Result<()> {
        let id = card.id;
        let cause = if self.store.get::<Project>(&card.project)?.gate.is_some() {
            "only the gate makes a card done in this project"
        } else if card.work.is_some()
            || ((self.has_builder(card)? || card.goal.is_some()) && !actor.is_person())
        {
            "a card is done when its work lands"
        } else {
            return Ok(());
        };
        Err(Error::refused(format!("{cause}; card #{id} is handed in when its seat's turn ends")))
    }

    fn start_by_hand(&mut self, mut card: Card, by: &Address) -> Result<()> {
        if card.status == CardStatus::Testing {
            self.recall(&card, "its card was sent back")?;
            return self.send_back(card, &format!("{by} sent the card back; see its notes."));
        }
        if let Some(reason) = self.why_not_started(&card)? {
            return Err(Error::refused(reason));
        }
        card.held = None;
        self.give_out(card)
    }

    fn hand_in_by_hand(&mut self, actor: &Actor, card: Card) -> Result<()> {
        if card.held.is_some() && !actor.is_person() {
            return Err(Error::refused(format!(
                "card #{} is held; restart it with `trantor card retry`",
                card.id
            )));
        }
        if self.is_worked_on(card.id) {
            return Err(Error::refused(format!(
                "card #{} is being built, and is handed in when that turn ends",
                card.id
            )));
        }
        if card.work.is_none() {
            return Err(Error::refused(format!("card #{} has no change to test yet", card.id)));
        }
        if let Some(blockers) = Some(self.store.unlanded_blockers(card.id)?).filter(|ids| !ids.is_empty()) {
            return Err(Error::refused(format!("card #{} waits for {}", card.id, text::numbers(blockers))));
        }
        self.recall(&card, "its card was handed in")?;
        self.take_up_goal(&card)?;
        self.hand_in(card)
    }

    /// Stops everything that is happening for a card. Its branch keeps the work.
    pub(super) fn recall(&mut self, card: &Card, reason: &str) -> Result<()> {
        self.withdraw_landing(card)?;
        self.call_off_review(card, reason)?;
        self.call_off_attempts(card, reason)?;
        self.stop_turns(Stop::Withdrawn(reason.to_owned()), |run| {
            run.for_card && run.working_on == Some(card.id)
        });
        card.seat.as_ref().map_or(Ok(()), |seat| self.withdraw_mail(card.conversation, Some(seat), reason))
    }

    pub(super) fn cancel_card(&mut self, mut card: Card, by: &Address) -> Result<()> {
        let id = card.id;
        if let Some(attempt) = self.attempt(id)? {
            return self.cancel_attempt(&attempt, by);
        }
        match card.status {
            CardStatus::Cancelled => return Ok(()),
            CardStatus::Done => {
                return Err(Error::refused(format!(
                    "card #{id} has landed; `trantor card revert {id}` undoes it"
                )));
            }
            _ => self.recall(&card, "its card was cancelled")?,
        }
        // A card dropped from a plan that nobody has approved was never part of the goal.
        if let Some(goal) = card.goal
            && matches!(self.store.get::<Goal>(&goal)?.state, GoalState::Planning | GoalState::Proposed)
        {
            card.goal = None;
        }
        (card.status, card.held) = (CardStatus::Cancelled, None);
        self.card_changed(&mut card, EventKind::CardMoved, &format!("cancelled by {by}"))?;
        for dependant in self.store.dependants(id)? {
            let dependant = self.store.get::<Card>(&dependant)?;
            if dependant.status.is_open() && dependant.held.is_none() {
                self.hold_card(dependant, &cancelled_blocker(id))?;
            }
        }
        Ok(())
    }

    pub(super) fn retry_card(
        &mut self,
        actor: &Actor,
        mut card: Card,
        accept_gate_change: bool,
    ) -> Result<()> {
        let id = card.id;
        self.refuse_attempt(&card)?;
        let stuck = card.held.is_some() || matches!(card.status, CardStatus::Cancelled | CardStatus::Stale);
        if !actor.is_person()
            && (card.restarted_by_lead || accept_gate_change || card.status == CardStatus::Cancelled)
        {
            return Err(Error::refused(format!(
                "only the person can restart card #{id} now; say what they should decide"
            )));
        }
        card.may_change_gate |= accept_gate_change;
        if !stuck {
            let talk = self.store.get::<Conversation>(&card.conversation)?;
            if let Some(reason) = why::closed(&talk)
                .filter(|_| talk.stopped != Some(Guard::Hops) && card.status == CardStatus::Doing)
            {
                return Err(Error::refused(reason));
            }
            self.store.save(&card)?;
            return match actor.is_person() && card.status.is_open() {
                true => self.nudge(&card),
                false => Err(Error::refused(format!(
                    "card #{id} is {} and not held; there is nothing to retry",
                    card.status
                ))),
            };
        }
        if self.has_builder(&card)? {
            self.join_plan(actor, &mut card)?;
        }
        let mut blockers = Vec::new();
        for blocker in self.store.blockers(id)? {
            match self.store.get::<Card>(&blocker)?.status {
                CardStatus::Cancelled => {
                    self.log_card(
                        &card,
                        Address::Engine,
                        LogKind::Status,
                        &format!("no longer waits for #{blocker}"),
                    )?;
                }
                _ => blockers.push(blocker),
            }
        }
        self.store.set_blockers(id, &blockers)?;
        for dependant in self.store.dependants(id)? {
            let mut dependant = self.store.get::<Card>(&dependant)?;
            if dependant.held.take() == Some(cancelled_blocker(id)) {
                self.card_changed(&mut dependant, EventKind::CardMoved, &format!("waits for #{id} again"))?;
            }
        }
        card.restarted_by_lead |= !actor.is_person();
        (card.held, card.bounces_forgiven, card.bounced_tree, card.finished) =
            (None, card.bounces, None, false);
        match actor.is_person() {
            true => self.nudge(&card)?,
            false => self.take_up_goal(&card)?,
        }
        let is_revert = card.seat.is_none() && card.reverts.is_some();
        if is_revert || (accept_gate_change && card.work.is_some()) {
            return self.hand_in(card);
        }
        card.status = CardStatus::Todo;
        self.card_changed(&mut card, EventKind::CardMoved, &format!("restarted by {}", actor.address()))
    }

    /// Lifts whatever waits for the person around a card: a failed goal, a paused queue, a hop
    /// stop, a resting seat. Never a cost ceiling: only `reopen` grants more money.
    pub(super) fn nudge(&mut self, card: &Card) -> Result<()> {
        self.retry_review(card.id)?;
        self.take_up_goal(card)?;
        self.store.update(&card.project, |project: &mut Project| project.paused = None)?;
        let mut talk = Conversation { hops: 0, ..self.store.get(&card.conversation)? };
        match talk.stopped {
            Some(Guard::Hops) => self.lift_stop(&mut talk)?,
            _ => self.store.save(&talk)?,
        }
        let seat = card.seat.as_ref().map(|seat| self.store.seat_at(seat)).transpose()?.flatten();
        if let Some(mut seat) = seat.filter(|seat| seat.presence != Presence::Down) {
            seat.revive();
            self.store.save(&seat)?;
        }
        Ok(())
    }

    pub(super) fn revert_card(&mut self, card: Card) -> Result<Card> {
        self.refuse_revert_of_request(card.id)?;
        let Some(commit) = card.landed.clone() else {
            return Err(Error::refused(format!(
                "card #{} has not landed; `trantor card cancel` stops it",
                card.id
            )));
        };
        let title = text::headline(&format!("Revert #{}: {}", card.id, card.title), MAX_TITLE - 1);
        let mut revert = self.new_card(&self.store.get(&card.project)?, None, Address::Human, title)?;
        revert.body = format!(
            "Undo commit {commit}, which landed card #{}, and keep everything else working.",
            card.id
        );
        revert.reverts = Some(commit);
        self.join_lane_of(&revert, card.id)?;
        self.card_changed(&mut revert, EventKind::CardAdded, "added")?;
        self.log_card(&card, Address::Engine, LogKind::Status, &format!("card #{} reverts it", revert.id))?;
        self.hand_in(revert.clone())?;
        self.store.get(&revert.id)
    }

    pub(super) fn age_cards(&mut self) -> Result<()> {
        while let Some(mut card) = self.store.longest_untouched_card()? {
            if card.updated_at + STALE_AFTER > self.now {
                self.wake_at(card.updated_at + STALE_AFTER);
                break;
            }
            card.status = CardStatus::Stale;
            self.card_changed(&mut card, EventKind::CardMoved, "aged out: untouched for 14 days")?;
        }
        Ok(())
    }
}
