//! Tickets.

use super::tool::Entry;

pub const TOOLS: &[Entry] = &[];
