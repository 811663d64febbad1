"""Which members of a class a note on it depends on.

A member counts as a whole if the note names it, states one of its values, or says what it does. Of any other member,
only an edit close to something that the note speaks of counts.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import zip_longest
from math import prod

from rapidfuzz.distance import Indel

from ..core.code import CALLABLE_KINDS, SymbolKind
from .code import NAME, STRING, Code, Renamings, same_code
from .concern.terms import stems_of, value_of
from .concern.topics import topics_of
from .concern.wording import Form, Quantity, read_note
from .local_names import LOCAL
from .similarity import LONGEST_ALIGNED, is_term
from .source_files import CONTAINER_KINDS, Unit

# How many tokens from one of the note's words an edit still concerns it.
_NEAR = 10
_FEW_MEMBERS = 10
_LONGEST_TARGET = 40
_VAGUE = frozenset(
    stems_of("get set is has to do on of as by at in new make create init from with class object instance type method")
)
# What a note may say of a type, and the names of the members that make it so.
_PROTOCOLS = {
    r"construct|initiali[sz]|instantiat|creat(?:ed|ion)|\bstarts? (?:out|as|with|empty)|singleton|in.memory|on restart"
    r"|backed by|persist": r"<constructor>|new(?:[A-Z_]\w*)?|default|(?:get_?)?instance",
    r"destruct|destroy|dropped|out of scope|\bRAII\b": r"~.*|del|exit|destruct|drop|deinit|finalize|dispose",
    r"context manager|\b(?:with|using).? (?:block|statement)|try.with": r"a?enter|a?exit|close|dispose",
    r"hashable|(?:as|be) (?:an? )?(?:\w+ )?keys?\b|\bin (?:a )?sets?\b": r"hash|(?:get)?hashcode|eql?\??|equals",
    r"\bequal|compar|\bsort|\border": r"eq|ne|[lg][te]|equals|\w*cmp|compare(?:to)?|less|(?:operator)?[=<]=?>?",
    r"iterable|iterat|loop over": r"a?iter|a?next|iterator|into_iter|each|getenumerator|begin|end",
    r"\bprint|as (?:a )?(?:string|text)|\blog(?:s|ged)\b": r"str|repr|to_?s(?:tring)?|string|fmt|inspect",
    r"\bcallable\b": r"call|invoke|operator\(\)",
    r"pickl": r"[gs]etstate|reduce",
    r"\b[FL]IFO\b|(?:fir|la)st.in\b|(?:old|new)est first": r"(?:push|pop|put|take|add|poll|offer|..queue)\w*",
}
_EVERY = r"\b(?:every|each|all|any|no|none|only|never)\b(?: [\w-]+){0,3}? "
_ALL_MEMBERS = {
    "callable": re.compile(
        _EVERY + r"(?:method|function|operation|call|member|entry point|endpoint|handler)s?\b", re.I
    ),
    "value": re.compile(
        _EVERY + r"(?:field|attribute|propert(?:y|ie)|member|state)s?\b|\b(?:stateless|immutable)", re.I
    ),
}
_CHANGES_STATE = re.compile(
    _EVERY
    + r"(?:writ|mutat|modif|updat|chang|setter)|(?<!not )(?<!n't )\b(?:thread.?safe|immutable|read.?only|stateless)",
    re.I,
)
_ON_DEFAULTS = re.compile(r"\b(?:defaults?|out of the box|unless|opt.(?:in|out))\b", re.I)
_SWITCHES = frozenset(("true", "false", "True", "False"))
_ASSIGNMENTS = frozenset("= += -= *= /= |= &= ^= ||= ??= << ++ --".split())
_MUTATORS = frozenset(
    stems_of("add append clear delete discard erase extend insert pop push put remove set store update")
)
_CONSTANT = re.compile(r"_?[A-Z][A-Z\d_]*|(?:k|[dD]efault|[mM]ax|[mM]in)[A-Z]\w*")
_ACCESS = frozenset((".", "->", "?."))
_FAILURES = frozenset(("raise", "throw", "throws", "panic", "Err", "except", "catch", "rescue", "assert"))
_TELLING_KEYWORDS = frozenset("abstract async await const final private protected static".split())


def compared_parts(text: str, old: Unit, new: Unit, renamed: Renamings) -> list[tuple[Code, Code]]:
    """Return the old and new code of a class's declaration, and of each edited member that the note depends on."""
    before, after = _members(old), _members(new)
    pointers = _Pointers(text, old.name, [*before, *after])
    pairs = [pair for pair in _edited(before, after, renamed) if pointers.bears(*pair)]
    # A field that a constructor sets is shown with the constructor.
    holders = [unit for pair in pairs for unit in pair if unit and unit.kind not in CONTAINER_KINDS]
    parts = [(old.declaration, new.declaration)]
    for first, second in pairs:
        if not all(any(_holds(holder, unit) for holder in holders) for unit in (first, second) if unit):
            parts.append((first.code if first else Code(), second.code if second else Code()))
    return parts + (_parts_between_members(pointers, old, new) if text else [])


def points_to(text: str, owner: str, before: Unit | None, after: Unit | None) -> bool:
    """Return whether a note on the type `owner` depends on what became of a member that is defined outside it."""
    return _Pointers(text, owner, [unit for unit in (before, after) if unit]).bears(before, after)


class _Pointers:
    """What a note on a type says that may point to its `members`."""

    def __init__(self, text: str, owner: str, members: Sequence[Unit]) -> None:
        self._text = text
        self._owner = owner
        self._members = members
        self._wording = wording = read_note(text)
        self._written = set(NAME.findall(text)) - {owner}
        self._words = [word for word in wording.words if word.written.lower() != owner.lower()]
        self._stems = {stem for word in self._words for stem in word.stems} - _VAGUE
        self._names = (wording.names | set(wording.quotes)) - {owner}
        self._quantities = [found for found in wording.quantities if found.written.lower() not in ("one", "once")]
        self._values = {value for quantity in self._quantities for value in quantity.values}
        self._topics = topics_of(text.replace(owner, " "))
        self._protocols = [names for said, names in _PROTOCOLS.items() if re.search(said, text, re.I)]
        self._is_on_state = bool(_CHANGES_STATE.search(text))

    def bears(self, old: Unit | None, new: Unit | None) -> bool:
        """Return whether the note depends on the edit that made `new` of `old`."""
        units = [unit for unit in (old, new) if unit]
        if any(map(self._is_about, units)):
            return True
        if units[0].kind in CONTAINER_KINDS or not self._text:
            return False
        if units[0].family[0] == "value" and units[0].name in self._read_fields:
            return True
        if old is None and new and _ALL_MEMBERS[new.family[0]].search(self._text):
            return True
        codes = (old.code if old else Code(), new.code if new else Code())
        if self._held_quantities != self._quantities and _replaces_constant(*codes):
            return True
        # A note seldom calls a switch by its name, and has no value to find it by.
        if _ON_DEFAULTS.search(self._text) and not self._quantities and _sets_defaults(units[0]) and _flips(*codes):
            return True
        return self.is_touched(*codes, sets_up=units[0].kind is SymbolKind.CONSTRUCTOR)

    def is_touched(self, old: Code, new: Code, sets_up: bool = False) -> bool:
        """Return whether the difference between the two lies at or near something that the note speaks of.

        In code that `sets_up` an object, neighbouring statements have little to do with each other.
        """
        near = _NEAR // 2 if sets_up else _NEAR
        edits = [
            edit for edit in Indel.opcodes(*(c.words[:LONGEST_ALIGNED] for c in (old, new))) if edit.tag != "equal"
        ]
        sides = (
            (old, [(edit.src_start, edit.src_end) for edit in edits]),
            (new, [(edit.dest_start, edit.dest_end) for edit in edits]),
        )
        is_placed = edits and max(len(old.words), len(new.words)) <= LONGEST_ALIGNED
        for code, spans in sides:
            writes = set(_writes(code)) if self._is_on_state and not sets_up else ()
            for start, stop in spans if is_placed else [(0, len(code.words))]:
                for index in range(max(start - near, 0), min(stop + near, len(code.words))):
                    word = _word(code, index)
                    if index in writes or self._is_spoken_of(word) or (start <= index < stop and self._is_akin(word)):
                        return True
        return False

    def _is_about(self, member: Unit) -> bool:
        if member.parent and member.parent.kind is SymbolKind.ENUM and member.kind not in CALLABLE_KINDS:
            return True
        if member.name.lstrip("#") in self._written:
            return True
        if member.kind in CONTAINER_KINDS or not self._text:
            return False
        role = "<constructor>" if member.kind is SymbolKind.CONSTRUCTOR else member.name.strip("_")
        if any(re.fullmatch(names, role, re.I) for names in self._protocols):
            return True
        if self._is_described(member) or self.has_value(member.code):
            return True
        if member.kind is SymbolKind.CONSTRUCTOR:
            return False  # It names every field.
        words = {_word(member.code, index) for index in range(len(member.code.words))}
        said = {stem for word in words if is_term(word) for stem in stems_of(word)} & self._open_stems
        return not self._names.isdisjoint(words) or len(said) >= max(2, len(self._open_stems) / 2)

    def _is_described(self, member: Unit) -> bool:
        """Return whether the note has a word of a field's name, or the verb of a method's."""
        stems = [stem for stem in stems_of(member.name) if stem not in _VAGUE] if member.name != self._owner else []
        if member.family[0] == "value":
            return not self._stems.isdisjoint(stems) or not self._topics.isdisjoint(topics_of(member.name))
        return bool(stems) and stems[0] in self._stems

    def has_value(self, code: Code) -> bool:
        strings = (word.rpartition(STRING)[2].strip() for word in code.words if word.startswith(STRING))
        return any(self._is_quoted(string) for string in strings) or not self._values.isdisjoint(_numbers(code))

    def _is_quoted(self, string: str) -> bool:
        """Return whether the note spells out a string. One plain word may be there by chance."""
        is_telling = len(string) > 3 and not string.isalpha() and any(map(str.isalnum, string))
        return string in self._wording.quotes or (is_telling and string in self._text)

    def _is_spoken_of(self, word: str) -> bool:
        return is_term(word) and not self._open_stems.isdisjoint(stems_of(word))

    def _is_akin(self, word: str) -> bool:
        """Return whether adding or removing the word concerns the note, though an edit beside it does not."""
        if word in _FAILURES:
            return Form.FAILURE in self._wording.forms
        if word in _TELLING_KEYWORDS:
            return word in self._written
        if not is_term(word):
            return False
        return bool(word in self._valued or self._topics & topics_of(word) or self._stems.intersection(stems_of(word)))

    @cached_property
    def _held_quantities(self) -> list[Quantity]:
        """The note's numbers that some member has. The others may come from a constant outside the class."""
        held = {number for member in self._leaves if self._values for number in _numbers(member.code)}
        return [quantity for quantity in self._quantities if not held.isdisjoint(quantity.values)]

    @cached_property
    def _open_stems(self) -> set[str]:
        """The stems of the clauses that no value has tied to a member, less those that most members have."""
        tied = {quantity.clause for quantity in self._held_quantities}
        stems = {stem for word in self._words if word.clause not in tied for stem in word.stems} - _VAGUE
        texts = [member.text.decode(errors="replace").lower() for member in self._leaves]
        return {stem for stem in stems if sum(stem in text for text in texts) <= max(_FEW_MEMBERS, len(texts) / 2)}

    @cached_property
    def _valued(self) -> set[str]:
        """The names of the fields that hold a value which the note states."""
        return {field.name for field in self._leaves if field.family[0] == "value" and self.has_value(field.code)}

    @cached_property
    def _read_fields(self) -> set[str]:
        """The names in the members that the note is about. A constructor names every field, and so says nothing."""
        readers = (member for member in self._leaves if member.kind is not SymbolKind.CONSTRUCTOR)
        return {word for member in readers if self._is_about(member) for word in member.code.words}

    @cached_property
    def _leaves(self) -> list[Unit]:
        return [member for member in self._members if member.kind not in CONTAINER_KINDS]


def _members(unit: Unit) -> list[Unit]:
    nested = (member for inner in unit.members if inner.kind in CONTAINER_KINDS for member in _members(inner))
    return [*unit.members, *nested]


def _edited(before: list[Unit], after: list[Unit], renamed: Renamings) -> Iterator[tuple[Unit | None, Unit | None]]:
    """Pair the members whose text differs. One that was added or deleted is paired with None."""
    names = {member.name for member in after}
    successors = {old: new for old, new, _ in sorted(renamed) if old not in names and new in names}
    groups: dict[str, tuple[list[Unit], list[Unit]]] = {}
    for side, members in enumerate((before, after)):
        for member in members:
            groups.setdefault(successors.get(member.name, member.name), ([], []))[side].append(member)
    for lost, gained in groups.values():
        texts = {member.text for member in lost} & {member.text for member in gained}
        lost, gained = ([member for member in side if member.text not in texts] for side in (lost, gained))
        for old in list(lost) if len(lost) + len(gained) > 2 else ():
            if new := next((new for new in gained if same_code(old.code, new.code, renamed)), None):
                lost.remove(old)
                gained.remove(new)
                yield old, new
        yield from zip_longest(lost, gained)


def _holds(outer: Unit, inner: Unit) -> bool:
    return outer.file is inner.file and inner.span.start in outer.span and len(inner.span) < len(outer.span)


def _parts_between_members(pointers: _Pointers, old: Unit, new: Unit) -> list[tuple[Code, Code]]:
    """Return the edits that concern the note in the rest of a class's body, such as an initialiser block or a mixin."""
    before, after = list(_between_members(old)), list(_between_members(new))
    first, second = (
        Code([word for code in side for word in code.words], [word for code in side for word in code.written])
        for side in (before, after)
    )
    if first.words == second.words or not (pointers.is_touched(first, second) or pointers.has_value(first)):
        return []
    lost = [code for code in before if all(code.words != other.words for other in after)]
    gained = [code for code in after if all(code.words != other.words for other in before)]
    return list(zip_longest(lost, gained, fillvalue=Code()))


def _between_members(unit: Unit) -> Iterator[Code]:
    source, start = unit.file.source or b"", unit.definition.body_start
    spans = sorted((member.span.start, member.span.stop) for member in unit.members)
    for stop, resume in [*spans, (unit.span.stop, unit.span.stop)]:
        if re.search(rb"\w", source[start:stop]) and (code := unit.file.code(range(start, stop))).words:
            yield code
        start = max(start, resume)


def _word(code: Code, index: int) -> str:
    return code.written[index] if code.words[index].startswith(LOCAL) else code.words[index]


def _numbers(code: Code) -> Iterator[float]:
    """Yield the numbers in the code, and their products, as in `60 * 60`."""
    factors: list[float] = []
    for word in code.words:
        if word[:1].isdigit() and (value := value_of(word)) is not None:
            factors.append(value)
            yield from (value, prod(factors[-4:]))
        elif word != "*":
            factors = []


def _replaces_constant(old: Code, new: Code) -> bool:
    """Return whether the edit put a number or another constant in the place of a named constant."""
    lost, gained = set(old.words).difference(new.words), set(new.words).difference(old.words)
    return any(map(_CONSTANT.fullmatch, lost)) and any(
        word[:1].isdigit() or _CONSTANT.fullmatch(word) for word in gained
    )


def _sets_defaults(member: Unit) -> bool:
    is_factory = member.name.lower().startswith(("new", "default"))
    return is_factory or member.kind is SymbolKind.CONSTRUCTOR or member.family[0] == "value"


def _flips(old: Code, new: Code) -> bool:
    """Return whether the edit turned a true into a false, or the other way round."""
    before, after = ([word for word in code.words if word in _SWITCHES] for code in (old, new))
    return len(before) == len(after) and before != after


def _writes(code: Code) -> Iterator[int]:
    """Yield the index of each operator or method by which the code changes something other than a local."""
    words = code.words
    for index in range(max(code.body_index, 1), len(words)):
        word = words[index]
        is_call = words[index - 1] in _ACCESS and words[index + 1 : index + 2] == ["("]
        if word in ("del", "delete"):
            yield index
        elif word in _ASSIGNMENTS or (is_call and not _MUTATORS.isdisjoint(stems_of(word)[:1])):
            root = _root(words, index - 1 - is_call)
            is_argument = not is_call and words[root - 1] in ("(", ",")
            if not (words[root].startswith(LOCAL) or is_argument):
                yield index


def _root(words: list[str], last: int) -> int:
    """Return the index of the first word of an expression such as `self.rows[key]`, given that of its last."""
    depth = 0
    for index in range(last, max(last - _LONGEST_TARGET, 0), -1):
        depth += (words[index] == "]") - (words[index] == "[")
        if depth <= 0 and words[index] != "[" and _ACCESS.isdisjoint(words[index - 1 : index + 1]):
            return index
    return last
