//! Forge.

use super::access::Actor;
use super::approvals::Sheet;
use super::*;

pub enum ForgeErrand {}

pub enum ForgeEffect {}

pub struct ForgeSending {}

#[derive(Clone)]
pub enum ForgeReport {}

/// What ends with the process.
#[derive(Clone, Default)]
pub(super) struct ForgeMemory {}

impl Core {
    pub(super) fn forge_command(&mut self, _actor: &Actor, command: ForgeCommand) -> Result<Step> {
        match command {}
    }

    pub(super) fn forge_report(&mut self, report: ForgeReport) -> Result<Step> {
        match report {}
    }

    /// Runs in each scheduling pass while the kill switch is not pulled.
    pub(super) fn tend_forge(&mut self) -> Result<()> {
        Ok(())
    }

    pub(super) fn forge_sheet(&self, action: &ForgeAction) -> Result<Sheet> {
        match *action {}
    }

    /// Ends, now or later, in `executed`. Start-up calls it again for an approval that is still executing.
    pub(super) fn execute_forge_action(&mut self, _approval: Approval, action: ForgeAction) -> Result<()> {
        match action {}
    }

    /// Refusing here refuses the write.
    pub(super) fn forge_sending(&self, _project: &Name, write: &ForgeWrite) -> Result<ForgeSending> {
        match *write {}
    }

    /// The entry has ended; `written` is set if it is done.
    pub(super) fn forge_written(
        &mut self,
        _entry: &DiaryEntry,
        write: &ForgeWrite,
        _written: Option<Written>,
    ) -> Result<()> {
        match *write {}
    }

    /// Has a new card reach the base branch by a merge request of its own, if its project's forge is on.
    pub(super) fn deliver_by_request(&mut self, _card: &Card, _ticket_url: &str) -> Result<bool> {
        Ok(false)
    }
}
