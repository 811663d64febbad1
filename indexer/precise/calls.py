"""What every precise pass hands to linking, whichever compiler it asked."""

from __future__ import annotations

from typing import NamedTuple

from msgspec import Struct

from .storage import digest


class PreciseCall(Struct, frozen=True, order=True, array_like=True, gc=False):
    line: int
    column: int
    """Of the called name, in UTF-8 bytes from 0; of the macro's name when a macro makes the call."""
    name: str
    """The callee's own name."""
    target_path: str = ""
    """Empty when the call leaves the repository, which removes the fast edge at that site."""
    target_line: int = 0
    """The line that holds the callee's name."""
    partial: bool = False
    """The site may reach other functions too, so those that the fast pass is certain of stay."""


class PreciseFile(Struct, frozen=True, array_like=True):
    """A site that is not listed keeps its fast edge."""

    calls: tuple[PreciseCall, ...]
    inputs: tuple[str, ...] = ()
    """Other tracked paths that the compiler read. A change to one, or to the file itself, drops these calls."""

    def digest(self) -> str:
        return digest(self)


class PreciseProblem(Struct, frozen=True, order=True):
    path: str
    """Empty when it is not about one file."""
    reason: str


class Outcome(NamedTuple):
    """What one compiler made of a commit."""

    files: dict[str, PreciseFile]
    summary: str
    problems: list[PreciseProblem]
