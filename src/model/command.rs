//! The one way in. Keys, the command line and MCP tools all become a `Request`.
//!
//! Each variant names the `view` type that answers it. A command marked "proposal" answers a seat
//! with `view::Proposed` instead, and has then not happened.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::*;

/// Who sent a command, as the kernel tells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    Person,
    /// A process of a running turn.
    Turn(TurnId),
    /// A seat's CLI while the person has taken it over.
    Seat(SeatId),
    /// A process of a session that the person opened.
    Guest(ProcessMark),
    /// A gate, or a process that lost its supervisor.
    Nobody,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub scope: Scope,
    pub command: Command,
}

/// Which project a request is about. With none, a list covers all that the caller may see.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// `--project`; wins over `place`.
    pub project: Option<String>,
    pub place: Option<Place>,
}

impl Scope {
    pub fn project(id: &Name) -> Self {
        Self { project: Some(id.to_string()), place: None }
    }
}

/// Where the caller stands.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Place {
    pub cwd: PathBuf,
    /// The top of the git checkout around `cwd`.
    pub checkout: Option<PathBuf>,
    /// The id in that checkout's `.trantor/project.json`.
    pub marker: Option<String>,
    /// The allow-listed part of the caller's environment.
    pub env: Env,
    /// The variables that lead to the caller's ssh or gpg agent. They are never stored or given to a seat.
    #[serde(default)]
    pub signer: Env,
    /// The caller's whole environment, for the sign-ins of seats. The core never sees it.
    #[serde(default)]
    pub shell: ShellEnv,
}

/// It holds secrets, so it is never printed.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ShellEnv(pub Env);

impl std::fmt::Debug for ShellEnv {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("ShellEnv")
    }
}

impl Place {
    /// The current folder, from the top of its checkout.
    pub fn folder(&self) -> String {
        let inside = self.checkout.as_ref().and_then(|top| self.cwd.strip_prefix(top).ok());
        inside.map(|folder| folder.to_string_lossy().into_owned()).unwrap_or_default()
    }
}

/// `None` leaves a setting as it is; an empty command removes it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProjectSettings {
    pub client: Option<Name>,
    pub gate: Option<String>,
    pub setup: Option<String>,
    pub preview: Option<String>,
    pub base: Option<String>,
    pub gate_seconds: Option<u32>,
    pub workers: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_slots: Option<GateSlots>,
    /// Where the gate runs, from the top of the checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate_folder: Option<String>,
    /// Ignored files to copy into every worktree. An empty one takes back all so far.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub provide: Vec<String>,
}

/// Fields of a card to set; `None` leaves one as it is, and an empty `seat` unassigns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CardFields {
    pub title: Option<String>,
    pub body: Option<String>,
    pub seat: Option<String>,
    /// The seats of its other tries. They count only with `seat`.
    #[serde(default)]
    pub more_seats: Vec<String>,
    /// How many seats build it.
    pub attempts: Option<u32>,
    pub after: Option<Vec<CardId>>,
    pub difficulty: Option<Difficulty>,
    #[serde(default)]
    pub sheet: SheetFields,
    /// They are added to those that it has.
    #[serde(default)]
    pub attachments: Vec<NewAttachment>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Letter {
    /// An address, a name in the project, or `all`.
    pub to: String,
    pub text: String,
    pub key: Option<String>,
    /// Ride along with the recipient's next turn instead of starting one.
    pub quiet: bool,
    /// The message that this answers; the letter joins its conversation.
    pub reply_to: Option<MessageId>,
    /// From the person: the conversation to write in.
    pub conversation: Option<ConversationId>,
    /// From the person: start a new conversation.
    pub fresh: bool,
    #[serde(default)]
    pub attachments: Vec<NewAttachment>,
}

text_enum! {
    /// How to split spending. `SeatDay` is one row per seat per UTC day.
    SpendBy {
        Hour = "hour",
        Day = "day",
        Client = "client",
        Project = "project",
        Seat = "seat",
        Model = "model",
        Card = "card",
        SeatDay = "seat-day",
    }
}

text_enum! {
    Archivable {
        Client = "client",
        Project = "project",
        Seat = "seat",
    }
}

/// `None` leaves a setting as it is.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProviderSettings {
    pub name: Name,
    pub key: Option<String>,
    pub plan: Option<Name>,
    pub base_url: Option<String>,
    pub dialect: Option<Dialect>,
    pub models: Option<Vec<String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ProviderCommand {
    /// `Done`
    Add(ProviderSettings),
    /// `Done`
    Remove { name: Name },
    /// `Items<Provider>`
    List,
    /// `Models`, listed afresh.
    Models { provider: Option<String> },
}

/// A `limit` keeps the newest so many; `None` keeps all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Command {
    /// `Status`
    Status,
    /// `Done`, then the application stops.
    Quit,
    /// `Done`, once every turn's processes are gone.
    Kill,
    Upkeep(Upkeep),
    /// `Done`. Also restarts stopped seats and paused merge queues.
    Resume,
    /// `Identity`
    Whoami,
    /// `Why`, for an address, a seat's name or a card's id.
    Why {
        subject: String,
    },

    /// `Project`; proposal.
    Init {
        settings: ProjectSettings,
        why: Option<String>,
    },
    /// `Project`: the one in scope.
    Project,
    /// `Items<Project>`, in order of creation, whatever the scope.
    Projects {
        archived: bool,
    },
    /// `Items<Client>`
    Clients {
        archived: bool,
    },
    /// `Done`
    Archive {
        what: Archivable,
        name: String,
        undo: bool,
    },
    /// `Done`: takes its unmerged cards off the landing branch.
    GoalDrop {
        id: GoalId,
    },
    /// `Diff`: of one goal, or of all that has landed.
    Diff {
        goal: Option<GoalId>,
    },
    /// `Done`; proposal.
    Merge {
        goal: Option<GoalId>,
        why: Option<String>,
    },
    /// `Collected`
    Gc,

    /// `Goal`. Makes the project if the checkout has none.
    Run {
        text: String,
        lead: Option<String>,
        yes: bool,
        #[serde(default)]
        options: GoalOptions,
    },
    /// `Items<Goal>`
    Goals {
        limit: Option<u32>,
    },
    /// `Goal`
    Goal {
        id: GoalId,
    },
    /// `Goal`
    GoalCancel {
        id: GoalId,
    },
    /// `Done`: the lead puts a gate into its plan.
    ProposeGate {
        gate: String,
        setup: Option<String>,
    },

    /// `Crew`; proposal. A seat is `NAME` or `NAME:MODEL`. Makes the project if need be.
    Crew {
        change: CrewChange,
        why: Option<String>,
    },
    /// `Crew`: takes down every seat of every project and client.
    DownAll,
    /// `Items<Seat>`
    Seats {
        archived: bool,
    },
    /// `Items<Seat>`: those the caller may address.
    Peers,
    /// `Done`
    Stop {
        seat: String,
    },
    /// `Transcript`
    Logs {
        seat: String,
    },
    /// `Sent`: an orchestrator creates a worker and gives it a task.
    WorkerAdd {
        name: Name,
        task: String,
    },
    /// `Done`
    WorkerRetire {
        name: String,
    },

    /// `Sent`
    Send(Letter),
    /// `Sent`. Goes to whoever gave the seat its work, or to the person if `person` is set.
    Ask {
        question: String,
        card: Option<CardId>,
        person: bool,
        /// Answers to pick from.
        #[serde(default)]
        choices: Vec<String>,
    },
    /// `Items<Message>`. A seat sees only its own.
    Messages {
        to: Option<String>,
        conversation: Option<ConversationId>,
        before: Option<MessageId>,
        limit: Option<u32>,
    },
    /// `Items<Message>`: the person's unread mail, or with `all` the read too. For a seat, its
    /// new mail, which then joins its turn.
    Inbox {
        all: bool,
        limit: Option<u32>,
    },
    /// `model::AttachedFile`
    Attachment {
        id: AttachmentId,
    },
    /// `Items<Message>` that wait for the person's answer.
    Waiting,
    /// `Done`: marks one conversation read, or all in scope.
    MarkRead {
        conversation: Option<ConversationId>,
    },
    /// `Done`: takes a message that needs no answer out of `Waiting`.
    Dismiss {
        id: MessageId,
    },
    /// `Items<Message>` that nobody will read, each with its `reason`.
    DeadLetters {
        limit: Option<u32>,
    },
    /// `Sent`: puts a dead letter back in its mailbox, or in that of `to`.
    Forward {
        id: MessageId,
        to: Option<String>,
    },
    /// `Items<Conversation>`, by last activity.
    Conversations {
        limit: Option<u32>,
    },
    /// `Conversation`
    Conversation {
        id: ConversationId,
    },
    /// `Done`: lifts a guard's stop, with a fresh allowance.
    Reopen {
        id: ConversationId,
    },

    /// `Card`. Makes the project if need be.
    CardAdd(CardFields),
    /// `Card`
    CardEdit {
        id: CardId,
        fields: CardFields,
    },
    /// `Card`
    /// Holds the card, and keeps its work.
    CardGiveUp {
        id: CardId,
        why: Option<String>,
    },
    CardMove {
        id: CardId,
        status: CardStatus,
        note: Option<String>,
    },
    /// `Card`
    CardNote {
        id: CardId,
        text: String,
    },
    /// `Card`
    CardCancel {
        id: CardId,
    },
    /// `Card`
    CardRetry {
        id: CardId,
        accept_gate_change: bool,
    },
    /// `Card`: a new card that undoes this one through the gate.
    CardRevert {
        id: CardId,
    },
    /// `Card`
    Card {
        id: CardId,
    },
    /// `Transcript`: the card's change as a unified diff.
    CardDiff {
        id: CardId,
    },
    /// `Comparison`: the card's tries, each with its diff.
    CardCompare {
        id: CardId,
    },
    /// `Card`. `attempt` is a try's number or its seat.
    CardPick {
        id: CardId,
        attempt: String,
        why: Option<String>,
    },
    /// `Items<Card>`
    Cards {
        limit: Option<u32>,
    },
    /// `Board`: now, or as it stood after `at`. `filter` matches title, seat or `#id`.
    Board {
        at: Option<EventId>,
        filter: Option<String>,
        per_column: u32,
    },
    /// `Items<FlowCard>`: the newest cards below `before`.
    Flow {
        before: Option<CardId>,
        limit: u32,
    },

    /// `Items<Turn>`
    Turns {
        seat: Option<String>,
        limit: Option<u32>,
    },
    /// `Done`: a `command` seat adds usage to its running turn.
    Report {
        cost: Option<Money>,
        tokens: Option<Tokens>,
        model: Option<String>,
    },
    /// `Items<Event>`. With `after`, the limit keeps the oldest, so that a follower misses none.
    Events {
        after: Option<EventId>,
        since: Option<Time>,
        notable: bool,
        limit: Option<u32>,
    },
    /// `Items<Hit>`, best first.
    Search {
        query: String,
        limit: u32,
    },

    /// `Spend`
    Spend {
        since: Option<Time>,
        by: Option<SpendBy>,
    },
    /// `GuardSheet`
    Guards,
    /// `GuardSheet`; proposal. Each change is `KEY=VALUE`.
    GuardsSet {
        changes: Vec<String>,
        why: Option<String>,
    },
    /// `Items<model::Price>`
    Prices,
    /// `model::Price`; proposal.
    PriceSet {
        price: Price,
        why: Option<String>,
    },
    /// `Items<Approval>`: the pending ones, or with `all` the decided too.
    Approvals {
        all: bool,
        limit: Option<u32>,
    },
    /// `Approval`
    Decide {
        id: ApprovalId,
        yes: bool,
    },

    /// `advisor::Advice`
    Advise {
        packages: Vec<advisor::Package>,
        horizon: Option<advisor::Horizon>,
    },
    /// `Items<PoolPlan>`
    Profile,
    /// `Items<PoolPlan>`. Each change is `POOL=PLAN`.
    ProfileSet {
        changes: Vec<String>,
    },
    /// `Items<advisor::Candidate>`, the most capable last.
    Scores,
    /// `Done`. `from` is a base URL or an absolute path.
    ScoresRefresh {
        from: Option<String>,
    },
    /// `Delegated`
    Scrooge {
        prompt: String,
        task: Option<String>,
        difficulty: Option<Difficulty>,
    },
    /// `Savings`
    Savings,

    /// Guests and handoffs.
    Session(SessionCommand),

    /// `Lesson`. A scope is `global`, `project`, or a seat, CLI or model.
    LessonAdd {
        text: String,
        scope: Option<String>,
    },
    /// `Lesson`
    LessonEdit {
        id: LessonId,
        text: String,
    },
    /// `Lesson`
    LessonRetire {
        id: LessonId,
    },
    /// `Items<Lesson>`
    Lessons {
        retired: bool,
    },
    /// `Learning`
    Learning,
    /// `Duty`
    Duty,
    /// `Duty`
    DutyUp {
        seat: Option<String>,
    },
    /// `Duty`
    DutyDown,

    Provider(ProviderCommand),
    /// As its variant says.
    Access(AccessCommand),
    /// As its variant says.
    Paperwork(Paperwork),
    /// As its variant says.
    Moving(Moving),
    /// As its variant says.
    Staff(StaffCommand),
    /// As its variant says.
    Review(ReviewCommand),
    /// As its variant says.
    Forge(ForgeCommand),
    /// As its variant says.
    Tickets(TicketCommand),
    /// As its variant says.
    Schedule(ScheduleCommand),
    /// `Phone`
    Phone(PhoneCommand),
    /// `Digest`: by default, since the person's last absence from the screen began.
    Digest {
        since: Option<Time>,
    },

    /// `Done`
    SecretSet {
        name: String,
        value: String,
    },
    /// `Items<Secret>`
    Secrets,
    /// `Done`
    SecretsMigrate,
}

impl Command {
    /// It changes nothing, so it is answered outside any transaction, once scheduling has settled.
    pub fn is_query(&self, caller: Caller) -> bool {
        use Command::*;
        match self {
            Session(command) => command.is_query(),
            Inbox { .. } => caller == Caller::Person,
            Paperwork(command) => command.is_query(),
            Moving(command) => command.is_query(),
            Staff(command) => command.is_query(),
            Review(command) => command.is_query(),
            Forge(command) => command.is_query(),
            Tickets(command) => command.is_query(),
            Status
            | Whoami
            | Access(AccessCommand::Show)
            | Peers
            | Attachment { .. }
            | Messages { .. }
            | Approvals { .. }
            | Logs { .. }
            | Waiting
            | DeadLetters { .. }
            | Conversations { .. }
            | Conversation { .. }
            | Secrets
            | Schedule(ScheduleCommand::List)
            | Phone(PhoneCommand::Show)
            | Digest { .. }
            | Upkeep(super::Upkeep::Health | super::Upkeep::RequireIdle)
            | Quit => true,
            other => matches!(other.right(), Right::Observe | Right::Read),
        }
    }

    /// In a checkout with no project, it makes one on the spot.
    pub fn may_make_project(&self) -> bool {
        use Command::*;
        matches!(self, Init { .. } | Run { .. } | Session(SessionCommand::Goal { .. }) | CardAdd(_))
            || matches!(self, Schedule(ScheduleCommand::Add(_)))
            || matches!(self, Crew { change: change @ CrewChange::Up { .. }, .. } if !change.is_of_assistant())
    }

    /// The one table of who may send what.
    pub fn right(&self) -> Right {
        use Command::*;
        match self {
            Status | Whoami | Peers | Send(_) | Inbox { .. } | Messages { .. } | Report { .. } => Right::Talk,
            Session(command) => command.right(),
            Attachment { .. } => Right::Talk,
            Ask { .. } => Right::Ask,
            Access(command) => command.right(),
            Paperwork(command) => command.right(),
            Staff(command) => command.right(),
            Review(command) => command.right(),
            Forge(command) => command.right(),
            Tickets(command) => command.right(),
            Why { .. }
            | Project
            | Projects { .. }
            | Clients { .. }
            | Seats { .. }
            | Turns { .. }
            | Spend { .. }
            | Guards
            | Prices
            | Profile
            | Scores
            | Savings
            | Duty
            | Events { .. } => Right::Observe,
            Card { .. }
            | CardDiff { .. }
            | CardCompare { .. }
            | Cards { .. }
            | Board { .. }
            | Flow { .. }
            | Goals { .. }
            | Goal { .. }
            | Diff { .. }
            | Advise { .. }
            | Lessons { .. }
            | Learning
            | Search { .. } => Right::Read,
            CardPick { .. } => Right::Review,
            Scrooge { .. } => Right::Scrooge,
            LessonAdd { .. } => Right::Teach,
            CardAdd(_) | CardMove { .. } | CardGiveUp { .. } | CardNote { .. } => Right::WriteCards,
            CardEdit { .. } | CardCancel { .. } | CardRetry { .. } | ProposeGate { .. } => Right::Lead,
            WorkerAdd { .. } | WorkerRetire { .. } => Right::Delegate,
            Merge { .. } => Right::Propose,
            Init { .. } | Crew { .. } | GuardsSet { .. } | PriceSet { .. } | Approvals { .. } => {
                Right::Configure
            }
            Upkeep(super::Upkeep::Health) => Right::Assist,
            Quit
            | Upkeep(_)
            | Kill
            | Resume
            | Archive { .. }
            | Gc
            | DownAll
            | Moving(_)
            | Schedule(_)
            | Phone(_)
            | Digest { .. }
            | Run { .. }
            | GoalCancel { .. }
            | GoalDrop { .. }
            | Stop { .. }
            | Logs { .. }
            | Waiting
            | MarkRead { .. }
            | Dismiss { .. }
            | DeadLetters { .. }
            | Forward { .. }
            | Conversations { .. }
            | Conversation { .. }
            | Reopen { .. }
            | CardRevert { .. }
            | Decide { .. }
            | ProfileSet { .. }
            | ScoresRefresh { .. }
            | LessonEdit { .. }
            | LessonRetire { .. }
            | DutyUp { .. }
            | DutyDown
            | Provider(_)
            | SecretSet { .. }
            | Secrets
            | SecretsMigrate => Right::Person,
        }
    }
}
