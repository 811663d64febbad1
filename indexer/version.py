"""Tells derived data made by this indexer from that made by any other."""

from __future__ import annotations

from functools import cache
from hashlib import blake2b
from importlib.metadata import version
from pathlib import Path

_SUFFIXES = (".py", ".scm", ".stub")
_PARSERS = ("tree-sitter", "tree-sitter-language-pack")


@cache
def indexer_version() -> str:
    """A digest of the indexer's own source, so that no change to it can forget to invalidate a cache."""
    digest = blake2b(" ".join(map(version, _PARSERS)).encode(), digest_size=8)
    here = Path(__file__).parent
    for path in sorted([*here.rglob("*"), *(here.parent / "core").iterdir()]):
        if path.suffix in _SUFFIXES:
            digest.update(path.read_bytes())
    return digest.hexdigest()
