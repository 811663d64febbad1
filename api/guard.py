"""What is checked before every operation, and what is recorded after it."""

from __future__ import annotations

import dataclasses
import os

from msgspec import Struct
from msgspec.structs import replace

from ..core import limits
from ..core.errors import (
    AnchorlineError,
    Forbidden,
    GitError,
    InvalidInput,
    NotFound,
    RateLimited,
    Unauthorized,
    Unavailable,
)
from ..memory import repositories
from ..memory.access import accounts, audit
from ..memory.access.caller import NOBODY, Caller, Reach, Role
from ..memory.gate import Outcome
from ..worker.places import NoCode
from .rates import Repeated
from .service import Service
from .table import Operation, Permission
from .where import Where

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


def require_role(service: Service, operation: Operation) -> None:
    if service.caller == NOBODY and operation.permission is not Permission.PUBLIC:
        raise sign_in_needed()
    service.caller.require(ROLE_FOR[operation.permission], f"The operation {operation.name}")


def admitted(service: Service, request: Struct) -> Struct:
    """The request as the operation gets it."""
    if service.caller.is_admin:
        return request
    if name := getattr(request, "repo", ""):
        repositories.named(service.database, name)
    paths = {field: "" for field in _SERVER_PATHS if getattr(request, field, "")}
    # Beside these, a path is one on the client's own machine.
    if paths and not (isinstance(request, Where) and (request.sent or request.repo)):
        service.caller.require(Role.ADMIN, "Naming a path on the server")
    return replace(request, **paths) if paths else request


def acting(service: Service, operation: Operation, request: Struct) -> Caller:
    """Return whose rights the operation has. An admin meets other people's personal notes only by naming them."""
    caller = service.caller
    named = getattr(request, "namespace", None) or ""
    is_general = not any(getattr(request, field, None) for field in ("id", "ids")) and (not named or "*" in named)
    is_search = operation.name == "dream" or (operation.read_only and operation.name not in _SEEING_ALL)
    if not (caller.is_admin and is_general and is_search):
        return caller
    # The home's owner and the owner's tokens see it whole, but no agent or model gets another's words.
    is_user = bool(caller.name and accounts.person_behind(service.database, caller.name))
    if not (is_user or operation.name in ("briefing", "ask")):
        return caller
    narrowed, patterns = accounts.without_others_personal(service.database), map(str.strip, named.split(","))
    return dataclasses.replace(narrowed, reads=narrowed.reads | Reach.of(filter(None, patterns)))


def record_success(service: Service, operation: Operation, request: Struct, answer: object) -> None:
    if not operation.read_only:
        about = _names(request, _ASKED) | _names(answer, _ANSWERED)
        outcome = Outcome.REJECTED if getattr(answer, "outcome", None) is Outcome.REJECTED else audit.OK
        audit.record(service.database, service.caller, service.client, operation.name, outcome, about)


def record_failure(service: Service, operation: Operation, request: Struct | None, error: Exception) -> None:
    about = _names(request, _ASKED)
    if isinstance(error, Repeated) or (operation.read_only and not _is_refusal(service, about, error)):
        return
    # Nothing limits how many malformed requests a stranger sends.
    if service.caller == NOBODY and isinstance(error, InvalidInput):
        return
    # People type their password where the name belongs.
    if operation.permission is Permission.PUBLIC and not accounts.find(service.database, about.get("name", "")):
        about = {}
    code = error.code if isinstance(error, AnchorlineError) else AnchorlineError.code
    audit.record(service.database, service.caller, service.client, operation.name, code, about)


def hide_server_paths(service: Service, error: Exception) -> None:
    if isinstance(error, (GitError, NoCode, Unavailable)) and not service.caller.is_admin:
        sources = [one.source for one in repositories.every(service.database) if os.path.isabs(one.source)]
        for path in (service.settings.home, *sources):
            error.message, error.hint = (text.replace(path, "…") for text in (error.message, error.hint))


def _is_refusal(service: Service, about: dict[str, str], error: Exception) -> bool:
    caller = service.caller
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
