"""Reading a compile database. Its paths stay those of the machine that made it, spelled the POSIX way."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, ValidationError, json

from ....core import limits
from ....core.errors import InvalidInput
from ...text import clean_source, clean_text
from ..storage import read_given

DATABASE_NAME = "compile_commands.json"

_HINT = "Make it again, for example with `cmake -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` or `bear -- make`."
_DRIVE = re.compile(r"[A-Za-z]:[\\/]")
_WINDOWS_WORD = re.compile(r'(?:\\"|"(?:\\"|[^"])*"|[^\s"])+')
_QUOTING = re.compile(r"""["'\\]""")


class CompileCommand(NamedTuple):
    directory: str
    file: str
    words: list[str]
    output: str = ""


class _JsonCommand(Struct):
    directory: str
    file: str
    command: str | None = None
    arguments: list[str] | None = None
    output: str | None = None


def read_database(file: Path) -> list[CompileCommand]:
    content = clean_source(read_given(file))
    if content is None or not content.strip():
        raise _malformed(file, "it is binary" if content is None else "it is empty")
    try:
        entries = json.decode(content, type=list[_JsonCommand])
    except ValidationError as error:
        raise _malformed(file, str(error)) from None
    except (DecodeError, RecursionError) as error:
        offset = re.search(r"\(byte (\d+)\)", str(error))
        line = content.count(b"\n", 0, int(offset[1]) if offset else len(content.rstrip())) + 1
        raise _malformed(file, f"its JSON breaks at line {line}") from None
    return [_command(file, number, entry) for number, entry in enumerate(entries, 1)]


def absolute(directory: str, path: str) -> str:
    """Return `path` as seen from `directory`, normalised. A Windows drive becomes `/C:`."""
    if _DRIVE.match(path):
        path = f"/{path[0].upper()}{path[1:]}"
    joined = posixpath.join(directory, path)
    normal = posixpath.normpath(joined.replace("\\", "/") if _is_windows(joined) else joined)
    # POSIX keeps two leading slashes. Below the root, the rest would then be an absolute path of its own.
    return normal[1:] if normal.startswith("//") else normal


def with_response_files(command: CompileCommand, read: Callable[[str], bytes | None]) -> CompileCommand:
    """Return `command` with each `@file` replaced by its words. One that `read` cannot find adds nothing."""
    words: list[str] = []
    waiting = command.words[::-1]
    opened = 0
    while waiting:
        word = waiting.pop()
        if not word.startswith("@"):
            words.append(word)
        elif (opened := opened + 1) <= limits.RESPONSE_FILES:  # They may name each other.
            path = absolute(command.directory, word[1:])
            text = clean_text(read(path))
            try:
                waiting += _split(text, command.directory)[::-1]
            except ValueError:
                raise InvalidInput(f"The response file {path} has a quote that is never closed.") from None
    return command._replace(words=words)


def _command(file: Path, number: int, entry: _JsonCommand) -> CompileCommand:
    directory = absolute(str(file.parent), entry.directory)
    try:
        words: Sequence[str] = entry.arguments or _split(entry.command or "", directory)
    except ValueError:
        raise _malformed(file, f"the command of entry {number} has a quote that is never closed") from None
    if not words:
        raise _malformed(file, f"entry {number} has neither `command` nor `arguments`")
    if "\0" in "".join((directory, entry.file, *words)):
        raise _malformed(file, f"entry {number} holds a null character")
    return CompileCommand(directory, absolute(directory, entry.file), list(words), entry.output or "")


def _split(text: str, directory: str) -> list[str]:
    if _is_windows(directory):  # Where a backslash escapes nothing but a quote.
        return [re.sub(r'\\(")|"', r"\1", word) for word in _WINDOWS_WORD.findall(text)]
    return shlex.split(text) if _QUOTING.search(text) else text.split()


def _is_windows(path: str) -> bool:
    return bool(_DRIVE.match(path, 1))


def _malformed(file: Path, reason: str) -> InvalidInput:
    return InvalidInput(f"{file.name} is not a compile database: {reason}.", _HINT)
