"""Secrets in tables: beside a cell that names one, or in a column that does."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from .names import KEYWORDS, Role, Syntax, is_secret, role_of
from .text import Secret, Text, compiled
from .values import end_of, read_value


class _Cell(NamedTuple):
    start: int
    chars: str


class _Header(NamedTuple):
    separator: str
    roles: list[Role | None]
    value_columns: list[int]
    ruled: bool = False
    """Whether a line of dashes follows it, so that it is surely a header."""


_SEPARATORS = "|\t,;"
_CSV_SEPARATORS = ",;"
_RULER = r"[\s|:+=-]+"
_LONGEST_NAME = 50


def find(text: Text) -> Iterator[Secret]:
    if not any(sign in text.chars for sign in _SEPARATORS) or not any(word in text.lower for word in KEYWORDS):
        return
    header, start = None, 0
    for line in text.chars.split("\n"):
        separator = next((sign for sign in _SEPARATORS if sign in line.strip()), "")
        if not separator or (header and header.separator != separator):
            header = header if line.startswith("+-") else None
        if separator == "|" and compiled(_RULER).fullmatch(line):
            header = header and header._replace(ruled=True)
        elif separator and (header or _may_start_table(line, separator)):
            cells = _cells(line, start, separator)
            roles = [_role(cell.chars) for cell in cells]
            if separator not in _CSV_SEPARATORS:
                yield from _beside_names(text, cells, roles, header)
            if header and len(cells) == len(header.roles):
                yield from _under_names(text, cells, header)
            elif separator in _CSV_SEPARATORS and header:
                header = None
            else:
                values = [column for column, cell in enumerate(cells) if cell.chars.lower() in ("value", "default")]
                header = _Header(separator, roles, values)
        start += len(line) + 1


def _may_start_table(line: str, separator: str) -> bool:
    if separator in _CSV_SEPARATORS:
        return f"{separator} " not in line and bool(compiled(r"[\w\" -]++(?:[,;][\w\" -]++)+\r?").fullmatch(line))
    return "||" not in line.strip("|") or line.startswith("||")


def _cells(line: str, start: int, separator: str) -> list[_Cell]:
    """Split a row. Each cell is without its padding and emphasis."""
    cells = []
    for padded in line.replace("\\|", "\\_").replace("||", " |").split(separator):
        chars = padded.strip()
        chars = chars[2:-2] if chars.startswith("**") and chars.endswith("**") else chars
        cells.append(_Cell(start + padded.find(chars), chars))
        start += len(padded) + 1
    return cells


def _role(cell: str) -> Role | None:
    if len(cell) > _LONGEST_NAME or not any(word in cell.lower() for word in KEYWORDS):
        return None
    cell = cell.rpartition("/")[2].strip()  # User / Password
    name = compiled(r"[`\"]?([\w.-]++(?: [\w.-]++){0,3})[`\"]?(?: \([^()]*\))?:?").fullmatch(cell)
    role = role_of(name[1]) if name else None
    return None if role is Role.KEY and cell.lower() == "key" else role


def _beside_names(text: Text, cells: list[_Cell], roles: list[Role | None], header: _Header | None) -> Iterator[Secret]:
    """Yield the secret in the cell after a name, or in the row's "Value" column."""
    named = [(column, role) for column, role in enumerate(roles[:-1]) if role]
    for column, role in named:
        yield from _in_cell(text, cells[column + 1], role, Syntax.OPEN)
    if named and header and len(cells) == len(header.roles):
        for column in header.value_columns:
            yield from _in_cell(text, cells[column], named[0][1], Syntax.LINE)


def _under_names(text: Text, cells: list[_Cell], header: _Header) -> Iterator[Secret]:
    for cell, role in zip(cells, header.roles, strict=True):
        if role and (user := compiled(r"[\w.@-]+ / ").match(cell.chars)):
            yield from _in_cell(text, _Cell(cell.start + user.end(), cell.chars[user.end() :]), role, Syntax.OPEN)
        elif role:
            yield from _in_cell(text, cell, role, Syntax.LINE if header.ruled else Syntax.OPEN)


def _in_cell(text: Text, cell: _Cell, role: Role, syntax: Syntax) -> Iterator[Secret]:
    value = (
        read_value(text, cell.start, "".join(sign for sign in _CSV_SEPARATORS if sign not in cell.chars))
        if cell.chars
        else None
    )
    if not value:
        return
    if value.end > cell.start + len(cell.chars):
        value = value._replace(end=cell.start + len(cell.chars), chars=cell.chars[value.start - cell.start :])
    # A plain word counts only alone in its cell, and in lower case: "Rotated monthly" is a remark.
    alone = len(cell.chars) <= len(value.chars) + 2 and value.chars.islower() and not value.chars.endswith(("ed", "ly"))
    if is_secret(value, role, syntax if alone else Syntax.OPEN):
        yield Secret(value.start, end_of(text, value, cell.start + len(cell.chars)), role.kind)
