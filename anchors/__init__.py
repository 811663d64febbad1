"""Fingerprints, following code between revisions, and verdicts. Does no I/O of its own."""
