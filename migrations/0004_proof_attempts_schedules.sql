-- Format 4: proof, attempts, schedules and the phone.

-- The projects that a goal builds in, besides its own. These rows do not move with a project.
CREATE TABLE goal_projects (
    id INTEGER PRIMARY KEY,
    goal INTEGER NOT NULL REFERENCES goals,
    project TEXT NOT NULL REFERENCES projects,
    base TEXT NOT NULL,
    UNIQUE (goal, project)
) STRICT;
