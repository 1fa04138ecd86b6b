//! The commands about forges.

use crate::core::prelude::*;
use crate::core::{forges, projects};

handlers! { |tx, actor|
    ForgeShow => answer(forges::forge_view(tx, actor.project()?)?),
    ForgeLinkSet { kind, target, url, secret } => {
        let project = projects::working_project(tx, actor)?;
        errand(errands::LinkForge { project, kind, target, url, secret })
    },
    ForgeUnlink => {
        let project = actor.project()?;
        tx.store.unlink_forge(&project.id)?;
        forges::forge_changed(tx, project, "is linked to no forge")
    },
    ForgeSwitch { on } => {
        let project = actor.project()?;
        tx.store.switch_forges(&project.client, on)?;
        let what = format!("forges are {} for {}", if on { "on" } else { "off" }, project.client);
        forges::forge_changed(tx, project, &what)
    },
    ForgeRequests { all, limit } => {
        forges::list_requests(tx, &actor.here(), all, limit, actor.has(Right::Read))
    },
    ForgeSync => {
        let forge = forges::forge_in_scope(tx, actor)?;
        if actor.is_person() {
            tx.memory().forge.unfetched.remove(&forge.lane.project.id);
        }
        let requests = tx.store.open_requests(&forge.lane.project.id)?;
        let purpose = LookPurpose::List(actor.has(Right::Read));
        errand(errands::ListRequests { look: forges::look(forge, &requests, purpose) })
    },
    ForgeOpen { card } => forges::open_for_card(tx, visible_card(tx, actor, card)?),
    ForgeOpenGoal { goal } => forges::open_for_goal(tx, visible_goal(tx, actor, goal)?),
    ForgeOpenBranch { branch, title } => forges::open_for_branch(tx, forges::forge_in_scope(tx, actor)?, branch, title),
    ForgeRetry { card } => forges::retry_request(tx, forges::visible_request(tx, actor, card)?),
    ForgePipeline { branch } => {
        let LinkedForge { lane, link } = forges::forge_in_scope(tx, actor)?;
        let (branch, logs) = (forges::checked_branch(branch, &lane)?, actor.has(Right::Read));
        errand(errands::ShowPipeline { link, branch, logs })
    },
    ForgeMerge { card, why } => forges::ask_merge(tx, actor, forges::visible_request(tx, actor, card)?, why),
    ForgeRun { branch, workflow, why } => forges::ask_run(tx, actor, branch, workflow, why),
    ForgeTag { name, branch, why } => forges::ask_tag(tx, actor, name, branch, why),
}
