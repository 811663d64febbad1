"""The keys of a configuration file, each with its value in a form that ignores order, comments, quoting and layout."""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...core import limits
from ...indexer.extraction.parsing import Unparsable
from ...indexer.selection import printable
from .formats import Plain, Route, Spans, reader_of

_STEP = re.compile(r'\[(\d+)]|"([^"]*)"|([^.[]+)')
_SEPARATORS = re.compile(r"""[\s./:$\[\]"']+""")


@dataclass(eq=False)
class Key:
    """A key, an item of a list or a whole document, with all below it. Keys compare by identity."""

    step: str | int
    """Its name in its table, or its index in its list."""
    qualified: str
    """Its path in its document, such as `jobs.test.steps[0].run`."""
    line: int
    end_line: int
    parent: Key | None = None
    members: list[Key] = field(default_factory=list)
    literal: str = ""
    """The value, as JSON would spell it, of a key without members."""
    repeat: int = 0
    """How many earlier keys of the file have the same `qualified`."""
    is_inherited: bool = False
    """Whether it comes from an alias, a merge or a default, and so has the lines of its table."""

    @property
    def name(self) -> str:
        """The name of the key, or else of the list that it is an item of."""
        return self.step if isinstance(self.step, str) else self.parent.name if self.parent else ""

    @cached_property
    def leaves(self) -> dict[str, str]:
        """The literals at and below it, by their paths from here."""
        return {path: key.literal for path, key in self._below("") if key.literal}

    @cached_property
    def value(self) -> str:
        """The leaves as one text. Anchors store it, so any change to its form would flag notes."""
        return "".join(f"{path}\t{literal}\n" for path, literal in sorted(self.leaves.items()))

    def _below(self, path: str) -> Iterator[tuple[str, Key]]:
        yield path, self
        for member in self.members:
            # Quoted, so that "a.b" differs from b in a.
            is_dotted = isinstance(member.step, str) and "." in member.step
            yield from member._below(_joined(path, f'"{member.step}"' if is_dotted else member.step))


def find_keys(path: str, text: str) -> list[Key]:
    """Return the keys of a configuration file, outer ones first. Raise `ValueError` if it cannot be read.

    Aliases and merges are resolved, and of two equal keys the last counts.
    """
    reader, keys, repeats = reader_of(path), [], Counter[str]()
    spans: Spans = {}
    if reader is None:
        raise ValueError("it is no configuration file")
    size = 0

    def add(key: Key, route: Route, value: Any) -> None:
        nonlocal size
        members = value.items() if isinstance(value, Mapping) else enumerate(value) if isinstance(value, list) else ()
        for step, member in members:
            inner, step = (*route, step), printable(step) if isinstance(step, str) else step
            qualified = _joined(key.qualified, step) if route else ""
            below = Key(step, qualified, *spans.get(inner, (key.line, key.end_line)), key, repeat=repeats[qualified])
            below.is_inherited = inner not in spans
            repeats[qualified] += 1
            key.members.append(below)
            keys.append(below)
            add(below, inner, member)
        key.literal = "" if key.members else _literal(value)
        size += len(key.qualified) + len(key.literal)
        if len(keys) > limits.FILE_KEYS or size > 8 * limits.FILE_BYTES:
            raise ValueError("it has too many keys")

    try:
        add(Key(0, "", 1, text.count("\n") + 1), (), reader(text, spans))
    except (RecursionError, Unparsable):
        raise ValueError("it is nested too deeply") from None
    return [key for key in keys if key.qualified]


def leaves_of(value: str) -> dict[str, str]:
    """Return the leaves that a `Key.value` holds."""
    return {path: literal for path, _, literal in (line.partition("\t") for line in value.split("\n")[:-1])}


def keys_in(value: str) -> dict[str, Key]:
    """Return the keys below the one whose `Key.value` this is, by their paths from it. They have no lines."""
    keys: dict[str, Key] = {}
    for path, literal in leaves_of(value).items():
        key = None
        for step in _STEP.finditer(path):
            way, name = path[: step.end()], int(step[1]) if step[1] else step[2] or step[3] or ""
            if way not in keys:
                keys[way] = Key(name, way, 0, 0, key)
                if key:
                    key.members.append(keys[way])
            key = keys[way]
        if key:
            key.literal = literal
    return keys


def keys_named(keys: list[Key], spelling: str) -> list[Key]:
    """Return the keys with the path `spelling`, or else those whose path ends with it.

    Any separators will do, so `a.0`, `/a/0` and `$.a[0]` mean `a[0]`, and `[a] b` means `a.b`.
    """
    wanted, unquoted = _dotted(spelling), spelling.replace('"', "")
    last = wanted.rpartition(".")[2]
    paths = {key: _dotted(key.qualified) for key in keys if last in str(key.step)}
    if whole := [key for key in keys if key.qualified == unquoted] or [key for key in paths if paths[key] == wanted]:
        return [key for key in whole if f'"{key.step}"' in spelling] or whole
    ends = [key for key in paths if paths[key].endswith(f".{wanted}")]
    # Part of a name will only do for a package, as `gin` does for github.com/gin-gonic/gin.
    ends = [key for key in ends if len(wanted) >= len(_dotted(str(key.step)))] or [
        key for key in ends if str(key.step).endswith(f"/{spelling}")
    ]
    return [key for key in ends if not key.is_inherited] or ends


def _dotted(path: str) -> str:
    return _SEPARATORS.sub(".", path).strip(".")


def _joined(path: str, step: str | int) -> str:
    return f"{path}[{step}]" if isinstance(step, int) else f"{path}{'.' if path else ''}{step or chr(34) * 2}"


def _literal(value: Any) -> str:
    if isinstance(value, Plain):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
