//! Turns, what they cost, and the event log.

use rusqlite::{Row, ToSql};

use super::{Store, Within};
use trantor_model::view::{Cost, Items, Ledger, SpendGroup};
use trantor_model::*;

/// Which turns to add up.
pub enum Turns<'a> {
    Since(&'a Within, Time),
    OfSeatSince(&'a Address, Time),
    OfConversation(ConversationId),
    OfCardWithAttempts(CardId),
    OfGoal(GoalId),
    /// Without its lead's own.
    OfCardsOf(GoalId),
}

pub struct EventFilter {
    pub within: Within,
    pub after: Option<EventId>,
    pub since: Option<Time>,
    pub notable: bool,
}

/// A running turn is not missing yet, and one that cost a known nothing never was.
const TOTALS: &str =
    "count(*), sum(cost), count(*) FILTER (WHERE (cost IS NULL OR partial) AND outcome <> 'running'),
    sum(iif(billing = 'plan', 0, cost)), total(input_tokens), total(output_tokens), total(cache_read_tokens),
    total(cache_write_tokens)";

fn ledger_from(row: &Row) -> rusqlite::Result<Ledger> {
    let unknown_turns = row.get(2)?;
    let known = |sum: Option<Money>| match sum {
        Some(Money::ZERO) | None if unknown_turns > 0 => None,
        _ => Some(sum.unwrap_or_default()),
    };
    let tokens = |column: usize| row.get(column).map(|total: f64| total as i64);
    let cost_usd = known(row.get(1)?);
    Ok(Ledger {
        cost: Cost { turns: row.get(0)?, cost_usd, unknown_turns },
        real_usd: row.get::<_, Option<Money>>(3)?.or(cost_usd),
        tokens: Tokens {
            input: tokens(4)?,
            output: tokens(5)?,
            cache_read: tokens(6)?,
            cache_write: tokens(7)?,
        },
    })
}

impl Store {
    pub fn turns(&self, within: &Within, seat: Option<&Address>, limit: Option<u32>) -> Result<Items<Turn>> {
        let of_seat = if seat.is_some() { "seat = ?2" } else { "?2 IS NULL" };
        self.newest(
            &format!("WHERE {} AND {of_seat} ORDER BY id DESC", within.sql()),
            (within.name(), seat),
            limit,
        )
    }

    /// A seat's, and not a stateless call that it made.
    pub fn last_turn_in(&self, conversation: ConversationId) -> Result<Option<Turn>> {
        self.first(
            "WHERE conversation = ?1 AND id NOT IN (SELECT id FROM delegations) ORDER BY id DESC",
            [conversation],
        )
    }

    pub fn running_turns(&self) -> Result<Vec<Turn>> {
        self.list("WHERE outcome = 'running'", [])
    }

    pub fn ledger(&self, turns: Turns) -> Result<Ledger> {
        let total = |condition: &str, params: &[&dyn ToSql]| {
            let sql = format!("SELECT {TOTALS} FROM turns WHERE {condition}");
            Ok(self.db.prepare_cached(&sql)?.query_row(params, ledger_from)?)
        };
        match turns {
            Turns::Since(within, since) => {
                total(&format!("{} AND booked_at > ?2", within.sql()), &[&within.name(), &since])
            }
            Turns::OfSeatSince(seat, since) => total("+seat = ?1 AND booked_at > ?2", &[seat, &since]),
            Turns::OfConversation(id) => total("conversation = ?1", &[&id]),
            Turns::OfCardWithAttempts(id) => total(
                "conversation IN (SELECT conversation FROM cards
                    WHERE id IN (SELECT ?1 UNION SELECT id FROM attempts WHERE card = ?1))",
                &[&id],
            ),
            Turns::OfGoal(id) => total("goal = ?1", &[&id]),
            Turns::OfCardsOf(id) => total("goal = ?1 AND card IS NOT NULL", &[&id]),
        }
    }

    pub fn spend_by(&self, within: &Within, since: Time, by: SpendBy) -> Result<Vec<SpendGroup>> {
        const DAY: &str = "strftime('%Y-%m-%d', booked_at / 1000, 'unixepoch')";
        const DEAREST: &str = "sum(cost) DESC, grouping";
        let (key, label, order) = match by {
            SpendBy::Hour => ("strftime('%Y-%m-%dT%H', booked_at / 1000, 'unixepoch')", "NULL", "grouping"),
            SpendBy::Day => (DAY, "NULL", "grouping"),
            SpendBy::Client => ("client", "NULL", DEAREST),
            SpendBy::Project => ("project", "NULL", DEAREST),
            SpendBy::Seat => ("seat", "NULL", DEAREST),
            SpendBy::Model => ("model", "NULL", DEAREST),
            SpendBy::Card => {
                ("CAST(card AS TEXT)", "(SELECT title FROM cards WHERE cards.id = card)", DEAREST)
            }
            SpendBy::SeatDay => ("seat", DAY, "label, grouping"),
        };
        let mut statement = self.db.prepare_cached(&format!(
            "SELECT {TOTALS}, ifnull({key}, '') AS grouping, {label} AS label, client FROM turns
             WHERE {} AND booked_at > ?2 GROUP BY grouping, label ORDER BY {order}",
            within.sql()
        ))?;
        let rows = statement.query_map((within.name(), since), |row| {
            let client = (by == SpendBy::SeatDay).then(|| row.get(10)).transpose()?;
            Ok(SpendGroup { ledger: ledger_from(row)?, key: row.get(8)?, label: row.get(9)?, client })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// What is known of the cost of a client's turns after `since`. Free turns are not even read.
    pub fn spent_since(&self, client: &Name, since: Time) -> Result<Money> {
        let sql = "SELECT sum(cost) FROM turns INDEXED BY turns_paid WHERE cost <> 0 AND client = ?1 AND booked_at > ?2";
        Ok(self.value(sql, (client, since))?.unwrap_or_default())
    }

    /// A client's turns after `since`, without those that an outage or a refusal ended unspent.
    /// A delegated call that may have been billed counts, since no daily cost ceiling can see it.
    pub fn counted_turns(&self, client: &Name, since: Time) -> Result<i64> {
        self.count(
            "turns WHERE client = ?1 AND booked_at > ?2
             AND NOT (ifnull(failure, '') IN ('backend', 'quota', 'auth', 'config') AND ifnull(cost, 0) = 0
                AND (cost IS NOT NULL OR id NOT IN (SELECT id FROM delegations)))",
            (client, since),
        )
    }

    /// When the oldest of a client's turns after `since` was booked.
    pub fn oldest_booking(&self, client: &Name, since: Time) -> Result<Option<Time>> {
        self.value(
            "SELECT booked_at FROM turns WHERE client = ?1 AND booked_at > ?2 ORDER BY booked_at LIMIT 1",
            (client, since),
        )
    }

    /// Events of the whole installation, such as the kill switch, show in every scope.
    pub fn events(&self, filter: &EventFilter, limit: Option<u32>) -> Result<Items<Event>> {
        let after = filter.after.unwrap_or_default().max(self.last_event_before(filter.since)?);
        let notable = if filter.notable { "notable" } else { "true" };
        let matching = format!("WHERE ({} OR client IS NULL) AND id > ?2 AND {notable}", filter.within.sql());
        let params = (filter.within.name(), after);
        match filter.after {
            Some(_) => self.page(&format!("{matching} ORDER BY id"), params, limit),
            None => self.newest(&format!("{matching} ORDER BY id DESC"), params, limit),
        }
    }

    /// Whether the seat was taken down after the conversation began. Ids decide, since a clock can jump.
    pub fn went_down_during(&self, seat: &Address, conversation: ConversationId) -> Result<bool> {
        let sql = "SELECT id FROM events WHERE kind = ?1 AND seat = ?2
            AND id > (SELECT id FROM events WHERE conversation = ?3 ORDER BY id LIMIT 1)";
        Ok(self.value::<i64>(sql, (EventKind::SeatDown, seat, conversation))?.is_some())
    }

    /// Ids follow time, so a bisection finds the edge of a window with no index to maintain.
    fn last_event_before(&self, time: Option<Time>) -> Result<EventId> {
        let Some(time) = time else { return Ok(EventId(0)) };
        let (mut low, mut high) = (0, self.last_event()?.0);
        while low < high {
            let middle = low + (high - low + 1) / 2;
            match self.value::<Time>("SELECT at FROM events WHERE id >= ?1 ORDER BY id LIMIT 1", [middle])? {
                Some(at) if at < time => low = middle,
                _ => high = middle - 1,
            }
        }
        Ok(EventId(low))
    }

    pub fn last_event(&self) -> Result<EventId> {
        Ok(self.value("SELECT max(id) FROM events", [])?.unwrap_or_default())
    }
}
