//! Why a card is not moving.

use super::*;

pub(super) fn why_card(tx: &Tx, of: &Card) -> Result<Wait> {
    let card = of.id;
    if tx.store.find::<Mirror>(&card)?.is_some() {
        return Ok(Wait::Mirror { card, guest: of.author.clone() });
    }
    if let Some(hold) = of.held() {
        return Ok(Wait::Held { card, hold: hold.clone() });
    }
    if let Some(attempt) = find_attempt(tx, card)?.filter(|one| one.state != AttemptState::Building) {
        return Ok(why_attempt_ended(&attempt));
    }
    if let Some(contest) = undecided_contest(tx, card)?.filter(|contest| contest.stage.is_under_way()) {
        return why_contest(tx, of, &contest);
    }
    Ok(match of.status() {
        CardStatus::Done => request_of(tx, card)?.map_or(Wait::Done { card }, |request| request.wait),
        CardStatus::Cancelled => Wait::Cancelled { card },
        CardStatus::Stale => Wait::Stale { card },
        CardStatus::Todo => why_not_started(tx, of)?.unwrap_or(Wait::AboutToStart),
        CardStatus::Testing => why_not_landed(tx, of)?,
        CardStatus::Doing => match of.seat.as_ref().map(|seat| tx.store.seat_at(seat)).transpose()?.flatten()
        {
            Some(seat) => why_waiting(tx, of.conversation, &seat)?,
            None => Wait::NoBuilder { card },
        },
    })
}

fn why_not_landed(tx: &Tx, card: &Card) -> Result<Wait> {
    Ok(match (tx.store.last_landing(card.id)?, tx.store.get::<Project>(&card.project)?.paused) {
        _ if tx.killed => Wait::Killed,
        (_, Some(pause)) => Wait::Paused { pause },
        (Some(Landing { id, state: LandingState::Queued, .. }), _) => why_nothing_starts(tx)
            .or(awaits_access(tx, id)?)
            .or(unconfined(tx))
            .or(why_not_cut(tx, card)?)
            .unwrap_or(Wait::InQueue),
        (Some(Landing { id, state: LandingState::Gating | LandingState::Moving, .. }), _) => {
            why_in_gate(tx, id)?
        }
        _ => why_in_review(tx, card)?.unwrap_or(Wait::NoWork { card: card.id }),
    })
}

pub fn why_attempt_ended(&Attempt { card, number, state, .. }: &Attempt) -> Wait {
    Wait::AttemptEnded { card, number, state }
}

pub fn why_contest(tx: &Tx, card: &Card, contest: &Contest) -> Result<Wait> {
    let picker = contest.seat.as_ref().map(|seat| tx.store.seat_at(seat)).transpose()?.flatten();
    Ok(match (contest.stage, picker, tx.store.get::<Project>(&card.project)?.paused) {
        (ContestStage::AskingPerson, ..) => persons_pick(tx, contest)?,
        _ if tx.killed => Wait::Killed,
        (ContestStage::Building, ..) => {
            let mut each = Vec::new();
            for Attempt { id, number, .. } in round_attempts_in(tx, contest, AttemptState::Building)? {
                each.push(Wait::Attempt { id, number, wait: why_card(tx, &tx.store.get(&id)?)?.into() });
            }
            Wait::Attempts { each }
        }
        (_, Some(seat), _) => {
            let wait = why_waiting(tx, card.conversation, &seat)?.into();
            Wait::SeatsPick { card: card.id, seat: seat.address, wait }
        }
        (_, _, Some(pause)) => Wait::Paused { pause },
        (ContestStage::Adopting, ..) => Wait::Adopting,
        _ => Wait::Comparing,
    })
}

/// What keeps a card in `todo` from its seat. `None` means that it can start.
pub fn why_not_started(tx: &Tx, card: &Card) -> Result<Option<Wait>> {
    let project = tx.store.get::<Project>(&card.project)?;
    let goal = card.goal.map(|id| tx.store.get::<Goal>(&id)).transpose()?;
    // It was built under its goal's yes, and that goal may be over.
    let is_displaced = lane_state(tx, card.id)? == Some(LaneState::Displaced);
    let is_built = is_displaced || goes_by_request(tx, card.id)?;
    let state = goal.filter(|_| !is_built).map(|goal| goal.state());
    let mut blockers = tx.store.unlanded_blockers(card.id)?;
    // The lines that a follow-up is to change are not in the lane until their card has landed again.
    if let Some(first) = card.follows
        && lane_state(tx, first)? == Some(LaneState::Displaced)
        && tx.store.get::<Card>(&first)?.status().is_open()
    {
        blockers.push(first);
    }
    let syncing = |landing: &Landing| landing.project == project.id && landing.kind == LandingKind::Sync;
    Ok(Some(if tx.killed {
        Wait::Killed
    } else if let Some(state) =
        state.filter(|state| !matches!(state, GoalState::Building | GoalState::Reporting))
    {
        if state.is_open() { Wait::PlanNotApproved } else { Wait::GoalOver { card: card.id, state } }
    } else if let Some(&first) = blockers.first() {
        Wait::Blockers { cards: blockers, first }
    } else if is_displaced && card.life.last_bounce().is_none() {
        Wait::Displaced
    } else if let Some(pause) = project.paused.clone() {
        Wait::Paused { pause }
    } else if let Some(wait) = sync_awaiting_access(tx, &project.id)? {
        wait
    } else if tx.store.open_landings()?.iter().any(syncing) {
        Wait::Syncing { base: project.base, branch: project.branch }
    } else if project.red && tx.store.cards_in_hand(&project.id)? > 0 {
        Wait::RedTip
    } else if is_worked_on(tx, card.id) {
        Wait::TurnEnding
    } else if let Some(wait) = why_not_cut(tx, card)? {
        wait
    } else {
        return why_no_seat(tx, card);
    }))
}

fn why_no_seat(tx: &Tx, card: &Card) -> Result<Option<Wait>> {
    let Some((seat, name)) = card.seat.as_ref().map(names_of) else {
        return Ok(match (undecided_contest(tx, card.id)?, card.goal) {
            (Some(contest), _) => {
                seats_for(tx, card, &contest)?.is_empty().then_some(Wait::NoSeatForAttempts)
            }
            (None, Some(_)) => {
                free_crew_seat(tx, card)?.is_none().then_some(Wait::NoFreeSeat { card: card.id })
            }
            (None, None) => Some(Wait::NoSeat { card: card.id }),
        });
    };
    let Some(seated) = tx.store.seat_at(&seat)? else { return Ok(Some(Wait::NotSeated { seat, name })) };
    match card_being_built(tx, &seated)? {
        Some(other) => Ok(Some(Wait::SeatBusy { seat, card: other.id })),
        None => why_absent(tx, &seated),
    }
}

/// What keeps the card's branch from being cut now.
pub fn why_not_cut(tx: &Tx, card: &Card) -> Result<Option<Wait>> {
    let fetching = tx.memory.forge.fetching.get(&card.project);
    // The seat is kept for the card that the fetch is for.
    if fetching.is_some_and(|seat| seat.is_some() && *seat == card.seat) {
        return Ok(Some(Wait::Fetching));
    }
    if uncut_request(tx, card.id)?.is_none() {
        return Ok(None);
    }
    let outage = tx.memory.forge.unfetched.get(&card.project).filter(|one| one.retry_at > tx.now);
    Ok(match forge_of(tx, &card.project)? {
        _ if fetching.is_some() => Some(Wait::Fetching),
        Err(cause) => Some(Wait::NoForge { cause }),
        Ok(_) => outage.map(|one| Wait::FetchFailed { at: one.retry_at, cause: one.fault.reason.clone() }),
    })
}

pub fn why_request(tx: &Tx, request: &MergeRequest) -> Result<Wait> {
    let card = request.id;
    Ok(match request.state() {
        RequestState::Merged => Wait::RequestMerged { base: request.base.clone() },
        RequestState::Closed => Wait::RequestClosed { card },
        RequestState::Building => Wait::RequestUnbuilt { card },
        RequestState::Ready => Wait::RequestReady { wait: why_not_merged(tx, request)?.into() },
        RequestState::Open => Wait::RequestOpen { wait: why_not_merged(tx, request)?.into() },
    })
}

fn why_not_merged(tx: &Tx, request: &MergeRequest) -> Result<Wait> {
    let (card, status) = (request.id, tx.store.get::<Card>(&request.id)?.status());
    let is_green = request.pipeline == PipelineState::Green;
    let rule = tx.memory.forge.waits.get(&card).filter(|rule| **rule == MergeWait::Queue || is_green);
    Ok(if let Some(trouble) = request.life.trouble() {
        Wait::RequestTrouble { trouble: trouble.clone() }
    } else if status != CardStatus::Done {
        Wait::Mending { card, status }
    } else if request.upload() == Upload::Simulated {
        Wait::Simulated
    } else if tx.killed {
        Wait::Killed
    } else if let Err(cause) = forge_of_repository(tx, &request.project, &request.repository)? {
        Wait::NoForge { cause }
    } else if request.upload() == Upload::Sending {
        Wait::Uploading
    } else if let Some(approval) = undecided_offer(tx, request)? {
        Wait::MergeOffered { approval }
    } else if let Some(outage) = tx.memory.forge.unseen.get(&request.project) {
        Wait::ForgeUnreadable { cause: tx.clean(outage.fault.reason.clone()) }
    } else if let Some(&rule) = rule {
        Wait::ForgeRule { rule }
    } else if is_green {
        Wait::Mergeable { card }
    } else {
        Wait::Pipeline { state: request.pipeline }
    })
}

fn why_in_gate(tx: &Tx, landing: LandingId) -> Result<Wait> {
    let flight = tx.memory.queues.line.get(landing);
    let ahead = flight.and_then(|flight| flight.behind).map(|id| tx.store.get::<Landing>(&id)).transpose()?;
    Ok(match (ahead.and_then(|ahead| ahead.card), flight.and_then(Flight::slot)) {
        (None, _) => Wait::GateRunning,
        (Some(card), Some(_)) => Wait::GateOnTopOf { card },
        (Some(card), None) => Wait::GateEnded { card },
    })
}

/// `None` unless the card waits for a verdict.
fn why_in_review(tx: &Tx, card: &Card) -> Result<Option<Wait>> {
    let Some(review) = review_in_progress(tx, card.id)? else { return Ok(None) };
    let Some((seat, _)) = asked_reviewer(tx, &review)? else { return Ok(Some(nobody_reviews(&review))) };
    let wait = why_waiting(tx, card.conversation, &seat)?.into();
    Ok(Some(Wait::Verdict { card: card.id, reviewer: seat.address, wait }))
}

pub fn nobody_reviews(review: &Review) -> Wait {
    let (card, names) = (review.id, Vec::from_iter(review.life.silent().iter().map(|name| &**name)));
    match names.is_empty() {
        true => Wait::NoReviewer { card, vendor: review.vendor.clone().unwrap_or("its author's".to_owned()) },
        false => Wait::NoVerdict { card, reviewers: names.join(" and ") },
    }
}
