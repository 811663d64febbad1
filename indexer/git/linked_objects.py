"""Hard-links the objects of one repository into another, and copies them where it cannot."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from .checkout import read_text


def link_objects(source: Path, target: Path) -> None:
    """Both are git folders."""
    for objects in _object_folders(source / "objects", set()):
        # Packs go last: what a running `git gc` deletes meanwhile, it has put in one first.
        for part in (*(name for name in os.listdir(objects) if len(name) == 2), "pack"):
            with suppress(FileNotFoundError):
                _link_files(objects / part, target / "objects" / part)


def _object_folders(objects: Path, seen: set[Path]) -> Iterator[Path]:
    if (objects := objects.resolve()) not in seen and objects.is_dir():
        seen.add(objects)
        yield objects
        for line in read_text(objects / "info" / "alternates").splitlines():
            if line and not line.startswith("#"):
                yield from _object_folders(objects / line, seen)


def _link_files(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    # A pack goes before its index, which is what makes it visible.
    for name in sorted(set(os.listdir(source)) - set(os.listdir(target)), reverse=True):
        if not (name.isalnum() or (name.startswith("pack-") and name.endswith((".pack", ".idx")))):
            continue
        with suppress(FileNotFoundError):  # Git may be repacking.
            if (source / name).is_symlink():
                continue
            try:
                os.link(f"{source}/{name}", f"{target}/{name}")
            except OSError:
                shutil.copyfile(source / name, target / "tmp_copy")
                os.replace(target / "tmp_copy", target / name)
