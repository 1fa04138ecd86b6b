//! OpenCode's sign-in: of the person's providers, only the one that the seat's model is on.

use std::io::Write;

use serde_json::{Map, Value};

use super::Lease;
use crate::model::Driver;
use crate::providers::Redactor;
use crate::seats::own_home::Folder;
use crate::seats::{Agent, Env, TurnSpec, servers, setup};

/// Keys whose names are not the provider's followed by `_API_KEY`.
const KEYS: &[(&str, &str)] = &[
    ("google", "GEMINI_API_KEY"),
    ("google", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ("moonshotai", "MOONSHOT_API_KEY"),
    ("togetherai", "TOGETHER_API_KEY"),
    ("zai", "ZHIPU_API_KEY"),
    ("zai-coding-plan", "ZHIPU_API_KEY"),
];

/// That of the seat's model, else of the person's default or latest one.
pub fn provider(agent: &Agent, env: &Env, settings: &Value) -> Option<String> {
    let model = agent.model.as_deref().or(settings["model"].as_str());
    let named = agent
        .provider
        .as_ref()
        .map(|provider| &*provider.name)
        .or(model.and_then(|model| model.split('/').next()));
    named.map(str::to_owned).or_else(|| {
        let state = setup::folder(env, "XDG_STATE_HOME", ".local/state")?.join("opencode/model.json");
        Some(setup::read(&state)["recent"][0]["providerID"].as_str()?.to_owned())
    })
}

/// The sign-ins that a seat may use: all of them while it is not known which OpenCode will pick.
pub fn stored(agent: &Agent, env: &Env, settings: &Value) -> Map<String, Value> {
    let all = setup::opencode_data(env).map(|data| setup::read(&data.join("auth.json"))).unwrap_or_default();
    let wanted = provider(agent, env, settings);
    // An entry of the kind `wellknown` brings an organisation's settings.
    let is_wanted = |(name, entry): &(&String, &Value)| {
        wanted.as_ref().is_none_or(|wanted| wanted == *name) || entry["type"] == "wellknown"
    };
    setup::fields(&all).filter(is_wanted).map(|(name, entry)| (name.clone(), entry.clone())).collect()
}

/// The variables that sign the seat's provider in. A stored sign-in comes before a key in the shell.
pub fn variables(agent: &Agent, env: &Env, settings: &Value) -> Vec<String> {
    let Some(provider) = provider(agent, env, settings) else { return Vec::new() };
    let mut names = servers::variables(&settings["provider"][&provider]);
    // A provider that the person added to Trantor may have a usual name and another endpoint.
    let is_usual = agent.provider.as_ref().is_none_or(|known| known.is_stock());
    if is_usual && !stored(agent, env, settings).contains_key(&provider) {
        names.push(format!("{}_API_KEY", provider.to_ascii_uppercase().replace(['-', '.'], "_")));
        names.extend(KEYS.iter().filter(|(name, _)| *name == provider).map(|(_, key)| (*key).to_owned()));
    }
    names
}

pub(super) fn lend(spec: &TurnSpec, settings: &Value, lease: &mut Lease) {
    let stored = stored(&spec.job.agent, &spec.env, settings);
    let secrets = stored.values().flat_map(|entry| ["key", "access", "refresh"].map(|name| &entry[name]));
    secrets.filter_map(Value::as_str).for_each(Redactor::also_hide);
    lease.files.push(("auth.json", Value::Object(stored).to_string()));
}

/// OpenCode renews a token only while it calls a model, so the seat's does. This gives the person the new
/// tokens of an entry that was lent, and nothing else that the seat wrote.
pub(super) fn take_back(spec: &TurnSpec, home: &Folder) {
    let Some(data) = setup::opencode_data(&spec.env).filter(|_| spec.job.agent.driver == Driver::OpenCode)
    else {
        return;
    };
    let settings = setup::settings(Driver::OpenCode, &spec.env).unwrap_or_default();
    let (path, lent) = (data.join("auth.json"), stored(&spec.job.agent, &spec.env, &settings));
    let mut theirs = setup::read(&path);
    let seats: Value = serde_json::from_str(&home.read("auth.json")).unwrap_or_default();
    let mut changed = false;
    for (name, entry) in
        theirs.as_object_mut().into_iter().flatten().filter(|(name, _)| lent.contains_key(*name))
    {
        let renewed = &seats[name];
        let has_tokens = renewed["access"].is_string() && renewed["refresh"].is_string();
        if entry["type"] == "oauth" && has_tokens && renewed["expires"].as_u64() > entry["expires"].as_u64() {
            ["access", "refresh", "expires"].iter().for_each(|field| entry[field] = renewed[field].clone());
            changed = true;
        }
    }
    let write = || -> std::io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&data)?;
        file.write_all(theirs.to_string().as_bytes())?;
        Ok(file.persist(path.canonicalize()?).map(drop)?)
    };
    if changed && let Err(error) = write() {
        tracing::warn!(%error, "OpenCode's renewed sign-in was not saved");
    }
}
