"""Packs a compile database for a server that cannot see the build folder."""

from __future__ import annotations

from pathlib import Path

from ..indexer.git.checkout import find_checkout
from ..indexer.precise.clang.build import ConfiguredBuild
from ..indexer.precise.clang.bundle import is_archive, pack
from ..indexer.precise.storage import read_given


def bundle_of(folder: str, database: str) -> bytes:
    """An archive goes as it is, and so does a database when no checkout says which headers are generated."""
    content = read_given(Path(database))
    if is_archive(content) or (checkout := find_checkout(folder)) is None:
        return content
    tracked = checkout.objects.tree(checkout.objects.commit("HEAD"))
    return pack(ConfiguredBuild(Path(database), checkout.root, tracked), tracked)
