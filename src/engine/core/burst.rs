//! Commands that arrive in a burst, inside the open transaction.
//!
//! A savepoint copies every page that its step changes, which is a fifth of the cost of a message.
//! So a burst shares one, and only if a command fails is each run again in its own.

use super::*;

impl Core {
    /// Gives what `atomically` would give for each in turn. After a failure it takes no more.
    pub fn burst(&mut self, calls: impl Iterator<Item = (Caller, Request)>) -> Result<Vec<Result<Step>>> {
        let (paces, mut taken) = (self.paces.clone(), Vec::new());
        let together = self.survivably(|core| {
            let each = |(caller, request): (Caller, Request)| {
                taken.push((caller, request.clone()));
                core.command(caller, request).map(Ok)
            };
            calls.map(each).collect()
        })?;
        together.or_else(|error| {
            if taken.is_empty() {
                return Err(error);
            }
            self.paces = paces;
            let alone = |(caller, request)| self.survivably(|core| core.command(caller, request));
            taken.into_iter().map(alone).collect()
        })
    }

    /// A step's own failure is its result. The outer error is one that took the whole transaction with it.
    pub fn survivably<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<Result<T>> {
        match self.atomically(step) {
            Err(error) if !self.store.in_transaction() => Err(error),
            result => Ok(result),
        }
    }
}
