"""The small files in the home in which hooks leave something for later hooks, or for the MCP server."""

from __future__ import annotations

import os
import time
from zlib import crc32

_FOLDER = "conversations"
_KEPT_SECONDS = 30 * 86_400


def open_conversation(home: str, conversation: str) -> int:
    """Return a descriptor of the file with a conversation's state, which is empty at first."""
    return _create(home, _path(home, conversation, "json"), os.O_RDWR)


def leave_folder(home: str, call_id: str, folder: str) -> None:
    """Record which folder the agent is in as it calls one of our tools."""
    with open(_create(home, _path(home, call_id, "call"), os.O_WRONLY | os.O_TRUNC), "wb") as file:
        file.write(os.fsencode(folder))


def take_folder(home: str, call_id: str) -> str:
    """Return the folder that a hook left for this call, if one did, and forget it."""
    try:
        with open(path := _path(home, call_id, "call"), "rb") as file:
            os.unlink(path)
            return os.fsdecode(file.read())
    except OSError:
        return ""


def delete_old_files(home: str) -> None:
    from contextlib import suppress  # Slow to load.

    for entry in os.scandir(os.path.join(home, _FOLDER)):
        with suppress(FileNotFoundError):
            if entry.stat().st_mtime < time.time() - _KEPT_SECONDS:
                os.unlink(entry.path)


def _path(home: str, name: str, suffix: str) -> str:
    plain = "".join(char for char in name if char.isascii() and char.isalnum())[:64]
    return f"{home}/{_FOLDER}/{plain}-{crc32(name.encode(errors='replace')):08x}.{suffix}"


def _create(home: str, path: str, flags: int) -> int:
    os.makedirs(home, 0o700, exist_ok=True)
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return os.open(path, flags | os.O_CREAT, 0o600)
