"""What `search` costs on one repository: the first one, later ones, and embedding. `git grep` stands beside it."""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from .tools import Tool, print_table, tool_on

_QUERIES = ("where are retries handled", "parse the configuration file", "how errors are logged", "cache", "timeout")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    with tool_on("anchorline", parser.parse_args().repository) as tool:
        tool.run("index", "--no-precise")
        print_table(("Step", "Seconds"), ((step, f"{seconds:.2f}") for step, seconds in _steps(tool)))
        size = sum(file.stat().st_size for file in Path(tool.environment["ANCHORLINE_HOME"]).glob("derived/*/search*"))
        print(f"\nOn disk: {size / 1e6:.0f} MB")


def _steps(tool: Tool) -> Iterator[tuple[str, float]]:
    def usual() -> float:
        return median(_seconds(tool.run, "search", query) for query in _QUERIES)

    yield "The first search", _seconds(tool.run, "search", _QUERIES[0])
    yield "A search while embedding", usual()
    yield "The rest of the embedding", _seconds(tool.run, "search", "--wait", _QUERIES[0])
    yield "A search", usual()
    (tool.checkout / "bench_addition.txt").write_text("Retries are handled here.\n")
    tool.git("add", "--force", "bench_addition.txt")
    tool.git("commit", "--quiet", "--message", "Add a file")
    tool.run("index", "--no-precise")
    yield "The first search after a commit", _seconds(tool.run, "search", _QUERIES[0])
    yield "`git grep` for one word", _seconds(tool.git, "grep", "-i", "retries", "HEAD")


def _seconds(run: Callable[..., str], *arguments: str) -> float:
    start = time.perf_counter()
    run(*arguments)
    return time.perf_counter() - start


if __name__ == "__main__":
    main()
