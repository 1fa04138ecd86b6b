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

