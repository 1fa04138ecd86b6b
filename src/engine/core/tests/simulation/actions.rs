//! What the person, the seats and the runtime do, each at random.

use crate::core::{goals, reports};
use std::time::Duration;

use serde_json::Value;

use super::super::rig::{done, failed, letter, name};
use super::line::Candidate;
use super::*;
use trantor_seats::Ending;
use trantor_workspace::{Job, Saved, Unmerged, Work};

impl World {
    pub fn below(&mut self, bound: usize) -> usize {
        self.random.u32(..bound as u32) as usize
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Of a card, goal or conversation of either client, or of none.
    pub fn number(&mut self) -> i64 {
        self.random.i64(1..=12)
    }

    fn any_seat(&mut self, project: &str) -> String {
        format!("{}:{project}", self.pick(&[LEAD, LEAD, CREW[0], CREW[0], CREW[1], CREW[1], CREW[2]]))
    }

    pub fn anything_happens(&mut self) {
        let turns: Vec<_> = self.rig.turns.keys().copied().collect();
        let (turn, luck) = ((!turns.is_empty()).then(|| self.pick(&turns)), self.below(10));
        match (self.below(100), turn) {
            (0, _) => self.restart(),
            (1, _) => self.flip_switch(true),
            (2..=6, _) => self.flip_switch(false),
            (7, _) => self.rig.jump(self.random.i64(-30..30) * 3_600_000),
            (8, _) => self.commit_fails(),
            (9..=13, _) => self.rig.advance(Duration::from_secs(1 << luck)),
            (14..=27, _) if !self.rig.effects.is_empty() => self.play_effect(luck),
            (28..=62, Some(turn)) if !self.rig.killed => self.seat_acts(turn),
            (63..=79, Some(turn)) => self.end_turn(turn, luck),
            _ => self.person_acts(),
        }
    }

    /// A refusal is fine; a failure of the engine is not.
    pub fn attempt(&mut self, caller: Caller, project: Option<&str>, command: Command) -> Option<Value> {
        let label = format!("{command:?}");
        let text = match &command {
            Command::Send(commands::Send(Letter { text, .. }))
            | Command::Ask(commands::Ask { question: text, .. }) => Some(text.clone()),
            _ => None,
        };
        let step = self.rig.call(caller, project, command).and_then(|step| match step {
            Step::Errand(errand) => self.run_errand(*errand),
            step => Ok(step),
        });
        match step {
            Ok(Step::Answer(answer)) => {
                if let Some(text) = text.filter(|_| answer["warning"].is_null()) {
                    self.acknowledged.insert(MessageId(answer["id"].as_i64().unwrap()), text);
                }
                Some(answer)
            }
            Err(error) if error.kind == ErrorKind::Failed => panic!("{label}: {error}"),
            _ => None,
        }
    }

    fn run_errand(&mut self, errand: Errand) -> Result<Step> {
        let report = match errand {
            Errand::Up { project, specs, replacing } => {
                Report::Seated { project: project.id, specs, replacing, preflight: None }
            }
            Errand::ProposeMerge { project, proposer } => {
                let [into, onto, commit, diff] = ["main", "old", "new", ""].map(str::to_owned);
                let commits = vec![(commit.clone(), secret_of(&project.id))];
                let unmerged =
                    Unmerged { into, onto, commit, commits, conflicting: Vec::new(), diff, truncated: false };
                Report::ProposeMerge { project: project.id, proposer, unmerged }
            }
            errand => return self.run_service_errand(errand),
        };
        self.rig.step(|tx| reports::report(tx, report))
    }

    /// As on a full disk: all is decided, and nothing is stored.
    fn commit_fails(&mut self) {
        let command = letter(&self.any_seat("shop"), promises::NEVER_STORED);
        let failed = self.rig.commit(|core| {
            core.command(Caller::Person, Request { scope: Scope::default(), command })?;
            core.schedule()?;
            Err::<(), _>(Error::failed("the disk is full"))
        });
        assert!(failed.is_err());
    }

    pub fn guard_change(&mut self) -> String {
        let (guard, least, most) = self.pick(&[
            (Guard::TurnUsd, 2, 6),
            (Guard::ConversationUsd, 3, 12),
            (Guard::GoalUsd, 2, 10),
            (Guard::ClientDayUsd, 6, 30),
            (Guard::ClientDayTurns, 10, 80),
            (Guard::Hops, 1, 4),
        ]);
        format!("{guard}={}", self.random.u32(least..=most))
    }

    pub fn set_guard(&mut self, change: &str) {
        self.guards.set(change).unwrap();
        self.rig.set_guards(&[change]);
    }

    fn card_command(&mut self, project: &str, seat: String) -> Command {
        let id = CardId(self.number());
        let title = Some(format!("card {} {}", self.below(20), secret_of(project)));
        let (after, seat) = ((self.below(3) == 0).then(|| vec![id]), (self.below(3) > 0).then_some(seat));
        match self.below(9) {
            0 => commands::CardCancel { id }.into(),
            1 => commands::CardRetry { id, accept_gate_change: false }.into(),
            2 if self.below(4) == 0 => commands::CardGiveUp { id, why: None }.into(),
            2 => commands::CardMove { id, status: self.pick(CardStatus::ALL), note: None }.into(),
            3 if self.below(2) == 0 => commands::CardRevert { id }.into(),
            3 => commands::CardEdit { id, fields: CardFields { seat, ..Default::default() } }.into(),
            _ => commands::CardAdd(CardFields { title, seat, after, ..Default::default() }).into(),
        }
    }

    fn any_letter(&mut self, project: &str, to: String) -> Command {
        let text = format!("letter {} {}", self.below(3), secret_of(project));
        let key = (self.below(5) == 0).then(|| format!("key {}", self.below(3)));
        let to = if self.below(12) == 0 { "all".to_owned() } else { to };
        commands::Send(Letter { to, text, key, quiet: self.below(8) == 0, ..Letter::default() }).into()
    }

    fn crew_change(&mut self) -> Command {
        let (one, other) = (self.pick(&CREW).to_owned(), self.pick(&CREW).to_owned());
        let change = match self.below(4) {
            0 => CrewChange::Down { seat: Some(one) },
            1 => CrewChange::Swap { old: one, new: other },
            _ => CrewChange::Up { seats: vec![one], role: None, difficulty: None },
        };
        commands::Crew { change, why: None }.into()
    }

    fn person_acts(&mut self) {
        let (project, _) = self.pick(&PROJECTS);
        let (seat, number) = (self.any_seat(project), self.number());
        let command = match self.below(20) {
            0 | 1 if !self.rig.killed => return self.start_goal(project),
            2 => {
                let change = self.guard_change();
                return self.set_guard(&change);
            }
            3..=6 => return self.decide(),
            7 => self
                .pick(&[commands::GoalCancel { id: GoalId(number) }.into(), commands::Stop { seat }.into()]),
            8 => commands::Reopen { id: ConversationId(number) }.into(),
            9 => commands::Forward { id: MessageId(self.random.i64(1..60)), to: Some(seat) }.into(),
            10 => self.crew_change(),
            11..=15 => self.card_command(project, seat),
            _ => self.any_letter(project, seat),
        };
        self.attempt(Caller::Person, Some(project), command);
    }

    fn start_goal(&mut self, project: &str) {
        let yes = self.below(3) == 0;
        let goal = self.rig.step(|tx| {
            goals::start_goal(
                tx,
                &name(project),
                secret_of(project),
                name(LEAD),
                yes,
                &[],
                GoalOptions::default(),
            )
        });
        if let Some(id) = Some(goal.unwrap().id).filter(|_| yes) {
            self.approved_goals.insert(id);
            self.may_seat.insert(id, self.what_needs_a_yes().0);
        }
    }

    pub fn undecided(&self) -> Vec<Approval> {
        self.rig.core.tx.store.approvals_in(ApprovalState::Pending, &Within::All, None).unwrap().items
    }

    pub fn decide(&mut self) {
        let pending = self.undecided();
        if !pending.is_empty() {
            let (approval, yes) = (self.pick(&pending), self.below(4) > 0);
            self.answer_approval(approval, yes);
        }
    }

    pub fn answer_approval(&mut self, approval: Approval, yes: bool) {
        if self.attempt(Caller::Person, None, commands::Decide { id: approval.id, yes }.into()).is_none() {
            return;
        }
        if let Action::Forge(action) = &approval.action {
            self.forge_decided(&approval, action, yes);
        }
        if !yes {
            return;
        }
        self.yeses.insert(approval.id);
        match approval.action {
            Action::Plan { goal } => drop(self.approved_goals.insert(goal)),
            Action::Guards { changes } => drop(self.guards.set(&changes[0]).unwrap()),
            _ => {}
        }
    }

    fn seat_acts(&mut self, turn: TurnId) {
        let order = &self.rig.turns[&turn];
        let (project, leads) =
            (project_of(&order.seat.address).to_owned(), order.seat.address.name() == LEAD);
        let (elsewhere, _) = self.pick(&PROJECTS);
        let aim = if self.below(4) == 0 { elsewhere } else { &project };
        let other = self.any_seat(aim);
        let command = match self.below(if leads { 22 } else { 16 }) {
            0 => return self.ask_for_tool(turn),
            1..=4 => return self.spend(turn),
            5 => commands::Ask {
                question: secret_of(&project),
                card: None,
                person: self.below(2) == 0,
                choices: Vec::new(),
            }
            .into(),
            6 | 7 => self.look_around(),
            8..=12 => self.any_letter(&project, other),
            13 | 16 | 17 => self.proposal(),
            _ => self.card_command(&project, other),
        };
        let (settled, may_come_up) = (self.what_needs_a_yes(), self.covered_by_a_yes());
        let scope = (self.below(8) == 0).then_some(elsewhere);
        let answer = self.attempt(Caller::Turn(turn), scope, command).unwrap_or_default();
        promises::check_stays_with(&project, &answer.to_string());
        self.seat_reads(&self.rig.turns[&turn].seat.address.clone(), &answer.to_string());
        let [before, after] = [settled, self.what_needs_a_yes()].map(|(mut down, gates)| {
            down.retain(|seat| !may_come_up.contains(seat));
            (down, gates)
        });
        assert_eq!(before, after, "{}", promises::A_YES);
    }

    fn look_around(&mut self) -> Command {
        let number = self.number();
        self.pick(&[
            commands::Inbox { all: false, limit: None }.into(),
            commands::Messages {
                to: None,
                conversation: Some(ConversationId(number)),
                before: None,
                limit: None,
            }
            .into(),
            commands::CardShow { id: CardId(number) }.into(),
            commands::Cards { limit: None }.into(),
            commands::GoalShow { id: GoalId(number) }.into(),
            commands::Events { after: None, since: None, notable: false, limit: Some(50) }.into(),
            commands::Turns { seat: None, limit: None }.into(),
            commands::Approvals { all: true, limit: None }.into(),
            commands::Peers.into(),
        ])
    }

    fn proposal(&mut self) -> Command {
        match self.below(6) {
            0 | 1 => commands::GuardsSet { changes: vec![self.guard_change()], why: None }.into(),
            2 | 3 => commands::Merge { goal: None, why: None, sent_back_too: false }.into(),
            4 => self.crew_change(),
            _ => {
                let settings = ProjectSettings { gate: Some("true".into()), ..Default::default() };
                commands::Init { settings, why: None }.into()
            }
        }
    }

    fn spend(&mut self, turn: TurnId) {
        let cost = Money::dollars(self.random.i64(0..4));
        let report = commands::Report { cost: Some(cost), tokens: None, model: None }.into();
        self.attempt(Caller::Turn(turn), None, report).expect("usage is always booked");
        let (total, at) = self.spent.entry(turn).or_default();
        (*total, *at) = (*total + cost, self.rig.now);
    }

    /// The request's id is also its detail, so that an answer can be traced to its approval.
    fn ask_for_tool(&mut self, turn: TurnId) {
        let id = format!("request {}", self.random.u32(..));
        self.rig.report(Report::ToolRequest { turn, id: id.clone(), tool: "shell".into(), detail: id });
    }

    pub fn end_turn(&mut self, turn: TurnId, luck: usize) {
        let report = secret_of(project_of(&self.rig.turns[&turn].seat.address));
        let ending = match luck {
            _ if self.rig.is_interrupted(turn) && luck != 9 => Ending::Interrupted,
            0 | 1 => failed(Failure::Crash),
            2 => failed(self.pick(&[Failure::Backend, Failure::Quota, Failure::Auth])),
            _ => done(&report),
        };
        let (tree, changed) = (format!("tree {}", self.below(6)), self.below(8) > 0);
        let on_card = matches!(self.rig.turns[&turn].work, Work::Card { .. });
        let saved =
            on_card.then(|| Saved { commit: format!("work {turn}"), tree, changed, ..Saved::default() });
        self.trees.extend(saved.iter().map(|saved| (saved.commit.clone(), saved.tree.clone())));
        self.rig.end_with(turn, ending, saved);
    }

    pub fn play_effect(&mut self, luck: usize) {
        let report = match self.next_effect() {
            Effect::Gate(order) => {
                let Some((order, candidate)) = self.candidate_of(order, luck) else { return };
                let output = String::new();
                let gated = match luck {
                    _ if self.rig.killed => Gated::Interrupted,
                    _ if order.job == Job::Sync => self.rebuild_lane(&order, candidate, luck),
                    4 if order.waiting.is_some() => Gated::BaseMoved,
                    0 | 1 => Gated::Red { output, tip_red: luck == 0, ignored: Vec::new() },
                    2 => Gated::Conflict { files: vec!["file".into()], lost_to: order.onto.clone() },
                    3 => Gated::CannotStart { output },
                    _ => self.gate_passes(&order, candidate),
                };
                Report::Gated { landing: order.landing, gated }
            }
            Effect::Attempts(order) => self.attempt_task_ends(*order, luck),
            Effect::Land { landing, lane, from, commit, .. } => {
                let landed = Ok(self.move_lane(landing, &lane, (&from, &commit), luck));
                Report::Landed { landing, landed }
            }
            Effect::Execute { approval, .. } => {
                assert!(self.yeses.contains(&approval), "{}: approval {approval} ran", promises::A_YES);
                let result = if luck == 0 { Err(Error::failed("git failed")) } else { Ok("done".into()) };
                Report::Executed { approval, result }
            }
            Effect::Salvage { seat, work, .. } => {
                Report::Vacated { seat: seat.id, work, saved: None, session: None }
            }
            Effect::Carry { to, .. } => {
                Report::Vacated { seat: to.id, work: Work::Free, saved: None, session: None }
            }
            _ => return,
        };
        self.rig.report(report);
    }

    /// The person has changed the base in some way, which decides each waiting card's fate.
    fn rebuild_lane(&mut self, order: &GateOrder, candidate: Candidate, luck: usize) -> Gated {
        let mut replay = Replay::new();
        for LandedCard { commit: old, .. } in order.waiting.clone().into_iter().flatten().filter(|_| luck < 8)
        {
            let new = format!("{:010x}", self.below(1 << 30));
            let fate = match self.below(4) {
                0 => Fate::Taken,
                1 => {
                    self.trees.insert(new.clone(), "displaced".into());
                    Fate::Displaced { work: new, tree: "displaced".into() }
                }
                _ => {
                    self.landed.insert(new.clone(), self.landed[&old].clone());
                    Fate::Copied { commit: new }
                }
            };
            replay.insert(old, fate);
        }
        let tested = match order.gate.clone() {
            Some(_) if luck == 0 => Tested::Red { output: String::new() },
            Some(gate) => Tested::Green { gate },
            None => Tested::No,
        };
        Gated::Rebuilt(RebuiltLane { from: candidate.parent, commit: candidate.commit, replay, tested })
    }

    fn gate_passes(&mut self, order: &GateOrder, candidate: Candidate) -> Gated {
        let Candidate { commit, parent: from, .. } = candidate;
        let passed = Passed { from, commit: commit.clone(), gate: order.gate.clone() };
        let (card, work, gated) = match &order.job {
            Job::Card { id, commit: work, .. } => {
                (Some(CardId(*id)), work.clone(), self.after_checks(order, work, passed))
            }
            _ => (
                self.rig.core.tx.store.get::<Landing>(&order.landing).unwrap().card,
                String::new(),
                Gated::Passed(passed),
            ),
        };
        let (project, by_request) =
            (order.lane.project.id.to_string(), order.lane.branch.contains("/request/"));
        self.green.insert(commit, LandedWork { project, card, work, by_request });
        gated
    }

    pub fn flip_switch(&mut self, killed: bool) {
        let gates =
            |world: &Self| world.rig.effects.iter().filter(|one| matches!(one, Effect::Gate(_))).count();
        let before = gates(self);
        self.rig.killed = killed;
        self.rig.report(if killed { Report::Killed } else { Report::Resumed });
        assert!(!killed || gates(self) == before, "{}: a gate started", promises::THE_SWITCH);
    }
}
