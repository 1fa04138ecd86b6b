//! Clients and projects: finding, making, changing and archiving them.

use super::checkout::checkout_moved;
use crate::core::approvals;
use crate::core::prelude::*;

const DEFAULT_GATE_SECONDS: i64 = 20 * 60;

pub fn project_summary_for(actor: &Actor, project: &Project) -> view::Project {
    let pause = actor.shown(project.paused.clone());
    view::Project { paused: in_english(&pause), pause, ..project_summary(project) }
}

pub fn check_client_name(name: &Name) -> Result<()> {
    match name.is_assistants_client() {
        true => Err(Error::usage(format!("the name {name} is reserved; choose another"))),
        false => Ok(()),
    }
}

pub fn project_at(tx: &Tx, place: &Place) -> Result<Option<Project>> {
    let projects = tx.store.projects()?;
    let here = |project: &&Project| {
        place.checkout.as_ref() == Some(&project.root) || place.cwd.starts_with(tx.home.trees_of(&project.id))
    };
    if let Some(project) = projects.iter().filter(here).min_by_key(|project| project.archived) {
        return Ok(Some(project.clone()));
    }
    // The Node product names an unmarked checkout's project after its folder.
    let name = place.marker.as_deref().or_else(|| place.checkout.as_ref()?.file_name()?.to_str());
    let imported = projects.iter().find(|project| project.lacks_checkout() && name == Some(&*project.id));
    if let Some((project, root)) = imported.zip(place.checkout.clone()) {
        return Ok(Some(Project { root, ..project.clone() }));
    }
    // The marker also travels with a copy; only a checkout that has left its old place has moved.
    let marked = projects.into_iter().find(|project| place.marker.as_deref() == Some(&*project.id));
    match (marked, &place.checkout) {
        (Some(project), Some(checkout)) if !project.root.join(".git").exists() => {
            checkout_moved(tx, &project.id, checkout.clone()).map(Some)
        }
        _ => Ok(None),
    }
}

fn check_settings(tx: &Tx, settings: &ProjectSettings) -> Result<()> {
    settings.client.iter().try_for_each(check_client_name)?;
    if settings.gate_seconds == Some(0) {
        return Err(Error::usage("the gate's timeout must be at least one second"));
    }
    if settings
        .gate
        .iter()
        .chain(&settings.setup)
        .chain(&settings.preview)
        .any(|command| tx.store.redact(command) != **command)
    {
        return Err(Error::refused("the command holds a secret; put it under [gate] env in config.toml"));
    }
    Ok(())
}

pub fn init(
    tx: &mut Tx,
    actor: &Actor,
    settings: ProjectSettings,
    why: Option<String>,
) -> Result<Step<view::Project>> {
    if !actor.is_person() {
        return propose_settings(tx, actor, settings, why);
    }
    check_settings(tx, &settings)?;
    draft_project(tx, actor, settings)
}

pub fn propose_settings<A>(
    tx: &mut Tx,
    actor: &Actor,
    settings: ProjectSettings,
    why: Option<String>,
) -> Result<Step<A>> {
    check_settings(tx, &settings)?;
    let project = actor.project()?;
    if settings.client.as_ref().is_some_and(|client| *client != project.client) {
        return Err(Error::refused("only the person can say which client a project belongs to"));
    }
    approvals::propose(tx, actor, Action::Project { project: project.id.clone(), settings }, why)
}

pub fn draft_project(tx: &Tx, actor: &Actor, settings: ProjectSettings) -> Result<Step<view::Project>> {
    let mut draft = match &actor.project {
        Some(project) => reconfigurable(tx, project, &settings)?,
        None => new_project(tx, actor)?,
    };
    if let Some(place) = &actor.place {
        // A gate is given as the person would run it in this shell.
        let old = settings.gate.is_none().then_some(&*draft.env);
        draft.env = recordable(tx, old, place).into();
    }
    if actor.project.is_some() && draft.lacks_checkout() && !draft.root.exists() {
        return Err(Error::refused(format!(
            "{0} was imported and has no checkout yet; run `trantor project {0}` in its checkout",
            draft.id
        )));
    }
    errand(errands::Init { is_new: draft.lacks_checkout(), draft, settings })
}

fn reconfigurable(tx: &Tx, project: &Project, settings: &ProjectSettings) -> Result<Project> {
    let within = Within::Project(project.id.clone());
    let in_use = !tx.store.seats(&within)?.is_empty()
        || !tx.store.cards(&within, None, Some(1))?.items.is_empty()
        || !tx.store.goals(&within, Some(1))?.items.is_empty();
    if in_use && settings.client.as_ref().is_some_and(|client| *client != project.client) {
        return Err(Error::refused(format!(
            "{} has seats or cards under the client {}, and history never crosses clients; use a fresh clone",
            project.id, project.client
        )));
    }
    Ok(project.clone())
}

pub fn new_project(tx: &Tx, actor: &Actor) -> Result<Project> {
    let place = actor.place.as_ref().ok_or_else(|| {
        Error::refused("no project is chosen, and the current folder is gone or its name is not UTF-8")
    })?;
    let root = place.checkout.clone().unwrap_or_else(|| place.cwd.clone());
    let marked = place.marker.as_ref().and_then(|marker| marker.parse().ok());
    let stem = marked
        .unwrap_or_else(|| Name::slug(&root.file_name().unwrap_or_default().to_string_lossy(), "project"));
    let taken: Vec<_> = tx.store.projects()?.into_iter().map(|project| project.id).collect();
    let gate_folder = place.folder();
    Ok(Project { gate_folder, ..blank_project(tx, stem.first_free(|id| taken.contains(id)), root) })
}

pub fn blank_project(tx: &Tx, id: Name, root: std::path::PathBuf) -> Project {
    // Linked git worktrees share their branches, so each needs a landing branch of its own.
    let branch =
        if root.join(".git").is_file() { format!("trantor/landing-{id}") } else { "trantor/landing".into() };
    Project {
        id,
        client: Name::slug("", "default"),
        root,
        base: String::new(),
        default_base: String::new(),
        base_fixed: false,
        branch,
        gate: None,
        gate_folder: String::new(),
        provided: Vec::new(),
        first_run: None,
        setup: None,
        preview: None,
        gate_seconds: DEFAULT_GATE_SECONDS,
        gate_slots: GateSlots::default(),
        workers: false,
        env: Arc::default(),
        grants: Arc::default(),
        paused: None,
        red: false,
        archived: false,
        created_at: tx.now,
    }
}

pub fn ensure_client(tx: &Tx, id: &Name) -> Result<()> {
    if tx.store.find::<Client>(id)?.is_none() {
        tx.store.insert(Client {
            id: id.clone(),
            archived: false,
            stopped: None,
            duty: None,
            created_at: tx.now,
        })?;
    }
    Ok(())
}

/// Stores a new project, or applies `settings` to the stored one as it is by now.
pub fn save_project(tx: &mut Tx, draft: Project, settings: ProjectSettings) -> Result<Project> {
    let stored = tx.store.find::<Project>(&draft.id)?;
    let established = stored.clone().filter(|stored| !stored.lacks_checkout());
    let mut project =
        Project { env: draft.env.clone(), root: draft.root.clone(), ..established.unwrap_or(draft) };
    project.apply(&settings);
    if project.default_base.is_empty() {
        project.default_base = project.base.clone();
    }
    ensure_client(tx, &project.client)?;
    project.paused = None;
    match &stored {
        None => drop(tx.store.insert(project.clone())?),
        Some(stored) => {
            if (&stored.gate, &stored.setup, &stored.gate_folder, &stored.provided)
                != (&project.gate, &project.setup, &project.gate_folder, &project.provided)
            {
                (project.red, project.first_run) = (false, None);
                tx.memory().tried.remove(&project.id);
                tx.memory().green.remove(&project.id);
            }
            tx.store.save(&project)?;
        }
    }
    if stored.is_none_or(|stored| stored.sheet() != project.sheet()) {
        let text = format!("{}: {}", project.id, project.sheet().replace('\n', ", "));
        tx.log(tx.event(EventKind::ProjectChanged, text).in_project(&project))?;
    }
    Ok(project)
}

/// The project in scope, ready for new work, with the person's environment as of now.
pub fn working_project(tx: &Tx, actor: &Actor) -> Result<Project> {
    let project = actor.project()?;
    refuse_if_closed(tx, project).map(|()| project.clone())
}

pub fn refuse_if_closed(tx: &Tx, project: &Project) -> Result<()> {
    refuse_if_moving(tx, &project.id)?;
    if let Some(what) = archived_part(tx, &project.client, Some(&project.id))? {
        return Err(Error::refused(format!("{what} is archived; `trantor unarchive {what}` brings it back")));
    }
    Ok(())
}

pub fn record_environment(tx: &Tx, actor: &Actor, project: Project) -> Result<Project> {
    match actor.place.as_ref().filter(|place| actor.is_person() && place.env != *project.env) {
        Some(place) => tx.store.update(&project.id, |project: &mut Project| {
            project.env = recordable(tx, Some(&project.env), place).into()
        }),
        None => Ok(project),
    }
}

pub fn client_roots(tx: &Tx) -> Result<Vec<(Name, std::path::PathBuf)>> {
    Ok(tx.store.projects()?.into_iter().map(|project| (project.client, project.root)).collect())
}

fn recordable(tx: &Tx, old: Option<&Env>, place: &Place) -> Env {
    trantor_workspace::keep_toolchains(old.unwrap_or(&Env::new()), storable(tx, &place.env))
}

pub fn log_merge(tx: &mut Tx, project: &Name, base: &str, commit: &str) -> Result<()> {
    let project = tx.store.get::<Project>(project)?;
    let text = format!("{} merged into {base} at {commit:.10}", project.branch);
    tx.log(tx.event(EventKind::Merged, text).in_project(&project))
}
