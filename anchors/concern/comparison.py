"""A note beside a change: where its words are found before and after, and the rules that need no weights."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from functools import cached_property
from itertools import islice

from ..code import HINT
from .edits import Change, Edit, Kind, Side
from .outputs import Output
from .relevance import Relevance, cues_of, statement_terms, terms_in
from .statements import Statement
from .wording import Form, read_note

_FAILING = re.compile(r"(?i)raise|throw|panic|abort|err|fail|invalid")
_LEAST_TOUCH = 0.3
_SHORT_FUNCTION = 14
_FORM_OF_KIND = {
    Kind.ANNOTATIONS: Form.TYPES,
    Kind.LOGGING: Form.LOGGING,
    Kind.PRINTING: Form.LOGGING,
    Kind.METRICS: Form.METRICS,
    Kind.OPTION: Form.PARAMETERS,
}


class Comparison:
    """One note, or one sentence of it, and one change. `own_names` are what the note may call the code."""

    def __init__(self, text: str, change: Change, own_names: Collection[str]) -> None:
        self.text, self.wording, self.change, self.own_names = text, read_note(text), change, own_names
        self.old_terms, self.new_terms = (
            {statement: statement_terms(statement) for statement in side} for side in (change.old, change.new)
        )
        self.cues = cues_of(self.wording, set().union(*self.old_terms.values(), *self.new_terms.values()), own_names)
        self.old, self.new = Relevance(self.cues, self.old_terms), Relevance(self.cues, self.new_terms)

    @property
    def is_placed(self) -> bool:
        """Whether enough of the note's words are found in the code to say which statements it is about."""
        found = self.old.total
        return found >= 1 and (self.wording.is_english or 2 * found > len(self.cues))

    @property
    def is_surely_placed(self) -> bool:
        """Whether it has a name or number of the code, or two words of one statement. One word may be chance."""
        found = [(cue, hits) for cue, hits in zip(self.cues, self.old.hits, strict=True) if hits]
        counts = Counter(statement for _, hits in found for statement in hits)
        return self.is_placed and (any(cue.is_exact for cue, _ in found) or max(counts.values()) > 1)

    @cached_property
    def broken_quotes(self) -> list[str]:
        """The note's quotations that only the old code holds."""
        if not self.wording.quotes:
            return []
        before, after = (_squeezed("".join(code.written)) for code in (self.change.old_code, self.change.new_code))
        quotes = ((quote, _squeezed(quote).removesuffix("()")) for quote in self.wording.quotes)
        return [quote for quote, squeezed in quotes if squeezed in before and squeezed not in after]

    def subject(self, edit: Edit) -> Statement | None:
        """Return the statement that the note is most about: in the new code, unless the edit only removes."""
        return (self.new if edit.new.statements else self.old).subject

    def touches(self, edit: Edit) -> bool:
        """Return whether the note has words of the edited statements, or of the one that holds them."""
        sides = (self.old, edit.old.statements), (self.new, edit.new.statements)
        return any(
            relevance.of([*own, *islice(own[0].ancestors(), 1)]) >= _LEAST_TOUCH for relevance, own in sides if own
        )

    def is_idle(self, edit: Edit) -> bool:
        """Return whether the edit is of a harmless kind, such as logging, and the note does not speak of that."""
        if edit.kind not in _FORM_OF_KIND or _FORM_OF_KIND[edit.kind] in self.wording.forms:
            return False
        if edit.kind is Kind.LOGGING:
            is_quoted = any(quote in word for quote in self.wording.quotes for word in edit.old.words)
            return not (is_quoted or (edit.old.statements and self.change.old_outputs == {Output.LOG}))
        if edit.kind is Kind.OPTION:
            added = side_terms(edit.new) - self.old_terms[edit.old.statements[0]]
            return not any(cue.strength(added) == 1 for cue in self.cues)
        if edit.kind is not Kind.ANNOTATIONS:
            return edit.new.statements[0].output not in self.change.old_outputs
        # A first annotation only writes down what was so. One that is altered may take back what the note says.
        altered = side_terms(edit.old) ^ (side_terms(edit.new) if edit.old.words or _extends_hint(edit.new) else set())
        return not any(cue.strength(altered) for cue in self.cues)

    def surely_concerns(self, edit: Edit) -> bool:
        """Return whether the edit must be raised whatever its score.

        That is so if the note speaks of its kind, or it is the one edit to short code and may be meant. It is also so
        if it alters a value or an operator on which the note's statement depends, swaps a name in that statement, or
        adds a condition on it, a way past it or a way out of its loop.
        """
        if _FORM_OF_KIND.get(edit.kind) in self.wording.forms or self._is_lone_effect(edit):
            return True
        if edit.kind in (Kind.LOGGING, Kind.PRINTING):
            return True  # It is not idle, so that output is what the note quotes or the code is for.
        if not (edit.new.statements and (subject := self.new.subject)):
            return False
        edited = edit.new.statements[0]
        if edit.is_tweak:
            subjects = [subject, *self.new.subjects]
            return any(found.depends_on(edited, self.change.new, _defaulted(edit.new)) for found in subjects)
        if edit.is_swap and (edit.kind is Kind.CODE or edit.surely_acts):
            return edited is subject
        if not edit.old.statements and edited.is_condition and self._is_made_conditional(edited):
            return True
        adds_exit = not edit.old.statements and any(statement.is_exit for statement in edit.new.statements)
        if adds_exit and subject.is_loop and subject in edited.ancestors():
            return True
        return adds_exit and _is_bypassed(subject, edit.new, self.change)

    def _is_made_conditional(self, condition: Statement) -> bool:
        """Return whether a new condition now controls an old statement that the note is about."""
        is_plain = Form.ALWAYS in self.wording.forms or len(self.change.edits) == 1
        kept = (found for found in self.new.subjects if found in self.change.predecessors)
        return is_plain and any(condition in found.ancestors() for found in kept)

    def _is_lone_effect(self, edit: Edit) -> bool:
        """Return whether the one edit to short code alters behaviour, and the note may put that in other words."""
        if len(self.change.old) > _SHORT_FUNCTION or len(self.change.edits) > 1 or not edit.surely_acts:
            return False
        edited, subjects = edit.old.statements[0], self.old.subjects
        if self.old.of(edit.old.statements) >= _LEAST_TOUCH:
            return True
        if any(subject.depends_on(edited, self.change.old) for subject in subjects):
            return True
        is_guard = any(statement.is_exit for statement in (edited, *edited.children))
        if is_guard and not self.wording.forms.isdisjoint((Form.ABSENCE, Form.ONLY, Form.ALWAYS)):
            return True
        if Form.ALWAYS in self.wording.forms and not edit.new.statements and not edited.parent:
            return True
        is_elsewhere = subjects and not is_guard and all(map(edited.is_in_other_branch, subjects))
        return 2 * self.old.total <= len(self.cues) and not is_elsewhere


def side_terms(side: Side) -> set[str]:
    """Return the terms of the words that only this side of an edit has."""
    return terms_in(side.statements[0], side.indexes) if side.statements else set()


def _defaulted(side: Side) -> list[str]:
    """Return the name in front of the side's first word, which in a signature is the parameter with that default."""
    statement = side.statements[0]
    before = (statement.word(index) for index in statement.acting if side.indexes and index < side.indexes[0])
    return [word for word in before if word in statement.reads][-1:]


def _is_bypassed(subject: Statement, added: Side, change: Change) -> bool:
    """Return whether the added statements can leave before `subject`, with no sign of failing."""
    outer = added.statements[0].parent
    was_a_branch = outer and outer in change.predecessors and change.predecessors[outer].children
    is_on_the_way = not was_a_branch or outer in {*subject.ancestors()}
    is_later = is_on_the_way and subject.position > added.statements[-1].position
    return is_later and not _FAILING.search(" ".join(added.words))


def _extends_hint(side: Side) -> bool:
    added = set(side.indexes)
    return any(index - 1 not in added and side.statements[0].kind(index - 1) == HINT for index in added)


def _squeezed(text: str) -> str:
    return re.sub(r"""[\s"'`]""", "", text)
