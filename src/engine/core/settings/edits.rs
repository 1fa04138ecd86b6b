//! The changes that Settings makes and no other command does.

use crate::core::prelude::*;
use crate::core::projects;

pub fn add_client(tx: &Tx, id: Name) -> Result<view::Client> {
    projects::check_client_name(&id)?;
    match tx.store.find::<Client>(&id)? {
        Some(Client { archived: true, .. }) => Err(Error::refused(format!(
            "the client {id} is archived; `trantor unarchive client {id}` brings it back"
        ))),
        Some(_) => Err(Error::refused(format!("there is a client {id} already; choose another name"))),
        None => projects::ensure_client(tx, &id).map(|()| view::Client { id, archived: false }),
    }
}

/// A role on the other side of the line between project and client has another address, so a
/// new seat takes this one's place.
pub fn edit_seat(tx: &Tx, seat: Seat, role: Option<Role>, model: Option<String>) -> Result<Step<view::Crew>> {
    refuse_guest(tx, &seat)?;
    let (address, role) = (&seat.address, role.unwrap_or(seat.role));
    if seat.is_assistant() || seat.role == Role::Worker || role == Role::Worker {
        return Err(Error::refused(match seat.is_assistant() {
            true => "the Assistant has no role; `trantor assistant --seat SEAT` changes what it runs on",
            false => "a worker is its orchestrator's to create and retire",
        }));
    }
    let leads = tx.store.open_goals()?.iter().any(|goal| goal.lead == seat.id);
    if role != seat.role && (leads || !tx.store.open_cards_of(address)?.is_empty()) {
        return Err(Error::refused(format!(
            "{address} has open cards or goals; let them end before it changes role"
        )));
    }
    let mut projects = tx.store.projects()?;
    projects.retain(|project| match &seat.project {
        Some(id) => project.id == *id,
        None => project.client == seat.client && !project.archived && !project.lacks_checkout(),
    });
    let project = match (projects.pop(), projects.is_empty() || role.serves_client()) {
        (Some(project), true) => project,
        _ => {
            return Err(Error::refused(format!(
                "{address} is in no one project; run `trantor up {} --role {role} --project ID`",
                address.name()
            )));
        }
    };
    refuse_if_moving(tx, &project.id)?;
    let model = model.or(seat.model.clone()).unwrap_or_default();
    let (name, model) = name_and_model(&format!("{}:{}", address.name(), model.trim()))?;
    let moved = address_in(&project, name.clone(), role);
    if moved != *address && tx.store.seat_at(&moved)?.is_some_and(|other| other.presence != Presence::Down) {
        return Err(Error::refused(format!("{moved} is seated already; take one of the two down")));
    }
    if model.is_none() {
        // To `up`, no model means the one that is pinned.
        tx.store.save(&Seat { model: None, ..seat.clone() })?;
    }
    let spec = SeatSpec { model, at_work: !is_free(tx, &seat), ..SeatSpec::new(name, role) };
    errand(errands::Up { project, specs: vec![spec], replacing: Some(seat.id) })
}
