"""Backing up what a home cannot rebuild into one archive, and restoring such an archive.

A restore is staged first. Whoever next holds the home's lock finishes it, so a crash at any point loses nothing.
"""

from __future__ import annotations

import gzip
import os
import shutil
import sqlite3
import tarfile
import tempfile
import time
import zlib
from contextlib import closing, suppress
from pathlib import Path
from sqlite3 import Row
from typing import NamedTuple

from ...core import settings
from ...core.disk import has_no_room, says_disk_is_full
from ...core.errors import Conflict, DiskFull, InvalidInput, NotFound, Unavailable
from ..access import accounts, audit
from ..access.accounts import EVERY_USER, OWNER_NAME, AccountKind
from ..access.caller import OWNER, Role
from ..access.vault import KEY_FILE
from ..notes import erasing, notes
from ..notes.notes import Actor, NamespaceMode
from .database import EACH, FILE_NAME, STAGED_RESTORE, Database, listed

_MEMBERS = (FILE_NAME, KEY_FILE, settings.FILE_NAME)
_PREVIOUS = "previous"


class BackupContents(NamedTuple):
    notes: int
    repositories: int
    has_key: bool


def write_backup(home: Path, archive: Path, *, with_key: bool) -> BackupContents:
    """Write an archive of the home. The database is copied as of one moment, while others go on writing."""
    if not (home / FILE_NAME).exists():
        raise NotFound(f"There is nothing to back up in {home}.", "Check ANCHORLINE_HOME.")
    if os.path.lexists(archive):
        raise Conflict(f"{archive} exists already.", "Choose another name.")
    if not archive.parent.is_dir():
        raise InvalidInput(f"There is no folder {archive.parent}.")
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=archive.parent) as scratch:
        copy, packed = Path(scratch, FILE_NAME), Path(scratch, "archive")
        try:
            with closing(sqlite3.connect(home / FILE_NAME, 30)) as live:
                # Unlike a copy of the pages, this leaves out what was deleted.
                live.execute("VACUUM INTO ?", (str(copy),))
        except sqlite3.DatabaseError as error:
            if says_disk_is_full(str(error)) or has_no_room(scratch):
                raise DiskFull(f"The disk has no room for {archive}.", "Choose another, or free some space.") from None
            raise Unavailable(f"The notes database cannot be copied: {error}.", "Run `anchorline doctor`.") from None
        copy.chmod(0o600)
        names = [settings.FILE_NAME, *([KEY_FILE] if with_key else [])]
        files = [copy, *(home / name for name in names if (home / name).exists())]
        with open(os.open(packed, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as stream:
            with tarfile.open(fileobj=stream, mode="w:gz", compresslevel=3, dereference=True) as tar:
                for file in files:
                    tar.add(file, file.name)
            stream.flush()
            os.fsync(stream.fileno())
        packed.rename(archive)
        return _contents(copy, has_key=home / KEY_FILE in files)


def stage_restore(home: Path, archive: Path) -> BackupContents:
    """Unpack and check an archive, ready for `finish_restore`. Nothing that is in use changes."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".restore-", dir=home) as scratch:
        (folder := Path(scratch, "staged")).mkdir(0o700)
        _unpack(archive, folder)
        if not (folder / FILE_NAME).exists() or damage_in(folder / FILE_NAME):
            raise InvalidInput(f"{archive} holds no sound Anchorline database.")
        with closing(Database(folder / FILE_NAME)) as database:
            audit.record(database, OWNER, "cli", "restore", audit.OK, {"name": archive.name})
        contents = _contents(folder / FILE_NAME, has_key=(folder / KEY_FILE).exists())
        if (home / STAGED_RESTORE).exists():
            raise Conflict("An earlier restore is not finished.", "Run `anchorline stop`, then any command.")
        folder.rename(home / STAGED_RESTORE)
        return contents


def finish_restore(home: Path) -> None:
    """Put a staged restore in place. The caller holds the home's lock, and every step is safe to repeat."""
    staged = home / STAGED_RESTORE
    previous = staged / _PREVIOUS
    previous.mkdir(0o700, exist_ok=True)
    if (staged / FILE_NAME).exists():
        with closing(Database(staged / FILE_NAME)) as database:
            _carry_over_revocations(home / FILE_NAME, database)
        # Derived data goes by a repository's number, which may mean another one in the backup.
        kept = {str(row[0]) for row in _repositories(home / FILE_NAME) & _repositories(staged / FILE_NAME)}
        for entry in (home / "derived").glob("*"):
            if entry.name not in kept:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        for name in (FILE_NAME, f"{FILE_NAME}-wal", f"{FILE_NAME}-shm"):
            _move(home / name, previous)
        _move(staged / FILE_NAME, home)
    if (staged / KEY_FILE).exists():
        _move(home / KEY_FILE, previous)
        _move(staged / KEY_FILE, home)
    if not (home / settings.FILE_NAME).exists():
        _move(staged / settings.FILE_NAME, home)
    if any(previous.iterdir()):
        previous.rename(tempfile.mkdtemp(prefix=time.strftime("before-restore-%Y%m%d-%H%M%S-"), dir=home))
    shutil.rmtree(staged)


def damage_in(database_file: Path) -> str:
    """Return what is wrong with a database file, or an empty string if it is sound."""
    try:
        with closing(sqlite3.connect(database_file, 30)) as connection:
            connection.execute("SELECT count(*) FROM notes")
            (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        return str(error)
    return "" if verdict == "ok" else " ".join(verdict.split())


def live_accounts(database_file: Path) -> tuple[list[str], list[str]]:
    """Return the names of the tokens that work, and of the users."""
    query = "SELECT name FROM accounts WHERE kind = ? AND ended_at IS NULL AND coalesce(expires_at > ?, 1)"
    with closing(sqlite3.connect(database_file, 30)) as connection:
        tokens, users = (
            [name for (name,) in connection.execute(f"{query} ORDER BY name", (kind, time.time()))]
            for kind in (AccountKind.TOKEN, AccountKind.USER)
        )
    return tokens, users


def _unpack(archive: Path, folder: Path) -> None:
    """Unpack the plain files with known names, so that no member can land outside `folder`."""
    with archive.open("rb") as stream:
        try:
            with tarfile.open(fileobj=stream, mode="r:gz") as tar:
                for member in tar:
                    if member.name in _MEMBERS and member.isfile() and (content := tar.extractfile(member)):
                        if member.size > shutil.disk_usage(folder).free:
                            raise Unavailable(f"There is not enough free disk space to unpack {archive}.")
                        with open(os.open(folder / member.name, os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
                            shutil.copyfileobj(content, file)
                            file.flush()
                            os.fsync(file.fileno())
                # The checksum is compared only at the end of the stream.
                while tar.fileobj.read(1 << 20):
                    pass
        except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
            raise InvalidInput(f"{archive} is damaged, or was not made by `anchorline backup`.") from None


def _contents(database_file: Path, *, has_key: bool) -> BackupContents:
    with closing(sqlite3.connect(database_file)) as connection:
        query = "SELECT (SELECT count(*) FROM notes), (SELECT count(*) FROM repositories)"
        return BackupContents(*connection.execute(query).fetchone(), has_key=has_key)


def _repositories(database_file: Path) -> set[tuple[int, str, str]]:
    if database_file.exists():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database_file)) as connection:
            return set(connection.execute("SELECT id, name, source FROM repositories"))
    return set()


def _move(file: Path, folder: Path) -> None:
    with suppress(FileNotFoundError):
        file.replace(folder / file.name)


def _carry_over_revocations(replaced: Path, restored: Database) -> None:
    """Keep a restore from giving back rights that were taken away since the backup. This is safe to repeat."""
    if not replaced.exists():
        return
    with restored.write() as connection:
        # An account's number can mean another one after an earlier restore.
        known = {(row["name"], row["created_at"]): row for row in connection.execute("SELECT * FROM accounts")}
        current = _salvaged_rows(replaced, "accounts") or ()
        pairs = [(row, known.get((row["name"], row["created_at"]))) for row in current]
        _keep_accounts_ended(restored, pairs)
        _keep_rights_narrowed(restored, replaced, [(now, then) for now, then in pairs if then])
        _keep_safeguards(restored, replaced)
        # The next `sync` would otherwise erase the restored notes again.
        for erasure in _salvaged_rows(replaced, "erasures") or ():
            if note := notes.with_id(restored, erasure["public_id"]):
                erasing.decline(restored, note.id, Actor(OWNER_NAME, "restore"), erasure["at"])


def _salvaged_rows(database_file: Path, table: str) -> list[Row] | None:
    """Return a table's rows, or None if they cannot be read. A damaged file stays as it is, for recovery."""
    try:
        with closing(sqlite3.connect(f"{database_file.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            connection.row_factory = Row
            return connection.execute(f"SELECT * FROM {table}").fetchall()
    except sqlite3.DatabaseError:
        return None


def _keep_accounts_ended(restored: Database, pairs: list[tuple[Row, Row | None]]) -> None:
    columns = ("kind", "name", "role", "created_at", "expires_at", "ended_at")
    for now, then in pairs:
        if now["ended_at"] and then:
            accounts.end(restored, then["id"])
        elif now["ended_at"]:
            # It is kept as ended, since a later backup that has it may be restored next.
            query = f"INSERT INTO accounts ({', '.join(columns)}) VALUES (?, ?, ?, ?, ?, ?)"
            restored.execute(query, *(now[column] for column in columns))


def _keep_rights_narrowed(restored: Database, replaced: Path, pairs: list[tuple[Row, Row]]) -> None:
    """Give each account today's password, and only the role, time, grants and sessions that both databases give."""
    # With no account in common, this is another home, whose grants say nothing of the backup's.
    numbers = {then["id"]: now["id"] for now, then in pairs} | ({EVERY_USER: EVERY_USER} if pairs else {})
    with restored.write() as connection:
        for now, then in pairs:
            role = min(Role(now["role"]), Role(then["role"]), key=lambda role: role.rank)
            expiry = min(filter(None, (now["expires_at"], then["expires_at"])), default=None)
            query = "UPDATE accounts SET role = ?, expires_at = ?, password = ? WHERE id = ? AND ended_at IS NULL"
            connection.execute(query, (role, expiry, now["password"], then["id"]))
        if (rows := _salvaged_rows(replaced, "grants")) is not None:
            kept = set(map(tuple, rows))
            for account, *grant in connection.execute("SELECT * FROM grants").fetchall():
                if account in numbers and (numbers[account], *grant) not in kept:
                    query = "DELETE FROM grants WHERE account = ? AND kind = ? AND pattern = ?"
                    connection.execute(query, (account, *grant))
        if (rows := _salvaged_rows(replaced, "passes")) is not None:
            kept = {row["digest"] for row in rows}
            for digest, account in connection.execute("SELECT digest, account FROM passes").fetchall():
                if (account is None or account in numbers) and digest not in kept:
                    connection.execute("DELETE FROM passes WHERE digest = ?", (digest,))


def _keep_safeguards(restored: Database, replaced: Path) -> None:
    """Give each namespace the stricter of its two modes, and keep today's patterns of secrets."""
    modes = list(NamespaceMode)
    with restored.write() as connection:
        for now in _salvaged_rows(replaced, "namespaces") or ():
            query = f"UPDATE namespaces SET mode = ? WHERE name = ? AND mode IN {EACH}"
            connection.execute(query, (now["mode"], now["name"], listed(modes[: modes.index(now["mode"])])))
        patterns = [(row["name"], row["pattern"]) for row in _salvaged_rows(replaced, "secret_patterns") or ()]
        connection.executemany("REPLACE INTO secret_patterns VALUES (?, ?)", patterns)
