//! Orders and reports about gates, reviews, attempts and lanes.

use trantor_workspace::{Hook, Job};

use super::*;

pub struct AttemptOrder {
    pub landing: LandingId,
    pub lane: Lane,
    pub task: AttemptTask,
}

pub enum AttemptTask {
    Compare(Vec<Survivor>),
    Adopt { card: CardId, attempt: CardId, work: String },
}

pub struct Survivor {
    pub id: CardId,
    pub number: u32,
    pub job: Job,
    /// `None` if the gate gives no census.
    pub new_tests: Option<Vec<String>>,
}

#[derive(Clone)]
pub enum AttemptNews {
    Compared(Vec<Compared>),
    Adopted,
}

#[derive(Clone)]
pub struct Compared {
    pub id: CardId,
    pub cross_runs: Vec<CrossRun>,
    pub diff: String,
}

#[derive(Clone)]
pub enum GateNews {
    FirstRun {
        project: Name,
        run: FirstRun,
        /// Ignored files that the gate needs, and that hold no secret.
        needed: Vec<String>,
        /// The output, if no other message will bring it to the person.
        untold: Option<String>,
    },
    Line(LineNews),
    /// Its conflicts in these files needed no seat.
    Resolved {
        landing: LandingId,
        files: Vec<String>,
    },
    /// What the gate showed about a card. Its verdict follows.
    Proof {
        landing: LandingId,
        proof: Proof,
    },
    /// A card passed, and changes these files and `more` outside the gate's folder.
    Uncovered {
        card: CardId,
        files: Vec<String>,
        more: usize,
    },
}

/// A project with what waits in each of its lanes.
#[derive(Clone)]
pub struct Lanes {
    pub project: Project,
    /// By base branch. The current base is always there.
    pub waiting: BTreeMap<String, Vec<LandedCard>>,
    pub displaced: Vec<LaneCard>,
    /// The waiting cards that the person sent back, and whose follow-up has not landed.
    pub sent_back: Vec<CardId>,
    /// By base branch, the displaced card that is next to land, if any can.
    pub landing_again: BTreeMap<String, CardId>,
}

#[derive(Clone)]
pub enum LaneReport {
    /// Answered with `Step::Lanes`: those of one project, or of every project that has a checkout.
    Which(Option<Name>),
    /// Answered with what deserves a look in these cards.
    Concerns(Vec<CardId>),
    /// A goal is about to be given while `base` is checked out.
    Follow { project: Name, base: String },
    /// The base has these cards, as they are or as copies.
    Taken { project: Name, base: String, replay: Replay },
    /// The lane must be built again, whether or not any work is about to start.
    Outdated { project: Name, base: String },
    /// The person wants to merge, and so waits for the displaced cards.
    Wanted(Name),
    /// These branches hold what the person committed on a branch of Trantor's.
    Moved { project: Name, branches: Vec<String> },
}

impl Lanes {
    /// Whether the person has yet to take a card that landed.
    pub fn holds(&self, card: CardId) -> bool {
        self.waiting.values().flatten().any(|one| one.id == card)
            || self.displaced.iter().any(|one| one.id == card)
    }
}

/// What a gate says before its verdict.
#[derive(Clone)]
pub enum LineNews {
    /// The next card can be built on `candidate`.
    Built {
        landing: LandingId,
        candidate: String,
    },
    /// It was red, and runs again before it is blamed.
    Faltered {
        landing: LandingId,
    },
    Capacity {
        project: Name,
        capacity: Capacity,
    },
    /// Its gates run on this machine until the host is tried again.
    HostSetAside {
        project: Name,
        host: Host,
        cause: String,
    },
    /// How the runs on one tree went for tests that are flaky.
    Flaky {
        project: Name,
        counts: Vec<FlakyCount>,
    },
}

/// Why a candidate does not land yet, whatever its gate says.
#[derive(Clone)]
pub enum Objection {
    Slop(Vec<view::review::Finding>),
    /// A linter gives a verdict on the tip, and none with the card's change.
    BreaksLinter {
        command: String,
        output: String,
    },
    LostTests(Vec<LostTest>),
    /// They fail only sometimes, and never without the card.
    FlakyTests(Vec<FailedTest>),
    /// It had to bring a test that fails without its code.
    MissingTest,
    /// It needs a verdict on this diff.
    Unreviewed {
        diff: String,
    },
    /// A hook of the repository refuses it. `message` is the commit's.
    Hook {
        hook: Hook,
        output: String,
        message: String,
    },
    /// Each with its size.
    LargeFiles(Vec<(String, u64)>),
    /// It sets submodules to commits that only a seat has.
    Submodules(Vec<SubmoduleEdit>),
    /// Git ignores source files that its seat wrote. `gate_output` is that of a red gate.
    Ignored {
        files: Vec<String>,
        gate_output: Option<String>,
    },
}

impl Objection {
    pub fn landing_state(&self) -> LandingState {
        match self {
            Self::Slop(_)
            | Self::Hook { .. }
            | Self::LargeFiles(_)
            | Self::LostTests(_)
            | Self::FlakyTests(_)
            | Self::MissingTest => LandingState::Rejected,
            _ => LandingState::Withdrawn,
        }
    }
}

/// What the gate needs to prove a card.
#[derive(Default)]
pub struct ProofOrder {
    pub needs_test: bool,
    /// The last proof of the same work, and the doubts about it that have been accepted.
    pub earlier: Option<Proof>,
    pub accepted: BTreeSet<Doubt>,
    /// Deleted tests that its seat has been told of. If they are still gone, it means them to be.
    pub warned_about: BTreeSet<String>,
}
