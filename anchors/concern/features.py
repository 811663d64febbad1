"""What is measured of a note and one edit, to weigh whether the edit could make the note false."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from math import log1p

from ..code import STRING
from .edits import Change, Edit, Kind, Side
from .relevance import Relevance, cues_of, statement_terms, terms_in
from .statements import Statement
from .wording import Form, read_note

Features = dict[str, float]

_LOGIC = frozenset("&& || and or not ! == != === !== < > <= >= is in".split())


class Comparison:
    """A note beside a change."""

    def __init__(self, text: str, change: Change, own_names: Collection[str]) -> None:
        self.text, self.wording, self.change = text, read_note(text), change
        old_terms, new_terms = ({s: statement_terms(s) for s in side} for side in (change.old, change.new))
        vocabulary = set().union(*old_terms.values(), *new_terms.values())
        self.cues = cues_of(self.wording, vocabulary, own_names)
        self.old, self.new = Relevance(self.cues, old_terms), Relevance(self.cues, new_terms)
        self.edited = {statement for edit in change.edits for statement in edit.statements}
        self._common = self._of_note()

    def features(self, edit: Edit) -> Features:
        return self._common | self._of_words(edit) | self._of_place(edit) | self._of_edit(edit)

    @property
    def is_placed(self) -> bool:
        """Whether enough of the note's words are found in the code to say which statements it is about."""
        found = self.old.total
        return found >= 1 and (self.wording.is_english or 2 * found > len(self.cues))

    def _speaks_of(self, kind: Kind) -> bool:
        return {Kind.LOGGING: Form.LOGGING, Kind.ANNOTATIONS: Form.TYPES}.get(kind) in self.wording.forms

    def surely_concerns(self, edit: Edit) -> bool:
        """Return whether the note speaks of the edit's kind, or of a loop that the edit gives another way out."""
        if self._speaks_of(edit.kind):
            return True
        if edit.old.statements or not any(statement.is_exit for statement in edit.new.statements):
            return False
        subject = self.subject(edit)
        return bool(subject and subject.is_loop and subject in edit.new.statements[0].ancestors())

    def is_idle(self, edit: Edit) -> bool:
        """Return whether the edit is only to annotations or logging, and the note does not speak of those."""
        if edit.kind not in (Kind.ANNOTATIONS, Kind.LOGGING):
            return False
        if self._speaks_of(edit.kind):
            return False
        if edit.kind is Kind.LOGGING:
            return not any(quote in word for quote in self.wording.quotes for word in edit.old.words)
        removed = _terms(edit.old) - _terms(edit.new)
        return not any(cue.strength(removed) for cue in self.cues)

    def subject(self, edit: Edit) -> Statement | None:
        """Return the statement that the note is most about, in the code that holds the edit's statements."""
        shares = (self.new if edit.new.statements else self.old).shares
        return max(shares, key=shares.__getitem__, default=None)

    def _of_note(self) -> Features:
        cues, old, change = self.cues, self.old, self.change
        found: Features = {f"says_{form}": form in self.wording.forms for form in Form}
        touched = [s for s in change.old if s in self.edited]
        found["unmatched_share"] = 1 - old.total / max(len(cues), 1)
        found["matched"] = log1p(old.total)
        found["cues"] = log1p(len(cues))
        found["exact_cues"] = log1p(sum(cue.is_exact for cue in cues))
        found["denied_unmatched"] = log1p(
            sum(cue.is_denied and best < 1 for cue, best in zip(cues, old.best, strict=True))
        )
        found["statements"] = log1p(len(change.old))
        found["edits"] = log1p(len(change.edits))
        found["edited_share"] = len(touched) / max(len(change.old), 1)
        found["note_on_edited"] = old.of(touched) / (old.total + 0.5)
        found["note_elsewhere"] = log1p(old.total - old.of(touched) + 1e-9)
        found["all_gone"] = log1p(sum(max(a - b, 0) for a, b in zip(old.best, self.new.best, strict=True)))
        found["all_new"] = log1p(sum(max(b - a, 0) for a, b in zip(old.best, self.new.best, strict=True)))
        found["broken_quote"] = bool(self.broken_quotes)
        found["all_removed"] = log1p(sum(len(e.old.indexes) for e in change.edits))
        found["all_added"] = log1p(sum(len(e.new.indexes) for e in change.edits))
        return found

    @cached_property
    def broken_quotes(self) -> list[str]:
        """Return the note's quotations that only the old code holds."""
        if not self.wording.quotes:
            return []
        before, after = (_squeezed("".join(code.written)) for code in (self.change.old_code, self.change.new_code))
        quotes = ((quote, _squeezed(quote).removesuffix("()")) for quote in self.wording.quotes)
        return [quote for quote, squeezed in quotes if squeezed in before and squeezed not in after]

    def _of_words(self, edit: Edit) -> Features:
        """Measure the note's words against those that the edit takes out and puts in."""
        removed, added = _terms(edit.old), _terms(edit.new)
        sums = dict.fromkeys(
            "gone_exact gone_word removed_exact removed_word removed_any new_word new_denied "
            "added_word added_denied added_any kept_exact".split(),
            0.0,
        )
        for number, cue in enumerate(self.cues):
            if not cue.matches:
                continue
            out, into = cue.strength(removed), cue.strength(added)
            before, after = self.old.best[number], self.new.best[number]
            kind = "exact" if cue.is_exact else "word"
            if out > into:
                sums[f"gone_{kind}"] += max(out - after, 0)
                sums[f"removed_{kind}"] += (out - into) / len(self.old.hits[number] or [0])
                sums["removed_any"] += out - into
            if into > out:
                kind = "denied" if cue.is_denied else "word"
                sums[f"new_{kind}"] += max(into - before, 0)
                sums[f"added_{kind}"] += (into - out) / len(self.new.hits[number] or [0])
                sums["added_any"] += into - out
            if cue.is_exact and any(s in self.old.hits[number] for s in edit.old.statements):
                sums["kept_exact"] += 1 / len(self.old.hits[number])
        return {name: log1p(value) for name, value in sums.items()}

    def _of_place(self, edit: Edit) -> Features:
        """Measure how much the note is about the edited statements, and about those tied to them."""
        found: Features = {}
        sides = (edit.old, self.old, self.change.old), (edit.new, self.new, self.change.new)
        for side, relevance, statements in sides:
            if not side.statements:
                continue
            own, first, last = set(side.statements), side.statements[0], side.statements[-1]
            named = set(side.words)
            sets = set().union(*(s.sets & named if s.is_signature else s.sets for s in own))
            reads = set().union(*(s.reads for s in own))
            later, earlier = statements[last.position + 1 :], statements[: first.position]
            users = [s for s in later if s.reads & sets]
            passed_on = set().union(*(s.sets for s in users))
            exits = any(s.is_exit for s in own) or any(s.is_exit for s in first.descendants)
            siblings = first.parent.descendants if first.parent else []
            tied = {
                "own": own,
                "around": list(first.ancestors())[:2],
                "inside": [s for s in first.descendants if s not in own],
                "block": [s for s in siblings if s not in own],
                "users": users,
                "far_users": [s for s in later if s.reads & passed_on and not s.reads & sets],
                "sources": [s for s in earlier if s.sets & reads and not s.is_signature],
                "previous": earlier[-1:],
                "next": later[:1],
                "later": later,
                "cut_off": later if exits else [],
            }
            measured = {}
            for name, group in tied.items():
                weight = relevance.of(group)
                measured[f"{name}_weight"] = log1p(weight)
                measured[f"{name}_share"] = weight / (relevance.total + 0.5)
            measured["own_rank"] = max(relevance.shares.get(s, 0) for s in own) / (relevance.most + 0.1)
            measured["own_cover"] = sum(max(h.get(s, 0) for s in own) for h in relevance.hits) / (relevance.total + 0.5)
            close = own.union(tied["around"], tied["inside"], users)
            measured["tied_cover"] = sum(
                max((v for s, v in h.items() if s in close), default=0) for h in relevance.hits
            ) / (relevance.total + 0.5)
            measured["clause_share"] = max(
                (sum(c.get(s, 0) for s in own) / (sum(c.values()) + 0.5) for c in relevance.by_clause.values()),
                default=0,
            )
            measured["nearness"] = sum(
                w / (1 + max(first.position - s.position, s.position - last.position, 0))
                for s, w in relevance.shares.items()
            ) / (relevance.total + 0.5)
            measured["depth"] = log1p(len(list(first.ancestors())))
            found = {name: max(value, found.get(name, 0)) for name, value in measured.items()}
        return found

    def _of_edit(self, edit: Edit) -> Features:
        old, new, forms = edit.old, edit.new, self.wording.forms
        statements = edit.statements
        first = statements[0]
        found: Features = {f"is_{kind.name.lower()}": edit.kind is kind for kind in Kind if kind is not Kind.CODE}
        old_calls, new_calls = (_calls(side.statements) for side in (old, new))
        words = old.words + new.words
        found |= {
            "is_addition": not old.statements,
            "is_removal": not new.statements,
            "is_move": edit.is_move,
            "only_inserts": bool(old.statements) and not old.indexes and bool(new.indexes),
            "only_deletes": bool(new.statements) and not new.indexes and bool(old.indexes),
            "in_signature": first.is_signature,
            "in_condition": first.is_condition,
            "in_loop_head": first.is_loop,
            "in_handler": first.is_handler,
            "in_exit": first.is_exit,
            "adds_exit": not old.statements and any(s.is_exit for s in statements),
            "adds_branch": not old.statements and first.is_condition,
            "changes_logic": not _LOGIC.isdisjoint(set(old.words) ^ set(new.words)),
            "changes_value": bool(old.statements and new.statements)
            and any(w[:1].isdigit() or w[:1] == STRING or w.lower() in ("true", "false") for w in words),
            "adds_call": bool(new_calls - self.change.old_words.keys()),
            "drops_call": bool(old_calls - self.change.new_words.keys()),
            "removed_size": log1p(len(old.indexes)),
            "added_size": log1p(len(new.indexes)),
            "novel_words": log1p(len(set(new.words) - self.change.old_words.keys())),
            "lost_words": log1p(len(set(old.words) - self.change.new_words.keys())),
            "statement_size": log1p(len(first.indexes)),
        }
        grows = len(new.indexes) > len(old.indexes) and edit.kind is Kind.CODE
        found["grows"] = grows
        for form in (Form.ONLY, Form.ALWAYS, Form.ABSENCE, Form.UNCHANGED, Form.LIST):
            found[f"{form}_and_grows"] = grows and form in forms
        found["order_and_move"] = edit.is_move and Form.ORDER in forms
        found["result_and_exit"] = Form.RESULT in forms and any(s.is_exit for s in statements)
        found["failure_and_exit"] = Form.FAILURE in forms and any(s.is_exit for s in statements)
        found["signature_and_signature"] = Form.SIGNATURE in forms and first.is_signature
        found["condition_and_condition"] = Form.CONDITION in forms and first.is_condition
        found["always_and_branch"] = Form.ALWAYS in forms and first.is_condition and grows
        return found


def _terms(side: Side) -> set[str]:
    return terms_in(side.statements[0], side.indexes) if side.statements else set()


def _calls(statements: Iterable[Statement]) -> set[str]:
    return set().union(*(statement.calls for statement in statements))


def _squeezed(text: str) -> str:
    return re.sub(r"""[\s"'`]""", "", text)
