-- When the account last proved itself, to the hour. Its passes cannot say, since signing out deletes them.
ALTER TABLE accounts ADD COLUMN used_at REAL;
UPDATE accounts SET used_at = (SELECT max(used_at) FROM passes WHERE account = accounts.id);
