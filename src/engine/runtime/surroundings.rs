//! What a seat or a gate is given: its environment, its keys and where it may write.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Runtime, blocking, lock};
use crate::config::{Config, Profile};
use crate::engine::core::{Order, Report};
use crate::home::Home;
use crate::model::*;
use crate::providers::{Redactor, Secrets, looks_secret};
use crate::seats::{self, Agent, Job, TurnSpec};
use crate::term::{Owner, Sandbox};
use crate::workspace::{Workspace, port_env};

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

/// Makes the folders that the runtime expects, and points `bin/trantor` at this program.
pub fn furnish(home: &Home, program: &Path) -> io::Result<()> {
    for folder in [home.bin(), home.temporary(), home.worktrees(), home.transcripts(), home.locks()] {
        std::fs::create_dir_all(folder)?;
    }
    // The home may lie inside a checkout, where `git add -A` would stage the secrets.
    let ignore = home.root().join(".gitignore");
    if !ignore.exists() {
        let _ = std::fs::write(ignore, "*\n");
    }
    let link = home.bin().join("trantor");
    if std::fs::read_link(&link).is_ok_and(|target| target == program) {
        return Ok(());
    }
    let _ = std::fs::remove_file(&link);
    std::os::unix::fs::symlink(program, link)
}

/// `config.toml`, and a redactor for every secret value that this installation knows.
pub fn read_settings(home: &Home, secrets: &Secrets) -> Result<(Arc<Config>, Redactor)> {
    let config = Config::read(&home.config())?.with_providers(&home.providers())?;
    let configured = config.seats.values().flat_map(|profile| &profile.env).chain(&config.gate.env);
    let own = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let named = configured.map(|(name, value)| (name.clone(), value.clone())).chain(own);
    // A variable such as SSH_KEY_FILE holds a path, which must stay readable in messages.
    let values =
        named.filter(|(name, value)| looks_secret(name) && !value.starts_with('/')).map(|(_, value)| value);
    let redactor = Redactor::new(values.chain(secrets.values()));
    Ok((Arc::new(config), redactor))
}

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
    (env, Sandbox { writable, protected, hidden, alone: None })
}

/// Gives a seat its own scratch folder. The others stay hidden: they hold sessions and settings.
fn open_scratch(home: &Home, sandbox: &mut Sandbox, own: &Path) {
    sandbox.hidden.retain(|path| *path != home.scratches());
    sandbox.alone = Some(own.to_owned());
    sandbox.writable.push(own.to_owned());
}

/// A folder that the person named is writable even if it is protected by default, unless it is Trantor's own.
fn grant(home: &Home, sandbox: &mut Sandbox, folders: impl Iterator<Item = PathBuf>) {
    for folder in folders {
        sandbox.protected.retain(|protected| *protected != folder || protected == home.root());
        sandbox.writable.push(folder);
    }
}

/// Makes `trantor` mean this program and this home.
pub fn with_trantor(home: &Home, mut env: Env) -> Env {
    let path = env.get("PATH").map_or("/usr/local/bin:/usr/bin:/bin", String::as_str);
    env.insert("PATH".into(), format!("{}:{path}", home.bin().display()));
    env.insert("TRANTOR_HOME".into(), home.root().display().to_string());
    env
}

impl Runtime {
    pub fn config(&self) -> Arc<Config> {
        lock(&self.config).clone()
    }

    pub(super) async fn read_settings_again(&self) -> Result<()> {
        let (home, secrets) = (self.home.clone(), self.secrets.clone());
        let (config, redactor) = blocking(move || read_settings(&home, &secrets)).await?;
        (*lock(&self.config), *lock(&self.redactor)) = (config.clone(), redactor.clone());
        self.report(Report::Configured { config, redactor }).await.map(drop)
    }

    pub(super) fn workspace(&self, project: &Project) -> Workspace {
        let (env, mut sandbox) = confinement(&self.home, &self.secrets, &project.env);
        sandbox.protected.push(project.root.clone());
        Workspace {
            launcher: self.launcher.clone(),
            root: project.root.clone(),
            base: project.base.clone(),
            landing: project.branch.clone(),
            trees: self.home.trees_of(&project.id),
            locks: self.home.locks(),
            env,
            sandbox: Some(sandbox),
            foundation: project.foundation.clone(),
        }
    }

    /// For running the project's own tests: the gate, its set-up and the preflight.
    pub(super) fn test_workspace(&self, project: &Project) -> Workspace {
        let (mut workspace, config) = (self.workspace(project), self.config());
        if let Some(sandbox) = &mut workspace.sandbox {
            grant(&self.home, sandbox, expanded(&config.gate.writable, &workspace.env));
        }
        workspace.env.extend(config.gate.env.clone());
        workspace
    }

    /// What sits in a seat, and `env` with the profile's variables and, of all the secrets, only its own.
    pub(super) async fn agent(
        &self,
        profile: &Profile,
        model: Option<String>,
        mut env: Env,
    ) -> Result<(Agent, Env)> {
        let agent = Agent {
            program: profile.program.clone(),
            command: profile.command.clone(),
            provider: self.config().provider_of(profile, model.as_deref()),
            model: model.or_else(|| profile.model.clone()),
            tools: profile.tools,
            window: profile.window.map(|tokens| tokens.get().into()),
            output_cap: profile.output_cap.map(|tokens| tokens.get().into()),
            driver: profile.driver(),
        };
        env.extend(profile.env.clone());
        for name in profile.keys.clone() {
            let value = self.secret(&name).await?.ok_or_else(|| {
                Error::failed(format!(
                    "its key {name} is not stored; pipe it to `trantor secrets set {name}`"
                ))
            })?;
            // The key may have been put in a file since the secrets were last read.
            if lock(&self.redactor).redact(&value) == value {
                self.read_settings_again().await?;
            }
            env.insert(name, value);
        }
        self.add_provider_key(&mut env, &agent).await?;
        Ok((agent, with_trantor(&self.home, env)))
    }

    /// Readies the seat's worktree and says how to run the seat in it.
    pub(super) async fn turn_spec(&self, order: &Order, owner: Owner) -> Result<TurnSpec> {
        let (seat, scratch) = (&order.seat, self.home.scratch(order.seat.id));
        std::fs::create_dir_all(&scratch)
            .map_err(|error| Error::failed(format!("cannot make {}: {error}", scratch.display())))?;
        let mut prompt = order.prompt.clone();
        let (cwd, lock, env, sandbox) = match &order.project {
            Some(project) => {
                let (workspace, name) = (self.workspace(project), seat.address.name());
                let prepared = workspace.prepare(name, order.work).await?;
                if let Some(branch) = prepared.rescue {
                    self.report(Report::Rescued { seat: seat.id, branch }).await?;
                }
                if !prepared.conflicts.is_empty() {
                    prompt += &format!(
                        "\nA merge is begun in your worktree, with conflicts in: {:?}\n",
                        prepared.conflicts
                    );
                }
                let mut env = workspace.env.clone();
                env.extend(port_env(&workspace.locks, &prepared.path)?);
                crate::workspace::prefer_own_sources(&mut env, &project.root, &prepared.path);
                (prepared.path, workspace.seat_lock(name), env, workspace.seat_sandbox(name))
            }
            None => {
                let (env, sandbox) = confinement(&self.home, &self.secrets, &order.env);
                (
                    scratch.clone(),
                    self.home.locks().join(format!("{}.lock", seat.address)),
                    env,
                    Some(sandbox),
                )
            }
        };
        let (agent, mut env) = self.agent(&order.profile, seat.model.clone(), env).await?;
        env.insert("TRANTOR_SEAT".into(), seat.address.to_string());
        env.extend(order.card.map(|card| ("TRANTOR_CARD".to_owned(), card.to_string())));
        let sandbox = sandbox.map(|mut sandbox| {
            open_scratch(&self.home, &mut sandbox, &scratch);
            sandbox.writable.extend(seats::session_folders(&agent, &env));
            for other in &order.neighbours {
                sandbox.protected.push(other.root.clone());
                sandbox.hidden.extend((other.client != seat.client).then(|| self.home.trees_of(&other.id)));
            }
            grant(&self.home, &mut sandbox, expanded(&order.profile.writable, &env));
            sandbox
        });
        Ok(TurnSpec {
            job: Job {
                agent,
                instructions: order.instructions.clone(),
                prompt,
                story: order.story.clone(),
                session: seat.session.clone(),
                disk: seat.role.disk(),
                needs_tools: seat.role.needs_tools(),
                budget: order.budget.clone(),
            },
            cwd,
            env,
            relay: self.home.bin().join("trantor"),
            scratch,
            owner,
            lock,
            sandbox,
            pane: self.pane(seat.id),
        })
    }
}
