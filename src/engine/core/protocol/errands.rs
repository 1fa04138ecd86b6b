//! The slow work that a command can leave to the runtime, each with the type of its answer.

use std::path::PathBuf;

use super::*;
use trantor_config::Profile;
use trantor_model::view::{Done, Items};
use trantor_search::Visible;
use trantor_workspace::Source;

/// Lets the compiler check an errand's answer against its command, and against the runtime.
pub trait Answered: Into<Errand> {
    type Answer;
}

/// The runtime gives the answer, after slow work.
pub fn errand<E: Answered>(errand: E) -> Result<Step<E::Answer>> {
    Ok(Step::Errand(Box::new(errand.into())))
}

pub fn errand_that_may_propose<A>(errand: impl Answered<Answer = Reply<A>>) -> Result<Step<A>> {
    Ok(Step::Errand(Box::new(errand.into())))
}

macro_rules! errands {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* } -> $answer:ty;)+) => {
        #[expect(clippy::large_enum_variant, reason = "`Step` holds an errand in a box")]
        pub enum Errand {
            $($name { $($field: $type),* },)+
        }
        $(
            $(#[$doc])*
            pub struct $name { $(pub $field: $type),* }

            impl Answered for $name {
                type Answer = $answer;
            }

            impl From<$name> for Errand {
                fn from($name { $($field),* }: $name) -> Self {
                    Self::$name { $($field),* }
                }
            }
        )+
    };
}

errands! {
    Quit {} -> Done;
    Resume {} -> Done;
    CheckHealth { known: view::Health } -> view::Health;
    Search { query: String, visible: Visible, limit: u32 } -> Items<view::Hit>;
    ReadConfiguration {} -> view::roles::Configuration;

    Init { draft: Project, is_new: bool, settings: ProjectSettings } -> view::Project;
    AddProject { path: PathBuf, env: Env, settings: ProjectSettings } -> view::Project;
    /// `access` holds the grants and the refusals.
    ListAccess { access: view::Access, project: Project, seats: Vec<(Seat, Profile)> } -> view::Access;
    ImportNodeState { from: PathBuf, client: Name } -> view::Imported;
    ImportProject { file: PathBuf, arrival: Arrival } -> Whereabouts;

    Run { request: GoalRequest } -> view::Goal;
    /// Finds the CLIs that a project with no crew could seat.
    Route { project: Project, routing: Routing } -> view::Goal;
    /// So that a mistyped name is not found out at night.
    CheckLead { project: Project, lead: SeatSpec, draft: (Schedule, GoalOptions) } -> view::Schedule;

    Up { project: Project, specs: Vec<SeatSpec>, replacing: Option<SeatId> } -> view::Crew;
    DutyUp { project: Project, spec: SeatSpec } -> view::Duty;
    /// Without a spec, the first agent CLI that starts.
    SeatAssistant { spec: Option<SeatSpec>, env: Env } -> view::Crew;
    TellNewAssistant { env: Env, remark: Remark } -> view::Sent;
    ChooseServers { profile: Name, servers: Vec<String>, env: Env, checkout: Option<PathBuf> } -> Done;
    RunProbe { probe: Probe } -> view::roles::Reading;
    Logs { seat: SeatId } -> view::Transcript;

    /// `only` picks some of the cards that have landed.
    Diff { project: Project, only: Option<Vec<CardId>> } -> view::Diff;
    /// Without `pinned`, merges whatever has landed.
    Merge { project: Project, only: Option<Vec<CardId>>, sent_back_too: bool, pinned: Option<(String, String)> }
        -> view::Merged;
    ProposeMerge { project: Project, proposer: Proposer } -> Reply<view::Merged>;
    /// `is_idle` says that nothing is at work in any worktree.
    Gc { project: Project, landed: Vec<(i64, String)>, down: Vec<String>, is_idle: bool } -> view::Collected;
    CardDiff { lane: Lane, card: Card } -> view::Transcript;
    /// The comparison lacks its diffs.
    Compare { lane: Lane, comparison: view::Comparison, landed: Option<String> } -> view::Comparison;

    KnownSecrets { lines: Vec<String> } -> Items<usize>;
    ChangedFiles { lane: Lane, source: ChangeSource, since: Option<CommitRange> } -> view::ChangedFiles;
    LineCounts { project: Project, range: CommitRange, containing: Option<String> } -> view::LineCounts;
    FileVersions { project: Project, old: Option<String>, new: Option<String>, limit: u64 } -> view::FileVersions;
    LineAuthor { project: Project, range: CommitRange, path: String, side: DiffSide, line: u32 } -> Option<CardId>;

    AddProvider { settings: ProviderSettings, env: Env } -> Done;
    RemoveProvider { name: Name } -> Done;
    ListProviders {} -> Items<view::Provider>;
    ListModels { provider: Option<String>, env: Env } -> view::Models;
    SetSecret { name: String, value: String } -> Done;
    ListSecrets {} -> Items<view::Secret>;
    MigrateSecrets {} -> Done;
    /// With `env`, the CLIs that can start in it are offered too.
    Advise { question: Consultation, env: Option<Env> } -> advisor::Advice;
    RefreshScores { from: Option<String> } -> Done;
    Scrooge { call: ModelCall, prompt: String } -> view::Delegated;

    ShowPhone { server: PhoneServer, trouble: Option<String> } -> view::Phone;
    TurnPhoneOn { server: PhoneServer, keeps_topics: bool } -> view::Phone;

    AwaitScan { project: Name } -> view::tickets::Tracker;
    AwaitTicketWrite { write: WriteId } -> view::tickets::Entry;
    ListDestinations { project: Name, link: TrackerLink, key: String } -> Items<Destination>;

    LinkForge { project: Project, kind: ForgeKind, target: Option<String>, url: Option<String>, secret: Option<String> }
        -> view::forge::Forge;
    ListRequests { look: Look } -> Items<view::forge::Request>;
    ShowRequest { look: Look } -> view::forge::Request;
    ProposeRequest { look: Look } -> Reply<Done>;
    OpenRequest { forge: LinkedForge, source: Source, draft: CardDraft } -> view::forge::Request;
    ShowPipeline { link: ForgeLink, branch: String, logs: bool } -> view::forge::Pipeline;
    /// Finds the commit that a tag or a run is to be pinned to.
    Pin { link: ForgeLink, action: ForgeAction, proposer: Option<Proposer> } -> Reply<Done>;
    AwaitForgeWrite { write: WriteId } -> Done;
}
