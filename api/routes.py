"""The routers for everything but browsers' sessions.

For a quick start, modules that few servers need are imported on first use, and no path parameter is declared as an
argument, for which FastAPI would load more of pydantic.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from itertools import islice

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from msgspec import json

from ..client.connection import CLIENT_HEADER, JSON_LINES
from ..core import limits
from ..core.errors import AnchorlineError, Conflict, Forbidden
from ..memory.access import audit
from ..memory.access.caller import Role
from ..memory.repositories import watches
from ..service.context import RequestContext
from ..service.uploads import UploadAnswer, new_upload
from .dependencies import Context, Lifetime, came_by_socket, read_body, run_in_thread, stream_body
from .mcp.messages import answer_message
from .operations.dispatch import dispatch
from .responses import as_reported, error_fields, error_response, json_response

api = APIRouter()
monitoring = APIRouter()
dashboard = APIRouter()

_DASHBOARD_SECTIONS = ("notes", "code", "memory", "repositories", "health", "team", "sign-in", "join", "assets")
_ROWS_PER_BLOCK = 2_000
_PROGRESS_SECONDS = 0.08


@api.post("/v1/uploads")
async def upload(request: Request, context: Context) -> Response:
    with new_upload(context.home.path, context.caller) as (name, file):
        async for block in stream_body(request, limits.UPLOAD_BYTES):
            file.write(block)
    await run_in_thread(audit.record, context.home.database, context.caller, "http", "upload", audit.OK)
    return json_response(UploadAnswer(name))


@api.post("/v1/stop")
async def stop(request: Request, context: Context) -> Response:
    lifetime: Lifetime = request.app.state.lifetime
    if not came_by_socket(request.scope):
        await run_in_thread(audit.record, context.home.database, context.caller, "http", "stop", Forbidden.code)
        raise Forbidden("A server can be stopped only through its socket.", "Run `anchorline stop` on its machine.")
    if "only_automatic" in request.query_params and not lifetime.automatic:
        raise Conflict("This server was started by hand.")
    lifetime.stop(restart="restart" in request.query_params)
    return json_response({})


@api.post("/v1/address")
async def address(request: Request) -> Response:
    return json_response({"url": request.app.state.lifetime.url if came_by_socket(request.scope) else ""})


@api.post("/mcp")
async def mcp_message(request: Request, context: Context) -> Response:
    context.client = "mcp"
    body, repo = await read_body(request, context.caller), request.query_params.get("repo", "")
    status, reply = await run_in_thread(answer_message, context, body, request.headers, repo)
    return json_response(reply, status) if reply else Response(status_code=status)


@api.post("/v1/{operation}")
async def run_operation(request: Request, context: Context) -> Response:
    call = _Call(context, request.path_params["operation"], await read_body(request, context.caller))
    if (client := request.headers.get(CLIENT_HEADER, "")) in ("cli", "sdk", "dashboard"):
        context.client = client
    if JSON_LINES in request.headers.get("accept", ""):
        context.progress = call.report_progress
    return await call.respond()


@api.post("/v1/webhooks/{name}")
async def webhook(request: Request, context: Context) -> Response:
    def accept(body: bytes) -> bool:
        from ..worker.watching.webhooks import accept_delivery

        return accept_delivery(context.home, context.caller, request.path_params["name"], request.headers, body)

    queued = await run_in_thread(accept, await read_body(request, context.caller, limits.REQUEST_BYTES))
    return json_response({"queued": queued}, HTTPStatus.ACCEPTED if queued else HTTPStatus.OK)


@api.post("/v1/work/{step}")
async def work(request: Request, context: Context) -> Response:
    context.caller.require(Role.ADMIN, "Being a worker")
    body = await read_body(request, context.caller, limits.RESULT_BYTES)
    if (remote := request.app.state.remote_tasks) is None:
        raise Conflict("The server does its own work.", "Start it with the same ANCHORLINE_REDIS_URL as its workers.")
    answer = await run_in_thread(remote.answer, request.path_params["step"], body)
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
    remote = request.app.state.remote_tasks
    text = metrics_text(context.home, redis_is_up=remote and remote.reaches_redis())
    return Response(text, media_type="text/plain; version=0.0.4")


@api.get("/openapi.json")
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


class _Call:
    """One run of an operation. Its blocks are computed in request threads, and sent from the event loop.

    An answer or an error that comes with no progress before it is plain JSON, with its own status. Anything else is
    JSON Lines: events, then the answer or its rows. An error that comes after the first line is an event too.
    """

    def __init__(self, context: RequestContext, name: str, body: bytes) -> None:
        self._arguments = (context, name, body)
        self._context = context
        self._rows: Iterator[object] | None = None
        self._loop = asyncio.get_running_loop()
        self._event: asyncio.Future[bytes] = self._loop.create_future()
        """The next line of progress, or b"" when a block is ready. Events that nobody waits for are dropped."""
        self._last_stage, self._last_reported = "", 0.0

    async def respond(self) -> Response:
        work = self._start_block()
        if not (event := await self._event):
            try:
                block = work.result()
            except Exception as error:
                return error_response(error, self._context.client)
            if self._rows is None:
                return Response(block, media_type="application/json")
        return StreamingResponse(self._lines(work, event), media_type=JSON_LINES)

    def report_progress(self, stage: str, done: int, total: int) -> None:
        """Pass progress from the operation's thread to the event loop, at a limited rate."""
        now = time.monotonic()
        if stage != self._last_stage or now - self._last_reported > _PROGRESS_SECONDS:
            self._last_stage, self._last_reported = stage, now
            line = json.encode({"event": "progress", "stage": stage, "done": done, "total": total}) + b"\n"
            self._loop.call_soon_threadsafe(self._wake, line)

    async def _lines(self, work: asyncio.Future[bytes], first_event: bytes) -> AsyncIterator[bytes]:
        yield first_event
        try:
            while True:
                while not work.done():
                    self._event = self._loop.create_future()
                    yield await self._event
                yield (block := work.result())
                if self._rows is None or not block:
                    return
                work = self._start_block()
        except Exception as error:
            fields = error_fields(as_reported(error), self._context.client)
            yield json.encode({"event": "error", "error": fields}) + b"\n"

    def _start_block(self) -> asyncio.Future[bytes]:
        work = run_in_thread(self._compute_block)
        work.add_done_callback(lambda _: self._wake(b""))
        return work

    def _compute_block(self) -> bytes:
        """Return the whole answer, or its next rows."""
        if self._rows is None:
            answer = dispatch(*self._arguments)
            if not isinstance(answer, Iterator):
                return json.encode(answer) + b"\n"
            self._rows = answer
        return json.Encoder().encode_lines(islice(self._rows, _ROWS_PER_BLOCK))

    def _wake(self, line: bytes) -> None:
        if not self._event.done():
            self._event.set_result(line)
