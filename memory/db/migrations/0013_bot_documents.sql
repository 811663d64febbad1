-- Whether the bot reports on documents. NULL, until someone chooses, means whenever it reports on notes.
ALTER TABLE bots ADD COLUMN documents INTEGER;
