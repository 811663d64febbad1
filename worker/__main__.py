"""A child of `anchorline worker`: RQ's own worker on one queue. Its arguments are that queue, a name and a folder."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from redis import RedisError
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from ..client.connection import Connection
from ..core.process import start_logging
from .queue.runner import Runner, TicketJob
from .queue.tasks import QueueName, WorkerClient, connect_to_redis


def main(queue: str, name: str, folder: str) -> NoReturn:
    server = Connection()
    start_logging(server.settings.log_format)
    # RQ would report each failed attempt to reach Redis. The parent says it once.
    logging.getLogger("rq.worker").disabled = True
    runner = Runner.current = Runner(WorkerClient(server, name), Path(folder))
    if queue == QueueName.FAST:
        runner.pool.start()

    def leave() -> NoReturn:
        runner.close()
        os._exit(0)

    def leave_with_parent() -> NoReturn:
        os.read(sys.stdin.fileno(), 1)  # Returns when the parent closes the pipe, or dies.
        leave()

    runner.background.submit("stop", leave_with_parent, urgent=True)
    with suppress(RedisError):  # The parent starts another child when Redis is back.
        # SimpleWorker does not fork for each job, so the parsers stay loaded.
        worker = SimpleWorker(
            queue,
            connection=connect_to_redis(server.settings.redis_url),
            job_class=TicketJob,
            serializer=JSONSerializer,
            worker_ttl=60,
            maintenance_interval=60,
        )
        worker.max_connection_wait_time = 2
        worker.work()
    leave()


main(*sys.argv[1:])
