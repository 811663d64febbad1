"""Finding the values and names that a note mentions and a change took out of the code."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from ...indexer.languages.token_rules import NO_RULES
from ..code import NAME, STRING, Code, Renamings
from ..literals import number_value
from ..local_names import LOCAL
from ..model import Contradiction
from ..similarity import is_term

_NUMBER = re.compile(r"(?<![\w.:])(?:0[xXbBoO][\da-fA-F_]+|\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?)(?!\.?\d)")
_LEADING_NUMBER = re.compile(r"\d+(?:e-?\d+)?")
_CONSTANTS = frozenset({"True", "False", "true", "false"})
_SHORTEST_WORD = 3
_LONGEST_SHOWN = 60
_MOST_SHOWN = 5


def find_contradictions(text: str, parts: Sequence[tuple[Code, Code]], renamed: Renamings) -> tuple[Contradiction, ...]:
    """Return what `text` mentions that only the old code has, unless it mentions the replacement too."""
    remaining = set(map(_normal_form, {word for _, new in parts for word in (*new.words, *new.written)}))
    remaining |= {before for before, after, _ in renamed if after in remaining}
    found: dict[str, Contradiction] = {}
    for old, new in parts if text else ():
        replacements = _replacements(old, new)
        for index, word in enumerate(old.words):
            word = old.written[index] if word.startswith(LOCAL) else word
            if _normal_form(word) in remaining or not (said := _spelling_in(word, text)):
                continue
            other = replacements.get(index)
            if other is None:
                found.setdefault(said, Contradiction(said))
            elif not new.words[other].startswith(LOCAL) and not _spelling_in(new.words[other], text):
                found[said] = Contradiction(said, new.written[other][:_LONGEST_SHOWN])
    return tuple(found.values())[:_MOST_SHOWN]


def _normal_form(word: str) -> str:
    """Return one form for all spellings of a number, since a note's 30 stands for 30, 30.0 and 30L alike."""
    if number := _LEADING_NUMBER.match(word):
        return number_value(number[0] if "e" in number[0] else number[0] + ".0", NO_RULES)
    return word


def _spelling_in(word: str, text: str) -> str:
    """Return how the note spells a word of the code, or an empty string if it does not mention it."""
    if word[:1].isdigit():
        numbers = ((found, number_value(found.replace(",", ""), NO_RULES)) for found in _NUMBER.findall(text))
        return next((spelled for spelled, value in numbers if _normal_form(value) == _normal_form(word)), "")
    if word.startswith(STRING):
        word = word.split(STRING, 2)[2].strip()
    elif not (is_term(word) or word in _CONSTANTS):
        return ""
    before, after = (r"(?<!\w)", r"(?!\w)") if len(word) >= _SHORTEST_WORD else ("[`'\"]", "[`'\"]")
    return word[:_LONGEST_SHOWN] if word and word in text and re.search(before + re.escape(word) + after, text) else ""


def _replacements(old: Code, new: Code) -> dict[int, int]:
    """Map the index of each old word that was replaced by one of its kind to the index of that new word."""
    found = {}
    old_end = new_end = 0
    for old_start, new_start, size in Indel.opcodes(old.words, new.words).as_matching_blocks():
        if old_start - old_end == new_start - new_end:
            pairs = zip(range(old_end, old_start), range(new_end, new_start), strict=True)
            found |= {left: right for left, right in pairs if _kind(old.words[left]) == _kind(new.words[right])}
        old_end, new_end = old_start + size, new_start + size
    return found


def _kind(word: str) -> str:
    if word[:1].isdigit():
        return "number"
    return "name" if NAME.match(word) or word.startswith(LOCAL) else word[:1]
