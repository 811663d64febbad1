"""The tracked files of one commit, by path, folder and base name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

from ...core import ids
from .keys import ANY_CHANGE, BASENAME, CONTENT, EXISTS, LISTING, Key


class Layout:
    def __init__(self, blobs: dict[str, str], dependencies: Mapping[str, Mapping[str, str]] | None = None) -> None:
        self.blobs = blobs
        """The blob id of each indexed file, by path."""
        self.dependencies = dependencies or {}
        """The folder of each package that another repository provides, by ecosystem and by its name here."""

    @cached_property
    def listings(self) -> dict[str, list[str]]:
        """The files directly in each folder. The root is ""."""
        listings: dict[str, list[str]] = {"": []}
        for path in sorted(self.blobs):
            folder = folder_of(path)
            if folder not in listings:
                listings |= {above: [] for above in folders_above(path) if above not in listings}
            listings[folder].append(path)
        return listings

    @cached_property
    def by_basename(self) -> dict[str, list[str]]:
        return _grouped((path.rpartition("/")[2], path) for path in sorted(self.blobs))

    @cached_property
    def by_blob(self) -> dict[str, list[str]]:
        return _grouped((self.blobs[path], path) for path in sorted(self.blobs))

    def changed(self, changes: Mapping[str, str | None]) -> Layout:
        """Return the layout with these blobs, and without the paths that map to None. Built indexes are reused."""
        after = Layout(self.blobs.copy(), self.dependencies)
        removed = [(path, self.blobs[path]) for path in changes if path in self.blobs]
        added = [(path, blob) for path, blob in changes.items() if blob]
        for path, _ in removed:
            del after.blobs[path]
        after.blobs.update(added)
        if "by_blob" in vars(self):
            after.by_blob = _regrouped(self.by_blob, removed, added, lambda path, blob: blob)
        if "by_basename" in vars(self):
            after.by_basename = _regrouped(self.by_basename, removed, added, lambda path, blob: path.rpartition("/")[2])
        if "listings" in vars(self):
            listings = _regrouped(self.listings, removed, added, lambda path, blob: folder_of(path))
            # An added or removed folder may add or remove its parents, so the listings are then rebuilt.
            if listings.keys() == self.listings.keys():
                after.listings = listings
        return after


def changed_layout_keys(before: Layout, after: Layout, changed: Iterable[str]) -> set[Key]:
    """Return the keys that differ between two layouts in which the paths `changed` differ."""
    keys: set[Key] = set()
    for path in changed:
        keys |= {(CONTENT, path), ANY_CHANGE}
        if (path in before.blobs) != (path in after.blobs):
            folder, _, name = path.rpartition("/")
            keys |= {(EXISTS, path), (LISTING, folder), (BASENAME, name)}
            keys.add((BASENAME, "/".join(path.split("/")[-2:])))
            flipped = (up for up in folders_above(path) if (up in before.listings) != (up in after.listings))
            keys.update((EXISTS, folder) for folder in flipped)
    return keys


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders around `path`, from the nearest to the root of its repository."""
    while path:
        folder, slash, _ = path.rpartition("/")
        if not slash and path[0] == ids.MOUNT:
            return
        path = folder
        yield path


def join(folder: str, relative: str) -> str | None:
    """Resolve `relative` against `folder`. Return None if the path would leave the repository."""
    parts = folder.split("/") if folder else []
    for part in relative.split("/"):
        if part == "..":
            if not parts:
                return None
            parts.pop()
        elif part not in ("", "."):
            parts.append(part)
    return "/".join(parts)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def shared_folders(first: str, second: str) -> int:
    """Count the leading folders that two paths share, which measures how near they are."""
    pairs = list(zip(first.split("/")[:-1], second.split("/")[:-1], strict=False))
    return next((depth for depth, (left, right) in enumerate(pairs) if left != right), len(pairs))


def _regrouped(
    groups: dict[str, list[str]],
    removed: Iterable[tuple[str, str]],
    added: Iterable[tuple[str, str]],
    key_of: Callable[[str, str], str],
) -> dict[str, list[str]]:
    """Return `groups` without the `removed` files and with the `added` ones. Each file is a path and its blob."""
    left, joined = (_grouped((key_of(path, blob), path) for path, blob in files) for files in (removed, added))
    groups = groups.copy()
    for key in left.keys() | joined.keys():
        if paths := sorted(set(groups.pop(key, ())).difference(left.get(key, ())).union(joined.get(key, ()))):
            groups[key] = paths
    return groups


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, path in pairs:
        groups[key].append(path)
    return dict(groups)
