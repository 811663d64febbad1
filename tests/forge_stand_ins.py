"""Stand-ins for GitHub and GitLab, written from their API descriptions, and a receiver for outgoing webhooks."""

import itertools
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

import jwt

TOKEN = "token-of-the-bot"
BOT = {"id": 7, "login": "notes-bot"}
STRANGER = {"id": 8, "login": "stranger"}


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Server:
    """`interfere` may answer a request in the server's place, with a status, a body and headers."""

    def __init__(self, tls=None):
        self.requests, self.interfere = [], lambda request: None
        outer = self

        class Handler(BaseHTTPRequestHandler):
            def serve(self):
                path, _, query = self.path.partition("?")
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                outer.requests.append(
                    request := Request(self.command, path, dict(parse_qsl(query)), self.headers, body)
                )
                status, answer, headers = outer.interfere(request) or outer.answer(request)
                content = b"" if status == 204 else json.dumps(answer).encode()
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(content)}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = serve

            def log_message(self, *arguments):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        return 204, None, {}

    def close(self):
        self._http.shutdown()
        self._http.server_close()


@dataclass
class Pull:
    number: int
    branch: str
    head: str
    base: str = "main"
    fork: bool = False
    is_open: bool = True
    pipeline: int = 55
    """On GitLab, the id of its head pipeline, or 0. `pipeline_fields` has what is unusual about that."""
    pipeline_fields: dict = field(default_factory=dict)
    jobs: tuple = ("tests",)
    comments: list = field(default_factory=list)
    threads: list = field(default_factory=list)
    """Comments on lines of the diff. A reply has `in_reply_to_id`."""


class StandIn(Server):
    """The project team/shop, whose git side is the real repository `repo`."""

    def __init__(self, repo, tls=None):
        super().__init__(tls)
        self.repo, self.pulls, self.statuses, self._ids = repo, {}, [], itertools.count(100)

    def push(self, number, branch, **fields):
        """Opens or updates a pull request with the commit that is checked out."""
        pull = self.pulls.setdefault(number, Pull(number, branch, "", **fields))
        self.repo.git("update-ref", self.ref.format(number), head := self.repo.head)
        pull.head = head
        return pull

    def comment(self, number, user, body):
        self.pulls[number].comments.append(made := {"id": next(self._ids), self.author_field: user, "body": body})
        return made

    def writes(self):
        return [one.method for one in self.requests if one.method != "GET" and "/statuses/" not in one.path]

    def answer(self, request):
        for pattern, handle in self.routes().items():
            if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                if not (user := self.signed_in(request)):
                    return 401, {"message": "Bad credentials"}, {}
                if int(found.groupdict().get("pull", 0)) in (0, *self.pulls):
                    return handle(request, user, *found.groups())
        return 404, {"message": "Not Found"}, {}

    def page(self, request, items):
        size, page = min(int(request.query.get("per_page", 20)), 100), int(request.query.get("page", 1))
        following = f'<{self.url}/elsewhere/1?{urlencode(request.query | {"page": page + 1})}>; rel="next"'
        return 200, items[(page - 1) * size : page * size], {"Link": following} if page * size < len(items) else {}

    def list_pulls(self, request, user):
        shown = map(self.shown, self.pulls.values())
        return self.page(request, [one for one in shown if one["state"] == request.query["state"]])

    def get_pull(self, request, user, number):
        return 200, self.shown(self.pulls[int(number)]), {}

    def list_comments(self, request, user, number):
        return self.page(request, self.pulls[int(number)].comments)

    def add_comment(self, request, user, number):
        if len(request.json["body"]) > self.longest_comment:
            return 422, {"message": "Body is too long"}, {}
        return 201, self.comment(int(number), user, request.json["body"]), {}

    def change_comment(self, request, user, *numbers):
        for pull in self.pulls.values():
            for one in (one for one in pull.comments if one["id"] == int(numbers[-1])):
                if request.method == "DELETE":
                    pull.comments.remove(one)
                    return 204, None, {}
                one["body"] = request.json["body"]
                return 200, one, {}
        return 404, {"message": "Not Found"}, {}

    def diff_rows(self, pull, path, context):
        """The file's old path, and the old number (None if added) of each new line that its diff has."""
        span = f"{pull.base}...{pull.head}"
        changed = [row.split("\t") for row in self.repo.git("diff", "-M", "--name-status", span).splitlines()]
        paths, rows = next((row[1:] for row in changed if row[-1] == path), None), {}
        patch = self.repo.git("diff", "-M", f"-U{context}", span, "--", *paths) if paths else ""
        for old, new, body in re.findall(r"^@@ -(\d+)\S* \+(\d+).*((?:\n[-+ ].*)*)", patch, re.M):
            olds, news = itertools.count(int(old)), itertools.count(int(new))
            for sign in (row[0] for row in body.split("\n")[1:]):
                before = None if sign == "+" else next(olds)
                rows |= {} if sign == "-" else {next(news): before}
        return paths and paths[0], rows

    def thread(self, number, user, body, **fields):
        self.pulls[number].threads.append(
            made := {"id": next(self._ids), self.author_field: user, "body": body} | fields
        )
        return made

    def delete_thread(self, request, user, *numbers):
        for pull in self.pulls.values():
            pull.threads[:] = [thread for thread in pull.threads if thread["id"] != int(numbers[-1])]
        return 204, None, {}

    def add_status(self, request, user, commit):
        if request.json["state"] not in ("success", self.failure) or len(request.json["description"]) > 140:
            return 422, {"message": "Validation Failed"}, {}
        self.statuses.append(request.json | {"sha": commit})
        return 201, self.statuses[-1], {}


class GitHub(StandIn):
    name, api, ref, failure = "github", "/api/v3", "refs/pull/{}/head", "failure"
    author_field, longest_comment, files = "user", 65_536, "https://forge.example/team/shop/blob"
    app_public_key = None

    def routes(self):
        project = "/api/v3/repos/team/shop"
        return {
            "GET /api/v3/user": self.get_user,
            "GET /api/v3/app": lambda request, user: (200, {"id": 12, "slug": "notes"}, {}),
            f"GET {project}/installation": lambda request, user: (200, {"id": 34}, {}),
            "POST /api/v3/app/installations/34/access_tokens": lambda request, user: (201, {"token": "ghs_1"}, {}),
            f"GET {project}/pulls": self.list_pulls,
            rf"GET {project}/pulls/(?P<pull>\d+)": self.get_pull,
            rf"GET {project}/issues/(?P<pull>\d+)/comments": self.list_comments,
            rf"POST {project}/issues/(?P<pull>\d+)/comments": self.add_comment,
            rf"(?:PATCH|DELETE) {project}/issues/comments/(\d+)": self.change_comment,
            rf"POST {project}/statuses/(\w+)": self.add_status,
            rf"GET {project}/pulls/(?P<pull>\d+)/comments": self.list_threads,
            rf"POST {project}/pulls/(?P<pull>\d+)/comments": self.add_thread,
            rf"DELETE {project}/pulls/comments/(\d+)": self.delete_thread,
        }

    def list_threads(self, request, user, number):
        return self.page(request, self.pulls[int(number)].threads)

    def add_thread(self, request, user, number):
        pull, sent = self.pulls[int(number)], request.json
        is_shown = sent["line"] in self.diff_rows(pull, sent["path"], 3)[1]
        if not (is_shown and (sent["commit_id"], sent["side"]) == (pull.head, "RIGHT")):
            return 422, {"message": "pull_request_review_thread.line must be part of the diff"}, {}
        return 201, self.thread(pull.number, user, sent["body"], path=sent["path"], line=sent["line"]), {}

    def signed_in(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if re.search("/app$|/app/|/installation$", request.path):
            return token.count(".") == 2 and jwt.decode(token, self.app_public_key, ["RS256"], issuer="12")
        return {TOKEN: BOT, "ghs_1": {"id": 9, "login": "notes[bot]"}}.get(token)

    def get_user(self, request, user):
        return (200, user, {}) if user == BOT else (403, {"message": "Resource not accessible by integration"}, {})

    def shown(self, pull):
        return {
            "number": pull.number,
            "state": "open" if pull.is_open else "closed",
            "html_url": f"https://forge.example/team/shop/pull/{pull.number}",
            "head": {"ref": pull.branch, "sha": pull.head, "repo": None if pull.fork else {"id": 1}},
            "base": {"ref": pull.base, "sha": "0" * 40, "repo": {"id": 1}},
        }


class GitLab(StandIn):
    name, api, ref, failure = "gitlab", "/api/v4", "refs/merge-requests/{}/head", "failed"
    author_field, longest_comment, files = "author", 1_000_000, "https://forge.example/team/shop/-/blob"

    def routes(self):
        project = "/api/v4/projects/team%2Fshop"
        pull = rf"{project}/merge_requests/(?P<pull>\d+)"
        return {
            "GET /api/v4/user": lambda request, user: (200, user, {}),
            f"GET {project}/pipelines": self.list_pipelines,
            rf"GET {project}/repository/commits/(\w+)": self.get_commit,
            rf"GET {project}/repository/commits/(\w+)/statuses": self.list_jobs,
            f"GET {project}/merge_requests": self.list_pulls,
            f"GET {pull}": self.get_pull,
            f"GET {pull}/notes": self.list_comments,
            f"POST {pull}/notes": self.add_comment,
            rf"(?:PUT|DELETE) {pull}/notes/(\d+)": self.change_comment,
            rf"POST {project}/statuses/(\w+)": self.add_status,
            f"GET {pull}/discussions": self.list_threads,
            f"POST {pull}/discussions": self.add_thread,
        }

    def change_comment(self, request, user, number, note):
        if request.method == "DELETE" and any(thread["id"] == int(note) for thread in self.pulls[int(number)].threads):
            return self.delete_thread(request, user, note)
        return super().change_comment(request, user, number, note)

    def list_threads(self, request, user, number):
        pull, discussions = self.pulls[int(number)], {}
        for note in (*pull.comments, *pull.threads):
            discussions.setdefault(note.get("in_reply_to_id", note["id"]), []).append(note)
        return self.page(request, [{"notes": notes} for notes in discussions.values()])

    def add_thread(self, request, user, number):
        pull, at = self.pulls[int(number)], request.json["position"]
        old_path, rows = self.diff_rows(pull, at["new_path"], 10**6)
        is_placed = (at["old_path"], at.get("old_line")) == (old_path, rows.get(at["new_line"], 0))
        if not (is_placed and self.shown(pull)["diff_refs"].items() <= at.items()):
            return 400, {"message": "line_code must be a valid line code"}, {}
        return 201, self.thread(pull.number, user, request.json["body"], path=at["new_path"], line=at["new_line"]), {}

    def signed_in(self, request):
        return request.headers.get("PRIVATE-TOKEN") == TOKEN and BOT

    def pipeline(self, pull):
        usual = {"id": pull.pipeline, "sha": pull.head, "project_id": 1, "ref": pull.branch, "status": "running"}
        return usual | pull.pipeline_fields if pull.pipeline else None

    def pulls_tested_at(self, commit, number):
        tested = [(pull, run) for pull in self.pulls.values() if (run := self.pipeline(pull))]
        return [pull for pull, run in tested if (run["sha"], run["id"], run["project_id"]) == (commit, number, 1)]

    def list_pipelines(self, request, user):
        return self.page(request, [run for run in map(self.pipeline, self.pulls.values()) if run])

    def get_commit(self, request, user, commit):
        return 200, {"parent_ids": self.repo.git("rev-parse", f"{commit}^@").split()}, {}

    def list_jobs(self, request, user, commit):
        pulls = self.pulls_tested_at(commit, number := int(request.query["pipeline_id"]))
        return self.page(request, [{"name": name, "pipeline_id": number} for pull in pulls for name in pull.jobs])

    def add_status(self, request, user, commit):
        if "pipeline_id" in request.json and not self.pulls_tested_at(commit, request.json["pipeline_id"]):
            return 404, {"message": "404 Pipeline for pipeline_id, sha and ref Not Found"}, {}
        return super().add_status(request, user, commit)

    def shown(self, pull):
        return {
            "iid": pull.number,
            "state": "opened" if pull.is_open else "merged",
            "web_url": f"https://forge.example/team/shop/-/merge_requests/{pull.number}",
            "sha": pull.head,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 2 if pull.fork else 1,
            "target_project_id": 1,
            "diff_refs": {"base_sha": "1" * 40, "start_sha": "2" * 40, "head_sha": pull.head},
            "head_pipeline": self.pipeline(pull),
        }
