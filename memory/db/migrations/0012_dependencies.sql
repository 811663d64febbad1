-- A row of vouch_uses is a Dependency of anchors/model.py. One without a name has that of its place.
ALTER TABLE vouch_uses ADD COLUMN reliance TEXT NOT NULL DEFAULT 'use';
ALTER TABLE vouch_uses ADD COLUMN name TEXT NOT NULL DEFAULT '';
ALTER TABLE vouch_uses ADD COLUMN value TEXT NOT NULL DEFAULT '';
ALTER TABLE vouch_uses ADD COLUMN via TEXT NOT NULL DEFAULT '';
ALTER TABLE vouch_uses ADD COLUMN in_project INTEGER NOT NULL DEFAULT 0;
-- Whether this server added the row later, to a vouch that came without all its dependencies.
ALTER TABLE vouch_uses ADD COLUMN adopted INTEGER NOT NULL DEFAULT 0;

-- A ContextOrigin of memory/anchors/anchor_store.py: where the vouch's dependencies were taken. Null until they have been.
ALTER TABLE vouches ADD COLUMN baseline TEXT;

-- Every name that an anchor has ever depended on, with its file: what a commit's edits are looked up in.
CREATE TABLE dependency_names (
    name TEXT NOT NULL,
    path TEXT NOT NULL,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    PRIMARY KEY (name, path, anchor)
) WITHOUT ROWID;
CREATE INDEX dependency_names_by_anchor ON dependency_names (anchor);

-- A pull request that changes the file may now raise one more note.
CREATE TRIGGER bot_news_of_dependency AFTER INSERT ON dependency_names BEGIN
    INSERT INTO bot_news SELECT repository, NEW.path FROM anchors JOIN bots USING (repository)
    WHERE anchors.id = NEW.anchor ON CONFLICT DO NOTHING;
END;

-- The anchors whose vouches or notes have changed, in that order. Triggers fill it, so no way of writing is missed.
CREATE TABLE rechecks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    anchor INTEGER NOT NULL UNIQUE REFERENCES anchors (id) ON DELETE CASCADE,
    -- The vouch that was the change, if it was given on this server, which then recorded its names too.
    own_vouch INTEGER
);
INSERT INTO rechecks (anchor) SELECT id FROM anchors ORDER BY id;

-- At `commit_id`, the context of every anchor up to `recheck` has been compared.
CREATE TABLE context_reviews (
    repository INTEGER NOT NULL,
    branch TEXT NOT NULL,
    commit_id TEXT NOT NULL,
    recheck INTEGER NOT NULL,
    PRIMARY KEY (repository, branch),
    FOREIGN KEY (repository, branch) REFERENCES reviews ON DELETE CASCADE
) WITHOUT ROWID;

-- The anchors whose context differs on a branch from what was vouched for.
CREATE TABLE context_verdicts (
    repository INTEGER NOT NULL,
    branch TEXT NOT NULL,
    anchor INTEGER NOT NULL REFERENCES anchors (id) ON DELETE CASCADE,
    raised INTEGER NOT NULL,
    -- A ContextVerdict of memory/anchors/context_store.py.
    verdict TEXT NOT NULL,
    PRIMARY KEY (repository, branch, anchor),
    FOREIGN KEY (repository, branch) REFERENCES context_reviews ON DELETE CASCADE
);
CREATE INDEX context_verdicts_by_anchor ON context_verdicts (anchor);
CREATE INDEX raised_context_verdicts ON context_verdicts (repository, branch, anchor) WHERE raised;

CREATE TRIGGER recheck_new_vouch AFTER INSERT ON vouches BEGIN
    DELETE FROM rechecks WHERE anchor = NEW.anchor;
    INSERT INTO rechecks (anchor) VALUES (NEW.anchor);
END;

-- Undoing a decision sets `detached_at` on each of the note's anchors, so this covers a deleted vouch too.
CREATE TRIGGER recheck_anchor AFTER UPDATE OF repository, detached_at ON anchors BEGIN
    DELETE FROM context_verdicts WHERE anchor = NEW.id;
    DELETE FROM rechecks WHERE anchor = NEW.id;
    INSERT INTO rechecks (anchor) VALUES (NEW.id);
END;

-- A verdict may quote the old text, which a redaction must not leave behind.
CREATE TRIGGER recheck_new_text AFTER UPDATE OF text ON notes WHEN OLD.text != NEW.text BEGIN
    DELETE FROM context_verdicts WHERE anchor IN (SELECT id FROM anchors WHERE note = NEW.id);
    DELETE FROM rechecks WHERE anchor IN (SELECT id FROM anchors WHERE note = NEW.id);
    INSERT INTO rechecks (anchor) SELECT id FROM anchors WHERE note = NEW.id;
END;

-- Whether the flag was sent as contradicted. One from an earlier release counts as that, so it is not sent again.
ALTER TABLE sent_flags ADD COLUMN contradicted INTEGER NOT NULL DEFAULT 1;
