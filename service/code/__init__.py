"""Indexing code, and questions about it."""
