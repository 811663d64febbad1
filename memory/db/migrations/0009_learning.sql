-- A hash of the id of each turn that was indexed. It outlives the turn's note, so an erased turn stays erased.
CREATE TABLE indexed_turns (
    namespace INTEGER NOT NULL REFERENCES namespaces (id),
    digest BLOB NOT NULL,
    PRIMARY KEY (namespace, digest)
) WITHOUT ROWID;

-- How far a client has read one transcript. Both texts are the client's own.
CREATE TABLE transcript_cursors (
    namespace INTEGER NOT NULL REFERENCES namespaces (id),
    source TEXT NOT NULL,
    cursor TEXT NOT NULL,
    PRIMARY KEY (namespace, source)
) WITHOUT ROWID;

-- All that memory.md needs, which is made at the start of every conversation.
CREATE INDEX notes_as_files ON notes (namespace, kind, pinned, updated_at, expires_at, session, retired_at, superseded_at)
WHERE session IS NULL AND retired_at IS NULL AND superseded_at IS NULL;

CREATE TABLE dream_settings (
    namespace INTEGER PRIMARY KEY REFERENCES namespaces (id),
    guidance TEXT NOT NULL DEFAULT '',
    every_hours INTEGER NOT NULL DEFAULT 0,
    last_at REAL,
    -- The last turn that a language model has read.
    last_turn INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE proposals (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    public_id TEXT NOT NULL UNIQUE,
    namespace INTEGER NOT NULL REFERENCES namespaces (id),
    -- Set if it tells of code, which not every reader of the namespace may see.
    repository INTEGER REFERENCES repositories (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    title TEXT NOT NULL,
    seen INTEGER NOT NULL,
    -- What the code's state was, for a proposal that holds only while it stays so.
    basis TEXT NOT NULL,
    model TEXT NOT NULL,
    created_at REAL NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    decided_by TEXT NOT NULL DEFAULT '',
    reason TEXT NOT NULL DEFAULT ''
);
CREATE INDEX proposals_by_namespace ON proposals (namespace, state);

-- What accepting would write.
CREATE TABLE proposal_texts (
    id INTEGER PRIMARY KEY,
    proposal INTEGER NOT NULL REFERENCES proposals (id) ON DELETE CASCADE,
    text TEXT NOT NULL
);
CREATE INDEX proposal_texts_by_proposal ON proposal_texts (proposal);

CREATE TABLE proposal_evidence (
    id INTEGER PRIMARY KEY,
    proposal INTEGER NOT NULL REFERENCES proposals (id) ON DELETE CASCADE,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    version INTEGER NOT NULL
);
CREATE INDEX proposal_evidence_by_proposal ON proposal_evidence (proposal);
CREATE INDEX proposal_evidence_by_note ON proposal_evidence (note);

-- A proposal may quote its evidence, so it goes when any of that is erased or leaves the namespace.
CREATE TRIGGER proposal_evidence_moved AFTER UPDATE OF namespace ON notes WHEN OLD.namespace != NEW.namespace BEGIN
    DELETE FROM proposals WHERE id IN (SELECT proposal FROM proposal_evidence WHERE note = OLD.id);
END;

-- Keeps `sync` from bringing back what was erased here.
CREATE TABLE erased_notes (
    namespace INTEGER NOT NULL,
    public_id TEXT NOT NULL,
    PRIMARY KEY (namespace, public_id)
) WITHOUT ROWID;

CREATE TRIGGER note_erased BEFORE DELETE ON notes BEGIN
    DELETE FROM proposals WHERE id IN (SELECT proposal FROM proposal_evidence WHERE note = OLD.id);
    INSERT OR IGNORE INTO erased_notes VALUES (OLD.namespace, OLD.public_id);
END;

-- Language models, tried in the order of `id`. Prices are US dollars for a million tokens.
CREATE TABLE providers (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    api TEXT NOT NULL,
    url TEXT NOT NULL,
    model TEXT NOT NULL,
    input_price REAL NOT NULL,
    output_price REAL NOT NULL,
    sealed_key TEXT NOT NULL
);

CREATE TABLE model_calls (
    id INTEGER PRIMARY KEY,
    provider TEXT NOT NULL,
    purpose TEXT NOT NULL,
    failed INTEGER NOT NULL,
    input_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL NOT NULL,
    at REAL NOT NULL
);
