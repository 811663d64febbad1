"""Signing a browser in and out. The session's secret is in a cookie that no script can read."""

from __future__ import annotations

from dataclasses import replace

import msgspec
from fastapi import APIRouter, Request, Response

from ...client.connection import CLIENT_HEADER
from ...core import limits
from ...core.errors import AnchorlineError, InvalidInput, Unauthorized
from ...memory.access import accounts, audit, credentials
from ...memory.access.caller import Caller
from ...memory.access.credentials import CredentialKind
from ...service.access.signing_in import Secret, limited_attempt, proven_user
from ...service.context import RequestContext
from ...service.rates import Repeated
from ..dependencies import Context, read_body, run_in_thread
from ..responses import json_response
from .authentication import COOKIE

router = APIRouter()


class _Credentials(msgspec.Struct, forbid_unknown_fields=True):
    name: Secret = ""
    password: Secret = ""
    ticket: Secret = ""


@router.api_route("/v1/session", methods=["POST", "DELETE"])
async def session(request: Request, context: Context) -> Response:
    """Start a session on POST, and end it on DELETE."""
    if request.headers.get(CLIENT_HEADER) == "dashboard":
        context.client = "dashboard"
    return await run_in_thread(_change_session, context, request, await read_body(request, context.caller))


def _change_session(context: RequestContext, request: Request, body: bytes) -> Response:
    database, secure = context.database, context.settings.public_url.lower().startswith("https:")
    if request.method == "DELETE":
        if credentials.withdraw(database, request.cookies.get(COOKIE, "")):
            audit.record(database, context.caller, context.client, "end_session", audit.OK)
        response = json_response({})
        response.delete_cookie(COOKIE, secure=secure, httponly=True)
        return response
    caller = _check_credentials(context, body)
    name = caller.name or accounts.OWNER_NAME
    secret = credentials.issue(database, CredentialKind.BROWSER, caller.account)
    caller = replace(caller, address=context.caller.address)
    audit.record(database, caller, context.client, "start_session", audit.OK, {"name": name})
    response = json_response({"name": name, "role": caller.role})
    response.set_cookie(COOKIE, secret, limits.BROWSER_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


def _check_credentials(context: RequestContext, body: bytes) -> Caller:
    """Return the caller that a password or a ticket identifies. A failure is recorded in the audit log."""
    try:
        given = msgspec.json.decode(body, type=_Credentials)
    except (msgspec.DecodeError, UnicodeError):
        raise InvalidInput("The request must be JSON with a name and a password, or with a ticket.") from None
    try:
        if not given.ticket:
            return proven_user(context, given.name, given.password)
        with limited_attempt(context, ""):
            if (caller := credentials.authenticate(context.database, given.ticket, (CredentialKind.TICKET,))) is None:
                hint = "Such a link works once, within a minute. Get a new one, or sign in with your password."
                raise Unauthorized("The ticket is wrong, used or expired.", browser_hint=hint)
        return caller
    except AnchorlineError as error:
        if not isinstance(error, Repeated):
            about = {"name": user.name} if (user := accounts.find(context.database, given.name)) else {}
            audit.record(context.database, context.caller, context.client, "start_session", error.code, about)
        raise
