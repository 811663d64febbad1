"""Finds what a note says that a change took out of the code."""

from __future__ import annotations

import re
from collections.abc import Sequence

from rapidfuzz.distance import Indel

from ..indexer.languages.token_rules import NO_RULES
from .code import NAME, STRING, Code, Renamings
from .literals import number_value
from .local_names import LOCAL
from .model import Contradiction
from .similarity import is_term

_NUMBER = re.compile(r"(?<![\w.:])(?:0[xXbBoO][\da-fA-F_]+|\d{1,3}(?:,\d{3})+|\d[\d_]*(?:\.\d+)?)(?!\.?\d)")
_LEADING_NUMBER = re.compile(r"\d+(?:e-?\d+)?")
_CONSTANTS = frozenset({"True", "False", "true", "false"})
_SHORTEST_WORD = 3
_LONGEST_SHOWN = 60
_MOST_SHOWN = 5


def find_contradictions(text: str, parts: Sequence[tuple[Code, Code]], renamed: Renamings) -> tuple[Contradiction, ...]:
    """Only what is gone from all of the new code counts, and only if the note does not give its replacement too."""
    remaining = set(map(_meaning, {word for _, new in parts for word in (*new.words, *new.written)}))
    remaining |= {before for before, after, _ in renamed if after in remaining}
    found: dict[str, Contradiction] = {}
    for old, new in parts if text else ():
        replacements = _replacements(old, new)
        for index, word in enumerate(old.words):
            word = old.written[index] if word.startswith(LOCAL) else word
            if _meaning(word) in remaining or not (said := _said(word, text)):
                continue
            other = replacements.get(index)
            if other is None:
                found.setdefault(said, Contradiction(said))
            elif not new.words[other].startswith(LOCAL) and not _said(new.words[other], text):
                found[said] = Contradiction(said, new.written[other][:_LONGEST_SHOWN])
    return tuple(found.values())[:_MOST_SHOWN]


def _meaning(word: str) -> str:
    """A note's 30 stands for 30, 30.0 and 30L alike."""
    if number := _LEADING_NUMBER.match(word):
        return number_value(number[0] if "e" in number[0] else number[0] + ".0", NO_RULES)
    return word


def _said(word: str, text: str) -> str:
    """How the note spells a word of the code, if it does."""
    if word[:1].isdigit():
        spelled = (found[0] for found in _NUMBER.finditer(text))
        value = _meaning(word)
        return next((one for one in spelled if _meaning(number_value(one.replace(",", ""), NO_RULES)) == value), "")
    if word.startswith(STRING):
        word = word.split(STRING, 2)[2].strip()
    elif not (is_term(word) or word in _CONSTANTS):
        return ""
    before, after = (r"(?<!\w)", r"(?!\w)") if len(word) >= _SHORTEST_WORD else ("[`'\"]", "[`'\"]")
    return word[:_LONGEST_SHOWN] if word and word in text and re.search(before + re.escape(word) + after, text) else ""


def _replacements(old: Code, new: Code) -> dict[int, int]:
    """For each word that gave way to one of its kind in the same spot, where that one is."""
    found = {}
    old_end = new_end = 0
    for old_start, new_start, size in Indel.opcodes(old.words, new.words).as_matching_blocks():
        if old_start - old_end == new_start - new_end:
            pairs = zip(range(old_end, old_start), range(new_end, new_start), strict=True)
            found |= {one: other for one, other in pairs if _kind(old.words[one]) == _kind(new.words[other])}
        old_end, new_end = old_start + size, new_start + size
    return found


def _kind(word: str) -> str:
    if word[:1].isdigit():
        return "number"
    return "name" if NAME.match(word) or word.startswith(LOCAL) else word[:1]
