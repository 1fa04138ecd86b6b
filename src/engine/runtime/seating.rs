//! Checking that a seat can really run before it is called seated, for `up`, `swap` and `run`.

use std::path::Path;
use std::sync::Arc;

use super::Runtime;
use crate::core::{GoalRequest, Report, SeatSpec};
use trantor_config::{KNOWN_CLIS, Profile};
use trantor_model::*;
use trantor_policy::{Policy, folder_for_checks};
use trantor_seats::Agent;
use trantor_term::Sandbox;
use trantor_workspace::{Provisioned, Workspace};

impl Runtime {
    pub(super) async fn up(
        self: &Arc<Self>,
        project: &Project,
        specs: Vec<SeatSpec>,
        replacing: Option<SeatId>,
    ) -> Result<view::Crew> {
        self.read_settings_again().await?;
        self.workspace(&project.lane()).establish(&project.id).await?;
        let checks: Vec<_> = specs
            .into_iter()
            .map(|mut spec| {
                let (runtime, project) = (self.clone(), project.clone());
                tokio::spawn(async move { (runtime.check(&project, &mut spec).await, spec) })
            })
            .collect();
        let (mut present, mut no_shows, mut notes, mut to_test) = (Vec::new(), Vec::new(), Vec::new(), None);
        for check in checks {
            let (checked, spec) = check.await.map_err(Error::failed)?;
            match checked {
                Ok(tree) => {
                    // A tree that failed its preflight is no longer fresh at the next `up`. A lead builds nothing.
                    let is_due = |tree: &&Provisioned| tree.fresh || spec.role != Role::Orchestrator;
                    to_test = to_test.or(tree.as_ref().filter(is_due).map(|_| spec.name.clone()));
                    let news =
                        tree.into_iter().flat_map(|tree| tree.notes).filter(|note| !notes.contains(note));
                    notes.extend(news.collect::<Vec<_>>());
                    present.push(spec);
                }
                Err(error) => {
                    no_shows.push(view::NoShow { seat: spec.name.to_string(), reason: error.message })
                }
            }
        }
        let preflight = match to_test {
            Some(name) => self.preflight(project, &name).await,
            None => None,
        };
        let preflight_failed = preflight.as_ref().is_some_and(Result::is_err);
        let preflight = preflight.map(|outcome| outcome.err().unwrap_or_else(|| "preflight ok".to_owned()));
        notes.extend(preflight.clone());
        let report = Report::Seated { project: project.id.clone(), specs: present, replacing, preflight };
        let crew: view::Crew = self.answer_to(report).await?;
        no_shows.extend(crew.no_shows);
        let verified = no_shows.is_empty() && !preflight_failed;
        Ok(view::Crew { verified, seats: crew.seats, no_shows, notes, preflight_failed })
    }

    async fn preflight(&self, project: &Project, seat: &str) -> Option<Result<(), String>> {
        let spec = super::first_run::gate_spec(project, String::new());
        match self.test_workspace(&project.lane()).preflight(seat, &spec).await {
            Ok(ran) => ran.map(|ran| ran.map_err(|output| format!("preflight failed:\n{output}"))),
            Err(error) => Some(Err(format!("preflight did not run: {error}"))),
        }
    }

    /// Starts its program without spending anything, then makes its worktree if it has none.
    async fn check(&self, project: &Project, spec: &mut SeatSpec) -> Result<Option<Provisioned>> {
        self.verify(project, spec).await?;
        if spec.role.serves_client() || spec.at_work {
            return Ok(None);
        }
        let profile = self.config().profile(&spec.name).map(|(_, profile)| profile);
        if profile.as_ref().is_some_and(|profile| profile.host.is_some()) {
            self.workspace(&project.lane()).refuse_large_files().await?;
        }
        let tree = self.workspace(&project.lane()).bring_up(&spec.name).await?;
        // A relative command is found from the worktree, which has only what is committed.
        let command = profile.as_ref().and_then(|profile| profile.command.first());
        match command.filter(|program| {
            program.contains('/') && !tree.path.join(program).exists() && !program.starts_with('/')
        }) {
            Some(program) => Err(Error::refused(format!(
                "{program} is not in its worktree; commit it, or use an absolute path"
            ))),
            None => {
                if let Some(profile) = profile.filter(|profile| profile.host.is_none()) {
                    self.verify_in_tree(project, spec, &profile, &tree.path).await?;
                }
                Ok(Some(tree))
            }
        }
    }

    /// For a program that [`Self::can_start`] could only look for.
    async fn verify_in_tree(
        &self,
        project: &Project,
        spec: &SeatSpec,
        profile: &Profile,
        tree: &Path,
    ) -> Result<()> {
        if matches!(profile.driver(), Driver::Command | Driver::Http) {
            return Ok(());
        }
        let (mut agent, env) = self.agent(profile, spec.model.clone(), Env::clone(&project.env)).await?;
        if !trantor_seats::needs_its_tree(&agent) {
            return Ok(());
        }
        agent.checkout = Some(project.root.clone());
        let mut sandbox = self.check_sandbox(Some(project), profile, (&agent, tree), &env);
        // It may have to be downloaded first.
        sandbox.network.on_refusal = self.project_network(project, Asker::Setup).on_refusal;
        let sandbox =
            Workspace { sandbox: Some(sandbox), ..self.workspace(&project.lane()) }.seat_sandbox(&spec.name);
        trantor_seats::verify(&self.launcher, &agent, tree, &env, sandbox).await.map_err(Error::refused)
    }

    /// A turn's, without its worktree.
    fn check_sandbox(
        &self,
        project: Option<&Project>,
        profile: &Profile,
        (agent, cwd): (&Agent, &Path),
        env: &Env,
    ) -> Sandbox {
        let policy = match project {
            Some(project) => self.policy(&project.client, env).project(project),
            None => Policy::new(&self.home, &self.secrets, folder_for_checks(&self.home), env),
        };
        let policy =
            policy.cli(trantor_seats::needs(agent, cwd, env)).configured(&profile.env, &profile.writable);
        let mut sandbox = policy.command(&agent.command).sandbox();
        sandbox.network.open = self.hosts_of_seat(project, profile, (agent, cwd), env);
        sandbox
    }

    /// Settles its model too.
    pub(super) async fn verify(&self, project: &Project, spec: &mut SeatSpec) -> Result<()> {
        self.settle_model(spec, &project.env).await?;
        self.can_start(spec, Some(project), Env::clone(&project.env)).await
    }

    pub(super) async fn can_start(
        &self,
        spec: &SeatSpec,
        project: Option<&Project>,
        recorded: Env,
    ) -> Result<()> {
        let (_, profile) = self
            .config()
            .profile(&spec.name)
            .ok_or_else(|| Error::refused(self.home.no_profile(&spec.name)))?;
        let (agent, env) = self.agent(&profile, spec.model.clone(), recorded.clone()).await?;
        if let Some(name) = profile.provider.as_ref().filter(|_| agent.provider.is_none()) {
            return Err(Error::refused(format!(
                "its provider {name} is not known; run `trantor provider add {name}`"
            )));
        }
        let needs_tools = spec.role.needs_tools() || agent.driver.has_disk();
        if let Some(model) = agent.model.as_ref().filter(|_| needs_tools && !agent.calls_tools()) {
            let role = spec.role;
            return Err(Error::refused(format!(
                "{model} cannot call tools, which this {role} seat needs; choose another model"
            )));
        }
        let cwd = project.map_or_else(|| self.home.empty_folder(), |project| project.root.clone());
        if let Some(host) = &profile.host {
            return self.verify_on(host, &profile, project, agent, env, &recorded).await;
        }
        let gets_tree = project.is_some() && !spec.role.serves_client();
        if agent.driver == Driver::Command || gets_tree && trantor_seats::needs_its_tree(&agent) {
            return trantor_seats::locate(&agent, &cwd, &env).map(drop).map_err(Error::refused);
        }
        let agent = Agent { checkout: Some(cwd.clone()), ..agent };
        let sandbox = self.check_sandbox(project, &profile, (&agent, &cwd), &env);
        trantor_seats::verify(&self.launcher, &agent, &cwd, &env, Some(sandbox)).await.map_err(Error::refused)
    }

    pub(super) async fn run(self: &Arc<Self>, request: GoalRequest) -> Result<view::Goal> {
        let GoalRequest { project, text, lead, yes, crew, needs_crew, options } = request;
        let checkout = trantor_workspace::inspect(&self.launcher, &project.root, &project.env).await?;
        let project = self.follow_checkout(&project.id).await?;
        let of_others = self.ready_other_projects(&options.also).await?;
        self.read_settings_again().await?;
        let (available, missing) = match lead.is_none() || needs_crew {
            true => self.startable_clis(Some(&project), &project.env).await?,
            false => Default::default(),
        };
        let default = available
            .first()
            .map(|name| SeatSpec::new(name.first_free(|name| crew.contains(name)), Role::Orchestrator));
        let lead = lead.or(default).ok_or_else(|| {
            Error::refused(format!(
                "no seat can lead; install or sign in to one of these, or name another with --lead SEAT\n{}",
                missing.join("\n")
            ))
        })?;
        let name = lead.name.clone();
        let seated = self.up(&project, vec![lead], None).await?;
        if let Some(no_show) = seated.no_shows.first() {
            return Err(Error::refused(format!("the lead {name} cannot start: {}", no_show.reason)));
        }
        let mut notes = seated.notes;
        if checkout.dirty {
            notes
                .push("Your uncommitted changes are not part of this goal, and stay as they are.".to_owned());
        }
        if checkout.branch.as_ref() != Some(&project.base) {
            let fix = if project.base_fixed { "; `trantor init --base HEAD` changes that" } else { "" };
            notes
                .push(format!("The goal builds on {}, not on what you have checked out{fix}.", project.base));
        }
        notes.push(match project.gate_in_words() {
            Some(gate) => format!("Each card must pass: {gate}"),
            None => "The project has no gate yet, so cards land untested unless the lead proposes one; \
                     `trantor init --gate CMD` sets yours."
                .to_owned(),
        });
        notes.extend(of_others);
        if options.request {
            notes.push(format!(
                "It ends as a merge request into {}, with its own cards and none of your unpushed commits.",
                project.default_base
            ));
        }
        let goal = self
            .answer_to(Report::GoalReady { project: project.id, text, lead: name, yes, available, options })
            .await?;
        Ok(view::Goal { notes, ..goal })
    }

    /// The CLIs that can start as crew, and a line for each of the others that says why not.
    pub(super) async fn startable_clis(
        &self,
        project: Option<&Project>,
        env: &Env,
    ) -> Result<(Vec<Name>, Vec<String>)> {
        let (mut available, mut missing) = (Vec::new(), Vec::new());
        for name in self.cli_profiles().await? {
            match self.can_start(&SeatSpec::new(name.clone(), Role::Crew), project, env.clone()).await {
                Ok(()) => available.push(name),
                Err(error) => missing.push(text::labelled(&name, &error.message)),
            }
        }
        Ok((available, missing))
    }

    /// The known CLIs, the person's own seats, then the providers that have their key. A script is never
    /// seated unasked, nor a seat that cannot build.
    pub(super) async fn cli_profiles(&self) -> Result<Vec<Name>> {
        let config = self.config();
        let mut names: Vec<Name> = KNOWN_CLIS.iter().filter_map(|cli| cli.as_str().parse().ok()).collect();
        let providers = self.ready_providers().await?.into_iter().map(|provider| provider.name);
        for name in config.seats.keys().cloned().chain(providers) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let builds = |driver: Driver| driver != Driver::Command && driver.has_disk();
        names.retain(|name| config.profile(name).is_some_and(|(_, profile)| builds(profile.driver())));
        Ok(names)
    }
}
