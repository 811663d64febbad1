"""Applying renames to documents. This is the only code that writes into a working tree."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from pathlib import Path

import msgspec

from ..anchors.documents.model import Drift
from ..anchors.documents.reading import is_document
from ..anchors.documents.renames import apply_renames, at_each_place
from ..core.disk import replacing
from ..core.errors import InvalidInput
from ..indexer.text import encoding_of
from .output import Json

_BOM = "\ufeff"


def fix_documents(root: Path, findings: list[Json]) -> tuple[list[Json], list[str]]:
    """Apply the renames among `findings` under `root`. Return those applied, and why any document was left alone."""
    renames: dict[str, list[Drift]] = {}
    for finding in findings:
        if finding["kind"] == "renamed":
            renames.setdefault(finding["path"], []).extend(at_each_place(msgspec.convert(finding, Drift)))
    fixed, problems = [], []
    for path, found in renames.items():
        try:
            fixed += _fix_file(_document_in(root, path), found)
        except (InvalidInput, OSError) as error:
            why = error.message if isinstance(error, InvalidInput) else f"{error.strerror}."
            problems.append(f"{path} was not fixed. {why}")
    return msgspec.to_builtins(fixed), problems


def _document_in(root: Path, path: str) -> Path:
    """Return the file of a path that a server gave, or refuse if it is not a plain document of the checkout."""
    parts = {part.lower() for part in path.split("/")}
    if parts & {"", ".", "..", ".git"} or "\0" in path or not is_document(path):
        raise InvalidInput("It is not a document of this checkout.")
    file = Path(os.path.realpath(root), path)
    if os.path.realpath(file) != str(file) or not stat.S_ISREG(file.lstat().st_mode):
        raise InvalidInput("It is behind a symbolic link, or is no regular file.")
    return file


def _fix_file(file: Path, renames: list[Drift]) -> list[Drift]:
    status, content = file.stat(), file.read_bytes()
    encoding = encoding_of(content)
    text = content.decode(encoding, "surrogateescape")
    # Some encodings have two spellings of one character.
    if text.encode(encoding, "surrogateescape") != content:
        raise InvalidInput(f"Saving it as {encoding} would change other lines.")
    text, applied = _fix_text(text, renames)
    if not applied:
        return []
    try:
        content = text.encode(encoding, "surrogateescape")
    except UnicodeEncodeError:
        raise InvalidInput(f"Its encoding, {encoding}, cannot hold the new name.") from None
    with replacing(file) as new:
        new.write(content)
        with suppress(PermissionError):  # Only root can give a file away, as it must in a container.
            os.fchown(new.fileno(), status.st_uid, status.st_gid)
        os.fchmod(new.fileno(), stat.S_IMODE(status.st_mode))
    return applied


def _fix_text(text: str, renames: list[Drift]) -> tuple[str, list[Drift]]:
    """Apply renames to text that still has its BOM and line ends. Lines are counted as in `clean_text`."""
    mark, line_end = _BOM if text.startswith(_BOM) else "", "\n" if "\n" in text else "\r"
    lines = text.removeprefix(mark).split(line_end)
    by_line: dict[int, list[Drift]] = {}
    for rename in renames:
        if 1 <= rename.line <= len(lines):
            by_line.setdefault(rename.line - 1, []).append(rename)
    applied = []
    for index, found in by_line.items():
        lines[index], done = apply_renames(lines[index], found)
        applied += done
    return mark + line_end.join(lines), applied
