//! Finds out whether files were taken from under a command, whose result then says nothing of the commit.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::git::{fields, path_of};
use super::repo::Repo;
use super::{Result, files};

/// Which of a commit's files a tree no longer has.
#[derive(PartialEq)]
pub enum Loss {
    Nothing,
    Part(Vec<PathBuf>),
    /// Every file, or all that `rm -r *` would take.
    All,
    /// Its git directory.
    Tree,
}

impl Loss {
    pub fn is_total(&self) -> bool {
        matches!(self, Self::All | Self::Tree)
    }

    /// Asks the project and not the tree's own index, which the command could write.
    pub async fn of(tree: &Path, repo: &Repo, commit: &str) -> Result<Self> {
        if !tree.join(".git").exists() {
            return Ok(Self::Tree);
        }
        let listed = repo.git.list_files(commit).await?;
        let looked = files::blocking(tree, move |top| {
            // Listing a folder costs a fraction of asking for each file in it.
            let mut folders = HashMap::<PathBuf, HashSet<OsString>>::new();
            let (kept, gone): (Vec<_>, Vec<_>) = fields(&listed).map(path_of).partition(|path| {
                let names = folders.entry(path.with_file_name("")).or_insert_with_key(|folder| {
                    top.join(folder)
                        .read_dir()
                        .into_iter()
                        .flatten()
                        .flatten()
                        .map(|one| one.file_name())
                        .collect()
                });
                // The disk may spell a name in another way.
                path.file_name().is_some_and(|name| names.contains(name)) || files::exists(&top.join(path))
            });
            let is_hidden = |path: &PathBuf| path.as_os_str().as_encoded_bytes().starts_with(b".");
            Ok(if gone.is_empty() {
                Self::Nothing
            } else if kept.is_empty() || (kept.iter().all(is_hidden) && !gone.iter().all(is_hidden)) {
                Self::All
            } else {
                Self::Part(gone)
            })
        });
        looked.await
    }
}
