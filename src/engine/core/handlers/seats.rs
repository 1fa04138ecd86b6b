//! The commands about seats.

use super::goals::start_routed_goal;
use crate::core::prelude::*;
use crate::core::{board, seats, settings, views};

handlers! { |tx, actor|
    Crew { change, why } => seats::crew_command(tx, actor, change, why),
    DownAll => seats::take_all_down(tx, seats::seats_up(tx, &Within::All)?),
    Seats { archived } => answer(seats::list_seats(tx, actor, archived)?),
    Peers => answer(seats::peers(tx, actor)?),
    Stop { seat } => seats::stop_seat(tx, named_seat(tx, actor, &seat)?),
    Logs { seat } => errand(errands::Logs { seat: named_seat(tx, actor, &seat)?.id }),
    WorkerAdd { name, task } => answer(seats::add_worker(tx, actor, name, task)?),
    WorkerRetire { name } => seats::retire_worker(tx, actor, &name),
    Turns { seat, limit } => answer(views::list_turns(tx, actor, seat, limit)?),
    LessonAdd { text, scope } => answer(seats::add_lesson(tx, actor, &text, scope.as_deref())?),
    LessonEdit { id, text } => answer(seats::revise_lesson(tx, id, Some(text))?),
    LessonRetire { id } => answer(seats::revise_lesson(tx, id, None)?),
    Lessons { retired } => answer(seats::list_lessons(tx, actor, retired)?),
    Learning => answer(seats::learning(tx, actor)?),
    DutyShow => answer(seats::duty_view(tx, actor.client()?)?),
    DutyUp { seat } => seats::duty_up(tx, actor, seat),
    DutyDown => answer(seats::duty_down(tx, actor.client()?)?),
    SeatSetStatus { text } => board::set_status(tx, actor.seat("a status")?, &text),
    DutyFailure { recipient, kind, detail } => {
        let text = format!("{kind}: {}", board::remark("the detail", detail)?.unwrap_or_default());
        board::duty_failed(tx, actor, &recipient, text.trim_end_matches([':', ' ']))
    },
    ProbeAdd { client, name, recipe } => answer(settings::add_probe(tx, actor, client, name, recipe)?),
    ProbeRemove { client, name } => settings::remove_probe(tx, actor, client, &name),
    Probes => answer(Items::whole(settings::list_probes(tx, actor)?)),
    ProbeRun { client, name } => settings::run_probe(tx, actor, client, &name),
    AssistantShow { limit } => answer(seats::side_chat(tx, actor, limit)?),
    AssistantTell { text, fresh } => seats::tell_assistant(tx, actor, Remark { text, fresh }),
    AssistantSeat { seat } => seats::seat_assistant(tx, actor, seat.as_deref()),
    SeatServers { seat, servers } => {
        let seat = named_seat(tx, actor, &seat)?;
        let project = seat.project.as_ref().map(|id| tx.store.get::<Project>(id)).transpose()?;
        let (env, checkout) = match project {
            Some(project) => (Env::clone(&project.env), Some(project.root)),
            None => (persons_env(tx, actor)?, None),
        };
        errand(errands::ChooseServers { profile: seat.profile, servers, env, checkout })
    },
    SeatEdit { seat, role, model } => settings::edit_seat(tx, named_seat(tx, actor, &seat)?, role, model),
}

pub fn settings_report(tx: &mut Tx, report: SettingsReport) -> Result<Step> {
    match report {
        SettingsReport::Routed { routing, available } => {
            start_routed_goal(tx, routing, &available)?.into_json()
        }
        SettingsReport::AssistantChecked { spec, env, then } => {
            seats::assistant_checked(tx, spec, &env, then)
        }
        SettingsReport::Secrets { names } => json(settings::configuration(tx, names)?),
    }
}
