"""What `search` costs on one repository, from the first one until it has caught up. `git grep` stands beside it.

python -m bench.search_speed REPOSITORY [--home HOME] [--reading-seconds 200] [--embedding-seconds 30]

With --home, which may hold the index already, REPOSITORY is used in place, and one file is edited for a moment.
Reading and embedding are watched for only so long, and the rest is extrapolated. Another run goes on from there.
"""

from __future__ import annotations

import argparse
import itertools
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from statistics import mean, median
from typing import Any

from anchorline.search.store import SearchStore
from anchorline.search.tasks import EMBEDDED_PASSAGES

from .footprint import disk_megabytes, memory_megabytes, sampling, server_of
from .tools import Tool, client_of, print_table, tool_on

_QUERIES = (
    "how the scheduler picks the next task",
    "where are retries handled",
    "parse the configuration file",
    "how errors are logged",
    "evict old entries from the cache",
    "connection timeout",
    "allocate memory for a buffer",
    "check the permissions of a user",
    "compute a checksum",
    "wait for a lock",
)
_SAMPLED_FILES = 500

Row = tuple[str, str]


class Run:
    def __init__(self, tool: Tool) -> None:
        self._tool, self._client = tool, client_of(tool)
        self._home = Path(tool.environment["ANCHORLINE_HOME"])
        self._queries = itertools.cycle(_QUERIES)
        self.answer: Any = None

    def search(self) -> None:
        self.answer = self._client.search(next(self._queries))

    def count(self, what: str) -> int:
        return self.answer["coverage"][what]

    def reading(self, most_seconds: float) -> Iterator[Row]:
        started = time.perf_counter()
        first = _seconds(self.search)
        files, found = self.count("files"), ", ".join(one["path"] for one in self.answer["results"][:3])
        yield "The first search", f"{first:.1f} s, from {self.count('read'):,} of {files:,} files: {found}"
        if times := self._search_until(lambda: self.count("read") == files, started + most_seconds):
            yield "A search while files are read", _spread(times)
        seconds, read = time.perf_counter() - started, self.count("read")
        yield "Reading every file", f"{seconds * files / read:.0f} s" + f", extrapolated from {read:,}" * (read < files)

    def embedding(self, most_seconds: float) -> Iterator[Row]:
        store, files = (
            max(self._home.glob("derived/*/search.sqlite"), key=lambda file: file.stat().st_mtime),
            self.count("files"),
        )
        self._search_until(lambda: self.count("summarized"), time.perf_counter() + most_seconds)
        before, started = _vectors(store), time.perf_counter()
        if times := self._search_until(lambda: self.count("embedded") == files, started + most_seconds):
            rate = (_vectors(store) - before) / (time.perf_counter() - started)
            yield "A search while embedding", _spread(times)
            yield "Embedding", f"{rate:.0f} texts a second"
            if rate:
                yield "A summary of every file, extrapolated", f"{files / rate / 60:,.1f} min"
                texts = files * _texts_to_a_file(store)
                yield "Every passage, extrapolated", f"at most {texts:,.0f} texts, {texts / rate / 60:,.0f} min"

    def after_an_edit(self) -> float:
        path = self.answer["results"][0]["path"]
        file = self._tool.checkout / path
        content = file.read_bytes()
        try:
            file.write_bytes(content + b"\nRetries are handled here.\n")
            self._tool.run("grep", "Retries", path)  # Indexing is not what is timed.
            return _seconds(self.search)
        finally:
            file.write_bytes(content)

    def _search_until(self, is_done: Callable[[], object], deadline: float) -> list[float]:
        times = []
        while not is_done() and time.perf_counter() < deadline:
            time.sleep(2)
            times.append(_seconds(self.search))
        return times


def _rows(tool: Tool, reading_seconds: float, embedding_seconds: float) -> Iterator[Row]:
    home, run = tool.environment["ANCHORLINE_HOME"], Run(tool)
    tool.run("index", "--no-precise")
    server = server_of(home)
    memory = [memory_megabytes(server)]
    with sampling(lambda: memory.append(memory_megabytes(server))):
        yield from run.reading(reading_seconds)
        if run.count("read") == run.count("files"):
            yield from run.embedding(embedding_seconds)
        yield "The first search after an edit", f"{1000 * run.after_an_edit():.0f} ms"
    yield (
        "Memory of all processes: before, at most, after",
        ", ".join(f"{one:,.0f} MB" for one in (memory[0], max(memory), memory[-1])),
    )
    yield "On disk so far", f"{disk_megabytes(Path(home), 'derived/*/search*'):,.0f} MB"
    tool.run("stop")
    tool.run("status")
    yield "The first search after a restart", f"{_seconds(run.search):.1f} s"
    tool.run("stop")
    yield "`git grep` for one word", f"{1000 * _seconds(lambda: tool.git('grep', '-il', 'return')):,.0f} ms"


def _vectors(store: Path) -> int:
    with closing(sqlite3.connect(store)) as database:
        return database.execute("SELECT count(*) FROM vectors").fetchone()[0]


def _texts_to_a_file(store: Path) -> float:
    """Too many, since tests and data get only a summary, and equal texts are embedded once."""
    with closing(sqlite3.connect(store)) as database, SearchStore(store) as entries:
        keys = database.execute("SELECT path, blob FROM entries ORDER BY blob LIMIT ?", (_SAMPLED_FILES,)).fetchall()
        return mean(1 + len(entries.entry(key).parts.passages[:EMBEDDED_PASSAGES]) for key in keys)


def _spread(seconds: list[float]) -> str:
    return f"{1000 * median(seconds):,.0f} ms (slowest {1000 * max(seconds):,.0f})"


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--reading-seconds", type=float, default=200)
    parser.add_argument("--embedding-seconds", type=float, default=30)
    args = parser.parse_args()
    with tool_on("anchorline", args.repository, in_place=bool(args.home)) as tool:
        if args.home:
            tool.environment["ANCHORLINE_HOME"] = str(args.home.resolve())
            tool.run("stop")
        print_table(("Step", "Result"), _rows(tool, args.reading_seconds, args.embedding_seconds))


if __name__ == "__main__":
    main()
