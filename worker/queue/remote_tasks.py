"""The server's side of a task. Redis carries only a ticket; the task and its result travel over HTTP.

Redis may lose a ticket and a worker may die with one. Both are noticed here, and the task is offered again.
"""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from msgspec import DecodeError, msgpack
from redis import RedisError
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from ...core import limits
from ...core.errors import AnchorlineError, Conflict, InvalidInput, NotFound, Unavailable
from ...graph.store.view import GraphView
from ...indexer.git.mirror import pack_trees
from ...indexer.version import precise_version
from ...memory.repositories import repositories
from ...service.home import Home
from .tasks import BEAT_SECONDS, JOB_FUNCTION, Message, Task, TaskResult, connect_to_redis

# Tickets that a dead server left in Redis expire by themselves.
_OFFER_SECONDS = 3_600
_log = logging.getLogger(__name__)


class Withdrawn(AnchorlineError):
    """The task's result stopped being wanted before it arrived."""

    def __init__(self) -> None:
        super().__init__("The task is no longer wanted.")


@dataclass
class _Ticket:
    task: Task
    base: GraphView | None
    worker: str = ""
    heard_at: float = 0
    outcome: Message | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class RemoteTasks:
    """The tasks that are on offer to workers, or under way on one."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._redis = connect_to_redis(home.settings.redis_url)
        self._tickets: dict[str, _Ticket] = {}
        self._claiming = threading.Lock()

    def send(self, task: Task, base: GraphView | None, is_wanted: Callable[[], bool]) -> TaskResult:
        """Have a worker do `task`, waiting for as long as there is no worker or no Redis. May raise `Withdrawn`."""
        while True:
            name, ticket = secrets.token_hex(16), _Ticket(task, base)
            self._tickets[name] = ticket
            try:
                outcome = self._await(name, ticket, is_wanted)
            finally:
                del self._tickets[name]
            if outcome.result:
                return outcome.result
            if outcome.problem:
                raise Unavailable(f"On the worker {outcome.worker}: {outcome.problem}")

    def reaches_redis(self) -> bool:
        try:
            return bool(self._redis.ping())
        except RedisError:
            return False

    def answer(self, step: str, body: bytes) -> bytes:
        """Answer one step of a worker. A ticket is good for one worker and one result; after that it is unknown."""
        try:
            message = msgpack.decode(body, type=Message)
        except (DecodeError, RecursionError, UnicodeError):
            raise InvalidInput("This is not a message from a worker of this version of Anchorline.") from None
        if message.version != precise_version():
            raise Conflict("The worker and the server are different builds of Anchorline.", "Install the same on both.")
        now = self._home.workers_heard_at[message.worker] = time.monotonic()
        if step == "greet":
            return b""
        with self._claiming:
            ticket = self._tickets.get(message.ticket)
            if ticket is None or ticket.ended.is_set() or ticket.worker != ("" if step == "claim" else message.worker):
                raise NotFound("There is no such task; it may have gone to another worker.")
            ticket.heard_at, ticket.worker = now, message.worker
        task = ticket.task
        match step:
            case "claim":
                return msgpack.encode(task)
            case "trees":
                mirror = self._home.mirror(repositories.get(self._home.database, task.repository))
                return pack_trees(mirror, {task.commit, task.base or task.commit}, message.known)
            case "readers":
                return msgpack.encode(ticket.base.readers(message.keys) if ticket.base else [])
            case "end":
                ticket.outcome = message
                ticket.ended.set()
            case _ if step != "beat":
                raise NotFound(f"A task has no step called {step[:100]!r}.")
        return b""

    def _await(self, name: str, ticket: _Ticket, is_wanted: Callable[[], bool]) -> Message:
        """Keep the ticket on offer until a worker claims it, and return the message with which that worker ends it."""
        queue = Queue(ticket.task.queue.value, self._redis, serializer=JSONSerializer)
        offer, warned = None, False
        while ticket.outcome is None:
            if not is_wanted():
                with suppress(RedisError):
                    if offer and not ticket.worker:
                        offer.delete()
                raise Withdrawn
            if not ticket.worker:
                try:
                    if offer is None or queue.get_job_position(offer) is None:
                        offer = _offer(queue, name, ticket.task)
                except RedisError as error:
                    if not warned:
                        _log.warning("Redis cannot be reached, so a job waits: %s", error)
                    warned = True
            elif time.monotonic() - ticket.heard_at > limits.WORKER_SILENCE_SECONDS:
                raise Unavailable(f"The worker {ticket.worker} fell silent.")
            ticket.ended.wait(BEAT_SECONDS)
        return ticket.outcome


def _offer(queue: Queue, ticket: str, task: Task) -> Job:
    about = f"{task.name} at {task.commit[:12]}"
    return queue.enqueue_call(
        JOB_FUNCTION,
        (ticket,),
        description=about,
        timeout=-1,
        ttl=_OFFER_SECONDS,
        result_ttl=0,
        failure_ttl=_OFFER_SECONDS,
    )
