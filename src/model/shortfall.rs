//! Promises of the sandbox that a system may lack the means to keep.

text_enum! {
    Shortfall {
        Files = "files",
        Truncation = "truncation",
        Sockets = "sockets",
        Permissions = "permissions",
        Terminals = "terminals",
        CommandLines = "command_lines",
        Signals = "signals",
        Network = "network",
        Udp = "udp",
        HighPorts = "high_ports",
        LocalServers = "local_servers",
        LaterServers = "later_servers",
    }
}

impl Shortfall {
    pub fn list(all: &[Self]) -> String {
        all.iter().map(|shortfall| shortfall.as_str()).collect::<Vec<_>>().join(", ")
    }

    /// What the person says yes to, and what would mend it.
    pub fn explained(self) -> &'static str {
        match self {
            Self::Files => {
                "Seats and gates can read and change all that you can, including your keys and Trantor's \
                 own files. Confining them needs Landlock (Linux 5.13), user namespaces, or Seatbelt on macOS."
            }
            Self::Truncation => {
                "Seats and gates can empty any file of yours whose name they know. Stopping that needs \
                 Linux 6.2 or user namespaces."
            }
            Self::Permissions => {
                "Seats and gates can change the permissions and times of any file of yours whose name they \
                 know, though they still cannot read or write it. Stopping that needs user namespaces."
            }
            Self::Terminals => {
                "Seats and gates can write to your other terminals and read what you type there, and can use \
                 a file in /dev/shm whose name they know. Stopping that needs user namespaces."
            }
            Self::CommandLines => {
                "Seats and gates can read the command lines of your processes, and so a password that is on \
                 one. Stopping that needs user namespaces, and a /proc that no container has masked."
            }
            Self::Signals => {
                "Seats and gates can signal your other processes, and so end them. Stopping that needs \
                 user namespaces or Linux 6.12."
            }
            Self::Network => {
                "Seats and gates can reach any host, by ignoring Trantor's proxy. Stopping that needs user \
                 namespaces, seccomp, or Seatbelt on macOS."
            }
            Self::Udp => {
                "Seats and gates can send UDP packets, and so pass data out in DNS queries. Stopping that \
                 needs user namespaces."
            }
            Self::HighPorts => {
                "Seats and gates can reach any host on a port above 1023, unless a server of yours had that \
                 port when they started. Stopping that needs user namespaces or seccomp."
            }
            Self::LocalServers => {
                "A seat or gate that sets out to can reach your servers on this machine. Stopping that needs \
                 user namespaces or Linux 6.7."
            }
            Self::LaterServers => {
                "Seats and gates can reach a server that starts on this machine during their turn or gate. If \
                 you name a remote host with a port other than 80 or 443, they can use DNS and reach that \
                 port on any host. macOS has no finer rule."
            }
            Self::Sockets => {
                "Seats and gates can use your sockets, such as those of tmux, Docker and ssh-agent, and \
                 through them act as you. Stopping that needs user namespaces, seccomp or Linux 7.1."
            }
        }
    }
}
