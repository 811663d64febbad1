"""Tells, by rule, whether two texts are the same statement, and whether they contradict each other.

A statement is a topic, the values that it gives for that topic, and a sign. "The timeout defaults to 30 s" and "The
default timeout is 1 minute" have one topic and different values. Any other word that only one of them has, such as
"in staging", makes another topic: a missed conflict costs less than a false one.
"""

from __future__ import annotations

import re
import unicodedata
from hashlib import blake2b
from typing import NamedTuple

from ..indexer.search.words import STOP_WORDS, stem

_LONGEST_STATEMENT = 2_000
_TOKEN = re.compile(r"`[^`\n]+`|\"[^\"\n]+\"|(?<!\w)-?\d[\d,]*\d(?![\w.,:/-])|(?:(?<!\w)-)?\w+(?:['.:/-]\w+)*|[=:%<>]")
_NUMBER = re.compile(r"v?(-?\d+(?:,\d{3})*(?:\.\d+)?)([a-z]{0,3})|v?\d+(?:[.:/-]\d+)+")
_SPELT = {word: str(n) for n, word in enumerate("zero one two three four five six seven eight nine ten".split())}
_UNITS = {
    unit: (dimension, scale)
    for dimension, scale, units in (
        ("s", 0.001, "ms millisecond milliseconds"),
        ("s", 1, "s sec secs second seconds"),
        ("s", 60, "min mins minute minutes"),
        ("s", 3_600, "h hour hours"),
        ("s", 86_400, "d day days"),
        ("s", 604_800, "week weeks"),
        ("B", 1, "byte bytes"),
        ("B", 2**10, "kb kib"),
        ("B", 2**20, "mb mib"),
        ("B", 2**30, "gb gib"),
        ("%", 1, "% percent"),
        ("x", 1, "x times"),
    )
    for unit in units.split()
}
_NEGATIONS = frozenset("not no never cannot".split())
_OPPOSITES = {
    pair.partition(":")[0]: pair.partition(":")[2]
    for pair in """disabled:enabled disable:enable disables:enables false:true forbidden:allowed disallowed:allowed
    optional:required unsafe:safe immutable:mutable asynchronous:synchronous async:sync descending:ascending
    unsupported:supported excluded:included excludes:includes avoid:use dislikes:likes off:enabled""".split()
}
_CHOICES = frozenset("tabs spaces monday tuesday wednesday thursday friday saturday sunday".split())
# Tense, direction and condition change what is said.
_FILLERS = STOP_WORDS - set("was were had did will from if when i we you my our your their".split()) | set(
    "always now currently actually longer anymore must set = :".split()
)
_COPULAS = frozenset("is are be was were = :".split())
_LEADS = _COPULAS | set("to at of on by for in after than about every within most least under over only < >".split())
_ATTRIBUTES = frozenset(
    """default port version timeout limit size branch format encoding mode owner maintainer language database engine
    backend region host name level license licence algorithm editor timezone manager framework favorite
    favourite preferred""".split()
)


class Value(NamedTuple):
    written: str
    meant: str
    bare: str = ""
    """A quantity's number, without its unit."""


class Statement(NamedTuple):
    words: tuple[str, ...]
    names: tuple[str, ...]
    values: tuple[Value, ...]
    negated: bool


def wording(text: str) -> int:
    """Equal for texts that differ at most in a final full stop, or in spacing that cannot be part of code."""
    text = unicodedata.normalize("NFC", text)
    if not any(sign in text for sign in ("`", '"', "'", "\n ", "\n\t")):
        text = " ".join(text.split())
    return _hashed(text.removesuffix(".") if text[-2:-1].isalnum() else text)


def topic(text: str) -> int | None:
    """Equal for any two texts that `contradiction` finds fault with."""
    if len(text) > _LONGEST_STATEMENT:
        return None
    read = _statement(text)
    return _hashed(repr((sorted(set(read.words)), read.names))) if read.words or read.names else None


def contradiction(earlier: str, later: str) -> str:
    """In words, or empty if both can hold."""
    old, new = _statement(earlier), _statement(later)
    if (set(old.words), old.names, len(old.values)) != (set(new.words), new.names, len(new.values)):
        return ""
    in_order = old.words == new.words
    values = [one.values if in_order else sorted(one.values, key=lambda value: value.meant) for one in (old, new)]
    differing = [(a, b) for a, b in zip(*values, strict=True) if a.meant not in (b.meant, b.bare) and b.meant != a.bare]
    if old.negated != new.negated:
        return "one denies what the other says" if in_order and not differing else ""
    if differing and not old.negated:
        return f"one says {differing[0][0].written} and the other {differing[0][1].written}"
    return ""


def _statement(text: str) -> Statement:
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", text).replace("’", "'"))
    small = [token.casefold() for token in tokens]
    last_copula = max((at for at, word in enumerate(small) if word in _COPULAS), default=-1)
    words: list[str] = []
    names: list[str] = []
    values: list[Value] = []
    negations, unit_at = 0, -1
    for at, (token, word) in enumerate(zip(tokens, small, strict=True)):
        before, after = small[at - 1] if at else "", small[at + 1] if at + 1 < len(small) else ""
        before, named = small[at - 2] if before == "now" and at > 1 else before, _is_name(token, at)
        if at == unit_at:
            continue
        if word in _NEGATIONS or word.endswith("n't"):
            negations += 1
        elif word in _OPPOSITES:
            negations += 1
            words.append(stem(_OPPOSITES[word]))
        elif word == "on" and before in _COPULAS and after in ("", "by"):
            words.append(stem("enabled"))
        elif number := _NUMBER.fullmatch(_SPELT.get(word, word)):
            unit = number[2] or (after if number[1] and after in _UNITS else "")
            counts = len(words) + len(names) > 1 and after.endswith("s") and after not in _COPULAS
            measures = at > last_copula and (before in _ATTRIBUTES or "." in word)
            if unit in _UNITS or before in _LEADS or counts or measures:
                unit_at = at + 1 if unit and not number[2] else -1
                values.append(_quantity(f"{token} {tokens[unit_at]}" if unit_at > 0 else token, number, unit))
            else:
                names.append(word)  # As in "step 2" and "ticket 4711".
        elif word in _CHOICES or _is_chosen(small, at, named):
            values.append(Value(token, word.strip('`"')))
        elif named:
            names.append(token.strip('`"'))
        elif word not in _FILLERS:
            words.append(stem(word))
    return Statement(tuple(words), tuple(names), tuple(values), negations % 2 == 1)


def _is_name(token: str, at: int) -> bool:
    """The capital that starts a text says nothing."""
    capitals = token[0 if at else 1 :]
    return token[0] in '`"' or "_" in token or (capitals != capitals.lower() and token != "I")


def _is_chosen(small: list[str], at: int, named: bool) -> bool:
    """Whether the word is the one answer to a question, as in "the default branch is main" or "use X for Y"."""
    before = small[at - 2 : at] if at > 1 else ["", small[0] if at else ""]
    if at == len(small) - 1 and small[at] not in _OPPOSITES.values():
        answers = before[1] in _COPULAS or before in (["defaults", "to"], ["set", "to"], ["is", "now"])
        attribute = before[0] == "defaults" or not _ATTRIBUTES.isdisjoint(small[:at])
        return answers and (named or (attribute and not small[at].endswith(("ed", "ing", "able", "ive"))))
    return named and before[1] in ("use", "uses") and small[at + 1 : at + 2] in (["for"], ["as"])


def _quantity(written: str, number: re.Match[str], unit: str) -> Value:
    if not number[1] or not unit:
        return Value(written, number[0].removeprefix("v").replace(",", "").removesuffix(".0"))
    amount = number[1].replace(",", "")
    dimension, scale = _UNITS.get(unit, (unit, 1))
    return Value(written, f"{float(amount) * scale:.12g} {dimension}", amount)


def _hashed(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
