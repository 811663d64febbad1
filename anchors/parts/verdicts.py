"""Judging a note on a key, on a section, or on a whole configuration file."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from posixpath import basename

from msgspec.structs import replace

from ..concern.terms import stems_of
from ..concern.topics import topics_of
from ..concern.wording import read_note
from ..diffs import diff_of, excerpt_of
from ..model import Concern, Contradiction, Grade, Shape, State, Verdict, Version
from ..source_files import SourceFile
from .formats import reader_of
from .keys import Key, keys_in, leaves_of
from .versions import parts_of, value_of

_TERM = re.compile(r"\w+(?:[.-]\w+)*")
_NUMBER = re.compile(r"v?(\d+(?:\.\d+)*)([a-zA-Z]{0,3})")
_CODE_OR_NUMBER = re.compile(r"(?<=`)[^`\n]+(?=`)|(?<![\w.])(?>\d+(?:\.\d+)*)(?![.)] )")
_SYNONYMS = {"true": "true|enabled|(?:is|turned) on", "false": "false|disabled|(?:is|turned) off"}
_ABOUT_ALL = re.compile(r"\b(?:every\w*|all|each|whole|entire|sorted|alphabetical\w*|in sync|identical)\b", re.I)
_ABOUT_THE_REST = re.compile(
    r"\b(?:only|sole|no|none|nothing|without|exactly)\b"
    r"|(?:\bnot|\bnever|n['’]t) (?:add|contain|defin|depend|ha[sv]|includ|list|need|requir|set|us)",
    re.I,
)
# Such a key decides whether, or how, the keys beside it apply.
_SWITCH = re.compile(r"(?:is_?)?(?:(?:en|dis)abled?|active|mode|driver|backend|provider|engine)", re.I)
_OTHER_KEYS = "only other keys"
_LONGEST_SHOWN = 60
_MOST_SHOWN = 5


def judge_part(vouched: Version, today: Version, text: str) -> Verdict | None:
    """Return the verdict on a key or a section, or None if what counts in it is the same."""
    if value_of(vouched) == value_of(today):
        return None
    is_unrelated = False
    if vouched.place.shape is Shape.SECTION:
        found = _replaced_in_section(vouched.source, today.source, text)
        shown = (replace(version, source=version.source + version.after) for version in (vouched, today))
    else:
        old, new = leaves_of(vouched.value), leaves_of(today.value)
        text = _without_names(text, vouched, vouched.place.qualified)
        found = _contradictions(old, new, _changed(old, new), text)
        # Any item of a list may belong to what the note says of it.
        if not (found or any(path[:1] in ("", "[") for path in {**old, **new})):
            is_unrelated = _Overlap(keys_in(vouched.value), keys_in(today.value), text).is_empty
        # An alias gets its value from other lines.
        is_alias = vouched.source == today.source
        shown = (replace(version, source=version.value) if is_alias else version for version in (vouched, today))
    diff = diff_of(*shown)
    concern = Concern.CONTRADICTED if found else Concern.UNRELATED if is_unrelated else Concern.AFFECTED
    why = _OTHER_KEYS if is_unrelated else ""
    return Verdict(State.CHANGED, Grade.BODY, diff, found, concern, why, excerpt_of(diff))


def judge_configuration(vouched: Version, today: Version, text: str) -> Verdict | None:
    """Return the verdict on a whole configuration file whose text changed, or None if it cannot be read as one."""
    if not (reader_of(vouched.place.path) and reader_of(today.place.path)):
        return None
    try:
        before, after = (_keys(version) for version in (vouched, today))
    except ValueError:
        return None
    text = _without_names(text, vouched)
    overlap = _Overlap(before, after, text)
    stated = [path for path in overlap.touched if before.get(path) in overlap.spoken]
    found = _contradictions(overlap.old, overlap.new, stated, text)
    differing = {line.strip() for line in vouched.source.split("\n")} ^ {*map(str.strip, today.source.split("\n"))}
    comments = " ".join(comment for line in differing for comment in re.findall(r"(?:^|\s)(?:[#;]|//)(.*)", line))
    if overlap.is_empty and (overlap.spoken or overlap.stems.isdisjoint(stems_of(comments))):
        concern, why = Concern.UNRELATED, _OTHER_KEYS if overlap.changed else "only comments, order or layout"
    else:
        concern, why = Concern.CONTRADICTED if found else Concern.AFFECTED, ""
    diff = diff_of(vouched, today)
    lines = ([keys[path].line for path in overlap.touched if path in keys] for keys in (before, after))
    return Verdict(State.CHANGED, Grade.BODY, diff, found, concern, why, excerpt_of(diff, *lines))


def stated_keys(file: SourceFile, text: str) -> list[Key]:
    """Return the keys of a file whose name and value a note both gives, as in "the timeout is 30 seconds"."""
    stems = read_note(text).stems
    return [
        key
        for key in parts_of(file)
        if isinstance(key, Key) and isinstance(key.step, str) and not key.is_inherited
        if (name := stems_of(key.name)) and stems.issuperset(name)
        if _stated(key.literal.strip('"'), text) or _is_stated_in_full(key.literal, text)
    ]


class _Overlap:
    """The keys that changed, the keys that a note speaks of, and what the two have in common."""

    def __init__(self, before: Mapping[str, Key], after: Mapping[str, Key], text: str) -> None:
        self._text, self._before, self._after = text, before, after
        self.old = {path: key.literal for path, key in before.items() if key.literal}
        self.new = {path: key.literal for path, key in after.items() if key.literal}
        self.changed = _changed(self.old, self.new)
        self.spoken = _spoken_of([*before.values(), *after.values()], text)
        # The words and subjects that name those keys point to no others.
        names = " ".join({key.name for key in self.spoken})
        self.stems = read_note(text).stems.difference(stems_of(names))
        self._topics = topics_of(text) - topics_of(names)
        self.touched = [
            path for path in self.changed if any(self._touches(keys[path]) for keys in (before, after) if path in keys)
        ]

    @property
    def is_empty(self) -> bool:
        """Whether the note is sure to speak of nothing that changed."""
        text, has_other_keys = self._text, self.old.keys() != self.new.keys()
        is_claimed = _ABOUT_ALL.search(text) or (has_other_keys and (_ABOUT_THE_REST.search(text) or self._is_listed()))
        is_understood = self.spoken and read_note(text).is_english
        return not (self.touched or is_claimed or (self.changed and not is_understood))

    def _is_listed(self) -> bool:
        """Return whether the note counts, or names one by one, the members of a table that gained or lost some."""
        before, after = (_members_by_table(keys.values()) for keys in (self._before, self._after))
        counts, words = read_note(self._text).values, set(_TERM.findall(self._text.lower()))
        counts -= {int(key.literal) for key in self.spoken if re.fullmatch("[0-9]{1,9}", key.literal)}
        return any(
            len(members) in counts or (len(members) > 1 and words.issuperset(map(str.lower, members)))
            for table, members in before.items()
            if members != after.get(table)
        )

    def _touches(self, key: Key) -> bool:
        """Return whether a key is in one that the note speaks of, or shares a word or a subject with the note."""
        outer: Key | None = key
        while outer and outer not in self.spoken:
            outer = outer.parent
        name = re.split("[./]", key.name)[-1]
        is_shared = self.stems.intersection(stems_of(f"{name} {key.literal[:200]}")) or self._topics & topics_of(name)
        is_listed = isinstance(key.step, int) and key.parent in self._spoken_lists
        table = _table_of(key)
        is_switch = _SWITCH.fullmatch(name) and any(_table_of(other).startswith(table) for other in self.spoken)
        return bool(outer or is_listed or is_shared or is_switch or _stated(key.literal.strip('"'), self._text))

    @cached_property
    def _spoken_lists(self) -> set[Key | None]:
        return {key.parent for key in self.spoken}


def _keys(version: Version) -> dict[str, Key]:
    parts = parts_of(SourceFile(version.place.path, version.source.encode()))
    return {f"{key.qualified}#{key.repeat}": key for key in parts if isinstance(key, Key)}


def _table_of(key: Key) -> str:
    return key.parent.qualified if key.parent else ""


def _members_by_table(keys: Iterable[Key]) -> dict[str, set[str]]:
    members: dict[str, set[str]] = {}
    for key in keys:
        members.setdefault(_table_of(key), set()).add(str(key.step))
    return members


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
    # "Postgres 15" states `postgres:15`.
    terms = value.split(":") if re.fullmatch(r"[\w-]+:[\d.]+", value) else [value]
    is_possible = value.lstrip("v")[:1].isdigit() or terms[0].lower() in text.lower()
    return is_possible and all(_stated(term, text) for term in terms)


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
