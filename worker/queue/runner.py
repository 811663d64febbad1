"""A worker's side of a task: the RQ job that claims it, does it on a copy of the code, and sends back the result."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from msgspec import msgpack
from rq import job as rq_job

from ...client.connection import Connection
from ...core.errors import AnchorlineError, Forbidden, GitError, NotFound
from ...indexer.pipeline import build_graph, merge_precise
from ...indexer.pool import Pool
from ...indexer.precise.children import BackgroundPool
from ...indexer.precise.passes import run_passes
from ...indexer.precise.records import PreciseJob
from ...service.background import Background
from ...service.code.graphs import FILES_BEFORE_RENEWAL
from .copies import Copies, claim_folder
from .tasks import BEAT_SECONDS, JOB_FUNCTION, QueueName, Task, TaskResult, WorkerClient

_log = logging.getLogger(__name__)


def run_task(ticket: str) -> None:
    """Do the task that `ticket` stands for. This is the function that the server enqueues."""
    if Runner.current is None:  # Under RQ's own command line.
        client = WorkerClient(Connection())
        Runner.current = Runner(client, claim_folder(Path(client.settings.home)))
    Runner.current.run(ticket)


class TicketJob(rq_job.Job):
    """An RQ job that can call only `run_task`, whatever function, callback or webhook its record in Redis names."""

    success_callback = failure_callback = stopped_callback = None  # pyright: ignore

    @property
    def func(self) -> Callable[[str], None]:
        if self.func_name != JOB_FUNCTION:
            raise Forbidden("A worker runs nothing but the server's tasks.")
        return run_task

    def send_webhooks(self, *arguments: Any, **options: Any) -> None:
        pass


@dataclass(frozen=True)
class _RemoteGraph:
    """A stand-in for a graph that stays on the server."""

    commit: str
    digests: dict[str, str]
    ask: Callable[[set[int]], list[str]]

    def readers(self, keys: set[int]) -> set[str]:
        return set(self.ask(keys))

    def precise_digests(self) -> dict[str, str]:
        return self.digests


class Runner:
    """What a worker's process keeps from one task to the next: its copies, its parsers and its heartbeat."""

    current: ClassVar[Runner | None] = None
    """The runner of this process."""

    def __init__(self, client: WorkerClient, folder: Path) -> None:
        self.pool = Pool(client.settings.processes)
        self.background = Background()
        self._send = client.send
        self._copies = Copies(folder)
        self._held: set[str] = set()
        self._precise_pool: BackgroundPool | None = None
        self.background.repeat("heartbeat", self._beat, every=BEAT_SECONDS, after=BEAT_SECONDS)

    def run(self, ticket: str) -> None:
        """Claim the ticket's task and do it. Nothing is raised: the server is told of a failure, or notices silence."""
        if self.background.is_stopped:  # The ticket may be for the very task that was just handed back.
            return
        try:
            task = msgpack.decode(self._send("claim", ticket), type=Task)
        except AnchorlineError:
            return
        self._held.add(ticket)
        started, about = time.monotonic(), {"repo": task.name, "commit": task.commit, "lane": task.queue.value}
        try:
            result = self._result(ticket, task)
            self._send("end", ticket, result=result)
        except Exception as error:
            if not isinstance(error, NotFound) and not self.background.is_stopped:
                foreseen = isinstance(error, AnchorlineError)
                _log.warning("A task failed: %s", error, extra=about, exc_info=not foreseen)
                if isinstance(error, GitError):
                    self._copies.discard_mirror(task)
                with suppress(AnchorlineError):
                    self._send("end", ticket, problem=str(error) if foreseen else f"{type(error).__name__}: {error}")
            return
        finally:
            self._held.discard(ticket)
        _log.info("Finished a task", extra=about | {"seconds": round(time.monotonic() - started, 3)})
        if task.queue is QueueName.FAST and len(result.update.files) > FILES_BEFORE_RENEWAL:
            self.pool.restart()

    def close(self) -> None:
        """Hand back the unfinished task, so that another worker takes it at once."""
        self.background.stop()
        for ticket in list(self._held):
            with suppress(AnchorlineError):
                self._send("end", ticket)
        for pool in filter(None, (self.pool, self._precise_pool)):
            pool.close()

    def _beat(self) -> None:
        """Tell the server that the task is still under way, and drop it if it is no longer wanted."""
        for ticket in list(self._held):
            with suppress(AnchorlineError):  # The parent process reports a server that is away.
                try:
                    self._send("beat", ticket)
                except NotFound:
                    self._held.discard(ticket)

    def _result(self, ticket: str, task: Task) -> TaskResult:
        def progress(stage: str, done: int, total: int) -> None:
            if ticket not in self._held:
                raise NotFound("The task is no longer wanted.")

        def readers(keys: set[int]) -> list[str]:
            return msgpack.decode(self._send("readers", ticket, keys=keys), type=list[str])

        source = self._copies.source(task, lambda known: self._send("trees", ticket, known=known))
        if task.queue is QueueName.FAST:
            base = _RemoteGraph(task.base, {}, readers) if task.base else None
            return TaskResult(build_graph(self.pool, source, task.commit, base, progress))
        folder = self._copies.folder(task) / "precise"
        job = PreciseJob(source.objects, task.commit, frozenset(task.indexed), folder)
        self._precise_pool = BackgroundPool(self.pool.size, awaited=False)
        with self._precise_pool as pool:
            files, summary, problems = run_passes(pool, job, progress)
            current = _RemoteGraph(task.commit, task.precise_digests, readers)
            return TaskResult(merge_precise(pool, source, current, files, progress), summary, len(files), problems)
