//! A goal's plan: what the person is shown, and what their yes sets going.

use super::life::step;
use super::projects::{accept_projects_in_plan, projects_in_plan};
use crate::core::prelude::*;
use crate::core::{approvals, attempts, landing, mail, money, projects, seats};

/// For a card that the actor is about to set going. One outside any goal that would not have started
/// by itself becomes part of the actor's plan.
pub fn join_plan(tx: &Tx, actor: &Actor, card: &mut Card) -> Result<()> {
    let is_at_rest =
        !attempts::has_builder(tx, card)? || card.held().is_some() || card.status() == CardStatus::Stale;
    if let Some(plan) = unapproved_plan_of(tx, actor)?.filter(|_| card.goal.is_none() && is_at_rest)
        && goal_covers(tx, &plan, &card.project)?
    {
        card.goal = Some(plan.id);
        tx.store
            .update(&card.conversation, |conversation: &mut Conversation| conversation.goal = card.goal)?;
    }
    Ok(())
}

pub fn propose_gate(
    tx: &mut Tx,
    actor: &Actor,
    gate: String,
    setup: Option<String>,
) -> Result<Step<view::Done>> {
    checked_text("gate", &gate)?;
    match goal_of(tx, actor)? {
        Some(goal) if goal.is_being_planned() && actor.project()?.gate.is_none() => {
            tx.store.save(&Goal { proposed_gate: Some(gate), proposed_setup: setup, ..goal })?;
            done("The gate is part of your plan, and takes effect with the person's yes.")
        }
        _ => projects::propose_settings(
            tx,
            actor,
            ProjectSettings { gate: Some(gate), setup, ..ProjectSettings::default() },
            None,
        ),
    }
}

/// Whether a yes to the plan would give the project its gate.
fn sets_gate(goal: &Goal, project: &Project) -> bool {
    project.gate.is_none() && goal.proposed_gate.is_some()
}

/// The seats that a yes to the plan would bring up, each after its project.
fn missing_crew(tx: &Tx, goal: &Goal, cards: &[Card]) -> Result<BTreeSet<(Name, Name)>> {
    let (advice, mut missing) = (money::advice_for(tx, goal, cards)?, BTreeSet::new());
    for card in cards {
        let (project, mut names) = (tx.store.get::<Project>(&card.project)?, Vec::new());
        for name in named_builders(tx, card)? {
            let seat = tx.store.seat_at(&address_in(&project, name.clone(), Role::Crew))?;
            names.extend(seat.is_none_or(|seat| seat.presence == Presence::Down).then_some(name));
        }
        if card.seat.is_none() && crew_of(tx, &card.project)?.is_empty() {
            let routes = advice.routes.iter().filter(|route| route.card == Some(card.id));
            names.extend(routes.filter_map(|route| route.seat.clone()));
        }
        missing.extend(names.into_iter().map(|name| (card.project.clone(), name)));
    }
    Ok(missing)
}

#[derive(Clone, Copy, PartialEq)]
pub enum PlanPart {
    Outline,
    /// The text of a card or a message.
    Body,
    /// A command that the cards must pass.
    Gate,
    /// That there is no gate, and what else a yes would open.
    Term,
}

/// All that a yes would set going.
pub fn plan_lines(tx: &Tx, goal: &Goal) -> Result<Vec<(PlanPart, String)>> {
    use PlanPart::*;
    let (cards, project) = (tx.store.cards_of_goal(goal.id)?, tx.store.get::<Project>(&goal.project)?);
    let (advice, mut lines) = (money::advice_for(tx, goal, &cards)?, Vec::new());
    let others = lanes_of(tx, goal)?.split_off(1);
    let body = |text: &str| text.lines().map(|line| (Body, format!("    {line}"))).collect::<Vec<_>>();
    for card in &cards {
        let place = if others.is_empty() { String::new() } else { format!("in {}, ", card.project) };
        let after = Some(tx.store.blockers(card.id)?).filter(|ids| !ids.is_empty());
        let after = after.map(|ids| format!(", after {}", text::numbers(ids))).unwrap_or_default();
        let routes: Vec<_> = advice.routes.iter().filter(|route| route.card == Some(card.id)).collect();
        let tries = match undecided_contest(tx, card.id)?.map(|contest| contest.wanted as usize) {
            Some(wanted) if routes.len() < wanted => {
                format!(", {wanted} tries but seats for {}", routes.len())
            }
            Some(wanted) => format!(", {wanted} tries"),
            None => String::new(),
        };
        let difficulty = card.difficulty.unwrap_or(Difficulty::Medium);
        lines.push((Outline, format!("#{} {} ({place}{difficulty}{tries}{after})", card.id, card.title)));
        lines.extend(routes.iter().map(|route| (Outline, format!("  → {}", route.decision()))));
        lines.extend(body(&card.body));
    }
    for message in tx.store.pending_in(goal.conversation)? {
        if message.delivery == Delivery::Planned {
            lines.push((Outline, format!("Message to {}, of unknown cost", message.recipient)));
            lines.extend(body(&message.text));
        }
    }
    lines.push((Outline, advice.to_string()));
    let seat =
        |(id, name): (Name, Name)| if others.is_empty() { name.to_string() } else { format!("{name}:{id}") };
    let crew: Vec<_> = missing_crew(tx, goal, &cards)?.into_iter().map(seat).collect();
    lines.extend((!crew.is_empty()).then(|| (Outline, format!("New seats: {}", crew.join(", ")))));
    let gate_line = |label: &str, gate: &Option<String>| match gate {
        Some(gate) => (Gate, format!("{label}: {gate}")),
        None => (Term, format!("{label}: none, so cards land ungated")),
    };
    lines.push(match sets_gate(goal, &project) {
        true => gate_line("New gate", &goal.proposed_gate),
        false => gate_line("Gate", &project.gate),
    });
    let setup = goal.proposed_setup.as_ref().filter(|_| project.gate.is_none());
    lines.extend(setup.map(|setup| (Gate, format!("New set-up: {setup}"))));
    lines.extend(projects_in_plan(tx, goal, &cards)?.iter().map(|GoalProject { project, base, .. }| {
        (Term, format!("New project: {project}, on {base}. The goal's seats will read it; `--also {project}` allows that beforehand"))
    }));
    lines.extend(
        others
            .iter()
            .map(|Lane { project, .. }| gate_line(&format!("Gate of {}", project.id), &project.gate)),
    );
    let hosts: Vec<_> = landing::hosts_in_plan(tx, goal)?.iter().map(Grant::target).collect();
    if !hosts.is_empty() {
        lines.push((
            Term,
            format!("New hosts, which the gate was refused; seats get them too: {}", hosts.join(", ")),
        ));
    }
    Ok(lines)
}

fn plan_text(tx: &Tx, goal: &Goal) -> Result<String> {
    let lines: Vec<_> = plan_lines(tx, goal)?.into_iter().map(|(_, line)| line).collect();
    Ok(tx.clean(lines.join("\n")))
}

pub fn plan_approval(tx: &Tx, goal: &Goal) -> Result<Option<Approval>> {
    let pending =
        tx.store.approvals_in(ApprovalState::Pending, &Within::Project(goal.project.clone()), None)?;
    Ok(pending.items.into_iter().find(|approval| approval.action == Action::Plan { goal: goal.id }))
}

pub fn plan_question(tx: &Tx, goal: &Goal) -> Result<ApprovalText> {
    let summary = format!("start the plan for: {}", text::headline(&goal.text, 100));
    Ok(ApprovalText { summary, before: String::new(), after: plan_text(tx, goal)?, diff: None })
}

/// Puts the plan to the person, again if it has changed.
pub(super) fn show_plan(tx: &mut Tx, mut goal: Goal) -> Result<()> {
    if let Some(shown) = plan_approval(tx, &goal)? {
        if shown.after == plan_text(tx, &goal)? {
            return Ok(());
        }
        approvals::close_approval(tx, shown, ApprovalState::Outdated, "the plan changed")?;
    }
    step(tx, &mut goal, GoalEvent::PlanShown)?;
    let sheet = plan_question(tx, &goal)?;
    tx.announce(Change::PlanShown { goal: &goal, plan: &sheet.after })?;
    let lead = lead_of(tx, &goal)?;
    let (conversation, why) = (Some(goal.conversation), goal.report);
    let proposer =
        Proposer { address: lead.address, client: lead.client, project: lead.project, conversation, why };
    approvals::file_approval(tx, proposer, Action::Plan { goal: goal.id }, sheet).map(drop)
}

/// For a goal whose yes came beforehand, or was given to an earlier plan. The person is asked if that yes does not cover this plan.
pub(super) fn start_or_show_plan(tx: &mut Tx, mut goal: Goal, cards: &[Card]) -> Result<()> {
    let crew = missing_crew(tx, &goal, cards)?;
    let opens_more = !crew.is_empty()
        || sets_gate(&goal, &tx.store.get(&goal.project)?)
        || !landing::hosts_in_plan(tx, &goal)?.is_empty();
    let mut needs_yes = false;
    // Once a card has had a turn, the yes was for an earlier plan.
    for card in cards.iter().filter(|_| opens_more) {
        needs_yes |= tx.store.first_turn_at(card)?.is_some();
    }
    for (project, name) in crew {
        let seat = address_in(&tx.store.get(&project)?, name, Role::Crew);
        // Taking it down is the person's later word.
        needs_yes |= tx.store.went_down_during(&seat, goal.conversation)?;
    }
    if !needs_yes {
        return approve_plan(tx, goal);
    }
    step(tx, &mut goal, GoalEvent::PlanWidened)?;
    show_plan(tx, goal)
}

pub fn approve_plan(tx: &mut Tx, mut goal: Goal) -> Result<()> {
    let project = tx.store.get::<Project>(&goal.project)?;
    for (id, name) in missing_crew(tx, &goal, &tx.store.cards_of_goal(goal.id)?)? {
        let project = tx.store.get::<Project>(&id)?;
        let spec = seat_spec(tx, &project, &name, None)?;
        match seats::seat_up(tx, &project, name, None, spec.role) {
            Err(error) if error.kind == ErrorKind::Refused => mail::escalate(tx, goal.conversation, error)?,
            seated => drop(seated?),
        }
    }
    if sets_gate(&goal, &project) {
        let (gate, setup) = (goal.proposed_gate.clone(), goal.proposed_setup.clone());
        projects::save_project(tx, project, ProjectSettings { gate, setup, ..ProjectSettings::default() })?;
    }
    let is_closed = tx.store.get::<Conversation>(&goal.conversation)?.stopped.is_some();
    let delivery = if is_closed { Delivery::Held } else { Delivery::Wake };
    tx.store.change_delivery(goal.conversation, Delivery::Planned, delivery)?;
    for grant in landing::hosts_in_plan(tx, &goal)? {
        approvals::allow(tx, &goal.project, grant)?;
    }
    accept_projects_in_plan(tx, &goal)?;

    tx.wake_at(tx.now);
    step(tx, &mut goal, GoalEvent::Approved)
}
