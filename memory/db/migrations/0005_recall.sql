-- The terms and vectors of one version of a note. They only spare work: a missing row is made again.
-- They are kept here so that the transaction which erases or redacts a text takes them with it.
CREATE TABLE recall_entries (
    id INTEGER PRIMARY KEY,
    note INTEGER NOT NULL,
    version INTEGER NOT NULL,
    -- Which way of splitting text made `terms` and `chunks`.
    analysis TEXT NOT NULL,
    terms BLOB NOT NULL,
    chunks BLOB,
    -- Which model made `vectors`: one for the whole text, then one for each chunk.
    model TEXT NOT NULL,
    vectors BLOB NOT NULL,
    UNIQUE (note, version),
    FOREIGN KEY (note, version) REFERENCES note_versions (note, version) ON DELETE CASCADE
);

-- The last change to each note that has had one. New notes need no row, since their ids only grow.
CREATE TABLE recall_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    note INTEGER NOT NULL UNIQUE
);

CREATE TRIGGER recall_note_updated AFTER UPDATE OF
    namespace, kind, key, tags, author, version, session, position, created_at, retired_at, expires_at, superseded_at
ON notes BEGIN
    DELETE FROM recall_changes WHERE note = OLD.id;
    INSERT INTO recall_changes (note) VALUES (OLD.id);
END;

CREATE TRIGGER recall_version_deleted AFTER DELETE ON note_versions BEGIN
    DELETE FROM recall_changes WHERE note = OLD.note;
    INSERT INTO recall_changes (note) VALUES (OLD.note);
END;

CREATE TRIGGER recall_version_rewritten AFTER UPDATE OF text ON note_versions WHEN OLD.text != NEW.text BEGIN
    DELETE FROM recall_entries WHERE note = OLD.note AND version = OLD.version;
    DELETE FROM recall_changes WHERE note = OLD.note;
    INSERT INTO recall_changes (note) VALUES (OLD.note);
END;

-- One piece of an agent's work. `owner` is the caller's name, and `name` is the caller's own choice.
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL,
    name TEXT NOT NULL,
    agent TEXT NOT NULL DEFAULT '',
    task TEXT NOT NULL DEFAULT '',
    model TEXT NOT NULL DEFAULT '',
    outcome TEXT NOT NULL DEFAULT '',
    input_tokens INTEGER NOT NULL DEFAULT 0,
    output_tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL NOT NULL DEFAULT 0,
    recalls INTEGER NOT NULL DEFAULT 0,
    unanswered INTEGER NOT NULL DEFAULT 0,
    -- Whether it has said of any note that it helped.
    has_credited INTEGER NOT NULL DEFAULT 0,
    started_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    -- When it last gave an outcome. It may go on after that.
    ended_at REAL,
    UNIQUE (owner, name)
);
CREATE INDEX runs_by_time ON runs (updated_at);

CREATE TABLE run_notes (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    helped INTEGER NOT NULL,
    at REAL NOT NULL,
    UNIQUE (run, note)
);
CREATE INDEX run_notes_by_note ON run_notes (note, at);

-- Whether someone finds a note useful: 1 or -1.
CREATE TABLE note_votes (
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    voter TEXT NOT NULL,
    vote INTEGER NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (note, voter)
) WITHOUT ROWID;
