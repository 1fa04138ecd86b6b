//! A card's proof on the screen: its mark, the lines of its story, and what deserves a look.

use ratatui::text::Span;

use super::{DiffText as D, Look, ReviewText as R, T};
use trantor_model::view::CardConcern;
use trantor_model::{Address, Concern, Deletion, Proof, ProofMark, TestLoss, Unchecked, name_some};

impl Look {
    pub fn proof_mark(&self, mark: ProofMark) -> Span<'static> {
        match mark {
            ProofMark::Proven => Span::styled("■", self.theme.good),
            ProofMark::Counted => Span::styled("□", self.theme.good),
            ProofMark::Concern => Span::styled("≠", self.theme.warn.bold()),
            ProofMark::Uncounted => self.dim("?"),
        }
    }

    pub fn proof_badge(&self, mark: ProofMark) -> Span<'static> {
        let word = match mark {
            ProofMark::Proven => R::MarkProven,
            ProofMark::Counted => R::MarkTested,
            ProofMark::Concern => R::MarkConcern,
            ProofMark::Uncounted => R::MarkUncounted,
        };
        let sign = self.proof_mark(mark);
        Span::styled(format!("{} {}", sign.content, self.text(word)), sign.style)
    }

    /// Counts, in part of a line.
    pub fn proof_summary(&self, proof: &Proof) -> String {
        let verdict = match proof.tests {
            _ if !proof.passed => self.text(T::RedGate),
            _ if proof.not_checked.contains(&Unchecked::Gate) => self.text(T::Ungated),
            Some(ran) => self.fill(D::TestCount, &[&ran]),
            None => self.text(D::GatePassed),
        };
        let counts = [(D::AddedCount, proof.added.len()), (D::RedToGreenCount, proof.red_to_green.len())];
        let counts = counts
            .into_iter()
            .filter(|(_, count)| *count > 0)
            .map(|(text, count)| self.fill(text, &[&count]));
        [verdict].into_iter().chain(counts).collect::<Vec<_>>().join(" · ")
    }

    pub fn proof(&self, proof: &Proof) -> String {
        let mut lines = self.test_results(proof);
        lines.extend(proof.concerns().iter().map(|concern| self.concern(concern)));
        lines.extend(proof.log.as_ref().map(|log| self.fill(R::GateLog, &[&log.display()])));
        lines.join("\n")
    }

    /// What ran, and what could not be checked.
    pub fn test_results(&self, proof: &Proof) -> Vec<String> {
        let mut lines =
            Vec::from_iter(proof.tests.map(|ran| self.fill(R::TestsRan, &[&ran, &proof.skipped])));
        let failed = proof.failures.iter().filter(|_| proof.changed.is_empty()).map(|test| &test.name);
        let lost = |how| name_some(proof.lost.iter().filter(|test| test.how == how).map(|test| &test.name));
        let lists = [
            (R::TestsFailed, name_some(failed) + &lost(TestLoss::Failed)),
            (R::TestsDeleted, lost(TestLoss::Deleted)),
            (R::TestsSkipped, lost(TestLoss::Skipped)),
            (R::TestsNeverRan, lost(TestLoss::NeverRan)),
            (R::TestsFlaky, name_some(&proof.flaky)),
            (R::TestsAdded, name_some(&proof.added)),
            (R::TestsRedToGreen, name_some(&proof.red_to_green)),
        ];
        lines.extend(
            lists
                .iter()
                .filter(|(_, names)| !names.is_empty())
                .map(|(text, names)| self.fill(*text, &[names])),
        );
        lines.extend(proof.not_checked.iter().map(|what| {
            self.text(match what {
                Unchecked::Gate => R::NoGate,
                Unchecked::Census => R::NoCensus,
                Unchecked::TipCensus => R::NoTipCensus,
                Unchecked::OldTests => R::OldTestsUnbuilt,
                Unchecked::NewTests => R::NewTestsUnbuilt,
            })
        }));
        lines
    }

    pub fn card_concern(&self, one: &CardConcern) -> String {
        format!("≠ #{} {}", one.card, self.concern(&one.concern))
    }

    fn concern(&self, concern: &Concern) -> String {
        let by = |by: &Option<Address>| match by {
            Some(by) => self.fill(R::AcceptedBy, &[&self.who(by, None)]),
            None => self.text(R::NotAccepted),
        };
        match concern {
            Concern::Changed { tests, accepted_by } => {
                self.fill(R::TestsChanged, &[&by(accepted_by), &name_some(tests)])
            }
            Concern::RunnerAware { files, accepted_by } => {
                self.fill(R::RunnerAware, &[&by(accepted_by), &name_some(files)])
            }
            Concern::Removed { tests } => self.fill(R::TestsRemoved, &[&name_some(tests)]),
            Concern::Deleted { deleted: Deletion { files, of }, accepted_by } => {
                self.fill(R::FilesDeleted, &[files, of, &by(accepted_by)])
            }
        }
    }
}
