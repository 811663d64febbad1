"""The queue's promises, shown with kinds of job that the tests control."""

import threading

import pytest
from anchorline.core.errors import NotFound, Unavailable
from anchorline.indexer.version import precise_version
from anchorline.memory.repositories import repositories
from anchorline.service.jobs import Postponed, enqueue
from anchorline.worker.queue.scheduler import JOB_KINDS, JobKind
from harness import until
from team_harness import drain


@pytest.fixture
def job_kind(monkeypatch, service, watch, shop):
    """Declares a kind, and gives the function that asks for such a job."""
    watch(shop)
    repository = repositories.named(service.database, "shop")

    def declare(name, function, **traits):
        class Controlled(JobKind):
            def load(self):
                return lambda home, job, *remote: function(job.subject)

        monkeypatch.setitem(JOB_KINDS, name, Controlled("", **traits))
        return lambda subject="", version="": enqueue(service.home, name, repository, subject, version)

    return declare


def test_a_burst_during_a_job_becomes_one_more_job_after_it(job_kind, service):
    release, runs = threading.Event(), []
    ask = job_kind("count", lambda subject: (runs.append(release.is_set()), release.wait(60)))
    ask()
    until(lambda: runs)
    for _ in range(20):
        ask()
    release.set()
    drain(service.home)
    assert runs == [False, True]


def test_background_work_waits_while_other_work_does(job_kind, service):
    release, order = threading.Event(), []
    urgent = job_kind("urgent", lambda subject: (release.wait(60), order.append(subject)), at_once=1)
    background = job_kind("background", order.append, background=True)
    with service.home.database.write():
        background("precise")
        for subject in "123":
            urgent(subject)
    release.set()
    drain(service.home)
    assert order[:2] == ["1", "2"]
    assert sorted(order[2:]) == ["3", "precise"]


def test_a_job_that_keeps_failing_is_listed_and_can_be_run_again(job_kind, call, monkeypatch):
    monkeypatch.setattr("anchorline.worker.queue.scheduler.RETRY_SECONDS", (0, 0))
    errors = [Unavailable("The disk is full.")] * 3 + [Postponed("Rate limited.", 0)]

    def fail_at_first(subject):
        if errors:
            raise errors.pop()

    ask = job_kind("fragile", fail_at_first)
    ask("main", "abc")
    until(lambda: call("job_list", failed=True)["jobs"])
    ask("main", "abc")
    (job,) = call("status", "shop")["watch"]["jobs"]
    assert (job["state"], job["attempts"], job["problem"]) == ("failed", 3, "The disk is full.")

    assert [one["id"] for one in call("job_retry")["jobs"]] == [job["id"]]
    until(lambda: not call("job_list")["jobs"])
    with pytest.raises(NotFound):
        call("job_retry", ids=[job["id"]])


def test_a_late_result_moves_no_branch_back(redis_server, service, scheduler, call, indexed, shop, add_caller):
    from anchorline.core.code import GraphUpdate
    from anchorline.worker.queue.remote_tasks import RemoteTasks
    from anchorline.worker.queue.tasks import Message, QueueName, Task, TaskResult, connect_to_redis
    from msgspec import msgpack
    from rq import Queue
    from rq.serializers import JSONSerializer

    service.settings.redis_url = redis_server.url
    remote = scheduler.remote_tasks = RemoteTasks(service.home)

    def send(step, worker, **fields):
        return remote.answer(step, msgpack.encode(Message(worker, precise_version(), ticket, **fields)))

    queue = Queue(QueueName.FAST.value, connect_to_redis(redis_server.url), serializer=JSONSerializer)
    old = shop.head
    call("add_repository", url=shop, name="shop", poll_seconds=0)
    until(lambda: queue.count)
    ticket = queue.jobs[0].args[0]
    assert msgpack.decode(send("claim", "slow"), type=Task).commit == old
    with pytest.raises(NotFound):
        send("claim", "second")

    assert not call("status", "shop")["current"]
    head = add_caller(shop, "close_day")
    call("index", "shop")
    send("end", "slow", result=TaskResult(GraphUpdate([])))
    drain(service.home)
    assert indexed() == {"main": head}
    assert [caller["name"] for caller in call("callers", "shop", symbol="tally")["callers"]] == ["close_day"]
