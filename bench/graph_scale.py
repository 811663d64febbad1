"""How the graph store grows: publishing, opening and asking a generated graph, at a tenth of its size and whole.

python -m bench.graph_scale [--files 90000]
"""

from __future__ import annotations

import argparse
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, cast

from anchorline.core import ids
from anchorline.core.code import Edge, EdgeKind, FileGraph, GraphUpdate, Symbol, SymbolKind
from anchorline.graph.queries.symbols import find_symbol
from anchorline.graph.queries.uses import CALLING, uses_of
from anchorline.graph.store.graph_store import GraphStore
from anchorline.graph.store.view import GraphView

from .tools import print_table

FUNCTIONS_PER_FILE = 10
CALLS_PER_FUNCTION = 4
POPULAR_CALLERS = 30_000
PAGE = 100


def generated_file(number: int, files: int) -> FileGraph:
    """Calls go to functions picked at random, so that nothing is near anything else. Many call the first of all."""
    rng, path = random.Random(number), _path(number)
    symbols = [Symbol(path, path, path, SymbolKind.FILE, path, 1, 1, 20 * FUNCTIONS_PER_FILE)]
    edges = []
    for index in range(FUNCTIONS_PER_FILE):
        name, line = _name(number, index), 1 + 20 * index
        symbols.append(Symbol(_id(number, index), name, name, SymbolKind.FUNCTION, path, line, line, line + 19))
        for call in range(CALLS_PER_FUNCTION):
            target = _id(rng.randrange(1, files), rng.randrange(FUNCTIONS_PER_FILE))
            edges.append(Edge(symbols[-1].id, target, EdgeKind.CALLS, line + call, 4))
    for call in range(number, POPULAR_CALLERS, files):
        edges.append(Edge(symbols[-1].id, _id(0, 0), EdgeKind.CALLS, symbols[-1].end_line, call))
    return FileGraph(path, f"{number:040x}", "c", symbols=symbols, edges=edges)


def measure_writing(folder: Path, files: int) -> dict[str, float]:
    generating = 0.0

    def stream() -> Iterator[FileGraph]:
        nonlocal generating
        for number in range(files):
            start = time.process_time()
            file = generated_file(number, files)
            generating += time.process_time() - start
            yield file

    spent = _cpu_ms(lambda: GraphStore(folder, "").publish("first", GraphUpdate(cast(Any, stream()))))
    return {
        "Publish a snapshot, s": spent / 1_000 - generating,
        "Peak memory while publishing, MB": _peak_megabytes(),
        "On disk, MB": sum(path.stat().st_size for path in folder.rglob("*")) / 1e6,
    }


def measure_reading(folder: Path, files: int) -> dict[str, float]:
    store = GraphStore(folder, "")
    figures = {"Open, ms": _cpu_ms(lambda: store.open("first"))}
    update = GraphUpdate([generated_file(number, files) for number in range(10)])
    figures["Publish a ten-file commit, ms"] = _cpu_ms(lambda: store.publish("second", update, store.open("first")))
    view = store.open("second")
    assert view is not None
    names = [_name(number, 1) for number in random.Random(0).sample(range(files), 200)]
    for label in ("first time", "again"):
        figures[f"Callers, median, {label}, ms"] = statistics.median(_first_page_ms(view, name) for name in names)
    for label in ("first time", "again"):
        figures[f"First page of {POPULAR_CALLERS:,} callers, {label}, ms"] = _first_page_ms(view, _name(0, 0))
    figures["Callers to depth 5, ms"] = _first_page_ms(view, names[0], 5)
    figures["Peak memory while asking, MB"] = _peak_megabytes()
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=90_000)
    whole = parser.parse_args().files
    sizes, columns = (whole // 10, whole), []
    # A process to each measurement, for a peak of memory and caches of its own.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for files in sizes:
            with tempfile.TemporaryDirectory() as folder:
                written = pool.submit(measure_writing, Path(folder), files).result()
                columns.append(written | pool.submit(measure_reading, Path(folder), files).result())
    headings = [f"{files:,} files, {files * FUNCTIONS_PER_FILE * CALLS_PER_FUNCTION:,} edges" for files in sizes]
    pairs = ((label, small, columns[1][label]) for label, small in columns[0].items())
    rows = ([label, f"{small:,.1f}", f"{large:,.1f}", f"{large / small:.1f}"] for label, small, large in pairs)
    print_table(["CPU time and size", *headings, "Ratio"], rows)


def _first_page_ms(view: GraphView, name: str, depth: int = 1) -> float:
    return _cpu_ms(
        lambda: [view.origin(u.edge) for u in uses_of(view, find_symbol(view, name), CALLING, depth, PAGE).uses[:PAGE]]
    )


def _cpu_ms(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1_000 * (time.process_time() - start)


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def _path(number: int) -> str:
    return f"drivers/group{number // 100}/unit{number}.c"


def _name(number: int, index: int) -> str:
    return f"unit{number}_handle_{index}"


def _id(number: int, index: int) -> str:
    return ids.symbol_id(_path(number), _name(number, index))


if __name__ == "__main__":
    main()
