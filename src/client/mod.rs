//! The blocking end of the socket, shared by the command line, the relay and the demo.
//!
//! It has no runtime and knows the application only through `ipc`. A call is never repeated: when
//! the connection breaks, the caller is told that its command may or may not have happened.

mod connection;
pub mod launch;
pub mod other_version;
mod price;
mod signals;
mod window;

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use trantor_model::{Call, Command, Error, ErrorKind, Reply, Request, Result, Scope, read_answer, view};
use trantor_system::home::Home;
use trantor_system::ipc::{self, Answer, Ask, Hello};

pub use connection::{Connection, await_running, quit, quit_and_keep_down, quit_if_idle, running};
pub use launch::{LOCK_HELD, announce_ready, start_tethered, stop_when_untethered};
pub use price::PriceChange;
pub use signals::catch_interrupts;
pub use window::Window;

/// How long an application may take to start, greet or stop.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    pub home: Home,
    pub scope: Scope,
    /// What the application said of itself.
    pub application: Hello,
    stream: UnixStream,
    /// The revision of the first answer since the last change was seen.
    seen: Option<u64>,
    /// A second connection, so that a wait can be left and calls still be made.
    watcher: Option<UnixStream>,
    watching: bool,
    is_disconnected: bool,
}

/// What else, besides a change, ends a wait.
#[derive(Clone, Copy)]
pub enum Also {
    Nothing,
    StdinReadable,
    StdoutClosed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Wake {
    Changed,
    Also,
    Interrupted,
    TimedOut,
}

impl Client {
    /// Starts the application if none is running.
    pub fn open(home: &Home, scope: Scope) -> Result<Self> {
        Connection::open(home)?.into_client(scope)
    }

    /// Fails if no application of this protocol is running, and starts none.
    pub fn running(knock: Knock, home: &Home, scope: Scope) -> Result<Self> {
        let (stream, hello) = await_greeting(knock, home)?.ok_or_else(stopped)?;
        Connection { home: home.clone(), stream, hello }.into_client(scope)
    }

    /// Whether a call or a wait has failed because the application closed the connection.
    pub fn is_disconnected(&self) -> bool {
        self.is_disconnected
    }

    pub fn call<C: Call>(&mut self, command: C) -> Result<C::Answer> {
        read_answer(self.send(command.into())?)
    }

    /// For a command that a seat can only propose.
    pub fn call_or_propose<C: Call>(&mut self, command: C) -> Result<Reply<C::Answer>> {
        let answer = self.send(command.into())?;
        match view::Proposed::deserialize(&answer) {
            Ok(proposal) if proposal.proposed => Ok(Reply::Proposed(proposal)),
            _ => read_answer(answer).map(Reply::Answer),
        }
    }

    /// For a command that is answered with a sentence, or that becomes a proposal.
    pub fn message_of(&mut self, command: impl Into<Command>) -> Result<String> {
        Ok(read_answer::<view::Done>(self.send(command.into())?)?.message)
    }

    /// The call, and all that follow, come from the session whose CLI is the ancestor `pid`.
    pub fn call_as_guest<C: Call>(&mut self, pid: i32, command: C) -> Result<C::Answer> {
        let request = Box::new(Request { scope: self.scope.clone(), command: command.into() });
        read_answer(self.ask(&Ask::CallAsGuest { pid, request })?)
    }

    fn send(&mut self, command: Command) -> Result<Value> {
        self.ask(&Ask::Call(Box::new(Request { scope: self.scope.clone(), command })))
    }

    fn ask(&mut self, ask: &Ask) -> Result<Value> {
        let payload = ipc::encode(ask).map_err(Error::failed)?;
        if payload.len() > ipc::MAX_REQUEST {
            return Err(Error::refused(
                "this request is too large; put the text in a file and send its path",
            ));
        }
        let answer = ipc::write_frame(&mut self.stream, &payload).and_then(|()| receive(&mut self.stream));
        let answer: Answer = answer
            .map_err(lost)
            .inspect_err(|error| self.is_disconnected = error.kind == ErrorKind::Failed)?;
        self.seen.get_or_insert(answer.revision);
        answer.result
    }

    /// Keeps a frozen application from holding a command long past its `--timeout`.
    pub fn deadline(&self, timeout: Option<Duration>) -> Option<Instant> {
        let timeout = timeout?;
        let _ = self.stream.set_read_timeout(Some(timeout.saturating_add(Duration::from_secs(10))));
        Instant::now().checked_add(timeout)
    }

    /// Sleeps until anything has changed since the first answer after the last change.
    pub fn await_change(&mut self, deadline: Option<Instant>, also: Also) -> Result<Wake> {
        self.watch(deadline, also).inspect_err(|error| self.is_disconnected = error.kind == ErrorKind::Failed)
    }

    fn watch(&mut self, deadline: Option<Instant>, also: Also) -> Result<Wake> {
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Ok(Wake::TimedOut);
        }
        let watcher = match &mut self.watcher {
            Some(watcher) => watcher,
            none => {
                let same = greet(&self.home)?.filter(|(_, hello)| hello.pid == self.application.pid);
                none.insert(same.ok_or_else(stopped)?.0)
            }
        };
        if !self.watching {
            let Some(revision) = self.seen else { return Ok(Wake::Changed) };
            send(watcher, &Ask::AwaitChange { revision }).map_err(|_| stopped())?;
            self.watching = true;
        }
        let (stdin, stdout) = (io::stdin(), io::stdout());
        let mut sources = Vec::new();
        sources.extend(signals::interrupts().map(|fd| (Wake::Interrupted, (fd, PollFlags::POLLIN))));
        sources.push((Wake::Changed, (watcher.as_fd(), PollFlags::POLLIN)));
        match also {
            Also::Nothing => {}
            Also::StdinReadable => {
                sources.insert(sources.len() - 1, (Wake::Also, (stdin.as_fd(), PollFlags::POLLIN)))
            }
            Also::StdoutClosed => sources.insert(0, (Wake::Also, (stdout.as_fd(), PollFlags::empty()))),
        }
        let (wakes, fds): (Vec<_>, Vec<_>) = sources.into_iter().unzip();
        let wake = first_ready(&fds, deadline)?.map_or(Wake::TimedOut, |index| wakes[index]);
        if wake == Wake::Changed {
            receive::<Answer>(watcher).map_err(|_| stopped())?.result?;
            (self.watching, self.seen) = (false, None);
        }
        Ok(wake)
    }

    /// Hands the connection over to the screen's protocol.
    pub fn attach(mut self) -> Result<(UnixStream, Scope)> {
        self.ask(&Ask::Attach)?;
        Ok((self.stream, self.scope))
    }
}

/// A hint for giving better errors. Rights come from the kernel, never from this.
pub fn inside_seat() -> bool {
    std::env::var_os("TRANTOR_SEAT").is_some_and(|seat| !seat.is_empty())
}

/// A hello that has not been answered yet.
pub struct Knock(io::Result<UnixStream>);

/// Lets the application find out who is calling while the caller gets its request ready.
pub fn knock(home: &Home) -> Knock {
    Knock(ipc::connect(home.root()).and_then(|mut stream| send(&mut stream, &Hello::ours()).map(|()| stream)))
}

/// `None` when nothing listens, or what listened has just gone.
fn greet(home: &Home) -> Result<Option<(UnixStream, Hello)>> {
    await_greeting(knock(home), home)
}

fn await_greeting(knock: Knock, home: &Home) -> Result<Option<(UnixStream, Hello)>> {
    use io::ErrorKind::*;
    let greeted = knock.0.and_then(|mut stream| {
        stream.set_read_timeout(Some(PATIENCE))?;
        let hello = receive(&mut stream)?;
        stream.set_read_timeout(None)?;
        Ok((stream, hello))
    });
    match greeted {
        Ok(running) => Ok(Some(running)),
        Err(error) => match error.kind() {
            NotFound | NotADirectory | ConnectionRefused | ConnectionReset | BrokenPipe | UnexpectedEof => {
                Ok(None)
            }
            WouldBlock | TimedOut => Err(lost(error)),
            _ => Err(Error::failed(format!(
                "cannot reach the application in {}: {error}; check TRANTOR_HOME and its permissions",
                home.root().display()
            ))),
        },
    }
}

fn send(stream: &mut UnixStream, value: &impl serde::Serialize) -> io::Result<()> {
    ipc::write_frame(stream, &ipc::encode(value)?)
}

fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<T> {
    ipc::decode(&ipc::read_frame(stream)?)
}

fn lost(error: io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::WouldBlock | io::ErrorKind::TimedOut => Error::new(
            ErrorKind::TimedOut,
            "the application does not answer; check whether its process is suspended",
        ),
        io::ErrorKind::InvalidData => Error::failed(format!("cannot read the application's answer: {error}")),
        _ => Error::failed(
            "the application stopped before it answered, so this command may or may not have taken effect; \
             `trantor status` starts it again",
        ),
    }
}

fn stopped() -> Error {
    Error::failed(
        "the application stopped; `trantor status` starts it again, and its work goes on from there",
    )
}

/// The index of the first of `fds` that is ready, or `None` at the deadline.
fn first_ready(fds: &[(BorrowedFd, PollFlags)], deadline: Option<Instant>) -> Result<Option<usize>> {
    let mut polled: Vec<_> = fds.iter().map(|(fd, flags)| PollFd::new(*fd, *flags)).collect();
    loop {
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let rounded_up =
            |left| PollTimeout::try_from(left + Duration::from_millis(1)).unwrap_or(PollTimeout::MAX);
        match nix::poll::poll(&mut polled, left.map_or(PollTimeout::NONE, rounded_up)) {
            Ok(0) if deadline.is_some_and(|deadline| deadline <= Instant::now()) => return Ok(None),
            Ok(0) | Err(Errno::EINTR) => {}
            Ok(_) => return Ok(polled.iter().position(|fd| fd.any() != Some(false))),
            Err(error) => return Err(Error::failed(format!("cannot wait: {error}"))),
        }
    }
}
