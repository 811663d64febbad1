-- The notes that have ever had anchors in more than one repository. They are few, so no listing has to search all anchors for them.
CREATE TABLE spanning_notes (note INTEGER PRIMARY KEY REFERENCES notes (id) ON DELETE CASCADE);

CREATE TRIGGER span_new_anchor AFTER INSERT ON anchors BEGIN
    INSERT INTO spanning_notes SELECT note FROM anchors WHERE note = NEW.note AND repository != NEW.repository ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER span_moved_anchor AFTER UPDATE OF note, repository ON anchors BEGIN
    INSERT INTO spanning_notes SELECT note FROM anchors WHERE note = NEW.note AND repository != NEW.repository ON CONFLICT DO NOTHING;
END;

-- A note that had lost all its anchors could be moved to another repository.
INSERT INTO spanning_notes SELECT note FROM anchors GROUP BY note HAVING min(repository) != max(repository);
