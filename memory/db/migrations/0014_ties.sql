-- What the manifests of each repository's default branch said when they were last read. It is kept here, and not with
-- the derived data, so that a library still knows its users while their mirrors are gone.
CREATE TABLE manifests (
    repository INTEGER PRIMARY KEY REFERENCES repositories (id) ON DELETE CASCADE,
    commit_id TEXT NOT NULL,
    -- The version of the code that read them.
    version TEXT NOT NULL,
    record BLOB NOT NULL
);

-- A JSON list of the repositories whose uses of its code a bot may name. An id is never given again.
ALTER TABLE bots ADD COLUMN users TEXT NOT NULL DEFAULT '[]';
