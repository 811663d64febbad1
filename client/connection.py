"""The connection that sends operations to a server, and turns its errors back into exceptions."""

from __future__ import annotations

import os
import time

from ..core import errors, limits, native
from ..core.errors import AnchorlineError, InvalidInput, LimitExceeded, MissingCommits, Unavailable
from ..core.settings import Settings
from . import local, wire
from .installation import build_id

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

    from ..core.progress import Progress

BUILD_HEADER = "anchorline-build"
CLIENT_HEADER = "anchorline-client"
JSON_LINES = "application/x-ndjson"
WHERE_KEY = "anchorline/where"
"""The key in an MCP tool call's `_meta` for the checkout or repository that the call is about."""
NOTES_TAG = "anchorline-notes"
"""The tag around what hooks tell an agent, so that it is never taken for the user's words."""
RETIRING = "retiring"
"""The error code of a server that did nothing with a request, because it is making way for another."""
_EVENT = b'{"event":'
_ATTEMPTS = 4
_RETIREMENT_SECONDS = 0.25
"""The time that a server which is making way for another needs to close its socket."""
# These can work for long without reporting progress.
_SLOW_ROUTES = "mcp v1/index v1/add_repository v1/import_precise v1/import_notes v1/dream v1/redact".split()


def checkout_root(path: str) -> str:
    """Return the real path of the working tree around `path`, or nothing. It does not check that git can read it."""
    folder, below = os.path.realpath(path), ""
    while folder != below:
        if os.path.lexists(f"{folder}/.git"):
            return folder
        folder, below = os.path.dirname(folder), folder
    return ""


def held_checkouts(folder: str) -> list[str]:
    """Return the paths, from `folder`, of the checkouts in it, if it holds several and is inside none."""
    if checkout_root(folder):
        return []
    from .folder import several_in  # A command in a checkout does without it.

    return several_in(folder)


class Connection:
    """A way to call one server. Threads may share it."""

    kind = "sdk"
    """The kind of client, which the server records with each write."""
    idle_sockets: dict[int, Any] | None = None
    """Where a socket to the local server stays open between calls. By default none does."""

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
        """Ask about `repo`, else `checkout`, else the current folder. Other arguments default to the settings."""
        self.settings = Settings(os.environ | {"ANCHORLINE_HOME": os.fspath(home)} if home else os.environ)
        self.checkout = os.path.abspath(checkout or ".")
        self.repo = repo
        self.url = url or ("" if home else self.settings.url)
        self.progress = progress
        self._token = (token or self.settings.token).strip()
        if not (self._token.isascii() and self._token.isprintable()):
            raise InvalidInput("The token holds a character that no token has.", "Check ANCHORLINE_TOKEN.")

    def call(self, operation: str, /, **fields: Any) -> Any:
        """Run an operation by its name and return its answer. Fields that are None are left out."""
        return self._decode(b"".join(self.lines(operation, **fields)))

    def rows(self, operation: str, /, **fields: Any) -> Iterator[Any]:
        """Run an operation that answers with JSON Lines, and yield its rows."""
        return map(self._decode, self.lines(operation, **fields))

    def lines(self, operation: str, /, **fields: Any) -> Iterator[bytes]:
        """Run an operation and yield the undecoded lines of its answer."""
        present = {name: value for name, value in fields.items() if value is not None}
        return self.post(f"v1/{operation}", present, present)

    def post(self, route: str, message: object, where: Mapping[str, Any]) -> Iterator[bytes]:
        """Send JSON to any route. If the server lacks commits of the checkout in `where`, send those first."""
        try:
            yield from self._exchange(route, "application/json", _encoded(message))
        except MissingCommits as missing:
            if where.get("checkouts"):
                self._send_folder(where)
            else:
                self._send_commits(where, missing.candidates)
            yield from self._exchange(route, "application/json", _encoded(message))

    def upload(self, content: bytes | str | os.PathLike[str]) -> str:
        """Send bytes, or the file at a path, and return the id by which a later operation can name them."""
        body = content if isinstance(content, bytes) else os.fspath(content)
        if (len(body) if isinstance(body, bytes) else os.path.getsize(body)) > limits.UPLOAD_BYTES:
            raise LimitExceeded(f"The upload is larger than {limits.UPLOAD_BYTES // limits.MIB} MiB.")
        return self._decode(b"".join(self._exchange("v1/uploads", "application/octet-stream", body)))["upload"]

    def send(self, route: str, body: bytes, seconds: float) -> bytes:
        """Send bytes to a route and return the answer's bytes. Give up after `seconds` of silence."""
        try:
            return self._request(route, "application/octet-stream", body, seconds).read()
        except (EOFError, OSError):
            raise Unavailable("The server stopped before it had answered.", "Try again.") from None

    def where(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return a request's `fields` together with those that say which repository it is about."""
        fields = {name: value for name, value in fields.items() if value is not None}
        if repo := fields.get("repo") or (not fields.get("checkout") and self.repo):
            return fields | {"repo": repo}
        fields["checkout"] = os.path.abspath(fields.get("checkout") or self.checkout)
        # Inside a hook of `git commit -a`, git keeps the staged changes in a temporary index file.
        if index_file := os.environ.get("GIT_INDEX_FILE"):
            fields["git_index"] = os.path.abspath(index_file)
        if self.url:
            fields.pop("siblings", None)  # Only a server on this machine can read them.
            if sent := self._described(fields):
                fields["sent"] = sent
            elif (held := held_checkouts(fields["checkout"])) and self._takes_folders():
                fields["checkouts"] = [self._described_in_folder(fields, path) for path in held]
            else:
                fields["checkout"] = ""
        return fields

    def _described(self, fields: Mapping[str, Any]) -> Any:
        """Return a checkout's description for a remote server, or None if it is empty or there is none."""
        # This machine's own server watches the checkout, so that a warm query starts no git here either.
        names = ("checkout", "branch", "at", "committed", "git_index")
        return self._local_server().call("describe_checkout", **{name: fields.get(name) for name in names})["sent"]

    def _described_in_folder(self, fields: Mapping[str, Any], path: str) -> dict[str, Any]:
        root = os.path.join(fields["checkout"], path)
        try:
            sent = self._described({**fields, "checkout": root, "git_index": None})
        except AnchorlineError as error:
            return {"path": path, "problem": error.message[: limits.PATH_CHARS]}
        if sent or os.path.isfile(f"{root}/.git/HEAD"):
            return {"path": path, "sent": sent}
        return {"path": path, "problem": "Its .git is not a git repository."}

    def _takes_folders(self) -> bool:
        """Return whether the remote server knows of folders of checkouts. One of an earlier release refuses them."""
        try:
            self.call("namespace_list", checkouts=[])
        except InvalidInput:
            return False
        return True

    def _fields(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Return the request for a generated method, given its `locals()`. A keyword's parameter ends with `_`."""
        fields = {name.removesuffix("_"): value for name, value in arguments.items() if name not in ("self", "where")}
        return self.where(fields | arguments["where"]) if "where" in arguments else fields

    def _local_server(self) -> Connection:
        return Connection(home=self.settings.home)

    def _send_commits(self, where: Mapping[str, Any], known: list[str]) -> None:
        """Upload the checkout's commits that the remote server lacks, given some that it has."""
        pack = self._local_server().call("pack_checkout", checkout=where["checkout"], sent=where["sent"], known=known)
        try:
            self.call("receive_checkout", sent=where["sent"], pack=self.upload(pack["path"]))
        finally:
            os.unlink(pack["path"])

    def _send_folder(self, where: Mapping[str, Any]) -> None:
        """Upload what the remote server lacks of each checkout in a folder. One that fails is marked in `where`."""
        for held in where["checkouts"]:
            try:
                if held.get("sent"):  # Any question about it sends its commits.
                    self.call("status", checkout=os.path.join(where["checkout"], held["path"]), sent=held["sent"])
            except Unavailable:
                raise
            except AnchorlineError as error:
                held.update(sent=None, problem=f"{error.message} {error.hint}".strip()[: limits.PATH_CHARS])

    def _exchange(self, route: str, content_type: str, body: bytes | str) -> Iterator[bytes]:
        """Send one request and yield the lines of its answer, handling progress and error events on the way."""
        seconds = limits.SLOW_ANSWER_SECONDS if route in _SLOW_ROUTES else limits.ANSWER_SECONDS
        try:
            response = self._request(route, content_type, body, seconds if self.url else None)
            if not response.content_type.startswith(JSON_LINES):
                yield response.read()
                return
            for line in response.lines():
                if not line.startswith(_EVENT):
                    yield line
                elif (event := self._decode(line))["event"] == "error":
                    raise _exception(event["error"])
                elif event["event"] == "progress" and self.progress:
                    self.progress(event["stage"], event["done"], event["total"])
        except TimeoutError:
            raise Unavailable(f"The server has sent nothing for {seconds:,} seconds.", "Try again.") from None
        except (EOFError, ConnectionError):
            hint = "Try again." if self.url else f"Try again, or see {local.log_path(self.settings.home)}."
            raise Unavailable("The server stopped before it had answered.", hint) from None

    def _request(self, route: str, content_type: str, body: bytes | str, seconds: float | None) -> wire.Response:
        """Return a successful response, or raise the server's error. Try again while a local server is replaced."""
        headers = {"Content-Type": content_type, "Accept": f"{JSON_LINES}, application/json", CLIENT_HEADER: self.kind}
        for _ in range(_ATTEMPTS):
            try:
                response = self._transmit(route, headers, body, seconds)
            except ConnectionResetError:
                if self.url:
                    raise
                continue  # On a Unix socket this means that the request was never read.
            if response.status == 200:
                return response
            answer = self._decode(response.read(), response.status)
            if not isinstance(answer, dict) or not isinstance(answer.get("error"), dict):
                raise self._not_anchorline(response.status)
            if answer["error"].get("code") != RETIRING or self.url:
                raise _exception(answer["error"])
            time.sleep(_RETIREMENT_SECONDS)
        raise EOFError

    def _transmit(self, route: str, headers: dict[str, str], body: bytes | str, seconds: float | None) -> wire.Response:
        if not self.url:
            connection, keep = local.reconnect(self.settings.home, route, self.idle_sockets)
            connection.settimeout(seconds)
            return wire.post(connection, f"/{route}", headers | {BUILD_HEADER: build_id(self.settings)}, body, keep)
        from . import remote  # Slow to load.

        authorization = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        return remote.post(self.url, route, headers | authorization, body, seconds)

    def _decode(self, body: bytes, status: int = 200) -> Any:
        try:
            return native.loads(body)
        except ValueError:
            raise self._not_anchorline(status) from None

    def _not_anchorline(self, status: int) -> AnchorlineError:
        return Unavailable(f"{self.url or 'The server'} did not answer as Anchorline does (HTTP status {status}).")


def _encoded(message: object) -> bytes:
    try:
        body = native.dumps(message, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InvalidInput("An argument or the folder's path is not valid UTF-8.") from None
    if len(body) > limits.REQUEST_BYTES:
        raise LimitExceeded(f"The request is larger than {limits.REQUEST_BYTES // limits.MIB} MiB.")
    return body


def _exception(error: dict[str, Any]) -> AnchorlineError:
    kinds = (kind for kind in vars(errors).values() if getattr(kind, "code", "") == error.get("code"))
    return next(kinds, AnchorlineError)(error.get("message", ""), error.get("hint", ""), error.get("candidates", ()))
