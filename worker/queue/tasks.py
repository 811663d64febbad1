"""The protocol between the server and its workers. Every message is typed, and is checked as it is decoded."""

from __future__ import annotations

import os
import socket
from enum import StrEnum
from typing import Annotated, Any

from msgspec import Meta, Struct, msgpack
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from ...client.connection import Connection
from ...core import limits
from ...core.code import GraphUpdate
from ...core.errors import InvalidInput
from ...indexer.precise.records import PreciseProblem
from ...indexer.version import precise_version

BEAT_SECONDS = 1
JOB_FUNCTION = "anchorline.worker.queue.runner.run_task"
Commit = Annotated[str, Meta(pattern="^[0-9a-f]{40}([0-9a-f]{24})?$")]


class QueueName(StrEnum):
    """The RQ queues. A worker serves both at once, so a long precise pass never holds up a push."""

    FAST = "anchorline-fast"
    BACKGROUND = "anchorline-background"


class Task(Struct):
    """Work for a worker: to build the graph of `commit` from that of `base` (fast queue), or its precise pass.

    A commit with submodules is given as its expansion, which has their files.
    """

    queue: QueueName
    repository: int
    name: str
    commit: Commit
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    base: str = ""
    indexed: list[str] = []
    precise_digests: dict[str, str] = {}


class TaskResult(Struct):
    update: GraphUpdate
    summary: str = ""
    precise_files: int = 0
    problems: list[PreciseProblem] = []


class Message(Struct):
    """A worker's request to the server. Each step uses the fields that it needs."""

    worker: Annotated[str, Meta(max_length=limits.NAME_CHARS)]
    version: str
    ticket: str = ""
    known: Annotated[list[Commit], Meta(max_length=limits.KNOWN_COMMITS)] = []
    keys: set[int] = set()
    result: TaskResult | None = None
    problem: str = ""
    """Why the task failed. With neither this nor a result, it is handed back undone."""


class WorkerClient:
    """A worker's connection to the server. The processes of one worker share a `name`."""

    def __init__(self, server: Connection, name: str = "") -> None:
        self.name = name or f"{socket.gethostname()}-{os.getpid()}"
        self.settings = server.settings
        self._server, self._version = server, precise_version()

    def send(self, step: str, ticket: str = "", **fields: Any) -> bytes:
        message = msgpack.encode(Message(self.name, self._version, ticket, **fields))
        return self._server.send(f"v1/work/{step}", message, limits.GIT_SECONDS)


def connect_to_redis(url: str) -> Redis:
    """Return a client that connects on first use, and leaves retries to the caller."""
    try:
        return Redis.from_url(url, socket_connect_timeout=3, socket_timeout=5, retry=Retry(NoBackoff(), 1))
    except (ValueError, TypeError):
        raise InvalidInput("ANCHORLINE_REDIS_URL must look like redis://127.0.0.1:6379/0.") from None
