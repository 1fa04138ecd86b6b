//! A goal's part in each of its projects.

use super::*;

views! {
    pub struct GoalPart {
        pub project: Name,
        /// The person's branch there.
        pub base: String,
        /// Where its cards land.
        pub branch: String,
        /// The goal's cards that have landed there.
        pub landed: Vec<CardId>,
        /// Those of `landed` that `base` lacks.
        pub unmerged: Vec<CardId>,
    }
}

impl Goal {
    pub fn spans_projects(&self) -> bool {
        self.projects.len() > 1
    }

    pub fn builds_in(&self, project: &Name) -> bool {
        self.project == *project || self.projects.iter().any(|part| part.project == *project)
    }
}

/// What to merge where, for a goal of several projects. Empty if nothing waits.
pub fn what_to_merge(parts: &[GoalPart]) -> String {
    let line = |GoalPart { project, base, unmerged, .. }: &GoalPart| {
        format!("\n  `trantor merge --project {project}` brings {} into {base}", text::numbers(unmerged))
    };
    let lines: Vec<_> = parts.iter().filter(|part| !part.unmerged.is_empty()).map(line).collect();
    match lines.len() {
        0 => String::new(),
        1 => format!("To merge:{}", lines.concat()),
        _ => format!("To merge, in this order:{}", lines.concat()),
    }
}
