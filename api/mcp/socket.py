"""A shortcut for the stdio MCP server on this machine: HTTP and its event loop take longer than most tool calls.

A request is two lines, the client's build and the message, and a reply is one. Only tools that change nothing run here,
so the client asks again over HTTP after an empty line or a broken connection.
"""

from __future__ import annotations

import logging
import os
import socket
import threading
import time
from contextlib import suppress

from msgspec import json

from ...client.connection import CLIENT_HEADER
from ...client.shortcut import shortcut_path
from ...core import limits
from ...service.context import RequestContext
from ...service.home import Home
from ..lifetime import Lifetime
from .messages import answer_message, only_reads


class Shortcut:
    def __init__(self, home: Home, lifetime: Lifetime) -> None:
        self._home = home
        self._lifetime = lifetime
        self._path = ""

    def open(self) -> None:
        """Only the first call does anything. Like the server's socket, it is for the home's owner alone."""
        if self._path:
            return
        self._path = shortcut_path(self._home.settings.home)
        listener = socket.socket(socket.AF_UNIX)
        try:
            with suppress(FileNotFoundError):
                os.unlink(self._path)
            listener.bind(self._path)
            os.chmod(self._path, 0o600)
            listener.listen()
        except OSError as error:
            listener.close()
            logging.getLogger(__name__).warning("MCP calls go over HTTP: %s", error)
        else:
            threading.Thread(target=self._accept, args=(listener,), name="mcp", daemon=True).start()

    def _accept(self, listener: socket.socket) -> None:
        with listener, suppress(OSError):
            while True:
                threading.Thread(target=self._talk, args=(listener.accept()[0],), name="mcp", daemon=True).start()

    def _talk(self, connection: socket.socket) -> None:
        lifetime = self._lifetime
        # Whatever fails here fails again over HTTP, and is reported there.
        with connection, connection.makefile("rb") as lines, suppress(Exception):
            while lines.readline(limits.REQUEST_BYTES) == f"{lifetime.build}\n".encode():
                message = lines.readline(limits.REQUEST_BYTES)
                if lifetime.ending or not message.endswith(b"\n") or not os.path.exists(self._path):
                    return
                lifetime.last_busy = time.monotonic()
                reply = self._reply(message) if only_reads(message) else b""
                if lifetime.ending:
                    return
                connection.sendall(reply + b"\n")

    def _reply(self, message: bytes) -> bytes:
        _, reply = answer_message(RequestContext(self._home, client="mcp"), message, {CLIENT_HEADER: "mcp"})
        return json.encode(reply) if reply else b""
