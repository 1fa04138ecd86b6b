//! Authorizes a command, and runs its handler.

use crate::core::prelude::*;
use crate::core::{access, projects, sessions};

pub fn command(tx: &mut Tx, caller: Caller, request: Request) -> Result<Step> {
    if let Some(step) = before_seating(tx, caller, &request)? {
        return Ok(step);
    }
    let actor = &access::authorize_command(tx, caller, request.scope, &request.command)?;
    access::refuse_if_withdrawn(tx, actor, caller, &request.command)?;
    if let Some(refusal) = access::too_fast(tx, actor, caller, &request.command)? {
        return Ok(Step::Refusal(refusal));
    }
    let makes_project = request.command.may_make_project() && !matches!(request.command, Command::Init(_));
    if makes_project && actor.project.as_ref().is_none_or(Project::lacks_checkout) && actor.is_person() {
        return projects::draft_project(tx, actor, ProjectSettings::default())?.into_json();
    }
    macro_rules! run {
            ($($name:ident),+) => {
                match request.command {
                    $(Command::$name(command) => super::handler::Handler::run(command, tx, actor)?.into_json(),)+
                }
            };
        }
    trantor_model::each_command!(run)
}

/// Answers the requests that cannot wait for `authorize`, because their guest may have no seat yet.
fn before_seating(tx: &mut Tx, caller: Caller, request: &Request) -> Result<Option<Step>> {
    let place = request.scope.place.as_ref();
    if let Command::GuestHook(commands::GuestHook(hook)) = &request.command
        && caller != Caller::Nobody
    {
        return json(sessions::guest_hook(tx, caller, place, (**hook).clone())?).map(Some);
    }
    let Caller::Guest(process) = caller else { return Ok(None) };
    if guest_of(tx, process)?.is_some() {
        return Ok(None);
    }
    match &request.command {
        // Its tools are listed once, at its start, and must include the one that makes a project.
        Command::Whoami(_) => {
            let (address, rights) = (Address::Human, Role::guest_rights());
            json(view::Identity { address, role: None, client: None, project: None, card: None, rights })
                .map(Some)
        }
        Command::GuestGoal(commands::GuestGoal { text }) => {
            checked_text("goal", text)?;
            let scope = Scope { project: None, place: place.cloned() };
            let founder = access::authorize(tx, Caller::Person, scope, Right::Guest)?;
            if founder.project.is_none() {
                return projects::draft_project(tx, &founder, ProjectSettings::default())?
                    .into_json()
                    .map(Some);
            }
            let outside = tx.store.outside_sessions()?.into_iter().find(|(known, _)| *known == process);
            let cli = outside.map_or(GuestCli::Claude, |(_, cli)| cli);
            sessions::guest_hook(tx, caller, place, Hook::new(cli, Happening::Seen)).map(|_| None)
        }
        _ => Ok(None),
    }
}
