//! Keeps each lane what it should be: its base as it is now, then the cards that are not taken.
//!
//! Git says what became of each landed card. This records it, and has a card that no longer fits
//! land again, by itself if it can and through a seat if not.

use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{cards, lanes, mail, review};

/// A base can pass through odd states, as between `git reset --soft` and the next commit. So unless
/// someone waits for it, a displaced card costs no turn until the base has had this long to settle.
const SETTLING: Duration = Duration::from_secs(10 * 60);

pub fn lane_report(tx: &mut Tx, report: LaneReport) -> Result<Step> {
    match report {
        LaneReport::Concerns(cards) => return json(review::concerns_of(tx, cards)?),
        LaneReport::Which(only) => return all_lanes(tx, only.as_ref()).map(Step::Lanes),
        LaneReport::Follow { project, base } => {
            let project = Project { base, red: false, ..tx.store.get(&project)? };
            tx.store.save(&project)?;
            let text = format!("{}: goals now build on {}", project.id, project.base);
            tx.log(tx.event(EventKind::ProjectChanged, text).in_project(&project))?;
        }
        LaneReport::Taken { project, base, replay } => apply_replay(tx, &project, &base, replay, true)?,
        LaneReport::Outdated { project, base } => lanes::sync_soon(tx, &project, &base)?,
        LaneReport::Wanted(project) => drop(tx.memory().wanted_lanes.insert(project)),
        LaneReport::Moved { project, branches } => tell_of_moved(tx, &project, branches)?,
    }
    json(())
}

fn all_lanes(tx: &Tx, only: Option<&Name>) -> Result<Vec<Lanes>> {
    let mut all = Vec::new();
    for project in tx.store.projects()? {
        let in_use = !project.archived && !project.lacks_checkout();
        if only.map_or(in_use, |id| *id == project.id) {
            let mut waiting = BTreeMap::from([(project.base.clone(), Vec::new())]);
            let mut sent_back = Vec::new();
            for (base, card) in tx.store.waiting_cards(&project.id)? {
                sent_back.extend(tx.store.open_follow_up(card.id)?.map(|_| card.id));
                waiting.entry(base).or_default().push(card);
            }
            let mut displaced = tx.store.displaced_cards()?;
            displaced.retain(|card| card.project == project.id);
            let next = next_displaced(tx)?.into_iter().filter(|((own, _), _)| *own == project.id);
            let landing_again = next.map(|((_, base), card)| (base, card.id)).collect();
            all.push(Lanes { project, waiting, displaced, sent_back, landing_again });
        }
    }
    Ok(all)
}

pub(super) fn waiting_in(tx: &Tx, project: &Name, base: &str) -> Result<Vec<LandedCard>> {
    let waiting = tx.store.waiting_cards(project)?.into_iter();
    Ok(waiting.filter(|(own, _)| own == base).map(|(_, card)| card).collect())
}

/// `merged` says that the copies are in the base, and not on the lane.
pub(super) fn apply_replay(
    tx: &mut Tx,
    project: &Name,
    base: &str,
    mut replay: Replay,
    merged: bool,
) -> Result<()> {
    for LandedCard { id, commit: old, dropped, .. } in waiting_in(tx, project, base)? {
        let Some(fate) = replay.remove(&old) else { continue };
        let mut card = tx.store.get::<Card>(&id)?;
        let is_taken = merged || fate == Fate::Taken;
        match fate {
            Fate::Taken => {}
            Fate::Copied { commit } => {
                tx.store.repoint_reverts(&old, &commit)?;
                tx.store.update(&id, |place: &mut LaneCard| place.earlier.push(old))?;
                let text = format!("put on the newest {base}, as {commit:.10}");
                cards::log_card(tx, &card, Address::Engine, LogKind::Status, &text)?;
                cards::step(tx, &mut card, CardEvent::Copied { commit })?;
            }
            Fate::Displaced { work, tree } => {
                lanes::set_lane_state(tx, &card, LaneState::Displaced)?;
                (card.work, card.tree) = (Some(work), Some(tree));
                cards::step(tx, &mut card, CardEvent::Displaced)?;
                if dropped {
                    tx.store.update(&id, |place: &mut LaneCard| place.dropped = false)?;
                    cards::cancel_card(tx, card, &Address::Human)?;
                    continue;
                }
                let what = format!("it no longer fits {base}, and must land again");
                cards::card_changed(tx, &mut card, EventKind::CardMoved, &what)?;
                continue;
            }
        }
        if is_taken {
            lanes::set_lane_state(tx, &card, LaneState::Taken)?;
            cards::log_card(tx, &card, Address::Engine, LogKind::Status, &format!("taken into {base}"))?;
            tx.announce(Change::CardTaken(project))?;
        }
    }
    Ok(())
}

/// Each goes to the gate first, which costs no turn if it fits once those before it are back.
pub fn hand_in_displaced_cards(tx: &mut Tx) -> Result<()> {
    let next = next_displaced(tx)?;
    for project in tx.memory.wanted_lanes.clone() {
        let is_queued = tx.store.open_landings()?.iter().any(|landing| landing.project == project);
        if !is_queued && !next.keys().any(|(own, _)| *own == project) {
            tx.memory().wanted_lanes.remove(&project);
        }
    }
    for card in next
        .into_values()
        .filter(|card| card.status() == CardStatus::Todo && card.life.last_bounce().is_none())
    {
        let is_wanted = tx.memory.wanted_lanes.contains(&card.project)
            || open_goal_in(tx, &card.project)?.is_some()
            || tx.store.cards_in_hand(&card.project)? > 0
            || tx.store.open_follow_up(card.id)?.is_some();
        // A clock that is set back must not lengthen the wait.
        if is_wanted || !(card.updated_at..card.updated_at + SETTLING).contains(&tx.now) {
            cards::hand_in(tx, card)?;
        } else {
            tx.wake_at(card.updated_at + SETTLING);
        }
    }
    Ok(())
}

/// Before a displaced card bounces: finds it a seat, and returns what that seat must know first.
pub(super) fn brief_displaced(tx: &mut Tx, card: &mut Card) -> Result<String> {
    if lane_state(tx, card.id)? != Some(LaneState::Displaced) || card.life.last_bounce().is_some() {
        return Ok(String::new());
    }
    if !is_present(tx, card.seat.as_ref())? {
        let other = able_crew(tx, &card.project)?.into_iter().next();
        card.seat = other.map(|seat| seat.address).or(card.seat.take());
    }
    let (id, base) = (card.id, base_of(tx, card)?);
    let news = format!(
        "Card #{id} no longer fits {base}, so a seat reworks it; `trantor card diff {id}` shows the result."
    );
    mail::post(tx, Post::notice(mail::notices_of(tx, &card.project)?, Address::Human, news))?;
    Ok(format!(
        "This card had landed, and the person has since changed {base}. Make it fit again. Keep what they \
             changed, and bring back nothing that they removed.\n\n{}\n\n",
        card_text(card)
    ))
}

/// A goal is planned on a lane that is whole, so it waits for the rebuild and for what that displaced.
pub fn awaits_lane(tx: &Tx, goal: &Goal) -> Result<bool> {
    let displaced = next_displaced(tx)?;
    Ok(tx.store.open_landings()?.iter().any(|landing| landing.goal == Some(goal.id))
        || lanes_of(tx, goal)?.into_iter().any(|lane| displaced.contains_key(&(lane.project.id, lane.base))))
}

fn tell_of_moved(tx: &mut Tx, project: &Name, branches: Vec<String>) -> Result<()> {
    let client = tx.store.get::<Project>(project)?.client;
    for branch in branches {
        if tx.store.message_with_key(&Address::Engine, &client, &branch)?.is_none() {
            let text = format!(
                "One of Trantor's branches had commits that no card accounts for, such as your own. They are on {branch}."
            );
            let notice = Post::notice(mail::notices_of(tx, project)?, Address::Human, text);
            mail::post(tx, Post { key: Some(branch), ..notice })?;
        }
    }
    Ok(())
}
