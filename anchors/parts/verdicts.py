"""Judging a note on a key, on a section, or on a whole configuration file."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from posixpath import basename

from msgspec.structs import replace

from ..concern.terms import stems_of
from ..concern.wording import read_note
from ..diffs import diff_of, excerpt_of
from ..model import Concern, Contradiction, Grade, Shape, State, Verdict, Version
from ..source_files import SourceFile
from .formats import reader_of
from .keys import Key, leaves_of
from .versions import parts_of, value_of

_TERM = re.compile(r"\w+(?:[.-]\w+)*")
_NUMBER = re.compile(r"v?(\d+(?:\.\d+)*)([a-zA-Z]{0,3})")
_CODE_OR_NUMBER = re.compile(r"(?<=`)[^`\n]+(?=`)|(?<![\w.])\d+(?:\.\d+)*+(?![.)] )")
_SYNONYMS = {"true": "true|enabled|(?:is|turned) on", "false": "false|disabled|(?:is|turned) off"}
_ABOUT_ALL = re.compile(r"\b(?:every\w*|all|each|whole|entire|sorted|alphabetical\w*|in sync|identical)\b", re.I)
_ABOUT_THE_REST = re.compile(
    r"\b(?:only|sole|no|none|nothing|without|exactly)\b"
    r"|(?:\bnot|\bnever|n['’]t) (?:add|contain|defin|depend|ha[sv]|includ|list|need|requir|set|us)",
    re.I,
)
_LONGEST_SHOWN = 60
_MOST_SHOWN = 5


def judge_part(vouched: Version, today: Version, text: str) -> Verdict | None:
    """Return the verdict on a key or a section, or None if what counts in it is the same."""
    if value_of(vouched) == value_of(today):
        return None
    if vouched.place.shape is Shape.SECTION:
        found = _replaced_in_section(vouched.source, today.source, text)
        shown = (replace(version, source=version.source + version.after) for version in (vouched, today))
    else:
        old, new = leaves_of(vouched.value), leaves_of(today.value)
        found = _contradictions(old, new, _changed(old, new), _without_names(text, vouched, vouched.place.qualified))
        # An alias gets its value from other lines.
        is_alias = vouched.source == today.source
        shown = (replace(version, source=version.value) if is_alias else version for version in (vouched, today))
    diff = diff_of(*shown)
    concern = Concern.CONTRADICTED if found else Concern.AFFECTED
    return Verdict(State.CHANGED, Grade.BODY, diff, found, concern, excerpt=excerpt_of(diff))


def judge_configuration(vouched: Version, today: Version, text: str) -> Verdict | None:
    """Return the verdict on a whole configuration file whose text changed, or None if it cannot be read as one."""
    if not (reader_of(vouched.place.path) and reader_of(today.place.path)):
        return None
    try:
        before, after = (_keys(version) for version in (vouched, today))
    except ValueError:
        return None
    text = _without_names(text, vouched)
    old, new = ({path: key.literal for path, key in keys.items() if key.literal} for keys in (before, after))
    changed = _changed(old, new)
    spoken = _spoken_of([*before.values(), *after.values()], text)
    # The words that name those keys point to no others.
    stems = read_note(text).stems - {stem for key in spoken for stem in stems_of(key.name)}
    touched = [
        path
        for path in changed
        if any(key and _touches(key, spoken, stems, text) for key in (before.get(path), after.get(path)))
    ]
    found = _contradictions(old, new, [path for path in touched if before.get(path) in spoken], text)
    differing = {line.strip() for line in vouched.source.split("\n")} ^ {*map(str.strip, today.source.split("\n"))}
    comments = " ".join(comment for line in differing for comment in re.findall(r"(?:^|\s)(?:[#;]|//)(.*)", line))
    is_claimed = _ABOUT_ALL.search(text) or (old.keys() != new.keys() and _ABOUT_THE_REST.search(text))
    if touched or is_claimed or (changed and not spoken) or not (spoken or stems.isdisjoint(stems_of(comments))):
        concern, why = Concern.CONTRADICTED if found else Concern.AFFECTED, ""
    else:
        concern, why = Concern.UNRELATED, "only other keys" if changed else "only comments, order or layout"
    diff = diff_of(vouched, today)
    lines = ([keys[path].line for path in touched if path in keys] for keys in (before, after))
    return Verdict(State.CHANGED, Grade.BODY, diff, found, concern, why, excerpt_of(diff, *lines))


def _keys(version: Version) -> dict[str, Key]:
    parts = parts_of(SourceFile(version.place.path, version.source.encode()))
    return {f"{key.qualified}#{key.repeat}": key for key in parts if isinstance(key, Key)}


def _changed(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [path for path in {**old, **new} if old.get(path) != new.get(path)]


def _without_names(text: str, version: Version, *others: str) -> str:
    """Return the note without the name of its file, whose words say nothing about keys."""
    file = rf"(?<![\w./-])[\w./-]*?{re.escape(basename(version.place.path))}(?::\d+)?"
    for name in (file, *(rf"(?<![\w.]){re.escape(other)}(?!\w)" for other in others)):
        text = re.sub(name, " ", text)
    return text


def _spoken_of(keys: Collection[Key], text: str) -> set[Key]:
    """Return the keys that a note speaks of by name or by value. A table counts only if nothing in it does."""
    stems, terms = read_note(text).stems, set(_TERM.findall(text))
    spoken, singled_out = set(), set()
    for key in keys:
        name = stems_of(key.name.rpartition("/")[2])
        is_named = isinstance(key.step, str) and (key.name in terms or (name and stems.issuperset(name)))
        # "Go" is a stop word, and `on` and `if` are keys.
        is_named = is_named and (not stems.isdisjoint(name) or f"`{key.name}`" in text)
        if is_named or (key.name == "go" and "Go" in terms) or _is_stated_in_full(key.literal, text):
            spoken.add(key)
            table = key.qualified.removesuffix(key.name)
            if not stems.isdisjoint(stems_of(table)) or _stated(key.literal.strip('"'), text):
                singled_out.add((key.name, key.qualified))
    for key in list(spoken):
        while key := key.parent:
            spoken.discard(key)
    # Of several keys called `port`, the note means those whose table or value it gives.
    shared = {name for name, _ in singled_out}
    return {key for key in spoken if key.name not in shared or (key.name, key.qualified) in singled_out}


def _is_stated_in_full(literal: str, text: str) -> bool:
    """Return whether a note states a value that is too particular to be there by chance."""
    value = literal.strip('"^~<>= ')
    if len(value) < 2 or value in ("true", "false", "null") or value.lower() in ("on", "no", "in", "is", "to"):
        return False
    return bool(_stated(value, text)) if value.lstrip("v")[:1].isdigit() or value.lower() in text.lower() else False


def _touches(key: Key, spoken: Collection[Key], stems: set[str], text: str) -> bool:
    """Return whether a changed key is in one that the note speaks of, or shares a word with the note."""
    outer: Key | None = key
    while outer and outer not in spoken:
        outer = outer.parent
    own = stems_of(f"{re.split('[./]', key.name)[-1]} {key.literal[:200]}")
    is_listed = isinstance(key.step, int) and key.parent and any(item in spoken for item in key.parent.members)
    return bool(outer or is_listed or not stems.isdisjoint(own) or _stated(key.literal.strip('"'), text))


def _contradictions(
    old: Mapping[str, str], new: Mapping[str, str], changed: Collection[str], text: str
) -> tuple[Contradiction, ...]:
    """Return the changed values that the note states, unless it states their replacements too."""
    found: dict[str, Contradiction] = {}
    stems, remaining = read_note(text).stems, set(new.values())
    for path in changed:
        before, after = old.get(path, "").strip('"'), new.get(path, "").strip('"')
        name = re.split(r"\.(?=\D)", path.partition("#")[0])[-1]
        # The note may mean another key with that value, or an item that only moved in its list.
        if not before or (old[path] in remaining and ("[" in path or not after or stems.isdisjoint(stems_of(name)))):
            continue
        terms = _TERM.findall(before), _TERM.findall(after)
        lost, gained = ([term for term in own if term not in other] for own, other in (terms, terms[::-1]))
        said = next(filter(None, (_stated(term, text) for term in lost)), "")
        if said and not any(_stated(term, text) for term in gained):
            found.setdefault(said, Contradiction(said, after[:_LONGEST_SHOWN]))
    return tuple(found.values())[:_MOST_SHOWN]


def _stated(term: str, text: str) -> str:
    """Return how the note spells a value or a word of one, or an empty string. "1.23" states 1.23.0."""
    wording = read_note(text)
    if number := _NUMBER.fullmatch(term):
        figures = number[1]
        for quantity in wording.quantities:
            is_version = figures.count(".") > 1 or quantity.written.count(".") > 1
            if f"{figures}.".startswith(f"{quantity.written}.") and ("." in quantity.written or is_version):
                return quantity.written
            if not is_version and float(figures) in quantity.values and not re.search(r"\.\d+0$", figures):
                return quantity.written
    is_word = term.isalpha() and term.lower() not in _SYNONYMS and term not in wording.quotes
    is_missing = term[:200].lower() not in text.lower() and term.lower() not in _SYNONYMS
    if not term or is_missing or (is_word and wording.stems.isdisjoint(stems_of(term))):
        return ""
    pattern = _SYNONYMS.get(term.lower()) or re.escape(term[:200])
    found = re.search(rf"(?<![\w.-])(?:{pattern})(?![\w-]|\.\w)", text, re.IGNORECASE)
    return found[0][:_LONGEST_SHOWN] if found else ""


def _replaced_in_section(old: str, new: str, text: str) -> tuple[Contradiction, ...]:
    """Return the numbers and code spans that the note states, and that the section has replaced by others."""
    before, after = (dict.fromkeys(_CODE_OR_NUMBER.findall(source)) for source in (old, new))
    lost, gained = [term for term in before if term not in new], [term for term in after if term not in old]
    if any(_stated(term, text) for term in gained):
        return ()
    now = gained[0][:_LONGEST_SHOWN] if len(lost) == len(gained) == 1 else ""
    instead = f"the section now says {now}" if now else "the section no longer does"
    return tuple(Contradiction(said, now, instead) for term in lost if (said := _stated(term, text)))[:_MOST_SHOWN]
