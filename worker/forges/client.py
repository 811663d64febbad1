"""What the bot asks of any forge."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar, NamedTuple
from urllib.parse import quote

from .connection import ForgeConnection

STATUS_NAME = "anchorline/notes"
# A forge shows these rendered, and without line numbers, unless it is asked for the source.
_RENDERED = (".md", ".markdown", ".mdx", ".rst", ".adoc", ".org", ".csv", ".tsv", ".ipynb", ".svg")


class PullRequest(NamedTuple):
    number: int
    is_open: bool
    head: str
    branch: str
    """The source branch. Empty for a fork's, whose name may be that of any branch of ours."""
    base_branch: str
    url: str
    pipeline: int = 0
    """On GitLab, the project's pipeline for `head`."""


class Comment(NamedTuple):
    id: int
    body: str


class Status(NamedTuple):
    passes: bool
    description: str


class ForgeClient(ABC):
    file_route: ClassVar[str]
    source_query: ClassVar[str] = "?plain=1"
    pull_route_segments: ClassVar[int] = 2
    """How many segments of a pull request's URL follow the project's."""

    def __init__(self, connection: ForgeConnection) -> None:
        self.connection = connection

    @abstractmethod
    def open_pull_requests(self) -> Iterator[PullRequest]: ...

    @abstractmethod
    def pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    def own_comments(self, number: int) -> list[Comment]:
        """Return the comments written by the account that the bot signs in as."""

    @abstractmethod
    def add_comment(self, number: int, body: str) -> None: ...

    @abstractmethod
    def edit_comment(self, number: int, comment: int, body: str) -> None: ...

    @abstractmethod
    def delete_comment(self, number: int, comment: int) -> None: ...

    @abstractmethod
    def set_status(self, pull: PullRequest, status: Status) -> None: ...

    def line_url(self, pull: PullRequest, commit: str, path: str, line: int) -> str:
        """Return a link to a line, based on the pull request's URL: people may reach the forge at another address."""
        project = pull.url.rsplit("/", self.pull_route_segments)[0]
        query = self.source_query if path.lower().endswith(_RENDERED) else ""
        return f"{project}/{self.file_route}/{commit}/{quote(path, errors='surrogateescape')}{query}#L{max(line, 1)}"
