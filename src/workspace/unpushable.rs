//! What in a candidate a forge would refuse, or nobody else could check out.

use std::collections::BTreeSet;

use super::git::{fields, lossy, path_of};
use super::{Result, Workspace};

/// GitHub and GitLab.com refuse a push that holds a larger file.
pub const LARGEST_FILE: u64 = 100 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unpushable {
    /// Each with its size. A file in Git LFS is only a small pointer here.
    pub large_files: Vec<(String, u64)>,
    /// Each with the commit that it is set to, which only a seat has.
    pub submodules: Vec<(String, String)>,
}

impl Workspace {
    /// Only what `commit` brings: a file that was too large at `onto` may be edited or moved.
    pub async fn unpushable(&self, onto: &str, commit: &str) -> Result<Unpushable> {
        let repo = self.repo().await?;
        repo.require(onto).await?;
        repo.require(commit).await?;
        let raw = repo.git.call(&["diff-tree", "-r", "-z", "--no-renames", onto, commit]).bytes().await?;
        let raw: Vec<&[u8]> = fields(&raw).collect();
        let (mut found, mut blobs) = (Unpushable::default(), Vec::new());
        for [head, path] in raw.as_chunks().0 {
            let head = lossy(head);
            let [_, mode, old, new, _] = head.split(' ').collect::<Vec<_>>()[..] else { continue };
            if mode != "160000" {
                blobs.push((lossy(path), old.to_owned(), new.to_owned()));
            } else if let Some(theirs) = repo.initialized_submodule(&path_of(path)).await?
                && theirs.is_only_the_seats(new).await?
            {
                found.submodules.push((lossy(path), new.to_owned()));
            }
        }
        let ids: String = blobs.iter().map(|(_, old, new)| format!("{old}\n{new}\n")).collect();
        let sizes = repo.git.call(&["cat-file", "--batch-check=%(objectsize)"]).input(ids).text().await?;
        // The missing side of an added or deleted file has no size.
        let sizes: Vec<u64> = sizes.lines().map(|size| size.parse().unwrap_or(0)).collect();
        let before: BTreeSet<&String> = blobs.iter().map(|(_, old, _)| old).collect();
        for ((path, _, id), [old, new]) in blobs.iter().zip(sizes.as_chunks().0) {
            if *new > LARGEST_FILE && *old <= LARGEST_FILE && !before.contains(id) {
                found.large_files.push((path.clone(), *new));
            }
        }
        Ok(found)
    }
}
