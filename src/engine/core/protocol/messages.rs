//! Answers, effects and reports.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::*;
use trantor_config::{Config, Profile};
use trantor_providers::{CallError, Completion, Provider, Redactor};
use trantor_search::Document;
use trantor_seats::{Budget, Control, GivenFile, TurnEnd};
use trantor_workspace::{Job, Landed, Saved, Unmerged, Work};

/// How the core answers. `A` is JSON once the answer has left its handler.
pub enum Step<A = serde_json::Value> {
    Answer(A),
    /// It has not happened, and waits for the person's yes.
    Proposed(view::Proposed),
    /// Refused, with what it changed on the way kept.
    Refusal(Error),
    /// Authorized, and needs slow work before it can be answered.
    Errand(Box<Errand>),
    Documents {
        documents: Vec<Document>,
        cursor: EventId,
        more: bool,
    },
    Lanes(Vec<Lanes>),
    TakeOver(Box<Order>),
    Preview(Box<(Project, Card)>),
}

impl Step {
    pub fn drafts_project(&self) -> bool {
        matches!(self, Self::Errand(errand) if matches!(**errand, Errand::Init { is_new: true, .. }))
    }
}

impl<A: Serialize> Step<A> {
    pub fn into_json(self) -> Result<Step> {
        Ok(match self {
            Self::Answer(answer) => return json(answer),
            Self::Proposed(proposed) => return json(proposed),
            Self::Refusal(error) => Step::Refusal(error),
            Self::Errand(errand) => Step::Errand(errand),
            _ => return Err(Error::failed("the engine gave no answer")),
        })
    }
}

/// The answer to a report.
pub fn json(answer: impl Serialize) -> Result<Step> {
    serde_json::to_value(answer).map(Step::Answer).map_err(Error::failed)
}

pub fn answer<A>(answer: A) -> Result<Step<A>> {
    Ok(Step::Answer(answer))
}

pub fn done(message: impl ToString) -> Result<Step<view::Done>> {
    answer(view::Done { message: message.to_string() })
}

/// A goal that is authorized, and whose lead is not checked yet.
pub struct GoalRequest {
    pub project: Project,
    pub text: String,
    pub lead: Option<SeatSpec>,
    pub yes: bool,
    /// The seats that a default lead must not displace.
    pub crew: Vec<Name>,
    /// One of the goal's projects has no crew.
    pub needs_crew: bool,
    pub options: GoalOptions,
}

/// A question to the Advisor outside any goal.
#[derive(Clone)]
pub struct Consultation {
    pub project: Option<Name>,
    pub packages: Vec<advisor::Package>,
    pub horizon: Option<advisor::Horizon>,
}

/// A stateless call, without its text.
#[derive(Clone, Copy)]
pub struct ModelCall {
    pub conversation: ConversationId,
    /// The turn that asks for it.
    pub turn: Option<TurnId>,
    pub by_person: bool,
    pub difficulty: Difficulty,
    pub input_tokens: i64,
}

/// Leave to make one stateless call.
#[derive(Clone, Serialize, Deserialize)]
pub struct Permit {
    pub turn: TurnId,
    /// `PROVIDER/MODEL`.
    pub model: String,
    pub price: Price,
    pub score: advisor::Score,
    pub output_cap: i64,
}

/// A seat as the person named it, not yet checked.
#[derive(Clone)]
pub struct SeatSpec {
    pub name: Name,
    pub model: Option<String>,
    /// The one that it is set to, if it is seated already.
    pub last_model: Option<String>,
    /// Asks for a pick from its provider's list.
    pub difficulty: Option<Difficulty>,
    pub role: Role,
    /// It is seated and its worktree is in use.
    pub at_work: bool,
}

impl SeatSpec {
    pub fn new(name: Name, role: Role) -> Self {
        Self { name, model: None, last_model: None, difficulty: None, role, at_work: false }
    }
}

#[derive(Clone)]
pub struct Proposer {
    pub address: Address,
    pub client: Name,
    pub project: Option<Name>,
    pub conversation: Option<ConversationId>,
    pub why: Option<String>,
}

/// Starts only after the commit that asked for it, and always reports its end.
pub enum Effect {
    /// Why no seat, gate or preview may start, or `None` once they may.
    HoldSandboxes(Option<String>),
    RunTurn {
        turn: TurnId,
        order: Box<Order>,
    },
    Control {
        turn: TurnId,
        control: Control,
    },
    Salvage {
        seat: Box<Seat>,
        lane: Box<Lane>,
        work: Work,
    },
    Carry {
        project: Box<Project>,
        from: Address,
        to: Box<Seat>,
    },
    CheckFallbacks {
        seat: SeatId,
        conversation: ConversationId,
        project: Box<Project>,
        specs: Vec<SeatSpec>,
    },
    Gate(Box<GateOrder>),
    Attempts(Box<AttemptOrder>),
    StopGate(LandingId),
    Write(Box<Outgoing>),
    Forge(Box<ForgeEffect>),
    Tickets(Box<TicketEffect>),
    Phone(Box<PhoneEffect>),
    Schedule(ScheduleEffect),
    Land {
        landing: LandingId,
        lane: Box<Lane>,
        from: String,
        commit: String,
        moves_cards: bool,
    },
    Execute {
        approval: ApprovalId,
        errand: Box<Errand>,
    },
}

/// All that is needed to run a seat once.
pub struct Order {
    pub seat: Seat,
    pub profile: Profile,
    /// `None` for a seat that serves a whole client and has no worktree.
    pub lane: Option<Lane>,
    /// Every other project, which the seat must not touch.
    pub neighbours: Vec<Project>,
    /// Those of them whose landed work it gets a copy of.
    pub reads: Vec<Lane>,
    pub env: Env,
    pub work: Work,
    /// Set when the turn is for this card.
    pub card: Option<CardId>,
    pub instructions: String,
    pub prompt: String,
    pub files: Vec<GivenFile>,
    pub story: String,
    pub budget: Budget,
}

impl Order {
    pub fn project(&self) -> Option<&Project> {
        self.lane.as_ref().map(|lane| &lane.project)
    }
}

pub struct GateOrder {
    pub landing: LandingId,
    pub lane: Lane,
    /// `None` if the project has none, or this run is to go without it.
    pub gate: Option<String>,
    pub job: Job,
    /// Which of the project's gate worktrees it has.
    pub slot: usize,
    /// The candidate of the card ahead, if it is not to be built on the tip.
    pub onto: Option<String>,
    /// The tests that are known to fail only sometimes.
    pub flaky: std::collections::BTreeSet<String>,
    /// The cards that wait in the lane. `None` where the lane is to be taken as it stands.
    pub waiting: Option<Vec<LandedCard>>,
    /// A rebuild for no goal. It is tested only if it copies cards; the next card's gate covers the rest.
    pub unchecked: bool,
    pub may_change_gate: bool,
    pub known_green: Option<String>,
    /// What a card must pass once the gate is green. `None` for a base sync or a revert.
    pub checks: Option<ReviewSettings>,
    /// Ignored files that the card's seat wrote and has not been asked about.
    pub ignored: Vec<String>,
    pub proof: ProofOrder,
}

/// Proof that `commit` may land. Only a green gate, or the lack of one, makes it.
#[derive(Clone)]
pub struct Passed {
    pub from: String,
    pub commit: String,
    pub gate: Option<String>,
}

/// A lane on its base as that is now, ready to replace the one at `from`.
#[derive(Clone)]
pub struct RebuiltLane {
    pub from: String,
    pub commit: String,
    pub replay: Replay,
    pub tested: Tested,
}

#[derive(Clone)]
pub enum Tested {
    No,
    Green { gate: String },
    Red { output: String },
}

#[derive(Clone)]
pub enum Gated {
    /// Nothing was tested, since the lane must be rebuilt first.
    BaseMoved,
    Rebuilt(RebuiltLane),
    Passed(Passed),
    Attempts(AttemptNews),
    /// Green, and kept from landing all the same.
    Objection(Objection),
    /// `tip_red` says that the gate fails without this change too.
    Red {
        output: String,
        tip_red: bool,
        /// The files that the gate misses, and that the seat's worktree has but git ignores.
        ignored: Vec<String>,
    },
    /// Passes only with its own version of the gate's scripts.
    ChangesGate {
        files: Vec<String>,
        output: String,
    },
    Conflict {
        files: Vec<String>,
        /// The tip that it conflicts with, unless its seat left a conflict unresolved.
        lost_to: Option<String>,
    },
    /// There is nothing to change.
    Empty,
    /// The gate fails on the person's own commit, for a cause that no card can mend.
    Blocked {
        fault: GateFault,
        output: String,
    },
    CannotStart {
        output: String,
    },
    Interrupted,
    /// It did not pass and the disk is full, which may be the cause.
    DiskFull,
    /// Git failed.
    Broken(String),
}

#[derive(Clone)]
pub enum Report {
    Configured {
        config: Arc<Config>,
        redactor: Redactor,
    },
    Killed,
    Resumed,
    /// What the sandbox of a seat's machine cannot promise. Refused unless that is accepted.
    HostLacks {
        host: String,
        lacks: Vec<Shortfall>,
    },
    ImportData(Box<ImportData>),
    Gate(Box<GateNews>),
    Written {
        write: WriteId,
        result: Result<Written, Fault>,
    },
    Settings(Box<SettingsReport>),
    Forge(Box<ForgeReport>),
    Tickets(Box<TicketReport>),
    Phone(PhoneReport),
    Schedule(ScheduleReport),
    /// Answered with whether this use ends an absence.
    ScreenUsed {
        screen: u64,
        is_attached: bool,
    },
    ProjectReady {
        draft: Box<Project>,
        settings: ProjectSettings,
    },
    Seated {
        project: Name,
        specs: Vec<SeatSpec>,
        replacing: Option<SeatId>,
        preflight: Option<String>,
    },
    GoalReady {
        project: Name,
        text: String,
        lead: Name,
        yes: bool,
        available: Vec<Name>,
        options: GoalOptions,
    },
    Usage {
        turn: TurnId,
        usage: Vec<ModelUsage>,
        session: Option<String>,
    },
    Billing {
        turn: TurnId,
        billing: Billing,
    },
    Windows {
        turn: TurnId,
        windows: Vec<PlanWindow>,
    },
    ToolRequest {
        turn: TurnId,
        id: String,
        tool: String,
        detail: String,
    },
    TurnEnded {
        turn: TurnId,
        end: TurnEnd,
        saved: Option<Saved>,
    },
    /// Edits that belong to no card were found in a seat's worktree.
    Rescued {
        seat: SeatId,
        branch: String,
    },
    /// A checkout is not where it was. Answered with where it is recorded now.
    CheckoutMissing {
        project: Name,
        found: Option<std::path::PathBuf>,
    },
    /// `rule` would have let the program through.
    HostRefused {
        project: Option<Name>,
        asker: Asker,
        rule: HostRule,
    },
    GuestExited(ProcessMark),
    /// The turn's session has little room left in its context window.
    NearlyFull {
        turn: TurnId,
    },
    /// Its CLI has taken the words that say so.
    Told {
        turn: TurnId,
    },
    /// Its CLI now takes messages of the person's.
    Steerable {
        turn: TurnId,
    },
    SteerRead {
        turn: TurnId,
        message: MessageId,
    },
    /// The turn has printed something since the last such report.
    Heard {
        turn: TurnId,
    },
    FallbacksChecked {
        seat: SeatId,
        conversation: ConversationId,
        checked: Vec<(SeatSpec, Result<()>)>,
    },
    OnDuty {
        seat: SeatId,
    },
    Consulted {
        question: Consultation,
        available: Vec<Name>,
        providers: Vec<Provider>,
    },
    Benchmarks(advisor::Benchmarks),
    /// Answered with a `Permit`.
    ModelCallReady {
        call: ModelCall,
        providers: Vec<Provider>,
    },
    ModelCallEnded {
        call: ModelCall,
        permit: Box<Permit>,
        result: Result<Completion, CallError>,
    },
    /// What a seat's CLI has spent since the last such report of this take-over.
    TakeOverSpent {
        seat: SeatId,
        spent: Spent,
        is_last: bool,
    },
    /// A salvage, a carry or a take-over is over.
    Vacated {
        seat: SeatId,
        work: Work,
        saved: Option<Saved>,
        session: Option<String>,
    },
    /// Answered with `Step::Preview`.
    Preview {
        card: CardId,
    },
    /// Asks for a seat; answered with `Step::TakeOver` once its turn has ended.
    TakeOver {
        seat: SeatId,
    },
    Gated {
        landing: LandingId,
        gated: Gated,
    },
    Landed {
        landing: LandingId,
        landed: Result<Landed>,
    },
    Lane(LaneReport),
    Merged {
        project: Name,
        base: String,
        commit: String,
    },
    ProposeMerge {
        project: Name,
        proposer: Proposer,
        unmerged: Unmerged,
    },
    Executed {
        approval: ApprovalId,
        result: Result<String>,
    },
    /// An approved merge found its target changed.
    MergeOutdated {
        approval: ApprovalId,
        unmerged: Unmerged,
    },
    /// Asks for its models with their prices and picks.
    Models {
        provider: Provider,
    },
    /// The application is about to stop.
    Stopping,
    Documents {
        after: EventId,
    },
    Titles {
        hits: view::Items<view::Hit>,
    },
    Approval {
        id: ApprovalId,
    },
}

impl Report {
    pub fn is_query(&self) -> bool {
        match self {
            Self::Settings(report) => report.is_query(),
            Self::Lane(report) => {
                matches!(report, LaneReport::Which(_) | LaneReport::Concerns(_))
            }
            Self::Tickets(report) => !matches!(**report, TicketReport::Scanned { .. }),
            Self::Forge(report) => matches!(**report, ForgeReport::Outcome(_)),
            Self::Consulted { .. }
            | Self::Documents { .. }
            | Self::Preview { .. }
            | Self::Models { .. }
            | Self::Titles { .. }
            | Self::Approval { .. } => true,
            _ => false,
        }
    }
}
