//! The Landlock half of a sandbox, and the capabilities that root gives up with it.

use std::io;
use std::path::Path;

use landlock::{
    ABI, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
    RulesetStatus, Scope, path_beneath_rules,
};
use nix::errno::Errno;

use super::layout::{Access, Layout};

const DEVICES: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

/// CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and NET_BIND_SERVICE. With others,
/// root could make a mount writable again or open a hidden file by its handle.
const KEPT_CAPABILITIES: u32 = 0b100_1111_1011;

/// The kernel's Landlock version, or 0.
pub fn kernel_version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    version.max(0) as _
}

pub struct Grants(RulesetCreated);

impl Grants {
    /// With `mounts`, protected and hidden paths are left to them.
    pub fn new(layout: &Layout, mounts: bool) -> Result<Self, RulesetError> {
        // Later versions add device ioctls and socket paths, which ordinary tools need.
        let writes = AccessFs::from_write(ABI::V3);
        let hidden = layout.paths(|access| !mounts && access == Access::Hidden);
        let barred = layout.paths(|access| !mounts && access != Access::Writable);
        let handled = if hidden.is_empty() { writes } else { writes | AccessFs::ReadFile };
        let ruleset = Ruleset::default().handle_access(handled)?;
        let mut grants = Self(ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?.create()?);
        if !hidden.is_empty() {
            grants.add(Path::new("/"), AccessFs::ReadFile.into(), &hidden)?;
        }
        for path in layout.paths(|access| access == Access::Writable) {
            grants.add(path, writes & !(AccessFs::MakeChar | AccessFs::MakeBlock), &barred)?;
        }
        grants.add_devices(&DEVICES)?;
        Ok(grants)
    }

    /// A rule follows the folder that it was made for, and a mount has put another in its place.
    pub fn add_new_terminals(&mut self) -> Result<(), RulesetError> {
        self.add_devices(&["/dev/pts", "/dev/ptmx"])
    }

    fn add_devices(&mut self, devices: &[&str]) -> Result<(), RulesetError> {
        (&mut self.0).add_rules(path_beneath_rules(devices, AccessFs::WriteFile | AccessFs::Truncate))?;
        Ok(())
    }

    /// Grants `path` whole or, if an exception lies in it, what is now beside the way there.
    fn add(&mut self, path: &Path, rights: BitFlags<AccessFs>, except: &[&Path]) -> Result<(), RulesetError> {
        if !except.iter().any(|exception| exception.starts_with(path)) {
            (&mut self.0).add_rules(path_beneath_rules([path], rights))?;
        } else if !except.contains(&path) {
            for entry in path.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                    self.add(&entry.path(), rights, except)?;
                }
            }
        }
        Ok(())
    }

    pub fn enforce(self) -> io::Result<()> {
        drop_capabilities()?;
        let status = self.0.restrict_self().map_err(io::Error::other)?;
        if status.ruleset == RulesetStatus::NotEnforced || !status.no_new_privs {
            return Err(io::Error::other("the kernel did not enforce the Landlock rules"));
        }
        Ok(())
    }
}

/// Landlock sets "no new privileges", under which `exec` cannot give them back.
fn drop_capabilities() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    let mut header = [VERSION_3, 0];
    // Effective, permitted and inheritable: the low words, then the high ones.
    let mut sets = [[0u32; 3]; 2];
    // SAFETY: both arrays have the layout of the kernel's structures for this version.
    Errno::result(unsafe { libc::syscall(libc::SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr()) })?;
    let kept = [sets[0].map(|set| set & KEPT_CAPABILITIES), [0; 3]];
    // SAFETY: as above.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, header.as_mut_ptr(), kept.as_ptr()) })?;
    Ok(())
}
