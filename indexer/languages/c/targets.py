"""Where one site of a C or C++ file leads."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from operator import attrgetter

from ....core import ids
from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Member, Special, Typed
from ...extraction.facts import CALLS, CONSTRUCTS, DECLARATION, FILE_SCOPE, NONE, REFERENCES, Site
from ...linking.calls import is_function, site_place
from ...linking.evaluation import VARIABLE_KINDS
from ...linking.files import Entity, File
from ...linking.memo import TooDeep
from ...linking.project import Project
from ...linking.resolver import Target, in_repository
from ...linking.values import AS_CALLEE, AS_TYPE, AS_VALUE, Bound, Instance, Value, Values, entity_of
from ..spec import Language
from . import CPP, forms
from .expansion import ExpansionResolver, is_macro, is_renaming
from .forms import FIELD, FUNCTION, MACRO, OTHER_PLATFORM, TAKES_ARGUMENTS, UNLIKELY
from .includes import best, doubt
from .platforms import LIBRARY_FUNCTIONS, build_of, platform_fit, stem

_MOST_ALTERNATIVES = 4
_DOUBTS = (f"<{UNLIKELY}>", f"<{OTHER_PLATFORM}>")
_START = attrgetter("start")


class TargetResolver(ExpansionResolver):
    def __init__(self, project: Project, language: Language) -> None:
        super().__init__(project, language)
        self.overloading = language is CPP
        self.depends_on_arguments = False

    def is_pinned(self, file: File, site: Site) -> bool:
        """`Base::f()` is never dispatched."""
        owner = site.target.owner if type(site.target) is Member else None
        return site.kind is CALLS and type(owner) is Special and owner.form == forms.SCOPE

    def targets(self, file: File, site: Site) -> list[Target]:
        try:
            if site.kind is EdgeKind.IMPORTS:
                return list(self.use_targets(file, site))
            return list(self._referred_to(file, site) if site.kind is REFERENCES else self._called(file, site))
        except TooDeep:
            return list(self.unresolved(file, site))

    def unresolved(self, file: File, site: Site) -> Iterator[Target]:
        """C has no methods to guess at."""
        return super().unresolved(file, site) if self.overloading and site.kind is CALLS else iter(())

    def _called(self, file: File, site: Site) -> Iterator[Target]:
        role = AS_TYPE if site.kind is CONSTRUCTS else AS_CALLEE
        denoted = self.denote(site.target, site_place(file, site), role)
        return self.calls_through(denoted, file, site) if denoted else self.unresolved(file, site)

    def calls_through(self, denoted: Values, file: File, site: Site) -> Iterator[Target]:
        for named in in_repository(denoted):
            if is_renaming(named) or named.kind in VARIABLE_KINDS or named.kind is SymbolKind.TYPE_ALIAS:
                yield REFERENCES, named.id, True
        callees = denoted if site.kind is CONSTRUCTS else self.called_by(site, file, denoted)
        yield from self.reaching(CALLS, [one for one in callees if is_function(one)], file, site)
        for callee in callees if self.overloading else ():
            for cls in self._made_by(callee, file, site):
                if not cls.is_library and cls.kind is SymbolKind.CLASS:
                    yield CONSTRUCTS, cls.id, True
                    yield from self.reaching(CALLS, self.constructors(cls, file, site), file, site)

    def _made_by(self, callee: Value, file: File, site: Site) -> Iterable[Entity]:
        if isinstance(callee, Entity) and callee.is_library and callee.name in ("make_unique", "make_shared"):
            made = self.typed(next(iter(site.type_arguments), None), site_place(file, site))
            return [one.of for one in made if isinstance(one, Instance)]
        return self.constructed(entity_of(callee) or callee)

    def _referred_to(self, file: File, site: Site) -> Iterator[Target]:
        is_type = type(site.target) is Typed
        written = site.target.type if type(site.target) is Typed else site.target
        found = self.denote(written, site_place(file, site), AS_TYPE if is_type else AS_VALUE)
        if len(found) == 1 and type(only := found[0]) is Bound and only.member.kind is FIELD:
            return iter(() if only.member.is_library else [(REFERENCES, only.member.id, True)])
        return self.reaching(REFERENCES, found, file, site)

    def reaching(self, kind: EdgeKind, values: Iterable[Value], file: File, site: Site) -> Iterator[Target]:
        """Of several definitions, the one that a default build uses is certain and the others are guesses."""
        families: dict[object, list[Entity]] = {}
        for value in values:
            if (entity := entity_of(value)) and not entity.is_library:
                families.setdefault(value.receiver if isinstance(value, Bound) else None, []).append(entity)
        level, expands = doubt_at(file, site), not is_macro(file.owner(site.scope))
        for named in families.values():
            chosen, others = self._definitions(named, file, site, level)
            is_tie = sum(not is_macro(one) for one in chosen) > 1
            for entity in chosen:
                is_built = is_built_with(entity, file, level)
                yield kind, entity.id, is_built and not is_tie
                if expands and is_built and is_macro(entity) and (kind is CALLS or not entity.has(TAKES_ARGUMENTS)):
                    yield from self._calls_inside(entity, file, site)
            if len(others) <= _MOST_ALTERNATIVES:
                yield from ((kind, one.id, False) for one in others)
            elif kind is CALLS:
                yield kind, ids.open_call(others[0].name), False

    def _definitions(
        self, named: list[Entity], file: File, site: Site, level: int
    ) -> tuple[list[Entity], list[Entity]]:
        """The likeliest definitions, and the others. Code in a doubtful branch prefers those in a branch like it."""
        if len(named) == 1 and not (named[0].has(DECLARATION) or named[0].has(forms.PURE)):
            return named, []
        ranks: dict[Entity, tuple[int, bool, bool]] = {}
        possible: dict[Entity, None] = {}
        for entity in named:
            first, every = self.bodies(entity, file, self.is_pinned(file, site))
            possible |= dict.fromkeys((*first, *every))
            for body in [one for one in every if one.file is file and doubt(one) == level] or first:
                own = max(doubt(entity), doubt(body) if body.file is entity.file else 0)
                distance = abs(own - level) if entity.file is file else own
                rank = -distance, not body.has(DECLARATION), body.file is file or self.overloading
                ranks[body] = max(ranks.get(body, rank), rank)
        chosen = best(ranks, ranks.__getitem__)
        if not self.overloading and all(one.has(DECLARATION) for one in chosen):
            chosen = chosen[:1]
        return chosen, [one for one in possible if one not in chosen and not one.has(DECLARATION)]

    def _calls_inside(self, macro: Entity, file: File, site: Site) -> Iterator[Target]:
        if macro.definition.scope == NONE:
            return
        self.depends_on_arguments |= bool(self.expansion(macro).open_sites) and self.overloading
        for function in dict.fromkeys(self.expanded(macro, file, site)):
            bodies = self.bodies(function, file)[0]
            for body in bodies[:_MOST_ALTERNATIVES]:
                yield CALLS, body.id, len(bodies) == 1 and is_built_with(body, file, doubt_at(file, site))


def is_built_with(entity: Entity, file: File, level: int) -> bool:
    """Whether it is compiled along with code of that doubt. If not, the system's library may have the name."""
    if level == 2 or entity.kind not in (FUNCTION, MACRO):
        return True
    if entity.name in LIBRARY_FUNCTIONS and (
        doubt(entity) > level or stem(entity.file.path).startswith(entity.name[:6])
    ):
        return False
    return (doubt(entity) < 2 or bool(build_of(file.path).other_platforms)) and platform_fit(
        entity.file.path, file.path
    ) >= 0


def doubt_at(file: File, site: Site) -> int:
    """As `doubt`, for a place in the file being linked."""
    level = 0
    for marker in _DOUBTS:
        if spans := file.scopes[FILE_SCOPE].names.get(marker):
            position = bisect_right(spans, site.start, key=_START)
            level += bool(position) and site.start < spans[position - 1].sure_until
    return level
