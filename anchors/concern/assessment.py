"""Deciding whether a change contradicts a note, affects it or is unrelated to it.

Rules come first: a value that the note states and the change replaced contradicts it, and annotations or logging do
not concern a note that does not speak of them. The other edits are scored with the fitted `weights`.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from math import exp, inf, log
from posixpath import basename
from typing import NamedTuple

from ...core import limits
from ...core.code import CALLABLE_KINDS
from ..code import Code, Renamings
from ..model import Concern, Contradiction, Version
from .comparison import Comparison
from .contradictions import Finding, Proof, find_contradictions
from .edits import Change, Edit, Kind, Side
from .features import Features, Measurer
from .weights import SHIPPED, Weights

_MOST_CONTRADICTIONS = 5
# The log odds from which each kind of finding is called a contradiction.
_PROVES = {Proof.VALUE: -inf, Proof.NAME: -1.4, Proof.WORD: 0.6, Proof.SIGN: 1.6}
_SENTENCE_END = re.compile(r"(?<=[^\s.]{2}[.!?])\s+(?=[A-Z`])|\n\s*(?:\n|[-*] )")
_FAR_LESS = 2.5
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
    edits = _telling_edits(evidence, contradictions)
    cues = {cue.written for item in evidence.weighed for cue in item.comparison.cues}
    old_lines = _lines(old, (edit.old for edit in edits), cues)
    return Assessment(concern, why, contradictions, old_lines, _lines(new, (edit.new for edit in edits), cues))


def gather(text: str, old: Version, parts: Sequence[tuple[Code, Code]], renamed: Renamings) -> Evidence:
    """Find the edits in `parts`, and measure each against each sentence of the note."""
    size = sum(len(code.words) for part in parts for code in part)
    if size > limits.ASSESSED_TOKENS:
        return Evidence(doubt=_TOO_LARGE)
    own_names = {*re.findall(r"\w+", old.place.qualified), old.place.name}
    sentences = _sentences(_without_file_name(text, old.place.path))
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
        found = [item for comparison in comparisons for item in _weigh(comparison)]
        concerned = {item.edit for item in found}
        weighed += found
        idle += (edit for edit in change.edits if edit not in concerned)
        doubt = doubt or _doubt(change, comparisons, found, old.place.kind in CALLABLE_KINDS)
    return Evidence(weighed, idle, doubt)


def _weigh(comparison: Comparison) -> Iterator[Weighed]:
    edits = [edit for edit in comparison.change.edits if not comparison.is_idle(edit)]
    if edits:
        measurer = Measurer(comparison)
        for edit in edits:
            findings = list(find_contradictions(comparison, edit))
            yield Weighed(edit, comparison, measurer.features(edit, findings), findings)


def _doubt(change: Change, comparisons: list[Comparison], weighed: list[Weighed], is_function: bool) -> str:
    """Return why no score can set this change aside, or an empty string."""
    if any(name in comparison.wording.names for comparison in comparisons for name in change.renamed):
        return "it renames something that the note names"
    if any(item.comparison.surely_concerns(item.edit) for item in weighed):
        return _TOUCHED
    # The weights were fitted on functions, so elsewhere the note must have next to nothing of what was edited.
    if not is_function and any(item.comparison.touches(item.edit) for item in weighed):
        return _TOUCHED
    if not change.edits:
        return _CANNOT_TELL
    placed = (comparison.is_placed if is_function else comparison.is_surely_placed for comparison in comparisons)
    return _CANNOT_TELL if weighed and not any(placed) else ""


def decide(evidence: Evidence, weights: Weights) -> tuple[Concern, str, tuple[Contradiction, ...]]:
    """Return the concern, the reason for it and the contradictions."""
    score = score_of(evidence, weights)
    if contradictions := _contradictions(evidence, weights, score):
        return Concern.CONTRADICTED, "", contradictions
    if evidence.doubt:
        return Concern.AFFECTED, evidence.doubt, ()
    if score >= weights.raises:
        return Concern.AFFECTED, _TOUCHED, ()
    return Concern.UNRELATED, _reason(evidence), ()


def _contradictions(evidence: Evidence, weights: Weights, score: float) -> tuple[Contradiction, ...]:
    """Return the findings that the score bears out, the plainest first."""
    ranked = sorted(evidence.weighed, key=lambda item: -weights.score(item.features))
    findings = [finding for item in ranked for finding in item.findings if score >= _PROVES[finding.proof]]
    plain = [finding for finding in findings if finding.proof is not Proof.SIGN]
    plain.sort(key=lambda finding: (-finding.proof, not finding.contradiction.now))
    distinct: dict[str, Contradiction] = {}
    for found, _ in plain or findings[:1]:
        # A quotation adds nothing to a name in it.
        if len(distinct) < _MOST_CONTRADICTIONS and distinct.keys().isdisjoint(re.findall(r"\w+", found.said)):
            distinct.setdefault(found.said, found)
    return tuple(distinct.values())


def score_of(evidence: Evidence, weights: Weights) -> float:
    """Return the log odds that the note is now false. The odds of the edits add up."""
    scores = [weights.score(item.features) for item in evidence.weighed]
    highest = max(scores, default=-inf)
    return highest + log(sum(exp(score - highest) for score in scores)) if scores else highest


def _telling_edits(evidence: Evidence, contradictions: tuple[Contradiction, ...]) -> list[Edit]:
    """Return the edits that matter most to the note, without those that matter far less than the first."""
    scores: dict[Edit, float] = {}
    for item in evidence.weighed:
        is_shown = any(finding.contradiction in contradictions for finding in item.findings)
        score = SHIPPED.score(item.features) + _FAR_LESS * (is_shown or item.comparison.surely_concerns(item.edit))
        scores[item.edit] = max(score, scores.get(item.edit, score))
    least = max(scores.values(), default=0) - _FAR_LESS
    telling = sorted((edit for edit in scores if scores[edit] >= least), key=scores.__getitem__, reverse=True)
    return telling or list(evidence.idle)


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
    is_elsewhere = placed and all(statement.is_in_other_branch(subject) for statement, subject in placed)
    return "another branch" if is_elsewhere else "other statements"


def _without_file_name(text: str, path: str) -> str:
    """Take the file's name out of the note, since the "mod" of "go.mod" says nothing of what is in the file."""
    name = basename(path)
    return re.sub(rf"(?<![\w./-])[\w./-]{{0,200}}{re.escape(name)}\b", " ", text) if "." in name else text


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
