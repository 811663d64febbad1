"""Real Gitea, real Redis, a server and two workers, each with a home of its own."""

import json
import pickle
import random
import time
import zlib

import httpx
import psutil
from harness import Cli, until
from redis import Redis


def callers(team, name="shop"):
    answer = team.client.call("callers", repo=name, symbol="tally")
    return {caller["name"] for caller in answer["callers"]}, answer["basis"]["commit"]


def errands_done(worker):
    return worker.log.read_text().count("Did an errand")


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
    until(lambda: sum(map(errands_done, team.workers)) == 2)
    assert not list(team.cli.home.glob("derived/*/facts.sqlite")), "The server parsed the files itself."
    until(lambda: "anchorline_workers 2.0" in team.metrics())
    assert 'anchorline_push_to_indexed_seconds_count{repo="shop"} 3.0' in team.metrics()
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


def test_an_errand_goes_to_another_worker_when_its_own_has_died(make_team, redis_server, shop):
    team = make_team(workers=1)
    (worker,) = team.workers
    until(lambda: "is ready" in worker.log.read_text())
    for child in psutil.Process(worker.running.pid).children():
        child.suspend()
    team.watch(shop.path, "shop")
    until(lambda: list(worker.log.parent.glob("derived/workers/*/*/mirror.git")))
    worker.kill()
    worker.start()
    until(lambda: team.indexed("shop") == shop.head)
    assert "fell silent" in team.server.log.read_text()


def test_a_worker_runs_the_precise_pass_and_nothing_that_redis_names(make_team, redis_server, make_repo, tmp_path):
    class Marker:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    redis = Redis.from_url(redis_server.url)
    named = json.dumps(["builtins.open", None, [str(tmp_path / "ran"), "w"], {}]).encode()
    for name, data in (("pickled", pickle.dumps(Marker())), ("named", named)):
        job = {"data": zlib.compress(data), "origin": "anchorline-fast", "status": "queued"}
        redis.hset(f"rq:job:{name}", mapping=job | {"created_at": "2026-01-01T00:00:00.000000Z"})
        redis.rpush("rq:queue:anchorline-fast", name)
    team = make_team(workers=1, ANCHORLINE_PRECISE="true")
    repo = make_repo(files={"till.c": "int tally(void) { return 1; }\nint close_day(void) { return tally(); }\n"})
    team.watch(repo.path, "shop")
    team.settle()
    (caller,) = team.client.call("callers", repo="shop", symbol="tally")["callers"]
    assert (caller["name"], caller["source"]) == ("close_day", "precise")
    assert team.client.call("status", repo="shop")["precise"]["state"] == "done"
    until(lambda: errands_done(team.workers[0]) == 2)
    assert not (tmp_path / "ran").exists()


def test_a_worker_that_cannot_work_says_why(make_team, redis_server, tmp_path):
    assert "ANCHORLINE_REDIS_URL" in Cli(tmp_path / "lone")("/", "worker", ok=False).err
    team = make_team()
    cli = Cli(
        tmp_path / "lone", ANCHORLINE_REDIS_URL=redis_server.url, ANCHORLINE_URL=team.url, ANCHORLINE_TOKEN=team.token
    )
    assert "The server does its own work." in cli("/", "worker", ok=False).err
