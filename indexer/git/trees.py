"""Copies commits without their history from the server's mirror to a worker's, which then needs no credentials."""

from __future__ import annotations

from collections.abc import Collection

from ...core import limits
from .mirror import Mirror


def pack_trees(mirror: Mirror, commits: Collection[str], known: Collection[str]) -> bytes:
    """What a mirror that has the files of the `known` commits needs in order to have those of `commits`."""
    lines = [f"--shallow {commit}" for commit in commits]
    lines += [*commits, *(f"^{commit}^{{tree}}" for commit in mirror.present(known)), ""]
    return mirror.objects.run("pack-objects", "--revs", "--stdout", "-q", stdin="\n".join(lines).encode())


def receive_trees(mirror: Mirror, pack: bytes, commits: Collection[str]) -> None:
    if not mirror.exists():
        mirror.create(next(iter(commits)))
    mirror.drop_locks()
    mirror.objects.run(*(("index-pack", "--stdin") if len(pack) > limits.MIB else ("unpack-objects", "-q")), stdin=pack)
    # Tells git that their parents are missing on purpose.
    listing = "".join(f"{commit}\n" for commit in {*commits, *mirror.kept()})
    (mirror.folder / "shallow.new").write_text(listing)
    (mirror.folder / "shallow.new").replace(mirror.folder / "shallow")
    for commit in commits:
        mirror.keep(commit)
