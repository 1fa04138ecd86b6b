//! Whether landed work has reached the base branch, by Trantor's merge or by the person's own.

use super::{Result, Workspace};

impl Workspace {
    pub async fn is_merged(&self, commit: &str) -> Result<bool> {
        let repo = self.repo().await?;
        repo.contains(&self.base_commit(&repo).await?, commit).await
    }
}
