//! File operations that are atomic and never follow a link that an agent left behind.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::error::At;
use super::{Error, Result};

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_real_dir(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_dir())
}

pub fn is_real_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|meta| meta.is_file())
}

/// The content of a regular file; nothing for a link or a pipe.
pub fn read(path: &Path) -> Option<Vec<u8>> {
    is_real_file(path).then(|| fs::read(path).ok())?
}

/// What a folder holds; nothing for a link or a missing folder.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = is_real_dir(folder).then(|| fs::read_dir(folder).ok());
    let entries = entries.flatten().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).collect()
}

pub fn remove(path: &Path) -> Result<()> {
    let removed = if is_real_dir(path) { fs::remove_dir_all(path) } else { fs::remove_file(path) };
    match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        other => other.at(path),
    }
}

/// Creates `base/relative` and refuses to pass through anything but real folders.
pub fn make_dirs(base: &Path, relative: &Path) -> Result<PathBuf> {
    let mut path = base.to_owned();
    for part in relative {
        path.push(part);
        match fs::create_dir(&path) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error).at(&path),
            _ if !is_real_dir(&path) => return Err(Error::Foreign(path)),
            _ => {}
        }
    }
    Ok(path)
}

/// Gives `path` this content, whole or not at all, and durably.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    if read(path).is_some_and(|old| old == content) {
        return Ok(());
    }
    let draft = path.with_added_extension("trantor-new");
    remove(&draft)?;
    let mut file = File::create_new(&draft).at(&draft)?;
    file.write_all(content).at(&draft)?;
    file.sync_data().at(&draft)?;
    if is_real_dir(path) {
        remove(path)?;
    }
    fs::rename(&draft, path).at(path)
}

/// Runs file work that may take long off the async threads.
pub async fn blocking<T: Send + 'static>(
    path: &Path,
    work: impl FnOnce(&Path) -> Result<T> + Send + 'static,
) -> Result<T> {
    let owned = path.to_owned();
    let done = tokio::task::spawn_blocking(move || work(&owned)).await;
    done.map_err(io::Error::other).at(path)?
}
