"""Ids, errors, limits, settings and plain data types. Imports nothing else of ours."""
