"""Reads JSON with comments, and YAML, into values that know where they stand in the text."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any

import yaml

from ...core.patterns import regex

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
JSON_GAP = regex(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
YAML_GAP = regex(r"(?:\s+|#[^\n]*)*+")
_JSON_SCALAR = regex(rf"{_STRING}|[\w.+-]+")


@dataclass
class Node:
    value: Any
    start: int
    end: int
    entry: int = 0
    """Where its key or its dash begins."""
    children: dict[Any, Node] = field(default_factory=dict)
    """By key, or by position."""
    block: bool = False
    """Whether it is a collection without brackets."""


class Unreadable(Exception):
    """Says where and why."""


class _Unaliased(yaml.SafeLoader):
    """Gives an alias its own place, and not that of its anchor."""

    def compose_node(self, parent: Any, index: Any) -> yaml.Node | None:
        if not self.check_event(yaml.AliasEvent):
            return super().compose_node(parent, index)
        event: Any = self.get_event()
        return yaml.ScalarNode("", "", event.start_mark, event.end_mark)


def read_json(text: str) -> Node:
    root = _json_value(text, _skip(text, 0))
    if (rest := _skip(text, root.end)) < len(text):
        raise _unreadable(text, rest, "something follows the end of the settings")
    return root


def read_yaml(text: str) -> Node:
    try:
        root = yaml.compose(text, _Unaliased)
        return Node({}, len(text), len(text), block=True) if root is None else _yaml(text, root, yaml.safe_load(text))
    except yaml.YAMLError as error:
        position = getattr(getattr(error, "problem_mark", error), "index", 0)
        raise _unreadable(text, position, getattr(error, "problem", "it is not YAML")) from None


def _unreadable(text: str, position: int, problem: str) -> Unreadable:
    line = text.count("\n", 0, position) + 1
    return Unreadable(f"line {line}: {problem}")


def _skip(text: str, position: int) -> int:
    match = JSON_GAP.match(text, position)
    return match.end() if match else position


def _json_value(text: str, start: int) -> Node:
    if not (closing := {"{": "}", "[": "]"}.get(text[start : start + 1])):
        match = _JSON_SCALAR.match(text, start)
        try:
            return Node(json.loads(match[0] if match else ""), start, match.end() if match else start)
        except ValueError:
            raise _unreadable(text, start, "a JSON value was expected") from None
    children: dict[Any, Node] = {}
    position = _skip(text, start + 1)
    while not text.startswith(closing, position):
        key, child = len(children), _json_value(text, position)
        if closing == "}":
            key, colon = child.value, _skip(text, child.end)
            if not (isinstance(key, str) and text.startswith(":", colon)):
                raise _unreadable(text, position, "a name in quotes and a colon were expected")
            child = _json_value(text, _skip(text, colon + 1))
        children.pop(key, None)  # The last of a repeated key counts.
        children[key], child.entry, position = child, position, _skip(text, child.end)
        if text.startswith(",", position):
            position = _skip(text, position + 1)
        elif not text.startswith(closing, position):
            raise _unreadable(text, position, f"a comma or {closing} was expected")
    values = {key: child.value for key, child in children.items()}
    return Node(values if closing == "}" else list(values.values()), start, position + 1, children=children)


def _yaml(text: str, parsed: yaml.Node, value: Any) -> Node:
    node = Node(value, parsed.start_mark.index, parsed.end_mark.index)
    if isinstance(parsed, yaml.MappingNode) and isinstance(value, dict):
        entries = [(key.value, key.start_mark.index, child) for key, child in parsed.value]
    elif isinstance(parsed, yaml.SequenceNode) and isinstance(value, list):
        starts = [child.start_mark.index for child in parsed.value]
        dashes = starts if parsed.flow_style else [text.rfind("-", 0, start) for start in starts]
        entries = list(zip(range(len(value)), dashes, parsed.value, strict=True))
    else:
        return node
    for key, entry, child in entries:
        node.children[key] = _yaml(text, child, value.get(key) if isinstance(value, dict) else value[key])
        node.children[key].entry = entry
    if not parsed.flow_style:
        # The parser lets a block run on over the comments that follow it.
        node.block, node.end = True, max(child.end for child in node.children.values())
    return node
