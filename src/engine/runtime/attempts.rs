//! The git and gate work for a card's tries: each other's tests, their diffs, and the winner's branch.

use tokio::sync::oneshot;

use super::Runtime;
use super::first_run::gate_spec;
use crate::core::Gated;
use crate::core::{AttemptNews, AttemptOrder, AttemptTask, Compared, Survivor};
use trantor_model::*;
use trantor_term::Tone;
use trantor_workspace::{Candidate, GateRun, Verdict, Workspace};

/// A survivor's work as one commit on the tip.
struct Built<'a> {
    survivor: &'a Survivor,
    commit: String,
    onto: String,
}

enum Crossed {
    NoNewTests,
    Ran(CrossRun),
    Interrupted,
}

impl Runtime {
    /// Dropping the other end of `stopped` ends the gate's processes.
    pub(super) async fn run_attempt_task(&self, order: AttemptOrder, stopped: oneshot::Receiver<()>) {
        let AttemptOrder { landing, lane, task } = order;
        let work = async {
            match &task {
                AttemptTask::Compare(survivors) => self.compare(&lane, survivors).await,
                AttemptTask::Adopt { card, attempt, work } => {
                    let adopted = self.workspace(&lane).adopt_attempt(card.0, attempt.0, work).await;
                    adopted.map(|()| Gated::Attempts(AttemptNews::Adopted))
                }
            }
        };
        let gated = self.while_in_checkout(&lane.project, stopped, work).await;
        self.report_gated(landing, gated).await;
    }

    async fn compare(&self, lane: &Lane, survivors: &[Survivor]) -> trantor_workspace::Result<Gated> {
        let (workspace, mut built, mut compared) = (self.test_workspace(lane), Vec::new(), Vec::new());
        for survivor in survivors {
            match workspace.candidate(survivor.job.clone()).await? {
                Candidate::Ready { commit, onto } => built.push(Built { survivor, commit, onto }),
                // It no longer fits the tip. If it is picked, its seat resolves that.
                Candidate::Conflict { .. } | Candidate::Empty { .. } => {
                    let diff = workspace.card_diff(survivor.id.0, None).await?;
                    compared.push(Compared { id: survivor.id, cross_runs: Vec::new(), diff });
                }
            }
        }
        for code in &built {
            let mut cross_runs = Vec::new();
            for tests in built.iter().filter(|other| other.survivor.id != code.survivor.id) {
                match self.cross(&lane.project, &workspace, code, tests).await? {
                    Crossed::NoNewTests => {}
                    Crossed::Ran(run) => cross_runs.push(run),
                    Crossed::Interrupted => return Ok(Gated::Interrupted),
                }
            }
            let diff = workspace.diff_to_review(&code.onto, &code.commit).await?;
            compared.push(Compared { id: code.survivor.id, cross_runs, diff });
        }
        Ok(Gated::Attempts(AttemptNews::Compared(compared)))
    }

    async fn cross(
        &self,
        project: &Project,
        workspace: &Workspace,
        code: &Built<'_>,
        tests: &Built<'_>,
    ) -> trantor_workspace::Result<Crossed> {
        let (number, names) = (tests.survivor.number, tests.survivor.new_tests.as_deref());
        let Some(command) = project.gate.clone().filter(|_| names.is_none_or(|names| !names.is_empty()))
        else {
            return Ok(Crossed::NoNewTests);
        };
        let commit = workspace.with_tests_of(&code.commit, &tests.commit, &tests.onto).await?;
        if commit == code.commit && names.is_none() {
            return Ok(Crossed::NoNewTests);
        }
        let (spec, pane) = (gate_spec(project, command), self.panes.of_gate(&project.id));
        pane.say(
            Tone::Accent,
            &format!("── The new tests of try {number}, on try {} ──\n", code.survivor.number),
        );
        let wanted = TestResult { end: TestEnd::Passed, message: String::new(), file: None };
        let only = names.map(|names| Census {
            runners: Vec::new(),
            tests: names.iter().map(|name| (name.clone(), wanted.clone())).collect(),
        });
        let judged =
            |run: &GateRun| CrossRun::of(number, names, run.census.as_ref(), run.verdict == Verdict::Green);
        let mut run = workspace.gate_run(&commit, &spec, only.as_ref(), pane.clone()).await?;
        // A selection that missed tests must not pass for tests that cannot be built.
        if run.only_some && run.verdict != Verdict::Interrupted && judged(&run).result == CrossResult::NotRun
        {
            run = workspace.gate_run(&commit, &spec, None, pane).await?;
        }
        Ok(match run.verdict {
            Verdict::Interrupted => Crossed::Interrupted,
            Verdict::CannotStart { .. } => {
                Crossed::Ran(CrossRun { tests_of: number, result: CrossResult::NotRun, failed: Vec::new() })
            }
            Verdict::Green | Verdict::Red { .. } => Crossed::Ran(judged(&run)),
        })
    }

    /// `landed` stands in for the winner's branch, which `gc` may have freed.
    pub(super) async fn fill_in_diffs(
        &self,
        lane: &Lane,
        mut comparison: view::Comparison,
        landed: Option<String>,
    ) -> Result<view::Comparison> {
        for view::ComparedAttempt { attempt, diff, .. } in &mut comparison.attempts {
            let landed = landed.as_deref().filter(|_| attempt.state == AttemptState::Won);
            *diff = self.redact(&self.workspace(lane).card_diff(attempt.id.0, landed).await?);
        }
        Ok(comparison)
    }
}
