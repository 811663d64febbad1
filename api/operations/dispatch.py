"""The one way into an operation, for HTTP and MCP alike."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...core import limits
from ...core.disk import disk_full, has_no_room, says_disk_is_full
from ...core.errors import (
    AnchorlineError,
    Forbidden,
    GitError,
    InvalidInput,
    NotFound,
    RateLimited,
    Unauthorized,
    Unavailable,
)
from ...core.waiting import waiting_at_most
from ...memory.access import accounts, audit
from ...memory.access.caller import NOBODY, Caller, NameSet, Role
from ...memory.masking import masking
from ...memory.notes.writing import Outcome
from ...memory.repositories import repositories
from ...service.code.repair import repair
from ...service.code.resolving import NoCode
from ...service.context import RequestContext
from ...service.rates import Repeated
from ...service.requests import Where
from .table import Operation, Permission, find_operation


def dispatch(context: RequestContext, name: str, body: bytes) -> Any:
    """Checks a request in JSON and runs it. The answer is an iterator if the operation streams."""
    operation, request = find_operation(name), None
    try:
        require_role(context, operation)
        request = _decoded(operation, body)
        acting = _acting_caller(context, operation, request)
        if acting is not context.caller:
            context = RequestContext(context.home, context.progress, context.client, acting)
        admitted = _admitted(context, request)
        with (
            context.home.in_flight.counted(admitted),
            waiting_at_most(limits.INDEX_WAIT_SECONDS if operation.patient else limits.WAIT_SECONDS),
            masking.collecting_notices() as told,
        ):
            answer = _run(context, operation, admitted)
    except Exception as error:
        with suppress(Unavailable):  # The first failure is the one to tell of.
            record_failure(context, operation, request, error)
        hide_server_paths(context, error)
        raise
    if told and not operation.read_only and hasattr(answer, "notices"):
        answer.notices = masking.capped_notices(told)
    record_success(context, operation, request, answer)
    return answer


def _run(context: RequestContext, operation: Operation, request: msgspec.Struct, may_retry: bool = True) -> Any:
    """After damage to derived data has been cleared away, it runs once more, unless that could save something twice."""
    started, writes = time.monotonic(), context.database.writes_of_thread()
    try:
        return operation.function(context, request)
    except Exception as error:
        is_refusal = isinstance(error, AnchorlineError) and not isinstance(error, (GitError, Unavailable))
        if not is_refusal and has_no_room(context.settings.home):
            raise disk_full() from error
        if is_refusal or not may_retry or says_disk_is_full(str(error)):
            raise
        if not repair(context.home, error, context.repository_in(request), started):
            raise
        is_repeatable = operation.read_only or operation.permission is Permission.INDEX
        if not is_repeatable and context.database.writes_of_thread() != writes:
            raise
    return _run(context, operation, request, may_retry=False)


def _decoded(operation: Operation, body: bytes) -> msgspec.Struct:
    try:
        return msgspec.json.decode(body or b"{}", type=operation.request)
    except msgspec.ValidationError as error:
        raise InvalidInput(_in_words(str(error))) from None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise InvalidInput("The request is not valid JSON.") from None


def _in_words(problem: str) -> str:
    problem, _, field = problem.partition(" - at `$.")
    problem = re.sub(r"^Expected `str` of length <= (\d+)", r"it may hold at most \1 characters", problem)
    problem = problem[:1].lower() + problem[1:200]
    return f"The field `{field} is not valid: {problem}." if field else f"The request is not valid: {problem}."


ROLE_FOR = {
    Permission.PUBLIC: Role.VIEWER,
    Permission.SIGNED_IN: Role.VIEWER,
    Permission.READ_CODE: Role.VIEWER,
    Permission.READ_NOTES: Role.VIEWER,
    Permission.WRITE_NOTES: Role.MEMBER,
    Permission.INDEX: Role.MEMBER,
    Permission.MAINTAIN: Role.MAINTAINER,
    Permission.ADMIN: Role.ADMIN,
}
_SERVER_PATHS = ("checkout", "git_index")
# No other field reaches the audit log, so neither does a note's text or a secret.
_ASKED = ("repo", "branch", "namespace", "id", "ids", "action", "name", "who", "role", "read", "write", "repos")
_ANSWERED = ("repo", "namespace", "id", "name")
_IDS_RECORDED = 100
_SEEING_ALL = ("whoami", "namespace_list", "export_notes")


def sign_in_needed() -> Unauthorized:
    return Unauthorized(
        "This server needs a valid token; one that was sent may have expired or been revoked.",
        "Set ANCHORLINE_TOKEN. `anchorline login NAME` gets a user's, and `anchorline token create` an agent's.",
    )


def require_role(context: RequestContext, operation: Operation) -> None:
    if context.caller == NOBODY and operation.permission is not Permission.PUBLIC:
        raise sign_in_needed()
    context.caller.require(ROLE_FOR[operation.permission], f"The operation {operation.name}")


def _admitted(context: RequestContext, request: Struct) -> Struct:
    """The request as the operation gets it."""
    if context.caller.is_admin:
        return request
    if name := getattr(request, "repo", ""):
        repositories.named(context.database, name)
    paths = {field: "" for field in _SERVER_PATHS if getattr(request, field, "")}
    # Beside these, a path is one on the client's own machine.
    if paths and not (isinstance(request, Where) and (request.sent or request.repo)):
        context.caller.require(Role.ADMIN, "Naming a path on the server")
    return replace(request, **paths) if paths else request


def _acting_caller(context: RequestContext, operation: Operation, request: Struct) -> Caller:
    """Return whose rights the operation has. An admin meets other people's personal notes only by naming them."""
    caller = context.caller
    named = getattr(request, "namespace", None) or ""
    is_general = not any(getattr(request, field, None) for field in ("id", "ids")) and (not named or "*" in named)
    is_search = operation.name == "dream" or (operation.read_only and operation.name not in _SEEING_ALL)
    if not (caller.is_admin and is_general and is_search):
        return caller
    # The home's owner and the owner's tokens see it whole, but no agent or model gets another's words.
    is_user = bool(caller.name and accounts.person_behind(context.database, caller.name))
    if not (is_user or operation.name in ("briefing", "ask")):
        return caller
    narrowed, patterns = accounts.without_others_personal(context.database), map(str.strip, named.split(","))
    return dataclasses.replace(narrowed, reads=narrowed.reads | NameSet.of(filter(None, patterns)))


def record_success(context: RequestContext, operation: Operation, request: Struct, answer: object) -> None:
    if not operation.read_only:
        about = _names(request, _ASKED) | _names(answer, _ANSWERED)
        outcome = Outcome.REJECTED if getattr(answer, "outcome", None) is Outcome.REJECTED else audit.OK
        audit.record(context.database, context.caller, context.client, operation.name, outcome, about)


def record_failure(context: RequestContext, operation: Operation, request: Struct | None, error: Exception) -> None:
    about = _names(request, _ASKED)
    if isinstance(error, Repeated) or (operation.read_only and not _is_refusal(context, about, error)):
        return
    # Nothing limits how many malformed requests a stranger sends.
    if context.caller == NOBODY and isinstance(error, InvalidInput):
        return
    # People type their password where the name belongs.
    if operation.permission is Permission.PUBLIC and not accounts.find(context.database, about.get("name", "")):
        about = {}
    code = error.code if isinstance(error, AnchorlineError) else AnchorlineError.code
    audit.record(context.database, context.caller, context.client, operation.name, code, about)


def hide_server_paths(context: RequestContext, error: Exception) -> None:
    if isinstance(error, (GitError, NoCode, Unavailable)) and not context.caller.is_admin:
        sources = [one.source for one in repositories.every(context.database) if os.path.isabs(one.source)]
        for path in (context.settings.home, *sources):
            error.message, error.hint = (text.replace(path, "…") for text in (error.message, error.hint))


def _is_refusal(context: RequestContext, about: dict[str, str], error: Exception) -> bool:
    caller = context.caller
    if isinstance(error, NotFound) and not caller.is_admin:
        reaches = (("repo", caller.repositories), ("namespace", caller.reads))
        return "id" in about or any(field in about and about[field] not in reach for field, reach in reaches)
    return isinstance(error, (Unauthorized, Forbidden, RateLimited))


def _names(source: object, fields: tuple[str, ...]) -> dict[str, str]:
    names = {}
    for field in fields:
        value = getattr(source, field, None)
        values = value[:_IDS_RECORDED] if isinstance(value, (list, tuple)) else [value]
        if texts := [str(one)[: limits.NAME_CHARS] for one in values if one and isinstance(one, (str, int))]:
            names[field] = " ".join(texts)
    return names
