//! The mount half of a sandbox: covers in a namespace that only the program sees.
//!
//! Landlock, applied afterwards, forbids the program to take a mount away.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::path::Path;

use nix::NixPath;
use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork, getegid, geteuid, ttyname};

use super::layout::{Access, Layout};

const NOTHING: Option<&str> = None;
const OPEN_TREE_CLONE: libc::c_int = 1;
const MOVE_MOUNT_F_EMPTY_PATH: libc::c_int = 4;
const READ_ONLY: u64 = 1;
const NO_DEVICES: u64 = 4;

/// Tries it in a throwaway process: some systems grant the namespace and then refuse its use.
pub fn permitted() -> bool {
    let maps = IdMaps::of_this_user();
    // SAFETY: the child makes only system calls, and allocates nothing.
    match unsafe { fork() } {
        Ok(ForkResult::Child) => {
            let tried =
                enter_namespace(&maps).and_then(|()| Detached::copy_of(Path::new("/dev/null"), READ_ONLY));
            // SAFETY: leaves without running anything of the parent's.
            unsafe { libc::_exit(tried.is_err().into()) }
        }
        Ok(ForkResult::Parent { child }) => waitpid(child, None) == Ok(WaitStatus::Exited(child, 0)),
        Err(_) => false,
    }
}

pub fn cover(layout: &Layout, alone: Option<&Path>) -> io::Result<()> {
    let cwd = std::env::current_dir()?;
    enter_namespace(&IdMaps::of_this_user())?;
    let blame = |path: &Path, error| io::Error::other(format!("cannot cover {}: {error}", path.display()));
    // Every copy is taken before the first cover, so that none inherits a restriction.
    let mut covers = Vec::new();
    for (path, access) in mount_points(layout) {
        let copy = match access {
            Access::Writable => Detached::copy_of(path, 0).map(Some),
            Access::Protected => Detached::copy_of(path, READ_ONLY).map(Some),
            Access::Hidden if path.is_dir() => Ok(None),
            Access::Hidden => Detached::copy_of(Path::new("/dev/null"), READ_ONLY | NO_DEVICES).map(Some),
        };
        covers.push((path, copy.map_err(|error| blame(path, error))?));
    }
    for (path, copy) in covers {
        let covered = copy.map_or_else(|| mount_empty_folder(path), |copy| copy.mount_at(path));
        covered.map_err(|error| blame(path, error))?;
    }
    if let Some(folder) = alone {
        hide_siblings(folder).map_err(|error| blame(folder, error))?;
    }
    hide_other_terminals();
    // The old working folder lies under the covers.
    std::env::set_current_dir(cwd)
}

fn mount_points(layout: &Layout) -> BTreeMap<&Path, Access> {
    let mut points = BTreeMap::new();
    let barred = layout.paths(|access| access != Access::Writable);
    for (path, access) in layout.rules() {
        if access != Access::Writable || barred.iter().any(|top| path.starts_with(top)) {
            points.insert(path, access);
        }
    }
    // A mount point cannot be renamed. Otherwise a folder on the way could be moved aside, and a
    // forgery of the protected one put in its place.
    for folder in barred.iter().flat_map(|path| path.ancestors().skip(1)) {
        if folder.parent().is_some_and(|parent| layout.is_writable(parent)) {
            points.entry(folder).or_insert(Access::Writable);
        }
    }
    points
}

fn mount_empty_folder(path: &Path) -> io::Result<()> {
    Ok(mount(Some("tmpfs"), path, Some("tmpfs"), MsFlags::MS_RDONLY, Some("mode=000"))?)
}

/// Covers the parent of `folder` with a read-only one that holds nothing else.
fn hide_siblings(folder: &Path) -> io::Result<()> {
    let parent = folder.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let kept = Detached::copy_of(folder, 0)?;
    mount(Some("tmpfs"), parent, Some("tmpfs"), MsFlags::empty(), Some("mode=700"))?;
    std::fs::create_dir(folder)?;
    mount(NOTHING, parent, NOTHING, MsFlags::MS_REMOUNT | MsFlags::MS_BIND | MsFlags::MS_RDONLY, NOTHING)?;
    kept.mount_at(folder)
}

/// Gives the program PTYs of its own, where the system allows, so that it cannot open the person's.
fn hide_other_terminals() {
    let (stdin, stdout, stderr) = (io::stdin(), io::stdout(), io::stderr());
    let own = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd()].into_iter().find(IsTerminal::is_terminal);
    let own = own.and_then(|own| Detached::copy_of(&ttyname(own).ok()?, 0).ok());
    let options = Some("newinstance,ptmxmode=0666,mode=0620");
    if mount(Some("devpts"), "/dev/pts", Some("devpts"), MsFlags::empty(), options).is_ok()
        && let Some(own) = own
    {
        // Its own terminal still needs a name, and `ttyname` searches `/dev` for one.
        let _ = own.mount_at(Path::new("/dev/console"));
    }
}

struct IdMaps {
    user: String,
    group: String,
}

impl IdMaps {
    fn of_this_user() -> Self {
        Self { user: format!("{0} {0} 1", geteuid()), group: format!("{0} {0} 1", getegid()) }
    }
}

fn enter_namespace(maps: &IdMaps) -> io::Result<()> {
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        std::fs::write("/proc/self/setgroups", "deny")?;
        std::fs::write("/proc/self/uid_map", &maps.user)?;
        std::fs::write("/proc/self/gid_map", &maps.group)?;
    }
    // Nothing mounted here may show outside.
    Ok(mount(NOTHING, "/", NOTHING, MsFlags::MS_REC | MsFlags::MS_SLAVE, NOTHING)?)
}

/// A copy of the mounts at a path, not yet attached anywhere.
struct Detached(OwnedFd);

impl Detached {
    fn copy_of(path: &Path, restrictions: u64) -> io::Result<Self> {
        let flags = OPEN_TREE_CLONE | libc::O_CLOEXEC | libc::AT_RECURSIVE;
        // SAFETY: the path is a C string that outlives the call.
        let opened = path.with_nix_path(|path| unsafe {
            libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, path.as_ptr(), flags)
        })?;
        // SAFETY: the kernel has just made this descriptor for us.
        let tree = unsafe { OwnedFd::from_raw_fd(Errno::result(opened)? as _) };
        // The kernel's `mount_attr`: set, clear, propagation, user namespace.
        let change = [restrictions, 0, 0, 0];
        let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
        // SAFETY: `change` is as long as is said.
        Errno::result(unsafe {
            libc::syscall(
                libc::SYS_mount_setattr,
                tree.as_raw_fd(),
                c"".as_ptr(),
                flags,
                change.as_ptr(),
                size_of_val(&change),
            )
        })?;
        Ok(Self(tree))
    }

    fn mount_at(self, path: &Path) -> io::Result<()> {
        let tree = self.0.as_raw_fd();
        // SAFETY: both paths are C strings that outlive the call.
        let moved = path.with_nix_path(|path| unsafe {
            libc::syscall(
                libc::SYS_move_mount,
                tree,
                c"".as_ptr(),
                libc::AT_FDCWD,
                path.as_ptr(),
                MOVE_MOUNT_F_EMPTY_PATH,
            )
        })?;
        Errno::result(moved)?;
        Ok(())
    }
}
