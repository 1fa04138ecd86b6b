//! Adding providers, listing their models, and settling which model a seat runs.
//!
//! A listing that fails blocks nothing: what was known before stands, and the failure becomes a note.

use std::time::SystemTime;

use super::errands::done;
use super::{Runtime, blocking};
use crate::core::{Report, SeatSpec};
use trantor_model::*;
use trantor_providers::{Model, Provider, is_model_id, list_models, read_providers, write_providers};
use trantor_seats::Agent;

fn unknown(name: &str) -> Error {
    Error::not_found(format!("there is no provider {name:?}; `trantor provider add` adds one"))
}

impl Runtime {
    pub(super) async fn remove_provider(&self, name: Name) -> Result<view::Done> {
        self.read_settings_again().await?;
        let config = self.config();
        let added = config.added_providers.iter().find(|provider| provider.name == name);
        let key = added.ok_or_else(|| unknown(&name))?.key_name.as_ref();
        self.edit_providers(|all| all.retain(|provider| provider.name != name)).await?;
        let kept = key.map(|key| format!(" Its key stays stored as {key}.")).unwrap_or_default();
        done(format!("{name} is removed.{kept}"))
    }

    pub(super) async fn list_providers(&self) -> Result<view::Items<view::Provider>> {
        self.read_settings_again().await?;
        let mut items = Vec::new();
        for provider in self.config().providers() {
            let ready = self.is_ready(&provider).await?;
            let Provider { name, dialect, base_url, key_name: key, plan, models } = provider;
            items.push(view::Provider { name, dialect, base_url, key, plan, ready, models: models.len() });
        }
        Ok(view::Items::whole(items))
    }

    pub(super) async fn list_models(&self, provider: Option<String>, env: Env) -> Result<view::Models> {
        self.read_settings_again().await?;
        let providers = match provider {
            Some(name) => vec![self.config().provider(&name).ok_or_else(|| unknown(&name))?],
            None => self.ready_providers().await?,
        };
        let mut all = view::Models { items: Vec::new(), truncated: false, notes: Vec::new() };
        for provider in providers {
            let (models, note) = self.live_models(provider, &env).await?;
            all.items.extend(models);
            all.notes.extend(note);
        }
        Ok(all)
    }

    pub(super) async fn add_provider(&self, settings: ProviderSettings, env: &Env) -> Result<String> {
        let (name, key) = (settings.name.clone(), settings.key.clone());
        let earlier = self.config().provider(&name);
        let mut provider = with_settings(earlier.unwrap_or_else(|| Provider::new(name.clone())), settings)?;
        let key_name = provider.key_name.clone().unwrap_or_else(|| usual_key_name(&name));
        if let Some(key) = key {
            let (secrets, key_name) = (self.secrets.clone(), key_name.clone());
            blocking(move || secrets.set(&key_name, key.trim())).await?;
        }
        if self.secret(&key_name).await?.is_some() {
            provider.key_name = Some(key_name);
        }
        self.edit_providers(|all| {
            all.retain(|other| other.name != name);
            all.push(provider.clone());
        })
        .await?;
        let key = provider.key_name.as_ref().map_or("no key".to_owned(), |key| format!("the key {key}"));
        let (models, note) = self.live_models(provider, env).await?;
        let added =
            format!("{name} is added, with {key} and {} models. `trantor up {name}` seats it.", models.len());
        Ok(note.into_iter().fold(added, |text, note| format!("{text}\n{note}")))
    }

    async fn edit_providers(&self, edit: impl FnOnce(&mut Vec<Provider>)) -> Result<()> {
        let _alone = self.editing_providers.lock().await;
        let path = self.home.providers();
        let mut all = read_providers(&path)?;
        edit(&mut all);
        blocking(move || write_providers(&path, &all)).await?;
        self.read_settings_again().await
    }

    pub(super) async fn secret(&self, name: &str) -> Result<Option<String>> {
        let (secrets, name) = (self.secrets.clone(), name.to_owned());
        blocking(move || secrets.get(&name)).await
    }

    async fn is_ready(&self, provider: &Provider) -> Result<bool> {
        match &provider.key_name {
            Some(name) => Ok(self.secret(name).await?.is_some()),
            None => Ok(true),
        }
    }

    pub(super) async fn ready_providers(&self) -> Result<Vec<Provider>> {
        let mut ready = Vec::new();
        for provider in self.config().providers() {
            if self.is_ready(&provider).await? {
                ready.push(provider);
            }
        }
        Ok(ready)
    }

    /// Asks the provider, keeps its answer, and says why if there was none.
    async fn live_models(
        &self,
        mut provider: Provider,
        env: &Env,
    ) -> Result<(Vec<view::Model>, Option<String>)> {
        let note = match self.listing(&provider, env.clone()).await {
            Ok(listed) => {
                let is_added = self.config().added_providers.iter().any(|added| added.name == provider.name);
                provider.learn(listed.clone());
                self.edit_providers(|all| match all.iter_mut().find(|added| added.name == provider.name) {
                    Some(added) => added.learn(listed),
                    None => all.extend((!is_added).then(|| provider.clone())),
                })
                .await?;
                None
            }
            Err(error) => Some(format!("No list of models was had: {error}")),
        };
        Ok((self.answer_to(Report::Models { provider }).await?, note))
    }

    /// The provider's own list. OpenCode's catalog adds the prices that it lacks, or stands in for it.
    async fn listing(&self, provider: &Provider, mut env: Env) -> Result<Vec<Model>> {
        let agent = Agent { provider: Some(provider.clone()), ..Agent::new(Driver::OpenCode) };
        self.add_provider_key(&mut env, &agent).await?;
        let (asked, now) = (provider.clone(), SystemTime::now().into());
        let listed =
            match provider.key_name.as_ref().map(|name| env.get(name).cloned().ok_or(name)).transpose() {
                Ok(key) => {
                    blocking(move || {
                        list_models(&asked, key.as_deref(), now).map_err(|error| Error::failed(error.reason))
                    })
                    .await
                }
                Err(name) => Err(missing_key(provider, name)),
            };
        let is_priced = |model: &Model| model.price.is_some() || provider.price(&model.id).is_some();
        let has_prices = listed.as_ref().is_ok_and(|models| {
            models.iter().any(|model| model.price.is_some()) || models.iter().all(is_priced)
        });
        if has_prices || !provider.is_stock() {
            return listed;
        }
        let catalog =
            trantor_seats::catalog(&self.launcher, &agent, &self.home.empty_folder(), &env, now).await;
        let described =
            |model: Model| catalog.iter().find(|known| known.id == model.id).cloned().unwrap_or(model);
        match listed {
            Ok(listed) => Ok(listed.into_iter().map(described).collect()),
            Err(error)
                if catalog.is_empty() || !provider.models.is_empty() && provider.base_url.is_some() =>
            {
                Err(error)
            }
            Err(_) => Ok(catalog),
        }
    }

    /// A provider's key reaches only a seat whose model is that provider's.
    pub(super) async fn add_provider_key(&self, env: &mut Env, agent: &Agent) -> Result<()> {
        let Some(provider) = &agent.provider else { return Ok(()) };
        let Some(name) = provider.key_name.as_ref().filter(|name| !env.contains_key(*name)) else {
            return Ok(());
        };
        match self.secret(name).await? {
            Some(key) => drop(env.insert(name.clone(), key)),
            // OpenCode may be signed in to it.
            None if agent.driver == Driver::OpenCode && provider.is_stock() => {}
            None => return Err(missing_key(provider, name)),
        }
        Ok(())
    }

    /// Turns what followed the seat's name into a model: a provider's name, or none, asks for a pick.
    pub(super) async fn settle_model(&self, spec: &mut SeatSpec, env: &Env) -> Result<()> {
        let config = self.config();
        let Some((_, profile)) = config.profile(&spec.name) else { return Ok(()) };
        let routed = profile.driver().is_routed();
        let named = spec.model.as_deref().filter(|_| routed || spec.difficulty.is_some());
        let named = named.and_then(|name| config.provider(name));
        let picks = named.is_some() || spec.model.is_none() && spec.difficulty.is_some();
        spec.model = spec.model.take().or(spec.last_model.take()).map(|model| profile.qualified(&model));
        let provider = named.or_else(|| config.provider_of(&profile, spec.model.as_deref()));
        let model = spec.model.as_ref().or(profile.model.as_ref());
        let provider = match (provider, model) {
            (Some(provider), _) if picks || model.is_none() => provider,
            // For its price, without which a paid model is refused.
            (Some(provider), _) if provider.models.is_empty() => {
                return self.live_models(provider, env).await.map(drop);
            }
            (None, _) if picks => {
                let name = &spec.name;
                return Err(Error::usage(format!(
                    "--difficulty picks from a provider; write {name}:PROVIDER"
                )));
            }
            (None, Some(model)) if routed && !model.contains('/') => return Err(unknown(model)),
            _ => return Ok(()),
        };
        if let Some(own) = profile.provider.as_ref().filter(|own| **own != provider.name) {
            return Err(Error::usage(format!("{} is a seat on {own}, not on {}", spec.name, provider.name)));
        }
        let difficulty = spec.difficulty.unwrap_or(Difficulty::Medium);
        let (models, note) = self.live_models(provider.clone(), env).await?;
        let picked =
            models.into_iter().find(|model| model.picked_for.contains(&difficulty)).ok_or_else(|| {
                let (seat, name, note) = (&spec.name, &provider.name, note.unwrap_or_default());
                Error::refused(
                    format!("{name} has no known model to pick; name one, as in {seat}:{name}/MODEL. {note}")
                        .trim_end(),
                )
            })?;
        spec.model = Some(if routed { provider.qualified(&picked.id) } else { picked.id });
        Ok(())
    }
}

fn missing_key(provider: &Provider, key_name: &str) -> Error {
    Error::failed(format!(
        "its key {key_name} is not stored; run `trantor provider add {} --key -`",
        provider.name
    ))
}

fn usual_key_name(provider: &Name) -> String {
    let lead = if provider.starts_with(|c: char| c.is_ascii_digit()) { "_" } else { "" };
    format!("{lead}{}_API_KEY", provider.to_ascii_uppercase().replace(['-', '.'], "_"))
}

/// What is not given stays as it was.
fn with_settings(mut provider: Provider, settings: ProviderSettings) -> Result<Provider> {
    let ProviderSettings { name, key, plan, base_url, dialect, models } = settings;
    if Address::RESERVED.contains(&&*name) {
        return Err(Error::usage(format!("the name {name} is reserved; choose another")));
    }
    let is_key =
        |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_graphic() && c != '"' && c != '\\');
    if key.is_some_and(|key| !is_key(key.trim())) {
        return Err(Error::usage("a key is one word of ASCII, with no quotes; check what was pasted"));
    }
    if let Some(url) = base_url {
        let host = ["https://", "http://"].iter().find_map(|scheme| url.strip_prefix(scheme));
        let is_plain = |host: &str| host.chars().all(|c| c.is_ascii_graphic() && !"@?#{}".contains(c));
        if !host.is_some_and(|host| !host.is_empty() && !host.starts_with('/') && is_plain(host)) {
            // Not quoted: it may hold a password.
            return Err(Error::usage(
                "--base-url takes a URL such as https://api.example.com/v1, with no key in it",
            ));
        }
        let url = Some(url.trim_end_matches('/').to_owned());
        if provider.base_url != url {
            // What the old endpoint listed, its prices above all, says nothing of the new one.
            provider.models.retain(|model| model.named);
            provider.models.iter_mut().for_each(|model| *model = Model::named(model.id.clone()));
        }
        provider.base_url = url;
    }
    if let Some(models) = models {
        if let Some(bad) = models.iter().find(|id| !is_model_id(id)) {
            return Err(Error::usage(format!("{bad:?} is not a model's name; separate names with commas")));
        }
        let known = |id: String| {
            provider.model(&id).cloned().map_or(Model::named(id), |old| Model { named: true, ..old })
        };
        provider.models = models.into_iter().map(known).collect();
    }
    provider.plan = plan.map_or(provider.plan, |plan| plan.to_lowercase());
    provider.dialect = dialect.unwrap_or(provider.dialect);
    Ok(provider)
}
