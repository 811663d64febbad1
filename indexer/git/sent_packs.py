"""Whether a client's pack shows that the client has the commits that it names.

A mirror holds everyone's unpushed work. Knowing an id must not be enough to claim that work, or to build on it.
"""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from .memory_branch import is_memory_commit
from .objects import GitObjects


def is_complete(objects: GitObjects, pack: bytes, commits: Collection[str], open_refs: Sequence[str]) -> bool:
    """True if the pack, which has been unpacked, holds all that `commits` add to the history of `open_refs`."""
    sent = _ids_in(objects, pack)
    kinds = objects.run("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=_lines(sent)).decode()
    own = [row.removeprefix("commit ") for row in kinds.splitlines() if row.startswith("commit ")]
    parents = objects.run("rev-list", "--no-walk", "--parents", "--stdin", stdin=_lines(own)).decode().split()
    bases = [f"{base}^{{commit}}" for base in {*commits, *parents} - sent]
    if objects.run("rev-list", "-1", "--stdin", "--not", *open_refs, "--", stdin=_lines(bases)):
        return False
    # A commit on top of one would inherit its files without sending them.
    if any(is_memory_commit(objects, base) for base in bases):
        return False
    # The very walk by which the client chose what to pack.
    revisions = _lines([*commits, *(f"^{base}" for base in bases)])
    needed = objects.run("rev-list", "--objects", "--no-object-names", "--stdin", stdin=revisions).decode().split()
    return sent.issuperset(needed)


def _ids_in(objects: GitObjects, pack: bytes) -> set[str]:
    """Git refuses a pack here if it leans on objects outside itself."""
    if not pack:
        return set()
    with tempfile.TemporaryDirectory(prefix="tmp_sent_", dir=objects.folder / "objects") as scratch:
        (file := Path(scratch, "sent.pack")).write_bytes(pack)
        objects.run("index-pack", str(file))
        listing = objects.run("show-index", stdin=file.with_suffix(".idx").read_bytes())
    return {row.split()[1] for row in listing.decode().splitlines()}


def _lines(words: Iterable[str]) -> bytes:
    return "".join(f"{word}\n" for word in words).encode()
