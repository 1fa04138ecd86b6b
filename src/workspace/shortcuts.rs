//! Answers that need no new run of git, of which a card would otherwise start about a hundred more.
//!
//! Each is either read from the file that holds it, or cannot have changed since git gave it.
//! Whatever is less plain is left to git.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::git::{Git, lossy};
use super::history::Commit;
use super::names::is_object_id;
use super::repo::Repo;
use super::{Result, files};

/// Git may have system settings in a place that only it knows.
const SETTINGS_LAST: Duration = Duration::from_secs(5);
const MOST_OBJECTS: usize = 512;

/// What git says of a repository's place, and of its settings.
pub type Description = (Vec<u8>, Vec<u8>);

static DESCRIBED: Mutex<Vec<(u64, Instant, Description)>> = Mutex::new(Vec::new());
/// By `ID^{commit}` or `ID^{tree}`.
static PEELED: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
/// The commits of the lane that was last listed, parents first.
static LANE: Mutex<Vec<Commit>> = Mutex::new(Vec::new());

/// The files that decide a description, as they are before git reads them.
pub struct Settings(Option<u64>);

impl Settings {
    pub fn of(git: &Git) -> Self {
        let git_dir = git.folder.join(".git");
        if !files::is_real_dir(&git_dir) || files::exists(&git_dir.join("commondir")) {
            return Self(None);
        }
        let below = |name: &str, rest: &str| git.env.get(name).map(|top| Path::new(top).join(rest));
        let named =
            ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].map(|name| git.env.get(name).map(PathBuf::from));
        let usual = [
            below("HOME", ".gitconfig"),
            below("HOME", ".config/git/config"),
            below("XDG_CONFIG_HOME", "git/config"),
        ];
        let own = [git_dir.join("config"), git_dir.join("config.worktree"), "/etc/gitconfig".into()];
        let mut digest = DefaultHasher::new();
        (&git.folder, &git.env, git_dir.join("HEAD").exists()).hash(&mut digest);
        for file in named.into_iter().chain(usual).flatten().chain(own) {
            file.is_file().then(|| fs::read(&file).ok()).hash(&mut digest);
        }
        Self(Some(digest.finish()))
    }

    pub fn known(&self) -> Option<Description> {
        let mut described = DESCRIBED.lock();
        described.retain(|(_, at, _)| at.elapsed() < SETTINGS_LAST);
        described.iter().find(|(digest, ..)| Some(*digest) == self.0).map(|(.., known)| known.clone())
    }

    pub fn remember(&self, description: &Description) {
        // An included file is not watched, and may depend on the branch.
        let includes = super::git::fields(&description.1).any(|setting| setting.starts_with(b"include"));
        DESCRIBED
            .lock()
            .extend(self.0.filter(|_| !includes).map(|digest| (digest, Instant::now(), description.clone())));
    }
}

/// What `git rev-parse --verify` would say of `revision` in the git directory `common`, if that is plain to see.
pub fn resolve(common: &Path, revision: &str) -> Option<Option<String>> {
    match peeled_id(revision) {
        // A pruned object is gone for good, so it must still be there.
        Some(id) if common.join("objects").join(&id[..2]).join(&id[2..]).exists() => {
            PEELED.lock().get(revision).cloned().map(Some)
        }
        Some(_) => None,
        None => read_ref(common, revision),
    }
}

pub fn remember_resolved(revision: &str, id: &str) {
    if peeled_id(revision).is_some() {
        let mut peeled = PEELED.lock();
        if peeled.len() >= MOST_OBJECTS {
            peeled.clear();
        }
        peeled.insert(revision.to_owned(), id.to_owned());
    }
}

fn peeled_id(revision: &str) -> Option<&str> {
    revision.strip_suffix("^{commit}").or(revision.strip_suffix("^{tree}")).filter(|id| is_object_id(id))
}

fn read_ref(common: &Path, name: &str) -> Option<Option<String>> {
    let is_plain = (name.starts_with("refs/heads/") || name.starts_with("refs/trantor/"))
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/-_%".contains(&byte));
    if !is_plain || files::exists(&common.join("reftable")) {
        return None;
    }
    match fs::read_to_string(common.join(name)) {
        Ok(text) => is_object_id(text.trim_end()).then(|| Some(text.trim_end().to_owned())),
        // In this order, since git packs a ref before it removes its file.
        Err(error) if error.kind() == ErrorKind::NotFound => match fs::read(common.join("packed-refs")) {
            Ok(packed) => (!lossy(&packed).contains(&format!(" {name}\n"))).then_some(None),
            Err(error) => (error.kind() == ErrorKind::NotFound && common.is_dir()).then_some(None),
        },
        Err(_) => None,
    }
}

impl Repo {
    /// The commits from `base` to `tip`, parents first. Of a lane that has only grown, git lists the new ones.
    pub async fn lane_commits(&self, base: &str, tip: &str) -> Result<Vec<Commit>> {
        let is_chain = |commits: &[Commit]| {
            let mut steps = commits.iter();
            steps.try_fold(base, |at, commit| (commit.parents == [at]).then_some(&*commit.id)) == Some(tip)
        };
        let mut commits = std::mem::take(&mut *LANE.lock());
        if let Some(last) = commits.last().filter(|_| commits[0].parent() == base).map(|last| last.id.clone())
        {
            commits.extend(self.commits([tip], &[base, &last]).await?);
        }
        if !is_chain(&commits) {
            commits = self.commits([tip], &[base]).await?;
        }
        LANE.lock().clone_from(&commits);
        Ok(commits)
    }
}
