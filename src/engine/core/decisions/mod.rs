//! A yes takes effect only if its target is still as it was shown.

use trantor_workspace::Unmerged;

use crate::core::mail::Post;
use crate::core::prelude::*;
use crate::core::{approvals, forges, goals, mail, money, review, seats, tickets};

pub fn decide(tx: &mut Tx, id: ApprovalId, yes: bool) -> Result<Step<view::Approval>> {
    let mut approval = tx.store.find::<Approval>(&id)?.ok_or_else(|| {
        Error::not_found(format!("there is no approval {id}; `trantor approvals` lists them"))
    })?;
    if approval.state != ApprovalState::Pending {
        return Err(Error::refused(format!("approval {id} is already {}", approval.state)));
    }
    if let Some(project) = &approval.project {
        refuse_if_moving(tx, project)?;
    }
    if !yes {
        deny(tx, approval)?;
    } else if let Some(sheet) = changed_text(tx, &approval)? {
        let again = ask_again(tx, approval, |tx, proposer, action| {
            approvals::file_approval(tx, proposer, action, sheet)
        })?;
        return Ok(Step::Refusal(approvals::changed_meanwhile(id, Some(again))));
    } else {
        approval.state = ApprovalState::Executing;
        tx.store.save(&approval)?;
        execute(tx, approval)?;
    }
    answer(approvals::approval_view(tx.store.get(&id)?))
}

/// A merge is checked by git instead, at the moment that it runs.
fn changed_text(tx: &Tx, approval: &Approval) -> Result<Option<ApprovalText>> {
    let sheet = match &approval.action {
        Action::Merge { .. } => return Ok(None),
        Action::Plan { goal } => goals::plan_question(tx, &tx.store.get(goal)?)?,
        action => approvals::approval_text(tx, action)?,
    };
    Ok(((&sheet.before, &sheet.after) != (&approval.before, &approval.after)).then_some(sheet))
}

fn ask_again<T>(
    tx: &mut Tx,
    old: Approval,
    ask: impl FnOnce(&mut Tx, Proposer, Action) -> Result<T>,
) -> Result<T> {
    let Approval { proposer: address, client, project, conversation, why, action, .. } = old.clone();
    approvals::close_approval(
        tx,
        old,
        ApprovalState::Outdated,
        "its target changed after it was shown, so it is asked again",
    )?;
    ask(tx, Proposer { address, client, project, conversation, why }, action)
}

pub fn merge_outdated(tx: &mut Tx, id: ApprovalId, unmerged: Unmerged) -> Result<()> {
    ask_again(tx, tx.store.get(&id)?, |tx, proposer, action| match action {
        Action::Merge { project, .. } => approvals::propose_merge(tx, project, proposer, unmerged).map(drop),
        _ => Ok(()),
    })
}

fn deny(tx: &mut Tx, approval: Approval) -> Result<()> {
    let approval = approvals::close_approval(tx, approval, ApprovalState::Denied, "the person said no")?;
    match approval.action {
        Action::Plan { goal } => {
            goals::cancel_goal(tx, tx.store.get(&goal)?, GoalEnd::PlanDenied)?;
            let text = format!("The person said no to your plan for goal {goal}.");
            let conversation = tx.store.get::<Goal>(&goal)?.conversation;
            mail::post(tx, Post::notice(conversation, approval.proposer, text).quiet()).map(drop)
        }
        Action::Tool { .. } if approvals::answer_tool_request(tx, approval.id, false) => Ok(()),
        _ => approvals::tell_proposer(tx, &approval, "was denied, and has not happened"),
    }
}

/// What only the database holds happens in this transaction. The rest is safe to run again,
/// which start-up does for an approval that it finds executing.
fn execute(tx: &mut Tx, approval: Approval) -> Result<()> {
    match tx.atomically(|tx| begin_action(tx, &approval)) {
        Ok(None) => Ok(()),
        Ok(Some(Step::Errand(errand))) => {
            tx.effects.push(Effect::Execute { approval: approval.id, errand });
            Ok(())
        }
        Ok(_) if matches!(approval.action, Action::Tool { .. }) => approvals::grant_tool(tx, approval),
        Ok(_) => approvals::action_ended(tx, approval, Ok("done".to_owned())),
        Err(error) if error.kind == ErrorKind::Failed => Err(error),
        Err(error) => approvals::action_ended(tx, approval, Err(error)),
    }
}

/// `None` if the action reports its own end.
fn begin_action(tx: &mut Tx, approval: &Approval) -> Result<Option<Step<view::Done>>> {
    let step = match approval.action.clone() {
        Action::Plan { goal } => {
            goals::approve_plan(tx, tx.store.get(&goal)?).and_then(|()| done("the crew starts"))
        }
        Action::Guards { changes } => {
            money::set_guards(tx, &changes).and_then(|()| done("the guards are set"))
        }
        Action::Price { price } => money::set_price(tx, price).and_then(|_| done("the price is set")),
        Action::Project { project, settings } => Ok(Step::Errand(Box::new(Errand::Init {
            draft: tx.store.get(&project)?,
            is_new: false,
            settings,
        }))),
        Action::Agent { project, change } => {
            match seats::change_crew(tx, tx.store.get(&project)?, &change)? {
                Step::Errand(errand) => Ok(Step::Errand(errand)),
                _ => done("the seats are down"),
            }
        }
        Action::Merge { project, onto, commit } => Ok(Step::Errand(Box::new(Errand::Merge {
            project: tx.store.get(&project)?,
            only: None,
            sent_back_too: false,
            pinned: Some((onto, commit)),
        }))),
        Action::Tool { .. } => done("allowed once"),
        Action::Permission(_) => done("granted"),
        Action::Sandbox { host, lacks } => approvals::accept_shortfalls(tx, host, lacks),
        Action::Access { project, grant, .. } => {
            approvals::allow(tx, &project, grant).and_then(|()| done("open"))
        }
        Action::Tickets(action) => {
            return tickets::execute_ticket_action(tx, approval.clone(), action).map(|()| None);
        }
        Action::Forge(action) => {
            return forges::execute_forge_action(tx, approval.clone(), action).map(|()| None);
        }
        Action::Review(action) => {
            return execute_review_action(tx, approval.clone(), action).map(|()| None);
        }
    };
    step.map(Some)
}

/// Each is safe to run again.
pub fn resume_approved(tx: &mut Tx) -> Result<()> {
    for approval in tx.store.approvals_in(ApprovalState::Executing, &Within::All, None)?.items {
        if !matches!(approval.action, Action::Tool { .. }) {
            execute(tx, approval)?;
        }
    }
    Ok(())
}

fn execute_review_action(tx: &mut Tx, approval: Approval, action: ReviewAction) -> Result<()> {
    let ReviewAction::ReviewSettings { project, change } = action;
    review::change_review(tx, tx.store.get(&project)?, &change)?;
    approvals::action_ended(tx, approval, Ok("done".to_owned()))
}
