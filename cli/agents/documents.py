"""Settings files that can be edited in one place, with every other character left as it was."""

from __future__ import annotations

import json
import re
import textwrap
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any, Protocol

import tomlkit
import yaml

from .syntax import JSON_GAP, YAML_GAP, Node, Unreadable, read_json, read_yaml

Key = Sequence[str | int]

_COMMENT = re.compile(r"^[ \t]*#.*\n", re.MULTILINE)


class Document(Protocol):
    @property
    def text(self) -> str: ...

    @property
    def value(self) -> Any: ...

    def insert(self, key: Key, value: Any) -> None:
        """The key is new and its parent exists. A number appends to a list."""

    def delete(self, key: Key) -> None: ...

    def is_bare(self, key: Key) -> bool:
        """Whether it is a collection with nothing in it, not even a comment."""
        ...


def open_document(suffix: str, text: str) -> Document:
    if suffix == ".toml":
        return _Toml(text)
    if suffix == ".yaml":
        return _Spliced(text, read_yaml, YAML_GAP)
    return _Spliced(f"{text}{{}}\n" if JSON_GAP.fullmatch(text) else text, read_json, JSON_GAP)


class _Spliced:
    """JSON and YAML. Their writers drop comments or change the layout, so the text itself is cut and joined."""

    def __init__(self, text: str, read: Callable[[str], Node], gap: re.Pattern[str]) -> None:
        self.text = text
        self._read = read
        self._gap = gap
        self._root = read(text)

    @property
    def value(self) -> Any:
        return self._root.value

    def insert(self, key: Key, value: Any) -> None:
        parent = self._node(key[:-1])
        if parent.block:
            self._insert_lines(parent, [value] if isinstance(key[-1], int) else {key[-1]: value})
        else:
            self._insert_in_brackets(parent, "" if isinstance(key[-1], int) else f"{json.dumps(key[-1])}: ", value)

    def delete(self, key: Key) -> None:
        parent, node, text = self._node(key[:-1]), self._node(key), self.text
        if parent.block and len(parent.children) == 1 and key[:-1]:
            # Without brackets it would be null.
            self._replace(parent.start, parent.end, "  {}" if isinstance(parent.value, dict) else "  []")
        elif parent.block:
            self._replace(self._line_start(node.entry), self._line_end(node.end), "")
        else:
            before = [one for one in parent.children.values() if one.end <= node.entry]
            comma = self._comma_after(node.end)
            if comma is None and before:
                comma = self._comma_after(before[-1].end)
            start = len(text[: node.entry].rstrip())
            # The line end that closes a comment has to stay.
            if not text[self._line_start(node.entry) : node.entry].strip() and not self._ends_line(node.end):
                start = node.entry if before or len(parent.children) > 1 else start
            cuts = [(start, node.end), *([] if comma is None else [(comma, comma + 1)])]
            for first, last in sorted(cuts, reverse=True):
                text = text[:first] + text[last:]
            self._replace(0, len(self.text), text)

    def is_bare(self, key: Key) -> bool:
        node = self._node(key)
        return node.value in ({}, []) and not self.text[node.start + 1 : node.end - 1].strip()

    def _insert_lines(self, parent: Node, entry: Any) -> None:
        first = min((child.entry for child in parent.children.values()), default=None)
        indent = "" if first is None else " " * (first - self._line_start(first))
        lines = yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=1_000)
        at = self._line_end(parent.end)
        self._replace(at, at, "\n" * (self.text[at - 1 : at] not in ("", "\n")) + textwrap.indent(lines, indent))

    def _insert_in_brackets(self, parent: Node, name: str, value: Any) -> None:
        text, closing = self.text, parent.end - 1
        last = max(parent.children.values(), key=lambda child: child.end, default=None)
        trailing = last is not None and self._comma_after(last.end) is not None
        own_lines = "\n" in text[parent.start : last.entry] if last else self._gap is JSON_GAP
        if own_lines:
            unit = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
            outer = self._indent(parent.start)
            inner = self._indent(last.entry) if last else outer + unit
            entry = "\n" + textwrap.indent(name + json.dumps(value, indent=unit, ensure_ascii=False), inner)
            at = len(text[:closing].rstrip())
            entry += "," * trailing + f"\n{outer}" * ("\n" not in text[at:closing] and not last)
        else:
            at = (self._comma_after(last.end) or last.end - 1) + 1 if last else parent.start + 1
            entry = " " * bool(last) + name + json.dumps(value, ensure_ascii=False) + "," * trailing
        if last and not trailing:
            self._replace(last.end, at, "," + text[last.end : at] + entry)
        else:
            self._replace(at, at, entry)

    def _node(self, key: Key) -> Node:
        node = self._root
        for part in key:
            node = node.children[part]
        return node

    def _comma_after(self, position: int) -> int | None:
        gap = self._gap.match(self.text, position)
        return gap.end() if gap and self.text.startswith(",", gap.end()) else None

    def _ends_line(self, position: int) -> bool:
        return not self.text[position : self._line_end(position)].strip(", \t\n")

    def _indent(self, position: int) -> str:
        line = self.text[self._line_start(position) : position]
        return line[: len(line) - len(line.lstrip())]

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        return self.text.find("\n", max(position - 1, 0)) + 1 or len(self.text)

    def _replace(self, start: int, end: int, new: str) -> None:
        self.text = self.text[:start] + new + self.text[end:]
        self._root = self._read(self.text)


class _Toml:
    """Tables are added and removed as lines, since tomlkit gives a table's comment to the table before it."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise Unreadable(str(error)) from None

    @property
    def value(self) -> Any:
        return tomllib.loads(self.text)

    def insert(self, key: Key, value: Any) -> None:
        if isinstance(value, dict):
            table = reduce(lambda inner, part: {part: inner}, reversed(key), value)
            gap = "\n" * (1 if self.text.endswith("\n") else 2) if self.text else ""
            # It fails if the parent is an inline table.
            with suppress(tomllib.TOMLDecodeError):
                tomllib.loads(longer := self.text + gap + tomlkit.dumps(table))
                self.text = longer
                return
        document = tomlkit.parse(self.text)
        _item(document, key[:-1])[key[-1]] = value
        self.text = tomlkit.dumps(document)

    def delete(self, key: Key) -> None:
        heading = re.escape(".".join(map(str, key)))
        # From its heading to its last line that is neither blank nor a comment.
        table = rf"^\n?\[{heading}(?:\.[^\]\n]+)?\].*(?:(?:\n[ \t]*(?:#.*)?)*\n[ \t]*[^\s#\[].*)*\n?"
        self.text = re.sub(table, lambda found: "".join(_COMMENT.findall(found[0])), self.text, flags=re.MULTILINE)
        document = tomlkit.parse(self.text)
        with suppress(KeyError):
            del _item(document, key[:-1])[key[-1]]
            self.text = tomlkit.dumps(document)

    def is_bare(self, key: Key) -> bool:
        """One that is still there has a heading or braces, which the user wrote."""
        return False


def _item(document: Any, key: Key) -> Any:
    return reduce(getitem, key, document)
