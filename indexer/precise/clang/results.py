"""What parsing one unit yields. Paths count from the root of the laid-out commit."""

from __future__ import annotations

from msgspec import Struct

Place = tuple[str, int]


class Callee(Struct, frozen=True, array_like=True, gc=False):
    name: str
    place: Place | None = None
    """Its definition when the unit has one, else its declaration. None when no file of the project has either."""
    usr: str = ""
    """Clang's name for it in every unit, when another unit may define it."""
    foreign: bool = False
    """Declared outside the project."""
    partial: bool = False
    """Found in one copy of a template. Other copies may call something else."""


class Definition(Struct, frozen=True, array_like=True, gc=False):
    place: Place
    declared: Place | None
    """Its first declaration in the unit."""


class UnitInputs(Struct, array_like=True):
    files: list[str] = []
    system_files: list[str] = []
    names: list[str] = []
    """The last part of every path that it looked for. A new file of such a name may be found in another's place."""


class UnitResult(Struct, array_like=True):
    inputs: UnitInputs
    error: str = ""
    """The first one."""
    failed: bool = False
    """None of its calls can be trusted. Without this, an error costs only the calls of the function that holds it."""
    definitions: dict[str, Definition] = {}
    """The functions that other units can call, by USR."""
    callees: list[Callee] = []
    calls: dict[str, list[tuple[int, int, int]]] = {}
    """For each file: line, column and the callee's number."""
