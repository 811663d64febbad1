"""A large C repository, whole and in part: the cold index, commits, branches and `callers`, through a real server.

python -m bench.scale REPO --header PATH --symbol PATH:NAME [--replace OLD NEW] [--fractions 0.1 1] [--plot SVG]

REPO is cloned and never changed. A fraction of it is that share of its folders, picked by a hash of their names, with
those of the header and the symbol. Each commit adds a function and its caller to .c files, and counts as done when
`callers` has named one of them. Each figure is printed as soon as it is known, and all of them again at the end.
"""

from __future__ import annotations

import argparse
import os
import posixpath
import random
import re
import statistics
import subprocess
import sys
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import count, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pygal.graph.xy import XY
from pygal.style import Style

from .memory import memory_samples
from .tools import MARK, Tool, client_of, print_table, tool_on

Figures = Iterator[tuple[str, float]]

_FILES, _SECONDS, _MEMORY = "Files", "Cold index, s", "Peak memory of all processes, MB"
_INDEX = ("index", ".", "--no-precise")
_REPEATS = 3
_BRANCH_FILES = (10, 100, 1_000)
_ADDED_TO_HEADER = {
    "a comment": "/* Every line below has moved. */",
    "a macro": "#define BENCH_MACRO(x) ((x) + 1)",
    "an inline function": "static inline int bench_inline(void) { return 1; }",
    "an #include": "#include <stddef.h>",
}


class Commits:
    """Makes commits in the tool's checkout, and times the way from `index` to the answer."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._numbers = count()
        self.sources = tool.git("ls-files", "-z", "--", "*.c").split("\0")[:-1]

    def seconds(self, files: int) -> float:
        number = next(self._numbers)
        for place, path in enumerate(random.Random(number).sample(self.sources, files)):
            name = f"bench_{number}_{place}"
            with (self._tool.checkout / path).open("a") as source:
                source.write(f"\nvoid {name}(void)\n{{\n}}\n\nvoid use_{name}(void)\n{{\n\t{name}();\n}}\n")
        self._tool.git("commit", "--all", "--message=Add")
        started = time.perf_counter()
        self._tool.run(*_INDEX)
        # Several are asked for only if a file ends in something that hides what follows.
        names = (f"bench_{number}_{place}" for place in range(files))
        if not any(f"use_{name}" in self._callers(name) for name in names):
            sys.exit("`callers` did not find what the commit added.")
        return time.perf_counter() - started

    def _callers(self, name: str) -> str:
        command = [self._tool.program, "callers", name]
        return subprocess.run(
            command, cwd=self._tool.checkout, env=self._tool.environment, capture_output=True, text=True
        ).stdout


def check_out(repository: Path, checkout: Path, fraction: float, needed: Sequence[str]) -> None:
    def git(*arguments: str, stdin: bytes = b"") -> bytes:
        return subprocess.run(["git", "-C", checkout, *arguments], input=stdin, capture_output=True, check=True).stdout

    subprocess.run(["git", "clone", "--quiet", "--shared", "--no-checkout", repository, checkout], check=True)
    git("config", "gc.auto", "0")
    git("read-tree", "HEAD")
    folders = {posixpath.dirname(path.encode()) for path in needed}
    dropped = [
        path + b"\0"
        for path in git("ls-files", "-z").split(b"\0")[:-1]
        if (folder := posixpath.dirname(path)) not in folders and zlib.crc32(folder) >= fraction * 2**32
    ]
    git("update-index", "--force-remove", "-z", "--stdin", stdin=b"".join(dropped))
    git("checkout-index", "--all", "-u")


def cold_index(tool: Tool, samples: list[int]) -> Figures:
    client = client_of(tool)
    stages = {"Starting and listing": (time.perf_counter(), len(samples) - 1)}

    def progress(stage: str, done: int, total: int) -> None:
        if stage not in stages:
            stages[stage] = time.perf_counter(), len(samples) - 1
        if sys.stderr.isatty():
            print(f"{stage} {done:,}/{total:,}, {samples[-1] / 1e6:,.0f} MB", end="\x1b[K\r", file=sys.stderr)

    client.progress = progress
    counts = client.index(precise=False)["counts"]
    marks = [*stages.values(), (time.perf_counter(), len(samples))]
    yield _FILES, counts["files"]
    yield "Symbols", counts["symbols"]
    yield "Edges", counts["edges"]
    yield _SECONDS, marks[-1][0] - marks[0][0]
    yield _MEMORY, max(samples) / 1e6
    for stage, ((start, first), (end, last)) in zip(stages, pairwise(marks), strict=True):
        yield f"{stage}, s", end - start
        yield f"{stage}, peak MB", max(samples[first + 1 : last + 1], default=samples[first]) / 1e6
    yield "Graph on disk, MB", _megabytes(tool, "graphs/**/*")
    yield "Facts on disk, MB", _megabytes(tool, "facts.*")


def questions(tool: Tool, symbol: str) -> Figures:
    client = client_of(tool)
    client.callers(symbol.partition(":")[0])  # Of the file, so that the server has loaded its code for the question.
    started = time.perf_counter()
    total = client.callers(symbol)["total"]
    yield "First page of callers, first time, ms", 1e3 * (time.perf_counter() - started)
    yield "Calls in all", total
    yield "First page of callers, again, ms", 1e3 * _median_seconds(lambda: client.callers(symbol))
    yield "The same as a whole process, ms", 1e3 * _median_seconds(lambda: tool.run("callers", symbol))


def changes(tool: Tool, header: Path, replacements: Sequence[Sequence[str]]) -> Figures:
    commits, start = Commits(tool), tool.git("rev-parse", "HEAD").strip()
    yield "Ten-file commit, the first, s", commits.seconds(10)
    yield "Ten-file commit, later ones, s", statistics.median(commits.seconds(10) for _ in range(_REPEATS))
    for what, line in _ADDED_TO_HEADER.items():
        header.write_text(f"{line}\n{header.read_text()}")
        yield f"With {what} added to the header, s", commits.seconds(9)
    for files in _BRANCH_FILES:
        if files <= len(commits.sources):
            tool.git("switch", "--create", f"bench-{files}", start)
            before = _stored(tool)
            yield f"A branch that changes {files:,} files, s", commits.seconds(files)
            added = sum(max(size - before.get(path, 0), 0) for path, size in _stored(tool).items())
            yield f"A branch that changes {files:,} files, MB on disk", added / 1e6
    tool.git("switch", "--create", "bench-replacing", start)
    for old, new in replacements:
        header.write_text(header.read_text().replace(old, new))
        yield f"With `{old}` changed to `{new}` in the header, s", commits.seconds(9)


def measure(args: argparse.Namespace, folder: Path, fraction: float) -> Figures:
    checkout = folder / "checkout"
    check_out(args.repository, checkout, fraction, [args.header, args.symbol.partition(":")[0]])
    for old, _ in args.replace:
        if old not in (checkout / args.header).read_text():
            sys.exit(f"{args.header} does not hold {old!r}.")
    with tool_on("anchorline", checkout, in_place=True) as tool:
        tool.environment["ANCHORLINE_HOME"] = str(folder / "home")
        os.environ[MARK] = tool.environment[MARK]  # For the server that the SDK starts.
        tool.git("commit", "--allow-empty", f"--message=Keep {fraction:g} of it")
        time.sleep(1)  # Until git has looked at them again in a later second, it must read every file for `status`.
        tool.git("status")
        os.sync()
        with memory_samples(tool.environment[MARK]) as samples:
            yield from cold_index(tool, samples)
        time.sleep(2)
        yield from questions(tool, args.symbol)
        with memory_samples(tool.environment[MARK]) as samples:
            yield from changes(tool, checkout / args.header, args.replace)
        yield "Peak memory during these changes, MB", max(samples) / 1e6


def write_plot(target: Path, columns: Sequence[dict[str, float]]) -> None:
    style = Style(background="white", plot_background="white", colors=("#1f6feb", "#bf5b04"), font_family="sans-serif")
    title = "Cold index against the size of the repository"
    chart: Any = XY(width=720, height=360, style=style, js=[], title=title, x_title=_FILES, legend_at_bottom=True)
    chart.config.truncate_legend, chart.config.no_prefix = -1, True
    for figure, side in ((_SECONDS, "left"), (_MEMORY, "right")):
        points = sorted((column[_FILES], round(column[figure])) for column in columns)
        chart.add(f"{figure} ({side})", points, secondary=side == "right")
    ranges = ((0, _round_above(max(column[figure] for column in columns))) for figure in (_FILES, _SECONDS, _MEMORY))
    chart.config.xrange, chart.config.range, chart.config.secondary_range = ranges
    target.write_bytes(re.sub(rb"<script.*?</script>", b"", chart.render(), flags=re.DOTALL))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("repository", type=Path, metavar="REPO")
    parser.add_argument("--header", required=True, metavar="PATH", help="a header that most files include")
    parser.add_argument("--symbol", required=True, metavar="PATH:NAME", help="a function that has many callers")
    parser.add_argument(
        "--replace", nargs=2, action="append", default=[], metavar=("OLD", "NEW"), help="a further edit to the header"
    )
    parser.add_argument("--fractions", type=float, nargs="+", default=[0.1, 1])
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave FRACTION/checkout and FRACTION/home here")
    parser.add_argument("--plot", type=Path, metavar="SVG", help="draw time and memory against size")
    args = parser.parse_args()
    columns: dict[float, dict[str, float]] = defaultdict(dict)
    for fraction in args.fractions:
        with ExitStack() as stack:
            folder = (args.keep or Path(stack.enter_context(TemporaryDirectory()))).resolve() / f"{fraction:g}"
            if folder.exists():
                sys.exit(f"{folder} exists already.")
            for figure, value in measure(args, folder, fraction):
                columns[fraction][figure] = value
                print(f"{fraction:g} of it: {figure}: {_shown(value)}", flush=True)
                if figure == "Facts on disk, MB" and args.plot:
                    write_plot(args.plot, list(columns.values()))
    figures = {figure: None for column in columns.values() for figure in column}
    rows = ([name, *(_shown(one[name]) if name in one else "" for one in columns.values())] for name in figures)
    print_table(["", *(f"{fraction:g} of it" for fraction in columns)], rows)


def _round_above(value: float) -> int:
    step = 10 ** (len(str(int(value))) - 1)
    return (int(value) // step + 1) * step


def _median_seconds(work: Callable[[], object]) -> float:
    times = [time.perf_counter()]
    for _ in range(_REPEATS):
        work()
        times.append(time.perf_counter())
    return statistics.median(end - start for start, end in pairwise(times))


def _stored(tool: Tool, patterns: Sequence[str] = ("graphs/**/*", "facts.*")) -> dict[Path, int]:
    """The size of each file. The server may be deleting some."""
    sizes = {}
    for pattern in patterns:
        for path in Path(tool.environment["ANCHORLINE_HOME"]).glob(f"derived/*/{pattern}"):
            with suppress(OSError):
                sizes[path] = path.stat().st_size
    return sizes


def _megabytes(tool: Tool, pattern: str) -> float:
    return sum(_stored(tool, [pattern]).values()) / 1e6


def _shown(value: float) -> str:
    return f"{value:,.2f}" if value < 100 and not isinstance(value, int) else f"{value:,.0f}"


if __name__ == "__main__":
    main()
