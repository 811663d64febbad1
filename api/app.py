"""The FastAPI application: its routers, and the responses to requests that fail."""

from __future__ import annotations

from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import quote

from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.routing import Match

from ..client.connection import CLIENT_HEADER
from ..core.errors import AnchorlineError, Unauthorized
from ..service.home import Home
from . import routes
from .auth import sessions
from .auth.authentication import Authenticator
from .dependencies import Lifetime, LifetimeMiddleware, authenticate
from .openapi import openapi_document
from .responses import error_response

if TYPE_CHECKING:
    from ..worker.queue.remote_tasks import RemoteTasks

# The operations take every name under /v1 that no earlier route has.
ROUTERS = (sessions.router, routes.api, routes.monitoring, routes.dashboard)


def create_app(
    home: Home, lifetime: Lifetime, remote_tasks: RemoteTasks | None = None, *, exposed: bool = False
) -> FastAPI:
    """Build the application for `home`. `exposed` says that the server listens on more than loopback."""
    app = FastAPI(
        dependencies=[Depends(authenticate)],
        # FastAPI's own routes would skip authentication, and its /docs page loads scripts from a CDN.
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={
            HTTPException: _no_route,
            **dict.fromkeys((AnchorlineError, ClientDisconnect, Exception), _failed),
        },
    )
    app.state.home, app.state.lifetime, app.state.remote_tasks = home, lifetime, remote_tasks
    app.state.authenticator = Authenticator(home, exposed=exposed)
    app.openapi = openapi_document
    app.add_middleware(LifetimeMiddleware, lifetime)
    for router in ROUTERS:
        app.include_router(router)
    return app


async def _failed(request: Request, error: Exception) -> Response:
    """Report the error, or send a browser that has not signed in to the sign-in page."""
    if isinstance(error, ClientDisconnect):
        return Response(status_code=HTTPStatus.BAD_REQUEST)
    if isinstance(error, Unauthorized) and request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        path, query = request.scope["raw_path"], request.scope["query_string"]
        return RedirectResponse(f"/sign-in?next={quote(path + b'?' + query if query else path)}", HTTPStatus.SEE_OTHER)
    return error_response(error, request.headers.get(CLIENT_HEADER, ""))


async def _no_route(request: Request, error: HTTPException) -> Response:
    """Answer a request that matches no route. It is authenticated first, so a stranger learns nothing of the routes."""
    try:
        await authenticate(request)
    except AnchorlineError as refusal:
        return await _failed(request, refusal)
    trimmed = {**request.scope, "path": request.scope["path"].rstrip("/")}
    is_unknown = error.status_code == HTTPStatus.NOT_FOUND
    if is_unknown and any(route.matches(trimmed)[0] is not Match.NONE for route in request.app.routes):
        return RedirectResponse(Request(trimmed).url)
    refusal = AnchorlineError(f"There is no route for this {request.method}.", "/openapi.json lists the routes.")
    refusal.code, refusal.status = "not_found", error.status_code
    response = error_response(refusal)
    response.headers.update(error.headers or {})
    return response
