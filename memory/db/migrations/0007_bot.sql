-- What the pull request bot may do in a watched repository. Without a row, it does nothing.
CREATE TABLE bots (
    repository INTEGER PRIMARY KEY REFERENCES watches (repository) ON DELETE CASCADE,
    -- A JSON list of names, which need not exist yet.
    namespaces TEXT NOT NULL,
    status TEXT NOT NULL,
    -- Where flags are sent, and what signs them. Both are encrypted.
    webhook TEXT NOT NULL,
    webhook_secret TEXT NOT NULL
);

-- Open pull requests, as the bot last saw and left them.
CREATE TABLE pull_requests (
    repository INTEGER NOT NULL REFERENCES bots (repository) ON DELETE CASCADE,
    number INTEGER NOT NULL,
    head TEXT NOT NULL DEFAULT '',
    base_branch TEXT NOT NULL DEFAULT '',
    merge_base TEXT NOT NULL DEFAULT '',
    -- A JSON list. A change to a note on one of these paths may change the comment.
    paths TEXT NOT NULL DEFAULT '[]',
    -- Hashes of what was last posted.
    comment TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT '',
    -- From when a poll looks at it again, though nothing was pushed.
    due_at REAL,
    PRIMARY KEY (repository, number)
);

-- The flags of default branches that went to a webhook, or are about to. A row is deleted when its flag ends.
CREATE TABLE sent_flags (
    anchor INTEGER PRIMARY KEY REFERENCES anchors (id) ON DELETE CASCADE,
    repository INTEGER NOT NULL REFERENCES bots (repository) ON DELETE CASCADE,
    -- The vouch that the code differs from. With another, it is another flag.
    vouch INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    sent_at REAL
);

-- The paths whose notes have changed since the bot last looked. Triggers fill it, so no way of writing is missed.
CREATE TABLE bot_news (
    repository INTEGER NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (repository, path)
) WITHOUT ROWID;

CREATE VIEW bot_note_paths AS
SELECT note, anchor_paths.repository, path
FROM anchors JOIN anchor_paths ON anchor = anchors.id JOIN bots ON bots.repository = anchor_paths.repository;

CREATE TRIGGER bot_news_of_action AFTER INSERT ON note_actions BEGIN
    INSERT INTO bot_news SELECT repository, path FROM bot_note_paths WHERE note = NEW.note ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER bot_news_of_note AFTER UPDATE OF namespace, retired_at, superseded_at, expires_at ON notes BEGIN
    INSERT INTO bot_news SELECT repository, path FROM bot_note_paths WHERE note = NEW.id ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER bot_news_of_new_path AFTER INSERT ON anchor_paths BEGIN
    INSERT INTO bot_news SELECT repository, NEW.path FROM bots WHERE repository = NEW.repository ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER bot_news_of_lost_path AFTER DELETE ON anchor_paths BEGIN
    INSERT INTO bot_news SELECT repository, OLD.path FROM bots WHERE repository = OLD.repository ON CONFLICT DO NOTHING;
END;
