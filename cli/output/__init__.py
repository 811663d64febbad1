"""Printing for all commands. Text from code and notes is escaped, so that it cannot act on the terminal."""

from __future__ import annotations

import os
import sys

from ...core import native

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, TextIO

Json = dict[str, "Any"]
"""A JSON object, such as the answer of an operation."""

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan", "…": "dim"}
_DIRECTION_MARKS = (*range(0x202A, 0x202F), *range(0x2066, 0x206A))
_VISIBLE = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}
_VISIBLE |= {code: f"\\u{code:04x}" for code in _DIRECTION_MARKS}


class Styled(str):
    """Text with a colour. Joining it to other text drops the colour: pass it as a part or a cell of its own."""

    style = ""


def styled(text: object, style: str) -> Styled:
    result = Styled(text)
    result.style = style
    return result


def echo(*parts: object, separator: str = " ") -> None:
    _write(sys.stdout, parts, separator)


def warn(*parts: object) -> None:
    """Print to stderr, which is safe beside `--json`."""
    sys.stdout.flush()
    _write(sys.stderr, parts, " ")


def print_json(value: object) -> None:
    if sys.stdout.isatty():
        import json

        sys.stdout.write(json.dumps(value, indent=2) + "\n")
    else:
        sys.stdout.write(native.dumps(value) + "\n")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0, *, empty: str = "") -> None:
    """Print aligned columns, one row to a line and nothing cut. Without rows, print `empty` if it is given."""
    cells = [[_cell(cell) for cell in row] for row in rows]
    if empty and not cells:
        echo(empty)
    if headers and cells:
        cells.insert(0, [styled(header, "dim") for header in headers])
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        while row and not row[-1]:
            row.pop()
        parts: list[str] = [" " * indent]
        for cell, width in zip(row, widths, strict=False):
            parts += [cell, " " * (width - _width(cell) + 2)]
        echo(*parts[:-1], separator="")


def labelled(rows: Iterable[tuple[str, object]], indent: int = 0) -> None:
    """Print each value beside its label."""
    table((), [(styled(label, "dim"), value) for label, value in rows], indent)


def json_lines(rows: Iterable[bytes], *, as_array: bool) -> None:
    """Print encoded rows as they come, either as JSON Lines or as one array."""
    if not as_array:
        sys.stdout.buffer.writelines(rows)
        return
    opening = b"["
    for row in rows:
        sys.stdout.buffer.write(opening + row)
        opening = b","
    sys.stdout.buffer.write(b"[]\n" if opening == b"[" else b"]\n")


def diff(text: str, indent: int = 0) -> None:
    for line in text.splitlines():
        echo(" " * indent, styled(line, _DIFF_STYLES.get(line[:1], "")), separator="")


def count(number: int, noun: str) -> str:
    """Return a number with its noun, such as `1 file` or `2,000 files`."""
    return f"{number:,} {noun if number == 1 else noun + 's'}"


def to_minute(time: str) -> str:
    """Return a time from an answer, which is always in UTC, cut to the minute."""
    return time[:16].replace("T", " ")


def join_some(names: Sequence[str], most: int = 5) -> str:
    """Join the first few names, and count the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")


def escape_controls(text: str) -> str:
    """Return `text` with its control characters and direction marks written as escapes."""
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_VISIBLE)


def _cell(value: object) -> Styled:
    text = "" if value is None else escape_controls(str(value)).replace("\n", " ").replace("\t", " ")
    return styled(text, getattr(value, "style", ""))


def _width(text: str) -> int:
    """Return how many terminal cells `text` takes."""
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def _write(stream: TextIO, parts: Sequence[object], separator: str) -> None:
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    texts = []
    for part in parts:
        text = escape_controls(str(part))
        code = _STYLES.get(part.style) if colour and isinstance(part, Styled) else None
        texts.append(f"\x1b[{code}m{text}\x1b[0m" if code else text)
    stream.write(separator.join(texts) + "\n")
