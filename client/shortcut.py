"""The client's end of `api/mcp/socket.py`, over connections that stay open."""

from __future__ import annotations

import socket
from io import BufferedReader

from ..core.settings import Settings
from . import local
from .installation import build_id


def shortcut_path(home: str) -> str:
    return local.socket_path(home).removesuffix(".sock") + ".mcp"


class Shortcut:
    """Safe to share between threads. It never starts a server."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._idle: list[tuple[socket.socket, BufferedReader]] = []

    def ask(self, message: bytes) -> bytes:
        """`message` is one line, without its end. An empty reply means that it must be sent over HTTP."""
        try:
            connection, lines = self._idle.pop()
        except IndexError:
            connection = socket.socket(socket.AF_UNIX)
            if connection.connect_ex(shortcut_path(self._settings.home)):
                connection.close()
                return b""
            lines = connection.makefile("rb")
        try:
            connection.sendall(b"%b\n%b\n" % (build_id(self._settings).encode(), message))
            reply = lines.readline()
        except OSError:
            reply = b""
        if reply.endswith(b"\n"):
            self._idle.append((connection, lines))
            return reply[:-1]
        lines.close()
        connection.close()
        return b""

    def close(self) -> None:
        while self._idle:
            for part in self._idle.pop():
                part.close()
