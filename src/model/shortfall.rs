//! Promises of the sandbox that a system may lack the means to keep.

text_enum! {
    Shortfall {
        Files = "files",
        Truncation = "truncation",
        Sockets = "sockets",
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
            Self::Sockets => {
                "Seats and gates can use your sockets, such as those of tmux, Docker and ssh-agent, and \
                 through them act as you. Stopping that needs user namespaces, seccomp or Linux 7.1."
            }
        }
    }
}
