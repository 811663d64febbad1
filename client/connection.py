"""Sends operations to a server, and turns its errors back into exceptions."""

from __future__ import annotations

import os

from ..core import errors, limits
from ..core.errors import AnchorlineError, InvalidInput, LimitExceeded, MissingCommits, Unavailable
from ..core.settings import Settings
from . import local, quick_json, wire
from .installation import build_id

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from _socket import socket
    from collections.abc import Iterator, Mapping
    from typing import Any

    from ..core.progress import Progress

BUILD_HEADER = "anchorline-build"
CLIENT_HEADER = "anchorline-client"
JSON_LINES = "application/x-ndjson"
WHERE_KEY = "anchorline/where"
"""In the `_meta` of an MCP tool call: the checkout or repository that the stdio server was started for."""
NOTES_TAG = "anchorline-notes"
"""Hooks put what they tell an agent inside this tag, so that it is never taken for the user's words."""
RETIRING = "retiring"
"""The error code of a server that did nothing with a request, because it is making way for another."""
_EVENT = b'{"event":'
_ATTEMPTS = 4


class Connection:
    """Holds no socket between calls, so threads may share one."""

    kind = "sdk"
    """How it names itself to the server, which records that with what it writes."""

    def __init__(
        self,
        checkout: str | os.PathLike[str] | None = None,
        *,
        repo: str = "",
        home: str | os.PathLike[str] | None = None,
        url: str = "",
        token: str = "",
        progress: Progress | None = None,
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

    def rows(self, operation: str, /, **fields: Any) -> Iterator[Any]:
        """Like `call`, for an operation that answers with JSON Lines."""
        return map(self._decode, self.lines(operation, **fields))

    def lines(self, operation: str, /, **fields: Any) -> Iterator[bytes]:
        """The undecoded lines of an answer."""
        present = {name: value for name, value in fields.items() if value is not None}
        return self.post(f"v1/{operation}", present, present)

    def post(self, route: str, message: object, where: Mapping[str, Any]) -> Iterator[bytes]:
        """Sends JSON to any route. If the server lacks commits of the checkout in `where`, they are sent too."""
        try:
            body = quick_json.dumps(message).encode()
        except UnicodeEncodeError:
            raise InvalidInput("An argument or the folder's path is not valid UTF-8.") from None
        if len(body) > limits.REQUEST_BYTES:
            raise LimitExceeded(f"The request is larger than {limits.REQUEST_BYTES // limits.MIB} MiB.")
        try:
            yield from self._exchange(route, "application/json", body)
        except MissingCommits as missing:
            self._send_commits(where, missing.candidates)
            yield from self._exchange(route, "application/json", body)

    def upload(self, content: bytes | str | os.PathLike[str]) -> str:
        """Sends bytes, or the file at a path, and returns the id by which a later operation can name them."""
        body = content if isinstance(content, bytes) else os.fspath(content)
        if (len(body) if isinstance(body, bytes) else os.path.getsize(body)) > limits.UPLOAD_BYTES:
            raise LimitExceeded(f"The upload is larger than {limits.UPLOAD_BYTES // limits.MIB} MiB.")
        return self._decode(b"".join(self._exchange("v1/uploads", "application/octet-stream", body)))["upload"]

    def send(self, route: str, body: bytes, seconds: float) -> bytes:
        """Bytes in and bytes out. It gives up when the server has been silent for that long."""
        try:
            return self._request(route, "application/octet-stream", body, seconds).read()
        except (EOFError, OSError):
            raise Unavailable("The server stopped before it had answered.", "Try again.") from None

    def where(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Adds to a request the fields that say which repository it is about."""
        fields = {name: value for name, value in fields.items() if value is not None}
        if repo := fields.get("repo") or (not fields.get("checkout") and self.repo):
            return fields | {"repo": repo}
        fields["checkout"] = os.path.abspath(fields.get("checkout") or self.checkout)
        # Inside a hook of `git commit -a`, what is staged stands in another file.
        if index_file := os.environ.get("GIT_INDEX_FILE"):
            fields["git_index"] = os.path.abspath(index_file)
        if self.url:
            # This machine's own server watches the checkout, so that a warm query starts no git here either.
            names = ("checkout", "branch", "at", "committed", "git_index")
            sent = self._own_server().call("describe_checkout", **{name: fields.get(name) for name in names})["sent"]
            fields |= {"sent": sent} if sent else {"checkout": ""}
        return fields

    def _own_server(self) -> Connection:
        return Connection(home=self.settings.home)

    def _send_commits(self, where: Mapping[str, Any], known: list[str]) -> None:
        pack = self._own_server().call("pack_checkout", checkout=where["checkout"], sent=where["sent"], known=known)
        try:
            self.call("receive_checkout", sent=where["sent"], pack=self.upload(pack["path"]))
        finally:
            os.unlink(pack["path"])

    def _exchange(self, route: str, content_type: str, body: bytes | str) -> Iterator[bytes]:
        try:
            response = self._request(route, content_type, body)
            if not response.headers.get("content-type", "").startswith(JSON_LINES):
                yield response.read()
                return
            for line in response.lines():
                if not line.startswith(_EVENT):
                    yield line
                elif (event := self._decode(line))["event"] == "error":
                    raise _exception(event["error"])
                elif event["event"] == "progress" and self.progress:
                    self.progress(event["stage"], event["done"], event["total"])
        except (EOFError, ConnectionError):
            hint = "Try again." if self.url else f"Try again, or see {local.log_path(self.settings.home)}."
            raise Unavailable("The server stopped before it had answered.", hint) from None

    def _request(self, route: str, content_type: str, body: bytes | str, seconds: float | None = None) -> wire.Response:
        for _ in range(_ATTEMPTS):
            connection, prefix, headers = self._connect(route)
            connection.settimeout(seconds)
            headers |= {"Content-Type": content_type, "Accept": f"{JSON_LINES}, application/json"}
            try:
                response = wire.post(connection, f"{prefix}/{route}", headers | {CLIENT_HEADER: self.kind}, body)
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
            local.await_retirement()
        raise EOFError

    def _connect(self, route: str) -> tuple[socket, str, dict[str, str]]:
        if not self.url:
            headers = {"Host": "localhost", BUILD_HEADER: build_id(self.settings)}
            return local.connect(self.settings.home, route), "", headers
        from . import remote

        connection, host, prefix = remote.connect(self.url)
        return connection, prefix, {"Host": host} | ({"Authorization": f"Bearer {self._token}"} if self._token else {})

    def _decode(self, body: bytes, status: int = 200) -> Any:
        try:
            return quick_json.loads(body)
        except ValueError:
            raise self._foreign(status) from None

    def _foreign(self, status: int) -> AnchorlineError:
        return Unavailable(f"{self.url or 'The server'} did not answer as Anchorline does (HTTP status {status}).")


def _exception(error: dict[str, Any]) -> AnchorlineError:
    kinds = (kind for kind in vars(errors).values() if getattr(kind, "code", "") == error.get("code"))
    return next(kinds, AnchorlineError)(error.get("message", ""), error.get("hint", ""), error.get("candidates", ()))
