//! The commands about the application as a whole.

use crate::core::prelude::*;
use crate::core::{settings, views};

handlers! { |tx, actor|
    Status => answer(views::status_view(tx, actor)?),
    Quit => errand(errands::Quit {}),
    Kill => Err(Error::failed("the kill switch does not go through the queue")),
    Resume => errand(errands::Resume {}),
    Whoami => answer(whoami(tx, actor)),
    Why { subject } => {
        let wait = why_not_moving(tx, actor, &subject)?;
        answer(view::Why { reason: wait.to_string(), wait })
    },
    Events { after, since, notable, limit } => {
        answer(views::list_events(tx, actor, after, since, notable, limit)?)
    },
    Search { query, limit } => {
        errand(errands::Search { query, visible: views::visible_to(actor), limit })
    },
    Digest { since } => answer(views::digest_view(tx, actor, since)?),
    Progress => answer(views::progress_view(tx, actor)?),
    Configuration => errand(errands::ReadConfiguration {}),
    Health => errand(errands::CheckHealth { known: settings::health_view(tx)? }),
    Drain { version } => {
        if let Some(version) = version.as_ref().filter(|_| version != tx.memory.upgrading) {
            tx.log(tx.event(EventKind::Upgrading, Wait::Upgrade { version: version.clone() }))?;
        }
        tx.memory().upgrading = version;
        done("Noted.")
    },
    RequireIdle => settings::require_idle(tx).and_then(|()| done("No turn or gate is running.")),
    QuitIfIdle => {
        settings::require_idle(tx)?;
        tx.memory().closing = true;
        errand(errands::Quit {})
    },
}
