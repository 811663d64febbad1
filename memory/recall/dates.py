"""Finds the time that a question is about, such as "last month" or "in May 2023". Days are those of UTC."""

from __future__ import annotations

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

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
    re.compile(rf"(?<![\w.-])(?:(?P<side>since|before|after|until) )?(?:the )?{phrase}(?![\w-])", re.IGNORECASE)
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


class Window(NamedTuple):
    start: float
    end: float
    phrase: str
    is_relative: bool


def window_in(question: str, now: float) -> Window | None:
    today = datetime.fromtimestamp(now, UTC)
    for found in filter(None, (phrase.search(question) for phrase in _PHRASES)):
        parts = {name: value.lower() for name, value in found.groupdict().items() if value}
        try:
            start, end = (moment.timestamp() for moment in _period(parts, today))
        except (ValueError, OverflowError, KeyError):  # Such as 31 June.
            continue
        sides = {"since": (start, now), "after": (end, now), "before": (0.0, start), "until": (0.0, end)}
        start, end = sides.get(parts.get("side", ""), (start, end))
        return Window(start, end, found[0], not parts.keys() & {"year", "month"})
    return None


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
    """Without a year, the latest one that has begun."""
    written = parts.get("month", "1")
    month = int(written) if written.isdecimal() else [name[:3] for name in _MONTHS].index(written[:3]) + 1
    day = int(parts.get("day", 1))
    start = datetime(int(parts.get("year") or now.year - ((month, day) > (now.month, now.day))), month, day, tzinfo=UTC)
    return start, _start(start, next(unit for unit in ("day", "month", "year") if unit in parts), 1)


def _start(moment: datetime, unit: str, later: int) -> datetime:
    """Of the day, week or other unit that is `later` such units after the one that holds `moment`."""
    if size := _MONTHS_IN.get(unit):
        year, month = divmod(((moment.year * 12 + moment.month - 1) // size + later) * size, 12)
        return datetime(year, month + 1, 1, tzinfo=UTC)
    start = moment.replace(hour=moment.hour * (unit == "hour"), minute=0, second=0, microsecond=0)
    return start - timedelta(days=start.weekday() * (unit == "week")) + later * _length(unit)


def _length(unit: str) -> timedelta:
    return timedelta(days=30.5 * _MONTHS_IN[unit]) if unit in _MONTHS_IN else timedelta(**{f"{unit}s": 1})
