//! The same world with a tracker, a forge and peer review in each project, where writes cannot be taken back.

mod network;
mod outsiders;
mod person;
mod promises;
mod reviewers;
mod sabotage;

use std::time::Duration;

use super::super::services::{self, Services};
use super::promises::*;
use super::*;

const QUICK_RUN: u64 = 11;
const SCRIBE: &str = "bot-5";
const DEVOPS: &str = "bot-6";
/// The drain ends after this many rounds of scans and looks that set nothing off.
const CALM_ROUNDS: usize = 3;

/// All that the test knows of what leaves the machine. It is empty in a world with no services.
#[derive(Default)]
pub struct Deliveries {
    projects: BTreeMap<String, Outside>,
    /// Calls that have left the engine and not reached their service.
    calls: Vec<Call>,
    /// Answers that have left a service and not reached the engine.
    answers: Vec<Report>,
    reviews: reviewers::Verdicts,
    /// The turns in which the Scribe has written.
    noted: BTreeSet<TurnId>,
    calm_rounds: usize,
}

struct Call {
    project: String,
    effect: Effect,
    /// The person's yes stood when it left.
    had_yes: bool,
}

/// One project's services, and what the person has said about them.
#[derive(Default)]
struct Outside {
    services: Services,
    real: bool,
    forge_on: bool,
    peer: bool,
    /// Each operation that may happen, with the text that the person agreed to.
    yeses: Vec<(&'static str, String)>,
    /// The texts of the merges that the person said no to.
    noes: Vec<String>,
    /// The tracker writes that were asked for outside simulation.
    asked: Vec<TicketWrite>,
    /// The ticket's key for each claim that was granted while the ticket was open.
    granted: BTreeMap<WriteId, String>,
    /// The marks of the writes that a service refused.
    refused: BTreeSet<String>,
    /// The branches that someone else has pushed to.
    meddled: BTreeSet<String>,
}

impl World {
    pub fn delivering(seed: u64, database: &str) -> Self {
        let mut world = Self::new(seed, database);
        for (project, _) in PROJECTS {
            world.rig.seat(project, CREW[2], Role::Crew);
            world.rig.seat(project, SCRIBE, Role::Scribe);
            world.rig.seat(project, DEVOPS, Role::Devops);
            world.delivery.projects.insert(project.to_owned(), Outside::default());
            (0..3).for_each(|_| world.open_ticket(project));
            services::link(&mut world.rig, project);
            let (forge_on, peer) = (world.below(6) > 0, world.below(2) == 0);
            world.switch_forge(project, forge_on);
            world.switch_writes(project, true);
            world.switch_review(project, peer);
        }
        world.send_calls();
        // Faults slow the work down, so most runs start late enough to meet its requests' later life.
        if !seed.is_multiple_of(3) {
            world.set_guard("client_day_turns=off");
            while world.watching_starts(Self::what_runs_goes_well) {}
        }
        world
    }

    pub fn has_services(&self) -> bool {
        !self.delivery.projects.is_empty()
    }

    fn outside(&mut self, project: &str) -> &mut Outside {
        self.delivery.projects.get_mut(project).unwrap()
    }

    /// What cannot happen now gives its chance to the next in line, and in the end to the clock.
    pub fn anything_is_delivered(&mut self) {
        let turns: Vec<_> = self.rig.turns.keys().copied().collect();
        let turn = (!turns.is_empty()).then(|| self.pick(&turns));
        let ((project, _), luck) = (self.pick(&PROJECTS), self.below(10));
        match (self.below(100), turn) {
            (0 | 1, _) => self.restart(),
            (2, _) => self.flip_switch(true),
            (3 | 4, _) => self.flip_switch(false),
            (5..=30, _) if self.rig.killed => self.flip_switch(false),
            (5..=10, _) => self.anything_happens(),
            (11..=18, _) => self.outsider_acts(project),
            (19..=29, _) => self.person_delivers(project),
            (..=55, _) if !self.delivery.calls.is_empty() => self.play_call(luck),
            (..=62, _) if !self.delivery.answers.is_empty() => self.play_answer(),
            (..=76, _) if !self.rig.effects.is_empty() => {
                let second = self.below(10);
                self.play_effect(luck.max(second));
            }
            (..=92, Some(turn)) => self.play_turn(turn, luck),
            _ if luck < 5 && !self.undecided().is_empty() => self.decide(),
            _ => self.rig.advance(Duration::from_secs(if luck == 9 { 1000 } else { 60 })),
        }
    }

    fn play_turn(&mut self, turn: TurnId, luck: usize) {
        if !self.rig.killed {
            match self.rig.turns[&turn].seat.role {
                Role::Scribe | Role::Devops => self.supporting_role_acts(turn),
                _ => self.review(turn, luck),
            }
        }
        let (first, second) = (self.below(10), self.below(10));
        self.end_turn(turn, first.max(second));
    }

    /// From here on the services work, pipelines end, and the person merges what has landed.
    pub fn calm_down(&mut self) {
        for project in self.delivery.projects.keys().cloned().collect::<Vec<_>>() {
            self.watching_starts(|world| world.switch_forge(&project, true));
            self.watching_starts(|world| world.switch_writes(&project, true));
            self.outside(&project).services.forge.pipelines.clear();
        }
    }

    /// False if no call or answer is on its way.
    pub fn call_goes_well(&mut self) -> bool {
        if !self.delivery.answers.is_empty() {
            self.play_answer();
        } else if !self.delivery.calls.is_empty() {
            let call = self.delivery.calls.remove(0);
            if matches!(call.effect, Effect::Write(_)) {
                self.stir();
            }
            self.merge_landing_branch(&call.project);
            let answer = self.arrive(&call);
            self.rig.report(answer);
        } else {
            return false;
        }
        true
    }

    pub fn stir(&mut self) {
        self.delivery.calm_rounds = 0;
    }

    /// Scans never stop, so the drain ends once they have long brought no news.
    pub fn is_calm(&self) -> bool {
        self.delivery.calm_rounds >= CALM_ROUNDS
    }

    /// The person had nothing to do. False if no service can bring news either.
    pub fn awaits_news(&mut self) -> bool {
        self.delivery.calm_rounds += 1;
        self.has_services()
    }

    pub fn note_deliveries(&mut self) {
        let store = &self.rig.core.tx.store;
        let requests = store.requests(&Within::All, true, None).unwrap().items;
        self.seen.extend(requests.iter().map(|request| format!("{} request", request.state())));
        let writes = store.diary(&Within::All, None).unwrap().items;
        self.seen.extend(writes.iter().map(|entry| format!("{} {}", entry.state, kind_of(&entry.write))));
    }
}

/// Such as `claim` or `forge open`.
fn kind_of(write: &Write) -> String {
    let json = serde_json::to_value(write).unwrap();
    let operation = json[write.service()]["operation"].as_str().unwrap();
    if operation == "open" { format!("{} open", write.service()) } else { operation.to_owned() }
}

#[test]
fn no_sequence_of_faults_breaks_a_promise_to_the_outside() {
    run_seeds(
        World::delivering,
        |_| {},
        QUICK_RUN,
        "done claim,refused claim,simulated claim,done deliver,done comment,done close,done tracker open,\
        done push,done forge open,done reply,done merge,refused merge,done tag,done run,\
        merged request,closed request,done merge_request,denied merge_request,outdated merge_request,\
        lost answer,write cut by a restart,write found by its retry,head moved,red pipeline mended,\
        approved by a seat,sent back by a seat,no verdict,reviewed work landed",
    );
}
