"""What the audit log records of an operation."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable

from msgspec import Struct

from ...core import limits
from ...core.errors import AnchorlineError, Forbidden, InvalidInput, NotFound, RateLimited, Unauthorized
from ...memory.access import accounts, audit
from ...memory.access.caller import NOBODY
from ...memory.masking.masking import mask
from ...memory.notes.writing import Outcome
from ...service.context import RequestContext
from ...service.rates import Repeated
from .table import Operation, Permission

# Only these fields reach the audit log, so no note's text or secret does.
_AUDITED_REQUEST_FIELDS = "repo branch namespace id ids action name who role read write repos".split()
_AUDITED_SETTINGS = """
    mode default remove branches forge poll_seconds renew_secret drop_credentials precise full apart fork open close
    status documents open_users close_users api model input_price output_price every_hours expires_in revive kind
    task_state vote version keep_all override hard dry_run
""".split()
# Of these, the log says only that they were set.
_AUDITED_BY_NAME = "url api_url project secret token ssh_key github_app_key key webhook guidance owner".split()
_AUDITED_ANSWER_FIELDS = "repo namespace id name".split()
_AUDITED_IDS = 100
_LOGIN_OF_URL = re.compile(r"(?<=://)[^/]*@")


def record_success(context: RequestContext, operation: Operation, request: Struct, answer: object) -> None:
    """Record a write in the audit log."""
    if not operation.read_only:
        about = _audited_values(request, _AUDITED_REQUEST_FIELDS) | _audited_values(answer, _AUDITED_ANSWER_FIELDS)
        about |= _audited_settings(request)
        # Whoever joins or signs in was a stranger only until this succeeded.
        caller = context.caller
        if operation.permission is Permission.PUBLIC:
            caller = dataclasses.replace(caller, name=about["name"])
        outcome = Outcome.REJECTED if getattr(answer, "outcome", None) is Outcome.REJECTED else audit.OK
        audit.record(context.database, caller, context.client, operation.name, outcome, about)


def record_failure(context: RequestContext, operation: Operation, request: Struct | None, error: Exception) -> None:
    """Record a failed write, or a refused read, in the audit log."""
    about = _audited_values(request, _AUDITED_REQUEST_FIELDS)
    if isinstance(error, Repeated) or (operation.read_only and not _is_refusal(context, about, error)):
        return
    # Nothing limits how many malformed requests a stranger sends.
    if context.caller == NOBODY and isinstance(error, InvalidInput):
        return
    # People type their password where the name belongs.
    if operation.permission is Permission.PUBLIC and not accounts.find(context.database, about.get("name", "")):
        about = {}
    # What was refused may be anything, such as a token in place of its name.
    about = {field: mask(context.database, text) for field, text in about.items()}
    code = error.code if isinstance(error, AnchorlineError) else AnchorlineError.code
    audit.record(context.database, context.caller, context.client, operation.name, code, about)


def _is_refusal(context: RequestContext, about: dict[str, str], error: Exception) -> bool:
    """Return whether the error comes from missing rights, which a `NotFound` may hide."""
    caller = context.caller
    if isinstance(error, NotFound) and not caller.is_admin:
        grants = (("repo", caller.repositories), ("namespace", caller.reads))
        return "id" in about or any(field in about and about[field] not in granted for field, granted in grants)
    return isinstance(error, (Unauthorized, Forbidden, RateLimited))


def _audited_settings(request: Struct) -> dict[str, str]:
    """Return what a change set: the request's settings that differ from their defaults."""
    names, defaults = request.__struct_fields__, request.__struct_defaults__
    default_of = dict(zip(reversed(names), reversed(defaults), strict=False))
    given = {name: value for name in names if (value := getattr(request, name)) != default_of.get(name)}
    settings = {}
    for name in filter(given.__contains__, _AUDITED_SETTINGS):
        values = given[name][:_AUDITED_IDS] if isinstance(given[name], (list, tuple)) else [given[name]]
        texts = (str(value).lower() if isinstance(value, bool) else str(value) for value in values)
        settings[name] = " ".join(text[: limits.NAME_CHARS] for text in texts)
    if withheld := [name for name in _AUDITED_BY_NAME if name in given]:
        settings["set"] = " ".join(withheld)
    return settings


def _audited_values(source: object, fields: Iterable[str]) -> dict[str, str]:
    names = {}
    for field in fields:
        value = getattr(source, field, None)
        values = value[:_AUDITED_IDS] if isinstance(value, (list, tuple)) else [value]
        if texts := [_LOGIN_OF_URL.sub("", str(item)) for item in values if item and isinstance(item, (str, int))]:
            names[field] = " ".join(text[: limits.NAME_CHARS] for text in texts)
    return names
