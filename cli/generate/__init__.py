"""Writes the files that are made from the tables of operations, commands and settings."""
