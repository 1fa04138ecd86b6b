//! What the gate showed about a card, and what of that needs a second opinion or a look.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::*;

/// How many tests a sentence names.
const MOST_NAMED: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// The commit that the card was tested on top of.
    pub tip: String,
    /// The gate was green, no test was lost, and a test that was asked for is there.
    pub passed: bool,
    /// How many ran. `None` with no census.
    pub tests: Option<usize>,
    pub skipped: usize,
    pub added: Vec<String>,
    /// They fail without the card's code, and pass with it.
    pub red_to_green: Vec<String>,
    /// As the tip has them, they do not pass on the card's code. With no census, their files.
    pub changed: Vec<String>,
    /// They went with the code that they tested, or the person let them go.
    pub removed: Vec<String>,
    pub lost: Vec<LostTest>,
    /// They failed and then passed on the same files. An empty name is the whole gate.
    pub flaky: Vec<String>,
    /// Those of a red gate, or else those of `changed`.
    pub failures: Vec<FailedTest>,
    pub deleted: Option<Deletion>,
    /// Files of the product that now ask whether a test is running, or change the runner.
    pub runner_aware: Vec<String>,
    /// The card had to bring a test that goes from red to green.
    pub needs_test: bool,
    /// Who accepted `changed` and `deleted`.
    pub accepted_by: Option<Address>,
    pub not_checked: Vec<Unchecked>,
    /// The gate's whole output.
    pub log: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FailedTest {
    pub name: String,
    pub message: String,
}

/// A test that ran on the tip, and that a green gate on the card does not account for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LostTest {
    pub name: String,
    pub how: TestLoss,
}

text_enum! {
    TestLoss {
        Deleted = "deleted",
        Skipped = "skipped",
        NeverRan = "never_ran",
        /// It failed, and the gate exited with 0 all the same.
        Failed = "failed",
    }
}

/// A large share of the tree that a card deletes or empties.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Deletion {
    pub files: usize,
    pub of: usize,
}

text_enum! {
    Unchecked {
        /// The project has no gate.
        Gate = "gate",
        /// The runner did not say which tests ran.
        Census = "census",
        /// It did for the card, and not for the tip.
        TipCensus = "tip_census",
        /// Some of the tip's tests cannot be built with the card's code.
        OldTests = "old_tests",
        /// Some new tests cannot be built without the card's code.
        NewTests = "new_tests",
    }
}

/// What someone other than the card's author must accept. Stored as JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    ChangedTest(String),
    Deletion,
    RunnerAware(String),
    /// A test was asked for, and whether the new ones fail without the code cannot be seen.
    UnbuiltTest,
}

/// What deserves a look before a merge, though it has landed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "kind")]
pub enum Concern {
    Changed { tests: Vec<String>, accepted_by: Option<Address> },
    Removed { tests: Vec<String> },
    RunnerAware { files: Vec<String>, accepted_by: Option<Address> },
    Deleted { deleted: Deletion, accepted_by: Option<Address> },
}

text_enum! {
    /// A proof in one word, for the Board.
    ProofMark {
        /// A test went from red to green.
        Proven = "proven",
        /// The tests ran, and none was lost or changed.
        Counted = "counted",
        Concern = "concern",
        /// Only the gate's exit status is known.
        Uncounted = "uncounted",
    }
}

/// A card's latest proof.
#[derive(Clone, Debug)]
pub struct CardProof {
    pub id: CardId,
    /// The commit that was handed in. `accepted` holds for no other.
    pub work: String,
    pub proof: Proof,
    pub accepted: BTreeSet<Doubt>,
    pub accepted_by: Option<Address>,
}

impl Doubt {
    pub fn rule(&self) -> SlopRule {
        match self {
            Self::ChangedTest(_) | Self::RunnerAware(_) => SlopRule::ChangedTest,
            Self::Deletion => SlopRule::MassDeletion,
            Self::UnbuiltTest => SlopRule::MissingTest,
        }
    }
}

impl TestLoss {
    pub fn rule(self) -> SlopRule {
        if self == Self::Skipped { SlopRule::SkippedTest } else { SlopRule::DeletedTest }
    }
}

impl Proof {
    pub fn doubts(&self) -> BTreeSet<Doubt> {
        let mut doubts: BTreeSet<_> = self.changed.iter().cloned().map(Doubt::ChangedTest).collect();
        doubts.extend(self.runner_aware.iter().cloned().map(Doubt::RunnerAware));
        doubts.extend(self.deleted.map(|_| Doubt::Deletion));
        doubts.extend(
            (self.needs_test && self.red_to_green.is_empty() && !self.lacks_test())
                .then_some(Doubt::UnbuiltTest),
        );
        doubts.retain(|_| self.passed);
        doubts
    }

    /// Those that nobody has accepted, and whose rule is not turned `off`.
    pub fn open_doubts(&self, accepted: &BTreeSet<Doubt>, off: &[SlopRule]) -> BTreeSet<Doubt> {
        let mut doubts = self.doubts();
        doubts.retain(|doubt| !accepted.contains(doubt) && !off.contains(&doubt.rule()));
        doubts
    }

    /// A test was asked for, and none was seen to fail without the card's code.
    pub fn lacks_test(&self) -> bool {
        self.needs_test && self.red_to_green.is_empty() && !self.not_checked.contains(&Unchecked::NewTests)
    }

    pub fn concerns(&self) -> Vec<Concern> {
        let (changed, removed, by) = (self.changed.clone(), self.removed.clone(), &self.accepted_by);
        let concerns = [
            (!changed.is_empty()).then(|| Concern::Changed { tests: changed, accepted_by: by.clone() }),
            (!removed.is_empty()).then_some(Concern::Removed { tests: removed }),
            (!self.runner_aware.is_empty())
                .then(|| Concern::RunnerAware { files: self.runner_aware.clone(), accepted_by: by.clone() }),
            self.deleted.map(|deleted| Concern::Deleted { deleted, accepted_by: by.clone() }),
        ];
        concerns.into_iter().flatten().collect()
    }

    /// `None` unless it passed a gate.
    pub fn mark(&self) -> Option<ProofMark> {
        Some(match self.tests {
            _ if !self.passed => return None,
            _ if !self.concerns().is_empty() => ProofMark::Concern,
            _ if self.not_checked.contains(&Unchecked::Gate) => return None,
            _ if !self.red_to_green.is_empty() => ProofMark::Proven,
            None | Some(0) => ProofMark::Uncounted,
            Some(_) => ProofMark::Counted,
        })
    }

    /// One line of counts, with no name in it.
    pub fn summary(&self) -> String {
        let mut parts = vec![match self.tests {
            None if self.not_checked.contains(&Unchecked::Gate) => "no gate".to_owned(),
            None => "no census of tests".to_owned(),
            Some(1) => "1 test ran".to_owned(),
            Some(count) => format!("{count} tests ran"),
        }];
        let counts = [
            (self.skipped, "skipped"),
            (self.added.len(), "added"),
            (self.red_to_green.len(), "red to green"),
            (self.changed.len(), "changed"),
            (self.removed.len(), "removed"),
            (self.lost.len(), "lost"),
        ];
        parts.extend(
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")),
        );
        parts.join(", ")
    }
}

/// The summary, then a line for each thing that it counts.
impl fmt::Display for Proof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        let failed = self.failures.iter().filter(|_| self.changed.is_empty());
        let lists = [
            ("failed", name_some(failed.map(|test| &test.name))),
            ("lost", name_some(&self.lost)),
            (
                "flaky",
                name_some(self.flaky.iter().map(|name| if name.is_empty() { "the gate" } else { name })),
            ),
            ("added", name_some(&self.added)),
            ("red to green", name_some(&self.red_to_green)),
        ];
        for (label, names) in lists.iter().filter(|(_, names)| !names.is_empty()) {
            write!(f, "\n{label}: {names}")?;
        }
        self.concerns().iter().try_for_each(|concern| write!(f, "\n{concern}"))?;
        self.not_checked.iter().try_for_each(|what| write!(f, "\nnot checked: {}", what.in_words()))
    }
}

impl Unchecked {
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Gate => "anything, since the project has no gate",
            Self::Census => "which tests ran, since the gate's runner gives no census",
            Self::TipCensus => "whether a test was lost, since the tip gave no census",
            Self::OldTests => "old tests that cannot be built with the new code",
            Self::NewTests => "new tests that cannot be built without the new code",
        }
    }
}

impl fmt::Display for LostTest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let how = match self.how {
            TestLoss::Deleted => "is deleted",
            TestLoss::Skipped => "is skipped",
            TestLoss::NeverRan => "never ran",
            TestLoss::Failed => "failed",
        };
        write!(f, "{} {how}", self.name)
    }
}

impl fmt::Display for Concern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let by = |by: &Option<Address>| match by {
            None => "not accepted yet".to_owned(),
            Some(Address::Human) => "accepted by the person".to_owned(),
            Some(seat) => format!("accepted by {seat}"),
        };
        match self {
            Self::Changed { tests, accepted_by } => {
                write!(f, "changes what tests expect ({}): {}", by(accepted_by), name_some(tests))
            }
            Self::RunnerAware { files, accepted_by } => {
                write!(f, "makes code depend on the test runner ({}): {}", by(accepted_by), name_some(files))
            }
            Self::Removed { tests } => write!(f, "removes tests: {}", name_some(tests)),
            Self::Deleted { deleted: Deletion { files, of }, accepted_by } => {
                write!(f, "deletes {files} of {of} files ({})", by(accepted_by))
            }
        }
    }
}

/// The first few on one line, and how many more there are.
pub fn name_some<T: fmt::Display>(names: impl IntoIterator<Item = T>) -> String {
    let mut names = names.into_iter();
    let first: Vec<_> =
        names.by_ref().take(MOST_NAMED).map(|name| text::headline(&name.to_string(), 160)).collect();
    match names.count() {
        0 => first.join(", "),
        more => format!("{} (+{more})", first.join(", ")),
    }
}
