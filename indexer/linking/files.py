"""A file's facts at a path, and its definitions as things with an identity."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import repeat

from msgspec import Struct

from ...core import ids
from ...core.code import TYPE_KINDS, Symbol, SymbolKind
from ..extraction.facts import DECLARATION, NONE, Definition, Facts, Parameter, Scope, ScopeKind, Site
from .keys import LOCALS, Key
from .mentions import mentions


class File:
    """A file's facts at one path, with the indexes that linking builds from them."""

    def __init__(self, path: str, facts: Facts) -> None:
        self.path = path
        """The path in the repository. It is empty for a language's `library.stub`."""
        self.facts = facts
        self.scopes = facts.scopes or [Scope(ScopeKind.FILE, NONE, NONE)]

    def __repr__(self) -> str:
        return f"File({self.path!r})"

    @cached_property
    def entities(self) -> list[Entity]:
        repeats: dict[str, int] = {}
        entities = []
        for definition in self.facts.definitions:
            nth = repeats[definition.qualified] = repeats.get(definition.qualified, -1) + 1
            entities.append(Entity(self, definition, ids.symbol_id(self.path, definition.qualified, nth)))
        return entities

    @cached_property
    def by_name(self) -> dict[str, list[Entity]]:
        found: dict[str, list[Entity]] = {}
        for entity in self.entities:
            found.setdefault(entity.name, []).append(entity)
        return found

    @cached_property
    def mentions(self) -> dict[str, list[int]]:
        return mentions(self.facts)

    @cached_property
    def owner_ids(self) -> list[str]:
        """The id of the symbol that each scope's code belongs to."""
        return [self.path if scope.owner == NONE else self.entities[scope.owner].id for scope in self.scopes]

    @cached_property
    def local_keys(self) -> list[Key]:
        """The key of each scope inside a function. One key stands for all scopes of that function."""
        return [(self.owner_ids[scope.local_root], LOCALS) for scope in self.scopes]

    def owner(self, scope: int) -> Entity | None:
        index = self.scopes[scope].owner
        return None if index == NONE else self.entities[index]

    def opener(self, scope: int) -> Entity | None:
        """Return the definition that opened a scope, if one did."""
        index = self.scopes[scope].owner
        return self.entities[index] if index != NONE and self.facts.definitions[index].scope == scope else None

    def symbols(self) -> list[Symbol]:
        name = self.path.rpartition("/")[2]
        own = Symbol(self.path, name, name, SymbolKind.FILE, self.path, 1, 1, max(self.facts.lines, 1))
        return [own, *(entity.symbol() for entity in self.entities)]


class Point(Struct, frozen=True, gc=False):
    """A program point: the file, scope and byte at which an expression is read."""

    file: File
    scope: int
    at: int = 0


class Entity:
    """A definition in a file, with its id. As a value, it is that function, class or variable itself."""

    __slots__ = ("definition", "file", "id", "is_library", "is_type", "kind", "name")

    def __init__(self, file: File, definition: Definition, identity: str) -> None:
        self.file = file
        self.definition = definition
        self.id = identity
        self.name = definition.name
        self.kind = definition.kind
        self.is_type = definition.kind in TYPE_KINDS
        self.is_library = not file.path

    def __repr__(self) -> str:
        return f"Entity({self.id!r})"

    @property
    def is_local(self) -> bool:
        return self.file.scopes[self.definition.outer_scope].local_root != NONE

    @property
    def parent(self) -> Entity | None:
        return self.file.owner(self.definition.outer_scope)

    @property
    def signature_point(self) -> Point:
        """The point to read its written types. Only a generic one uses its own scope, which depends on its body."""
        definition = self.definition
        inside = definition.type_parameters and definition.scope != NONE
        return Point(self.file, definition.scope if inside else definition.outer_scope, definition.start)

    def has(self, trait: str) -> bool:
        return trait in self.definition.traits

    def symbol(self) -> Symbol:
        written, parent = self.definition, self.parent
        return Symbol(
            id=self.id,
            name=self.name,
            qualified=written.qualified,
            kind=self.kind,
            path=self.file.path,
            line=written.line,
            start_line=written.start_line,
            end_line=written.end_line,
            signature=written.signature,
            parent=parent.id if parent else "",
            declaration=DECLARATION in written.traits,
            harness=written.harness,
        )


def site_point(file: File, site: Site) -> Point:
    return Point(file, site.scope, site.start)


def pair_arguments(function: Entity, site: Site) -> Iterator[tuple[int, Parameter]]:
    """Yield each argument's position, with the parameter that receives it."""
    return pair_positions(function, len(site.arguments), site.keywords)


def pair_positions(function: Entity, count: int, keywords: Sequence[str]) -> Iterator[tuple[int, Parameter]]:
    """Pair `count` arguments with their parameters. The last of them are passed by the names in `keywords`."""
    parameters = function.definition.parameters
    positional = count - len(keywords)
    for position, parameter in zip(range(positional), parameters, strict=False):
        if parameter.variadic:
            yield from zip(range(position, positional), repeat(parameter))
            break
        yield position, parameter
    for position, keyword in enumerate(keywords, positional):
        yield from ((position, parameter) for parameter in parameters if parameter.name == keyword)
