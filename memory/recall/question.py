"""The parts of a question to recall: the notes it may see, the time it is about, and the hits that answer it."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, structs

from ...core.errors import InvalidInput
from ...core.patterns import lazy_regex
from ..db.database import Database
from ..notes import notes
from ..notes.notes import KINDS, ORDINARY_KINDS, Kind

ANY_EVENT = frozenset(
    """change changed decide decided discuss discussed done find found happen happened learn learned learnt new note
    noted notes said save saved say talk talked work worked""".split()
)
"""The words that, with a time and nothing else, ask only for that time, as in "What happened yesterday?"."""

_ABOUT_THE_PAST = lazy_regex(
    r"\b(?:(?:was|were|did|had)\b.{0,200}\b(?:before|earlier|old)|previous(?:ly)?|former(?:ly)?|originally"
    r"|used? to be|(?:we|did|it) used? to|(?:old|earlier) values?)\b",
    re.IGNORECASE,
)
_WORDS_FOR_THE_PAST = lazy_regex(
    r"\b(?:previous(?:ly)?|former(?:ly)?|originally|earlier|old|used? to)\b", re.IGNORECASE
)

_MONTHS = "january february march april may june july august september october november december".split()
_WEEKDAYS: Sequence[str] = "monday tuesday wednesday thursday friday saturday sunday".split()
_NUMBERS = {"a": 1, "an": 1, "a couple of": 2, "few": 3, "a few": 3} | {
    word: number
    for number, word in enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1)
}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}

_MONTH = rf"(?P<month>{'|'.join(_MONTHS)}|(?:{'|'.join(month[:3] for month in _MONTHS)}|sept)\.?)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_NUMBERS)})"
_UNIT = r"(?P<unit>hour|day|week|month|quarter|year)"
# A month or a year alone needs a word that marks it as a time: "may" is a verb, and 2048 may be a size.
_MARKED = r"(?:in|during|of|(?<=since )|(?<=before )|(?<=after )|(?<=until )) ?"
_PHRASES = [
    lazy_regex(rf"(?<![\w.-])(?:(?P<side>since|before|after|until) )?(?:the )?{phrase}(?![\w-])", re.IGNORECASE)
    for phrase in (
        rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?",
        rf"{_DAY} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?:last|past) {_COUNT} {_UNIT}s",
        rf"(?:(?<=the )last|past) {_UNIT}(?! of)",
        rf"{_COUNT} {_UNIT}s? (?P<back>ago)",
        rf"(?P<back>last|this) {_UNIT}(?! of)",
        r"(?P<back>today|this morning|yesterday|last night)",
        rf"last (?P<weekday>{'|'.join(_WEEKDAYS)})",
        rf"(?:last |{_MARKED}){_MONTH}",
        rf"{_MARKED}{_YEAR}",
    )
]


class Channel(StrEnum):
    WORDS = "words"
    MEANING = "meaning"
    CHUNKS = "chunks"
    TURNS = "turns"
    ENTITIES = "entities"
    CODE = "code"
    AUTHOR = "author"
    TIME = "time"
    RERANKER = "reranker"


class Scores(Struct, omit_defaults=True):
    """The parts of a score, whose sum is `total`. A part that is 0 is left out."""

    total: float
    words: Annotated[float, Meta(description="BM25.")] = 0
    meaning: Annotated[float, Meta(description="The likeness of the vectors.")] = 0
    chunks: Annotated[float, Meta(description="How much better one chunk of a long text fits than the whole.")] = 0
    turns: Annotated[float, Meta(description="What the neighbouring turns add or take away.")] = 0
    entities: Annotated[float, Meta(description="It names what the question names, or something related.")] = 0
    code: Annotated[float, Meta(description="It is anchored on or near code that the question names.")] = 0
    author: Annotated[float, Meta(description="The question names its author.")] = 0
    time: Annotated[float, Meta(description="It was written in the time that the question names.")] = 0
    reranker: float = 0
    standing: Annotated[float, Meta(description="Votes, use, confidence, origin and age. It breaks near ties.")] = 0
    repeats: Annotated[float, Meta(description="What it loses for repeating a better result.")] = 0

    def plus(self, **parts: float) -> Scores:
        summed = {name: getattr(self, name) + part for name, part in parts.items()}
        return structs.replace(self, total=self.total + sum(parts.values()), **summed)


class Hit(Struct):
    note: int
    version: int
    """The version that matched, or 0 if the note was reached through another."""
    chunk: int
    """The chunk that fits best, or 0."""
    scores: Scores
    support: float
    """A measure that is above 0 when the note is likely to be about what was asked."""
    is_replaced: bool = False
    """Whether what matched is an earlier value."""


class RecallScope(NamedTuple):
    """The notes that a question may see. No other note affects its answer, not even through statistics."""

    namespaces: frozenset[int]
    kinds: frozenset[Kind]
    at: float | None = None
    """The time as of which the notes are seen, or None for now."""

    def condition(self) -> str:
        """Return an SQL condition: the row of `notes` is in one of the namespaces and of one of the kinds."""
        kinds = ", ".join(f"'{kind}'" for kind in self.kinds)
        return f"+notes.namespace IN ({', '.join(map(str, self.namespaces))}) AND notes.kind IN ({kinds})"


class TimeWindow(NamedTuple):
    start: float
    end: float
    phrase: str
    is_relative: bool


def asks_about_the_past(question: str) -> bool:
    return bool(_ABOUT_THE_PAST.search(question))


def without_the_past(question: str) -> str:
    """Remove words such as "previously", which say which value is wanted but not of what."""
    return _WORDS_FOR_THE_PAST.sub(" ", question) if asks_about_the_past(question) else question


def namespaces_named(database: Database, written: str, unless_named: Collection[str] = ()) -> frozenset[int]:
    """Return the readable namespaces that match `a,b` or `team/*`, or all but `unless_named` if none is written."""
    patterns = _split_names(written)
    for name in patterns:
        if not name.endswith("*"):
            notes.require_namespace(database, name)
    starts = tuple(pattern[:-1] for pattern in patterns if pattern.endswith("*"))
    rows = database.rows(f"SELECT id, name FROM namespaces WHERE {database.caller.readable('id')}")
    if not patterns:
        return frozenset(number for number, name in rows if name not in unless_named)
    return frozenset(number for number, name in rows if name in patterns or name.startswith(starts))


def kinds_named(written: str) -> frozenset[Kind]:
    """Return the kinds in a list such as `fact,rule` or `all`, or the ordinary kinds if it is empty."""
    names = _split_names(written.lower()) or ORDINARY_KINDS
    if unknown := set(names) - KINDS - {"all"}:
        raise InvalidInput(f"{min(unknown)!r} is not a kind of note.", f"Choose from {', '.join(Kind)}, or say all.")
    return KINDS if "all" in names else frozenset(map(Kind, names))


def window_in(question: str, now: float) -> TimeWindow | None:
    """Return the time that a question is about, such as "last month" or "in May 2023". Days are those of UTC."""
    today = datetime.fromtimestamp(now, UTC)
    for found in filter(None, (phrase.search(question) for phrase in _PHRASES)):
        parts = {name: value.lower() for name, value in found.groupdict().items() if value}
        try:
            start, end = (moment.timestamp() for moment in _period(parts, today))
        except (ValueError, OverflowError, KeyError):  # Such as 31 June.
            continue
        sides = {"since": (start, now), "after": (end, now), "before": (0.0, start), "until": (0.0, end)}
        start, end = sides.get(parts.get("side", ""), (start, end))
        return TimeWindow(start, end, found[0], not parts.keys() & {"year", "month"})
    return None


def _split_names(written: str) -> list[str]:
    return [name.strip() for name in written.split(",") if name.strip()]


def _period(parts: dict[str, str], now: datetime) -> tuple[datetime, datetime]:
    if parts.keys() & {"year", "month"}:
        return _named_period(parts, now)
    unit, back = parts.get("unit", "day"), parts.get("back", "")
    count = _NUMBERS.get(parts.get("count", "a")) or int(parts["count"])
    if "weekday" in parts:
        count = (now.weekday() - _WEEKDAYS.index(parts["weekday"])) % 7 or 7
    elif not back:
        return now - count * _length(unit), now
    elif back.startswith(("this", "today")):
        count = 0
    return _start(now, unit, -count), _start(now, unit, 1 - count)


def _named_period(parts: dict[str, str], now: datetime) -> tuple[datetime, datetime]:
    """Return the day, month or year that is named. Without a year, it is the latest that has begun."""
    written = parts.get("month", "1")
    month = int(written) if written.isdecimal() else [name[:3] for name in _MONTHS].index(written[:3]) + 1
    day = int(parts.get("day", 1))
    start = datetime(int(parts.get("year") or now.year - ((month, day) > (now.month, now.day))), month, day, tzinfo=UTC)
    return start, _start(start, next(unit for unit in ("day", "month", "year") if unit in parts), 1)


def _start(moment: datetime, unit: str, later: int) -> datetime:
    """Return the start of the day, week or other unit that is `later` units after the one that holds `moment`."""
    if size := _MONTHS_IN.get(unit):
        year, month = divmod(((moment.year * 12 + moment.month - 1) // size + later) * size, 12)
        return datetime(year, month + 1, 1, tzinfo=UTC)
    start = moment.replace(hour=moment.hour if unit == "hour" else 0, minute=0, second=0, microsecond=0)
    return start - timedelta(days=start.weekday() if unit == "week" else 0) + later * _length(unit)


def _length(unit: str) -> timedelta:
    return timedelta(days=30.5 * _MONTHS_IN[unit]) if unit in _MONTHS_IN else timedelta(**{f"{unit}s": 1})
