"""Editing JSON with comments, YAML and TOML in one place, with every other character left as it was."""

from __future__ import annotations

import json
import re
import textwrap
import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from typing import Any, Protocol

import tomlkit
import yaml

from ...core.patterns import regex

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_JSON_GAP = regex(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_YAML_GAP = regex(r"(?:\s+|#[^\n]*)*+")
_JSON_SCALAR = regex(rf"{_STRING}|[\w.+-]+")
_COMMENT = regex(r"^[ \t]*#.*\n", re.MULTILINE)

Key = Sequence[str | int]


@dataclass
class SettingsNode:
    """A JSON or YAML value, with where it starts and ends in the text."""

    value: Any
    start: int
    end: int
    entry: int = 0
    """Where the value's key, or its dash in a YAML list, begins."""
    children: dict[Any, SettingsNode] = field(default_factory=dict)
    """The values inside it, by key or by position."""
    block: bool = False
    """Whether it is a collection without brackets."""


class UnreadableText(Exception):
    """A syntax error. Its message says where and why."""


class _AliasKeepingLoader(yaml.SafeLoader):
    """A loader that gives an alias its own position in the text, and not that of its anchor."""

    def compose_node(self, parent: Any, index: Any) -> yaml.Node | None:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event: Any = self.get_event()
        return yaml.ScalarNode("", "", event.start_mark, event.end_mark)


def read_json(text: str) -> SettingsNode:
    root = _json_node(text, _skip(text, 0))
    if (rest := _skip(text, root.end)) < len(text):
        raise _unreadable(text, rest, "something follows the end of the settings")
    return root


def read_yaml(text: str) -> SettingsNode:
    try:
        if (root := yaml.compose(text, _AliasKeepingLoader)) is None:
            return SettingsNode({}, len(text), len(text), block=True)
        return _yaml_node(text, root, yaml.safe_load(text))
    except yaml.YAMLError as error:
        position = getattr(getattr(error, "problem_mark", error), "index", 0)
        raise _unreadable(text, position, getattr(error, "problem", "it is not YAML")) from None


def _unreadable(text: str, position: int, problem: str) -> UnreadableText:
    line = text.count("\n", 0, position) + 1
    return UnreadableText(f"line {line}: {problem}")


def _skip(text: str, position: int) -> int:
    match = _JSON_GAP.match(text, position)
    return match.end() if match else position


def _json_node(text: str, start: int) -> SettingsNode:
    if not (closing := {"{": "}", "[": "]"}.get(text[start : start + 1])):
        match = _JSON_SCALAR.match(text, start)
        try:
            return SettingsNode(json.loads(match[0] if match else ""), start, match.end() if match else start)
        except ValueError:
            raise _unreadable(text, start, "a JSON value was expected") from None
    children: dict[Any, SettingsNode] = {}
    position = _skip(text, start + 1)
    while not text.startswith(closing, position):
        key, child = len(children), _json_node(text, position)
        if closing == "}":
            key, colon = child.value, _skip(text, child.end)
            if not (isinstance(key, str) and text.startswith(":", colon)):
                raise _unreadable(text, position, "a name in quotes and a colon were expected")
            child = _json_node(text, _skip(text, colon + 1))
        children.pop(key, None)  # The last of a repeated key counts.
        children[key], child.entry, position = child, position, _skip(text, child.end)
        if text.startswith(",", position):
            position = _skip(text, position + 1)
        elif not text.startswith(closing, position):
            raise _unreadable(text, position, f"a comma or {closing} was expected")
    values = {key: child.value for key, child in children.items()}
    return SettingsNode(values if closing == "}" else list(values.values()), start, position + 1, children=children)


def _yaml_node(text: str, parsed: yaml.Node, value: Any) -> SettingsNode:
    node = SettingsNode(value, parsed.start_mark.index, parsed.end_mark.index)
    if isinstance(parsed, yaml.MappingNode) and isinstance(value, dict):
        entries = [(key.value, key.start_mark.index, child) for key, child in parsed.value]
    elif isinstance(parsed, yaml.SequenceNode) and isinstance(value, list):
        starts = [child.start_mark.index for child in parsed.value]
        dashes = starts if parsed.flow_style else [text.rfind("-", 0, start) for start in starts]
        entries = list(zip(range(len(value)), dashes, parsed.value, strict=True))
    else:
        return node
    for key, entry, child in entries:
        node.children[key] = _yaml_node(text, child, value.get(key) if isinstance(value, dict) else value[key])
        node.children[key].entry = entry
    if not parsed.flow_style:
        # The parser lets a block run on over the comments that follow it.
        node.block, node.end = True, max(child.end for child in node.children.values())
    return node


class SettingsText(Protocol):
    """The text of a settings file, and the value that it holds."""

    @property
    def text(self) -> str: ...

    @property
    def value(self) -> Any: ...

    def insert(self, key: Key, value: Any) -> None:
        """Add a value under a new key, whose parent must exist. A key that ends in a number appends to a list."""

    def delete(self, key: Key) -> None: ...

    def is_bare(self, key: Key) -> bool:
        """Return whether the value at `key` is a collection with nothing in it, not even a comment."""
        ...


def open_settings(suffix: str, text: str) -> SettingsText:
    if suffix == ".toml":
        return _TomlText(text)
    if suffix == ".yaml":
        return _JsonOrYamlText(text, read_yaml, _YAML_GAP)
    return _JsonOrYamlText(f"{text}{{}}\n" if _JSON_GAP.fullmatch(text) else text, read_json, _JSON_GAP)


class _JsonOrYamlText:
    """JSON or YAML that is edited as text, since their libraries drop comments or change the layout."""

    def __init__(self, text: str, read: Callable[[str], SettingsNode], gap: re.Pattern[str]) -> None:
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
            before = [child for child in parent.children.values() if child.end <= node.entry]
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

    def _insert_lines(self, parent: SettingsNode, entry: Any) -> None:
        first = min((child.entry for child in parent.children.values()), default=None)
        indent = "" if first is None else " " * (first - self._line_start(first))
        lines = yaml.safe_dump(entry, sort_keys=False, allow_unicode=True, width=1_000)
        at = self._line_end(parent.end)
        line_end = "" if self.text[at - 1 : at] in ("", "\n") else "\n"
        self._replace(at, at, line_end + textwrap.indent(lines, indent))

    def _insert_in_brackets(self, parent: SettingsNode, name: str, value: Any) -> None:
        text, closing = self.text, parent.end - 1
        last = max(parent.children.values(), key=lambda child: child.end, default=None)
        trailing = last is not None and self._comma_after(last.end) is not None
        comma = "," if trailing else ""
        own_lines = "\n" in text[parent.start : last.entry] if last else self._gap is _JSON_GAP
        if own_lines:
            unit = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
            outer = self._indent(parent.start)
            inner = self._indent(last.entry) if last else outer + unit
            entry = "\n" + textwrap.indent(name + json.dumps(value, indent=unit, ensure_ascii=False), inner)
            at = len(text[:closing].rstrip())
            entry += comma if last or "\n" in text[at:closing] else f"\n{outer}"
        else:
            at = (self._comma_after(last.end) or last.end - 1) + 1 if last else parent.start + 1
            entry = (" " if last else "") + name + json.dumps(value, ensure_ascii=False) + comma
        if last and not trailing:
            self._replace(last.end, at, "," + text[last.end : at] + entry)
        else:
            self._replace(at, at, entry)

    def _node(self, key: Key) -> SettingsNode:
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


class _TomlText:
    """TOML whose tables are added and removed as lines, since tomlkit gives their comments to the table before."""

    def __init__(self, text: str) -> None:
        self.text = text
        try:
            tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise UnreadableText(str(error)) from None

    @property
    def value(self) -> Any:
        return tomllib.loads(self.text)

    def insert(self, key: Key, value: Any) -> None:
        if isinstance(value, dict):
            table = reduce(lambda inner, part: {part: inner}, reversed(key), value)
            gap = "\n" * (1 if self.text.endswith("\n") else 2) if self.text else ""
            # Appending a table fails if its parent is an inline table.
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
        """Return False: an empty table that is still there has a heading or braces, which the user wrote."""
        return False


def _item(document: Any, key: Key) -> Any:
    return reduce(getitem, key, document)
