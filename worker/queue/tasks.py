"""What the server and its workers say to each other. All of it is typed data, checked as it is decoded."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from msgspec import Meta, Struct

from ...core import limits
from ...core.code import GraphUpdate
from ...core.errors import InvalidInput
from ...indexer.precise.calls import PreciseProblem

if TYPE_CHECKING:
    from redis import Redis

BEAT_SECONDS = 1
Commit = Annotated[str, Meta(pattern="^[0-9a-f]{40}([0-9a-f]{24})?$")]


class Lane(StrEnum):
    """Each is an RQ queue. A worker serves both at once, so a long precise pass never holds up a push."""

    FAST = "anchorline-fast"
    BACKGROUND = "anchorline-background"


class Task(Struct):
    """On the fast lane, the graph of `commit`, as an update to that of `base`. On the other, its precise pass."""

    lane: Lane
    repository: int
    name: str
    url: str
    commit: Commit
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    base: str = ""
    indexed: list[str] = []
    precise_digests: dict[str, str] = {}


class Result(Struct):
    update: GraphUpdate
    summary: str = ""
    precise_files: int = 0
    problems: list[PreciseProblem] = []


class Message(Struct):
    """From a worker. Each step uses the fields that it needs."""

    worker: Annotated[str, Meta(max_length=limits.NAME_CHARS)]
    version: str
    ticket: str = ""
    known: Annotated[list[Commit], Meta(max_length=limits.KNOWN_COMMITS)] = []
    keys: set[int] = set()
    result: Result | None = None
    problem: str = ""
    """Why the errand failed. With neither this nor a result, it is handed back undone."""


def connect_to_redis(url: str) -> Redis:
    """Connects on first use, and leaves retries to the caller."""
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    try:
        return Redis.from_url(url, socket_connect_timeout=3, socket_timeout=5, retry=Retry(NoBackoff(), 1))
    except (ValueError, TypeError):
        raise InvalidInput("ANCHORLINE_REDIS_URL must look like redis://127.0.0.1:6379/0.") from None
