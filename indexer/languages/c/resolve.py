"""The edges of a C or C++ file."""

from __future__ import annotations

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress

from ....core.code import Edge, EdgeKind, SymbolKind
from ...extraction.expressions import Name, Typed
from ...extraction.facts import DECLARATION, FILE_SCOPE, NO_SITE, NONE, REFERENCES, ScopeKind, Site
from ...linking.calls import is_function
from ...linking.files import Entity, File
from ...linking.memo import TooDeep, remembered
from ...linking.resolver import Target, in_repository, in_time, link_deadline
from ...linking.values import Bound, Value, substitute
from . import forms
from .bodies import spelling
from .expansion import is_macro, root_of
from .forms import CONST, FIELD, MACRO, UNLIKELY, VIRTUAL
from .sharing import Known, SharingResolver
from .targets import doubt_at

_WITHOUT_EDGES = frozenset({MACRO, FIELD, SymbolKind.TYPE_ALIAS})


class CResolver(SharingResolver):
    def edges(self, file: File) -> list[Edge]:
        deadline = link_deadline()
        sites = in_time(file.facts.sites, deadline)
        edges = self._site_edges(file, sites) if self.overloading else self._site_edges_in_c(file, sites)
        for entity in in_time(file.entities, deadline):
            if entity.kind not in _WITHOUT_EDGES and (self.overloading or not entity.is_type):
                with suppress(TooDeep):
                    edges += [
                        Edge(entity.id, to, kind, entity.definition.line, 0, certain)
                        for kind, to, certain in self.definition_targets(entity)
                    ]
        return edges

    def _site_edges(self, file: File, sites: Iterable[Site]) -> list[Edge]:
        """Most sites repeat an earlier one of the file, and share its answer."""
        edges: list[Edge] = []
        answers: dict[Hashable, list[Target]] = {}
        owner_ids, has_branches = file.owner_ids, f"<{UNLIKELY}>" in file.scopes[FILE_SCOPE].names
        for site in sites:
            kind, scope, line, column = site.kind, site.scope, site.line, site.column
            if line == NO_SITE.line:
                continue
            question = kind, site.target, scope, has_branches and doubt_at(file, site)
            if (targets := answers.get(question)) is None:
                self.depends_on_arguments = kind is not REFERENCES
                targets = self.targets(file, site)
                if not self.depends_on_arguments:
                    answers[question] = targets
            origin, pinned = owner_ids[scope], self.is_pinned(file, site)
            for edge_kind, to, certain in targets:
                edges.append(Edge(origin, to, edge_kind, line, column, certain, pinned=pinned))
        return edges

    def _site_edges_in_c(self, file: File, sites: Iterable[Site]) -> list[Edge]:
        """Few sites lie in sight of a local name, since most functions keep none. The others ignore their scope."""
        edges: list[Edge] = []
        answers: dict[Hashable, Sequence[Target]] = {}
        known, add = Known(file, self.headers(file), bool(self.included_sources(file))), edges.append
        branches = file.scopes[FILE_SCOPE].names.get(f"<{UNLIKELY}>")
        doubtful_from, doubtful_until = (branches[0].start, branches[-1].sure_until) if branches else (0, 0)
        scope, origin, variables, in_macro = NONE, "", (), False
        for site in sites:
            if site.scope != scope:
                scope = site.scope
                origin, variables = file.owner_ids[scope], _names_in_sight(file, scope)
                in_macro = is_macro(file.owner(scope))
            level = doubt_at(file, site) if doubtful_from <= site.start < doubtful_until else 0
            is_local = bool(variables) and _mentions_any(site, variables)
            question = site.target, site.kind, site.arguments, level, in_macro, is_local and site.start
            if (targets := answers.get(question)) is None:
                if site.line == NO_SITE.line:
                    continue
                targets = self.targets(file, site) if is_local else self.shared_targets(known, site, level, in_macro)
                answers[question] = targets
            for kind, to, certain in targets:
                add(Edge(origin, to, kind, site.line, site.column, certain))
        return edges

    def definition_targets(self, entity: Entity) -> Iterator[Target]:
        if entity.is_type:
            yield from super().definition_targets(entity)
        elif not entity.has(DECLARATION) and (is_function(entity) or entity.kind is SymbolKind.CONSTANT):
            is_alone = entity.has(forms.INTERNAL) and len(entity.file.by_name[entity.name]) == 1
            is_enumerator = entity.kind is SymbolKind.CONSTANT and entity.name.isupper()
            declared = () if is_alone or is_enumerator else self.declarations(entity)
            yield from ((EdgeKind.DEFINES, one.id, True) for one in declared)
            if entity.kind is SymbolKind.METHOD:
                method = next(iter(declared), entity)
                yield from ((EdgeKind.OVERRIDES, above.id, True) for above in in_repository(self.overridden(method)))

    def overridden(self, method: Entity) -> Iterator[Value]:
        return super().overridden(method) if method.parent and method.parent.is_type else iter(())

    def replaces(self, method: Entity, inherited: Bound) -> bool:
        above = inherited.member
        own, other = method.definition.parameters, above.definition.parameters
        if above.kind is not SymbolKind.METHOD or len(own) != len(other) or method.has(CONST) != above.has(CONST):
            return False
        given = self.given_to(inherited)
        for mine, theirs in zip(own, other, strict=True):
            if spelling(mine.type) != spelling(theirs.type):
                wanted = substitute(self.parameter_type(above, theirs), given)
                if wanted and self.parameter_type(method, mine) not in (wanted, ()):
                    return False
        return method.has(VIRTUAL) or bool(self._is_virtual(above))

    @remembered
    def _is_virtual(self, method: Entity) -> bool:
        """Remembered, because specializations of a template may inherit from each other in a ring."""
        return method.has(VIRTUAL) or any(True for _ in self.overridden(method))


def _names_in_sight(file: File, index: int) -> Sequence[Container[str]]:
    found = []
    while index != FILE_SCOPE:
        scope = file.scopes[index]
        if scope.names and scope.kind >= ScopeKind.FUNCTION:
            found.append(scope.names)
        index = scope.parent
    return found


def _mentions_any(site: Site, variables: Sequence[Container[str]]) -> bool:
    """Whether it may start from one of those names."""
    root = root_of(site.target)
    root = root.type if type(root) is Typed else root
    return type(root) is not Name or any(root.name in names for names in variables)


RESOLVER = CResolver
