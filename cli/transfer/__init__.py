"""The part of import, export, mirroring and sync that works on the user's own files."""
