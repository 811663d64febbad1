"""The HTTP routes: the operation table under /v1, uploads, MCP, OpenAPI and health."""

from __future__ import annotations

from http import HTTPStatus

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from ..core import limits
from ..core.errors import AnchorlineError, Conflict, Forbidden
from ..memory.access import audit
from ..memory.access.caller import NOBODY
from ..worker.workspace import Workspace
from .bodies import body_blocks, whole_body
from .gate import Gate, Lifetime, came_by_socket
from .mcp import answer_message
from .mcp_socket import Shortcut
from .openapi import openapi_document
from .replies import error_response, json_response, run_in_thread, run_operation
from .service import Service
from .team_routes import team_routes
from .trust import Trust
from .uploads import UploadAnswer, new_upload

_DASHBOARD_SECTIONS = ("notes", "code", "memory", "repositories", "health", "team", "sign-in", "join", "assets")


def create_app(workspace: Workspace, lifetime: Lifetime, trust: Trust) -> Starlette:
    shortcut = Shortcut(workspace, lifetime)

    async def operate(request: Request) -> Response:
        name, body = request.path_params["operation"], await _body(request)
        return await run_operation(workspace, request.state.caller, name, body, request.headers)

    async def session(request: Request) -> Response:
        from .sessions import answer_session

        service = Service(workspace, caller=request.state.caller)
        return await run_in_thread(answer_session, service, request, await _body(request))

    async def mcp(request: Request) -> Response:
        if came_by_socket(request.scope):
            shortcut.open()
        service = Service(workspace, client="mcp", caller=request.state.caller)
        body, repo = await _body(request), request.query_params.get("repo", "")
        status, reply = await run_in_thread(answer_message, service, body, request.headers, repo)
        return json_response(reply, status) if reply else Response(status_code=status)

    async def upload(request: Request) -> Response:
        with new_upload(workspace.home, request.state.caller) as (name, file):
            async for block in body_blocks(request, limits.UPLOAD_BYTES):
                file.write(block)
        await run_in_thread(audit.record, workspace.database, request.state.caller, "http", "upload", audit.OK)
        return json_response(UploadAnswer(name))

    async def stop(request: Request) -> Response:
        if not came_by_socket(request.scope):
            await run_in_thread(audit.record, workspace.database, request.state.caller, "http", "stop", Forbidden.code)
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

        return answer(Service(workspace, client="dashboard", caller=request.state.caller), request)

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
        *team_routes(workspace),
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
