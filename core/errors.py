"""Errors that users are meant to see. Each holds one sentence that names the cause, and often what to do next."""

from __future__ import annotations

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Sequence


class AnchorlineError(Exception):
    code = "error"
    status = 500

    def __init__(self, message: str, hint: str = "", candidates: Sequence[str] = ()) -> None:
        super().__init__(message, hint, candidates)
        self.message = message
        self.hint = hint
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
    """`candidates` holds near names."""

    code = "not_found"
    status = 404


class Ambiguous(AnchorlineError):
    """`candidates` holds one unambiguous spelling for each match."""

    code = "ambiguous"
    status = 409


class Conflict(AnchorlineError):
    code = "conflict"
    status = 409


class MissingCommits(AnchorlineError):
    """The server lacks commits of the client's checkout. `candidates` holds some that it has."""

    code = "missing_commits"
    status = 409


class LimitExceeded(AnchorlineError):
    code = "limit_exceeded"
    status = 413


class GitError(AnchorlineError):
    code = "git_failed"
    status = 422
    folder = ""
    """Where git ran."""
    names_damage = False
    """Whether git said that an object in that folder is corrupt."""


class GitStalled(GitError):
    """Git ran out of time or was killed, which says nothing about the repository."""


class RateLimited(AnchorlineError):
    code = "rate_limited"
    status = 429
    retry_after = 1
    """Seconds."""


class Unavailable(AnchorlineError):
    code = "unavailable"
    status = 503


class DiskFull(Unavailable):
    pass


class Busy(Unavailable):
    """Other work is in the way, and the request may be sent again."""

    retry_after = 5
    """Seconds."""
