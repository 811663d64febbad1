"""Everything that commands print. Text from code and notes is never allowed to act on the terminal."""

from __future__ import annotations

import json
import os
import sys

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any, TextIO

Json = dict[str, "Any"]
"""A JSON object, such as the answer of an operation."""

_STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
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


def say(*parts: object, separator: str = " ") -> None:
    _write(sys.stdout, parts, separator)


def warn(*parts: object) -> None:
    """To stderr, so it is safe beside `--json`."""
    sys.stdout.flush()
    _write(sys.stderr, parts, " ")


def say_json(value: object) -> None:
    sys.stdout.write(json.dumps(value, indent=2 if sys.stdout.isatty() else None) + "\n")


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], indent: int = 0) -> None:
    """Columns that line up, one row to a line and nothing cut. `headers` may be empty."""
    cells = [[_cell(cell) for cell in row] for row in rows]
    if headers and cells:
        cells.insert(0, [styled(header, "dim") for header in headers])
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        while row and not row[-1]:
            row.pop()
        parts: list[str] = [" " * indent]
        for cell, width in zip(row, widths, strict=False):
            parts += [cell, " " * (width - _width(cell) + 2)]
        say(*parts[:-1], separator="")


def diff(text: str, indent: int = 0) -> None:
    for line in text.splitlines():
        say(" " * indent, styled(line, _DIFF_STYLES.get(line[:1], "")), separator="")


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def minute(time: str) -> str:
    """Of a time in an answer, which is always in UTC."""
    return time[:16].replace("T", " ")


def harmless(text: str) -> str:
    return text if text.isprintable() else text.replace("\r\n", "\n").translate(_VISIBLE)


def _cell(value: object) -> Styled:
    text = "" if value is None else harmless(str(value)).replace("\n", " ").replace("\t", " ")
    return styled(text, getattr(value, "style", ""))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(char) else 2 if east_asian_width(char) in "WF" else 1 for char in text)


def _write(stream: TextIO, parts: Sequence[object], separator: str) -> None:
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    texts = []
    for part in parts:
        text = harmless(str(part))
        code = _STYLES.get(part.style) if colour and isinstance(part, Styled) else None
        texts.append(f"\x1b[{code}m{text}\x1b[0m" if code else text)
    stream.write(separator.join(texts) + "\n")


def some_of(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if names[most:] else "")
