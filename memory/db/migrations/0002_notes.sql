-- Times are seconds since 1970. Columns said to hold a record hold it as JSON, in the form of anchors/model.py.

CREATE TABLE namespaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    created_at REAL NOT NULL
);

-- `text`, `kind` and `updated_at` repeat the newest version, for searching and listing.
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The only id that users see. It is random, so it stays the same when a note moves to another database.
    public_id TEXT NOT NULL UNIQUE,
    namespace INTEGER NOT NULL REFERENCES namespaces (id),
    -- Where it was written, and where its anchors are. Null outside any repository.
    repository INTEGER REFERENCES repositories (id),
    key TEXT,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    version INTEGER NOT NULL,
    author TEXT NOT NULL,
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL,
    retired_at REAL
);
CREATE UNIQUE INDEX notes_by_key ON notes (namespace, key) WHERE key IS NOT NULL;
CREATE INDEX notes_by_namespace ON notes (namespace);

CREATE TABLE note_versions (
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    author TEXT NOT NULL,
    client TEXT NOT NULL,
    source TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (note, version)
);

-- Who did what to a note.
CREATE TABLE note_actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    action TEXT NOT NULL,
    detail TEXT NOT NULL,
    author TEXT NOT NULL,
    client TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX note_actions_by_note ON note_actions (note);

CREATE TABLE anchors (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    repository INTEGER NOT NULL REFERENCES repositories (id),
    -- When someone untied the note from this code. What was vouched for stays on record.
    detached_at REAL
);
CREATE INDEX anchors_by_note ON anchors (note);

-- The text of a Version, compressed and stored once however many rows below refer to it.
CREATE TABLE code_texts (
    id INTEGER PRIMARY KEY,
    digest BLOB NOT NULL UNIQUE,
    content BLOB NOT NULL
);

-- Someone said that the note is true of this code.
CREATE TABLE vouches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    note_version INTEGER NOT NULL,
    place TEXT NOT NULL,
    code INTEGER NOT NULL REFERENCES code_texts (id),
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    -- If the file had uncommitted edits, the mirror's short-lived commit of them, on top of `commit_id`.
    draft TEXT NOT NULL,
    author TEXT NOT NULL,
    at REAL NOT NULL
);
CREATE INDEX vouches_by_anchor ON vouches (anchor);

-- The callees and constants of the vouched-for code, as they were then.
CREATE TABLE vouch_uses (
    vouch INTEGER NOT NULL REFERENCES vouches (id) ON DELETE CASCADE,
    blob TEXT NOT NULL,
    place TEXT NOT NULL,
    code INTEGER NOT NULL REFERENCES code_texts (id)
);
CREATE INDEX vouch_uses_by_vouch ON vouch_uses (vouch);

-- Every path at which an anchor was ever sighted: what a commit's paths are looked up in.
CREATE TABLE anchor_paths (
    repository INTEGER NOT NULL,
    path TEXT NOT NULL,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    PRIMARY KEY (repository, path, anchor)
) WITHOUT ROWID;
CREATE INDEX anchor_paths_by_anchor ON anchor_paths (anchor);

-- Where an anchor is in one content of one file. It holds on every branch that has that content, so branches share it.
CREATE TABLE sightings (
    id INTEGER PRIMARY KEY,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    blob TEXT NOT NULL,
    state TEXT NOT NULL,
    vouch INTEGER NOT NULL,
    code INTEGER NOT NULL REFERENCES code_texts (id),
    -- A Position of memory/positions.py, without its text.
    position TEXT NOT NULL,
    UNIQUE (anchor, path, blob)
);
CREATE INDEX changed_sightings ON sightings (anchor, path, blob) WHERE state = 'changed';

-- The anchors that a branch does not have: gone, unsure or pending.
CREATE TABLE absences (
    repository INTEGER NOT NULL,
    branch TEXT NOT NULL,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    state TEXT NOT NULL,
    name TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    code INTEGER NOT NULL REFERENCES code_texts (id),
    position TEXT NOT NULL,
    PRIMARY KEY (repository, branch, anchor)
);
CREATE INDEX absences_by_anchor ON absences (anchor);
CREATE INDEX absences_by_name ON absences (repository, branch, name);
CREATE INDEX absences_by_commit ON absences (repository, branch, commit_id);

-- At `commit_id`, each anchor of the vouches up to `vouch` has a sighting, or an absence from this branch.
CREATE TABLE reviews (
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    vouch INTEGER NOT NULL,
    PRIMARY KEY (repository, branch)
) WITHOUT ROWID;

-- What a commit did to an anchor's code: a Step.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    step TEXT NOT NULL,
    UNIQUE (anchor, commit_id)
);
