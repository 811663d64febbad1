"""What the bot says of other repositories, on a real Gitea, with the server in this process."""

import pytest
from anchorline.core.errors import NotFound
from anchorline.memory.repositories import queued_jobs, repositories
from anchorline.service.jobs import enqueue
from team_harness import drain

BEFORE = """\
from .taxes import tax
LIMIT = 3
def halve(cents): ...
def double(cents): ...
def triple(cents): ...
def keep(cents): ...
def unused(cents): ...
"""
AFTER = """\
from .more import triple
LIMIT = 4
def halve(cents, rounding): ...
def keep(
    cents,
): return 1
"""
USER = "import money\n\n" + "".join(
    f"money.{name}(money.LIMIT)\n" for name in ("halve", "double", "triple", "keep", "tax")
)


def test_only_opened_repositories_are_named_as_users(gitea, make_repo, call, service, make_caller):
    files = {"setup.py": "setup(name='money')", "money/__init__.py": BEFORE, "money/taxes.py": "def tax(cents): ..."}
    money = make_repo("money", files)
    project = gitea.publish(money)
    call("add_repository", url=gitea.clone_url(project), name="money", forge="gitea", token=gitea.token, poll_seconds=0)
    for name in ("shop", "secret"):
        call("index", make_repo(name, {"requirements.txt": "money", f"{name}.py": USER}))
    money.git("checkout", "--quiet", "-b", "feature")
    head = money.commit({"money/__init__.py": AFTER, "money/more.py": "def triple(cents): ...\n"})
    money.git("push", "--quiet", "origin", "feature")
    gitea.api("POST", f"repos/{project}/pulls", {"title": "Round", "head": "feature", "base": "main"})
    enqueue(service.home, "fetch", repositories.named(service.database, "money"))
    drain(service.home)

    def comments(**settings):
        call("bot_configure", "money", **settings)
        drain(service.home)
        assert not queued_jobs.every(service.database)
        return [comment["body"] for comment in gitea.api("GET", f"repos/{project}/issues/1/comments")]

    maintainer = make_caller(role="maintainer", repos=["money"])
    with pytest.raises(NotFound):
        call("bot_configure", "money", by=maintainer, open_users=["secret"])
    (body,) = comments(open_users=["shop"], status="blocking")
    commit = call("status", "shop")["commit"][:8]
    assert [line.partition("](")[0] for line in body.splitlines() if line.startswith(("**", "- ", "#"))] == [
        "### This change alters code that is used in 1 other repository",
        "**New signature**: [`halve`",
        f"- In `shop` at `{commit}`: `shop.py:3`",
        "**Removed**: [`double`",
        f"- In `shop` at `{commit}`: `shop.py:4`",
        "**Removed**: [`tax`",
        f"- In `shop` at `{commit}`: `shop.py:7`",
    ]
    assert "secret" not in body
    (status,) = gitea.api("GET", f"repos/{project}/commits/{head}/status")["statuses"]
    assert status["status"] == "success" and status["description"].endswith("used in 1 other repository")
    assert call("bot_configure", "money", by=maintainer, status="advisory")["bot"]["users"] == []
    assert call("bot_show", "money")["users"] == ["shop"]

    (body,) = comments(close_users=["shop"])
    assert "shop" not in body
