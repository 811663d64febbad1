"""`sync`: the exchange of a namespace's notes with another server, a shared folder or a git remote.

Each side gives and takes the notes as a file in the format of `export`.
"""

from __future__ import annotations

import itertools
import json
import re
import shutil
import socket
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...client import Client
from ...core import limits
from ...core.disk import replacing
from ...core.errors import GitError, InvalidInput
from ...core.progress import Progress, silent
from ...indexer.git.command import run_git
from ...indexer.git.objects import MEMORY_BRANCH, SYNC_EMAIL, object_format
from ...indexer.git.remotes import Remote

_MEMORY_REF = f"refs/heads/{MEMORY_BRANCH}"
_PUSH_ATTEMPTS = 3
_COUNTS = ("stored", "merged", "conflicts", "rejected", "erased", "redacted")
_SECRETS_NAMED = 10
_PUBLIC_ID = re.compile(r"[0-9a-z]{10}")
_ERASURES = ".erased"
_REDACTED = re.compile(rb'"action": ?"redacted"')
_ID = re.compile(rb'\W*"id": ?"(\w+)"')
_IDENTITY = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "Anchorline"), ("EMAIL", SYNC_EMAIL))
}


class Batch:
    """The notes and erasures that one side has of a namespace."""

    def __init__(self, files: list[Path]) -> None:
        self.files = files
        self.erasures: list[dict[str, Any]] = []
        self.secrets: dict[str, list[str]] = {}
        """The kinds of secret in each note that is left out for them."""
        self.problems: list[str] = []
        self.is_empty = not any(file.exists() and file.stat().st_size for file in files)

    def removed(self) -> set[str]:
        """Return the ids of the notes that were erased or redacted."""
        ids = {erasure["id"] for erasure in self.erasures}
        for path in self.files:
            with path.open("rb") as file:
                ids |= {named[1].decode() for line in file if _REDACTED.search(line) and (named := _ID.match(line))}
        return ids


class NamespaceCopy(Batch):
    """The batch that a server holds of a namespace at present."""

    def __init__(self, client: Client, namespace: str, path: Path) -> None:
        super().__init__([path])
        self.path, self.is_empty = path, True
        with path.open("w", encoding="ascii") as file:
            for row in client.rows("sync_export", namespace=namespace):
                if row["secrets"]:
                    self.secrets[row["id"]] = row["secrets"]
                    continue
                self.is_empty = False
                if row["note"]:
                    file.write(json.dumps(row["note"]) + "\n")
                elif row["erasure"]:
                    self.erasures.append(row["erasure"])


class SharedFolder:
    """A folder with a subfolder for each namespace. Each server writes only its own files there."""

    def __init__(self, root: Path, client: Client) -> None:
        self._root = root.resolve()
        server = client.url or f"{socket.gethostname()} {client.settings.home}"
        self._own = f"{sha256(server.encode(errors='replace')).hexdigest()[:12]}.jsonl"

    def read(self, namespace: str) -> Batch:
        """Read every server's files for a namespace, including our own, which restore the notes of a lost home."""
        found = sorted(file for file in self._folder(namespace).glob("*") if file.is_file() and not file.is_symlink())
        batch = Batch([file for file in found if file.suffix == ".jsonl" and not file.name.startswith(".")])
        for file in (file for file in found if file.suffix == _ERASURES and not file.name.startswith(".")):
            try:
                batch.erasures += [_erasure(**row) for row in json.loads(file.read_bytes())]
            except (ValueError, TypeError, RecursionError):
                batch.problems.append(f"Not received: {namespace}/{file.name} is not a list of erasures.")
        batch.is_empty = batch.is_empty and not batch.erasures
        return batch

    def put(self, namespace: str, snapshot: NamespaceCopy) -> int:
        """Write this server's files for a namespace, and return the number of notes in them."""
        target, notes = self._folder(namespace) / self._own, snapshot.path.read_bytes()
        erasures = json.dumps(snapshot.erasures).encode()
        for path, content, is_empty in (
            (target.with_suffix(_ERASURES), erasures, not snapshot.erasures),
            (target, notes, not notes),
        ):
            if is_empty and not path.exists():
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():
                path.unlink()
            with replacing(path) as file:
                file.write(content)
            # Others who share the folder must be able to read it.
            path.chmod(path.parent.stat().st_mode & 0o666)
        return notes.count(b"\n")

    def _folder(self, namespace: str) -> Path:
        folder = self._root / quote(namespace, safe="")
        if folder.resolve() != folder or folder == self._root or folder.name.startswith("."):
            raise InvalidInput(f"{folder} is a link, or no folder for a namespace.")
        return folder


class GitRemote:
    """A shared folder kept on a branch of its own, so the code's repository will do.

    Git uses the user's own credentials.
    """

    def __init__(self, url: str, clone: Path, progress: Progress = silent) -> None:
        self._remote = Remote(url, clone, progress, interactive=True)
        clone.mkdir()
        tips = {ref: target for target, ref in self._remote.list_refs("refs/heads/*")}
        self._init(object_format(next(iter(tips.values()), "")))
        if _MEMORY_REF in tips:
            self._fetch()
            self._git("reset", "--quiet", "--hard", "FETCH_HEAD")

    def publish(self) -> None:
        """Commit and push the folder's changes, merging in what others have pushed meanwhile."""
        self._git("add", "--all", "--force")
        if not self._git("status", "--porcelain"):
            return
        self._git("commit", "--quiet", "--message", "Sync notes")
        for attempts_left in reversed(range(_PUSH_ATTEMPTS)):
            try:
                self._remote.push(f"HEAD:{_MEMORY_REF}")
                return
            except GitError as error:
                # An empty remote shows which hash it uses only by refusing the other.
                if "hash algorithm" in error.message and self._hash_name == "sha1":
                    shutil.rmtree(self._remote.folder / ".git")
                    self._init("sha256")
                    self.publish()
                    return
                if not (attempts_left and self._remote.list_refs(_MEMORY_REF)):
                    raise
            # Someone else pushed first. Their files are not ours, so this merges cleanly.
            self._fetch()
            self._git("merge", "--quiet", "--no-edit", "--allow-unrelated-histories", "FETCH_HEAD")

    def _init(self, hash_name: str) -> None:
        self._hash_name = hash_name
        self._git("init", "--quiet", f"--initial-branch={MEMORY_BRANCH}", f"--object-format={hash_name}")

    def _fetch(self) -> None:
        self._remote.fetch([_MEMORY_REF], "--no-tags")

    def _git(self, *arguments: str) -> bytes:
        return run_git(self._remote.folder, arguments, environment=_IDENTITY, interactive=True)


def _erasure(
    id: str, author: str, at: str, versions: list[str], is_undo: bool = False, **later_fields: object
) -> dict[str, Any]:
    """Return a checked erasure. Raise TypeError for one that would make the server refuse the whole list."""
    fits = all(isinstance(text, str) and len(text) <= limits.NAME_CHARS for text in (id, author, at, *versions))
    if not (fits and _PUBLIC_ID.fullmatch(id) and isinstance(is_undo, bool)):
        raise TypeError
    return {"id": id, "author": author, "at": at, "versions": list(versions)[: limits.ERASED_EDITS], "is_undo": is_undo}


class Sync:
    """One sync. `report` says what it did."""

    def __init__(self, client: Client, other: Client | SharedFolder, scratch: Path, where: dict[str, Any]) -> None:
        """Prepare a sync. `where` names this checkout, by which the server finds the repository of anchored notes."""
        self._client, self._other, self._where = client, other, where
        self._paths = (scratch / f"{number}.jsonl" for number in itertools.count())
        self.report: dict[str, Any] = {"received": dict.fromkeys(_COUNTS, 0), "sent": dict.fromkeys(_COUNTS, 0)}
        self.report |= {"published": 0, "withheld": {}, "problems": [], "notices": []}
        self.report["awaiting_approval"] = {"received": [], "sent": []}

    def run(self, namespaces: Sequence[str], skip_secrets: bool) -> None:
        """Check every namespace for secrets, take in the other side's notes, then give it ours, with any conflicts."""
        client, other = self._client, self._other
        ours = {name: NamespaceCopy(client, name, next(self._paths)) for name in namespaces}
        theirs = {
            name: other.read(name) if isinstance(other, SharedFolder) else NamespaceCopy(other, name, next(self._paths))
            for name in namespaces
        }
        for name in namespaces:
            self.report["withheld"] |= _secrets_that_stay(ours[name], theirs[name])
            self.report["withheld"] |= _secrets_that_stay(theirs[name], ours[name])
        if (withheld := self.report["withheld"]) and not skip_secrets:
            named = "; ".join(f"{note} ({', '.join(kinds)})" for note, kinds in list(withheld.items())[:_SECRETS_NAMED])
            hint = "`anchorline redact` masks those in text, but not in anchored code. --skip-secrets syncs the rest."
            raise InvalidInput(f"Nothing was synced, because notes hold secrets: {named}.", hint)
        for name in namespaces:
            if ours[name].is_empty and theirs[name].is_empty:
                self.report["problems"].append(f"Neither side has a note in {name} that it could give.")
            self.report["problems"] += theirs[name].problems
            sender = "unverified" if isinstance(other, SharedFolder) else "server"
            self._import_batch("received", client, name, theirs[name], sender=sender, **self._where)
            merged = NamespaceCopy(client, name, next(self._paths))
            self.report["withheld"] |= merged.secrets
            if isinstance(other, SharedFolder):
                self.report["published"] += other.put(name, merged)
            else:
                erased_there = self.report["sent"]["erased"]
                self._import_batch("sent", other, name, merged, sender="server")
                # What came from there a moment ago may quote what has now been erased there.
                if self.report["sent"]["erased"] > erased_there and self.report["received"]["merged"]:
                    again = NamespaceCopy(other, name, next(self._paths))
                    self._import_batch("received", client, name, again, sender=sender, **self._where)
        self.report["problems"][:] = dict.fromkeys(self.report["problems"])

    def _import_batch(self, direction: str, client: Client, namespace: str, batch: Batch, **fields: Any) -> None:
        """Import a batch into `namespace`, whatever its files say."""
        counts, awaiting = self.report[direction], self.report["awaiting_approval"][direction]
        for file in (file for file in batch.files if file.stat().st_size):
            request = {"upload": client.upload(file.read_bytes()), "name": file.name, "namespace": namespace}
            imported = client.call("import_notes", **request, **fields)
            for outcome in _COUNTS:
                counts[outcome] += imported.get(outcome, 0)
            awaiting += imported["awaiting_approval"]
            self.report["notices"] += [f"{direction.title()}: {notice}" for notice in imported.get("notices", ())]
            self.report["problems"] += [
                f"Not {direction}: line {problem['line']} of {namespace}/{problem['file']}. {problem['reason']}"
                for problem in imported["problems"]
            ]
        # Erasures come last, as a file may hold their notes.
        for start in range(0, len(batch.erasures), limits.NOTES_AT_ONCE):
            erasures = batch.erasures[start : start + limits.NOTES_AT_ONCE]
            answer = client.call("sync_erase", namespace=namespace, erasures=erasures, **fields)
            counts["erased"] += len(answer["erased"])
            awaiting[:] = [note for note in (*awaiting, *answer["awaiting_approval"]) if note not in answer["erased"]]
        awaiting[:] = dict.fromkeys(awaiting)


def _secrets_that_stay(holder: Batch, other: Batch) -> dict[str, list[str]]:
    """Return the holder's notes with secrets, except those that the other side has erased or redacted."""
    removed = other.removed() if holder.secrets else set()
    return {note: kinds for note, kinds in holder.secrets.items() if note not in removed}
