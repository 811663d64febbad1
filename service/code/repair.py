"""Looks for damage to derived data after a failure, and clears it away so that it is made again."""

from __future__ import annotations

import logging
import shutil
import time
from pathlib import Path

from ...core.errors import AnchorlineError, GitError, GitStalled
from ...memory.repositories import repositories
from ...memory.repositories.repositories import Repository
from ..home import Home

# A check reads the whole history, and callers can make git fail at will.
_TRUSTED_SECONDS = 60
_log = logging.getLogger(__name__)


class Repairer:
    """Get it with `home.shared(Mender)`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._trusted_until: dict[int, float] = {}
        self._discarded_at: dict[int, float] = {}

    def mend(self, error: Exception, repository: Repository | None, started: float) -> bool:
        """Whether the work, which began at the monotonic time `started`, is worth another try."""
        if isinstance(error, GitError) and not isinstance(error, GitStalled):
            owner = self._owner_of(error.folder)
            return owner is not None and self._mend_mirror(owner, error, started)
        if isinstance(error, AnchorlineError):
            return False
        if not (repository := repository or self._owner_of(getattr(error, "filename", None))):
            return False
        _log.warning("Checking the index after a failure: %r", error, extra={"repo": repository.name})
        self._home.forget_graphs(repository)
        return True

    def _mend_mirror(self, repository: Repository, error: GitError, started: float) -> bool:
        mirror = self._home.mirror(repository)
        if Path(error.folder) != mirror.folder:
            return False
        with self._home.lock(repository):
            if not mirror.exists() or self._discarded_at.get(repository.id, started) > started:
                return True
            if ".lock'" in error.message:
                mirror.drop_locks()
                return True
            if not error.names_damage:
                if time.monotonic() < self._trusted_until.get(repository.id, 0):
                    return False
                if mirror.is_sound():
                    self._trusted_until[repository.id] = time.monotonic() + _TRUSTED_SECONDS
                    return False
            _log.warning("The mirror is damaged, and is made again: %s", error, extra={"repo": repository.name})
            (mirror.folder / "HEAD").unlink(missing_ok=True)  # From here on it counts as missing.
            shutil.rmtree(mirror.folder, ignore_errors=True)
            self._discarded_at[repository.id] = time.monotonic()
            return True

    def _owner_of(self, path: object) -> Repository | None:
        known = repositories.every(self._home.database) if path else ()
        return next((one for one in known if Path(str(path)).is_relative_to(self._home.folder(one))), None)
