"""Times as people and exports write them."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import UTC, datetime

from ...core.errors import InvalidInput

_DURATION = re.compile(r"([0-9]{1,5}) ?([smhdw])")
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 604_800}
_COUNT = re.compile(r"[0-9]{9,13}(\.[0-9]+)?")
_YEAR_FIRST = re.compile(r"^([0-9]{4})[/.-]([0-9]{1,2})[/.-]([0-9]{1,2})\b")
_WITH_MONTH_NAMES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
# In seconds this is the year 5138, and in milliseconds 1973.
_MILLISECONDS_FROM = 1e11
_LATEST = datetime(9000, 1, 1, tzinfo=UTC).timestamp()


def parse_time(given: str | float) -> float:
    """Parse ISO 8601, or seconds or milliseconds since 1970. The default zone is UTC, and 01/02/2024 is refused."""
    if not 0 <= (seconds := _seconds(given)) <= _LATEST:
        raise InvalidInput(f"{str(given)[:50]!r} is not between the years 1970 and 9000.")
    return seconds


def parse_expiry(given: str) -> float:
    """Parse a time, or a span from now such as 30m, 12h or 7d."""
    if span := _DURATION.fullmatch(given.strip()):
        return time.time() + int(span[1]) * _SECONDS[span[2]]
    try:
        return parse_time(given)
    except InvalidInput as error:
        raise InvalidInput(error.message, "A span such as 30m, 12h or 7d will do too.") from None


def iso_time(seconds: float) -> str:
    """Return a time in ISO 8601, to the microsecond."""
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def _seconds(given: str | float) -> float:
    written = str(given).strip()
    if not isinstance(given, str) or _COUNT.fullmatch(written):
        with suppress(OverflowError):
            return number / 1_000 if (number := float(given)) >= _MILLISECONDS_FROM else number
    with suppress(ValueError, OverflowError):
        iso = _YEAR_FIRST.sub(lambda date: f"{date[1]}-{date[2]:0>2}-{date[3]:0>2}", written.upper())
        moment = datetime.fromisoformat(iso.removesuffix(" UTC"))
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    for form in _WITH_MONTH_NAMES:
        with suppress(ValueError):
            return datetime.strptime(written.replace(",", ""), form).replace(tzinfo=UTC).timestamp()
    raise InvalidInput(f"{written[:50]!r} is not a time like 2025-03-01 or 2025-03-01T09:30:00Z.")
