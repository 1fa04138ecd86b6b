//! Goals that start by the clock. A run is the person's `run`, given earlier.

use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{goals, mail, phone, projects};

const MAY_FIND_NOTHING: &str = "This goal runs on a schedule, and the person may be away. If it needs no work this \
    time, make no cards and say so in a line.";

pub fn schedule_report(tx: &mut Tx, report: ScheduleReport) -> Result<Step> {
    match report {
        ScheduleReport::LeadChecked(draft) => return add_schedule(tx, *draft)?.into_json(),
        ScheduleReport::Ran(id, result) => run_ended(tx, id, result)?,
        ScheduleReport::Rang => tx.memory().schedules.alarm = None,
    }
    json(())
}

pub fn draft_schedule(tx: &mut Tx, actor: &Actor, new: NewSchedule) -> Result<Step<view::Schedule>> {
    let NewSchedule { when, goal, lead, yes, ceiling, options } = new;
    checked_text("goal", &goal)?;
    if ceiling == Some(Money::ZERO) {
        return Err(Error::usage("a ceiling of $0 lets no run start; give more"));
    }
    let project = projects::record_environment(tx, actor, projects::working_project(tx, actor)?)?;
    let mut options = goals::checked_options(tx, actor, &project, options)?;
    let cleaned = |file| Ok(without_secrets(file, |text| tx.store.redact(text).into_owned())?.0);
    options.attachments = options.attachments.into_iter().map(cleaned).collect::<Result<_>>()?;
    let tz = actor.place.as_ref().and_then(|place| place.env.get("TZ")).cloned();
    let zone = zone_of(tz.as_deref())?;
    let (next, cron) = match when {
        When::Cron(cron) => (next_time(&cron, &zone, tx.now), Some(cron.trim().to_owned())),
        When::At(time) => (start_time(&time, &zone, tx.now), None),
    };
    let spec =
        lead.as_ref().map(|name| seat_spec(tx, &project, name, Some(Role::Orchestrator))).transpose()?;
    let schedule = Schedule {
        id: ScheduleId::default(),
        project: project.id.clone(),
        zone: tz,
        next: Some(next.map_err(Error::usage)?),
        ceiling: ceiling.or(cron.as_ref().map(|_| DEFAULT_RUN_CEILING)),
        ended: false,
        trouble: None,
        goal: tx.clean(goal),
        cron,
        lead,
        yes,
    };
    let draft = (schedule, options);
    match spec {
        Some(lead) => errand(errands::CheckLead { project, lead, draft }),
        None => add_schedule(tx, draft),
    }
}

fn add_schedule(tx: &mut Tx, (schedule, options): (Schedule, GoalOptions)) -> Result<Step<view::Schedule>> {
    let schedule = tx.store.insert(schedule)?;
    tx.store.insert(ScheduleOptions { id: schedule.id, options })?;
    save_schedule(tx, &schedule, "is added")?;
    answer(schedule_view(tx, schedule)?)
}

pub fn save_schedule(tx: &Tx, schedule: &Schedule, what: &str) -> Result<()> {
    tx.store.save(schedule)?;
    let text = format!("schedule {} {what}: {}", schedule.id, text::headline(&schedule.goal, 80));
    tx.log(tx.event(EventKind::ScheduleChanged, text).in_project(&tx.store.get(&schedule.project)?))
}

pub fn live_schedule(tx: &Tx, id: ScheduleId) -> Result<Schedule> {
    tx.store.find::<Schedule>(&id)?.filter(|schedule| !schedule.ended).ok_or_else(|| {
        Error::not_found(format!("there is no schedule {id}; `trantor schedule list` shows them"))
    })
}

pub fn open_run(tx: &Tx, id: ScheduleId) -> Result<Option<GoalId>> {
    Ok(tx.store.last_run(id)?.filter(|goal| goal.state().is_open()).map(|goal| goal.id))
}

pub fn runnable_schedule(tx: &Tx, id: ScheduleId) -> Result<Schedule> {
    let schedule = live_schedule(tx, id)?;
    match open_run(tx, id)? {
        Some(goal) => Err(Error::refused(format!(
            "its last run, goal {goal}, has not ended; `trantor goal show {goal}` says why, \
                 and `trantor goal cancel {goal}` stops it"
        ))),
        None => Ok(schedule),
    }
}

pub fn start_due_schedules(tx: &mut Tx) -> Result<()> {
    let mut times = Vec::new();
    for mut schedule in tx.store.schedules(&Within::All)? {
        let id = schedule.id;
        if tx.memory.schedules.starting.contains(&id) {
            continue;
        }
        if schedule.next.is_some_and(|next| next <= tx.now) {
            let project = tx.store.get::<Project>(&schedule.project)?;
            let is_put_away = archived_part(tx, &project.client, Some(&project.id))?.is_some();
            let trouble = match runnable_schedule(tx, id) {
                _ if is_put_away => "its project was archived".to_owned(),
                Err(overlap) => overlap.message,
                Ok(_) => {
                    tx.memory().schedules.starting.insert(id);
                    tx.effects.push(Effect::Schedule(ScheduleEffect::Run(id)));
                    continue;
                }
            };
            let is_news = schedule.trouble.as_ref() != Some(&trouble);
            schedule = Schedule { trouble: Some(trouble), ..schedule.moved_past(tx.now) };
            match is_news {
                true => save_schedule(tx, &schedule, "skipped a run")?,
                false => tx.store.save(&schedule)?,
            }
        }
        times.extend(schedule.next);
    }
    let alarm = times.into_iter().min();
    alarm.into_iter().for_each(|time| tx.wake_at(time));
    if alarm != tx.memory.schedules.alarm {
        tx.memory().schedules.alarm = alarm;
        tx.effects.push(Effect::Schedule(ScheduleEffect::Alarm(alarm)));
    }
    Ok(())
}

fn run_ended(tx: &mut Tx, id: ScheduleId, result: Result<()>) -> Result<()> {
    tx.memory().schedules.starting.remove(&id);
    let schedule = tx.store.get::<Schedule>(&id)?;
    // Behind the kill switch the run stays due. If it is no longer due, the person started or removed it.
    let is_due = !schedule.ended && schedule.next.is_some_and(|next| next <= tx.now);
    let Some(error) = result.err().filter(|_| is_due && !tx.killed) else { return Ok(()) };
    let is_news = schedule.trouble.as_ref() != Some(&error.message);
    let schedule = Schedule { trouble: Some(error.message.clone()), ..schedule.moved_past(tx.now) };
    save_schedule(tx, &schedule, "could not start")?;
    if !is_news {
        return Ok(());
    }
    phone::notify_phone(tx, About::NotStarted(id))?;
    let text =
        format!("Schedule {id} could not start its goal: {error}\n`trantor schedule run {id}` tries again.");
    mail::escalate(tx, mail::notices_of(tx, &schedule.project)?, text)
}

/// In the transaction that makes `goal`. It checks again, since starting a lead takes time.
pub fn record_run(tx: &mut Tx, id: ScheduleId, goal: GoalId) -> Result<()> {
    let mut schedule = runnable_schedule(tx, id)?;
    tx.store.insert(ScheduledRun { id: goal, schedule: id })?;
    if schedule.next.is_some_and(|next| next <= tx.now) {
        schedule = schedule.moved_past(tx.now);
    }
    let schedule = Schedule { ended: schedule.cron.is_none(), trouble: None, ..schedule };
    save_schedule(tx, &schedule, &format!("started goal {goal}"))?;
    if schedule.cron.is_some() {
        let goal = tx.store.get::<Goal>(&goal)?;
        mail::post(
            tx,
            Post::notice(goal.conversation, lead_of(tx, &goal)?.address, MAY_FIND_NOTHING).quiet(),
        )?;
    }
    Ok(())
}

pub fn schedule_view(tx: &Tx, schedule: Schedule) -> Result<view::Schedule> {
    let last = tx.store.last_run(schedule.id)?.map(|goal| {
        let cards = tx.store.cards_of_goal(goal.id)?.len();
        Ok::<_, Error>(view::LastRun { goal: goal.id, state: goal.state(), at: goal.created_at, cards })
    });
    let zone = schedule.zone().iana_name().map(str::to_owned);
    let Schedule { id, project, cron, goal, next, lead, yes, ceiling, trouble, .. } = schedule;
    Ok(view::Schedule {
        zone: zone.or(schedule.zone).unwrap_or_else(|| "local time".to_owned()),
        ceiling_usd: ceiling.into_iter().chain(tx.memory.guards.goal_usd).min(),
        last: last.transpose()?,
        id,
        project,
        cron,
        goal,
        next,
        lead,
        yes,
        trouble,
    })
}
