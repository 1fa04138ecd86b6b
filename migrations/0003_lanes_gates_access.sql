-- Lanes, where the gate runs, and what seats and gates may reach.

-- What a card's seat hands in besides its commit.
CREATE TABLE hand_ins (
    id INTEGER PRIMARY KEY REFERENCES cards,
    message_refused INTEGER NOT NULL,
    seat TEXT,
    left_out TEXT NOT NULL,
    asked TEXT NOT NULL,
    message TEXT NOT NULL
) STRICT;

ALTER TABLE projects ADD COLUMN base_fixed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE projects ADD COLUMN gate_folder TEXT NOT NULL DEFAULT '';
ALTER TABLE projects ADD COLUMN provided TEXT NOT NULL DEFAULT '[]';
ALTER TABLE projects ADD COLUMN first_run TEXT NOT NULL DEFAULT 'null';
ALTER TABLE projects ADD COLUMN grants TEXT NOT NULL DEFAULT '[]';

-- Format 2 did not record whether the person had named the base, so every project keeps the one it has.
UPDATE projects SET base_fixed = base <> '';
ALTER TABLE projects ADD COLUMN default_base TEXT NOT NULL DEFAULT '';
UPDATE projects SET default_base = base;
ALTER TABLE projects DROP COLUMN foundation;
ALTER TABLE goals ADD COLUMN base TEXT NOT NULL DEFAULT '';
UPDATE goals SET base = (SELECT base FROM projects WHERE id = goals.project);
ALTER TABLE landings ADD COLUMN base TEXT NOT NULL DEFAULT '';
UPDATE landings SET base = (SELECT base FROM projects WHERE id = landings.project);
ALTER TABLE landings ADD COLUMN replay TEXT NOT NULL DEFAULT '{}';

CREATE TABLE lane_cards (
    id INTEGER PRIMARY KEY REFERENCES cards,
    project TEXT NOT NULL REFERENCES projects,
    base TEXT NOT NULL,
    state TEXT NOT NULL,
    earlier TEXT NOT NULL
) STRICT;
CREATE INDEX lane_cards_state ON lane_cards (state, project, base);
-- Git says later which of these the person has taken.
INSERT INTO lane_cards
SELECT cards.id, project, base, iif(status = 'done' AND landed IS NOT NULL, 'waiting', 'building'),
    iif(work IS NULL OR landed IS NULL, '[]', json_array(work))
FROM cards JOIN projects ON projects.id = project
WHERE (landed IS NOT NULL OR tree IS NOT NULL OR (seat IS NOT NULL AND status IN ('doing', 'testing')))
    AND cards.id NOT IN (SELECT id FROM merge_requests UNION SELECT id FROM mirrors);

-- Hosts that a project's seats and gates were refused, and that are still closed.
CREATE TABLE refusals (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    host TEXT NOT NULL,
    private INTEGER NOT NULL,
    goal INTEGER REFERENCES goals,
    harmless INTEGER NOT NULL,
    at INTEGER NOT NULL,
    who TEXT NOT NULL,
    UNIQUE (project, host, private)
) STRICT;
