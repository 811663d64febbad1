"""Deciding whether a change to a definition that the anchored code uses bears on a note.

Values seldom change, and a note may put their effect in any words, so a changed value bears on a note unless that is
plainly about something else. Functions are reworked all the time, so there the note must point to the change.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ..core import limits
from ..core.code import CALLABLE_KINDS, SymbolKind
from .code import NAME, Code, Renamings
from .concern.assessment import assess
from .concern.comparison import Comparison
from .concern.contradictions import Proof, find_contradictions
from .concern.edits import Change, Edit, Kind, Side
from .concern.relevance import Cue, statement_terms, terms_in, terms_of
from .concern.statements import Statement
from .concern.terms import VALUE, value_of
from .concern.wording import Form
from .members import points_to
from .model import Concern, Contradiction, Dependency, Reliance, Version
from .topics import topics_of
from .usage import SURE, Usage, topics_in
from .versions import code_of, unit_of

_PLAIN_WORDS = frozenset("true false none null nil nullptr undefined and or not is in".split())
_TYPE_WORDS = frozenset(("Union", "Optional", "Callable", "Tuple", "TypeVar"))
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
_SMALL_BODY = 2


class Bearing(NamedTuple):
    """Whether a change bears on a note, and what shows it."""

    bears: bool
    contradictions: tuple[Contradiction, ...] = ()
    old_lines: Sequence[int] = ()
    new_lines: Sequence[int] = ()


def weigh_definition(
    text: str, anchored: Version, before: Dependency | None, after: Dependency | None, renamed: Renamings
) -> Bearing:
    """Return whether the change to a constant, callee, declaration or member bears on the note `text`."""
    sides = [side for side in (before, after) if side]
    reliance = sides[0].reliance
    if reliance is Reliance.MEMBER:
        units = [unit_of(side.version) if side else None for side in (before, after)]
        if any(units) and not points_to(text, anchored.place.name, units[0], units[1]):
            return Bearing(False)
    usage = Usage(text, anchored, {name for side in sides for name in (side.name, side.via) if name})
    if before is None or after is None:
        return Bearing(reliance is Reliance.MEMBER or (reliance is Reliance.USE and usage.is_spoken_of))
    old, new = code_of(before.version), code_of(after.version)
    if len(old.words) + len(new.words) > limits.ASSESSED_TOKENS:
        return Bearing(reliance is not Reliance.USE or usage.is_spoken_of)
    if reliance is Reliance.MEMBER:
        found = assess(text, before.version, after.version, [(old, new)], renamed)
        return Bearing(found.concern is not Concern.UNRELATED, found.contradictions, found.old_lines, found.new_lines)
    change = Change(old, new, renamed)
    if len(change.edits) * (len(old.words) + len(new.words)) > limits.ASSESSED_WORK:
        return Bearing(reliance is not Reliance.USE or usage.is_spoken_of)
    weighed = _Weighing(usage, Comparison(text, change, usage.own_names))
    if reliance is Reliance.DECLARATION:
        bears = weighed.rests_on_declaration()
    else:
        bears = weighed.rests_on_value() if _is_value(before.version, old) else weighed.rests_on_callee()
    if not bears:
        return Bearing(False)
    found = assess(text, before.version, after.version, [(old, new)], renamed)
    return Bearing(True, weighed.contradictions, found.old_lines, found.new_lines)


class _Weighing:
    """A note, beside a change to a definition and beside the use that the note's code makes of that."""

    def __init__(self, usage: Usage, comparison: Comparison) -> None:
        self._usage, self._comparison, self._forms = usage, comparison, usage.wording.forms
        self._change = change = comparison.change
        self._terms = {found: statement_terms(found) for found in (*change.old, *change.new)}
        self._old_terms, self._new_terms = self._terms_of(change.old), self._terms_of(change.new)
        # A word that the anchored code has too is taken to be about that code.
        self._cues = [cue for cue in comparison.cues if _fit(cue) >= SURE and _fit(cue) > usage.fit_of(cue)]
        self._edits = [edit for edit in change.edits if not self._is_idle(edit)]
        self._touching = [edit for edit in self._edits if self._is_touched(edit)]

    @cached_property
    def contradictions(self) -> tuple[Contradiction, ...]:
        """The values and names that the note states, and that have given way to others."""
        findings = (found for edit in self._change.edits for found in find_contradictions(self._comparison, edit))
        sure = [found for found, proof in findings if proof is Proof.VALUE or (proof is Proof.NAME and found.now)]
        # What the anchored code has itself is still there, unless the note says whose value it is.
        lost = (found for found in sure if not terms_of(found.said) <= self._usage.terms or self._is_its_number(found))
        return tuple({found.said: found for found in lost}.values())

    def rests_on_declaration(self) -> bool:
        return bool(self.contradictions or self._touching) or any(
            any(found.word(index - 1) == "=" for found in edit.old.statements for index in edit.old.indexes)
            and re.search(r"(?i)default|omit|optional|unless|not (?:given|passed|specified)", self._comparison.text)
            for edit in self._edits
        )

    def rests_on_value(self) -> bool:
        """Return whether the note depends on a constant, macro or field that has changed."""
        usage, edits = self._usage, self._edits
        is_near = any(map(self._is_near, edits))
        if not edits or self._is_about_a_rival:
            return False
        if self._is_type_alias:
            return Form.TYPES in self._forms or not usage.wording.names.isdisjoint(usage.names)
        if self._touching or self.contradictions:
            return True
        if usage.is_printed:
            return Form.LOGGING in self._forms
        if self._cues and len(self._change.old) > _SMALL_BODY:
            # The note is about some entries of a table. That others came or went matters if it claims to know all.
            is_listed = not self._forms.isdisjoint((Form.ONLY, Form.ABSENCE, Form.LIST))
            return is_near or (is_listed and not all(edit.old.words and edit.new.words for edit in edits))
        if all(map(_is_in_head, edits)):
            return False
        if is_near or usage.is_named or usage.affinity >= 0.5:
            return True
        if not any(map(_is_decisive, edits)):
            return False
        if usage.is_spoken_of:
            return True
        lost = (value_of(word.lstrip("-")) for edit in edits for word in edit.old.words)
        values = [value for value in lost if value is not None]
        if usage.loose_numbers:
            return any(map(usage.may_compute, values)) or bool(values and not (usage.rivals or usage.elsewhere))
        return not usage.is_placed_elsewhere or bool(values and _AMOUNT.search(self._comparison.text))

    def rests_on_callee(self) -> bool:
        """Return whether the note depends on what has changed in a function."""
        usage = self._usage
        wordy = (Kind.MESSAGES, Kind.ASSERTIONS, Kind.NAMES)
        edits = [edit for edit in self._edits if edit.kind not in wordy or edit in self._touching]
        if not edits or (usage.is_printed and Form.LOGGING not in self._forms):
            return False
        if self._is_about_a_rival and not self.contradictions:
            return False
        if _NEVER_FAILS.search(self._comparison.text) and _count_failures(edits) > 0:
            return True
        inside = sum(map(_fit, self._cues))
        if not usage.is_spoken_of and usage.elsewhere >= SURE and usage.elsewhere > inside:
            return False
        if self.contradictions:
            return True
        # All that a small function does is in its result.
        is_small = sum(not found.is_signature for found in self._change.old) <= _SMALL_BODY
        is_unplaced = not (usage.here or usage.is_placed_elsewhere or usage.loose_numbers or usage.wording.names)
        if is_small and is_unplaced and usage.is_read and not all(map(_is_in_head, edits)):
            return True
        if len(edits) > _FEW_EDITS or not all(map(_is_decisive, edits)):
            return self._is_lost_in_rework()
        if self._touching or any(map(self._is_near, edits)):
            return True
        if not usage.is_spoken_of:
            return False
        if usage.is_named and Form.FAILURE in self._forms and _count_failures(edits):
            return True
        if is_small:
            return usage.is_read
        around = [found for edit in edits for outer in edit.statements for found in (outer, *outer.children)]
        terms = self._terms_of(around)
        is_said = usage.is_named and any(cue.strength(terms) >= SURE for cue in self._comparison.cues)
        return usage.is_read and (is_said or (not self._cues and any(found.is_exit for found in around)))

    def _is_lost_in_rework(self) -> bool:
        """Return whether a reworked function lost or gained what the note says. One chance word does not show it."""
        usage = self._usage
        cues = {cue.written: cue for edit in self._touching for cue in self._touched_cues(edit)}.values()
        sure = [cue for cue in cues if _fit(cue) == 1 and not usage.fit_of(cue)]
        lost = [cue for cue in sure if cue.strength(self._old_terms) == 1 or cue.is_denied]
        before, after = (topics_in(side) for side in (self._change.old, self._change.new))
        topics = usage.topics & (before ^ after) - usage.code_topics
        return any(cue.is_exact for cue in sure) or len(lost) >= (1 if usage.is_spoken_of else 2) or bool(topics)

    def _is_idle(self, edit: Edit) -> bool:
        if edit.kind is Kind.TYPES:
            return Form.TYPES not in self._forms and not self._is_touched(edit)
        return self._comparison.is_idle(edit)

    def _is_touched(self, edit: Edit) -> bool:
        """Return whether the edit takes out or puts in something that the note speaks of."""
        before, after = (topics_of(" ".join(side.words)) for side in (edit.old, edit.new))
        return bool(self._touched_cues(edit) or self._usage.topics & (before ^ after))

    def _touched_cues(self, edit: Edit) -> list[Cue]:
        removed, added = _changed_terms(edit.old), _changed_terms(edit.new)
        return [
            cue
            for cue in self._cues
            if cue.strength(removed) >= SURE > cue.strength(self._new_terms)
            or cue.strength(added) >= SURE > cue.strength(self._old_terms)
        ]

    def _is_near(self, edit: Edit) -> bool:
        """Return whether the note speaks of the edited statement, or of the one that controls it or that it does."""
        first = edit.statements[0]
        terms = self._terms_of([*edit.statements, first.parent or first, *(first.children * first.is_condition)])
        return any(cue.strength(terms) >= SURE for cue in self._cues)

    @property
    def _is_about_a_rival(self) -> bool:
        """Whether the note speaks of another constant, and has nothing of this definition but a number."""
        usage, terms = self._usage, self._terms_of(found for edit in self._edits for found in edit.statements)
        is_inside = any(cue.strength(terms) >= SURE and not _is_number(cue) for cue in self._cues)
        return usage.rival_affinity >= 0.5 and not (usage.affinity or usage.is_named or is_inside)

    @property
    def _is_type_alias(self) -> bool:
        code = self._change.old_code
        return not _TYPE_WORDS.isdisjoint(code.words[code.body_index :][:3])

    def _is_its_number(self, found: Contradiction) -> bool:
        return found.said[:1].isdigit() and self._usage.affinity >= 0.5

    def _terms_of(self, statements: Iterable[Statement]) -> set[str]:
        return set().union(*(self._terms[found] for found in statements))


def _fit(cue: Cue) -> float:
    return max(cue.matches.values(), default=0)


def _is_number(cue: Cue) -> bool:
    return any(term.startswith(VALUE) for term in cue.matches)


def _is_value(version: Version, code: Code) -> bool:
    """Return whether a definition is a value. A macro is one unless it has parameters."""
    if version.place.kind is SymbolKind.MACRO:
        return code.words[code.name_index + 1 :][:1] == [" "]
    return version.place.kind not in CALLABLE_KINDS


def _changed_terms(side: Side) -> set[str]:
    return terms_in(side.statements[0], side.indexes) if side.statements else set()


def _is_decisive(edit: Edit) -> bool:
    """Return whether the edit is likely to alter what the code does, and not only to say it in other words."""
    if edit.is_move:
        return False
    if not (edit.old.statements and edit.new.statements):
        return not edit.new.statements or any(found.is_exit for found in edit.new.statements)
    if not edit.new.words or _count_failures([edit]):
        return not _is_in_head(edit)
    words = [*edit.old.words, *edit.new.words]
    names = [word for word in words if NAME.fullmatch(word) and word.lower() not in _PLAIN_WORDS]
    is_swap = len(edit.old.words) == len(edit.new.words) == 1 and not _is_in_head(edit)
    return is_swap or not (names or _LAYOUT.issuperset(words))


def _is_in_head(edit: Edit) -> bool:
    """Return whether the edit is to a signature, or to the type or modifiers of a value."""
    sides = [side for side in (edit.old, edit.new) if side.indexes]
    return bool(sides) and all(side.indexes[-1] < side.statements[0].code.body_index for side in sides)


def _count_failures(edits: Sequence[Edit]) -> int:
    """Return how many more ways to fail the edits put in than they take out."""
    sides = ((edit.new.words, edit.old.words) for edit in edits)
    return sum(any(map(_RAISES.fullmatch, new)) - any(map(_RAISES.fullmatch, old)) for new, old in sides)
