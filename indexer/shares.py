"""Shares a run of files between two processes, which start at its ends and stop where they meet.

Linking a file may take any time, so no split made beforehand is even. Each process keeps to neighbouring files, which
need the same things worked out.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple


class Share(NamedTuple):
    paths: Sequence[str]
    claims: Path | None = None
    """A file with a byte for each path, set by whoever takes it."""
    backwards: bool = False

    def taken(self) -> Iterator[str]:
        if self.claims is None:
            yield from self.paths
            return
        order = range(len(self.paths))
        with self.claims.open("r+b") as claims:
            for index in reversed(order) if self.backwards else order:
                fcntl.flock(claims, fcntl.LOCK_EX)
                if os.pread(claims.fileno(), 1, index) == b"x":
                    return
                os.pwrite(claims.fileno(), b"x", index)
                fcntl.flock(claims, fcntl.LOCK_UN)
                yield self.paths[index]


def from_both_ends(paths: Sequence[str], claims: Path) -> tuple[Share, Share]:
    claims.touch()
    return Share(paths, claims), Share(paths, claims, backwards=True)
