//! The slow half of commands that the core has authorized.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{Runtime, blocking, lock};
use crate::engine::core::{Errand, Report};
use crate::model::*;
use crate::workspace::{self, Merged, Unmerged};

pub fn json(view: impl Serialize) -> Result<Value> {
    serde_json::to_value(view).map_err(Error::failed)
}

pub fn done(message: impl ToString) -> Result<Value> {
    json(view::Done { message: message.to_string() })
}

impl Runtime {
    pub(super) async fn run_errand(self: &Arc<Self>, errand: Errand) -> Result<Value> {
        let secrets = self.secrets.clone();
        match errand {
            Errand::Quit => {
                self.quit.notify_one();
                done("Stopping.")
            }
            Errand::Health(known) => json(self.health(*known).await?),
            Errand::Resume => self.resume().await,
            Errand::Init { draft, is_new, settings } => self.init(draft, is_new, settings).await,
            Errand::Run { project, text, lead, yes, crew } => {
                json(self.run(project, text, lead, yes, crew).await?)
            }
            Errand::Up { project, recruits, replacing } => {
                json(self.up(&project, recruits, replacing).await?)
            }
            Errand::Diff { project } => {
                let Unmerged { into, commits, diff, truncated, .. } =
                    self.workspace(&project).unmerged().await?;
                let commits = commits.into_iter().map(|(id, subject)| view::Commit { id, subject }).collect();
                json(view::Diff {
                    branch: project.branch,
                    into,
                    commits,
                    diff: self.redact(&diff),
                    truncated,
                })
            }
            Errand::Merge { project, pinned } => match self.merge(&project, pinned).await? {
                Some(message) => done(message),
                None => Err(Error::refused(format!(
                    "{} moved just now, so nothing was merged; try again",
                    project.base
                ))),
            },
            Errand::ProposeMerge { project, proposer } => {
                let unmerged = self.workspace(&project).unmerged().await?;
                self.answer_to(Report::ProposeMerge { project: project.id, proposer, unmerged }).await
            }
            Errand::Gc { project, landed, down } => {
                let workspace::Collected { freed, kept } =
                    self.workspace(&project).collect(&landed, &down).await?;
                json(view::Collected {
                    freed,
                    kept: kept.into_iter().map(|(what, why)| format!("{what}: {why}")).collect(),
                })
            }
            Errand::CardDiff { project, card } => {
                let diff = self.workspace(&project).card_diff(card.id.0, card.landed.as_deref()).await?;
                json(view::Transcript { text: self.redact(&diff) })
            }
            Errand::Logs { seat } => {
                let path = self.home.transcript(seat);
                json(view::Transcript {
                    text: self.redact(&blocking(move || Ok(crate::term::read_transcript(&path))).await?),
                })
            }
            Errand::Advise { question, env } => self.advise(question, env).await,
            Errand::RefreshScores { from } => self.refresh_scores(from).await,
            Errand::Scrooge { chore, prompt } => self.scrooge(chore, prompt).await,
            Errand::Duty { project, recruit } => self.duty_up(&project, recruit).await,
            Errand::Tickets(errand) => self.ticket_errand(errand).await,
            Errand::Forge(errand) => self.forge_errand(errand).await,
            Errand::Review(errand) => self.review_errand(errand).await,
            Errand::Staff(errand) => self.staff_errand(errand).await,
            Errand::Haul(haul) => self.haul(haul).await,
            Errand::Search { query, visible, limit } => self.search(query, visible, limit).await,
            Errand::Provider { command, env } => self.on_providers(command, env).await,
            Errand::SecretSet { name, value } => {
                let place = blocking(move || {
                    secrets.set(&name, &value).map(|place| format!("{name} is stored in {place}."))
                })
                .await?;
                self.read_settings_again().await?;
                done(place)
            }
            Errand::Secrets => {
                json(view::Items { items: blocking(move || secrets.list()).await?, truncated: false })
            }
            Errand::SecretsMigrate => match blocking(move || secrets.migrate()).await? {
                moved if moved.is_empty() => done("There is no key in .env to move."),
                moved => done(moved.join("\n")),
            },
        }
    }

    pub(super) fn redact(&self, text: &str) -> String {
        lock(&self.redactor).redact(text).into_owned()
    }

    pub(super) async fn init(
        &self,
        mut draft: Project,
        is_new: bool,
        settings: ProjectSettings,
    ) -> Result<Value> {
        let checkout = workspace::inspect(&self.launcher, &draft.root, &draft.env).await?;
        if is_new {
            draft.base = settings.base.clone().or(checkout.branch).ok_or_else(|| {
                Error::refused("HEAD is detached, so there is no branch to build on; switch to one, or run `trantor init --base BRANCH`")
            })?;
            if let Some((gate, setup)) =
                workspace::propose_gate(&checkout.root).filter(|_| settings.gate.is_none())
            {
                (draft.gate, draft.setup) = (Some(gate), setup);
            }
            draft.root = checkout.root;
        }
        draft.apply(&settings);
        if draft.base.starts_with("trantor/") {
            return Err(Error::refused(format!(
                "{} is one of Trantor's own branches; name yours with --base",
                draft.base
            )));
        }
        self.workspace(&draft).establish(&draft.id).await?;
        self.answer_to(Report::ProjectReady { draft, settings }).await
    }

    /// `None` if the person's branch is no longer where it was shown.
    async fn merge(&self, project: &Project, pinned: Option<(String, String)>) -> Result<Option<String>> {
        let (workspace, Project { base, branch, .. }) = (self.workspace(project), project);
        let (onto, commit) = match pinned {
            Some(pinned) => pinned,
            None => match workspace.unmerged().await? {
                unmerged if unmerged.commits.is_empty() => {
                    return Ok(Some(format!("{base} already has all of {branch}.")));
                }
                unmerged => (unmerged.onto, unmerged.commit),
            },
        };
        let Merged::Done { commit } = workspace.merge(&onto, &commit).await? else { return Ok(None) };
        let message = format!("Merged {branch} into {base}, now at {commit:.10}.");
        self.insist(Report::Merged { project: project.id.clone(), commit }).await;
        Ok(Some(message))
    }

    /// Carries out what the person approved.
    pub(super) async fn execute(self: &Arc<Self>, approval: ApprovalId, errand: Errand) {
        let result = match errand {
            Errand::Merge { project, pinned } => match self.merge(&project, pinned).await.transpose() {
                Some(result) => result,
                None => match self.workspace(&project).unmerged().await {
                    Ok(unmerged) => return self.insist(Report::MergeOutdated { approval, unmerged }).await,
                    Err(error) => Err(error.into()),
                },
            },
            Errand::Up { project, recruits, replacing } => {
                self.up(&project, recruits, replacing).await.and_then(|crew| match crew.no_shows.first() {
                    Some(view::NoShow { seat, reason }) => {
                        Err(Error::failed(format!("{seat} did not come up: {reason}")))
                    }
                    None if crew.preflight_failed => Ok("seated, but the preflight failed".to_owned()),
                    None => Ok("crew verified".to_owned()),
                })
            }
            errand => self.run_errand(errand).await.map(|_| "done".to_owned()),
        };
        self.insist(Report::Executed { approval, result }).await;
    }
}
