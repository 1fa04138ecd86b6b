//! `diff`, `merge` and `gc`: what has landed, as the person sees it, takes it and frees it.

use super::Runtime;
use super::lanes::Look;
use crate::engine::core::{LaneReport, Report};
use crate::model::*;
use crate::workspace::{self, Merged, Unmerged};

impl Look {
    /// The branch that is checked out if work waits for it or the current base is gone, and else the current base.
    fn base_to_merge(&self) -> &str {
        let project = &self.lanes.project;
        let has_work = |branch: &String| self.lanes.waiting.contains_key(branch);
        let own = self.checked_out.as_ref().filter(|branch| has_work(branch) || self.base_is_gone);
        own.filter(|_| !project.base_fixed).unwrap_or(&project.base)
    }

    fn lane(&self, base: &str) -> (Project, &[LandedCard]) {
        (self.lanes.project.clone().on(base), self.lanes.waiting.get(base).map_or(&[], Vec::as_slice))
    }

    fn displaced(&self, base: &str) -> Vec<CardId> {
        self.lanes.displaced.iter().filter(|card| card.base == base).map(|card| card.id).collect()
    }

    fn elsewhere(&self, base: &str) -> Vec<view::Lane> {
        let others = self.lanes.waiting.iter().filter(|(other, cards)| *other != base && !cards.is_empty());
        let ids = |cards: &[LandedCard]| cards.iter().map(|card| card.id).collect();
        others.map(|(base, cards)| view::Lane { base: base.clone(), cards: ids(cards) }).collect()
    }
}

impl Runtime {
    pub(super) async fn unmerged(&self, project: &Name) -> Result<Unmerged> {
        let look = self.look(project).await?;
        let (project, cards) = look.lane(look.base_to_merge());
        Ok(self.workspace(&project).unmerged(cards).await?)
    }

    async fn concerns(&self, cards: Vec<CardId>) -> Result<Vec<view::CardConcern>> {
        self.answer_to(Report::Lane(LaneReport::Concerns(cards))).await
    }

    pub(super) async fn diff(&self, project: &Name) -> Result<view::Diff> {
        let look = self.look(project).await?;
        let (project, cards) = look.lane(look.base_to_merge());
        let workspace = self.workspace(&project);
        let Unmerged { into, commits, conflicting, diff, truncated, .. } = workspace.unmerged(cards).await?;
        let commit = |(id, subject): (String, String)| {
            let card = cards.iter().find(|card| card.commit == id).map(|card| card.id);
            view::Commit { id, subject, card }
        };
        Ok(view::Diff {
            concerns: self.concerns(cards.iter().map(|card| card.id).collect()).await?,
            branch: if into == look.lanes.project.base { project.branch } else { workspace.lane_ref() },
            commits: commits.into_iter().map(commit).collect(),
            conflicting,
            landing_again: look.displaced(&into),
            elsewhere: look.elsewhere(&into),
            diff: self.redact(&diff),
            truncated,
            into,
        })
    }

    /// `pinned` is where the base and the lane were when the person said yes. `None` if either has
    /// changed since.
    pub(super) async fn merge(
        &self,
        id: &Name,
        pinned: Option<(String, String)>,
    ) -> Result<Option<view::Merged>> {
        let look = self.look(id).await?;
        let holds_pinned = |cards: &[LandedCard]| {
            pinned.as_ref().is_some_and(|(_, commit)| cards.iter().any(|card| card.commit == *commit))
        };
        let shown = look.lanes.waiting.iter().find(|(_, cards)| holds_pinned(cards));
        let base = shown.map_or(look.base_to_merge(), |(base, _)| base);
        let (project, cards) = look.lane(base);
        let (project_id, into) = (id.clone(), base.to_owned());
        let refused = async |cause: String| {
            self.report(Report::Lane(LaneReport::Wanted(id.clone()))).await?;
            Err(Error::refused(format!(
                "nothing was merged: {base} has changed, and {cause}. It lands again through the gate, with a \
                 seat's help if need be; run `trantor wait`, then merge again"
            )))
        };
        if let Some(card) = look.lanes.landing_again.get(base).filter(|_| pinned.is_none()) {
            return refused(format!("#{card} no longer fits it")).await;
        }
        let (mut lines, brought) = match self.workspace(&project).merge(cards, pinned.as_ref()).await? {
            Merged::Stale => return Ok(None),
            Merged::Conflict { cards, files } => {
                self.report(Report::Lane(LaneReport::Outdated { project: project_id, base: into })).await?;
                let (cards, files) = (text::numbers(cards), files.join(", "));
                return refused(format!("{cards} now conflicts with it in {files}")).await;
            }
            Merged::Done { commit, cards, replay } => {
                let is_untested = replay.values().any(|fate| matches!(fate, Fate::Copied { .. }));
                self.insist(Report::Lane(LaneReport::Taken { project: project_id, base: into, replay }))
                    .await;
                let mut lines = vec![format!("{base} already has all of {}.", project.branch)];
                if !cards.is_empty() {
                    lines[0] = format!("Merged {} into {base}, now at {commit:.10}:", project.branch);
                    lines.extend(cards.iter().map(|(id, subject)| format!("  #{id} {subject}")));
                    self.insist(Report::Merged { project: id.clone(), base: base.to_owned(), commit }).await;
                }
                if is_untested && project.gate.is_some() {
                    lines.push(format!("They were put on top of your newer commits on {base}, and the gate has not run on that."));
                }
                (lines, cards.into_iter().map(|(id, _)| id).collect::<Vec<_>>())
            }
        };
        let _ = self.look(id).await;
        // The merge is made, and must not be reported as failed.
        let concerns = self.concerns(brought.clone()).await.unwrap_or_default();
        lines.splice(..0, view::worth_a_look(&concerns));
        let displaced = look.displaced(base);
        lines.extend((!displaced.is_empty()).then(|| view::landing_again(base, &displaced)));
        lines.extend(look.elsewhere(base).iter().map(view::Lane::to_string));
        Ok(Some(view::Merged { message: lines.join("\n"), into: base.to_owned(), cards: brought }))
    }

    pub(super) async fn gc(
        &self,
        project: &Project,
        mut landed: Vec<(i64, String)>,
        down: &[String],
        is_idle: bool,
    ) -> Result<view::Collected> {
        // Until its lane is rebuilt, a card's branch may be the only ref that has its work.
        let Look { unsettled, lanes, .. } = self.look(&project.id).await?;
        landed.retain(|(id, _)| !unsettled.contains(&CardId(*id)));
        let workspace = self.workspace(project);
        let workspace::Collected { mut freed, kept } = workspace.collect(&landed, down).await?;
        if is_idle {
            freed.extend(workspace.free_landed_copies().await?);
            freed.extend(workspace.free_gate_slots().await?);
        }
        if is_idle && unsettled.is_empty() {
            let lane = |base: &String| self.workspace(&project.clone().on(base)).lane_ref();
            workspace.free_foundations(&lanes.waiting.keys().map(lane).collect::<Vec<_>>()).await?;
        }
        Ok(view::Collected {
            freed,
            kept: kept.into_iter().map(|(what, why)| format!("{what}: {why}")).collect(),
        })
    }
}
