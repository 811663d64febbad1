"""The server's side of an errand. Redis carries only a ticket; the errand and its result travel over HTTP.

Redis may lose a ticket and a worker may die with one. Both are noticed here, and the errand is offered again.
"""

from __future__ import annotations

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from redis import RedisError
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

from ...core import limits
from ...core.errors import AnchorlineError, Conflict, NotFound, Unavailable
from ...indexer.git.mirror import pack_trees
from ...indexer.version import indexer_version
from ...memory.repositories import repositories
from .tasks import BEAT_SECONDS, Message, Result, Task, connect_to_redis

if TYPE_CHECKING:
    from ...graph.store.view import GraphView
    from ...service.home import Home

# Tickets that a dead server left in Redis expire by themselves.
_OFFER_SECONDS = 3_600
_log = logging.getLogger(__name__)


class Withdrawn(AnchorlineError):
    def __init__(self) -> None:
        super().__init__("The errand is no longer wanted.")


@dataclass
class _Ticket:
    errand: Task
    base: GraphView | None
    worker: str = ""
    heard_at: float = 0
    last_word: Message | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class RemoteTasks:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._redis = connect_to_redis(home.settings.redis_url)
        self._tickets: dict[str, _Ticket] = {}
        self._claiming = threading.Lock()

    def send(self, errand: Task, base: GraphView | None, is_wanted: Callable[[], bool]) -> Result:
        """Waits for as long as there is no worker or no Redis."""
        while True:
            name, ticket = secrets.token_hex(16), _Ticket(errand, base)
            self._tickets[name] = ticket
            try:
                word = self._await(name, ticket, is_wanted)
            finally:
                del self._tickets[name]
            if word.result:
                return word.result
            if word.problem:
                raise Unavailable(f"On the worker {word.worker}: {word.problem}")

    def reaches_redis(self) -> bool:
        try:
            return bool(self._redis.ping())
        except RedisError:
            return False

    def answer(self, step: str, message: Message) -> object:
        """A ticket is good for one worker and one result. Whoever brings it later is told that it is unknown."""
        if message.version != indexer_version():
            raise Conflict("The worker and the server are different builds of Anchorline.", "Install the same on both.")
        now = self._home.workers_heard_at[message.worker] = time.monotonic()
        if step == "greet":
            return None
        with self._claiming:
            ticket = self._tickets.get(message.ticket)
            if ticket is None or ticket.ended.is_set() or ticket.worker != ("" if step == "claim" else message.worker):
                raise NotFound("There is no such errand; it may have gone to another worker.")
            ticket.heard_at, ticket.worker = now, message.worker
        errand = ticket.errand
        match step:
            case "claim":
                return errand
            case "trees":
                mirror = self._home.mirror(repositories.get(self._home.database, errand.repository))
                return pack_trees(mirror, {errand.commit, errand.base or errand.commit}, message.known)
            case "readers":
                return ticket.base.readers(message.keys) if ticket.base else []
            case "end":
                ticket.last_word = message
                ticket.ended.set()
            case "beat":
                pass
            case _:
                raise NotFound(f"An errand has no step called {step[:100]!r}.")
        return None

    def _await(self, name: str, ticket: _Ticket, is_wanted: Callable[[], bool]) -> Message:
        queue = Queue(ticket.errand.lane.value, self._redis, serializer=JSONSerializer)
        offer, warned = None, False
        while ticket.last_word is None:
            if not is_wanted():
                with suppress(RedisError):
                    if offer and not ticket.worker:
                        offer.delete()
                raise Withdrawn
            if not ticket.worker:
                try:
                    if offer is None or queue.get_job_position(offer) is None:
                        offer = _offer(queue, name, ticket.errand)
                except RedisError as error:
                    if not warned:
                        _log.warning("Redis cannot be reached, so a job waits: %s", error)
                    warned = True
            elif time.monotonic() - ticket.heard_at > limits.WORKER_SILENCE_SECONDS:
                raise Unavailable(f"The worker {ticket.worker} fell silent.")
            ticket.ended.wait(BEAT_SECONDS)
        return ticket.last_word


def _offer(queue: Queue, ticket: str, errand: Task) -> Job:
    about = f"{errand.name} at {errand.commit[:12]}"
    return queue.enqueue_call(
        "anchorline.errand",
        (ticket,),
        description=about,
        timeout=-1,
        ttl=_OFFER_SECONDS,
        result_ttl=0,
        failure_ttl=_OFFER_SECONDS,
    )
