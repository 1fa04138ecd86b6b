//! A sandbox's lists, resolved against the disk into one ordered set of real paths.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::Confinement;

const ALWAYS_WRITABLE: [&str; 2] = ["/dev/shm", "/dev/mqueue"];
const STICKY: u32 = 0o1000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Writable,
    Protected,
    Hidden,
}

/// A folder comes before what is in it.
pub struct Layout(BTreeMap<PathBuf, Access>);

impl Layout {
    pub fn of(confinement: &Confinement) -> Self {
        let real = |paths: &[OsString]| -> Vec<PathBuf> {
            paths.iter().filter_map(|path| std::fs::canonicalize(path).ok()).collect()
        };
        let (mut protected, mut hidden) = (real(&confinement.protected), real(&confinement.hidden));
        if let Some(alone) = confinement.alone()
            && let Some(parent) = alone.parent()
        {
            protected.push(parent.to_owned());
            if !confinement.with_mounts {
                let all = parent.read_dir().into_iter().flatten().flatten();
                hidden.extend(all.map(|entry| entry.path()).filter(|path| *path != alone));
            }
        }
        let named = confinement.writable.iter().map(Path::new);
        let mut writable: Vec<_> = named.filter_map(|path| Some((path, path.canonicalize().ok()?))).collect();
        let unchecked = Self::new(writable.iter().map(|(_, real)| real.clone()), &protected, &hidden);
        // A path that is its own real name goes through no link.
        writable.retain(|(path, real)| path == real || !unchecked.could_have_been_redirected(path));
        let writable = writable.into_iter().map(|(_, real)| real);
        Self::new(writable.chain(real(&ALWAYS_WRITABLE.map(OsString::from))), &protected, &hidden)
    }

    fn new(writable: impl Iterator<Item = PathBuf>, protected: &[PathBuf], hidden: &[PathBuf]) -> Self {
        let mut rules = BTreeMap::new();
        rules.extend(writable.map(|path| (path, Access::Writable)));
        rules.extend(protected.iter().map(|path| (path.clone(), Access::Protected)));
        rules.extend(hidden.iter().map(|path| (path.clone(), Access::Hidden)));
        rules.retain(|path, _| !hidden.iter().any(|top| path != top && path.starts_with(top)));
        Self(rules)
    }

    /// Whether `path` goes through a link that an earlier run could have planted to widen this one.
    /// A link on the way in a shared folder such as `/tmp` is taken to be the person's own.
    fn could_have_been_redirected(&self, path: &Path) -> bool {
        path.ancestors().filter(|step| step.is_symlink()).any(|link| {
            let Some(folder) = link.parent().and_then(|folder| folder.canonicalize().ok()) else {
                return true;
            };
            let is_shared = folder.metadata().is_ok_and(|folder| folder.permissions().mode() & STICKY != 0);
            self.is_writable(&folder) && (link == path || !is_shared)
        })
    }

    pub fn is_writable(&self, path: &Path) -> bool {
        path.ancestors().find_map(|step| self.0.get(step)) == Some(&Access::Writable)
    }

    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (path.as_path(), *access))
    }

    pub fn paths(&self, wanted: impl Fn(Access) -> bool) -> Vec<&Path> {
        self.rules().filter_map(|(path, access)| wanted(access).then_some(path)).collect()
    }
}
