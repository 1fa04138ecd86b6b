//! A backup is a private folder with the database and the settings. It appears whole or not at all.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::client;
use crate::file_error::unusable;
use crate::local_git::refs;
use trantor_engine::Switch;
use trantor_model::*;
use trantor_store::Store;
use trantor_system::home::Home;

const DATABASE: &str = "trantor.db";

fn settings(home: &Home) -> [(&'static str, PathBuf); 2] {
    [("config.toml", home.config()), ("providers.json", home.providers())]
}

fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(unusable(path))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::copy(from, to).map_err(unusable(from))?;
    sync(to)
}

fn draft_in(parent: &Path) -> Result<tempfile::TempDir> {
    fs::create_dir_all(parent).map_err(unusable(parent))?;
    let mut private = tempfile::Builder::new();
    private.permissions(Permissions::from_mode(0o700)).tempdir_in(parent).map_err(unusable(parent))
}

/// The sandbox already hides the files from a seat. This only gives it a clear error.
fn refuse_seats() -> Result<()> {
    if client::inside_seat() { Err(Error::refused("only the person can back up or restore")) } else { Ok(()) }
}

/// Backs up into the new folder `to`, or else into one in the home. The application may be running.
pub fn back_up(home: &Home, to: Option<&Path>) -> Result<PathBuf> {
    refuse_seats()?;
    if !home.database().exists() {
        return Err(Error::not_found(format!("{} has no database to back up yet", home.root().display())));
    }
    keep(home, to, |copy| Store::read_only(&home.database())?.copy_to(copy))
}

fn keep(home: &Home, to: Option<&Path>, database: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let stamp = Time::from(std::time::SystemTime::now()).to_string().replace(':', "");
    let folder = to.map_or_else(|| home.state().join("backups").join(stamp), Path::to_owned);
    let folder = std::path::absolute(folder).map_err(Error::usage)?;
    let parent = folder.parent().filter(|_| folder.symlink_metadata().is_err());
    let parent =
        parent.ok_or_else(|| Error::refused(format!("{} exists; name a new folder", folder.display())))?;
    let draft = draft_in(parent)?;
    database(&draft.path().join(DATABASE))?;
    sync(&draft.path().join(DATABASE))?;
    for (name, file) in settings(home).iter().filter(|(_, file)| file.exists()) {
        copy(file, &draft.path().join(name))?;
    }
    sync(draft.path())?;
    fs::rename(draft.path(), &folder).map_err(unusable(&folder))?;
    sync(parent)?;
    Ok(folder)
}

/// Leaves the application stopped and the kill switch pulled. Returns where the replaced state is.
pub fn restore(home: &Home, backup: &Path) -> Result<Option<PathBuf>> {
    refuse_seats()?;
    let home = &home.create()?;
    let draft = draft_in(&home.state())?;
    let staged = draft.path().join(DATABASE);
    let restored = Store::read_only(&backup.join(DATABASE))
        .and_then(|store| store.copy_to(&staged))
        .and_then(|()| Store::open(&staged))
        .map_err(|error| {
            Error::failed(format!(
                "{} is no usable backup, so nothing was changed: {error}",
                backup.display()
            ))
        })?;

    let _no_start = client::quit_and_keep_down(home)?;
    let _elected = lock_application(home)?;
    let replaced = home.database().exists().then(|| keep_replaced(home)).transpose()?;
    reconcile(&restored, Store::read_only(&home.database()).and_then(Store::in_current_format).ok())?;
    drop(restored);
    sync(&staged)?;

    let state = home.state();
    let switch = Switch::open(state.clone()).map_err(unusable(&state))?;
    switch.set(true).and_then(|()| switch.sync()).map_err(unusable(&state))?;
    let index = state.join("index");
    if index.exists() {
        fs::remove_dir_all(&index).map_err(unusable(&index))?;
    }
    for log in logs_of(&home.database()).iter().filter(|log| log.exists()) {
        fs::remove_file(log).map_err(unusable(log))?;
    }
    fs::rename(&staged, home.database()).map_err(unusable(&state))?;
    for (name, file) in settings(home).iter().filter(|(name, _)| backup.join(name).exists()) {
        copy(&backup.join(name), &draft.path().join(name))?;
        fs::rename(draft.path().join(name), file).map_err(unusable(file))?;
    }
    sync(&state).map(|()| replaced)
}

fn logs_of(database: &Path) -> [PathBuf; 2] {
    ["db-wal", "db-shm"].map(|extension| database.with_extension(extension))
}

fn lock_application(home: &Home) -> Result<File> {
    let file = File::options().create(true).append(true).open(home.state().join("application.lock"));
    file.and_then(|file| Ok(file.try_lock().map(|()| file)?)).map_err(|error| {
        Error::failed(format!(
            "cannot take application.lock, so nothing was changed: {error}; stop the service, if there is one"
        ))
    })
}

/// A database too damaged to be read is kept byte for byte.
fn keep_replaced(home: &Home) -> Result<PathBuf> {
    back_up(home, None).or_else(|_| {
        keep(home, None, |kept| {
            let ([log, _], [kept_log, _]) = (logs_of(&home.database()), logs_of(kept));
            if log.exists() {
                copy(&log, &kept_log)?;
            }
            copy(&home.database(), kept)
        })
    })
}

/// Updates the restored database with outside changes since the backup, which a restore cannot undo.
fn reconcile(restored: &Store, current: Option<Store>) -> Result<()> {
    restored.forget_sessions()?;
    let last_card = current.as_ref().and_then(|store| store.last_card_number().ok());
    restored.reserve_card_numbers(last_card.unwrap_or(0))?;
    let mut moves = current.and_then(|store| store.project_moves().ok()).unwrap_or_default();
    for project in restored.projects()? {
        let branches = refs(&project.root, "refs/heads/trantor/card/").unwrap_or_default();
        restored
            .reserve_card_numbers(branches.iter().filter_map(|(id, _)| id.parse().ok()).max().unwrap_or(0))?;
        if let Some(gone) =
            moves.remove(&project.id).filter(|project_move| project_move.stage == MoveStage::Left)
        {
            restored.set_project_move(&project.id, Some(gone))?;
            restored.save(&Project { archived: true, ..project })?;
        }
    }
    Ok(())
}
