-- Who may add to a namespace, beyond the grants: `open`, `approval` or `closed`.
ALTER TABLE namespaces ADD COLUMN mode TEXT NOT NULL DEFAULT 'open';

-- For a repository whose notes go somewhere else than the namespace of its own name.
CREATE TABLE default_namespaces (
    repository INTEGER PRIMARY KEY REFERENCES repositories (id) ON DELETE CASCADE,
    name TEXT NOT NULL
);

-- The notes of one session are the turns of a conversation or the chunks of a document, in the order of `position`.
ALTER TABLE notes ADD COLUMN session TEXT;
ALTER TABLE notes ADD COLUMN position INTEGER;
-- A JSON list.
ALTER TABLE notes ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
ALTER TABLE notes ADD COLUMN confidence REAL NOT NULL DEFAULT 1;
ALTER TABLE notes ADD COLUMN origin TEXT NOT NULL DEFAULT 'person';
ALTER TABLE notes ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;
-- Of tasks.
ALTER TABLE notes ADD COLUMN task_state TEXT;
ALTER TABLE notes ADD COLUMN owner TEXT;
-- A note holds from `created_at` until it is superseded, retired or expires.
ALTER TABLE notes ADD COLUMN expires_at REAL;
ALTER TABLE notes ADD COLUMN superseded_at REAL;
ALTER TABLE notes ADD COLUMN superseded_by INTEGER REFERENCES notes (id) ON DELETE SET NULL;
-- Hashes of the words, and of what they are about, from memory/statements.py. The write gate finds neighbours by them.
ALTER TABLE notes ADD COLUMN wording INTEGER;
ALTER TABLE notes ADD COLUMN topic INTEGER;

-- Superseded values keep their key, and so do both sides of a conflict with a pinned note.
DROP INDEX notes_by_key;
CREATE INDEX notes_by_key ON notes (namespace, key, superseded_at) WHERE key IS NOT NULL;
CREATE INDEX notes_by_key_version ON notes (namespace, key, version) WHERE key IS NOT NULL;
CREATE INDEX notes_by_session ON notes (namespace, session, position) WHERE session IS NOT NULL;
CREATE INDEX notes_by_successor ON notes (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX notes_by_wording ON notes (wording, namespace) WHERE wording IS NOT NULL;
CREATE INDEX notes_by_topic ON notes (topic, namespace) WHERE topic IS NOT NULL;

ALTER TABLE note_versions ADD COLUMN tags TEXT NOT NULL DEFAULT '[]';
ALTER TABLE note_versions ADD COLUMN task_state TEXT;
ALTER TABLE note_versions ADD COLUMN owner TEXT;

-- Two notes of one namespace that cannot both hold. Settling the conflict deletes the row.
CREATE TABLE conflicts (
    earlier INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    later INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    reason TEXT NOT NULL,
    PRIMARY KEY (earlier, later)
) WITHOUT ROWID;
CREATE INDEX conflicts_by_later ON conflicts (later);

-- The names in a note's newest text. `entity` is `spelling` with its case folded.
CREATE TABLE note_entities (
    entity TEXT NOT NULL,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    spelling TEXT NOT NULL,
    PRIMARY KEY (entity, note)
) WITHOUT ROWID;
CREATE INDEX note_entities_by_note ON note_entities (note);

-- What a note says, or said before an edit, of two entities. It also ends when its note does.
CREATE TABLE relations (
    id INTEGER PRIMARY KEY,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    predicate TEXT NOT NULL,
    object TEXT NOT NULL,
    since REAL NOT NULL,
    until REAL
);
CREATE INDEX relations_by_note ON relations (note);
CREATE INDEX relations_by_subject ON relations (subject);
CREATE INDEX relations_by_object ON relations (object);

-- A request to move one version of a note into a namespace that takes notes by approval. A decision deletes the row.
CREATE TABLE promotions (
    note INTEGER PRIMARY KEY REFERENCES notes (id) ON DELETE CASCADE,
    version INTEGER NOT NULL,
    namespace INTEGER NOT NULL REFERENCES namespaces (id),
    author TEXT NOT NULL,
    at REAL NOT NULL
);

-- A hash of each imported row, which makes an import safe to repeat.
CREATE TABLE imported_rows (
    digest BLOB PRIMARY KEY,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX imported_rows_by_note ON imported_rows (note);

-- Regular expressions for a team's own secrets, masked as the built-in ones are.
CREATE TABLE secret_patterns (
    name TEXT PRIMARY KEY,
    pattern TEXT NOT NULL
) WITHOUT ROWID;
