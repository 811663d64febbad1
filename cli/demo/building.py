"""Building and removing the demo, through git and the same operations as every client."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...client import Client
from ...core.errors import Conflict, GitError, InvalidInput
from . import shop

NAME = "anchorline-demo"
_AUTHOR = "demo"
# With the same first commit, a demo that is built again is the same repository, and keeps its name.
_FIRST_DATE = "2026-01-01T12:00:00Z"


def build(client: Client) -> dict[str, Any]:
    """Build the demo, and return its folder and notes. One that exists already is left as its user has made it."""
    folder = _folder(client)
    finished = folder / ".git" / "demo-finished"
    fresh = not finished.exists()
    if fresh:
        remove(client)
        _write_history(client, folder)
        finished.touch()
    notes = client.call("note_list", checkout=str(folder), namespace=NAME, limit=0)["notes"]
    flagged = client.call("note_list", checkout=str(folder), namespace=NAME, stale=True, limit=0)["notes"]
    return {"folder": str(folder), "built": fresh, "notes": notes, "flagged": flagged}


def remove(client: Client) -> bool:
    """Erase the demo's notes and delete its repository. Return whether there was a demo."""
    folder = _folder(client)
    if not folder.exists():
        return False
    if any(namespace["name"] == NAME for namespace in client.call("namespace_list")["namespaces"]):
        for retired in (False, True):
            if found := client.call("note_list", namespace=NAME, retired=retired, limit=0)["notes"]:
                client.call("note_erase", ids=[note["id"] for note in found])
    for repository in client.call("list_repositories")["repositories"]:
        if repository["source"] == str(folder):
            client.call("remove_repository", repo=repository["name"])
    shutil.rmtree(folder)
    return True


def _folder(client: Client) -> Path:
    if client.url:
        raise InvalidInput("The demo is for your own machine, not for a team's server.", "Unset ANCHORLINE_URL.")
    return Path(client.settings.home).resolve() / "demo" / NAME


def _write_history(client: Client, folder: Path) -> None:
    def call(operation: str, **fields: Any) -> Any:
        return client.call(operation, checkout=str(folder), **fields)

    def note(text: str, **fields: Any) -> None:
        call("note_add", text=text, namespace=NAME, author=_AUTHOR, auto_anchor=False, **fields)

    # Removing the demo erases its namespace, so that must be its own.
    if any(space["notes"] and space["name"] == NAME for space in client.call("namespace_list")["namespaces"]):
        raise Conflict(f"The namespace {NAME} already holds notes that are not the demo's.")
    folder.mkdir(parents=True)
    _git(folder, "init", "--initial-branch=main", "--template=")
    _commit(folder, "Open the shop", shop.FIRST_FILES, _FIRST_DATE)
    call("index", precise=False)
    for text in (shop.UNANCHORED, *shop.CONFLICTING):
        note(text)
    note(shop.TASK, kind="task", task_state="open")
    for symbol, text in shop.NOTES.items():
        note(text, on=[symbol])
    for subject, files in shop.COMMITS.items():
        _commit(folder, subject, files)
    call("index", precise=False)
    _git(folder, "checkout", "-b", shop.BRANCH)
    _commit(folder, "Accept gift cards", shop.BRANCH_FILES)
    call("index", precise=False)
    note(shop.BRANCH_NOTE[1], on=[shop.BRANCH_NOTE[0]])
    _git(folder, "checkout", "main")


def _commit(folder: Path, subject: str, files: Mapping[str, str], date: str = "") -> None:
    for path, content in files.items():
        file = folder / path
        file.parent.mkdir(exist_ok=True)
        file.write_text(content, encoding="utf-8")
    _git(folder, "add", "--all")
    _git(folder, "commit", "--message", subject, date=date)


def _git(folder: Path, *arguments: str, date: str = "") -> None:
    """Run git without the user's name, hooks and signing keys."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    environment |= {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date} if date else {}
    command = ["git", "-c", f"user.name={_AUTHOR}", "-c", "user.email=demo@example.invalid", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise GitError(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
