"""Errors that users are meant to see. Each holds one sentence that names the cause, and often what to do next."""

from __future__ import annotations

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Sequence


class AnchorlineError(Exception):
    """The base of all these errors. `code` names its kind in JSON, and `status` is its HTTP status.

    `message` suits every client, so advice that names a command or an option belongs in `hint`. The dashboard leaves
    such sentences out, or shows `browser_hint` in place of the whole hint.
    """

    code = "error"
    status = 500

    def __init__(self, message: str, hint: str = "", candidates: Sequence[str] = (), *, browser_hint: str = "") -> None:
        super().__init__(message, hint, candidates)
        self.message = message
        self.hint = hint
        self.browser_hint = browser_hint
        self.candidates = list(candidates)

    def __str__(self) -> str:
        return self.message


class InvalidInput(AnchorlineError):
    code = "invalid_input"
    status = 400


class Unauthorized(AnchorlineError):
    code = "unauthorized"
    status = 401


class Forbidden(AnchorlineError):
    code = "forbidden"
    status = 403


class NotFound(AnchorlineError):
    """A name that matches nothing. `candidates` holds similar names."""

    code = "not_found"
    status = 404


class Ambiguous(AnchorlineError):
    """A name that matches several things. `candidates` holds one unambiguous spelling for each."""

    code = "ambiguous"
    status = 409


class Conflict(AnchorlineError):
    code = "conflict"
    status = 409


class MissingCommits(AnchorlineError):
    """A request about commits that the server lacks. `candidates` holds some commits that it has."""

    code = "missing_commits"
    status = 409


class LimitExceeded(AnchorlineError):
    code = "limit_exceeded"
    status = 413


class GitError(AnchorlineError):
    code = "git_failed"
    status = 422
    folder = ""
    """The folder in which git ran."""
    names_damage = False
    """Whether git said that an object in that folder is corrupt."""


class GitStalled(GitError):
    """A git command that ran out of time or was killed, which says nothing about the repository."""


class RateLimited(AnchorlineError):
    code = "rate_limited"
    status = 429
    retry_after = 1
    """The seconds to wait before trying again."""


class Unavailable(AnchorlineError):
    code = "unavailable"
    status = 503


class DiskFull(Unavailable):
    pass


class Busy(Unavailable):
    """A request that other work kept waiting too long. It may be sent again."""

    retry_after = 5
    """The seconds to wait before trying again."""
