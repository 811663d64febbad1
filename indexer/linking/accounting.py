"""The part that accounts for a linked file's sites: each one leads somewhere for sure, or its name stays in doubt."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ...core import ids
from ...core.code import CALLABLE_KINDS, CAP_PREFIX, Doubt, Edge, EdgeKind, SymbolKind, Unexplained
from ..extraction.expressions import (
    Builtin,
    Defined,
    Expression,
    Imported,
    Member,
    Name,
    Receiver,
    Result,
    Special,
    Super,
    Typed,
    last_name,
)
from ..extraction.facts import (
    CALLING,
    FILE_SCOPE,
    FUNCTION_SCOPE,
    IMPORTS,
    NONE,
    Binding,
    Facts,
    Site,
    grouped,
    site_name,
)
from ..languages.conventions import Conventions, conventions_of
from ..precise.records import PreciseCall
from .files import Entity, File, Point, site_point
from .interfaces import AS_CALLEE, AS_VALUE, Part
from .memo import TooDeep
from .values import External, Foreign, Instance, Module, Value, Values, entity_of, type_name

_Found = tuple[int, Doubt, str]
"""A line, and a name that is in doubt there."""

_MOST_BINDINGS = 8
_SUPER_CALL = Name("super")
_EVIDENT = frozenset({Receiver, Super, Builtin, Imported, Defined})


@dataclass
class Limited:
    """What met a cap or the limit on depth while a file was linked."""

    sites: set[int]
    definitions: list[Entity]
    """Those whose bases, declarations or overridden methods may be incomplete."""
    caps: set[tuple[int, str]] = field(default_factory=set)
    """The lines that met a cap, each with that cap."""

    def with_definitions(self, found: Unexplained) -> Unexplained:
        """Return `found` with the names of the definitions in doubt, too, and with the caps."""
        names = [(entity.definition.line, Doubt.LIMIT, entity.name) for entity in self.definitions]
        names += [(line, Doubt.LIMIT, CAP_PREFIX + cap) for line, cap in sorted(self.caps)]
        return grouped([*_listed(found), *names]) if names else found


class Accounting(Part):
    """The rules that all languages share. A language that knows more overrides `leaves_project` or `is_sure`."""

    @cached_property
    def conventions(self) -> Conventions:
        return conventions_of(self.language.name)

    @cached_property
    def _standard(self) -> re.Pattern[str]:
        return re.compile(self.conventions.standard)

    @cached_property
    def _is_structural(self) -> bool:
        return self.conventions.duck_typed or self.conventions.implicit_interfaces

    def unexplained(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], precise: Iterable[PreciseCall]
    ) -> Unexplained:
        """Return all that stays in doubt in a file, given its edges and the calls that a compiler has answered."""
        compiled = {(call.line, call.name) for call in precise if not call.partial}
        found = [*self._in_sites(file, edges, too_deep, compiled), *self._foreign_bases(file), *self.more_doubts(file)]
        found += self._passed(file) if self._is_structural else ()
        found += _not_linked(file, edges, compiled)
        if aliases := _aliases(file.facts):
            found += [(line, doubt, aliases[name]) for line, doubt, name in found if name in aliases]
        if self.conventions.ignores_case:
            found += [(line, doubt, name.lower()) for line, doubt, name in found]
        return grouped(found)

    def more_doubts(self, file: File) -> Iterable[_Found]:
        """Return what else a language or its frameworks leave in doubt."""
        return ()

    def leaves_project(self, file: File, site: Site) -> bool:
        """Tell whether a site that has no edge surely names nothing in the repository."""
        target = site.target.type if type(site.target) is Typed else site.target
        if type(target) is Imported:
            return bool(self._standard.match(target.module))
        if type(target) is not Member:
            name = site_name(site)
            scope, bindings = bindings_of(name, file, site.scope)
            if not bindings:
                return bool(self._standard.match(name))
            is_local = file.scopes[scope].kind >= FUNCTION_SCOPE
            is_read = len(bindings) <= _MOST_BINDINGS
            return is_read and all(self._binds_nothing_here(binding, is_local) for binding in bindings)
        if not self.conventions.members_reach_functions and site.kind not in CALLING:
            return False  # Working out the receiver of each unknown field again would cost too much.
        if self.conventions.extends_standard_types:  # Only a method that the library's stub has is surely its own.
            methods = [*map(entity_of, self.evaluator.denote(target, site_point(file, site), AS_CALLEE))]
            return bool(methods) and all(method and method.is_library for method in methods)
        owners = self._owners(file, site, target)
        return bool(owners) and all(map(self.is_standard, owners))

    def is_standard(self, value: Value) -> bool:
        """Tell whether a value is, or has the type of, something that comes with the language."""
        if isinstance(value, External | Foreign):
            return bool(self._standard.match(value.name if isinstance(value, External) else value.type))
        entity = value.of if isinstance(value, Instance) else value
        return type(entity) is Entity and entity.is_library

    def is_sure(self, file: File, site: Site, member: Member) -> bool:
        """Tell whether no object of another type can be the receiver of a member."""
        if self.conventions.duck_typed:
            return self._is_evident(member.owner, site_point(file, site), follows_names=True)
        return not (
            self.conventions.implicit_interfaces and any(map(_may_be_interface, self._owners(file, site, member)))
        )

    def _in_sites(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], compiled: set[tuple[int, str]]
    ) -> Iterator[_Found]:
        linked, guessed, imported = set(), set(), defaultdict(list)
        for edge in edges:
            if edge.kind is IMPORTS:
                imported[edge.line, edge.column].append(edge.target)
            elif edge.certain:
                linked.add((edge.line, edge.column))
            if not edge.certain:
                guessed.add((edge.line, edge.column))
        doubts: dict[tuple[Expression, int, bool, bool], Doubt | None] = {}
        is_structural = self._is_structural
        for index, site in enumerate(file.facts.sites):
            if index in too_deep and (name := site_name(site)):
                yield site.line, Doubt.LIMIT, name
                continue
            place = site.line, site.column
            is_linked = place in linked
            if (is_linked and not (is_structural and type(site.target) is Member)) or not site.line:
                continue
            if not (name := site_name(site)) or (place in imported and _imports(name, imported[place])):
                continue
            # Most sites repeat an earlier one of their scope, though a receiver may change its type on the way.
            key = site.target, site.scope, is_linked or (site.line, name) in compiled, place in guessed
            doubt = doubts.get(key)
            if doubt is None and ((not is_linked and type(site.target) is Member) or key not in doubts):
                doubt = doubts[key] = self._doubt(file, site, key[2], key[3])
            if doubt:
                yield site.line, doubt, name

    def _doubt(self, file: File, site: Site, is_linked: bool, is_guessed: bool) -> Doubt | None:
        try:
            if not is_linked and (is_guessed or not self.leaves_project(file, site)):
                return self._why_unresolved(file, site)
            is_open = self._is_structural and type(site.target) is Member and not self.is_sure(file, site, site.target)
        except TooDeep:
            return Doubt.LIMIT
        return Doubt.RECEIVER if is_open else None

    def _why_unresolved(self, file: File, site: Site) -> Doubt:
        root = target = site.target.type if type(site.target) is Typed else site.target
        while type(root) is Member:
            root = root.owner
        bindings = bindings_of(root.name, file, site.scope)[1] if type(root) is Name else ()
        if type(root) is Imported or (bindings and type(bindings[0].value) is Imported):
            return Doubt.MEMBER if type(target) is Member and target.owner is not root else Doubt.IMPORT
        if type(target) is not Member:
            return Doubt.UNRESOLVED
        # A path such as `a::b` is a special form, and may end in any kind of definition.
        return Doubt.PATH if type(target.owner) is Special and self.language.separator != "." else Doubt.MEMBER

    def _binds_nothing_here(self, binding: Binding, is_local: bool) -> bool:
        """Tell whether a binding makes its name a mere variable, or something that comes with the language."""
        value = binding.value
        if type(value) is Imported:
            return bool(self._standard.match(value.module))
        return is_local and type(value) is not Defined

    def _owners(self, file: File, site: Site, member: Member) -> Values:
        return self.evaluator.owners(
            member.owner, site_point(file, site), AS_CALLEE if site.kind in CALLING else AS_VALUE
        )

    def _is_evident(self, written: Expression, point: Point, follows_names: bool) -> bool:
        """Tell whether an expression is `self`, a literal, a new object, a class or a module, or a local set to one."""
        if type(written) in _EVIDENT:
            return True
        if type(written) is Result:
            callee = point.file.facts.sites[written.site].target
            if callee == _SUPER_CALL:
                return True
            if type(callee) is Name and _is_local_variable(callee.name, point):
                return False  # It may hold other classes than those that were inferred.
            made = self.calls.denoted_at(point.file, written.site)
            return bool(made) and all(type(cls) is Entity and cls.is_type for cls in made)
        if type(written) is Name:
            scope, bindings = bindings_of(written.name, point.file, point.scope)
            if bindings and point.file.scopes[scope].kind >= FUNCTION_SCOPE:
                if len(bindings) == 1 and type(bindings[0].value) in _EVIDENT:  # Most are `self`.
                    return follows_names
                is_followed = follows_names and len(bindings) <= _MOST_BINDINGS
                return is_followed and all(self._is_evident(bound.value, point, False) for bound in bindings)
        elif type(written) is not Member or not self._is_evident(written.owner, point, False):
            return False
        named = self.evaluator.denote(written, point, AS_VALUE)
        return bool(named) and all(map(_is_container, named))

    def _passed(self, file: File) -> Iterator[_Found]:
        """Yield the modules that are passed to any call, and the classes whose objects are passed to a library."""
        names = file.scopes[FILE_SCOPE].names
        imported = {name for name, bound in names.items() if bound and type(bound[0].value) is Imported}
        modules = (site.target.module for site in file.facts.sites if type(site.target) is Imported)
        imported.update(module.rpartition("/")[2] for module in modules)  # An import may bind its path's last part.
        for index, site in enumerate(file.facts.sites if imported else ()):
            if not site.arguments:
                continue
            callee = site.target.owner if type(site.target) is Member else site.target
            try:
                callees = self.calls.denoted_at(file, index) if type(callee) is Name and callee.name in imported else ()
                leaves, mounts = any(map(self._is_other_library, callees)), set(map(_mount_of, callees)) - {""}
                for argument in site.arguments:
                    if leaves or mounts or (type(argument) is Name and argument.name in imported):
                        for value in self.evaluator.evaluate(argument, site_point(file, site)):
                            if type(value) is Module:
                                yield site.line, Doubt.PASSED, value.path
                            elif isinstance(value, Instance) and not value.of.is_library:
                                # One repository's object may be handed to another, which knows nothing of the first.
                                is_unknown_there = bool(mounts) and _mount_of(value.of) not in ("", *mounts)
                                if leaves or is_unknown_there:
                                    yield site.line, Doubt.PASSED, value.of.id
            except TooDeep:
                continue

    def _is_other_library(self, callee: Value) -> bool:
        """Tell whether a callee is in a library other than the language's, whose ways `implicit_methods` tells."""
        return type(callee) is External and not self.is_standard(callee)

    def _foreign_bases(self, file: File) -> Iterator[_Found]:
        """Yield the types that inherit from outside the repository or, for a known base, the methods that override."""
        overriding: dict[Entity, str] = {}
        for entity in file.entities:
            if entity.definition.bases and entity.kind not in CALLABLE_KINDS:
                methods = [self._methods_of(name) for name in self._foreign_ancestors(entity)]
                if None in methods:
                    yield entity.definition.line, Doubt.FOREIGN_BASE, entity.name
                elif any(methods):
                    overriding[entity] = "|".join(filter(None, methods))
        for entity in file.entities if overriding else ():
            if entity.parent in overriding and re.fullmatch(overriding[entity.parent], entity.name):
                yield entity.definition.line, Doubt.FOREIGN_BASE, entity.name

    def _foreign_ancestors(self, cls: Entity) -> list[str]:
        """Return the last names of a class's ancestors outside the repository, with "" for one that is not known."""
        try:
            ancestors = self.types.ancestors(cls)
        except TooDeep:
            return [""]
        if not ancestors:
            return [last_name(base) for base in cls.definition.bases]
        foreign = (base for base in ancestors if not isinstance(base, Instance) or base.of.is_library)
        names = [re.split(r"\W", type_name(base))[-1] for base in foreign]
        # A base that did not resolve may still be written with a known name.
        written = [last_name(base) for base in cls.definition.bases]
        return written if "" in names and None not in map(self._methods_of, written) else names

    def _methods_of(self, base: str) -> str | None:
        """Return a pattern for the methods that an outside base may call, or None if it may call any."""
        if re.fullmatch(self.conventions.inert_bases, base):
            return ""
        return next((methods for name, methods in self.conventions.known_bases if name == base), None)


def unlinked(facts: Facts) -> Unexplained:
    """Return what is in doubt in a file that could not be linked: the name of every site, too."""
    sites = ((site.line, Doubt.LIMIT, name) for site in facts.sites if (name := site_name(site)))
    return grouped([*sites, *_listed(facts.unexplained)])


def _not_linked(file: File, edges: Sequence[Edge], compiled: set[tuple[int, str]]) -> list[_Found]:
    """Return what extraction left unexplained, less the words that gave an edge without a site, such as a base."""
    unread = {line for lines in file.facts.unexplained.get(Doubt.UNREAD, {}).values() for line in lines}
    last_lines = {entity.id: _header_end(entity) for entity in file.entities if entity.definition.bases}
    explained, inherits = set(compiled), EdgeKind.INHERITS
    for edge in edges if unread else ():
        if edge.kind is inherits:
            lines = range(edge.line, last_lines.get(edge.origin, edge.line) + 1)
            explained.update((line, ids.own_name(edge.target)) for line in lines)
        elif edge.line in unread and edge.certain:
            explained.add((edge.line, ids.own_name(edge.target)))
    listed = _listed(file.facts.unexplained)
    dropped = {(line, Doubt.UNREAD, name) for line, name in explained}
    return [found for found in listed if found not in dropped] if dropped else listed


def _header_end(cls: Entity) -> int:
    """Return the last line on which a class's bases are likely to be written."""
    return cls.definition.line + min(len(cls.definition.bases), cls.definition.end_line - cls.definition.line)


def _imports(name: str, targets: Iterable[str]) -> bool:
    """Tell whether an import of `name` has reached a definition, or a module of that name, and not only its source."""
    return any(ids.own_name(target) or name in re.split(r"[/.]", target) for target in targets)


def bindings_of(name: str, file: File, scope: int) -> tuple[int, Sequence[Binding]]:
    """Return the innermost scope that binds a name, with those bindings. They are empty if none does."""
    while scope != NONE:
        if bindings := file.scopes[scope].names.get(name):
            return scope, bindings
        scope = file.scopes[scope].parent
    return FILE_SCOPE, ()


def _is_local_variable(name: str, point: Point) -> bool:
    """Tell whether a name is a function's parameter or variable, rather than `cls`, an import or a definition."""
    scope, bindings = bindings_of(name, point.file, point.scope)
    is_local = point.file.scopes[scope].kind >= FUNCTION_SCOPE
    return is_local and any(type(bound.value) not in _EVIDENT for bound in bindings[:_MOST_BINDINGS])


def _aliases(facts: Facts) -> dict[str, str]:
    """Map each name under which the file imports something to that thing's own name, where the two differ."""
    return {
        alias: value.name
        for scope in facts.scopes[:1]
        for alias, bindings in scope.names.items()
        if bindings and type(value := bindings[0].value) is Imported and value.name not in ("", alias)
    }


def _mount_of(value: Value) -> str:
    """Return the name of the other repository that defines a value, or an empty string."""
    entity = entity_of(value)
    return ids.unmounted(entity.file.path)[0] if entity else ""


def _is_container(value: Value) -> bool:
    if type(value) is Entity:
        return value.is_type or value.kind is SymbolKind.NAMESPACE
    return type(value) is Module or (type(value) is External and bool(value.name))


def _may_be_interface(value: Value) -> bool:
    return type(value) is Foreign or (isinstance(value, Instance) and value.of.kind is SymbolKind.INTERFACE)


def _listed(unexplained: Unexplained) -> list[_Found]:
    return [(line, doubt, name) for doubt, names in unexplained.items() for name, at in names.items() for line in at]
