"""Finding an editor's workspace by its MCP roots, since VS Code starts a user's servers in the home folder."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from ...client import Client
from ...core import limits

_REQUEST_ID = "anchorline-roots"


class Workspace:
    """Points a client that was started in the home folder at the editor's first root."""

    def __init__(self, client: Client, send: Callable[[bytes], None]) -> None:
        self._client = client
        self._send = send
        self._start = client.checkout
        self._follows_roots = False
        self._known = threading.Event()
        self._known.set()

    def handle(self, message: Any) -> bool:
        """Act on a message from the editor. Return True if it answered our request, and so is not for the server."""
        match message:
            case {"method": "initialize", "params": {"capabilities": {"roots": dict()}}}:
                self._follows_roots = os.path.realpath(self._start) == os.path.realpath(os.path.expanduser("~"))
            case {"method": "notifications/initialized" | "notifications/roots/list_changed"} if self._follows_roots:
                self._known.clear()
                self._send(json.dumps({"jsonrpc": "2.0", "id": _REQUEST_ID, "method": "roots/list"}).encode())
            case {"id": answered} if answered == _REQUEST_ID and "method" not in message:
                self._client.checkout = _first_folder(message) or self._start
                self._known.set()
                return True
        return False

    def wait(self) -> None:
        """Wait for the editor's roots, if they were asked for."""
        if not self._known.wait(limits.CONNECT_SECONDS):
            self._known.set()


def _first_folder(reply: Any) -> str:
    match reply:
        case {"result": {"roots": [{"uri": str(uri)}, *_]}} if uri.startswith("file:///"):
            return unquote(urlsplit(uri).path)
    return ""
