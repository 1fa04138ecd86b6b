//! The supervisor: this binary again, as the parent of one program and the reaper of its tree.
//!
//! It exits only after its last descendant, and holds the lock until then. It has no runtime, and
//! one thread when it forks. It does not know whom it runs for.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::{AsFd, AsRawFd, IntoRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, killpg, sigaction};
use nix::unistd::{Pid, setsid};

use super::wire::{self, Order, Report};
use super::{Exit, process_table};

const DEFAULT_PATH: &str = "/usr/local/bin:/usr/bin:/bin";
const TIDY_UP: Duration = Duration::from_millis(300);
/// A killed process that is being traced sends no SIGCHLD until its tracer is killed too.
const LOST_SIGCHLD: Duration = Duration::from_millis(50);
/// After this many generations a tree is taken for a fork storm.
const GENERATIONS: u32 = 4;

static BELL: AtomicI32 = AtomicI32::new(-1);
static FATAL_SIGNAL: AtomicI32 = AtomicI32::new(0);

/// Runs as a supervisor, and returns its status, if that is what this process was started for.
pub fn supervise_if_asked() -> Option<ExitCode> {
    if std::env::args_os().nth(1)? != wire::SUPERVISE {
        return None;
    }
    Some(match supervise() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{} is for Trantor's own use: {error}", wire::SUPERVISE);
            ExitCode::from(2)
        }
    })
}

fn supervise() -> io::Result<()> {
    close_inherited_descriptors();
    // Out of reach of whatever is sent to the application's process group or terminal.
    let _ = setsid();
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (stdio, lock) = wire::receive_descriptors(&control)?;
    let mut line = String::new();
    BufReader::new(&control).read_line(&mut line)?;
    let order: Order = serde_json::from_str(&line)?;

    let supervisor = Supervisor::new(control)?;
    let report = supervisor.run(order, stdio, lock.as_ref());
    report.unwrap_or_else(Report::CannotStart).send(&supervisor.control);
    Ok(())
}

struct Supervisor {
    control: UnixStream,
    /// Readable after a signal, or once the lock is ours.
    bell: UnixStream,
}

impl Supervisor {
    fn new(control: UnixStream) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        {
            use nix::sys::prctl;
            prctl::set_child_subreaper(true)?;
            // Even a stopped supervisor must notice that the application died.
            prctl::set_pdeathsig(Signal::SIGCONT)?;
            // Killing Trantor by name must leave the supervisors to clean up.
            prctl::set_name(c"tree-keeper")?;
        }
        let (bell, rope) = UnixStream::pair()?;
        rope.set_nonblocking(true)?;
        BELL.store(rope.into_raw_fd(), Ordering::SeqCst);
        let flags = SaFlags::SA_RESTART | SaFlags::SA_NOCLDSTOP;
        let action = SigAction::new(SigHandler::Handler(on_signal), flags, SigSet::empty());
        use Signal::{SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM};
        for signal in [SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM] {
            // SAFETY: the handler only touches atomics and calls `write`.
            unsafe { sigaction(signal, &action) }?;
        }
        SigSet::empty().thread_set_mask()?;
        Ok(Self { control, bell })
    }

    fn run(&self, order: Order, stdio: [OwnedFd; 3], lock: Option<&File>) -> Result<Report, String> {
        if let Some(lock) = lock {
            self.acquire(lock).map_err(|error| format!("cannot take the lock: {error}"))?;
        }
        if let Some(exit) = self.wait(PollTimeout::ZERO) {
            return Ok(Report::Ended(exit));
        }
        let gentle = order.gentle;
        let child = start(order, stdio, &self.control)?;
        Report::Started.send(&self.control);
        let exit = loop {
            let told_to_end = self.wait(PollTimeout::NONE);
            if let Some(exit) = reap(child).exit {
                break exit;
            }
            if let Some(exit) = told_to_end {
                if gentle {
                    self.let_tidy_up(child);
                }
                break exit;
            }
        };
        self.end_tree(child);
        Ok(Report::Ended(exit))
    }

    /// Returns with the lock, or without it once the tree is told to end.
    fn acquire(&self, lock: &File) -> io::Result<()> {
        if lock.try_lock().is_ok() {
            return Ok(());
        }
        let lock = lock.try_clone()?;
        let (sender, outcome) = std::sync::mpsc::channel();
        let waiter = std::thread::Builder::new().spawn(move || {
            let _ = sender.send(lock.lock());
            ring();
        })?;
        while self.wait(PollTimeout::NONE).is_none() {
            if let Ok(outcome) = outcome.try_recv() {
                let _ = waiter.join();
                return outcome;
            }
        }
        Ok(())
    }

    /// Sleeps until something happens, and gives the exit to report if the tree must now end.
    fn wait(&self, timeout: PollTimeout) -> Option<Exit> {
        let mut sources = [&self.control, &self.bell].map(|s| PollFd::new(s.as_fd(), PollFlags::POLLIN));
        let _ = poll(&mut sources, timeout);
        let [closed, rung] = sources.map(|source| source.any().unwrap_or(true));
        if rung {
            let _ = (&self.bell).read(&mut [0; 256]);
        }
        match FATAL_SIGNAL.load(Ordering::SeqCst) {
            _ if closed => Some(Exit::Killed),
            0 => None,
            signal => Some(Exit::Signal(signal)),
        }
    }

    fn wait_for_a_death(&self, at_most: Duration) {
        let mut bell = [PollFd::new(self.bell.as_fd(), PollFlags::POLLIN)];
        if poll(&mut bell, PollTimeout::try_from(at_most).unwrap_or(PollTimeout::ZERO)) == Ok(1) {
            let _ = (&self.bell).read(&mut [0; 256]);
        }
    }

    fn let_tidy_up(&self, child: Pid) {
        let _ = killpg(child, Signal::SIGTERM);
        let deadline = Instant::now() + TIDY_UP;
        while reap(child).any_left
            && let Some(left) = deadline.checked_duration_since(Instant::now())
        {
            self.wait_for_a_death(left);
        }
    }

    /// Kills generation after generation: each death makes the orphans our own children.
    fn end_tree(&self, child: Pid) {
        if cfg!(not(target_os = "linux")) {
            // With no subreaper, orphans can only be found now, or by their group.
            process_table::kill_descendants(&[Pid::this()]);
            let _ = killpg(child, Signal::SIGKILL);
        }
        // Most trees are one group, and then end without a look at every process of the machine.
        if process_table::is_child(child) && process_table::kill_with_group(child) {
            self.wait_for_a_death(LOST_SIGCHLD);
        }
        let mut generation = 0;
        while reap(child).any_left {
            generation += 1;
            let children = process_table::children().into_iter();
            if children.filter(|&pid| process_table::kill_with_group(pid)).count() == 0 {
                // What is left belongs to another user, as after `sudo`.
                return;
            }
            if generation % GENERATIONS == 0 {
                process_table::kill_descendants(&[Pid::this()]);
            }
            self.wait_for_a_death(LOST_SIGCHLD);
        }
    }
}

extern "C" fn on_signal(signal: libc::c_int) {
    let errno = nix::errno::Errno::last_raw();
    if signal != libc::SIGCHLD {
        FATAL_SIGNAL.store(signal, Ordering::SeqCst);
    }
    ring();
    nix::errno::Errno::set_raw(errno);
}

fn ring() {
    // SAFETY: one byte from a live buffer, to a descriptor that is never closed.
    unsafe { libc::write(BELL.load(Ordering::SeqCst), b"!".as_ptr().cast(), 1) };
}

struct Reaped {
    /// How the main child ended, if it was among them.
    exit: Option<Exit>,
    any_left: bool,
}

fn reap(child: Pid) -> Reaped {
    let mut exit = None;
    loop {
        let mut status = 0;
        // SAFETY: `status` outlives the call. The wrapper in nix fails on real-time signals.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            none @ ..=0 => return Reaped { exit, any_left: none == 0 },
            pid if pid != child.as_raw() => {}
            _ if libc::WIFEXITED(status) => exit = Some(Exit::Code(libc::WEXITSTATUS(status))),
            _ if libc::WIFSIGNALED(status) => exit = Some(Exit::Signal(libc::WTERMSIG(status))),
            _ => {}
        }
    }
}

fn start(order: Order, stdio: [OwnedFd; 3], control: &UnixStream) -> Result<Pid, String> {
    let name = Path::new(&order.program).display().to_string();
    let refusal = |why: &dyn std::fmt::Display| format!("cannot start {name}: {why}");
    let program = resolve(&order).map_err(|why| refusal(&why))?;
    let control = control.try_clone().map_err(|error| refusal(&error))?;
    let [stdin, stdout, stderr] = stdio;
    let mut command = Command::new(program);
    command.arg0(&order.program).args(&order.args).current_dir(&order.cwd);
    command.env_clear().envs(&order.env).stdin(stdin).stdout(stdout).stderr(stderr);
    let sandbox_refusal = refusal(&"its sandbox failed");
    let prepare = move || {
        lead_a_session(order.terminal)?;
        if let Some(confinement) = &order.confinement {
            // Only an error number crosses back from here, so the words go out directly.
            confinement.enter().inspect_err(|error| {
                Report::CannotStart(format!("{sandbox_refusal}: {error}")).send(&control);
            })?;
        }
        #[cfg(target_os = "linux")]
        nix::sys::prctl::set_pdeathsig(Signal::SIGKILL)?;
        Ok(())
    };
    // SAFETY: this process has one thread, so its fork may do anything.
    let child = unsafe { command.pre_exec(prepare) }.spawn().map_err(|error| refusal(&error))?;
    Ok(Pid::from_raw(child.id().cast_signed()))
}

fn resolve(order: &Order) -> Result<PathBuf, String> {
    let cwd = Path::new(&order.cwd);
    if !cwd.is_dir() {
        return Err(format!("the folder {} does not exist", cwd.display()));
    }
    if order.program.as_encoded_bytes().contains(&b'/') {
        return std::path::absolute(cwd.join(&order.program)).map_err(|error| error.to_string());
    }
    let path = order.env.get("PATH").map_or(DEFAULT_PATH, String::as_str);
    which::which_in(&order.program, Some(path), cwd)
        .map_err(|_| "it was not found on the PATH; install it, or give its full path".to_owned())
}

fn lead_a_session(terminal: Option<i32>) -> io::Result<()> {
    setsid()?;
    for signal in Signal::iterator() {
        // SAFETY: no handler is installed. An ignored signal would stay ignored across `exec`.
        let _ = unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) };
    }
    if let Some(terminal) = terminal {
        // SAFETY: this request takes a plain integer.
        nix::errno::Errno::result(unsafe { libc::ioctl(terminal, libc::TIOCSCTTY as _, 0) })?;
    }
    Ok(())
}

fn close_inherited_descriptors() {
    // SAFETY: nothing in this process owns a descriptor yet.
    #[cfg(target_os = "linux")]
    if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0) } == 0 {
        return;
    }
    let folder = if cfg!(target_os = "linux") { "/proc/self/fd" } else { "/dev/fd" };
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let open: Vec<i32> = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&open| open > io::stderr().as_raw_fd()) {
        // SAFETY: nothing in this process owns a descriptor yet.
        unsafe { libc::close(descriptor) };
    }
}
