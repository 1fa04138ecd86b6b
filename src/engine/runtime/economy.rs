//! The slow half of the Advisor and of Scrooge: which CLIs and providers answer now, and the call.

use std::sync::Arc;

use super::{Runtime, blocking, errands};
use crate::core::{Consultation, ModelCall, Permit, Report};
use trantor_model::*;
use trantor_providers::{CallError, Provider};

impl Runtime {
    /// With `env`, the CLIs that can start in it are offered too.
    pub(super) async fn advise(&self, question: Consultation, env: Option<Env>) -> Result<advisor::Advice> {
        self.read_settings_again().await?;
        let available = match env {
            Some(env) => self.startable_clis(None, &env).await?.0,
            None => Vec::new(),
        };
        let providers = self.callable_providers().await?.into_iter().map(|(provider, _)| provider).collect();
        self.answer_to(Report::Consulted { question, available, providers }).await
    }

    pub(super) async fn refresh_scores(&self, from: Option<String>) -> Result<view::Done> {
        let benchmarks = blocking(move || trantor_providers::read_benchmarks(from.as_deref())).await?;
        let message = format!(
            "{} models are scored by the {}, {}.",
            benchmarks.count(),
            benchmarks.source,
            benchmarks.date
        );
        self.report(Report::Benchmarks(benchmarks)).await?;
        errands::done(message)
    }

    /// Those with an endpoint, each with its key if it needs one.
    async fn callable_providers(&self) -> Result<Vec<(Provider, Option<String>)>> {
        let (secrets, all) = (self.secrets.clone(), self.config().providers());
        blocking(move || {
            let mut callable = Vec::new();
            for provider in all.into_iter().filter(|provider| provider.endpoint().is_some()) {
                match provider.key_name.as_deref().map(|name| secrets.get(name)).transpose()? {
                    Some(None) => {}
                    key => callable.push((provider, key.flatten())),
                }
            }
            Ok(callable)
        })
        .await
    }

    pub(super) async fn scrooge(
        self: &Arc<Self>,
        call: ModelCall,
        prompt: String,
    ) -> Result<view::Delegated> {
        self.read_settings_again().await?;
        // A task of its own books the call even if its caller has left.
        let call = tokio::spawn(self.clone().do_model_call(call, prompt));
        let mut changes = self.revision.subscribe();
        tokio::select! {
            biased;
            answered = call => answered.map_err(Error::failed)?,
            _ = changes.wait_for(|_| self.launcher.is_halted()) => {
                Err(Error::refused("the kill switch is pulled; `trantor resume` releases it"))
            }
        }
    }

    async fn do_model_call(self: Arc<Self>, call: ModelCall, prompt: String) -> Result<view::Delegated> {
        let callable = self.callable_providers().await?;
        let providers = callable.iter().map(|(provider, _)| provider.clone()).collect();
        let permit: Permit = self.answer_to(Report::ModelCallReady { call, providers }).await?;
        let (qualified, cap) = (permit.model.clone(), permit.output_cap);
        let answered = tokio::task::spawn_blocking(move || {
            let (name, model) = qualified.split_once('/')?;
            let (provider, key) = callable.iter().find(|(provider, _)| *provider.name == *name)?;
            Some(trantor_providers::complete(provider, key.as_deref(), model, &prompt, cap))
        });
        let lost =
            || Err(CallError { maybe_billed: true, ..CallError::new(Failure::Crash, "the call was lost") });
        let result = answered.await.ok().flatten().unwrap_or_else(lost);
        self.answer_to(Report::ModelCallEnded { call, permit: Box::new(permit), result }).await
    }
}
