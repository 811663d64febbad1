"""Finding the files of a commit's submodules, where they are available."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from ...core import limits
from ...core.errors import GitError
from ..git.command import run_git
from ..git.objects import SUBMODULE, GitObjects, TreeEntry, object_format
from ..git.remotes import Remote
from .layout import TrackedFile, is_safe_path, tracked_files
from .storage import digest

_HOST = re.compile(r"(?:(?:https?|ssh|git)://(?:[^/@]*@)?|\w[\w.-]*@)(?P<host>\w[\w.-]*(?::\d+(?=/))?)[:/]")


def submodule_files(
    objects: GitObjects, tree: Mapping[str, TreeEntry], checkout: Path | None, url: str, store: Path, depth: int = 0
) -> dict[str, TrackedFile]:
    """Return the files of the submodules in `tree`, by their paths in the parent.

    Each submodule is taken from the checkout, or else fetched from the host of `url` into `store`, or else left out.
    """
    pinned = {path: entry.blob for path, entry in tree.items() if entry.mode == SUBMODULE and is_safe_path(path)}
    if not pinned or depth == limits.SUBMODULE_DEPTH:
        return {}
    declared = _declared_urls(objects, tree)
    files: dict[str, TrackedFile] = {}
    for path, commit in pinned.items():
        folder = checkout / path if checkout else None
        address = submodule_url(url, declared.get(path, ""))
        if source := _checked_out(folder, commit) or _fetched(address, commit, store):
            inner = source.tree(commit)
            found = tracked_files(source, inner) | submodule_files(source, inner, folder, address, store, depth + 1)
            files |= {f"{path}/{name}": file for name, file in found.items()}
    return files


def submodule_url(parent: str, declared: str) -> str:
    """Resolve a submodule's declared URL. Return an empty string unless it is on the parent's host.

    A commit must not be able to send the server anywhere else.
    """
    own = _HOST.match(parent)
    if parent and declared.startswith(("./", "../")):
        start = own.end() if own else len("file://") if parent.startswith("file://") else 0
        return parent[:start] + posixpath.normpath(posixpath.join(parent[start:], declared))
    other = _HOST.match(declared)
    return declared if own and other and own["host"].lower() == other["host"].lower() else ""


def _declared_urls(objects: GitObjects, tree: Mapping[str, TreeEntry]) -> dict[str, str]:
    if ".gitmodules" not in tree:
        return {}
    arguments = ["config", "--no-includes", "--null", "--list", "--blob", tree[".gitmodules"].blob]
    rows = run_git(objects.folder, arguments, accept=(0, 1, 128)).decode(errors="replace").split("\0")
    values = {key: value for key, _, value in (row.partition("\n") for row in rows)}
    return {path: values.get(key[:-4] + "url", "") for key, path in values.items() if key.endswith(".path")}


def _checked_out(folder: Path | None, commit: str) -> GitObjects | None:
    if folder and (folder / ".git").exists() and GitObjects(folder).find_commit(commit):
        return GitObjects(folder)
    return None


def _fetched(url: str, commit: str, store: Path) -> GitObjects | None:
    if not url:
        return None
    objects = GitObjects(store / digest(url))
    objects.folder.mkdir(parents=True, exist_ok=True)
    objects.run("init", "--bare", "--quiet", f"--object-format={object_format(commit)}")
    # Some servers hand out only what a branch names.
    for wanted in (f"+{commit}:refs/pinned/{commit}", "+refs/heads/*:refs/heads/*"):
        if not objects.find_commit(commit):
            with suppress(GitError):
                Remote(url, objects.folder).fetch([wanted], "--no-tags")
    return objects if objects.find_commit(commit) else None
