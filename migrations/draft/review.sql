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

