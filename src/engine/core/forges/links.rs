//! A project's link to its forge, and the forge's reports.

use trantor_trackers::forge::Watched;

use super::branches::{branch_cut, review_cut_off, work_picked};
use super::goals::goal_gathered;
use super::proposals::{act_now, outcome_of_write};
use super::sending::upload_request;
use super::showing::forge_view;
use super::watching::{apply_look, watch_requests};
use crate::core::prelude::*;
use crate::core::{approvals, mail, projects, writes};

pub fn forge_report(tx: &mut Tx, report: ForgeReport) -> Result<Step> {
    match report {
        ForgeReport::Linked(link) => link_forge(tx, link)?.into_json(),
        ForgeReport::Cut { card, start } => branch_cut(tx, card, start).and_then(|()| json(())),
        ForgeReport::Picked { project, draft, picked } => {
            work_picked(tx, &project, draft, picked)?.into_json()
        }
        ForgeReport::Gathered { parts, picked } => goal_gathered(tx, parts, picked).and_then(|()| json(())),
        ForgeReport::Looked { project, sights, fault, purpose } => {
            apply_look(tx, &project, sights, fault, purpose)
        }
        ForgeReport::Pinned { project, action, proposer: Some(proposer) } => {
            approvals::proposed::<()>(approvals::put_to_person(
                tx,
                Proposer { project: Some(project), ..proposer },
                Action::Forge(action),
            )?)?
            .into_json()
        }
        ForgeReport::Pinned { project, action, proposer: None } => json(act_now(tx, project, action)?),
        ForgeReport::Outcome(write) => outcome_of_write(tx, write),
    }
}

/// Runs in each scheduling pass while the kill switch is not pulled.
pub fn advance_requests(tx: &mut Tx) -> Result<()> {
    let retries = tx.memory.forge.unfetched.values().map(|outage| outage.retry_at);
    if let Some(time) = retries.filter(|time| *time > tx.now).min() {
        tx.wake_at(time);
    }
    for project in tx.store.projects_with_requests()? {
        if tx.store.writes_for_real(&project)? {
            for request in tx.store.simulated_requests(&project)? {
                upload_request(tx, request)?;
            }
        }
        watch_requests(tx, &project)?;
    }
    Ok(())
}

/// A forge is being read, or a fetch is in backoff. A request that waits for others is no work.
pub fn is_busy_with_forge(tx: &Tx, within: &Within) -> Result<bool> {
    let memory = &tx.memory.forge;
    let mut projects: Vec<_> = memory.fetching.keys().chain(&memory.looking).cloned().collect();
    let passing = |outage: &Outage| outage.retry_at > tx.now && !needs_person(&outage.fault);
    projects.extend(memory.unfetched.iter().filter(|(_, one)| passing(one)).map(|(id, _)| id.clone()));
    for id in projects {
        if within.covers(&tx.store.get::<Project>(&id)?.client, Some(&id)) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn refuse_service_token(tx: &Tx, keys: &[String]) -> Result<()> {
    for key in keys {
        let holder = match tx.store.is_forge_secret(key)? {
            true => "forge",
            false if tx.store.trackers(&Within::All)?.iter().any(|one| one.link.secret == *key) => "tracker",
            false if is_phone_secret(tx, key)? => "phone",
            false => continue,
        };
        return Err(Error::refused(format!(
            "its keys in config.toml name {key}, a {holder}'s token, which no seat gets; take it out"
        )));
    }
    Ok(())
}

fn link_forge(tx: &mut Tx, link: ForgeLink) -> Result<Step<view::forge::Forge>> {
    if tx.store.redact(&link.secret) != link.secret {
        return Err(Error::usage("--secret takes the name of a secret, and not its value"));
    }
    tx.store.unlink_forge(&link.id)?;
    let link = tx.store.insert(link)?;
    forge_changed(tx, &tx.store.get(&link.id)?, &format!("is linked to {}", link.repository()))
}

pub fn forge_changed(tx: &mut Tx, project: &Project, what: &str) -> Result<Step<view::forge::Forge>> {
    let memory = &mut tx.memory().forge;
    memory.unfetched.remove(&project.id);
    memory.unseen.remove(&project.id);
    memory.next_look.remove(&project.id);
    tx.log(tx.event(EventKind::ProjectChanged, format!("{}: {what}", project.id)).in_project(project))?;
    review_cut_off(tx, &project.client)?;
    answer(forge_view(tx, project)?)
}

/// For a command that goes to the forge at once.
pub fn forge_in_scope(tx: &Tx, actor: &Actor) -> Result<LinkedForge> {
    let project = match (&actor.project, &actor.sees) {
        (None, Within::Client(_)) => {
            return Err(Error::usage("name the project; `trantor projects` lists them"));
        }
        _ => projects::working_project(tx, actor)?,
    };
    refuse_if_stopped(tx, &project.id)?;
    forge_of(tx, &project.id)?.map_err(Error::refused)
}

pub(super) fn refuse_if_stopped(tx: &Tx, project: &Name) -> Result<()> {
    if tx.killed { Err(Error::refused(Wait::Killed)) } else { refuse_if_moving(tx, project) }
}

pub fn visible_request(tx: &Tx, actor: &Actor, card: CardId) -> Result<MergeRequest> {
    tx.store.find(&visible_card(tx, actor, card)?.id)?.ok_or_else(|| {
        Error::not_found(format!("card #{card} has no merge request; `trantor forge requests` lists them"))
    })
}

/// One more failure after `earlier`. The person hears once of one that only they can end, or that lasts.
pub(super) fn record_outage(
    tx: &mut Tx,
    project: &Name,
    earlier: Option<Outage>,
    fault: Fault,
    what: &str,
) -> Result<Outage> {
    // Past the few seconds of a blip, and for a refusal from the start, waits are minutes long.
    const LONG: i64 = 6;
    let is_news = earlier.as_ref().is_none_or(|earlier| earlier.fault != fault);
    let failures = earlier.map_or(0, |earlier| earlier.failures + 1);
    if (is_news && needs_person(&fault))
        || (!needs_person(&fault) && failures + 1 == writes::FAILURES_TO_TELL)
    {
        let text = format!("{what}: {}\n`trantor forge sync` tries again now.", fault.reason);
        mail::escalate(tx, mail::notices_of(tx, project)?, text)?;
    }
    let retry_at = fault.retry_at(if needs_person(&fault) { failures + LONG } else { failures }, tx.now);
    Ok(Outage { fault, failures, retry_at })
}

/// Saves a request, and adds the change to its card's story and to the event log.
pub(super) fn request_changed(tx: &Tx, request: &MergeRequest, what: &str) -> Result<()> {
    tx.store.save(request)?;
    let card = tx.store.get::<Card>(&request.id)?;
    let (at, author, kind) = (tx.now, Address::Engine, LogKind::Status);
    tx.store.insert(LogLine { id: 0, card: card.id, at, author, kind, text: what.to_owned() })?;
    let text = format!("#{} {}: {}", card.id, text::headline(card.name(), 80), text::headline(what, 200));
    let event = tx.event(EventKind::RequestChanged, text);
    tx.log(event.in_conversation(&tx.store.get(&card.conversation)?))
}

fn needs_person(fault: &Fault) -> bool {
    matches!(fault.kind, FaultKind::Auth | FaultKind::Refused)
}

pub fn look(forge: LinkedForge, requests: &[MergeRequest], purpose: LookPurpose) -> Look {
    let repository = forge.link.repository();
    let here = requests.iter().filter(|request| request.repository == repository);
    let proposes = matches!(purpose, LookPurpose::Propose(..));
    let watched = |request: &MergeRequest| {
        Some(Watched {
            card: request.id,
            number: request.number?,
            pushed: request.pushed.clone()?,
            answered: request.answered.0.clone(),
            wants_diff: proposes || request.offered != request.pushed,
        })
    };
    Look { requests: here.filter_map(watched).collect(), forge, purpose }
}

pub fn checked_branch(branch: Option<String>, lane: &Lane) -> Result<String> {
    let branch = branch.unwrap_or_else(|| lane.base.clone());
    trantor_workspace::validate_branch(&branch).map_err(Error::usage)?;
    Ok(branch)
}
