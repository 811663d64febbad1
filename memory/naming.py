"""Finds, by rule, the names in a text and what it says of them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from ..core import limits
from ..indexer.search.words import STOP_WORDS
from .masking import MASK

ENDED = "no longer "
"""Starts the predicate of a relation that a note says is over."""

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|\n+| [|>] ")
_WORD = re.compile(r"`([^`\n]{1,100})`|(?<![\w`])([^\W\d]\w*(?:(?:[./-]|::)\w+)*)(\(\))?")
_CODE = re.compile(r"\w_\w|\w\w(?:\.|::)[^\W\d]|/.*[/.]|[a-z][A-Z]")
_MONTHS: Sequence[str] = "january february march april may june july august september october november december".split()
_COMMON = STOP_WORDS | set(
    """after all also always any avoid before both don each every hello here hey hi just let never no not note now oh ok
    once only please prefer run see she he his her since some sure thanks today until use wow yeah yes yesterday am pm
    monday tuesday wednesday thursday friday saturday sunday because without except instead again too""".split()
    + list(_MONTHS)
)
# Each predicate, then other ways to say it. After `<` the two names change places.
_PREDICATES = """owns, own, owned, is the owner of, <owned by, <belongs to
maintains, maintain, maintained, <maintained by
leads, led, manages, managed, <led by, <managed by, <reports to
wrote, created, built, <written by, <created by, <built by
calls, call, called, invokes, <called by, <called from
uses, use, used, <used by
depends on, depend on, depended on, requires, needs, relies on, <required by
replaces, replaced, supersedes, <replaced by, <superseded by, <renamed to
implements, <implemented by
extends, inherits from, subclasses
part of, <contains, <includes
reads from, reads, <read by
writes to, writes, stores data in
talks to, connects to, sends to, publishes to
runs on, ran on, deployed on, deployed to, hosted on
works on, work on, worked on
works at, works for, worked at, worked for, joined
lives in, lived in, moved to, based in
prefers, likes, loves"""
_SAID = {
    phrase.removeprefix("<").removeprefix("is the "): (line.split(", ")[0], phrase[0] == "<")
    for line in _PREDICATES.splitlines()
    for phrase in line.split(", ")
}
_VERB = re.compile(
    r"\s+(?:(?:is|are|was|were|has|have|had|been|now|also|still|currently|(no longer)|the)\s+){0,4}"
    rf"({'|'.join(sorted(_SAID, key=len, reverse=True))})\s+(?:(?:the|a|an|our)\s+)?"
)
_AND = re.compile(r",? and |, ")
_DATE = rf"(?:(?:(\d\d?) )?({'|'.join(_MONTHS)}) (?:(\d\d?),? )?)?((?:19|20)\d\d)(?:-(\d\d)(?:-(\d\d))?)?\b"
_SINCE = re.compile(rf"\b(?:since|from|as of) {_DATE}", re.IGNORECASE)
_UNTIL = re.compile(rf"(?:\buntil|\btill|\d to) {_DATE}", re.IGNORECASE)
_PHRASE_WORDS = 3


class Relation(NamedTuple):
    subject: str
    predicate: str
    object: str
    since: float | None
    until: float | None


class _Word(NamedTuple):
    text: str
    start: int
    end: int
    is_name: bool


def names_in(text: str) -> list[str]:
    return read_names(text)[0]


def read_names(text: str) -> tuple[list[str], list[Relation]]:
    """Each name once, as it is first spelt."""
    names: dict[str, str] = {}
    relations: list[Relation] = []
    for sentence in _SENTENCE_END.split(MASK.sub("…", text)):
        words = _words(sentence)
        said = [] if sentence.endswith("?") else list(_relations(sentence, words))
        for name in [word.text for word in words if word.is_name] + [n for r in said for n in (r.subject, r.object)]:
            names.setdefault(name.casefold(), name)
        relations += said
    return list(names.values())[: limits.NOTE_ENTITIES], list(dict.fromkeys(relations))[: limits.NOTE_ENTITIES]


def _words(sentence: str) -> list[_Word]:
    """Capitalised words that stand together are one."""
    words: list[_Word] = []
    joinable = False
    for match in _WORD.finditer(sentence):
        text, (start, end) = (match[1] or match[2]).strip().removesuffix("()"), match.span()
        capital = not match[1] and text[0].isupper() and text.casefold() not in _COMMON
        if capital and joinable and start - words[-1].end == 1 and sentence[start - 1] == " ":
            first = words.pop()
            text, start = sentence[first.start : end][: limits.NAME_CHARS], first.start
            words.append(_Word(text, start, end, True))
            continue
        code = bool(match[1] or match[3] or _CODE.search(text))
        # The capital that starts a sentence says nothing, unless the word owns something or speaks.
        marked = bool(words) or text[1:] != text[1:].lower() or sentence.startswith(("'s", "’s"), end)
        is_name = code or (capital and (marked or bool(_VERB.match(sentence, end))))
        words.append(_Word(text, start, end, is_name and 1 < len(text) <= limits.NAME_CHARS))
        joinable = capital and not code
    return words


def _relations(sentence: str, words: list[_Word]) -> Iterator[Relation]:
    starts = {word.start: at for at, word in enumerate(words)}
    period = None
    for at, subject in enumerate(words):
        if not (subject.is_name and (verb := _VERB.match(sentence, subject.end)) and verb.end() in starts):
            continue
        if at and words[at - 1].text.lower() in ("if", "whether", "unless", "no", "of", "in", "when"):
            continue
        predicate, swapped = _SAID[verb[2]]
        period = period or (_date(_SINCE.search(sentence)), _date(_UNTIL.search(sentence)))
        for other in _objects(sentence, words, starts[verb.end()]):
            first, second = (other, subject.text) if swapped else (subject.text, other)
            yield Relation(first, (ENDED if verb[1] else "") + predicate, second, *period)


def _objects(sentence: str, words: list[_Word], at: int) -> list[str]:
    """A list of names, or one short phrase such as "billing service"."""
    found = [words[at]]
    for word in words[at + 1 : at + limits.NOTE_ENTITIES]:
        gap = sentence[found[-1].end : word.start]
        if found[0].is_name and word.text == "and":
            continue
        if found[0].is_name:
            if not (word.is_name and _AND.fullmatch(gap)) or _VERB.match(sentence, word.end):
                break
        elif gap != " " or word.text.casefold() in _COMMON:
            break
        found.append(word)
    if found[0].is_name:
        return [word.text for word in found]
    phrase = " ".join(word.text for word in found)
    plain = found[0].text.casefold() not in _COMMON and len(found) <= _PHRASE_WORDS and len(phrase) <= limits.NAME_CHARS
    return [phrase] if plain else []


def _date(match: re.Match[str] | None) -> float | None:
    if match:
        day, month_name, later_day, year, month, last_day = match.groups()
        month = _MONTHS.index(month_name.lower()) + 1 if month_name else int(month or 1)
        with suppress(ValueError):
            return datetime(int(year), month, int(day or later_day or last_day or 1), tzinfo=UTC).timestamp()
    return None
