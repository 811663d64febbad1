"""Just enough HTTP/1.1 for one request to our own server: loading `http.client` takes longer than most queries."""

from __future__ import annotations

import os
import socket
from collections.abc import Iterator, Mapping
from io import BufferedReader

_BLOCK_BYTES = 1 << 16


class Response:
    """Raises `EOFError` where the answer is cut short."""

    def __init__(self, stream: BufferedReader) -> None:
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
            elif "content-length" in self.headers:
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


def post(connection: socket.socket, path: str, headers: Mapping[str, str], body: bytes | BufferedReader) -> Response:
    """Takes over the connection, and closes it with the response."""
    size = len(body) if isinstance(body, bytes) else os.fstat(body.fileno()).st_size
    fields = {**headers, "Content-Length": size, "Connection": "close"}
    head = "".join([f"POST {path} HTTP/1.1\r\n", *(f"{name}: {value}\r\n" for name, value in fields.items()), "\r\n"])
    with connection:
        stream = connection.makefile("rb", _BLOCK_BYTES)
        try:
            if isinstance(body, bytes):
                connection.sendall(head.encode() + body)
            else:
                connection.sendall(head.encode())
                connection.sendfile(body)
        except BrokenPipeError:
            # A server may refuse a request before it has read all of it.
            if not stream.peek(1):
                raise ConnectionResetError from None
        return Response(stream)
