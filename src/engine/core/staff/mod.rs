//! The roles that serve a whole client, the Assistant, and what Settings needs.

mod assistant;
mod demotion;
pub(super) mod discretion;
mod gaps;
mod probes;
mod progress;
mod routing;
mod settings;

use std::path::PathBuf;

use super::access::Actor;
use super::*;

pub enum StaffErrand {
    /// Finds the CLIs that a project with no crew could seat.
    Route {
        project: Box<Project>,
        errand: Routing,
    },
    Probe(Box<Probe>),
    /// Without a recruit, the first agent CLI that starts.
    SeatAssistant {
        recruit: Option<Recruit>,
        env: Env,
        then: Option<Remark>,
    },
    Configuration,
    ChooseServers {
        profile: Name,
        servers: Vec<String>,
        env: Env,
        checkout: Option<PathBuf>,
    },
    ProjectAdd {
        path: PathBuf,
        env: Env,
        settings: ProjectSettings,
    },
}

#[derive(Clone)]
pub enum StaffReport {
    Routed {
        errand: Routing,
        available: Vec<Name>,
    },
    AssistantChecked {
        recruit: Recruit,
        env: Env,
        then: Option<Remark>,
    },
    /// Answered with `Configuration`.
    Secrets {
        names: Vec<String>,
    },
}

impl StaffReport {
    pub fn is_query(&self) -> bool {
        matches!(self, Self::Secrets { .. })
    }
}

/// A request on its way from a Manager to a project.
#[derive(Clone)]
pub struct Routing {
    caller: Caller,
    project: Name,
    text: String,
}

/// What the person says to the Assistant.
#[derive(Clone)]
pub struct Remark {
    text: String,
    fresh: bool,
}

impl Core {
    pub(super) fn staff_command(&mut self, actor: &Actor, command: StaffCommand) -> Result<Step> {
        use StaffCommand as S;
        match command {
            S::Route { text } => self.route(actor, text),
            S::Progress => answer(self.progress(actor)?),
            S::ProbeAdd { client, name, recipe } => answer(self.add_probe(actor, client, name, recipe)?),
            S::ProbeRemove { client, name } => self.remove_probe(actor, client, &name),
            S::Probes => answer(Items::whole(self.list_probes(actor)?)),
            S::ProbeRun { client, name } => self.run_probe(actor, client, &name),
            S::Assistant { limit } => answer(self.side_chat(limit)?),
            S::TellAssistant { text, fresh } => self.tell_assistant(actor, Remark { text, fresh }),
            S::SeatAssistant { seat } => self.seat_assistant(actor, seat.as_deref(), None),
            S::Configuration => errand(Errand::Staff(StaffErrand::Configuration)),
            S::ClientAdd { name } => answer(self.add_client(name)?),
            S::ProjectAdd { path, settings } => errand(Errand::Staff(StaffErrand::ProjectAdd {
                path,
                env: self.persons_env(actor)?,
                settings,
            })),
            S::SeatServers { seat, servers } => {
                let seat = self.named_seat(actor, &seat)?;
                let project = seat.project.as_ref().map(|id| self.store.get::<Project>(id)).transpose()?;
                let (env, checkout) = match project {
                    Some(project) => (Env::clone(&project.env), Some(project.root)),
                    None => (self.persons_env(actor)?, None),
                };
                errand(Errand::Staff(StaffErrand::ChooseServers {
                    profile: seat.profile,
                    servers,
                    env,
                    checkout,
                }))
            }
            S::SeatEdit { seat, role, model } => self.edit_seat(self.named_seat(actor, &seat)?, role, model),
        }
    }

    pub(super) fn staff_report(&mut self, report: StaffReport) -> Result<Step> {
        match report {
            StaffReport::Routed { errand, available } => self.start_routed_goal(errand, &available),
            StaffReport::AssistantChecked { recruit, env, then } => {
                self.assistant_checked(recruit, &env, then)
            }
            StaffReport::Secrets { names } => answer(self.configuration(names)?),
        }
    }

    /// The screen sends no place, so there it is the environment that was recorded last.
    fn persons_env(&self, actor: &Actor) -> Result<Env> {
        Ok(match &actor.place {
            Some(place) => self.storable(&place.env),
            None => {
                let project = actor.project.clone().or(self.store.projects()?.pop());
                project.map(|project| Env::clone(&project.env)).unwrap_or_default()
            }
        })
    }
}
