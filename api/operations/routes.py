"""The route that runs an operation in a thread, and streams its progress and its rows.

An answer or an error that comes with no progress before it is plain JSON, with its own status. Anything else is JSON
Lines: events, then the answer or its rows. An error that comes after the first line is an event too.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator
from itertools import islice

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from msgspec import json

from ...client.connection import CLIENT_HEADER, JSON_LINES
from ...service.context import RequestContext
from ..auth.dependencies import Context, read_body, run_in_thread
from ..responses import as_reported, error_fields, error_response
from .dispatch import dispatch

router = APIRouter()

_ROWS_PER_BLOCK = 2_000
_PROGRESS_SECONDS = 0.08


@router.post("/v1/{operation}")
async def run_operation(request: Request, context: Context) -> Response:
    call = _Call(context, request.path_params["operation"], await read_body(request, context.caller))
    if (client := request.headers.get(CLIENT_HEADER, "")) in ("cli", "sdk", "dashboard"):
        context.client = client
    if JSON_LINES in request.headers.get("accept", ""):
        context.progress = call.events.report_progress
    return await call.respond()


class _Call:
    """One run of an operation. Its blocks are computed in request threads, and sent from the event loop."""

    def __init__(self, context: RequestContext, name: str, body: bytes) -> None:
        self._arguments = (context, name, body)
        self._rows: Iterator[object] | None = None
        self.events = _Events()

    async def respond(self) -> Response:
        work = self._start_block()
        if not (event := await self.events.next()):
            try:
                block = work.result()
            except Exception as error:
                return error_response(error)
            if self._rows is None:
                return Response(block, media_type="application/json")
        return StreamingResponse(self._lines(work, event), media_type=JSON_LINES)

    async def _lines(self, work: asyncio.Future[bytes], first_event: bytes) -> AsyncIterator[bytes]:
        yield first_event
        try:
            while True:
                while not work.done():
                    yield await self.events.next()
                yield (block := work.result())
                if self._rows is None or not block:
                    return
                work = self._start_block()
        except Exception as error:
            yield json.encode({"event": "error", "error": error_fields(as_reported(error))}) + b"\n"

    def _start_block(self) -> asyncio.Future[bytes]:
        work = run_in_thread(self._compute_block)
        work.add_done_callback(lambda _: self.events.wake(b""))
        return work

    def _compute_block(self) -> bytes:
        """Return the whole answer, or its next rows."""
        if self._rows is None:
            answer = dispatch(*self._arguments)
            if not isinstance(answer, Iterator):
                return json.encode(answer) + b"\n"
            self._rows = answer
        return json.Encoder().encode_lines(islice(self._rows, _ROWS_PER_BLOCK))


class _Events:
    """The channel by which an operation's thread tells the event loop of its progress."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._waiter: asyncio.Future[bytes] | None = None
        self._last_stage, self._last_reported = "", 0.0

    def report_progress(self, stage: str, done: int, total: int) -> None:
        """Pass progress from the operation's thread to the event loop, at a limited rate."""
        now = time.monotonic()
        if stage != self._last_stage or now - self._last_reported > _PROGRESS_SECONDS:
            self._last_stage, self._last_reported = stage, now
            line = json.encode({"event": "progress", "stage": stage, "done": done, "total": total}) + b"\n"
            self._loop.call_soon_threadsafe(self.wake, line)

    def next(self) -> asyncio.Future[bytes]:
        """Wait for a line of progress, or for b"" when a block is ready. Events that nobody waits for are dropped."""
        self._waiter = self._loop.create_future()
        return self._waiter

    def wake(self, line: bytes) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(line)
