"""Quoting and measuring text that people and agents wrote, so that it is safe to show to another agent."""

from __future__ import annotations

import json
import re

# Tokenizers differ. Code takes three to four bytes to a token with the usual ones, so this errs on the safe side.
BYTES_PER_TOKEN = 3
# The start of a tag, line ends that JSON leaves alone, and what a model reads but a person does not see.
_UNSAFE = re.compile(
    "<(?=/|[a-zA-Z]+[-_|:]|[|])|[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
_as_json = json.JSONEncoder(ensure_ascii=False).encode


def quoted(text: str, longest: int = 0) -> str:
    """Return `text` as a JSON string, which cannot pass for what is around it. Cut it after `longest` bytes."""
    if longest and size_of(text) > longest:
        text = cut(text, longest) + "…"
    return escaped(_as_json(text))


def escaped(text: str) -> str:
    """Replace tags and invisible characters by JSON escapes."""
    return _UNSAFE.sub(lambda match: "\\u003c" if match[0] == "<" else json.dumps(match[0])[1:-1], text)


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 call` or `2 calls`."""
    return f"{number} {noun if number == 1 else noun + 's'}"


def size_of(text: str) -> int:
    """Return the length of `text` in bytes."""
    return len(text.encode(errors="replace"))


def cut(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")
