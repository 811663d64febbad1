"""How well a change to a constant or a callee is judged, on real edits that leave the note's own function as it was.

python -m bench.context bench/data/context_steps.jsonl --clones 'DIR/{owner}/{name}' [--keep DIR] [--show] [--refit]
"""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from anchorline.anchors.code import same_code
from anchorline.anchors.concern.assessment import Evidence, decide
from anchorline.anchors.concern.weights import Weights
from anchorline.anchors.context import use_weights, uses
from anchorline.anchors.context.bearing import weigh
from anchorline.anchors.context.dependencies import (
    Leads,
    Pair,
    is_beside_the_point,
    key_of,
    pair_dependencies,
    take_dependencies,
)
from anchorline.anchors.model import Concern, Dependency, Reliance, Target, Version
from anchorline.anchors.source_files import SourceFile, Unit
from anchorline.anchors.versions import code_of, unit_version
from anchorline.core.code import CALLABLE_KINDS
from anchorline.core.settings import Settings
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.requests import Where
from anchorline.service.staleness.context.leads import LeadFinder

from .tools import Tool, print_table
from .verdicts import Case, Fitter, print_row, write_weights

RAISED = 0.945
"""The share of false notes that the threshold raises in cross-validation."""


class Step(NamedTuple):
    """A function with its notes, and those of its dependencies that a commit changed."""

    project: str
    notes: list[dict[str, Any]]
    anchored: Version
    vouched: list[Dependency]
    pairs: list[Pair]


def read_steps(path: Path, clones: str, keep: Path | None) -> list[Step]:
    kept = keep and keep / f"{path.stem}.json"
    if kept and kept.exists():
        return msgspec.json.decode(kept.read_bytes(), type=list[Step])
    rows = [json.loads(row) for row in path.read_text().splitlines()]
    steps = [step for _, group in groupby(rows, itemgetter("repo")) for step in _replay(list(group), clones)]
    if kept:
        kept.parent.mkdir(parents=True, exist_ok=True)
        kept.write_bytes(msgspec.json.encode(steps))
    return steps


def _replay(rows: list[dict[str, Any]], clones: str) -> Iterator[Step]:
    """Index one project's steps, each file in a folder of its own. The labels judge only what is in that file."""
    owner, name = rows[0]["repo"].split("/")
    git = ["git", "-C", clones.format(owner=owner, name=name), "show"]
    before, after = (
        [
            SourceFile(f"step{n}/{row['path']}", subprocess.check_output([*git, f"{row['commit']}{up}:{row['path']}"]))
            for n, row in enumerate(rows)
        ]
        for up in ("^", "")
    )
    with _finder_for(before) as old_finder, _finder_for(after) as new_finder:
        for row, old_file, new_file in zip(rows, before, after, strict=True):
            unit = old_file.unit_at(row["line"])
            assert unit is not None, row
            successor = new_file.by_qualified[unit.qualified][0]
            _, old = _take(old_finder, unit, [])
            leads, new = _take(new_finder, successor, old)
            unlinked = {key_of(lead.target) for lead in leads.definitions if not lead.is_linked}
            pairs = list(pair_dependencies(old, new, unlinked, unit_version(successor), None, ()))
            yield Step(row["repo"], row["notes"], unit_version(successor), old, pairs)


@contextmanager
def _finder_for(files: list[SourceFile]) -> Iterator[LeadFinder]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Tool("", Path(scratch, "project"), {})
        for file in files:
            (project.checkout / file.path).parent.mkdir(parents=True)
            (project.checkout / file.path).write_bytes(file.source or b"")
        for command in ("init", "add .", "commit --message Steps"):
            project.git(*command.split())
        settings = {"HOME": f"{scratch}/home", "PRECISE": "false", "EMBEDDING_MODEL": "none"}
        with closing(Home(Settings({f"ANCHORLINE_{key}": value for key, value in settings.items()}))) as home:
            yield LeadFinder(RequestContext(home).revision(Where(checkout=str(project.checkout))).graph)


def _take(finder: LeadFinder, unit: Unit, vouched: list[Dependency]) -> tuple[Leads, list[Dependency]]:
    leads = finder.leads(Target.of(unit.place), vouched)
    leads = leads._replace(definitions=[lead for lead in leads.definitions if lead.target.path == unit.file.path])
    return leads, take_dependencies(leads, lambda _: unit.file, vouched)


class Note(NamedTuple):
    """A labelled note, with all that is known of it before any weights are applied."""

    step: Step
    text: str
    is_false: bool
    scored: list[Evidence]
    """The evidence of each changed definition."""
    ruled: list[Concern]
    """The verdicts on the other dependencies, which need no weights."""

    def judged_by(self, weights: Weights) -> Concern:
        found = [*self.ruled, *(decide(evidence, weights)[0] for evidence in self.scored)]
        return min(found, key=list(Concern).index, default=Concern.UNRELATED)

    def by_any_change(self) -> Concern:
        return Concern.AFFECTED if self.scored or self.ruled else Concern.UNRELATED

    def as_case(self) -> Case:
        weighed = [item for evidence in self.scored for item in evidence.weighed]
        doubt = max((evidence.doubt for evidence in self.scored), default="")
        return Case("", self.step.project, self.text, self.is_false, Evidence(weighed, doubt=doubt), False)


def notes_of(step: Step) -> Iterator[Note]:
    for labelled in step.notes:
        note = Note(step, labelled["text"], not labelled["holds"], [], [])
        for old, new in step.pairs:
            if is_beside_the_point(note.text, step.anchored.place, (old, new), step.vouched):
                continue
            if old and new and old.reliance is Reliance.USE:
                if not same_code(code_of(old.version), code_of(new.version)):
                    note.scored.append(uses.gather_use(note.text, step.anchored, old, new, ()))
            elif change := weigh(note.text, step.anchored, old, new, ()):
                note.ruled.append(change.concern)
        yield note


def report(notes: list[Note], show: bool, refit: bool) -> None:
    fitter, projects = Fitter([note.as_case() for note in notes]), sorted({note.step.project for note in notes})
    fits = {project: fitter.fit([other for other in projects if other != project], RAISED) for project in projects}
    ways: dict[str, Callable[[Note], Concern]] = {
        "Anchorline, the project left out": lambda note: note.judged_by(fits[note.step.project]),
        "Anchorline, the shipped weights": lambda note: note.judged_by(uses.WEIGHTS),
        "Any change to a dependency is raised": Note.by_any_change,
        "None is raised": lambda _: Concern.UNRELATED,
    }
    for title, chosen in ("All", notes), ("A value changed", [note for note in notes if _has_value(note.step)]):
        false = [note for note in chosen if note.is_false]
        unseen = sum(note.by_any_change() is Concern.UNRELATED for note in false)
        print(f"\n{title}: {len(chosen)} notes, {len(false)} false, {unseen} of those with no change found\n")
        header = ["", "False notes raised", "True notes left fresh", "`contradicted` is right", "It finds"]
        print_table(header, [])
        for way, judge in ways.items():
            print_row(way, chosen, judge)
    for note in notes if show else ():
        concern = note.judged_by(fits[note.step.project])
        if concern is (Concern.UNRELATED if note.is_false else Concern.CONTRADICTED):
            print(f"{concern} {note.step.project} {note.step.anchored.place.name}: {note.text}")
    if refit:
        write_weights(fitter.fit(projects, RAISED), Path(use_weights.__file__), "bench.context")


def _has_value(step: Step) -> bool:
    used = (old for old, _ in step.pairs if old and old.reliance is Reliance.USE)
    return any(old.version.place.kind not in CALLABLE_KINDS for old in used)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path, help="files of steps with labelled notes")
    parser.add_argument("--clones", required=True, help="where a project's clone is, with {owner} and {name}")
    parser.add_argument("--keep", type=Path, help="a folder that keeps each file's changed dependencies between runs")
    parser.add_argument("--show", action="store_true", help="list the notes that were judged wrongly")
    parser.add_argument("--refit", action="store_true", help="fit the shipped weights on all of the data")
    options = parser.parse_args()
    steps = [step for path in options.data for step in read_steps(path, options.clones, options.keep)]
    report([note for step in steps for note in notes_of(step)], options.show, options.refit)


if __name__ == "__main__":
    main()
