//! Random sends, cards, failures, restarts, kills, approvals, ceilings and clock jumps against the
//! real core and store, with the broker's promises checked after every step.
//!
//! `TRANTOR_SEEDS=100..2000 cargo test simulation` runs more seeds, or replays one.

mod actions;
mod attempts;
mod delivery;
mod draining;
mod line;
mod lives;
mod promises;
mod sabotage;

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::rig::Rig;
use crate::core::*;
use trantor_store::{EventFilter, MailFilter, Within};
use trantor_testing::seeds;

const QUICK_RUN: u64 = 20;
const STEPS: usize = 300;
const MOST_TURNS: usize = 4;
/// Each project with its client.
const PROJECTS: [(&str, &str); 2] = [("shop", "acme"), ("forge", "globex")];
const CREW: [&str; 3] = ["bot-2", "bot-3", "bot-4"];
const LEAD: &str = "bot-1";
/// Every other seat has the same vendor.
const OTHER_VENDOR: &str = CREW[1];

/// The engine, and what the test knows without asking it.
struct World {
    rig: Rig,
    random: Rng,
    /// The text of each message whose sender was answered.
    acknowledged: BTreeMap<MessageId, String>,
    /// What each turn has reported, and when it last did.
    spent: BTreeMap<TurnId, (Money, Time)>,
    /// The turn that completed each message, and the turns that are known to have ended.
    consumed: BTreeMap<MessageId, TurnId>,
    ended: BTreeSet<TurnId>,
    /// The tree of each piece of work that a turn saved.
    trees: BTreeMap<String, String>,
    /// The commits that passed a gate, and those of them that a landing branch was moved to.
    green: BTreeMap<String, LandedWork>,
    landed: BTreeMap<String, LandedWork>,
    /// The guards as the person has set or approved them.
    guards: Guards,
    yeses: BTreeSet<ApprovalId>,
    approved_goals: BTreeSet<GoalId>,
    /// For each goal whose yes came beforehand, the seats that it may bring up: those that were down already.
    may_seat: BTreeMap<GoalId, Vec<Address>>,
    /// What the run has come across, to show that it reaches the hard places.
    seen: BTreeSet<String>,
    delivery: delivery::Deliveries,
    candidates: line::Candidates,
}

/// What a commit was built from, and for which branch.
#[derive(Clone)]
struct LandedWork {
    project: String,
    card: Option<CardId>,
    work: String,
    by_request: bool,
}

/// Stands in every text of a client, so that one which strays is noticed.
fn secret_of(project: &str) -> String {
    format!("secret-of-{}", client_of(project))
}

fn client_of(project: &str) -> &'static str {
    PROJECTS.into_iter().find(|(known, _)| *known == project).unwrap().1
}

fn project_of(seat: &Address) -> &str {
    match seat {
        Address::Project { project, .. } => project,
        Address::Client { client, .. } => PROJECTS.into_iter().find(|(_, its)| *its == &**client).unwrap().0,
        _ => panic!("{seat} is in no project"),
    }
}

/// A failure comes with the engine's own account of the run.
impl Drop for World {
    fn drop(&mut self) {
        let all = EventFilter { within: Within::All, after: None, since: None, notable: false };
        if std::thread::panicking()
            && let Ok(events) = self.rig.core.tx.store.events(&all, None)
        {
            events
                .items
                .iter()
                .for_each(|event| println!("{} {:?} {}", event.at, event.conversation, event.text));
        }
    }
}

impl World {
    fn new(seed: u64, database: &str) -> Self {
        let config = format!("max_parallel_turns = {MOST_TURNS}\n[seats.{OTHER_VENDOR}]\ncommand = ['true']");
        let mut rig = Rig::stored_in(database, &config);
        for (project, client) in PROJECTS {
            rig.project(client, project);
            rig.seat(project, LEAD, Role::Orchestrator);
            rig.seat(project, CREW[0], Role::Crew);
            rig.seat(project, CREW[1], Role::Crew);
        }
        let mut world = Self {
            rig,
            random: Rng::with_seed(seed),
            acknowledged: BTreeMap::new(),
            spent: BTreeMap::new(),
            consumed: BTreeMap::new(),
            ended: BTreeSet::new(),
            trees: BTreeMap::new(),
            green: BTreeMap::new(),
            landed: BTreeMap::new(),
            guards: Guards::default(),
            yeses: BTreeSet::new(),
            approved_goals: BTreeSet::new(),
            may_seat: BTreeMap::new(),
            seen: BTreeSet::new(),
            delivery: Default::default(),
            candidates: Default::default(),
        };
        world.set_guard("turn_minutes=10");
        for _ in 0..8 {
            let change = world.guard_change();
            world.set_guard(&change);
        }
        world
    }

    /// `meddle` comes before each step.
    fn run(mut self, meddle: fn(&mut Self)) -> BTreeSet<String> {
        for _ in 0..STEPS {
            meddle(&mut self);
            self.step();
            self.check();
        }
        self.drain();
        std::mem::take(&mut self.seen)
    }

    fn step(&mut self) {
        self.watching_starts(if self.has_services() {
            Self::anything_is_delivered
        } else {
            Self::anything_happens
        });
    }

    fn watching_starts<T>(&mut self, act: impl FnOnce(&mut Self) -> T) -> T {
        let before: BTreeSet<_> = self.rig.turns.keys().copied().collect();
        let result = act(self);
        self.send_calls();
        for turn in self.rig.turns.keys().filter(|turn| !before.contains(turn)).copied().collect::<Vec<_>>() {
            self.check_start(turn);
            self.turn_begins(turn);
        }
        let store = &self.rig.core.tx.store;
        let conversations =
            store.stopped_conversations().unwrap().into_iter().map(|conversation| conversation.stopped);
        let stops = conversations.chain(store.clients().unwrap().into_iter().map(|client| client.stopped));
        self.seen.extend(stops.flatten().map(|guard| guard.to_string()));
        result
    }
}

/// The quick run must also come across each of `hard_places`. Any change to the engine shifts where
/// a seed leads, so it takes further seeds while one is missing.
fn run_seeds(start: fn(u64, &str) -> World, meddle: fn(&mut World), quick_run: u64, hard_places: &str) {
    let (chosen, mut missed) = (seeds(quick_run), BTreeSet::from_iter(hard_places.split(',')));
    let is_quick = chosen == (0..quick_run);
    for seed in if is_quick { 0..quick_run * 6 } else { chosen.clone() } {
        if missed.is_empty() && !chosen.contains(&seed) {
            break;
        }
        println!("seed {seed}");
        let seen = start(seed, ":memory:").run(meddle);
        missed.retain(|place| !seen.contains(*place));
    }
    println!("never reached: {missed:?}");
    assert!(!is_quick || missed.is_empty(), "the quick run never reaches {missed:?}");
}

#[test]
fn no_sequence_of_faults_breaks_a_promise() {
    run_seeds(
        World::new,
        |_| {},
        QUICK_RUN,
        "turn_usd,conversation_usd,goal_usd,client_day_usd,client_day_turns,hops,turn_minutes,\
        orphaned,interrupted,failed,dead mail,done card,done plan,denied plan,done guards,done merge,done tool,\
        verdict in line,landed in line,rejected in line",
    );
}

#[test]
fn a_seed_replays_the_same_run() {
    for start in [World::new, World::delivering] {
        let run = || {
            let mut world = start(7, ":memory:");
            (0..STEPS).for_each(|_| world.step());
            format!("{:?}{:?}", world.rig.messages(), world.rig.ledger())
        };
        assert_eq!(run(), run());
    }
}
