//! Starting a goal.

use super::life::{cancel_goal, record};
use super::projects::{add_project_to_goal, checked_other_projects};
use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{approvals, attempts, lanes, mail, projects};

pub fn end_as_request(tx: &Tx, goal: &Goal) -> Result<()> {
    tx.store.ask_for_goal_request(goal.id, &goal.project)
}

pub fn request_goal(
    tx: &mut Tx,
    actor: &Actor,
    text: String,
    lead: Option<String>,
    yes: bool,
    options: GoalOptions,
) -> Result<Step<view::Goal>> {
    checked_text("goal", &text)?;
    if tx.killed {
        return Err(Error::refused(Wait::Killed));
    }
    approvals::ask_about_shortfalls_again(tx);
    let project = projects::record_environment(tx, actor, projects::working_project(tx, actor)?)?;
    let options = checked_options(tx, actor, &project, options)?;
    let lead = lead.or(orchestrator(tx, &project)?.map(|seat| seat.address.name().to_owned()));
    let lead = lead.map(|name| seat_spec(tx, &project, &name, Some(Role::Orchestrator))).transpose()?;
    let seated = tx.store.seats(&Within::Project(project.id.clone()))?;
    let crew =
        seated.iter().filter(|seat| seat.role != Role::Orchestrator && seat.presence != Presence::Down);
    let crew: Vec<Name> = crew.filter_map(|seat| seat.address.name().parse().ok()).collect();
    let mut needs_crew = crew.is_empty();
    for other in &options.also {
        needs_crew |= crew_of(tx, other)?.is_empty();
    }
    errand(errands::Run { request: GoalRequest { project, text, lead, yes, crew, needs_crew, options } })
}

pub fn checked_options(
    tx: &Tx,
    actor: &Actor,
    project: &Project,
    mut options: GoalOptions,
) -> Result<GoalOptions> {
    options.attempts.map_or(Ok(()), attempts::check_count)?;
    options.also = checked_other_projects(tx, actor, project, &options.also)?;
    check_attachments(&options.attachments)?;
    if options.request {
        options.also.iter().chain([&project.id]).try_for_each(|id| require_forge(tx, id))?;
    }
    Ok(options)
}

pub fn start_goal(
    tx: &mut Tx,
    project: &Name,
    text: String,
    lead: Name,
    yes: bool,
    available: &[Name],
    options: GoalOptions,
) -> Result<Goal> {
    let mut was_paused = false;
    for id in options.also.iter().chain([project]) {
        was_paused |= tx.store.get::<Project>(id)?.paused.is_some();
    }
    let project = tx.store.update(project, |project: &mut Project| project.paused = None)?;
    let (lead, text) = (project_seat(tx, &project, &lead)?, tx.clean(text));
    // Whoever repeats a goal that the pause kept from starting wants it built once.
    for earlier in tx.store.open_goals()? {
        if was_paused
            && (earlier.state(), &earlier.project, &earlier.text) == (GoalState::Syncing, &project.id, &text)
        {
            cancel_goal(tx, earlier, GoalEnd::GivenAgain)?;
        }
    }
    let conversation = mail::open_conversation(
        tx,
        &project.client,
        Some(&project.id),
        Some(lead.id),
        text::headline(&text, 100),
    )?;
    let goal = tx.store.insert(Goal {
        id: GoalId::default(),
        project: project.id.clone(),
        base: project.base.clone(),
        life: GoalLife::new(yes),
        lead: lead.id,
        conversation: conversation.id,

        proposed_gate: None,
        proposed_setup: None,
        spent: Money::ZERO,
        forgiven: Money::ZERO,

        report: None,
        created_at: tx.now,
        text,
    })?;
    tx.store.save(&Conversation { goal: Some(goal.id), ..conversation })?;
    tx.store.insert(GoalAdvice {
        id: goal.id,
        available: available.to_vec(),
        question: String::new(),
        advice: None,
    })?;
    record(tx, &goal)?;
    if let Some(schedule) = options.schedule {
        tx.announce(Change::ScheduledGoalStarted { schedule, goal: goal.id })?;
    }
    if let Some(wanted) = options.attempts {
        tx.store.insert(GoalAttempts { id: goal.id, wanted })?;
    }
    options.also.iter().try_for_each(|other| add_project_to_goal(tx, goal.id, other))?;
    mail::attach(tx, Some(&project.id), AttachedTo::goal(goal.id), options.attachments)?;
    if options.request {
        end_as_request(tx, &goal)?;
    }
    let mut needs_crew = false;
    for Lane { project: Project { id, .. }, base, .. } in lanes_of(tx, &goal)? {
        // A `stop` was about the work of that moment.
        for mut seat in tx.store.seats(&Within::Project(id.clone()))? {
            if seat.presence == Presence::Stopped && tx.store.next_conversation(&seat.address)?.is_none() {
                seat.revive();
                tx.store.save(&seat)?;
            }
        }
        lanes::queue_landing(tx, &id, base, LandingKind::Sync, None, Some(goal.id))?;
        needs_crew |= crew_of(tx, &id)?.is_empty();
    }
    if !available.is_empty() && needs_crew {
        let names: Vec<_> = available
            .iter()
            .map(|name| name.first_free(|n| **n == *lead.address.name()).to_string())
            .collect();
        let text = format!(
            "No crew is seated{}. A card may name one of these, or one more of the same with the next number, and the person's yes seats it: {}.",
            if options.also.is_empty() { "" } else { " in some of the goal's projects" },
            names.join(", ")
        );
        mail::post(tx, Post::notice(goal.conversation, lead.address, text).quiet())?;
    }
    Ok(goal)
}
