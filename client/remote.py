"""Opens a connection to the server at a URL."""

from __future__ import annotations

import socket
from urllib.parse import quote, urlsplit

from ..core.errors import InvalidInput, Unavailable

_CONNECT_SECONDS = 10


def connect(url: str) -> tuple[socket.socket, str, str]:
    """Returns the connection, the value of its Host header, and the path that the server's routes are under."""
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError
        address = (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
        connection = socket.create_connection(address, _CONNECT_SECONDS)
        if parts.scheme == "https":
            import ssl

            connection = ssl.create_default_context().wrap_socket(connection, server_hostname=parts.hostname)
    except OSError as error:
        hint = "Check ANCHORLINE_URL, or unset it to work on this machine alone."
        raise Unavailable(f"Cannot reach the server at {url}: {error.strerror or error}.", hint) from None
    except ValueError:
        raise InvalidInput("ANCHORLINE_URL must look like http://127.0.0.1:7777.") from None
    connection.settimeout(None)
    return connection, parts.netloc, quote(parts.path.rstrip("/"), "/%")
