"""Shortcuts for C, where a name means the same in thousands of files: each answer is worked out once for them all."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....core.code import EdgeKind
from ...extraction.expressions import Builtin, Defined, Expression, Imported, Member, Name, Typed
from ...extraction.facts import CALLS, DECLARATION, FILE_SCOPE, NO_SITE, NONE, REFERENCES, UNLISTED, Site
from ...linking.files import Entity, File, Place
from ...linking.memo import TooDeep, remembered
from ...linking.resolver import Target
from ...linking.values import AS_CALLEE, AS_TYPE, AS_VALUE, Instance, Role, Value, Values, union
from .expansion import is_macro
from .forms import FIELD, FUNCTION, INTERNAL, MACRO, POINTER, TAKES_ARGUMENTS
from .members import without_pointers
from .platforms import folder_of, is_public, platform_fit
from .targets import TargetResolver, is_built_with
from .vantages import Vantage, vantages

_PLAIN_TRAITS = frozenset({INTERNAL, UNLISTED, TAKES_ARGUMENTS})


@dataclass
class Known:
    """Of the file being linked."""

    file: File
    headers: Collection[str]
    includes_sources: bool
    owners: dict[Expression, Values] = field(default_factory=dict)


class _Answer(NamedTuple):
    targets: tuple[Target, ...]
    names: frozenset[str]
    passed_over: frozenset[str]
    is_wide: bool
    """Whether it holds in the folders below the vantage's."""


class SharingResolver(TargetResolver):
    def shared_targets(self, known: Known, site: Site, level: int, in_macro: bool) -> Sequence[Target]:
        """As `targets`, for a site that mentions no local name."""
        file, kind, target = known.file, site.kind, site.target
        try:
            if type(target) is Member:
                owners = self._owners(known, target.owner)
                if found := self._field(owners, target.name):
                    return ((REFERENCES, found.id, True),)
                return self.targets(file, site) if owners else ()
            if type(target) is Name:
                denoted = self._named(known, target.name, AS_CALLEE if kind is CALLS else AS_VALUE)
                if kind is REFERENCES and target.name.isalpha() and target.name.islower():
                    denoted = tuple(one for one in denoted if _is_in_sight(one, known))
            elif type(target) is Typed and type(target.type) is Name:
                denoted = self._named(known, target.type.name, AS_TYPE)
            elif type(target) is Imported:
                path = self.included(target.module, folder_of(file.path))
                return ((kind, path, True),) if path else ()
            else:
                return self.targets(file, site)
            if not denoted:
                return ()
            if len(denoted) == 1:
                only = denoted[0]
                if type(only) is not Entity:
                    return ()
                if _is_plain(only, kind, in_macro):
                    return ((kind, only.id, is_built_with(only, file, level)),)
            if not level and not ((site.arguments or in_macro) and any(map(is_macro, denoted))):
                shared = self._from_afar(known, denoted, kind)
                if shared is not None:
                    return shared
            return self._worked_out(denoted, file, site)
        except TooDeep:
            return ()

    def _named(self, known: Known, name: str, role: Role) -> Values:
        """As `in_c`. Most names have one definition, in the file or in a header."""
        file = known.file
        if (bindings := file.scopes[FILE_SCOPE].names.get(name)) is None:
            declared = () if known.includes_sources else self.offered(name, role)[1]
            if len(declared) == 1:
                return (declared[0],)
        elif len(bindings) == 1 and type(value := bindings[0].value) is Defined:
            own = file.entities[value.definition]
            if own.is_type == (role is AS_TYPE) and _PLAIN_TRAITS.issuperset(own.definition.traits):
                return (own,)
        return self.in_c(name, file, role)

    def _worked_out(self, denoted: Values, file: File, site: Site) -> tuple[Target, ...]:
        if site.kind is CALLS:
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
        return answer.targets if is_same and not (answer.names and known.includes_sources) else None

    @remembered
    def _answer(self, denoted: Values, kind: EdgeKind, vantage: Vantage) -> _Answer:
        vantage.names.clear()
        vantage.passed_over.clear()
        name = Name(denoted[0].name) if type(denoted[0]) is Entity else NO_SITE.target
        targets = self._worked_out(denoted, vantage, Site(kind, name, FILE_SCOPE, 0, 0, 0))
        is_wide = not any(path.startswith(vantage.folder) for path in vantage.passed_over)
        return _Answer(targets, frozenset(vantage.names), frozenset(vantage.passed_over), is_wide)

    def _owners(self, known: Known, written: Expression) -> Values:
        """What has the members that may follow an expression."""
        if (found := known.owners.get(written)) is None:
            if type(written) is Member and (member := self._field(self._owners(known, written.owner), written.name)):
                found = self._held_in(member)
            elif type(written) is Typed and type(written.type) is Name:
                named = self._named(known, written.type.name, AS_TYPE)
                found = union(without_pointers(value) for one in named for value in self.instance_of(one, ()))
            else:
                found = self.owners(written, Place(known.file, FILE_SCOPE), AS_VALUE)
            known.owners[written] = found
        return found

    def _field(self, owners: Values, name: str) -> Entity | None:
        """None for anything but the one field of that name in one struct."""
        if len(owners) != 1 or type(owner := owners[0]) is not Instance or owner.arguments:
            return None
        file, scope = owner.of.file, owner.of.definition.scope
        bindings = self.project.bindings(file, scope, name) if scope != NONE and file.path else ()
        if len(bindings) != 1 or type(value := bindings[0].value) is not Defined:
            return None
        found = file.entities[value.definition]
        return found if found.kind is FIELD else None

    @remembered
    def _held_in(self, member: Entity) -> Values:
        written = member.definition.type
        while type(written) is Builtin and written.type == POINTER:
            written = written.arguments[0]
        return union(map(without_pointers, self.typed(written, member.signature_place)))


def _is_in_sight(value: Value, known: Known) -> bool:
    """A plain word, such as `req`, may be a local that a macro declares. Some far corner is sure to have a namesake."""
    if type(value) is not Entity or value.file.path in known.headers:
        return True
    path, user = value.file.path, known.file.path
    return platform_fit(path, user) >= 0 and (is_public(path, user) or folder_of(path) == folder_of(user))


def _is_plain(entity: Entity, kind: EdgeKind, in_macro: bool) -> bool:
    """Whether a use leads to it and to nothing else."""
    definition = entity.definition
    if entity.kind is MACRO:
        if kind is CALLS and TAKES_ARGUMENTS not in definition.traits:
            return False
        return in_macro or definition.scope == NONE
    return DECLARATION not in definition.traits and (kind is not CALLS or entity.kind is FUNCTION)
