"""Signing a browser in and out. Its secret is a cookie that no script can read."""

from __future__ import annotations

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from ..core import limits
from ..core.errors import AnchorlineError, InvalidInput, Unauthorized
from ..memory.access import accounts, audit, passes
from ..memory.access.caller import Caller
from ..memory.access.passes import Pass
from .operations.signing_in import Secret, limited_attempt, proven_user
from .rates import Repeated
from .replies import json_response
from .service import Service
from .trust import COOKIE


class _Proof(msgspec.Struct, forbid_unknown_fields=True):
    name: Secret = ""
    password: Secret = ""
    ticket: Secret = ""


def answer_session(service: Service, request: Request, body: bytes) -> Response:
    """POST starts one, and DELETE ends it."""
    database, secure = service.database, service.settings.public_url.lower().startswith("https:")
    if request.method == "DELETE":
        if passes.withdraw(database, request.cookies.get(COOKIE, "")):
            audit.record(database, service.caller, service.client, "end_session", audit.OK)
        response = json_response({})
        response.delete_cookie(COOKIE, secure=secure, httponly=True)
        return response
    caller = _proven(service, body)
    name = caller.name or accounts.OWNER_NAME
    secret = passes.issue(database, Pass.BROWSER, caller.account)
    audit.record(database, service.caller, service.client, "start_session", audit.OK, {"name": name})
    response = json_response({"name": name, "role": caller.role})
    response.set_cookie(COOKIE, secret, limits.BROWSER_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


def _proven(service: Service, body: bytes) -> Caller:
    try:
        proof = msgspec.json.decode(body, type=_Proof)
    except (msgspec.DecodeError, UnicodeError):
        raise InvalidInput("The request must be JSON with a name and a password, or with a ticket.") from None
    try:
        if not proof.ticket:
            return proven_user(service, proof.name, proof.password)
        with limited_attempt(service, ""):
            if (caller := passes.holder(service.database, proof.ticket, (Pass.TICKET,))) is None:
                raise Unauthorized("The ticket is wrong, used or expired.")
        return caller
    except AnchorlineError as error:
        if not isinstance(error, Repeated):
            about = {"name": user.name} if (user := accounts.find(service.database, proof.name)) else {}
            audit.record(service.database, service.caller, service.client, "start_session", error.code, about)
        raise
