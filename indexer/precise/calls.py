"""What every precise pass hands to linking, whichever compiler it asked."""

from __future__ import annotations

from hashlib import blake2b

from msgspec import Struct, msgpack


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


class PreciseFile(Struct, frozen=True, array_like=True):
    """A site that is not listed keeps its fast edge."""

    calls: tuple[PreciseCall, ...]
    inputs: tuple[str, ...] = ()
    """Other tracked paths that the compiler read. A change to one, or to the file itself, drops these calls."""

    def digest(self) -> str:
        return blake2b(msgpack.encode(self), digest_size=12).hexdigest()
