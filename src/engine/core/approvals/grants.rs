//! The hosts and paths that the person opens to a project. A seat can only ask for one.

use super::filing::{action_ended, proposed, proposer_of, put_to_person};
use crate::core::prelude::*;

/// The runtime adds what is open without a grant, which takes reading files.
pub fn show_access(tx: &Tx, actor: &Actor) -> Result<Step<view::Access>> {
    let project = actor.project()?.clone();
    let opened = |grant: &Grant| view::Opened {
        what: grant.target(),
        by: view::OpenedBy::Grant,
        write: matches!(grant, Grant::Path { write: true, .. }),
        seat: None,
    };
    let (open, refused) = (project.grants.0.iter().map(opened).collect(), refused_view(tx, &project.id)?);
    let mut seats = tx.store.seats(&Within::Project(project.id.clone()))?;
    seats.retain(|seat| !matches!(seat.presence, Presence::Down | Presence::Guest));
    seats.retain(|seat| actor.is_person() || seat.address == actor.address());
    let with_profile = |seat: Seat| tx.config.profile(&seat.profile).map(|(_, profile)| (seat, profile));
    let seats = seats.into_iter().filter_map(with_profile).collect();
    errand(errands::ListAccess {
        access: view::Access { project: project.id.clone(), open, refused },
        project,
        seats,
    })
}

/// A name that a seat chose may lead to a private address only if the person is told that it does.
pub fn ask_for(
    tx: &mut Tx,
    actor: &Actor,
    project: Project,
    mut grant: Grant,
    why: Option<String>,
) -> Result<Step<view::Done>> {
    if let Grant::Host { host, private } = &mut grant {
        let refusals = tx.store.refusals(&project.id)?;
        let found_private = refusals.iter().any(|refusal| refusal.private && refusal.host == *host);
        *private = host.is_literal() || found_private;
    }
    if project.grants.covers(&grant) {
        return done(format!(
            "You may already {grant}; if that was allowed during this turn, from the next."
        ));
    }
    match question_about(tx, &project.id, &grant)? {
        Some(denied) if denied.state == ApprovalState::Denied => Err(Error::refused(format!(
            "the person denied this as approval {}; do without it, or ask them why",
            denied.id
        ))),
        Some(mut asked) => {
            // A seat that asks for what it was refused gives its reason, and is told the answer.
            if let Action::Access { refused: refused @ true, .. } = &mut asked.action
                && asked.proposer == actor.address()
            {
                *refused = false;
                asked.why = proposer_of(tx, actor, why)?.why.or(asked.why);
                tx.store.save(&asked)?;
            }
            proposed(asked.id)
        }
        None => {
            let proposer = Proposer { project: Some(project.id.clone()), ..proposer_of(tx, actor, why)? };
            let action = Action::Access { project: project.id, grant, refused: false };
            proposed(put_to_person(tx, proposer, action)?)
        }
    }
}

pub fn check_grant(tx: &Tx, grant: &Grant) -> Result<()> {
    match grant {
        _ if tx.holds_secret(grant)? => Err(Error::refused("that holds a secret; leave it out")),
        Grant::Path { path, .. } if path.starts_with(tx.home.root()) => Err(Error::refused(format!(
            "{} is in Trantor's own folder, which holds its guards and keys and cannot be opened",
            path.display()
        ))),
        _ => Ok(()),
    }
}

/// Also answers the questions that this settles.
pub fn allow(tx: &mut Tx, project: &Name, grant: Grant) -> Result<()> {
    let text = format!("{project} may {grant}");
    let project =
        tx.store.update(project, |project: &mut Project| Arc::make_mut(&mut project.grants).allow(grant))?;
    tx.log(tx.event(EventKind::ProjectChanged, text).in_project(&project))?;
    // A first run that lacked this may pass now.
    tx.memory().tried.remove(&project.id);
    for refusal in tx.store.refusals(&project.id)? {
        if project.grants.covers(&refusal.rule().into()) {
            tx.store.forget_refusal(refusal.id)?;
        }
    }
    for asked in tx.store.access_approvals(&project.id)? {
        if asked.state == ApprovalState::Pending
            && matches!(&asked.action, Action::Access { grant, .. } if project.grants.covers(grant))
        {
            action_ended(tx, asked, Ok("open".to_owned()))?;
        }
    }
    Ok(())
}

pub fn revoke(tx: &mut Tx, mut project: Project, grant: &Grant) -> Result<Step<view::Done>> {
    let what = grant.target();
    if !Arc::make_mut(&mut project.grants).revoke(grant) {
        return Err(Error::not_found(format!(
            "you have not allowed {what} in {}; `trantor access` lists what is open, and why",
            project.id
        )));
    }
    tx.store.save(&project)?;
    let text = format!("{} no longer has access to {what}", project.id);
    tx.log(tx.event(EventKind::ProjectChanged, text).in_project(&project))?;
    done(format!("From its next turn or gate, {} no longer has this access to {what}.", project.id))
}

pub fn grant_text(project: &Name, grant: &Grant) -> ApprovalText {
    ApprovalText {
        summary: grant.to_string(),
        before: String::new(),
        after: format!("Every seat and gate of {project} may {grant}.\n{}", grant.gives_away()),
        diff: None,
    }
}

/// The screen sends no place, and a path typed there is read as in the checkout.
pub fn parse_grant(actor: &Actor, what: &str, write: bool) -> Result<Grant> {
    let in_checkout = |project: &Project| Place {
        cwd: project.root.clone(),
        env: (*project.env).clone(),
        ..Place::default()
    };
    let place = actor.place.clone().or_else(|| actor.project.as_ref().map(in_checkout));
    Grant::parse(what, write, place.as_ref())
}
