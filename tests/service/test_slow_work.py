"""Slow work on one repository holds up nothing else, and waiting for it has a bound."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack

import pytest
from anchorline.api import dependencies
from anchorline.api.app import create_app
from anchorline.api.dependencies import Lifetime
from anchorline.core import limits
from anchorline.core.errors import Busy
from anchorline.indexer import pool
from anchorline.memory.repositories import repositories
from anchorline.service.background import Background
from harness import until
from starlette.testclient import TestClient

WAITERS = 70


@pytest.fixture
def http(service, call):
    token = call("token_create", name="ci", role="admin")["token"]
    app = create_app(service.home, Lifetime("", False))
    return TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def shop(service, call, make_repo):
    """Its newest commit is not indexed, and other work holds its lock until `release` is called."""
    shop = make_repo("shop", {"till.py": "def total():\n    pass\n"})
    call("index", shop)
    shop.commit({"pay.py": "from till import total\n\ntotal()\n"})
    lock = service.home.lock(repositories.named(service.database, "shop"))
    with ThreadPoolExecutor(1) as holder, ExitStack() as held:
        holder.submit(lock.acquire).result()
        held.callback(lambda: holder.submit(lock.release).result())
        shop.release = held.close
        yield shop


def test_health_and_other_repositories_answer_while_many_wait(http, shop, service, make_repo, monkeypatch):
    monkeypatch.setattr(limits, "REPOSITORY_REQUESTS", WAITERS)
    site, question = (
        make_repo("site", {"page.py": "def render():\n    pass\n"}),
        {"checkout": str(shop.path), "symbol": "total"},
    )
    with ThreadPoolExecutor(WAITERS) as clients:
        waiting = [clients.submit(http.post, "/v1/callers", json=question) for _ in range(WAITERS)]
        until(lambda: service.home.in_flight.total() == WAITERS)
        assert [http.get(path).status_code for path in ("/healthz", "/readyz", "/")] == [200] * 3
        assert http.post("/v1/callers", json={"checkout": str(site.path), "symbol": "render"}).json()["total"] == 0
        assert http.post("/v1/note_add", json={"checkout": str(site.path), "text": "`render` is empty"}).is_success
        refused = http.post("/v1/callers", json=question)
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")
        assert not any(one.done() for one in waiting)
        shop.release()
        assert {one.result().json()["total"] for one in waiting} == {1}


@pytest.mark.parametrize(("limit", "operation"), [("WAIT_SECONDS", "outline"), ("INDEX_WAIT_SECONDS", "index")])
def test_a_wait_ends_in_a_refusal(call, shop, monkeypatch, limit, operation):
    monkeypatch.setattr(limits, limit, 0.2)
    fields = {"path": "pay.py"} if operation == "outline" else {}
    with pytest.raises(Busy, match="still busy"):
        call(operation, shop, **fields)
    shop.release()
    monkeypatch.undo()
    call(operation, shop, **fields)


def test_health_answers_when_every_thread_is_taken(http):
    with ExitStack() as taken:
        for _ in range(limits.REQUESTS_AT_ONCE):
            taken.enter_context(dependencies._free_threads)
        assert [http.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
        assert "requests already" in http.post("/v1/whoami").json()["error"]["message"]


def test_one_repositorys_jobs_leave_threads_for_another():
    jobs, may_finish = Background(), threading.Event()
    slow = [jobs.submit(("precise", 1, commit), may_finish.wait) for commit in range(100)]
    assert jobs.submit(("precise", 2, 0), str, "done").result(60) == "done"
    may_finish.set()
    assert not wait(slow, 60).not_done
    jobs.stop()


def test_a_slow_task_leaves_a_process_for_other_work(monkeypatch):
    monkeypatch.setattr(pool, "_SLOW_SECONDS", 0)
    with pool.Pool(1) as processes, ThreadPoolExecutor(1) as other:
        slow = other.submit(processes.submit, time.sleep, 600).result()
        assert processes.submit(os.getpid).result(120) and not slow.done()
