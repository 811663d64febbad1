"""Finding what a note says and a change took out of the code, or what it rules out and a change put in."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

from ..code import HINT, NAME, STRING
from ..model import Contradiction
from ..similarity import is_term
from .comparison import Comparison
from .edits import Edit, Side
from .relevance import Cue, computed_values, terms_of
from .statements import Statement
from .terms import WHOLE, number_in

_CONSTANTS = frozenset({"True", "False", "true", "false"})
_CLAIM = re.compile(
    r"\b(?:only|always|never|no|without|unconditionally|regardless|as is|unchanged)\b(?: [^\s,;]{0,30}[^\s,;.]){0,3}",
    re.IGNORECASE,
)
_SHORTEST_WORD = 3
_LONGEST_SHOWN = 60


class Proof(IntEnum):
    """How much a finding shows by itself."""

    SIGN = 0
    """The edit looks like what the note rules out, or like the loss of what it describes."""
    WORD = 1
    """An ordinary word of the note was also a word of the code."""
    NAME = 2
    """The note spells it as code, or it is a number."""
    VALUE = 3
    """The note states a value, and another stands in its place."""


class Finding(NamedTuple):
    contradiction: Contradiction
    proof: Proof


def find_contradictions(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    """Yield what the note mentions and the edit removed, unless the note mentions the replacement too."""
    yield from _numbers(comparison, edit)
    yield from _words(comparison, edit)
    yield from _denials(comparison, edit)
    yield from islice(_signs(comparison, edit), 1)


def _numbers(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    if not edit.old.statements:
        return
    wording, code = comparison.wording, comparison.change.new_code
    lost = {
        number_in(word): index for index, word in zip(edit.old.indexes, edit.old.words, strict=True) if _is_number(word)
    }
    before, after = ([v for s in side.statements for v in computed_values(s.words)] for side in (edit.old, edit.new))
    for quantity in wording.quantities:
        is_vague = quantity.written.lower() in ("one", "once", "zero")
        for value in quantity.values:
            remains = value in comparison.change.new_values
            if value in before and value not in after:
                now = f"{after[0]:.15g}" if len(before) == len(after) == 1 else ""
            elif value in lost:
                other = edit.replaced.get(lost[value])
                now = code.written[other] if other is not None and _is_number(code.words[other]) else ""
            else:
                continue
            said = quantity.written if value == quantity.values[0] else quantity.with_unit
            if now and number_in(now) not in wording.values:
                is_meant = not remains or _is_singled_out(comparison, value, edit.old.statements)
                yield _finding(said, now, Proof.VALUE if is_meant and not is_vague else Proof.WORD)
            elif not (now or remains):
                yield _finding(said, "", Proof.WORD)


def _is_singled_out(comparison: Comparison, value: float, edited: Sequence[Statement]) -> bool:
    """Return whether the note has the name in front of the edited number, and none in front of an equal one."""

    def count(statements: Sequence[Statement]) -> int:
        found, name = 0, ""
        for word in (word for statement in statements for word in ("_", *statement.words)):
            name = word if NAME.fullmatch(word) else name
            found += number_in(word) == value and any(cue.strength(terms_of(name)) == 1 for cue in comparison.cues)
        return found

    return count(edited) > 0 and count(comparison.change.new) == 0


def _words(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    change, wording = comparison.change, comparison.wording
    for index, word, kind in zip(edit.old.indexes, edit.old.words, edit.old.kinds, strict=True):
        if word in change.new_words or word in change.renamed or not (said := _spelling_in(word, comparison.text)):
            continue
        is_exact = said in wording.names or said in wording.quotes
        is_exact = is_exact or (edit.old.statements[0].is_signature and kind == "identifier")
        other = edit.replaced.get(index)
        now = "" if other is None else edit.new.statements[0].word(other)
        if other is None or _class_of(now) != _class_of(word):
            yield _finding(said, "", Proof.NAME if is_exact else Proof.WORD)
        elif not _spelling_in(now, comparison.text):
            is_value = (_class_of(word) != "name" or word in _CONSTANTS) and kind != HINT
            is_stated = is_value and (is_exact or word[:1] == STRING) and said not in "".join(change.new_code.written)
            proof = Proof.VALUE if is_stated else Proof.NAME if is_exact else Proof.WORD
            yield _finding(said, change.new_code.written[other], proof)
    removed = set(edit.old.words)
    for quote in comparison.broken_quotes:
        if not NAME.fullmatch(quote) and any(
            word in removed and word not in change.renamed for word in NAME.findall(quote)
        ):
            yield _finding(quote, "", Proof.NAME)


def _denials(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    """Yield the names that the note rules out, and that are new to the code."""
    change = comparison.change
    for word in dict.fromkeys(edit.new.words):
        if word in change.old_words or not is_term(word) or not NAME.fullmatch(word):
            continue
        for cue in comparison.cues:
            if cue.is_denied and (WHOLE + word in cue.matches or cue.written.lower() == word.lower()):
                said = Contradiction(f"no {cue.written}", instead=f"the code now has {word[:_LONGEST_SHOWN]}")
                yield Finding(said, Proof.WORD)


def _signs(comparison: Comparison, edit: Edit) -> Iterator[Finding]:
    """Yield what an edit that very likely makes the note false has to show for it, the plainest first."""
    old, new = comparison.old, comparison.new
    cues = list(zip(comparison.cues, old.best, new.best, strict=True))
    if any(cue.is_exact and not cue.is_denied and after == 1 and not before for cue, before, after in cues):
        return  # The note foresaw the change.
    for cue, before, after in cues:
        if cue.is_denied and after > before and (word := _matching(cue, after, edit.new)):
            yield Finding(Contradiction(f"no {cue.written}", instead=f"the code now has {word}"), Proof.SIGN)
        elif before == 1 > after and not cue.is_denied and (word := _matching(cue, before, edit.old)):
            yield Finding(Contradiction(cue.written, instead=f"the code no longer has {word}"), Proof.SIGN)
    if len(edit.new.indexes) > len(edit.old.indexes) and (claim := _CLAIM.search(comparison.text)):
        added = f"the code now adds {edit.new.spelling(_LONGEST_SHOWN)}"
        yield Finding(Contradiction(f'"{claim[0]}"', instead=added), Proof.SIGN)


def _matching(cue: Cue, strength: float, side: Side) -> str:
    """Return the first of the side's words that matches the cue that well, as it is written."""
    found = (
        index for index, word in zip(side.indexes, side.words, strict=True) if cue.strength(terms_of(word)) >= strength
    )
    return next((side.statements[0].code.written[index].split("\n")[0][:_LONGEST_SHOWN] for index in found), "")


def _finding(said: str, now: str, proof: Proof) -> Finding:
    return Finding(Contradiction(said[:_LONGEST_SHOWN], now[:_LONGEST_SHOWN]), proof)


def _spelling_in(word: str, text: str) -> str:
    """Return a name or a string's value if the note has it, and otherwise an empty string."""
    if word.startswith(STRING):
        word = word.split(STRING, 2)[2].strip()
    elif _is_number(word) or not (is_term(word) or word in _CONSTANTS):
        return ""
    before, after = (r"(?<!\w)", r"(?!\w)") if len(word) >= _SHORTEST_WORD else ("[`'\"]", "[`'\"]")
    return word if word and word in text and re.search(before + re.escape(word) + after, text) else ""


def _is_number(word: str) -> bool:
    return number_in(word) is not None


def _class_of(word: str) -> str:
    return "name" if NAME.match(word) else word[:1]
