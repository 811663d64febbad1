"""Sharing the files in which git stores objects, as `git clone` does with a folder. Git is not started."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

_PROMISOR = ".promisor"
"""The suffix that marks a pack whose objects may name others that only the remote has."""


def link_objects(source: Path, target: Path) -> None:
    """Hard-link the objects of one git folder into another, and copy those that cannot be linked."""
    for objects in _object_folders(source / "objects", set()):
        # Packs go last, because a running `git gc` packs a loose object before it deletes it.
        for part in (*(name for name in os.listdir(objects) if len(name) == 2), "pack"):
            with suppress(FileNotFoundError):
                _link_files(objects / part, target / "objects" / part)


def is_partial_clone(git_folder: Path) -> bool:
    """Return whether a repository, or one that it borrows objects from, was fetched with a filter."""
    return any(any(objects.glob(f"pack/*{_PROMISOR}")) for objects in _object_folders(git_folder / "objects", set()))


def _object_folders(objects: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield an objects folder and, recursively, its alternates."""
    if (objects := objects.resolve()) not in seen and objects.is_dir():
        seen.add(objects)
        yield objects
        alternates = objects / "info" / "alternates"
        for line in os.fsdecode(alternates.read_bytes()).splitlines() if alternates.is_file() else ():
            if line and not line.startswith("#"):
                yield from _object_folders(objects / line, seen)


def _link_files(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    names = {entry.name for entry in os.scandir(source) if not entry.is_symlink()}
    # A pack goes before its index, which is what makes it visible.
    for name in sorted(names.difference(os.listdir(target)), reverse=True):
        if not (name.isalnum() or (name.startswith("pack-") and name.endswith((".pack", ".idx", _PROMISOR)))):
            continue
        with suppress(FileNotFoundError):  # Git may be repacking.
            try:
                os.link(f"{source}/{name}", f"{target}/{name}")
            except OSError:
                shutil.copyfile(source / name, copy := target / f"tmp_{uuid4().hex}")
                os.replace(copy, target / name)
