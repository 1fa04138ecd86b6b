//! What an agent's program must read, write and reach, for the sandbox and the proxy to open.

use std::path::{Path, PathBuf};

use super::{Agent, Env, confine, hosts, program};

/// Files that mark the top folder of an installed package.
const PACKAGE_MARKERS: &[&str] = &["codex-package.json", "package.json", "pyvenv.cfg"];
const MOST_LINKS: usize = 16;

/// A path may name something that does not exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// Its program's install and its own CLI's set-up, as files and folders.
    pub readable: Vec<PathBuf>,
    /// Outside its worktree and its scratch folder.
    pub writable: Vec<PathBuf>,
    /// Each as `HOST:PORT`. The person's set-up names them, so they may be local or private.
    pub hosts: Vec<String>,
}

/// `env` is the seat's whole environment. This reads a few small files and starts nothing.
pub fn needs(agent: &Agent, cwd: &Path, env: &Env) -> Needs {
    let mut readable = Vec::new();
    if let Ok(found) = program::locate(agent, cwd, env) {
        readable.extend(program_files(&found, cwd, env));
    }
    readable.extend(confine::setup_files(agent.driver, env));
    Needs { readable, writable: confine::state_folders(agent.driver, env), hosts: hosts::of(agent, env) }
}

/// A program and its interpreter, each with the links that lead to it and the package that holds it.
fn program_files(program: &Path, cwd: &Path, env: &Env) -> Vec<PathBuf> {
    let interpreters = program::interpreters(program).into_iter();
    let interpreters = interpreters.filter_map(|name| which::which_in(name, env.get("PATH"), cwd).ok());
    let home = env.get("HOME").map(|home| Path::new(home).canonicalize().unwrap_or(home.into()));
    let mut files = Vec::new();
    for start in interpreters.chain([program.to_owned()]) {
        let next = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
        files.extend(std::iter::successors(Some(start.clone()), next).take(MOST_LINKS));
        let Ok(real) = start.canonicalize() else { continue };
        // A stray package.json in the home folder must not open all of it.
        let holds_home = |folder: &&Path| home.as_ref().is_some_and(|home| home.starts_with(folder));
        files.push(package_of(&real).filter(|folder| !holds_home(folder)).unwrap_or(&real).to_owned());
    }
    files
}

fn package_of(program: &Path) -> Option<&Path> {
    // npm puts a package's dependencies beside it, and they hold the native program.
    let modules = program.ancestors().filter(|folder| folder.ends_with("node_modules")).last();
    let is_package = |folder: &&Path| PACKAGE_MARKERS.iter().any(|name| folder.join(name).is_file());
    modules.or_else(|| program.ancestors().skip(1).take(2).find(is_package))
}
