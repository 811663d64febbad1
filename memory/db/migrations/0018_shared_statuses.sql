-- What each pull request's own check found, since those with the same head get one status between them.
ALTER TABLE pull_requests ADD COLUMN status_place TEXT NOT NULL DEFAULT '';
ALTER TABLE pull_requests ADD COLUMN passes INTEGER NOT NULL DEFAULT 1;
ALTER TABLE pull_requests ADD COLUMN description TEXT NOT NULL DEFAULT '';
-- How often another pull request has joined, changed or left that status. Each time, it is posted again.
ALTER TABLE pull_requests ADD COLUMN status_revision INTEGER NOT NULL DEFAULT 0;
