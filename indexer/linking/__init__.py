"""Linking, which turns the facts of many files into edges."""
