//! One entry of the merge queue: build the commit, test it, and find out whose fault a failure is.

use tokio::sync::oneshot;

use super::first_run::{Tried, gate_spec};
use super::proof::{Interrupted, Proven, Trial, counted};
use super::{Runtime, lock};
use crate::engine::core::review::Objection;
use crate::engine::core::{GateOrder, Gated, Passed, Report};
use crate::model::{Census, Proof};
use crate::term::{Pane, Tone};
use crate::workspace::{Candidate, Error, GateRun, GateSpec, Job, Result, Verdict, Workspace};

pub(super) struct Gate {
    workspace: Workspace,
    pub spec: GateSpec,
    pane: Pane,
    /// The verdict of the first run, if that has just ended, and its commit.
    known: Option<(String, Verdict)>,
}

impl Runtime {
    /// Dropping the other end of `stopped` ends the gate's processes.
    pub(super) async fn run_gate(&self, mut order: GateOrder, stopped: oneshot::Receiver<()>) {
        let gated = tokio::select! {
            gated = self.judge_in_checkout(&mut order) => gated,
            _ = stopped => Gated::Interrupted,
        };
        let disk = super::disk_of(self.home.root());
        let in_doubt = disk.free < disk.floor() && !matches!(gated, Gated::Passed(_) | Gated::Interrupted);
        let gated = if in_doubt { Gated::DiskFull } else { gated };
        self.note_uncovered(&order, &gated).await;
        lock(&self.gates).remove(&order.landing);
        self.insist(Report::Gated { landing: order.landing, gated }).await;
    }

    /// A verdict does not count if the checkout moved, since git and links failed from then on.
    async fn judge_in_checkout(&self, order: &mut GateOrder) -> Gated {
        let project = &order.project;
        if self.find_checkout(project).await.is_none_or(|now| now.root != project.root) {
            return Gated::Interrupted;
        }
        let gated = self.judge(order).await.unwrap_or_else(|error| Gated::Broken(error.to_string()));
        if super::checkout::is_in_place(&order.project) { gated } else { Gated::Interrupted }
    }

    async fn judge(&self, order: &mut GateOrder) -> Result<Gated> {
        let known = match self.first_run(order).await? {
            Tried::Passable(known) => known,
            Tried::Stopped(gated) => return Ok(gated),
        };
        let project = &order.project;
        let workspace = self.test_workspace(project);
        let gate = project.gate.clone().map(|command| {
            let spec = gate_spec(project, command);
            Gate { workspace: workspace.clone(), spec, pane: self.panes.of_gate(&project.id), known }
        });
        if order.job == Job::Sync {
            return super::sync::sync(order, &workspace, gate.as_ref()).await;
        }
        if let Some(cards) = &order.lane {
            match workspace.survey(cards).await {
                Ok(survey) if !survey.is_current() => return Ok(Gated::BaseMoved),
                // The lane of a branch that is gone stays as it is.
                Ok(_) | Err(Error::NoBase(_)) => {}
                Err(error) => return Err(error),
            }
        }
        let (commit, onto) = match workspace.candidate(order.job.clone()).await? {
            Candidate::Ready { commit, onto } => (commit, onto),
            Candidate::Conflict { files } => return Ok(Gated::Conflict { files }),
            Candidate::Empty { .. } => return Ok(Gated::Empty),
        };
        let commit = match self.before_gate(order, commit, &onto).await? {
            Ok(commit) => commit,
            Err(gated) => return Ok(gated),
        };
        let run = match &gate {
            Some(gate) => Some(gate.run_some("", &commit, None).await?),
            None => None,
        };
        let gated = match gate.as_ref().zip(run.as_ref()) {
            None => Gated::Passed(Passed { from: onto.clone(), commit, gate: None }),
            Some((gate, run)) => gate.verdict_on(order, run.verdict.clone(), commit, &onto).await?,
        };
        let gated = self.ignored_files(order, &gated).unwrap_or(gated);
        let (Gated::Passed(Passed { commit, .. }), Some(settings)) = (&gated, &order.checks) else {
            if let Some((gate, run)) =
                gate.as_ref().zip(run.as_ref()).filter(|_| !matches!(gated, Gated::Interrupted))
            {
                let mut proof = Proof { passed: matches!(gated, Gated::Passed(_)), ..counted(run, &onto) };
                self.report_proof(order, &mut proof).await;
                if let Gated::Passed(revert) = &gated {
                    workspace.remember_census(&revert.commit, &gate.spec, run.census.as_ref());
                }
            }
            return Ok(gated);
        };
        let trial =
            Trial { workspace: &workspace, commit, onto: &onto, order: &order.proof, off: &settings.off };
        let Proven { mut proof, test_files } = match gate.as_ref().zip(run.as_ref()) {
            None => trial.without_gate().await?,
            Some((gate, run)) => match trial.prove(gate, run).await? {
                Ok(proven) => proven,
                Err(Interrupted) => return Ok(Gated::Interrupted),
            },
        };
        self.report_proof(order, &mut proof).await;
        if !proof.lost.is_empty() {
            return Ok(Gated::Objection(Objection::LostTests(proof.lost)));
        } else if proof.lacks_test() {
            return Ok(Gated::Objection(Objection::MissingTest));
        }
        let objection = self.objection_to(project, &trial, settings, (&proof, &test_files)).await;
        Ok(objection.unwrap_or_else(|error| Some(Gated::Broken(error.message))).unwrap_or(gated))
    }
}

impl Gate {
    pub async fn run(&self, commit: &str) -> Result<Verdict> {
        if let Some((_, verdict)) = self.known.as_ref().filter(|(known, _)| known == commit) {
            return Ok(verdict.clone());
        }
        let run = self.run_some("", commit, None).await?;
        if run.verdict != Verdict::Interrupted {
            self.workspace.remember_census(commit, &self.spec, run.census.as_ref());
        }
        Ok(run.verdict)
    }

    /// `what` heads the run in the pane, unless it is empty.
    pub async fn run_some(&self, what: &str, commit: &str, only: Option<&Census>) -> Result<GateRun> {
        let what = if what.is_empty() { &self.spec.command } else { what };
        self.pane.say(Tone::Accent, &format!("── {what} at {commit:.10} ──\n"));
        self.workspace.gate_run(commit, &self.spec, only, self.pane.clone()).await
    }

    /// Whether the shell found no program by the gate's first word, which no card can mend. A card
    /// can write a script that is named by its path, or have set-up install the program.
    pub fn lacks_program(&self, output: &str) -> bool {
        let GateSpec { command, setup, .. } = &self.spec;
        let program = command.split_whitespace().next().unwrap_or_default();
        let has_other_way = command.trim().replace("&&", "").contains(['|', ';', '&', '\n']);
        let says = |words: &str| output.contains(&format!(": {program}: {words}"));
        setup.as_ref().is_none_or(|setup| setup.trim().is_empty())
            && !has_other_way
            && !program.contains('/')
            && (says("not found") || says("command not found"))
    }

    async fn verdict_on(
        &self,
        order: &GateOrder,
        verdict: Verdict,
        commit: String,
        onto: &str,
    ) -> Result<Gated> {
        let (output, started) = match verdict {
            Verdict::Green => return self.pass(order, commit, onto).await,
            Verdict::Interrupted => return Ok(Gated::Interrupted),
            Verdict::Red { output } => (output, true),
            Verdict::CannotStart { output } => (output, false),
        };
        let tip_red = if started && order.project.red {
            true
        } else if started && order.known_green.as_deref() == Some(onto) {
            false
        } else {
            // A gate that starts on the tip and not on the card was broken by the card.
            match self.run(onto).await? {
                Verdict::Interrupted => return Ok(Gated::Interrupted),
                Verdict::CannotStart { .. } if !started => return Ok(Gated::CannotStart { output }),
                verdict => verdict != Verdict::Green,
            }
        };
        Ok(Gated::Red { output, tip_red })
    }

    /// Work that rewrote the gate's own script must pass the project's version of it as well.
    async fn pass(&self, order: &GateOrder, commit: String, onto: &str) -> Result<Gated> {
        let second = match order.may_change_gate {
            true => None,
            false => {
                self.workspace.gate_with_own_scripts(&commit, onto, &self.spec, self.pane.clone()).await?
            }
        };
        Ok(match second {
            None | Some((_, Verdict::Green)) => {
                Gated::Passed(Passed { from: onto.to_owned(), commit, gate: Some(self.spec.command.clone()) })
            }
            Some((_, Verdict::Interrupted)) => Gated::Interrupted,
            Some((files, Verdict::Red { output } | Verdict::CannotStart { output })) => {
                Gated::ChangesGate { files, output }
            }
        })
    }
}
