//! Staff.

use super::access::Actor;
use super::approvals::Sheet;
use super::*;

pub enum StaffErrand {}

pub enum StaffEffect {}

#[derive(Clone)]
pub enum StaffReport {}

/// What ends with the process.
#[derive(Clone, Default)]
pub(super) struct StaffMemory {}

impl Core {
    pub(super) fn staff_command(&mut self, _actor: &Actor, command: StaffCommand) -> Result<Step> {
        match command {}
    }

    pub(super) fn staff_report(&mut self, report: StaffReport) -> Result<Step> {
        match report {}
    }

    /// Runs in each scheduling pass while the kill switch is not pulled.
    pub(super) fn tend_staff(&mut self) -> Result<()> {
        Ok(())
    }

    pub(super) fn staff_sheet(&self, action: &StaffAction) -> Result<Sheet> {
        match *action {}
    }

    /// Ends, now or later, in `executed`. Start-up calls it again for an approval that is still executing.
    pub(super) fn execute_staff_action(&mut self, _approval: Approval, action: StaffAction) -> Result<()> {
        match action {}
    }
}
