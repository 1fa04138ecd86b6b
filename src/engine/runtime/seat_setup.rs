//! Gives a seat's worktree the project's dependencies before its turn.

use super::Runtime;
use super::first_run::gate_spec;
use crate::engine::core::Order;
use crate::model::*;
use crate::seats::TurnSpec;

impl Runtime {
    /// A failure does not stop the turn, since the card may be the one that mends it.
    pub(super) async fn set_up_seat(&self, order: &Order, turn: &mut TurnSpec) -> Result<()> {
        let project = order.project.as_ref().filter(|_| order.profile.driver().has_disk());
        let Some((project, setup)) = project.and_then(|project| Some((project, project.setup.as_ref()?)))
        else {
            return Ok(());
        };
        let (mut workspace, spec) = (self.test_workspace(project), gate_spec(project, String::new()));
        if let Some(sandbox) = &mut workspace.sandbox {
            sandbox.network = self.project_network(project, Asker::Setup);
        }
        if workspace.set_up_seat(order.seat.address.name(), &spec, &turn.pane).await?.is_some() {
            turn.job.prompt += &format!(
                "\nThe project's set-up command `{setup}` failed in your worktree, so its dependencies may be missing.\n"
            );
        }
        Ok(())
    }
}
