-- Users, and agents' tokens. A row is never deleted, so a name in a note's history always means the same one.
CREATE TABLE accounts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL CHECK (kind IN ('user', 'token')),
    name TEXT NOT NULL COLLATE NOCASE,
    role TEXT NOT NULL,
    -- The account that a token may never exceed. Null for users, and for tokens of the home's owner.
    maker INTEGER REFERENCES accounts (id),
    -- Argon2id.
    password TEXT,
    created_at REAL NOT NULL,
    expires_at REAL,
    ended_at REAL
);
CREATE UNIQUE INDEX accounts_by_name ON accounts (name) WHERE ended_at IS NULL;
CREATE INDEX accounts_by_maker ON accounts (maker);

-- Random secrets that prove an account. Only their SHA-256 is kept.
CREATE TABLE passes (
    digest BLOB PRIMARY KEY,
    kind TEXT NOT NULL CHECK (kind IN ('token', 'login', 'browser', 'ticket', 'invitation')),
    -- Null for a browser of the home's owner.
    account INTEGER REFERENCES accounts (id),
    expires_at REAL,
    used_at REAL
) WITHOUT ROWID;
CREATE INDEX passes_by_account ON passes (account);

-- `pattern` is a name, or the start of one and `*`. What it names need not exist yet.
CREATE TABLE grants (
    -- 0 stands for every user.
    account INTEGER NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('read', 'write', 'repo')),
    pattern TEXT NOT NULL,
    PRIMARY KEY (account, kind, pattern)
) WITHOUT ROWID;

-- An empty text, sealed along with the newest secret. It tells `doctor` whether the key still fits.
CREATE TABLE key_check (sealed TEXT NOT NULL);

CREATE TABLE audit (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    at REAL NOT NULL,
    caller TEXT NOT NULL,
    address TEXT NOT NULL,
    client TEXT NOT NULL,
    action TEXT NOT NULL,
    -- Names and ids, as a JSON object. Never a note's text or a secret.
    about TEXT NOT NULL,
    -- `ok`, or the code of the error.
    outcome TEXT NOT NULL
);
