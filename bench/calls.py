"""Precision and recall of call edges, beside the peers. docs/benchmarks.md describes the truth files.

python -m bench.calls --corpus DIR TRUTH.json... [--precise] [--peer NAME]... [--show]
"""

from __future__ import annotations

import argparse
import json
import re
import sqlite3
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from .tools import Tool, print_table, tool_on

# Some tools count a definition from its template header or return type, a line or two early.
_SLACK_LINES = 2


class Call(NamedTuple):
    caller_path: str
    line: int
    callee_name: str
    callee_path: str
    callee_line: int


class Truth:
    def __init__(self, path: Path) -> None:
        written = json.loads(path.read_text("utf-8"))
        self.functions: list[dict[str, Any]] = written["functions"]
        self.targets = {(call["caller"], call["name"]): set(call["targets"]) for call in written["calls"]}
        self.wanted = [question for question, targets in self.targets.items() if targets]
        """The questions that count for recall."""
        self._in_file = defaultdict(list)
        for number, function in enumerate(self.functions):
            self._in_file[function["path"]].append(number)

    def score(self, calls: Iterable[Call], show: bool) -> str:
        """One answer is all that a tool offers for one caller and one name. Each target takes an equal share of it."""
        answers: dict[tuple[int, str], dict[tuple[str, int], bool]] = defaultdict(dict)
        for call in calls:
            question = self.function_at(call.caller_path, call.line), call.callee_name
            if question in self.targets:
                place = call.callee_path, call.callee_line
                named = {number for number in self._around(*place) if self.functions[number]["name"] == question[1]}
                answers[question][place] = bool(self.targets[question] & (named or self._around(*place, _SLACK_LINES)))
        missed = [question for question in self.wanted if not any(answers.get(question, {}).values())]
        if show:
            self._show("missed", missed)
            self._show("wrong", [question for question, places in answers.items() if not all(places.values())])
        precision = sum(sum(places.values()) / len(places) for places in answers.values()) / max(len(answers), 1)
        return f"{precision:.3f} / {1 - len(missed) / len(self.wanted):.3f}"

    def function_at(self, path: str, line: int) -> int:
        """The innermost one, or -1."""
        return max(self._around(path, line), key=lambda number: self.functions[number]["start"], default=-1)

    def _around(self, path: str, line: int, slack: int = 0) -> set[int]:
        functions = self.functions
        return {n for n in self._in_file[path] if functions[n]["start"] - slack <= line <= functions[n]["end"]}

    def _show(self, fault: str, questions: list[tuple[int, str]]) -> None:
        for caller, name in questions:
            print(fault, "{path}:{start} {name}".format(**self.functions[caller]), "->", name, file=sys.stderr)


def anchorline_calls(repository: Path, passes: str) -> list[Call]:
    with tool_on("anchorline", repository, in_place=True) as tool:
        tool.run("index", ".", passes)
        rows = map(json.loads, tool.run("export", "calls", "--committed").splitlines())
        return [Call(*(row[field] for field in Call._fields)) for row in rows]


def peer_calls(peer: str, repository: Path) -> Iterator[Call]:
    with tool_on(peer, repository) as tool:
        root = f"{tool.checkout}/"
        for caller, line, name, callee, callee_line in _PEERS[peer](tool):
            own_name = re.split(r"\.|::", name.removesuffix("()"))[-1]
            yield Call(
                caller.removeprefix(root), line or 0, own_name, (callee or "").removeprefix(root), callee_line or 0
            )


def _codegraph(tool: Tool) -> list[Any]:
    tool.run("init", ".")
    query = """SELECT s.file_path, e.line, t.name, t.file_path, t.start_line FROM edges e
        JOIN nodes s ON s.id = e.source JOIN nodes t ON t.id = e.target WHERE e.kind = 'calls'"""
    return _rows(tool.checkout / ".codegraph/codegraph.db", query)


def _code_review_graph(tool: Tool) -> list[Any]:
    tool.run("build", "--repo", ".")
    query = """SELECT e.file_path, e.line, t.name, t.file_path, t.line_start FROM edges e
        JOIN nodes t ON t.qualified_name = e.target_qualified WHERE e.kind = 'CALLS'"""
    return _rows(tool.checkout / ".code-review-graph/graph.db", query)


def _graphify(tool: Tool) -> list[Any]:
    def line(item: dict[str, Any]) -> int:
        return int(next(iter(re.findall(r"\d+", item.get("source_location") or "")), 0))

    tool.run("extract", ".", "--code-only", "--no-cluster")
    graph = json.loads((tool.checkout / "graphify-out/graph.json").read_text("utf-8"))
    nodes = {node["id"]: node for node in graph["nodes"]}
    return [
        (edge["source_file"], line(edge), callee["label"], callee.get("source_file"), line(callee))
        for edge in graph.get("edges") or graph["links"]
        if edge["relation"] == "calls" and (callee := nodes.get(edge["target"]))
    ]


def _rows(database: Path, query: str) -> list[Any]:
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(query).fetchall()


_PEERS: dict[str, Callable[[Tool], list[Any]]] = {
    "codegraph": _codegraph,
    "graphify": _graphify,
    "code-review-graph": _code_review_graph,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truth", nargs="+", type=Path, help="NAME.json or NAME-VERSION.json")
    parser.add_argument("--corpus", type=Path, required=True, help="holds each project as a git checkout called NAME")
    parser.add_argument("--precise", action="store_true", help="score the precise pass too")
    parser.add_argument("--peer", action="append", default=[], choices=_PEERS, help="must be on PATH")
    parser.add_argument("--show", action="store_true", help="list our errors on stderr")
    options = parser.parse_args()
    passes = {"fast pass": "--no-precise"} | ({"precise pass": "--precise"} if options.precise else {})

    def row(path: Path) -> list[str]:
        truth, repository = Truth(path), options.corpus / re.sub(r"-\d[\d.]*$", "", path.stem)
        ours = [truth.score(anchorline_calls(repository, flag), options.show) for flag in passes.values()]
        return [path.stem, *ours, *(truth.score(peer_calls(peer, repository), False) for peer in options.peer)]

    print_table(["Project", *passes, *options.peer], map(row, options.truth))


if __name__ == "__main__":
    main()
