"""The tracked files of one commit, by path, folder and base name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from .keys import BASENAME, CONTENT, EXISTS, LISTING, Key


class Layout:
    def __init__(self, blobs: dict[str, str]) -> None:
        self.blobs = blobs
        """By path, for the files that are indexed."""

    @cached_property
    def listings(self) -> dict[str, list[str]]:
        """The files directly in each folder. The root is ""."""
        listings: dict[str, list[str]] = {"": []}
        for path in self.blobs:
            folder = path.rpartition("/")[0]
            if folder not in listings:
                listings |= {above: [] for above in folders_above(path) if above not in listings}
            listings[folder].append(path)
        return listings

    @cached_property
    def by_basename(self) -> dict[str, list[str]]:
        return _grouped((path.rpartition("/")[2], path) for path in self.blobs)

    @cached_property
    def by_blob(self) -> dict[str, list[str]]:
        return _grouped((blob, path) for path, blob in self.blobs.items())


def changed_layout_keys(before: Layout, after: Layout, changed: Iterable[str]) -> set[Key]:
    keys: set[Key] = set()
    for path in changed:
        keys.add((CONTENT, path))
        if (path in before.blobs) != (path in after.blobs):
            folder, _, name = path.rpartition("/")
            keys |= {(EXISTS, path), (LISTING, folder), (BASENAME, name)}
            flipped = (up for up in folders_above(path) if (up in before.listings) != (up in after.listings))
            keys.update((EXISTS, folder) for folder in flipped)
    return keys


def folders_above(path: str) -> Iterator[str]:
    """Nearest first, ending with the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def join(folder: str, relative: str) -> str | None:
    """None if the path would leave the repository."""
    parts = folder.split("/") if folder else []
    for part in relative.split("/"):
        if part == "..":
            if not parts:
                return None
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def shared_folders(first: str, second: str) -> int:
    """How near two paths are: the number of leading folders that they share."""
    pairs = list(zip(first.split("/")[:-1], second.split("/")[:-1], strict=False))
    return next((depth for depth, (left, right) in enumerate(pairs) if left != right), len(pairs))


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, path in pairs:
        groups[key].append(path)
    return dict(groups)
