"""Dependency keys, which name the things that linking one file can learn from others.

Each file's graph keeps the keys that it read. A commit changes some keys, and only their readers are linked again.
"""

from __future__ import annotations

from array import array
from collections.abc import Iterable
from itertools import repeat
from zlib import crc32

Key = tuple[str, str]
"""A symbol's id and a name bound in its scope, or one of the markers below with its subject."""

# Markers that stand in place of the name.
LOCALS = "<locals>"
ALL_NAMES = "<names>"
DEFINITION = "<definition>"

# Markers that stand in place of the id.
NAMED = "<named>"
MENTIONED = "<mentioned>"
EXISTS = "<exists>"
LISTING = "<listing>"
BASENAME = "<basename>"
CONTENT = "<content>"
TOP_LEVEL = "<top level>"
"""Stands for the top level of every file at once."""

ANY_CODE_FILE = (TOP_LEVEL, "<file>")
"""The key that changes when a file of code is added or removed."""
ANY_CHANGE = (CONTENT, "<any file>")
"""The key that changes with every file."""


def hash_keys(keys: Iterable[Key]) -> set[int]:
    """Hash the keys. A collision is harmless: it only links a file that did not need it."""
    return set(map(crc32, map(str.encode, map("\0".join, keys), repeat("utf-8"), repeat("replace"))))


def pack_keys(keys: Iterable[Key]) -> bytes:
    return array("I", sorted(hash_keys(keys))).tobytes()
