"""Cold index, one-file commit, query and peak memory, as whole processes, beside a peer in the same run.

python -m bench.speed REPO --file PATH --symbol NAME [--codegraph | --beside PROGRAM] [--runs 3]

REPO is cloned and never changed. Each commit adds to the Python file PATH a function and a caller of it, and counts
as done when `callers` has named that caller.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from .memory import memory_samples
from .tools import MARK, Tool, print_table, tool_on

_COMMITS = 3
_QUERIES = 10
_INDEX = ("index", ".", "--no-precise")
# The first index, and each later one.
_COMMANDS = {"anchorline": (_INDEX, _INDEX), "codegraph": (("init", "."), ("sync", "."))}


def measure(name: str, program: str, repository: Path, file: str, symbol: str) -> Iterator[tuple[str, float]]:
    index, update = _COMMANDS[name]
    with tool_on(name, repository, program=program) as tool:
        # Until git has looked at them again in a later second, it must read every file of a new clone for `status`.
        time.sleep(1)
        tool.git("status")
        with memory_samples(tool.environment[MARK]) as samples:
            yield "Cold index (s)", _seconds(tool, *index)
        yield "Peak memory of all processes (MB)", max(samples) / 1e6
        for _ in range(_QUERIES):
            yield "`callers` (ms)", 1e3 * _seconds(tool, "callers", symbol)
        for number in range(_COMMITS):
            with (tool.checkout / file).open("a") as source:
                source.write(f"\n\ndef added_{number}():\n    pass\n\n\ndef user_{number}():\n    added_{number}()\n")
            tool.git("commit", "--all", "--message=Add")
            seconds = _seconds(tool, *update) + _seconds(tool, "callers", f"added_{number}", expected=f"user_{number}")
            yield "One-file commit to the answer (s)", seconds


def _seconds(tool: Tool, *arguments: str, expected: str = "") -> float:
    started = time.perf_counter()
    if expected not in tool.run(*arguments):
        sys.exit(f"{tool.program} did not find {expected}.")
    return time.perf_counter() - started


def _bare_start_ms() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return 1e3 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path, metavar="REPO")
    parser.add_argument("--file", required=True, metavar="PATH", help="a Python file in the repository")
    parser.add_argument("--symbol", required=True, metavar="NAME", help="a function that has callers")
    peer = parser.add_mutually_exclusive_group()
    peer.add_argument("--beside", metavar="PROGRAM", help="also measure the `anchorline` of another installation")
    peer.add_argument("--codegraph", action="store_true", help="also measure codegraph, which must be on PATH")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    tools = {"anchorline": ("anchorline", "")}
    if args.codegraph:
        tools["codegraph"] = ("codegraph", "")
    if args.beside:
        tools["beside"] = ("anchorline", os.path.abspath(args.beside))
    names = list(tools)
    figures: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    # Each goes first in every other run, so that a machine that slows down or speeds up favours neither.
    for name in (name for run in range(args.runs) for name in (names[::-1] if run % 2 else names)):
        for figure, value in measure(*tools[name], args.repository, args.file, args.symbol):
            figures[figure][name].append(value)
    rows = []
    for figure, values in figures.items():
        ours, *peers = (statistics.median(values[name]) for name in names)
        shown = [f"{value:.2f}" if value < 100 else f"{value:.0f}" for value in (ours, *peers)]
        rows.append([figure, *shown, *(f"{ours / peer:.2f}" for peer in peers)])
    print_table(["Median", *names, *("Ratio" for _ in names[1:])], rows)
    print(f"\n`python -c pass` takes {statistics.median(_bare_start_ms() for _ in range(_QUERIES)):.0f} ms.")


if __name__ == "__main__":
    main()
