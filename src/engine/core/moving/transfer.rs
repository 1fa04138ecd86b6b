//! Which checkout a project is, and both ends of its move between installations.
//!
//! From `Leaving` on, and until `Arrived`, a project is archived and neither turns nor gates run.

use std::path::PathBuf;

use super::import::import_bus;
use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{approvals, cards, goals, landing, lanes, mail, projects, seats};

pub fn checkout_of(actor: &Actor) -> Result<PathBuf> {
    let checkout = actor.place.as_ref().and_then(|place| place.checkout.clone());
    checkout.ok_or_else(|| Error::refused("this folder is in no git checkout; change to the project's"))
}

fn belongs_to(address: &Address, id: &Name) -> bool {
    matches!(address, Address::Project { project, .. } if project == id)
}

pub fn import_data(tx: &mut Tx, import_data: ImportData) -> Result<Step> {
    match import_data {
        ImportData::NodeState { bus, client, report } => json(import_bus(tx, &bus, client, report)?),
        ImportData::ProjectRows { exported, arrival, receipt } => {
            unpack_project(tx, &exported, &arrival, receipt)?;
            json(whereabouts_of(tx, tx.store.get(&arrival.id)?)?)
        }
    }
}

pub fn claim_checkout(tx: &Tx, actor: &Actor, id: Name) -> Result<Step<view::Project>> {
    let root = checkout_of(actor)?;
    let other = |project: &Project| project.root == root && project.id != id && !project.archived;
    if let Some(Project { id: here, .. }) = tx.store.projects()?.into_iter().find(other) {
        return Err(Error::refused(format!(
            "this checkout is the project {here}; `trantor archive project {here}` frees it, and keeps its history"
        )));
    }
    refuse_if_moving(tx, &id)?;
    let stored = tx.store.find::<Project>(&id)?;
    if let Some(live) = stored.as_ref().filter(|old| old.root != root && old.root.join(".git").exists()) {
        return Err(Error::refused(format!(
            "{id} has its checkout at {}; `trantor connect` gives this one a board of its own",
            live.root.display()
        )));
    }
    let project = stored.map_or_else(|| projects::new_project(tx, actor), Ok)?;
    let env = actor.place.as_ref().map(|place| storable(tx, &place.env)).unwrap_or_default();
    let (is_new, draft) = (project.lacks_checkout(), Project { id, root, env: env.into(), ..project });
    errand(errands::Init { draft, is_new, settings: ProjectSettings::default() })
}

/// Bringing a project back calls off a move that the source has not confirmed.
pub fn call_off_move(tx: &Tx, id: &Name) -> Result<()> {
    match move_under_way(tx, id)? {
        Some(ProjectMove { stage: MoveStage::Leaving, .. }) => tx.store.set_project_move(id, None),
        _ => refuse_if_moving(tx, id),
    }
}

fn is_quiet(tx: &Tx, id: &Name) -> Result<bool> {
    let within = Within::Project(id.clone());
    let executing = tx.store.approvals_in(ApprovalState::Executing, &within, None)?.items;
    Ok(tx.store.seats(&within)?.iter().all(|seat| is_free(tx, seat))
        && !tx.memory.running.values().any(|run| run.project.as_ref() == Some(id))
        && !landing::projects_being_gated(tx).contains(id)
        && executing.iter().all(|approval| matches!(approval.action, Action::Tool { .. })))
}

pub fn whereabouts_of(tx: &Tx, project: Project) -> Result<Whereabouts> {
    let id = &project.id;
    Ok(Whereabouts {
        project: project_summary(&project),
        project_move: tx.store.project_moves()?.remove(id),
        quiet: is_quiet(tx, id)?,
        counts: tx.store.counts(id)?,
        format: Some(trantor_store::Store::FORMAT),
    })
}

fn record_move(tx: &Tx, project: Project, latest: ProjectMove, what: &str) -> Result<()> {
    let text = format!("{} {what} {}", project.id, latest.peer);
    tx.store.save(&Project { archived: latest.stage != MoveStage::Arrived, ..project.clone() })?;
    tx.store.set_project_move(&project.id, Some(latest))?;
    tx.log(tx.event(EventKind::ProjectChanged, text).in_project(&project))
}

pub fn leave(tx: &mut Tx, id: &Name, transfer: String, peer: String) -> Result<()> {
    if move_under_way(tx, id)?.is_some_and(|latest| latest.stage == MoveStage::Leaving) {
        return Ok(());
    }
    refuse_if_moving(tx, id)?;
    let project = visible_project(tx, &Within::All, id)?;
    goals::refuse_move_while_tied(tx, id)?;
    let held = |seat: &Seat| tx.memory.occupied.get(&seat.id) == Some(&Occupation::TakenOver);
    if let Some(seat) = tx.store.seats(&Within::Project(id.clone()))?.into_iter().find(held) {
        return Err(Error::refused(format!("{} is taken over; leave its pane first", seat.address)));
    }
    tx.stop_turns(Stop::Interrupted("its project is moving"), |run| run.project.as_ref() == Some(id));
    let latest = ProjectMove { stage: MoveStage::Leaving, transfer, receipt: None, peer, card_shift: 0 };
    record_move(tx, project, latest, "is moving to")
}

pub fn pack_project(tx: &Tx, id: &Name) -> Result<ProjectRows> {
    match move_under_way(tx, id)? {
        Some(ProjectMove { stage: MoveStage::Leaving, transfer, .. }) if is_quiet(tx, id)? => {
            tx.store.pack(id, transfer)
        }
        _ => Err(Error::refused(format!("{id} has not stopped for the move; run `trantor adopt` again"))),
    }
}

fn unpack_project(tx: &mut Tx, exported: &ProjectRows, arrival: &Arrival, receipt: String) -> Result<()> {
    let Arrival { id, root, from } = arrival.clone();
    if tx.store.find::<Project>(&id)?.is_some() {
        return Err(Error::refused(format!("there is a project {id} here already; adopt it with --as ID")));
    }
    let card_shift = tx.store.unpack(exported, &id, tx.now)?;
    let project = tx.store.get::<Project>(&id)?;
    let project = Project { root, env: Arc::default(), grants: project.grants.portable().into(), ..project };
    for message in tx.store.pending_around(&id)? {
        if message.project.as_ref() != Some(&id) {
            continue;
        } else if !belongs_to(&message.recipient, &id) {
            mail::give_up_on(tx, message, format!("its recipient stayed at {from}, and reads it there"))?;
        } else if let (MessageKind::Card, Some(card)) =
            (message.kind, tx.store.get::<Conversation>(&message.conversation)?.card)
        {
            tx.store.save(&Message { text: card_text(&tx.store.get(&card)?), ..message })?;
        }
    }
    close_requests(tx, &id, "its project moved; ask again", |action| {
        !matches!(action, Action::Permission(_))
    })?;
    if card_shift != 0 {
        explain_new_numbers(tx, &project, card_shift)?;
    }
    let (transfer, receipt) = (exported.transfer.clone(), Some(receipt));
    let latest = ProjectMove { stage: MoveStage::Arriving, transfer, receipt, peer: from, card_shift };
    record_move(tx, project, latest, "is arriving from")
}

fn explain_new_numbers(tx: &mut Tx, project: &Project, shift: i64) -> Result<()> {
    let within = Within::Project(project.id.clone());
    for card in tx.store.cards(&within, None, None)?.items {
        let conversation = format!("#{} {}", card.id, card.name());
        tx.store.update(&card.conversation, |old: &mut Conversation| old.title = conversation)?;
        let text = format!("was #{} before its project moved", card.id.0 - shift);
        cards::log_card(tx, &card, Address::Engine, LogKind::Status, &text)?;
    }
    let conversation = mail::notices_of(tx, &project.id)?;
    for seat in seats::seats_up(tx, &within)? {
        let text =
            format!("The project has moved. Add {shift} to any card number up to {shift} in older text.");
        mail::post(tx, Post::notice(conversation, seat.address, text).quiet())?;
    }
    Ok(())
}

fn close_requests(tx: &Tx, id: &Name, why: &str, matching: impl Fn(&Action) -> bool) -> Result<()> {
    for state in [ApprovalState::Pending, ApprovalState::Executing] {
        for approval in tx.store.approvals_in(state, &Within::Project(id.clone()), None)?.items {
            if matching(&approval.action) {
                approvals::close_approval(tx, approval, ApprovalState::Outdated, why)?;
            }
        }
    }
    Ok(())
}

pub fn give_up(tx: &mut Tx, id: &Name, transfer: &str, receipt: String) -> Result<()> {
    let latest = match move_under_way(tx, id)?.filter(|latest| latest.transfer == transfer) {
        Some(ProjectMove { stage: MoveStage::Left, receipt: Some(first), .. }) if first == receipt => {
            return Ok(());
        }
        Some(latest) if latest.stage == MoveStage::Leaving => latest,
        _ => {
            return Err(Error::refused(format!(
                "this move of {id} was called off, or another installation has it, so the copy stays \
                     archived; adopt it afresh with --as ID"
            )));
        }
    };
    let why = format!("its project moved to {}", latest.peer);
    for message in tx.store.pending_around(id)? {
        if belongs_to(&message.recipient, id) {
            mail::mark_dead(tx, message, &why)?;
        }
    }
    tx.store.close_mail_of(id)?;
    close_requests(tx, id, &why, |_| true)?;
    for landing in tx.store.open_landings()?.into_iter().filter(|landing| landing.project == *id) {
        lanes::withdraw_entry(tx, landing)?;
    }
    let latest = ProjectMove { stage: MoveStage::Left, receipt: Some(receipt), ..latest };
    record_move(tx, tx.store.get(id)?, latest, "has moved to")
}

pub fn settle_in(tx: &Tx, id: &Name) -> Result<()> {
    match move_under_way(tx, id)? {
        Some(latest) if latest.stage == MoveStage::Arriving => record_move(
            tx,
            tx.store.get(id)?,
            ProjectMove { stage: MoveStage::Arrived, ..latest },
            "came from",
        ),
        _ => refuse_if_moving(tx, id),
    }
}
