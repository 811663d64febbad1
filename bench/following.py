"""Following and verdicts on real history, beside two baselines.

python -m bench.following --steps method-steps.jsonl --commits commits.jsonl --clones 'DIR/{owner}/{name}' [--show]
"""

from __future__ import annotations

import argparse
import json
import re
import sys
import time
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

from anchorline.anchors import versions
from anchorline.anchors.model import Place, State, Trail
from anchorline.anchors.source_files import SourceFile, Unit
from anchorline.anchors.verdicts import judge
from anchorline.core.code import CALLABLE_KINDS
from anchorline.indexer.git.objects import GitObjects
from anchorline.service.staleness import following_tasks
from anchorline.service.staleness.ancestry import Hop, hop_between

Row = dict[str, Any]
WAYS = ("Anchorline", "same path and name", "the file changed")
MEASURES = (
    "right successor",
    "right successor, hard steps",
    "flagged, code the same",
    "flagged, code differs",
    "flagged, code differs in more than names",
)
_JAVA_TOKEN = re.compile(r"""//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S)""", re.DOTALL)


class Outcome(NamedTuple):
    place: Place | None
    flagged: bool
    detail: str = ""


class Tally:
    def __init__(self, show: bool) -> None:
        self._show = show
        self._hits: Counter[tuple[str, str]] = Counter()
        self._totals: Counter[tuple[str, str]] = Counter()

    def add(self, measure: str, way: str, hit: bool, miss: str) -> None:
        """`miss` describes the case, if it is one to look into."""
        self._totals[measure, way] += 1
        self._hits[measure, way] += hit
        if self._show and way == WAYS[0] and miss:
            print(f"{measure}: {miss}", file=sys.stderr)

    def print_table(self, heading: str, measures: list[str]) -> None:
        print(f"| {heading} | Cases | {' | '.join(WAYS)} |\n|---|--:|--:|--:|--:|")
        for measure in measures:
            if total := self._totals[measure, WAYS[0]]:
                cells = (f"{self._hits[measure, way] / total:.1%} ({self._hits[measure, way]})" for way in WAYS)
                print(f"| {measure} | {total} | {' | '.join(cells)} |")
        print()


def outcomes(files: following_tasks.Files, hop: Hop, units: list[Unit]) -> Iterator[dict[str, Outcome]]:
    """Both baselines look the name up in the same file. One flags changed text, the other any change to the file."""
    captured = [versions.unit_version(unit) for unit in units]
    followed = following_tasks.follow(files, [hop], [Trail(version) for version in captured])
    after = files.at(hop.commit.id, (unit.file.path for unit in units))
    for unit, version, result in zip(units, captured, followed, strict=True):
        verdict = judge(version, result.trail)
        document = after.get(unit.file.path)
        named = document.by_qualified.get(unit.qualified, []) if document else []
        same = named[min(unit.repeat, len(named) - 1)] if named else None
        place, trail = same.place if same else None, result.trail
        evidence = [step.evidence for step in result.steps]
        detail = f"{verdict.state} at {trail.place}:{trail.version.place.line} {evidence}"
        ours = Outcome(trail.place, verdict.state not in (State.FRESH, State.MOVED), detail)
        by_name = Outcome(place, same is None or same.text != unit.text)
        by_file = Outcome(place, document is None or document.blob != unit.file.blob)
        yield dict(zip(WAYS, (ours, by_name, by_file), strict=True))


def score_step(files: following_tasks.Files, row: Row, tally: Tally) -> None:
    before = _method(files, row["parent"], row["before"])
    after = _method(files, row["commit"], row["after"])
    if before is None or after is None:
        for way in WAYS:
            tally.add(MEASURES[0], way, False, f"no definition for {row}")
        return
    hop = hop_between(files.objects, row["parent"], row["commit"])
    for way, outcome in next(outcomes(files, hop, [before])).items():
        case = f"{row['repo']} {row['commit'][:10]} {before.place}:{before.place.line} -> {after.place}:"
        case += f"{after.place.line} {row['changes']}, got {outcome.detail}"
        right, flagged = outcome.place == after.place, outcome.flagged
        tally.add(MEASURES[0], way, right, "" if right else case)
        if row["hard"]:
            tally.add(MEASURES[1], way, right, "")
        if row["code_same"]:
            tally.add(MEASURES[2], way, flagged, case if flagged else "")
            continue
        tally.add(MEASURES[3], way, flagged, "" if flagged else case)
        if not _differ_in_names_only(before, after):
            tally.add(MEASURES[4], way, flagged, "" if flagged else case)


def score_commit(files: following_tasks.Files, row: Row, tally: Tally) -> str:
    """The right place is worked out from git's own file renames and the row's list of renamed functions."""
    hop = hop_between(files.objects, row["parent"], row["commit"])
    label = f"{row['repo']} {row['commit'][:7]} ({row['kind']})"
    impure = set(row["impure_files"])
    paths = {one.old_path: one.new_path for one in hop.changes if one.old_path and not impure & {one[0], one[2]}}
    documents = files.at(row["parent"], paths).values()
    units = [unit for document in documents for unit in document.units if unit.kind in CALLABLE_KINDS]
    for unit, results in zip(units, outcomes(files, hop, units), strict=True):
        name, path = row.get("renamed", {}).get(unit.name, unit.name), paths[unit.file.path]
        for way, (place, flagged, detail) in results.items():
            right = place is not None and (place.name, place.repeat) == (name, unit.repeat) and path in ("", place.path)
            hit = right and not flagged
            tally.add(label, way, hit, "" if hit else f"{unit.place}:{unit.place.line} {detail}")
            tally.add("all", way, hit, "")
    return label


def _method(files: following_tasks.Files, commit: str, where: Row) -> Unit | None:
    document = files.at(commit, [where["path"]]).get(where["path"]) or SourceFile(where["path"], None)
    unit = document.unit_at(where["line"])
    return unit if unit and unit.name == where["name"] else None


def _differ_in_names_only(before: Unit, after: Unit) -> bool:
    """By a lexer of its own, so that the code under test does not choose which steps count."""
    old, new = ([token for token in _JAVA_TOKEN.findall(unit.text.decode()) if token] for unit in (before, after))
    return len(old) == len(new) and all(
        one == other or (one.isidentifier() and other.isidentifier()) for one, other in zip(old, new, strict=True)
    )


def _rows(path: Path | None, clones: str, only: list[str]) -> Iterator[tuple[following_tasks.Files, Row]]:
    """Rows about one file come together, so that each of its versions is parsed once."""
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path else []
    rows.sort(key=lambda row: (row["repo"], row.get("before", {}).get("path", "")))
    for repository, group in groupby(rows, itemgetter("repo")):
        owner, name = repository.split("/")
        if not only or name in only:
            files = following_tasks.Files(GitObjects(Path(clones.format(owner=owner, name=name))))
            yield from ((files, row) for row in group)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=Path, help="JSON Lines of a method before and after a commit")
    parser.add_argument("--commits", type=Path, help="JSON Lines of commits that only reformat, move or rename")
    parser.add_argument("--clones", required=True, help="where each repository is, with {owner} and {name}")
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="score these repositories only")
    parser.add_argument("--show", action="store_true", help="list the misses on stderr")
    arguments = parser.parse_args()
    tally = Tally(arguments.show)
    for files, row in _rows(arguments.steps, arguments.clones, arguments.only):
        score_step(files, row, tally)
    if arguments.steps:
        tally.print_table("Method steps", list(MEASURES))
    labels = [score_commit(*case, tally) for case in _rows(arguments.commits, arguments.clones, arguments.only)]
    if labels:
        tally.print_table("Fresh or moved, at the right place", [*labels, "all"])
    print(f"{time.process_time():.0f} CPU seconds, apart from git.")


if __name__ == "__main__":
    main()
