//! The commands about goals.

use crate::core::prelude::*;
use crate::core::{access, goals, mail, money, projects, schedules, views};

handlers! { |tx, actor|
    GoalDrop { id } => goals::drop_goal(tx, visible_goal(tx, actor, id)?),
    Run { text, lead, yes, options } => goals::request_goal(tx, actor, text, lead, yes, options),
    Goals { limit } => {
        answer(tx.store.goals(&actor.here(), limit)?.try_map(|g| views::goal_view(tx, g))?)
    },
    GoalShow { id } => answer(views::goal_view(tx, visible_goal(tx, actor, id)?)?),
    GoalCancel { id } => {
        goals::cancel_goal(tx, visible_goal(tx, actor, id)?, GoalEnd::Cancelled)?;
        answer(views::goal_view(tx, tx.store.get(&id)?)?)
    },
    ProposeGate { gate, setup } => goals::propose_gate(tx, actor, gate, setup),
    PlanSendBack { goal, remark } => {
        goals::send_plan_back(tx, goals::waiting_plan(tx, actor, goal)?, &remark)?;
        answer(views::goal_view(tx, tx.store.get(&goal)?)?)
    },
    PlanReorder { goal, cards } => {
        let goal = goals::waiting_plan(tx, actor, goal)?;
        goals::reorder_plan(tx, &goal, &cards)?;
        answer(views::goal_view(tx, goal)?)
    },
    ScheduleAdd(new) => schedules::draft_schedule(tx, actor, *new),
    Schedules => answer(
        Items::whole(tx.store.schedules(&actor.wide())?).try_map(|one| schedules::schedule_view(tx, one))?,
    ),
    ScheduleRemove { id } => {
        let schedule = Schedule { ended: true, ..schedules::live_schedule(tx, id)? };
        schedules::save_schedule(tx, &schedule, "is removed")?;
        done(match schedules::open_run(tx, id)? {
            Some(goal) => format!(
                "Schedule {id} is removed. Its run goes on; `trantor goal cancel {goal}` stops it."
            ),
            None => format!("Schedule {id} is removed."),
        })
    },
    ScheduleRun { id } => {
        let Schedule { project, goal, lead, yes, .. } = schedules::runnable_schedule(tx, id)?;
        // With no place, the run has the environment that the project recorded.
        let actor = access::authorize(tx, Caller::Person, Scope::project(&project), Right::Person)?;
        let options =
            GoalOptions { schedule: Some(id), ..tx.store.get::<ScheduleOptions>(&id)?.options };
        goals::request_goal(tx, &actor, goal, lead, yes, options)
    },
    Route { text } => route(tx, actor, text),
}

fn route(tx: &mut Tx, actor: &Actor, text: String) -> Result<Step<view::Goal>> {
    checked_text("goal", &text)?;
    let manager = actor
        .seat
        .as_ref()
        .ok_or_else(|| Error::refused("routing is for a Manager; `trantor run` starts a goal of your own"))?;
    let project = projects::working_project(tx, actor)?;
    able_lead(tx, &project)?;
    let caller = actor.turn.map_or(Caller::Seat(manager.id), Caller::Turn);
    let routing = Routing { caller, project: project.id.clone(), text: tx.clean(text) };
    match crew_of(tx, &project.id)?.is_empty() {
        true => errand(errands::Route { project, routing }),
        false => start_routed_goal(tx, routing, &[]),
    }
}

fn able_lead(tx: &Tx, project: &Project) -> Result<Seat> {
    let lead = orchestrator(tx, project)?.filter(|lead| lead.presence != Presence::Down);
    let lead = lead.ok_or_else(|| {
        Error::refused(format!(
            "{} has no orchestrator to plan this; ask the person to seat one, with an agent request",
            project.id
        ))
    })?;
    match why_absent(tx, &lead)? {
        Some(reason) => Err(Error::refused(format!("nothing was started: {reason}"))),
        None => Ok(lead),
    }
}

pub(super) fn start_routed_goal(
    tx: &mut Tx,
    routing: Routing,
    available: &[Name],
) -> Result<Step<view::Goal>> {
    let Routing { caller, project, text } = routing;
    let actor = access::authorize(tx, caller, Scope::project(&project), Right::Route)?;
    let manager = actor.seat("routing")?;
    let same = |goal: &Goal| goal.project == project && goal.text == text;
    if let Some(first) = tx.store.open_goals()?.into_iter().find(same) {
        return answer(views::goal_view(tx, first)?);
    }
    let mut conversation = tx.store.get::<Conversation>(&mail::current_conversation(tx, &actor, manager)?)?;
    if conversation.seat != Some(manager.id) {
        conversation = tx.store.get(&mail::direct_conversation(tx, manager, false)?)?;
    }
    // A goal that fails before its plan is shown could otherwise be routed again for ever.
    conversation.hops += 1;
    money::count_hop(tx, &mut conversation)?;
    tx.store.touch_conversation(conversation.id, conversation.hops, tx.now)?;
    if let Some(reason) = why_closed(&conversation) {
        return Ok(Step::Refusal(Error::refused(format!("nothing was started: {reason}"))));
    }

    let lead = able_lead(tx, &projects::working_project(tx, &actor)?)?;
    let lead = lead.address.name().parse().map_err(Error::failed)?;
    let goal = goals::start_goal(tx, &project, text, lead, false, available, GoalOptions::default())?;
    tx.store.insert(RoutedGoal { id: goal.id, manager: manager.id, conversation: conversation.id })?;
    let summary = format!("routed goal {} to {project}: {}", goal.id, text::headline(&goal.text, 80));
    mail::record_action(tx, &actor, TurnActionKind::Goal, goal.id.0, summary)?;
    answer(views::goal_view(tx, goal)?)
}
