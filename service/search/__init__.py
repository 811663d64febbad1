"""Searching code by words and meaning."""
