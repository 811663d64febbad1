"""Requests to the server at a URL, sent by `urllib` through the proxy that the environment names, if any."""

from __future__ import annotations

import io
import os
import socket
from collections.abc import Iterator, Mapping
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ipaddress import ip_address
from typing import Any
from urllib import request
from urllib.error import URLError
from urllib.parse import quote, urlsplit

from ..core import limits
from ..core.errors import InvalidInput, Unavailable
from .wire import BLOCK_BYTES, Response


def post(url: str, route: str, headers: Mapping[str, str], body: bytes | str, seconds: float | None) -> Response:
    """Send `body`, which is the content or the path of a file. Raise `TimeoutError` after `seconds` of silence."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc or parts.port == 0:
            raise ValueError
    except ValueError:
        raise InvalidInput("ANCHORLINE_URL must look like http://127.0.0.1:7777.") from None
    address = f"{parts.scheme}://{parts.netloc}{quote(parts.path.rstrip('/'), '/%')}/{route}"
    proxies = {} if is_loopback(parts.hostname) else request.getproxies_environment()
    # There is no handler for redirects, so the token goes to no other address.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler(proxies), _Handler(), request.UnknownHandler()):
        opener.add_handler(handler)
    size = len(body) if isinstance(body, bytes) else os.path.getsize(body)
    with io.BytesIO(body) if isinstance(body, bytes) else open(body, "rb") as content:
        try:
            message = request.Request(address, content, {**headers, "Content-Length": str(size)})
            response = opener.open(message, timeout=seconds)
        except (URLError, ValueError) as error:
            # A ValueError may quote the proxy's password.
            reason = error.reason if isinstance(error, URLError) else "its address or its proxy's is malformed"
            hint = "Check ANCHORLINE_URL, or unset it to work on this machine alone."
            raise Unavailable(
                f"Cannot reach the server at {url}: {getattr(reason, 'strerror', None) or reason}.",
                f"{hint} A proxy is set, too; NO_PROXY bypasses it." if parts.scheme in proxies else hint,
            ) from None
        except HTTPException:
            raise EOFError from None
    return Response(response.status, response.headers.get("content-type", ""), _read_body(response))


def is_loopback(host: str) -> bool:
    """Return whether `host` stands for this machine."""
    try:
        address = ip_address(host if ":" in host else socket.inet_aton(host))  # Also reads forms such as 127.1.
    except (OSError, ValueError):
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified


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
        return self.do_open(_SecureConnection, req)
