"""The small files in the home in which hooks leave something for later hooks, or for the MCP server."""

from __future__ import annotations

import os
import time
from zlib import crc32

_CONVERSATIONS, _CALLS = "conversations", "calls"
# A call's file stays behind if the call is refused, or does not go over stdio.
_KEPT_SECONDS = {_CONVERSATIONS: 30 * 86_400, _CALLS: 86_400}


def open_conversation(home: str, conversation: str) -> int:
    """Return a descriptor of the file with a conversation's state, which is empty at first."""
    return _create(home, f"{home}/{_CONVERSATIONS}/{_file_name(conversation)}.json", os.O_RDWR)


def leave_folder(home: str, conversation: str, call_id: str, folder: str) -> None:
    """Record which folder the agent is in as it calls one of our tools."""
    path = f"{home}/{_CALLS}/{_file_name(call_id)}.{_file_name(conversation)}"
    with open(_create(home, path, os.O_WRONLY | os.O_TRUNC), "wb") as file:
        file.write(os.fsencode(folder))


def take_folder(home: str, conversation: str, call_id: str) -> str:
    """Return the folder that a hook left for this call, if one did, and forget it.

    The MCP server may know the conversation by an earlier id, so that only decides between calls with the same id.
    """
    prefix = f"{_file_name(call_id)}."
    try:
        names = [name for name in os.listdir(f"{home}/{_CALLS}") if name.startswith(prefix)]
        name = names[0] if len(names) == 1 else prefix + _file_name(conversation)
        with open(path := f"{home}/{_CALLS}/{name}", "rb") as file:
            os.unlink(path)
            return os.fsdecode(file.read())
    except OSError:
        return ""


def delete_old_files(home: str) -> None:
    from contextlib import suppress  # Slow to load.
    from glob import iglob

    for folder, seconds in _KEPT_SECONDS.items():
        for name in iglob("*", root_dir=f"{home}/{folder}"):
            with suppress(FileNotFoundError):
                if os.path.getmtime(path := f"{home}/{folder}/{name}") < time.time() - seconds:
                    os.unlink(path)


def _file_name(name: str) -> str:
    plain = "".join(char for char in name if char.isascii() and char.isalnum())[:64]
    return f"{plain}-{crc32(name.encode(errors='replace')):08x}"


def _create(home: str, path: str, flags: int) -> int:
    os.makedirs(home, 0o700, exist_ok=True)
    os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
    return os.open(path, flags | os.O_CREAT, 0o600)
