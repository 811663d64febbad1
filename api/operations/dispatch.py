"""The way into an operation for HTTP, MCP and the dashboard: decoding, access checks and the audit log."""

from __future__ import annotations

import dataclasses
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from copy import copy
from difflib import get_close_matches
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...core import limits
from ...core.disk import disk_full, has_no_room, says_disk_is_full
from ...core.errors import (
    AnchorlineError,
    Busy,
    GitError,
    InvalidInput,
    NotFound,
    Unauthorized,
    Unavailable,
)
from ...core.waiting import waiting_at_most
from ...memory.access import accounts
from ...memory.access.caller import NOBODY, Caller, NameSet, Role
from ...memory.masking import masking
from ...memory.repositories import repositories
from ...service.code.repair import repair
from ...service.code.resolving import NoCode
from ...service.context import RequestContext
from ...service.folder.members import Folder, members_of
from ...service.home import Home
from ...service.requests import Where
from .auditing import record_failure, record_success
from .table import ROLE_FOR, HideFrom, Operation, Permission, operations

_OPERATIONS = operations()
_SERVER_PATHS = ("checkout", "git_index")


def dispatch(context: RequestContext, name: str, body: bytes) -> Any:
    """Check the JSON request in `body`, and run the operation `name`. Return an iterator if the operation streams."""
    operation, request = _OPERATIONS.get(name), None
    if operation is None:
        raise NotFound(f"There is no operation called {name[:100]!r}.", "", get_close_matches(name[:100], _OPERATIONS))
    try:
        _require_role(context, operation)
        request = _decode(operation, body)
        acting = _acting_caller(context, operation, request)
        if acting is not context.caller:
            context = RequestContext(context.home, context.progress, context.client, acting)
        checked = _check_access(context, request)
        with (
            _counted(context.home, checked),
            waiting_at_most(limits.INDEX_WAIT_SECONDS if operation.waits_long else limits.WAIT_SECONDS),
            nullcontext() if operation.read_only else masking.collecting_notices() as notices,
        ):
            answer = _answer(context, operation, checked, getattr(request, "checkout", ""))
    except Exception as error:
        with suppress(Unavailable):  # The first failure is the one to report.
            record_failure(context, operation, request, error)
        _hide_server_paths(context, error)
        raise
    if notices and hasattr(answer, "notices"):
        answer.notices = [*masking.capped_notices(notices), *(answer.notices or ())]
    record_success(context, operation, request, answer)
    return answer


@contextmanager
def _counted(home: Home, request: Struct) -> Iterator[None]:
    """Count the request against the repository, URL or checkout that it names, so that none takes every thread."""
    sent = getattr(request, "sent", None)
    names = (getattr(request, "repo", ""), getattr(request, "url", ""), sent and sent.remote)
    key = next(filter(None, names), getattr(request, "checkout", ""))
    with home.in_flight_lock:
        if key and home.in_flight[key] >= limits.REPOSITORY_REQUESTS:
            message = f"{limits.REPOSITORY_REQUESTS} requests about this repository are under way already."
            raise Busy(message, "Try again in a moment.")
        home.in_flight[key] += 1
    try:
        yield
    finally:
        with home.in_flight_lock:
            home.in_flight -= Counter([key])


def _answer(context: RequestContext, operation: Operation, request: Struct, path: str) -> Any:
    """Run the operation on the code that the request names. In a folder of checkouts at `path`, that may be several."""
    members = members_of(request) if isinstance(request, Where) else []
    if not (members and isinstance(request, Where)):
        return _run(context, operation, operation.function, request)
    from ...service.folder.routes import answer_in  # A single checkout does without it.

    context = copy(context)
    context.folder = Folder(path, members, context.known_repository)
    run = partial(_run, context, operation)
    return answer_in(context, context.folder, operation.name, request, operation.function, run)


def _run(
    context: RequestContext, operation: Operation, function: Callable[..., Any], request: Struct, may_retry: bool = True
) -> Any:
    """Call `function`. If it meets damaged derived data, repair that and retry, unless it could then save twice."""
    started, writes = time.monotonic(), context.database.writes_of_thread()
    try:
        return function(context, request)
    except Exception as error:
        is_refusal = isinstance(error, AnchorlineError) and not isinstance(error, (GitError, Unavailable))
        if not is_refusal and has_no_room(context.settings.home):
            raise disk_full() from error
        if is_refusal or not may_retry or says_disk_is_full(str(error)):
            raise
        if not repair(context.home, error, started, lambda: context.repository_in(request)):
            raise
        is_repeatable = operation.read_only or operation.permission is Permission.INDEX
        if not is_repeatable and context.database.writes_of_thread() != writes:
            raise
    return _run(context, operation, function, request, may_retry=False)


def _decode(operation: Operation, body: bytes) -> Struct:
    try:
        return msgspec.json.decode(body or b"{}", type=operation.request)
    except msgspec.ValidationError as error:
        raise InvalidInput(_explain(str(error))) from None
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        raise InvalidInput("The request is not valid JSON.") from None


def _explain(problem: str) -> str:
    """Turn msgspec's validation message into a sentence for users."""
    problem, _, field = problem.partition(" - at `$.")
    problem = re.sub(r"^Expected `str` of length <= (\d+)", r"it may hold at most \1 characters", problem)
    problem = problem[:1].lower() + problem[1:200]
    return f"The field `{field} is not valid: {problem}." if field else f"The request is not valid: {problem}."


def sign_in_needed() -> Unauthorized:
    return Unauthorized(
        "This server needs a valid token; one that was sent may have expired or been revoked.",
        "Set ANCHORLINE_TOKEN. `anchorline login NAME` gets a user's, and `anchorline token create` an agent's.",
    )


def _require_role(context: RequestContext, operation: Operation) -> None:
    if context.caller == NOBODY and operation.permission is not Permission.PUBLIC:
        raise sign_in_needed()
    context.caller.require(ROLE_FOR[operation.permission], f"The operation {operation.name}")


def _check_access(context: RequestContext, request: Struct) -> Struct:
    """Check the repository and the paths that the request names, and return it as the operation may have it."""
    if context.caller.is_admin:
        return request
    if name := getattr(request, "repo", ""):
        repositories.named(context.database, name)
    paths = {field: "" for field in _SERVER_PATHS if getattr(request, field, "")}
    # With `sent`, `checkouts` or `repo`, a path is on the client's own machine, and is ignored.
    if paths and not (isinstance(request, Where) and (request.sent or request.checkouts or request.repo)):
        context.caller.require(Role.ADMIN, "Naming a path on the server")
    return replace(request, **paths) if paths else request


def _acting_caller(context: RequestContext, operation: Operation, request: Struct) -> Caller:
    """Return the caller whose rights the operation gets: for an admin, without other people's personal notes."""
    caller = context.caller
    hide_from = operation.hide_personal or (HideFrom.USERS if operation.read_only else HideFrom.NONE)
    named = getattr(request, "namespace", None) or ""
    is_specific = getattr(request, "id", None) or getattr(request, "ids", None) or (named and "*" not in named)
    if not caller.is_admin or is_specific or hide_from is HideFrom.NONE:
        return caller
    if hide_from is HideFrom.USERS and not (caller.name and accounts.person_behind(context.database, caller.name)):
        return caller
    narrowed, patterns = accounts.without_others_personal(context.database), map(str.strip, named.split(","))
    return dataclasses.replace(narrowed, reads=narrowed.reads | NameSet.of(filter(None, patterns)))


def _hide_server_paths(context: RequestContext, error: Exception) -> None:
    """Take the server's own paths out of an error, unless the caller is an admin."""
    if isinstance(error, (GitError, NoCode, Unavailable)) and not context.caller.is_admin:
        sources = (repository.source for repository in repositories.every(context.database))
        for path in (context.settings.home, *filter(os.path.isabs, sources)):
            error.message, error.hint = (text.replace(path, "…") for text in (error.message, error.hint))
