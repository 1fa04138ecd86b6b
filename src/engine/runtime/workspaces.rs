//! A project's [`Workspace`], with the environment and the sandbox of what runs in its trees.

use super::Runtime;
use super::policy::{confinement, expanded, grant};
use crate::model::*;
use crate::workspace::Workspace;

impl Runtime {
    pub(super) fn workspace(&self, project: &Project) -> Workspace {
        let (mut env, mut sandbox) =
            confinement(&self.home, &self.secrets, &crate::workspace::with_toolchains(project));
        env.remove(crate::seats::SIGN_IN_RECORD);
        sandbox.protected.push(project.root.clone());
        Workspace {
            launcher: self.launcher.clone(),
            root: project.root.clone(),
            base: project.base.clone(),
            landing: project.branch.clone(),
            trees: self.home.trees_of(&project.id),
            locks: self.home.locks(),
            gate_folder: project.gate_folder.clone(),
            provided: project.provided.clone(),
            env,
            sandbox: Some(sandbox),
            signer: super::lock(&self.signer).clone(),
        }
    }

    /// For running the project's own tests: the gate, its set-up and the preflight.
    pub(super) fn test_workspace(&self, project: &Project) -> Workspace {
        let (mut workspace, config) = (self.workspace(project), self.config());
        if let Some(sandbox) = &mut workspace.sandbox {
            grant(&self.home, sandbox, expanded(&config.gate.writable, &workspace.env));
        }
        workspace.env.extend(config.gate.env.clone());
        workspace
    }
}
