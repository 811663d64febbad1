"""The project's members by name, grouped into families: a member that overrides none, with those that override it."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from msgspec import Struct

from ...linking.files import Entity, File
from ...linking.interfaces import AS_VALUE, Part
from ...linking.layout import folder_of
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.values import Foreign, Instance
from .modules import ModuleFinder, PythonModules
from .origins import is_third_party_name
from .statements import IMPORTED
from .usage import UsageInference, is_aside
from .vocabulary import Words, words_of

_MOST_FILES = 100
_MOST_FAMILIES = 32


class Family(Struct, frozen=True, eq=False):
    name: str
    cls: Entity
    """The class of the first member."""
    members: tuple[Entity, ...]
    lineage: frozenset[Entity]
    class_names: frozenset[Words]
    """The names of the members' classes, and of the ancestors of `cls`."""
    has_foreign_base: bool
    has_third_party_base: bool
    is_proxy: bool
    """Whether the class has `__getattr__`, with which it may stand in for the objects of another family."""
    package: str


class Holders(NamedTuple):
    """The classes that declare one name."""

    members: dict[Entity, Entity]
    lineages: frozenset[Entity]
    """Those classes, with all their ancestors."""

    def reach(self, family: Family) -> bool:
        """Tell whether the family's class has the name, or one that derives from it does."""
        return family.cls in self.lineages or not self.members.keys().isdisjoint(family.lineage)

    def may_reach(self, family: Family) -> bool:
        """Tell whether any relative of the family's class has the name, or a base from outside the project may."""
        return family.has_foreign_base or not self.lineages.isdisjoint(family.lineage)


class Families(Part):
    """The search for members by name alone."""

    finder: ModuleFinder
    modules: PythonModules
    usage: UsageInference

    @memoized
    def seen_from(self, file: File, name: str) -> tuple[Family, ...]:
        """Return the families of `name` that a file can meet: those of its package, or of one that it imports from."""
        if not (families := self._called(name, is_aside(file.path))):
            return ()
        package = self.finder.package_of(folder_of(file.path))
        return tuple(
            family
            for family in families
            if (source := family.cls.file) is file or "/test_" not in f"/{source.path}"
            if family.package == package or self._imports_from(file, source)
        )

    @memoized
    def holders(self, name: str, with_tests: bool) -> Holders:
        mentions = self.usage.mentions(MentionKind.MEMBER + name, with_tests, _MOST_FILES)
        members = {cls: member for file, index in mentions if (cls := (member := file.entities[index]).parent)}
        return Holders(members, frozenset().union(*map(self.usage.lineage, members)))

    @memoized
    def _called(self, name: str, with_tests: bool) -> tuple[Family, ...]:
        holders = self.holders(name, with_tests)
        declared = holders.members if holders else {}
        above = {cls: [base for base in self.usage.lineage(cls) if base in declared] for cls in declared}
        below: dict[Entity, list[Entity]] = defaultdict(list)
        for cls, bases in above.items():
            for base in bases:
                if len(above[base]) == 1:
                    below[base].append(cls)
        if len(below) > _MOST_FAMILIES:
            return ()
        return tuple(
            self._family(root, [declared[cls] for cls in dict.fromkeys((root, *classes))])
            for root, classes in below.items()
        )

    def _family(self, root: Entity, members: list[Entity]) -> Family:
        lineage, ancestors = self.usage.lineage(root), self.types.ancestors(root)
        classes = (*lineage, *filter(None, (member.parent for member in members)))
        foreign = [base.type for base in ancestors if type(base) is Foreign]
        return Family(
            name=members[0].name,
            cls=root,
            members=tuple(members),
            lineage=frozenset(lineage),
            class_names=frozenset([words_of(cls.name) for cls in classes]),
            has_foreign_base=any(not isinstance(base, Instance) or base.of.is_library for base in ancestors),
            has_third_party_base=any(not name or is_third_party_name(name) for name in foreign),
            is_proxy=bool(self.members.own(root, "__getattr__", AS_VALUE)),
            package=self.finder.package_of(folder_of(root.file.path)),
        )

    def _imports_from(self, file: File, source: File) -> bool:
        segments = source.path.removesuffix(".py").split("/")
        return any(package in segments for package in self.modules.listed_under(file, IMPORTED))
