//! Probes: the fixed operations through which an Infra seat reads a service's health.
//!
//! Only the person declares one. A seat gives a name and nothing else.

use crate::core::prelude::*;
use crate::core::views;

fn probe_view(probe: Probe, with_recipe: bool) -> view::roles::Probe {
    let Probe { client, name, recipe, .. } = probe;
    view::roles::Probe { client, name, about: recipe.about.clone(), recipe: with_recipe.then_some(recipe) }
}

fn check(recipe: &Recipe) -> Result<(), String> {
    if !(1..=Recipe::MAX_SECONDS).contains(&recipe.seconds) {
        return Err(format!("a probe may take from 1 to {} seconds", Recipe::MAX_SECONDS));
    }
    if recipe.about.chars().count() > 300 || recipe.about.contains(char::is_control) {
        return Err("a probe's description is one line of at most 300 characters".into());
    }
    let is_variable = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    if !recipe.secrets().iter().all(is_variable) {
        return Err("give the name of a secret, such as STATUS_TOKEN, and not its value".into());
    }
    match &recipe.target {
        ProbeTarget::Command { command, .. } => match command.first().map(String::as_str) {
            None | Some("") => Err("give a URL, or after `--` a program and its arguments".into()),
            Some(program) if program.contains('/') && !program.starts_with('/') => {
                Err(format!("a probe runs in no checkout, so give {program} as an absolute path"))
            }
            _ if command.iter().any(|word| word.contains('\0')) => Err("an argument holds a NUL byte".into()),
            _ => Ok(()),
        },
        ProbeTarget::Url { url, .. } => {
            let rest = ["https://", "http://"].iter().find_map(|scheme| url.strip_prefix(scheme));
            let host = rest.and_then(|rest| rest.split(['/', '?', '#']).next()).unwrap_or_default();
            match host.is_empty() || host.contains('@') || !url.chars().all(|c| c.is_ascii_graphic()) {
                // Not quoted: it may hold a password.
                true => Err("give a URL such as https://example.com/health, with no password in it".into()),
                false => Ok(()),
            }
        }
    }
}

fn client_of_probe(tx: &Tx, actor: &Actor, named: Option<Name>) -> Result<Name> {
    let Some(named) = named else { return actor.client().cloned() };
    let clients = views::list_clients(tx, actor, true)?.items;
    clients.into_iter().map(|client| client.id).find(|id| *id == named).ok_or_else(|| {
        Error::not_found(format!("there is no client {:?}; `trantor clients` lists them", &*named))
    })
}

pub fn add_probe(
    tx: &Tx,
    actor: &Actor,
    client: Option<Name>,
    name: Name,
    recipe: Recipe,
) -> Result<view::roles::Probe> {
    if tx.holds_secret(&recipe)? {
        return Err(Error::refused("the probe holds a secret; give its name with --key or --token"));
    }
    check(&recipe).map_err(Error::usage)?;
    let client = client_of_probe(tx, actor, client)?;
    let probe = Probe { id: 0, client, name, recipe, env: persons_env(tx, actor)? };
    if let Some(old) = find_probe(tx, &probe.client, &probe.name)? {
        tx.store.delete::<Probe>(&old.id)?;
    }
    Ok(probe_view(tx.store.insert(probe)?, true))
}

pub fn remove_probe(tx: &Tx, actor: &Actor, client: Option<Name>, name: &str) -> Result<Step<view::Done>> {
    let gone = named_probe(tx, actor, client, name)?;
    tx.store.delete::<Probe>(&gone.id)?;
    done(format!("The probe {name} of {} is removed.", gone.client))
}

fn find_probe(tx: &Tx, client: &Name, name: &str) -> Result<Option<Probe>> {
    Ok(tx.store.all::<Probe>()?.into_iter().find(|probe| probe.client == *client && *probe.name == *name))
}

fn named_probe(tx: &Tx, actor: &Actor, client: Option<Name>, name: &str) -> Result<Probe> {
    let client = client_of_probe(tx, actor, client)?;
    find_probe(tx, &client, name)?.ok_or_else(|| {
        let name = text::headline(name, 80);
        Error::not_found(format!("{client} has no probe {name:?}; `trantor probe list` shows them"))
    })
}

pub fn list_probes(tx: &Tx, actor: &Actor) -> Result<Vec<view::roles::Probe>> {
    let client = actor.seat.as_ref().map(|seat| &seat.client);
    let client = client.or(actor.project.as_ref().filter(|_| actor.named).map(|project| &project.client));
    let probes =
        tx.store.all::<Probe>()?.into_iter().filter(|probe| client.is_none_or(|own| *own == probe.client));
    Ok(probes.map(|probe| probe_view(probe, actor.is_person())).collect())
}

pub(super) fn all_probes(tx: &Tx) -> Result<Vec<view::roles::Probe>> {
    Ok(tx.store.all::<Probe>()?.into_iter().map(|probe| probe_view(probe, true)).collect())
}

pub fn run_probe(
    tx: &Tx,
    actor: &Actor,
    client: Option<Name>,
    name: &str,
) -> Result<Step<view::roles::Reading>> {
    let probe = named_probe(tx, actor, client, name)?;
    if tx.killed {
        return Err(Error::refused(Wait::Killed));
    }
    errand(errands::RunProbe { probe })
}
