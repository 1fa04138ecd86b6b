-- Format 4: proof, attempts, schedules and the phone.

-- The projects that a goal builds in, besides its own. These rows do not move with a project.
CREATE TABLE goal_projects (
    id INTEGER PRIMARY KEY,
    goal INTEGER NOT NULL REFERENCES goals,
    project TEXT NOT NULL REFERENCES projects,
    base TEXT NOT NULL,
    UNIQUE (goal, project)
) STRICT;

-- What the gate last showed about a card, and the doubts about that work which have been accepted.
CREATE TABLE proofs (
    id INTEGER PRIMARY KEY REFERENCES cards,
    work TEXT NOT NULL,
    accepted_by TEXT,
    proof TEXT NOT NULL,
    accepted TEXT NOT NULL
) STRICT;

ALTER TABLE card_sheets ADD COLUMN needs_test INTEGER NOT NULL DEFAULT 0;
