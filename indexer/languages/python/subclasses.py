"""What a class leaves to its subclasses: members that it lacks, and fields and methods that it leaves empty."""

from __future__ import annotations

from ...linking.files import Entity
from ...linking.interfaces import AS_CALLEE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.values import Bound, Instance, SuperProxy, Value, Values, union
from .families import Families
from .usage import UsageInference, is_aside

_MOST_FILES = 40
_MOST_DESCENDANTS = 100
_MOST_OVERRIDES = 12


class Subclasses(Part):
    """The part that looks down a class tree. Subclasses in tests count only for a class that is in a test too."""

    families: Families
    usage: UsageInference

    def member(self, owner: Value, name: str) -> Values:
        """Return what `owner.name` denotes if the owner, whose class lacks the name, is of a subclass."""
        if not self.project.paths_mentioning(MentionKind.MEMBER + name):
            return ()
        if type(owner) is SuperProxy:
            return self._next_in_order(owner.instance.of, name)
        return self._added(owner.of, name) if type(owner) is Instance and not owner.of.is_library else ()

    @memoized
    def overrides_of(self, cls: Entity, name: str) -> Values:
        """Return the first few members of that name that the descendants of a class declare."""
        holders = self.families.holders(name, is_aside(cls.file.path))
        if cls not in holders.lineages:
            return ()
        below = [holder for holder in holders.members if cls in self.usage.lineage(holder)[1:]]
        return tuple([Bound(holders.members[holder], Instance(holder)) for holder in below[:_MOST_OVERRIDES]])

    def merged(self, values: Values) -> Values:
        """Replace objects of several classes by one of their nearest common base, since others may exist too."""
        classes = [value.of for value in values if type(value) is Instance and not value.of.is_library]
        lineages = [*map(self.usage.lineage, dict.fromkeys(classes))]
        shared = (base for base in lineages[0] if all(base in other for other in lineages)) if lineages[1:] else ()
        base = next(iter(shared), None)
        return values if base is None else (Instance(base),)

    @memoized
    def descendants(self, cls: Entity) -> tuple[Entity, ...]:
        found = list(self._direct(cls))
        for subclass in found:
            if len(found) < _MOST_DESCENDANTS:
                found += [below for below in self._direct(subclass) if below not in found]
        return tuple(found)

    @memoized
    def _direct(self, cls: Entity) -> tuple[Entity, ...]:
        mentions = self.usage.mentions(MentionKind.BASE + cls.name, is_aside(cls.file.path), _MOST_FILES)
        named = (file.entities[index] for file, index in mentions)
        return tuple(subclass for subclass in named if cls in self.usage.lineage(subclass)[1:])

    @memoized
    def _added(self, cls: Entity, name: str) -> Values:
        """Return the nearest members of that name below a class, without those that only override another of them."""
        holders = self.families.holders(name, is_aside(cls.file.path))
        heirs = [holder for holder in holders.members if cls in self.usage.lineage(holder)]
        # For a mixin, the member may come from another base of a subclass.
        heirs += [subclass for subclass in self._direct(cls) if len(subclass.definition.bases) > 1]
        members = (member for heir in heirs for member in _bound(self.members.find(Instance(heir), name, AS_CALLEE)))
        by_class = {holder: member for member in members if (holder := member.member.parent)}
        return tuple(
            member for holder, member in by_class.items() if by_class.keys().isdisjoint(self.usage.lineage(holder)[1:])
        )

    @memoized
    def _next_in_order(self, mixin: Entity, name: str) -> Values:
        """Return what `super().name` denotes in a mixin: the member of a base that a subclass lists after it."""
        found = []
        for subclass in self.descendants(mixin):
            if len(subclass.definition.bases) > 1:
                lineage = self.types.lineage(Instance(subclass))
                classes = [base.of if type(base) is Instance else None for base in lineage]
                after = lineage[classes.index(mixin) + 1 :] if mixin in classes else ()
                found.append(_bound(self.members.inherited(after, Instance(mixin), name, AS_CALLEE)))
        return union(found)


def _bound(members: Values) -> tuple[Bound, ...]:
    return tuple([member for member in members if type(member) is Bound and not member.member.is_library])
