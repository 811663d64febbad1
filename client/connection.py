"""Sends operations to a server, and turns its errors back into exceptions."""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Iterator
from contextlib import nullcontext

from ..core import errors, limits
from ..core.errors import AnchorlineError, InvalidInput, LimitExceeded, Unavailable
from ..core.progress import Progress, silent
from ..core.settings import Settings
from . import local, wire
from .installation import build_id

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

BUILD_HEADER = "anchorline-build"
JSON_LINES = "application/x-ndjson"
RETIRING = "retiring"
"""The error code of a server that did nothing with a request, because it is making way for another."""
_EVENT = b'{"event":'
_ATTEMPTS = 4
_CONNECT_SECONDS = 10


class Connection:
    """Holds no socket between calls, so threads may share one."""

    def __init__(
        self,
        checkout: str | os.PathLike[str] | None = None,
        *,
        repo: str = "",
        home: str | os.PathLike[str] | None = None,
        url: str = "",
        token: str = "",
        progress: Progress = silent,
    ) -> None:
        """Questions are about `repo`, else `checkout`, else the current folder. The rest defaults to the settings."""
        self.settings = Settings(os.environ | {"ANCHORLINE_HOME": os.fspath(home)} if home else os.environ)
        self.checkout = os.path.abspath(checkout or ".")
        self.repo = repo
        self.url = url or ("" if home else self.settings.url)
        self.progress = progress
        self._token = (token or self.settings.token).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InvalidInput("The token holds a character that no token has.", "Check ANCHORLINE_TOKEN.")

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Runs any operation by its name, with exactly these fields, less those that are None."""
        return self._decode(b"".join(self.lines(operation, **fields)))

    def lines(self, operation: str, /, **fields: Any) -> Iterator[bytes]:
        """The undecoded lines of an answer."""
        try:
            present = {name: value for name, value in fields.items() if value is not None}
            body = json.dumps(present, ensure_ascii=False, default=os.fspath).encode()
        except UnicodeEncodeError:
            raise InvalidInput("An argument or the folder's path is not valid UTF-8.") from None
        if len(body) > limits.REQUEST_BYTES:
            raise LimitExceeded(f"The request is larger than {limits.REQUEST_BYTES // limits.MIB} MiB.")
        return self._exchange(operation, "application/json", body)

    def upload(self, content: bytes | str | os.PathLike[str]) -> str:
        """Sends bytes, or the file at a path, and returns the id by which a later operation can name them."""
        body = content if isinstance(content, bytes) else os.fspath(content)
        if (len(body) if isinstance(body, bytes) else os.path.getsize(body)) > limits.UPLOAD_BYTES:
            raise LimitExceeded(f"The upload is larger than {limits.UPLOAD_BYTES // limits.MIB} MiB.")
        return self._decode(b"".join(self._exchange("uploads", "application/octet-stream", body)))["upload"]

    def where(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Adds to a request the fields that say which repository it is about."""
        fields = {name: value for name, value in fields.items() if value is not None}
        if repo := fields.get("repo") or (not fields.get("checkout") and self.repo):
            return fields | {"repo": repo}
        fields["checkout"] = os.path.abspath(fields.get("checkout") or self.checkout)
        # Inside a hook of `git commit -a`, what is staged stands in another file.
        if index_file := os.environ.get("GIT_INDEX_FILE"):
            fields["git_index"] = os.path.abspath(index_file)
        if not self.url:
            return fields
        from .remote_checkout import describe_checkout

        return describe_checkout(self, fields)

    def _exchange(self, route: str, content_type: str, body: bytes | str) -> Iterator[bytes]:
        try:
            response = self._post(route, content_type, body)
            if not response.headers.get("content-type", "").startswith(JSON_LINES):
                yield response.read()
                return
            for line in response.lines():
                if not line.startswith(_EVENT):
                    yield line
                elif (event := json.loads(line))["event"] == "progress":
                    self.progress(event["stage"], event["done"], event["total"])
                elif event["event"] == "error":
                    raise _exception(event["error"])
        except (EOFError, ConnectionError):
            hint = "Try again." if self.url else f"Try again, or see {local.log_path(self.settings.home)}."
            raise Unavailable("The server stopped before it had answered.", hint) from None

    def _post(self, route: str, content_type: str, body: bytes | str) -> wire.Response:
        for _ in range(_ATTEMPTS):
            with nullcontext(body) if isinstance(body, bytes) else open(body, "rb") as content:
                connection, prefix, headers = self._connect(route)
                headers |= {"Content-Type": content_type, "Accept": f"{JSON_LINES}, application/json"}
                try:
                    response = wire.post(connection, f"{prefix}/v1/{route}", headers, content)
                except ConnectionResetError:
                    if self.url:
                        raise
                    continue  # On a Unix socket this means that the request was never read.
            if response.status == 200:
                return response
            answer = self._decode(response.read(), response.status)
            if not isinstance(answer, dict) or not isinstance(answer.get("error"), dict):
                raise self._foreign(response.status)
            if answer["error"].get("code") != RETIRING or self.url:
                raise _exception(answer["error"])
        raise EOFError

    def _connect(self, route: str) -> tuple[socket.socket, str, dict[str, str]]:
        if not self.url:
            headers = {"Host": "localhost", BUILD_HEADER: build_id(self.settings)}
            return local.connect(self.settings.home, route), "", headers
        from urllib.parse import quote, urlsplit

        try:
            parts = urlsplit(self.url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.username:
                raise ValueError
            address = (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
            connection = socket.create_connection(address, _CONNECT_SECONDS)
            if parts.scheme == "https":
                import ssl

                connection = ssl.create_default_context().wrap_socket(connection, server_hostname=parts.hostname)
        except OSError as error:
            hint = "Check ANCHORLINE_URL, or unset it to work on this machine alone."
            raise Unavailable(f"Cannot reach the server at {self.url}: {error.strerror or error}.", hint) from None
        except ValueError:
            raise InvalidInput("ANCHORLINE_URL must look like http://127.0.0.1:7777.") from None
        connection.settimeout(None)
        headers = {"Host": parts.netloc} | ({"Authorization": f"Bearer {self._token}"} if self._token else {})
        return connection, quote(parts.path.rstrip("/"), "/%"), headers

    def _decode(self, body: bytes, status: int = 200) -> Any:
        try:
            return json.loads(body)
        except ValueError:
            raise self._foreign(status) from None

    def _foreign(self, status: int) -> AnchorlineError:
        return Unavailable(f"{self.url or 'The server'} did not answer as Anchorline does (HTTP status {status}).")


def _exception(error: dict[str, Any]) -> AnchorlineError:
    kinds = (kind for kind in vars(errors).values() if getattr(kind, "code", "") == error.get("code"))
    return next(kinds, AnchorlineError)(error.get("message", ""), error.get("hint", ""), error.get("candidates", ()))
