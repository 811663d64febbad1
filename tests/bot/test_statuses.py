"""The commit status reaches whatever waits for it, and never stands in for a project's own checks."""

import hmac
import json
from types import SimpleNamespace

import pytest
from anchorline.core.errors import Forbidden, Unavailable
from anchorline.memory.access.caller import OWNER
from anchorline.memory.repositories import repositories, watches
from anchorline.worker.bot.pulls import pull_request_job
from anchorline.worker.queue import scheduler
from anchorline.worker.watching.webhooks import accept_delivery
from forge_stand_ins import TOKEN, GitLab, Pull
from harness import until
from note_harness import mail, refund, send

on_gitlab = pytest.mark.parametrize("forge", [GitLab], indirect=True)
HARMFUL, HARMLESS = mail(send(retries=5), refund()), {"other.py": "x = 1\n"}
SECRET = "the webhook's secret"


def deliver(shop, event, payload):
    body = json.dumps(payload).encode()
    signature = hmac.digest(SECRET.encode(), body, "sha256").hex()
    headers = {f"x-{shop.forge.name}-event": event, "x-gitlab-token": SECRET}
    assert accept_delivery(shop.home, OWNER, "shop", headers | {"x-hub-signature-256": f"sha256={signature}"}, body)


def merged(repo, onto, head):
    tree = repo.git("merge-tree", "--write-tree", onto, head)
    return repo.git("commit-tree", "-p", onto, "-p", head, "-m", "Merge", tree)


def states(forge):
    return {status["sha"]: status["state"] for status in forge.statuses}


def test_the_merge_queue_gets_each_pull_requests_own_status(shop, forge):
    shop.watch(token=TOKEN, secret=SECRET, branches=["main"])
    shop("bot_configure", status="blocking")
    harmful, harmless = shop.push(HARMFUL), shop.push(HARMLESS, 2, branch="harmless")

    def queue(pull, onto):
        ref = f"refs/heads/gh-readonly-queue/main/pr-{pull.number}-{onto}"
        shop.repo.git("update-ref", ref, commit := merged(shop.repo, onto, pull.head))
        return ref, commit

    ref, first = queue(harmful, shop.repo.head)
    deliver(shop, "merge_group", {"action": "checks_requested", "merge_group": {"head_ref": ref}})
    until(lambda: first in states(forge))

    ref, second = queue(harmless, first)
    deliver(shop, "push", {"ref": ref})
    until(lambda: second in states(forge))

    _, unannounced = queue(harmless, shop.repo.head)
    shop.run("fetch")
    shop.run("pull_requests")
    assert [states(forge)[commit] for commit in (first, second, unannounced)] == ["failure", "success", "success"]
    forge.requests.clear()
    shop.run("pull_requests")
    assert len(forge.requests) == 1


def test_pull_requests_with_one_head_pass_together_until_the_failing_one_leaves(shop, forge):
    shop("bot_configure", status="blocking")
    shop.repo.git("branch", "release", shop.propose(HARMFUL).head)
    failing = shop.push(HARMLESS)
    shop.repo.git("update-ref", "refs/pull/2/head", head := failing.head)
    forge.pulls[2] = Pull(2, "feature", head, base="release")

    def shown():
        shop.run("pull_requests")
        return next(
            (status["state"], status["description"]) for status in forge.statuses[::-1] if status["sha"] == head
        )

    together, alone = ("failure", "Pull request 1: This change makes 1 note stale"), "This change makes no note stale"
    assert shown() == together
    failing.is_open = False
    assert shown() == ("success", alone)
    failing.is_open = True
    assert shown() == together
    shop.propose({"more.py": ""})
    assert shown() == ("success", alone)


def test_a_check_that_keeps_failing_says_so_and_a_refused_comment_holds_up_no_status(shop, forge):
    pull, repository = shop.propose(HARMFUL), repositories.named(shop.home.database, "shop")

    def attempt(number, error):
        with pytest.raises(error):
            pull_request_job(shop.home, SimpleNamespace(repository=repository, subject="1", attempts=number))
        return [(status["state"], status["description"].partition(";")[0]) for status in forge.statuses]

    shop.repo.git("update-ref", "refs/pull/1/head", "main")
    assert attempt(0, Unavailable) == []
    assert attempt(3, Unavailable) == attempt(4, Unavailable) == [("success", "This change could not be checked")]

    shop.repo.git("update-ref", "refs/pull/1/head", pull.head)
    forge.interfere = lambda request: request.method == "POST" and "/issues/" in request.path and (403, {}, {})
    assert attempt(5, Forbidden)[1:] == [("success", "This change makes 1 note stale")]

    shop.repo.git("update-ref", "refs/pull/1/head", "main")
    shop("bot_configure", status="blocking")
    assert attempt(3, Unavailable)[-1] == ("failure", "This change could not be checked")


def test_pull_requests_are_polled_while_git_fails(shop, forge, monkeypatch):
    asked = []
    monkeypatch.setattr(scheduler, "enqueue", lambda home, kind, repository, version: asked.append(kind))
    watches.record_failure(shop.home.database, repositories.named(shop.home.database, "shop"), "Access denied.")
    scheduler.Scheduler(shop.home)._poll()
    assert "pull_requests" in asked


def test_a_fork_into_a_branch_that_is_not_watched_is_checked_and_follows_that_branch(shop, forge):
    shop.watch(token=TOKEN, branches=["main"])
    shop.repo.git("branch", "release")
    cause = shop.propose(HARMFUL, base="release", fork=True).head
    shop.propose(HARMLESS)
    shop.run("pull_requests")
    assert forge.statuses[-1]["description"] == "This change makes 1 note stale"
    shop.repo.git("branch", "--force", "release", cause)
    shop.run("fetch")
    shop.run("pull_requests")
    assert forge.statuses[-1]["description"] == "This change makes no note stale"


@on_gitlab
def test_on_gitlab_it_joins_only_a_pipeline_that_has_other_jobs(shop, forge):
    shop.watch(token=TOKEN, secret=SECRET)
    shop("bot_configure", status="blocking")
    pull = shop.push(HARMFUL, pipeline=0)
    pull.pipeline = 7
    for pull.pipeline_fields, pull.jobs in [
        ({}, ("anchorline/notes",)),
        ({"status": "skipped"}, ("tests",)),
        ({"project_id": 2}, ("tests",)),
    ]:
        shop.run("pull_request", 1)
    assert forge.statuses == [] and not shop.problems()

    pull.pipeline_fields = {}
    shop.run("pull_requests")
    pull.pipeline = 8
    deliver(shop, "Pipeline Hook", {"object_attributes": {"id": 8, "iid": 3}})
    until(lambda: len(forge.statuses) == 2)
    assert [(status["pipeline_id"], status["state"]) for status in forge.statuses] == [(7, "failed"), (8, "failed")]


@on_gitlab
def test_on_gitlab_it_joins_the_merged_results_of_the_present_head(shop, forge):
    pull, result = shop.propose(HARMLESS), {"ref": "refs/merge-requests/1/merge"}
    pull.pipeline_fields = result | {"sha": (first := merged(shop.repo, "main", pull.head))}
    shop.run("pull_requests")
    shop.push(HARMFUL)
    assert [status["sha"] for status in forge.statuses] == [first]

    pull.pipeline, pull.pipeline_fields = 56, result | {"sha": (second := merged(shop.repo, "main", pull.head))}
    shop.run("pull_requests")
    assert [(status["sha"], status["pipeline_id"]) for status in forge.statuses] == [(first, 55), (second, 56)]
