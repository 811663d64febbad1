"""The checks of `doctor`."""

from __future__ import annotations

import importlib
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, NamedTuple

from ..client import Client
from ..core import limits
from ..core.errors import AnchorlineError
from ..indexer.git.checkout import find_checkout
from ..indexer.git.command import run_git
from ..memory.access import vault
from ..memory.db.backups import damage_in
from ..memory.db.database import FILE_NAME

# The first version that takes settings from the environment, which keeps credentials out of the process list.
_OLDEST_GIT = (2, 31)
_NATIVE_LIBRARIES = (
    "tree_sitter_language_pack",
    "anchorline.search.models",  # It loads ONNX Runtime, with its telemetry off.
    "clang.cindex",
    "cryptography.fernet",
    "argon2",
)
_LOW_DISK_BYTES = 1_024 * limits.MIB


class Diagnosis(NamedTuple):
    check: str
    state: Literal["ok", "warning", "problem"]
    detail: str
    hint: str = ""


def examine(client: Client, folder: str) -> Iterator[Diagnosis]:
    """Run every check. The server's comes first, because starting the server creates a new home."""
    home = Path(client.settings.home)
    checks: dict[str, Callable[[], Diagnosis]] = {
        "server": lambda: _server(client),
        "git": _git,
        "libraries": _libraries,
        "indexing": lambda: _indexing(home),
        "checkout": lambda: _checkout(home, folder),
        "home": lambda: _home(home),
        "database": lambda: _database(home),
        "secrets": lambda: _secrets(home),
    }
    for name, check in checks.items():
        try:
            yield check()
        except AnchorlineError as error:
            yield Diagnosis(name, "problem", error.message, error.hint)
        except (OSError, ImportError, sqlite3.Error) as error:
            yield Diagnosis(name, "problem", f"{error}.")


def _server(client: Client) -> Diagnosis:
    caller, url = client.whoami(), client.url
    detail = f"{url or 'The local server'} answers, and takes you for {caller['name']} ({caller['role']})."
    if url.startswith("http:") and not re.match(r"http://(localhost|127\.0\.0\.1|\[::1\])([:/]|$)", url):
        return Diagnosis("server", "warning", detail, "Your token travels unencrypted: use https.")
    return Diagnosis("server", "ok", detail)


def _git() -> Diagnosis:
    version = run_git(Path("/"), ["version"]).decode().strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Diagnosis("git", "problem", f"{version} is too old.", "Install {}.{} or later.".format(*_OLDEST_GIT))
    return Diagnosis("git", "ok", f"{version}.")


def _libraries() -> Diagnosis:
    from ..graph.store.database import load_library

    load_library()
    for name in _NATIVE_LIBRARIES:
        importlib.import_module(name)
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.executescript("CREATE TABLE t (x); INSERT INTO t VALUES (json(1)) RETURNING x")
    return Diagnosis("libraries", "ok", f"All load, and SQLite {sqlite3.sqlite_version} has what is needed.")


def _indexing(home: Path) -> Diagnosis:
    from .trial import try_indexing  # It needs the libraries, which may be what is broken.

    with _scratch(home) as scratch:
        try_indexing(Path(scratch))
    return Diagnosis("indexing", "ok", "A scratch repository was mirrored, parsed, linked, stored and asked about.")


def _checkout(home: Path, folder: str) -> Diagnosis:
    from .trial import try_checkout

    if (checkout := find_checkout(folder)) is None:
        return Diagnosis("checkout", "ok", "This folder is in none.")
    with _scratch(home) as scratch:
        return Diagnosis("checkout", "ok", try_checkout(checkout, Path(scratch)))


def _scratch(home: Path) -> TemporaryDirectory[str]:
    """Return a temporary folder, on the home's own disk if there is a home."""
    return TemporaryDirectory(prefix="doctor-", dir=home if home.is_dir() else None)


def _home(home: Path) -> Diagnosis:
    if not home.is_dir():
        return Diagnosis("home", "ok", f"{home} is made on first use.")
    free = shutil.disk_usage(home).free
    detail = f"{home}, with {free // limits.MIB:,} MiB free."
    if home.stat().st_mode & 0o077:
        return Diagnosis("home", "warning", detail, f"Other users can look into it: run `chmod 700 {home}`.")
    if free < _LOW_DISK_BYTES:
        return Diagnosis("home", "warning", detail, "Free some space; the folder derived/ can be deleted.")
    return Diagnosis("home", "ok", detail)


def _database(home: Path) -> Diagnosis:
    if not (file := home / FILE_NAME).exists():
        return Diagnosis("database", "ok", "There is none yet.")
    if damage := damage_in(file):
        return Diagnosis("database", "problem", f"{file} is damaged: {damage}.", "Run `anchorline restore FILE`.")
    return Diagnosis("database", "ok", f"{FILE_NAME} is sound.")


def _secrets(home: Path) -> Diagnosis:
    key = home / vault.KEY_FILE
    if not ((home / FILE_NAME).exists() and vault.check_key(home / FILE_NAME)):
        return Diagnosis("secrets", "ok", "None are stored.")
    if key.stat().st_mode & 0o077:
        return Diagnosis("secrets", "problem", f"Other users can read {key}.", f"Run `chmod 600 {key}`.")
    return Diagnosis("secrets", "ok", f"{key.name} opens the stored secrets.")
