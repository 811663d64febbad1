"""Authentication of requests that come over TCP: Host and Origin checks, tokens, cookies and rate limits."""

from __future__ import annotations

import re
from dataclasses import replace
from urllib.parse import urlsplit

from fastapi import Request

from ...client.connection import CLIENT_HEADER
from ...core.errors import Forbidden, InvalidInput, RateLimited, Unauthorized
from ...memory.access import audit, credentials
from ...memory.access.caller import NOBODY, Caller
from ...memory.access.credentials import CredentialKind
from ...service.home import Home
from ...service.rates import Repeated
from ..operations.dispatch import sign_in_needed

COOKIE = "anchorline_session"
HEALTH_PATHS = ("/healthz", "/readyz")
PUBLIC_PATHS = re.compile(r"/sign-in|/join|/assets/[a-z.]+|/v1/(join|sign_in|session|webhooks/[^/]+)")
"""The only paths, beside the health checks, that a stranger reaches. Their caller may be `NOBODY`."""
_LOOPBACK_HOST = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?")
_ROUTE = re.compile(r"(?:/[a-z0-9_.]{1,40}){0,2}")


class SignedOut(Unauthorized):
    """A form was sent from a page whose session has ended. The page answers with a link to sign in."""

    code = "signed_out"


class Authenticator:
    """The check that a TCP request passes before its route. `exposed` means listening on more than loopback."""

    def __init__(self, home: Home, *, exposed: bool) -> None:
        self._database, self._rates = home.database, home.rates
        self._exposed = exposed
        self._public_origin = public_origin(home.settings.public_url)

    def admit(self, request: Request) -> Caller:
        """Return the request's caller, or record a refusal in the audit log and raise it."""
        address = request.client.host[:50] if request.client else ""
        caller = replace(NOBODY, address=address)
        try:
            if forbidden := self.site_refusal(request):
                raise forbidden
            caller = replace(self._identify(request), address=address)
            if caller == NOBODY and not PUBLIC_PATHS.fullmatch(request.scope["path"]):
                is_page = request.headers.get(CLIENT_HEADER) == "dashboard"
                raise SignedOut("Your sign-in has ended.") if is_page else sign_in_needed()
            if not caller.is_admin:
                self._rates.requests.take(caller.name.partition("/")[0] if caller.account else f"/{address}")
        except (Forbidden, Unauthorized, RateLimited) as error:
            refusal = error if isinstance(error, RateLimited) else self._count_refusal(error, address)
            if not isinstance(refusal, Repeated):
                route = _ROUTE.findall(request.scope["path"])[0]
                audit.record(self._database, caller, "http", route, refusal.code)
            raise refusal from None
        return caller

    def site_refusal(self, request: Request) -> Forbidden | None:
        """Return the error for an unacceptable Host or Origin. This reads no database, so it never waits."""
        # A web page can reach loopback: by a name that it made resolve there, or straight from its own origin.
        host, public = request.headers.get("host", "").lower(), self._public_origin
        if not (self._exposed or _LOOPBACK_HOST.fullmatch(host) or (public and public.endswith(f"://{host}"))):
            hint = "Behind a proxy, set ANCHORLINE_PUBLIC_URL to the address that people use."
            return Forbidden("The Host header must name this machine: localhost or 127.0.0.1.", hint)
        if request.headers.get("origin", f"http://{host}") not in filter(None, (f"http://{host}", public)):
            return Forbidden("Pages from another origin may not use this server.")
        return None

    def _count_refusal(self, error: Forbidden | Unauthorized, address: str) -> Forbidden | Unauthorized | RateLimited:
        """Count a refusal against `address`, and return the error to report.

        Only refusals count, so that a flood from a shared address never locks out a valid token.
        """
        try:
            self._rates.refusals.take(address)
        except RateLimited as limited:
            return limited
        return error

    def _identify(self, request: Request) -> Caller:
        headers = request.headers
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            kinds = (CredentialKind.TOKEN, CredentialKind.LOGIN)
            return credentials.authenticate(self._database, secret, kinds) or NOBODY
        # A browser sends its cookie whichever page asks, and names that page's origin with all but a GET.
        session = request.cookies.get(COOKIE) if request.method in ("GET", "HEAD") or "origin" in headers else None
        if session and (caller := credentials.authenticate(self._database, session, (CredentialKind.BROWSER,))):
            return caller
        return NOBODY


def public_origin(url: str) -> str:
    """Return the origin of `url` as a browser spells it, or "" for an empty URL."""
    if not url:
        return ""
    try:
        parts = urlsplit(url)
        default_port = {"http": 80, "https": 443}[parts.scheme]
        if not parts.hostname or "@" in parts.netloc or parts.port == 0:
            raise ValueError
    except (KeyError, ValueError):
        raise InvalidInput("The setting public_url must look like https://anchorline.example.com.") from None
    return f"{parts.scheme}://{parts.netloc.lower().removesuffix(f':{default_port}')}"
