//! The commands about projects.

use crate::core::prelude::*;
use crate::core::{approvals, board, moving, projects, settings, views};

handlers! { |tx, actor|
    Init { settings, why } => projects::init(tx, actor, settings, why),
    ProjectShow => answer(views::project_view(tx, actor, actor.project()?)?),
    Projects { archived } => answer(views::list_projects(tx, actor, archived)?),
    Clients { archived } => answer(views::list_clients(tx, actor, archived)?),
    Archive { what, name, undo } => archive(tx, actor, what, &name, !undo),
    AccessShow => approvals::show_access(tx, actor),
    AccessAllow { what, write, why } => {
        let (project, grant) = (projects::working_project(tx, actor)?, approvals::parse_grant(actor, &what, write)?);
        approvals::check_grant(tx, &grant)?;
        if actor.is_person() {
            approvals::allow(tx, &project.id, grant.clone())?;
            let risk = grant.gives_away();
            return done(format!("From its next turn or gate, {} may {grant}.\n{risk}", project.id));
        }
        approvals::ask_for(tx, actor, project, grant, why)
    },
    AccessRevoke { what } => {
        approvals::revoke(tx, projects::working_project(tx, actor)?, &approvals::parse_grant(actor, &what, false)?)
    },
    Outline => answer(views::outline_view(tx, &actor.project()?.id)?),
    BriefSet { phase, text } => {
        let project = projects::working_project(tx, actor)?;
        board::set_brief(tx, &project, phase.as_deref(), &text, &actor.address())?;
        answer(views::outline_view(tx, &project.id)?)
    },
    VerificationAdd { claim, why, how } => answer(board::verification_view(board::add_verification(tx, actor, &claim, why, how)?)),
    VerificationResolve { id, state, note } => answer(board::verification_view(board::resolve_verification(tx, actor, id, state, note)?)),
    ClientAdd { name } => answer(settings::add_client(tx, name)?),
    ProjectAdd { path, settings } => errand(errands::AddProject { path, env: persons_env(tx, actor)?, settings }),
}

fn archive(
    tx: &mut Tx,
    actor: &Actor,
    what: Archivable,
    name: &str,
    archived: bool,
) -> Result<Step<view::Done>> {
    let text = format!("{what} {name} {}", if archived { "archived" } else { "brought back" });
    let event = tx.event(EventKind::Archived, &text);
    let event = match what {
        Archivable::Client => {
            let client = tx
                .store
                .clients()?
                .into_iter()
                .find(|client| &*client.id == name && !client.id.is_assistants_client())
                .ok_or_else(|| {
                    Error::not_found(format!("there is no client {name:?}; `trantor clients` lists them"))
                })?;
            tx.store.save(&Client { archived, ..client.clone() })?;
            Event { client: Some(client.id), ..event }
        }
        Archivable::Project => {
            let project = Project { archived, ..visible_project(tx, &actor.sees, name)? };
            if !archived {
                moving::call_off_move(tx, &project.id)?;
            }
            tx.store.save(&project)?;
            event.in_project(&project)
        }
        Archivable::Seat => {
            let seat = Seat { archived, ..named_seat(tx, actor, name)? };
            if seat.is_assistant() {
                return Err(Error::refused(
                    "the Assistant is not archived: it runs only when you write to it",
                ));
            }
            tx.store.save(&seat)?;
            event.of_seat(&seat)
        }
    };
    if archived {
        tx.stop_turns(Stop::Interrupted("its seat was archived"), |run| {
            event.client.as_ref() == Some(&run.client)
                && (event.project.is_none() || event.project == run.project)
                && event.seat.as_ref().is_none_or(|seat| *seat == run.address)
        });
    }
    tx.log(event)?;
    done(format!("The {text}. Its history is kept."))
}
