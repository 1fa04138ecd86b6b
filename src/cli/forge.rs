//! Forge.

use clap::Subcommand;

use super::Session;
use crate::model::*;

#[derive(Subcommand)]
pub enum ForgeVerbs {}

pub fn run(verb: ForgeVerbs, _session: &mut Session) -> Result<()> {
    match verb {}
}
