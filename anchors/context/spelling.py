"""One spelling for a short piece of code or a condition, however it is formatted. Notes store it, so keep it stable."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

_TOKEN = re.compile(r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\w$]+|&&|\|\||[=!]==?|::|[^\s\\;]""")
_DEPTHS = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}
_SPACED = frozenset(("&&", "||", "==", "!=", "===", "!=="))
_MOST_TOKENS = 200


def tokens_of(text: str) -> list[str]:
    """Split code that has no comments, with one kind of quotes and without trailing commas."""
    found = [f'"{token[1:-1]}"' if token[0] == "'" and token[1:] else token for token in _TOKEN.findall(text)]
    following = [*found[1:], ")"]
    return [token for token, after in zip(found, following, strict=False) if token != "," or _DEPTHS.get(after) != -1]


def spell(tokens: Iterable[str]) -> str:
    pieces = [""]
    for token in tokens:
        last = pieces[-1]
        if last == "," or last in _SPACED or token in _SPACED or (_is_word(last[-1:]) and _is_word(token[0])):
            pieces.append(" ")
        pieces.append(token)
    return "".join(pieces)


def group_end(tokens: Sequence[str], start: int, pair: str = "") -> int:
    """Return the index after the bracket that closes the one at `start`. `pair` names brackets such as "<>"."""
    depths, depth = {pair[0]: 1, pair[1]: -1} if pair else _DEPTHS, 0
    for index in range(start, len(tokens)):
        depth += depths.get(tokens[index], 0)
        if depth <= 0:
            return index + 1
    return len(tokens)


def split(tokens: Sequence[str], separator: str) -> list[list[str]]:
    """Split `tokens` at each `separator` that is outside brackets."""
    parts: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += _DEPTHS.get(token, 0)
        if token == separator and depth == 0:
            parts.append([])
        else:
            parts[-1].append(token)
    return parts


def conjuncts(condition: str) -> list[str]:
    """Return the tests that must all hold for `condition` to."""
    tokens = tokens_of(re.sub(r"\bdefined\s+(\w+)", r"defined(\1)", condition))
    return _conjuncts(tokens) if len(tokens) <= _MOST_TOKENS else [spell(tokens)]


def negation(test: str) -> str:
    return " && ".join(conjuncts(f"!({test})"))


def _conjuncts(tokens: list[str], negated: bool = False) -> list[str]:
    for operator, word, function in (("||", "or", "any"), ("&&", "and", "all")):
        parts = split([operator if token == word else token for token in tokens], operator)
        if tokens[:2] == [function, "("] and group_end(tokens, 1) == len(tokens) and "for" not in tokens:
            parts = split(tokens[2:-1], ",")
        elif len(parts) == 1:
            continue
        inner = [_conjuncts(part, negated) for part in parts]
        if (operator == "&&") != negated or len(inner) == 1:
            return sorted({test for tests in inner for test in tests})
        return [f"({' || '.join(sorted({' && '.join(tests) for tests in inner}))})"]
    if tokens[:1] == ["("] and group_end(tokens, 0) == len(tokens):
        return _conjuncts(tokens[1:-1], negated)
    if tokens[:1] in (["!"], ["not"]):
        return _conjuncts(tokens[1:], not negated)
    test = spell(tokens)
    return [test if not negated else f"!{test}" if re.fullmatch(r"[\w.]+(?:\(.*\))?", test) else f"!({test})"]


def _is_word(character: str) -> bool:
    return character.isalnum() or character in ("_", "$", '"')
