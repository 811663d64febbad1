"""How many of the tests that run a function `impact` lists for it, and how much of the suite it selects.

python -m bench.impact --corpus DIR TRUTH.json... [--sample N] [--show]

bench/oracles/pytest_coverage.py and go_coverage.py record the truth. It holds each function that some test runs.
"""

from __future__ import annotations

import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from statistics import mean
from typing import Any, NamedTuple

from anchorline.client import Client

from .tools import client_of, print_table, tool_on

GUESSES = (None, 99, 1, 0)


class Outcome(NamedTuple):
    """The tests that run one function, and those that are listed for it, by their numbers in the truth."""

    function: str
    running: set[int]
    listed: list[set[int]]
    """One set for each of `GUESSES`."""


def outcomes(client: Client, truth: dict[str, Any]) -> Iterator[Outcome]:
    numbers = {(test["path"], test["name"]): number for number, test in enumerate(truth["tests"])}

    def listed(place: str, guesses: int | None) -> set[int]:
        fields = {"symbol": place, "guesses": guesses, "limit": 0, "depth": 1, "committed": True}
        rows = client.call("impact", **client.where(fields))["tests"]
        return {numbers[key] for row in rows if (key := (row["path"], row["symbol"]["qualified"])) in numbers}

    for function in truth["functions"]:
        place = f"{function['path']}:{function['line']}"
        yield Outcome(f"{place} {function['name']}", set(function["tests"]), [listed(place, most) for most in GUESSES])


def scores(running: Sequence[set[int]], listed: Sequence[set[int]], suite: int) -> list[str]:
    """Return the recall over all pairs of a function and a test, its mean by function, and the share selected."""
    found = [len(true & ours) for true, ours in zip(running, listed, strict=True)]
    by_function = mean(hits / len(true) for hits, true in zip(found, running, strict=True))
    return [f"{sum(found) / sum(map(len, running)):.1%} / {by_function:.1%}", f"{mean(map(len, listed)) / suite:.0%}"]


def row(path: Path, corpus: Path, sample: int, show: bool) -> list[object]:
    truth = json.loads(path.read_text("utf-8"))
    if 0 < sample < len(truth["functions"]):
        truth["functions"] = Random(0).sample(truth["functions"], sample)
    with tool_on("anchorline", corpus / path.stem, in_place=True) as tool:
        tool.run("index", ".", "--no-precise")
        found = list(outcomes(client_of(tool), truth))
    for outcome in found if show else ():
        if missed := outcome.running - outcome.listed[0]:
            example = "{path} {name}".format(**truth["tests"][min(missed)])
            print(f"missed {len(missed)} of {len(outcome.running)}: {outcome.function}, as {example}", file=sys.stderr)
    running, suite = [outcome.running for outcome in found], len(truth["tests"])
    return [
        *(path.stem, len(found), suite, f"{mean(map(len, running)) / suite:.0%}"),
        *(
            score
            for listed in zip(*(one.listed for one in found), strict=True)
            for score in scores(running, listed, suite)
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", nargs="+", type=Path, help="NAME.json")
    parser.add_argument("--corpus", type=Path, required=True, help="holds each project as a git checkout called NAME")
    parser.add_argument("--sample", type=int, default=0, help="ask about this many functions, drawn at random")
    parser.add_argument("--show", action="store_true", help="list the misses on stderr")
    options = parser.parse_args()
    header = ["Project", "Functions", "Tests", "Run it", "Listed", "Selected"]
    header += [title for most in GUESSES[1:] for title in (f"Listed, --guesses {most}", "Selected")]
    print_table(header, (row(path, options.corpus, options.sample, options.show) for path in options.truth))


if __name__ == "__main__":
    main()
