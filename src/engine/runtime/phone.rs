//! Talks to the phone's ntfy server. Stopping waits for none of this, and no work does.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::{Runtime, blocking, lock};
use crate::core::Report;
use crate::core::{PhoneEffect, PhoneReport};
use trantor_model::*;
use trantor_trackers::ntfy::{Notification, Server, Topics};

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

fn view(server: Server, trouble: Option<String>) -> view::Phone {
    let Server { url, topics: Topics { notices: topic, .. }, .. } = server;
    view::Phone { url: Some(format!("{url}/{topic}")), server: Some(url), topic: Some(topic), trouble }
}

impl Runtime {
    pub(super) async fn show_phone(
        &self,
        server: &PhoneServer,
        trouble: Option<String>,
    ) -> Result<view::Phone> {
        Ok(view(self.ntfy(server, None).await?, trouble))
    }

    pub(super) async fn turn_phone_on(&self, server: PhoneServer, keeps_topics: bool) -> Result<view::Phone> {
        let kept = if keeps_topics { self.topics().await.ok() } else { None };
        let keeps_topics = kept.is_some();
        let ntfy = self.ntfy(&server, Some(kept.unwrap_or_else(Topics::random))).await?;
        let (checked, secrets) = (ntfy.clone(), self.secrets.clone());
        blocking(move || {
            let greeting = Notification {
                tag: "hello".to_owned(),
                title: "Trantor".to_owned(),
                body: "What needs you while you are away arrives here.".to_owned(),
                priority: 2,
                buttons: Vec::new(),
            };
            let works = checked.publish(&greeting).and_then(|()| checked.check_buttons());
            works.map_err(|cause| Error::failed(format!("nothing was changed: {cause}")))?;
            secrets.set(PHONE_TOPICS, &checked.topics.to_secret())
        })
        .await?;
        self.read_settings_again().await?;
        self.report(Report::Phone(PhoneReport::On { server, keeps_topics })).await?;
        Ok(view(ntfy, None))
    }

    async fn topics(&self) -> Result<Topics> {
        let secrets = self.secrets.clone();
        let secret = blocking(move || secrets.own(PHONE_TOPICS)).await?;
        secret.as_deref().and_then(Topics::from_secret).ok_or_else(|| {
            Error::failed(
                "the phone's topic is not among the secrets; `trantor phone on --server URL` makes a new one",
            )
        })
    }

    async fn ntfy(&self, server: &PhoneServer, topics: Option<Topics>) -> Result<Server> {
        let token = match &server.secret {
            Some(name) => Some(self.token(name).await.map_err(|fault| Error::refused(fault.reason))?),
            None => None,
        };
        let topics = match topics {
            Some(topics) => topics,
            None => self.topics().await?,
        };
        Ok(Server { url: server.url.clone(), token, topics })
    }

    pub(super) fn phone_effect(self: Arc<Self>, effect: PhoneEffect) {
        match effect {
            PhoneEffect::Listen(server) => {
                let mut listener = JoinSet::new();
                if let Some(server) = server {
                    listener.spawn(self.clone().listen(server));
                }
                *lock(&self.phone_listener) = listener;
            }
            PhoneEffect::Send { server, notice, notification, is_retry } => drop(tokio::spawn(async move {
                let result =
                    self.notify(&server, notification, is_retry).await.map_err(|error| error.message);
                self.report_until_stored(Report::Phone(PhoneReport::Sent { notice, result })).await;
            })),
        }
    }

    async fn notify(&self, server: &PhoneServer, notification: Notification, is_retry: bool) -> Result<()> {
        let ntfy = self.ntfy(server, None).await?;
        blocking(move || match is_retry && ntfy.has(&notification).map_err(Error::failed)? {
            true => Ok(()),
            false => ntfy.publish(&notification).map_err(Error::failed),
        })
        .await
    }

    async fn listen(self: Arc<Self>, server: PhoneServer) {
        let (mut backoff, mut told) = (Duration::ZERO, None);
        loop {
            let began = Instant::now();
            let trouble = self.hear_phone(&server).await.err().map(|error| error.message);
            if let Some(cause) = trouble.clone().filter(|_| trouble != told) {
                let _ = self.report(Report::Phone(PhoneReport::Listening(Err(cause)))).await;
            }
            told = trouble;
            let has_lasted = began.elapsed() > LONGEST_RETRY;
            backoff = if has_lasted { FIRST_RETRY } else { (backoff * 2).clamp(FIRST_RETRY, LONGEST_RETRY) };
            tokio::time::sleep(backoff).await;
        }
    }

    /// One connection, until it ends. What could not be stored is heard again on the next.
    async fn hear_phone(self: &Arc<Self>, server: &PhoneServer) -> Result<()> {
        let ntfy = self.ntfy(server, None).await?;
        let mut messages = blocking(move || ntfy.subscribe().map_err(Error::failed)).await?;
        let (sender, mut heard) = mpsc::channel(16);
        // It ends at the first line after the receiver has gone.
        tokio::task::spawn_blocking(move || {
            messages
                .all(|message| message.map_or(!sender.is_closed(), |text| sender.blocking_send(text).is_ok()))
        });
        let _ = self.report(Report::Phone(PhoneReport::Listening(Ok(())))).await;
        while let Some(text) = heard.recv().await {
            let report = |has_killed| Report::Phone(PhoneReport::Heard { text: text.clone(), has_killed });
            if self.answer_to(report(false)).await? {
                if let Err(error) = self.kill().await {
                    tracing::error!(%error, "the kill switch, pulled from the phone");
                    let warning = Notification {
                        tag: "kill".into(),
                        title: "The stop is not confirmed".into(),
                        body: "A seat may still run, or a restart may forget the switch. Run `trantor kill`."
                            .into(),
                        priority: 5,
                        buttons: Vec::new(),
                    };
                    let _ = self.notify(server, warning, false).await;
                }
                self.report_until_stored(report(true)).await;
            }
        }
        Ok(())
    }
}
