//! What a program in a tree must see of the person's checkout, the rest of which is hidden from it.

use std::path::{Path, PathBuf};

use super::Workspace;
use super::declaration::{Declaration, Mode};
use super::files;
use super::git::lossy;
use super::names::Slot;
use crate::term::Sandbox;

/// Beside a tree: the homes of the tools that run in it.
pub const TOOLS_FOLDER: &str = ".trantor-tools";
const DEEPEST: usize = 8;

impl Workspace {
    pub(super) fn sandbox_for(&self, slot: Slot<'_>) -> Option<Sandbox> {
        let (mut sandbox, tree) = (self.sandbox.clone()?, self.tree_path(slot));
        let holder = self.trees.join(slot.folder());
        add_objects(&self.root, &mut sandbox.readable, 0);
        let declared = Declaration::read(&self.root).unwrap_or_default();
        for link in &declared.link {
            let beside = |path: &Path| Some(path.ancestors().nth(link.up)?.join(&link.path));
            sandbox.readable.extend([&self.root, &tree].into_iter().filter_map(|path| beside(path)));
        }
        let linked = declared.provision.iter().filter(|entry| entry.mode == Mode::Link);
        sandbox.readable.extend(linked.map(|entry| self.root.join(&entry.path.0)));
        sandbox.give_own_folder(&holder.join(TOOLS_FOLDER));
        sandbox.writable.push(tree);
        Some(sandbox)
    }
}

/// The checkout's `preflight` command, if it declares one.
pub fn declared_preflight(root: &Path) -> Option<String> {
    Declaration::read(root).ok()?.preflight
}

/// The objects that a tree borrows from `checkout` and its submodules. Not the whole git folder,
/// whose settings may hold a token.
fn add_objects(checkout: &Path, readable: &mut Vec<PathBuf>, depth: usize) {
    let text = |file: PathBuf| lossy(&files::read(&file).unwrap_or_default());
    let named = text(checkout.join(".git"));
    let git_dir = checkout.join(named.strip_prefix("gitdir:").map_or(".git", str::trim));
    let common = git_dir.join(text(git_dir.join("commondir")).trim());
    readable.push(common.join("lfs/objects"));
    let mut stores = vec![common.join("objects")];
    for _ in 0..DEEPEST {
        let Some(store) = stores.pop() else { break };
        stores.extend(text(store.join("info/alternates")).lines().map(|other| store.join(other)));
        readable.push(store);
    }
    for line in text(checkout.join(".gitmodules")).lines().filter(|_| depth < DEEPEST) {
        if let Some((_, path)) = line.split_once('=').filter(|(key, _)| key.trim() == "path") {
            let inner = checkout.join(path.trim().trim_matches('"'));
            if inner.canonicalize().is_ok_and(|real| {
                checkout.canonicalize().is_ok_and(|top| real != top && real.starts_with(top))
            }) {
                add_objects(&inner, readable, depth + 1);
            }
        }
    }
}
