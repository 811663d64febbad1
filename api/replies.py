"""Runs an operation in a thread, and turns what it does into a response.

An answer or an error that comes with no progress before it is plain JSON, with its own status. Anything else is JSON
Lines: events, then the answer or its rows. An error that comes after the first line is an event too.
"""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

from msgspec import json
from starlette.responses import Response, StreamingResponse

from ..client.connection import CLIENT_HEADER, JSON_LINES
from ..core import limits
from ..core.errors import Busy, RateLimited, Unauthorized
from ..memory.access.caller import Caller
from ..service.context import RequestContext
from ..service.home import Home
from .operations.dispatch import ErrorAnswer, as_reported, dispatch, error_fields

T = TypeVar("T")

_ROWS_AT_ONCE = 2_000
_PROGRESS_SECONDS = 0.08
# A thread starts only when none is idle, so nothing ever queues behind requests that wait.
_threads = ThreadPoolExecutor(limits.REQUESTS_AT_ONCE, "request")
_free_threads = threading.Semaphore(limits.REQUESTS_AT_ONCE)


def json_response(value: object, status: int = 200) -> Response:
    return Response(json.encode(value), status, media_type="application/json")


def error_response(error: Exception) -> Response:
    reported = as_reported(error)
    response = json_response(ErrorAnswer(error_fields(reported)), reported.status)
    if isinstance(reported, Unauthorized):
        response.headers["www-authenticate"] = "Bearer"
    if isinstance(reported, (RateLimited, Busy)):
        response.headers["retry-after"] = str(reported.retry_after)
    return response


def run_in_thread(function: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
    if not _free_threads.acquire(blocking=False):
        raise Busy(f"The server is working on {limits.REQUESTS_AT_ONCE} requests already.", "Try again in a moment.")
    work = _threads.submit(function, *arguments)
    work.add_done_callback(lambda _: _free_threads.release())
    return asyncio.wrap_future(work)


async def run_operation(home: Home, caller: Caller, name: str, body: bytes, headers: Mapping[str, str]) -> Response:
    events = _Events(JSON_LINES in headers.get("accept", ""))
    client = headers.get(CLIENT_HEADER, "")
    call = _Call(
        RequestContext(home, events.progress, client if client in ("cli", "sdk", "dashboard") else "http", caller),
        name,
        body,
    )
    first = run_in_thread(call.next_block)
    if (event := await events.before(first)) is None:
        try:
            block = first.result()
        except Exception as error:
            return error_response(error)
        if call.rows is None:
            return Response(block, media_type="application/json")
    return StreamingResponse(_lines(call, events, first, event or b""), media_type=JSON_LINES)


class _Call:
    def __init__(self, context: RequestContext, name: str, body: bytes) -> None:
        self._arguments = (context, name, body)
        self.rows: Iterator[object] | None = None

    def next_block(self) -> bytes:
        """The whole answer, or some of its rows."""
        if self.rows is None:
            answer = dispatch(*self._arguments)
            if not isinstance(answer, Iterator):
                return json.encode(answer) + b"\n"
            self.rows = answer
        return json.Encoder().encode_lines(islice(self.rows, _ROWS_AT_ONCE))


class _Events:
    """Carries progress from an operation's thread to the event loop."""

    def __init__(self, wanted: bool) -> None:
        self._wanted = wanted
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[bytes | None] | None = None
        self._last = ("", 0.0)

    def progress(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self._wanted and (stage != self._last[0] or now - self._last[1] > _PROGRESS_SECONDS):
            self._last = (stage, now)
            line = json.encode({"event": "progress", "stage": stage, "done": done, "total": total}) + b"\n"
            self._loop.call_soon_threadsafe(self._wake, line)

    async def before(self, work: asyncio.Future[bytes]) -> bytes | None:
        """The next event, or None when the work has ended. Events that nobody waits for are dropped."""
        if work.done():
            return None
        self._waiter = self._loop.create_future()
        work.add_done_callback(self._ended)
        try:
            return await self._waiter
        finally:
            work.remove_done_callback(self._ended)

    def _ended(self, work: asyncio.Future[bytes]) -> None:
        self._wake(None)

    def _wake(self, line: bytes | None) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(line)


async def _lines(call: _Call, events: _Events, work: asyncio.Future[bytes], first_event: bytes) -> AsyncIterator[bytes]:
    yield first_event
    try:
        while True:
            while not work.done():
                yield await events.before(work) or b""
            yield (block := work.result())
            if call.rows is None or not block:
                return
            work = run_in_thread(call.next_block)
    except Exception as error:
        yield json.encode({"event": "error", "error": error_fields(as_reported(error))}) + b"\n"
