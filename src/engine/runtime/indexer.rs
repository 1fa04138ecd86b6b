//! Keeps the search index behind the event log by a little, and level with it for every search.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::timeout;

use super::{Runtime, blocking, lock};
use crate::core::{Report, Step};
use trantor_model::{Error, Result, view};
use trantor_search::{Index, Visible};

/// Indexing in the background once in so many commits bounds what a search must catch up on.
const COMMITS_PER_CATCH_UP: u64 = 500;
/// It waits for such a lull, so as not to slow a burst of work, but no longer than `PATIENCE`.
const LULL: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(10);
/// A long catch-up writes few large segments, which are quicker both to merge and to search.
const SEGMENT_BYTES: usize = 24 << 20;

#[derive(Default)]
pub struct Shared {
    /// One catch-up at a time, or two would add the same events.
    turn: tokio::sync::Mutex<()>,
    index: Arc<Mutex<Option<Index>>>,
}

impl Runtime {
    pub(super) async fn follow_events(self: Arc<Self>) {
        let (mut changes, mut due) = (self.revision.subscribe(), COMMITS_PER_CATCH_UP);
        while changes.wait_for(|revision| *revision >= due).await.is_ok() {
            let lull = async {
                loop {
                    changes.mark_unchanged();
                    tokio::time::sleep(LULL).await;
                    if !changes.has_changed().unwrap_or(false) {
                        break;
                    }
                }
            };
            let _ = timeout(PATIENCE, lull).await;
            due = *changes.borrow() + COMMITS_PER_CATCH_UP;
            let _turn = self.index.turn.lock().await;
            if let Err(error) = self.catch_up().await {
                tracing::warn!(%error, "indexing failed; the next search rebuilds the index");
            }
        }
    }

    pub(super) async fn search(
        &self,
        query: String,
        visible: Visible,
        limit: u32,
    ) -> Result<view::Items<view::Hit>> {
        let (_turn, asked) = (self.index.turn.lock().await, Arc::new((query, visible)));
        let attempt = async || {
            self.catch_up().await?;
            let asked = asked.clone();
            self.with_index(move |index| index.search(&asked.0, &asked.1, limit as usize)).await
        };
        let hits = match attempt().await {
            Ok(hits) => hits,
            Err(error) => {
                tracing::warn!(%error, "rebuilding the search index");
                self.with_index(Index::clear).await?;
                attempt().await?
            }
        };
        self.answer_to(Report::Titles { hits }).await
    }

    async fn catch_up(&self) -> Result<()> {
        let mut indexed = self.with_index(|index| Ok(index.cursor())).await?;
        let (mut after, mut gathered, mut bytes) = (indexed, Vec::new(), 0);
        loop {
            let Step::Documents { documents, cursor, more } =
                self.report(Report::Documents { after }).await?
            else {
                return Err(Error::failed("the engine gave no documents"));
            };
            bytes +=
                documents.iter().map(|document| size_of_val(document) + document.text.len()).sum::<usize>();
            gathered.extend(documents);
            after = cursor;
            if cursor > indexed && (!more || bytes > SEGMENT_BYTES) {
                let documents = std::mem::take(&mut gathered);
                self.with_index(move |index| index.add(documents, cursor)).await?;
                (indexed, bytes) = (cursor, 0);
            }
            if !more {
                return Ok(());
            }
        }
    }

    async fn with_index<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Index) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (index, folder) = (self.index.index.clone(), self.home.state().join("index"));
        blocking(move || match &mut *lock(&index) {
            Some(index) => work(index),
            closed => work(closed.insert(Index::open(&folder)?)),
        })
        .await
    }
}
