"""How well a change's concern for a note is judged, on real edits. Each project is scored by a fit that left it out.

python -m bench.verdicts note-steps.jsonl bench/data/note_steps.jsonl --clones 'DIR/{owner}/{name}' [--show] [--refit]
"""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from anchorline.anchors import versions
from anchorline.anchors.code import STRING, Code, same_code
from anchorline.anchors.concern import weights as shipped
from anchorline.anchors.concern.assessment import Evidence, decide, gather, score_of
from anchorline.anchors.concern.weights import Weights
from anchorline.anchors.model import Concern, Version
from anchorline.anchors.similarity import is_term, similarity
from anchorline.anchors.source_files import SourceFile

RAISED = 0.982
"""The share of false notes that the threshold raises in cross-validation. It leaves a margin over the promised 97%."""
_FALSE_WEIGHT = 4
"""How many true notes a false one counts for, so that the fit cares most about the false notes that score low."""
_NEVER_LOWER = ("cues_", "claim_")
"""The features that are signs of concern. A weight below zero on one of them could only be chance."""
_PENALTY = 100
_FOLDS = 5
_STEPS = 12


class Case(NamedTuple):
    data: str
    project: str
    text: str
    is_false: bool
    evidence: Evidence | None
    """None if the code is the same but for its formatting."""
    names_lost_token: bool


def versions_of(step: dict[str, Any], clones: str) -> tuple[Version, Version] | None:
    """Return the step's function before and after its commit."""
    owner, name = step["repo"].split("/")
    git = ["git", "-C", clones.format(owner=owner, name=name), "show"]
    contents = (subprocess.check_output([*git, f"{step['commit']}{parent}:{step['path']}"]) for parent in ("^", ""))
    before, after = (SourceFile(step["path"], content) for content in contents)
    old = before.unit_at(step["line"])
    namesakes = old and (
        after.by_qualified.get(old.qualified) or [unit for unit in after.units if unit.name == old.name]
    )
    if not (old and namesakes):
        return None
    overloads = {unit.text for unit in before.by_qualified[old.qualified] if unit is not old}
    new = max(namesakes, key=lambda unit: (unit.text not in overloads, similarity(old.profile, unit.profile)))
    return versions.unit_version(old), versions.unit_version(new)


def cases_of(data: str, step: dict[str, Any], old: Version, new: Version) -> Iterator[Case]:
    codes = versions.code_of(old), versions.code_of(new)
    for note in step["notes"]:
        evidence = None if same_code(*codes) else gather(note["text"], old, [codes], ())
        yield Case(
            data, step["repo"], note["text"], not note["holds"], evidence, _names_lost_token(note["text"], *codes)
        )


def _names_lost_token(text: str, old: Code, new: Code) -> bool:
    pairs = zip(old.words, old.written, strict=True)
    lost = {
        word.rpartition(STRING)[2] if STRING in word else written
        for word, written in pairs
        if written not in new.written
    }
    tokens = (token for token in lost if token[:1].isdigit() or (len(token) > 2 and is_term(token)))
    return any(re.search(rf"(?<!\w){re.escape(token)}(?!\w)", text) for token in tokens)


class Fitter:
    """The features of all cases as one matrix, with a row for each edit."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self._cases = [case for case in cases if case.evidence and case.evidence.weighed]
        rows = [[item.features for item in case.evidence.weighed] for case in self._cases if case.evidence]
        self._names = sorted({name for group in rows for row in group for name in row})
        self._values = np.array(
            [[1, *(row.get(name, 0) for name in self._names)] for group in rows for row in group], float
        )
        self._case_of = np.repeat(np.arange(len(rows)), [len(group) for group in rows])
        self._starts = np.searchsorted(self._case_of, np.arange(len(rows)))
        self._is_false = np.array([case.is_false for case in self._cases])
        self._projects = np.array([case.project for case in self._cases])

    def fit(self, projects: Sequence[str], raised: float = RAISED) -> Weights:
        """Fit the weights on `projects`, and choose the threshold by cross-validation among them."""
        used = np.isin(self._projects, projects)
        vector = self._solve(used)
        scores = np.zeros(len(self._cases))
        for fold in range(min(_FOLDS, len(projects))):
            left_out = np.isin(self._projects, projects[fold::_FOLDS])
            scores[left_out] = self._pool(self._solve(used & ~left_out))[0][left_out]
        in_doubt = np.array([bool(case.evidence and case.evidence.doubt) for case in self._cases])
        raises = float(np.quantile(np.where(in_doubt, 99, scores)[used & self._is_false], 1 - raised))
        bias, *rest = (round(float(weight), 3) for weight in vector)
        ranked = sorted(zip(self._names, rest, strict=True), key=lambda pair: -pair[1])
        return Weights(round(raises, 3), bias, dict(ranked))

    def _pool(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each case's log odds, and each edit's share in them."""
        odds = np.exp(self._values @ vector)
        totals = np.add.reduceat(odds, self._starts)
        return np.log(totals), odds / totals[self._case_of]

    def _solve(self, used: np.ndarray) -> np.ndarray:
        """Minimise the log loss with a ridge penalty, by Gauss-Newton steps."""
        penalty = _PENALTY * np.maximum(self._values[used[self._case_of]].std(axis=0), 0.25) ** 2
        penalty[0] = 0
        is_false, counts = self._is_false[used], np.where(self._is_false[used], _FALSE_WEIGHT, 1)
        lowest = np.array([0 if name.startswith(_NEVER_LOWER) else -np.inf for name in ("bias", *self._names)])
        vector = np.zeros(len(penalty))
        for _ in range(_STEPS):
            scores, shares = self._pool(vector)
            slopes = np.add.reduceat(self._values * shares[:, None], self._starts)[used]
            chances = 1 / (1 + np.exp(-scores[used]))
            gradient = slopes.T @ (counts * (chances - is_false)) + penalty * vector
            curvature = (slopes.T * (counts * chances * (1 - chances))) @ slopes + np.diag(penalty)
            free = (vector > lowest) | (gradient < 0)
            vector[free] -= 0.7 * np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
            vector = np.maximum(vector, lowest)
        vector[0] -= np.log(_FALSE_WEIGHT)
        return vector


def judged_by(case: Case, weights: Weights) -> Concern:
    return decide(case.evidence, weights)[0] if case.evidence else Concern.UNRELATED


def by_lost_token(case: Case) -> Concern:
    return Concern.CONTRADICTED if case.evidence and case.names_lost_token else any_change(case)


def any_change(case: Case) -> Concern:
    return Concern.AFFECTED if case.evidence else Concern.UNRELATED


def print_row(way: str, cases: Sequence[Any], concern_of: Callable[[Any], Concern]) -> None:
    """Print the figures of one way to judge `cases`, each of which has `is_false`."""
    false, true = ([concern_of(case) for case in cases if case.is_false is wanted] for wanted in (True, False))
    right, wrong = false.count(Concern.CONTRADICTED), true.count(Concern.CONTRADICTED)
    shares = [1 - false.count(Concern.UNRELATED) / len(false), true.count(Concern.UNRELATED) / len(true)]
    shares += [right / (right + wrong), right / len(false)] if right else []
    print(f"| {way} | " + " | ".join([f"{share:.1%}" for share in shares] + [""] * (4 - len(shares))) + " |")


def write_weights(weights: Weights, path: Path, command: str) -> None:
    """Write the weights as a module, since the package that uses them reads no files."""
    numbers = re.sub(r"(?<=[\d}])\n(?= *})", ",\n", json.dumps(msgspec.to_builtins(weights), indent=4))
    heading = f"The numbers that `python -m {command} --refit` fitted. Do not edit them by hand."
    path.write_text(f'"""{heading}"""\n\nFITTED = {numbers}\n')


def report(cases: list[Case], show: bool, refit: bool) -> None:
    fitter, projects = Fitter(cases), sorted({case.project for case in cases})
    fits = {project: fitter.fit([other for other in projects if other != project]) for project in projects}
    for data in dict.fromkeys(case.data for case in cases):
        chosen = [case for case in cases if case.data == data]
        print(f"\n{data}: {len(chosen)} notes, {sum(case.is_false for case in chosen)} false\n")
        print(
            "| | False notes raised | True notes set aside | `contradicted` is right | It finds |\n"
            "|---|---|---|---|---|"
        )
        print_row("Anchorline, the project left out", chosen, lambda case: judged_by(case, fits[case.project]))
        print_row("Anchorline, the shipped weights", chosen, lambda case: judged_by(case, shipped.SHIPPED))
        print_row("The note has a token that the edit removed", chosen, by_lost_token)
        print_row("Any change is raised", chosen, any_change)
    for case in cases if show else ():
        concern = judged_by(case, fits[case.project])
        if case.evidence and concern is (Concern.UNRELATED if case.is_false else Concern.CONTRADICTED):
            print(f"{concern} {score_of(case.evidence, fits[case.project]):.1f} {case.project}: {case.text}")
    if refit:
        write_weights(fitter.fit(projects), Path(shipped.__file__).with_name("fitted.py"), "bench.verdicts")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", nargs="+", type=Path, help="files of steps with labelled notes")
    parser.add_argument("--clones", required=True, help="where a project's clone is, with {owner} and {name}")
    parser.add_argument("--show", action="store_true", help="list the notes that were judged wrongly")
    parser.add_argument("--refit", action="store_true", help="fit the shipped weights on all of the data")
    options = parser.parse_args()
    cases: list[Case] = []
    seconds = 0.0
    for path in options.data:
        for step in map(json.loads, path.read_text().splitlines()):
            if pair := versions_of(step, options.clones):
                started = time.process_time()
                cases += cases_of(path.name, step, *pair)
                seconds += time.process_time() - started
            else:
                print(f"No function at {step['repo']} {step['commit']} {step['path']}:{step['line']}", file=sys.stderr)
    print(f"{seconds / len(cases) * 1000:.1f} ms of CPU for a note")
    report(cases, options.show, options.refit)


if __name__ == "__main__":
    main()
