"""HTTP responses, and just enough HTTP/1.1 for one request straight to our own server.

`http.client` is not used here because it is slow to load; see "Start-up time" in docs/architecture.md.
"""

from __future__ import annotations

import io
import os

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    import socket
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any

BLOCK_BYTES = 1 << 16


class Response:
    """An HTTP response whose body is still to be read. Reading raises `EOFError` if the body is cut short."""

    def __init__(self, status: int, content_type: str, blocks: Iterator[bytes]) -> None:
        self.status = status
        self.content_type = content_type
        self._blocks = blocks

    def read(self) -> bytes:
        return b"".join(self._blocks)

    def lines(self) -> Iterator[bytes]:
        """Yield each line of the body, with its line end, as soon as it has arrived."""
        unfinished: list[bytes] = []
        for block in self._blocks:
            whole, end, rest = block.rpartition(b"\n")
            if end:
                yield from b"".join([*unfinished, whole, end]).splitlines(keepends=True)
                unfinished = []
            unfinished.append(rest)
        if last := b"".join(unfinished):
            yield last


def post(
    connection: socket.socket,
    path: str,
    headers: Mapping[str, str],
    body: bytes | str,
    keep: Callable[[], None] | None = None,
) -> Response:
    """Send `body`, which is the content or the path of a file.

    The connection is closed once the response is read. If it could carry another request, `keep` is called instead.
    """
    size = len(body) if isinstance(body, bytes) else os.path.getsize(body)
    fields = {"Host": "localhost", **headers, "Content-Length": size, "Connection": "keep-alive" if keep else "close"}
    head = "".join([f"POST {path} HTTP/1.1\r\n", *(f"{name}: {value}\r\n" for name, value in fields.items()), "\r\n"])
    stream = io.BufferedReader(_SocketReader(connection), BLOCK_BYTES)
    try:
        if isinstance(body, bytes):
            connection.sendall(head.encode() + body)
        else:
            connection.sendall(head.encode())
            with open(body, "rb") as file:
                while block := file.read(BLOCK_BYTES):
                    connection.sendall(block)
    except BrokenPipeError:
        # A server may refuse a request before it has read all of it.
        if not stream.peek(1):
            raise ConnectionResetError from None
    start = stream.readline(BLOCK_BYTES).split()
    if len(start) < 2 or not start[0].startswith(b"HTTP/") or not start[1].isdigit():
        raise EOFError
    received = {}
    while line := stream.readline(BLOCK_BYTES).strip():
        name, _, value = line.decode("latin-1").partition(":")
        received[name.lower()] = value.strip()
    return Response(int(start[1]), received.get("content-type", ""), _read_body(stream, received, keep))


def _read_body(
    stream: io.BufferedReader[Any], headers: Mapping[str, str], keep: Callable[[], None] | None
) -> Iterator[bytes]:
    with stream:
        if headers.get("transfer-encoding") == "chunked":
            while size := _read_chunk_size(stream):
                yield _read_exactly(stream, size + 2)[:-2]
        elif headers.get("content-length", "").isdecimal():
            yield _read_exactly(stream, int(headers["content-length"]))
            if keep and headers.get("connection") != "close":
                stream.raw.release = keep
        else:
            yield stream.read()


def _read_chunk_size(stream: io.BufferedReader[Any]) -> int:
    try:
        return int(stream.readline(BLOCK_BYTES).partition(b";")[0], 16)
    except ValueError:
        raise EOFError from None


def _read_exactly(stream: io.BufferedReader[Any], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


class _SocketReader(io.RawIOBase):
    """The reading side of a socket, released on closing. The bare socket of `core.native` has no `makefile`."""

    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self.release = connection.close

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        return self._connection.recv_into(buffer)

    def close(self) -> None:
        self.release()
        super().close()
