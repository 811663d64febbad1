"""Finding notes: an index in memory that follows the database, the channels that search it, and their ranking."""
