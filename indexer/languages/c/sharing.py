"""Shortcuts for C, where a name means the same in thousands of files: each answer is worked out once for them all."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Expression, Member, Name, Typed
from ...extraction.facts import DECLARATION, FILE_SCOPE, NO_SITE, NONE, Site
from ...linking.files import Entity, File, Place
from ...linking.memo import TooDeep, remembered
from ...linking.resolver import Target
from ...linking.values import Bound, Role, Value, Values, union
from .forms import TAKES_ARGUMENTS
from .members import without_pointers
from .targets import TargetResolver, is_built_with
from .vantages import Vantage, vantages


@dataclass
class Known:
    """Of the file being linked."""

    file: File
    headers: Collection[str]
    owners: dict[Expression, Values] = field(default_factory=dict)


class _Answer(NamedTuple):
    targets: tuple[Target, ...]
    names: frozenset[str]
    passed_over: frozenset[str]
    is_wide: bool
    """Whether it holds in the folders below the vantage's."""


class _Field(NamedTuple):
    targets: tuple[Target, ...]
    owners: Values
    """What has the members that may follow it."""


class SharingResolver(TargetResolver):
    def shared_targets(self, known: Known, site: Site, level: int, in_macro: bool) -> Sequence[Target]:
        """As `targets`, for a site that mentions no local name."""
        file, kind, target = known.file, site.kind, site.target
        try:
            if type(target) is Member:
                owners = self._owners(known, target.owner)
                if len(owners) == 1 and (found := self._field(owners[0], target.name)):
                    return found.targets
                return self.targets(file, site) if owners else ()
            if type(target) is Name:
                denoted = self.in_c(target.name, file, Role.CALLEE if kind is EdgeKind.CALLS else Role.VALUE)
            elif type(target) is Typed and type(target.type) is Name:
                denoted = self.in_c(target.type.name, file, Role.TYPE)
            else:
                return self.targets(file, site)
            if len(denoted) == 1:
                only = denoted[0]
                if type(only) is not Entity:
                    return ()
                if _is_plain(only, kind, in_macro):
                    return ((kind, only.id, is_built_with(only, file, level)),)
            if not (site.arguments or level or in_macro) and known.headers:
                shared = self._from_afar(known, denoted, kind)
                if shared is not None:
                    return shared
            return self._worked_out(denoted, file, site)
        except TooDeep:
            return ()

    def _worked_out(self, denoted: Values, file: File, site: Site) -> tuple[Target, ...]:
        if site.kind is EdgeKind.CALLS:
            return tuple(self.calls_through(denoted, file, site))
        return tuple(self.reaching(site.kind, denoted, file, site))

    def _from_afar(self, known: Known, denoted: Values, kind: EdgeKind) -> Sequence[Target] | None:
        """None if the file's own definitions or includes could make a difference."""
        file = known.file
        for one in denoted:
            if type(one) is Entity and one.file is file:
                return None
        area, folder = vantages(file.path)
        answer = self._answer(denoted, kind, area)
        if not answer.is_wide:
            answer = self._answer(denoted, kind, folder)
        is_same = file.scopes[FILE_SCOPE].names.keys().isdisjoint(answer.names) and (
            not answer.passed_over or answer.passed_over.isdisjoint(known.headers)
        )
        return answer.targets if is_same and not (answer.names and self.included_sources(file)) else None

    @remembered
    def _answer(self, denoted: Values, kind: EdgeKind, vantage: Vantage) -> _Answer:
        vantage.names.clear()
        vantage.passed_over.clear()
        name = Name(denoted[0].name) if type(denoted[0]) is Entity else NO_SITE.target
        targets = self._worked_out(denoted, vantage, Site(kind, name, FILE_SCOPE, 0, 0, 0))
        is_wide = not any(path.startswith(vantage.folder) for path in vantage.passed_over)
        return _Answer(targets, frozenset(vantage.names), frozenset(vantage.passed_over), is_wide)

    def _owners(self, known: Known, written: Expression) -> Values:
        if (found := known.owners.get(written)) is None:
            owners = self._owners(known, written.owner) if type(written) is Member else ()
            if type(written) is Member and len(owners) == 1 and (member := self._field(owners[0], written.name)):
                found = member.owners
            else:
                found = self.owners(written, Place(known.file, FILE_SCOPE), Role.VALUE)
            known.owners[written] = found
        return found

    @remembered
    def _field(self, owner: Value, name: str) -> _Field | None:
        """None for anything but one field, or no member at all."""
        found = [one for one in self.members(owner, name, Role.VALUE) if type(one) is Bound or type(one) is Entity]
        if not found:
            return _Field((), ())
        only = found[0]
        if len(found) > 1 or type(only) is not Bound or only.member.kind is not SymbolKind.FIELD:
            return None
        targets = () if only.member.is_library else ((EdgeKind.REFERENCES, only.member.id, True),)
        return _Field(targets, union(map(without_pointers, self.held(only))))


def _is_plain(entity: Entity, kind: EdgeKind, in_macro: bool) -> bool:
    """Whether a use leads to it and to nothing else."""
    definition = entity.definition
    if entity.kind is SymbolKind.MACRO:
        if kind is EdgeKind.CALLS and TAKES_ARGUMENTS not in definition.traits:
            return False
        return in_macro or definition.scope == NONE
    return DECLARATION not in definition.traits and (kind is not EdgeKind.CALLS or entity.kind is SymbolKind.FUNCTION)
