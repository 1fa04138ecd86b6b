//! Prepares a sandbox's writable folders: makes them, links settings in, and warms package caches.
//!
//! A confined program may be changing these folders meanwhile, so no link in them is ever followed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, AtFlags, OFlag, openat, readlinkat, renameat};
use nix::sys::stat::{Mode, fstatat, mkdirat};
use nix::unistd::{UnlinkatFlags, symlinkat, unlinkat};

/// A cache that the project is not known to need is taken only if it has no more entries than this.
const SMALL_CACHE: usize = 2_000;
const LARGE_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fill {
    /// Made if it is missing. No confined program can replace it.
    pub folder: PathBuf,
    /// Relative to `folder`.
    pub entry: PathBuf,
    pub with: Content,
}

impl Fill {
    /// Those of its paths that are Trantor's to choose.
    pub(super) fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let other = match &mut self.with {
            Content::Folder => None,
            Content::Link(target) => target.as_mut(),
            Content::Cache(cache) => Some(&mut cache.notes),
        };
        [&mut self.folder].into_iter().chain(other)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    Folder,
    /// `None` removes what is there.
    Link(Option<PathBuf>),
    Cache(Cache),
}

/// A folder or file of the person's, to be copied once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cache {
    pub source: PathBuf,
    /// Where what has been copied is noted. No confined program can write it.
    pub notes: PathBuf,
    /// A new value has whatever is new in `source` copied too.
    pub version: u64,
    /// Whether the project uses this cache's tool.
    pub needed: bool,
    pub linked: Linked,
}

/// What is linked to and not copied, to save time and disk. The link's target is read-only.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linked {
    Nothing,
    /// Except on macOS, where a copy shares its blocks.
    LargeFiles,
    /// The folders this many levels down, which the tool never changes.
    Folders(usize),
}

/// A cache that cannot be warmed is left cold.
pub fn apply(fills: &[Fill], with_caches: bool) -> io::Result<()> {
    for Fill { folder, entry, with } in fills {
        let done = match with {
            Content::Folder => descend(folder, entry).map(drop),
            Content::Link(target) => {
                place(folder, entry).and_then(|(parent, name)| set_link(&parent, name, target.as_deref()))
            }
            Content::Cache(cache) => {
                if with_caches && let Err(error) = cache.warm(folder, entry) {
                    tracing::warn!(%error, source = %cache.source.display(), "cannot copy a package cache");
                }
                Ok(())
            }
        };
        let path = folder.join(entry);
        done.map_err(|error| io::Error::other(format!("cannot make {}: {error}", path.display())))?;
    }
    Ok(())
}

fn descend(folder: &Path, relative: &Path) -> io::Result<OwnedFd> {
    let top = File::open(folder).or_else(|_| fs::create_dir_all(folder).and_then(|()| File::open(folder)))?;
    relative.iter().try_fold(top.into(), |parent, name| subfolder(&parent, name))
}

/// The folder that holds `entry`, and its name in there.
fn place<'a>(folder: &Path, entry: &'a Path) -> io::Result<(OwnedFd, &'a OsStr)> {
    let (parent, name) = entry.parent().zip(entry.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok((descend(folder, parent)?, name))
}

fn subfolder(parent: &OwnedFd, name: &OsStr) -> io::Result<OwnedFd> {
    let flags = OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
    let open = || openat(parent, name, flags, Mode::empty());
    let opened = open().or_else(|_| {
        let _ = unlinkat(parent, name, UnlinkatFlags::NoRemoveDir);
        let _ = mkdirat(parent, name, Mode::S_IRWXU);
        open()
    });
    Ok(opened?)
}

fn set_link(parent: &OwnedFd, name: &OsStr, target: Option<&Path>) -> io::Result<()> {
    let is_set = || match readlinkat(parent, name) {
        Ok(old) => target == Some(Path::new(&old)),
        Err(error) => target.is_none() && error == Errno::ENOENT,
    };
    if is_set() {
        return Ok(());
    }
    if unlinkat(parent, name, UnlinkatFlags::NoRemoveDir).is_err_and(|error| error != Errno::ENOENT) {
        renameat(parent, name, parent, &*format!("replaced-{}", uuid::Uuid::new_v4()))?;
    }
    match target.map(|target| symlinkat(target, parent, name)) {
        Some(Err(error)) if !is_set() => Err(error.into()),
        _ => Ok(()),
    }
}

impl Cache {
    fn warm(&self, folder: &Path, entry: &Path) -> io::Result<()> {
        let mut key = DefaultHasher::new();
        (&self.source, entry).hash(&mut key);
        let note = |kind: &str| self.notes.join(format!("{:x}.{kind}", key.finish()));
        let (done, links) = (note(&format!("{:x}-{}", self.version, self.needed)), note("links"));
        let read_links = || -> Vec<PathBuf> {
            fs::read(&links).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
        };
        let is_live = |link: &PathBuf| self.source.join(link).exists();
        if done.exists() && read_links().iter().all(is_live) {
            return Ok(());
        }
        fs::create_dir_all(&self.notes)?;
        let lock = File::create(note("lock"))?;
        lock.lock()?;
        // The person has cleaned their cache. A tool cannot download through a link that leads nowhere.
        let (live, dead): (Vec<_>, Vec<_>) = read_links().into_iter().partition(is_live);
        for link in dead {
            let path = entry.join(&link);
            let (parent, name) = place(folder, &path)?;
            if readlinkat(&parent, name).is_ok() {
                set_link(&parent, name, None)?;
            }
        }
        let mut copier = Copier { cache: self, draft: note("draft"), links: live };
        let mut copied = Ok(());
        if !done.exists() && (self.needed || fits(&self.source, &mut { SMALL_CACHE })) {
            let (parent, name) = place(folder, entry)?;
            copied = copier.copy(&self.source, &self.source.metadata()?, (&parent, name), 0);
        }
        fs::write(links, serde_json::to_vec(&copier.links)?)?;
        // Also after a failure, which would otherwise be paid for at every start.
        fs::write(done, "")?;
        // Closing is not enough while a child that was just forked shares the descriptor.
        lock.unlock().and(copied)
    }
}

fn fits(folder: &Path, room: &mut usize) -> bool {
    folder.read_dir().into_iter().flatten().flatten().all(|entry| {
        *room = room.saturating_sub(1);
        *room > 0 && (!entry.file_type().is_ok_and(|kind| kind.is_dir()) || fits(&entry.path(), room))
    })
}

struct Copier<'a> {
    cache: &'a Cache,
    /// A file is copied here and then renamed, so that no tool sees half of it.
    draft: PathBuf,
    /// Relative to the source.
    links: Vec<PathBuf>,
}

impl Copier<'_> {
    fn copy(
        &mut self,
        source: &Path,
        kind: &fs::Metadata,
        (parent, name): (&OwnedFd, &OsStr),
        depth: usize,
    ) -> io::Result<()> {
        let is_linked = match self.cache.linked {
            Linked::Nothing => false,
            Linked::LargeFiles => cfg!(target_os = "linux") && kind.is_file() && kind.len() >= LARGE_FILE,
            Linked::Folders(level) => kind.is_dir() && depth == level,
        };
        if kind.is_dir() && !is_linked {
            let folder = subfolder(parent, name)?;
            for entry in source.read_dir().into_iter().flatten().flatten() {
                if let Ok(kind) = entry.metadata() {
                    self.copy(&entry.path(), &kind, (&folder, &entry.file_name()), depth + 1)?;
                }
            }
            return Ok(());
        }
        let old = fstatat(parent, name, AtFlags::AT_SYMLINK_NOFOLLOW);
        if is_linked {
            if symlinkat(source, parent, name).is_ok() {
                self.links.extend(source.strip_prefix(&self.cache.source).map(Path::to_owned));
            }
        } else if let Ok(target) = source.read_link() {
            let _ = symlinkat(&target, parent, name);
        } else if kind.is_file() && !old.is_ok_and(|old| old.st_mtime >= kind.mtime()) {
            let _ = fs::remove_file(&self.draft);
            match fs::copy(source, &self.draft) {
                Ok(_) => drop(renameat(AT_FDCWD, &self.draft, parent, name)),
                Err(error) if error.kind() == io::ErrorKind::StorageFull => return Err(error),
                // The person's own tool may have just removed it.
                Err(_) => {}
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    struct Site(tempfile::TempDir);

    impl Site {
        fn write(&self, name: &str, bytes: usize) {
            let path = self.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, vec![b'x'; bytes]).unwrap();
        }

        fn path(&self, name: &str) -> PathBuf {
            self.0.path().join(name)
        }

        fn warm(&self, version: u64, needed: bool, linked: Linked) {
            let cache =
                Cache { source: self.path("theirs"), notes: self.path("notes"), version, needed, linked };
            let fill = Fill { folder: self.path("ours"), entry: "cache".into(), with: Content::Cache(cache) };
            apply(&[fill], true).unwrap();
        }
    }

    fn site() -> Site {
        Site(tempfile::tempdir().unwrap())
    }

    #[test]
    fn a_copy_is_the_clients_own_and_is_topped_up_for_a_new_version() {
        let site = site();
        site.write("theirs/a/one", 3);
        site.warm(1, true, Linked::Nothing);
        site.write("ours/cache/a/one", 5);
        site.write("theirs/a/two", 3);
        site.warm(1, true, Linked::Nothing);
        assert!(!site.path("ours/cache/a/two").exists());
        site.warm(2, true, Linked::Nothing);
        let size = |name| site.path(name).metadata().unwrap().len();
        assert_eq!(["theirs/a/one", "ours/cache/a/one", "ours/cache/a/two"].map(size), [3, 5, 3]);
    }

    #[test]
    fn a_link_that_a_program_planted_is_not_followed() {
        let site = site();
        ["theirs/a/one", "ours/cache/other", "victim/file"].iter().for_each(|name| site.write(name, 1));
        symlink(site.path("victim"), site.path("ours/cache/a")).unwrap();
        site.warm(1, true, Linked::Nothing);
        assert!(site.path("ours/cache/a/one").exists() && !site.path("victim/one").exists());
    }

    #[test]
    fn a_link_goes_when_the_person_cleans_their_cache() {
        let site = site();
        site.write("theirs/tool-1/program", 1);
        site.warm(1, true, Linked::Folders(1));
        assert!(site.path("ours/cache/tool-1").is_symlink());
        fs::remove_dir_all(site.path("theirs/tool-1")).unwrap();
        site.warm(1, true, Linked::Folders(1));
        assert!(!site.path("ours/cache/tool-1").is_symlink());
    }

    #[test]
    fn a_large_cache_is_copied_only_for_a_project_that_needs_it() {
        let site = site();
        (0..SMALL_CACHE).for_each(|number| site.write(&format!("theirs/{number}"), 0));
        site.warm(1, false, Linked::Nothing);
        assert!(!site.path("ours/cache/7").exists());
        site.warm(1, true, Linked::Nothing);
        assert!(site.path("ours/cache/7").exists());
    }
}
