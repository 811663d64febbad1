"""GitHub, and Gitea and Forgejo, whose API follows it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from msgspec import Struct

from ...service.repositories.credentials import app_jwt
from .client import STATUS_NAME, Comment, ForgeClient, LineInDiff, PullRequest, Status, Thread
from .merge_queue import queued_pull_request


class _Project(Struct):
    id: int


class _Side(Struct):
    ref: str
    sha: str
    repo: _Project | None = None


class _Pull(Struct):
    number: int
    state: str
    html_url: str
    head: _Side
    base: _Side

    def as_pull_request(self) -> PullRequest:
        # Gitea gives a ref in place of the name when there is no such branch.
        is_ours = self.head.repo == self.base.repo and not self.head.ref.startswith("refs/pull/")
        branch = self.head.ref if is_ours else ""
        return PullRequest(self.number, self.state == "open", self.head.sha, branch, self.base.ref, self.html_url)


class _User(Struct):
    id: int
    login: str


class _Comment(Struct):
    id: int
    user: _User | None = None
    body: str | None = None
    in_reply_to_id: int | None = None


class _App(Struct):
    slug: str


class GitHub(ForgeClient):
    file_route = "blob"
    comments_route = "issues/{number}/comments"
    comment_route = "issues/comments/{id}"
    edit_method = "PATCH"
    thread_route = "pulls/comments/{id}"
    suggestion_language = "suggestion"
    page_size = "per_page=100"

    def open_pull_requests(self) -> Iterator[PullRequest]:
        return map(_Pull.as_pull_request, self.pages(self.route(f"pulls?state=open&{self.page_size}"), _Pull))

    def pull_request(self, number: int) -> PullRequest:
        return self.get(self.route(f"pulls/{number}"), _Pull).as_pull_request()

    def own_comments(self, number: int) -> list[Comment]:
        comments = self.pages(self.route(f"issues/{number}/comments?{self.page_size}"), _Comment)
        return [Comment(comment.id, comment.body or "") for comment in self._own(comments)]

    def own_threads(self, number: int) -> list[Thread]:
        comments = list(self.pages(self.route(f"pulls/{number}/comments?{self.page_size}"), _Comment))
        answered = {comment.in_reply_to_id for comment in comments}
        firsts = self._own(comment for comment in comments if not comment.in_reply_to_id)
        return [Thread(first.id, first.body or "", first.id in answered) for first in firsts]

    def add_thread(self, pull: PullRequest, place: LineInDiff, body: str) -> None:
        fields = {"body": body, "commit_id": pull.head, "path": place.path, "line": place.line, "side": "RIGHT"}
        self.send("POST", self.route(f"pulls/{pull.number}/comments"), fields)

    def _own(self, comments: Iterable[_Comment]) -> list[_Comment]:
        # An App has no user to ask about. Nobody else can have a login with brackets.
        if jwt := app_jwt(self.home, self.watch):
            me = f"{self.get('app', _App, jwt).slug}[bot]"
        else:
            me = self.get("user", _User).id
        return [comment for comment in comments if comment.user and me in (comment.user.id, comment.user.login)]

    def status_commits(self, pull: PullRequest) -> list[str]:
        return [pull.head, *self._queued_commits().get(pull.number, ())]

    def set_status(self, pull: PullRequest, commit: str, status: Status) -> None:
        state = "success" if status.passes else "failure"
        fields = {"state": state, "context": STATUS_NAME, "description": status.description, "target_url": pull.url}
        self.send("POST", self.route(f"statuses/{commit}"), fields)

    def status_marks(self, pulls: Sequence[PullRequest]) -> dict[int, tuple[str, ...]]:
        return self._queued_commits()

    def _queued_commits(self) -> dict[int, tuple[str, ...]]:
        """Return the commits that the merge queue had made for each pull request at the last fetch."""
        queued: dict[int, tuple[str, ...]] = {}
        for branch, tip in sorted(self.home.mirror(self.watch.repository).branch_tips().items()):
            if number := queued_pull_request(f"refs/heads/{branch}"):
                queued[number] = (*queued.get(number, ()), tip)
        return queued

    def route(self, rest: str) -> str:
        return f"repos/{quote(self.watch.project)}/{rest}"


class Gitea(GitHub):
    file_route = "src/commit"
    source_query = "?display=source"
    suggestion_language = ""
    page_size = "limit=50"
