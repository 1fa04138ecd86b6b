//! A card's own landing branch: asked for, cut from the forge's base at the last moment, and landed on.

use trantor_workspace::{Picked, Source};

use super::life::{needs_person, step};
use super::links::{checked_branch, record_outage, refuse_if_stopped, request_changed};
use super::sending::{reply_to_reviewers, upload_request};
use super::watching::merged_without_mend;
use crate::core::cards;
use crate::core::prelude::*;

/// Has a new card reach the base branch by a merge request of its own, if its project's forge is on.
pub fn deliver_by_request(tx: &mut Tx, card: &Card, ticket_url: &str) -> Result<bool> {
    let Ok(forge) = forge_of(tx, &card.project)? else { return Ok(false) };
    new_request(tx, &forge, card, Some(ticket_url.to_owned()).filter(|url| !url.is_empty()))?;
    Ok(true)
}

pub(super) fn new_request(
    tx: &Tx,
    forge: &LinkedForge,
    card: &Card,
    ticket_url: Option<String>,
) -> Result<MergeRequest> {
    let request = tx.store.insert(MergeRequest {
        id: card.id,
        project: card.project.clone(),
        repository: forge.link.repository(),
        life: RequestLife::default(),
        branch: branch_for(card),
        base: forge.lane.base.clone(),
        ticket_url,
        number: None,
        url: None,
        start: None,
        tested: None,
        made_of: None,
        pushed: None,
        pushed_at: None,
        replaced: None,
        head: None,
        pipeline: PipelineState::Unknown,
        pipeline_url: None,
        seen_at: None,

        answered: Answered::default(),
        offered: None,
        approval: None,
        feedback: None,
    })?;
    request_changed(tx, &request, &format!("goes to {} by a merge request", request.base))?;
    Ok(request)
}

pub fn open_for_card(tx: &mut Tx, card: Card) -> Result<Step<view::forge::Request>> {
    let id = card.id;
    if let Some(request) = tx.store.find::<MergeRequest>(&id)? {
        return answer(request_view(tx, request)?);
    }
    refuse_mirror(tx, &card)?;
    refuse_if_moving(tx, &card.project)?;
    let forge = forge_of(tx, &card.project)?.map_err(Error::refused)?;
    if let Some(commit) = card.landed() {
        refuse_if_stopped(tx, &card.project)?;
        let draft = CardDraft { title: card.title, seat: card.seat, original: Some(id) };
        return errand(errands::OpenRequest { forge, source: Source::Landed(commit), draft });
    }
    let cause = if card.goal.is_some() {
        "is part of a goal, whose cards build on each other (`--goal` takes them all)"
    } else if card.status() != CardStatus::Todo || card.tree.is_some() || is_worked_on(tx, id) {
        "is past its start"
    } else {
        return answer(request_view(tx, new_request(tx, &forge, &card, None)?)?);
    };
    Err(Error::refused(format!("card #{id} {cause}; run `trantor forge open {id}` once it has landed")))
}

pub fn open_for_branch(
    tx: &Tx,
    forge: LinkedForge,
    branch: String,
    title: Option<String>,
) -> Result<Step<view::forge::Request>> {
    let branch = checked_branch(Some(branch), &forge.lane)?;
    let title = title.unwrap_or_else(|| branch.clone());
    checked_text("title", &title)?;
    let title = text::headline(&tx.clean(title), cards::MAX_TITLE - 1);
    let draft = CardDraft { title, seat: None, original: None };
    errand(errands::OpenRequest { forge, source: Source::Branch(branch), draft })
}

/// Work that was built on something else gets a new card, since it must pass the gate by itself.
pub(super) fn work_picked(
    tx: &mut Tx,
    project: &Name,
    draft: CardDraft,
    picked: Picked,
) -> Result<Step<view::forge::Request>> {
    let forge = forge_of(tx, project)?.map_err(Error::refused)?;
    let mut card = cards::new_card(tx, &forge.lane.project, None, Address::Human, draft.title)?;
    (card.seat, card.work, card.tree) = (draft.seat, Some(picked.commit), Some(picked.tree));
    if let Some(original) = draft.original {
        let original = tx.store.get::<Card>(&original)?;
        let text = format!("card #{} takes it to the forge", card.id);
        cards::log_card(tx, &original, Address::Engine, LogKind::Status, &text)?;
        (card.body, card.may_change_gate) = (original.body, original.may_change_gate);
    }
    cards::card_changed(tx, &mut card, EventKind::CardAdded, "added")?;
    let request = new_request(tx, &forge, &card, None)?;
    cards::hand_in(tx, card)?;
    answer(request_view(tx, request)?)
}

/// Only the person can end a wait for a forge that is off or unlinked, so they hear of it, once.
pub fn report_if_cut_off(tx: &mut Tx, card: CardId) -> Result<()> {
    let Some(mut request) = uncut_request(tx, card)? else { return Ok(()) };
    let trouble = forge_of(tx, &request.project)?.err().map(|cause| RequestTrouble::CutOff { cause });
    match (trouble, request.life.trouble()) {
        (Some(trouble), told) if told != Some(&trouble) => needs_person(tx, request, trouble),
        (None, Some(RequestTrouble::CutOff { .. })) => step(tx, &mut request, RequestEvent::Untroubled),
        _ => Ok(()),
    }
}

/// The scheduler would not look again at a card whose seat is busy or down.
pub(super) fn review_cut_off(tx: &mut Tx, client: &Name) -> Result<()> {
    for request in tx.store.requests(&Within::Client(client.clone()), false, None)?.items {
        if let Some(RequestTrouble::CutOff { .. }) = request.life.trouble() {
            report_if_cut_off(tx, request.id)?;
        }
    }
    Ok(())
}

pub fn cut_branch(tx: &mut Tx, card: &Card) -> Result<()> {
    report_if_cut_off(tx, card.id)?;
    let Some(mut request) = uncut_request(tx, card.id)? else { return Ok(()) };
    let (None, Ok(LinkedForge { lane, link })) = (why_not_cut(tx, card)?, forge_of(tx, &card.project)?)
    else {
        return Ok(());
    };
    if request.pushed.is_none() {
        (request.repository, request.base) = (link.repository(), lane.base);
        tx.store.save(&request)?;
    }
    tx.memory().forge.fetching.insert(card.project.clone(), card.seat.clone());
    tx.effects.push(Effect::Forge(Box::new(ForgeEffect::Cut {
        forge: LinkedForge { lane: lane_of(tx, card)?, link },
        card: card.id,
        work: card.work.clone(),
    })));
    Ok(())
}

pub(super) fn branch_cut(tx: &mut Tx, card: CardId, start: Result<String, Fault>) -> Result<()> {
    let request = tx.store.get::<MergeRequest>(&card)?;
    let project = request.project.clone();
    tx.memory().forge.fetching.remove(&project);
    let earlier = tx.memory().forge.unfetched.remove(&project);
    match start {
        Ok(start) => tx.store.save(&MergeRequest { start: Some(start), ..request }),
        Err(fault) => {
            let what = format!("Cards of {project} that go by a merge request cannot start");
            let outage = record_outage(tx, &project, earlier, fault, &what)?;
            tx.memory().forge.unfetched.insert(project, outage);
            Ok(())
        }
    }
}

/// The card has landed on its own branch as `commit`.
pub fn request_built(tx: &mut Tx, card: CardId, commit: String, gated: bool) -> Result<()> {
    let (mut card, mut request) = (tx.store.get::<Card>(&card)?, tx.store.get::<MergeRequest>(&card)?);
    let made_of = request.start.iter().zip(&card.tree).map(|(start, tree)| format!("{start} {tree}")).next();
    // Pushing the same files again would only restart the pipeline and the reviews.
    let unchanged = made_of.is_some() && made_of == request.made_of;
    let what = if unchanged {
        "its merge request stays as it is".to_owned()
    } else {
        let what = format!("ready for its merge request as {commit:.10}");
        (request.tested, request.made_of) = (Some(commit), made_of);
        if gated { what } else { format!("{what}, ungated") }
    };
    cards::step(tx, &mut card, CardEvent::Landed { commit: request.tested.clone() })?;
    cards::card_changed(tx, &mut card, EventKind::CardLanded, &what)?;
    step(tx, &mut request, RequestEvent::Built)?;
    if request.state() == RequestState::Merged && request.tested != request.pushed {
        merged_without_mend(tx, card, &request)
    } else if request.has_ended() {
        Ok(())
    } else if request.tested == request.pushed && request.number.is_some() {
        reply_to_reviewers(tx, request, "Trantor changed nothing.")
    } else {
        upload_request(tx, request)
    }
}

/// What follows up a card that went by a request builds on the forge's base, which alone has that work.
pub fn deliver_like(tx: &mut Tx, card: &Card, earlier: CardId) -> Result<bool> {
    match tx.store.find::<MergeRequest>(&earlier)? {
        Some(request) => deliver_by_request(tx, card, &request.ticket_url.unwrap_or_default()),
        None => Ok(false),
    }
}

/// A revert runs on the shared landing branch, which never had this card.
pub fn refuse_revert_of_request(tx: &Tx, card: CardId) -> Result<()> {
    match goes_by_request(tx, card)? {
        true => Err(Error::refused(format!(
            "card #{card} goes by a merge request; close or revert that on the forge"
        ))),
        false => Ok(()),
    }
}

/// A ticket's key keeps its capitals, by which trackers link a branch to it.
fn branch_for(card: &Card) -> String {
    const LONGEST: usize = 48;
    let words = card.title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = String::new();
    for word in words {
        if name.len() + word.len() > LONGEST {
            break;
        }
        let is_key = word.len() > 1 && !word.contains(char::is_lowercase);
        name += &if is_key { word.to_owned() } else { word.to_lowercase() };
        name.push('-');
    }
    format!("trantor/{name}card-{}", card.id)
}
