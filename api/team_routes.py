"""The routes that machines use: webhooks, workers, readiness and metrics. Each loads its modules on first use."""

from __future__ import annotations

from http import HTTPStatus

from msgspec import DecodeError, msgpack
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from ..core import limits
from ..core.errors import AnchorlineError, Conflict, InvalidInput
from ..memory.access.caller import Role
from ..memory.repositories import watches
from ..service.home import Home
from .bodies import whole_body
from .replies import json_response, run_in_thread


def team_routes(home: Home) -> list[Route]:
    async def webhook(request: Request) -> Response:
        return await run_in_thread(_webhook, home, request, await whole_body(request, limits.REQUEST_BYTES))

    async def work(request: Request) -> Response:
        request.state.caller.require(Role.ADMIN, "Being a worker")
        body = await whole_body(request, limits.RESULT_BYTES)
        return await run_in_thread(_work, home, request.path_params["step"], body)

    def metrics(request: Request) -> Response:
        from .metrics import metrics_text

        request.state.caller.require(Role.ADMIN, "Reading the metrics")
        return Response(metrics_text(home), media_type="text/plain; version=0.0.4")

    def ready(request: Request) -> Response:
        return _readiness(home)

    return [
        Route("/v1/webhooks/{name}", webhook, methods=["POST"]),
        Route("/v1/work/{step}", work, methods=["POST"]),
        Route("/metrics", metrics),
        Route("/readyz", ready),
    ]


def _webhook(home: Home, request: Request, body: bytes) -> Response:
    from .webhooks import accept_delivery

    queued = accept_delivery(home, request.state.caller, request.path_params["name"], request.headers, body)
    return json_response({"queued": queued}, HTTPStatus.ACCEPTED if queued else HTTPStatus.OK)


def _work(home: Home, step: str, body: bytes) -> Response:
    from ..worker.queue.remote_tasks import RemoteTasks
    from ..worker.queue.tasks import Message

    if not home.settings.redis_url:
        raise Conflict("The server does its own work.", "Start it with the same ANCHORLINE_REDIS_URL as its workers.")
    try:
        message = msgpack.decode(body, type=Message)
    except (DecodeError, RecursionError, UnicodeError):
        raise InvalidInput("This is not a message from a worker of this version of Anchorline.") from None
    answer = home.shared(RemoteTasks).answer(step, message)
    return Response(
        answer if isinstance(answer, bytes) else msgpack.encode(answer), media_type="application/octet-stream"
    )


def _readiness(home: Home) -> Response:
    """Without Redis, queries and notes still work and pushes are still recorded, so requests should keep coming."""
    checks = {"database": True}
    try:
        watches.exist(home.database)
    except AnchorlineError:
        checks["database"] = False
    if home.settings.redis_url:
        from ..worker.queue.remote_tasks import RemoteTasks

        desk = home.shared(RemoteTasks)
        checks |= {"redis": desk.reaches_redis(), "workers": bool(desk.workers())}
    status = "ok" if all(checks.values()) else "degraded" if checks["database"] else "unavailable"
    code = HTTPStatus.OK if checks["database"] else HTTPStatus.SERVICE_UNAVAILABLE
    return json_response({"status": status, "checks": checks}, code)
