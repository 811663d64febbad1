"""Where the sites and definitions of a C or C++ file lead, and the parts that make up their resolver."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Container, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from ....core import ids
from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Builtin, Defined, Expression, Imported, Member, Name, Special, Typed
from ...extraction.facts import CALLS, CONSTRUCTS, DECLARATION, FILE_SCOPE, NONE, REFERENCES, UNLISTED, ScopeKind, Site
from ...linking.files import Entity, File, Point, site_point
from ...linking.interfaces import AS_CALLEE, AS_TYPE, AS_VALUE, EdgeTarget, NameRole, Part, SiteTargets
from ...linking.layout import folder_of
from ...linking.memo import TooDeep, memoized
from ...linking.resolver import BaseTargets, Parts
from ...linking.values import (
    VARIABLE_KINDS,
    Bound,
    Instance,
    Value,
    Values,
    best,
    entity_of,
    in_repository,
    is_function,
    union,
)
from .accounting import CAccounting
from .calls import CCalls, CGenerics, COverloads, Macros, root_of
from .constructions import Constructions
from .foreign_heads import ForeignHeads
from .forms import (
    EXPANDED,
    FIELD,
    FUNCTION,
    INTERNAL,
    MACRO,
    OTHER_PLATFORM,
    POINTER,
    PURE,
    SCOPE,
    TAKES_ARGUMENTS,
    UNLIKELY,
)
from .instantiations import Instantiations
from .modules import CModules, ProbeFile, probes_for, rarity
from .names import CNames, Globals, Namespaces, is_macro
from .operators import Operators
from .options import Options
from .overrides import COverrides
from .platforms import LIBRARY_FUNCTIONS, build_of, is_public, platform_fit, stem
from .slots import Slots
from .templates import Templates
from .types import CEvaluator, CMembers, CTypes, Steps, is_object_macro, without_pointers

_MOST_ALTERNATIVES = 4
_RARE_BRANCHES = (f"<{UNLIKELY}>", f"<{OTHER_PLATFORM}>")
_WITHOUT_EDGES = frozenset({MACRO, FIELD, SymbolKind.TYPE_ALIAS})
_ONLY_REFERENCED = VARIABLE_KINDS | {SymbolKind.TYPE_ALIAS, SymbolKind.ENUM}
_PLAIN_TRAITS = frozenset({INTERNAL, UNLISTED, TAKES_ARGUMENTS})
_START = attrgetter("start")


class CTargets(BaseTargets):
    """Edges that allow for macros, and for definitions in several `#if` branches or for several platforms."""

    calls: CCalls
    overrides: COverrides
    macros: Macros
    options: Options
    overloads: COverloads
    instantiations: Instantiations
    slots: Slots
    constructions: Constructions
    shortcuts: Shortcuts

    _expanded_open_macro = False
    """Whether the last site used a macro whose calls depend on the use, so that its targets cannot be shared."""

    def for_file(self, file: File) -> SiteTargets:
        if not self.language.overloading:
            return self.shortcuts.for_file(file)
        references: dict[Hashable, Sequence[EdgeTarget]] = {}
        has_branches = _RARE_BRANCHES[0] in file.scopes[FILE_SCOPE].names

        def targets_of(index: int, site: Site) -> Sequence[EdgeTarget]:
            if site.kind is not REFERENCES:
                return self.site_targets(file, site)
            # Most references repeat an earlier one in the same scope.
            key = site.target, site.scope, has_branches and _rarity_at(file, site)
            if (targets := references.get(key)) is None:
                self._expanded_open_macro = False
                targets = self.site_targets(file, site)
                if not self._expanded_open_macro:
                    references[key] = targets
            return targets

        return targets_of

    def site_targets(self, file: File, site: Site) -> Sequence[EdgeTarget]:
        """Work out the targets of one site, with no shortcut."""
        kind = site.kind
        if kind is EdgeKind.IMPORTS:
            return [*self.use_targets(file, site)]
        if kind is REFERENCES:
            denoted = self.referenced(file, site)
        else:
            role = AS_TYPE if kind is CONSTRUCTS else AS_CALLEE
            denoted = self.evaluator.denote(site.target, site_point(file, site), role)
        if kind is CALLS and self.language.overloading and self.instantiations.depends(denoted, file, site):
            return self._dependent_targets(denoted, file, site)
        return self.denoted_targets(denoted, file, site) if denoted else [*self.unresolved(file, site)]

    def denoted_targets(self, denoted: Values, file: File, site: Site) -> Sequence[EdgeTarget]:
        """Return the targets of a call, construction or reference, given what its name denotes."""
        if site.kind is not REFERENCES:
            return [*self._call_targets(denoted, file, site)]
        if len(denoted) == 1 and type(only := denoted[0]) is Bound and only.member.kind is FIELD:
            return () if only.member.is_library else [(REFERENCES, only.member.id, True)]
        return [*self._edges_to(REFERENCES, denoted, file, site)]

    def definition_targets(self, entity: Entity) -> Iterable[EdgeTarget]:
        if entity.kind in _WITHOUT_EDGES or DECLARATION in entity.definition.traits:
            return ()
        if entity.is_type:
            return super().definition_targets(entity) if self.language.overloading else ()
        is_constant = entity.kind is SymbolKind.CONSTANT
        if not (is_constant or is_function(entity)):
            return ()
        is_alone = entity.has(INTERNAL) and len(entity.file.by_name[entity.name]) == 1
        is_enumerator = is_constant and entity.name.isupper()
        declarations = () if is_alone or is_enumerator else self.overrides.declarations(entity)
        targets: list[EdgeTarget] = [(EdgeKind.DEFINES, declared.id, True) for declared in declarations]
        if not is_constant and type(written_as := entity.definition.value) is Defined:
            targets.append((EdgeKind.DEFINES, entity.file.entities[written_as.definition].id, True))
        if entity.kind is SymbolKind.METHOD:
            overridden = in_repository(self.overrides.overridden(next(iter(declarations), entity)))
            targets += ((EdgeKind.OVERRIDES, method.id, True) for method in overridden)
        if not is_constant:
            targets += ((EdgeKind.OVERRIDES, slot.id, True) for slot in self.slots.holding(entity))
        return targets

    def is_pinned(self, file: File, site: Site) -> bool:
        return self.language.overloading and _is_qualified_call(site)

    def unresolved(self, file: File, site: Site) -> Iterator[EdgeTarget]:
        """Guess at a method, but only in C++: C has none."""
        return super().unresolved(file, site) if self.language.overloading and site.kind is CALLS else iter(())

    def _dependent_targets(self, denoted: Values, file: File, site: Site) -> Sequence[EdgeTarget]:
        """Return what a call in a template reaches in its known instantiations. Any other may reach a namesake."""
        found: dict[tuple[EdgeKind, str], bool] = {}
        with suppress(TooDeep):
            for named, seen in dict.fromkeys(self.instantiations.instantiated(denoted, file, site)):
                for kind, target, is_certain in self._call_targets(named, file, seen):
                    found[kind, target] = is_certain or found.get((kind, target), False)
        fitting = [
            named for named in in_repository(denoted) if is_function(named) and self.overloads.takes(named, site)
        ]
        others = self._edges_to(CALLS, fitting, file, site) if fitting else self.unresolved(file, site)
        for kind, target, _ in others:
            found.setdefault((kind, target), False)
        return [(kind, target, is_certain) for (kind, target), is_certain in found.items()]

    def _call_targets(self, denoted: Values, file: File, site: Site) -> Iterator[EdgeTarget]:
        callees = denoted if site.kind is CONSTRUCTS else self.calls.callees_among(denoted, file, site)
        for named in in_repository(denoted):
            if named.kind in VARIABLE_KINDS and site.kind is CALLS and not any(map(is_function, callees)):
                yield from ((CALLS, slot.id, True) for slot in self.overrides.bodies(named, file)[0][:1])
            elif is_object_macro(named) or named.kind in _ONLY_REFERENCED:
                yield REFERENCES, named.id, True
        yield from self._edges_to(CALLS, filter(is_function, callees), file, site)
        for callee in callees if self.language.overloading else ():
            if (entity := entity_of(callee)) and is_function(entity) and not entity.is_library:
                continue
            named = ((cls, site) for cls in self.constructed(entity or callee))
            for cls, seen in (*named, *self.constructions.forwarded(callee, file, site)):
                if not cls.is_library and cls.kind is SymbolKind.CLASS:
                    yield CONSTRUCTS, cls.id, True
                    yield from self._edges_to(CALLS, self.calls.constructors(cls, file, seen), file, site)

    def _edges_to(self, kind: EdgeKind, values: Iterable[Value], file: File, site: Site) -> Iterator[EdgeTarget]:
        """Yield the definitions of `values`. The one that a default build uses is certain, and the rest are guesses."""
        by_receiver: dict[object, list[Entity]] = {}
        for value in values:
            if (entity := entity_of(value)) and not entity.is_library:
                by_receiver.setdefault(value.receiver if isinstance(value, Bound) else None, []).append(entity)
        if not by_receiver:
            return
        level, expands = _rarity_at(file, site), not is_macro(file.owner(site.scope)) and site.keywords != EXPANDED
        for named in by_receiver.values():
            chosen, others = self._definitions(named, file, site, level)
            is_tie = sum(entity.kind is not MACRO for entity in chosen) > 1
            for entity in chosen:
                is_built = _is_built_with(entity, file, level)
                yield kind, entity.id, is_built and not is_tie
                if expands and is_built and is_macro(entity) and (kind is CALLS or not entity.has(TAKES_ARGUMENTS)):
                    yield from self._calls_inside(entity, file, site, level)
            if len(others) <= _MOST_ALTERNATIVES:
                yield from ((kind, other.id, False) for other in others)
                for macro in filter(is_macro, others) if expands and kind is CALLS else ():
                    yield from self._possible_calls(macro, file)
            elif kind is CALLS or others[0].kind is FUNCTION:
                yield kind, ids.open_call(others[0].name), False

    def _definitions(self, named: list[Entity], file: File, site: Site, level: int) -> tuple[list[Entity], ...]:
        """Return the likeliest definitions, and the others. Code in a rare branch prefers those in a branch like it."""
        if len(named) == 1 and not (named[0].has(DECLARATION) or named[0].has(PURE)):
            return named, []
        ranks: dict[Entity, tuple[int, bool, bool]] = {}
        possible: dict[Entity, None] = {}
        for entity in named:
            likeliest, every = self.overrides.bodies(entity, file, _is_qualified_call(site))
            possible |= dict.fromkeys((*likeliest, *every))
            for body in [body for body in every if body.file is file and rarity(body) == level] or likeliest:
                rate = rarity if level and entity.file is file else self.options.rarity
                own = max(rate(entity), rate(body) if body.file is entity.file else 0)
                distance = abs(own - level) if entity.file is file else own
                rank = -distance, not body.has(DECLARATION), body.file is file or self.language.overloading
                ranks[body] = max(ranks.get(body, rank), rank)
        chosen = best(ranks, ranks.__getitem__)
        if not self.language.overloading and all(body.has(DECLARATION) for body in chosen):
            chosen = chosen[:1]
        return chosen, [body for body in possible if body not in chosen and not body.has(DECLARATION)]

    def _possible_calls(self, macro: Entity, file: File) -> Iterator[EdgeTarget]:
        """Guess at the calls of a macro that stands for the name in some other configuration."""
        for function in self.macros.expansion(macro).functions if platform_fit(macro.file.path, file.path) >= 0 else ():
            yield from ((CALLS, body.id, False) for body in self.overrides.bodies(function, file)[0][:1])

    def _calls_inside(self, macro: Entity, file: File, site: Site, level: int) -> Iterator[EdgeTarget]:
        if macro.definition.scope == NONE:
            return
        self._expanded_open_macro |= bool(self.macros.expansion(macro).open_sites)
        for function in dict.fromkeys(self.macros.functions_called(macro, file, site)):
            bodies = self.overrides.bodies(function, file)[0]
            for body in bodies[:_MOST_ALTERNATIVES]:
                yield CALLS, body.id, len(bodies) == 1 and _is_built_with(body, file, level)


@dataclass
class _FileContext:
    """What `Shortcuts` keeps about the file being linked."""

    file: File
    headers: Collection[str]
    includes_sources: bool
    owners: dict[Expression, Values] = field(default_factory=dict)


class _ProbeAnswer(NamedTuple):
    """The targets of a site in a `ProbeFile`, with what the probe recorded on the way."""

    targets: Sequence[EdgeTarget]
    names: frozenset[str]
    passed_over: frozenset[str]
    holds_in_subfolders: bool


class Shortcuts(Part):
    """Fast paths for C, where a name means the same in thousands of files and is worked out once for them all."""

    modules: CModules
    targets: CTargets
    globals: Globals

    def for_file(self, file: File) -> SiteTargets:
        """Return a function that shares answers between scopes. Most functions of C keep no local names."""
        answers: dict[Hashable, Sequence[EdgeTarget]] = {}
        context = _FileContext(file, self.modules.headers(file), bool(self.modules.included_sources(file)))
        branches = file.scopes[FILE_SCOPE].names.get(_RARE_BRANCHES[0])
        rare_from, rare_until = (branches[0].start, branches[-1].sure_until) if branches else (0, 0)
        scope, variables, in_macro = NONE, (), False

        def targets_of(index: int, site: Site) -> Sequence[EdgeTarget]:
            nonlocal scope, variables, in_macro
            if site.scope != scope:
                scope = site.scope
                variables, in_macro = _local_names(file, scope), is_macro(file.owner(scope))
            if variables and _may_use_local(site, variables):
                return self.targets.site_targets(file, site)
            level = _rarity_at(file, site) if rare_from <= site.start < rare_until else 0
            key = site.target, site.kind, site.arguments, site.keywords, level, in_macro
            if (targets := answers.get(key)) is None:
                targets = answers[key] = self._global_targets(context, site, level, in_macro)
            return targets

        return targets_of

    def _global_targets(self, context: _FileContext, site: Site, level: int, in_macro: bool) -> Sequence[EdgeTarget]:
        """Return the targets of a site that uses no local name."""
        file, kind, target = context.file, site.kind, site.target
        if type(target) is Member:
            owners = self._owners(context, target.owner)
            if found := self._field(owners, target.name):
                return ((kind, found.id, True),)
            return self.targets.site_targets(file, site) if owners else ()
        if type(target) is Name:
            denoted = self._find(context, target.name, AS_CALLEE if kind is CALLS else AS_VALUE)
            # A plain word, such as `req`, may be a local that a macro declares, and some far file has a namesake.
            if kind is REFERENCES and target.name.isalpha() and target.name.islower():
                denoted = tuple(value for value in denoted if _is_within_reach(value, context))
        elif type(target) is Typed and type(target.type) is Name:
            denoted = self._find(context, target.type.name, AS_TYPE)
        elif type(target) is Imported:
            path = self.modules.included(target.module, folder_of(file.path))
            return ((kind, path, True),) if path else ()
        else:
            return self.targets.site_targets(file, site)
        if not denoted or type(first := denoted[0]) is not Entity:
            return ()
        if len(denoted) == 1 and _is_plain(first, kind, in_macro):
            return ((kind, first.id, _is_built_with(first, file, level)),)
        can_share = not level and not ((site.arguments or in_macro) and any(map(is_macro, denoted)))
        shared = self._from_probe(context, denoted, kind, first.name) if can_share else None
        return self.targets.denoted_targets(denoted, file, site) if shared is None else shared

    def _find(self, context: _FileContext, name: str, role: NameRole) -> Values:
        """Do as `Globals.find`, but faster for a name with one definition, in the file or in a header."""
        file = context.file
        if (bindings := file.scopes[FILE_SCOPE].names.get(name)) is None:
            declared = () if context.includes_sources else self.globals.in_headers(name, role)[1]
            if len(declared) == 1:
                return (declared[0],)
        elif len(bindings) == 1 and type(value := bindings[0].value) is Defined:
            own = file.entities[value.definition]
            if own.is_type == (role is AS_TYPE) and _PLAIN_TRAITS.issuperset(own.definition.traits):
                return (own,)
        return self.globals.find(name, file, role)

    def _from_probe(
        self, context: _FileContext, denoted: Values, kind: EdgeKind, name: str
    ) -> Sequence[EdgeTarget] | None:
        """Return a probe's answer, or None if the file's own definitions or includes could change it."""
        file = context.file
        for value in denoted:
            if type(value) is Entity and value.file is file:
                return None
        area, folder = probes_for(file.path)
        answer = self._probe_answer(denoted, kind, name, area)
        if not answer.holds_in_subfolders:
            answer = self._probe_answer(denoted, kind, name, folder)
        own_names = file.scopes[FILE_SCOPE].names.keys()
        if answer.names and (context.includes_sources or not own_names.isdisjoint(answer.names)):
            return None
        return None if answer.passed_over and not answer.passed_over.isdisjoint(context.headers) else answer.targets

    @memoized
    def _probe_answer(self, denoted: Values, kind: EdgeKind, name: str, probe: ProbeFile) -> _ProbeAnswer:
        probe.names.clear()
        probe.passed_over.clear()
        site = Site(kind, Name(name), FILE_SCOPE, line=0, column=0, start=0)
        targets = self.targets.denoted_targets(denoted, probe, site)
        holds_in_subfolders = not any(path.startswith(probe.folder) for path in probe.passed_over)
        return _ProbeAnswer(targets, frozenset(probe.names), frozenset(probe.passed_over), holds_in_subfolders)

    def _owners(self, context: _FileContext, written: Expression) -> Values:
        """Evaluate what stands before a member, and keep the result for the rest of the file."""
        if (found := context.owners.get(written)) is None:
            if type(written) is Member and (member := self._field(self._owners(context, written.owner), written.name)):
                found = self._field_type(member)
            elif type(written) is Typed and type(written.type) is Name:
                named = self._find(context, written.type.name, AS_TYPE)
                found = union(without_pointers(value) for cls in named for value in self.types.instance_of(cls, ()))
            else:
                found = self.evaluator.owners(written, Point(context.file, FILE_SCOPE), AS_VALUE)
            context.owners[written] = found
        return found

    def _field(self, owners: Values, name: str) -> Entity | None:
        """Return the field of that name, if `owners` is one struct that has exactly one."""
        if len(owners) != 1 or type(owner := owners[0]) is not Instance or owner.arguments:
            return None
        file, scope = owner.of.file, owner.of.definition.scope
        bindings = self.project.bindings(file, scope, name) if scope != NONE and file.path else ()
        if len(bindings) != 1 or type(value := bindings[0].value) is not Defined:
            return None
        found = file.entities[value.definition]
        return found if found.kind is FIELD else None

    @memoized
    def _field_type(self, member: Entity) -> Values:
        written = member.definition.type
        while type(written) is Builtin and written.type == POINTER:
            written = written.arguments[0]
        return union(map(without_pointers, self.types.resolve(written, member.signature_point)))


def _is_qualified_call(site: Site) -> bool:
    """Tell whether a site has the form `Base::f()`, which is never dispatched to an override."""
    owner = site.target.owner if type(site.target) is Member else None
    return site.kind is CALLS and type(owner) is Special and owner.form == SCOPE


def _is_built_with(entity: Entity, file: File, level: int) -> bool:
    """Tell whether a definition is compiled with code of the rarity `level`. If not, the system may provide it."""
    if level == 2 or entity.kind not in (FUNCTION, MACRO):
        return True
    path = entity.file.path
    if entity.name in LIBRARY_FUNCTIONS and (rarity(entity) > level or stem(path).startswith(entity.name[:6])):
        return False
    return (rarity(entity) < 2 or bool(build_of(file.path).other_platforms)) and platform_fit(path, file.path) >= 0


def _rarity_at(file: File, site: Site) -> int:
    """Rate how seldom a site is compiled, on the scale of `rarity`."""
    level = 0
    for marker in _RARE_BRANCHES:
        if spans := file.scopes[FILE_SCOPE].names.get(marker):
            position = bisect_right(spans, site.start, key=_START)
            level += bool(position) and site.start < spans[position - 1].sure_until
    return level


def _local_names(file: File, index: int) -> Sequence[Container[str]]:
    """Return the names of each function and block around a scope."""
    found = []
    while index != FILE_SCOPE:
        scope = file.scopes[index]
        if scope.names and scope.kind >= ScopeKind.FUNCTION:
            found.append(scope.names)
        index = scope.parent
    return found


def _may_use_local(site: Site, variables: Sequence[Container[str]]) -> bool:
    root = root_of(site.target)
    root = root.type if type(root) is Typed else root
    return type(root) is not Name or any(root.name in names for names in variables)


def _is_within_reach(value: Value, context: _FileContext) -> bool:
    """Tell whether a definition lies in an included header, a public one, or the file's own folder."""
    if type(value) is not Entity or value.file.path in context.headers:
        return True
    path, user = value.file.path, context.file.path
    return platform_fit(path, user) >= 0 and (is_public(path, user) or folder_of(path) == folder_of(user))


def _is_plain(entity: Entity, kind: EdgeKind, in_macro: bool) -> bool:
    """Tell whether a use of a definition leads to it and to nothing else."""
    definition = entity.definition
    if entity.kind is MACRO:
        return (kind is not CALLS or TAKES_ARGUMENTS in definition.traits) and (in_macro or definition.scope == NONE)
    return DECLARATION not in definition.traits and (kind is not CALLS or entity.kind is FUNCTION)


PARTS = Parts(
    names=CNames,
    modules=CModules,
    types=CTypes,
    members=CMembers,
    overloads=COverloads,
    overrides=COverrides,
    calls=CCalls,
    generics=CGenerics,
    evaluator=CEvaluator,
    targets=CTargets,
    accounting=CAccounting,
    extra={
        "namespaces": Namespaces,
        "globals": Globals,
        "macros": Macros,
        "shortcuts": Shortcuts,
        "constructions": Constructions,
        "slots": Slots,
        "steps": Steps,
        "options": Options,
        "foreign_heads": ForeignHeads,
        "templates": Templates,
        "instantiations": Instantiations,
        "operators": Operators,
    },
)
