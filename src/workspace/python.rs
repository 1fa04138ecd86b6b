//! An editable install imports a Python project from the person's checkout, wherever its tests run.
//! `PYTHONPATH` comes first in the search, so it is used to put a worktree's own code ahead.

use std::path::{Path, PathBuf};

use super::files;
use super::git::Env;

const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// The virtual environment that is active, or else the nearest one in the checkout from `folder` up.
pub fn environment_of(env: &Env, root: &Path, folder: &Path) -> Option<PathBuf> {
    let active = env.get("VIRTUAL_ENV").map(PathBuf::from);
    let own =
        folder.ancestors().flat_map(|folder| [".venv", "venv"].map(|name| root.join(folder).join(name)));
    active.or_else(|| own.into_iter().find(|venv| venv.join("pyvenv.cfg").is_file()))
}

/// Makes Python in `tree` use that tree's sources, and not those of the checkout at `root`.
pub fn prefer_own_sources(env: &mut Env, root: &Path, tree: &Path, gate_folder: &str) {
    // Python trusts bytecode of the same size and second, which two commits can share.
    env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    let mut folders: Vec<PathBuf> =
        editable_folders(env, root).iter().map(|folder| tree.join(folder)).collect();
    let package: PathBuf = tree.join(gate_folder).components().collect();
    if MANIFESTS.iter().any(|name| package.join(name).is_file()) {
        let src = package.join("src");
        folders.push(if src.is_dir() && !src.join("__init__.py").exists() { src } else { package });
    }
    let given = env.get("PYTHONPATH").into_iter().flat_map(std::env::split_paths);
    folders
        .extend(given.map(|folder| folder.strip_prefix(root).map_or(folder.clone(), |own| tree.join(own))));
    if !folders.is_empty() {
        let path: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        env.insert("PYTHONPATH".into(), path.join(":"));
    }
}

/// The folders of the checkout, relative to it, that the `.pth` files of its environments name.
fn editable_folders(env: &Env, root: &Path) -> Vec<PathBuf> {
    let active =
        ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(|name| env.get(name).map(PathBuf::from));
    let environments = active.chain([root.join(".venv"), root.join("venv")]);
    let versions = environments.flat_map(|environment| files::children(&environment.join("lib")));
    let lists = versions.flat_map(|version| files::children(&version.join("site-packages")));
    let lists = lists.filter(|file| file.extension().is_some_and(|extension| extension == "pth"));
    let mut folders = Vec::new();
    for list in lists.filter_map(|file| std::fs::read_to_string(file).ok()) {
        folders.extend(
            list.lines().filter_map(|line| Some(Path::new(line.trim()).strip_prefix(root).ok()?.to_owned())),
        );
    }
    folders.sort();
    folders.dedup();
    folders
}
