//! Which ways of closing the network this system has, and what stays open without them.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Means {
    /// The program gets a network namespace with nothing in it but loopback.
    pub namespace: bool,
    /// Seccomp can forbid the kinds of socket that the other means do not cover.
    pub filter: bool,
    /// Seccomp can hand each `connect` to the application.
    pub broker: bool,
    /// The application can take hold of a program's socket. Docker's default profile forbids that.
    pub borrows_sockets: bool,
    /// Landlock can limit TCP by port.
    pub landlock: bool,
    pub seatbelt: bool,
}

impl Means {
    pub fn here() -> Self {
        #[cfg(target_os = "linux")]
        {
            static PROBED: std::sync::LazyLock<Means> = std::sync::LazyLock::new(super::linux::probe);
            *PROBED
        }
        #[cfg(not(target_os = "linux"))]
        Self { seatbelt: cfg!(target_os = "macos"), ..Self::default() }
    }

    /// The promises about the network that these means cannot keep, a sentence each.
    pub fn gaps(self) -> Vec<&'static str> {
        match self {
            Self { namespace: true, .. } => vec![],
            Self { seatbelt: true, .. } => vec![
                "Seats and gates can reach a server that starts on this machine after their turn or gate does. Where you name a host with a port that is not the web's, such as a database, they can look up names and reach that port on any host.",
            ],
            Self { broker: true, landlock, .. } => {
                let udp = "Seats and gates can send UDP packets, and so pass data out in DNS queries: stopping that needs user namespaces.";
                let race = "A seat or gate that sets out to can reach your servers on this machine: stopping that needs user namespaces or Linux 6.7.";
                [udp].into_iter().chain((!landlock).then_some(race)).collect()
            }
            Self { landlock: true, .. } => vec![
                "Seats and gates can send UDP packets, and reach any host on a port above 1023 that none of your servers had when they started: stopping that needs user namespaces or seccomp.",
            ],
            _ => vec![
                "Seats and gates can reach any host by ignoring Trantor's proxy: stopping that needs user namespaces, seccomp or Linux 6.7.",
            ],
        }
    }
}
