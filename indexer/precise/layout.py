"""A folder that is kept equal to a commit, for compilers, which need real files."""

from __future__ import annotations

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..git.objects import SUBMODULE, SYMLINK, GitObjects, TreeEntry
from ..text import clean_source
from .storage import digest, load, save

LINK = "link:"


class TrackedFile(NamedTuple):
    """A file whose content is in git."""

    objects: GitObjects
    entry: TreeEntry


class Generated(NamedTuple):
    """A file that a build has made."""

    read: Callable[[], bytes]


class LaidOutTree(NamedTuple):
    """A folder that holds the files of a commit."""

    root: Path
    stamps: dict[str, str]
    """A text for each path, which changes when its content does."""

    def digest(self) -> str:
        return digest(sorted(self.stamps.items()))


def tracked_files(objects: GitObjects, tree: Mapping[str, TreeEntry]) -> dict[str, TrackedFile]:
    return {path: TrackedFile(objects, entry) for path, entry in tree.items() if entry.mode != SUBMODULE}


def lay_out(folder: Path, files: Mapping[str, TrackedFile | Generated]) -> LaidOutTree:
    """Make `folder` hold `files`, writing only what changed since the last call.

    Text is cleaned, so that a compiler's columns are the index's.
    """
    root, record = root_of(folder), folder / "stamps"
    wanted = {path: _stamp(file) for path, file in files.items() if is_safe_path(path)}
    present = load(record, dict[str, str]) if root.is_dir() else None
    if present is None:
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        present = {}
    if present == wanted:
        return LaidOutTree(root, wanted)

    # Links go first and come back last, so that nothing is ever written through one.
    kept = {path for path, stamp in present.items() if wanted.get(path) == stamp and not stamp.startswith(LINK)}
    record.unlink(missing_ok=True)
    for path in present.keys() - kept:
        _remove(root, path)
    links: dict[str, bytes] = {}
    for path, content in _contents({path: files[path] for path in wanted.keys() - kept}):
        if wanted[path].startswith(LINK):
            links[path] = content
        elif (source := clean_source(content)) is not None:
            with suppress(FileExistsError, NotADirectoryError, IsADirectoryError):  # Two paths claim one name.
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(source)
    _link(root, links)
    save(record, wanted)
    return LaidOutTree(root, wanted)


def laid_out(folder: Path) -> LaidOutTree:
    """Return what `lay_out` last returned for `folder`."""
    return LaidOutTree(root_of(folder), load(folder / "stamps", dict[str, str]) or {})


def root_of(folder: Path) -> Path:
    return folder.resolve() / "tree"


def is_safe_path(path: str) -> bool:
    """Return whether `path` stays below the folder that it is joined to, and can be stored."""
    parts = path.split("/")
    return path.isprintable() and all(part not in ("", ".", "..") and len(part.encode()) < 256 for part in parts)


def _stamp(file: TrackedFile | Generated) -> str:
    if isinstance(file, Generated):
        return digest(file.read())  # Not its modification time: each upload and many a build write it anew.
    return LINK + file.entry.blob if file.entry.mode == SYMLINK else file.entry.blob


def _contents(files: Mapping[str, TrackedFile | Generated]) -> Iterator[tuple[str, bytes]]:
    blobs: dict[GitObjects, dict[str, str]] = defaultdict(dict)
    for path, file in files.items():
        if isinstance(file, TrackedFile):
            blobs[file.objects][path] = file.entry.blob
        else:
            yield path, file.read()
    for objects, listed in blobs.items():
        for path, (_, content) in zip(listed, objects.blobs(listed.values()), strict=True):
            if content is not None:
                yield path, content


def _remove(root: Path, path: str) -> None:
    if _is_behind_link(root / path):
        return
    with suppress(OSError):  # Stops at the first folder that still holds something.
        (root / path).unlink()
        for parent in PurePosixPath(path).parents[:-1]:
            (root / parent).rmdir()


def _link(root: Path, links: Mapping[str, bytes]) -> None:
    """Make the symbolic links that stay inside `root`."""
    made: list[Path] = []
    for path, target in sorted(links.items()):
        link = root / path
        if not _is_behind_link(link):
            with suppress(OSError, ValueError):
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(os.fsdecode(target))
                made.append(link)
    # Links are checked once all exist, because links that each look harmless can lead out together.
    for link in [link for link in made if not Path(os.path.realpath(link)).is_relative_to(root)]:
        link.unlink()


def _is_behind_link(file: Path) -> bool:
    return os.path.realpath(file.parent) != str(file.parent)
