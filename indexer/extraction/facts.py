"""The facts of one file, found without looking at any other. Records refer to each other by their index in `Facts`."""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from operator import itemgetter

from msgspec import Struct

from ...core.code import Doubt, EdgeKind, Harness, SkipReason, SymbolKind, Unexplained
from .expressions import UNKNOWN, Expression, Imported, Member, Name, Typed, last_name

NONE = -1
FILE_SCOPE = 0

# Names that no program can bind, under which a scope keeps its returned values and wildcard imports.
RETURNED = "<return>"
WILDCARD = "<*>"

DECLARATION = "declaration"
"""The trait of a prototype or an overload signature, whose body stands elsewhere. An abstract method is not one."""
UNLISTED = "unlisted"
"""The trait of a definition that is never looked for by its name alone, so `Project.named` leaves it out."""
ENTRY_POINT = "entry_point"
"""The trait of a definition that is called from outside the repository's code, where `Conventions` cannot tell so."""
CALLED_BY_NAME = "called_by_name"
"""The trait of a method of an object without a class that no library calls, wherever the object goes."""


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
    """A byte offset into the cleaned source. The span includes decorators, modifiers and template headers."""
    end: int
    name_start: int
    body_start: int
    """Where the signature ends: at the body, at a variable's value, or at `end`."""
    signature: str
    outer_scope: int
    scope: int = NONE
    """The scope that the definition opens, if any."""
    parameters: tuple[Parameter, ...] = ()
    """The parameters, without the receiver."""
    type: Expression | None = None
    """The written type: what a function returns, a variable holds or an alias stands for."""
    value: Expression | None = None
    """The initial value of a constant or a field."""
    bases: tuple[Expression, ...] = ()
    type_parameters: tuple[str, ...] = ()
    traits: tuple[str, ...] = ()
    """Flags such as `DECLARATION`, and those of its language, such as "static" or "private"."""
    harness: Harness | None = None


class Binding(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One place that gives a name a value."""

    value: Expression
    written_in: int
    """The scope in which to read `value`. It is not the name's own scope for `self.x = y`."""
    start: int = 0
    """The byte from which the binding holds."""
    sure_until: int = 0
    """The byte up to which the binding hides earlier ones. From there on, it is one possibility among them."""
    temporary: bool = False
    """Whether the binding ends at `sure_until`, like a type that a test has narrowed."""


class ScopeKind(IntEnum):
    FILE = 0
    NAMESPACE = 1
    CLASS = 2
    FUNCTION = 3
    BLOCK = 4


# For the hottest paths: Python 3.11 is slow to read a member from its enum.
CLASS_SCOPE, FUNCTION_SCOPE = ScopeKind.CLASS, ScopeKind.FUNCTION
CALLS, CONSTRUCTS, REFERENCES, IMPORTS = EdgeKind.CALLS, EdgeKind.CONSTRUCTS, EdgeKind.REFERENCES, EdgeKind.IMPORTS
CALLING = frozenset({CALLS, CONSTRUCTS})


class Scope(Struct, array_like=True, omit_defaults=True, gc=False):
    kind: ScopeKind
    parent: int
    owner: int
    """The nearest definition around its code, or `NONE`."""
    local_root: int = NONE
    """The outermost function or block that it is part of, or `NONE` outside those."""
    checksum: int = 0
    """The checksum of the source text of a `local_root`. It is 0 if other files can depend only on the bindings."""
    names: dict[str, list[Binding]] = {}


class Site(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A place that may start an edge."""

    kind: EdgeKind
    target: Expression
    scope: int
    line: int
    column: int
    start: int
    """The byte at which the name starts. `line` and `column` are also those of the name."""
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
    inert: list[tuple[int, int]] = []
    """The byte ranges that use no name, apart from their sites, although they are not comments."""
    unexplained: Unexplained = {}
    """The occurrences of names that are no site, definition, local or comment. Only cached facts have them."""


def site_name(site: Site) -> str:
    """Return the name that a site uses, or an empty one if it uses a whole module or a computed value."""
    target = site.target
    if type(target) is Name or type(target) is Member or type(target) is Imported:
        return target.name
    return last_name(target.type if type(target) is Typed else target)


def grouped(found: Iterable[tuple[int, Doubt, str]]) -> Unexplained:
    """Group the names that are in doubt, each given after its line and its doubt."""
    unexplained: Unexplained = {}
    for line, doubt, name in sorted(dict.fromkeys(found), key=itemgetter(0)):
        unexplained.setdefault(doubt, {}).setdefault(name, []).append(line)
    return unexplained
