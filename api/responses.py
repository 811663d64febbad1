"""JSON responses, and the form in which errors reach a caller."""

from __future__ import annotations

import logging

from msgspec import Struct, json
from starlette.responses import Response

from ..core.disk import disk_full, says_disk_is_full
from ..core.errors import AnchorlineError, Busy, RateLimited, Unauthorized
from .advice import browser_hint

_log = logging.getLogger(__name__)


class ErrorFields(Struct):
    code: str
    message: str
    hint: str
    candidates: list[str]


class ErrorAnswer(Struct):
    error: ErrorFields


def json_response(value: object, status: int = 200) -> Response:
    return Response(json.encode(value), status, media_type="application/json")


def error_response(error: Exception, client: str = "") -> Response:
    reported = as_reported(error)
    response = json_response(ErrorAnswer(error_fields(reported, client)), reported.status)
    if isinstance(reported, Unauthorized):
        response.headers["www-authenticate"] = "Bearer"
    if isinstance(reported, (RateLimited, Busy)):
        response.headers["retry-after"] = str(reported.retry_after)
    return response


def as_reported(error: Exception) -> AnchorlineError:
    """Return the error that the caller is told of. The details of an unforeseen one go only to the log."""
    # The traceback leads to the future that holds the error. That cycle would keep the request's graph open.
    traceback, error.__traceback__ = error.__traceback__, None
    if isinstance(error, AnchorlineError):
        return error
    if says_disk_is_full(str(error)):
        return disk_full()
    _log.error("A request failed", exc_info=(type(error), error, traceback))
    return AnchorlineError(
        f"Anchorline failed with an internal error ({type(error).__name__}).",
        "The details are in server.log in the server's home folder.",
    )


def error_fields(error: AnchorlineError, client: str = "") -> ErrorFields:
    """Return an error's fields, with the hint that suits `client`."""
    hint = browser_hint(error) if client == "dashboard" else error.hint
    return ErrorFields(error.code, error.message, hint, error.candidates)
