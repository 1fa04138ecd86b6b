//! Merges, tags and pipeline runs: pinned to a commit, and done only on the person's word.

use super::links::{checked_branch, forge_in_scope, look, refuse_if_stopped, request_changed};
use crate::core::prelude::*;
use crate::core::writes::NewWrite;
use crate::core::{approvals, mail, writes};

pub fn ask_merge(
    tx: &mut Tx,
    actor: &Actor,
    request: MergeRequest,
    why: Option<String>,
) -> Result<Step<view::Done>> {
    refuse_if_stopped(tx, &request.project)?;
    let forge = forge_of_repository(tx, &request.project, &request.repository)?.map_err(Error::refused)?;
    let Some(merge) = pinned(&request).filter(|_| request.state() == RequestState::Open) else {
        return Err(unmergeable(tx, &request)?);
    };
    if actor.is_person() {
        let write = act_now(tx, request.project, ForgeAction::MergeRequest(merge))?;
        return errand(errands::AwaitForgeWrite { write });
    }
    let proposer =
        Proposer { project: Some(request.project.clone()), ..approvals::proposer_of(tx, actor, why)? };
    let purpose = LookPurpose::Propose(request.id, proposer);
    errand_that_may_propose(errands::ProposeRequest { look: look(forge, &[request], purpose) })
}

fn unmergeable(tx: &Tx, request: &MergeRequest) -> Result<Error> {
    Ok(Error::refused(format!("card #{} cannot be merged: {}", request.id, why_request(tx, request)?)))
}

/// A seat's proposal, just after a look. If the engine has asked already, the question becomes the seat's.
pub(super) fn propose_request(
    tx: &mut Tx,
    card: CardId,
    proposer: Proposer,
    diff: Option<String>,
) -> Result<Step<view::Done>> {
    let request = tx.store.get::<MergeRequest>(&card)?;
    let green = request.state() == RequestState::Open
        && request.pipeline == PipelineState::Green
        && !tx.memory.forge.waits.contains_key(&card)
        && (&request.head, &request.tested) == (&request.pushed, &request.pushed)
        && tx.store.get::<Card>(&card)?.status() == CardStatus::Done;
    if !green {
        return Ok(Step::Refusal(unmergeable(tx, &request)?));
    }
    let Some(id) = undecided_offer(tx, &request)? else {
        return approvals::proposed(file_merge(tx, request, proposer, diff)?);
    };
    let approval = tx.store.get::<Approval>(&id)?;
    if approval.proposer == Address::Engine {
        let Proposer { address, conversation, why, .. } = proposer;
        tx.store.save(&Approval { proposer: address, conversation, why, ..approval })?;
    }
    approvals::proposed(id)
}

/// The pipeline is green on the commit that passed the gate. The person is asked once for each commit.
pub(super) fn offer_merge(tx: &mut Tx, request: MergeRequest, diff: Option<String>) -> Result<()> {
    if request.offered == request.pushed || diff.is_none() {
        return tx.store.save(&request);
    }
    let proposer = Proposer {
        address: Address::Engine,
        client: tx.store.get::<Project>(&request.project)?.client,
        project: Some(request.project.clone()),
        conversation: None,
        why: request.ticket_url.as_ref().map(|url| format!("It is the work for {url}")),
    };
    file_merge(tx, request, proposer, diff).map(drop)
}

fn file_merge(
    tx: &mut Tx,
    request: MergeRequest,
    proposer: Proposer,
    diff: Option<String>,
) -> Result<ApprovalId> {
    let merge = pinned(&request).ok_or_else(|| Error::failed("the request was never opened"))?;
    let action = ForgeAction::MergeRequest(merge);
    let sheet = ApprovalText { diff, ..forge_action_text(tx, &action)? };
    let id = approvals::file_approval(tx, proposer, Action::Forge(action), sheet)?;
    tx.store.save(&MergeRequest { offered: request.pushed.clone(), approval: Some(id), ..request })?;
    Ok(id)
}

/// Takes back the question whether to merge it. The caller saves the request.
pub(super) fn withdraw_offer(tx: &mut Tx, request: &mut MergeRequest, cause: &str) -> Result<()> {
    let Some(id) = undecided_offer(tx, request)? else { return Ok(()) };
    (request.offered, request.approval) = (None, None);
    let approval = approvals::close_approval(tx, tx.store.get(&id)?, ApprovalState::Outdated, cause)?;
    approvals::tell_proposer(tx, &approval, &format!("is void: {cause}"))
}

/// The person's comments take back their yes to a merge that has not happened yet.
pub fn withdraw_merge(tx: &mut Tx, card: &Card) -> Result<()> {
    let merges_it =
        |write: &Write| matches!(write, Write::Forge(ForgeWrite::Merge(merge)) if merge.card == card.id);
    writes::withdraw_writes(tx, &card.project, "the person asks for changes", merges_it)?;
    match tx.store.pending_writes()?.iter().any(|entry| merges_it(&entry.write)) {
        true => Err(Error::refused(format!(
            "card #{} is being merged at this moment; comment again after `trantor wait`",
            card.id
        ))),
        false => Ok(()),
    }
}

/// A merge was refused or simulated. The next look says why, or asks again once.
pub(super) fn not_merged(tx: &mut Tx, mut request: MergeRequest, entry: &DiaryEntry) -> Result<()> {
    let is_refused = entry.approval.is_some() && entry.state == WriteState::Refused;
    let is_repeat = is_refused && !tx.memory().forge.refused_once.insert(request.id);
    if entry.approval.is_some() && !is_repeat {
        request.offered = None;
    }
    tx.memory().forge.next_look.remove(&request.project);
    let reason = entry.reason.as_deref().unwrap_or("the project is in simulation");
    request_changed(tx, &request, &format!("its merge request was not merged: {reason}"))?;
    // After a first try, whoever said yes is no longer looking.
    if entry.tries < 2 && !is_repeat {
        return Ok(());
    }
    let mut text = format!("The merge request of card #{} was not merged: {reason}", request.id);
    if is_repeat {
        text += &format!("\nThat was the second refusal; `trantor forge retry {}` asks again.", request.id);
    }
    mail::escalate(tx, tx.store.get::<Card>(&request.id)?.conversation, text)
}

pub fn ask_tag(
    tx: &mut Tx,
    actor: &Actor,
    name: String,
    branch: Option<String>,
    why: Option<String>,
) -> Result<Step<view::Done>> {
    let LinkedForge { lane, link } = forge_in_scope(tx, actor)?;
    // Beyond ASCII, two names can look the same on an approval.
    if !name.is_ascii() || trantor_workspace::validate_branch(&name).is_err() {
        return Err(Error::usage(format!(
            "{name:?} cannot be a tag's name; use letters and digits, joined by `.`, `_`, `-`, `+` or `/`, as in v1.2.0"
        )));
    }
    let (repository, branch) = (link.repository(), checked_branch(branch, &lane)?);
    pin_action(
        tx,
        actor,
        link,
        ForgeAction::Tag(PinnedTag { repository, name, branch, commit: String::new() }),
        why,
    )
}

pub fn ask_run(
    tx: &mut Tx,
    actor: &Actor,
    branch: Option<String>,
    workflow: Option<String>,
    why: Option<String>,
) -> Result<Step<view::Done>> {
    let LinkedForge { lane, link } = forge_in_scope(tx, actor)?;
    let is_file = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    match (link.kind, workflow.as_deref()) {
        (ForgeKind::Github, name) if !name.is_some_and(is_file) => {
            return Err(Error::usage("on GitHub, name the workflow by its file, such as ci.yml"));
        }
        (ForgeKind::Gitlab, Some(_)) => {
            return Err(Error::usage("a GitLab project has one pipeline; name no workflow"));
        }
        _ => {}
    }
    let (repository, branch) = (link.repository(), checked_branch(branch, &lane)?);
    let run = PinnedRun { repository, branch, commit: String::new(), workflow, after: 0 };
    pin_action(tx, actor, link, ForgeAction::Pipeline(run), why)
}

fn pin_action(
    tx: &Tx,
    actor: &Actor,
    link: ForgeLink,
    action: ForgeAction,
    why: Option<String>,
) -> Result<Step<view::Done>> {
    if tx.holds_secret(&action)? {
        return Err(Error::refused("the name holds a secret; leave it out"));
    }
    let proposer = (!actor.is_person()).then(|| approvals::proposer_of(tx, actor, why)).transpose()?;
    errand_that_may_propose(errands::Pin { link, action, proposer })
}

/// Ends, now or later, in `executed`. Start-up calls it again for an approval that is still executing.
pub fn execute_forge_action(tx: &mut Tx, approval: Approval, action: ForgeAction) -> Result<()> {
    let project = approval.project.ok_or_else(|| Error::refused("the approval names no project"))?;
    let (write, key) = (Write::Forge(action.into()), Some(format!("approval:{}", approval.id)));
    let intent = NewWrite { project, author: approval.proposer, write, key, approval: Some(approval.id) };
    writes::write_out(tx, intent).map(drop)
}

/// The person's own command, which is answered when the forge has.
pub(super) fn act_now(tx: &mut Tx, project: Name, action: ForgeAction) -> Result<WriteId> {
    let write = Write::Forge(action.into());
    let mut pending = tx.store.pending_writes()?.into_iter();
    let entry = match pending.find(|entry| entry.project == project && entry.write == write) {
        Some(entry) => entry,
        None => writes::write_out(
            tx,
            NewWrite { project, author: Address::Human, write, key: None, approval: None },
        )?,
    };
    Ok(entry.id)
}

pub(super) fn outcome_of_write(tx: &Tx, id: WriteId) -> Result<Step> {
    let entry = tx.store.get::<DiaryEntry>(&id)?;
    let DiaryEntry { project, state, summary, result, reason, .. } = entry.clone();
    let is_queued = matches!(&entry.write, Write::Forge(ForgeWrite::Merge(merge))
            if tx.memory.forge.waits.get(&merge.card) == Some(&MergeWait::Queue));
    let cause = match state {
        WriteState::Done if is_queued => {
            return json(format!(
                "The request is not merged yet: {}.\n{}",
                MergeWait::Queue,
                result.unwrap_or_default()
            ));
        }
        WriteState::Done => {
            return json(format!("Done: {summary}.\n{}", result.unwrap_or_default()));
        }
        WriteState::Refused => format!("cannot {summary}: {}", reason.unwrap_or_default()),
        WriteState::Simulated => format!(
            "{project} is in simulation, so this was only recorded: {summary}; `trantor writes on` ends that"
        ),
        WriteState::Pending => match writes::why_write_waits(tx, &entry)? {
            Some(reason) => {
                format!("it has not happened yet and is tried again, as `trantor diary` shows: {reason}")
            }
            None => return json(()),
        },
    };
    Err(Error::refused(cause))
}

fn pinned(request: &MergeRequest) -> Option<PinnedMerge> {
    Some(PinnedMerge {
        repository: request.repository.clone(),
        card: request.id,
        number: request.number?,
        base: request.base.clone(),
        commit: request.pushed.clone()?,
        pipeline_url: request.pipeline_url.clone(),
    })
}
