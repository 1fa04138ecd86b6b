//! The floor under a stored message: SQLite alone, with Trantor's schema and its settings for syncing.

use rusqlite::Connection;

use super::Rig;

pub struct Database {
    db: Connection,
    _rig: Rig,
}

impl Database {
    pub fn new() -> Self {
        let rig = Rig::new();
        rig.run(&["quit"]);
        let db = rig.database();
        db.execute_batch(
            "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA foreign_keys = ON;
             INSERT INTO conversations (id, client, project, hops, spent, forgiven, updated_at, title)
             SELECT 1000, client, id, 0, 0, 0, 0, 'bot-1:shop' FROM projects",
        )
        .unwrap();
        Self { db, _rig: rig }
    }

    /// Writes what a `send` writes for each text, all in one synced commit.
    pub fn commit(&self, texts: &[String]) {
        let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
        let statement = |sql| self.db.prepare_cached(sql).unwrap();
        statement("BEGIN").execute([]).unwrap();
        let mut touch = statement("UPDATE conversations SET hops = 0, updated_at = ?1 WHERE id = 1000");
        let mut message = statement(
            "INSERT INTO messages (conversation, client, project, sender, recipient, kind, state, delivery,
                strikes, unread, open, at, text)
             VALUES (1000, 'personal', 'shop', 'human', 'bot-1:shop', 'message', 'pending', 'wake', 0, 0, 0, ?1, ?2)",
        );
        let mut event = statement(
            "INSERT INTO events (at, kind, notable, client, project, seat, conversation, subject, text)
             VALUES (?1, 'message.sent', 0, 'personal', 'shop', 'bot-1:shop', 1000, ?2, 'human → bot-1:shop (message)')",
        );
        for text in texts {
            touch.execute([now]).unwrap();
            message.execute((now, text)).unwrap();
            event.execute((now, self.db.last_insert_rowid())).unwrap();
        }
        statement("COMMIT").execute([]).unwrap();
    }
}
