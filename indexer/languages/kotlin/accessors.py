"""The names of Kotlin's properties, and of the getters and setters that stand for them on the JVM."""

from __future__ import annotations

import re
from string import ascii_lowercase

_ACCESSOR = re.compile(r"(?:get|set)(\w+)")
_FLAG = re.compile(r"is[^a-z]")


def accessor_names(name: str, verb: str) -> list[str]:
    """Return the names of a property's getter or setter: first Kotlin's own, then such as Java's `getURL` for `url`."""
    if _FLAG.match(name):
        return [name if verb == "get" else verb + name[2:]]
    first_word = len(name) - len(name.lstrip(ascii_lowercase))
    return [*dict.fromkeys(verb + name[:capitals].upper() + name[capitals:] for capitals in (1, first_word))]


def kotlin_names(method: str) -> list[str]:
    """Return the names that a method may have in Kotlin: its own, and those of a property that it accesses."""
    if not (found := _ACCESSOR.fullmatch(method)):
        return [method]
    rest = found[1]
    return [*dict.fromkeys([method, rest, rest[0].lower() + rest[1:], f"is{rest}"])]
