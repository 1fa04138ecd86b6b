//! A goal with cards in several projects of one client, and blockers from one project to another.
//!
//! The person names the projects with the goal, or accepts them with its plan, so no seat widens its
//! own sight. Each card lands through its own project's gate and lane; only the plan, the ceiling and
//! the report are shared.

mod reach;

use std::collections::BTreeSet;
use std::fmt::Write;

use super::access::Actor;
use super::*;

fn has_no_client(project: &Project) -> bool {
    project.client == Name::slug("", "default")
}

impl Core {
    /// The projects that `--also` names, each once and without the goal's own.
    pub(super) fn checked_other_projects(
        &self,
        actor: &Actor,
        own: &Project,
        ids: &[Name],
    ) -> Result<Vec<Name>> {
        let mut others = Vec::new();
        for id in ids.iter().filter(|id| **id != own.id) {
            let project = self.visible_project(&actor.sees, id)?;
            if project.client != own.client {
                return Err(Error::refused(format!(
                    "{id} belongs to the client {} and {} to {}; a goal never crosses clients, so give each its own",
                    project.client, own.id, own.client
                )));
            }
            if project.lacks_checkout() {
                return Err(Error::refused(format!(
                    "{id} has no checkout yet; run `trantor project {id}` in its checkout"
                )));
            }
            self.refuse_if_closed(&project)?;
            if !others.contains(id) {
                others.push(id.clone());
            }
        }
        Ok(others)
    }

    pub(super) fn add_project_to_goal(&self, goal: GoalId, id: &Name) -> Result<()> {
        let project = self.store.update(id, |project: &mut Project| project.paused = None)?;
        self.store
            .insert(GoalProject { id: 0, goal, project: project.id, base: project.base, accepted: true })
            .map(drop)
    }

    /// Another project of its client, in which a lead may plan a card.
    pub(super) fn project_to_plan_in(&self, actor: &Actor, id: &str) -> Result<Option<Project>> {
        let Some(lead) = &actor.seat else { return Ok(None) };
        let is_planning =
            self.goal_of(actor)?.is_some_and(|goal| goal.lead == lead.id && goal.is_being_planned());
        Ok(self.siblings_of(lead)?.into_iter().find(|project| is_planning && *project.id == *id))
    }

    fn siblings_of(&self, seat: &Seat) -> Result<Vec<Project>> {
        let mut projects = self.store.projects()?;
        projects
            .retain(|project| project.client == seat.client && Some(&project.id) != seat.project.as_ref());
        projects.retain(|project| !project.archived && !project.lacks_checkout());
        Ok(projects)
    }

    /// The goal that the actor's new card in `project` belongs to. A lead's card adds that project to its plan.
    pub(super) fn goal_for_card(&self, actor: &Actor, project: &Project) -> Result<Option<Goal>> {
        let Some(mut goal) = self.goal_of(actor)? else { return Ok(None) };
        if self.goal_covers(&goal, &project.id)? {
            return Ok(Some(goal));
        }
        if self.project_to_plan_in(actor, &project.id)?.is_none() {
            return Ok(None);
        }
        let (id, base) = (project.id.clone(), project.base.clone());
        self.store.insert(GoalProject { id: 0, goal: goal.id, project: id, base, accepted: false })?;
        // Repositories that nobody gave a client have nothing in common, so a yes given beforehand covers none.
        // Nor does the yes to an earlier plan of a goal that is taken up again.
        let has_begun = |card: &Card| card.status != CardStatus::Todo || card.held.is_some();
        if has_no_client(project) || self.store.cards_of_goal(goal.id)?.iter().any(has_begun) {
            goal.approved = false;
            self.store.save(&goal)?;
        }
        Ok(Some(goal))
    }

    /// The projects that the lead has added to its plan, and still has a card in.
    pub(super) fn projects_in_plan(&self, goal: &Goal, cards: &[Card]) -> Result<Vec<GoalProject>> {
        let mut added = self.store.other_projects_of(goal.id)?;
        added.retain(|one| !one.accepted && cards.iter().any(|card| card.project == one.project));
        Ok(added)
    }

    pub(super) fn accept_projects_in_plan(&self, goal: &Goal) -> Result<()> {
        for added in self.projects_in_plan(goal, &self.store.cards_of_goal(goal.id)?)? {
            self.sync_soon(&added.project, &added.base)?;
            self.store.save(&GoalProject { accepted: true, ..added })?;
        }
        let mut unused = self.store.other_projects_of(goal.id)?.into_iter().filter(|one| !one.accepted);
        unused.try_for_each(|one| self.store.forget_goal_project(one.id))
    }

    /// Each project of the goal on the base that the goal has there, its own first. Never save one.
    pub(super) fn projects_of(&self, goal: &Goal) -> Result<Vec<Project>> {
        let mut projects = vec![self.store.get::<Project>(&goal.project)?.on(&goal.base)];
        for other in self.store.other_projects_of(goal.id)? {
            projects.push(self.store.get::<Project>(&other.project)?.on(&other.base));
        }
        Ok(projects)
    }

    /// The branch that the goal builds on in `project`, if it builds there.
    pub(super) fn goal_base_in(&self, goal: &Goal, project: &Name) -> Result<Option<String>> {
        if goal.project == *project {
            return Ok(Some(goal.base.clone()));
        }
        let others = self.store.other_projects_of(goal.id)?;
        Ok(others.into_iter().find(|other| other.project == *project).map(|other| other.base))
    }

    pub(super) fn goal_covers(&self, goal: &Goal, project: &Name) -> Result<bool> {
        Ok(self.goal_base_in(goal, project)?.is_some())
    }

    pub(super) fn open_goal_in(&self, project: &Name) -> Result<Option<Goal>> {
        for goal in self.store.open_goals()? {
            if self.goal_covers(&goal, project)? {
                return Ok(Some(goal));
            }
        }
        Ok(None)
    }

    /// The goal's projects, and those of the cards that it still waits for.
    pub(super) fn projects_awaited_by(&self, goal: &Goal, cards: &[Card]) -> Result<BTreeSet<Name>> {
        let mut projects: BTreeSet<_> = self.projects_of(goal)?.into_iter().map(|one| one.id).collect();
        let mut seen: BTreeSet<_> = cards.iter().map(|card| card.id).collect();
        let mut open: Vec<_> =
            cards.iter().filter(|card| card.status.is_open()).map(|card| card.id).collect();
        while let Some(card) = open.pop() {
            for blocker in self.store.unlanded_blockers(card)?.into_iter().filter(|id| seen.insert(*id)) {
                projects.insert(self.store.get::<Card>(&blocker)?.project);
                open.push(blocker);
            }
        }
        Ok(projects)
    }

    /// What has landed in each project, in the order in which to merge them.
    pub(super) fn goal_parts(&self, goal: &Goal, cards: &[Card]) -> Result<Vec<view::GoalPart>> {
        let (projects, mut waits) = (self.projects_of(goal)?, BTreeSet::new());
        for card in cards.iter().filter(|_| projects.len() > 1) {
            for blocker in self.store.blockers(card.id)? {
                waits.insert((card.project.clone(), self.store.get::<Card>(&blocker)?.project));
            }
        }
        let order = merge_order(projects.iter().map(|project| project.id.clone()).collect(), &waits);
        let mut parts = Vec::new();
        for Project { id, base, branch, .. } in projects {
            let here = cards.iter().filter(|card| card.project == id && card.status == CardStatus::Done);
            let (landed, mut unmerged): (Vec<_>, _) = (here.map(|card| card.id).collect(), Vec::new());
            for &card in &landed {
                unmerged.extend((self.lane_state(card)? == Some(LaneState::Waiting)).then_some(card));
            }
            parts.push(view::GoalPart { project: id, base, branch, landed, unmerged });
        }
        parts.sort_by_key(|part| order.iter().position(|id| *id == part.project));
        Ok(parts)
    }

    /// What a lead must know to plan in the goal's other projects.
    pub(super) fn other_projects_for_lead(&self, goal: &Goal) -> Result<String> {
        let mut text = String::new();
        for project in self.projects_of(goal)?.into_iter().skip(1) {
            let crew = self.crew_of(&project.id)?;
            let crew: Vec<_> = crew.iter().map(|seat| seat.address.name()).collect();
            let _ = writeln!(
                text,
                "The goal also builds in the project {}, {}. Its crew: {}.",
                project.id,
                project.gate.map_or("which has no gate".to_owned(), |gate| format!("whose gate is `{gate}`")),
                if crew.is_empty() { "none yet".to_owned() } else { crew.join(", ") }
            );
        }
        let mut siblings = self.siblings_of(&self.lead_of(goal)?)?;
        siblings.retain(|project| !has_no_client(project) && text.is_empty());
        if !siblings.is_empty() {
            let names: Vec<_> = siblings.iter().map(|project| &*project.id).collect();
            let _ = writeln!(
                text,
                "The client has more projects, which you cannot read: {}. Plan a card in one only if the goal needs a change there.",
                names.join(", ")
            );
        }
        if !text.is_empty() {
            text += "A card changes one project: name it as `project` when you add the card. A card may depend on \
                     one in another project, and its seat can read what has landed there. Each gate tests its \
                     own project alone.\n";
        }
        Ok(text)
    }

    /// A move takes one project's rows, so it would cut what ties them to another's.
    pub(super) fn refuse_move_while_tied(&self, project: &Name) -> Result<()> {
        for goal in self.store.open_goals()? {
            if self.goal_covers(&goal, project)? && !self.store.other_projects_of(goal.id)?.is_empty() {
                return Err(Error::refused(format!(
                    "goal {0} builds in {project} and in another project; let it finish, or run `trantor goal cancel {0}`",
                    goal.id
                )));
            }
        }
        match self.store.card_tied_to_another_project(project)? {
            Some(Card { id, .. }) => Err(Error::refused(format!(
                "card #{id} ties {project} to another project, by its goal or a blocker; let it land, or run `trantor card cancel {id}`"
            ))),
            None => Ok(()),
        }
    }
}
