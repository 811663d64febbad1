"""Checking a repository's own documents against its code."""
