"""How often `callers` says "exact", and how often such an answer lacks a caller that the truth knows.

python -m bench.exact --corpus DIR TRUTH.json... [--sample N] [--precise] [--show]
"""

from __future__ import annotations

import argparse
import json
import random
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from anchorline.core.errors import AnchorlineError

from .tools import client_of, print_table, tool_on

Json = dict[str, Any]


def score(truth: Json, callers: Callable[[str], Any], sample: int, show: bool) -> Counter[str]:
    """Ask about a sample of the functions that are called. Count the answers, the exact ones and the wrong ones."""
    functions, callers_of = truth["functions"], defaultdict(list)
    for call in truth["calls"]:
        # With several targets, the truth only says what the name can mean there.
        if len(call["targets"]) == 1:
            callers_of[call["targets"][0]].append(functions[call["caller"]])
    counts: Counter[str] = Counter()
    for target in random.Random(0).sample(sorted(callers_of), min(sample or len(callers_of), len(callers_of))):
        function = functions[target]
        try:
            answer = callers("{path}:{end}".format(**function))
        except AnchorlineError:
            continue
        if answer["symbol"]["name"] != function["name"]:
            continue
        missed = [caller for caller in callers_of[target] if not _holds_any(caller, answer["callers"])]
        counts.update(asked=1, exact=answer["exact"], wrong=answer["exact"] and bool(missed))
        if show and answer["exact"] and missed:
            print(_place(function), "is also called in", _place(missed[0]), file=sys.stderr)
    return counts


def _holds_any(function: Json, rows: list[Json]) -> bool:
    return any(row["path"] == function["path"] and function["start"] <= row["line"] <= function["end"] for row in rows)


def _place(function: Json) -> str:
    return "{path}:{start} {name}".format(**function)


def _row(name: str, counts: Counter[str]) -> list[object]:
    share = f"{counts['exact'] / max(counts['asked'], 1):.0%}"
    return [name, counts["asked"], counts["exact"], share, counts["wrong"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", nargs="+", type=Path, help="NAME.json or NAME-VERSION.json")
    parser.add_argument("--corpus", type=Path, required=True, help="holds each project as a git checkout called NAME")
    parser.add_argument("--sample", type=int, default=400, help="functions to ask about in each project; 0 for all")
    parser.add_argument("--precise", action="store_true", help="run the precise pass first")
    parser.add_argument("--show", action="store_true", help="list the wrong answers on stderr")
    options = parser.parse_args()

    def measure(path: Path) -> Counter[str]:
        with tool_on("anchorline", options.corpus / re.sub(r"-\d[\d.]*$", "", path.stem), in_place=True) as tool:
            tool.run("index", ".", "--precise" if options.precise else "--no-precise")
            client, truth = client_of(tool), json.loads(path.read_text("utf-8"))
            return score(truth, lambda symbol: client.callers(symbol, limit=0), options.sample, options.show)

    def rows() -> Iterator[list[object]]:
        total: Counter[str] = Counter()
        for path in options.truth:
            total += (counts := measure(path))
            yield _row(path.stem, counts)
        yield _row("All", total)

    print_table(["Project", "Answers", "Exact", "Share", "Exact, but lacking a caller"], rows())


if __name__ == "__main__":
    main()
