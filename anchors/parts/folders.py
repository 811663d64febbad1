"""Anchors on a folder or a pattern, whose version is a list of files. A folder's path ends with a slash."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from posixpath import basename

from msgspec.structs import replace

from ...core.errors import InvalidInput
from ...indexer.selection import printable
from ..model import ROOT, Commit, Event, Followed, Place, Shape, State, Step, Target, Trail, Version

Change = tuple[str, str, str, str]
"""A file's old path and blob, and its new path and blob. A side is empty where the file does not exist."""

_WILDCARD = re.compile(r"[*?]")
_BLOB_CHARS = 16


def is_pattern(spelling: str) -> bool:
    return bool(_WILDCARD.search(spelling))


def folder_target(spelling: str) -> Target:
    """Return the target of a folder or a pattern, given as a normal path from the root."""
    names = spelling.split("/")
    fixed = next((index for index, name in enumerate(names) if is_pattern(name)), len(names))
    return Target(Shape.FOLDER, "/".join(names[:fixed]) + "/" if fixed else ROOT, qualified="/".join(names[fixed:]))


def with_folders(paths: Iterable[str]) -> set[str]:
    """Return the paths, and every folder that holds one of them."""
    found = set(paths)
    for path in list(found):
        while (path := path.rpartition("/")[0]) and f"{path}/" not in found:
            found.add(f"{path}/")
    return found | {ROOT} if found else found


def covers(place: Place | Target, path: str) -> bool:
    """Return whether a folder or a pattern takes in the file or the folder at `path`."""
    prefix = _prefix(place.path)
    if place.shape is not Shape.FOLDER or not path.startswith(prefix):
        return False
    # As in .gitignore, a pattern without any slash matches at every depth.
    return not place.qualified or _matcher(("/" if prefix else "") + place.qualified)(path[len(prefix) :])


def folder_version(target: Place | Target, files: Mapping[str, str]) -> Version:
    """Return the version of a folder or a pattern. `files` has the blob of each file, by its path in the folder."""
    prefix = _prefix(target.path)
    listed = {printable(name): blob[:_BLOB_CHARS] for name, blob in files.items() if covers(target, prefix + name)}
    place = Place(Shape.FOLDER, target.path, basename(target.path[:-1]), 1, 1, 1, qualified=target.qualified)
    return Version(place, "".join(f"{name}\t{blob}\n" for name, blob in sorted(listed.items())))


def files_of(version: Version) -> dict[str, str]:
    """Return the start of each file's blob id, by its path in the folder."""
    return {name: blob for name, _, blob in (line.partition("\t") for line in version.source.split("\n")[:-1])}


def advance_folder(trail: Trail, commit: Commit, changes: Sequence[Change]) -> Followed:
    """Return the trail of a folder or a pattern after a commit. A new folder is taken to have been empty before."""
    place = trail.version.place
    if not any(covers(place, path) for change in changes for path in change[::2] if path):
        return Followed(trail)
    before = {} if trail.lost else files_of(trail.version)
    version = _applied(place, before, changes)
    if not version.source and (folder := _destination(place, before, changes)):
        version = _applied(replace(place, path=folder), {}, changes)
    if not version.source:
        reason = "no file matches any more" if place.qualified else "the folder was deleted"
        step = Step(commit, (Event.DELETED,), place, None, reason)
        return Followed(trail) if trail.lost else Followed(Trail(trail.version, State.GONE, reason), (step,))
    happened = {
        Event.RESTORED: bool(trail.lost),
        Event.MOVED: version.place.path != place.path,
        Event.CHANGED: version.source != trail.version.source,
    }
    events = tuple(event for event in happened if happened[event])
    step = Step(commit, events, None if trail.lost else place, version.place, "followed through its files")
    return Followed(Trail(version), (step,) if events else ())


def _prefix(folder: str) -> str:
    return "" if folder == ROOT else folder


@lru_cache(maxsize=256)
def _matcher(pattern: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec  # Slow to load.

    try:
        spec = GitIgnoreSpec.from_lines([pattern])
    except Exception as error:  # Each engine that pathspec may choose has its own error class.
        raise InvalidInput(f"The pattern is not valid: {error}.") from None
    return lambda path: spec.match_file(printable(path))


def _applied(place: Place, files: Mapping[str, str], changes: Sequence[Change]) -> Version:
    prefix = _prefix(place.path)
    removed = {printable(path[len(prefix) :]) for path, *_ in changes if path and path.startswith(prefix)}
    added = {printable(path[len(prefix) :]): blob for *_, path, blob in changes if path and path.startswith(prefix)}
    return folder_version(place, {name: blob for name, blob in files.items() if name not in removed} | added)


def _destination(place: Place, files: Mapping[str, str], changes: Sequence[Change]) -> str:
    """Return the folder to which most of the files were moved, if there is one that did not hold them all along."""
    votes: Counter[str] = Counter()
    moved_blobs = set(files.values())
    for old, _, new, blob in changes:
        if new != old and ((old and covers(place, old)) or blob[:_BLOB_CHARS] in moved_blobs):
            # Git pairs files with equal content at random, so the old path is no guide.
            cuts = [slash.end() for slash in re.finditer("/", new)]
            votes.update(new[:cut] for cut in cuts if printable(new[cut:]) in files)
    ranked = votes.most_common(2)
    if not ranked or 2 * ranked[0][1] <= len(files) or [count for _, count in ranked[1:]] == [ranked[0][1]]:
        return ""
    folder = ranked[0][0]
    return "" if place.path.startswith(folder) or printable(folder) != folder else folder
