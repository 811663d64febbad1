"""Deciding whether a change contradicts a note, affects it or is unrelated to it.

Rules come first: a value that the note states and the change replaced contradicts it, and annotations and logging do
not concern a note that does not speak of them. The other edits are scored with the fitted `weights`.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from math import exp, inf, log
from posixpath import basename
from typing import NamedTuple

from ...core import limits
from ..code import Code, Renamings
from ..model import Concern, Contradiction, Shape, Version
from .contradictions import Finding, Proof, find_contradictions
from .edits import Change, Edit, Kind, Side
from .features import Comparison, Features
from .statements import Statement
from .weights import SHIPPED, Weights

_MOST_CONTRADICTIONS = 5
_SENTENCE_END = re.compile(r"(?<=[^\s.]{2}[.!?])\s+(?=[A-Z`])|\n\s*(?:\n|[-*] )")
_SHORTEST_SENTENCE = 25
_CANNOT_TELL = "cannot tell what the note depends on"
_TOUCHED = "it may touch what the note speaks of"
_TOO_LARGE = "too much to compare"


class Assessment(NamedTuple):
    concern: Concern
    why: str = ""
    contradictions: tuple[Contradiction, ...] = ()
    old_lines: Sequence[int] = ()
    """The changed lines of the old file that matter most to the note, the most telling first."""
    new_lines: Sequence[int] = ()


class Weighed(NamedTuple):
    """An edit beside one sentence of a note."""

    edit: Edit
    comparison: Comparison
    features: Features
    findings: list[Finding]


class Evidence(NamedTuple):
    """All that is known of a note and a change before any weights are applied."""

    weighed: Sequence[Weighed] = ()
    idle: Sequence[Edit] = ()
    """The edits that a rule has set aside."""
    doubt: str = ""
    """Why the change must be raised whatever its score, if it must."""


def assess(text: str, old: Version, new: Version, parts: Sequence[tuple[Code, Code]], renamed: Renamings) -> Assessment:
    """Return how much the change from `old` to `new` concerns the note `text`. `parts` are the pieces that differ."""
    evidence = gather(text, old, parts, renamed)
    concern, why, contradictions = decide(evidence, SHIPPED)
    ranked = sorted(evidence.weighed, key=lambda item: (not item.findings, -SHIPPED.score(item.features)))
    edits = list(dict.fromkeys([*(item.edit for item in ranked), *evidence.idle]))
    # Edits that matter far less than the first would only crowd it.
    if concern is not Concern.UNRELATED and ranked:
        least = SHIPPED.score(ranked[0].features) - 2
        edits = [item.edit for item in ranked if item.findings or SHIPPED.score(item.features) >= least]
    cues = {cue.written for item in ranked[:1] for cue in item.comparison.cues}
    old_lines = _lines(old, (edit.old for edit in edits), cues)
    return Assessment(concern, why, contradictions, old_lines, _lines(new, (edit.new for edit in edits), cues))


def gather(text: str, old: Version, parts: Sequence[tuple[Code, Code]], renamed: Renamings) -> Evidence:
    """Find the edits in `parts`, and measure each against each sentence of the note."""
    size = sum(len(code.words) for part in parts for code in part)
    if size > limits.ASSESSED_TOKENS:
        return Evidence(doubt=_TOO_LARGE)
    own_names = {*re.findall(r"\w+", old.place.qualified), old.place.name}
    # The note's name for the file says nothing of what is in it.
    text = (
        re.sub(rf"[\w./-]{{0,200}}{re.escape(basename(old.place.path))}\b", " ", text)
        if "." in basename(old.place.path)
        else text
    )
    sentences = _sentences(text)
    weighed: list[Weighed] = []
    idle: list[Edit] = []
    doubt = "" if parts else _CANNOT_TELL
    work = 0
    for before, after in parts:
        change = Change(before, after, renamed)
        work += (len(change.edits) + 1) * (size + len(text)) * len(sentences)
        if work > limits.ASSESSED_WORK:
            return Evidence(weighed, doubt=_TOO_LARGE)
        comparisons = [Comparison(sentence, change, own_names) for sentence in sentences]
        found = []
        for edit in change.edits:
            concerned = [comparison for comparison in comparisons if not comparison.is_idle(edit)]
            idle += [edit] * (not concerned)
            found += [
                Weighed(edit, comparison, comparison.features(edit), list(find_contradictions(comparison, edit)))
                for comparison in concerned
            ]
        weighed += found
        doubt = doubt or _doubt(change, comparisons, found, old.place.shape)
    return Evidence(weighed, idle, doubt)


def _doubt(change: Change, comparisons: list[Comparison], weighed: list[Weighed], shape: Shape) -> str:
    """Return why no score can set this change aside, or an empty string."""
    if any(name in comparison.wording.names for comparison in comparisons for name in change.renamed):
        return "it renames something that the note names"
    if any(item.comparison.surely_concerns(item.edit) for item in weighed):
        return _TOUCHED
    if not change.edits:
        return _CANNOT_TELL
    if weighed and not any(comparison.is_placed for comparison in comparisons):
        return _CANNOT_TELL
    return ""


def decide(evidence: Evidence, weights: Weights) -> tuple[Concern, str, tuple[Contradiction, ...]]:
    """Return the concern, the reason for it and the contradictions."""
    score = score_of(evidence, weights)
    needed = {Proof.VALUE: -inf, Proof.NAME: weights.name_proves, Proof.WORD: weights.word_proves}
    findings = [finding for item in evidence.weighed for finding in item.findings if score >= needed[finding.proof]]
    if findings:
        distinct: dict[str, Contradiction] = {}
        for found, _ in sorted(findings, key=lambda finding: (-finding.proof, not finding.contradiction.now)):
            if not any(said in found.said for said in distinct if not said[:1].isdigit()):
                distinct.setdefault(found.said, found)
        return Concern.CONTRADICTED, "", tuple(distinct.values())[:_MOST_CONTRADICTIONS]
    if evidence.doubt:
        return Concern.AFFECTED, evidence.doubt, ()
    if score >= weights.raises:
        return Concern.AFFECTED, _TOUCHED, ()
    return Concern.UNRELATED, _reason(evidence), ()


def score_of(evidence: Evidence, weights: Weights) -> float:
    """Return the log odds that the note is now false. The odds of the edits add up."""
    scores = [weights.score(item.features) for item in evidence.weighed]
    highest = max(scores, default=-inf)
    return highest + log(sum(exp(score - highest) for score in scores)) if scores else highest


def _reason(evidence: Evidence) -> str:
    """Say what the change consists of, given that it is unrelated."""
    kinds = {edit.kind for edit in (*evidence.idle, *(item.edit for item in evidence.weighed))}
    if Kind.CODE not in kinds:
        return "only " + " and ".join(kind for kind in Kind if kind in kinds)
    placed = [
        (statement, subject)
        for item in evidence.weighed
        if item.edit.kind is Kind.CODE and (subject := item.comparison.subject(item.edit))
        for statement in (item.edit.new.statements or item.edit.old.statements)[:1]
    ]
    if any(statement is subject for statement, subject in placed):
        return "another part of the statement"
    if not all(statement.code.kinds for statement, _ in placed):
        return "other lines"
    is_elsewhere = placed and all(_in_other_branch(statement, subject) for statement, subject in placed)
    return "another branch" if is_elsewhere else "other statements"


def _in_other_branch(statement: Statement, subject: Statement) -> bool:
    """Return whether each of the two is under a condition that the other is not under."""
    first, second = ({outer for outer in (own, *own.ancestors()) if outer.is_condition} for own in (statement, subject))
    return bool(first - second and second - first)


def _sentences(text: str) -> list[str]:
    """Split a note into sentences, joining a short one to the one before it."""
    found: list[str] = []
    for sentence in _SENTENCE_END.split(text):
        if found and min(len(sentence), len(found[-1])) < _SHORTEST_SENTENCE:
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found


def _lines(version: Version, sides: Iterable[Side], said: set[str]) -> list[int]:
    """Return the file's lines that hold the sides' words. In each, lines with words of the note come first."""
    breaks = [found.start() for found in re.finditer(b"\n", version.source.encode(errors="replace"))]
    before = len(version.before.encode(errors="replace"))
    lines: list[int] = []
    for side in sides:
        if side.statements and (code := side.statements[0].code).starts:
            indexes = sorted(
                side.indexes or side.statements[0].indexes[:1], key=lambda at: code.written[at] not in said
            )
            offset = before if code.kinds else 0
            lines += (version.place.start_line + bisect_right(breaks, code.starts[at] - offset - 1) for at in indexes)
    return list(dict.fromkeys(lines))
