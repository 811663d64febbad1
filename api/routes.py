"""The routers for everything but operations and sessions.

For a quick start, modules that few servers need are imported on first use, and no path parameter is declared as an
argument, for which FastAPI would load more of pydantic.
"""

from __future__ import annotations

from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from ..core import limits
from ..core.errors import AnchorlineError, Conflict, Forbidden
from ..memory.access import audit
from ..memory.access.caller import Role
from ..memory.repositories import watches
from ..service.context import RequestContext
from ..service.uploads import UploadAnswer, new_upload
from .auth.dependencies import Context, came_by_socket, read_body, run_in_thread, stream_body
from .lifetime import Lifetime
from .mcp.messages import answer_message
from .responses import json_response

uploads = APIRouter()
control = APIRouter()
mcp = APIRouter()
webhooks = APIRouter()
workers = APIRouter()
monitoring = APIRouter()
description = APIRouter()
dashboard = APIRouter()

_DASHBOARD_SECTIONS = ("notes", "code", "memory", "repositories", "health", "team", "sign-in", "join", "assets")


@uploads.post("/v1/uploads")
async def upload(request: Request, context: Context) -> Response:
    with new_upload(context.home.path, context.caller) as (name, file):
        async for block in stream_body(request, limits.UPLOAD_BYTES):
            file.write(block)
    await run_in_thread(audit.record, context.home.database, context.caller, "http", "upload", audit.OK)
    return json_response(UploadAnswer(name))


@control.post("/v1/stop")
async def stop(request: Request, context: Context) -> Response:
    lifetime: Lifetime = request.app.state.lifetime
    if not came_by_socket(request.scope):
        await run_in_thread(audit.record, context.home.database, context.caller, "http", "stop", Forbidden.code)
        raise Forbidden("A server can be stopped only through its socket.", "Run `anchorline stop` on its machine.")
    if "only_automatic" in request.query_params and not lifetime.automatic:
        raise Conflict("This server was started by hand.")
    lifetime.stop(restart="restart" in request.query_params)
    return json_response({})


@control.post("/v1/address")
async def address(request: Request) -> Response:
    return json_response({"url": request.app.state.lifetime.url if came_by_socket(request.scope) else ""})


@mcp.post("/mcp")
async def mcp_message(request: Request, context: Context) -> Response:
    context.client = "mcp"
    body, repo = await read_body(request, context.caller), request.query_params.get("repo", "")
    status, reply = await run_in_thread(answer_message, context, body, request.headers, repo)
    return json_response(reply, status) if reply else Response(status_code=status)


@webhooks.post("/v1/webhooks/{name}")
async def webhook(request: Request, context: Context) -> Response:
    def accept(body: bytes) -> bool:
        from ..worker.watching.webhooks import accept_delivery

        return accept_delivery(context.home, context.caller, request.path_params["name"], request.headers, body)

    queued = await run_in_thread(accept, await read_body(request, context.caller, limits.REQUEST_BYTES))
    return json_response({"queued": queued}, HTTPStatus.ACCEPTED if queued else HTTPStatus.OK)


@workers.post("/v1/work/{step}")
async def work(request: Request, context: Context) -> Response:
    context.caller.require(Role.ADMIN, "Being a worker")
    body = await read_body(request, context.caller, limits.RESULT_BYTES)
    if (remote := request.app.state.remote_tasks) is None:
        raise Conflict("The server does its own work.", "Start it with the same ANCHORLINE_REDIS_URL as its workers.")
    answer = await run_in_thread(remote.answer_encoded, request.path_params["step"], body)
    return Response(answer, media_type="application/octet-stream")


@monitoring.get("/healthz")
async def health() -> Response:
    return json_response({"status": "ok"})


@monitoring.get("/readyz")
def ready(request: Request, context: Context) -> Response:
    """Report what works. Only the database is essential: without Redis, queries and notes still work."""
    home, checks = context.home, {"database": True}
    try:
        watches.exist(home.database)
    except AnchorlineError:
        checks["database"] = False
    if remote := request.app.state.remote_tasks:
        checks |= {"redis": remote.reaches_redis(), "workers": bool(home.live_workers())}
    status = "ok" if all(checks.values()) else "degraded" if checks["database"] else "unavailable"
    code = HTTPStatus.OK if checks["database"] else HTTPStatus.SERVICE_UNAVAILABLE
    return json_response({"status": status, "checks": checks}, code)


@monitoring.get("/metrics")
def metrics(request: Request, context: Context) -> Response:
    from .metrics import metrics_text

    context.caller.require(Role.ADMIN, "Reading the metrics")
    return Response(metrics_text(context.home, request.app.state.remote_tasks), media_type="text/plain; version=0.0.4")


@description.get("/openapi.json")
def openapi(request: Request) -> Response:
    return json_response(request.app.openapi())


@dashboard.get("/")
async def page(request: Request, context: Context) -> Response:
    context.client = "dashboard"
    # FastAPI's own few threads are left to the readiness check.
    return await run_in_thread(_render, context, request)


for _section in _DASHBOARD_SECTIONS:
    dashboard.add_api_route(f"/{_section}", page)
    dashboard.add_api_route(f"/{_section}/{{rest:path}}", page)


def _render(context: RequestContext, request: Request) -> Response:
    from .dashboard.app import answer

    return answer(context, request)
