//! What a CLI needs from Trantor's sandbox, and what of the person's set-up it must not change.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use super::{Env, TurnSpec};
use crate::model::{DiskAccess, Driver};
use crate::term::Sandbox;

const CLAUDE_STATE: &[&str] = &["projects", "session-env", "shell-snapshots"];

/// Whatever makes the CLI run code or follow instructions in the person's own sessions.
const CLAUDE_SETUP: &[&str] =
    &["settings.json", "CLAUDE.md", "agents", "commands", "hooks", "local", "plugins", "rules", "skills"];
const CODEX_SETUP: &[&str] = &[
    "config.toml",
    ".env",
    "AGENTS.md",
    "AGENTS.override.md",
    "hooks.json",
    "packages",
    "plugins",
    "prompts",
    "rules",
    "skills",
];

/// What a CLI that runs in a home of the seat's own renews in the person's.
pub const KIMI_SIGN_IN: &[&str] = &["credentials", "oauth"];
pub const GEMINI_SIGN_IN: &[&str] = &["oauth_creds.json", "google_accounts.json"];
/// Where OpenCode keeps its sign-ins, logs, locks and downloads.
const OPENCODE_STATE: [(&str, &str); 3] =
    [("XDG_DATA_HOME", ".local/share"), ("XDG_STATE_HOME", ".local/state"), ("XDG_CACHE_HOME", ".cache")];

fn folder(env: &Env, variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = |name| env.get(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    named(variable).or_else(|| Some(named("HOME")?.join(in_home)))
}

/// The CLI's configuration folder.
pub fn cli_home(driver: Driver, env: &Env) -> Option<PathBuf> {
    match driver {
        Driver::Claude => folder(env, "CLAUDE_CONFIG_DIR", ".claude"),
        Driver::Codex => folder(env, "CODEX_HOME", ".codex"),
        Driver::OpenCode => Some(folder(env, "XDG_CONFIG_HOME", ".config")?.join("opencode")),
        Driver::Kimi => folder(env, "KIMI_CODE_HOME", ".kimi-code"),
        Driver::Gemini => Some(folder(env, "GEMINI_CLI_HOME", "")?.join(".gemini")),
        Driver::Acp | Driver::Http | Driver::Command => None,
    }
}

/// The person's settings for a CLI. Null if there are none that can be read.
pub fn their_settings(driver: Driver, env: &Env) -> serde_json::Value {
    let read = |name: &str| std::fs::read_to_string(cli_home(driver, env)?.join(name)).ok();
    let settings = match driver {
        Driver::Codex | Driver::Kimi => read("config.toml").and_then(|text| toml::from_str(&text).ok()),
        Driver::OpenCode => read("opencode.json").and_then(|text| serde_json::from_str(&text).ok()),
        _ => read("settings.json").and_then(|text| serde_json::from_str(&text).ok()),
    };
    settings.unwrap_or_default()
}

/// What the CLI reads of the person's set-up.
pub fn setup_files(driver: Driver, env: &Env) -> Vec<PathBuf> {
    let beside = env.get("HOME").filter(|_| driver == Driver::Claude);
    cli_home(driver, env).into_iter().chain(beside.map(|home| Path::new(home).join(".claude.json"))).collect()
}

/// What the CLI must be able to write. A folder that it cannot do without is created.
pub fn state_folders(driver: Driver, env: &Env) -> Vec<PathBuf> {
    let Some(home) = cli_home(driver, env) else { return Vec::new() };
    let inside = |names: &[&str]| names.iter().map(|name| home.join(name)).collect::<Vec<_>>();
    let mut folders = match driver {
        Driver::Kimi => return inside(KIMI_SIGN_IN).into_iter().filter(|path| path.exists()).collect(),
        Driver::Gemini => return inside(GEMINI_SIGN_IN).into_iter().filter(|path| path.exists()).collect(),
        Driver::OpenCode => {
            let state = OPENCODE_STATE.iter().filter_map(|(variable, usual)| folder(env, variable, usual));
            state.map(|state| state.join("opencode")).collect()
        }
        Driver::Claude if !home.join(".credentials.json").exists() => inside(CLAUDE_STATE),
        // Renewing a stored sign-in takes a lock and replaces a file in the folder itself, and Codex
        // keeps its databases there.
        _ => vec![home],
    };
    // One that cannot be made is left out; the CLI then says what it could not write.
    folders.retain(|folder| create_private(folder).is_ok());
    folders
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn unwritable(path: &Path, error: io::Error) -> String {
    format!("cannot write {}: {error}; check that folder and its disk", path.display())
}

/// A folder in the seat's scratch folder. A link that the seat left on the way is removed, not followed.
pub fn own_folder(spec: &TurnSpec, names: &[&str]) -> Result<PathBuf, String> {
    let mut path = spec.scratch.clone();
    for name in names {
        path.push(name);
        if path.symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            std::fs::remove_file(&path).map_err(|error| unwritable(&path, error))?;
        }
    }
    create_private(&path).map_err(|error| unwritable(&path, error))?;
    Ok(path)
}

pub fn write_scratch(spec: &TurnSpec, name: &str, text: &str) -> Result<PathBuf, String> {
    write_in(&own_folder(spec, &[])?, name, text)
}

/// Leaves a file for the seat. It is renamed into place, since the seat could have put a link there.
pub fn write_in(folder: &Path, name: &str, text: &str) -> Result<PathBuf, String> {
    let path = folder.join(name);
    let write = || {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(&path).map_err(|failed| failed.error)
    };
    write().map_err(|error| unwritable(&path, error))?;
    Ok(path)
}

/// Links those of these entries that the person has.
pub fn link_in(folder: &Path, theirs: &Path, names: &[&str]) -> Result<(), String> {
    for name in names.iter().filter(|name| theirs.join(name).exists()) {
        let link = folder.join(name);
        // The CLI may have made its own before the person signed in.
        let _ = std::fs::remove_file(&link).or_else(|_| std::fs::remove_dir_all(&link));
        std::os::unix::fs::symlink(theirs.join(name), &link).map_err(|error| unwritable(&link, error))?;
    }
    Ok(())
}

/// The caller's sandbox, with the CLI's set-up read-only.
pub fn sandbox(spec: &TurnSpec) -> Option<Sandbox> {
    let mut sandbox = spec.sandbox.clone()?;
    if spec.job.agent.driver == Driver::Command {
        return Some(sandbox);
    }
    let setup = match spec.job.agent.driver {
        Driver::Claude => CLAUDE_SETUP,
        Driver::Codex => CODEX_SETUP,
        _ => &[],
    };
    // Neither CLI survives a ban on new files beside the protected ones.
    if let Some(home) =
        cli_home(spec.job.agent.driver, &spec.env).filter(|_| Sandbox::protects_single_entries())
    {
        sandbox.protected.extend(setup.iter().map(|name| home.join(name)));
    }
    // Codex reads through its shell, and with its own sandbox off only ours keeps that shell from writing.
    if spec.job.disk != DiskAccess::Write && spec.cwd != spec.scratch {
        sandbox.protected.push(spec.cwd.clone());
    }
    Some(sandbox)
}
