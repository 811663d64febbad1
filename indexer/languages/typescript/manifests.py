"""Reading package.json, tsconfig.json and the like, whose values may be of any type."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ....core.patterns import regex

PACKAGE = "package.json"

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = regex(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = regex(rf"({_STRING})|,(?=\s*+[\]}}])")
_DEEPEST_CONDITION = 8
_PLATFORMS = frozenset({"browser", "bun", "deno", "edge-light", "node", "react-native", "worker", "workerd"})


def inside(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def read_object(text: str | None) -> dict[str, Any]:
    """Parse a JSON object that may have comments and trailing commas. Return `{}` for anything else."""
    plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text or ""))
    try:
        return table(json.loads(plain, strict=False))
    except (ValueError, RecursionError):
        return {}


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: Any, depth: int = _DEEPEST_CONDITION) -> Iterator[str]:
    """Yield every string in a JSON value, in order. Any branch of a conditional export may lead to the source."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner, depth - 1)


def platforms_in(exports: Any, depth: int = _DEEPEST_CONDITION) -> set[str]:
    """Return the platforms that conditional exports tell apart."""
    inner = (platforms_in(value, depth - 1) for value in table(exports).values() if depth)
    return set(_PLATFORMS.intersection(table(exports))).union(*inner)


def for_platform(exports: Any, platform: str, depth: int = _DEEPEST_CONDITION) -> Any:
    """Return conditional exports without the branches of other platforms, and without types, which all share."""
    if not (isinstance(exports, dict) and depth):
        return exports
    kept = (key for key in exports if key == platform or (key not in _PLATFORMS and key != "types"))
    return {key: for_platform(exports[key], platform, depth - 1) for key in kept}


def mapped(patterns: Mapping[str, Any], specifier: str) -> list[str]:
    """Map a specifier through `paths`, `exports` or `imports`. An exact key wins, then the longest prefix of a `*`."""
    if specifier in patterns:
        return list(strings(patterns[specifier]))
    for pattern in sorted(patterns, key=lambda pattern: -pattern.find("*")):
        before, star, after = pattern.partition("*")
        rest = specifier.removeprefix(before)
        if star and specifier.startswith(before) and rest.endswith(after):
            return [target.replace("*", rest.removesuffix(after)) for target in strings(patterns[pattern])]
    return []
