"""GitLab, where a pull request is a merge request and a comment is a note."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from urllib.parse import quote

from msgspec import Struct

from ...core.errors import Forbidden, NotFound, Unavailable
from .client import STATUS_NAME, Comment, ForgeClient, LineInDiff, Pipeline, PullRequest, Status, Thread


class _Pipeline(Struct, frozen=True):
    id: int
    sha: str
    project_id: int = 0
    ref: str | None = None
    status: str = ""

    def is_for(self, pull: PullRequest) -> bool:
        return self.sha == pull.head or (self.ref or "").startswith(f"refs/merge-requests/{pull.number}/")


class _MergeRequest(Struct):
    iid: int
    state: str
    web_url: str
    source_branch: str
    target_branch: str
    target_project_id: int
    source_project_id: int | None = None
    sha: str | None = None
    head_pipeline: _Pipeline | None = None
    diff_refs: dict[str, str | None] | None = None

    def as_pull_request(self) -> PullRequest:
        branch = self.source_branch if self.source_project_id == self.target_project_id else ""
        run = self.head_pipeline
        # A fork's pipeline is out of reach, and a passing job would turn a skipped one into a success.
        can_join = run and run.project_id == self.target_project_id and run.status != "skipped"
        pipeline = Pipeline(run.id, run.sha) if run and can_join else None
        is_open = self.state == "opened"
        return PullRequest(
            self.iid, is_open, self.sha or "", branch, self.target_branch, self.web_url, pipeline, self.diff_refs
        )


class _Commit(Struct):
    parent_ids: list[str]


class _Job(Struct):
    name: str
    pipeline_id: int | None = None


class _User(Struct):
    id: int


class _Note(Struct):
    id: int
    body: str = ""
    author: _User | None = None
    system: bool = False


class _Discussion(Struct):
    notes: list[_Note]


class GitLab(ForgeClient):
    file_route = "-/blob"
    pull_route_segments = 3
    comments_route = "merge_requests/{number}/notes"
    comment_route = "merge_requests/{number}/notes/{id}"
    edit_method = "PUT"
    thread_route = comment_route
    suggestion_language = "suggestion:-0+0"
    comments_outside_hunks = True

    def open_pull_requests(self) -> Iterator[PullRequest]:
        route = self.route("merge_requests?state=opened&per_page=100")
        return map(_MergeRequest.as_pull_request, self.pages(route, _MergeRequest))

    def pull_request(self, number: int) -> PullRequest:
        return self.get(self.route(f"merge_requests/{number}"), _MergeRequest).as_pull_request()

    def own_comments(self, number: int) -> list[Comment]:
        me = self.get("user", _User)
        # Oldest first, so that a comment written meanwhile shifts no page.
        route = self.route(f"merge_requests/{number}/notes?order_by=created_at&sort=asc&per_page=100")
        return [Comment(note.id, note.body) for note in self.pages(route, _Note) if note.author == me]

    def own_threads(self, number: int) -> list[Thread]:
        me = self.get("user", _User)
        discussions = self.pages(self.route(f"merge_requests/{number}/discussions?per_page=100"), _Discussion)
        # GitLab itself adds a note to a thread whose line changes.
        written = ([note for note in discussion.notes if not note.system] for discussion in discussions)
        return [
            Thread(notes[0].id, notes[0].body, len(notes) > 1) for notes in written if notes and notes[0].author == me
        ]

    def add_thread(self, pull: PullRequest, place: LineInDiff, body: str) -> None:
        # GitLab makes the diff some time after a push, and in an older one the line could be another.
        if not pull.diff_refs or pull.diff_refs.get("head_sha") != pull.head:
            raise Unavailable(f"GitLab has yet to make the diff of merge request {pull.number}.")
        position = {"position_type": "text", "old_path": place.old_path, "new_path": place.path, "new_line": place.line}
        position |= {"old_line": place.old_line} if place.old_line else {}
        fields = {"body": body, "position": {**pull.diff_refs, **position}}
        self.send("POST", self.route(f"merge_requests/{pull.number}/discussions"), fields)

    def status_commits(self, pull: PullRequest) -> list[str]:
        """Return the commit of the pipeline to join, if any. A pipeline must never pass on our status alone."""
        if not (pipeline := pull.pipeline):
            return []
        commit = self.route(f"repository/commits/{pipeline.commit}")
        # After a push, GitLab goes on naming the earlier pipeline until there is a new one.
        if pipeline.commit != pull.head and pull.head not in self.get(commit, _Commit).parent_ids[1:]:
            return []
        jobs = self.pages(f"{commit}/statuses?pipeline_id={pipeline.id}&per_page=100", _Job)
        others = (job for job in jobs if job.name != STATUS_NAME and job.pipeline_id in (None, pipeline.id))
        return [pipeline.commit] if any(others) else []

    def set_status(self, pull: PullRequest, commit: str, status: Status) -> None:
        assert pull.pipeline
        state = "success" if status.passes else "failed"
        fields = {"state": state, "name": STATUS_NAME, "description": status.description, "target_url": pull.url}
        self.send("POST", self.route(f"statuses/{commit}"), fields | {"pipeline_id": pull.pipeline.id})

    def status_marks(self, pulls: Sequence[PullRequest]) -> dict[int, tuple[_Pipeline, ...]]:
        """Return each merge request's recent pipelines. The list of merge requests names none."""
        try:
            recent = self.get(self.route("pipelines?per_page=100"), list[_Pipeline])
        except (Forbidden, NotFound):  # The project has CI turned off.
            return {}
        return {pull.number: tuple(run for run in recent if run.is_for(pull)) for pull in pulls}

    def route(self, rest: str) -> str:
        return f"projects/{quote(self.watch.project, safe='')}/{rest}"
