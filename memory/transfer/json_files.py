"""The values in a file of JSON Lines, or in one JSON array, each with the line that it starts on."""

from __future__ import annotations

import codecs
import io
import itertools
import json
import re
from collections.abc import Generator, Iterable, Iterator
from typing import IO

from ...core.errors import InvalidInput

_DECODER = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(r"[\s,\ufeff\x1a]*")
_WRAPPED = re.compile(r'\s*\{(?:\s*"\w+"\s*:\s*(?:"[^"]*"|[\w.]+)\s*,)*\s*"(?:results|memories)"\s*:\s*\[')
_ARRAY = re.compile(r"\s*\[\s*(?=[{\]])")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ENCODINGS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}
_SNIFFED_CHARS = 4_096

Found = tuple[int, object]
"""A value, or the InvalidInput that says why there is none."""


def values_in(file: IO[bytes]) -> Iterator[Found]:
    start = file.read(4)
    file.seek(0)
    encoding = next((name for mark, name in _ENCODINGS.items() if start.startswith(mark)), "utf-8-sig")
    # A stray byte must spoil its own row only.
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8-sig" else "replace")
    head = text.read(_SNIFFED_CHARS)
    if "\0" in head:
        raise InvalidInput("The file is not text in UTF-8, or in UTF-16 with a byte order mark.")
    if opening := _WRAPPED.match(head):
        yield from _in_sequence(head + text.read(), opening.end())
    elif opening := _ARRAY.match(head):
        whole = head + text.read()
        end = yield from _in_sequence(whole, opening.end())
        yield from _in_lines(io.StringIO(whole[end:]), whole.count("\n", 0, end) + 1)
    elif re.match(r'\s*\{[ \t]*\n\s+"', head):
        yield from _in_sequence(head + text.read(), 0)
    else:
        yield from _in_lines(itertools.chain(io.StringIO(head + text.readline()), text), 1)


def in_whole_characters(value: object) -> object:
    """Replaces each half of an emoji, as is left where a program has cut a string."""
    if isinstance(value, str):
        return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, dict):
        return {in_whole_characters(name): in_whole_characters(one) for name, one in value.items()}
    return list(map(in_whole_characters, value)) if isinstance(value, list) else value


def _in_lines(lines: Iterable[str], first: int) -> Iterator[Found]:
    for number, line in enumerate(lines, first):
        yield from ((number, value) for _, value in _in_sequence(line, 0, whole=False))


def _in_sequence(text: str, at: int, whole: bool = True) -> Generator[Found, None, int]:
    """Up to the end or a closing bracket, and returns how far. Past a syntax error, the next value cannot be found."""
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
            value = in_whole_characters(value) if _ESCAPED_SURROGATE.search(text, at, end) else value
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "nested too deeply, or too long a number").removesuffix(" at").lower()
            rest = " Nothing after it was read." if whole else ""
            yield getattr(error, "lineno", line), InvalidInput(f"It is not valid JSON: {cause}.{rest}")
            return len(text)
        if _SURROGATE.search(text, at, end):
            value = InvalidInput("It is not in UTF-8.")
        yield line, value
        if not whole and not isinstance(value, dict):
            return len(text)
        at = end
