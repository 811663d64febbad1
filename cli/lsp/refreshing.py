"""Asking the server about the files of a checkout, again whenever its code changes."""

from __future__ import annotations

import re
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from ...anchors.documents.model import Drift
from ...anchors.documents.reading import is_document
from ...client import Client
from ...core import limits
from ...core.errors import AnchorlineError, NotFound
from ...indexer.git.checkout import Checkout, TreeWatcher, file_stamp
from ...indexer.text import clean_text
from ..output import Json
from ..output.notes import is_raised
from .positions import split_lines

_DEBOUNCE_SECONDS = 0.15
_POLL_SECONDS = 1.0
# Without inotify each poll runs `git status`, which may take only this share of the time.
_POLL_SHARE = 0.05
_RETRY_SECONDS = 10
# Other people's notes change with no sign in the checkout.
_FRESH_SECONDS = 30
# A repository with no more notes than this is asked once, and not for each open file.
_FEW_NOTES = 200


@dataclass(frozen=True)
class Snapshot:
    """What the server said of a file, with the saved lines that it was about."""

    path: str = ""
    lines: list[str] = field(default_factory=lambda: [""])
    notes: list[Json] = field(default_factory=list)
    findings: list[Drift] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    """What the findings may lack, as in a shallow clone."""


def read_lines(file: Path) -> list[str]:
    """Return a file's lines as the server reads them. One that cannot be read is empty."""
    try:
        return split_lines(clean_text(file.read_bytes()))
    except OSError:
        return [""]


def is_in(anchor: Json, path: str) -> bool:
    """Return whether an anchor is in a file, or was last seen there."""
    if anchor.get("repo"):  # Its path is another repository's.
        return False
    if symbol := anchor["symbol"]:
        return symbol["path"] == path
    return anchor["state"] != "pending" and (anchor["on"] == path or anchor["on"].startswith((f"{path}:", f"{path}#")))


def deciding_anchor(note: Json, anchor: Json) -> Json:
    """Return the anchor whose state shows at `anchor`: itself, unless only one in another repository is raised."""
    elsewhere = (other for other in note["anchors"] if other.get("repo") and is_raised(other))
    return anchor if is_raised(anchor) else next(elsewhere, anchor)


class Refresher(threading.Thread):
    """The thread that keeps one checkout's snapshots current.

    It watches the files itself, so that an idle editor neither keeps a server alive nor restarts a stopped one.
    """

    def __init__(
        self,
        checkout: Checkout,
        deliver: Callable[[Snapshot], object],
        complain: Callable[[str], object],
        announce_change: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__(daemon=True)
        self.checkout = checkout
        self.paths: frozenset[str] = frozenset()
        """The open files."""
        self.in_workspace = False
        """Whether the other files are wanted too."""
        self.siblings: list[Checkout] = []
        """The workspace's other checkouts, by whose edits a note's anchors in their repositories are judged."""
        self.has_notes_elsewhere = False
        """Whether one of its notes may have an anchor in another repository."""
        self._outdated: set[str] = set()
        self._deliver, self._complain, self._announce_change = deliver, complain, announce_change
        self._woken = threading.Event()
        self._refreshed_at = time.monotonic()

    @property
    def is_needed(self) -> bool:
        """Whether it has anything to watch. The thread ends when it has not."""
        return bool(self.paths) or self.in_workspace

    def client(self) -> Client:
        client = Client(self.checkout.root)
        client.kind = "cli"
        return client

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Run an operation about the checkout."""
        siblings = [{"checkout": str(other.root)} for other in self.siblings[: limits.FOLDER_CHECKOUTS]]
        client = self.client()
        return client.call(operation, **client.where(fields | {"siblings": siblings or None}))

    def wake(self) -> None:
        self._woken.set()

    def wake_if_old(self) -> None:
        if time.monotonic() > self._refreshed_at + _FRESH_SECONDS:
            self.wake()

    def run(self) -> None:
        known, pause, is_failing = None, _POLL_SECONDS, False
        with closing(TreeWatcher(self.checkout)) as watcher:
            while self.is_needed:
                is_woken = self._woken.wait(pause)
                if is_woken:
                    time.sleep(_DEBOUNCE_SECONDS)
                    self._woken.clear()
                paths, started, pause = self.paths, time.monotonic(), _RETRY_SECONDS
                try:
                    watcher.changed()
                    head = self.checkout.head()
                    stamps = {path: file_stamp(self.checkout.root / path) for path in (*watcher.paths, *paths)}
                    if known not in (None, (head, stamps)):
                        self._announce_change()
                    polling = time.monotonic() - started
                    if self.is_needed and head.commit and (is_woken or is_failing or (head, stamps) != known):
                        self._refreshed_at = started
                        for snapshot in self._snapshots(paths):
                            # If it was saved meanwhile, the answer may be about either text. The next poll asks again.
                            stamp = file_stamp(self.checkout.root / snapshot.path)
                            if stamp == stamps.get(snapshot.path, stamp):
                                self._deliver(snapshot)
                    known, pause, problem = (head, stamps), max(_POLL_SECONDS, polling / _POLL_SHARE), ""
                except (AnchorlineError, OSError) as error:
                    problem = f"{error} {getattr(error, 'hint', '')}".strip()
                if is_failing != bool(problem):
                    is_failing = bool(problem)
                    self._complain(problem)

    def _snapshots(self, paths: Collection[str]) -> Iterator[Snapshot]:
        """Yield each file's snapshot. Open code comes first, because a repository's first `drift` takes long."""
        drift = cache(lambda: self.call("drift"))

        @cache
        def findings() -> dict[str, list[Drift]]:
            by_path: dict[str, list[Drift]] = {}
            for finding in msgspec.convert(drift()["findings"], list[Drift]):
                by_path.setdefault(finding.path, []).append(finding)
            return by_path

        def snapshot(path: str, notes: list[Json]) -> Snapshot:
            found, notices = (findings().get(path, []), drift()["notices"]) if is_document(path) else ([], [])
            lines = read_lines(self.checkout.root / path) if notes or found else [""]
            return Snapshot(path, lines, notes, found, notices)

        page = self.call("note_list", limit=_FEW_NOTES)
        every = None if page["next_offset"] else page["notes"]
        self.has_notes_elsewhere = every is None or any(own.get("repo") for note in every for own in note["anchors"])
        for path in sorted(paths, key=is_document):
            yield snapshot(path, _notes_in(self, path, every))
        # If the user has opened or saved a file meanwhile, that comes first.
        if not self.in_workspace or self._woken.is_set():
            return
        if every is None:
            page = self.call("note_list", stale=True, limit=_FEW_NOTES)
        raised = _raised_by_file(page["notes"])
        outdated = {path for path in (*raised, *findings()) if (self.checkout.root / path).is_file()}
        for path in sorted((outdated | self._outdated).difference(paths)):
            yield snapshot(path, raised.get(path, [])) if path in outdated else Snapshot(path)
        self._outdated = outdated


def _raised_by_file(notes: list[Json]) -> dict[str, list[Json]]:
    raised: dict[str, list[Json]] = {}
    for note in notes:
        own = (anchor for anchor in note["anchors"] if not anchor.get("repo"))
        for path in {_file_of(anchor) for anchor in own if is_raised(deciding_anchor(note, anchor))}:
            raised.setdefault(path, []).append(note)
    return raised


def _file_of(anchor: Json) -> str:
    return anchor["symbol"]["path"] if anchor["symbol"] else re.split("[:#]", anchor["on"])[0]


def _notes_in(refresher: Refresher, path: str, every: list[Json] | None) -> list[Json]:
    """Return the notes on a file, the raised ones with their diffs. `every` is all the repository's, if known."""

    def listed(*, stale: bool) -> list[Json]:
        with suppress(NotFound):  # Git ignores the file, or it is not saved yet.
            return refresher.call("note_list", on=f"./{path}", stale=stale, limit=0)["notes"]
        return []

    def own(notes: list[Json]) -> dict[str, Json]:
        return {note["id"]: note for note in notes if any(is_in(anchor, path) for anchor in note["anchors"])}

    found = own(listed(stale=False) if every is None else every)
    shown = (deciding_anchor(note, own) for note in found.values() for own in note["anchors"] if is_in(own, path))
    if any(map(is_raised, shown)):
        found |= own(listed(stale=True))
    return list(found.values())
