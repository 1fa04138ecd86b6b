//! Does for the core whatever takes time: processes, git, the index and the keychain.
//!
//! It decides nothing. Every effect ends in a report, which is offered until the core has stored it.

mod agent;
mod attempts;
mod awake;
mod changed_files;
mod checkout;
mod diary;
mod economy;
mod errands;
mod failover;
mod first_run;
mod forge;
mod gate;
mod gate_settings;
mod guests;
mod health;
mod home_setup;
mod hosts;
mod import;
mod indexer;
mod lanes;
mod merging;
mod other_projects;
mod panes;
mod phone;

mod preview;
mod probe;
mod proof;
mod providers;
mod remote;
mod rerun;
mod review;
mod roles;
mod schedules;
mod seat_setup;
mod seating;
mod servers;
mod sessions;
mod settings;
mod sync;
mod tickets;
mod traffic;
mod turn;
mod turn_spec;
mod workspaces;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::{Notify, mpsc, oneshot, watch};

pub use awake::check_inhibitor;
pub use health::disk_of;
pub use panes::Live;
pub use preview::Preview;
pub use remote::serve_seat;
pub use sessions::Session;

use super::actor::{self, Actor, Envelope, Input};
use super::core::{Core, Effect, Report, Step, changed_meanwhile};
use super::switch::Switch;
use trantor_config::Config;
use trantor_model::*;
use trantor_providers::{Redactor, Secrets};
use trantor_seats::Control;
use trantor_store::Store;
use trantor_system::home::Home;
use trantor_term::Launcher;

/// How long interrupted work gets to be saved when the application stops.
const STOP_PATIENCE: Duration = Duration::from_secs(20);

pub struct Runtime {
    pub home: Home,
    pub launcher: Launcher,
    pub revision: watch::Sender<u64>,
    pub panes: panes::Panes,
    pub quit: Notify,
    started: std::time::Instant,
    branches: lanes::BranchWatch,
    /// Leads to the person's ssh or gpg agent, as of their last command that could need it.
    signer: Mutex<Env>,
    core: std::sync::mpsc::Sender<Envelope>,
    secrets: Secrets,
    shells: trantor_seats::Shells,
    forge_answers: Mutex<HashMap<Name, trantor_trackers::Cache>>,
    config: Mutex<Arc<Config>>,
    redactor: Arc<Mutex<Redactor>>,
    switch: tokio::sync::Mutex<Switch>,
    controls: Mutex<HashMap<TurnId, mpsc::UnboundedSender<Control>>>,
    gates: Mutex<HashMap<LandingId, oneshot::Sender<()>>>,
    traffic: Mutex<HashMap<Name, Arc<traffic::Traffic>>>,
    taken_over: Mutex<HashSet<SeatId>>,
    guests: Mutex<BTreeSet<ProcessMark>>,
    remote_turns: remote::RemoteTurns,
    checkouts: checkout::Checkouts,
    /// Every project's client and checkout.
    client_roots: watch::Receiver<Vec<(Name, std::path::PathBuf)>>,
    /// Two checkouts of the same name must not both be given its id.
    making_project: tokio::sync::Mutex<()>,
    editing_providers: tokio::sync::Mutex<()>,
    index: indexer::Shared,
    tracker_caches: Mutex<HashMap<Name, trantor_trackers::Cache>>,
    /// Each holds at most one task, which ends when it is replaced.
    alarm: Mutex<tokio::task::JoinSet<()>>,
    phone_listener: Mutex<tokio::task::JoinSet<()>>,
    /// Each running effect holds a receiver, so that stopping can wait for the last.
    at_work: watch::Sender<()>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::failed)?
}

impl Runtime {
    pub async fn start(home: Home) -> Result<Arc<Self>> {
        let unusable = |error| Error::failed(format!("cannot use {}: {error}", home.root().display()));
        let program = std::env::current_exe().map_err(Error::failed)?;
        home_setup::set_up_home(&home, &program).map_err(unusable)?;
        let switch = Switch::open(home.state()).map_err(unusable)?;
        // Linux can run this program again even after an upgrade has replaced its file.
        let launcher = Launcher::new(if cfg!(target_os = "linux") { program } else { home.program() });
        launcher.adopt_orphans();
        if switch.is_pulled() {
            launcher.halt().await;
        }
        let secrets = Secrets::new(&home.state(), std::env::home_dir().as_deref());
        let (config, redactor) = settings::read_settings(&home, &secrets)?;
        let mut core = Core::new(Store::open(&home.database())?, home.clone())?;
        core.observe(actor::now(), launcher.is_halted());
        core.report(Report::Configured { config: config.clone(), redactor: redactor.clone() })?;
        launcher.hold_sandboxes(core.observe_shortfalls(trantor_term::Support::shortfalls_here())?);
        core.atomically(Core::recover)?;
        let guests = guests::survivors(&mut core)?;

        let (sender, inbox) = std::sync::mpsc::channel();
        let (effects, mut asked) = mpsc::unbounded_channel();
        let revision = watch::Sender::new(0);
        let busy = watch::Sender::new(false);
        tokio::spawn(awake::while_busy(launcher.clone(), busy.subscribe()));
        let (roots, client_roots) = watch::channel(core.client_roots()?);
        let actor = Actor {
            core,
            client_roots: roots,
            home: home.clone(),
            launcher: launcher.clone(),
            effects,
            revision: revision.clone(),
            busy,
        };
        std::thread::Builder::new()
            .name("engine".into())
            .spawn(|| actor.run(inbox))
            .map_err(Error::failed)?;
        let runtime = Arc::new(Self {
            home,
            launcher,
            revision,
            panes: Default::default(),
            quit: Notify::new(),
            started: std::time::Instant::now(),
            branches: Default::default(),
            signer: trantor_system::home::signer_env().into(),
            core: sender,
            secrets,
            shells: trantor_seats::Shells::new(trantor_system::home::process_env()),
            forge_answers: Default::default(),
            config: Mutex::new(config),
            redactor: Arc::new(Mutex::new(redactor)),
            switch: switch.into(),
            controls: Default::default(),
            gates: Default::default(),
            traffic: Default::default(),
            taken_over: Default::default(),
            guests: Default::default(),
            remote_turns: Default::default(),
            checkouts: Default::default(),
            client_roots,
            making_project: Default::default(),
            editing_providers: Default::default(),
            index: Default::default(),
            tracker_caches: Default::default(),
            alarm: Default::default(),
            phone_listener: Default::default(),
            at_work: watch::Sender::new(()),
        });
        guests.into_iter().for_each(|process| runtime.watch_guest(process));
        tokio::spawn(runtime.clone().follow_events());
        tokio::spawn(runtime.clone().follow_branches());
        let starter = runtime.clone();
        tokio::spawn(async move {
            while let Some(effect) = asked.recv().await {
                starter.begin(effect);
            }
        });
        Ok(runtime)
    }

    pub async fn stop(&self) {
        // Held to the end, so that no late `resume` starts anything.
        let _switch = self.switch.lock().await;
        self.launcher.halt().await;
        let settled = async {
            // A round trip, after which the core asks for no new turn or gate.
            let _ = self.report(Report::Stopping).await;
            self.at_work.closed().await;
        };
        if tokio::time::timeout(STOP_PATIENCE, settled).await.is_err() {
            tracing::warn!("stopping with work unsaved; the next start recovers it");
        }
        self.launcher.shutdown().await;
    }

    fn begin(self: &Arc<Self>, effect: Effect) {
        let runtime = self.clone();
        match effect {
            Effect::RunTurn { turn, order } => {
                let (control, controlled) = mpsc::unbounded_channel();
                lock(&self.controls).insert(turn, control);
                self.spawn(async move { runtime.run_turn(turn, *order, controlled).await });
            }
            Effect::Control { turn, control } => self.control(turn, control),
            Effect::Salvage { seat, lane, work } => self.spawn(async move {
                let saved = runtime.save_tree(Some(&lane), &seat, work).await.unwrap_or_default();
                runtime
                    .report_until_stored(Report::Vacated { seat: seat.id, work, saved, session: None })
                    .await;
            }),
            Effect::Carry { project, from, to } => {
                self.spawn(async move { runtime.carry(&project, &from, &to).await })
            }
            Effect::CheckFallbacks { seat, conversation, project, specs } => self.spawn(async move {
                let checked = runtime.check_fallbacks(&project, specs).await;
                runtime.report_until_stored(Report::FallbacksChecked { seat, conversation, checked }).await;
            }),
            Effect::Gate(order) => {
                let (stop, stopped) = oneshot::channel();
                lock(&self.gates).insert(order.landing, stop);
                self.spawn(async move { runtime.run_gate(*order, stopped).await });
            }
            Effect::Attempts(order) => {
                let (stop, stopped) = oneshot::channel();
                lock(&self.gates).insert(order.landing, stop);
                self.spawn(async move { runtime.run_attempt_task(*order, stopped).await });
            }
            Effect::Tickets(effect) => self.spawn(async move { runtime.ticket_effect(*effect).await }),
            Effect::Forge(effect) => self.spawn(async move { runtime.forge_effect(*effect).await }),
            Effect::Write(outgoing) => self.spawn(async move { runtime.write_out(*outgoing).await }),
            Effect::Phone(effect) => runtime.phone_effect(*effect),
            Effect::Schedule(effect) => runtime.schedule_effect(effect),
            Effect::HoldSandboxes(reason) => {
                self.launcher.hold_sandboxes(reason);
                self.try_gate_hosts_again();
            }
            Effect::StopGate(landing) => drop(lock(&self.gates).remove(&landing)),
            Effect::Land { landing, lane, from, commit, moves_cards } => self.spawn(async move {
                let land = |lane| {
                    let (workspace, from, commit) = (runtime.repository(&lane), &from, &commit);
                    async move { Ok(workspace.land(from, commit).await?) }
                };
                let landed = runtime.in_checkout(&lane, land).await;
                runtime.report_until_stored(Report::Landed { landing, landed }).await;
                if moves_cards {
                    // The person may have taken a card while its copy was in the gate.
                    let _ = runtime.look(&lane.project.id).await;
                }
            }),
            Effect::Execute { approval, errand } => {
                self.spawn(async move { runtime.execute(approval, *errand).await })
            }
        }
    }

    fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) {
        let at_work = self.at_work.subscribe();
        tokio::spawn(async move {
            work.await;
            drop(at_work);
        });
    }

    fn control(&self, turn: TurnId, control: Control) {
        if let Some(sender) = lock(&self.controls).get(&turn) {
            let _ = sender.send(control);
        }
    }

    /// Takes its place in the core's queue at once, and not when it is awaited.
    fn submit(&self, input: Input) -> impl Future<Output = Result<Step>> + use<> {
        let gone = |_| Error::failed("the engine has stopped; see the log, then run the command again");
        let (reply, answered) = oneshot::channel();
        let _ = self.core.send((input, reply));
        async move { answered.await.map_err(gone)? }
    }

    pub fn screen_used(&self, screen: u64, is_attached: bool) -> impl Future<Output = bool> + use<> {
        let answer = self.submit(Input::Report(Box::new(Report::ScreenUsed { screen, is_attached })));
        async { matches!(answer.await, Ok(Step::Answer(Value::Bool(true)))) }
    }

    async fn report(&self, report: Report) -> Result<Step> {
        self.submit(Input::Report(Box::new(report))).await
    }

    async fn answer_to<T: serde::de::DeserializeOwned>(&self, report: Report) -> Result<T> {
        match self.report(report).await? {
            Step::Answer(value) => serde_json::from_value(value).map_err(Error::failed),
            Step::Refusal(error) => Err(error),
            _ => Err(Error::failed("the engine gave no answer")),
        }
    }

    /// The end of an effect must not be lost to a full disk.
    async fn report_until_stored(&self, report: Report) {
        while let Err(error) = self.report(report.clone()).await {
            tracing::error!(%error, "a report could not be stored; trying again");
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    pub async fn call(self: &Arc<Self>, caller: Caller, mut request: Request) -> Result<Value> {
        if matches!((caller, &request.command), (Caller::Person, Command::Kill(_))) {
            return errands::json(Box::pin(self.kill()).await?);
        }
        self.take_shell(caller, &mut request);
        if matches!((caller, &request.command), (Caller::Person, Command::CardAdd(commands::CardAdd(card))) if card.seat.is_some())
        {
            Box::pin(self.follow_checkout_for_card(&request.scope)).await?;
        }
        let decides = matches!(request.command, Command::Decide(_));
        let may_sign = decides
            || request.command.may_make_project()
            || matches!(request.command, Command::Merge(_) | Command::Resume(_))
            || matches!(
                request.command,
                Command::ForgeOpen(_)
                    | Command::ForgeOpenGoal(_)
                    | Command::ForgeOpenBranch(_)
                    | Command::ForgeRetry(_)
                    | Command::ForgeSync(_)
                    | Command::ForgeLinkSet(_)
                    | Command::ForgeSwitch(_)
            );
        if let (Caller::Person, Some(place), true) = (caller, &request.scope.place, may_sign) {
            lock(&self.signer).extend(place.signer.clone());
        }
        // Only a request that may make a project is ever sent twice.
        let again = request.command.may_make_project().then(|| request.clone());
        let mut step = self.submit(Input::Command(caller, Box::new(request))).await?;
        if let Some(request) = again.filter(|_| step.drafts_project()) {
            let resend = || self.submit(Input::Command(caller, Box::new(request.clone())));
            let _alone = self.making_project.lock().await;
            step = resend().await?;
            if step.drafts_project() {
                let project = self.finish(step).await?;
                step = if matches!(request.command, Command::Init(_)) {
                    Step::Answer(project)
                } else {
                    resend().await?
                };
            }
        }
        let answer = self.finish(step).await?;
        if let Caller::Guest(process) = caller {
            // Its exit may have been reported just before this call seated it.
            self.watch_guest(process);
        }
        if decides {
            self.outcome_of(serde_json::from_value(answer).map_err(Error::failed)?).await
        } else {
            Ok(answer)
        }
    }

    async fn finish(self: &Arc<Self>, step: Step) -> Result<Value> {
        match step {
            Step::Answer(value) => Ok(value),
            Step::Proposed(proposed) => errands::json(proposed),
            Step::Refusal(error) => Err(error),
            // In a task of its own, so that a panic is an error and no call carries its state.
            Step::Errand(errand) => {
                let runtime = self.clone();
                tokio::spawn(async move { runtime.run_errand(*errand).await }).await.map_err(Error::failed)?
            }
            Step::Documents { .. } | Step::Lanes(_) | Step::TakeOver(_) | Step::Preview(_) => {
                Err(Error::failed("the engine gave no answer"))
            }
        }
    }

    /// Asks again after each change, until the answer is the awaited one.
    async fn when<T: serde::de::DeserializeOwned>(
        &self,
        question: Report,
        awaited: fn(&T) -> bool,
    ) -> Result<T> {
        let mut changes = self.revision.subscribe();
        loop {
            let answer = self.answer_to(question.clone()).await?;
            if awaited(&answer) || changes.changed().await.is_err() {
                return Ok(answer);
            }
        }
    }

    /// A yes returns when what it allowed has happened.
    async fn outcome_of(&self, mut approval: view::Approval) -> Result<Value> {
        // A tool's grant stays executing until the seat uses it.
        let is_over = |now: &view::Approval| now.state != ApprovalState::Executing || now.operation == "tool";
        if !is_over(&approval) {
            approval = self.when(Report::Approval { id: approval.id }, is_over).await?;
        }
        match approval.state {
            ApprovalState::Outdated => Err(changed_meanwhile(approval.id, None)),
            ApprovalState::Failed => Err(Error::failed(approval.result.unwrap_or_default())),
            _ => errands::json(approval),
        }
    }

    /// Ends the processes first, and needs neither the queue nor free disk space to do it.
    async fn kill(self: &Arc<Self>) -> Result<view::Done> {
        let switch = self.switch.lock().await;
        let marked = switch.set(true);
        let position = switch.clone();
        let synced = async { tokio::task::spawn_blocking(move || position.sync()).await? };
        let halted = async {
            self.launcher.halt().await;
            // Queued before the answer, so that whatever is asked next finds the turns ended.
            let (runtime, recorded) = (self.clone(), self.submit(Input::Report(Box::new(Report::Killed))));
            tokio::spawn(async move {
                if recorded.await.is_err() {
                    runtime.report_until_stored(Report::Killed).await;
                }
            });
        };
        let marked = marked.and(tokio::join!(biased; halted, synced).1);
        drop(switch);
        self.revision.send_modify(|revision| *revision += 1);
        let confirmed = self.confirm_far_turns_ended().await;
        marked.map_err(|error| {
            Error::failed(format!("everything here is stopped, but a restart would forget it: {error}"))
        })?;
        confirmed?;
        errands::done("Everything is stopped, and the mail is kept. `trantor resume` starts it again.")
    }

    async fn resume(&self) -> Result<view::Done> {
        let switch = self.switch.lock().await;
        switch
            .set(false)
            .and_then(|()| switch.sync())
            .map_err(|error| Error::failed(format!("cannot release the switch: {error}")))?;
        self.launcher.release();
        drop(switch);
        self.report(Report::Resumed).await?;
        errands::done("The switch is released, and work goes on.")
    }
}
