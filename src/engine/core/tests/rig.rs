//! A real core and a real store. The test stands in for the runtime, and owns the clock.

use crate::core::{goals, handlers, reports, seats};
use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::core::*;
use trantor_config::Config;
use trantor_model::*;
use trantor_seats::{Control, Ending, TurnEnd};
use trantor_store::Store;
use trantor_system::home::Home;
use trantor_workspace::{Job, Landed, Saved};

pub struct Rig {
    pub core: Core,
    pub now: Time,
    /// How far the wall clock has been moved without time passing, in milliseconds.
    skew: i64,
    pub killed: bool,
    pub sees_switch: bool,
    /// Turns that were started and have not been ended.
    pub turns: BTreeMap<TurnId, Order>,
    pub controls: Vec<(TurnId, Control)>,
    /// Every other effect that was asked for.
    pub effects: Vec<Effect>,
}

pub fn name(text: &str) -> Name {
    text.parse().unwrap()
}

pub fn done(report: &str) -> Ending {
    Ending::Done { report: report.to_owned() }
}

pub fn failed(failure: Failure) -> Ending {
    Ending::Failed { failure, reason: "scripted failure".to_owned(), retry_at: None }
}

pub fn letter(to: &str, text: &str) -> Command {
    commands::Send(Letter { to: to.to_owned(), text: text.to_owned(), ..Letter::default() }).into()
}

impl Rig {
    /// Seats named `bot-N` run a command; `claude` and `codex` are known as ever.
    pub fn new(config: &str) -> Self {
        Self::stored_in(":memory:", config)
    }

    pub fn stored_in(database: &str, config: &str) -> Self {
        let config = Config::parse(&format!("{config}\n[seats.bot]\ncommand = ['true']\n")).unwrap();
        let mut core =
            Core::new(Store::open(database.as_ref()).unwrap(), Home::at("/nowhere".into())).unwrap();
        core.tx.config = config.into();
        let (now, (turns, controls, effects)) = (Time(1_800_000_000_000), Default::default());
        Self { core, now, skew: 0, killed: false, sees_switch: true, turns, controls, effects }
    }

    /// One commit, as the engine's thread makes it.
    pub fn step<T>(&mut self, step: impl FnOnce(&mut Tx) -> Result<T>) -> Result<T> {
        self.commit(|core| step(&mut core.tx))
    }

    pub fn commit<T>(&mut self, step: impl FnOnce(&mut Core) -> Result<T>) -> Result<T> {
        self.core.observe(self.now, self.killed && self.sees_switch);
        self.core.observe_uptime(Duration::from_millis((self.now.0 - self.skew) as u64));
        let result = self.core.atomically(step);
        self.core.atomically(Core::schedule).unwrap();
        for effect in self.core.take_effects() {
            match effect {
                Effect::RunTurn { turn, order } => drop(self.turns.insert(turn, *order)),
                Effect::Control { turn, control } => self.controls.push((turn, control)),
                other => self.effects.push(other),
            }
        }
        result
    }

    pub fn call(
        &mut self,
        caller: Caller,
        project: Option<&str>,
        command: impl Into<Command>,
    ) -> Result<Step> {
        let scope = Scope { project: project.map(str::to_owned), place: None };
        self.step(|tx| handlers::command(tx, caller, Request { scope, command: command.into() }))
    }

    #[track_caller]
    pub fn answer<T: DeserializeOwned>(
        &mut self,
        caller: Caller,
        project: Option<&str>,
        command: impl Into<Command>,
    ) -> T {
        match self.call(caller, project, command).unwrap() {
            Step::Answer(value) => serde_json::from_value(value).unwrap(),
            _ => panic!("the command was not answered at once"),
        }
    }

    #[track_caller]
    pub fn person<T: DeserializeOwned>(&mut self, command: impl Into<Command>) -> T {
        self.answer(Caller::Person, None, command)
    }

    #[track_caller]
    pub fn report(&mut self, report: Report) {
        self.step(|tx| reports::report(tx, report)).map(drop).unwrap();
    }

    /// Moves the clock, stopping at each deadline on the way, as the engine's timer would.
    pub fn advance(&mut self, span: Duration) {
        let end = self.now + span;
        while let Some(deadline) = self.core.deadline().filter(|deadline| *deadline <= end) {
            self.now = self.now.max(deadline);
            self.step(|_| Ok(())).unwrap();
        }
        self.now = end;
    }

    /// Sets the wall clock forward or back, while no time passes.
    pub fn jump(&mut self, millis: i64) {
        (self.now.0, self.skew) = (self.now.0 + millis, self.skew + millis);
        self.step(|_| Ok(())).unwrap();
    }

    /// The application dies and starts again.
    pub fn restart(&mut self) {
        let store = std::mem::replace(&mut self.core.tx.store, Store::open(":memory:".as_ref()).unwrap());
        let config = self.core.tx.config.clone();
        self.core = Core::new(store, self.core.tx.home.clone()).unwrap();
        self.core.tx.config = config;
        (self.turns, self.controls, self.effects) = Default::default();
        self.commit(Core::recover).unwrap();
    }

    pub fn project(&mut self, client: &str, id: &str) {
        let place = Some(Place { cwd: format!("/nowhere/{id}").into(), ..Place::default() });
        let settings =
            ProjectSettings { client: Some(name(client)), gate: Some("test".into()), ..Default::default() };
        let request = Request {
            scope: Scope { project: None, place },
            command: commands::Init { settings, why: None }.into(),
        };
        let Ok(Step::Errand(errand)) = self.step(|tx| handlers::command(tx, Caller::Person, request)) else {
            panic!()
        };
        let Errand::Init { draft, settings, .. } = *errand else { panic!() };
        let (gate, folder, commit) = ("test".into(), String::new(), "start".into());
        let first_run = Some(FirstRun { gate, setup: None, folder, commit, fault: None, blocks: false });
        let draft = Project { base: "main".into(), first_run, ..draft };
        self.report(Report::ProjectReady { draft: draft.into(), settings });
    }

    /// Returns the seat's address.
    pub fn seat(&mut self, project: &str, seat: &str, role: Role) -> String {
        let seated =
            self.step(|tx| seats::seat_up(tx, &tx.store.get(&name(project))?, name(seat), None, role));
        seated.unwrap().address.to_string()
    }

    /// Seats the Assistant on `bot`, and starts a turn of it.
    pub fn assistants_turn(&mut self) -> Caller {
        let spec = SeatSpec::new(name("bot"), Role::Analyst);
        let checked = SettingsReport::AssistantChecked { spec, env: Env::new(), then: None };
        self.report(Report::Settings(Box::new(checked)));
        self.send(Address::ASSISTANT, "begin");
        Caller::Turn(self.turn_of(Address::ASSISTANT).unwrap())
    }

    pub fn send(&mut self, to: &str, text: &str) -> view::Sent {
        self.person(letter(to, text))
    }

    pub fn set_guards(&mut self, changes: &[&str]) {
        let changes = changes.iter().map(|change| (*change).to_owned()).collect();
        self.person::<view::GuardSheet>(commands::GuardsSet { changes, why: None });
    }

    pub fn turn_of(&self, address: &str) -> Option<TurnId> {
        self.turns.iter().find(|(_, order)| order.seat.address.to_string() == address).map(|(id, _)| *id)
    }

    pub fn is_interrupted(&self, turn: TurnId) -> bool {
        self.controls.iter().any(|(id, control)| *id == turn && matches!(control, Control::Interrupt))
    }

    pub fn spend(&mut self, turn: TurnId, dollars: &str) {
        let report = commands::Report { cost: Some(dollars.parse().unwrap()), tokens: None, model: None };
        self.answer::<view::Done>(Caller::Turn(turn), None, report);
    }

    pub fn end(&mut self, turn: TurnId, ending: Ending) {
        self.end_with(turn, ending, None);
    }

    pub fn end_with(&mut self, turn: TurnId, ending: Ending, saved: Option<Saved>) {
        self.turns.remove(&turn).expect("a running turn");
        self.report(Report::TurnEnded { turn, end: TurnEnd { ending, usage_complete: false }, saved });
    }

    /// What the person has not read.
    pub fn inbox(&mut self) -> Vec<view::Message> {
        self.person::<view::Items<_>>(commands::Inbox { all: false, limit: None }).items
    }

    pub fn messages(&mut self) -> Vec<view::Message> {
        self.person::<view::Items<_>>(commands::Messages {
            to: None,
            conversation: None,
            before: None,
            limit: None,
        })
        .items
    }

    pub fn ledger(&mut self) -> Vec<view::Turn> {
        self.person::<view::Items<_>>(commands::Turns { seat: None, limit: None }).items
    }

    pub fn with_crew() -> Self {
        let mut rig = Self::new("");
        rig.project("acme", "shop");
        rig.seat("shop", "bot-1", Role::Orchestrator);
        rig.seat("shop", "bot-2", Role::Crew);
        rig.seat("shop", "bot-3", Role::Crew);
        rig
    }

    pub fn take_down(&mut self, seat: &str) {
        let change = CrewChange::Down { seat: Some(seat.to_owned()) };
        self.answer::<view::Crew>(Caller::Person, Some("shop"), commands::Crew { change, why: None });
    }

    pub fn gates_pass(&mut self) {
        while let Some(effect) = self.effects.pop() {
            self.report(match effect {
                Effect::Gate(order) => {
                    let (from, gate) = ("tip".to_owned(), order.gate);
                    let gated = match order.job {
                        Job::Card { commit, .. } => Gated::Passed(Passed { from, commit, gate }),
                        _ => Gated::Rebuilt(RebuiltLane {
                            commit: from.clone(),
                            from,
                            replay: Replay::new(),
                            tested: Tested::No,
                        }),
                    };
                    Report::Gated { landing: order.landing, gated }
                }
                Effect::Land { landing, .. } => Report::Landed { landing, landed: Ok(Landed::Moved) },
                _ => continue,
            });
        }
    }

    /// Starts the first goal of `shop`, whose lane needs no sync, so that its lead begins to plan.
    pub fn start_planning(&mut self, lead: &str, yes: bool, available: &[Name]) {
        self.step(|tx| {
            goals::start_goal(
                tx,
                &name("shop"),
                "build".into(),
                name(lead),
                yes,
                available,
                GoalOptions::default(),
            )?;
            tx.store.update(&LandingId(1), |sync: &mut Landing| sync.state = LandingState::Landed)?;
            goals::step(tx, &mut tx.store.get(&GoalId(1))?, GoalEvent::Synced)
        })
        .unwrap();
    }
}
