//! Operations that need the person's yes: a record first, and the effect only as it was shown.

use trantor_workspace::Unmerged;

use super::grants::grant_text;
use super::shortfalls::shortfall_text;
use crate::core::mail;
use crate::core::mail::Post;
use crate::core::prelude::*;

const NOT_YET: &str = "Proposed, and waiting for the person's approval. It has not happened: do not report it as done. You will be told the outcome.";
/// Keeps one seat from burying the person's queue.
const MAX_PENDING_PER_SEAT: usize = 20;

pub fn proposer_of(tx: &Tx, actor: &Actor, why: Option<String>) -> Result<Proposer> {
    let seat = actor.seat("proposing")?;
    Ok(Proposer {
        address: seat.address.clone(),
        client: seat.client.clone(),
        project: actor.project.as_ref().map(|project| project.id.clone()),
        conversation: Some(mail::current_conversation(tx, actor, seat)?),
        why: why.map(|why| text::abridged(&tx.clean(why), 4000)),
    })
}

pub fn propose<A>(tx: &mut Tx, actor: &Actor, action: Action, why: Option<String>) -> Result<Step<A>> {
    if tx.holds_secret(&action)? {
        return Err(Error::refused("the proposal holds a secret; leave it out"));
    }
    proposed(put_to_person(tx, proposer_of(tx, actor, why)?, action)?)
}

pub fn put_to_person(tx: &mut Tx, proposer: Proposer, action: Action) -> Result<ApprovalId> {
    let sheet = approval_text(tx, &action)?;
    file_approval(tx, proposer, action, sheet)
}

pub fn propose_merge(
    tx: &mut Tx,
    project: Name,
    proposer: Proposer,
    unmerged: Unmerged,
) -> Result<Step<view::Merged>> {
    let Unmerged { into, onto, commit, commits, diff, truncated, .. } = unmerged;
    let branch = tx.store.get::<Project>(&project)?.branch;
    if commits.is_empty() {
        let message = format!("{into} already has all of {branch}; there is nothing to merge.");
        return answer(view::Merged { message, into, cards: Vec::new() });
    }
    let subjects: Vec<_> = commits.iter().map(|(id, subject)| format!("{id:.10} {subject}")).collect();
    let sheet = ApprovalText {
        summary: format!("merge {} commits of {branch} into {into}", commits.len()),
        before: format!("{into} at {onto:.10}"),
        after: format!("{into} with {branch} at {commit:.10}:\n{}", subjects.join("\n")),
        diff: Some(if truncated {
            format!("{diff}\n[cut; `git diff {onto:.10}...{commit:.10}` shows all]")
        } else {
            diff
        }),
    };
    proposed(file_approval(tx, proposer, Action::Merge { project, onto, commit }, sheet)?)
}

/// Asking twice for the same thing is one question.
pub fn file_approval(
    tx: &mut Tx,
    proposer: Proposer,
    action: Action,
    sheet: ApprovalText,
) -> Result<ApprovalId> {
    let mut pending =
        tx.store.approvals_in(ApprovalState::Pending, &Within::Client(proposer.client.clone()), None)?.items;
    pending.retain(|approval| approval.proposer == proposer.address);
    if let Some(same) = pending.iter().find(|approval| approval.action == action) {
        return Ok(same.id);
    }
    let is_limited = proposer.address != Address::Engine && !matches!(action, Action::Plan { .. });
    if is_limited && pending.len() >= MAX_PENDING_PER_SEAT {
        return Err(Error::refused(format!(
            "{MAX_PENDING_PER_SEAT} of your requests are undecided; wait for the person"
        )));
    }
    let Proposer { address, client, project, conversation, why } = proposer;
    let ApprovalText { summary, before, after, diff } = sheet;
    let approval = tx.store.insert(Approval {
        id: ApprovalId::default(),
        client,
        project,
        conversation,
        proposer: address,
        state: ApprovalState::Pending,
        action,
        summary,
        why,
        before,
        after,
        diff,
        result: None,
        created_at: tx.now,
    })?;
    log_approval(
        tx,
        &approval,
        EventKind::ApprovalAsked,
        format!("{} asks to {}", approval.proposer, approval.summary),
    )?;
    Ok(approval.id)
}

fn log_approval(tx: &Tx, approval: &Approval, kind: EventKind, text: String) -> Result<()> {
    let Approval { client, project, conversation, proposer, .. } = approval.clone();
    let event = tx.event(kind, text::headline(&text, 300)).about(approval.id.0);
    tx.log(Event { client: Some(client), project, conversation, seat: Some(proposer), ..event })
}

/// The action's target as it is now, and as it would be.
pub fn approval_text(tx: &Tx, action: &Action) -> Result<ApprovalText> {
    let (summary, before, after) = match action {
        Action::Guards { changes } => {
            let (new, changed) = changed_guards(tx, changes)?;
            let listed = |guards: &Guards, between: &str| {
                changed
                    .iter()
                    .map(|&guard| format!("{guard}={}", guards.describe(guard)))
                    .collect::<Vec<_>>()
                    .join(between)
            };
            (
                format!("set the guards {}", listed(&new, ", ")),
                listed(&tx.memory.guards, "\n"),
                listed(&new, "\n"),
            )
        }
        Action::Price { price } => {
            let before = price_of(tx, &price.model).map_or("no price".to_owned(), describe_price);
            (format!("set the price of {} ({})", price.model, price.origin), before, describe_price(price))
        }
        Action::Project { project, settings } => {
            let mut project = tx.store.get::<Project>(project)?;
            let before = project.sheet();
            project.apply(settings);
            (format!("change the settings of {}", project.id), before, project.sheet())
        }
        Action::Agent { project, change } => crew_change_text(tx, &tx.store.get(project)?, change)?,
        Action::Tool { seat, tool, detail } => {
            let seat = tx.store.get::<Seat>(seat)?.address;
            (
                format!("use {tool} once, as {seat}: {}", text::headline(detail, 100)),
                String::new(),
                format!("{tool}\n{detail}"),
            )
        }
        Action::Permission(permission) => (
            format!("have a standing permission: {}", text::headline(&permission.scope, 100)),
            String::new(),
            permission.to_string(),
        ),
        Action::Access { project, grant, .. } => return Ok(grant_text(project, grant)),
        Action::Sandbox { host, lacks } => return Ok(shortfall_text(host.as_deref(), lacks)),
        Action::Tickets(action) => return queue_order_text(tx, action),
        Action::Forge(action) => return forge_action_text(tx, action),
        Action::Review(action) => return review_change_text(tx, action),
        Action::Merge { .. } | Action::Plan { .. } => {
            return Err(Error::failed("a merge or a plan comes with its own text"));
        }
    };
    Ok(ApprovalText { summary, before, after, diff: None })
}

fn crew_change_text(tx: &Tx, project: &Project, change: &CrewChange) -> Result<(String, String, String)> {
    let standing = |text: &String| match project_seat(tx, project, text.split(':').next().unwrap_or_default())
    {
        Ok(seat) if seat.presence != Presence::Down => format!("{}: up as {}", seat.address, seat.role),
        _ => format!("{text}: not seated"),
    };
    let joining = |text: &String, role| {
        Ok::<_, Error>(format!("{text}: up as {}", seat_spec(tx, project, text, role)?.role))
    };
    let leaving =
        |text: &String| Ok::<_, Error>(format!("{}: down", project_seat(tx, project, text)?.address));
    let (verb, names, after) = match change {
        CrewChange::Up { seats, role, difficulty } => {
            let pick = difficulty.map(|level| format!(", on the pick for {level} work")).unwrap_or_default();
            ("seat", seats.clone(), seats.iter().map(|text| Ok(joining(text, *role)? + &pick)).collect())
        }
        CrewChange::Swap { old, new } => {
            let role = project_seat(tx, project, old)?.role;
            ("swap", vec![old.clone(), new.clone()], vec![leaving(old), joining(new, Some(role))])
        }
        CrewChange::Down { seat } => {
            let all = tx.store.seats(&Within::Project(project.id.clone()))?;
            let all = all
                .iter()
                .filter(|seat| !matches!(seat.presence, Presence::Down | Presence::Guest))
                .map(|seat| seat.address.name().to_owned());
            let names = seat.clone().map_or_else(|| all.collect(), |seat| vec![seat]);
            ("take down", names.clone(), names.iter().map(leaving).collect::<Vec<_>>())
        }
    };
    let before: Vec<_> = names.iter().map(standing).collect();
    let after = after.into_iter().collect::<Result<Vec<_>>>()?;
    Ok((format!("{verb} {} in {}", names.join(", "), project.id), before.join("\n"), after.join("\n")))
}

pub fn action_ended(tx: &mut Tx, approval: Approval, result: Result<String>) -> Result<()> {
    match result {
        Ok(result) => end_action(tx, approval, ApprovalState::Done, &result, "was approved and is done"),
        Err(Error { message, .. }) => {
            let outcome = format!("was approved but failed, and has not happened: {message}");
            end_action(tx, approval, ApprovalState::Failed, &message, &outcome)
        }
    }
}

/// It was sent, and nobody knows whether it arrived.
pub fn action_unconfirmed(tx: &mut Tx, approval: Approval, cause: String) -> Result<()> {
    end_action(
        tx,
        approval,
        ApprovalState::Failed,
        &cause,
        &format!("was approved but not confirmed: {cause}"),
    )
}

fn end_action(
    tx: &mut Tx,
    approval: Approval,
    state: ApprovalState,
    result: &str,
    outcome: &str,
) -> Result<()> {
    let approval = close_approval(tx, approval, state, result)?;
    if let Some(conversation) = approval.conversation.filter(|_| state == ApprovalState::Failed) {
        mail::escalate(
            tx,
            conversation,
            format!("Approval {} ({}) {outcome}", approval.id, approval.summary),
        )?;
    }
    match approval.action {
        // Its lead hears of a plan when the cards settle.
        Action::Plan { .. } => Ok(()),
        Action::Permission(_) => tell_proposer(tx, &approval, "is granted, within its bounds"),
        _ => tell_proposer(tx, &approval, outcome),
    }
}

pub fn tell_proposer(tx: &mut Tx, approval: &Approval, outcome: &str) -> Result<()> {
    let Some(conversation) = approval.conversation else { return Ok(()) };
    let mut approval = approval.clone();
    if tx.store.seat_at(&approval.proposer)?.is_some_and(|seat| !seat.has(Right::Read)) {
        withhold_work(&mut approval);
    }
    let text = format!("Your request {} ({}) {outcome}.", approval.id, approval.summary);
    let post = Post::notice(conversation, approval.proposer.clone(), text);
    let is_stale = matches!(approval.action, Action::Access { refused: true, .. })
        && !still_wants_answer(tx, conversation)?;
    mail::post(tx, if is_stale { post.quiet() } else { post }).map(drop)
}

pub fn close_approval(tx: &Tx, approval: Approval, state: ApprovalState, result: &str) -> Result<Approval> {
    let approval = Approval { state, result: Some(result.to_owned()), ..approval };
    tx.store.save(&approval)?;
    log_approval(tx, &approval, EventKind::ApprovalDecided, format!("{state}: {}", approval.summary))?;
    Ok(approval)
}

pub fn proposed<A>(id: ApprovalId) -> Result<Step<A>> {
    Ok(Step::Proposed(view::Proposed { proposed: true, id, message: NOT_YET.to_owned() }))
}

pub fn changed_meanwhile(id: ApprovalId, again: Option<ApprovalId>) -> Error {
    let next = again.map_or("`trantor approvals` shows it as it is now".to_owned(), |again| {
        format!("it is asked again as approval {again}")
    });
    Error::refused(format!("nothing was done: what approval {id} showed has changed since; {next}"))
}

pub fn approval_view(approval: Approval) -> view::Approval {
    let Approval {
        id,
        project,
        proposer,
        state,
        action,
        summary,
        why,
        before,
        after,
        diff,
        result,
        created_at,
        ..
    } = approval;
    let operation = action.operation().to_owned();
    view::Approval {
        goal: if let Action::Plan { goal } = action { Some(goal) } else { None },
        id,
        operation,
        summary,
        state,
        proposer,
        project,
        why,
        before,
        after,
        diff,
        result,
        at: created_at,
    }
}
