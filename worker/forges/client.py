"""What the bot asks of any forge, and how those requests are sent."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeVar
from urllib.parse import quote, urlsplit

import httpx
import msgspec

from ...core import limits
from ...core.errors import AnchorlineError, Forbidden, LimitExceeded, NotFound, Unavailable
from ...memory.repositories.watches import Forge, Watch
from ...service.home import Home
from ...service.http_clients import cause_of, retry_after
from ...service.jobs import Postponed
from ...service.repositories.credentials import GITHUB_HEADERS, api_token

T = TypeVar("T")

STATUS_NAME = "anchorline/notes"
# A forge shows these rendered, and without line numbers, unless it is asked for the source.
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org", ".csv", ".tsv", ".ipynb", ".svg")
_USUAL_PAUSE_SECONDS = 60
_LONGEST_PAUSE_SECONDS = 3_600


class Pipeline(NamedTuple):
    id: int
    commit: str
    """The pull request's head, or a merge with its target."""


class PullRequest(NamedTuple):
    number: int
    is_open: bool
    head: str
    branch: str
    """The source branch. Empty for a fork's, whose name may be that of any branch of ours."""
    base_branch: str
    url: str
    pipeline: Pipeline | None = None
    """On GitLab, the project's pipeline that decides whether it may be merged."""
    diff_refs: Mapping[str, str | None] | None = None
    """On GitLab, the commits that identify its latest diff."""


class Comment(NamedTuple):
    id: int
    body: str


class Thread(NamedTuple):
    """A comment on a line of the diff."""

    id: int
    body: str
    has_replies: bool


class LineInDiff(NamedTuple):
    path: str
    line: int
    old_path: str
    old_line: int | None
    """None for an added line."""


class Rejected(Unavailable):
    """The forge's refusal of what a request holds."""


class Status(NamedTuple):
    passes: bool
    description: str


class ForgeClient(ABC):
    """Requests to a forge: signing in, paging and rate limits. The token goes to the configured address only."""

    file_route: ClassVar[str]
    source_query: ClassVar[str] = "?plain=1"
    pull_route_segments: ClassVar[int] = 2
    """How many segments of a pull request's URL follow the project's."""
    comments_route: ClassVar[str]
    comment_route: ClassVar[str]
    edit_method: ClassVar[str]
    thread_route: ClassVar[str]
    suggestion_language: ClassVar[str]
    """What follows the fence of a suggestion. Empty if the forge has none."""
    comments_outside_hunks: ClassVar[bool] = False
    """Whether any line of a changed file can have a comment, and not only those that the diff shows."""

    def __init__(self, home: Home, watch: Watch) -> None:
        self.home = home
        self.watch = watch

    @abstractmethod
    def route(self, rest: str) -> str:
        """Return the path of one of the project's resources."""

    @abstractmethod
    def open_pull_requests(self) -> Iterator[PullRequest]: ...

    @abstractmethod
    def pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    def own_comments(self, number: int) -> list[Comment]:
        """Return the comments written by the account that the bot signs in as."""

    @abstractmethod
    def status_commits(self, pull: PullRequest) -> list[str]:
        """Return the commits on which the forge looks for the pull request's status now."""

    @abstractmethod
    def set_status(self, pull: PullRequest, commit: str, status: Status) -> None: ...

    @abstractmethod
    def status_marks(self, pulls: Sequence[PullRequest]) -> Mapping[int, Hashable]:
        """Return, by number, a value that changes when a pull request may need its status again without a push."""

    @abstractmethod
    def own_threads(self, number: int) -> list[Thread]:
        """Return the threads on the diff that the bot's account began."""

    @abstractmethod
    def add_thread(self, pull: PullRequest, place: LineInDiff, body: str) -> None: ...

    def delete_thread(self, number: int, thread: int) -> None:
        self.send("DELETE", self.route(self.thread_route.format(number=number, id=thread)))

    def add_comment(self, number: int, body: str) -> None:
        self.send("POST", self.route(self.comments_route.format(number=number)), {"body": body})

    def edit_comment(self, number: int, comment: int, body: str) -> None:
        self.send(self.edit_method, self.route(self.comment_route.format(number=number, id=comment)), {"body": body})

    def delete_comment(self, number: int, comment: int) -> None:
        self.send("DELETE", self.route(self.comment_route.format(number=number, id=comment)))

    def line_url(self, pull: PullRequest, commit: str, path: str, line: int) -> str:
        """Return a link to a line, based on the pull request's URL: people may reach the forge at another address."""
        project = pull.url.rsplit("/", self.pull_route_segments)[0]
        query = self.source_query if path.lower().endswith(_RENDERED) else ""
        return f"{project}/{self.file_route}/{commit}/{quote(path, errors='surrogateescape')}{query}#L{max(line, 1)}"

    def get(self, path: str, shape: type[T], token: str = "") -> T:
        """Return the decoded resource at `path`. `token`, if given, replaces the repository's own."""
        return self._decode(self.send("GET", path, token=token), shape)

    def pages(self, path: str, shape: type[T]) -> Iterator[T]:
        """Yield a list's items. Only the Link header counts: Gitea sends every comment, whichever page is asked for."""
        route = path.partition("?")[0]
        for _ in range(limits.FORGE_PAGES):
            reply = self.send("GET", path)
            yield from self._decode(reply, list[shape])
            if "next" not in reply.links:
                return
            # Behind a proxy, the link names another host.
            path = f"{route}?{urlsplit(reply.links['next']['url']).query}"
        raise LimitExceeded(f"The forge's list {route} has more than {limits.FORGE_PAGES} pages.")

    @cached_property
    def _http(self) -> httpx.Client:
        """The client for this forge. Choosing it starts git, so that is done once for a job."""
        return self.home.http.to(self.watch.api_url, self.watch.repository.source)

    def send(self, method: str, path: str, body: Mapping[str, object] | None = None, token: str = "") -> httpx.Response:
        watch = self.watch
        # A forge may ban a client that keeps asking while it is limited, so every job of this login waits.
        login = (watch.api_url, watch.sealed_credentials)
        if (seconds := self.home.forges_paused_until.get(login, 0) - time.time()) > 0:
            raise _rate_limited(watch, seconds)
        headers = _headers(watch.forge, token or api_token(self.home, watch))
        try:
            reply = self._http.request(method, f"{watch.api_url}/{path}", json=body, headers=headers)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Unavailable(f"{watch.api_url} cannot be reached: {cause_of(error)}.") from None
        if reply.is_success:
            return reply
        if _is_throttled(reply):
            seconds = min(max(_pause_seconds(reply.headers), 1), _LONGEST_PAUSE_SECONDS)
            self.home.forges_paused_until[login] = time.time() + seconds
            raise _rate_limited(watch, seconds)
        raise _refusal(reply.status_code, f"{method} {watch.api_url}/{path.partition('?')[0]}")

    def _decode(self, reply: httpx.Response, shape: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            problem = f"{self.watch.api_url} does not answer as {self.watch.forge} does."
            raise Unavailable(problem, "Check --forge and --api-url.") from None


def _headers(forge: Forge, token: str) -> dict[str, str]:
    if forge is Forge.GITLAB:
        return {"PRIVATE-TOKEN": token}
    return {"Authorization": f"Bearer {token}"} | (GITHUB_HEADERS if forge is Forge.GITHUB else {})


def _is_throttled(reply: httpx.Response) -> bool:
    """Return whether the reply reports a rate limit. GitHub also uses 403 for that, at times with no header."""
    advised = "retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0"
    status = reply.status_code
    return status == 429 or (status == 403 and (advised or b"rate limit" in reply.content.lower()))


def _pause_seconds(headers: httpx.Headers) -> float:
    if (advised := retry_after(headers)) is not None:
        return advised
    with suppress(ValueError, OverflowError):
        if headers.get("x-ratelimit-remaining") == "0":
            return int(headers.get("x-ratelimit-reset", "")) - time.time() + 1
    return _USUAL_PAUSE_SECONDS


def _rate_limited(watch: Watch, seconds: float) -> Postponed:
    return Postponed(f"{watch.api_url} has limited the rate of requests.", seconds)


def _refusal(status: int, request: str) -> AnchorlineError:
    """Return the error for a status. The reply's text is left out: every reader of the repository sees the error."""
    problem = f"{request} got HTTP status {status}"
    if status == 401:
        return Forbidden(f"{problem}: the token is wrong or has expired.")
    if status == 403:
        return Forbidden(f"{problem}: the token lacks that permission, or the project is locked.")
    if status == 404:
        return NotFound(f"{problem}: it does not exist, or the token may not use it.")
    if 300 <= status < 400 or status == 405:
        return Unavailable(f"{problem}, as when a project has moved.", "Run `anchorline repo add` with its new URL.")
    return Rejected(f"{problem}.") if status in (400, 422) else Unavailable(f"{problem}.")
