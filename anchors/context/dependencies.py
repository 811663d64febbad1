"""Taking down what some code depends on, and pairing that with what it depends on in another commit."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ...core.code import CALLABLE_KINDS, TYPE_KINDS, EdgeKind, SymbolKind
from ...core.errors import NotFound
from ...indexer.extraction.expressions import Imported
from ...indexer.extraction.facts import FILE_SCOPE, NONE
from ..code import NAME, Renamings
from ..members import points_to
from ..model import Dependency, Place, Reliance, Shape, Target, Version
from ..source_files import SourceFile, Unit
from ..versions import code_of, file_version, pick_unit, unit_of, unit_version
from .setters import setting_words
from .surroundings import surroundings_of

ON_DEFINITIONS = frozenset({Reliance.USE, Reliance.DECLARATION, Reliance.MEMBER})
"""The ways of relying on a whole definition, which the graph finds."""

OUTLINE = "<outline>"
"""The name that stands for all of a file but the bodies of its functions."""
MEMBER_OF = "<member>"
"""The name that stands for any new member of a type. It is watched with the type's name in place of a path."""

T = TypeVar("T")
Pair = tuple[Dependency | None, Dependency | None]


class Lead(NamedTuple):
    """A definition that the graph says some code depends on."""

    reliance: Reliance
    target: Target
    blob: str
    via: str = ""
    is_linked: bool = True
    """False for one that was vouched for and still exists, although no edge leads to it today."""
    import_line: int = 0
    """For a whole module, the line that imports it. It counts only if the code uses a name from there."""


class Leads(NamedTuple):
    """What the graph knows of the dependencies of one anchor's code."""

    target: Target
    blob: str
    definitions: Sequence[Lead] = ()
    project_imports: Mapping[str, Collection[int]] = {}
    """The lines of each of their files that import something of the project's own."""


class Edits(NamedTuple):
    """What a change to one file may have done to code that depends on it."""

    edited: set[str]
    """The names of its definitions that differ, those on lines that differ outside functions, and `OUTLINE`."""
    rebound: set[str]
    """The names that it imports from somewhere else than before, and may pass on to any other file."""
    added: set[str]
    """The qualified names of its new definitions, which may take the place of others."""
    opened: set[int]
    """The lines of its new wildcard imports and includes, whose names may take the place of others."""


def take_dependencies(
    leads: Leads, file_at: Callable[[str], SourceFile], known: Sequence[Dependency] = ()
) -> list[Dependency]:
    """Return the dependencies of an anchor's code. Those of `known` in unchanged files spare reading them."""
    found: list[Dependency] = []
    with suppress(NotFound):  # A file that kills its parser has no definitions.
        found += _own(leads, file_at)
    imports = [own for own in found if own.reliance is Reliance.IMPORT]
    earlier = {(old.reliance, key_of(old.version.place)): old for old in known}
    for lead in leads.definitions:
        if lead.import_line:
            found += _module(file_at(lead.target.path), lead.import_line, imports)
            continue
        old = earlier.get((lead.reliance, key_of(lead.target)))
        if old and old.blob == lead.blob:
            found += [replace(old, via=lead.via), *_owned_by(old, known)]
            continue
        with suppress(NotFound):
            unit = pick_unit(file_at(lead.target.path), lead.target)
            is_same = old and old.version.source.encode() == unit.text
            version = replace(old.version, place=unit.place) if old and is_same else unit_version(unit)
            found.append(Dependency(lead.reliance, unit.name, version, via=lead.via, blob=lead.blob))
            around = _surroundings(unit, leads, _telling_surroundings(lead.reliance, unit))
            found += [replace(own, via=unit.name) for own in around]
    return list(dict.fromkeys(found))


def pair_dependencies(
    old: Sequence[Dependency],
    new: Sequence[Dependency],
    unlinked: Collection[tuple[str, str, int]],
    code: Version,
    names: tuple[set[str], set[str]] | None,
    renamed: Renamings,
) -> Iterator[Pair]:
    """Yield each dependency that differs in its text, as it was and as it is.

    `unlinked` has the definitions in `new` to which no edge leads. `code` is today's anchored code. `names` has
    the names in it then and now, or is None if it is the same. What it began or ceased to use is no change of context.
    """
    for before, after in _pair_definitions(_definitions(old), _definitions(new), unlinked, code, renamed):
        if not (before and after):
            if _counts_alone(before, after, names):
                yield before, after
        elif key_of(after.version.place) not in unlinked or _is_used(before, names):
            if before.version.source != after.version.source and not _stands_in(before, after, [*old, *new]):
                yield before, after
            yield from _pair_surroundings(_owned_by(before, old), _owned_by(after, new), ())
    yield from _pair_surroundings(_own_surroundings(old), _own_surroundings(new), names and names[0] & names[1])


def is_beside_the_point(text: str, anchored: Place, pair: Pair, vouched: Sequence[Dependency]) -> bool:
    """Return whether a definition that the code reaches only in part has changed in another part.

    A constructor counts for the fields that the code reads. What is reached through a type counts if the note's `text`
    points to it.
    """
    before, after = pair
    if not (before and after and before.reliance is Reliance.USE and before.via):
        return False
    place = before.version.place
    types = NAME.findall(place.qualified)[-2:-1] + ([anchored.name] if anchored.kind in TYPE_KINDS else [])
    if before.via in types:
        units = [unit_of(side.version) for side in (before, after)]
        return any(units) and not points_to(text, before.via, *units)
    fields = {found.name for found in vouched if found.version.place.kind is SymbolKind.FIELD}
    if _is_setter(before, fields):
        old, new = (setting_words(side.version, fields) for side in (before, after))
        return bool(old) and old == new
    # A constant that only constructors read counts if they give it to one of the fields.
    readers = [d for d in _definitions(vouched) if d != before and before.name in NAME.findall(d.version.source)]
    if before.via not in fields or place.kind in CALLABLE_KINDS or not all(_is_setter(d, fields) for d in readers):
        return False
    settings = [setting_words(setter.version, fields - {before.name}) for setter in readers]
    return any(settings) and not any(before.name in words for words in settings)


def watched_names(place: Place, dependencies: Iterable[Dependency]) -> set[tuple[str, str]]:
    """Return the names whose edits may change the dependencies of the code at `place`, each with its path."""
    names = {(MEMBER_OF, place.name)} if place.kind in TYPE_KINDS else set()
    for dependency in dependencies:
        path = dependency.version.place.path
        if dependency.reliance in ON_DEFINITIONS:
            names.add((dependency.name, path))
            if dependency.reliance is not Reliance.USE or dependency.version.place.shape is Shape.FILE:
                names.add((OUTLINE, path))
        elif dependency.reliance is Reliance.CONDITION and dependency.via:
            names.add((OUTLINE, path))
        elif dependency.reliance is Reliance.IMPORT and (dependency.via or dependency.in_project):
            names.add((dependency.name, path))
    return names


def edits_between(old: SourceFile | None, new: SourceFile | None) -> Edits:
    """Return what the change from `old` to `new` touches. A missing side is an added or a deleted file."""
    before, after = ([*file.units] if file else [] for file in (old, new))
    edited = {
        name for name, _, _ in _either_only(*([(u.name, u.qualified, u.text) for u in s] for s in (before, after)))
    }
    added = {unit.qualified for unit in after if not unit.is_local} - {unit.qualified for unit in before}
    today = set(_imports(new))
    still_bound = {name for name, _, _ in today}
    lost = ((name, original) for name, _, original in set(_imports(old)) - today if name in still_bound)
    rebound = {name for names in lost for name in names} - {""}
    known = _wildcards(old)
    opened = {line for module, line in _wildcards(new).items() if module not in known}
    outlines = _outline(old), _outline(new)
    edited |= set(NAME.findall(b" ".join(_either_only(*outlines)).decode(errors="replace")))
    return Edits(edited if outlines[0] == outlines[1] else edited | {OUTLINE}, rebound, added, opened)


def key_of(place: Place | Target) -> tuple[str, str, int]:
    """Return what identifies a definition within one commit."""
    return place.path, place.qualified, place.repeat


def _own(leads: Leads, file_at: Callable[[str], SourceFile]) -> Iterator[Dependency]:
    """Yield the surroundings of the anchored code. Lines have those imports of their definition that they name."""
    target = leads.target
    if target.shape is Shape.SYMBOL:
        yield from _surroundings(pick_unit(file_at(target.path), target), leads)
    elif target.shape is Shape.LINES and leads.blob and (unit := file_at(target.path).unit_at(target.line)):
        lines = unit.file.text.split("\n")[target.line - 1 : target.end_line or target.line]
        names = set(NAME.findall("\n".join(lines)))
        yield from (found for found in _surroundings(unit, leads, [Reliance.IMPORT]) if found.name in names)


def _module(file: SourceFile, line: int, imports: Sequence[Dependency]) -> list[Dependency]:
    """Return a module as a dependency, if it has any code and one of `imports` is on the line that imports it."""
    names = [found.name for found in imports if line in _lines_of(found)]
    if not (names and code_of(version := file_version(file)).words):
        return []
    return [Dependency(Reliance.USE, names[0], version, blob=file.blob)]


def _is_setter(found: Dependency, fields: Collection[str]) -> bool:
    """Return whether the dependency is a constructor or a factory that the code reaches by way of a field."""
    kind = found.version.place.kind
    return bool(found.via) and (kind is SymbolKind.CONSTRUCTOR or (kind in CALLABLE_KINDS and found.via in fields))


def _lines_of(dependency: Dependency) -> range:
    return range(dependency.version.place.start_line, dependency.version.place.end_line + 1)


def _surroundings(unit: Unit, leads: Leads, wanted: Collection[Reliance] = tuple(Reliance)) -> Iterator[Dependency]:
    own_imports = leads.project_imports.get(unit.file.path, ())
    for found in surroundings_of(unit, with_imports=Reliance.IMPORT in wanted):
        if found.reliance not in wanted:
            continue
        in_project = found.reliance is Reliance.IMPORT and any(line in own_imports for line in _lines_of(found))
        yield replace(found, blob=unit.file.blob, in_project=found.in_project or in_project)


def _telling_surroundings(reliance: Reliance, unit: Unit) -> tuple[Reliance, ...]:
    """Return which surroundings of a dependency matter to the code that depends on it."""
    if reliance is Reliance.DECLARATION:
        return Reliance.ACCESS, Reliance.CONDITION
    # What a callee imports is its own affair, but a constant may be only another name for an import.
    if unit.kind in CALLABLE_KINDS and unit.kind is not SymbolKind.MACRO:
        return (Reliance.REBINDING,)
    return Reliance.REBINDING, Reliance.IMPORT, Reliance.CONDITION


def _definitions(dependencies: Sequence[Dependency]) -> list[Dependency]:
    return [found for found in dependencies if found.reliance in ON_DEFINITIONS]


def _own_surroundings(dependencies: Sequence[Dependency]) -> list[Dependency]:
    return [found for found in dependencies if found.reliance not in ON_DEFINITIONS and not found.via]


def _owned_by(definition: Dependency, dependencies: Sequence[Dependency]) -> list[Dependency]:
    """Return the surroundings of a definition that is itself a dependency."""
    name, path = definition.name, definition.version.place.path
    return [
        found
        for found in dependencies
        if found.via == name and found.reliance not in ON_DEFINITIONS and found.version.place.path == path
    ]


def _pair_definitions(
    old: list[Dependency],
    new: list[Dependency],
    unlinked: Collection[tuple[str, str, int]],
    code: Version,
    renamed: Renamings,
) -> list[Pair]:
    """Pair each old definition with what its name leads to today, using the surest evidence first."""
    former = {after: before for before, after, member in renamed if not member}
    linked = [d for d in new if key_of(d.version.place) not in unlinked]
    keys: list[Callable[[Dependency], object]] = [
        lambda d: (d.version.place.path, d.version.place.qualified, d.version.source),
        lambda d: (d.name, d.version.source),
        lambda d: key_of(d.version.place),
        lambda d: d.version.place.qualified,
        lambda d: former.get(d.name, d.name),
    ]
    pairs: list[Pair] = []
    left, taken = list(old), set[int]()

    def match(candidates: list[Dependency], key: Callable[[Dependency], object], *, only_one: bool = False) -> None:
        by_key: dict[object, list[Dependency]] = {}
        for candidate in candidates:
            if id(candidate) not in taken:
                by_key.setdefault((candidate.reliance, key(candidate)), []).append(candidate)
        counts = Counter((before.reliance, key(before)) for before in left)
        for before in list(left):
            fits = by_key.get(wanted := (before.reliance, key(before)))
            if fits and not (only_one and len(fits) + counts[wanted] > 2):
                taken.add(id(fits[0]))
                pairs.append((before, fits.pop(0)))
                left.remove(before)

    for key in keys:
        match(linked, key)
    # An alias may now stand for a definition of another name. Two that the code spells out are two uses.
    spelled = set(NAME.findall(code.source))
    is_spelled = any(before.name in spelled for before in left)
    aliased = [found for found in linked if not (is_spelled and found.name in spelled)]
    match(aliased, lambda d: (d.via, d.version.place.kind in CALLABLE_KINDS), only_one=True)
    match(new, lambda d: key_of(d.version.place))
    # Several forms of one name, such as a property's getter and setter, may have become one.
    in_use = {found.name for found in linked if found.reliance is Reliance.USE}
    left = [before for before in left if before.reliance is not Reliance.USE or before.name not in in_use]
    return [*pairs, *((before, None) for before in left), *((None, d) for d in linked if id(d) not in taken)]


def _pair_surroundings(old: list[Dependency], new: list[Dependency], used: Collection[str] | None) -> Iterator[Pair]:
    """Yield the surroundings that differ. Given `used`, an import on one side counts only if it is new and in that."""
    earlier, later = ({(found.reliance, found.name): found for found in side} for side in (old, new))
    for reliance, name in earlier | later:
        before, after = earlier.get((reliance, name)), later.get((reliance, name))
        if before and after:
            if before.value != after.value:
                yield before, after
        elif reliance is not Reliance.IMPORT or used is None or (after and name in used):
            yield before, after


def _counts_alone(before: Dependency | None, after: Dependency | None, names: tuple[set[str], set[str]] | None) -> bool:
    """Return whether a definition without a counterpart is a change. A new edge may only be a better analysis."""
    if after:
        return after.reliance is Reliance.MEMBER
    if before and before.version.place.shape is Shape.FILE:
        return False  # It may only have gained a definition, which the graph sees from then on.
    return before is not None and (before.reliance is not Reliance.USE or (not before.via and _is_used(before, names)))


def _stands_in(before: Dependency, after: Dependency, known: Sequence[Dependency]) -> bool:
    """Return whether the graph has only taken another statement for a field's definition.

    It takes the declaration, if there is one, and else an assignment in a method.
    """
    if after.version.place.kind is not SymbolKind.FIELD:
        return False
    if before.version.place.kind in CALLABLE_KINDS:  # A property has moved to a base class.
        return "." in after.version.source.partition("=")[0]
    assigned = [side.version.source for side in (before, after) if "=" in side.version.source]
    constructors = (found for found in known if found.version.place.kind is SymbolKind.CONSTRUCTOR)
    return len(assigned) == 1 and any(assigned[0] in found.version.source for found in constructors)


def _is_used(dependency: Dependency, names: tuple[set[str], set[str]] | None) -> bool:
    return names is None or dependency.reliance is not Reliance.USE or (dependency.via or dependency.name) in names[1]


def _either_only(before: Iterable[T], after: Iterable[T]) -> list[T]:
    left, right = Counter(before), Counter(after)
    return [*(left - right), *(right - left)]


def _imports(file: SourceFile | None) -> Iterator[tuple[str, str, str]]:
    """Yield each name that an import outside functions binds, with its module and its name there."""
    for scope in file.facts.scopes if file else ():
        if scope.local_root == NONE:
            for name, bindings in scope.names.items():
                yield from ((name, b.value.module, b.value.name) for b in bindings if type(b.value) is Imported)


def _wildcards(file: SourceFile | None) -> dict[str, int]:
    """Return the line of each import that takes in a whole module without naming what it binds."""
    imports = [(module, bool(NAME.fullmatch(name))) for name, module, _ in _imports(file)]
    named = {module for module, _ in imports} - {module for module, is_named in imports if not is_named}
    sites = (s for s in file.facts.sites if s.kind is EdgeKind.IMPORTS and s.scope == FILE_SCOPE) if file else ()
    return {s.target.module: s.line for s in sites if type(s.target) is Imported and s.target.module not in named}


def _outline(file: SourceFile | None) -> list[bytes]:
    """Return the file's lines without the bodies of its functions."""
    if file is None:
        return []
    source, pieces, position = file.source or b"", [], 0
    for unit in sorted(file.units, key=lambda unit: unit.definition.body_start):
        if unit.kind in CALLABLE_KINDS and unit.definition.body_start >= position:
            pieces.append(source[position : unit.definition.body_start])
            position = unit.definition.end
    return [line for line in b"\n".join([*pieces, source[position:]]).split(b"\n") if line.strip()]
