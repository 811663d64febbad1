"""Signing a browser in and out. Its secret is a cookie that no script can read."""

from __future__ import annotations

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from ...core import limits
from ...core.errors import AnchorlineError, InvalidInput, Unauthorized
from ...memory.access import accounts, audit, passes
from ...memory.access.caller import Caller
from ...memory.access.passes import Pass
from ...service.access.signing_in import Secret, limited_attempt, proven_user
from ...service.context import RequestContext
from ...service.rates import Repeated
from ..replies import json_response
from .trust import COOKIE


class _Proof(msgspec.Struct, forbid_unknown_fields=True):
    name: Secret = ""
    password: Secret = ""
    ticket: Secret = ""


def answer_session(context: RequestContext, request: Request, body: bytes) -> Response:
    """POST starts one, and DELETE ends it."""
    database, secure = context.database, context.settings.public_url.lower().startswith("https:")
    if request.method == "DELETE":
        if passes.withdraw(database, request.cookies.get(COOKIE, "")):
            audit.record(database, context.caller, context.client, "end_session", audit.OK)
        response = json_response({})
        response.delete_cookie(COOKIE, secure=secure, httponly=True)
        return response
    caller = _proven(context, body)
    name = caller.name or accounts.OWNER_NAME
    secret = passes.issue(database, Pass.BROWSER, caller.account)
    audit.record(database, context.caller, context.client, "start_session", audit.OK, {"name": name})
    response = json_response({"name": name, "role": caller.role})
    response.set_cookie(COOKIE, secret, limits.BROWSER_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


def _proven(context: RequestContext, body: bytes) -> Caller:
    try:
        proof = msgspec.json.decode(body, type=_Proof)
    except (msgspec.DecodeError, UnicodeError):
        raise InvalidInput("The request must be JSON with a name and a password, or with a ticket.") from None
    try:
        if not proof.ticket:
            return proven_user(context, proof.name, proof.password)
        with limited_attempt(context, ""):
            if (caller := passes.holder(context.database, proof.ticket, (Pass.TICKET,))) is None:
                raise Unauthorized("The ticket is wrong, used or expired.")
        return caller
    except AnchorlineError as error:
        if not isinstance(error, Repeated):
            about = {"name": user.name} if (user := accounts.find(context.database, proof.name)) else {}
            audit.record(context.database, context.caller, context.client, "start_session", error.code, about)
        raise
