//! A copy of what has landed, for a seat of another project to read.

use std::path::PathBuf;

use super::names::{LANDED_PREFIX, Slot};
use super::tree::{Holds, Tree};
use super::{Result, Workspace, files};

impl Workspace {
    /// Each reader has its own, so that no file changes under a running turn. It holds only what is
    /// committed: nothing is provided or linked.
    pub async fn landed_copy(&self, reader: i64) -> Result<PathBuf> {
        let repo = self.repo().await?;
        let tip = self.tip(&repo).await?;
        let mut tree = Tree::open(self, &repo, Slot::Landed(reader)).await?;
        if !tree.is_settled() || tree.record.commit != tip {
            tree.switch(Holds::Tip, &tip).await?;
        }
        Ok(tree.path)
    }

    /// The caller knows that no turn is running. Returns the folders that it removed.
    pub async fn free_landed_copies(&self) -> Result<Vec<String>> {
        let mut freed = Vec::new();
        for holder in files::children(&self.trees) {
            let reader = holder.file_name().and_then(|name| name.to_str()?.strip_prefix(LANDED_PREFIX));
            let Some(reader) = reader.and_then(|number| number.parse().ok()) else { continue };
            freed.push(self.free_own_tree(Slot::Landed(reader)).await?);
        }
        Ok(freed)
    }
}
