"""What the text of two signatures says about whether a call can tell their functions apart."""

from __future__ import annotations

import math
import re

from ...core.code import Symbol

_BRACKETED = re.compile(r"\([^()]*\)|<[^<>()]*>|\[[^\[\]()]*\]|\{[^{}()]*\}")
_VARIADIC = re.compile(r"\.\.\.|\b(?:params|vararg) |: .*\*$")
_OPTIONAL = re.compile(r"=|^(?:this|implicit|using) |^void$")


def may_be_confused(one: Symbol, other: Symbol, by_types: bool) -> bool:
    """Tell whether a call may fit both functions. `by_types` says that the language picks one by its arguments' types.

    The index may misjudge a type, so only the number of arguments surely tells such overloads apart.
    """
    if not by_types:
        return _names(one) == _names(other)
    (fewest, most), (other_fewest, other_most) = arity(one), arity(other)
    return fewest <= other_most and other_fewest <= most


def parameters(function: Symbol) -> list[str] | None:
    """Return a function's parameters without what they hold in brackets, or None if its signature does not show all."""
    start = re.search(rf"{re.escape(function.name)}\s*(?:<[^(]*>|\[[^(]*\])?\s*\(", function.signature)
    written, changes = function.signature[start.end() :].replace("->", " ").replace("=>", " ") if start else "", 1
    while changes:
        written, changes = _BRACKETED.subn("", written)
    listed, closed, _ = written.partition(")")
    return [*filter(None, map(str.strip, listed.split(",")))] if closed else None


def arity(function: Symbol) -> tuple[int, float]:
    """Return the fewest and the most arguments that a function takes."""
    if (listed := parameters(function)) is None:
        return 0, math.inf
    fixed = [parameter for parameter in listed if not _VARIADIC.search(parameter)]
    required = sum(not _OPTIONAL.search(parameter) for parameter in fixed)
    return required, len(listed) if len(fixed) == len(listed) else math.inf


def _names(function: Symbol) -> list[str]:
    """Return the names of a function's parameters if their types follow them, or else all their text."""
    return [parameter.partition(": ")[0] for parameter in parameters(function) or ()]
