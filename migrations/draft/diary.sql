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

