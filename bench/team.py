"""A server, its workers and Redis as real processes on loopback, watching a bare repository that has our git hook."""

from __future__ import annotations

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from anchorline.client import Client

from .footprint import processor_seconds
from .tools import Tool

NAME = "watched"
_PATIENCE_SECONDS = 900


class Daemon:
    def __init__(self, command: Sequence[str], environment: dict[str, str], log: Path) -> None:
        self._command, self._environment, self._log = command, environment, log
        self.start()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._process = subprocess.Popen(
                self._command, env=self._environment, stdout=log, stderr=log, start_new_session=True
            )

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(self._process.pid)

    def processor_seconds(self) -> float:
        return processor_seconds(self.process)

    def kill(self, *, with_children: bool = True) -> None:
        with suppress(ProcessLookupError):
            (os.killpg if with_children else os.kill)(self._process.pid, signal.SIGKILL)
        self._process.wait()


@dataclass(frozen=True)
class Team:
    developer: Tool
    """Its checkout pushes to the watched repository."""
    client: Client
    server: Daemon
    redis: Daemon | None
    workers: list[Daemon]

    @property
    def home(self) -> Path:
        """The server's."""
        return self.developer.checkout.with_name("server")

    def is_idle(self) -> bool:
        return not self.client.call("job_list")["jobs"]

    def branches(self) -> dict[str, str]:
        known = self.client.call("list_repositories")["repositories"]
        return next(repository["branches"] for repository in known if repository["name"] == NAME)


@contextmanager
def team_on(repository: Path, workers: int, poll_seconds: int, processes: int = 0) -> Iterator[Team]:
    """`repository` is cloned and never changed. Each process has a home of its own."""
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scratch, port, redis_port = Path(name), free_port(), free_port()
        url, bare = f"http://127.0.0.1:{port}", scratch / "remote.git"
        shared = {key: value for key, value in os.environ.items() if not key.startswith("ANCHORLINE_")}
        shared |= {"ANCHORLINE_PRECISE": "false", "ANCHORLINE_PROCESSES": str(processes)}
        shared |= {"ANCHORLINE_REDIS_URL": f"redis://127.0.0.1:{redis_port}"} if workers else {}

        def daemon(home: str, *command: str, **variables: str) -> Daemon:
            environment = shared | variables | {"ANCHORLINE_HOME": str(scratch / home)}
            stack.callback((started := Daemon(command, environment, scratch / f"{home}.log")).kill)
            return started

        for arguments in (("--bare", "--single-branch", repository, bare), (bare, scratch / "checkout")):
            subprocess.run(["git", "clone", "--quiet", *arguments], check=True)
        developer, anchorline = (
            Tool("git", scratch / "checkout", shared),
            (sys.executable, "-P", "-m", "anchorline.cli"),
        )
        options = ("--bind", "127.0.0.1", "--port", str(redis_port), "--save", "", "--dir", name)
        server = daemon("server", *anchorline, "serve", "--port", str(port))
        redis = daemon("redis", "redis-server", *options) if workers else None
        wait_until(lambda: listens(port))
        token = Client(home=scratch / "server").call("token_create", name="bench", role="admin")["token"]
        signed_in = {"ANCHORLINE_URL": url, "ANCHORLINE_TOKEN": token}
        started = [daemon(f"worker-{number}", *anchorline, "worker", **signed_in) for number in range(workers)]
        team = Team(developer, Client(url=url, token=token), server, redis, started)
        added = team.client.call("add_repository", url=str(bare), name=NAME, poll_seconds=poll_seconds)
        shutil.copy(Path(__file__).parents[1] / "scripts/post-receive", bare / "hooks")
        developer.git("-C", bare, "config", "anchorline.webhook", url + added["watch"]["webhook"])
        developer.git("-C", bare, "config", "anchorline.secret", added["secret"])
        wait_until(team.is_idle, 0.2)
        yield team


def wait_until(condition: Callable[[], object], pause: float = 0.02) -> float:
    """Returns how many seconds it took."""
    started = time.perf_counter()
    while not condition():
        if time.perf_counter() - started > _PATIENCE_SECONDS:
            sys.exit(f"Nothing came of waiting for {_PATIENCE_SECONDS} seconds.")
        time.sleep(pause)
    return time.perf_counter() - started


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
