-- Trackers, forges and review, and the indexes that keep views off the history.

-- What the guards and the views read, so that neither goes through history.
CREATE INDEX turns_paid ON turns (client, booked_at, cost) WHERE cost <> 0;
CREATE INDEX messages_inbox ON messages (project) WHERE recipient = 'human';
CREATE INDEX cards_project ON cards (project);

-- The height of each column of the board. Only these triggers write it.
CREATE TABLE card_counts (
    project TEXT NOT NULL,
    status TEXT NOT NULL,
    cards INTEGER NOT NULL,
    PRIMARY KEY (project, status)
) STRICT, WITHOUT ROWID;
INSERT INTO card_counts SELECT project, status, count(*) FROM cards GROUP BY project, status;

CREATE TRIGGER card_added AFTER INSERT ON cards BEGIN
    INSERT INTO card_counts VALUES (new.project, new.status, 1) ON CONFLICT DO UPDATE SET cards = cards + 1;
END;

CREATE TRIGGER card_moved AFTER UPDATE OF project, status ON cards
WHEN old.project <> new.project OR old.status <> new.status BEGIN
    UPDATE card_counts SET cards = cards - 1 WHERE project = old.project AND status = old.status;
    INSERT INTO card_counts VALUES (new.project, new.status, 1) ON CONFLICT DO UPDATE SET cards = cards + 1;
END;

-- Every write to a tracker or a forge.
CREATE TABLE diary (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    author TEXT NOT NULL,
    key TEXT,
    mark TEXT NOT NULL,
    state TEXT NOT NULL,
    tries INTEGER NOT NULL,
    retry_at INTEGER,
    approval INTEGER REFERENCES approvals,
    at INTEGER NOT NULL,
    summary TEXT NOT NULL,
    result TEXT,
    reason TEXT,
    write TEXT NOT NULL
) STRICT;
CREATE INDEX diary_project ON diary (project, state);
CREATE INDEX diary_pending ON diary (id) WHERE state = 'pending';
CREATE INDEX diary_key ON diary (project, key) WHERE key IS NOT NULL;

-- The projects whose writes are real. Any other is in simulation.
CREATE TABLE real_writes (
    project TEXT PRIMARY KEY REFERENCES projects
) STRICT, WITHOUT ROWID;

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

-- The clients whose projects may reach a forge.
CREATE TABLE forge_clients (
    client TEXT PRIMARY KEY REFERENCES clients
) STRICT, WITHOUT ROWID;

CREATE TABLE forge_links (
    id TEXT PRIMARY KEY REFERENCES projects,
    kind TEXT NOT NULL,
    url TEXT NOT NULL,
    target TEXT NOT NULL,
    secret TEXT NOT NULL
) STRICT, WITHOUT ROWID;

-- The cards that reach the base branch by a merge request.
CREATE TABLE merge_requests (
    id INTEGER PRIMARY KEY REFERENCES cards,
    project TEXT NOT NULL REFERENCES projects,
    repository TEXT NOT NULL,
    state TEXT NOT NULL,
    upload TEXT NOT NULL,
    branch TEXT NOT NULL,
    base TEXT NOT NULL,
    ticket_url TEXT,
    number INTEGER,
    url TEXT,
    start TEXT,
    tested TEXT,
    made_of TEXT,
    pushed TEXT,
    pushed_at INTEGER,
    replaced TEXT,
    head TEXT,
    pipeline TEXT NOT NULL,
    pipeline_url TEXT,
    seen_at INTEGER,
    rounds INTEGER NOT NULL,
    offered TEXT,
    approval INTEGER REFERENCES approvals,
    answered TEXT NOT NULL,
    trouble TEXT,
    feedback TEXT
) STRICT;
CREATE INDEX merge_requests_project ON merge_requests (project, state);
CREATE INDEX merge_requests_live ON merge_requests (project, state, upload) WHERE state IN ('ready', 'open');

-- What a project asks of a card besides its gate. Without a row it has the defaults.
CREATE TABLE project_reviews (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL UNIQUE REFERENCES projects,
    settings TEXT NOT NULL
) STRICT;

-- What has been said against a card's work, and what the person lets pass.
CREATE TABLE objections (
    id INTEGER PRIMARY KEY REFERENCES cards,
    broken TEXT NOT NULL,
    accepted TEXT NOT NULL,
    cause TEXT NOT NULL,
    comments TEXT NOT NULL
) STRICT;
INSERT INTO objections
SELECT id, '[]', '[]', ifnull((SELECT substr(text, 10) FROM card_log
    WHERE card = cards.id AND kind = 'status' AND text GLOB 'bounced: *' ORDER BY id DESC LIMIT 1), ''), ''
FROM cards WHERE bounced_tree IS NOT NULL AND status <> 'done';

-- The review of each card's latest hand-in. `diff` is kept while it is open.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY REFERENCES cards,
    state TEXT NOT NULL,
    work TEXT NOT NULL,
    vendor TEXT,
    seat TEXT,
    request INTEGER REFERENCES messages,
    reminded INTEGER NOT NULL,
    reported INTEGER NOT NULL,
    silent TEXT NOT NULL,
    diff TEXT
) STRICT;
CREATE INDEX reviews_open ON reviews (id) WHERE state = 'open';
