"""Finding the checkouts that a folder holds, within limits that keep a stray command from walking a whole disk."""

from __future__ import annotations

import os
import stat
from itertools import islice

from ..core import limits
from ..core.errors import LimitExceeded

_SKIPPED = ("node_modules", "venv", "site-packages", "__pycache__")


def checkouts_in(folder: str) -> list[str]:
    """Return the sorted paths, from `folder`, of the checkouts one or two levels below it. Raise past a limit.

    A checkout that symbolic links also lead to is listed once, by its own path if that is in the folder. The root,
    the user's home and temporary folders hold unrelated things, so they are never searched.
    """
    folder = os.path.realpath(folder)
    wide = {_identity(path) for path in ("/", os.path.expanduser("~"), os.environ.get("TMPDIR") or "/tmp")}
    if not _is_searched(folder, wide):
        return []
    found: list[str] = []
    level, room = [""], limits.FOLDER_ENTRIES
    for _ in range(limits.FOLDER_DEPTH):
        parents, level = level, []
        for parent in parents:
            names = _names_in(os.path.join(folder, parent), room + 1)
            if (room := room - len(names)) < 0:
                raise LimitExceeded(
                    f"It has over {limits.FOLDER_ENTRIES:,} entries, so it is not searched for checkouts."
                )
            for path in (os.path.join(parent, name) for name in names if _may_hold_code(name)):
                full = os.path.join(folder, path)
                if _is_searched(full, wide):
                    (found if os.path.lexists(f"{full}/.git") else level).append(path)
    by_target: dict[str, str] = {}
    for path in sorted(found):
        target = os.path.realpath(full := os.path.join(folder, path))
        if target == full or target not in by_target:
            by_target[target] = path
    if len(by_target) > limits.FOLDER_CHECKOUTS:
        raise LimitExceeded(f"It holds over {limits.FOLDER_CHECKOUTS} checkouts, too many to take together.")
    return sorted(by_target.values())


def several_in(folder: str) -> list[str]:
    """Return the checkouts of a folder that is outside any, if they are several and within the limits."""
    try:
        found = checkouts_in(folder)
    except LimitExceeded:
        return []
    return found if len(found) > 1 else []


def _is_searched(path: str, wide: set[tuple[int, int] | None]) -> bool:
    """Return whether a path is a folder, and neither one of the `wide` ones nor one that all users write to."""
    try:
        status = os.stat(path)
    except OSError:
        return False
    is_private_folder = stat.S_ISDIR(status.st_mode) and not status.st_mode & stat.S_ISVTX
    return is_private_folder and (status.st_dev, status.st_ino) not in wide


def _identity(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _may_hold_code(name: str) -> bool:
    # A name that is not valid UTF-8 is not printable, and could not be sent.
    return not name.startswith(".") and name not in _SKIPPED and name.isprintable()


def _names_in(folder: str, most: int) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in islice(entries, most)]
    except OSError:
        return []
