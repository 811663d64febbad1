"""Fixtures for every test: repositories, the service in this process, and the command line."""

import gc
import json
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec
import pytest
from anchorline.core.settings import Settings
from anchorline.core.waiting import BoundedLock
from anchorline.indexer.pool import Pool
from harness import Cli, Repo

pytest_plugins = ["reuse"]

# The server's own thresholds. With Python's, collecting garbage takes a good part of the suite's time.
gc.set_threshold(50_000, 20, 20)


def pytest_collectstart():
    # pygal adds a finder of maps without `find_spec`, on which pytest fails as it imports a package of tests.
    sys.meta_path[:] = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]


def pytest_collection_modifyitems(items):
    # These mostly wait for servers. At the end of a run, nothing else would be left to use the cores.
    items.sort(key=lambda item: item.path.parent.name != "watching")


def pytest_collection_finish():
    gc.freeze()
    # Hypothesis would parse every loaded module of ours for constants to try, which takes seconds in each process.
    if providers := sys.modules.get("hypothesis.internal.conjecture.providers"):
        providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture
def make_repo(tmp_path):
    def make(name="shop", files=None):
        repo = Repo.create(tmp_path / name)
        if files:
            repo.commit(files)
        return repo

    return make


@pytest.fixture
def repo(make_repo):
    """An empty repository on the branch main."""
    return make_repo()


@pytest.fixture(scope="session")
def shared_pool():
    with Pool(1) as pool:
        yield pool


@pytest.fixture(autouse=True)
def lock_order(monkeypatch):
    """Fails a test in which a thread waits for locks out of the order that service/background.py states."""
    ranks = ("The checkout", "The repository", "The notes database")
    held, faults = threading.local(), []
    acquire, release = BoundedLock.acquire, BoundedLock.release

    def rank(lock):
        return next((rank for rank, start in enumerate(ranks) if lock._message.startswith(start)), len(ranks))

    def checked_acquire(lock, blocking=True):
        locks = vars(held).setdefault("locks", [])
        if blocking and lock not in locks and any(rank(other) > rank(lock) for other in locks):
            faults.append("".join(traceback.format_stack(limit=12)))
        if is_acquired := acquire(lock, blocking):
            locks.append(lock)
        return is_acquired

    def checked_release(lock):
        with suppress(AttributeError, ValueError):  # It was taken before this test began.
            held.locks.remove(lock)
        release(lock)

    monkeypatch.setattr(BoundedLock, "acquire", checked_acquire)
    monkeypatch.setattr(BoundedLock, "release", checked_release)
    yield
    assert not faults, faults[0]


@pytest.fixture
def scheduler(service_home):
    from anchorline.worker.queue.scheduler import Scheduler

    scheduler = Scheduler(service_home)
    scheduler.start()
    return scheduler


@pytest.fixture
def service_home(tmp_path, shared_pool):
    from anchorline.service.home import Home

    settings = Settings({"ANCHORLINE_HOME": str(tmp_path / "service-home"), "ANCHORLINE_PRECISE": "false"})
    with closing(Home(settings, shared_pool)) as home:
        yield home


@pytest.fixture
def service(service_home, scheduler):
    from anchorline.service.context import RequestContext

    return RequestContext(service_home)


@pytest.fixture
def call(service):
    """Runs an operation as HTTP and MCP do, and gives its answer as plain data. `repo` is a checkout or a name.

    The home's owner calls, unless `by` is what `make_caller` gave.
    """
    from anchorline.api.operations.dispatch import dispatch
    from anchorline.service.context import RequestContext

    def run(operation, /, repo=None, by=None, **fields):
        acting = RequestContext(service.home, caller=by) if by else service
        if repo is not None:
            fields["repo" if isinstance(repo, str) else "checkout"] = repo
        answer = dispatch(acting, operation, msgspec.json.encode(fields, enc_hook=os.fspath))
        return msgspec.json.decode(msgspec.json.encode(list(answer) if isinstance(answer, Iterator) else answer))

    return run


@pytest.fixture
def make_caller():
    """Someone with these rights and no others."""
    from anchorline.memory.access.caller import OWNER, Caller, NameSet, Role

    def make(name="agent", role="member", read=(), write=(), repos=()):
        if role == "admin":
            return Caller(name, Role.ADMIN, OWNER.reads, OWNER.writes, OWNER.repositories)
        return Caller(name, Role(role), NameSet.of([*read, *write]), NameSet.of(write), NameSet.of(repos))

    return make


@pytest.fixture(scope="session")
def cli(tmp_path_factory):
    """One home and one server for all the tests of a pytest process."""
    shared = Cli(tmp_path_factory.mktemp("home"))
    yield shared
    shared.stop()


@pytest.fixture(scope="session")
def served_cli(tmp_path_factory):
    """A `Cli` whose home is held by `anchorline serve`, which listens at `.url` for an admin's `.token`."""
    cli = Cli(tmp_path_factory.mktemp("served"), ANCHORLINE_EMBEDDING_MODEL="none")
    server = cli.start("/", "serve", "--port", "0", "--json")
    cli.url = json.loads(server.stdout.readline())["url"]
    cli.token = cli("/", "token", "create", "tests", "--role", "admin").out.strip()
    yield cli
    cli.stop()
    cli.finish(server)


@pytest.fixture(scope="session")
def gitea(tmp_path_factory):
    from team_harness import Gitea

    forge = Gitea(tmp_path_factory.mktemp("gitea"))
    yield forge
    forge.stop()


@pytest.fixture
def redis_server(tmp_path):
    from team_harness import RedisServer

    server = RedisServer(tmp_path / "redis")
    yield server
    server.stop()


@pytest.fixture
def make_team(tmp_path, request):
    """`anchorline serve` on a home of its own. With workers, each has its own home too, and they share a Redis."""
    from team_harness import Team

    def make(workers=0, **variables):
        if workers:
            variables["ANCHORLINE_REDIS_URL"] = request.getfixturevalue("redis_server").url
        team = Team(tmp_path / "team", variables)
        request.addfinalizer(team.stop)
        team.start(workers)
        return team

    return make


@pytest.fixture
def own_cli(tmp_path):
    own = Cli(tmp_path / "home")
    yield own
    own.stop()
