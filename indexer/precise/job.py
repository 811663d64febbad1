"""The commit that a precise pass is to look at."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..git.objects import GitObjects


@dataclass(frozen=True)
class Job:
    """Plain data, so it can be sent to a child process."""

    objects: GitObjects
    commit: str
    indexed: frozenset[str]
    """The paths that the fast pass read."""
    folder: Path
    """Where the repository's precise passes keep their files. Only one job may use it at a time."""
    checkout: Path | None = None
    url: str = ""
    """Of the repository, against which those of its submodules are resolved."""
