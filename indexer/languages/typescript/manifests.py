"""Reads package.json and tsconfig.json as people write them: with comments, trailing commas and mistakes."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ....core.patterns import regex

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = regex(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = regex(rf"({_STRING})|,(?=\s*+[\]}}])")
_LISTED_FOLDER = regex(r"""^[ \t]*-[ \t]*["']?([^"'#\s]+)|["']([^"'\s]+)["'][ \t]*[,\]]""", re.MULTILINE)
_DEEPEST_CONDITION = 8


def read_object(text: str | None) -> dict[str, Any]:
    """Empty if there is no such file, or it holds no JSON object."""
    plain = _TRAILING_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text or ""))
    try:
        return table(json.loads(plain, strict=False))
    except (ValueError, RecursionError):
        return {}


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def strings(value: Any, depth: int = _DEEPEST_CONDITION) -> Iterator[str]:
    """All that a value holds, in order. Of conditional exports, any may lead to the source."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list) and depth:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner, depth - 1)


def listed_folders(workspace_yaml: str | None) -> list[str]:
    """The patterns of a pnpm-workspace.yaml."""
    return [block or inline for block, inline in _LISTED_FOLDER.findall(workspace_yaml or "")]


def mapped(patterns: Mapping[str, Any], specifier: str) -> list[str]:
    """Through `paths`, `exports` or `imports`: an exact key wins, then the longest text before a `*`."""
    if specifier in patterns:
        return list(strings(patterns[specifier]))
    for pattern in sorted(patterns, key=lambda pattern: -pattern.find("*")):
        before, star, after = pattern.partition("*")
        rest = specifier.removeprefix(before)
        if star and specifier.startswith(before) and rest.endswith(after):
            return [target.replace("*", rest.removesuffix(after)) for target in strings(patterns[pattern])]
    return []
