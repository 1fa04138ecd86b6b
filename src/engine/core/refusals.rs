//! What becomes of a host that the sandbox refused: one question, and never a bounce.
//!
//! A gate that fails while such a question is open keeps its place, and runs again after the answer.
//! What a goal's first run was refused joins the plan instead.

use super::*;

/// Further hosts are only listed, so that a seat cannot bury the person's queue.
const MOST_QUESTIONS: usize = 10;
const MOST_KEPT: usize = 200;

/// Lost at a restart, after which the gate runs and is refused again.
#[derive(Clone, Default)]
pub(super) struct RefusalMemory {
    /// What each running gate has been refused.
    during: BTreeMap<LandingId, Vec<HostRule>>,
    awaited: BTreeMap<LandingId, Vec<ApprovalId>>,
    untested: std::collections::BTreeSet<LandingId>,
}

impl RefusalMemory {
    fn is_empty(&self) -> bool {
        self.during.is_empty() && self.awaited.is_empty() && self.untested.is_empty()
    }
}

impl Core {
    pub(super) fn host_refused(&mut self, project: Option<Name>, asker: Asker, rule: HostRule) -> Result<()> {
        if self.holds_secret(&rule)? {
            return Ok(());
        }
        let (mut address, mut conversation, mut plan, mut for_card) = (Address::Engine, None, None, false);
        let who = match asker {
            Asker::Seat { seat, turn } => {
                let seat = self.store.get::<Seat>(&seat)?;
                if project.is_none() {
                    let text =
                        format!("{} was refused {}; a host in its `env` is open", seat.address, rule.host);
                    return self.log(self.event(EventKind::HostRefused, text).of_seat(&seat));
                }
                conversation =
                    turn.and_then(|turn| self.memory.running.get(&turn)).map(|run| run.conversation);
                address = seat.address;
                address.to_string()
            }
            Asker::Preview => "the preview".to_owned(),
            Asker::Setup => "the set-up of a worktree".to_owned(),
            Asker::Gate => match &project.as_ref().map(|id| self.running_gates(id)).unwrap_or_default()[..] {
                // The proxy does not say which of them it was.
                all @ [first, ..] => {
                    for id in all {
                        self.memory().refusals.during.entry(*id).or_default().push(rule.clone());
                    }
                    let landing = self.store.get::<Landing>(first)?;
                    (plan, for_card) = (self.plan_after(&landing)?, landing.card.is_some());
                    landing
                        .card
                        .filter(|_| all.len() == 1)
                        .map_or("the gate".to_owned(), |card| format!("the gate of card #{card}"))
                }
                [] => "the gate".to_owned(),
            },
        };
        let Some(project) = project.map(|id| self.store.get::<Project>(&id)).transpose()? else {
            return Ok(());
        };
        let grant = Grant::from(rule.clone());
        if project.grants.covers(&grant) {
            return Ok(());
        }
        let asked = self.question_about(&project.id, &grant)?;
        let refusal = self.note_refusal(&project, rule, &who, plan.filter(|_| asked.is_none()))?;
        let pending = self.store.access_approvals(&project.id)?;
        let pending = pending.iter().filter(|approval| approval.state == ApprovalState::Pending).count();
        // A card outside the goal must not depend on that goal's plan.
        if asked.is_some() || (self.is_in_plan(&refusal)? && !for_card) || pending >= MOST_QUESTIONS {
            return Ok(());
        }
        let mut sheet = grants::sheet(&project.id, &grant);
        sheet.summary = format!("{}, wanted by {who}", sheet.summary);
        let why = Some(format!("The sandbox refused it to {who}."));
        let proposer = Proposer {
            address,
            client: project.client,
            project: Some(project.id.clone()),
            conversation,
            why,
        };
        match self.file(proposer, Action::Access { project: project.id, grant, refused: true }, sheet) {
            Err(error) if error.kind != ErrorKind::Refused => Err(error),
            _ => Ok(()),
        }
    }

    /// The goal whose plan the person will be shown after this landing. A yes that was given
    /// beforehand opens no host, since nobody has seen its name.
    fn plan_after(&self, landing: &Landing) -> Result<Option<GoalId>> {
        let goal = landing.goal.filter(|_| landing.card.is_none());
        Ok(goal
            .map(|id| self.store.get::<Goal>(&id))
            .transpose()?
            .filter(|goal| !goal.approved && goal.project == landing.project)
            .map(|goal| goal.id))
    }

    fn note_refusal(
        &self,
        project: &Project,
        rule: HostRule,
        who: &str,
        plan: Option<GoalId>,
    ) -> Result<Refusal> {
        let known = self.store.refusals(&project.id)?;
        if let Some(old) = known.iter().find(|old| old.rule() == rule) {
            let refusal =
                Refusal { at: self.now, who: who.to_owned(), goal: plan.or(old.goal), ..old.clone() };
            return self.store.save(&refusal).map(|()| refusal);
        }
        known.iter().rev().skip(MOST_KEPT - 1).try_for_each(|oldest| self.store.forget_refusal(oldest.id))?;
        self.log(
            self.event(EventKind::HostRefused, format!("{who} was refused {}", rule.host))
                .in_project(project),
        )?;
        self.store.insert(Refusal {
            id: 0,
            project: project.id.clone(),
            host: rule.host,
            private: rule.private,
            goal: plan,
            harmless: false,
            at: self.now,
            who: who.to_owned(),
        })
    }

    /// The pending approval that would open `grant`, or else one that denied it.
    pub(super) fn question_about(&self, project: &Name, grant: &Grant) -> Result<Option<Approval>> {
        let mut approvals = self.store.access_approvals(project)?;
        approvals.retain(|approval| match (&approval.action, approval.state) {
            (Action::Access { grant: asked, .. }, ApprovalState::Pending) => asked.covers(grant),
            // A no to all of this machine says nothing of one of its ports.
            (Action::Access { grant: asked, .. }, _) => asked == grant,
            _ => false,
        });
        Ok(approvals.into_iter().min_by_key(|approval| approval.state != ApprovalState::Pending))
    }

    fn is_in_plan(&self, refusal: &Refusal) -> Result<bool> {
        let goal = refusal.goal.map(|id| self.store.get::<Goal>(&id)).transpose()?;
        Ok(goal.is_some_and(|goal| goal.state.is_open() && !goal.approved))
    }

    /// What a yes to the goal's plan opens, in an order that later refusals do not change.
    pub(super) fn hosts_in_plan(&self, goal: &Goal) -> Result<Vec<Grant>> {
        let mut refusals = self.store.refusals(&goal.project)?;
        refusals.retain(|refusal| refusal.goal == Some(goal.id));
        refusals.sort_by_key(|refusal| refusal.id);
        Ok(refusals.iter().map(|refusal| refusal.rule().into()).collect())
    }

    pub(super) fn refused_view(&self, project: &Name) -> Result<Vec<view::Refused>> {
        let view = |refusal: Refusal| {
            let (state, approval) = match self.question_about(project, &refusal.rule().into())? {
                Some(asked) if asked.state == ApprovalState::Pending => {
                    (view::RefusalState::Asked, Some(asked.id))
                }
                Some(denied) => (view::RefusalState::Denied, Some(denied.id)),
                None if self.is_in_plan(&refusal)? => (view::RefusalState::InPlan, None),
                None => (view::RefusalState::Listed, None),
            };
            let Refusal { host, private, who, at, .. } = refusal;
            Ok(view::Refused {
                what: host.to_string(),
                private: private && !host.is_literal(),
                who,
                at,
                state,
                approval,
            })
        };
        self.store.refusals(project)?.into_iter().map(view).collect()
    }

    /// Called when a gate ends. Says whether its failure may be for want of a host, and so does not
    /// count: the landing is then queued again.
    pub(super) fn excuses(&mut self, landing: &Landing, gated: &Gated) -> Result<bool> {
        if self.memory.refusals.is_empty() {
            return Ok(false);
        }
        let memory = &mut self.memory().refusals;
        let rules = memory.during.remove(&landing.id).unwrap_or_default();
        memory.awaited.remove(&landing.id);
        memory.untested.remove(&landing.id);
        match passed(gated).filter(|_| landing.state == LandingState::Gating) {
            None => return Ok(false),
            Some(true) => {
                let known = self.store.refusals(&landing.project)?.into_iter();
                for refusal in known.filter(|refusal| rules.contains(&refusal.rule())) {
                    self.store.save(&Refusal { harmless: true, ..refusal })?;
                }
                return Ok(false);
            }
            Some(false) => {}
        }
        let excuses = self.excuses_among(landing, &rules)?;
        let memory = &mut self.memory().refusals;
        for excuse in &excuses {
            match *excuse {
                Excuse::AllowedSince => {}
                Excuse::Asked(id) => memory.awaited.entry(landing.id).or_default().push(id),
                Excuse::InPlan => drop(memory.untested.insert(landing.id)),
            }
        }
        Ok(!excuses.is_empty())
    }

    /// Whether the project's running gate has been refused a host that it may yet be given.
    pub(super) fn gate_lacks_host(&self, project: &Name) -> Result<bool> {
        let Some((id, rules)) =
            self.running_gates(project).iter().find_map(|id| self.memory.refusals.during.get_key_value(id))
        else {
            return Ok(false);
        };
        Ok(!self.excuses_among(&self.store.get(id)?, rules)?.is_empty())
    }

    fn excuses_among(&self, landing: &Landing, rules: &[HostRule]) -> Result<Vec<Excuse>> {
        let project = self.store.get::<Project>(&landing.project)?;
        let (known, mut excuses) = (self.store.refusals(&project.id)?, Vec::new());
        for rule in rules {
            let grant = Grant::from(rule.clone());
            excuses.extend(match known.iter().find(|known| known.rule() == *rule) {
                _ if project.grants.covers(&grant) => Some(Excuse::AllowedSince),
                Some(refusal) if refusal.harmless => None,
                Some(refusal) if landing.card.is_none() && self.is_in_plan(refusal)? => Some(Excuse::InPlan),
                _ => {
                    let asked = self.question_about(&project.id, &grant)?;
                    asked
                        .filter(|asked| asked.state == ApprovalState::Pending)
                        .map(|asked| Excuse::Asked(asked.id))
                }
            });
        }
        Ok(excuses)
    }

    /// The project as the landing's gate gets it. A first run that lacked the hosts of a plan is put
    /// off until the yes.
    pub(super) fn without_futile_gate(&self, landing: LandingId, project: Project) -> Project {
        Project {
            gate: project.gate.filter(|_| !self.memory.refusals.untested.contains(&landing)),
            ..project
        }
    }

    /// Why the landing's gate does not run again yet.
    pub(super) fn awaits_access(&self, landing: LandingId) -> Result<Option<String>> {
        for id in self.memory.refusals.awaited.get(&landing).into_iter().flatten() {
            let approval = self.store.get::<Approval>(id)?;
            if approval.state == ApprovalState::Pending {
                return Ok(Some(format!(
                    "the gate failed and was refused a host, so it runs again after `trantor approve {id}` or `trantor deny {id}` ({})",
                    approval.summary
                )));
            }
        }
        Ok(None)
    }

    /// The same for the project's first run, which every card waits for.
    pub(super) fn sync_awaiting_access(&self, project: &Name) -> Result<Option<String>> {
        let landings = self
            .store
            .open_landings()?
            .into_iter()
            .filter(|landing| landing.project == *project && landing.card.is_none());
        landings.filter_map(|landing| self.awaits_access(landing.id).transpose()).next().transpose()
    }

    /// Whether the answer about a refused host is worth a turn to the seat: its work there is not over.
    pub(super) fn still_wants_answer(&self, talk: ConversationId) -> Result<bool> {
        let talk = self.store.get::<Conversation>(&talk)?;
        Ok(match (talk.card, talk.goal) {
            (Some(card), _) => {
                let card = self.store.get::<Card>(&card)?;
                card.status == CardStatus::Doing && card.held.is_none()
            }
            (None, Some(goal)) => self.store.get::<Goal>(&goal)?.state == GoalState::Planning,
            (None, None) => false,
        })
    }
}

enum Excuse {
    AllowedSince,
    Asked(ApprovalId),
    InPlan,
}

/// Whether the project's own commands passed. `None` if the outcome is not their verdict.
fn passed(gated: &Gated) -> Option<bool> {
    use review::Objection;
    match gated {
        Gated::Passed(_)
        | Gated::Objection(Objection::Unreviewed { .. })
        | Gated::Rebuilt(RebuiltLane { tested: Tested::Green { .. }, .. }) => Some(true),
        Gated::Red { .. }
        | Gated::ChangesGate { .. }
        | Gated::CannotStart { .. }
        | Gated::Blocked { .. }
        | Gated::Objection(Objection::BreaksLinter { .. } | Objection::Hook { .. })
        | Gated::Rebuilt(RebuiltLane { tested: Tested::Red { .. }, .. }) => Some(false),
        _ => None,
    }
}
