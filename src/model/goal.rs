//! What a goal is given besides its text, and the projects that it builds in.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{GoalId, Name, NewAttachment};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct GoalOptions {
    /// More projects of the same client, in which the goal may have cards.
    pub also: Vec<Name>,
    /// The schedule that starts it. Only the engine sets this.
    #[serde(skip)]
    pub schedule: Option<super::ScheduleId>,
    /// How many seats build each of its cards.
    pub attempts: Option<u32>,
    /// For the lead, and for the seats that build its cards.
    pub attachments: Vec<NewAttachment>,
    /// It ends as one merge request in each project where its cards land.
    pub request: bool,
}

/// A project that a goal builds in, besides the one where it was given.
#[derive(Clone, Debug)]
pub struct GoalProject {
    pub id: i64,
    pub goal: GoalId,
    pub project: Name,
    pub base: String,
    /// The person named it, or said yes to the plan that added it. Until then no seat reads it.
    pub accepted: bool,
}

/// Puts each project after those that it `waits` for, so that no merge needs work that is not
/// merged yet. Projects that wait for each other keep their order.
pub fn merge_order(mut projects: Vec<Name>, waits: &BTreeSet<(Name, Name)>) -> Vec<Name> {
    let mut order = Vec::new();
    while !projects.is_empty() {
        let is_free = |one: &Name| {
            projects.iter().all(|other| other == one || !waits.contains(&(one.clone(), other.clone())))
        };
        let next = projects.iter().position(is_free).unwrap_or(0);
        order.push(projects.remove(next));
    }
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_project_is_merged_after_those_that_it_waits_for() {
        let name = |text: &str| text.parse::<Name>().unwrap();
        let order = |waits: &[(&str, &str)]| {
            let waits = waits.iter().map(|(one, other)| (name(one), name(other))).collect();
            merge_order(["web", "api", "lib"].map(name).to_vec(), &waits)
        };
        assert_eq!(order(&[("web", "api"), ("api", "lib"), ("lib", "lib")]), ["lib", "api", "web"].map(name));
        assert_eq!(order(&[("web", "api"), ("api", "web")]), ["lib", "web", "api"].map(name));
    }
}
