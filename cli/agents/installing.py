"""Putting our entries into an agent's files, and taking them out. Whatever is not ours stays.

All edits are planned first, so that if one file cannot be merged, none is written.
"""

from __future__ import annotations

import copy
import os
import re
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple, cast

from ...core.disk import replacing
from ...core.errors import InvalidInput, Unavailable
from .settings_text import Key, SettingsText, UnreadableText, open_settings

NAME = "anchorline"
_OUR_HOOK = re.compile(r"""\banchorline(?:\.cli)?['"]? hook \w+""")
_URL_FIELDS = frozenset(("url", "httpUrl"))
_VARIABLES_FIELDS = ("env", "environment")
_SERVER_VARIABLES = ("ANCHORLINE_HOME", "ANCHORLINE_URL")
_ABSENT: Any = object()
_BOM = "\ufeff"


class SettingChange(NamedTuple):
    action: str
    """`added`, `changed` or `removed`."""
    key: str
    """The setting's dotted name, which is empty for a whole file."""
    value: Any = None


class WrongShape(Exception):
    """A setting whose type is not the one that the agent's format requires."""


class Merge:
    """The edits of one file. Each is made to the text and to the plain value, so that the two can be compared."""

    def __init__(self, document: SettingsText) -> None:
        self.document = document
        self.changes: list[SettingChange] = []
        self.expected = copy.deepcopy(document.value)
        if not isinstance(self.expected, dict):
            raise WrongShape("it does not hold a table of settings")

    def get(self, key: Key, kind: type = object) -> Any:
        """Return the value at `key`, or None if it is missing. Raise `WrongShape` if it is not of the type `kind`."""
        found = self._find(key)
        if found is not _ABSENT and found is not None and not isinstance(found, kind):
            raise WrongShape(f"{_dotted(key)} is not a {'list' if kind is list else 'table'}")
        return None if found is _ABSENT else found

    def put(self, key: Key, value: Any) -> None:
        if (old := self._find(key)) != value:
            if old is not _ABSENT:
                self._delete(key)
            self._insert(key, value)
            self.changes.append(SettingChange("added" if old is _ABSENT else "changed", _dotted(key), value))

    def append(self, key: Key, value: Any) -> None:
        self.put((*key, len(self.get(key, list) or ())), value)

    def drop(self, key: Key) -> None:
        """Delete the value at `key`, and the tables and lists that this leaves empty."""
        if self._find(key) is _ABSENT:
            return
        self.changes.append(SettingChange("removed", _dotted(key)))
        self._delete(key)
        while key := key[:-1]:
            if _look_up(self.document.value, key) is _ABSENT:  # TOML has no empty table without a heading.
                del self._find(key[:-1])[key[-1]]
            elif self.document.is_bare(key):
                self._delete(key)
            else:
                return

    def _find(self, key: Key) -> Any:
        return _look_up(self.expected, key)

    def _insert(self, key: Key, value: Any) -> None:
        parent = self.get(key[:-1], list if isinstance(key[-1], int) else dict)
        if parent is None:
            if self._find(key[:-1]) is None:
                self._delete(key[:-1])
            self._insert(key[:-1], [value] if isinstance(key[-1], int) else {key[-1]: value})
            return
        self.document.insert(key, value)
        if isinstance(parent, list):
            parent.append(copy.deepcopy(value))
        else:
            parent[key[-1]] = copy.deepcopy(value)

    def _delete(self, key: Key) -> None:
        self.document.delete(key)
        del self._find(key[:-1])[key[-1]]


class ServerEntry(NamedTuple):
    """Our MCP server's entry. Fields that the user added stay, as does an entry that they pointed at a URL."""

    table: str
    entry: dict[str, Any]

    def add(self, merge: Merge) -> None:
        key = (self.table, NAME)
        if (present := merge.get(key, dict)) is None:
            merge.put(key, self.entry)
        elif _URL_FIELDS.isdisjoint(present):
            for name, value in self.entry.items():
                if name in _VARIABLES_FIELDS:
                    for variable, text in value.items():
                        merge.put((*key, name, variable), text)
                elif name in ("command", "args") or name not in present:
                    merge.put((*key, name), value)
            # The hooks are written afresh, and the tools must not stay with another server than theirs.
            for name, variable in product(_VARIABLES_FIELDS, _SERVER_VARIABLES):
                if variable not in self.entry.get(name, ()):
                    merge.drop((*key, name, variable))

    def remove(self, merge: Merge) -> None:
        if _URL_FIELDS.isdisjoint(merge.get((self.table, NAME), dict) or ()):
            merge.drop((self.table, NAME))


class HookEntry(NamedTuple):
    """Our hook for one event."""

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
        """Return the keys of our hooks: a whole group, or only our command where the user put others beside it."""
        found: list[Key] = []
        for number, group in enumerate(merge.get(("hooks", self.event), list) or ()):
            inner = _look_up(group, ["hooks"])
            hooks = inner if isinstance(inner, list) else [group]
            commands = [str(_look_up(hook, ["command"])) for hook in hooks]
            ours = [position for position, command in enumerate(commands) if _OUR_HOOK.search(command)]
            key = ("hooks", self.event, number)
            found += [key] if ours and len(ours) == len(hooks) else [(*key, "hooks", position) for position in ours]
        return found


class ListEntry(NamedTuple):
    """Our name in a list."""

    key: tuple[str, ...]

    def add(self, merge: Merge) -> None:
        if NAME not in (merge.get(self.key, list) or ()):
            merge.append(self.key, NAME)

    def remove(self, merge: Merge) -> None:
        while NAME in (names := merge.get(self.key, list) or []):
            merge.drop((*self.key, names.index(NAME)))


OurEntry = ServerEntry | HookEntry | ListEntry


class OwnedFile(NamedTuple):
    """A file that is entirely ours."""

    path: Path
    text: str


class SettingsFile(NamedTuple):
    """An agent's settings file, with our entries in it."""

    path: Path
    entries: Sequence[OurEntry]
    frame: Mapping[str, Any] = {}
    """Settings that the file needs as long as it has any entry, ours or not."""


AgentFile = OwnedFile | SettingsFile


class FileEdit(NamedTuple):
    path: Path
    text: str | None
    """The new content, or None to delete the file."""
    changes: list[SettingChange]


def plan(files: Iterable[AgentFile], *, remove: bool) -> list[FileEdit]:
    """Return the edits that add our entries to `files`, or that remove them."""
    edits = (_plan_owned(file, remove) if isinstance(file, OwnedFile) else _plan_merge(file, remove) for file in files)
    return [edit for edit in edits if edit.changes]


def write(edits: Sequence[FileEdit]) -> None:
    """Carry out the edits, after checking that every one of their files can be written."""
    for edit in edits:
        nearest = next(path for path in (edit.path, *edit.path.parents) if path.exists())
        if not os.access(nearest, os.W_OK):
            raise Unavailable(f"{nearest} is read-only.", "Nothing was changed. `--dry-run` shows what is needed.")
    for edit in edits:
        if edit.text is None:
            _delete(edit.path)
        else:
            # A link into a folder of dotfiles stays a link.
            _replace(edit.path.resolve(), edit.text)


def _plan_owned(file: OwnedFile, remove: bool) -> FileEdit:
    old = _read(file.path)
    if remove:
        return FileEdit(file.path, None, [] if old is None else [SettingChange("removed", "")])
    changes = [] if old == file.text else [SettingChange("changed" if old else "added", "")]
    return FileEdit(file.path, file.text, changes)


def _plan_merge(file: SettingsFile, remove: bool) -> FileEdit:
    old = _read(file.path) or ""
    windows = old.count("\r\n") == old.count("\n") > 0
    text = old.removeprefix(_BOM).replace("\r\n", "\n") if windows else old.removeprefix(_BOM)
    merge = None
    try:
        merge = Merge(open_settings(file.path.suffix, text))
        for name, value in file.frame.items():
            if not remove and name not in merge.expected:
                merge.put([name], value)
        for entry in file.entries:
            (entry.remove if remove else entry.add)(merge)
        if _canonical(merge.document.value) != _canonical(merge.expected):
            raise LookupError
    except (UnreadableText, WrongShape, LookupError, ValueError, RecursionError) as error:
        if isinstance(error, WrongShape) or (isinstance(error, UnreadableText) and merge is None):
            hint = "Nothing was changed. Repair the file, and run this again."
            raise InvalidInput(f"{file.path} cannot be used: {error}.", hint) from None
        hint = "Nothing was changed. Aliases and merge keys around the entries for MCP and plugins can be the cause."
        raise InvalidInput(f"{file.path} is written in a way that cannot be edited safely.", hint) from None
    text = merge.document.text
    commented = any(mark in text for mark in ("#", "//", "/*"))
    if remove and merge.expected in ({}, file.frame) and not commented and not file.path.is_symlink():
        return FileEdit(file.path, None, merge.changes)
    text = text.replace("\n", "\r\n") if windows else text
    return FileEdit(file.path, _BOM + text if old.startswith(_BOM) else text, merge.changes)


def _canonical(value: Any) -> Any:
    """Return `value` with its scalars as text, to be compared, since NaN differs from itself."""
    if isinstance(value, dict):
        return {key: _canonical(inner) for key, inner in value.items()}
    return list(map(_canonical, value)) if isinstance(value, list) else repr(value)


def _read(path: Path) -> str | None:
    try:
        text = path.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InvalidInput(f"{path} is not in UTF-8.", "Nothing was changed. Save it with the encoding UTF-8.")
    return text


def _replace(path: Path, text: str) -> None:
    """Replace a file in one step, keeping its mode, so that a running agent never reads half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(text.encode(errors="surrogateescape"))
        if path.is_file():
            os.fchmod(file.fileno(), stat.S_IMODE(path.stat().st_mode))


def _delete(path: Path) -> None:
    """Delete a file, and the folders that this leaves empty."""
    path.unlink()
    if path.parent.name == NAME:
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
    # A folder that a variable names stays: Codex, for one, does not start without it.
    named = {Path(os.path.expanduser(value)).absolute() for value in os.environ.values() if value}
    for folder in path.parents:
        if folder in named or folder.is_symlink() or any(folder.iterdir()) or not os.access(folder.parent, os.W_OK):
            return
        folder.rmdir()


def _look_up(value: Any, key: Key) -> Any:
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
