"""Whether a version meets a requirement, by each ecosystem's rules."""

from __future__ import annotations

import operator
import re
from functools import lru_cache

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from .records import CARGO, GO, MAVEN, PYTHON

Numbers = tuple[int, ...]

_COMMIT = re.compile(r"(?=.*[a-f])[0-9a-f]{7,64}|[0-9]{40}")
_GO_PSEUDO_VERSION = re.compile(r"v[\w.-]+[-.]\d{14}-([0-9a-f]{12})(?:\+incompatible)?")
_VERSION = re.compile(r"v?(\d{1,20}(?:\.\d{1,20})*)(.*)")
_COMPARISON = re.compile(r"(<=|>=|!=|==|[<>=^~]?)v?((?:\d{1,20}|[*xX])(?:\.(?:\d{1,20}|[*xX]))*)([-+a-z][\w.+-]*)?")
_INTERVAL = re.compile(r"([\[(\]])([^,\[\]()]*)(,?)([^,\[\]()]*)([])\[])")
_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "!=": operator.ne}


def commit_in(pin: str) -> str:
    """Return the commit, or the start of one, that a pin names, or an empty string."""
    if pseudo := _GO_PSEUDO_VERSION.fullmatch(pin):
        return pseudo[1]
    return pin if _COMMIT.fullmatch(pin) else ""


@lru_cache(maxsize=4_096)
def is_same(ecosystem: str, pin: str, version: str) -> bool | None:
    """Tell whether two versions are one, or return None if either is no version."""
    try:
        if ecosystem == PYTHON:
            return Version(pin) == Version(version)
        (left, left_rest), (right, right_rest) = _split(pin.removesuffix("+incompatible")), _split(version)
    except ValueError:
        return None
    return _padded(left, right) == _padded(right, left) and left_rest == right_rest


@lru_cache(maxsize=4_096)
def admits(ecosystem: str, required: str, version: str) -> bool | None:
    """Tell whether a requirement admits a version, or return None if either cannot be read."""
    if required in ("", "*"):
        return True
    try:
        if ecosystem == GO:
            return is_same(ecosystem, required, version)
        if ecosystem == MAVEN:
            return _maven_admits(required, version)
        if ecosystem == PYTHON and not re.search(r"\^|~(?!=)|\||^=?\d", required):
            return SpecifierSet(required).contains(Version(version), prereleases=True)
        return any(_range_admits(ecosystem, choice, version) for choice in re.split(r"\|\|?", required))
    except ValueError:
        return None


def _range_admits(ecosystem: str, written: str, version: str) -> bool:
    """Judge one range of npm, Cargo or Poetry. A prerelease counts as its release, unless the range is one version."""
    low, hyphen, high = " ".join(written.split()).partition(" - ")
    written = f">={low} <={high}" if hyphen else low
    numbers, _ = _split(version)
    for word in re.sub(r"(?<=[<>=^~]) ", "", written).replace(",", " ").split():
        if not (found := _COMPARISON.fullmatch(word)):
            raise ValueError(word)
        sign, steps = found[1], found[2].split(".")
        wanted = tuple(int(step) for step in steps if step.isdigit())
        if not sign and ecosystem == CARGO and len(wanted) == len(steps):
            sign = "^"
        own = _padded(numbers, wanted)[: len(wanted)]
        if sign == "^":
            fixed = next((place + 1 for place, number in enumerate(wanted) if number), len(wanted))
            holds = own >= wanted and own[:fixed] == wanted[:fixed]
        elif sign == "~":
            holds = own >= wanted and own[:2] == wanted[:2]
        elif sign in _OPERATORS:
            holds = _OPERATORS[sign](own, wanted)
        elif len(wanted) > 2:
            holds = bool(is_same(ecosystem, word.lstrip("="), version))
        else:
            holds = own == wanted
        if not holds:
            return False
    return True


def _maven_admits(required: str, version: str) -> bool | None:
    """Judge a version, Maven's intervals, or Gradle's `1.+`."""
    if required.endswith("+"):
        return version.startswith(required[:-1])
    if not (intervals := _INTERVAL.findall(required.replace(" ", ""))):
        return is_same(MAVEN, required.removesuffix("!!"), version)
    numbers, _ = _split(version)

    def passes(sign: str, bound: str) -> bool:
        wanted = _split(bound)[0] if bound else None
        return wanted is None or _OPERATORS[sign](_padded(numbers, wanted), _padded(wanted, numbers))

    return any(
        passes(">=" if opening == "[" else ">", low) and passes("<=" if closing == "]" else "<", high if comma else low)
        for opening, low, comma, high, closing in intervals
    )


def _split(version: str) -> tuple[Numbers, str]:
    if not (found := _VERSION.fullmatch(version)):
        raise ValueError(version)
    return tuple(map(int, found[1].split("."))), found[2]


def _padded(numbers: Numbers, other: Numbers) -> Numbers:
    return numbers + (0,) * (len(other) - len(numbers))
