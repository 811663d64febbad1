"""The process that `anchorline worker` runs: it keeps an RQ worker alive for each queue, and reports to the server.

An RQ worker needs a main thread, so each has a process of its own (`worker/__main__.py`).
"""

from __future__ import annotations

import logging
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from redis import Redis, RedisError

from ...client.connection import Connection
from ...core.errors import AnchorlineError, Conflict, Forbidden, InvalidInput, Unauthorized
from ...core.process import keep_private
from .copies import claim_folder
from .tasks import BEAT_SECONDS, QueueName, WorkerClient, connect_to_redis

_STOP_SECONDS = 5
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_log = logging.getLogger(__name__)


def run_worker(server: Connection) -> None:
    """Work until a signal arrives or the server refuses this worker. Wait for a server or a Redis that is away."""
    settings = server.settings
    keep_private(settings.home)
    redis, client = connect_to_redis(settings.redis_url), WorkerClient(server)
    folder = claim_folder(Path(settings.home))
    # For a container's health check. The file is fresh while both the server and Redis answer.
    alive = folder.with_name(f"alive-{socket.gethostname()}")
    children: dict[QueueName, subprocess.Popen[bytes]] = {}
    last_problem = None
    # An exception also ends the wait for a server that does not answer.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        while True:
            problem = _find_problem(client, redis)
            with suppress(OSError):
                alive.unlink() if problem else alive.touch()
            if problem != last_problem:
                _log.log(logging.WARNING if problem else logging.INFO, "%s", problem or f"{client.name} is ready")
            last_problem = problem
            for queue in QueueName:
                if not problem and (queue not in children or children[queue].poll() is not None):
                    children[queue] = _start_child(queue, client.name, folder)
            time.sleep(BEAT_SECONDS)
    except KeyboardInterrupt:
        pass
    finally:
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        _stop_children(children.values())


def _find_problem(client: WorkerClient, redis: Redis) -> str:
    """Return why work cannot go on for now, or "". Raise a refusal that waiting would not cure."""
    try:
        client.send("greet")
        redis.ping()
    except (Unauthorized, Forbidden, Conflict, InvalidInput):
        raise
    except AnchorlineError as error:
        return error.message
    except RedisError as error:
        return f"Redis cannot be reached: {error}"
    return ""


def _start_child(queue: QueueName, name: str, folder: Path) -> subprocess.Popen[bytes]:
    # The child inherits the mask, which leaves Ctrl-C to this process.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        command = [sys.executable, "-P", "-m", "anchorline.worker", queue, name, folder]
        return subprocess.Popen(command, stdin=subprocess.PIPE)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _stop_children(children: Collection[subprocess.Popen[bytes]]) -> None:
    """Close each child's stdin, on which it hands back its task and exits. Kill a child that takes too long."""
    deadline = time.monotonic() + _STOP_SECONDS
    for child in children:
        assert child.stdin
        child.stdin.close()
    for child in children:
        try:
            child.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            child.kill()
