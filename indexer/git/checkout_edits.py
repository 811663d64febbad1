"""A checkout's uncommitted edits, turned into a commit of the mirror that is then indexed like any other."""

from __future__ import annotations

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from ...core import limits
from ...core.errors import LimitExceeded
from .checkout import Checkout, Uncommitted, inspect_tree
from .command import quoted
from .lfs import lfs_paths, pointer_for
from .mirror import Mirror
from .object_files import is_partial_clone
from .objects import EXECUTABLE, SUBMODULE, SYMLINK, TreeEntry, changed_paths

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


def read_edits(checkout: Checkout, mirror: Mirror, paths: Uncommitted) -> list[Edit]:
    """Return the working tree's version of each of `paths`, or the staged one if a sparse checkout leaves it out."""
    _check_count(paths)
    hidden = {path: entry for path, entry in paths.items() if entry and not os.path.lexists(checkout.root / path)}
    in_lfs = lfs_paths(checkout, mirror.objects, paths)
    on_disk = (read_edit(checkout.root, path, is_in_lfs=path in in_lfs) for path in paths if path not in hidden)
    return _within_size(chain(on_disk, _from_index(checkout, mirror, hidden)))


def staged_edits(checkout: Checkout, mirror: Mirror, head: str, index_file: str = "") -> list[Edit]:
    """Return how git's index, or `index_file`, differs from `head`."""
    options = (
        "--cached",
        "-z",
        "--no-renames",
        "--ita-invisible-in-index",
        "--diff-filter=u",
        "--ignore-submodules=none",
    )
    listing = inspect_tree(checkout, "diff-index", *options, head, "--", index_file=index_file, mirror=mirror.objects)
    rows = [(path, *about.split()[1:4:2]) for about, path in zip(listing[::2], listing[1::2], strict=True)]
    _check_count([path for path, _, _ in rows])
    files = {path: TreeEntry(mode, blob) for path, mode, blob in rows if mode not in (DELETED, SUBMODULE)}
    others = [Edit(path, mode, blob.encode()) for path, mode, blob in rows if mode in (DELETED, SUBMODULE)]
    return others + _within_size(_from_index(checkout, mirror, files))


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


def read_edit(root: Path, path: str, *, is_in_lfs: bool = False) -> Edit:
    """Return a path of the working tree as git would commit it. A file that `is_in_lfs` becomes its pointer."""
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
            content = pointer_for(stream) if is_in_lfs else stream.read(limits.FILE_BYTES + 1)
    except OSError:
        return Edit(path, DELETED, b"")
    if len(content) > limits.FILE_BYTES:
        content = _oversized()
    return Edit(path, EXECUTABLE if mode & stat.S_IXUSR else _REGULAR, content)


def _from_index(checkout: Checkout, mirror: Mirror, files: Mapping[str, TreeEntry]) -> Iterator[Edit]:
    """Yield staged files. Those that a partial clone lacks come from the mirror."""
    mirrored: set[str] = set()
    if files and is_partial_clone(checkout.common_folder):
        mirror.objects.prefetch(blobs := [entry.blob for entry in files.values()])
        mirrored = {path for path, (kind, _) in zip(files, mirror.objects.look_up(blobs), strict=True) if kind}
    for objects, paths in ((checkout.objects, sorted(files.keys() - mirrored)), (mirror.objects, sorted(mirrored))):
        for path, (_, content) in zip(paths, objects.blobs(files[path].blob for path in paths), strict=True):
            yield Edit(path, files[path].mode, _oversized() if content is None else content)


def _oversized() -> bytes:
    """Return content that stands for any file too large to index, and that packs to almost nothing."""
    return bytes(limits.FILE_BYTES + 1)


def _commit_time(mirror: Mirror, commit: str) -> int:
    """Return the time of `commit`. Its edits get the same, so that walks by date meet the two in order."""
    return int(mirror.objects.run("rev-list", "--timestamp", "--max-count=1", commit, "--").split()[0])


def _check_count(paths: Collection[str]) -> None:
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
