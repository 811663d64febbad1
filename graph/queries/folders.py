"""The folders of a commit. A folder's path ends with a slash, and the root's is empty."""

from __future__ import annotations

import posixpath
from bisect import bisect_left
from collections.abc import Iterator

from ...core.errors import NotFound
from ..store.view import GraphView
from .symbols import find_path, tracked_path


def find_file_or_folder(view: GraphView, written: str, folder: str = "") -> str:
    """Return the path of the file or the folder that `written` means, from the root or else from `folder`."""
    if path := tracked_path(view, written, folder):
        return path
    choices = [posixpath.normpath(written), posixpath.normpath(posixpath.join(folder, written))]
    for choice in reversed(choices) if written.partition("/")[0] in (".", "..") else choices:
        if choice == ".":
            return ""
        if next(children(view, f"{choice}/"), None):
            return f"{choice}/"
    if written.endswith("/"):
        raise NotFound(f"The repository has no folder {written!r}.")
    return find_path(view, written, folder)


def is_folder(path: str) -> bool:
    return not path or path.endswith("/")


def children(view: GraphView, folder: str) -> Iterator[tuple[str, int]]:
    """Yield the path of each file and folder directly in `folder`, with how many files it stands for."""
    paths = view.paths
    start = bisect_left(paths, folder)
    while start < len(paths) and paths[start].startswith(folder):
        child = child_towards(folder, paths[start])
        # "0" follows "/", so this passes over all that a subfolder holds.
        end = bisect_left(paths, f"{child[:-1]}0", start) if is_folder(child) else start + 1
        yield child, end - start
        start = end


def child_towards(folder: str, path: str) -> str:
    """Return the child of `folder` that is `path` or holds it."""
    name, slash, _ = path[len(folder) :].partition("/")
    return folder + name + slash
