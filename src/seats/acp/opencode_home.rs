//! OpenCode's folders for one seat. It writes to all four at every start, and later runs what is there.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::model::Driver;
use crate::seats::own_home::{Folder, name_of};
use crate::seats::setup::{self, OPENCODE_SETTINGS, entries};
use crate::seats::{Agent, Env, TurnSpec, servers, sign_in};

/// The variable, its usual folder and the seat's.
const FOLDERS: [(&str, &str, &str); 4] = [
    ("XDG_CONFIG_HOME", ".config", "config"),
    ("XDG_DATA_HOME", ".local/share", "data"),
    ("XDG_STATE_HOME", ".local/state", "state"),
    ("XDG_CACHE_HOME", ".cache", "cache"),
];
const INSTALLED: &[&str] = &[".gitignore", "node_modules", "package.json", "package-lock.json", "bun.lock"];

/// The person's agents, commands, skills and instructions.
fn linked(env: &Env) -> impl Iterator<Item = PathBuf> + use<> {
    let is_linked = |path: &PathBuf| ![OPENCODE_SETTINGS, INSTALLED].concat().contains(&name_of(path));
    entries(&setup::theirs(Driver::OpenCode, env, "")).filter(is_linked)
}

/// Where it has downloaded its catalog and ripgrep.
fn their_cache(agent: &Agent) -> Option<PathBuf> {
    Some(setup::folder(&agent.shell.env, "XDG_CACHE_HOME", ".cache")?.join("opencode"))
}

/// What the seat's folders link to, and the files that its settings take values from.
pub fn readable(agent: &Agent, env: &Env) -> Vec<PathBuf> {
    let home = PathBuf::from(env.get("HOME").map_or("/", String::as_str));
    let chosen = Value::from(servers::chosen(agent, env).unwrap_or_default());
    let text = format!("{}{chosen}", settings(agent, env).unwrap_or_default());
    let named = text.split("{file:").skip(1).filter_map(|rest| rest.split('}').next());
    let named = named.map(|path| match path.strip_prefix("~/") {
        Some(rest) => home.join(rest),
        None => setup::theirs(Driver::OpenCode, env, path),
    });
    let shared = [".agents/skills", ".claude/skills", ".claude/CLAUDE.md"].map(|name| home.join(name));
    linked(env).chain(named).chain(shared).chain(their_cache(agent).map(|cache| cache.join("bin"))).collect()
}

/// The person's, without the MCP servers and the providers that are not the seat's, which may hold keys.
fn settings(agent: &Agent, env: &Env) -> Result<Value, String> {
    let mut settings = setup::settings(Driver::OpenCode, env)?;
    setup::remove(&mut settings, &["mcp"]);
    if let Some(wanted) = sign_in::opencode::provider(agent, env, &settings)
        && let Some(providers) = settings.get_mut("provider").and_then(Value::as_object_mut)
    {
        providers.retain(|name, _| *name == wanted);
    }
    Ok(settings)
}

/// Points `env` at the seat's folders, and returns that of its settings.
pub fn furnish(spec: &TurnSpec, env: &mut Env) -> Result<PathBuf, String> {
    let (agent, scratch) = (&spec.job.agent, Folder::scratch(spec)?);
    for (variable, usual, name) in FOLDERS {
        // The variable moves every program's folder, so the others' are linked beside OpenCode's.
        let confined =
            spec.sandbox.as_ref().filter(|_| spec.confined()).and_then(|sandbox| sandbox.env.get(variable));
        let all = confined.map(PathBuf::from).or_else(|| setup::folder(&spec.env, variable, usual));
        let own = scratch.inside(name)?;
        let others = all.iter().flat_map(|all| entries(all)).filter(|path| name_of(path) != "opencode");
        own.link(
            others.filter(|path| !spec.scratch.starts_with(path) && !own.path.join(name_of(path)).exists()),
        )?;
        env.insert(variable.to_owned(), own.path.display().to_string());
    }
    let own = |name| scratch.inside(name)?.inside("opencode");
    let copy = |from: &Path, to: &Folder| match setup::text(from) {
        text if text.is_empty() => Ok(()),
        text => to.write(name_of(from), text).map(drop),
    };
    if let Some(state) = setup::folder(&spec.env, "XDG_STATE_HOME", ".local/state") {
        copy(&state.join("opencode/model.json"), &own("state")?)?;
    }
    if let Some(theirs) =
        their_cache(agent).filter(|_| !spec.scratch.join("cache/opencode/models.json").exists())
    {
        copy(&theirs.join("models.json"), &own("cache")?)?;
    }
    if let Some(theirs) = their_cache(agent) {
        own("cache")?
            .inside("bin")?
            .link([theirs.join("bin/rg")].into_iter().filter(|program| program.exists()))?;
    }
    let config = scratch.inside("config")?.emptied("opencode")?;
    config.link(linked(&spec.env))?;
    config.write("opencode.json", settings(agent, &spec.env)?.to_string())?;
    config.write(".gitignore", "")?;
    Ok(config.path)
}
