//! Review.

use clap::Subcommand;

use super::Session;
use crate::model::*;

#[derive(Subcommand)]
pub enum ReviewVerbs {}

pub fn run(verb: ReviewVerbs, _session: &mut Session) -> Result<()> {
    match verb {}
}
