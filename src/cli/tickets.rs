//! Tickets.

use clap::Subcommand;

use super::Session;
use crate::model::*;

#[derive(Subcommand)]
pub enum TicketVerbs {}

pub fn run(verb: TicketVerbs, _session: &mut Session) -> Result<()> {
    match verb {}
}
