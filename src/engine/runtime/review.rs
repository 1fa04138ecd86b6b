//! The checks on a card's candidate once its gate is green, and the secrets that they look for.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::Value;

use super::errands::json;
use super::{Runtime, blocking, lock};
use crate::engine::core::Gated;
use crate::engine::core::review::{Objection, ReviewErrand};
use crate::model::*;
use crate::slop::Diagnostic;
use crate::workspace::{GateSpec, Lint};

impl Runtime {
    pub(super) async fn review_errand(&self, errand: ReviewErrand) -> Result<Value> {
        let ReviewErrand::KnownSecrets { lines } = errand;
        let redactor = lock(&self.redactor).clone();
        let holding = move || {
            Ok((0..lines.len()).filter(|&at| redactor.finds_credential(&lines[at])).collect::<Vec<_>>())
        };
        json(view::Items { items: blocking(holding).await?, truncated: false })
    }

    /// What keeps a card's `commit`, built on `onto`, from landing, if anything does.
    pub(super) async fn objection_to(
        &self,
        project: &Project,
        commit: &str,
        onto: &str,
        settings: &ReviewSettings,
    ) -> Result<Option<Gated>> {
        let workspace = self.test_workspace(project);
        if settings.slop {
            let diagnostics = match self.lint(project, commit, onto, settings).await? {
                Ok(diagnostics) => diagnostics,
                Err(gated) => return Ok(Some(gated)),
            };
            let subject = workspace.slop_subject(onto, commit, &settings.clean).await?;
            let (settings, redactor) = (settings.clone(), lock(&self.redactor).clone());
            let find =
                move || Ok(subject.findings(&settings, diagnostics, &|line| redactor.finds_credential(line)));
            let findings = blocking(find).await?;
            if !findings.is_empty() {
                return Ok(Some(Gated::Objection(Objection::Slop(findings))));
            }
        }
        if !settings.peer {
            return Ok(None);
        }
        let diff = workspace.diff_to_review(onto, commit).await?;
        Ok(Some(Gated::Objection(Objection::Unreviewed { diff })))
    }

    /// A linter with no verdict is tried on the tip, which tells whose fault that is.
    async fn lint(
        &self,
        project: &Project,
        commit: &str,
        onto: &str,
        settings: &ReviewSettings,
    ) -> Result<Result<BTreeSet<Diagnostic>, Gated>> {
        let (workspace, mut all) = (self.test_workspace(project), BTreeSet::new());
        for command in settings.linters_to_run() {
            let pane = self.panes.of_gate(&project.id);
            let timeout = Duration::from_secs(project.gate_seconds.unsigned_abs());
            let spec = GateSpec { command: command.clone(), setup: project.setup.clone(), timeout };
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
