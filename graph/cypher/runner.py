"""The running of one Cypher query in a child process, within limits of time, memory and size."""

from __future__ import annotations

import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import msgspec

from ...core import limits
from ...core.errors import InvalidInput, LimitExceeded, Unavailable
from .child import Failure, Query, Reply

_NARROW_IT = "Narrow the pattern, or bound its paths, as in [:CALLS*1..3]."
_PAGE_IT = "Add ORDER BY with SKIP and LIMIT, or return less."


class GraphGone(Unavailable):
    """A graph that was deleted before it could be read, as when a precise pass or a compaction replaces it."""


def run_query(folder: Path, text: str) -> tuple[list[str], list[list[Any]]]:
    """Return the columns and all the rows of a query on the database in `folder`. An answer is never cut short."""
    query = Query(
        folder=str(folder),
        text=text,
        seconds=limits.CYPHER_SECONDS,
        memory_bytes=limits.CYPHER_MEMORY_BYTES,
        rows=limits.CYPHER_ROWS,
        answer_bytes=limits.CYPHER_ANSWER_BYTES,
    )
    command = [sys.executable, "-P", "-m", f"{__package__}.child"]
    done = subprocess.run(command, input=msgspec.json.encode(query), capture_output=True)
    if done.returncode == -signal.SIGALRM:
        raise LimitExceeded(f"The query took more than {query.seconds} seconds.", _NARROW_IT)
    if done.returncode:
        raise InvalidInput("Kùzu crashed on the query, perhaps on deep nesting, a huge value or one out of range.")
    reply = msgspec.json.decode(done.stdout, type=Reply)
    match reply.failure:
        case None:
            return reply.columns, reply.rows
        case Failure.INVALID:
            raise InvalidInput(reply.message)
        case Failure.MEMORY:
            memory = f"{query.memory_bytes // limits.MIB:,} MiB"
            raise LimitExceeded(f"The query needs more memory than its limit of {memory} allows.", _NARROW_IT)
        case Failure.ROWS:
            raise LimitExceeded(f"The answer has more than {query.rows:,} rows.", _PAGE_IT)
        case Failure.SIZE:
            raise LimitExceeded(f"The answer is larger than {query.answer_bytes // limits.MIB:,} MiB.", _PAGE_IT)
        case Failure.UNREADABLE:
            raise GraphGone(f"The graph could not be opened: {reply.message}", "Run the command again.")
