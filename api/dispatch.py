"""The one way into an operation, for HTTP and MCP alike."""

from __future__ import annotations

import errno
import logging
import re
from typing import Any

import msgspec

from ..core.errors import AnchorlineError, InvalidInput, Unavailable
from . import guard
from .service import Service
from .table import Operation, find_operation

_log = logging.getLogger(__name__)


class ErrorFields(msgspec.Struct):
    code: str
    message: str
    hint: str
    candidates: list[str]


class ErrorAnswer(msgspec.Struct):
    error: ErrorFields


def dispatch(service: Service, name: str, body: bytes) -> Any:
    """Checks a request in JSON and runs it. The answer is an iterator if the operation streams."""
    operation, request = find_operation(name), None
    try:
        guard.require_role(service, operation)
        request = _decoded(operation, body)
        answer = operation.function(service, guard.admitted(service, request))
    except Exception as error:
        guard.record_failure(service, operation, request, error)
        guard.hide_server_paths(service, error)
        raise
    guard.record_success(service, operation, request, answer)
    return answer


def _decoded(operation: Operation, body: bytes) -> msgspec.Struct:
    try:
        return msgspec.json.decode(body or b"{}", type=operation.request)
    except msgspec.ValidationError as error:
        raise InvalidInput(_in_words(str(error))) from None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise InvalidInput("The request is not valid JSON.") from None


def as_reported(error: Exception) -> AnchorlineError:
    """What a caller is told of any failure. The cause of an unforeseen one goes to the log alone."""
    if isinstance(error, AnchorlineError):
        return error
    _log.error("A request failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Unavailable("The server's disk is full.", "Free some space, and run the command again.")
    return AnchorlineError(
        f"Anchorline failed with an internal error ({type(error).__name__}).",
        "The details are in server.log in the server's home folder.",
    )


def error_fields(error: AnchorlineError) -> ErrorFields:
    return ErrorFields(error.code, error.message, error.hint, error.candidates)


def _in_words(problem: str) -> str:
    problem, _, field = problem.partition(" - at `$.")
    problem = re.sub(r"^Expected `str` of length <= (\d+)", r"it may hold at most \1 characters", problem)
    problem = problem[:1].lower() + problem[1:200]
    return f"The field `{field} is not valid: {problem}." if field else f"The request is not valid: {problem}."
