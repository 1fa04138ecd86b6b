//! The commands about review and what has landed.

use super::cards::on_card;
use crate::core::prelude::*;
use crate::core::{approvals, board, goals, review, turns, views};

handlers! { |tx, actor|
    Diff { goal } => errand(errands::Diff {
        only: goals::cards_picked(tx, actor, goal)?,
        project: actor.project()?.clone(),
    }),
    Merge { goal, why, sent_back_too } => merge(tx, actor, goal, why, sent_back_too),
    Gc => gc(tx, actor.project()?),
    ChangedFiles { of, since } => {
        let (lane, source) = source_of(tx, actor, of)?;
        errand(errands::ChangedFiles { lane, source, since })
    },
    LineCounts { range, containing } => {
        errand(errands::LineCounts { project: actor.project()?.clone(), range, containing })
    },
    FileVersions { old, new, limit } => {
        errand(errands::FileVersions { project: actor.project()?.clone(), old, new, limit })
    },
    LineAuthor { range, path, side, line } => {
        let project = actor.project()?.clone();
        errand(errands::LineAuthor { project, range, path, side, line })
    },
    ReviewNotesOf { of } => {
        let project = &actor.project()?.id;
        let ReviewNotes { ticks, looks, .. } = tx.store.review_notes(project, of)?;
        answer(view::Notes { ticks, looks, comments: tx.store.unsent_comments(project)? })
    },
    EditReviewNotes { of, edit } => {
        if tx.holds_secret(&edit)? {
            return Err(Error::refused("the comment holds a secret; leave it out"));
        }
        let project = source_of(tx, actor, of)?.0.project.id;
        let mut notes = tx.store.review_notes(&project, of)?;
        notes.apply(edit, tx.now);
        tx.store.set_review_notes(&project, of, notes)?;
        done("Noted.")
    },
    ReviewShow => answer(tx.store.review_settings(&actor.project()?.id)?),
    ReviewSet { change, why } => review::configure_review(tx, actor, change, why),
    ReviewApprove { card, summary } => {
        on_card(tx, actor, card, |tx, card| review::approve_work(tx, actor, card, summary))
    },
    ReviewSendBack { card, comments, summary } => {
        let card = visible_card(tx, actor, card)?;
        let id = board::ask_for_changes(tx, actor, card, &comments, summary.as_deref())?;
        answer(views::card_story(tx, tx.store.get(&id)?)?)
    },
    ReviewAccept { card, rules } => {
        on_card(tx, actor, card, |tx, card| review::accept_slop(tx, card, rules))
    },
    SlopPlan => answer(review::slop_plan(tx, actor)?),
    KnownSecrets { lines } => {
        errand(errands::KnownSecrets { lines })
    },
}

fn merge(
    tx: &Tx,
    actor: &Actor,
    goal: Option<GoalId>,
    why: Option<String>,
    sent_back_too: bool,
) -> Result<Step<view::Merged>> {
    let project = actor.project()?.clone();
    match actor.is_person() {
        true => errand(errands::Merge {
            project,
            only: goals::cards_picked(tx, actor, goal)?,
            sent_back_too,
            pinned: None,
        }),
        false if goal.is_some() => Err(Error::refused("only the person can merge one goal by itself")),
        false => errand_that_may_propose(errands::ProposeMerge {
            project,
            proposer: approvals::proposer_of(tx, actor, why)?,
        }),
    }
}

fn gc(tx: &Tx, project: &Project) -> Result<Step<view::Collected>> {
    let mut seats = tx.store.seats(&Within::Project(project.id.clone()))?;
    seats.retain(|seat| seat.presence == Presence::Down && is_free(tx, seat));
    let down = seats.iter().map(|seat| seat.address.name().to_owned()).collect();
    // Linked worktrees share their refs, so the turns of other projects count too.
    let is_idle = !turns::is_busy(tx, &Within::All)? && tx.memory.occupied.is_empty();
    errand(errands::Gc {
        project: project.clone(),
        landed: [tx.store.landed_work(&project.id)?, tx.store.work_of_settled_attempts(&project.id)?]
            .concat(),
        down,
        is_idle,
    })
}

fn source_of(tx: &Tx, actor: &Actor, changes: Changes) -> Result<(Lane, ChangeSource)> {
    let project = actor.project()?;
    Ok(match changes {
        Changes::Landed => (project.lane(), ChangeSource::Landed),
        Changes::Card(id) => {
            let card = visible_card(tx, actor, id)?;
            (lane_of(tx, &card)?, ChangeSource::Card { id, landed: card.landed() })
        }
        Changes::Goal(id) => {
            let mut landed = Vec::new();
            for card in tx.store.cards_of_goal(visible_goal(tx, actor, id)?.id)? {
                // The card that takes a goal to its forge holds a copy of the others' work.
                if card.project == project.id && tx.store.parts_of_request(card.id)?.is_empty() {
                    let landing = tx.store.last_landing(card.id)?.map(|landing| landing.id);
                    landed.extend(card.landed().map(|commit| (landing, (card.id, commit))));
                }
            }
            landed.sort();
            (project.lane(), ChangeSource::Goal(landed.into_iter().map(|(_, card)| card).collect()))
        }
    })
}
