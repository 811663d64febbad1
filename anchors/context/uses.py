"""Deciding whether a change to a definition that the anchored code uses bears on a note.

A small edit that surely alters behaviour bears on a note that points to it, by rule. Other edits mostly say the same in
other words, so they are scored: as if the note were on the definition, and by how much the anchored code leaves
unexplained.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from math import log1p, sqrt

from msgspec import convert

from ...core.code import CALLABLE_KINDS, SymbolKind
from ..code import NAME, Code, Renamings
from ..concern.assessment import Evidence, Weighed, gather
from ..concern.comparison import side_terms
from ..concern.contradictions import Finding, Proof
from ..concern.edits import Edit, Kind
from ..concern.features import Features
from ..concern.relevance import terms_of
from ..concern.terms import number_in
from ..concern.topics import topics_of
from ..concern.weights import SHIPPED, Weights
from ..concern.wording import Form
from ..model import Dependency, Reliance, Version
from ..versions import code_of
from .usage import SURE, Usage
from .use_weights import FITTED

WEIGHTS = convert(FITTED, Weights)

_PLAIN_WORDS = frozenset("true false none null nil nullptr undefined and or not is in".split())
_TYPE_EXPRESSION = re.compile(r"(?:= )?(?:\w+ \. )?(?:(?:Union|Optional|Callable|Tuple) \[|TypeVar \()")
_JUMPS = frozenset(("return", "goto"))
_LAYOUT = frozenset("()[]{},.#&*")
_RAISES = re.compile(r"raise|throw|panic|abort|bail|Err\w*|Errorf|errors")
_NEVER_FAILS = re.compile(
    r"(?i)\b(?:never|only|cannot|not|\w+n't|no|always)\b(?: \w+){0,3} (?:fail|rais|throw|panic|error|exception|succe)"
)
_AMOUNT = re.compile(
    r"(?i)\b(?:few|several|handful|couple|many|(?:short|small|larg|long|quick|slow)(?:e|er|ly)?|big|huge|tiny|brief\w*"
    r"|at (?:most|least)|up to|limit\w*|cap(?:s|ped)?|bounded|too|eventually|\w+(?:en|if|ur|x|gh|in)th|third)\b"
)
_FEW_EDITS = 3
_SMALL_BODY = 4
_POINTED_TO = "the note points to the change"


def gather_use(text: str, anchored: Version, before: Dependency, after: Dependency, renamed: Renamings) -> Evidence:
    """Measure each edit to a dependency against the note `text`, and against the use that its code makes of that."""
    usage = Usage(text, anchored, {before.name, before.via, after.name, after.via} - {""})
    old, new = code_of(before.version), code_of(after.version)
    evidence = gather(text, before.version, [(old, new)], renamed)
    if not (evidence.weighed or evidence.idle):
        return Evidence(doubt=evidence.doubt if usage.is_spoken_of else "")
    is_value, is_quoted = _is_value(before.version, old), not usage.wording.names.isdisjoint(usage.names)
    is_stated = any(_is_about_it(finding, usage) for item in evidence.weighed for finding in item.findings)
    if usage.is_printed and not (Form.LOGGING in usage.wording.forms or (is_value and (is_quoted or is_stated))):
        return Evidence()
    if _TYPE_EXPRESSION.match(" ".join(old.words[old.body_index :][:5])):
        return Evidence(doubt=_POINTED_TO if Form.TYPES in usage.wording.forms or is_quoted else "")
    weighed = [
        item._replace(
            features=_features(item, usage, is_value, bool(before.via)),
            findings=[finding for finding in item.findings if _is_about_it(finding, usage)],
        )
        for item in evidence.weighed
    ]
    edits = {item.edit for item in weighed}
    may_point = all(map(_is_decisive, edits)) and not usage.is_explained
    is_sure = len(edits) <= _FEW_EDITS and any(
        _shares_subject(item, usage) or (may_point and _points_to(item, usage, is_value)) for item in weighed
    )
    if before.reliance is Reliance.DECLARATION and (parameters := _with_new_default(edits)):
        is_sure = is_sure or Usage(text, anchored, parameters).is_spoken_of
    # A macro's `return` leaves the anchored code itself.
    if before.version.place.kind is SymbolKind.MACRO:
        is_sure = is_sure or _JUMPS.intersection(old.words) != _JUMPS.intersection(new.words)
    return Evidence(weighed, doubt=_POINTED_TO if is_sure else "")


def _with_new_default(edits: Iterable[Edit]) -> set[str]:
    """Return the parameters whose defaults the edits alter."""
    found: set[str] = set()
    for side in (edit.old for edit in edits if edit.old.indexes and _is_in_head(edit)):
        head, edited, parameter = side.statements[0], set(side.indexes), ""
        for index in head.indexes:
            word = head.word(index)
            parameter = head.word(index - 1) if word == "=" else "" if word == "," else parameter
            if parameter and index in edited:
                found.add(parameter)
    return found


def _features(item: Weighed, usage: Usage, is_value: bool, is_indirect: bool) -> Features:
    comparison, edit = item.comparison, item.edit
    before, after = (set().union(*side.values()) for side in (comparison.old_terms, comparison.new_terms))
    removed, added = side_terms(edit.old), side_terms(edit.new)
    # A word that the anchored code has too is taken to be about that code.
    cues = [(cue, usage.fit_of(cue)) for cue in comparison.cues if cue.written not in usage.own_names]
    inside = sum(max(cue.strength(before) - own, 0) for cue, own in cues)
    nowhere = sum(1 - max(cue.strength(before), own) for cue, own in cues) / max(len(cues), 1)
    measured = {
        "cues_only_in_dependency": inside,
        # Callees change all the time, so a note with no tie to one, such as a remark on history, gains nothing here.
        "cues_in_neither_share": nowhere if is_value or inside or usage.here or usage.affinity else 0,
        "cues_lost": sum(max(cue.strength(removed) - max(cue.strength(after), own), 0) for cue, own in cues),
        "cues_gained": sum(max(cue.strength(added) - max(cue.strength(before), own), 0) for cue, own in cues),
        "cues_on_its_name": usage.affinity,
        "note_on_other_constant": usage.rival_affinity,
        "note_on_other_statement": usage.is_placed_elsewhere,
        "use_is_indirect": is_indirect,
        "change_edits": len(comparison.change.edits),
        "change_statements": len(comparison.change.old),
        "edit_is_decisive": _is_decisive(edit),
        "edit_in_head": _is_in_head(edit),
        "edit_in_types": edit.kind is Kind.TYPES,
    }
    scaled = {name: sqrt(log1p(value)) for name, value in measured.items() if value > 0}
    return scaled | {"score_as_its_own_note": SHIPPED.score(item.features)}


def _is_about_it(finding: Finding, usage: Usage) -> bool:
    """Return whether what the note says was surely of the dependency, not of the code or another constant."""
    said, is_replaced = finding.contradiction.said, finding.proof >= Proof.NAME and finding.contradiction.now
    if not is_replaced or (usage.is_on_rival and said[:1].isdigit()):
        return False
    return not terms_of(said) <= usage.terms or (said[:1].isdigit() and usage.affinity >= 0.5)


def _shares_subject(item: Weighed, usage: Usage) -> bool:
    """Return whether the edit takes away or brings in the note's subject, such as locking, or a way to fail."""
    old, new = item.edit.old.words, item.edit.new.words
    if _fails(new) and not _fails(old) and _NEVER_FAILS.search(item.comparison.text):
        return True
    return not usage.topics.isdisjoint(topics_of(" ".join(old)) ^ topics_of(" ".join(new)))


def _points_to(item: Weighed, usage: Usage, is_value: bool) -> bool:
    """Return whether the note is about the edited statement or the use of its result, or about nothing else."""
    comparison, edit = item.comparison, item.edit
    first, terms = edit.statements[0], comparison.old_terms | comparison.new_terms
    near = [*edit.statements, first.parent or first, *(first.children if first.is_condition else ())]
    cues = [cue for cue in comparison.cues if max(cue.matches.values(), default=0) >= SURE > usage.fit_of(cue)]
    if any(cue.strength(terms[found]) >= SURE for cue in cues for found in near):
        return not (is_value and usage.is_on_rival and all(cue.is_exact for cue in cues))
    if cues:
        return False
    if usage.is_spoken_of and not usage.is_on_rival:
        return usage.is_read
    # Any edit to a value or a small function alters much of what it does.
    if not (is_value or sum(not found.is_signature for found in comparison.change.old) <= _SMALL_BODY):
        return False
    values = [value for value in map(number_in, edit.old.words) if value is not None]
    if usage.loose_numbers:
        return any(map(usage.may_compute, values))
    return not usage.is_placed_elsewhere or bool(values and _AMOUNT.search(comparison.text))


def _is_value(version: Version, code: Code) -> bool:
    """Return whether a definition is a value. A macro is one unless it has parameters."""
    if version.place.kind is SymbolKind.MACRO:
        return code.words[code.name_index + 1 :][:1] == [" "]
    return version.place.kind not in CALLABLE_KINDS


def _is_decisive(edit: Edit) -> bool:
    """Return whether the edit is likely to alter what the code does, and not only to say it in other words."""
    # In a value, a similar name is as likely another value: HALF_UP and HALF_EVEN.
    if edit.is_move or not (edit.kind is Kind.CODE or (edit.kind is Kind.NAMES and edit.statements[0].is_signature)):
        return False
    if not (edit.old.statements and edit.new.statements):
        return not edit.new.statements or any(found.is_exit for found in edit.new.statements)
    if edit.is_tweak or _is_in_head(edit):
        return edit.is_tweak
    if not edit.new.words or _fails(edit.old.words) != _fails(edit.new.words):
        return True
    words = [*edit.old.words, *edit.new.words]
    names = [word for word in words if NAME.fullmatch(word) and word.lower() not in _PLAIN_WORDS]
    return len(edit.old.words) == len(edit.new.words) == 1 or not (names or _LAYOUT.issuperset(words))


def _is_in_head(edit: Edit) -> bool:
    """Return whether the edit is to a signature, or to the type or modifiers of a value."""
    sides = [side for side in (edit.old, edit.new) if side.indexes]
    return bool(sides) and all(side.indexes[-1] < side.statements[0].code.body_index for side in sides)


def _fails(words: Sequence[str]) -> bool:
    return any(map(_RAISES.fullmatch, words))
