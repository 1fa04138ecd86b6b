//! What a notification says, and which buttons it has.
//!
//! Whatever an agent, a tracker or the person wrote passes through `plain`. What a gate or a program
//! printed is never quoted.

use trantor_store::Turns;
use trantor_trackers::ntfy::Notification;

use super::buttons::make_button;
use crate::core::goals::PlanPart;
use crate::core::prelude::*;
use crate::core::{goals, landing, views};

/// A server takes 4096 bytes of text, and the push services about as much for the whole notification.
const BODY_BYTES: usize = 2400;
const BUTTONS: usize = 3;
const AT_TERMINAL: &str = "The rest is at the terminal.";

/// A notification before its buttons have tokens.
#[derive(Default)]
struct Draft {
    project: Option<Name>,
    title: String,
    body: String,
    buttons: Vec<(String, Press)>,
    /// The question that a typed message may answer.
    question: Option<MessageId>,
}

pub fn receipt(press: Press, outcome: Pressed) -> String {
    let what = match press {
        Press::Approve(id) => format!("your yes to approval {id}"),
        Press::Deny(id) => format!("your no to approval {id}"),
        Press::Choose(id, _) | Press::Write(id) => format!("your answer to question {id}"),
        Press::Kill => "the kill switch".to_owned(),
    };
    match (outcome, press) {
        (Pressed::Done, Press::Kill) => {
            "the kill switch is pulled; `trantor resume` at the terminal releases it".to_owned()
        }
        (Pressed::Done, _) => format!("{what} has arrived"),
        (Pressed::Expired, _) => format!("{what} did nothing, as the button has expired; use the terminal"),
        (Pressed::Outdated, _) => {
            format!("{what} did nothing, as that was settled or has changed since it was shown")
        }
    }
}

/// `text` and whether it is whole.
fn fitted(mut text: String) -> (String, bool) {
    let fits = text.len() <= BODY_BYTES;
    if !fits {
        text.truncate(text.floor_char_boundary(BODY_BYTES));
        text += &format!("…\n{AT_TERMINAL}");
    }
    (text, fits)
}

fn plain_text(tx: &Tx, text: &str) -> String {
    without_code(&tx.store.redact(text)).replace(|c| c != '\n' && trantor_model::export::is_active(c), "")
}

fn plain_line(tx: &Tx, text: &str) -> String {
    text::headline(&plain_text(tx, text), 120)
}

pub(super) fn notification_of(tx: &Tx, notice: &Notice) -> Result<Notification> {
    let (mut draft, priority) = match &notice.about {
        About::Need(need) => (draft_of_need(tx, need)?, 4),
        About::GoalEnded(id) => (draft_of_goal(tx, tx.store.get(id)?)?, 3),
        About::NotStarted(id) => {
            let schedule = tx.store.get::<Schedule>(id)?;
            let body = format!("{}\n`trantor schedule list` says why.", plain_line(tx, &schedule.goal));
            let title = format!("schedule {id} could not start");
            (Draft { project: Some(schedule.project), title, body, ..Draft::default() }, 3)
        }
        About::Receipt(press, outcome) => {
            let is_done = *outcome == Pressed::Done;
            let title = if is_done { "Received" } else { "Nothing was done" }.to_owned();
            (
                Draft { title, body: receipt(*press, *outcome), ..Draft::default() },
                if is_done { 2 } else { 4 },
            )
        }
    };
    if draft.buttons.len() < BUTTONS && !tx.killed {
        draft.buttons.push(("Stop everything".to_owned(), Press::Kill));
    }
    let Draft { project, title, mut body, buttons, question } = draft;
    if let Some(id) = question {
        let code = make_button(tx, notice, Press::Write(id))?;
        body += &format!("\n\nTo answer in your own words, publish here: {code} YOUR ANSWER");
    }
    let buttons = buttons.into_iter().map(|(label, press)| Ok((label, make_button(tx, notice, press)?)));
    Ok(Notification {
        tag: format!("n{}", notice.id),
        title: project.map_or(title.clone(), |project| format!("{project}: {title}")),
        buttons: buttons.collect::<Result<_>>()?,
        body,
        priority,
    })
}

fn draft_of_need(tx: &Tx, need: &Need) -> Result<Draft> {
    let view::Needed { project, text, command, .. } = views::need_view(tx, need.clone())?;
    let (title, body) = match need {
        Need::Approval(id) => return draft_of_approval(tx, tx.store.get(id)?),
        Need::Question(id) => return draft_of_question(tx, tx.store.get(id)?),
        Need::HeldCard(id) => {
            let card = tx.store.get::<Card>(id)?;
            let reason = card.held().cloned().without_quotes().cause();
            (
                format!("card #{id} is held"),
                format!("{}\n{}", plain_line(tx, card.name()), plain_line(tx, &reason)),
            )
        }
        Need::Pick(id) => (format!("card #{id} waits for your pick"), plain_line(tx, &text)),
        Need::Verdict(id) => (format!("card #{id} waits for your verdict"), plain_line(tx, &text)),
        Need::Ceiling(_) | Need::GoalCeiling(_) | Need::DailyCeiling(_) => {
            ("a ceiling is reached".to_owned(), plain_line(tx, &text))
        }
        Need::PausedQueue(id) => {
            let pause = tx.store.get::<Project>(id)?.paused.without_quotes().cause();
            ("the merge queue is paused".to_owned(), plain_line(tx, &pause))
        }
        Need::BrokenSeat(address) => {
            let trouble = tx.store.seat_at(address)?.and_then(|seat| seat.trouble);
            let cause = trouble.map(|trouble| trouble.failure.as_str()).unwrap_or_default();
            (format!("{} cannot work", address.name()), format!("Cause: {cause}"))
        }
    };
    Ok(Draft { project, title, body: format!("{body}\n\nAt the terminal: {command}"), ..Draft::default() })
}

fn draft_of_question(tx: &Tx, question: Message) -> Result<Draft> {
    let (id, (body, is_whole)) = (question.id, fitted(plain_text(tx, &question.text)));
    let choices = tx.store.choices(id)?.into_iter().enumerate();
    // A button sends exactly its label.
    let buttons = choices.filter(|(_, answer)| is_whole && plain_text(tx, answer) == *answer);
    let verb = if question.kind == MessageKind::Question { "asks" } else { "writes" };
    Ok(Draft {
        project: question.project,
        title: format!("{} {verb}", question.sender.name()),
        buttons: buttons.map(|(place, answer)| (answer, Press::Choose(id, place))).collect(),
        question: Some(id),
        body,
    })
}

/// A yes must open nothing to the agents and raise no limit. A new kind of action is left to the
/// terminal until it is named here.
fn phone_may_approve(tx: &Tx, action: &Action) -> Result<bool> {
    Ok(match action {
        Action::Plan { goal } => {
            let goal = tx.store.get::<Goal>(goal)?;
            goal.proposed_gate.is_none()
                && landing::hosts_in_plan(tx, &goal)?.is_empty()
                && goals::projects_in_plan(tx, &goal, &tx.store.cards_of_goal(goal.id)?)?.is_empty()
        }
        Action::Guards { changes } => {
            // Against the guards of the moment of the press, `decide` asks again.
            changed_guards(tx, changes).is_ok_and(|(new, _)| !tx.memory.guards.is_loosened_by(&new))
        }
        Action::Merge { .. } | Action::Agent { .. } | Action::Forge(_) | Action::Tickets(_) => true,
        _ => false,
    })
}

fn draft_of_approval(tx: &Tx, approval: Approval) -> Result<Draft> {
    let Approval { id, action, summary, after, .. } = &approval;
    let mut is_allowed = phone_may_approve(tx, action)?;
    let summary = match action {
        Action::Tool { tool, .. } => format!("use {tool} once, outside its allowance"),
        Action::Guards { .. } => summary.replace('=', " to "),
        _ => summary.clone(),
    };
    let mut lines = vec![format!("{} asks to {}", approval.proposer.name(), plain_line(tx, &summary))];
    if let Action::Plan { goal } = action {
        let goal = tx.store.get(goal)?;
        // The outline below is of the plan as it is now.
        is_allowed &= goals::plan_question(tx, &goal)?.after == *after;
        let mut plan = goals::plan_lines(tx, &goal)?;
        plan.retain(|(part, _)| matches!(part, PlanPart::Outline | PlanPart::Term));
        lines.extend(plan.iter().flat_map(|(_, text)| text.lines()).map(|line| plain_text(tx, line.trim())));
    } else if is_allowed && !matches!(action, Action::Guards { .. }) {
        lines.extend(after.lines().map(|line| plain_text(tx, line.trim())));
    }
    let (mut body, is_whole) = fitted(lines.join("\n"));
    let mut buttons = vec![("Deny".to_owned(), Press::Deny(*id))];
    match is_allowed && is_whole {
        true => buttons.insert(0, ("Approve".to_owned(), Press::Approve(*id))),
        false => body += "\n\nA yes to this is given at the terminal: trantor approvals",
    }
    let title = format!("approval {id} waits");
    Ok(Draft { project: approval.project, title, body, buttons, question: None })
}

fn draft_of_goal(tx: &Tx, goal: Goal) -> Result<Draft> {
    let cards = tx.store.cards_of_goal(goal.id)?;
    let landed = cards.iter().filter(|card| card.status() == CardStatus::Done).count();
    let cost = tx.store.ledger(Turns::OfGoal(goal.id))?.cost.in_words();
    let body =
        format!("{}\n{landed} of {} cards landed. Cost: {cost}.", plain_line(tx, &goal.text), cards.len());
    let title =
        format!("goal {} {}", goal.id, if goal.state() == GoalState::Done { "is done" } else { "failed" });
    Ok(Draft { project: Some(goal.project), title, body, ..Draft::default() })
}
