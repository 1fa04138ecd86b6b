//! Forge.

use serde::{Deserialize, Serialize};

use super::*;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum ForgeCommand {}

impl ForgeCommand {
    pub fn right(&self) -> Right {
        match *self {}
    }

    pub fn is_query(&self) -> bool {
        match *self {}
    }
}

/// What a yes executes. Stored as JSON, so variants and fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum ForgeAction {}

impl ForgeAction {
    pub fn operation(&self) -> &'static str {
        match *self {}
    }
}

/// Stored as JSON, so variants and fields are only ever added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum ForgeWrite {}

impl ForgeWrite {
    /// One line for the diary.
    pub fn summary(&self) -> String {
        match *self {}
    }
}
