"""The sides of a sync. Each gives and takes the notes of one namespace, as a file in the form of `export`."""

from __future__ import annotations

import json
import re
import shutil
import socket
from collections.abc import Collection, Iterable, Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ..client import Client
from ..core.errors import GitError, InvalidInput
from ..indexer.git.command import run_git
from .note_files import replacing

BRANCH = "anchorline-memory"

_PUSH_ATTEMPTS = 3
_LEADING_ID = re.compile(rb'\W*"id": ?"(\w+)"')
_IDENTITY = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Anchorline"), ("EMAIL", "anchorline@localhost"))
}


class Snapshot:
    """What a server holds of a namespace now."""

    def __init__(self, client: Client, namespace: str, path: Path) -> None:
        self.path = path
        self.erased: set[str] = set()
        self.secrets: dict[str, list[str]] = {}
        with path.open("w", encoding="ascii") as file:
            for row in client.rows("sync_export", namespace=namespace):
                if row["note"]:
                    file.write(json.dumps(row["note"]) + "\n")
                elif row["secrets"]:
                    self.secrets[row["id"]] = row["secrets"]
                else:
                    self.erased.add(row["id"])


def load(client: Client, namespace: str, path: Path, erased: Collection[str], **fields: Any) -> dict[str, Any]:
    """Imports the file, less the notes that this server has erased. Whatever it says, all goes into `namespace`."""
    with path.open("rb") as file:
        content = b"".join(_without(file, erased))
    if not content.strip():
        return {}
    request = {"upload": client.upload(content), "name": path.name, "namespace": namespace}
    return client.call("import_notes", **request, **fields)


class SharedFolder:
    """Each server writes one file of its own in each namespace's folder, so no two ever write the same file."""

    def __init__(self, root: Path, client: Client) -> None:
        self._root = root.resolve()
        server = client.url or f"{socket.gethostname()} {client.settings.home}"
        self._own = f"{sha256(server.encode(errors='replace')).hexdigest()[:12]}.jsonl"

    def files(self, namespace: str) -> list[Path]:
        """Its own too, which brings the notes back to a home that was lost."""
        return sorted(file for file in self._folder(namespace).glob("*.jsonl") if not file.is_symlink())

    def put(self, namespace: str, snapshot: Snapshot) -> int:
        """Gives the number of notes."""
        target = self._folder(namespace) / self._own
        if not (snapshot.path.stat().st_size or target.exists()):
            return 0
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_symlink():
            target.unlink()
        with replacing(target) as file, snapshot.path.open("rb") as source:
            shutil.copyfileobj(source, file)
        # Others who share the folder must be able to read it.
        target.chmod(target.parent.stat().st_mode & 0o666)
        with target.open("rb") as file:
            return sum(1 for _ in file)

    def _folder(self, namespace: str) -> Path:
        folder = self._root / quote(namespace, safe="")
        if folder.resolve() != folder or folder == self._root or folder.name.startswith("."):
            raise InvalidInput(f"{folder} is a link, or no folder for a namespace.")
        return folder


class GitRemote:
    """A shared folder on a branch of its own, so the code's repository will do. It uses the user's own credentials."""

    def __init__(self, url: str, clone: Path) -> None:
        self._url, self._clone = url, clone
        clone.mkdir()
        self._git("init", "--quiet", f"--initial-branch={BRANCH}")
        if self._git("ls-remote", "--", url, f"refs/heads/{BRANCH}"):
            self._fetch()
            self._git("reset", "--quiet", "--hard", "FETCH_HEAD")

    def publish(self) -> None:
        self._git("add", "--all", "--force")
        if not self._git("status", "--porcelain"):
            return
        self._git("commit", "--quiet", "--message", "Sync notes")
        for attempts_left in reversed(range(_PUSH_ATTEMPTS)):
            try:
                self._git("push", "--quiet", "--", self._url, f"HEAD:refs/heads/{BRANCH}")
                return
            except GitError:
                if not (attempts_left and self._git("ls-remote", "--", self._url, f"refs/heads/{BRANCH}")):
                    raise
            # Someone else pushed first. Their files are not ours, so this merges cleanly.
            self._fetch()
            self._git("merge", "--quiet", "--no-edit", "--allow-unrelated-histories", "FETCH_HEAD")

    def _fetch(self) -> None:
        self._git("fetch", "--quiet", "--no-tags", "--", self._url, f"refs/heads/{BRANCH}")

    def _git(self, *arguments: str) -> bytes:
        return run_git(self._clone, arguments, environment=_IDENTITY, interactive=True)


def _without(lines: Iterable[bytes], erased: Collection[str]) -> Iterator[bytes]:
    """A blank line stands in for each, so that problems keep their line numbers."""
    for line in lines:
        yield b"\n" if (named := _LEADING_ID.match(line)) and named[1].decode() in erased else line
