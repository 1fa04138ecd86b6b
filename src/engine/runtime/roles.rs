//! The slow half of routing, of seating the Assistant and of Settings.

use std::path::{Path, PathBuf};

use super::{Input, Runtime, blocking};
use crate::core::{Errand, Report, SeatSpec, Step};
use crate::core::{Remark, Routing, SettingsReport};
use trantor_model::*;
use trantor_policy::expanded;
use trantor_system::home;

/// Before the first project, nothing of the person's shell has been recorded.
pub(super) fn or_inherited(env: Env) -> Env {
    if env.is_empty() { home::inherited_env() } else { env }
}

impl Runtime {
    pub(super) async fn route(&self, project: &Project, routing: Routing) -> Result<view::Goal> {
        let (available, _) = self.startable_clis(Some(project), &project.env).await?;
        self.answer_to(Report::Settings(Box::new(SettingsReport::Routed { routing, available }))).await
    }

    pub(super) async fn configuration(&self) -> Result<view::roles::Configuration> {
        let secrets = self.secrets.clone();
        let stored = blocking(move || secrets.list()).await?;
        let report =
            SettingsReport::Secrets { names: stored.into_iter().map(|secret| secret.name).collect() };
        self.with_servers(self.answer_to(Report::Settings(Box::new(report))).await?).await
    }

    pub(super) async fn find_assistant(
        &self,
        spec: Option<SeatSpec>,
        env: Env,
        then: Option<Remark>,
    ) -> Result<Report> {
        self.read_settings_again().await?;
        let env = or_inherited(env);
        let spec = match spec {
            Some(spec) => self.check_assistant(spec, &env).await?,
            None => self.first_assistant(&env).await?,
        };
        Ok(Report::Settings(Box::new(SettingsReport::AssistantChecked { spec, env, then })))
    }

    async fn check_assistant(&self, mut spec: SeatSpec, env: &Env) -> Result<SeatSpec> {
        self.settle_model(&mut spec, env).await?;
        self.can_start(&spec, None, env.clone()).await?;
        if let Some((_, profile)) = self.config().profile(&spec.name)
            && !self.agent(&profile, spec.model.clone(), env.clone()).await?.0.calls_tools()
        {
            return Err(Error::refused(
                "that model cannot call tools, so it could read nothing; choose another",
            ));
        }
        Ok(spec)
    }

    async fn first_assistant(&self, env: &Env) -> Result<SeatSpec> {
        let mut missing = String::new();
        for name in self.cli_profiles().await? {
            match self.check_assistant(SeatSpec::new(name.clone(), Role::Analyst), env).await {
                Ok(spec) => return Ok(spec),
                Err(error) => missing += &format!("\n{}", text::labelled(&name, &error.message)),
            }
        }
        Err(Error::refused(format!(
            "the Assistant has nothing to run on; install or sign in to one of these, or name a seat with \
             `trantor assistant --seat SEAT`{missing}"
        )))
    }

    pub(super) async fn add_project(
        &self,
        path: PathBuf,
        env: Env,
        settings: ProjectSettings,
    ) -> Result<view::Project> {
        let env = or_inherited(env);
        let path = expanded(&[path], &env).next().unwrap_or_default();
        let place = Place { env, ..blocking(move || place_of(&path)).await? };
        let scope = Scope { project: None, place: Some(place) };
        let request = Request { scope, command: commands::Init { settings, why: None }.into() };
        let _alone = self.making_project.lock().await;
        if let Step::Errand(errand) = self.submit(Input::Command(Caller::Person, Box::new(request))).await?
            && let Errand::Init { draft, is_new: true, settings } = *errand
        {
            return self.init(draft, true, settings).await;
        }
        Err(Error::refused("that checkout is a project already; `trantor projects --archived` lists it"))
    }
}

fn place_of(path: &Path) -> Result<Place> {
    let unusable = |cause: String| Error::refused(format!("cannot use {}: {cause}", path.display()));
    if !path.is_absolute() {
        return Err(unusable("give a path that starts with / or ~/".to_owned()));
    }
    let folder = path.canonicalize().map_err(|error| unusable(error.to_string()))?;
    home::place_at(folder).ok_or_else(|| unusable("its name is not UTF-8".to_owned()))
}
