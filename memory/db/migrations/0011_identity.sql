-- Grows when the repository is joined, parted or given another remote, so that what was cached about it is dropped.
ALTER TABLE repositories ADD COLUMN epoch INTEGER NOT NULL DEFAULT 0;
CREATE INDEX repositories_without_witness ON repositories (id) WHERE witness = '';
CREATE INDEX notes_by_repository ON notes (repository) WHERE repository IS NOT NULL;

-- The columns are those of Address in memory/addresses.py.
ALTER TABLE repository_addresses ADD COLUMN fork INTEGER NOT NULL DEFAULT 0;
ALTER TABLE repository_addresses ADD COLUMN mark TEXT NOT NULL DEFAULT '';
ALTER TABLE repository_addresses ADD COLUMN base TEXT NOT NULL DEFAULT '';
ALTER TABLE repository_addresses ADD COLUMN former_name TEXT NOT NULL DEFAULT '';
CREATE INDEX addresses_by_repository ON repository_addresses (repository);
CREATE INDEX addresses_by_project ON repository_addresses (substr(address, instr(address, '/'))) WHERE kind = 'url';

-- The remotes that a repository's checkouts were forked from, while no checkout of those has been seen.
CREATE TABLE repository_upstreams (
    address TEXT NOT NULL,
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    PRIMARY KEY (address, repository)
) WITHOUT ROWID;

-- A sample of each repository's commits. Two repositories with a row for the same commit share history.
CREATE TABLE landmarks (
    commit_id TEXT NOT NULL,
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    PRIMARY KEY (commit_id, repository)
) WITHOUT ROWID;
CREATE INDEX landmarks_by_repository ON landmarks (repository);
CREATE INDEX branches_by_commit ON branches (commit_id);

-- Pairs that an admin declared to be different projects. Each pair has a row in both directions.
CREATE TABLE repositories_apart (
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    other INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    PRIMARY KEY (repository, other)
) WITHOUT ROWID;

-- Repositories that were joined into another. Grants go by name, so no third one may take such a name.
CREATE TABLE former_repositories (
    name TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE
) WITHOUT ROWID;

-- The notes that each brought along, which parting gives back.
CREATE TABLE former_notes (
    note INTEGER PRIMARY KEY REFERENCES notes (id) ON DELETE CASCADE,
    name TEXT NOT NULL REFERENCES former_repositories (name) ON DELETE CASCADE
);
CREATE INDEX former_notes_by_name ON former_notes (name);

-- The branch that `sync --git` writes to is not code.
DELETE FROM branches WHERE name = 'anchorline-memory';
DELETE FROM reviews WHERE branch = 'anchorline-memory';
DELETE FROM absences WHERE branch = 'anchorline-memory';
DELETE FROM jobs WHERE subject = 'anchorline-memory';
UPDATE repositories SET default_branch = coalesce(
    (
        SELECT name FROM branches WHERE repository = repositories.id
        ORDER BY name IN ('main', 'master') DESC, indexed_at LIMIT 1
    ),
    ''
) WHERE default_branch = 'anchorline-memory';

INSERT OR IGNORE INTO landmarks
SELECT witness, id FROM repositories WHERE witness != ''
UNION SELECT commit_id, repository FROM reviews
UNION SELECT commit_id, repository FROM vouches JOIN anchors ON anchors.id = anchor;
