"""Works out the new content of an agent's files, and writes it. If one file cannot be merged, none is written."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import InvalidInput, Unavailable
from .documents import open_document
from .merging import NAME, Change, Merge, Misshapen, Wanted
from .syntax import Unreadable

_BOM = "\ufeff"


class Own(NamedTuple):
    """A file that is all ours."""

    path: Path
    text: str


class Settings(NamedTuple):
    path: Path
    entries: Sequence[Wanted]
    frame: Mapping[str, Any] = {}
    """What the file needs as long as it has any entry, ours or not."""


File = Own | Settings


class Edit(NamedTuple):
    path: Path
    text: str | None
    """None deletes it."""
    changes: list[Change]


def plan(files: Iterable[File], *, remove: bool) -> list[Edit]:
    edits = (_own(file, remove) if isinstance(file, Own) else _merged(file, remove) for file in files)
    return [edit for edit in edits if edit.changes]


def write(edits: Sequence[Edit]) -> None:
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


def _own(file: Own, remove: bool) -> Edit:
    old = _read(file.path)
    if remove:
        return Edit(file.path, None, [] if old is None else [Change("removed", "")])
    return Edit(file.path, file.text, [] if old == file.text else [Change("changed" if old else "added", "")])


def _merged(file: Settings, remove: bool) -> Edit:
    old = _read(file.path) or ""
    windows = old.count("\r\n") == old.count("\n") > 0
    text = old.removeprefix(_BOM).replace("\r\n", "\n") if windows else old.removeprefix(_BOM)
    merge = None
    try:
        merge = Merge(open_document(file.path.suffix, text))
        for name, value in file.frame.items():
            if not remove and name not in merge.expected:
                merge.put([name], value)
        for entry in file.entries:
            (entry.remove if remove else entry.add)(merge)
        if _canonical(merge.document.value) != _canonical(merge.expected):
            raise LookupError
    except (Unreadable, Misshapen, LookupError, ValueError, RecursionError) as error:
        if isinstance(error, Misshapen) or (isinstance(error, Unreadable) and merge is None):
            hint = "Nothing was changed. Repair the file, and run this again."
            raise InvalidInput(f"{file.path} cannot be used: {error}.", hint) from None
        hint = "Nothing was changed. Aliases and merge keys around the entries for MCP and plugins can be the cause."
        raise InvalidInput(f"{file.path} is written in a way that cannot be edited safely.", hint) from None
    text = merge.document.text
    commented = any(mark in text for mark in ("#", "//", "/*"))
    if remove and merge.expected in ({}, file.frame) and not commented and not file.path.is_symlink():
        return Edit(file.path, None, merge.changes)
    return Edit(
        file.path, _BOM * old.startswith(_BOM) + (text.replace("\n", "\r\n") if windows else text), merge.changes
    )


def _canonical(value: Any) -> Any:
    """With scalars as text, since NaN differs from itself."""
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
    """An agent that is running never reads half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "wb") as file:
            file.write(text.encode(errors="surrogateescape"))
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)


def _delete(path: Path) -> None:
    path.unlink()
    if path.parent.name == NAME:
        shutil.rmtree(path.parent / "__pycache__", ignore_errors=True)
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
