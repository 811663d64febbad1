"""Cold index, one-file commit, query and peak memory, as whole processes, beside codegraph in the same run.

python -m bench.speed REPO --file PATH --symbol NAME [--codegraph PROGRAM] [--runs 3]

REPO is cloned and never changed. Each commit adds to the Python file PATH a function and a caller of it, and counts
as done when `callers` has named that caller.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_COMMITS = 3
_QUERIES = 10
_SAMPLE_SECONDS = 0.2
_MARK = "SPEED_BENCH_RUN"
_OFFLINE = {
    "DO_NOT_TRACK": "1",
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}


@dataclass(frozen=True)
class Tool:
    name: str
    program: str
    index: tuple[str, ...]
    update: tuple[str, ...]
    stop: tuple[str, ...] = ()


def measure(tool: Tool, repository: Path, file: str, symbol: str) -> Iterator[tuple[str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        checkout = Path(folder, "checkout")
        subprocess.run(["git", "clone", "--quiet", repository, checkout], check=True)
        # Until git has looked at them again in a later second, it must read every file of a new clone for `status`.
        time.sleep(1)
        subprocess.run(["git", "-C", checkout, "status"], check=True, capture_output=True)
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("ANCHORLINE_")}
        environment = inherited | _OFFLINE | {"ANCHORLINE_HOME": f"{folder}/home", _MARK: folder}

        def run(*command: str, expected: str = "") -> float:
            started = time.perf_counter()
            done = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
            if done.returncode or expected not in done.stdout:
                sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr}")
            return time.perf_counter() - started

        try:
            with _memory_samples(folder) as samples:
                yield "Cold index (s)", run(tool.program, *tool.index)
            yield "Peak memory of all processes (MB)", max(samples) / 1e6
            for _ in range(_QUERIES):
                yield "`callers` (ms)", 1e3 * run(tool.program, "callers", symbol)
            for number in range(_COMMITS):
                with (checkout / file).open("a") as source:
                    source.write(
                        f"\n\ndef added_{number}():\n    pass\n\n\ndef user_{number}():\n    added_{number}()\n"
                    )
                run("git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com", "commit", "-am", "Add")
                update = run(tool.program, *tool.update)
                answer = run(tool.program, "callers", f"added_{number}", expected=f"user_{number}")
                yield "One-file commit to the answer (s)", update + answer
        finally:
            if tool.stop:
                run(tool.program, *tool.stop)


@contextmanager
def _memory_samples(mark: str) -> Iterator[list[int]]:
    """Summed resident sizes. Processes are found by their environment, since a server is nobody's child."""
    samples, ended = [0], threading.Event()
    ours: dict[psutil.Process, bool] = {}

    def sample() -> None:
        while not ended.wait(_SAMPLE_SECONDS):
            total = 0
            for process in psutil.process_iter():
                with suppress(psutil.Error):
                    ours[process] = ours.get(process, True) and process.environ().get(_MARK) == mark
                    total += process.memory_info().rss if ours[process] else 0
            samples.append(total)

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        ended.set()
        sampler.join()


def _bare_start_ms() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "pass"], check=True)
    return 1e3 * (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path, metavar="REPO")
    parser.add_argument("--file", required=True, metavar="PATH", help="a Python file in the repository")
    parser.add_argument("--symbol", required=True, metavar="NAME", help="a function that has callers")
    parser.add_argument("--codegraph", metavar="PROGRAM")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    index = ("index", ".", "--no-precise")
    tools = [Tool("Anchorline", str(Path(sys.executable).with_name("anchorline")), index, index, ("stop",))]
    if args.codegraph:
        tools.append(Tool("codegraph", os.path.abspath(args.codegraph), ("init", "."), ("sync", ".")))
    figures: dict[str, dict[Tool, list[float]]] = defaultdict(lambda: defaultdict(list))
    for tool in tools * args.runs:
        for name, value in measure(tool, args.repository.resolve(), args.file, args.symbol):
            figures[name][tool].append(value)
    headers = ["Median", *(tool.name for tool in tools), *["Ratio"] * (len(tools) - 1)]
    rows = [headers, ["---"] * len(headers)]
    for name, values in figures.items():
        ours, *peers = (statistics.median(values[tool]) for tool in tools)
        shown = [f"{value:.2f}" if value < 100 else f"{value:.0f}" for value in (ours, *peers)]
        rows.append([name, *shown, *(f"{ours / peer:.2f}" for peer in peers)])
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    print(f"\n`python -c pass` takes {statistics.median(_bare_start_ms() for _ in range(_QUERIES)):.0f} ms.")


if __name__ == "__main__":
    main()
