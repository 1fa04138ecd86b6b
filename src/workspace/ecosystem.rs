//! The package ecosystems that a checkout uses, told by the names of its files.

use std::collections::{BTreeSet, VecDeque};
use std::path::Path;

use super::files;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ecosystem {
    Rust,
    /// npm, pnpm, yarn and bun.
    Node,
    Deno,
    Python,
    Go,
    Maven,
    Gradle,
    DotNet,
    Swift,
    Ruby,
    Php,
    Elixir,
}

const MANIFESTS: &[(Ecosystem, &str)] = &[
    (Ecosystem::Rust, "Cargo.toml"),
    (Ecosystem::Node, "package.json"),
    (Ecosystem::Deno, "deno.json deno.jsonc"),
    (
        Ecosystem::Python,
        "pyproject.toml setup.py setup.cfg requirements*.txt Pipfile tox.ini noxfile.py pytest.ini manage.py",
    ),
    (Ecosystem::Go, "go.mod go.work"),
    (Ecosystem::Maven, "pom.xml"),
    (Ecosystem::Gradle, "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"),
    (Ecosystem::DotNet, "*.sln *.slnx *.csproj *.fsproj *.vbproj"),
    (Ecosystem::Swift, "Package.swift"),
    (Ecosystem::Ruby, "Gemfile *.gemspec"),
    (Ecosystem::Php, "composer.json"),
    (Ecosystem::Elixir, "mix.exs"),
];

/// Through a link, a tree would run what another branch built.
pub const BUILD_FOLDERS: &[&str] = &["target", "build", "_build", ".build", "dist", "out", "obj", ".next"];
/// Through a link, the set-up command would rewrite the person's own.
pub const INSTALLED_FOLDERS: &[&str] = &["node_modules", ".venv", "venv"];

const DEEPEST: usize = 3;
/// Keeps the look quick in a very large checkout. Shallow folders come first.
const MOST_FOLDERS: usize = 400;

/// The ecosystems of the checkout's top folders, and of `gate_folder` and those below it.
pub fn ecosystems(root: &Path, gate_folder: &str) -> BTreeSet<Ecosystem> {
    let mut pending = VecDeque::from([(root.to_owned(), 0)]);
    pending.extend((!gate_folder.is_empty()).then(|| (root.join(gate_folder), 0)));
    let mut found = BTreeSet::new();
    for _ in 0..MOST_FOLDERS {
        let Some((folder, depth)) = pending.pop_front() else { break };
        for path in files::children(&folder) {
            let name = name_of(&path);
            found.extend(ecosystem_of(name));
            let is_foreign = name.starts_with('.')
                || name == "vendor"
                || BUILD_FOLDERS.contains(&name)
                || INSTALLED_FOLDERS.contains(&name);
            if depth < DEEPEST && !is_foreign && files::is_real_dir(&path) {
                pending.push_back((path, depth + 1));
            }
        }
    }
    found
}

/// The ecosystem whose manifest has this name.
pub fn ecosystem_of(name: &str) -> Option<Ecosystem> {
    MANIFESTS.iter().find(|(_, patterns)| matches(patterns, name)).map(|(ecosystem, _)| *ecosystem)
}

/// Whether `name` fits one of the space-separated `patterns`, each with at most one `*`.
pub fn matches(patterns: &str, name: &str) -> bool {
    patterns.split_whitespace().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => pattern == name,
    })
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::Ecosystem::*;
    use super::*;

    #[test]
    fn a_monorepo_has_the_ecosystems_of_its_own_folders() {
        let root = tempfile::tempdir().unwrap();
        for file in [
            "Cargo.toml",
            "apps/web/package.json",
            "apps/web/node_modules/gyp/setup.py",
            "a/b/c/d/Api.csproj",
            "vendor/x/go.mod",
        ] {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        }
        assert_eq!(ecosystems(root.path(), ""), [Rust, Node].into());
        assert_eq!(ecosystems(root.path(), "a/b/c/d"), [Rust, Node, DotNet].into());
    }
}
