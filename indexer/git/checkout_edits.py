"""A checkout's uncommitted edits, turned into a commit of the mirror that is then indexed like any other."""

from __future__ import annotations

import os
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...core import limits
from ...core.errors import LimitExceeded
from .checkout import Checkout, inspect_tree
from .mirror import Mirror
from .objects import EXECUTABLE, SUBMODULE, SYMLINK, changed_paths
from .submodules import quoted

_REGULAR = "100644"
DELETED = "000000"
_SCRATCH_REF = "refs/anchorline/scratch"
_TOO_MUCH_HINT = "Commit or ignore some of them, or leave them all out with --committed."


class Edit(NamedTuple):
    """The new mode and content of a file, or its deletion."""

    path: str
    mode: str
    content: bytes
    """For a submodule, the id of its commit."""
    is_parent: bool = False
    """Whether that commit is one of the mirror's own, which becomes a parent of the commit of edits."""


def read_edits(checkout: Checkout, paths: list[str]) -> list[Edit]:
    """Return the working tree's version of each of `paths`."""
    _check_count(paths)
    return _within_size(_read_edit(checkout.root, path) for path in paths)


def staged_edits(checkout: Checkout, head: str, index_file: str = "") -> list[Edit]:
    """Return how git's index, or `index_file`, differs from `head`."""
    options = (
        "--cached",
        "-z",
        "--no-renames",
        "--ita-invisible-in-index",
        "--diff-filter=u",
        "--ignore-submodules=none",
    )
    listing = inspect_tree(checkout, "diff-index", *options, head, "--", index_file=index_file)
    rows = [(path, *about.split()[1:4:2]) for about, path in zip(listing[::2], listing[1::2], strict=True)]
    _check_count([path for path, _, _ in rows])
    files = [row for row in rows if row[1] not in (DELETED, SUBMODULE)]
    contents = checkout.objects.blobs(blob for _, _, blob in files)
    others = [Edit(path, mode, blob.encode()) for path, mode, blob in rows if mode in (DELETED, SUBMODULE)]
    return others + _within_size(
        Edit(path, mode, _oversized() if content is None else content)
        for (path, mode, _), (_, content) in zip(files, contents, strict=True)
    )


def commit_edits(mirror: Mirror, head: str, edits: list[Edit]) -> str:
    """Commit `edits` on top of `head`, always under the same id, and return it, or `head` if they change nothing."""
    message = "Uncommitted edits\n"
    script = [
        f"commit {_SCRATCH_REF}\nmark :1\ncommitter Working tree <> {_commit_time(mirror, head)} +0000\n"
        f"data {len(message)}\n{message}from {head}\n".encode()
    ]
    script += [b"merge %s\n" % parent for parent in sorted({edit.content for edit in edits if edit.is_parent})]
    # Deletions go first, because a file may give way to a folder of the same name.
    for path, mode, content, _ in sorted(edits, key=lambda edit: edit.mode != DELETED):
        if mode == DELETED:
            script.append(f"D {quoted(path)}\n".encode())
        elif mode == SUBMODULE:
            script.append(f"M {mode} {content.decode()} {quoted(path)}\n".encode())
        else:
            script += [f"M {mode} inline {quoted(path)}\ndata {len(content)}\n".encode(), content, b"\n"]
    script.append(f"\nget-mark :1\nreset {_SCRATCH_REF}\n".encode())
    commit = mirror.objects.run("fast-import", "--quiet", "--force", stdin=b"".join(script)).decode().strip()
    if not changed_paths(mirror.objects.own, head, commit):
        return head
    mirror.keep_private(commit)
    return commit


def _read_edit(root: Path, path: str) -> Edit:
    file = root / path
    try:
        mode = file.lstat().st_mode
        if file.parent.resolve() != file.parent:  # A link now stands where one of its folders was.
            return Edit(path, DELETED, b"")
        if stat.S_ISLNK(mode):
            return Edit(path, SYMLINK, os.fsencode(os.readlink(file)))
        if not stat.S_ISREG(mode):
            return Edit(path, DELETED, b"")
        with file.open("rb") as stream:
            content = stream.read(limits.FILE_BYTES + 1)
    except OSError:
        return Edit(path, DELETED, b"")
    if len(content) > limits.FILE_BYTES:
        content = _oversized()
    return Edit(path, EXECUTABLE if mode & stat.S_IXUSR else _REGULAR, content)


def _oversized() -> bytes:
    """Return content that stands for any file too large to index, and that packs to almost nothing."""
    return bytes(limits.FILE_BYTES + 1)


def _commit_time(mirror: Mirror, commit: str) -> int:
    """Return the time of `commit`. Its edits get the same, so that walks by date meet the two in order."""
    return int(mirror.objects.run("rev-list", "--timestamp", "--max-count=1", commit, "--").split()[0])


def _check_count(paths: list[str]) -> None:
    if len(paths) > limits.WORKING_TREE_FILES:
        [(folder, files)] = Counter(os.path.dirname(path).partition("/")[0] or "." for path in paths).most_common(1)
        raise LimitExceeded(
            f"The checkout has {len(paths):,} uncommitted files, {files:,} of them in {folder}/, "
            f"and the limit is {limits.WORKING_TREE_FILES:,}.",
            _TOO_MUCH_HINT,
        )


def _within_size(edits: Iterator[Edit]) -> list[Edit]:
    kept, size = [], 0
    for edit in edits:
        kept.append(edit)
        if (size := size + len(edit.content)) > limits.WORKING_TREE_BYTES:
            most = limits.WORKING_TREE_BYTES // limits.MIB
            raise LimitExceeded(f"The uncommitted files exceed {most} MiB.", _TOO_MUCH_HINT)
    return kept
