//! Writes a tree's own git directory, which borrows the project's objects.
//!
//! Making one and mending one are the same steps, and they run before each use. So what an agent
//! or a crash did to the configuration, the locks or the layout is gone before our git reads it.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::error::At;
use super::git::lossy;
use super::names::is_object_id;
use super::repo::Repo;
use super::{Result, files};

/// For a proposed gate that must name a folder to build in.
const BUILD_FOLDER: &str = ".trantor/build";
const FOLDERS: &[&str] = &["", "objects", "objects/info", "refs", "info"];
/// Settings that decide what a file looks like on disk. Remotes and credentials stay behind.
const INHERITED: &[&str] =
    &["core.autocrlf", "core.eol", "core.excludesfile", "core.attributesfile", "filter."];
/// What git leaves while a merge, rebase or pick is unfinished.
const UNFINISHED: &[&str] = &[
    "MERGE_HEAD",
    "MERGE_MSG",
    "MERGE_MODE",
    "CHERRY_PICK_HEAD",
    "REVERT_HEAD",
    "rebase-merge",
    "rebase-apply",
    "sequencer",
];

/// Nothing else may be running in `tree`.
pub async fn mend(tree: &Path, repo: &Repo) -> Result<()> {
    let git_dir = tree.join(".git");
    for folder in FOLDERS {
        let folder: std::path::PathBuf = git_dir.join(folder).components().collect();
        if !files::is_real_dir(&folder) {
            files::remove(&folder)?;
            fs::create_dir(&folder).at(&folder)?;
        }
    }
    remove_locks(&git_dir)?;
    files::remove(&git_dir.join("commondir"))?;
    files::remove(&git_dir.join("info/grafts"))?;
    if !files::is_real_file(&git_dir.join("index")) {
        files::remove(&git_dir.join("index"))?;
    }
    let ignores_case = files::exists(&tree.join(".GIT/objects"));
    files::replace(&git_dir.join("config"), config(repo, ignores_case).as_bytes())?;
    let objects = [repo.common.join("objects").as_os_str().as_bytes(), b"\n"].concat();
    files::replace(&git_dir.join("objects/info/alternates"), &objects)?;
    for name in ["shallow", "info/attributes"] {
        match fs::read(repo.common.join(name)) {
            Ok(content) => files::replace(&git_dir.join(name), &content)?,
            Err(_) => files::remove(&git_dir.join(name))?,
        }
    }
    let head = lossy(&files::read(&git_dir.join("HEAD")).unwrap_or_default());
    if !head.starts_with("ref: refs/") && !is_object_id(head.trim()) {
        if !files::exists(&git_dir.join("packed-refs")) {
            // Builds take their version from `git describe`.
            let tags = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/tags"];
            let tags = repo.git.call(&tags).bytes().await?;
            files::replace(&git_dir.join("packed-refs"), &tags)?;
        }
        files::replace(&git_dir.join("HEAD"), b"ref: refs/heads/trantor/unborn\n")?;
    }
    Ok(())
}

/// The person's own excludes, and the paths that provisioning owns.
pub fn write_excludes(tree: &Path, repo: &Repo, provisioned: &BTreeSet<String>) -> Result<()> {
    let mut patterns = fs::read(repo.common.join("info/exclude")).unwrap_or_default();
    for path in provisioned {
        patterns.extend(b"\n/");
        for byte in path.bytes() {
            if b"\\*?[ ".contains(&byte) {
                patterns.push(b'\\');
            }
            patterns.push(byte);
        }
    }
    patterns.extend(format!("\n**/{BUILD_FOLDER}/\n").bytes());
    files::replace(&tree.join(".git/info/exclude"), &patterns)
}

pub fn forget_unfinished(tree: &Path) -> Result<()> {
    let git_dir = tree.join(".git");
    UNFINISHED.iter().try_for_each(|name| files::remove(&git_dir.join(name)))
}

fn remove_locks(git_dir: &Path) -> Result<()> {
    let mut pending = files::children(git_dir);
    while let Some(path) = pending.pop() {
        if path.extension().is_some_and(|end| end == "lock") {
            files::remove(&path)?;
        } else if path != git_dir.join("objects") && path != git_dir.join("lfs") {
            pending.extend(files::children(&path));
        }
    }
    Ok(())
}

fn config(repo: &Repo, ignores_case: bool) -> String {
    let identity = |name: &str| repo.git.env.get(name).map_or("", String::as_str);
    let flag = |on: bool| if on { "true" } else { "false" };
    let mut settings = vec![
        ("core.bare", "false"),
        ("core.ignorecase", flag(ignores_case)),
        ("core.precomposeunicode", flag(cfg!(target_os = "macos"))),
        ("gc.auto", "0"),
        // An agent's own commits need an identity, and must never wait for a passphrase.
        ("user.name", identity("GIT_AUTHOR_NAME")),
        ("user.email", identity("GIT_AUTHOR_EMAIL")),
        ("commit.gpgsign", "false"),
        ("tag.gpgsign", "false"),
    ];
    if repo.object_format == "sha1" {
        settings.push(("core.repositoryformatversion", "0"));
    } else {
        settings.push(("core.repositoryformatversion", "1"));
        settings.push(("extensions.objectformat", &repo.object_format));
    }
    for (key, value) in &repo.config {
        if INHERITED.iter().any(|prefix| key.starts_with(prefix)) {
            settings.push((key, value));
        }
    }
    let lines = settings.into_iter().filter_map(|(key, value)| {
        let (section, name) = key.rsplit_once('.')?;
        let header = match section.split_once('.') {
            Some((section, subsection)) => format!("{section} {}", quoted(subsection)),
            None => section.to_owned(),
        };
        Some(format!("[{header}]\n\t{name} = {}\n", quoted(value)))
    });
    lines.collect()
}

fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('"', "\\\"");
    format!("\"{}\"", escaped.replace('\n', r"\n"))
}
