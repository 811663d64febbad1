-- Repositories whose remote the server follows by itself.
CREATE TABLE watches (
    repository INTEGER PRIMARY KEY REFERENCES repositories (id) ON DELETE CASCADE,
    forge TEXT NOT NULL,
    api_url TEXT NOT NULL,
    project TEXT NOT NULL,
    -- A JSON list of patterns.
    branches TEXT NOT NULL,
    poll_seconds INTEGER NOT NULL,
    -- Which kinds of credential `credentials` holds. It and `secret` are encrypted.
    login TEXT NOT NULL,
    credentials TEXT NOT NULL,
    secret TEXT NOT NULL,
    -- When the remote last answered, and how often it has failed to since.
    reached_at REAL,
    failures INTEGER NOT NULL DEFAULT 0,
    problem TEXT NOT NULL DEFAULT '',
    delivered_at REAL
);

-- Work that is owed. A row is deleted when its job has succeeded.
CREATE TABLE jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    repository INTEGER NOT NULL REFERENCES watches (repository) ON DELETE CASCADE,
    subject TEXT NOT NULL,
    -- What it was last asked for, such as a commit. Asking for the same again is no news.
    version TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('waiting', 'running', 'failed')),
    -- Since when it has been owed, and the same for a request that came while it ran.
    since REAL NOT NULL,
    again_since REAL,
    due_at REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    problem TEXT NOT NULL DEFAULT '',
    UNIQUE (repository, kind, subject)
);
