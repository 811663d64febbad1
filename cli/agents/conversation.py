"""What the hooks of one conversation remember: ids and paths, never a prompt or a note's text.

It is kept beside the agent and not by the server, so a note counts as shown only once it has really been printed.
"""

from __future__ import annotations

import fcntl
import json
import os
import time
from zlib import crc32

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any

_FOLDER = "conversations"
_KEPT_SECONDS = 30 * 86_400


class Conversation:
    """Hooks that run side by side take turns: each holds the file's lock until it closes it."""

    def __init__(self, home: str, name: str) -> None:
        self.started = False
        self.introduction_due = False
        self.recorded = False
        """Whether its run has been given a task."""
        self.prompts = 0
        self.shown: dict[str, list[str]] = {}
        """By listener."""
        self.checked: list[str] = []
        """Notes that the end of a turn has named."""
        self.baseline: dict[str, Any] | None = None
        self.edited: list[str] = []
        self.acted = False
        """Whether this turn has edited a file or run a command."""
        self.reminded = False
        self.misses = 0
        """How many hooks in a row got no answer."""
        self.missed_at = 0.0
        self._fields = list(vars(self))
        os.makedirs(home, 0o700, exist_ok=True)
        os.makedirs(folder := os.path.join(home, _FOLDER), 0o700, exist_ok=True)
        plain = "".join(char for char in name if char.isascii() and char.isalnum())[:64]
        self._file = os.open(f"{folder}/{plain}-{crc32(name.encode()):08x}.json", os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        try:
            saved = json.loads(os.read(self._file, os.fstat(self._file).st_size))
        except ValueError:
            saved = {}
        vars(self).update({name: saved[name] for name in self._fields if name in saved})

    def begin_turn(self) -> None:
        self.prompts += 1
        self.baseline, self.edited, self.acted, self.reminded = None, [], False, False

    def every_shown(self) -> list[str]:
        return list(dict.fromkeys(note for shown in self.shown.values() for note in shown))

    def save(self) -> None:
        content = json.dumps({name: getattr(self, name) for name in self._fields}).encode()
        os.pwrite(self._file, content.ljust(os.fstat(self._file).st_size), 0)

    def close(self) -> None:
        os.close(self._file)


def forget_old(home: str) -> None:
    for entry in os.scandir(os.path.join(home, _FOLDER)):
        if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
            os.unlink(entry.path)
