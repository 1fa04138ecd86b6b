//! Runs the gate on a commit, in the project's one lasting gate tree.

use std::time::Duration;

use super::declaration::Declaration;
use super::git::{fields, lossy};
use super::loss::Loss;
use super::names::Slot;
use super::provision::Dependencies;
use super::repo::Repo;
use super::shell::Ended;
use super::tree::{Holds, Tree};
use super::{Error, Result, Workspace, definition};
use crate::term::{Pane, Tone};

const OUTPUT_LINES: usize = 60;
/// Of one commit, while each run loses files of its tree.
const MOST_RUNS: usize = 3;
const REMOVED: &str = "[the gate removed tracked files of its worktree each time that it ran]";
/// A short limit on the tests must not cut a cold install short.
const LEAST_SETUP_TIMEOUT: Duration = Duration::from_secs(10 * 60);

/// Besides `*.lock` and `requirements*`, the files that decide what set-up installs or keeps.
const SETUP_INPUTS: &[&str] = &[
    ".gitignore",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "bun.lockb",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "go.mod",
    "go.sum",
    "gradle.lockfile",
    "packages.lock.json",
    "Package.resolved",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GateSpec {
    pub command: String,
    pub setup: Option<String>,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Green,
    /// The gate failed or timed out; `output` is its last lines.
    Red {
        output: String,
    },
    /// Exit status 126 or 127, or a failed set-up.
    CannotStart {
        output: String,
    },
    Interrupted,
}

impl Verdict {
    /// With a line end, if there is any.
    fn into_output(self) -> String {
        match self {
            Self::Red { output } | Self::CannotStart { output } => output + "\n",
            Self::Green | Self::Interrupted => String::new(),
        }
    }
}

impl Workspace {
    /// Dropping the future ends the gate's processes.
    pub async fn gate(&self, commit: &str, spec: &GateSpec, pane: Pane) -> Result<Verdict> {
        pane.say(Tone::Dim, &format!("Gate on {commit:.10}\n"));
        let (repo, tree, mut earlier) = (self.repo().await?, self.tree_path(Slot::Gate), Loss::Nothing);
        for run in 1..=MOST_RUNS {
            let verdict = self.run_in(&repo, Slot::Gate, commit, spec, pane.clone()).await?;
            if verdict == Verdict::Interrupted {
                return Ok(verdict);
            }
            match Loss::of(&tree, &repo, commit).await? {
                Loss::Nothing => return Ok(verdict),
                // The same files again: it is the gate that removes them.
                loss @ Loss::Part(_) if loss == earlier => return Ok(verdict),
                loss if run == MOST_RUNS || (loss.is_total() && earlier.is_total()) => {
                    if loss == Loss::Tree {
                        break;
                    }
                    pane.say(Tone::Bad, &format!("{REMOVED}\n"));
                    return Ok(Verdict::Red { output: format!("{}{REMOVED}", verdict.into_output()) });
                }
                loss => earlier = loss,
            }
            pane.say(Tone::Dim, "Tracked files were removed while it ran, so that result does not count.\n");
        }
        Err(Error::Deleted(tree))
    }

    pub(super) async fn run_in(
        &self,
        repo: &Repo,
        slot: Slot<'_>,
        commit: &str,
        spec: &GateSpec,
        pane: Pane,
    ) -> Result<Verdict> {
        let tree = match self.ready(repo, slot, commit, spec, &pane).await? {
            Ok(tree) => tree,
            Err(verdict) => return Ok(verdict),
        };
        let ran = tree.shell(&spec.command, spec.timeout, &pane).await;
        let output = ran.last_lines(OUTPUT_LINES);
        Ok(match ran.ended {
            Ended::Passed => Verdict::Green,
            Ended::Failed => Verdict::Red { output },
            Ended::CannotStart => Verdict::CannotStart { output },
            Ended::Interrupted => Verdict::Interrupted,
        })
    }

    /// The tree at `commit`, provisioned and set up; or the verdict, if nothing can run there.
    pub(super) async fn ready<'a>(
        &'a self,
        repo: &'a Repo,
        slot: Slot<'a>,
        commit: &str,
        spec: &GateSpec,
        pane: &Pane,
    ) -> Result<Result<Tree<'a>, Verdict>> {
        let declaration = Declaration::read(&self.root)?;
        repo.require(commit).await?;
        let mut tree = Tree::open(self, repo, slot).await?;
        // What set-up installed has gone with the rest. The last commit may have been pruned since.
        if tree.record.set_up.is_some()
            && Loss::of(&tree.path, repo, &tree.record.commit).await.is_ok_and(|loss| loss.is_total())
        {
            tree.record.set_up = None;
        }
        tree.reserve(&declaration, commit).await?;
        match tree.switch(Holds::Tip, commit).await {
            Err(error @ Error::Submodule { .. }) => {
                let output = error.to_string();
                return Ok(Err(Verdict::Red { output }));
            }
            switched => switched?,
        }
        let setup = spec.setup.as_ref().filter(|setup| !setup.trim().is_empty());
        let dependencies = setup.map_or(Dependencies::Linked, |_| Dependencies::Installed);
        for note in tree.provision(&declaration, commit, dependencies).await? {
            pane.say(Tone::Dim, &format!("{note}\n"));
        }
        if let Some(setup) = setup
            && let Some(verdict) = tree.set_up(setup, spec.timeout, pane).await?
        {
            return Ok(Err(verdict));
        }
        Ok(Ok(tree))
    }

    /// If `commit` changes what defines the gate at `onto`, names those files and gates `commit`
    /// with them as `onto` has them.
    pub async fn gate_with_own_scripts(
        &self,
        commit: &str,
        onto: &str,
        spec: &GateSpec,
        pane: Pane,
    ) -> Result<Option<(Vec<String>, Verdict)>> {
        let repo = self.repo().await?;
        repo.require(commit).await?;
        repo.require(onto).await?;
        let originals = definition::originals(&repo, &spec.command, onto, commit).await?;
        if originals.is_empty() {
            return Ok(None);
        }
        let restored = definition::restore(&repo, commit, &originals, &self.locks).await?;
        let verdict = self.gate(&restored, spec, pane).await?;
        Ok(Some((originals.into_keys().collect(), verdict)))
    }
}

impl Tree<'_> {
    /// Runs set-up unless its result is still there. A verdict means that the gate cannot follow.
    async fn set_up(&mut self, setup: &str, timeout: Duration, pane: &Pane) -> Result<Option<Verdict>> {
        let inputs = setup_inputs(self.repo, &self.record.commit, setup).await?;
        if self.record.set_up.as_ref() == Some(&inputs) {
            return Ok(None);
        }
        self.record.set_up = None;
        self.store()?;
        let ran = self.shell(setup, timeout.max(LEAST_SETUP_TIMEOUT), pane).await;
        match ran.ended {
            Ended::Passed => {}
            Ended::Interrupted => return Ok(Some(Verdict::Interrupted)),
            Ended::Failed | Ended::CannotStart => {
                let lines = ran.last_lines(OUTPUT_LINES);
                let output = format!("The set-up command `{setup}` failed:\n{lines}");
                return Ok(Some(Verdict::CannotStart { output }));
            }
        }
        // What set-up made outside ignored paths goes with the next reset, so then it runs again.
        self.mend().await?;
        let status = self.git.call(&["status", "--porcelain", "-unormal"]);
        if status.limit(1).bytes().await?.is_empty() {
            self.record.set_up = Some(inputs);
            self.store()?;
        }
        Ok(None)
    }
}

/// A digest of the set-up command, the lockfiles and the files that the command names.
async fn setup_inputs(repo: &Repo, commit: &str, setup: &str) -> Result<String> {
    let listed = repo.git.call(&["ls-tree", "-r", "-z", commit]).bytes().await?;
    let mut inputs = setup.to_owned();
    for line in fields(&listed).map(lossy) {
        let path = line.split_once('\t').map_or("", |(_, path)| path);
        let name = path.rsplit('/').next().unwrap_or(path);
        if name.ends_with(".lock")
            || SETUP_INPUTS.contains(&name)
            || path.split('/').any(|part| part.starts_with("requirements"))
            || setup.contains(path)
        {
            inputs += &format!("\n{line}");
        }
    }
    let digest = repo.git.call(&["hash-object", "--stdin"]).input(inputs);
    digest.text().await
}
