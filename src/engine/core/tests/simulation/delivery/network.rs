//! Calls between the engine and its services: late, lost, refused, or cut by the switch or a restart.

use super::*;

impl World {
    /// Takes the calls out of the engine's new effects.
    pub fn send_calls(&mut self) {
        for effect in std::mem::take(&mut self.rig.effects) {
            match services::callee(&effect).map(str::to_owned) {
                Some(project) => {
                    let had_yes = self.check_departure(&project, &effect);
                    self.delivery.calls.push(Call { project, effect, had_yes });
                }
                None => self.rig.effects.push(effect),
            }
        }
    }

    /// A call that was on its way may still arrive, and nobody hears its answer.
    pub fn restart(&mut self) {
        for call in std::mem::take(&mut self.delivery.calls) {
            if matches!(call.effect, Effect::Write(_)) && self.random.bool() {
                self.arrive(&call);
                self.seen.insert("write cut by a restart".into());
            }
        }
        self.delivery.answers.clear();
        self.candidates.running.clear();
        self.rig.restart();
    }

    pub(super) fn play_call(&mut self, luck: usize) {
        let at = self.below(self.delivery.calls.len());
        let call = self.delivery.calls.remove(at);
        let is_write = matches!(call.effect, Effect::Write(_));
        let outage = Fault::new(FaultKind::Outage, "no answer");
        let answer = match luck {
            0 | 1 if is_write => {
                self.arrive(&call);
                self.seen.insert("lost answer".into());
                services::failure(&call.effect, outage)
            }
            _ if self.rig.killed => services::failure(&call.effect, outage),
            2 if self.random.bool() => {
                // A time to wait for would outlast the drain if the clock went back before it was heard.
                let limit = FaultKind::RateLimited(None);
                let kind = self.pick(&[FaultKind::Outage, limit, FaultKind::Auth, FaultKind::Refused]);
                let answer = services::failure(&call.effect, Fault::new(kind, "the service says no"));
                self.note_refusal(&call, &answer);
                answer
            }
            _ => self.arrive(&call),
        };
        match self.below(4) {
            0 => self.delivery.answers.push(answer),
            _ => self.rig.report(answer),
        }
        self.start_pipelines(&call.project);
    }

    pub(super) fn play_answer(&mut self) {
        let at = self.below(self.delivery.answers.len());
        let answer = self.delivery.answers.remove(at);
        self.rig.report(answer);
    }

    /// The service does as it is asked, and the test checks what that was.
    pub(super) fn arrive(&mut self, call: &Call) -> Report {
        let outside = self.outside(&call.project);
        let before = outside.services.made.len();
        let answer = outside.services.answer(&call.effect);
        let is_made = outside.services.made.len() > before;
        if is_made {
            self.check_arrival(call);
        } else if let (Effect::Write(outgoing), Report::Written { result: Ok(_), .. }) =
            (&call.effect, &answer)
            && outgoing.attempt.again
        {
            self.seen.insert("write found by its retry".into());
        }
        if let Some(Write::Tracker(TicketWrite::Claim { key })) = services::write_in(&call.effect)
            && let Report::Written { result: Ok(Written { status: Some(status), .. }), .. } = &answer
            && let Effect::Write(outgoing) = &call.effect
        {
            // Only the last answer to a claim is heard, so it replaces what an earlier try was told.
            let granted = &mut self.outside(&call.project).granted;
            granted.remove(&outgoing.id);
            granted.extend((status.stage != StatusKind::Done).then_some((outgoing.id, key)));
        }
        self.note_refusal(call, &answer);
        answer
    }

    fn note_refusal(&mut self, call: &Call, answer: &Report) {
        if let (Effect::Write(outgoing), Report::Written { result: Err(fault), .. }) = (&call.effect, answer)
            && fault.kind == FaultKind::Refused
        {
            self.outside(&call.project).refused.insert(outgoing.attempt.mark.clone());
        }
    }
}
