//! The slow half of commands that the core has authorized.

use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::{Runtime, blocking, lock};
use crate::core::errands::{self, Answered};
use crate::core::{Errand, Report};
use trantor_model::*;

pub fn json(view: impl Serialize) -> Result<Value> {
    serde_json::to_value(view).map_err(Error::failed)
}

pub fn done(message: impl ToString) -> Result<view::Done> {
    Ok(view::Done { message: message.to_string() })
}

/// A `match` whose arms must give the answer that `core::errands` declares.
macro_rules! run {
    ($errand:ident; $($name:ident { $($field:ident),* } => $body:expr,)+) => {
        match $errand {
            $(Errand::$name { $($field),* } => {
                let answer: Result<<errands::$name as Answered>::Answer> = $body;
                json(answer?)
            })+
        }
    };
}

impl Runtime {
    pub(super) async fn run_errand(self: &Arc<Self>, errand: Errand) -> Result<Value> {
        let secrets = self.secrets.clone();
        run! { errand;
            Quit {} => {
                self.quit.notify_one();
                done("Stopping.")
            },
            Resume {} => {
                self.look_at_all().await?;
                self.resume().await
            },
            CheckHealth { known } => self.health(known).await,
            Search { query, visible, limit } => self.search(query, visible, limit).await,
            ReadConfiguration {} => self.configuration().await,

            Init { draft, is_new, settings } => self.init(draft, is_new, settings).await,
            AddProject { path, env, settings } => self.add_project(path, env, settings).await,
            ListAccess { access, project, seats } => Ok(self.list_access(access, &project, seats).await),
            ImportNodeState { from, client } => self.import_node_state(from, client).await,
            ImportProject { file, arrival } => self.import_project(file, arrival).await,

            Run { request } => self.run(request).await,
            Route { project, routing } => self.route(&project, routing).await,
            CheckLead { project, lead, draft } => self.check_lead(&project, lead, draft).await,

            Up { project, specs, replacing } => self.up(&project, specs, replacing).await,
            DutyUp { project, spec } => self.duty_up(&project, spec).await,
            SeatAssistant { spec, env } => self.answer_to(self.find_assistant(spec, env, None).await?).await,
            TellNewAssistant { env, remark } => {
                self.answer_to(self.find_assistant(None, env, Some(remark)).await?).await
            },
            ChooseServers { profile, servers, env, checkout } => {
                done(self.choose_servers(profile, servers, env, checkout).await?)
            },
            RunProbe { probe } => self.run_probe(probe).await,
            Logs { seat } => {
                let path = self.home.transcript(seat);
                let text = blocking(move || Ok(trantor_term::read_transcript(&path))).await?;
                Ok(view::Transcript { text: self.redact(&text) })
            },

            Diff { project, only } => self.diff(&project.id, only).await,
            Merge { project, only, sent_back_too, pinned } => {
                let merged = self.merge(&project.id, only, sent_back_too, pinned).await?;
                merged.ok_or_else(|| Error::refused("your branch moved just now, so nothing was merged; try again"))
            },
            ProposeMerge { project, proposer } => {
                let unmerged = self.unmerged(&project.id).await?;
                self.answer_to(Report::ProposeMerge { project: project.id, proposer, unmerged }).await
            },
            Gc { project, landed, down, is_idle } => self.gc(&project, landed, &down, is_idle).await,
            CardDiff { lane, card } => {
                let diff = self.workspace(&lane).card_diff(card.id.0, card.landed().as_deref()).await?;
                Ok(view::Transcript { text: self.redact(&diff) })
            },
            Compare { lane, comparison, landed } => self.fill_in_diffs(&lane, comparison, landed).await,

            KnownSecrets { lines } => {
                let redactor = lock(&self.redactor).clone();
                let holding = move || Ok((0..lines.len()).filter(|&at| redactor.finds_credential(&lines[at])).collect());
                blocking(holding).await.map(view::Items::whole)
            },
            ChangedFiles { lane, source, since } => self.changed_files(&lane, source, since).await,
            LineCounts { project, range, containing } => self.line_counts(&project, range, containing).await,
            FileVersions { project, old, new, limit } => self.file_versions(&project, old, new, limit).await,
            LineAuthor { project, range, path, side, line } => self.line_author(&project, range, &path, side, line).await,

            AddProvider { settings, env } => {
                self.read_settings_again().await?;
                done(self.add_provider(settings, &env).await?)
            },
            RemoveProvider { name } => self.remove_provider(name).await,
            ListProviders {} => self.list_providers().await,
            ListModels { provider, env } => self.list_models(provider, env).await,
            SetSecret { name, value } => {
                let set = move || secrets.set(&name, &value).map(|place| format!("{name} is stored in {place}."));
                let place = blocking(set).await?;
                self.read_settings_again().await?;
                done(place)
            },
            ListSecrets {} => blocking(move || secrets.list()).await.map(view::Items::whole),
            MigrateSecrets {} => match blocking(move || secrets.migrate()).await? {
                moved if moved.is_empty() => done("There is no key in .env to move."),
                moved => done(moved.join("\n")),
            },
            Advise { question, env } => self.advise(question, env).await,
            RefreshScores { from } => self.refresh_scores(from).await,
            Scrooge { call, prompt } => self.scrooge(call, prompt).await,

            ShowPhone { server, trouble } => self.show_phone(&server, trouble).await,
            TurnPhoneOn { server, keeps_topics } => self.turn_phone_on(server, keeps_topics).await,

            AwaitScan { project } => self.outcome_of_scan(project).await,
            AwaitTicketWrite { write } => self.outcome_of_ticket_write(write).await,
            ListDestinations { project, link, key } => {
                let items = self.ask_tracker(project, link, move |tracker| tracker.destinations(&key)).await?;
                Ok(view::Items::whole(items))
            },

            LinkForge { project, kind, target, url, secret } => self.link_forge(project, kind, target, url, secret).await,
            ListRequests { look } => self.answer_to(self.look_at_forge(look).await).await,
            ShowRequest { look } => self.answer_to(self.look_at_forge(look).await).await,
            ProposeRequest { look } => self.answer_to(self.look_at_forge(look).await).await,
            OpenRequest { forge, source, draft } => self.open_request(forge, &source, draft).await,
            ShowPipeline { link, branch, logs } => self.show_pipeline(&link, branch, logs).await,
            Pin { link, action, proposer } => self.pin(link, action, proposer).await,
            AwaitForgeWrite { write } => self.outcome_of_forge_write(write).await,
        }
    }

    pub(super) fn redact(&self, text: &str) -> String {
        lock(&self.redactor).redact(text).into_owned()
    }

    pub(super) async fn init(
        &self,
        mut draft: Project,
        is_new: bool,
        mut settings: ProjectSettings,
    ) -> Result<view::Project> {
        let checkout = trantor_workspace::inspect(&self.launcher, &draft.root, &draft.env).await?;
        if is_new {
            let named = settings.base.clone().filter(|base| base != FOLLOW_CHECKOUT);
            draft.base = named.or(checkout.branch).ok_or_else(|| {
                Error::refused("HEAD is detached, so there is no branch to build on; switch to one, or run `trantor init --base BRANCH`")
            })?;
            draft.root = checkout.root;
        } else {
            // The lane that is current gets its own ref before another can take its place.
            let _ = self.look(&draft.id).await;
        }
        self.settle_gate(&mut draft, is_new, &mut settings).await?;
        draft.apply(&settings);
        if draft.base.starts_with("trantor/") {
            return Err(Error::refused(format!(
                "{} is one of Trantor's own branches; name yours with --base",
                draft.base
            )));
        }
        self.workspace(&draft.lane()).establish(&draft.id).await?;
        self.watch_branches(&draft).await?;
        let (id, has_other_base) = (draft.id.clone(), !is_new && settings.base.is_some());
        let project = self.answer_to(Report::ProjectReady { draft: draft.into(), settings }).await?;
        if has_other_base {
            self.look(&id).await?;
        }
        Ok(project)
    }

    /// Carries out what the person approved.
    pub(super) async fn execute(self: &Arc<Self>, approval: ApprovalId, errand: Errand) {
        let result = match errand {
            Errand::Merge { project, only, sent_back_too, pinned } => {
                match self.merge(&project.id, only, sent_back_too, pinned).await.transpose() {
                    Some(result) => result.map(|merged| merged.message),
                    None => match self.unmerged(&project.id).await {
                        Ok(unmerged) => {
                            return self
                                .report_until_stored(Report::MergeOutdated { approval, unmerged })
                                .await;
                        }
                        Err(error) => Err(error),
                    },
                }
            }
            Errand::Up { project, specs, replacing } => {
                self.up(&project, specs, replacing).await.and_then(|crew| match crew.no_shows.first() {
                    Some(view::NoShow { seat, reason }) => {
                        Err(Error::failed(format!("{seat} did not come up: {reason}")))
                    }
                    None if crew.preflight_failed => Ok("seated, but the preflight failed".to_owned()),
                    None => Ok("crew verified".to_owned()),
                })
            }
            errand => self.run_errand(errand).await.map(|_| "done".to_owned()),
        };
        self.report_until_stored(Report::Executed { approval, result }).await;
    }
}
