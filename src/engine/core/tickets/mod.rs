//! Tickets.

use super::access::Actor;
use super::approvals::Sheet;
use super::*;

pub enum TicketErrand {}

pub enum TicketEffect {}

pub(super) enum RequestNews {
    Opened {
        url: String,
    },
    Merged,
    /// Without a merge.
    Closed,
}

#[derive(Clone)]
pub enum TicketReport {}

/// What ends with the process.
#[derive(Clone, Default)]
pub(super) struct TicketMemory {}

impl Core {
    pub(super) fn ticket_command(&mut self, _actor: &Actor, command: TicketCommand) -> Result<Step> {
        match command {}
    }

    pub(super) fn ticket_report(&mut self, report: TicketReport) -> Result<Step> {
        match report {}
    }

    /// Runs in each scheduling pass while the kill switch is not pulled.
    pub(super) fn tend_tickets(&mut self) -> Result<()> {
        Ok(())
    }

    pub(super) fn ticket_sheet(&self, action: &TicketAction) -> Result<Sheet> {
        match *action {}
    }

    /// Ends, now or later, in `executed`. Start-up calls it again for an approval that is still executing.
    pub(super) fn execute_ticket_action(&mut self, _approval: Approval, action: TicketAction) -> Result<()> {
        match action {}
    }

    pub(super) fn ticket_sending(&self, _project: &Name, _write: &TicketWrite) -> Result<diary::Sending> {
        Err(Error::refused("the project has no tracker"))
    }

    pub(super) fn ticket_written(
        &mut self,
        _entry: &DiaryEntry,
        _write: &TicketWrite,
        _written: Option<Written>,
    ) -> Result<()> {
        Ok(())
    }

    pub(super) fn scan_soon(&mut self, _project: &Name) {}

    /// The merge request that delivers `card` was opened, merged or closed.
    pub(super) fn request_moved(&mut self, _card: CardId, _news: RequestNews) -> Result<()> {
        Ok(())
    }
}
