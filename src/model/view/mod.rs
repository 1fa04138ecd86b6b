//! The answers to commands, exactly as `--json` prints them.
//!
//! Programs depend on these fields: add to them, and never rename or remove one.
//! A reason comes twice: as an English sentence, and as the `hold`, `pause` or `wait` that the screen translates.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::*;

macro_rules! views {
    ($($item:item)+) => { $(#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)] $item)+ };
}

mod access;
mod advice;
mod attempts;
mod away;
mod briefs;
mod changes;
pub mod forge;
mod goal;
mod health;
mod lanes;
mod line;
mod moving;
mod proof;
mod providers;
pub mod review;
pub mod roles;
pub mod tickets;

pub use access::*;
pub use advice::{Delegated, Duty, Learning, Lesson, PoolPlan, Receipt, Reliability, Saving, Savings, Tally};
pub use attempts::{Attempt, ComparedAttempt, Comparison, Contest};
pub use away::{Digest, LastRun, Needed, Phone, Schedule, Stalled};
pub use briefs::{Contract, Contracts, Disposition, Outline, Phase, Verification};
pub use changes::*;
pub use goal::*;
pub use health::{Health, Service};
pub use lanes::{Commit, Diff, Lane, Merged, landing_again};
pub use line::*;
pub use moving::Imported;
pub use proof::*;
pub use providers::{Model, Models, Provider};

views! {
    /// Oldest first.
    pub struct Items<T> {
        pub items: Vec<T>,
        pub truncated: bool,
    }

    /// What happened, in a sentence.
    pub struct Done {
        pub message: String,
    }

    /// The answer to a seat whose command needs the person's yes.
    pub struct Proposed {
        pub proposed: bool,
        /// The approval's id.
        pub id: ApprovalId,
        pub message: String,
    }

    /// Spending over some turns, API-equivalent.
    #[derive(Copy, Default)]
    pub struct Cost {
        /// `None` when there were turns and nothing is known of their cost.
        pub cost_usd: Option<Money>,
        /// Turns whose cost is missing in whole or in part; above zero, `cost_usd` is a floor.
        pub unknown_turns: i64,
        pub turns: i64,
    }

    pub struct Status {
        pub pid: u32,
        pub version: String,
        pub killed: bool,
        /// The promises of the sandbox that cannot be kept where seats run.
        #[serde(default)]
        pub shortfalls: Vec<Shortfall>,
        pub inbox: i64,
        pub approvals: i64,
        pub waiting: i64,
        /// A turn, gate or landing in scope is running, due or in backoff.
        pub busy: bool,
        pub running: i64,
        /// The projects whose merge queue is paused.
        #[serde(default)]
        pub paused: Vec<Name>,
        /// The last 24 hours.
        pub day: Cost,
        /// The client nearest to its daily ceiling.
        pub closest: Option<Ceiling>,
        pub plans: Vec<Plan>,
        pub last_event: EventId,
        /// How many cards are held.
        #[serde(default)]
        pub held: i64,
        /// The version that starts once the running turns and gates have ended.
        #[serde(default)]
        pub upgrading: Option<String>,
    }

    /// One rolling window of a subscription.
    pub struct Plan {
        pub pool: String,
        pub minutes: i64,
        pub used_percent: Option<f64>,
        pub resets_at: Option<Time>,
        /// The CLI reported nothing current, and `cost_usd` is this ledger's total for the window.
        pub estimate: bool,
        pub cost_usd: Option<Money>,
    }

    pub struct Identity {
        pub address: Address,
        pub role: Option<Role>,
        pub client: Option<Name>,
        pub project: Option<Name>,
        pub card: Option<CardId>,
        pub rights: Vec<Right>,
    }

    pub struct Obstacle {
        /// Empty if it is the goal's own.
        pub cards: Vec<CardId>,
        pub text: String,
        pub wait: Wait,
    }

    pub struct Why {
        pub reason: String,
        pub wait: Wait,
    }

    pub struct Client {
        pub id: Name,
        pub archived: bool,
    }

    pub struct Project {
        pub id: Name,
        pub client: Name,
        /// Where cards land.
        pub branch: String,
        pub base: String,
        /// Goals build on `base` whatever is checked out.
        #[serde(default)]
        pub base_fixed: bool,
        /// How many landed cards `base` lacks.
        #[serde(default)]
        pub unmerged: i64,
        pub root: PathBuf,
        pub gate: Option<String>,
        /// Where the gate runs, from the top of the checkout.
        #[serde(default)]
        pub gate_folder: String,
        /// Ignored files of which every worktree gets a copy.
        #[serde(default)]
        pub provided: Vec<String>,
        pub setup: Option<String>,
        pub preview: Option<String>,
        pub gate_seconds: i64,
        #[serde(default)]
        pub gate_slots: GateSlots,
        /// Empty for a role that may not read content.
        #[serde(default)]
        pub flaky: Vec<FlakyRate>,
        pub workers: bool,
        /// Why the merge queue is not moving.
        pub paused: Option<String>,
        pub pause: Option<Pause>,
        pub brief: Option<String>,
        /// How many claims nobody has verified yet.
        #[serde(default)]
        pub unverified: usize,
        /// The gate fails on the tip.
        pub red: bool,
        pub archived: bool,
    }

    pub struct Collected {
        pub freed: Vec<String>,
        /// Each with the reason.
        pub kept: Vec<String>,
    }

    pub struct Goal {
        pub id: GoalId,
        #[serde(default)]
        pub base: String,
        pub project: Name,
        pub text: String,
        #[serde(default)]
        pub attachments: Vec<Attachment>,
        pub state: GoalState,
        pub lead: Address,
        pub conversation: ConversationId,
        pub branch: String,
        /// Every project that it builds in, in the order in which to merge them.
        #[serde(default)]
        pub projects: Vec<GoalPart>,
        pub cards: Vec<Card>,
        #[serde(flatten)]
        pub cost: Cost,
        /// The routing and the estimate that its plan was shown with.
        pub advice: Option<advisor::Advice>,
        #[serde(default)]
        pub time: GoalTime,
        /// What its cards have cost, which is what the estimate is of.
        pub actual: Ledger,
        /// The lead's latest word: the plan, then the closing report.
        pub report: Option<String>,
        /// The approval that its plan waits for.
        pub approval: Option<ApprovalId>,
        /// Something of it is running, due or in backoff.
        pub moving: bool,
        /// Why it failed or cannot move, each with the way on.
        pub reasons: Vec<String>,
        /// What the person should know at the start, such as uncommitted changes left out.
        pub notes: Vec<String>,
        pub created_at: Time,
        /// `reasons`, with one entry for all the cards that wait for the same thing.
        #[serde(default)]
        pub obstacles: Vec<Obstacle>,
        /// While its plan waits: what its cards must pass, and what else a yes would set or open.
        #[serde(default)]
        pub terms: Vec<String>,
    }

    /// The result of `up`, `down` or `swap`. `verified` is false after a no-show or a failed preflight.
    #[derive(Default)]
    pub struct Crew {
        pub verified: bool,
        pub seats: Vec<Seat>,
        pub no_shows: Vec<NoShow>,
        #[serde(default)]
        pub preflight_failed: bool,
        pub notes: Vec<String>,
    }

    pub struct NoShow {
        pub seat: String,
        pub reason: String,
    }

    pub struct Seat {
        pub id: SeatId,
        pub address: Address,
        pub role: Role,
        pub driver: Driver,
        pub state: SeatState,
        pub worktree: Option<PathBuf>,
        pub client: Name,
        pub project: Option<Name>,
        pub model: Option<String>,
        /// The quota pool that it draws on.
        pub pool: String,
        pub billing: Billing,
        pub card: Option<CardId>,
        /// The conversation of its running turn.
        pub conversation: Option<ConversationId>,
        /// Messages in its mailbox.
        pub mail: i64,
        pub taken_over: bool,
        /// A session that the person opened.
        pub guest: bool,
        /// Why it is waiting, in error or down.
        pub reason: Option<String>,
        pub wait: Option<Wait>,
        /// What it says that it is doing.
        pub status: Option<String>,
        pub creator: Option<Address>,
        pub archived: bool,
    }

    pub struct Transcript {
        pub text: String,
    }

    pub struct Sent {
        pub id: MessageId,
        pub conversation: ConversationId,
        /// Why it is stored and will not be read for now.
        pub held: Option<String>,
        /// Its key was used before for another letter, so this one was not stored.
        pub warning: Option<String>,
        /// It goes into its recipient's running turn.
        #[serde(default)]
        pub steers: bool,
    }

    pub struct Message {
        pub id: MessageId,
        pub conversation: ConversationId,
        pub project: Option<Name>,
        pub from: Address,
        pub to: Address,
        pub kind: MessageKind,
        pub text: String,
        #[serde(default)]
        pub attachments: Vec<Attachment>,
        pub state: MessageState,
        /// Why it is dead or held.
        pub reason: Option<String>,
        pub wait: Option<Wait>,
        pub unread: bool,
        pub awaits_answer: bool,
        /// The answers that a waiting question offers. Its text lists them too.
        #[serde(default)]
        pub choices: Vec<String>,
        pub at: Time,
    }

    pub struct Conversation {
        pub id: ConversationId,
        pub client: Name,
        pub project: Option<Name>,
        pub title: String,
        /// Whom the person would write to here.
        pub seat: Option<Address>,
        pub card: Option<CardId>,
        pub goal: Option<GoalId>,
        pub hops: i64,
        #[serde(flatten)]
        pub cost: Cost,
        pub tokens: Tokens,
        /// The guard that closed it.
        pub stopped: Option<Guard>,
        pub unread: i64,
        pub updated_at: Time,
    }

    pub struct Card {
        pub id: CardId,
        pub project: Name,
        pub title: String,
        /// Empty, like `attachments` and `log`, on a `Board`.
        pub body: String,
        #[serde(default)]
        pub attachments: Vec<Attachment>,
        pub status: CardStatus,
        pub held: Option<String>,
        pub hold: Option<Hold>,
        pub seat: Option<Address>,
        pub seat_state: Option<SeatState>,
        pub model: Option<String>,
        pub pool: Option<String>,
        pub difficulty: Option<Difficulty>,
        pub bounces: i64,
        /// Its last hand-in bounced and none has passed since.
        pub red: bool,
        /// It has passed its gate, and waits for a reviewer's verdict or the person's.
        #[serde(default)]
        pub in_review: bool,
        /// Set while it is in the merge queue.
        #[serde(default)]
        pub line: Option<InLine>,
        /// What its last gate showed. `None` before that, and on a `Board`.
        #[serde(default)]
        pub proof: Option<Proof>,
        #[serde(default)]
        pub proof_mark: Option<ProofMark>,
        /// It lands only with a test that fails without its code.
        #[serde(default)]
        pub needs_test: bool,
        /// It landed, or would land, with no gate.
        pub ungated: bool,
        /// Set if it only shows what a guest does by itself.
        pub mirror: Option<MirrorKind>,
        /// Set if it reaches the base branch by a merge request.
        pub request: Option<forge::Request>,
        /// Set while several seats are to build it and no try is chosen.
        pub contest: Option<Contest>,
        #[serde(default)]
        pub attempts: Vec<Attempt>,
        /// Set if it is only one try of that card.
        pub attempt_of: Option<CardId>,
        pub commit: Option<String>,
        pub goal: Option<GoalId>,
        pub conversation: ConversationId,
        pub after: Vec<CardId>,
        /// Those of `after` that have not landed.
        pub blocked_by: Vec<CardId>,
        pub dependants: Vec<CardId>,
        #[serde(default)]
        pub checklist: Vec<ChecklistItem>,
        pub drill: Option<String>,
        pub phase: Option<Phase>,
        /// Open claims made while it was built. Empty on a `Board`.
        #[serde(default)]
        pub unverified: Vec<Verification>,
        #[serde(flatten)]
        pub cost: Cost,
        pub log: Vec<LogLine>,
        pub created_at: Time,
        pub updated_at: Time,
        /// Its commit is in the base branch.
        #[serde(default)]
        pub merged: bool,
        /// The open card that mends this one, which the person sent back after it had landed.
        #[serde(default)]
        pub sent_back: Option<CardId>,
        /// When its first turn began.
        #[serde(default)]
        pub started_at: Option<Time>,
    }

    pub struct LogLine {
        pub at: Time,
        pub by: Address,
        pub kind: LogKind,
        pub text: String,
    }

    /// One column for each of `CardStatus::ALL`.
    pub struct Board {
        pub columns: Vec<Column>,
    }

    /// `cards` holds the newest of `count`, oldest first.
    pub struct Column {
        pub status: CardStatus,
        pub count: i64,
        pub cards: Vec<Card>,
    }

    pub struct FlowCard {
        pub id: CardId,
        pub project: Name,
        pub title: String,
        pub seat: Option<Address>,
        pub after: Vec<CardId>,
        pub phase: Option<Phase>,
        /// Each lasts until the next begins; the last is the card's present status.
        pub spans: Vec<Span>,
    }

    pub struct Span {
        pub status: CardStatus,
        pub from: Time,
    }

    pub struct Turn {
        pub id: TurnId,
        pub seat: Address,
        pub conversation: ConversationId,
        pub card: Option<CardId>,
        pub outcome: Outcome,
        pub failure: Option<Failure>,
        pub reason: Option<String>,
        pub model: Option<String>,
        pub billing: Billing,
        pub cost_usd: Option<Money>,
        /// What left a pocket: nothing on a plan, and unknown when the billing is.
        pub real_usd: Option<Money>,
        /// `cost_usd` is only a floor.
        pub partial: bool,
        pub input_tokens: Option<i64>,
        pub output_tokens: Option<i64>,
        pub cache_read_tokens: Option<i64>,
        pub cache_write_tokens: Option<i64>,
        pub started_at: Time,
        pub ended_at: Option<Time>,
    }

    pub struct Event {
        pub id: EventId,
        pub at: Time,
        pub kind: EventKind,
        pub notable: bool,
        pub project: Option<Name>,
        pub seat: Option<Address>,
        pub card: Option<CardId>,
        pub conversation: Option<ConversationId>,
        /// The message that the person was alerted with.
        #[serde(default)]
        pub alert: Option<MessageId>,
        pub text: String,
    }

    pub struct Hit {
        /// Of the message, card or log line, by `kind`.
        pub id: i64,
        /// `message`, `report`, `card` or `note`.
        pub kind: String,
        pub conversation: ConversationId,
        /// The conversation's title.
        pub title: String,
        pub project: Option<Name>,
        pub card: Option<CardId>,
        pub message: Option<MessageId>,
        pub from: Address,
        pub at: Time,
        /// A snippet around the match.
        pub text: String,
        /// Byte ranges of `text` that matched.
        pub highlights: Vec<(usize, usize)>,
    }

    pub struct Spend {
        #[serde(flatten)]
        pub total: Ledger,
        /// By time in order; otherwise dearest first.
        pub groups: Vec<SpendGroup>,
    }

    #[derive(Copy, Default)]
    pub struct Ledger {
        #[serde(flatten)]
        pub cost: Cost,
        /// The part of the cost that was not drawn from a plan.
        pub real_usd: Option<Money>,
        pub tokens: Tokens,
    }

    pub struct SpendGroup {
        /// A name, a card's id, `YYYY-MM-DD` or `YYYY-MM-DDTHH` (UTC); empty for "none".
        pub key: String,
        /// A card's title; for `seat-day`, the day.
        pub label: Option<String>,
        /// Set for `seat-day`.
        pub client: Option<Name>,
        #[serde(flatten)]
        pub ledger: Ledger,
    }

    pub struct GuardSheet {
        #[serde(flatten)]
        pub limits: Guards,
        /// Each limit next to what is nearest to it now.
        pub ceilings: Vec<Ceiling>,
        /// Seats that no cost ceiling can stop mid-turn unless they run `trantor report`.
        pub unmetered: Vec<Address>,
    }

    /// Dollars, turns, hops or minutes, by `guard`.
    pub struct Ceiling {
        pub guard: Guard,
        /// The client, goal, conversation or seat measured.
        pub subject: Option<String>,
        pub used: f64,
        pub limit: Option<f64>,
    }

    pub struct Approval {
        pub id: ApprovalId,
        /// `plan`, `merge`, `guards`, `price`, `project`, `agent`, `tool` or `permission`.
        pub operation: String,
        pub summary: String,
        pub state: ApprovalState,
        pub proposer: Address,
        pub project: Option<Name>,
        pub why: Option<String>,
        pub before: String,
        pub after: String,
        pub diff: Option<String>,
        pub result: Option<String>,
        pub at: Time,
        /// Set for a plan.
        #[serde(default)]
        pub goal: Option<GoalId>,
    }

    /// Never the value.
    pub struct Secret {
        pub name: String,
        /// The layer that wins.
        pub source: String,
        /// Lower layers that hold it too.
        pub shadowed: Vec<String>,
    }
}

impl Goal {
    /// The first of `reasons`.
    pub fn first_wait(&self) -> Option<Wait> {
        self.obstacles.first().and_then(|obstacle| obstacle.each_wait().next())
    }
}

impl Obstacle {
    pub fn each_wait(&self) -> impl Iterator<Item = Wait> {
        let of_cards = self.cards.iter().map(|&card| Wait::OfCard { card, wait: self.wait.clone().into() });
        self.cards.is_empty().then(|| self.wait.clone()).into_iter().chain(of_cards)
    }
}

impl Card {
    /// `2/5`, if it has a checklist.
    pub fn progress(&self) -> Option<String> {
        let ticked = self.checklist.iter().filter(|item| item.done).count();
        (!self.checklist.is_empty()).then(|| format!("{ticked}/{}", self.checklist.len()))
    }
}

impl Ledger {
    /// The real money. A turn of unknown cost may have been billed, so it makes this a floor too.
    pub fn real(&self) -> Cost {
        Cost { cost_usd: self.real_usd, ..self.cost }
    }
}

impl Cost {
    /// For a sentence, in which the `?` of a table would not read.
    pub fn in_words(&self) -> String {
        if self.cost_usd.is_some() { self.to_string() } else { "unknown".to_owned() }
    }
}

/// `$1.20`, `$1.20+` when some turns are missing, or `?`.
impl std::fmt::Display for Cost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&match (self.cost_usd, self.unknown_turns) {
            (None, _) => "?".to_owned(),
            (Some(cost), 0) => cost.to_string(),
            (Some(cost), _) => format!("{cost}+"),
        })
    }
}

impl<T> Items<T> {
    pub fn whole(items: Vec<T>) -> Self {
        Self { items, truncated: false }
    }

    pub fn try_map<U>(self, view: impl FnMut(T) -> Result<U>) -> Result<Items<U>> {
        Ok(Items {
            items: self.items.into_iter().map(view).collect::<Result<_>>()?,
            truncated: self.truncated,
        })
    }
}
