//! Review.

use super::access::Actor;
use super::approvals::Sheet;
use super::*;

pub enum ReviewErrand {}

pub enum ReviewEffect {}

#[derive(Clone)]
pub enum ReviewReport {}

/// What ends with the process.
#[derive(Clone, Default)]
pub(super) struct ReviewMemory {}

impl Core {
    pub(super) fn review_command(&mut self, _actor: &Actor, command: ReviewCommand) -> Result<Step> {
        match command {}
    }

    pub(super) fn review_report(&mut self, report: ReviewReport) -> Result<Step> {
        match report {}
    }

    /// Runs in each scheduling pass while the kill switch is not pulled.
    pub(super) fn tend_review(&mut self) -> Result<()> {
        Ok(())
    }

    pub(super) fn review_sheet(&self, action: &ReviewAction) -> Result<Sheet> {
        match *action {}
    }

    /// Ends, now or later, in `executed`. Start-up calls it again for an approval that is still executing.
    pub(super) fn execute_review_action(&mut self, _approval: Approval, action: ReviewAction) -> Result<()> {
        match action {}
    }
}
