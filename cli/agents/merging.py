"""Puts our entries into an agent's settings, and takes them out. Whatever is not ours stays."""

from __future__ import annotations

import copy
import re
from typing import Any, NamedTuple, cast

from .documents import Document, Key

NAME = "anchorline"
_OUR_HOOK = re.compile(r"""\banchorline(?:\.cli)?['"]? hook \w+""")
_ABSENT: Any = object()


class Change(NamedTuple):
    action: str
    """`added`, `changed` or `removed`."""
    key: str
    """Empty for a whole file."""
    value: Any = None


class Misshapen(Exception):
    """A setting is not what the agent's format has there."""


class Merge:
    """Makes each edit to the text and to the plain value, so that the two can be compared at the end."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.changes: list[Change] = []
        self.expected = copy.deepcopy(document.value)
        if not isinstance(self.expected, dict):
            raise Misshapen("it does not hold a table of settings")

    def get(self, key: Key, kind: type = object) -> Any:
        """None if it is missing."""
        found = self._find(key)
        if found is not _ABSENT and found is not None and not isinstance(found, kind):
            raise Misshapen(f"{_dotted(key)} is not a {'list' if kind is list else 'table'}")
        return None if found is _ABSENT else found

    def put(self, key: Key, value: Any) -> None:
        if (old := self._find(key)) != value:
            if old is not _ABSENT:
                self._delete(key)
            self._insert(key, value)
            self.changes.append(Change("added" if old is _ABSENT else "changed", _dotted(key), value))

    def append(self, key: Key, value: Any) -> None:
        self.put((*key, len(self.get(key, list) or ())), value)

    def drop(self, key: Key) -> None:
        """With the tables and lists that it leaves empty."""
        if self._find(key) is _ABSENT:
            return
        self.changes.append(Change("removed", _dotted(key)))
        self._delete(key)
        while key := key[:-1]:
            if _within(self.document.value, key) is _ABSENT:  # TOML has no empty table without a heading.
                del self._find(key[:-1])[key[-1]]
            elif self.document.is_bare(key):
                self._delete(key)
            else:
                return

    def _find(self, key: Key) -> Any:
        return _within(self.expected, key)

    def _insert(self, key: Key, value: Any) -> None:
        parent = self.get(key[:-1], list if isinstance(key[-1], int) else dict)
        if parent is None:
            if self._find(key[:-1]) is None:
                self._delete(key[:-1])
            return self._insert(key[:-1], [value] if isinstance(key[-1], int) else {key[-1]: value})
        self.document.insert(key, value)
        if isinstance(parent, list):
            return parent.append(copy.deepcopy(value))
        parent[key[-1]] = copy.deepcopy(value)
        return None

    def _delete(self, key: Key) -> None:
        self.document.delete(key)
        del self._find(key[:-1])[key[-1]]


class Server(NamedTuple):
    """Fields that the user added to our entry stay, and so does an entry that they pointed at a URL."""

    table: str
    entry: dict[str, Any]

    def add(self, merge: Merge) -> None:
        key = (self.table, NAME)
        if (present := merge.get(key, dict)) is None:
            merge.put(key, self.entry)
        elif "url" not in present:
            for name, value in self.entry.items():
                if name == "env":
                    for variable, text in value.items():
                        merge.put((*key, name, variable), text)
                elif name in ("command", "args") or name not in present:
                    merge.put((*key, name), value)

    def remove(self, merge: Merge) -> None:
        if "url" not in (merge.get((self.table, NAME), dict) or ()):
            merge.drop((self.table, NAME))


class Hook(NamedTuple):
    event: str
    entry: dict[str, Any]

    def add(self, merge: Merge) -> None:
        key = ("hooks", self.event)
        if not (self.entry in (merge.get(key, list) or ()) and len(self._ours(merge)) == 1):
            self.remove(merge)
            merge.append(key, self.entry)

    def remove(self, merge: Merge) -> None:
        for key in reversed(self._ours(merge)):
            merge.drop(key)

    def _ours(self, merge: Merge) -> list[Key]:
        """A whole group, or only our command where the user put others beside it."""
        found: list[Key] = []
        for number, group in enumerate(merge.get(("hooks", self.event), list) or ()):
            inner = _within(group, ["hooks"])
            hooks = inner if isinstance(inner, list) else [group]
            ours = [place for place, hook in enumerate(hooks) if _OUR_HOOK.search(str(_within(hook, ["command"])))]
            key = ("hooks", self.event, number)
            found += [key] if ours and len(ours) == len(hooks) else [(*key, "hooks", place) for place in ours]
        return found


class Listed(NamedTuple):
    """Our name in a list."""

    key: tuple[str, ...]

    def add(self, merge: Merge) -> None:
        if NAME not in (merge.get(self.key, list) or ()):
            merge.append(self.key, NAME)

    def remove(self, merge: Merge) -> None:
        while NAME in (names := merge.get(self.key, list) or []):
            merge.drop((*self.key, names.index(NAME)))


Wanted = Server | Hook | Listed


def _within(value: Any, key: Key) -> Any:
    for part in key:
        if not isinstance(value, list if isinstance(part, int) else dict):
            return _ABSENT
        try:
            value = cast(Any, value)[part]
        except LookupError:
            return _ABSENT
    return value


def _dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).lstrip(".")
