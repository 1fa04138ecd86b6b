//! Effects and reports about settings, imports and schedules.

use std::path::PathBuf;

use super::*;

#[derive(Clone)]
pub enum ImportData {
    NodeState { bus: node_bus::Bus, client: Name, report: view::Imported },
    ProjectRows { exported: ProjectRows, arrival: Arrival, receipt: String },
}

#[derive(Clone)]
pub struct Arrival {
    pub id: Name,
    pub root: PathBuf,
    pub from: String,
}

pub enum ScheduleEffect {
    Run(ScheduleId),
    /// Replaces the alarm. It follows the wall clock, which goes on while the machine sleeps.
    Alarm(Option<Time>),
}

#[derive(Clone)]
pub enum ScheduleReport {
    LeadChecked(Box<(Schedule, GoalOptions)>),
    /// The end of `ScheduleEffect::Run`.
    Ran(ScheduleId, Result<()>),
    /// The alarm rang. Scheduling follows every report, so there is nothing more to do.
    Rang,
}

#[derive(Clone)]
pub enum SettingsReport {
    Routed {
        routing: Routing,
        available: Vec<Name>,
    },
    AssistantChecked {
        spec: SeatSpec,
        env: Env,
        then: Option<Remark>,
    },
    /// Answered with `Configuration`.
    Secrets {
        names: Vec<String>,
    },
}

impl SettingsReport {
    pub fn is_query(&self) -> bool {
        matches!(self, Self::Secrets { .. })
    }
}

/// A request on its way from a Manager to a project.
#[derive(Clone)]
pub struct Routing {
    pub caller: Caller,
    pub project: Name,
    pub text: String,
}

/// What the person says to the Assistant.
#[derive(Clone)]
pub struct Remark {
    pub text: String,
    pub fresh: bool,
}
