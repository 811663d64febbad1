"""Scores `search` beside plain BM25, on the queries and labels published with MinishLab/semble.

`--labels` is that project's `benchmarks` folder. `--repositories` holds a clone under the name of each one to score.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import sqlite3
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from .tools import Tool, print_table, tool_on

# The ranking's weights were chosen on these.
TUNED_ON = ("axum", "chi", "flask", "plug", "rack", "redux")
_DEPTH = 10
_CHUNK_LINES = 40

Place = tuple[str, int, int]
Label = dict[str, Any]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=Path, required=True)
    parser.add_argument("--repositories", type=Path, required=True)
    parser.add_argument("--homes", type=Path, help="a folder that keeps the embeddings for the next run")
    parser.add_argument("names", nargs="*", help="only these repositories")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        rows = _rows(options.labels, options.repositories, (options.homes or Path(scratch)).resolve(), options.names)
        print_table(("Repository", "Language", "Queries", "Plain BM25", "Without the model", "`search`"), rows)


def ndcg(found: Sequence[Place], label: Label) -> float:
    """As that project does: each target, primary or secondary, counts once, where it is first found."""
    targets = [{"path": one} if isinstance(one, str) else one for one in label["relevant"] + label.get("secondary", [])]
    ranks = {next((rank for rank, place in enumerate(found[:_DEPTH]) if _covers(place, one)), None) for one in targets}
    gain = sum(1 / math.log2(rank + 2) for rank in ranks if rank is not None)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(min(len(targets), _DEPTH)))


def _covers(place: Place, target: Label) -> bool:
    path, first, last = place
    overlaps = first <= int(target.get("end_line") or last) and int(target.get("start_line") or first) <= last
    return overlaps and f"/{path}".endswith(f"/{target['path']}")


def _rows(labels: Path, repositories: Path, homes: Path, names: Sequence[str]) -> Iterator[Sequence[object]]:
    listed = json.loads((labels / "repos.json").read_text())
    present = [
        one for one in listed if (repositories / one["name"]).is_dir() and one["name"] in (names or one.values())
    ]
    for title, is_tuned in ("Tuned on", True), ("Held out", False):
        scores: list[tuple[float, ...]] = []
        for project in (one for one in present if (one["name"] in TUNED_ON) == is_tuned):
            name = project["name"]
            queries = json.loads((labels / f"annotations/{name}.json").read_text())
            own = _score(project, queries, repositories / name, homes / name)
            scores += own
            yield name, project["language"], len(own), *_means(own)
        if scores:
            yield f"**{title}**", "", len(scores), *(f"**{mean}**" for mean in _means(scores))


def _means(scores: Sequence[tuple[float, ...]]) -> list[str]:
    return [f"{fmean(column):.3f}" for column in zip(*scores, strict=True)]


def _score(project: Label, labels: Sequence[Label], repository: Path, home: Path) -> list[tuple[float, ...]]:
    revision, root = project["revision"], project.get("benchmark_root") or ""

    def scores(find: Callable[[str], list[Place]]) -> list[float]:
        return [ndcg(find(label["query"]), label) for label in labels]

    with tool_on("anchorline", repository, in_place=True) as tool, closing(sqlite3.connect(":memory:")) as chunks:
        _fill_chunks(chunks, tool, revision, root)
        columns = [scores(lambda query: _plain_bm25(chunks, query))]
        settings = {"HOME": str(home), "PRECISE": "false", "INCLUDE": f"/{root}/" if root else "*"}
        for model in {"EMBEDDING_MODEL": "none"}, {}:
            own = {f"ANCHORLINE_{name}": value for name, value in (settings | model).items()}
            searcher = replace(tool, environment=tool.environment | own)
            try:
                columns.append(scores(lambda query, searcher=searcher: _search(searcher, revision, query)))
            finally:
                searcher.run("stop")
    return list(zip(*columns, strict=True))


def _search(tool: Tool, revision: str, query: str) -> list[Place]:
    answer = json.loads(tool.run("search", "--at", revision, "--wait", "--json", "--", query))
    return [(result["path"], result["line"], result["end_line"]) for result in answer["results"]]


def _fill_chunks(chunks: sqlite3.Connection, tool: Tool, revision: str, root: str) -> None:
    """The baseline is SQLite's own BM25, over runs of lines with their identifiers split and stemmed."""
    chunks.execute("CREATE VIRTUAL TABLE chunks USING fts5(words, path UNINDEXED, line UNINDEXED, tokenize=porter)")
    for path in tool.git("grep", "-Ilz", "-e", "", revision, "--", root or ".").split("\0")[:-1]:
        lines = tool.git("show", path).split("\n")
        for start in range(0, len(lines), _CHUNK_LINES):
            words = " ".join(_words("\n".join(lines[start : start + _CHUNK_LINES])))
            chunks.execute("INSERT INTO chunks VALUES (?, ?, ?)", (words, path.partition(":")[2], start + 1))


def _plain_bm25(chunks: sqlite3.Connection, query: str) -> list[Place]:
    either = " OR ".join(f'"{word}"' for word in _words(query))
    rows = chunks.execute("SELECT path, line FROM chunks(?) ORDER BY rank LIMIT ?", (either, _DEPTH))
    return [(path, line, line + _CHUNK_LINES - 1) for path, line in rows]


def _words(text: str) -> list[str]:
    return re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", text)


if __name__ == "__main__":
    main()
