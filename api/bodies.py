"""Reads the body of a request, and refuses it as soon as it is known to be too large."""

from __future__ import annotations

from collections.abc import AsyncIterator

from starlette.requests import Request

from ..core import limits
from ..core.errors import LimitExceeded


async def whole_body(request: Request, limit: int) -> bytes:
    return b"".join([block async for block in body_blocks(request, limit)])


async def body_blocks(request: Request, limit: int) -> AsyncIterator[bytes]:
    size = f"{limit // limits.MIB} MiB" if limit >= limits.MIB else f"{limit // limits.KIB} KiB"
    too_large = LimitExceeded(f"The request is larger than {size}.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    async for block in request.stream():
        if (limit := limit - len(block)) < 0:
            raise too_large
        yield block
