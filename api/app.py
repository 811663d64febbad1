"""The HTTP routes: the operation table under /v1, uploads, MCP, OpenAPI and health."""

from __future__ import annotations

import time
from http import HTTPStatus
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from ..client.connection import BUILD_HEADER, RETIRING
from ..core import limits
from ..core.errors import AnchorlineError, Conflict, Forbidden, Unauthorized, Unavailable
from ..memory.access import audit
from ..memory.access.caller import NOBODY, OWNER, Caller
from ..service.context import RequestContext
from ..service.home import Home
from ..service.uploads import UploadAnswer, new_upload
from .auth.trust import Trust
from .bodies import body_blocks, whole_body
from .lifetime import Lifetime
from .mcp.messages import answer_message
from .mcp.socket import Shortcut
from .openapi import openapi_document
from .replies import error_response, json_response, run_in_thread, run_operation
from .team_routes import team_routes

_DASHBOARD_SECTIONS = ("notes", "code", "memory", "repositories", "health", "team", "sign-in", "join", "assets")


def create_app(home: Home, lifetime: Lifetime, trust: Trust) -> Starlette:
    shortcut = Shortcut(home, lifetime)

    async def operate(request: Request) -> Response:
        name, body = request.path_params["operation"], await _body(request)
        return await run_operation(home, request.state.caller, name, body, request.headers)

    async def session(request: Request) -> Response:
        from .auth.sessions import answer_session

        context = RequestContext(home, caller=request.state.caller)
        return await run_in_thread(answer_session, context, request, await _body(request))

    async def mcp(request: Request) -> Response:
        if came_by_socket(request.scope):
            shortcut.open()
        context = RequestContext(home, client="mcp", caller=request.state.caller)
        body, repo = await _body(request), request.query_params.get("repo", "")
        status, reply = await run_in_thread(answer_message, context, body, request.headers, repo)
        return json_response(reply, status) if reply else Response(status_code=status)

    async def upload(request: Request) -> Response:
        with new_upload(home.path, request.state.caller) as (name, file):
            async for block in body_blocks(request, limits.UPLOAD_BYTES):
                file.write(block)
        await run_in_thread(audit.record, home.database, request.state.caller, "http", "upload", audit.OK)
        return json_response(UploadAnswer(name))

    async def stop(request: Request) -> Response:
        if not came_by_socket(request.scope):
            await run_in_thread(audit.record, home.database, request.state.caller, "http", "stop", Forbidden.code)
            raise Forbidden("A server can be stopped only through its socket.", "Run `anchorline stop` on its machine.")
        if "only_automatic" in request.query_params and not lifetime.automatic:
            raise Conflict("This server was started by hand.")
        lifetime.restarts = "restart" in request.query_params and not lifetime.automatic
        lifetime.stop()
        return json_response({})

    async def address(request: Request) -> Response:
        return json_response({"url": lifetime.url if came_by_socket(request.scope) else ""})

    def page(request: Request) -> Response:
        from .dashboard.app import answer

        return answer(RequestContext(home, client="dashboard", caller=request.state.caller), request)

    async def dashboard(request: Request) -> Response:
        # Starlette's own few threads are left to the readiness check.
        return await run_in_thread(page, request)

    def openapi(request: Request) -> Response:
        return json_response(openapi_document())

    async def health(request: Request) -> Response:
        return json_response({"status": "ok"})

    routes = [
        Route("/v1/uploads", upload, methods=["POST"]),
        Route("/v1/session", session, methods=["POST", "DELETE"]),
        Route("/v1/stop", stop, methods=["POST"]),
        Route("/v1/address", address, methods=["POST"]),
        Route("/v1/{operation}", operate, methods=["POST"]),
        Route("/mcp", mcp, methods=["POST"]),
        Route("/openapi.json", openapi),
        Route("/healthz", health),
        *team_routes(home),
        Route("/", dashboard),
        *(Route(f"/{section}{rest}", dashboard) for section in _DASHBOARD_SECTIONS for rest in ("", "/{rest:path}")),
    ]
    handlers = dict.fromkeys((AnchorlineError, HTTPException, ClientDisconnect, Exception), _failed)
    return Starlette(routes=routes, middleware=[Middleware(Gate, lifetime, trust)], exception_handlers=handlers)


async def _failed(request: Request, error: Exception) -> Response:
    if isinstance(error, ClientDisconnect):
        return Response(status_code=HTTPStatus.BAD_REQUEST)
    if not isinstance(error, HTTPException):
        return error_response(error)
    refusal = AnchorlineError(f"There is no route for this {request.method}.", "/openapi.json lists the routes.")
    refusal.code, refusal.status = "not_found", error.status_code
    response = error_response(refusal)
    response.headers.update(error.headers or {})
    return response


async def _body(request: Request) -> bytes:
    limit = limits.ANONYMOUS_REQUEST_BYTES if request.state.caller == NOBODY else limits.REQUEST_BYTES
    return await whole_body(request, limit)


_HEALTH_PATHS = ("/healthz", "/readyz")


class Retiring(Unavailable):
    code = RETIRING


class Gate:
    def __init__(self, app: ASGIApp, lifetime: Lifetime, trust: Trust) -> None:
        self._app = app
        self._lifetime = lifetime
        self._trust = trust

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        lifetime = self._lifetime
        if refusal := self._refusal(scope):
            return await error_response(refusal)(scope, receive, send)
        request = Request(scope)
        try:
            request.state.caller = await self._caller(request)
        except AnchorlineError as error:
            if isinstance(error, Unauthorized) and _wants_page(request):
                wanted = quote(scope["raw_path"] + b"?" * bool(scope["query_string"]) + scope["query_string"])
                return await RedirectResponse(f"/sign-in?next={wanted}", 303)(scope, receive, send)
            return await error_response(error)(scope, receive, send)
        lifetime.requests += 1
        try:
            return await self._app(scope, receive, send)
        finally:
            lifetime.requests -= 1
            lifetime.last_busy = time.monotonic()

    async def _caller(self, request: Request) -> Caller:
        if came_by_socket(request.scope):
            return OWNER
        # A health check must get through even when every thread is taken.
        if request.scope["path"] in _HEALTH_PATHS and self._trust.is_own_site(request):
            return NOBODY
        return await run_in_thread(self._trust.admit, request)

    def _refusal(self, scope: Scope) -> AnchorlineError | None:
        headers, lifetime = Headers(scope=scope), self._lifetime
        if came_by_socket(scope) and lifetime.automatic and headers.get(BUILD_HEADER, lifetime.build) != lifetime.build:
            lifetime.ending = True
        return Retiring("The server is shutting down.", "Try again.") if lifetime.ending else None


def _wants_page(request: Request) -> bool:
    return request.method == "GET" and "text/html" in request.headers.get("accept", "")


def came_by_socket(scope: Scope) -> bool:
    """True for the Unix socket, which only the home's owner can open."""
    return (scope.get("server") or ("", 0))[1] is None
