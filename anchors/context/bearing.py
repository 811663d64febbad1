"""Deciding whether a change to a dependency bears on a note."""

from __future__ import annotations

import re

from msgspec.structs import replace

from ...indexer.languages import language_of
from ...indexer.languages.surroundings_reader import ANY_NAME, surroundings_reader
from ...indexer.languages.token_rules import listed
from ..code import Renamings, same_code
from ..concern.assessment import Assessment, assess, decide
from ..concern.terms import stems_of, value_term
from ..concern.topics import ACCESS, EXISTENCE, topics_of
from ..concern.wording import read_note
from ..diffs import diff_of, excerpt_of
from ..members import points_to
from ..model import Concern, ContextChange, Contradiction, Dependency, Reliance, Version
from ..versions import code_of, unit_of
from .dependencies import ON_DEFINITIONS
from .spelling import split, tokens_of
from .surroundings import ALTERNATIVES, BASES, MODIFIERS
from .usage import Usage
from .uses import WEIGHTS, gather_use

_WORD = re.compile(r"\w+")
_VERSION = re.compile(r"v\d+")
_SYNTAX_STEMS = frozenset(stems_of("defined not extends implements with where include use set true false value name"))
_LONGEST_SHOWN = 80


def weigh(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None, renamed: Renamings
) -> ContextChange | None:
    """Return how the change concerns the note `text`, or None if the two are the same but for their formatting."""
    latest = after or before
    if latest is None:
        return None
    if latest.reliance in ON_DEFINITIONS:
        found = _weigh_definition(text, anchored, before, after, renamed)
    elif before and after and _is_respelled(before.value, after.value, renamed):
        found = None
    else:
        found = _weigh_surrounding(text, anchored, before, after)
    if found is None:
        return None
    summary, bearing = found
    nothing = replace(latest.version, source="", before="", after="")
    diff = diff_of(before.version if before else nothing, after.version if after else nothing)
    excerpt = excerpt_of(diff, bearing.old_lines, bearing.new_lines)
    if diff.startswith("---"):
        excerpt = "".join(diff.splitlines(keepends=True)[:2]) + excerpt
    return ContextChange(bearing.concern, summary, latest.version.place.path, diff, excerpt, bearing.contradictions)


def _weigh_definition(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None, renamed: Renamings
) -> tuple[str, Assessment] | None:
    latest = after or before
    assert latest is not None
    what = "has changed" if before and after else "is new" if after else "is gone"
    if before and after and same_code(code_of(before.version), code_of(after.version), renamed):
        return None
    place, name = latest.version.place, latest.version.place.qualified or latest.name
    if latest.reliance is Reliance.MEMBER:
        old, new = (unit_of(side.version) if side else None for side in (before, after))
        is_pointed_to = not (old or new) or points_to(text, anchored.place.name, old, new)
        subject, found = f"its member {name}", _assess(text, before, after, renamed) if is_pointed_to else _bears(False)
    elif latest.reliance is Reliance.USE:
        subject, found = f"it uses {name}, which", _assess_use(text, anchored, before, after, renamed)
    elif _is_declaration(anchored) and not _is_declaration(latest.version):
        subject, found = "its definition", _assess(text, before, after, renamed)
    else:
        subject = "its declaration"
        found = _assess_use(text, anchored, before, after, renamed) if before and after else _bears(False)
    return f"{subject} {what} ({place.path})", found


def _assess(text: str, before: Dependency | None, after: Dependency | None, renamed: Renamings) -> Assessment:
    """Assess the change as if the note were on the dependency itself."""
    if before is None or after is None:
        return _bears(True)
    return assess(text, before.version, after.version, [(code_of(before.version), code_of(after.version))], renamed)


def _assess_use(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None, renamed: Renamings
) -> Assessment:
    if before is None or after is None:
        names = {name for side in (before, after) if side for name in (side.name, side.via) if name}
        return _bears(Usage(text, anchored, names).is_spoken_of)
    concern, _, contradictions = decide(gather_use(text, anchored, before, after, renamed), WEIGHTS)
    if concern is Concern.UNRELATED:
        return Assessment(concern)
    return _assess(text, before, after, renamed)._replace(concern=concern, contradictions=contradictions)


def _is_declaration(version: Version) -> bool:
    unit = unit_of(version)
    return unit is not None and unit.family[1]


def _bears(bears: bool, contradictions: tuple[Contradiction, ...] = ()) -> Assessment:
    concern = Concern.CONTRADICTED if contradictions else Concern.AFFECTED if bears else Concern.UNRELATED
    return Assessment(concern, "", contradictions)


def _weigh_surrounding(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None
) -> tuple[str, Assessment] | None:
    latest = after or before
    assert latest is not None
    old, new = before.value if before else "", after.value if after else ""
    is_of_use = latest.via not in ("", anchored.place.name)
    subject = f"it uses {latest.via}, which" if is_of_use else "it"
    match latest.reliance:
        case Reliance.IMPORT:
            return _weigh_import(text, before, after)
        case Reliance.CONDITION:
            what, bears = _weigh_condition(text, old, new)
            return f"{subject} {what}", _bears(_rests_on(Usage(text, anchored, {latest.via})) if is_of_use else bears)
        case Reliance.ACCESS:
            return _weigh_access(text, old, new)
        case Reliance.REBINDING:
            what = f"is replaced later by `{_short(new)}`" if new else f"is no longer replaced by `{_short(old)}`"
            bears = not is_of_use or _rests_on(Usage(text, anchored, {latest.via}))
            return f"{subject} {what} ({latest.version.place.path})", _bears(bears)
        case _:
            return _weigh_attribute(text, anchored, latest.name, old, new)


def _rests_on(usage: Usage) -> bool:
    """Return whether the note may depend on a definition of which nothing is known any more."""
    is_elsewhere = usage.is_placed_elsewhere and not usage.loose_numbers
    return usage.is_spoken_of or not (usage.is_printed or usage.is_on_rival or is_elsewhere)


def _weigh_import(text: str, before: Dependency | None, after: Dependency | None) -> tuple[str, Assessment] | None:
    sides = [side for side in (before, after) if side]
    name, path = sides[-1].name, sides[-1].version.place.path
    if len(sides) == 1 and name in listed(surroundings_reader(language_of(path)).builtins):
        what = "is no longer the builtin, but comes from" if after else "is now the builtin, and no longer comes from"
        return f"{name} {what} {sides[0].value} ({path})", _bears(True)
    if len(sides) == 1 and re.fullmatch(surroundings_reader(language_of(path)).idle_origins, sides[0].value):
        return None
    # What the project's own imports lead to is compared as a definition. Under a wildcard, a name may be from anywhere.
    explicit = [side for side in sides if not side.value.endswith(ANY_NAME)]
    if all(side.in_project and ALTERNATIVES not in side.value for side in explicit or sides):
        return None
    if before is None or after is None:
        what = "is now imported from" if after else "is no longer imported from"
        return (f"{name} {what} {sides[0].value} ({path})", _bears(True)) if explicit else None
    old, new = before.value.split(ALTERNATIVES), after.value.split(ALTERNATIVES)
    lost = [origin for origin in old if not _is_among(origin, new, name)]
    gained = [origin for origin in new if not _is_among(origin, old, name)]
    if len(explicit) < 2 and not (lost and gained):
        return None
    libraries = [[_library(origin, path) for origin in side] for side in (old, new)]
    if explicit:
        summary = f"{name} now comes from {' or '.join(new)}, not {' or '.join(old)}"
        first, second = ({_last_name(origin, name) for origin in side} for side in (old, new))
        is_same_library = list(dict.fromkeys(libraries[0])) == list(dict.fromkeys(libraries[1]))
        bears = not is_same_library or first != second or before.in_project != after.in_project
    else:
        summary = f"its file now imports {', '.join(gained)} in place of {', '.join(lost)}"
        # Among several wildcards, one may go and another come by chance. A shared word shows that it is a swap.
        first, second = (set(stems_of(" ".join(side))) for side in (lost, gained))
        is_alike = first & second or (first | second) & {*stems_of(name), *read_note(text).stems}
        dropped, taken = ({_library(origin, path) for origin in side} for side in (lost, gained))
        is_one_for_one = len(old) == 1 or len(lost) == len(gained) == 1
        bears = bool((is_alike and dropped != taken) or (is_one_for_one and dropped.isdisjoint(libraries[1])))
    removed, added = _differing_words(" ".join(lost), after.value), _differing_words(" ".join(gained), before.value)
    bears = bears or any(_spelling(word, text) for word in removed)
    return f"{summary} ({path})", _bears(bears, _contradictions(text, removed, added, after.value))


def _is_among(origin: str, others: list[str], name: str) -> bool:
    """Return whether one of `others` is `origin`, be it through a wildcard."""
    return origin.replace(ANY_NAME, name) in [other.replace(ANY_NAME, name) for other in others]


def _library(origin: str, path: str) -> str:
    reader = surroundings_reader(language_of(path))
    found = re.match(reader.library, origin)
    library = re.sub(r"/v\d+$", "", found[0]) if found else origin
    return next((group for group in reader.same_library if library in group.split()), library)


def _last_name(origin: str, name: str) -> str:
    words = [word for word in _WORD.findall(origin.replace(ANY_NAME, name)) if not _VERSION.fullmatch(word)]
    return "".join(words[-1:])


def _weigh_condition(text: str, old: str, new: str) -> tuple[str, bool]:
    before, after = _tests(old), _tests(new)
    # A test that an old one implies, as `a` does `a || b`, takes the definition from no build that had it.
    is_narrower = any(not any(known <= test for known in before) for test in after if test != {"try"})
    summary = f"now exists only if {_short(new)}" if new else f"no longer depends on {_short(old)}"
    words = _differing_words(old, new) + _differing_words(new, old)
    return summary, is_narrower or bool(EXISTENCE.search(text)) or _speaks_of(text, words)


def _tests(condition: str) -> list[set[str]]:
    """Return the tests that must all hold, each as the set of its alternatives."""
    tests = split(tokens_of(condition), "&&") if condition else []
    return [{"".join(part) for part in split(test[1:-1] if test[:1] == ["("] else test, "||")} for test in tests]


def _weigh_access(text: str, old: str, new: str) -> tuple[str, Assessment]:
    is_export = (old or new).startswith("exported")
    before, after = (value or ("not exported" if is_export else "public") for value in (old, new))
    wording = read_note(text)
    stated = {word.written.lower() for word in wording.words if not word.is_denied}
    is_denied = before in stated and after not in stated and re.search(rf"(?i)\b(?:is|are|stays|kept) {before}\b", text)
    contradictions = (Contradiction(before, instead=f"it is now {after}"),) if is_denied else ()
    return f"it is now {after}, and was {before}", _bears(bool(ACCESS.search(text)), contradictions)


def _weigh_attribute(text: str, anchored: Version, name: str, old: str, new: str) -> tuple[str, Assessment]:
    removed, added = _differing_words(old, new), _differing_words(new, old)
    if old and new:
        summary = f"`{_short(old)}` around it has become `{_short(new)}`"
    else:
        what = f"the {name} `{_short(old or new)}`" if name in (BASES, MODIFIERS) else f"`{_short(old or new)}`"
        summary = f"what encloses it {'has gained' if new else 'has lost'} {what}"
    if name == BASES and _without_type_arguments(old) == _without_type_arguments(new):
        bears = any(re.search(rf"\b{word}\b", text) for word in (*removed, *added) if len(word) > 1)
    elif name in (BASES, MODIFIERS):
        is_access = name == MODIFIERS and ACCESS.search(" ".join([*removed, *added]).replace("pub", "public"))
        is_inherited = name == BASES and re.search(r"(?i)\b(?:inherit|overrid|super|(?:base|parent) class)", text)
        # A base is often named much like its class, and notes on the class have those words anyway.
        is_spoken_of = _speaks_of(text, [*removed, *added], f"{anchored.place.qualified} base")
        bears = bool((is_access and ACCESS.search(text)) or is_inherited) or is_spoken_of
    else:
        # What governs behaviour, such as a transaction or a permission, may explain what the code itself does not.
        is_governing = topics_of(old) - {"address", "location", "deprecation"}
        bears = _speaks_of(text, [name, *removed, *added]) or bool(is_governing and not _is_grounded(text, anchored))
    return summary, _bears(bears, _contradictions(text, removed, added, new))


def _without_type_arguments(bases: str) -> str:
    count = 1
    while count:
        bases, count = re.subn(r"[<\[][^<>\[\]]*[>\]]", "", bases)
    return bases


def _is_grounded(text: str, anchored: Version) -> bool:
    """Return whether the anchored code has a word or a number of the note, besides its own name."""
    wording, terms = read_note(text), Usage(text, anchored, ()).terms
    said = {*wording.stems, *map(value_term, wording.values)}.difference(stems_of(anchored.place.qualified))
    return not terms.isdisjoint(said)


def _speaks_of(text: str, words: list[str], ignored: str = "") -> bool:
    """Return whether the note has one of the code's `words`, a form of one, or words for the same subject."""
    code, wording = " ".join(words), read_note(text)
    stems = set(stems_of(code)) - _SYNTAX_STEMS.union(stems_of(ignored))
    is_stated = any(word.isdecimal() and float(word) in wording.values for word in code.split())
    is_shared = any(
        said.startswith(stem) if len(stem) > 3 else said == stem for stem in stems for said in wording.stems
    )
    return (
        is_stated or is_shared or not wording.names.isdisjoint(words) or not topics_of(text).isdisjoint(topics_of(code))
    )


def _contradictions(text: str, removed: list[str], added: list[str], now: str) -> tuple[Contradiction, ...]:
    """Return the removed names that the note states as code, unless it has their successors too."""
    wording = read_note(text)
    denied = {word.written for word in wording.words if word.is_denied}
    said = (_spelling(word, text) for word in removed)
    exact = [word for word in said if word not in denied and (word in wording.names or re.search(r"\d", word))]
    if any(_spelling(word, text) for word in added):
        return ()
    return tuple(Contradiction(word, _short(now)) for word in exact[:1])


def _spelling(word: str, text: str) -> str:
    """Return how the note spells `word`, as "SHA-256" for sha256, or an empty string if it does not have it."""
    pattern = re.sub(r"(?<=[A-Za-z])(?=\d)", "-?", word)
    found = re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE)
    return found[0] if found else ""


def _differing_words(value: str, other: str) -> list[str]:
    known = set(_WORD.findall(other))
    return [word for word in dict.fromkeys(_WORD.findall(value)) if word not in known]


def _is_respelled(old: str, new: str, renamed: Renamings) -> bool:
    before, after = tokens_of(old), tokens_of(new)
    pairs = zip(before, after, strict=False)
    return len(before) == len(after) and all(left == right or (left, right, "") in renamed for left, right in pairs)


def _short(value: str) -> str:
    return value if len(value) <= _LONGEST_SHOWN else value[:_LONGEST_SHOWN] + "…"
