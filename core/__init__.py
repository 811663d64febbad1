"""Ids, errors, limits, settings, plain records and one cache class. No other package of ours is imported here."""
