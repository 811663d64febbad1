"""Duck typing: the class of a receiver whose type is not known, from its name and from what is asked of it.

The candidates are the families of members that have the wanted name. One wins only if the evidence singles it out. A
name that objects from outside the project have too, such as `get`, needs more evidence than the project's own names.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain, combinations, repeat
from typing import NamedTuple

from ....core.code import SymbolKind
from ...extraction.expressions import Element, Expression, Member, Name, Result, Special, last_name
from ...extraction.facts import NONE, Site
from ...linking.files import Entity, File, Point
from ...linking.interfaces import AS_VALUE, Part
from ...linking.memo import memoized
from ...linking.mentions import MentionKind
from ...linking.names import reaching
from ...linking.values import Bound, Instance, Value, Values, best, is_function, union
from .extract import CLASS_CALLED, PROPERTY
from .families import Families, Family, Holders
from .likeness import ALIKE, RELATED, SAME, UNLIKE, likeness, singular
from .origins import Origin, Origins
from .reading import SPREAD
from .stores import ASSIGNED
from .subclasses import Subclasses
from .usage import UsageInference, is_aside
from .vocabulary import STANDARD_METHODS, Words, is_special, words_of

_VISITING = re.compile(r"_?(?:visit|depart|leave|enter|exit)_?(\w+)")
_GETTING = frozenset({"create", "get", "make", "new"})
_RELATIVES = frozenset({"parent", "child"})
_OF_BUILT_INS = frozenset().union(*map(dir, (str, list, dict, set)))
"""The methods that are too common for a receiver's name in other files to say anything."""
_STREAM_METHODS = frozenset({"close", "flush", "isatty", "read", "readline", "seek", "tell", "write"})
"""The methods for which a project's class is often just one stand-in for a file."""
_MOST_ATTRIBUTES = 12
_MOST_MEMBERS = 32
_MOST_SOURCES = 6
_MOST_STEPS = 3
_DOMINANT_SHARE = 0.85


class _Evidence(NamedTuple):
    """What speaks for one family at one site. Earlier fields weigh more."""

    fitting: int
    """How many of the other attributes that are used on the receiver the family, or a relative of it, may have."""
    shared: int
    """How many of them the family surely has, not counting the names of the standard library."""
    likeness: int
    is_named: bool
    """Whether the receiver is named after a class that has the family's member, if only by inheritance."""


class DuckTyping(Part):
    """The part that finds a member when its owner's type is not known."""

    families: Families
    origins: Origins
    subclasses: Subclasses
    usage: UsageInference

    def member(self, written: Member, point: Point, call: Site | None = None) -> Values:
        """Return what `owner.name` denotes. `call` is the site that calls it, if one does."""
        name, file = written.name, point.file
        if (call is None and name in STANDARD_METHODS) or is_special(name):
            return ()
        used = self.usage.attributes_used(written.owner, point)
        if call is None and name not in used:
            return ()
        winner = self._by_evidence(written, point, call, used) or (call and self._by_source(written, point, call))
        if not winner:
            return ()
        if not self._is_surely_ours(winner, used, file) and _rules_out(self.origins.of(written.owner, point), winner):
            return ()
        return self.members.find(Instance(winner.cls), name, AS_VALUE)

    def alias(self, name: str, point: Point, call: Site) -> Values:
        """Return the method that a variable stands for, after `write = out.write`."""
        if (scope := self.usage.binding_scope(name, point)) == NONE:
            return ()
        first, *others = self.project.bindings(point.file, scope, name)
        if others or type(first.value) is not Member:
            return ()
        found = self.member(first.value, Point(point.file, first.written_in, first.start - 1), call)
        return tuple(filter(is_function, found))

    def _is_surely_ours(self, family: Family, used: tuple[str, ...], file: File) -> bool:
        """Tell whether a receiver's origin need not be traced: it has a private name, or two of the family's own."""
        if family.name in STANDARD_METHODS:
            return False
        if family.name.startswith("_"):
            return True
        others = self._holders([name for name in _telling(used) if name != family.name], file).values()
        return any(holders.reach(family) for holders in others) and not self.origins.uses_third_party(file)

    def _by_evidence(self, written: Member, point: Point, call: Site | None, used: tuple[str, ...]) -> Family | None:
        name, file = written.name, point.file
        is_plain = name in STANDARD_METHODS and len(words_of(name)) == 1
        if is_plain and not self._has_a_lead(file, last_name(written.owner), used, name not in _OF_BUILT_INS):
            return None
        if not (families := self._candidates(written, point, call)):
            return None
        is_telling = (call is not None or name.startswith("_")) and name not in STANDARD_METHODS
        if len(families) == 1 and is_telling and self._owns_name(families[0], file):
            return families[0]
        receiver = self._receiver_names(written.owner, point)
        return self._winner(families, file, last_name(written.owner), receiver, used, call is not None)

    def _by_source(self, written: Member, point: Point, call: Site) -> Family | None:
        """Choose by what the receiver is read from: `x.pool` is a `Pool` if every field called `pool` holds one."""
        name, source, file = written.name, written.owner, point.file
        if name in _OF_BUILT_INS or not (families := self.families.seen_from(file, name)):
            return None
        if type(source) is Name:
            source = self._sole_value(source.name, point)
        member = file.facts.sites[source.site].target if type(source) is Result else source
        if type(member) is not Member or member.name in STANDARD_METHODS:
            return None
        classes = self._classes_in(member.name, member is not source, is_aside(file.path))
        fitting = [family for family in families if any(self.usage.are_related(cls, family.cls) for cls in classes)]
        return fitting[0] if len(fitting) == 1 and _takes(fitting[0], call) else None

    @memoized
    def _classes_in(self, name: str, is_called: bool, with_tests: bool) -> frozenset[Entity]:
        """Return the classes of what the members of that name hold or return, unless one gives something else."""
        found: list[Value] = []
        for file, index in self.usage.mentions(MentionKind.MEMBER + name, with_tests, _MOST_SOURCES)[:_MOST_SOURCES]:
            if cls := file.entities[index].parent:
                values = self.evaluator.held(Bound(file.entities[index], Instance(cls)))
                found += union(map(self.calls.returned_by, values)) if is_called else values
        classes = [value.of for value in found if type(value) is Instance and not value.of.is_library]
        return frozenset(classes if len(classes) == len(found) else ())

    def _sole_value(self, name: str, point: Point) -> Expression | None:
        """Return what a local variable was set to, if only one assignment reaches the point."""
        if (scope := self.usage.binding_scope(name, point)) == NONE:
            return None
        sources = reaching(self.project.bindings(point.file, scope, name), point.at)
        return sources[0].value if len(sources) == 1 else None

    def _candidates(self, written: Member, point: Point, call: Site | None) -> tuple[Family, ...]:
        """Return the families of the member's name that the site can reach."""
        families = self.families.seen_from(point.file, written.name)
        if families and call is not None:
            fitting = [family for family in families if _takes(family, call)]
            families = tuple([family for family in fitting if not _wraps(family, written, point, len(fitting) > 1)])
        if len(families) > 1 and (visited := _visited_words(written.owner, point)):
            return tuple([family for family in families if visited in family.class_names]) or families
        return families

    @memoized
    def _has_a_lead(self, file: File, receiver: str, used: tuple[str, ...], looks_far: bool) -> bool:
        """Tell whether anything points to a class of the project. This spares most calls of `get` a search."""
        is_declared = self.project.paths_mentioning
        if receiver.lstrip("_") in _RELATIVES or is_declared(CLASS_CALLED + "".join(words_of(receiver))):
            return True
        telling = (
            name for names in chain([used], self._on_namesakes(receiver, file, looks_far)) for name in _telling(names)
        )
        return any(is_declared(MentionKind.MEMBER + name) for name in telling)

    @memoized
    def _winner(
        self,
        families: tuple[Family, ...],
        file: File,
        receiver: str,
        receiver_names: tuple[Words, ...],
        used: tuple[str, ...],
        is_call: bool,
    ) -> Family | None:
        """Return the family that the receiver's names, and the attributes `used` on it, single out."""
        name = families[0].name
        is_standard, is_telling = name in STANDARD_METHODS, is_call or name.startswith("_")
        others = self._holders([other for other in used if other != name][:_MOST_ATTRIBUTES], file)
        has_rivals = is_call and len(families) > 1 and name not in _OF_BUILT_INS
        named = self._classes_named(receiver_names, is_aside(file.path)) if has_rivals else ()
        evidence = {family: _evidence(family, receiver_names, others, family.cls in named) for family in families}
        leaders = best(families, evidence.__getitem__)
        fitting, shared, alike, _ = evidence[leaders[0]]
        fits = fitting == len(others)
        if alike < ALIKE and any(rival.likeness >= ALIKE and rival.shared >= shared > 0 for rival in evidence.values()):
            return None  # The name points one way, and the attributes hardly another.
        if is_standard:
            is_named = fits and alike >= (SAME if len(words_of(name)) == 1 else RELATED)
            if not is_named and shared < _attributes_needed(name):
                return self._by_namesakes(leaders, receiver, file) if fits else None
            return leaders[0] if len(leaders) == 1 else None
        if len(leaders := self._likeliest(leaders)) > 1:
            are_unrelated = all(first.lineage.isdisjoint(second.lineage) for first, second in combinations(leaders, 2))
            return self._by_namesakes(leaders, receiver, file) if fits and are_unrelated and is_call else None
        is_shown = shared or (fits and alike >= ALIKE)
        return leaders[0] if is_shown or (is_telling and self._owns_name(leaders[0], file)) else None

    @memoized
    def _classes_named(self, names: tuple[Words, ...], with_tests: bool) -> frozenset[Entity]:
        """Return the classes that have one of these names, with their ancestors."""
        found = []
        for words in filter(None, names):
            for file, index in self.usage.mentions(CLASS_CALLED + "".join(words), with_tests):
                found += self.usage.lineage(file.entities[index])
        return frozenset(found)

    def _likeliest(self, tied: list[Family]) -> list[Family]:
        """Break a tie against proxies, and for a family with nearly all the name's methods or classes."""
        tied = [family for family in tied if not family.is_proxy] or tied
        if len(tied) == 1:
            return tied
        by_members = _dominant({family: len(family.members) for family in tied})
        descendants = self.subclasses.descendants
        return by_members or _dominant({family: 1 + len(descendants(family.cls)) for family in tied}) or tied

    def _by_namesakes(self, families: list[Family], receiver: str, file: File) -> Family | None:
        """Choose by the attributes that are used on all receivers of this name in the file, or else in the project."""
        name = families[0].name
        for used in self._on_namesakes(receiver, file, name not in _OF_BUILT_INS):
            telling = self._holders([other for other in _telling(used) if other != name], file).values()
            counts = {family: sum([holders.reach(family) for holders in telling]) for family in families}
            winners = best(families, counts.__getitem__)
            if counts[winners[0]] * 2 <= len(telling) and telling:
                return None
            if len(winners) == 1 and counts[winners[0]] >= _attributes_needed(name):
                return winners[0]
        return None

    def _on_namesakes(self, receiver: str, file: File, looks_far: bool) -> Iterator[tuple[str, ...]]:
        yield self.usage.used_on_namesakes(receiver, file)
        if looks_far:
            yield self.usage.called_on_namesakes(receiver.lstrip("_"), is_aside(file.path))

    def _holders(self, names: list[str], file: File) -> dict[str, Holders]:
        with_tests = is_aside(file.path)
        return {name: holders for name in names if (holders := self.families.holders(name, with_tests))}

    def _receiver_names(self, written: Expression, point: Point, steps: int = _MOST_STEPS) -> tuple[Words, ...]:
        """Return the names that the receiver goes by: its own, and those of what it is taken from."""
        if steps == 0:
            return ()
        match written:
            case Element(collection, -1) | Special("item", (collection,)):
                return tuple(filter(None, map(singular, self._receiver_names(collection, point, steps - 1))))
            case Special("at", (inner,)):
                return self._receiver_names(inner, point, steps)
            case Result(site):
                words = words_of(last_name(point.file.facts.sites[site].target))
                return (words[1:] if words[:1] and words[0] in _GETTING else words,)
        name = last_name(written).lstrip("_")
        if name in _RELATIVES:
            return ((name,), *self._relative_names(written, point, steps - 1))
        if type(written) is Name and (source := self._sole_value(written.name, point)) is not None:
            return (words_of(name), *self._receiver_names(source, point, steps - 1))
        return (words_of(name),)

    def _relative_names(self, written: Expression, point: Point, steps: int) -> tuple[Words, ...]:
        """Return the names of the object whose `parent` or `child` this is, since the two are likely to be alike."""
        if type(written) is Member and not self.usage.class_of_receiver(written.owner, point):
            return self._receiver_names(written.owner, point, steps)
        cls = self.names.class_around(point)
        return tuple(words_of(base.name) for base in (self.usage.lineage(cls) if cls else ()))

    def _owns_name(self, family: Family, user: File) -> bool:
        """Tell whether objects from other packages are unlikely to have the family's name."""
        name = family.name
        if family.is_proxy and self.project.paths_mentioning(ASSIGNED + name):
            return False
        if name.startswith("_"):
            return True
        if family.has_third_party_base:  # It may override a method that many other classes inherit.
            return False
        return len(words_of(name)) > 1 or not self.origins.uses_third_party(user)


def _evidence(
    family: Family, receiver_names: tuple[Words, ...], others: dict[str, Holders], is_named: bool
) -> _Evidence:
    fitting = shared = 0
    for name, holders in others.items():
        if holders.may_reach(family):
            fitting += 1
            shared += name not in STANDARD_METHODS and holders.reach(family)
    alike = SAME if is_named else max([likeness(name, family.class_names) for name in receiver_names] or [UNLIKE])
    return _Evidence(fitting, shared, alike, is_named)


def _rules_out(origin: Origin, family: Family) -> bool:
    """Tell whether a value of this origin is more likely a library's object than one of the family."""
    if origin is Origin.STANDARD:
        return family.name in STANDARD_METHODS
    return not family.has_third_party_base if origin is Origin.INHERITED else origin is Origin.OUTSIDE


def _dominant(sizes: dict[Family, int]) -> list[Family]:
    least = sum(sizes.values()) * _DOMINANT_SHARE
    return [family for family, size in sizes.items() if size >= least]


def _telling(attributes: tuple[str, ...]) -> list[str]:
    return [name for name in attributes if name not in STANDARD_METHODS][:_MOST_ATTRIBUTES]


def _attributes_needed(standard_name: str) -> int:
    return 2 if standard_name in _STREAM_METHODS else 1


def _wraps(family: Family, written: Member, point: Point, has_rivals: bool) -> bool:
    """Tell whether the caller's class is alone in the family, and passes the call on to another kind of object."""
    caller = point.file.owner(point.scope)
    is_alone = len(family.members) == 1
    if not is_alone or caller is None or caller.parent is not family.cls:
        return False
    receiver = last_name(written.owner).lstrip("_")
    if receiver in _RELATIVES or likeness(words_of(receiver), family.class_names) == SAME:
        return False
    is_field = type(written.owner) is Member and written.owner.owner == Name("self")
    return (has_rivals or is_field) if caller in family.members else (has_rivals and is_field)


def _visited_words(receiver: Expression, point: Point) -> Words:
    """Return the class that a visitor's method is named after, if the receiver is the node that it visits."""
    method = point.file.owner(point.scope)
    if method is None or not (found := _VISITING.fullmatch(method.name)):
        return ()
    is_visited = any(receiver == Name(first.name) for first in method.definition.parameters[:1])
    return words_of(found[1]) if is_visited else ()


def _takes(family: Family, call: Site) -> bool:
    """Tell whether some member of the family can be called with these arguments."""
    return SPREAD in call.arguments or any(map(_accepts, family.members[:_MOST_MEMBERS], repeat(call)))


def _accepts(member: Entity, call: Site) -> bool:
    if member.kind is SymbolKind.FIELD:
        return type(member.definition.value) in (Name, Member, Result, Special)
    if member.is_type or member.has(PROPERTY):
        return True
    parameters = member.definition.parameters
    if len(call.arguments) < sum(not (parameter.optional or parameter.variadic) for parameter in parameters):
        return False
    if any(parameter.variadic for parameter in parameters):
        return True
    return len(call.arguments) <= len(parameters) and {parameter.name for parameter in parameters} >= {*call.keywords}
