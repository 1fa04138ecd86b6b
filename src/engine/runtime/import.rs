//! Reads an exported project, or the Node product's folder, for the core. It writes to neither.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Runtime, blocking};
use crate::core::{Arrival, ImportData, Report};
use trantor_model::node_bus::{Bus, without_lone_surrogates};
use trantor_model::*;
use trantor_providers::{Secrets, dotenv, looks_secret};

impl Runtime {
    pub(super) async fn import_project(&self, file: PathBuf, arrival: Arrival) -> Result<Whereabouts> {
        // The person may just have defined its seats.
        self.read_settings_again().await?;
        let exported = blocking(move || serde_json::from_value(json(&file)?).map_err(Error::failed)).await?;
        let rows = ImportData::ProjectRows { exported, arrival, receipt: uuid::Uuid::new_v4().to_string() };
        self.answer_to(Report::ImportData(Box::new(rows))).await
    }

    pub(super) async fn import_node_state(&self, from: PathBuf, client: Name) -> Result<view::Imported> {
        let secrets = self.secrets.clone();
        let (bus, report) = blocking(move || node_state(&from, &secrets)).await?;
        // Before the history is stored, so that the new keys are taken out of it.
        self.read_settings_again().await?;
        self.answer_to(Report::ImportData(Box::new(ImportData::NodeState { bus, client, report }))).await
    }
}

/// `None` if there is no such file.
fn text(path: &Path) -> Result<Option<String>> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(text::decode(&bytes).into_owned())),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::failed(format!("cannot read {}: {error}", path.display()))),
    }
}

fn json(path: &Path) -> Result<Value> {
    let Some(text) = text(path)? else { return Ok(Value::Null) };
    parse::json(&without_lone_surrogates(&text)).map_err(|error| {
        Error::failed(format!(
            "{} is not whole JSON ({error}), so nothing was stored; correct it, or stop what writes it, and try again",
            path.display()
        ))
    })
}

fn node_state(folder: &Path, secrets: &Secrets) -> Result<(Bus, view::Imported)> {
    let (state, profile) = (json(&folder.join("bus.json"))?, json(&folder.join("profile.json"))?);
    let keys = text(&folder.join(".env"))?;
    if !state.is_object() && profile.is_null() && keys.is_none() {
        return Err(Error::not_found(format!(
            "{} has no bus.json, profile.json or .env; name the Node product's folder with --from",
            folder.display()
        )));
    }
    let mut report = view::Imported::default();
    let bus = Bus::read(&state, &profile, &mut report);
    import_keys(&keys.unwrap_or_default(), secrets, &mut report)?;
    Ok((bus, report))
}

fn import_keys(env: &str, secrets: &Secrets, report: &mut view::Imported) -> Result<()> {
    let mut keys = std::collections::BTreeMap::new();
    for entry in dotenv::parse(env) {
        match entry.parsed {
            Ok(key) if !looks_secret(&key.name) => report.skip(1, &key.name, "a setting, not a key"),
            Ok(key) => drop(keys.insert(key.name, key.value)),
            Err(cause) => report.skip(1, &format!("line {} of .env", entry.line), cause),
        }
    }
    for (name, value) in keys {
        match secrets.own(&name)? {
            Some(ours) if ours == value => {}
            Some(_) => report.skip(1, &name, "it has another value here"),
            None => match secrets.set(&name, &value) {
                Ok(_) => report.keys += 1,
                Err(error) if error.kind == ErrorKind::Usage => {
                    report.skip(1, &name, "it has no usable value")
                }
                Err(error) => return Err(error),
            },
        }
    }
    let stubs = env.lines().filter_map(|line| line.strip_prefix('#')?.split_once("-> keychain"));
    for name in stubs.map(|(name, _)| name.trim()).filter(|name| dotenv::is_name(name)) {
        report.skip(1, name, "it is in the Node product's keychain; add it with `trantor secrets set`");
    }
    Ok(())
}
