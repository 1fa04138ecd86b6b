//! Cards as they are shown: one by one, as a board, and as a flow through time.

use trantor_store::Turns;

use super::attempts::with_attempts;
use super::line::place_in_line;
use crate::core::prelude::*;
use crate::core::{board, review, sessions};

/// A card with its body and its log.
pub fn card_story(tx: &Tx, mut card: Card) -> Result<view::Card> {
    let log = tx.store.card_log(card.id, None)?.into_iter();
    let log = log
        .map(|LogLine { at, author, kind, text, .. }| view::LogLine { at, by: author, kind, text })
        .collect();
    let mut unverified = board::unverified_claims(tx, &card.project)?;
    unverified.retain(|claim| claim.card == Some(card.id));
    let proof = tx.store.proof(card.id)?;
    Ok(view::Card {
        body: std::mem::take(&mut card.body),
        attachments: tx.store.attachments(AttachedTo::card(card.id))?,
        log,
        unverified,
        proof,
        ..card_tile(tx, card)?
    })
}

fn card_tile(tx: &Tx, card: Card) -> Result<view::Card> {
    let seat = card.seat.as_ref().map(|address| tx.store.seat_at(address)).transpose()?.flatten();
    let landing = tx.store.last_landing(card.id)?;
    let line = landing.as_ref().map(|landing| place_in_line(tx, landing)).transpose()?.flatten();
    let ungated = match &landing {
        Some(landing) if card.status() == CardStatus::Done => landing.gate.is_none(),
        _ => card.status() == CardStatus::Done || tx.store.get::<Project>(&card.project)?.gate.is_none(),
    };
    // Its reviewer takes turns in its conversation too.
    let is_builders = |turn: &Turn| card.seat.as_ref().is_none_or(|seat| *seat == turn.seat);
    let last_turn = tx.store.last_turn_in(card.conversation)?.filter(is_builders).and_then(|turn| turn.model);
    let CardSheet { phase, drill, checklist, needs_test, .. } = sheet_of(tx, card.id)?;
    let awaits_person =
        card.held().is_some() && card.status().is_open() && !review::open_doubts(tx, &card)?.is_empty();
    let is_proven = awaits_person || matches!(card.status(), CardStatus::Testing | CardStatus::Done);
    sessions::with_mirror(
        tx,
        with_attempts(
            tx,
            view::Card {
                sent_back: tx.store.open_follow_up(card.id)?,
                merged: card.status() == CardStatus::Done
                    && lane_state(tx, card.id)? == Some(LaneState::Taken),
                started_at: tx.store.first_turn_at(&card)?,
                contest: None,
                attempts: Vec::new(),
                attempt_of: None,
                mirror: None,
                request: request_of(tx, card.id)?,
                seat_state: seat
                    .as_ref()
                    .map(|seat| queries::seat_state(tx, seat))
                    .transpose()?
                    .map(|(state, _)| state),
                model: last_turn.or_else(|| model_of(tx, seat.as_ref()?)),
                pool: seat.as_ref().map(|seat| pool_of(tx, seat)),
                red: card.life.bounces() > 0
                    && card.status().is_open()
                    && landing.is_some_and(|l| l.state == LandingState::Rejected),
                line,
                proof: None,
                proof_mark: tx.store.proof(card.id)?.filter(|_| is_proven).and_then(|proof| proof.mark()),
                needs_test,
                in_review: awaits_person
                    || card.status() == CardStatus::Testing
                        && tx
                            .store
                            .find::<Review>(&card.id)?
                            .is_some_and(|review| review.life.state() == ReviewState::Open),
                ungated,
                after: tx.store.blockers(card.id)?,
                blocked_by: tx.store.unlanded_blockers(card.id)?,
                dependants: tx.store.dependants(card.id)?,
                cost: tx.store.ledger(Turns::OfConversation(card.conversation))?.cost,
                checklist,
                drill,
                phase: board::phase_view(tx, &card.project, phase)?,
                unverified: Vec::new(),
                body: String::new(),
                attachments: Vec::new(),
                log: Vec::new(),
                status: card.status(),
                held: card.held().map(Hold::to_string),
                hold: card.held().cloned(),
                bounces: card.life.bounces(),
                commit: card.landed(),
                id: card.id,
                project: card.project,
                title: card.title,
                seat: card.seat,
                difficulty: card.difficulty,

                goal: card.goal,
                conversation: card.conversation,
                created_at: card.created_at,
                updated_at: card.updated_at,
            },
        )?,
    )
}

pub fn board_view(
    tx: &Tx,
    actor: &Actor,
    at: Option<EventId>,
    filter: Option<&str>,
    limit: u32,
) -> Result<view::Board> {
    let within = actor.here();
    let moves = at.map(|event| tx.store.moves_as_of(&within, event, filter)).transpose()?;
    let column = |&status: &CardStatus| {
        let (count, cards) = match &moves {
            None => {
                let (count, cards) = tx.store.column(&within, status, filter, limit)?;
                (count, cards.into_iter().map(|card| card_tile(tx, card)).collect::<Result<Vec<_>>>()?)
            }
            Some(moves) => {
                let here: Vec<_> = moves.iter().filter(|moved| moved.status == status).collect();
                let shown = here[here.len().saturating_sub(limit as usize)..].iter();
                (here.len() as i64, shown.map(|moved| past_tile(tx, moved, moves)).collect::<Result<_>>()?)
            }
        };
        Ok(view::Column { status, count, cards })
    };
    Ok(view::Board { columns: CardStatus::ALL.iter().map(column).collect::<Result<_>>()? })
}

fn past_tile(tx: &Tx, moved: &CardMove, board: &[CardMove]) -> Result<view::Card> {
    let CardMove { status, seat, held, bounces, at, .. } = moved.clone();
    let now = card_tile(tx, tx.store.get(&moved.card)?)?;
    let landed =
        |id: &CardId| board.iter().any(|other| other.card == *id && other.status == CardStatus::Done);
    Ok(view::Card {
        blocked_by: now.after.iter().copied().filter(|id| !landed(id)).collect(),
        commit: now.commit.clone().filter(|_| status == CardStatus::Done),
        red: bounces > 0 && status == CardStatus::Doing,
        seat_state: None,
        contest: None,
        request: None,
        updated_at: at,
        in_review: false,
        merged: false,
        line: None,
        proof_mark: now.proof_mark.filter(|_| status == CardStatus::Done),
        status,
        seat,
        held: in_english(&held),
        hold: held,
        bounces,
        ..now
    })
}

pub fn flow_view(
    tx: &Tx,
    actor: &Actor,
    before: Option<CardId>,
    limit: u32,
) -> Result<Items<view::FlowCard>> {
    tx.store.cards(&actor.here(), before, Some(limit))?.try_map(
        |Card { id, project, title, seat, .. }| {
            let mut moves = tx.store.moves_of(id)?;
            moves.dedup_by_key(|moved| moved.status);
            let spans =
                moves.into_iter().map(|moved| view::Span { status: moved.status, from: moved.at }).collect();
            let phase = board::phase_view(tx, &project, sheet_of(tx, id)?.phase)?;
            Ok(view::FlowCard { id, project, title, seat, phase, after: tx.store.blockers(id)?, spans })
        },
    )
}
