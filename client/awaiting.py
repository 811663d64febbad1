"""Wrappers that let asyncio code call the client. Each call waits in a thread, so calls run side by side."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import wraps
from itertools import islice
from typing import Any, Concatenate, ParamSpec, TypeVar

from .methods import Client

Parameters = ParamSpec("Parameters")
Answer = TypeVar("Answer")

_ROWS_AT_ONCE = 500


class AsyncConnection:
    """The base of `AsyncClient`. Cancelling a call stops the waiting, but the server finishes its work."""

    def __init__(self, client: Client | None = None) -> None:
        self.client = client or Client()


def awaited(
    method: Callable[Concatenate[Client, Parameters], Answer],
) -> Callable[Concatenate[AsyncConnection, Parameters], Coroutine[Any, Any, Answer]]:
    """Wrap a method of `Client` as a coroutine."""

    async def call(self: AsyncConnection, /, *arguments: Parameters.args, **fields: Parameters.kwargs) -> Answer:
        return await asyncio.to_thread(method, self.client, *arguments, **fields)

    wraps(method)(call)
    return call


def streamed(
    method: Callable[Concatenate[Client, Parameters], Iterator[Answer]],
) -> Callable[Concatenate[AsyncConnection, Parameters], AsyncIterator[Answer]]:
    """Wrap a method of `Client` that yields rows as an asynchronous generator."""

    async def call(
        self: AsyncConnection, /, *arguments: Parameters.args, **fields: Parameters.kwargs
    ) -> AsyncIterator[Answer]:
        rows = await asyncio.to_thread(method, self.client, *arguments, **fields)
        while block := await asyncio.to_thread(lambda: list(islice(rows, _ROWS_AT_ONCE))):
            for row in block:
                yield row

    wraps(method)(call)
    return call
