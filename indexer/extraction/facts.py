"""What one file says, before any other file is looked at. Records refer to each other by their place in `Facts`."""

from __future__ import annotations

from enum import IntEnum

from msgspec import Struct

from ...core.code import EdgeKind, SkipReason, SymbolKind
from .expressions import UNKNOWN, Expression

NONE = -1
FILE_SCOPE = 0

# Names that no program can bind, under which a scope keeps other things.
RETURNED = "<return>"
WILDCARD = "<*>"

DECLARATION = "declaration"
"""The trait of a prototype or an overload signature, whose body stands elsewhere. An abstract method is not one."""
UNLISTED = "unlisted"
"""The trait of a definition that is never looked for by its name alone, so `Project.named` leaves it out."""


class Parameter(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    name: str
    type: Expression | None = None
    optional: bool = False
    variadic: bool = False


class Definition(Struct, array_like=True, omit_defaults=True, gc=False):
    name: str
    qualified: str
    kind: SymbolKind
    line: int
    start_line: int
    end_line: int
    start: int
    """Byte offsets into the cleaned source. The span takes in decorators, modifiers and template headers."""
    end: int
    name_start: int
    body_start: int
    """Where the signature ends: at the body, at a variable's value, or at `end`."""
    signature: str
    outer_scope: int
    scope: int = NONE
    """The scope that it opens."""
    parameters: tuple[Parameter, ...] = ()
    """Without the receiver."""
    type: Expression | None = None
    """The written type: what a function returns, a variable holds or an alias stands for."""
    value: Expression | None = None
    """What a constant or a field is set to."""
    bases: tuple[Expression, ...] = ()
    type_parameters: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    """`DECLARATION`, and whatever its language wants to remember: "static", "private", "property"."""


class Binding(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One place that gives a name a value."""

    value: Expression
    written_in: int
    """The scope in which to read `value`. It is not the name's own scope for `self.x = y`."""
    start: int = 0
    """The byte from which it holds."""
    sure_until: int = 0
    """Up to this byte it hides the bindings before it; past it, it is one possibility among them."""
    temporary: bool = False
    """It does not hold at all past `sure_until`, like a type narrowed by a test."""


class ScopeKind(IntEnum):
    FILE = 0
    NAMESPACE = 1
    CLASS = 2
    FUNCTION = 3
    BLOCK = 4


# For the hottest paths: Python 3.11 is slow to read a member from its enum.
CLASS_SCOPE, FUNCTION_SCOPE = ScopeKind.CLASS, ScopeKind.FUNCTION
CALLS, CONSTRUCTS, REFERENCES = EdgeKind.CALLS, EdgeKind.CONSTRUCTS, EdgeKind.REFERENCES


class Scope(Struct, array_like=True, omit_defaults=True, gc=False):
    kind: ScopeKind
    parent: int
    owner: int
    """The nearest definition around its code, or `NONE`."""
    local_root: int = NONE
    """The outermost function or block that it is part of, or `NONE` outside those."""
    checksum: int = 0
    """Of the source text, for a scope that is its own `local_root`. With 0, others read only its bindings."""
    names: dict[str, list[Binding]] = {}


class Site(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A place that may start an edge."""

    kind: EdgeKind
    target: Expression
    scope: int
    line: int
    column: int
    start: int
    """Of the name, like `line` and `column`."""
    arguments: tuple[Expression, ...] = ()
    keywords: tuple[str, ...] = ()
    """The names of the last arguments, for those passed by name."""
    type_arguments: tuple[Expression, ...] = ()


NO_SITE = Site(EdgeKind.REFERENCES, UNKNOWN, FILE_SCOPE, 0, 0, 0)


class Facts(Struct, array_like=True):
    language: str = ""
    lines: int = 0
    definitions: list[Definition] = []
    scopes: list[Scope] = []
    sites: list[Site] = []
    generated: bool = False
    error_lines: list[tuple[int, int]] = []
    """The first and last line of each stretch that did not parse."""
    skipped: SkipReason | None = None
