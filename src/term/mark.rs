//! A mark that a confined program passes to all that it starts, and that none of them can shed.
//!
//! Ancestry tells whose a process is only while its supervisor or the application lives, and on
//! macOS only until it detaches. The mark tells that it is not the person's even then.

#[cfg(target_os = "linux")]
pub use linux::*;
#[cfg(target_os = "macos")]
pub use macos::*;

/// On macOS: a service that does not exist, and that every profile of ours allows.
#[cfg(any(test, target_os = "macos"))]
pub const CONFINED: &str = "dev.trantor.confined";

/// The mark is a lower hard limit on file locks. Linux does not enforce that limit, and only a
/// capability that the sandbox drops can raise it.
#[cfg(target_os = "linux")]
mod linux {
    use std::io;
    use std::sync::LazyLock;

    use nix::sys::resource::{Resource, getrlimit, setrlimit};
    use nix::unistd::Pid;

    /// Counting down from here lets an application run inside another's sandbox.
    const UNMARKED: u64 = 1 << 30;

    static OWN: LazyLock<u64> = LazyLock::new(own_level);

    fn own_level() -> u64 {
        getrlimit(Resource::RLIMIT_LOCKS).map_or(UNMARKED, |(_, hard)| hard.min(UNMARKED))
    }

    /// Call it before any program runs, since one could lower the application's limit to its own.
    pub fn remember_own() {
        LazyLock::force(&OWN);
    }

    pub fn put_on_this_process() -> io::Result<()> {
        let level = own_level().saturating_sub(1);
        Ok(setrlimit(Resource::RLIMIT_LOCKS, level, level)?)
    }

    /// True also if it cannot be told.
    pub fn is_on(pid: Pid) -> bool {
        let Ok(limits) = std::fs::read_to_string(format!("/proc/{pid}/limits")) else { return true };
        let line = limits.lines().find_map(|line| line.strip_prefix("Max file locks"));
        let hard = line.and_then(|line| line.split_whitespace().nth(1)?.parse::<u64>().ok());
        hard.is_some_and(|hard| hard < *OWN)
    }
}

/// The mark is a rule of the Seatbelt profile, which the kernel can be asked about.
#[cfg(target_os = "macos")]
mod macos {
    use std::ffi::{CString, c_char, c_int};

    use nix::unistd::Pid;

    const BY_SERVICE_NAME: c_int = 2;
    const WITHOUT_A_LOG_LINE: c_int = 0x4000_0000;

    unsafe extern "C" {
        fn sandbox_check(pid: libc::pid_t, operation: *const c_char, filter: c_int, ...) -> c_int;
    }

    pub fn remember_own() {}

    /// A mark for one tree alone.
    pub fn new_for_a_tree() -> String {
        format!("dev.trantor.tree.{}", uuid::Uuid::new_v4().simple())
    }

    pub fn is_on(pid: Pid) -> bool {
        has(pid, super::CONFINED)
    }

    /// A process with no sandbox, or a lax one, is allowed every name, so another is tried too.
    pub fn has(pid: Pid, mark: &str) -> bool {
        let ask = |name: &str| {
            let name = CString::new(name).unwrap_or_default();
            let filter = BY_SERVICE_NAME | WITHOUT_A_LOG_LINE;
            // SAFETY: this filter takes one C string, and both strings outlive the call.
            unsafe { sandbox_check(pid.as_raw(), c"mach-lookup".as_ptr(), filter, name.as_ptr()) }
        };
        ask(mark) == 0 && ask("dev.trantor.never-allowed") == 1
    }
}
