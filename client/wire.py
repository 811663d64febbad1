"""Just enough HTTP/1.1 for one request to our own server: loading `http.client` takes longer than most queries."""

from __future__ import annotations

import io
import os

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Iterator, Mapping
    from typing import Any

_BLOCK_BYTES = 1 << 16


class Response:
    """Raises `EOFError` where the answer is cut short."""

    def __init__(self, stream: io.BufferedReader[Any]) -> None:
        self._stream = stream
        start = stream.readline(_BLOCK_BYTES).split()
        if len(start) < 2 or not start[0].startswith(b"HTTP/") or not start[1].isdigit():
            raise EOFError
        self.status = int(start[1])
        self.headers: dict[str, str] = {}
        while line := stream.readline(_BLOCK_BYTES).strip():
            name, _, value = line.decode("latin-1").partition(":")
            self.headers[name.lower()] = value.strip()

    def read(self) -> bytes:
        return b"".join(self._blocks())

    def lines(self) -> Iterator[bytes]:
        unfinished: list[bytes] = []
        for block in self._blocks():
            whole, end, rest = block.rpartition(b"\n")
            if end:
                yield from b"".join([*unfinished, whole, end]).splitlines(keepends=True)
                unfinished = []
            unfinished.append(rest)
        if last := b"".join(unfinished):
            yield last

    def _blocks(self) -> Iterator[bytes]:
        with self._stream as stream:
            if self.headers.get("transfer-encoding") == "chunked":
                while size := self._chunk_size():
                    yield self._exactly(size + 2)[:-2]
            elif self.headers.get("content-length", "").isdecimal():
                yield self._exactly(int(self.headers["content-length"]))
            else:
                yield stream.read()

    def _chunk_size(self) -> int:
        try:
            return int(self._stream.readline(_BLOCK_BYTES).partition(b";")[0], 16)
        except ValueError:
            raise EOFError from None

    def _exactly(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) < size:
            raise EOFError
        return data


def post(connection: socket, path: str, headers: Mapping[str, str], body: bytes | str) -> Response:
    """`body` is the content, or the path of a file. Takes over the connection, and closes it with the response."""
    stream = io.BufferedReader(_Incoming(connection), _BLOCK_BYTES)
    size = len(body) if isinstance(body, bytes) else os.path.getsize(body)
    fields = {**headers, "Content-Length": size, "Connection": "close"}
    head = "".join([f"POST {path} HTTP/1.1\r\n", *(f"{name}: {value}\r\n" for name, value in fields.items()), "\r\n"])
    try:
        if isinstance(body, bytes):
            connection.sendall(head.encode() + body)
        else:
            connection.sendall(head.encode())
            with open(body, "rb") as file:
                while block := file.read(_BLOCK_BYTES):
                    connection.sendall(block)
    except BrokenPipeError:
        # A server may refuse a request before it has read all of it.
        if not stream.peek(1):
            raise ConnectionResetError from None
    return Response(stream)


class _Incoming(io.RawIOBase):
    """What `socket.makefile` gives, for a bare `_socket`."""

    def __init__(self, connection: socket) -> None:
        self._connection = connection

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        return self._connection.recv_into(buffer)

    def close(self) -> None:
        self._connection.close()
        super().close()
