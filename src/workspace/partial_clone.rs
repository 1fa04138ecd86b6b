//! Fetches what a partial clone lacks. A worktree borrows its objects and has no remote to ask.

use super::Result;
use super::repo::Repo;

/// A clone without trees learns which files it lacks only once it has those.
const ROUNDS: usize = 3;

impl Repo {
    /// Gives the person's repository every file of `commit`, as their own checkout of it would.
    pub async fn fetch_files_of(&self, commit: &str) -> Result<()> {
        let Some(remote) = self.promisor() else { return Ok(()) };
        for _ in 0..ROUNDS {
            let list = ["rev-list", "--objects", "--no-walk", "--quiet", "--missing=print", commit];
            let listed = self.git.call(&list).text().await?;
            let missing: Vec<_> = listed.lines().filter_map(|line| line.strip_prefix('?')).collect();
            if missing.is_empty() {
                break;
            }
            let fetch = self.git.call(&["-c", "fetch.negotiationAlgorithm=noop", "fetch", "--no-tags"]);
            let fetch =
                fetch.args(["--no-write-fetch-head", "--recurse-submodules=no", "--filter=blob:none"]);
            fetch.args(["--stdin", "--", remote]).input(missing.join("\n") + "\n").run().await?;
        }
        Ok(())
    }

    fn promisor(&self) -> Option<&str> {
        let mut enabled = self.config.keys().filter(|key| self.is_enabled(key));
        let named = enabled.find_map(|key| key.strip_prefix("remote.")?.strip_suffix(".promisor"));
        named.or(self.config.get("extensions.partialclone").map(String::as_str))
    }
}
