-- The decisions that can still be undone. One row is undone whole or not at all. See memory/notes/undo.py.
CREATE TABLE decisions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    -- The id that users see. The rows of one request on several notes share it.
    public_id TEXT NOT NULL,
    -- For the home's owner, the name is empty and the account null. A token's name can be given again.
    caller TEXT NOT NULL,
    account INTEGER REFERENCES accounts (id),
    client TEXT NOT NULL,
    action TEXT NOT NULL,
    at REAL NOT NULL,
    proposal INTEGER REFERENCES proposals (id) ON DELETE CASCADE,
    -- For a proposal or the review of a promotion, the namespace that it was for.
    namespace INTEGER REFERENCES namespaces (id) ON DELETE CASCADE,
    -- A JSON list of the repositories in which it vouched or changed an anchor.
    repositories TEXT NOT NULL
);
CREATE INDEX decisions_by_caller ON decisions (caller, id);
CREATE INDEX decisions_by_public_id ON decisions (public_id);
CREATE INDEX decisions_by_proposal ON decisions (proposal) WHERE proposal IS NOT NULL;

CREATE TABLE decision_notes (
    id INTEGER PRIMARY KEY,
    decision INTEGER NOT NULL REFERENCES decisions (id) ON DELETE CASCADE,
    note INTEGER NOT NULL REFERENCES notes (id) ON DELETE CASCADE,
    -- The note's newest row of note_actions after the decision. With a newer one, someone has changed the note since.
    last_act INTEGER NOT NULL,
    -- A NoteState of memory/notes/undo.py, as JSON. Null if the decision made the note.
    before TEXT
);
CREATE INDEX decision_notes_by_decision ON decision_notes (decision);
CREATE INDEX decision_notes_by_note ON decision_notes (note);

-- The stored code that the positions in `before` refer to.
CREATE TABLE decision_codes (
    decision INTEGER NOT NULL REFERENCES decisions (id) ON DELETE CASCADE,
    code INTEGER NOT NULL,
    PRIMARY KEY (decision, code)
) WITHOUT ROWID;

-- A state may quote any note of its decision, so the decision goes when one of them is erased or redacted.
CREATE TRIGGER decision_note_erased BEFORE DELETE ON notes BEGIN
    DELETE FROM decisions WHERE id IN (SELECT decision FROM decision_notes WHERE note = OLD.id);
END;

CREATE TRIGGER decision_note_redacted AFTER INSERT ON note_actions WHEN NEW.action = 'redacted' BEGIN
    DELETE FROM decisions WHERE id IN (SELECT decision FROM decision_notes WHERE note = NEW.note);
END;

CREATE TRIGGER decision_repository_joined AFTER UPDATE OF repository ON anchors BEGIN
    DELETE FROM decisions WHERE id IN (SELECT decision FROM decision_notes WHERE note = NEW.note);
END;

-- Whether the erasure undoes a promotion, so that another server must keep the note's original.
ALTER TABLE erasures ADD COLUMN is_undo INTEGER NOT NULL DEFAULT 0;

-- A number from the sequence of vouches, taken by an undo. A review that has not reached it places the anchor afresh.
ALTER TABLE anchors ADD COLUMN reset_at_vouch INTEGER;
CREATE INDEX reset_anchors ON anchors (reset_at_vouch) WHERE reset_at_vouch IS NOT NULL;
