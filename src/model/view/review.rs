//! What the slop check finds, and what it is told to look at.

use super::*;

views! {
    pub struct Finding {
        pub path: String,
        /// For a deleted test, its line before the change.
        pub line: usize,
        pub rule: SlopRule,
        pub message: String,
        pub mend: String,
    }

    pub struct SlopPlan {
        /// With the rules that the person accepted for the caller's card among those that are off.
        pub settings: ReviewSettings,
        /// The branch that work here starts from. `None` outside a project.
        pub base: Option<String>,
    }
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}: {}", self.path, self.line, self.rule, self.message)
    }
}
