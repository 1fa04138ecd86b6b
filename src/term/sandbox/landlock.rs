//! A sandbox as Landlock rules, and the privileges that a confined program gives up.
//!
//! Landlock can only open whole folders. Where no mount covers an exception inside one, what is
//! beside the exception is opened entry by entry.

use std::io;
use std::path::Path;

use ::landlock::{
    ABI, Access as _, AccessFs, BitFlags, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use nix::errno::Errno;

use super::layout::{Access, Layout};
use super::mounts::{DEVICES, TEMPORARY};
use super::support::Support;

const TERMINALS: [&str; 2] = ["/dev/ptmx", "/dev/pts"];
const SHARED_MEMORY: [&str; 2] = ["/dev/shm", "/dev/mqueue"];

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

pub fn enforce(layout: &Layout, support: Support) -> io::Result<()> {
    let status = rules(layout, support).and_then(RulesetCreated::restrict_self).map_err(io::Error::other)?;
    if status.ruleset == RulesetStatus::NotEnforced {
        return Err(io::Error::other("the kernel did not enforce the Landlock rules"));
    }
    Ok(())
}

fn rules(layout: &Layout, support: Support) -> Result<RulesetCreated, RulesetError> {
    let version = ABI::from(support.landlock.min(9) as i32);
    // Ordinary tools need ioctls on the devices that they may open.
    let handled = AccessFs::from_all(version) & !AccessFs::IoctlDev;
    let mut ruleset = Ruleset::default().handle_access(handled)?;
    if support.landlock >= 6 {
        ruleset = ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)?;
    }
    let mut rules = Rules { ruleset: ruleset.create()?, handled };
    let reads = AccessFs::from_read(version);
    let writes = handled & !reads & !(AccessFs::MakeChar | AccessFs::MakeBlock);
    let with = |wanted: fn(Access) -> bool| -> Vec<&Path> {
        layout.changes().filter_map(|(path, access)| wanted(access).then_some(path)).collect()
    };
    let writable = with(|access| access == Access::Write);
    if support.mounts {
        // Nothing else is there, and what is read-only is mounted so.
        rules.add(["/"], reads)?;
        rules.add(writable.into_iter().chain(TEMPORARY.map(Path::new)), writes)?;
        rules.add(["/dev/console"], writes)?;
    } else {
        let (hidden, barred) =
            (with(|access| access == Access::Hidden), with(|access| access != Access::Write));
        for path in with(|access| access != Access::Hidden) {
            rules.add([path], AccessFs::ReadDir.into())?;
            rules.add_except(path, reads, &hidden)?;
        }
        for path in writable {
            rules.add_except(path, writes, &barred)?;
        }
    }
    rules.add(&layout.sockets, AccessFs::ResolveUnix.into())?;
    rules.add(DEVICES.iter().chain(&TERMINALS), reads | AccessFs::WriteFile | AccessFs::Truncate)?;
    // Without mounts these are the real ones, and a listing would name the person's shared memory.
    rules.add(SHARED_MEMORY, (reads | writes) & !AccessFs::ReadDir)?;
    Ok(rules.ruleset)
}

struct Rules {
    ruleset: RulesetCreated,
    handled: BitFlags<AccessFs>,
}

impl Rules {
    fn add(
        &mut self,
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
        rights: BitFlags<AccessFs>,
    ) -> Result<(), RulesetError> {
        let rights = rights & self.handled;
        let for_files = rights & AccessFs::from_file(ABI::V9);
        let paths = paths.into_iter().filter(|path| !for_files.is_empty() || path.as_ref().is_dir());
        if !rights.is_empty() {
            (&mut self.ruleset).add_rules(path_beneath_rules(paths, rights))?;
        }
        Ok(())
    }

    /// Opens `path` whole or, if an exception lies in it, what is now beside the way there.
    fn add_except(
        &mut self,
        path: &Path,
        rights: BitFlags<AccessFs>,
        except: &[&Path],
    ) -> Result<(), RulesetError> {
        if !except.iter().any(|exception| exception.starts_with(path)) {
            self.add([path], rights)?;
        } else if !except.contains(&path) {
            for entry in path.read_dir().into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                    self.add_except(&entry.path(), rights, except)?;
                }
            }
        }
        Ok(())
    }
}

/// For good: with "no new privileges", `exec` cannot give them back.
pub fn drop_privileges() -> io::Result<()> {
    const VERSION_3: u32 = 0x2008_0522;
    nix::sys::prctl::set_no_new_privs()?;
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
