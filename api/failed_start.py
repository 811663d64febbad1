"""Tells the clients that wait for a new server why it cannot start."""

from __future__ import annotations

import logging
import socket
from contextlib import suppress

from msgspec import json

from .operations.dispatch import ErrorAnswer, as_reported, error_fields

_PATIENCE_SECONDS = 1


def refuse_waiting_clients(listener: socket.socket, error: Exception) -> None:
    reported = as_reported(error)
    logging.getLogger(__name__).error("The server cannot go on: %s", reported)
    body = json.encode(ErrorAnswer(error_fields(reported)))
    head = f"HTTP/1.1 {reported.status} \r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    with suppress(OSError):  # Nobody waits any more.
        listener.setblocking(False)
        while True:
            with listener.accept()[0] as client, suppress(OSError):
                client.settimeout(_PATIENCE_SECONDS)
                client.sendall(head.encode() + body)
                # Closing with a request unread would reset the connection.
                while client.recv(1 << 16):
                    pass
