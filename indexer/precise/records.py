"""The records that a precise pass takes and gives, whichever compiler it asks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from ..git.objects import GitObjects
from .storage import digest


class PreciseCall(Struct, frozen=True, order=True, array_like=True, gc=False):
    """A call site and the function that a compiler says it reaches."""

    line: int
    column: int
    """The column of the called name, or of the macro that makes the call, in UTF-8 bytes from 0."""
    name: str
    """The callee's own name."""
    target_path: str = ""
    """Empty when the call leaves the repository, which removes the fast edge at that site."""
    target_line: int = 0
    """The line that holds the callee's name."""
    partial: bool = False
    """Whether the site may reach other functions too. If so, the fast pass's certain edges stay."""


class PreciseFile(Struct, frozen=True, array_like=True):
    """The precise calls in one file. A site that is not listed keeps its fast edge."""

    calls: tuple[PreciseCall, ...]
    inputs: tuple[str, ...] = ()
    """Other tracked paths that the compiler read. A change to one, or to the file itself, drops these calls."""

    def digest(self) -> str:
        return digest(self)


class PreciseProblem(Struct, frozen=True, order=True):
    """Something that a pass could not do."""

    path: str
    """Empty when it is not about one file."""
    reason: str


class PassResult(NamedTuple):
    """What one compiler made of a commit."""

    files: dict[str, PreciseFile]
    summary: str
    problems: list[PreciseProblem]


@dataclass(frozen=True)
class PreciseJob:
    """The commit that a precise pass is to read. It is plain data, so it can be sent to a child process."""

    objects: GitObjects
    commit: str
    indexed: frozenset[str]
    """The paths that the fast pass read."""
    folder: Path
    """Where the repository's precise passes keep their files. Only one job may use it at a time."""
    checkout: Path | None = None
