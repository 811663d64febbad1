"""The process that `anchorline worker` runs: one RQ worker for each lane, and a heartbeat to the server."""

from __future__ import annotations

import logging
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from redis import RedisError
from rq import SimpleWorker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.timeouts import BaseDeathPenalty

from ...client.connection import Connection
from ...core.disk import keep_private
from ...core.errors import AnchorlineError, Conflict, Forbidden, InvalidInput, Unauthorized
from .runner import Runner
from .tasks import BEAT_SECONDS, Lane, connect_to_redis

_PARTING_SECONDS = 5
_log = logging.getLogger(__name__)


class _NoTimeLimit(BaseDeathPenalty):
    """The child processes that do the work have limits of their own."""

    def setup_death_penalty(self) -> None:
        pass

    def cancel_death_penalty(self) -> None:
        pass


class _LaneWorker(SimpleWorker):
    """Does not fork for each job, so the parsers stay loaded. They still run in children, which may crash."""

    death_penalty_class = _NoTimeLimit
    max_connection_wait_time = 2.0

    def _install_signal_handlers(self) -> None:
        """It runs in a thread. The main thread takes the signals."""

    def subscribe(self) -> None:
        """It takes no commands through Redis."""


def run_worker(server: Connection) -> NoReturn:
    """Waits for a server or a Redis that is away. A server that refuses this worker ends it."""
    settings = server.settings
    keep_private(settings.home)
    redis = connect_to_redis(settings.redis_url)
    # An exception also ends the wait for a server that does not answer.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    # RQ would report each failed attempt to reach Redis. The loop below says it once.
    logging.getLogger("rq.worker").disabled = True
    # For a container's health check. It is fresh while both the server and Redis answer.
    alive = Path(settings.home, "derived", "workers", f"alive-{socket.gethostname()}")
    runner, problem, has_begun = Runner(server), None, False
    try:
        while True:
            before = problem
            try:
                runner.beat()
                redis.ping()
            except (Unauthorized, Forbidden, Conflict, InvalidInput):
                raise
            except AnchorlineError as error:
                problem = error.message
            except RedisError as error:
                problem = f"Redis cannot be reached: {error}"
            else:
                problem = ""
            with suppress(OSError):
                alive.unlink() if problem else alive.touch()
            if problem != before:
                _log.log(logging.WARNING if problem else logging.INFO, "%s", problem or f"{runner.name} is ready")
            if not problem and not has_begun:
                has_begun = True
                for lane in Lane:
                    arguments = (settings.redis_url, lane, runner.carry_out)
                    threading.Thread(target=_consume, args=arguments, name=lane, daemon=True).start()
            time.sleep(BEAT_SECONDS)
    except AnchorlineError:
        runner.close()
        raise
    except KeyboardInterrupt:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
    parting = threading.Thread(target=runner.close, daemon=True)
    parting.start()
    parting.join(_PARTING_SECONDS)
    sys.stdout.flush()
    os._exit(0)


def _consume(url: str, lane: Lane, carry_out: Callable[[str], None]) -> NoReturn:
    class Ticket(Job):
        """Whatever function, callback or webhook a job in Redis names, none is imported or called."""

        success_callback = failure_callback = stopped_callback = None  # pyright: ignore

        def _execute(self) -> None:
            carry_out(str(self.args[0]))

        def send_webhooks(self, *arguments: object, **options: object) -> None:
            pass

    while True:
        with suppress(RedisError), connect_to_redis(url) as redis:
            _LaneWorker(
                lane.value,
                connection=redis,
                job_class=Ticket,
                serializer=JSONSerializer,
                worker_ttl=60,
                maintenance_interval=60,
            ).work()
        time.sleep(BEAT_SECONDS)
