"""The one way into an operation, for HTTP and MCP alike."""

from __future__ import annotations

import logging
import re
import time
from contextlib import suppress
from typing import Any

import msgspec

from ..core import limits
from ..core.disk import disk_full, has_no_room, says_disk_is_full
from ..core.errors import AnchorlineError, GitError, InvalidInput, Unavailable
from ..core.waiting import waiting_at_most
from ..memory import notices
from ..worker.mending import Mender
from . import guard
from .admission import InFlight
from .service import Service
from .table import Operation, Permission, find_operation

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
        acting = guard.acting(service, operation, request)
        if acting is not service.caller:
            service = Service(service.workspace, service.progress, service.client, acting)
        admitted = guard.admitted(service, request)
        patience = limits.INDEX_WAIT_SECONDS if name in ("index", "add_repository") else limits.WAIT_SECONDS
        with (
            service.workspace.shared(InFlight).counted(admitted),
            waiting_at_most(patience),
            notices.collecting() as told,
        ):
            answer = _run(service, operation, admitted)
    except Exception as error:
        with suppress(Unavailable):  # The first failure is the one to tell of.
            guard.record_failure(service, operation, request, error)
        guard.hide_server_paths(service, error)
        raise
    if told and not operation.read_only and hasattr(answer, "notices"):
        answer.notices = notices.capped(told)
    guard.record_success(service, operation, request, answer)
    return answer


def _run(service: Service, operation: Operation, request: msgspec.Struct, may_retry: bool = True) -> Any:
    """After damage to derived data has been cleared away, it runs once more, unless that could save something twice."""
    started, writes = time.monotonic(), service.database.writes_of_thread()
    try:
        return operation.function(service, request)
    except Exception as error:
        is_refusal = isinstance(error, AnchorlineError) and not isinstance(error, (GitError, Unavailable))
        if not is_refusal and has_no_room(service.settings.home):
            raise disk_full() from error
        if is_refusal or not may_retry or says_disk_is_full(str(error)):
            raise
        if not service.workspace.shared(Mender).mend(error, service.placed, started):
            raise
        is_repeatable = operation.read_only or operation.permission is Permission.INDEX
        if not is_repeatable and service.database.writes_of_thread() != writes:
            raise
    return _run(service, operation, request, may_retry=False)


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
    if says_disk_is_full(str(error)):
        return disk_full()
    _log.error("A request failed", exc_info=error)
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
