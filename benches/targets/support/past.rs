//! Writes a history straight into the database.
//!
//! Every history has the same pace and ends now, so a long one differs from a short one only in how far back it goes.

use super::Rig;
use super::prose::Prose;

pub const MESSAGES_PER_CARD: usize = 20;
const MESSAGES_PER_TURN: usize = 5;
const MILLISECONDS_PER_MESSAGE: i64 = 180_000;
const OPEN_CARDS: usize = 6;

/// A running application with four seats, which write a line to `shared/started` when they run.
pub fn rig_with(messages: usize) -> Rig {
    let rig = Rig::new();
    let seats = rig.seat(4, &format!("echo > {}", rig.scratch.path("shared/started").display()), 16);
    rig.run(&["quit"]);
    let db = rig.database();
    db.execute_batch(
        "PRAGMA synchronous = OFF; PRAGMA foreign_keys = OFF; PRAGMA cache_size = -100000; BEGIN",
    )
    .unwrap();
    let client: String = db.query_row("SELECT client FROM projects", [], |row| row.get(0)).unwrap();
    let run = |sql: &str, values: &[&dyn rusqlite::ToSql]| {
        db.prepare_cached(sql).unwrap().execute(values).unwrap();
        db.last_insert_rowid()
    };
    let (mut prose, cards) = (Prose::new(1), messages / MESSAGES_PER_CARD);
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let mut at = now - messages as i64 * MILLISECONDS_PER_MESSAGE;
    // Ids must follow time.
    run("UPDATE events SET at = ?1", &[&at]);
    for number in 1..=cards {
        let (card, title) = (number as i64, prose.words(5));
        let (seat, done) = (format!("{}:shop", seats[number % seats.len()]), number + OPEN_CARDS <= cards);
        let end = at + MESSAGES_PER_CARD as i64 * MILLISECONDS_PER_MESSAGE;
        let talk = run(
            "INSERT INTO conversations (client, project, card, hops, spent, forgiven, updated_at, title)
             VALUES (?1, 'shop', ?2, 0, 400000000, 0, ?3, ?4)",
            &[&client, &card, &end, &title],
        );
        let event = |at: i64, kind: &str, notable: bool, subject: i64| {
            run(
                "INSERT INTO events (at, kind, notable, client, project, seat, card, conversation, subject, text)
                 VALUES (?1, ?2, ?3, ?4, 'shop', ?5, ?6, ?7, ?8, ?2 || ' #' || ?6)",
                &[&at, &kind, &notable, &client, &seat, &card, &talk, &subject],
            )
        };
        let moved = |at: i64, kind: &str, status: &str| {
            run(
                "INSERT INTO card_moves (card, event, at, status, seat, bounces) VALUES (?1, ?2, ?3, ?4, ?5, 0)",
                &[&card, &event(at, kind, true, card), &at, &status, &seat],
            )
        };
        run(
            "INSERT INTO cards (id, project, conversation, author, status, seat, bounces, bounces_forgiven,
                restarted_by_lead, finished, merge_tip, may_change_gate, created_at, updated_at, title, body)
             VALUES (?1, 'shop', ?2, 'human', iif(?3, 'done', 'todo'), iif(?3, ?4, NULL), 0, 0, 0, 0, 0, 0, ?5, ?6, ?7, ?8)",
            &[&card, &talk, &done, &seat, &at, &end, &title, &prose.message()],
        );
        moved(at, "card.added", "todo");
        if done {
            moved(at, "card.moved", "doing");
        }
        for index in 1..=MESSAGES_PER_CARD {
            at += MILLISECONDS_PER_MESSAGE;
            let ends_turn = index % MESSAGES_PER_TURN == 0;
            let (from, to, kind) =
                if ends_turn { (&*seat, "human", "report") } else { ("human", &*seat, "message") };
            let message = run(
                "INSERT INTO messages (conversation, client, project, sender, recipient, kind, state, delivery,
                    strikes, unread, open, at, text)
                 VALUES (?1, ?2, 'shop', ?3, ?4, ?5, 'done', 'wake', 0, 0, 0, ?6, ?7)",
                &[&talk, &client, &from, &to, &kind, &at, &prose.message()],
            );
            event(at, "message.sent", false, message);
            if ends_turn {
                let turn = run(
                    "INSERT INTO turns (seat, client, project, conversation, card, outcome, billing, input_tokens,
                        output_tokens, cost, partial, started_at, booked_at, ended_at)
                     VALUES (?1, ?2, 'shop', ?3, ?4, 'ok', 'api', 20000, 1000, 100000000, 0, ?5 - 60000, ?5, ?5)",
                    &[&seat, &client, &talk, &card, &at],
                );
                run("INSERT INTO deliveries VALUES (?1, ?2 - 1)", &[&turn, &message]);
                event(at, "turn.ended", false, turn);
            }
        }
        if done {
            moved(at, "card.moved", "testing");
            moved(at, "card.landed", "done");
        }
    }
    db.execute_batch("COMMIT; PRAGMA synchronous = FULL; PRAGMA wal_checkpoint(TRUNCATE)").unwrap();
    drop(db);
    rig.run(&["status"]);
    assert_eq!((rig.count("messages"), rig.count("cards")), (messages, cards));
    rig
}
