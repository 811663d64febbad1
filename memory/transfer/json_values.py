"""Reading the values of a JSON file in any of the forms that people save one in, so that a bad one costs no other."""

from __future__ import annotations

import codecs
import io
import itertools
import json
import re
from collections.abc import Generator, Iterable, Iterator
from typing import IO

from ...core.errors import InvalidInput

LISTS = ("results", "memories", "conversations")
"""The fields under which other tools wrap their rows."""

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_WRAPPED = re.compile(rf'\s*\{{(?:\s*"\w+"\s*:\s*(?:"[^"]*"|[\w.]+)\s*,)*\s*"(?:{"|".join(LISTS)})"\s*:\s*\[')
_ARRAY = re.compile(r"\s*\[\s*(?=[{\]])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ENCODINGS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_SNIFFED_CHARS = 4_096

_NumberedValue = tuple[int, object]
"""A line number with the value that starts there, or with the InvalidInput that says why there is none."""


def json_values(file: IO[bytes]) -> Iterator[_NumberedValue]:
    """Yield the values in a file of JSON Lines, or in one JSON array."""
    start = file.read(4)
    file.seek(0)
    encoding = next((name for mark, name in _ENCODINGS.items() if start.startswith(mark)), "utf-8-sig")
    # A stray byte must spoil its own row only.
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8-sig" else "replace")
    head = text.read(_SNIFFED_CHARS)
    if "\0" in head:
        raise InvalidInput("The file is not text in UTF-8, or in UTF-16 with a byte order mark.")
    if opening := _WRAPPED.match(head):
        whole = head + text.read()
        end = yield from _in_sequence(whole, opening.end())
        if end <= len(whole) and whole[end - 1] == "]":
            # The wrapper is read again without its rows, for its other fields and for any page after it.
            before = whole.count("\n", 0, end)
            yield from ((before + line, value) for line, value in _in_sequence(f'{{"{LISTS[0]}": []{whole[end:]}', 0))
    elif opening := _ARRAY.match(head):
        whole = head + text.read()
        end = yield from _in_sequence(whole, opening.end())
        yield from _in_lines(io.StringIO(whole[end:]), whole.count("\n", 0, end) + 1)
    elif re.match(r'\s*\{[ \t]*\n\s+"', head):
        yield from _in_sequence(head + text.read(), 0)
    else:
        yield from _in_lines(itertools.chain(io.StringIO(head + text.readline()), text), 1)


def without_surrogates(value: object) -> object:
    """Replace each half of an emoji, such as is left where a program has cut a string."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {without_surrogates(name): without_surrogates(item) for name, item in value.items()}
    return list(map(without_surrogates, value)) if isinstance(value, list) else value


def _in_lines(lines: Iterable[str], first: int) -> Iterator[_NumberedValue]:
    for number, line in enumerate(lines, first):
        yield from ((number, value) for _, value in _in_sequence(line, 0, whole=False))


def _in_sequence(text: str, at: int, whole: bool = True) -> Generator[_NumberedValue, None, int]:
    """Yield the values up to the end, a closing bracket or a syntax error, and return how far that is."""
    line, counted, bracketed = 1, 0, at > 0
    while True:
        at = _BETWEEN.match(text, at).end()  # pyright: ignore[reportOptionalMemberAccess]
        line, counted = line + text.count("\n", counted, at), at
        if bracketed and at == len(text):
            yield line, InvalidInput("The file is cut off here.")
        if at == len(text) or (bracketed and text[at] == "]"):
            return at + 1
        try:
            value, end = _DECODER.raw_decode(text, at)
            value = without_surrogates(value) if _ESCAPED_SURROGATE.search(text, at, end) else value
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or too long a number").removesuffix(" at").lower()
            rest = " Nothing after it was read." if whole else ""
            yield getattr(error, "lineno", line), InvalidInput(f"It is not valid JSON: {cause}.{rest}")
            return len(text) + 1
        if _SURROGATE.search(text, at, end):
            value = InvalidInput("It is not in UTF-8.")
        yield line, value
        if not whole and not isinstance(value, dict):
            return len(text)
        at = end
