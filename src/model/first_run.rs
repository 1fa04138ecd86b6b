//! What the gate did on the person's own commit, before any card.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Project;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FirstRun {
    pub gate: String,
    pub setup: Option<String>,
    pub folder: String,
    pub commit: String,
    /// `None` if it was green.
    pub fault: Option<GateFault>,
    /// Nothing is spent until the person acts.
    pub blocks: bool,
}

/// Why the gate is red on the person's own commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", tag = "cause")]
pub enum GateFault {
    Code,
    /// The person can use this path and the gate cannot.
    Sandbox {
        path: PathBuf,
        write: bool,
        certain: bool,
    },
    /// The output reads like a refusal by the sandbox, and names no path to check.
    Refusal,
    /// Ignored files that may hold secrets. Unless `certain`, only the code mentions them.
    Secret {
        files: Vec<String>,
        certain: bool,
    },
    /// Installed dependencies or build output, which each worktree must make for itself.
    Unbuilt {
        path: String,
        certain: bool,
    },
    /// An ignored file or folder that is too large to copy.
    Large {
        path: String,
    },
    Program {
        name: String,
    },
    SetUp,
}

impl GateFault {
    /// A guess stops work once. If the person goes on all the same, the code is taken to be the cause.
    pub fn is_guess(&self) -> bool {
        match self {
            Self::Sandbox { certain, .. } | Self::Secret { certain, .. } | Self::Unbuilt { certain, .. } => {
                !certain
            }
            Self::Refusal | Self::Large { .. } => true,
            Self::Code | Self::Program { .. } | Self::SetUp => false,
        }
    }
}

/// The cause and its fix.
impl fmt::Display for GateFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quoted = |text: &str| shlex::try_quote(text).map_or(text.to_owned(), Into::into);
        match self {
            Self::Code => f.write_str(
                "the cause is in the code, as nothing points to the sandbox or to an ignored file; \
                 commit a fix, or let a card make one",
            ),
            Self::Sandbox { path, write, .. } => {
                let (verb, flag) = if *write { ("writing", " --write") } else { ("reading", "") };
                let path = quoted(&path.to_string_lossy());
                write!(
                    f,
                    "the sandbox keeps it from {verb} {path}; `trantor access allow {path}{flag}` allows that"
                )
            }
            Self::Refusal => f.write_str(
                "the sandbox seems to have refused it something; `trantor access` shows what is open, \
                 and `trantor access allow` opens more",
            ),
            Self::Secret { files, certain } => {
                let flags: String = files.iter().map(|file| format!(" --provide {}", quoted(file))).collect();
                write!(
                    f,
                    "it {} {}, which git ignores and which may hold secrets; \
                     `trantor init{flags}` gives seats and the gate a copy",
                    if *certain { "needs" } else { "may need" },
                    files.join(", ")
                )
            }
            Self::Unbuilt { path, .. } => write!(
                f,
                "it lacks {path}, which git ignores and each worktree must make for itself; \
                 `trantor init --setup CMD` names the command that makes it"
            ),
            Self::Large { path } => write!(
                f,
                "it may need {path}, which git ignores and which is too large to copy; \
                 link it in .trantor/worktree.json"
            ),
            Self::Program { name } => write!(
                f,
                "{name} is missing; install it or activate its environment and run `trantor init`, \
                 or set another gate with `trantor init --gate`"
            ),
            Self::SetUp => f.write_str(
                "its set-up command fails; mend that, or set another with `trantor init --setup CMD`",
            ),
        }
    }
}

impl Project {
    /// The first run, unless the gate has been changed since.
    pub fn current_first_run(&self) -> Option<&FirstRun> {
        self.first_run.as_ref().filter(|run| {
            (Some(&run.gate), &run.setup, &run.folder) == (self.gate.as_ref(), &self.setup, &self.gate_folder)
        })
    }

    /// The gate's command with its folder, for a sentence.
    pub fn gate_in_words(&self) -> Option<String> {
        let gate = self.gate.as_ref()?;
        Some(if self.gate_folder.is_empty() {
            gate.clone()
        } else {
            format!("{gate} (in {})", self.gate_folder)
        })
    }
}
