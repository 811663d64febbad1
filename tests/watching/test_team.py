"""Real Gitea, real Redis, a server and two workers, each with a home of its own."""

import json
import os
import pickle
import random
import signal
import sys
import time
import zlib
from contextlib import suppress

import httpx
import psutil
from anchorline.worker.queue.tasks import JOB_FUNCTION
from harness import Cli, until
from redis import Redis
from rq import Worker


def callers(team, name="shop"):
    answer = team.client.call("callers", repo=name, symbol="tally")
    return {caller["name"] for caller in answer["callers"]}, answer["basis"]["commit"]


def tasks_done(worker):
    return worker.log.read_text().count("Finished a task")


def test_a_push_to_a_private_gitea_repository_is_indexed_by_the_workers(gitea, make_team, shop, add_caller):
    team, project = make_team(workers=2, ANCHORLINE_LOG_FORMAT="json"), gitea.publish(shop)
    refused = team.cli("/", "repo", "add", gitea.clone_url(project), "--name", "shop", ok=False)
    assert "--token-file" in refused.err
    options = ("--forge", "gitea", "--poll", "0", "--token-file", "-")
    added = team.watch(gitea.clone_url(project), "shop", *options, stdin=f"{gitea.token}\r\n")
    gitea.add_hook(project, team.hook_url("shop"), added["secret"], "form")
    until(lambda: team.indexed("shop") == shop.head)

    head = add_caller(shop, "close_day")
    shop.git("push", "--quiet")
    until(lambda: team.indexed("shop") == head)
    assert callers(team) == ({"close_day"}, head)

    shop.git("push", "--quiet", "origin", "HEAD~1:refs/heads/old")
    until(lambda: team.indexed("shop", "old"))
    shop.git("push", "--quiet", "origin", ":old")
    until(lambda: not team.indexed("shop", "old"))

    team.settle()
    until(lambda: sum(map(tasks_done, team.workers)) == 2)
    assert not list(team.cli.home.glob("derived/*/facts.sqlite")), "The server parsed the files itself."
    until(lambda: "anchorline_workers 2.0" in team.metrics())
    assert 'anchorline_push_to_indexed_seconds_count{repo="shop"} 3.0' in team.metrics()
    assert {
        'anchorline_jobs{kind="sync",state="failed"} 0.0',
        'anchorline_remote_up{repo="shop"} 1.0',
        'anchorline_index_lag_seconds{repo="shop"} 0.0',
        "anchorline_redis_up 1.0",
    } <= set(team.metrics().splitlines())
    assert httpx.get(f"{team.url}/metrics").status_code == 401
    assert httpx.post(f"{team.url}/v1/work/greet").status_code == 401
    assert httpx.get(f"{team.url}/readyz").json()["status"] == "ok"
    lines = [json.loads(line) for line in (team.cli.home / "server.log").read_text().splitlines()]
    assert any(line["message"] == "Indexed" and line["commit"] == head for line in lines)

    assert [process.stop() for process in (*team.workers, team.server)] == [0, 0, 0]
    for file in filter(lambda path: path.is_file(), team.folder.rglob("*")):
        assert not any(secret.encode() in file.read_bytes() for secret in (gitea.token, added["secret"])), file


def test_the_index_catches_up_unaided_after_each_kind_of_kill(make_team, redis_server, shop, add_caller):
    team, chance = make_team(workers=1), random.Random(5)
    team.watch(shop.path, "shop", "--poll", "1")
    until(lambda: team.indexed("shop"))
    expected, notes = {shop.head: set()}, set()
    for number, victim in enumerate((team.server, redis_server, team.workers[0], team.server)):
        before = expected[shop.head]
        expected[add_caller(shop, f"close_{number}")] = before | {f"close_{number}"}
        notes.add(f"Rule {number} of summing.")
        team.client.call("note_add", repo="shop", text=f"Rule {number} of summing.", on=["tally"])
        time.sleep(chance.random())
        victim.kill()
        victim.start()

        def is_current():
            names, commit = callers(team)
            assert names == expected[commit]
            return commit == shop.head

        until(is_current)
    listed = team.client.call("note_list", repo="shop")["notes"]
    assert {note["text"]: note["anchors"][0]["state"] for note in listed} == dict.fromkeys(notes, "fresh")


def stuck_in_a_task(team, shop):
    """Return the team's one worker, holding a task that the parsers never finish."""
    (worker,) = team.workers

    def fast_process():
        children = psutil.Process(worker.running.pid).children()
        return next((child for child in children if "anchorline-fast" in child.cmdline()), None)

    until(fast_process)
    until(lambda: Worker.count(Redis.from_url(worker.environment["ANCHORLINE_REDIS_URL"])) == 2)
    for parser in fast_process().children():
        parser.suspend()
    team.watch(shop.path, "shop")
    until(lambda: list(worker.log.parent.glob("derived/workers/*/*/mirror.git")))
    return worker


def test_a_task_goes_to_another_worker_when_its_own_has_died(make_team, redis_server, shop):
    team = make_team(workers=1)
    worker = stuck_in_a_task(team, shop)
    worker.kill()
    worker.start()
    until(lambda: team.indexed("shop") == shop.head)
    assert "fell silent" in team.server.log.read_text()


def test_a_stopped_worker_hands_its_task_back(make_team, redis_server, shop):
    team = make_team(workers=1)
    worker = stuck_in_a_task(team, shop)
    group = worker.running.pid
    try:
        assert worker.stop() == 0
        until(lambda: Redis.from_url(redis_server.url).llen("rq:queue:anchorline-fast"))
    finally:
        with suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)  # The suspended parsers.
    worker.start()
    until(lambda: team.indexed("shop") == shop.head)
    assert "fell silent" not in team.server.log.read_text()


def test_a_worker_replaces_a_queues_process_that_has_died(make_team, redis_server, shop):
    team = make_team(workers=1)
    parent = psutil.Process(team.workers[0].running.pid)
    until(lambda: len(parent.children()) == 2)
    for child in parent.children():
        child.kill()
    team.watch(shop.path, "shop")
    until(lambda: team.indexed("shop") == shop.head)


def test_the_processes_of_a_killed_worker_end_too(make_team):
    parent = psutil.Process(make_team(workers=1).workers[0].running.pid)
    until(lambda: len(parent.children()) == 2 and any(child.children() for child in parent.children()))
    descendants = parent.children(recursive=True)
    parent.kill()
    until(lambda: not any(map(is_alive, descendants)))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_rqs_own_command_can_do_a_task(make_team, redis_server, shop):
    team = make_team(workers=1)
    (worker,) = team.workers
    worker.stop()
    options = ["--url", redis_server.url, "--serializer", "json", "--worker-class", "rq.SimpleWorker"]
    worker.command = [sys.executable, "-P", "-m", "rq.cli", "worker", *options, "anchorline-fast"]
    worker.start()
    team.watch(shop.path, "shop")
    until(lambda: team.indexed("shop") == shop.head)
    until(lambda: "Job OK" in worker.log.read_text())


def test_a_worker_runs_the_precise_pass_and_nothing_that_redis_names(make_team, redis_server, make_repo, tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    redis = Redis.from_url(redis_server.url)
    named = json.dumps(["builtins.open", None, [str(tmp_path / "ran"), "w"], {}]).encode()
    ticket = json.dumps([JOB_FUNCTION, None, ["unknown"], {}]).encode()
    (tmp_path / "callback.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for name, data in (("pickled", pickle.dumps(Marker())), ("named", named), ("ticket", ticket)):
        job = {"data": zlib.compress(data), "origin": "anchorline-fast", "status": "queued"}
        job |= {
            "meta": pickle.dumps(Marker()),
            "success_callback_name": "callback.f",
            "failure_callback_name": "callback.f",
        }
        redis.hset(f"rq:job:{name}", mapping=job | {"created_at": "2026-01-01T00:00:00.000000Z"})
        redis.rpush("rq:queue:anchorline-fast", name)
    team = make_team(workers=1, ANCHORLINE_PRECISE="true", PYTHONPATH=str(tmp_path))
    repo = make_repo(files={"till.c": "int tally(void) { return 1; }\nint close_day(void) { return tally(); }\n"})
    team.watch(repo.path, "shop")
    team.settle()
    (caller,) = team.client.call("callers", repo="shop", symbol="tally")["callers"]
    assert (caller["name"], caller["source"]) == ("close_day", "precise")
    assert team.client.call("status", repo="shop")["precise"]["state"] == "done"
    until(lambda: tasks_done(team.workers[0]) == 2)
    assert not (tmp_path / "ran").exists()


def test_a_worker_that_cannot_work_says_why(make_team, redis_server, tmp_path):
    assert "ANCHORLINE_REDIS_URL" in Cli(tmp_path / "lone")("/", "worker", ok=False).err
    team = make_team()
    cli = Cli(
        tmp_path / "lone", ANCHORLINE_REDIS_URL=redis_server.url, ANCHORLINE_URL=team.url, ANCHORLINE_TOKEN=team.token
    )
    assert "The server does its own work." in cli("/", "worker", ok=False).err
