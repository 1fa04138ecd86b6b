//! Git between the person's repository and a forge, and the branch of a card that goes there alone.
//!
//! The token is only ever in the environment of the git that talks to the forge. That git runs no
//! hook and no credential helper, follows no redirect, and is sent nowhere else by the person's
//! settings. Nothing here adds a remote or moves a branch outside `trantor/`.

use std::time::Duration;

use base64::Engine;

use super::git::{Git, Output};
use super::names::{branch_ref, card_branch, is_object_id};
use super::repo::{MergeResult, Repo};
use super::{Error, Landed, Workspace, validate_branch};
use crate::model::{Fault, FaultKind, text};

const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// A repository on a forge. Not `Debug`, since it holds the token.
pub struct Upstream {
    pub url: String,
    pub user: &'static str,
    pub token: String,
}

/// Work that is already in the person's repository.
#[derive(Clone, Debug)]
pub enum Source {
    Landed(String),
    /// What it has beyond the landing branch.
    Branch(String),
}

/// One piece of work alone, on the base branch.
#[derive(Clone, Debug)]
pub struct Picked {
    pub commit: String,
    pub tree: String,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Fault::refused(error)
    }
}

impl Workspace {
    pub async fn origin(&self) -> Result<Option<String>, Error> {
        Ok(self.repo().await?.config.remove("remote.origin.url"))
    }

    /// Points the landing branch at the forge's newest base, and returns that commit. If the card
    /// has no branch, `work` becomes it.
    pub async fn cut(&self, upstream: &Upstream, card: i64, work: Option<&str>) -> Result<String, Fault> {
        let repo = self.repo().await?;
        let forge = Connection::open(&repo, upstream)?;
        let start = self.fetch_base(&forge).await?;
        if let Some(work) = work {
            repo.require(work).await?;
            repo.swap(&card_branch(card), None, Some(work)).await?;
        }
        let old = repo.branch(&self.landing).await?;
        match self.move_lane(&repo, old.as_deref(), &start).await? {
            Landed::Moved => Ok(start),
            Landed::Stale => Err(Fault::new(FaultKind::Outage, format!("{} moved just now", self.landing))),
        }
    }

    /// Copies `source` onto the forge's newest base, without whatever it was built on.
    pub async fn pick(&self, upstream: &Upstream, source: &Source) -> Result<Picked, Fault> {
        let repo = self.repo().await?;
        let (from, to) = match source {
            Source::Landed(commit) => {
                repo.require(commit).await?;
                (format!("{commit}^"), commit.clone())
            }
            Source::Branch(branch) => {
                validate_branch(branch)?;
                let missing =
                    || Fault::refused(format!("there is no branch {branch}; `git branch` lists them"));
                let commit = repo.branch(branch).await?.ok_or_else(missing)?;
                (repo.start_of(&commit, &self.tip(&repo).await?).await?, commit)
            }
        };
        let start = self.fetch_base(&Connection::open(&repo, upstream)?).await?;
        let files = repo.git.tree_of(&start).await?;
        match repo.pick(&from, &to, &files).await? {
            MergeResult::Clean { tree } if tree == files => {
                Err(Fault::refused(format!("it has no change that {} on the forge lacks", self.base)))
            }
            MergeResult::Clean { tree } => {
                Ok(Picked { commit: repo.scratch_commit(&tree, &start).await?, tree })
            }
            MergeResult::Conflict { files, .. } => Err(Fault::refused(format!(
                "by itself it conflicts with {} on the forge, in {}; get the work that it builds on merged first",
                self.base,
                files.join(", ")
            ))),
        }
    }

    /// Makes `branch` on the forge `commit`, if it is absent there or at one of `ours`. Safe to repeat.
    pub async fn push(
        &self,
        upstream: &Upstream,
        branch: &str,
        commit: &str,
        ours: &[String],
    ) -> Result<(), Fault> {
        let repo = self.repo().await?;
        repo.require(commit).await?;
        let forge = Connection::open(&repo, upstream)?;
        let there = forge.head(branch).await?;
        if there.as_deref() == Some(commit) {
            return Ok(());
        }
        if there.as_ref().is_some_and(|there| !ours.contains(there)) {
            return Err(Fault::refused(
                "its branch on the forge has someone else's commits, and Trantor never pushes over those",
            ));
        }
        let name = branch_ref(branch);
        let lease = format!("--force-with-lease={name}:{}", there.unwrap_or_default());
        let quietly = ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--no-signed"];
        let what = ["--recurse-submodules=no", &lease, "--", forge.url, &format!("{commit}:{name}")];
        forge.run(&[&quietly[..], &what].concat()).await.map(drop)
    }

    /// Whether the forge's `base` has lost what a request's one commit was built on. Merging the
    /// request would then bring that back, and no forge reports it.
    pub async fn has_lost_start(&self, upstream: &Upstream, base: &str, commit: &str) -> Result<bool, Fault> {
        let repo = self.repo().await?;
        repo.require(commit).await?;
        let forge = Connection::open(&repo, upstream)?;
        let head = match forge.head(base).await? {
            Some(head) if repo.has(&head).await? => head,
            _ => forge.fetch(base).await?,
        };
        Ok(!repo.contains(&head, &format!("{commit}^")).await?)
    }

    async fn fetch_base(&self, forge: &Connection<'_>) -> Result<String, Fault> {
        let start = forge.fetch(&self.base).await?;
        let own = self.base_commit(forge.repo).await?;
        match forge.repo.git.call(&["merge-base", &start, &own]).optional().await? {
            Some(_) => Ok(start),
            None => Err(Fault::refused(format!(
                "{} on the forge shares no history with yours; check the repository with `trantor forge`",
                self.base
            ))),
        }
    }
}

struct Connection<'a> {
    repo: &'a Repo,
    git: Git,
    url: &'a str,
}

impl<'a> Connection<'a> {
    fn open(repo: &'a Repo, Upstream { url, user, token }: &'a Upstream) -> Result<Self, Fault> {
        // The longest rewriting rule wins, so only one for this very address could beat ours below.
        let diverts = |(key, value): (&String, &String)| {
            (key.ends_with("insteadof") && value == url) || key.starts_with(&format!("remote.{url}."))
        };
        if repo.config.iter().any(diverts) {
            return Err(Fault::refused(format!(
                "your git configuration sends {url} elsewhere; remove that rule, which `git config --list` shows"
            )));
        }
        let credential = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{token}"));
        let header = format!("Authorization: Basic {credential}");
        let settings = [
            (format!("url.{url}.insteadOf"), url.as_str()),
            (format!("url.{url}.pushInsteadOf"), url),
            // An empty value drops those that the person's configuration gave before.
            ("credential.helper".to_owned(), ""),
            ("push.pushOption".to_owned(), ""),
            (format!("http.{url}.extraHeader"), ""),
            (format!("http.{url}.extraHeader"), &header),
            (format!("http.{url}.followRedirects"), "false"),
            (format!("http.{url}.lowSpeedLimit"), "1"),
            (format!("http.{url}.lowSpeedTime"), "120"),
            ("core.askPass".to_owned(), ""),
            ("core.alternateRefsCommand".to_owned(), "true"),
        ];
        let mut git = repo.git.clone().with_env("GIT_ALLOW_PROTOCOL", "http:https");
        git.env.remove("SSH_ASKPASS");
        for trace in ["GIT_TRACE2", "GIT_TRACE2_EVENT", "GIT_TRACE2_PERF"] {
            git.env.insert(trace.into(), "0".into());
        }
        git.env.insert("GIT_CONFIG_COUNT".into(), settings.len().to_string());
        for (index, (key, value)) in settings.into_iter().enumerate() {
            git.env.insert(format!("GIT_CONFIG_KEY_{index}"), key);
            git.env.insert(format!("GIT_CONFIG_VALUE_{index}"), value.to_owned());
        }
        Ok(Self { repo, git, url })
    }

    async fn run(&self, args: &[&str]) -> Result<String, Fault> {
        let output = self.git.call(args).patience(PATIENCE).output().await;
        let output = output.map_err(|error| Fault::new(FaultKind::Outage, error))?;
        if output.succeeded() { Ok(output.text()) } else { Err(fault_of(&output)) }
    }

    async fn head(&self, branch: &str) -> Result<Option<String>, Fault> {
        validate_branch(branch)?;
        let name = branch_ref(branch);
        let listed = self.run(&["ls-remote", "--heads", "--", self.url, &name]).await?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        Ok(refs.find(|(id, other)| *other == name && is_object_id(id)).map(|(id, _)| id.to_owned()))
    }

    /// Brings a branch's objects and writes no ref, so a git that is killed leaves no lock.
    async fn fetch(&self, branch: &str) -> Result<String, Fault> {
        let commit = self.head(branch).await?.ok_or_else(|| {
            Fault::refused(format!(
                "the forge has no branch {branch}; push it, or name another with `trantor init --base`"
            ))
        })?;
        let plainly = ["fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"];
        let what = ["--no-prune", "--no-write-commit-graph", "--", self.url, &branch_ref(branch)];
        self.run(&[&plainly[..], &what].concat()).await?;
        match self.repo.has(&commit).await? {
            true => Ok(commit),
            false => Err(Fault::new(FaultKind::Outage, format!("{branch} was rewritten during the fetch"))),
        }
    }
}

/// Git has one exit status for every failure, so its words tell them apart.
fn fault_of(output: &Output) -> Fault {
    let says = |words: &[&str]| words.iter().any(|word| output.stderr.contains(word));
    let said = text::abridged(&output.stderr.lines().collect::<Vec<_>>().join(" "), 600).replace('\n', " ");
    let porcelain = output.text();
    let rejection = porcelain.lines().filter_map(|line| line.strip_prefix("!\t")?.split_once('\t')).next();
    match rejection {
        Some((_, why)) if why.contains("rejected") => {
            Fault::refused(format!("the forge refused the push {why}: {said}"))
        }
        _ if says(&["could not read Username", "Authentication failed", "error: 401"]) => {
            Fault::new(FaultKind::Auth, "the forge does not accept the token for git; store a new one")
        }
        _ if says(&["error: 429", "HTTP 429"]) => {
            Fault::new(FaultKind::RateLimited(None), "the forge asks git to slow down")
        }
        _ if says(&["error: 30", "error: 403", "HTTP 403", "HTTP 413", "' not found"]) => Fault::refused(
            format!("the repository has moved, or the token may not use it so; check both: {said}"),
        ),
        _ => Fault::new(FaultKind::Outage, format!("git cannot reach the forge: {said}")),
    }
}
