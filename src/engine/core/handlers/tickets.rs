//! The commands about tickets.

use crate::core::prelude::*;
use crate::core::tickets;

handlers! { |tx, actor|
    TrackerLinkSet(settings) => answer(tickets::link_tracker(tx, actor, *settings)?),
    TrackerUnlink => tickets::unlink_tracker(tx, tickets::tracker_for(tx, actor)?),
    Trackers => answer(
        Items::whole(tx.store.trackers(&actor.here())?).try_map(|one| tickets::tracker_view(tx, one))?,
    ),
    TrackerScan => tickets::scan_now(tx, tickets::tracker_for(tx, actor)?),
    Tickets => answer(tickets::list_tickets(tx, actor)?),
    TicketShow { key } => answer(tickets::show_ticket(tx, actor, &key)?),
    TicketDestinations { key } => {
        let (Tracker { project, link, .. }, key) = tickets::tracker_with(tx, actor, &key)?;
        errand(errands::ListDestinations { project, link, key })
    },
    TicketMove { key, to } => tickets::write_to_ticket(tx, actor, &key, |key| TicketWrite::Move { key, to }),
    TicketClose { key } => tickets::write_to_ticket(tx, actor, &key, |key| TicketWrite::Close { key }),
    TicketComment { key, text } => {
        tickets::write_to_ticket(tx, actor, &key, |key| TicketWrite::Comment { key, text })
    },
    TicketOpen { title, body } => {
        tickets::ask_to_write(tx, actor, &tickets::tracker_for(tx, actor)?, TicketWrite::Open { title, body })
    },
    QueueShow => answer(tickets::queue_view(tx, &tickets::tracker_for(tx, actor)?)?),
    QueueReorder { keys, why } => tickets::reorder(tx, actor, &keys, why),
    QueueRemove { key, undo } => answer(tickets::remove_from_queue(tx, actor, &key, !undo)?),
    Writes { real } => answer(tickets::set_writes(tx, actor.project()?, real)?),
    Diary { limit } => {
        answer(tx.store.diary(&actor.here(), limit)?.try_map(|entry| tickets::entry_view(tx, entry))?)
    },
    DiaryRefusals => answer(tickets::refused_writes_view(tx, &actor.here())?),
}
