"""Extraction, which turns one file's bytes into facts. It reads neither git, nor a database, nor any other file."""
