"""Stored notes, with their namespaces, documents, entities and proposals."""
