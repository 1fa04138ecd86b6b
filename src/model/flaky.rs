//! Tests that fail and pass on the same files.

use super::*;

/// It is forgotten once its card is done.
#[derive(Clone, Debug)]
pub struct FlakyTest {
    pub id: i64,
    pub project: Name,
    /// Empty for the whole gate, where a failure names no test.
    pub name: String,
    pub failures: i64,
    pub runs: i64,
    /// The card that is offered to fix it.
    pub card: CardId,
}

/// How one test did in some runs on one tree.
#[derive(Clone, Debug, Default)]
pub struct FlakyCount {
    pub name: String,
    pub failures: i64,
    pub runs: i64,
    /// That of one failure.
    pub message: String,
}
