//! The checks on a card's candidate before and after its gate, and the secrets that they look for.

use std::collections::BTreeSet;
use std::time::Duration;

use super::proof::{Proven, Trial};
use super::{Runtime, blocking, lock};
use crate::core::Objection;
use crate::core::{GateOrder, Gated};
use trantor_model::*;
use trantor_slop::Diagnostic;
use trantor_workspace::{GateSpec, Hooked, Lint, Unpushable, Workspace};

/// How `command` runs in the gate's tree.
fn spec_of(project: &Project, command: &str) -> GateSpec {
    let timeout = Duration::from_secs(project.gate_seconds.unsigned_abs());
    GateSpec { command: command.to_owned(), setup: project.setup.clone(), timeout }
}

impl Runtime {
    /// The candidate as the repository's hooks leave it, which is what the gate must test.
    pub(super) async fn before_gate(
        &self,
        order: &GateOrder,
        workspace: &Workspace,
        commit: String,
        onto: &str,
    ) -> trantor_workspace::Result<Result<String, Gated>> {
        let Some(settings) = &order.checks else { return Ok(Ok(commit)) };
        let (lane, project) = (&order.lane, &order.lane.project);
        let objection = |objection| Ok(Err(Gated::Objection(objection)));
        let Unpushable { large_files, submodules } = workspace.unpushable(onto, &commit).await?;
        if !submodules.is_empty() {
            let edit = |(path, commit)| SubmoduleEdit { path, commit, in_submodule: true };
            return objection(Objection::Submodules(submodules.into_iter().map(edit).collect()));
        }
        if !large_files.is_empty() && !settings.off.contains(&SlopRule::Oversize) {
            return objection(Objection::LargeFiles(large_files));
        }
        if settings.off.contains(&SlopRule::Hooks) {
            return Ok(Ok(commit));
        }
        let Some(lines) = workspace.hook_lines().await? else { return Ok(Ok(commit)) };
        let (spec, pane) = (spec_of(project, ""), self.panes.of_slot(&project.id, order.slot));
        match self
            .workspace_to_run(lane, &lines)
            .in_slot(order.slot)
            .run_hooks(&commit, onto, &spec, &pane)
            .await?
        {
            Hooked::Accepted { commit } => Ok(Ok(commit)),
            Hooked::Undone => Ok(Err(Gated::Empty)),
            Hooked::Refused { hook, output, message } => objection(Objection::Hook { hook, output, message }),
            Hooked::Interrupted => Ok(Err(Gated::Interrupted)),
            Hooked::CannotRun { hook, output } => Ok(Err(Gated::Broken(format!(
                "the repository's {} hook cannot run, with or without the card; mend it, or skip hooks with `trantor review set --off hooks`:\n{output}",
                hook.name()
            )))),
        }
    }

    /// The question about a card's ignored files, if the gate has not made them all itself.
    pub(super) fn ignored_files(&self, order: &GateOrder, gated: &Gated) -> Option<Gated> {
        let gate_output = match gated {
            _ if order.ignored.is_empty() => return None,
            Gated::Passed(_) => None,
            Gated::Red { output, .. } => Some(output.clone()),
            _ => return None,
        };
        let (workspace, mut files) = (self.workspace(&order.lane).in_slot(order.slot), order.ignored.clone());
        files.retain(|file| !workspace.gate_makes(file.as_ref()));
        (!files.is_empty()).then_some(Gated::Objection(Objection::Ignored { files, gate_output }))
    }

    pub(super) async fn slop_in(
        &self,
        workspace: &Workspace,
        (onto, commit): (&str, &str),
        settings: &ReviewSettings,
        has_census: bool,
        diagnostics: BTreeSet<Diagnostic>,
    ) -> Result<Option<Gated>> {
        let subject = workspace.slop_subject(onto, commit, &settings.clean).await?;
        let (settings, redactor) = (settings.clone(), lock(&self.redactor).clone());
        let find = move || {
            Ok(subject.findings(&settings, has_census, diagnostics, &|line| redactor.finds_credential(line)))
        };
        let findings = blocking(find).await?;
        Ok((!findings.is_empty()).then_some(Gated::Objection(Objection::Slop(findings))))
    }

    /// What else keeps a card that has its proof from landing, if anything does.
    pub(super) async fn objection_to(
        &self,
        gate_order: &GateOrder,
        &Trial { workspace, commit, onto, order, off, .. }: &Trial<'_>,
        settings: &ReviewSettings,
        Proven { proof, test_files }: &Proven,
        checked: Option<bool>,
    ) -> Result<Option<Gated>> {
        let has_census = proof.tests.is_some() && !proof.not_checked.contains(&Unchecked::TipCensus);
        // The rules have run before the gate, and may have more to say only now.
        let is_checked = checked.is_some_and(|counted_on_one| has_census || !counted_on_one);
        if settings.slop && !(is_checked && settings.linters_to_run().is_empty()) {
            let diagnostics = match self.lint(gate_order, commit, onto, settings).await? {
                Ok(diagnostics) => diagnostics,
                Err(gated) => return Ok(Some(gated)),
            };
            if let Some(gated) =
                self.slop_in(workspace, (onto, commit), settings, has_census, diagnostics).await?
            {
                return Ok(Some(gated));
            }
        }
        let diff = match (settings.peer, proof.open_doubts(&order.accepted, off).is_empty()) {
            (false, true) => return Ok(None),
            (true, true) => workspace.diff_to_review(onto, commit).await?,
            (false, false) => workspace.test_diff(onto, commit, test_files).await?,
            // The tests come first, since a long diff is cut.
            (true, false) => {
                workspace.test_diff(onto, commit, test_files).await?
                    + &workspace.diff_to_review(onto, commit).await?
            }
        };
        Ok(Some(Gated::Objection(Objection::Unreviewed { diff })))
    }

    /// A linter with no verdict is tried on the tip, which tells whose fault that is.
    async fn lint(
        &self,
        GateOrder { lane: lane @ Lane { project, .. }, slot, .. }: &GateOrder,
        commit: &str,
        onto: &str,
        settings: &ReviewSettings,
    ) -> Result<Result<BTreeSet<Diagnostic>, Gated>> {
        let (workspace, mut all) =
            (self.workspace_to_run(lane, settings.linters_to_run()).in_slot(*slot), BTreeSet::new());
        for command in settings.linters_to_run() {
            let pane = self.panes.of_slot(&project.id, *slot);
            let spec = spec_of(project, command);
            let output = match workspace.lint(commit, &spec, &pane).await? {
                Lint::Read(diagnostics) => {
                    all.extend(diagnostics);
                    continue;
                }
                Lint::Interrupted => return Ok(Err(Gated::Interrupted)),
                Lint::Unreadable { output } => output,
            };
            return Ok(Err(match workspace.lint(onto, &spec, &pane).await? {
                Lint::Read(_) => Gated::Objection(Objection::BreaksLinter { command: spec.command, output }),
                Lint::Interrupted => Gated::Interrupted,
                Lint::Unreadable { .. } => Gated::Broken(format!(
                    "the linter `{command}` cannot start, or fails with nothing readable; mend it, or set another with `trantor review set --lint`:\n{output}"
                )),
            }));
        }
        Ok(Ok(all))
    }
}
