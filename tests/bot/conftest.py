"""A watched shop with one note, on a stand-in forge, with the server in this process."""

import pytest
from anchorline.memory.repositories import bots, queued_jobs, repositories
from anchorline.service.jobs import enqueue
from forge_stand_ins import TOKEN, GitHub
from harness import until
from note_harness import mail, refund, send
from team_harness import drain


class Shop:
    def __init__(self, call, home, forge):
        self._call, self.home, self.forge, self.repo = call, home, forge, forge.repo
        self.repo.commit(mail(send(), refund()))
        self.watch(token=TOKEN)
        self.note = self.add("`send` tries 3 times", "send")
        self("bot_configure", open=["shop"])

    def __call__(self, operation, **fields):
        answer = self._call(operation, "shop", **fields)
        self.settle()
        return answer

    def watch(self, **fields):
        forge = {"forge": self.forge.name, "api_url": self.forge.url + self.forge.api, "project": "team/shop"}
        self._call("add_repository", url=self.repo, name="shop", poll_seconds=0, **forge, **fields)
        self.settle()

    def add(self, text, on, **fields):
        return self("note_add", text=text, on=[on], **fields)["id"]

    def propose(self, files, number=1, branch="feature", **fields):
        """Commits to a pull request, and tells nobody."""
        known = self.forge.pulls.get(number)
        self.repo.git("checkout", "--quiet", "--detach", known.head if known else fields.get("base", "main"))
        self.repo.commit(files)
        pull = self.forge.push(number, branch, **fields)
        if not pull.fork:
            self.repo.git("branch", "--force", pull.branch)
        self.repo.git("checkout", "--quiet", "main")
        return pull

    def ask_for(self, kind, subject=""):
        enqueue(self.home, kind, repositories.named(self.home.database, "shop"), str(subject))

    def run(self, kind, subject=""):
        self.ask_for(kind, subject)
        self.settle()

    def push(self, files, number=1, **fields):
        pull = self.propose(files, number, **fields)
        self.run("pull_request", number)
        assert not self.problems()
        return pull

    def land(self, files=None):
        self.repo.commit(files)
        self.run("fetch")

    def settle(self):
        until(lambda: not bots.has_news(self.home.database))
        drain(self.home)

    def problems(self):
        return [job.problem for job in queued_jobs.every(self.home.database)]

    def body(self, number=1):
        (comment,) = self.forge.pulls[number].comments
        return comment["body"]


@pytest.fixture
def forge(request, repo):
    stand_in = getattr(request, "param", GitHub)(repo)
    yield stand_in
    stand_in.close()


@pytest.fixture
def shop(forge, call, service):
    service.home.settings.public_url = "https://notes.example/"
    return Shop(call, service.home, forge)
