"""Requests through `urllib`, which uses the proxy that the environment names unless NO_PROXY exempts the host."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection, InvalidURL
from typing import Any
from urllib import request
from urllib.error import URLError
from urllib.parse import urlsplit

from ..core import limits
from ..core.certificates import context_for
from ..core.errors import Unavailable
from .wire import BLOCK_BYTES, Response


def post(origin: str, path: str, headers: Mapping[str, str], body: bytes | str, seconds: float | None) -> Response:
    """Send `body`, which is the content or the path of a file. Raise `TimeoutError` after `seconds` of silence."""
    # Unlike the default opener, this one follows no redirect.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(request.getproxies_environment()), _Handler(), request.UnknownHandler()):
        opener.add_handler(handler)
    size = len(body) if isinstance(body, bytes) else os.path.getsize(body)
    with io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb") as content:
        try:
            message = request.Request(origin + path, content, {**headers, "Content-Length": str(size)})
            response = opener.open(message, timeout=seconds)
        except (URLError, InvalidURL, ValueError) as error:
            # The last two may quote the proxy's password.
            reason = error.reason if isinstance(error, URLError) else "its address or its proxy's is malformed"
            problem = f"Cannot reach the server at {origin}: {getattr(reason, 'strerror', None) or reason}."
            raise Unavailable(problem, "Check ANCHORLINE_URL and the proxy variables, such as NO_PROXY.") from None
        except HTTPException:
            raise EOFError from None
    return Response(response.status, response.headers.get("content-type", ""), _read_body(response))


def _read_body(response: HTTPResponse) -> Iterator[bytes]:
    with response:
        try:
            # Only `read` notices a body that is shorter than its stated length, and only `read1` streams.
            if "content-length" in response.headers:
                yield response.read()
            else:
                yield from iter(lambda: response.read1(BLOCK_BYTES), b"")
        except HTTPException:
            raise EOFError from None


class _Connection(HTTPConnection):
    """A connection that allows less time for connecting than for reading, and hears an early refusal."""

    def request(self, *arguments: Any, **options: Any) -> None:
        read_seconds, self.timeout = self.timeout, limits.CONNECT_SECONDS
        self.connect()
        self.sock.settimeout(read_seconds)
        # A server may refuse a request before it has read all of it.
        with suppress(BrokenPipeError, ConnectionResetError):
            super().request(*arguments, **options)


class _SecureConnection(_Connection, HTTPSConnection):
    pass


class _Handler(request.HTTPHandler):
    https_request = request.HTTPHandler.http_request

    def http_open(self, req: request.Request) -> HTTPResponse:
        return self.do_open(_Connection, req)

    def https_open(self, req: request.Request) -> HTTPResponse:
        return self.do_open(_SecureConnection, req, context=context_for(f"https://{urlsplit(req.full_url).netloc}"))
