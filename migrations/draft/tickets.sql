CREATE TABLE trackers (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    linked INTEGER NOT NULL,
    scanned_at INTEGER,
    failures INTEGER NOT NULL,
    quiet_until INTEGER,
    link TEXT NOT NULL,
    sprint TEXT,
    trouble TEXT
) STRICT;
CREATE UNIQUE INDEX trackers_linked ON trackers (project) WHERE linked;

-- The mirror of each tracker, with what has been done about each ticket.
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY,
    tracker INTEGER NOT NULL REFERENCES trackers,
    key TEXT NOT NULL,
    stage TEXT NOT NULL,
    rank INTEGER NOT NULL,
    place INTEGER,
    removed INTEGER NOT NULL,
    left_sprint INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    progress TEXT NOT NULL,
    card INTEGER REFERENCES cards,
    by_request INTEGER NOT NULL,
    refused_at INTEGER,
    labels TEXT NOT NULL,
    blockers TEXT NOT NULL,
    url TEXT NOT NULL,
    status TEXT NOT NULL,
    assignee TEXT,
    refusal TEXT,
    title TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX tickets_key ON tickets (tracker, key);
CREATE INDEX tickets_progress ON tickets (tracker, progress);
CREATE INDEX tickets_seen ON tickets (tracker, left_sprint, seen_at);
CREATE INDEX tickets_card ON tickets (card) WHERE card IS NOT NULL;
CREATE INDEX cards_reverts ON cards (reverts) WHERE reverts IS NOT NULL;

