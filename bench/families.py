"""Precision and recall of the calls that cross repositories, and whether exact answers hold them all.

python -m bench.families --corpus DIR TRUTH.json... [--sample N] [--show]

DIR/FAMILY holds a family's repositories side by side, and FAMILY.json is the truth that an oracle made for that folder.
"""

from __future__ import annotations

import argparse
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from anchorline.client import Client
from anchorline.core.errors import AnchorlineError, Unavailable

from .calls import Call, Truth
from .tools import Tool, client_of, print_table, tool_on

_ATTEMPTS = 10


def measure(folder: Path, truth: Truth, sample: int, show: bool) -> list[object]:
    """Index each repository alone, on one server, and return the family's row."""
    _keep_crossing_targets(truth)
    with tool_on("anchorline", folder, in_place=True) as tool:
        tools = {git.parent.name: replace(tool, checkout=git.parent) for git in sorted(tool.checkout.glob("*/.git"))}
        for each in tools.values():
            each.run("index", ".", "--no-precise")
        calls = [call for each in tools.values() for call in _crossing_calls(each)]
        counts = _check_callers(tools, truth, calls, sample, show)
    checks = (counts[name] for name in ("asked", "exact", "lacking", "differing"))
    return [folder.name, len(tools), len(truth.wanted), truth.score(calls, show), *checks]


def _keep_crossing_targets(truth: Truth) -> None:
    """Keep only the targets in other repositories, so that any other answer that crosses is wrong.

    A call that may also end in its own repository, as one of an overridden method may, counts only for precision.
    """
    repositories = [function["path"].partition("/")[0] for function in truth.functions]
    truth.wanted = []
    for (caller, name), targets in truth.targets.items():
        own = {target for target in targets if repositories[target] == repositories[caller]}
        if targets and not own:
            truth.wanted.append((caller, name))
        targets -= own


def _crossing_calls(tool: Tool) -> Iterator[Call]:
    for row in _once_linked(client_of(tool)):
        caller, callee = f"{tool.checkout.name}/{row['caller_path']}", f"{row['callee_repo']}/{row['callee_path']}"
        yield Call(caller, row["line"], row["callee_name"], callee, row["callee_line"])


def _once_linked(client: Client) -> list[Any]:
    """Export the calls that cross. Each attempt waits a while for the link, which a busy machine makes slowly."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(Unavailable):
            return list(client.export_calls(elsewhere=True))
    return list(client.export_calls(elsewhere=True))


def _check_callers(tools: dict[str, Tool], truth: Truth, calls: list[Call], sample: int, show: bool) -> Counter[str]:
    """Ask a sample of the libraries' functions for their callers, and compare those with the truth and the export."""
    true_callers, exported = defaultdict(set), defaultdict(set)
    for caller, name in truth.wanted:
        if len(targets := truth.targets[caller, name]) == 1:
            true_callers[min(targets)].add(caller)
    for call in calls:
        exported[truth.function_at(call.callee_path, call.callee_line)].add((call.caller_path, call.line))
    clients, counts = {name: client_of(tool) for name, tool in tools.items()}, Counter[str]()
    for target in random.Random(0).sample(sorted(true_callers), min(sample or len(true_callers), len(true_callers))):
        function = truth.functions[target]
        repository, _, path = function["path"].partition("/")
        try:
            answer = clients[repository].callers(f"{path}:{function['end']}", limit=0)
        except AnchorlineError:
            continue
        if answer["symbol"]["name"] != function["name"]:
            continue
        listed = {(f"{row['repo']}/{row['path']}", row["line"]) for row in answer["elsewhere"]}
        missed = true_callers[target] - {truth.function_at(*place) for place in listed}
        faults = {"lacking": answer["exact"] and bool(missed), "differing": not exported[target] <= listed}
        counts.update(asked=1, exact=answer["exact"], **faults)
        for fault in filter(faults.get, faults) if show else ():
            print(fault, "{path}:{start} {name}".format(**function), file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("truth", nargs="+", type=Path, help="FAMILY.json")
    parser.add_argument("--corpus", type=Path, required=True, help="holds each family's folder of git checkouts")
    parser.add_argument("--sample", type=int, default=200, help="functions to ask about in each family; 0 for all")
    parser.add_argument("--show", action="store_true", help="list our errors on stderr")
    options = parser.parse_args()
    header = ["Family", "Repositories", "Calls that cross", "Precision / recall", "Answers", "Exact"]
    rows = (measure(options.corpus / path.stem, Truth(path), options.sample, options.show) for path in options.truth)
    print_table([*header, "Exact, but lacking a caller", "Lacking an exported call"], rows)


if __name__ == "__main__":
    main()
