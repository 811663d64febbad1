"""The files of `import` and `export` on the user's side: folders, Markdown and encryption."""

from __future__ import annotations

import getpass
import io
import json
import os
import re
import shutil
import sys
import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded
from ...core.import_files import NOT_MARKDOWN, OUTSIDE_CHATS, is_chat_export, is_markdown
from ...core.skipped import SkipLog
from ...indexer.git.checkout import find_checkout
from ...indexer.git.checkout_remotes import read_remotes
from .walking import visible_files

PASSPHRASE = "ANCHORLINE_PASSPHRASE"

_ENCRYPTED = b"age-encryption.org/v1\n"
_SLUG_CHARS = 50
_ZIP_YEARS = (315_532_800, 4_102_444_800)


def upload_content(path: Path) -> bytes | Path:
    """Return what to upload for `path`: the file decrypted, or as it is."""
    with path.open("rb") as file:
        start = file.read(len(_ENCRYPTED))
        if start != _ENCRYPTED and path.is_file():
            return path
        content = start + file.read(limits.UPLOAD_BYTES)
    return _decrypt(content, path.name) if start == _ENCRYPTED else content


def zip_folder(folder: Path, skipped: SkipLog) -> bytes:
    """Return an archive of a folder's Markdown, or of its conversations if it is an unpacked export of chats."""
    return _zip(_files_to_import(folder, skipped))


def location_of(path: Path) -> str:
    """Return a name for a file that is the same in every clone of its repository, or else its absolute path."""
    # A link to the file is not followed, because the user knows the file by the link's name.
    path = path.parent.resolve() / path.name
    if (checkout := find_checkout(path.parent)) is None:
        return _printable(path.as_posix())
    remotes = read_remotes(checkout)
    # The host is left out, because an alias or another port spells it differently.
    root = remotes[0].url.normal.partition("/")[2] if remotes else checkout.main_folder.as_posix()
    return _printable(f"{root}/{path.relative_to(checkout.root).as_posix()}")


def passphrase(*, new: bool) -> str:
    """Return the passphrase from the environment, or ask for it. A `new` one is asked for twice."""
    if given := os.environ.get(PASSPHRASE):
        return given
    if not sys.stdin.isatty():
        raise InvalidInput("A passphrase is needed, and there is no terminal to ask at.", f"Set {PASSPHRASE}.")
    if not (typed := getpass.getpass("Passphrase: ")):
        raise InvalidInput("The passphrase is empty.")
    if new and getpass.getpass("Once more: ") != typed:
        raise InvalidInput("The two passphrases differ.")
    return typed


def encrypt(content: bytes, secret: str) -> bytes:
    """Encrypt `content` in the format of age, so that `age --decrypt` opens it too."""
    return _age().passphrase.encrypt(content, secret)


def markdown_pages(rows: Iterable[bytes]) -> Iterator[tuple[str, bytes]]:
    """Yield each note's path and page. The front matter is YAML whose values are also JSON, one to a line."""
    for order, row in enumerate(rows, 1):
        note = json.loads(row) | {"order": order}
        text = note.pop("text")
        matter = "".join(f"{name}: {_inline(value)}\n" for name, value in note.items())
        name = "-".join(filter(None, [_slug(note.get("key") or text), note["id"]]))
        yield f"{_slug(note['namespace']) or 'notes'}/{name}.md", f"---\n{matter}---\n{text}\n".encode()


def write_folder(folder: Path, pages: Iterable[tuple[str, bytes]]) -> None:
    """Write the pages into a new or empty folder. After a failure, none of them is left."""
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise InvalidInput(f"{folder} is not an empty folder.", "Name a new one.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    parts: set[Path] = set()
    try:
        for name, page in pages:
            parts.add(part := (folder / name).parent)
            part.mkdir(exist_ok=True)
            (folder / name).write_bytes(page)
    except BaseException:
        # Half an export would pass for a whole one.
        for part in parts:
            shutil.rmtree(part, ignore_errors=True)
        raise


def zip_pages(pages: Iterable[tuple[str, bytes]]) -> bytes:
    return _zip((name, page, time.time()) for name, page in pages)


def _files_to_import(folder: Path, skipped: SkipLog) -> Iterator[tuple[str, bytes, float]]:
    paths, size = list(visible_files(folder, folder.parent, skipped, foreign="node_modules")), 0
    if any(is_chat_export(path.name) for path in folder.iterdir()):
        is_wanted, reason = is_chat_export, OUTSIDE_CHATS
    elif any(is_markdown(path.name) for path in paths):
        is_wanted, reason = is_markdown, NOT_MARKDOWN
    else:
        is_wanted, reason = _may_hold_chats, OUTSIDE_CHATS
    for path in paths:
        name = _printable(path.relative_to(folder.parent).as_posix())
        if not (is_wanted(name) and path.is_file()):
            skipped.add(reason, name)
        elif (size := size + path.stat().st_size) > limits.UPLOAD_BYTES:
            raise LimitExceeded(f"The files to import in {folder} are over {limits.UPLOAD_BYTES // limits.MIB} MiB.")
        else:
            yield name, path.read_bytes(), path.stat().st_mtime


def _may_hold_chats(name: str) -> bool:
    # A browser that unpacks a download leaves the archives inside it as they are.
    return is_chat_export(name) or name.lower().endswith(".zip")


def _zip(files: Iterable[tuple[str, bytes, float]]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, page, modified in files:
            moment = time.gmtime(min(max(modified, _ZIP_YEARS[0]), _ZIP_YEARS[1]))
            archive.writestr(zipfile.ZipInfo(name, moment[:6]), page)
    return content.getvalue()


def _decrypt(content: bytes, name: str) -> bytes:
    age = _age()
    try:
        return age.passphrase.decrypt(content, passphrase(new=False))
    except age.DecryptError:
        raise InvalidInput(f"{name} cannot be decrypted: the passphrase is wrong, or the file is damaged.") from None


def _age() -> Any:
    """Return the module `pyrage`, which ships no types."""
    import pyrage

    return pyrage


def _inline(value: object) -> str:
    written = json.dumps(value, ensure_ascii=False)
    return written if written.isprintable() else json.dumps(value)


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text[:_SLUG_CHARS].lower()).strip("-")
