//! Confines a program's writes, and hides folders from it.
//!
//! Landlock can only grant whole folders, so a protected folder inside a writable one is covered
//! with a mount in a private namespace. Where the kernel refuses that, its siblings are granted
//! one by one. The supervisor stays outside. A sandbox that fails to apply starts nothing.

#[cfg(target_os = "linux")]
mod grants;
#[cfg(target_os = "linux")]
mod layout;
#[cfg(target_os = "linux")]
mod mounts;
pub mod network;
#[cfg(all(test, target_os = "linux"))]
mod tests;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use network::Network;

/// The most specific of `writable` and `protected` decides, and `protected` wins a tie. All that
/// is under `hidden` stays hidden. Paths that do not exist are skipped.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sandbox {
    /// What may be read and run besides the system's own folders and what is writable.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    /// Read-only, even under a writable folder.
    pub protected: Vec<PathBuf>,
    /// Neither readable nor writable.
    pub hidden: Vec<PathBuf>,
    /// A folder whose siblings are all hidden. However many they are, that takes one mount.
    pub alone: Option<PathBuf>,
    /// Unix sockets outside the sandbox that may be connected to.
    pub sockets: Vec<PathBuf>,
    /// Set over the program's environment.
    pub env: BTreeMap<String, String>,
    pub network: Network,
}

impl Sandbox {
    /// Whether this system can confine a program. If not, a launch runs without its sandbox.
    pub fn available() -> bool {
        Support::here().landlock > 0
    }

    /// Whether one entry of a writable folder can be protected without forbidding new files beside it.
    pub fn protects_single_entries() -> bool {
        Support::here().mounts
    }

    /// What this system cannot enforce, a sentence each.
    pub fn gaps() -> Vec<String> {
        Support::here().gaps()
    }

    pub(super) fn confinement(self) -> Option<Confinement> {
        let names = |paths: Vec<PathBuf>| -> Vec<OsString> {
            let absolute = paths.iter().filter_map(|path| std::path::absolute(path).ok());
            absolute.map(OsString::from).collect()
        };
        Self::available().then(|| Confinement {
            writable: names(self.writable),
            protected: names(self.protected),
            hidden: names(self.hidden),
            alone: names(self.alone.into_iter().collect()).pop(),
            with_mounts: Support::here().mounts,
        })
    }
}

/// A sandbox on its way to the supervisor; these paths need not be UTF-8.
#[derive(Serialize, Deserialize)]
pub struct Confinement {
    writable: Vec<OsString>,
    protected: Vec<OsString>,
    hidden: Vec<OsString>,
    alone: Option<OsString>,
    with_mounts: bool,
}

impl Confinement {
    #[cfg(target_os = "linux")]
    fn alone(&self) -> Option<PathBuf> {
        std::fs::canonicalize(self.alone.as_ref()?).ok()
    }

    /// Confines the calling process, which must have one thread, for good.
    #[cfg(target_os = "linux")]
    pub fn enter(&self) -> std::io::Result<()> {
        let layout = layout::Layout::of(self);
        let mut grants = grants::Grants::new(&layout, self.with_mounts).map_err(std::io::Error::other)?;
        if self.with_mounts {
            mounts::cover(&layout, self.alone().as_deref())?;
            grants.add_new_terminals().map_err(std::io::Error::other)?;
        }
        grants.enforce()
    }
}

#[derive(Clone, Copy)]
struct Support {
    /// The kernel's Landlock version, or 0.
    landlock: i64,
    mounts: bool,
}

impl Support {
    #[cfg(target_os = "linux")]
    fn here() -> Self {
        static PROBED: std::sync::LazyLock<Support> = std::sync::LazyLock::new(|| Support {
            landlock: grants::kernel_version(),
            mounts: mounts::permitted(),
        });
        *PROBED
    }

    #[cfg(not(target_os = "linux"))]
    fn here() -> Self {
        Self { landlock: 0, mounts: false }
    }

    fn gaps(self) -> Vec<String> {
        let confined = self.landlock > 0;
        [
            (!confined, "Seats and gates can read and write all that you can, including Trantor's database and secrets: confining them needs Linux 5.13 or later with Landlock on."),
            (cfg!(not(target_os = "linux")), "A process that detaches from its turn can outlive it and pass for you: following it needs Linux."),
            (self.landlock == 1, "Seats and gates cannot move or link a file between folders, which breaks some tools: that needs Linux 5.19."),
            (confined && self.landlock < 3, "Seats and gates can empty files that they cannot otherwise write: stopping that needs Linux 6.2."),
            (confined && self.landlock < 6, "Seats and gates can signal your other processes and reach abstract sockets: stopping that needs Linux 6.12."),
            (confined && !self.mounts, "Private mount namespaces are not permitted here. Seats and gates can list the names in hidden folders, change the permissions of protected files and open your other terminals. They cannot create files directly in a folder that holds a protected one."),
        ]
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, gap)| gap.to_owned())
        .collect()
    }
}
