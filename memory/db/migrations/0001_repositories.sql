CREATE TABLE repositories (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    -- Where `index --repo` fetches from: a folder, or a URL without its credentials.
    source TEXT NOT NULL,
    default_branch TEXT NOT NULL DEFAULT '',
    -- An old commit. A folder that lacks it and every branch's commit holds some other repository.
    witness TEXT NOT NULL DEFAULT '',
    -- What the last `index` was told; null leaves it to the settings.
    precise INTEGER
);

-- What a repository is recognised by: normalised URLs, folders, and marks of git folders that survive a move.
CREATE TABLE repository_addresses (
    kind TEXT NOT NULL CHECK (kind IN ('url', 'folder', 'mark')),
    address TEXT NOT NULL,
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    PRIMARY KEY (kind, address)
) WITHOUT ROWID;

-- The commit that each branch was last indexed at. The name is empty for a detached HEAD.
CREATE TABLE branches (
    repository INTEGER NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    indexed_at REAL NOT NULL,
    PRIMARY KEY (repository, name)
) WITHOUT ROWID;
