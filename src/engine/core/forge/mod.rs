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
    pub(super) fn forge_command(&mut self, _actor: &Actor, _command: ForgeCommand) -> Result<Step> {
        Err(Error::refused("the project has no forge"))
    }

    pub(super) fn forge_report(&mut self, report: ForgeReport) -> Result<Step> {
        match report {}
    }

    /// Runs in each scheduling pass while the kill switch is not pulled.
    pub(super) fn tend_forge(&mut self) -> Result<()> {
        Ok(())
    }

    pub(super) fn forge_sheet(&self, _action: &ForgeAction) -> Result<Sheet> {
        Err(Error::refused("the project has no forge"))
    }

    /// Ends, now or later, in `executed`. Start-up calls it again for an approval that is still executing.
    pub(super) fn execute_forge_action(&mut self, _approval: Approval, _action: ForgeAction) -> Result<()> {
        Err(Error::refused("the project has no forge"))
    }

    /// Refusing here refuses the write.
    pub(super) fn forge_sending(&self, _project: &Name, _write: &ForgeWrite) -> Result<ForgeSending> {
        Err(Error::refused("the project has no forge"))
    }

    /// The entry has ended; `written` is set if it is done.
    pub(super) fn forge_written(
        &mut self,
        _entry: &DiaryEntry,
        _write: &ForgeWrite,
        _written: Option<Written>,
    ) -> Result<()> {
        Ok(())
    }

    /// Has a new card reach the base branch by a merge request of its own, if its project's forge is on.
    pub(super) fn deliver_by_request(&mut self, _card: &Card, _ticket_url: &str) -> Result<bool> {
        Ok(false)
    }
}
