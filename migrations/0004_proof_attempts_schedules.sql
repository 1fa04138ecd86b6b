-- Format 4: proof, attempts, schedules and the phone.

-- The projects that a goal builds in, besides its own. These rows do not move with a project.
CREATE TABLE goal_projects (
    id INTEGER PRIMARY KEY,
    goal INTEGER NOT NULL REFERENCES goals,
    project TEXT NOT NULL REFERENCES projects,
    base TEXT NOT NULL,
    accepted INTEGER NOT NULL,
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

-- A file that goes with a goal, a card or a message. The person's message about a card has both.
CREATE TABLE attachments (
    id INTEGER PRIMARY KEY,
    project TEXT REFERENCES projects (id),
    goal INTEGER REFERENCES goals (id),
    card INTEGER REFERENCES cards (id),
    message INTEGER REFERENCES messages (id),
    name TEXT NOT NULL,
    media_type TEXT NOT NULL,
    bytes INTEGER NOT NULL,
    -- Base64. It comes last, so that listing files does not read it.
    content TEXT NOT NULL
) STRICT;
CREATE INDEX attachments_goal ON attachments (goal) WHERE goal IS NOT NULL;
CREATE INDEX attachments_card ON attachments (card) WHERE card IS NOT NULL;
CREATE INDEX attachments_message ON attachments (message) WHERE message IS NOT NULL;

-- A goal that ends as a merge request in each project where its cards land.
CREATE TABLE goal_requests (
    id INTEGER PRIMARY KEY REFERENCES goals (id),
    project TEXT NOT NULL REFERENCES projects (id)
) STRICT;

-- A landed card of such a goal, and the card whose merge request holds its work.
CREATE TABLE request_parts (
    id INTEGER PRIMARY KEY REFERENCES cards (id),
    request INTEGER NOT NULL REFERENCES cards (id)
) STRICT;
CREATE INDEX request_parts_request ON request_parts (request);

-- The cards that several seats build.
CREATE TABLE contests (
    id INTEGER PRIMARY KEY REFERENCES cards,
    wanted INTEGER NOT NULL,
    round INTEGER NOT NULL,
    stage TEXT NOT NULL,
    seat TEXT,
    request INTEGER REFERENCES messages,
    reminded INTEGER NOT NULL,
    named TEXT NOT NULL,
    silent TEXT NOT NULL
) STRICT;
CREATE INDEX contests_undecided ON contests (id) WHERE stage <> 'decided';

-- Each try of `card`, which is built as the unlisted card `id`. `diff` is kept until one is picked.
CREATE TABLE attempts (
    id INTEGER PRIMARY KEY REFERENCES cards,
    card INTEGER NOT NULL REFERENCES cards,
    number INTEGER NOT NULL,
    round INTEGER NOT NULL,
    state TEXT NOT NULL,
    cross_runs TEXT NOT NULL,
    reason TEXT,
    diff TEXT,
    UNIQUE (card, number)
) STRICT;

CREATE TABLE goal_attempts (
    id INTEGER PRIMARY KEY REFERENCES goals,
    wanted INTEGER NOT NULL
) STRICT;

-- The cards that went to a stronger seat instead of being held, and the seat that each came from.
CREATE TABLE last_tries (
    id INTEGER PRIMARY KEY REFERENCES cards,
    seat TEXT NOT NULL,
    bounces INTEGER NOT NULL
) STRICT;

CREATE TABLE schedules (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    cron TEXT,
    zone TEXT,
    next INTEGER,
    lead TEXT,
    yes INTEGER NOT NULL,
    ceiling INTEGER,
    ended INTEGER NOT NULL,
    trouble TEXT,
    goal TEXT NOT NULL
) STRICT;
CREATE INDEX schedules_live ON schedules (id) WHERE NOT ended;

CREATE TABLE schedule_options (
    id INTEGER PRIMARY KEY REFERENCES schedules,
    options TEXT NOT NULL
) STRICT;

CREATE TABLE scheduled_runs (
    id INTEGER PRIMARY KEY REFERENCES goals,
    schedule INTEGER NOT NULL REFERENCES schedules
) STRICT;
CREATE INDEX scheduled_runs_schedule ON scheduled_runs (schedule);

-- The answers that a question offers.
CREATE TABLE choices (
    id INTEGER PRIMARY KEY REFERENCES messages,
    answers TEXT NOT NULL
) STRICT;

-- One row while the phone is on. Its topics are among the secrets.
CREATE TABLE phone (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    url TEXT NOT NULL,
    secret TEXT
) STRICT;

CREATE TABLE phone_notices (
    id INTEGER PRIMARY KEY,
    state TEXT NOT NULL,
    tried_at INTEGER,
    about TEXT NOT NULL
) STRICT;
CREATE INDEX phone_notices_live ON phone_notices (id) WHERE state <> 'closed';
CREATE INDEX phone_notices_tried ON phone_notices (tried_at);

CREATE TABLE phone_buttons (
    id INTEGER PRIMARY KEY,
    notice INTEGER NOT NULL REFERENCES phone_notices,
    hash TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    used INTEGER NOT NULL,
    press TEXT NOT NULL
) STRICT;
CREATE INDEX phone_buttons_hash ON phone_buttons (hash);
CREATE INDEX phone_buttons_notice ON phone_buttons (notice);

-- When the person last used a screen, and when their latest absence began.
CREATE TABLE visit (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    seen_at INTEGER NOT NULL,
    left_at INTEGER
) STRICT;

CREATE INDEX cards_held ON cards (id) WHERE held IS NOT NULL;

ALTER TABLE projects ADD COLUMN gate_slots TEXT NOT NULL DEFAULT 'auto';

-- Tests that have failed and passed on one tree. An empty name is the whole gate.
CREATE TABLE flaky_tests (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL REFERENCES projects,
    failures INTEGER NOT NULL,
    runs INTEGER NOT NULL,
    card INTEGER NOT NULL REFERENCES cards,
    name TEXT NOT NULL
) STRICT;

CREATE TABLE gate_times (
    id INTEGER PRIMARY KEY,
    goal INTEGER NOT NULL REFERENCES goals,
    started_at INTEGER NOT NULL,
    ended_at INTEGER NOT NULL
) STRICT;
CREATE INDEX gate_times_goal ON gate_times (goal);

ALTER TABLE lane_cards ADD COLUMN dropped INTEGER NOT NULL DEFAULT 0;
