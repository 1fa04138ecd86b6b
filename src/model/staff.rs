//! The commands of the roles that serve a whole client, of the Assistant and of Settings.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::*;

/// Each variant names the type that answers it, in `view::staff` or else in `view`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum StaffCommand {
    /// `Goal`: a Manager hands a request to the orchestrator of the project in scope.
    Route { text: String },
    /// `Progress`
    Progress,

    /// `Probe`, for the client in scope unless one is named. It replaces one of the same name.
    ProbeAdd { client: Option<Name>, name: Name, recipe: Recipe },
    /// `Done`
    ProbeRemove { client: Option<Name>, name: Name },
    /// `Items<Probe>`
    Probes,
    /// `Reading`
    ProbeRun { client: Option<Name>, name: String },

    /// `Assistant`: its latest conversation, of which `limit` keeps the newest messages.
    Assistant { limit: Option<u32> },
    /// `Sent`. The first message seats it, which takes a moment. `fresh` starts a new conversation.
    TellAssistant { text: String, fresh: bool },
    /// `Crew`. `seat` is `NAME` or `NAME:MODEL`; `None` is the first agent CLI that starts.
    SeatAssistant { seat: Option<String> },

    /// `Configuration`
    Configuration,
    /// `Client`
    ClientAdd { name: Name },
    /// `Project`: `init` for the checkout at or around `path`, which starts with `/` or `~`.
    ProjectAdd { path: PathBuf, settings: ProjectSettings },
    /// `Crew`. `None` leaves a setting as it is, and an empty `model` is its profile's own.
    SeatEdit { seat: String, role: Option<Role>, model: Option<String> },
    /// `Done`. Sets which of the person's MCP servers this seat gets, and every other of its profile.
    SeatServers { seat: String, servers: Vec<String> },
}

impl StaffCommand {
    pub fn right(&self) -> Right {
        use StaffCommand::*;
        match self {
            Route { .. } => Right::Route,
            Progress => Right::Survey,
            Probes | ProbeRun { .. } => Right::Probe,
            Configuration => Right::Assist,
            ProbeAdd { .. }
            | ProbeRemove { .. }
            | Assistant { .. }
            | TellAssistant { .. }
            | SeatAssistant { .. }
            | ClientAdd { .. }
            | ProjectAdd { .. }
            | SeatServers { .. }
            | SeatEdit { .. } => Right::Person,
        }
    }

    pub fn is_query(&self) -> bool {
        matches!(self, Self::Progress | Self::Probes | Self::Assistant { .. } | Self::Configuration)
    }
}

impl CrewChange {
    /// `up @assistant` or `swap @assistant SEAT`, which need no project.
    pub fn is_of_assistant(&self) -> bool {
        match self {
            Self::Up { seats, role, .. } => *seats == [Address::ASSISTANT] && role.is_none(),
            Self::Swap { old, .. } => old == Address::ASSISTANT,
            Self::Down { .. } => false,
        }
    }
}

/// How a probe reads a service's health. Stored as JSON, so fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// What it tells, for the seat that picks one.
    pub about: String,
    #[serde(flatten)]
    pub target: ProbeTarget,
    pub seconds: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum ProbeTarget {
    /// A program and its arguments, with the secrets named by `keys` in its environment.
    Command { command: Vec<String>, keys: Vec<String> },
    /// A GET, with the secret named by `token` as its bearer token.
    Url { url: String, token: Option<String> },
}

impl ProbeTarget {
    /// The hidden subcommand that makes a GET, and the variable that gives it the token.
    pub const GET_SUBCOMMAND: &str = "probe-get";
    pub const TOKEN_VARIABLE: &str = "TRANTOR_PROBE_TOKEN";
}

impl Recipe {
    pub const DEFAULT_SECONDS: u32 = 20;
    /// Below the minute after which some MCP clients give up on a call.
    pub const MAX_SECONDS: u32 = 50;

    /// The names of the secrets that it needs.
    pub fn secrets(&self) -> &[String] {
        match &self.target {
            ProbeTarget::Command { keys, .. } => keys,
            ProbeTarget::Url { token, .. } => token.as_slice(),
        }
    }
}

impl std::fmt::Display for ProbeTarget {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Url { url, .. } => write!(f, "GET {url}"),
            Self::Command { command, .. } => {
                f.write_str(&shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default())
            }
        }
    }
}

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub client: Name,
    pub name: Name,
    pub recipe: Recipe,
    /// The allow-listed environment of the person who declared it.
    pub env: Env,
}

text_enum! {
    /// A value that is missing. Each says which fields of its `Gap` are set.
    GapKind {
        /// `subject` is the secret's name and `needed_by` who names it; `client` and `project` if it has them.
        NoKey = "no_key",
        /// `seat`, and in `subject` the entry that `config.toml` no longer has.
        NoProfile = "no_profile",
        /// `seat`, and in `subject` its model. It is billed by API and a cost ceiling is on.
        NoPriceRefused = "no_price_refused",
        /// `seat`, and in `subject` its model.
        NoPrice = "no_price",
        /// `seat`, which is an HTTP seat, and in `subject` its model.
        NoWindow = "no_window",
        /// The same.
        NoOutputCap = "no_output_cap",
        /// `subject` is the guard.
        CeilingOff = "ceiling_off",
        /// `project`
        NoGate = "no_gate",
        /// `project`
        NoOrchestrator = "no_orchestrator",
        /// `project`
        NoCrew = "no_crew",
        /// `client`
        NoProject = "no_project",
        /// `client`
        NoManager = "no_manager",
        /// `seat`, which is an Infra seat whose client has no probe.
        NoProbe = "no_probe",
    }
}
