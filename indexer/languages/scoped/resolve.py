"""The resolver parts that scoped languages start from. Each language replaces those that it needs to."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ....core import ids
from ....core.code import CALLABLE_KINDS, EdgeKind, SymbolKind
from ...extraction.expressions import Defined, Expression, Imported, Member, Name, Receiver, Special
from ...extraction.facts import NONE, WILDCARD, Binding, Parameter, ScopeKind, Site
from ...linking.calls import CONVERTS, EXACT, MAY_FIT, MISFIT, BaseCalls, BaseOverloads
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, EdgeTarget, NameRole
from ...linking.layout import folder_of, join, shared_folders
from ...linking.memo import memoized
from ...linking.names import BaseEvaluator, BaseModules, BaseNames, reaching
from ...linking.resolver import BaseTargets, Parts
from ...linking.types import BaseMembers, BaseOverrides, BaseTypes
from ...linking.values import (
    EXTERNAL,
    VARIABLE_KINDS,
    Ancestor,
    External,
    Foreign,
    Instance,
    Method,
    Module,
    SuperProxy,
    TypeVariable,
    Value,
    Values,
    entity_of,
    in_repository,
    is_function,
    unbind,
    union,
)
from .extract import CONSTRUCTOR, EXTENSION, OBJECT, PARTIAL, PRIMARY, PRIVATE, PROPERTY, STATIC, THIS, TRAILING

_MOST_ASSIGNMENTS = 32
_ANYTHING = frozenset({"object", "Object", "Any"})
_MOST_OVERLOADS = 64
Fits = list[tuple[float, Values]]
"""For each argument, how well it fits and the type that is wanted."""


class ScopedModules(BaseModules):
    """Look-ups by qualified name. A namespace is an `External` until a path through it reaches a definition."""

    def unbound(self, name: str, file: File, role: NameRole) -> Values:
        return (External(name),)

    def files_ending_in(self, tail: str) -> Values:
        """Return the files that a script may load by this path, when its search path is not known."""
        return tuple(map(Module, self.project.paths_ending(f"/{tail}")))

    def file_beside(self, script: File, relative: str) -> Values:
        path = join(folder_of(script.path), relative)
        return (Module(path),) if path and self.project.has_file(path) else ()

    def wildcards(self, point: Point) -> list[str]:
        return self.listed_under(point.file, WILDCARD, point.scope)

    def in_wildcards(self, name: str, point: Point, role: NameRole) -> Values | None:
        if not (paths := self.wildcards(point)) or not self.by_owner(name):
            return None
        found = union(self.in_path(path, name, point, role) for path in paths)
        return self.for_role(found, role) or None

    def in_path(self, path: str, name: str, point: Point, role: NameRole) -> Values:
        """Find `name` in the namespace or type at `path`, which starts at a namespace around `point` or at the root."""
        for namespace in (*self.namespaces_around(point), ""):
            whole = self.language.qualify(namespace, path)
            if found := self.in_package(whole, name, point.file, role):
                return found
            outer, _, last = whole.rpartition(self.language.separator)
            types = self.in_package(outer, last, point.file, AS_VALUE) if last else ()
            if found := tuple(item for cls in types for item in self.members.find(cls, name, role) if entity_of(item)):
                return found
        return ()

    def namespaces_around(self, point: Point) -> Iterator[str]:
        for index in scopes_around(point):
            if point.file.scopes[index].kind is ScopeKind.NAMESPACE and (owner := point.file.owner(index)):
                yield owner.definition.qualified

    @memoized
    def by_owner(self, name: str) -> dict[str, list[Entity]]:
        """Return the language's definitions of `name`, by the qualified name of the namespace or type around each."""
        found: dict[str, list[Entity]] = {}
        for entity in self.project.named(name):
            if entity.file.facts.language == self.language.name:
                found.setdefault(self._qualifier(entity), []).append(entity)
        return found

    def defined_in(self, owner: str, name: str) -> Sequence[Entity]:
        return (self.by_owner(name) or {}).get(owner, ())

    @memoized
    def joined_in(self, owner: str, name: str) -> Sequence[Entity]:
        """Return what `defined_in` does, but only the main piece if all of that is pieces of one public type."""
        namesakes = self.defined_in(owner, name)
        if not all(piece.is_type and piece.has(PARTIAL) and not piece.has(PRIVATE) for piece in namesakes):
            return namesakes
        types = {self.main_piece(piece) for piece in namesakes}
        return tuple(types) if len(types) == 1 else namesakes

    def in_package(self, path: str, name: str, file: File, role: NameRole) -> Values:
        """Find `name` in the namespace `path`. If several modules of a build hold a type, take the nearest."""
        namesakes = self.joined_in(path, name)
        visible = (entity for entity in namesakes if entity.file is file or not _is_file_private(entity))
        found = [value for value in self.for_role(tuple(visible), role) if isinstance(value, Entity)]
        nearness = {cls: shared_folders(cls.file.path, file.path) for cls in found if cls.is_type}
        nearest = max(nearness.values(), default=0)
        kept = (entity for entity in found if not entity.is_type or nearness[entity] == nearest)
        return tuple(dict.fromkeys(self.main_piece(entity) if entity.is_type else entity for entity in kept))

    def pieces(self, cls: Entity) -> tuple[Entity, ...]:
        """Return the partial definitions and extensions that make up a type, the main piece first."""
        if not cls.has(PARTIAL) or cls.is_local:
            return (cls,)
        return self._pieces_named(self._qualifier(cls), cls.name) or (cls,)

    @memoized
    def _pieces_named(self, owner: str, name: str) -> tuple[Entity, ...]:
        pieces = [piece for piece in self.defined_in(owner, name) if piece.is_type and piece.has(PARTIAL)]
        return tuple(sorted(pieces, key=_piece_order))

    def _qualifier(self, entity: Entity) -> str:
        return entity.definition.qualified.removesuffix(entity.name).removesuffix(self.language.separator)

    def main_piece(self, cls: Entity) -> Entity:
        return self.pieces(cls)[0]

    def for_role(self, found: Values, role: NameRole) -> Values:
        """Return the values in `found` that a name can mean in this role."""
        if role is not AS_CALLEE:  # A constructor may be named after its class.
            found = tuple(value for value in found if not _is_constructor(value))
        entities = [(value, entity) for value in found if (entity := entity_of(value))]
        if role is AS_TYPE and self.language.types_apart:
            types = [(value, entity) for value, entity in entities if _names_type(entity)]
            return tuple([value for value, entity in types if not entity.has(OBJECT)] or [value for value, _ in types])
        if role is AS_CALLEE:
            chosen = [value for value, entity in entities if entity.kind in CALLABLE_KINDS]
            chosen += (value for value, entity in entities if _names_type(entity) and not self.language.methods_apart)
        else:
            chosen = [value for value, entity in entities if entity.has(OBJECT)]
            chosen = chosen or [value for value, entity in entities if entity.kind not in CALLABLE_KINDS]
        return tuple(chosen) if chosen or self.language.methods_apart else found

    def imported_name(self, written: Imported, point: Point, role: NameRole) -> Values:
        """Return what the import of a name, as opposed to a file, denotes."""
        found = self.in_package(written.module, written.name, point.file, role)
        found = found or (self.in_path(written.module, written.name, point, role) if written.module else ())
        return found or (External(self.language.qualify(written.module, written.name)),)


class ScopedNames(BaseNames):
    """Scopes in which a scope's own names come before its wildcard imports."""

    modules: ScopedModules
    typed_variables = True
    """Whether a variable keeps the type that it starts with."""
    null: Expression | None = None
    """The literal whose assignment says nothing of a variable's type."""

    def lookup(self, name: str, point: Point, role: NameRole) -> Values:
        for index in scopes_around(point):
            here = Point(point.file, index, point.at)
            found = self.in_one_scope(name, here, role)
            if found is None:
                found = self.modules.in_wildcards(name, here, role)
            if found is not None:
                return found
        return self.modules.unbound(name, point.file, role)

    def in_one_scope(self, name: str, point: Point, role: NameRole) -> Values | None:
        """Find `name` in the scope of `point` alone."""
        file, index, at = point.file, point.scope, point.at
        kind, owner = file.scopes[index].kind, file.owner(index)
        every = [binding for binding in self.project.bindings(file, index, name) if self.suits(file, binding, role)]
        if imports := [bound.value for bound in every if isinstance(bound.value, Imported) and bound.value.name]:
            return union(self.modules.imported_name(imported, point, role) for imported in imports)
        if kind is ScopeKind.CLASS and owner:
            return self.in_class(owner, name, point, role)
        if kind < ScopeKind.CLASS:
            declared = self.modules.in_package(owner.definition.qualified if owner else "", name, file, role)
            return declared or (self.values_of(file, every) if every else None)
        holding = reaching(every, at)
        return self.values_of(file, holding if self.typed_variables else every) if holding else None

    def values_of(self, file: File, bindings: Sequence[Binding]) -> Values:
        """Return the values of all the bindings, or nothing if one of them is unknown."""
        if self.null is not None:
            bindings = [binding for binding in bindings if binding.value != self.null]
        if len(bindings) > _MOST_ASSIGNMENTS and not all(isinstance(bound.value, Defined) for bound in bindings):
            return ()
        found = [self.value_of(file, binding) for binding in bindings]
        return union(found) if all(found) else ()


class ScopedEvaluator(BaseEvaluator):
    """An evaluator that gives a value only if every possibility is known."""

    modules: ScopedModules

    def denote(self, expression: Expression, point: Point, role: NameRole) -> Values:
        if isinstance(expression, Imported) and expression.name:
            return self.modules.imported_name(expression, point, role)
        return super().denote(expression, point, role)

    def member(self, written: Member, point: Point, role: NameRole) -> Values:
        found = [self.member_of(owner, written.name, point, role) for owner in self.owners(written.owner, point, role)]
        return union(found) if all(found) else ()

    def member_of(self, owner: Value, name: str, point: Point, role: NameRole) -> Values:
        if not isinstance(owner, External):
            return self.members.find(owner, name, role)
        if owner.name and (found := self.modules.in_path(owner.name, name, point, role)):
            return found
        if not owner.name and (found := self.modules.in_package("", name, point.file, role)):
            return found
        # An unbound name in lower case is more often a variable that extraction missed than a library.
        is_variable = role is AS_CALLEE and owner.name.rpartition(self.language.separator)[2][:1].islower()
        return () if is_variable else (External(self.language.qualify(owner.name, name)),)

    def evaluate(self, expression: Expression, point: Point) -> Values:
        if isinstance(expression, Receiver):
            for index in scopes_around(point):
                if point.file.scopes[index].kind is ScopeKind.CLASS:
                    break
                if self.project.bindings(point.file, index, THIS):
                    return ()
        return super().evaluate(expression, point)

    def special(self, expression: Special, point: Point) -> Values:
        """Return the root of all namespaces, which is the only special form."""
        return (External(),)

    @memoized
    def contents(self, variable: Entity) -> Values:
        definition = self.project.definition(variable)
        if definition.type is not None:
            return self.types.declared_type(variable)
        bindings = self.project.bindings(variable.file, definition.outer_scope, variable.name)
        assigned = [binding for binding in bindings if binding.start]
        first = self.evaluate(definition.value, variable.signature_point) if definition.value else ()
        later = self.names.values_of(variable.file, assigned)
        return () if (definition.value and not first) or (assigned and not later) else union((first, later))


class ScopedTypes(BaseTypes):
    """Types that may be written in several pieces."""

    modules: ScopedModules

    def own_instance(self, cls: Entity) -> Values:
        return (Instance(self.modules.main_piece(cls)),)

    def bases(self, cls: Entity) -> Iterable[Value]:
        pieces = self.modules.pieces(cls)
        for piece in pieces:
            if len(pieces) == 1 or piece.definition.bases:  # The look-up of several pieces has recorded their bases.
                yield from self.written_bases(piece)
        if self.modules.main_piece(cls).has(EXTENSION):
            yield Foreign(cls.name)

    def written_bases(self, piece: Entity) -> Iterable[Value]:
        for written in self.project.definition(piece).bases:
            found = [base for base in self.resolve(written, piece.signature_point) if base != Instance(piece)]
            yield found[0] if len(found) == 1 else Foreign()


class ScopedMembers(BaseMembers):
    """Members from all pieces of a type, and overloads from all its ancestors."""

    modules: ScopedModules

    def own(self, cls: Entity, name: str, role: NameRole) -> Values | None:
        if not cls.has(PARTIAL) or cls.is_local:
            found = self.names.declared_in(cls, name, role) or ()
        else:
            found = tuple(self.modules.joined_in(cls.definition.qualified, name))
        found = self.modules.for_role(found, role)
        members = (self.modules.main_piece(value) if isinstance(value, Entity) else value for value in found)
        return tuple(dict.fromkeys(members)) or None

    def inherited(self, lineage: Iterable[Ancestor], receiver: Value, name: str, role: NameRole) -> Values:
        lineage = tuple(lineage)
        found = super().inherited(lineage, receiver, name, role)
        if not self.language.overloading or role is not AS_CALLEE or not any(map(is_function, found)):
            return found
        holders = (ancestor for ancestor in lineage if isinstance(ancestor, Instance))
        return self.inherited_overloads(holders, receiver, name, _MOST_OVERLOADS)


class ScopedOverrides(BaseOverrides):
    """Overrides in which a class's type parameter matches any type."""

    def can_replace(self, method: Entity, inherited: Entity) -> bool:
        if inherited.has(PRIVATE) or inherited.has(STATIC) != method.has(STATIC):
            return False
        return super().can_replace(method, inherited) and not (self.language.overloading and inherited.has(STATIC))

    def same_parameter(self, method: Method, own: Parameter, inherited: Method, other: Parameter) -> bool:
        above = unbind(inherited)
        wanted = self.types.parameter_type(above, other)
        is_generic = any(isinstance(value, TypeVariable) for value in wanted) and not above.definition.type_parameters
        return is_generic or _erased(wanted) == _erased(self.types.parameter_type(unbind(method), own))


class ScopedOverloads(BaseOverloads):
    """A choice that drops an overload only if it cannot take the arguments, or another surely takes them better."""

    strict = True

    def receiving(self, parameters: Sequence[Parameter], labels: Sequence[str]) -> list[Parameter] | None:
        """Return the parameter that takes each argument, or None if the arguments do not match."""
        by_name = {parameter.name: parameter for parameter in parameters}
        rest = next((index for index, parameter in enumerate(parameters) if parameter.variadic), len(parameters))
        taken = []
        for position, label in enumerate(labels):
            index = len(parameters) - 1 if label == TRAILING else min(position, rest)
            by_position = parameters[index] if 0 <= index < len(parameters) else None
            parameter = by_position if label in ("", TRAILING) else by_name.get(label)
            if parameter is None:
                return None
            taken.append(parameter)
        given = {parameter.name for parameter in taken}
        left_out = (parameter for parameter in parameters if parameter.name not in given)
        return taken if all(parameter.optional or parameter.variadic for parameter in left_out) else None

    def takes(self, function: Entity, site: Site) -> bool:
        return function.has(PROPERTY) or self.receiving(function.definition.parameters, site.keywords) is not None

    def winners(self, overloads: dict[Value, Entity], file: File, site: Site) -> Collection[Value]:
        if len(overloads) > _MOST_OVERLOADS:
            return overloads
        fits = {callee: self._fits(function, file, site) for callee, function in overloads.items()}
        kept = [callee for callee in fits if all(fit > MISFIT for fit, _ in fits[callee])] or list(fits)
        kept = [callee for callee in kept if not any(_beats(fits[other], fits[callee]) for other in kept)]
        # Among overloads that want the same types, one that needs no default value wins.
        exact = {callee: fits[callee] for callee in kept if _takes_exactly(overloads[callee], site)}
        return [callee for callee in kept if callee in exact or not _has_same(fits[callee], exact.values())]

    def _fits(self, function: Entity, file: File, site: Site) -> Fits:
        fits: Fits = []
        taking = self.receiving(function.definition.parameters, site.keywords) or ()
        for argument, parameter in zip(site.arguments, taking, strict=False):
            wanted = self.types.parameter_type(function, parameter)
            passed = self.evaluator.evaluate(argument, site_point(file, site))
            fit = max((self.fit(value, other) for value in passed for other in wanted), default=MAY_FIT)
            if _takes_anything(wanted):
                fit = CONVERTS
            fits.append((MAY_FIT if parameter.variadic else fit, wanted))
        return fits


class ScopedCalls(BaseCalls):
    """Calls of functions and constructors."""

    inherits_constructors = False
    constructs_by_calling = False
    """Whether a call of a library's `Name()` makes a `Name`."""

    @memoized
    def callees(self, file: File, index: int) -> Values:
        site = file.facts.sites[index]
        target, point = site.target, site_point(file, site)
        if site.kind is EdgeKind.CONSTRUCTS:
            return union(self._classes(named) for named in self.denoted_at(file, index))
        if isinstance(target, Member) and target.name == CONSTRUCTOR:
            receivers = self.evaluator.evaluate(target.owner, point)
            return union(self._delegated(receiver, file, site) for receiver in receivers) or EXTERNAL
        return self.overloads.choose(union(map(self.called, self.denoted_at(file, index))), file, site)

    def called(self, denoted: Value) -> Values:
        """Return what a call of `denoted` reaches."""
        return self._classes(denoted) if isinstance(denoted, Entity) else (denoted,)

    def constructors(self, cls: Entity, file: File, site: Site) -> Values:
        """Return the constructors that a site calls. The class itself stands for the constructor in its header."""
        lineage = self.types.lineage(Instance(cls))[: None if self.inherits_constructors else 1]
        for holder in (ancestor.of for ancestor in lineage if isinstance(ancestor, Instance)):
            named = self.members.own(holder, self.language.constructor_name or holder.name, AS_CALLEE) or ()
            written = tuple(filter(_is_constructor, in_repository(named)))
            primary = (holder,) if holder.has(PRIMARY) and self.overloads.takes(holder, site) else ()
            if found := primary + self.overloads.choose(written, file, site):
                return found
        return ()

    def call(self, callee: Value, file: File, site: Site) -> Values:
        if isinstance(callee, External):
            is_type = callee.name.rpartition(self.language.separator)[2][:1].isupper() and self.constructs_by_calling
            return (Foreign(callee.name),) if is_type or site.kind is EdgeKind.CONSTRUCTS else ()
        entity = entity_of(callee)
        if entity and entity.is_type:
            return (Instance(entity),)
        return super().call(callee, file, site) if entity and is_function(entity) and not entity.has(PROPERTY) else ()

    @memoized
    def result(self, file: File, index: int) -> Values:
        """Return the result of a call. Overloads that tie give one only if they all agree."""
        site = file.facts.sites[index]
        results = {self.call(callee, file, site) for callee in self.callees(file, index)}
        return results.pop() if len(results) == 1 else ()

    def _classes(self, named: Value) -> Values:
        alias = named if isinstance(named, Entity) and named.kind is SymbolKind.TYPE_ALIAS else None
        values = self.types.declared_type(alias) if alias else (named,)
        return tuple(value.of if isinstance(value, Instance) else value for value in values)

    def _delegated(self, receiver: Value, file: File, site: Site) -> Values:
        lineage = self.types.lineage(receiver.instance)[1:2] if isinstance(receiver, SuperProxy) else (receiver,)
        return union(self.constructors(holder.of, file, site) for holder in lineage if isinstance(holder, Instance))


class ScopedTargets(BaseTargets):
    """Edges that are certain only when exactly one definition is left."""

    modules: ScopedModules
    types: ScopedTypes
    calls: ScopedCalls

    def call_targets(self, file: File, index: int) -> Iterator[EdgeTarget]:
        site = file.facts.sites[index]
        callees = self.calls.callees(file, index)
        reached = list(dict.fromkeys(in_repository(callees)))
        if not reached and site.kind is EdgeKind.CALLS:
            yield from self._guesses(file, site, callees)
        is_single = len({entity_of(callee) or callee for callee in callees}) == 1
        certain = is_single and not self._has_lost_its_class(file, site)
        is_delegation = isinstance(site.target, Member) and site.target.name == CONSTRUCTOR
        for entity in reached:
            if entity.kind in CALLABLE_KINDS:
                yield EdgeKind.CALLS, entity.id, certain and self.is_sure(entity, file, site)
            elif entity.kind in VARIABLE_KINDS:
                yield EdgeKind.REFERENCES, entity.id, certain
            elif entity.is_type and not is_delegation:
                if not entity.has(EXTENSION):
                    yield EdgeKind.CONSTRUCTS, entity.id, certain
                constructors = self.calls.constructors(entity, file, site)
                is_only = certain and len(constructors) == 1
                for constructor in in_repository(filter(is_function, constructors)):
                    yield EdgeKind.CALLS, constructor.id, is_only and self.is_sure(constructor, file, site)

    def is_sure(self, function: Entity, file: File, site: Site) -> bool:
        """Tell whether a call surely reaches `function`. In a lambda, a bare name may be a method of its receiver."""
        if not isinstance(site.target, Name) or function.is_local or function.kind is SymbolKind.CONSTRUCTOR:
            return True
        return not (self._has_unknown_receiver(site_point(file, site)) and self._has_namesake(function))

    def use_targets(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        target, point = site.target, site_point(file, site)
        if isinstance(target, Imported) and not target.name:
            paths = [module.path for module in self.modules.import_of(target, file) if isinstance(module, Module)]
            yield from ((site.kind, path, len(paths) == 1) for path in paths)
            return
        found = self.referenced(file, site)
        if site.kind is EdgeKind.IMPORTS:
            found = union((found, self.evaluator.denote(target, point, AS_CALLEE)))
        entities = [value for value in in_repository(found) if not (value.is_type and value.has(EXTENSION))]
        for entity in entities:
            kind = EdgeKind.CALLS if entity.has(PROPERTY) and site.kind is EdgeKind.REFERENCES else site.kind
            yield kind, entity.id, len(entities) == 1 or site.kind is EdgeKind.IMPORTS

    def definition_targets(self, entity: Entity) -> Iterator[EdgeTarget]:
        if entity.is_type:
            bases = (base.of for base in self.types.written_bases(entity) if isinstance(base, Instance))
            yield from ((EdgeKind.INHERITS, base.id, True) for base in bases if not base.has(EXTENSION))
        elif entity.kind is SymbolKind.METHOD:
            for overridden in in_repository(self.overrides.overridden(entity)):
                yield EdgeKind.OVERRIDES, overridden.id, True

    def _guesses(self, file: File, site: Site, callees: Values) -> Iterator[EdgeTarget]:
        """Yield a guess by name for an unresolved call."""
        if not isinstance(site.target, Name | Member):
            return
        name = site.target.name
        is_bare = isinstance(site.target, Name)
        is_unbound = is_bare and callees == (External(name),) and not self._is_imported(name, file, site)
        if not callees or is_unbound:
            namesakes = (entity for group in (self.modules.by_owner(name) or {}).values() for entity in group)
            if (not callees and not is_bare) or any(map(self._answers_bare_name, namesakes)):
                yield EdgeKind.CALLS, ids.open_call(name), False

    def _answers_bare_name(self, entity: Entity) -> bool:
        is_method = entity.kind is SymbolKind.METHOD
        return entity.kind is SymbolKind.FUNCTION or (is_method and self.language.implicit_receiver)

    def _has_lost_its_class(self, file: File, site: Site) -> bool:
        """Tell whether a bare call lies in a syntax error, where the class around it may not have been read."""
        is_bare = self.language.implicit_receiver and isinstance(site.target, Name)
        return is_bare and any(start <= site.line <= end for start, end in file.facts.error_lines)

    def _is_imported(self, name: str, file: File, site: Site) -> bool:
        bindings = (self.project.bindings(file, index, name) for index in scopes_around(site_point(file, site)))
        return any(isinstance(binding.value, Imported) for group in bindings for binding in group)

    def _has_unknown_receiver(self, point: Point) -> bool:
        return any(self.project.bindings(point.file, index, THIS) for index in scopes_around(point))

    def _has_namesake(self, function: Entity) -> bool:
        """Tell whether another function may have this name. For a method, one in a library always may."""
        return function.kind is SymbolKind.METHOD or len(self.modules.by_owner(function.name)) > 1


def scopes_around(point: Point) -> Iterator[int]:
    index = point.scope
    while index != NONE:
        yield index
        index = point.file.scopes[index].parent


def first(groups: Iterable[Values]) -> Values:
    return next(filter(None, groups), ())


def _is_file_private(entity: Entity) -> bool:
    return entity.has(PRIVATE) and not (entity.parent and entity.parent.is_type)


def _is_constructor(value: Value) -> bool:
    return isinstance(value, Entity) and value.kind is SymbolKind.CONSTRUCTOR


def _names_type(entity: Entity) -> bool:
    return entity.is_type or entity.kind is SymbolKind.TYPE_ALIAS


def _piece_order(piece: Entity) -> tuple[bool, bool, bool]:
    stem = piece.file.path.rpartition("/")[2].rpartition(".")[0]
    return piece.has(EXTENSION), stem.replace("_", "").lower() != piece.name.lower(), not piece.definition.bases


def _takes_anything(wanted: Values) -> bool:
    return any(
        (isinstance(value, TypeVariable) and not value.bound)
        or (isinstance(value, Foreign) and value.type in _ANYTHING)
        for value in wanted
    )


def _takes_exactly(function: Entity, site: Site) -> bool:
    parameters = function.definition.parameters
    return len(parameters) == len(site.arguments) and not any(parameter.variadic for parameter in parameters)


def _has_same(fits: Fits, others: Collection[Fits]) -> bool:
    """Tell whether one of `others` wants the same types as `fits`. Unknown types are taken to differ."""
    return fits in others and all(wanted and Foreign("Array") not in wanted for _, wanted in fits)


def _beats(ours: Fits, theirs: Fits) -> bool:
    pairs = list(zip(ours, theirs, strict=False))
    applies = all(own == other or own[0] >= max(other[0], CONVERTS) for own, other in pairs)
    return applies and any(own[0] == EXACT > other[0] for own, other in pairs)


def _erased(values: Values) -> list[object]:
    return [TypeVariable if isinstance(value, TypeVariable) else value for value in values]


SCOPED_PARTS = Parts(
    names=ScopedNames,
    modules=ScopedModules,
    types=ScopedTypes,
    members=ScopedMembers,
    overloads=ScopedOverloads,
    overrides=ScopedOverrides,
    calls=ScopedCalls,
    evaluator=ScopedEvaluator,
    targets=ScopedTargets,
)
