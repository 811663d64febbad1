"""Finding damage to derived data after a failure, and clearing it away so that it is made again."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from ...core.errors import AnchorlineError, GitError, GitStalled
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..home import Home

# A check reads the whole history, and callers can make git fail at will.
_TRUSTED_SECONDS = 60
_log = logging.getLogger(__name__)


def repair(home: Home, error: Exception, started: float, suspect: Callable[[], Repository | None]) -> bool:
    """Clear away damage that may have caused `error`, and return whether the work is worth another try.

    `started` is the monotonic time at which the work began. `suspect` is asked for the work's repository only if
    the error is not git's, since finding it may make a deleted mirror again.
    """
    if isinstance(error, GitError) and not isinstance(error, GitStalled):
        owner = _owner_of(home, error.folder)
        return owner is not None and _repair_mirror(home, owner, error, started)
    if isinstance(error, AnchorlineError):
        return False
    if not (repository := suspect() or _owner_of(home, getattr(error, "filename", None))):
        return False
    _log.warning("Checking the index after a failure: %r", error, extra={"repo": repository.name})
    home.state(repository).graphs = None
    return True


def _repair_mirror(home: Home, repository: Repository, error: GitError, started: float) -> bool:
    mirror, state = home.mirror(repository), home.state(repository)
    if Path(error.folder) != mirror.folder:
        return False
    with home.lock(repository):
        if not mirror.exists() or state.mirror_discarded_at > started:
            return True
        if ".lock'" in error.message:
            mirror.drop_locks()
            return True
        if not error.names_damage:
            if time.monotonic() - state.mirror_checked_at < _TRUSTED_SECONDS:
                return False
            if mirror.is_sound():
                state.mirror_checked_at = time.monotonic()
                return False
        _log.warning("The mirror is damaged, and is made again: %s", error, extra={"repo": repository.name})
        (mirror.folder / "HEAD").unlink(missing_ok=True)  # From here on it counts as missing.
        shutil.rmtree(mirror.folder, ignore_errors=True)
        state.mirror_discarded_at = time.monotonic()
        return True


def _owner_of(home: Home, path: object) -> Repository | None:
    """Return the repository whose derived data holds `path`."""
    known = repositories.every(home.database) if path else ()
    return next((repository for repository in known if Path(str(path)).is_relative_to(home.folder(repository))), None)
