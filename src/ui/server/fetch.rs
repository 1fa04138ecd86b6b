//! Keeps a session's data current. One query of each kind runs, and only its newest successor waits.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use serde_json::Value;
use tokio::task::JoinSet;
use tokio::time::Instant;

use crate::data::{Answer, Data, Query, Renewal};
use trantor_engine::Handle;
use trantor_model::{Caller, Error, Name, Request, Result};

/// However busy the engine is, a screen asks it again no more often than this.
const REFRESH: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, PartialEq)]
enum Need {
    None,
    /// The engine has changed since.
    Refresh,
    /// It has no answer yet, and the screen goes on without.
    Background,
    /// The person is waiting for it.
    Urgent,
}

struct Slot {
    query: Query,
    project: Option<Name>,
    need: Need,
}

pub struct Answered {
    query: Query,
    project: Option<Name>,
    answer: Answer,
}

pub struct Fetcher {
    handle: Handle,
    slots: HashMap<Discriminant<Query>, Slot>,
    running: HashMap<Discriminant<Query>, Need>,
    pub answers: JoinSet<Answered>,
    next_refresh: Instant,
}

async fn answer(handle: &Handle, query: &Query, request: Option<Request>) -> Answer {
    let answer = match request {
        Some(request) => handle.call(Caller::Person, request).await,
        None => Ok(Value::Null),
    };
    if !query.is_computed() {
        return query.work_out(answer);
    }
    let query = query.clone();
    let computed = tokio::task::spawn_blocking(move || query.work_out(answer)).await;
    computed.unwrap_or_else(|panic| Answer::Diff(Err(Error::failed(panic))))
}

impl Fetcher {
    pub fn new(handle: Handle) -> Self {
        let (slots, running) = Default::default();
        Self { handle, slots, running, answers: JoinSet::new(), next_refresh: Instant::now() }
    }

    /// Starts what is due. `true` if something is wanted that was not before.
    pub fn want(&mut self, queries: Vec<Query>, data: &Data, background_too: bool) -> bool {
        let wanted: HashMap<_, _> = queries.into_iter().map(|query| (discriminant(&query), query)).collect();
        self.slots.retain(|kind, slot| wanted.get(kind) == Some(&slot.query) && slot.project == data.project);
        let (known, now) = (self.slots.len(), Instant::now());
        let due = now >= self.next_refresh;
        for (kind, query) in wanted {
            let need = if query.is_background() { Need::Background } else { Need::Urgent };
            let new = || Slot { query, project: data.project.clone(), need };
            let slot = self.slots.entry(kind).or_insert_with(new);
            if self.running.contains_key(&kind)
                || slot.need == Need::None
                || (slot.need == Need::Refresh && !due)
                || (slot.need == Need::Background && !background_too)
            {
                continue;
            }
            self.running.insert(kind, std::mem::replace(&mut slot.need, Need::None));
            self.next_refresh = now + REFRESH;
            let (handle, query, project) = (self.handle.clone(), slot.query.clone(), slot.project.clone());
            let request = query.request(project.as_ref(), data.now);
            self.answers.spawn(async move {
                let answer = answer(&handle, &query, request).await;
                Answered { query, project, answer }
            });
        }
        self.slots.len() > known
    }

    pub fn outdate(&mut self, urgent: bool) {
        let is_due = |renewal| renewal == Renewal::Live || (urgent && renewal == Renewal::OwnCommand);
        for slot in
            self.slots.values_mut().filter(|slot| is_due(slot.query.renewal()) && slot.need != Need::Urgent)
        {
            slot.need = if urgent { Need::Urgent } else { Need::Refresh };
        }
    }

    /// Drops an answer that nothing wants any more.
    pub fn deliver(&mut self, Answered { query, project, answer }: Answered, data: &mut Data) -> Result<()> {
        let kind = discriminant(&query);
        self.running.remove(&kind);
        match self.slots.get(&kind) {
            Some(slot) if slot.query == query && project == data.project => data.store(&query, answer),
            _ => Ok(()),
        }
    }

    pub fn is_awaited(&self) -> bool {
        self.running
            .values()
            .chain(self.slots.values().map(|slot| &slot.need))
            .any(|need| *need == Need::Urgent)
    }

    /// When `want` will have more to start, if no answer comes first.
    pub fn deadline(&self) -> Option<Instant> {
        let mut idle = self.slots.iter().filter(|(kind, _)| !self.running.contains_key(kind));
        idle.any(|(_, slot)| slot.need == Need::Refresh).then_some(self.next_refresh)
    }
}
