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
