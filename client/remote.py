"""Requests to the server at a URL. No redirect is followed, so the token goes to no other address."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping
from urllib.parse import quote, urlsplit

from ..core import limits
from ..core.errors import InvalidInput, Unavailable
from . import wire


def post(url: str, route: str, headers: Mapping[str, str], body: bytes | str, seconds: float | None) -> wire.Response:
    """Send `body`, which is the content or the path of a file. Raise `TimeoutError` after `seconds` of silence."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError
        origin = f"{parts.scheme}://{parts.netloc}"
        port = parts.port or (443 if parts.scheme == "https" else 80)
        path = f"{quote(parts.path.rstrip('/'), '/%')}/{route}"
        proxied = any(name.lower() == f"{parts.scheme}_proxy" and os.environ[name] for name in os.environ)
        direct = not proxied or _is_loopback(parts.hostname)
        connection = _connect(origin, parts.hostname, port) if direct else None
    except OSError as error:
        hint = "Check ANCHORLINE_URL, or unset it to work on this machine alone."
        raise Unavailable(f"Cannot reach the server at {url}: {error.strerror or error}.", hint) from None
    except ValueError:
        raise InvalidInput("ANCHORLINE_URL must look like http://127.0.0.1:7777.") from None
    if connection is None:
        from . import proxy  # Slow to load.

        return proxy.post(origin, path, headers, body, seconds)
    connection.settimeout(seconds)
    return wire.post(connection, path, {"Host": parts.netloc, **headers}, body)


def _connect(origin: str, host: str, port: int) -> socket.socket:
    connection = socket.create_connection((host, port), limits.CONNECT_SECONDS)
    if origin.startswith("http:"):
        return connection
    from ..core.certificates import context_for  # Slow to load.

    return context_for(origin).wrap_socket(connection, server_hostname=host)


def _is_loopback(host: str) -> bool:
    from ipaddress import ip_address

    try:
        address = ip_address(host if ":" in host else socket.inet_aton(host))  # Also reads forms such as 127.1.
    except (OSError, ValueError):
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_loopback or address.is_unspecified
