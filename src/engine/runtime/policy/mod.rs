//! Builds the one value that says what a seat or a gate may read, write and reach.

use std::path::{Path, PathBuf};

use crate::home::Home;
use crate::model::*;
use crate::providers::Secrets;
use crate::term::Sandbox;

/// A package cache: the variable that moves it, and its place under the home folder otherwise.
const CACHES: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("npm_config_cache", ".npm"),
    ("GOMODCACHE", "go/pkg/mod"),
    ("npm_config_store_dir", ".local/share/pnpm/store"),
];
/// Caches that are used only if they exist. Never a folder of programs or settings.
const OTHER_CACHES: [&str; 5] =
    ["go/pkg/sumdb", ".m2/repository", ".gradle/caches", ".yarn/berry/cache", "Library/Caches"];
const CARGO_FOLDERS: [&str; 2] = ["registry", "git"];
const CARGO_FILES: [&str; 3] = [".package-cache", ".package-cache-mutate", ".global-cache"];

pub fn expanded<'a>(paths: &'a [PathBuf], env: &'a Env) -> impl Iterator<Item = PathBuf> + 'a {
    paths.iter().map(|path| match (path.strip_prefix("~"), env.get("HOME")) {
        (Ok(rest), Some(home)) => Path::new(home).join(rest),
        _ => path.clone(),
    })
}

/// What every seat and gate gets. A cache that the person does not have is made in Trantor's
/// own folder instead, since a confined tool could not create it in theirs.
pub fn confinement(home: &Home, secrets: &Secrets, recorded: &Env) -> (Env, Sandbox) {
    let mut env = recorded.clone();
    env.entry("TMPDIR".into()).or_insert_with(|| "/tmp".into());
    env.insert("TERM".into(), "xterm-256color".into());
    let own_home = env.get("HOME").map(PathBuf::from);
    let in_home = |path: &str| own_home.as_ref().map(|own| own.join(path));
    let mut writable = vec!["/tmp".into(), "/var/tmp".into(), PathBuf::from(&env["TMPDIR"]), home.caches()];
    for (variable, usual) in CACHES {
        match env.get(variable).map(PathBuf::from).or_else(|| in_home(usual)).filter(|path| path.is_dir()) {
            Some(path) => writable.push(path),
            None => drop(env.insert(variable.into(), home.caches().join(variable).display().to_string())),
        }
    }
    writable.extend(OTHER_CACHES.into_iter().filter_map(in_home));
    if let Some(cargo) =
        env.get("CARGO_HOME").map(PathBuf::from).or_else(|| in_home(".cargo")).filter(|path| path.is_dir())
    {
        CARGO_FOLDERS.iter().for_each(|folder| drop(std::fs::create_dir(cargo.join(folder))));
        writable.extend(CARGO_FOLDERS.iter().chain(&CARGO_FILES).map(|name| cargo.join(name)));
    }
    let protected = own_home.into_iter().chain([home.root().to_owned()]).collect();
    // Without mounts, a folder that holds a protected one takes no new files, and it may be the temporary one.
    if !Sandbox::protects_single_entries() && Sandbox::available() {
        env.insert("TMPDIR".into(), home.temporary().display().to_string());
    }
    let mut hidden = vec![home.state(), home.config(), home.scratches()];
    hidden.extend(secrets.files());
    (env, Sandbox { writable, protected, hidden, ..Sandbox::default() })
}

/// Gives a seat its own scratch folder. The others stay hidden: they hold sessions and settings.
pub fn open_scratch(home: &Home, sandbox: &mut Sandbox, own: &Path) {
    sandbox.hidden.retain(|path| *path != home.scratches());
    sandbox.alone = Some(own.to_owned());
    sandbox.writable.push(own.to_owned());
}

/// A folder that the person named is writable even if it is protected by default, unless it is Trantor's own.
pub fn grant(home: &Home, sandbox: &mut Sandbox, folders: impl Iterator<Item = PathBuf>) {
    for folder in folders {
        sandbox.protected.retain(|protected| *protected != folder || protected == home.root());
        sandbox.writable.push(folder);
    }
}
