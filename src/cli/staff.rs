//! Staff.

use clap::Subcommand;

use super::Session;
use crate::model::*;

#[derive(Subcommand)]
pub enum StaffVerbs {}

pub fn run(verb: StaffVerbs, _session: &mut Session) -> Result<()> {
    match verb {}
}
