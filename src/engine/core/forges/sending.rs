//! A request's writes: the push, then the request itself or a word on what changed.

use trantor_trackers::forge::{plain_title, quoted};

use super::goals::{about_goal, parts_merged_as};
use super::life::step;
use super::links::{look, refuse_if_stopped, request_changed};
use super::proposals::not_merged;
use super::watching::{is_about_commit, request_ended, request_queued};
use crate::core::prelude::*;
use crate::core::writes;
use crate::core::writes::NewWrite;

pub(super) const REPORT_BYTES: usize = 8000;

/// Sends the commit that last passed the gate.
pub(super) fn upload_request(tx: &mut Tx, mut request: MergeRequest) -> Result<()> {
    let Some(commit) = request.tested.clone() else { return Ok(()) };
    step(tx, &mut request, RequestEvent::Uploading)?;
    let MergeRequest { id: card, project, repository, branch, pushed: over, .. } = request;
    write_for_request(tx, project, ForgeWrite::Push { repository, card, branch, commit, over })
}

/// In simulation this comes back through `forge_written` at once, so save before it and not after.
fn write_for_request(tx: &mut Tx, project: Name, write: ForgeWrite) -> Result<()> {
    let (author, write) = (Address::Engine, Write::Forge(write));
    writes::write_out(tx, NewWrite { project, author, write, key: None, approval: None }).map(drop)
}

fn open_request(tx: &mut Tx, mut request: MergeRequest) -> Result<()> {
    request.feedback = None;
    tx.store.save(&request)?;
    let MergeRequest { id: card, project, repository, branch, base, ticket_url, .. } = request;
    let title = plain_title(&tx.clean(tx.store.get::<Card>(&card)?.title));
    let tested = match tx.store.last_landing(card)?.and_then(|landing| landing.gate) {
        Some(gate) => format!("It passed the project's gate:\n\n{}", quoted(&gate)),
        None => "The project has no gate, so no test has run on it.".to_owned(),
    };
    let ticket = ticket_url.map(|url| format!("Ticket: {}", url.replace(char::is_whitespace, "%20")));
    let made = format!("An agent built this in Trantor, as card {card}. {tested}");
    let proof = tx.store.proof(card)?.map(|proof| format!("Proof:\n\n{}", quoted(&proof.to_string())));
    let goal = about_goal(tx, &tx.store.get(&card)?)?;
    let parts: Vec<_> =
        [ticket, Some(made), goal, proof, last_report(tx, card)?].into_iter().flatten().collect();
    let body = tx.clean(parts.join("\n\n"));
    write_for_request(tx, project, ForgeWrite::Open { repository, card, branch, base, title, body })
}

/// Ends a round. If its seat had something to mend, the reviewers hear what became of that.
pub(super) fn reply_to_reviewers(tx: &mut Tx, mut request: MergeRequest, outcome: &str) -> Result<()> {
    let asked = request.feedback.take();
    tx.store.save(&request)?;
    tx.memory().forge.next_look.remove(&request.project);
    let Some(number) = request.number.filter(|_| asked.is_some()) else { return Ok(()) };
    let report = last_report(tx, request.id)?.map(|report| format!("\n\n{report}")).unwrap_or_default();
    let text = tx.clean(format!("{outcome}{report}"));
    write_for_request(tx, request.project, ForgeWrite::Reply { repository: request.repository, number, text })
}

fn last_report(tx: &Tx, card: CardId) -> Result<Option<String>> {
    let log = tx.store.card_log(card, Some(20))?;
    let report = log.iter().rfind(|line| line.kind == LogKind::Report);
    Ok(report.map(|line| {
        let text = text::abridged(&tx.clean(line.text.clone()), REPORT_BYTES);
        format!("The agent reports:\n\n{}", quoted(&text))
    }))
}

/// The entry has ended; `written` is set if it is done.
pub fn forge_written(
    tx: &mut Tx,
    entry: &DiaryEntry,
    write: &ForgeWrite,
    written: Option<Written>,
) -> Result<()> {
    let (ForgeWrite::Push { card, .. }
    | ForgeWrite::Open { card, .. }
    | ForgeWrite::Merge(PinnedMerge { card, .. })) = write
    else {
        return Ok(());
    };
    let Some(mut request) = request_in(tx, &entry.project, *card)? else { return Ok(()) };
    let reason = entry.reason.clone().unwrap_or_default();
    match (write, written) {
        (ForgeWrite::Merge(merge), Some(Written { id: None, .. })) => {
            request_queued(tx, request, &merge.commit)
        }
        (ForgeWrite::Merge(_), Some(Written { id: Some(commit), .. })) => {
            parts_merged_as(tx, request.id, &commit)?;
            request_ended(tx, request, RequestState::Merged)
        }
        (ForgeWrite::Merge(_), None) => not_merged(tx, request, entry),
        (ForgeWrite::Push { commit, .. }, Some(_)) => push_arrived(tx, request, commit),
        (_, Some(Written { id, url, .. })) => {
            let url = url.unwrap_or_default();

            (request.number, request.url) = (id.and_then(|id| id.parse().ok()), Some(url.clone()));
            step(tx, &mut request, RequestEvent::Opened)?;
            request_changed(tx, &request, &format!("its merge request is open: {url}"))?;
            tx.announce(Change::RequestMoved(*card, RequestNews::Opened { url }))
        }
        (_, None) if entry.state == WriteState::Simulated => {
            step(tx, &mut request, RequestEvent::Simulated)?;
            match write {
                ForgeWrite::Push { .. } if request.number.is_none() => open_request(tx, request),
                _ => Ok(()),
            }
        }
        (_, None) => {
            let trouble = RequestTrouble::NotSent { card: *card, cause: tx.clean(reason) };
            step(tx, &mut request, RequestEvent::NotSent(trouble))
        }
    }
}

fn push_arrived(tx: &mut Tx, mut request: MergeRequest, commit: &str) -> Result<()> {
    request.replaced = request.pushed.replace(commit.to_owned());
    (request.head, request.pushed_at) = (request.pushed.clone(), Some(tx.now));
    (request.pipeline, request.pipeline_url) = (PipelineState::Unknown, None);
    if request.number.is_none() {
        request.replaced = None;
        return open_request(tx, request);
    }
    step(tx, &mut request, RequestEvent::Pushed)?;
    request_changed(tx, &request, &format!("its merge request is updated to {commit:.10}"))?;
    reply_to_reviewers(tx, request, &format!("Trantor updated this to {commit}."))
}

/// The person's way on from any trouble.
pub fn retry_request(tx: &mut Tx, mut request: MergeRequest) -> Result<Step<view::forge::Request>> {
    refuse_if_stopped(tx, &request.project)?;
    let (id, forge) = (request.id, forge_of(tx, &request.project)?.map_err(Error::refused)?);
    if request.state() == RequestState::Merged {
        return Err(Error::refused(format!(
            "the request of card #{id} is merged; there is nothing to retry"
        )));
    }
    tx.memory().forge.unfetched.remove(&request.project);
    if request.number.is_none() && request.repository != forge.link.repository() {
        (request.repository, request.pushed) = (forge.link.repository(), None);
    }

    tx.memory().forge.refused_once.remove(&id);
    request.answered.0.retain(|key| !is_about_commit(key));
    if undecided_offer(tx, &request)?.is_none() {
        request.offered = None;
    }
    step(tx, &mut request, RequestEvent::Retried)?;
    if request.upload() == Upload::Refused && !request.has_ended() {
        upload_request(tx, request)?;
    } else if request.number.is_some() {
        return errand(errands::ShowRequest { look: look(forge, &[request], LookPurpose::Show(id)) });
    }
    answer(request_view(tx, tx.store.get(&id)?)?)
}
