//! Calls to a forge's API and git to its repository. The token is read for each, and kept nowhere.

use std::sync::Arc;

use super::errands::done;
use super::{Runtime, blocking, lock};
use crate::core::{CardDraft, Proposer, Report};
use crate::core::{ForgeEffect, ForgeReport, ForgeSending, LinkedForge, Look, LookPurpose};
use trantor_model::*;
use trantor_trackers::forge::{Forge, Seen, Sight, Standing, link_for, ssh_remote};
use trantor_workspace::{Source, Upstream};

fn report(report: ForgeReport) -> Report {
    Report::Forge(Box::new(report))
}

impl Runtime {
    pub(super) async fn link_forge(
        &self,
        project: Project,
        kind: ForgeKind,
        target: Option<String>,
        url: Option<String>,
        secret: Option<String>,
    ) -> Result<view::forge::Forge> {
        let origin = self.workspace(&project.lane()).origin().await?;
        let link = link_for(project.id, kind, target, url, secret, origin.as_deref())?;
        self.answer_to(report(ForgeReport::Linked(link))).await
    }

    pub(super) async fn open_request(
        &self,
        LinkedForge { lane, link }: LinkedForge,
        source: &Source,
        draft: CardDraft,
    ) -> Result<view::forge::Request> {
        let picked = self.workspace(&lane).pick(&self.upstream(&lane, &link).await?, source).await?;
        self.answer_to(report(ForgeReport::Picked { project: lane.project.id, draft, picked })).await
    }

    pub(super) async fn show_pipeline(
        &self,
        link: &ForgeLink,
        branch: String,
        logs: bool,
    ) -> Result<view::forge::Pipeline> {
        let mut pipeline = self.on_forge(link, move |forge| forge.pipeline(&branch, logs)).await?;
        for log in pipeline.jobs.iter_mut().filter_map(|job| job.log.as_mut()) {
            *log = self.redact(log);
        }
        Ok(pipeline)
    }

    pub(super) async fn pin(
        &self,
        link: ForgeLink,
        action: ForgeAction,
        proposer: Option<Proposer>,
    ) -> Result<Reply<view::Done>> {
        let action = self.on_forge(&link, move |forge| forge.pin(action)).await?;
        let proposes = proposer.is_some();
        let pinned = report(ForgeReport::Pinned { project: link.id, action, proposer });
        match proposes {
            true => self.answer_to(pinned).await.map(Reply::Proposed),
            false => self.outcome_of_forge_write(self.answer_to(pinned).await?).await.map(Reply::Answer),
        }
    }

    pub(super) async fn outcome_of_forge_write(&self, write: WriteId) -> Result<view::Done> {
        let message: Option<String> = self.when(report(ForgeReport::Outcome(write)), Option::is_some).await?;
        done(message.unwrap_or_default().trim_end())
    }

    pub(super) async fn forge_effect(self: &Arc<Self>, effect: ForgeEffect) {
        let news = match effect {
            ForgeEffect::Look(look) => return self.report_until_stored(self.look_at_forge(look).await).await,
            ForgeEffect::Cut { forge: LinkedForge { lane, link }, card, work } => {
                let start = match self.upstream(&lane, &link).await {
                    Ok(upstream) => self.workspace(&lane).cut(&upstream, card.0, work.as_deref()).await,
                    Err(fault) => Err(fault),
                };
                ForgeReport::Cut { card, start }
            }
            ForgeEffect::Gather { forge: LinkedForge { lane, link }, parts, commits } => {
                let picked = match self.upstream(&lane, &link).await {
                    Ok(upstream) => self.workspace(&lane).gather(&upstream, &commits).await,
                    Err(fault) => Err(fault),
                };
                ForgeReport::Gathered { parts, picked }
            }
        };
        self.report_until_stored(report(news)).await;
    }

    pub(super) async fn look_at_forge(
        &self,
        Look { forge: LinkedForge { lane, link }, requests, purpose }: Look,
    ) -> Report {
        let (mut sights, mut fault) = (Vec::new(), None);
        if matches!(purpose, LookPurpose::List(_)) {
            // With no request open, this still tries the token and the link.
            let base = lane.base.clone();
            fault = self.on_forge(&link, move |forge| forge.branch_head(&base)).await.err();
        }
        for watched in requests {
            if fault.is_some() {
                break;
            }
            let (card, pushed, wants_diff) = (watched.card, watched.pushed.clone(), watched.wants_diff);
            match self.on_forge(&link, move |forge| forge.look(&watched)).await {
                Err(other) if other.kind != FaultKind::Refused => fault = Some(other),
                mut seen => {
                    if let Ok(Seen { remote, .. }) = &mut seen
                        && remote.state == RequestState::Open
                        && self.has_lost_start(&lane, &link, &remote.base, &pushed).await.unwrap_or(false)
                    {
                        remote.standing = Standing::Behind;
                    }
                    let is_green = |seen: &Seen| seen.pipeline.state == PipelineState::Green;
                    let diff = match wants_diff && seen.as_ref().is_ok_and(is_green) {
                        true => Some(self.diff_of(&lane, card, &pushed).await),
                        false => None,
                    };
                    sights.push(Sight { card, pushed, seen, diff });
                }
            }
        }
        report(ForgeReport::Looked { project: lane.project.id, sights, fault, purpose })
    }

    async fn has_lost_start(
        &self,
        lane: &Lane,
        link: &ForgeLink,
        base: &str,
        commit: &str,
    ) -> Result<bool, Fault> {
        self.workspace(lane).has_lost_start(&self.upstream(lane, link).await?, base, commit).await
    }

    async fn diff_of(&self, lane: &Lane, card: CardId, commit: &str) -> String {
        let diff = self.workspace(lane).card_diff(card.0, Some(commit)).await;
        diff.unwrap_or_else(|error| format!("[read the diff on the forge: {error}]\n"))
    }

    pub(super) async fn write_to_forge(
        self: &Arc<Self>,
        ForgeSending { forge: LinkedForge { lane, link }, write, updates, ours }: ForgeSending,
        attempt: WriteTry,
    ) -> Result<Written, Fault> {
        match write {
            ForgeWrite::Push { branch, commit, .. } => {
                if let Some(number) = updates {
                    self.on_forge(&link, move |forge| forge.require_open(number)).await?;
                }
                let upstream = self.upstream(&lane, &link).await?;
                self.workspace(&lane).push(&upstream, &branch, &commit, &ours).await?;
                Ok(Written { id: Some(commit), ..Written::default() })
            }
            ForgeWrite::Open { branch, base, title, body, .. } => {
                self.on_forge(&link, move |forge| forge.open(&branch, &base, &title, &body, &attempt)).await
            }
            ForgeWrite::Reply { number, text, .. } => {
                self.on_forge(&link, move |forge| forge.reply(number, &text, &attempt)).await
            }
            ForgeWrite::Merge(merge) => {
                if self.has_lost_start(&lane, &link, &merge.base, &merge.commit).await? {
                    return Err(Fault::refused(format!(
                        "{} was rewritten, and the request would bring back what it lost; Trantor builds it again and asks again",
                        merge.base
                    )));
                }
                self.on_forge(&link, move |forge| forge.merge(&merge)).await
            }
            ForgeWrite::Tag(tag) => self.on_forge(&link, move |forge| forge.tag(&tag)).await,
            ForgeWrite::Run(run) => self.on_forge(&link, move |forge| forge.run(&run, &attempt)).await,
        }
    }

    /// The kill switch ends the call before its next request.
    async fn on_forge<T: Send + 'static>(
        &self,
        link: &ForgeLink,
        call: impl FnOnce(&Forge) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let (token, launcher) = (self.token(&link.secret).await?, self.launcher.clone());
        let stop = Arc::new(move || launcher.is_halted());
        let forge = Forge::connect(link, &token, self.forge_answers(link), stop)?;
        blocking(move || Ok(call(&forge))).await.map_err(|error| Fault::new(FaultKind::Outage, error))?
    }

    fn forge_answers(&self, link: &ForgeLink) -> trantor_trackers::Cache {
        lock(&self.forge_answers).entry(link.id.clone()).or_default().clone()
    }

    async fn upstream(&self, lane: &Lane, link: &ForgeLink) -> Result<Upstream, Fault> {
        let user = match link.kind {
            ForgeKind::Github => "x-access-token",
            ForgeKind::Gitlab => "oauth2",
        };
        let token = self.token(&link.secret).await?.trim().to_owned();
        let ssh = self.workspace(lane).origin().await?.and_then(|origin| ssh_remote(link, origin));
        Ok(Upstream { url: format!("{}.git", link.repository()), user, token, ssh })
    }
}
