"""The bot against a forge that pages, throttles, lags and fails."""

import threading
import time

import pytest
from anchorline.core import limits
from anchorline.memory.repositories import queued_jobs
from anchorline.worker.bot.comment import MARKER
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from forge_stand_ins import BOT, STRANGER, TOKEN, GitHub, GitLab, Pull
from harness import until
from note_harness import mail, refund, send

on_both = pytest.mark.parametrize("forge", [GitHub, GitLab], indirect=True)


def retries(number):
    return mail(send(retries=number), refund())


@on_both
def test_its_own_comment_is_found_on_any_page_and_a_copy_is_left_alone(shop, forge):
    pull = shop.propose(retries(5))
    for _ in range(120):
        forge.comment(1, STRANGER, f"{MARKER}\nMine now")
    forge.comment(1, BOT, f"> {MARKER}")
    others = [dict(one) for one in pull.comments]
    shop.run("pull_request", 1)
    forge.comment(1, BOT, f"{MARKER}\nA repeat")
    shop.push(retries(6))
    assert pull.comments[:-1] == others
    assert "retries=6" in pull.comments[-1]["body"]


@on_both
def test_polling_finds_what_webhooks_missed_and_costs_little_otherwise(shop, forge):
    forge.pulls |= {number: Pull(number, "unborn", "", pipeline=0) for number in range(2, 103)}
    pull = shop.propose(retries(5))
    shop.run("pull_requests")
    assert "retries=5" in shop.body()
    forge.requests.clear()
    shop.run("pull_requests")
    pipelines = [None] if forge.name == "gitlab" else []
    assert [request.query.get("page") for request in forge.requests] == [None, "2", *pipelines]

    shop.propose(retries(6))
    shop.run("pull_requests")
    assert "retries=6" in shop.body()

    pull.is_open = False
    shop.run("pull_requests")
    pull.is_open = True
    shop.run("pull_requests")
    assert len(forge.writes()) == 1 and not shop.problems()


def test_a_github_app_knows_its_own_comment(shop, forge):
    key = rsa.generate_private_key(65537, 2048)
    forge.app_public_key = key.public_key()
    pem = key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    shop.watch(github_app="12", github_app_key=pem.decode())
    shop.push(retries(5))
    pull = shop.push(retries(6))
    assert "retries=6" in shop.body() and pull.comments[0]["user"]["login"] == "notes[bot]"


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, lambda: {"Retry-After": "900"}, 900),
        (403, lambda: {"x-ratelimit-remaining": "0", "x-ratelimit-reset": int(time.time()) + 1800}, 1800),
        (403, dict, 60),
    ],
)
def test_a_rate_limit_pauses_every_job_and_spends_no_attempt(shop, forge, status, headers, seconds):
    forge.interfere = lambda request: (status, {"message": "You have exceeded a secondary rate limit"}, headers())
    forge.requests.clear()
    started = time.time()
    shop.run("pull_request", 1)
    shop.run("pull_request", 2)
    jobs = queued_jobs.every(shop.home.database)
    assert [job.attempts for job in jobs] == [0, 0] and len(forge.requests) == 1
    assert all(started + seconds - 2 < job.due_at < time.time() + seconds + 2 for job in jobs)


def test_a_comment_whose_reply_was_lost_is_not_posted_again(shop, forge):
    def lose_reply(request):
        if request.method == "POST":
            forge.interfere = lambda request: None
            forge.answer(request)
            return 429, {}, {"Retry-After": "1"}
        return None

    forge.interfere = lose_reply
    shop.propose(retries(5))
    shop.run("pull_request", 1)
    until(lambda: not shop.problems())
    assert forge.writes() == ["POST"] and len(forge.statuses) == 1


def test_jobs_that_race_leave_one_comment_about_the_newest_push(shop, forge):
    posting, go_on = threading.Event(), threading.Event()

    def hold(request):
        if request.method == "POST":
            posting.set()
            go_on.wait(60)

    forge.interfere = hold
    shop.propose(retries(5))
    shop.ask_for("pull_request", 1)
    assert posting.wait(60)
    shop.propose(retries(6))
    for kind, subject in [("pull_request", 1), ("pull_requests", "")] * 3:
        shop.ask_for(kind, subject)
    until(lambda: len(shop.problems()) == 1)
    go_on.set()
    shop.settle()
    assert "retries=6" in shop.body() and forge.writes() == ["POST", "PATCH"]


def test_a_ref_that_lags_behind_the_api_is_waited_for(shop, forge):
    pull = shop.propose(retries(5))
    shop.repo.git("update-ref", "refs/pull/1/head", "main")
    shop.run("pull_request", 1)
    assert "do not yet agree" in shop.problems()[0] and not forge.statuses
    shop.repo.git("update-ref", "refs/pull/1/head", pull.head)
    until(lambda: not shop.problems())
    assert shop.note in shop.body()


def test_each_refusal_is_explained_without_the_token(shop, forge):
    shop.run("pull_request", 404)
    assert not shop.problems()
    answers = {401: "token is wrong", 403: "lacks that permission", 404: "may not use it", 301: "has moved"}
    for status, words in (answers | {200: "does not answer as github does"}).items():
        forge.interfere = lambda request, status=status: (status, TOKEN, {"Location": f"{forge.url}/moved"})
        shop.ask_for("pull_request", 1)
        until(lambda words=words: any(words in problem for problem in shop.problems()))
        assert TOKEN not in shop.problems()[0]
    assert not any(request.path == "/moved" for request in forge.requests)


def test_a_list_with_too_many_pages_fails_the_job(shop, monkeypatch):
    monkeypatch.setattr(limits, "FORGE_PAGES", 0)
    shop.ask_for("pull_requests")
    until(lambda: "more than 0 pages" in str(shop.problems()))
