//! The commands about moving a project.

use crate::core::prelude::*;
use crate::core::{moving, projects};

handlers! { |tx, actor|
    ProjectClaim { id } => match id {
        Some(id) => moving::claim_checkout(tx, actor, id),
        None => projects::draft_project(tx, actor, ProjectSettings::default()),
    },
    Import { from, client } => {
        let client = client.unwrap_or_else(|| Name::slug("", "default"));
        projects::check_client_name(&client)?;
        errand(errands::ImportNodeState { from, client })
    },
    MoveShow { project } => answer(tx.store.find(&project)?.map(|one| moving::whereabouts_of(tx, one)).transpose()?),
    MovePack { project } => answer(moving::pack_project(tx, &project)?),
    MoveUnpack { project, exported, from } => {
        let arrival = Arrival { id: project, root: moving::checkout_of(actor)?, from };
        errand(errands::ImportProject { file: exported, arrival })
    },
    MoveLeave { project, transfer, to } => {
        moving::leave(tx, &project, transfer, to)?;
        answer(moving::whereabouts_of(tx, tx.store.get(&project)?)?)
    },
    MoveGiveUp { project, transfer, receipt } => {
        moving::give_up(tx, &project, &transfer, receipt)?;
        answer(moving::whereabouts_of(tx, tx.store.get(&project)?)?)
    },
    MoveSettle { project } => {
        moving::settle_in(tx, &project)?;
        answer(moving::whereabouts_of(tx, visible_project(tx, &Within::All, &project)?)?)
    },
}
