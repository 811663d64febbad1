-- Between servers, a version is known by its time. A list of versions is a JSON list of their times in ISO 8601.

-- The versions that this one was written on top of. Null stands for all that are numbered before it.
ALTER TABLE note_versions ADD COLUMN follows TEXT;
-- Set for a version that nobody wrote: it combines edits that were made on different servers.
ALTER TABLE note_versions ADD COLUMN is_merge INTEGER NOT NULL DEFAULT 0;

-- For a redaction, the versions that it saw. For a refusal to erase or redact, the time of that request.
ALTER TABLE note_actions ADD COLUMN covers TEXT NOT NULL DEFAULT '[]';

-- A settled conflict keeps its row, so that of two servers' rows the later one can win. See memory/conflicts.py.
ALTER TABLE conflicts ADD COLUMN state TEXT NOT NULL DEFAULT 'found';
ALTER TABLE conflicts ADD COLUMN at REAL NOT NULL DEFAULT 0;
UPDATE conflicts SET state = 'forked' WHERE reason = 'both were edited from the same version';

-- The erasures that `sync` passes on. One that is only in `erased_notes` was meant for this server alone.
CREATE TABLE erasures (
    namespace INTEGER NOT NULL REFERENCES namespaces (id),
    public_id TEXT NOT NULL,
    author TEXT NOT NULL,
    at TEXT NOT NULL,
    versions TEXT NOT NULL,
    PRIMARY KEY (namespace, public_id)
) WITHOUT ROWID;

-- Notes that are retired until someone approves an erasure or a redaction that came by `sync`.
CREATE TABLE pending_removals (
    note INTEGER PRIMARY KEY REFERENCES notes (id) ON DELETE CASCADE,
    -- A Removal of memory/transfer/removals.py, as JSON.
    request TEXT NOT NULL,
    retired_before REAL
);

-- A hash of where the file lay that the note was read from. It tells apart files of one name.
ALTER TABLE notes ADD COLUMN file TEXT;
CREATE INDEX notes_by_file ON notes (namespace, file) WHERE file IS NOT NULL;

-- Erasing a turn looks among these for what was drafted from it.
CREATE INDEX derived_notes ON notes (id) WHERE origin = 'derived' AND session IS NULL;
