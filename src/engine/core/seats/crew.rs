//! Seats coming and going.

use trantor_config::Profile;
use trantor_providers::looks_secret;

use super::assistant::reseat_assistant;
use super::roster::seat_view;
use crate::core::prelude::*;
use crate::core::{approvals, projects};

pub fn crew_command(
    tx: &mut Tx,
    actor: &Actor,
    change: CrewChange,
    why: Option<String>,
) -> Result<Step<view::Crew>> {
    if actor.is_person() && change.is_of_assistant() {
        return reseat_assistant(tx, actor, &change);
    }
    let project = projects::working_project(tx, actor)?;
    if !actor.is_person() {
        return approvals::propose(tx, actor, Action::Agent { project: project.id, change }, why);
    }
    let project = match change {
        CrewChange::Down { .. } => project,
        _ => projects::record_environment(tx, actor, project)?,
    };
    approvals::ask_about_shortfalls_again(tx);
    change_crew(tx, project, &change)
}

pub fn change_crew(tx: &mut Tx, project: Project, change: &CrewChange) -> Result<Step<view::Crew>> {
    match change {
        CrewChange::Up { seats, role, difficulty } => {
            let mut specs: Vec<SeatSpec> = Vec::new();
            for text in seats {
                let mut spec = SeatSpec { difficulty: *difficulty, ..seat_spec(tx, &project, text, *role)? };
                let listed = |name: &Name| specs.iter().any(|other| other.name == *name);
                if listed(&spec.name) {
                    (spec.name, spec.last_model) = (spec.name.first_free(listed), None);
                }
                specs.push(spec);
            }
            errand(errands::Up { project, specs, replacing: None })
        }
        CrewChange::Swap { old, new } => {
            let old = project_seat(tx, &project, old)?;
            refuse_guest(tx, &old)?;
            let specs = vec![seat_spec(tx, &project, new, Some(old.role))?];
            errand(errands::Up { project, specs, replacing: Some(old.id) })
        }
        CrewChange::Down { seat: Some(text) } => take_all_down(tx, vec![project_seat(tx, &project, text)?]),
        CrewChange::Down { seat: None } => take_all_down(tx, seats_up(tx, &Within::Project(project.id))?),
    }
}

pub fn seats_up(tx: &Tx, within: &Within) -> Result<Vec<Seat>> {
    let is_up =
        |seat: &Seat| !matches!(seat.presence, Presence::Down | Presence::Guest) && !seat.is_assistant();
    Ok(tx.store.seats(within)?.into_iter().filter(is_up).collect())
}

pub fn take_all_down(tx: &mut Tx, seats: Vec<Seat>) -> Result<Step<view::Crew>> {
    let mut crew = view::Crew { verified: true, ..Default::default() };
    for seat in seats {
        let seat = take_down(tx, seat, Stop::Interrupted("its seat went down"))?;
        if let Some(card) = tx.store.card_in_hand(&seat.address)? {
            let (address, id) = (&seat.address, card.id);
            crew.notes
                .push(format!("{address} keeps card #{id} and its work; `up` or `swap` goes on with it"));
        }
        crew.seats.push(seat_view(tx, seat)?);
    }
    answer(crew)
}

/// Makes the seat, or brings it back with a clean slate.
pub fn seat_up(
    tx: &mut Tx,
    project: &Project,
    name: Name,
    model: Option<String>,
    role: Role,
) -> Result<Seat> {
    let (profile, config) =
        tx.config.profile(&name).ok_or_else(|| Error::refused(tx.home.no_profile(&name)))?;
    let address = address_in(project, name, role);
    let mut seat = match tx.store.seat_at(&address)? {
        Some(seat) => seat,
        None => tx.store.insert(new_seat(tx, project, address, profile.clone(), role))?,
    };
    refuse_guest(tx, &seat)?;
    let was_up = seat.presence == Presence::Up;
    if role != Role::Crew && seat.role == Role::Crew && tx.store.card_in_hand(&seat.address)?.is_some() {
        return Err(Error::refused(format!(
            "{} holds a card; let it land before it changes role",
            seat.address
        )));
    }
    if role == Role::Worker && seat.creator.is_none() {
        let lead = orchestrator(tx, project)?;
        seat.creator =
            Some(lead.ok_or_else(|| Error::refused("a worker needs an orchestrator; seat one first"))?.id);
    }
    if seat.driver != config.driver() {
        (seat.session, seat.model) = (None, None);
    }
    if !config.driver().has_disk() && tx.store.card_in_hand(&seat.address)?.is_some() {
        return Err(Error::refused(cannot_build(&seat.address)));
    }
    check_read_right(tx, &mut seat, role)?;
    seat.model = model.or(seat.model);
    seat.billing = billing_of(tx, &config, seat.model.as_deref());
    (seat.role, seat.profile, seat.driver, seat.archived) = (role, profile, config.driver(), false);
    seat.last_model = None;
    seat.revive();
    tx.store.save(&seat)?;
    if !was_up {
        tx.log(tx.event(EventKind::SeatUp, format!("{} is up as {role}", seat.address)).of_seat(&seat))?;
    }
    Ok(seat)
}

/// A seat that takes a role which may not read content keeps nothing that it was told. The caller saves it.
pub fn check_read_right(tx: &mut Tx, seat: &mut Seat, role: Role) -> Result<()> {
    if seat.role.has(Right::Read) && !role.has(Right::Read) {
        tx.announce(Change::ReadRightLost { seat, role })?;
        seat.session = None;
    }
    Ok(())
}

/// What pays for a seat, until its CLI says.
pub(super) fn billing_of(tx: &Tx, profile: &Profile, model: Option<&str>) -> Billing {
    let has_key =
        profile.env.keys().chain(&profile.keys).any(|name| looks_secret(name) && !name.contains("OAUTH"));
    match tx.config.provider_of(profile, model) {
        Some(provider) => provider.billing(),
        None if has_key && profile.driver() != Driver::Command => Billing::Api,
        None => Billing::Unknown,
    }
}

pub fn new_seat(tx: &Tx, project: &Project, address: Address, profile: Name, role: Role) -> Seat {
    let seat = blank_seat(tx, project.client.clone(), address, profile, role);
    Seat { project: (!role.serves_client()).then(|| project.id.clone()), ..seat }
}

pub fn blank_seat(tx: &Tx, client: Name, address: Address, profile: Name, role: Role) -> Seat {
    Seat {
        id: SeatId::default(),
        address,
        client,
        project: None,
        role,
        profile,
        driver: Driver::Command,
        model: None,
        last_model: None,
        billing: Billing::Unknown,
        presence: Presence::Down,
        trouble: None,
        failures: 0,
        retry_at: None,
        reported: false,
        session: None,
        creator: None,
        last_turn_at: Time::default(),
        archived: false,
        created_at: tx.now,
    }
}

pub fn take_down(tx: &mut Tx, mut seat: Seat, stop: Stop) -> Result<Seat> {
    refuse_guest(tx, &seat)?;
    tx.stop_turns(stop, |run| run.seat == seat.id);
    if seat.presence != Presence::Down {
        seat.presence = Presence::Down;
        tx.store.save(&seat)?;
        tx.log(tx.event(EventKind::SeatDown, format!("{} is down", seat.address)).of_seat(&seat))?;
    }
    Ok(seat)
}

/// The seat rests afterwards: with its mail back in the mailbox it would start again at once.
pub fn stop_seat(tx: &mut Tx, mut seat: Seat) -> Result<Step<view::Done>> {
    let backing_off = seat.presence == Presence::Up && seat.retry_at.is_some_and(|time| time > tx.now);
    if tx.turn_of(seat.id).is_none() && !backing_off {
        return done(format!("{} has no turn running.", seat.address));
    }
    tx.stop_turns(Stop::Interrupted("the person stopped it"), |run| run.seat == seat.id);
    if seat.presence == Presence::Up {
        seat.presence = Presence::Stopped;
        tx.store.save(&seat)?;
    }
    done(format!(
        "{} is stopped and keeps its mail. A message to it, or `trantor resume`, starts it again.",
        seat.address
    ))
}
