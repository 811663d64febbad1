"""Deciding whether a change to a definition that the anchored code uses bears on a note."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from ..core.code import CALLABLE_KINDS, SymbolKind
from .code import NAME, STRING, Code, Renamings
from .concern.edits import Change, Edit, Kind, Side
from .concern.relevance import Cue, Relevance, computed_values, cues_of, statement_terms, terms_in
from .concern.statements import Statement, statements_of
from .concern.terms import VALUE, stems_of, value_of, value_term
from .concern.wording import Form, read_note
from .model import Contradiction, Dependency, Role, Version
from .topics import topics_of
from .versions import code_of

# The parts of a name that say nothing of what it stands for.
_FILLERS = frozenset(stems_of("max min default num get set is has to of the do new self this value err"))
_CONSTANT_NAME = re.compile(r"[A-Z][A-Z\d_]+|k[A-Z]\w+")
_PLAIN_WORDS = frozenset("true false none null nil nullptr undefined and or not is in min max any all".split())
_SIGNS = frozenset("()[]{},.#&*")
_PRINTS = re.compile(r"(?:\w+\.){0,2}(?:[ef]?[Pp]rint(?:f|ln)?|puts|echo)\b|(?:std :: )?c(?:out|err|log) ")
_RAISES = re.compile(r"raise|throw|panic|abort|bail|Err\w*|\w*Errorf?|errors")
_NEVER_FAILS = re.compile(
    r"(?i)\b(?:never|only|cannot|can't|not|\w+n't|no|always)\b(?: \w+){0,3} (?:fail|rais|throw|panic|error|exception|succe)"
)
_SURE = 0.7
"""The least strength at which a word of the note is taken to name something in the code."""
_FLOW_STEPS = 2
_FEW_EDITS = 3
_SMALL_BODY = 2
_LONGEST_SHOWN = 60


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
    change = Change(*(code_of(side.version) if side else Code() for side in (before, after)), renamed)
    use = _Use(text, anchored, {name for side in sides for name in (side.name, side.via) if name}, change)
    edits = [edit for edit in change.edits if not use.is_idle(edit)]
    if not edits:
        return Bearing(False)
    touching = [edit for edit in edits if use.is_touched_by(edit)]
    if sides[0].role is Role.DECLARATION:
        bears = bool(touching) or any(use.is_near(edit) for edit in edits if "=" in edit.statements[0].words)
    elif not (before and after):
        bears = use.is_named or (use.is_spoken_of if before else use.is_touched_by_new_member(edits))
    elif _is_value(before.version, change.old_code):
        bears = use.rests_on_value(edits, touching)
    else:
        bears = use.rests_on_callee(edits, touching, sides[0].role is Role.MEMBER)
    shown = touching or edits
    return Bearing(
        bears,
        use.contradictions(touching) if bears and before and after else (),
        _lines(before, (edit.old for edit in shown)),
        _lines(after, (edit.new for edit in shown)),
    )


def weigh_replacement(text: str, anchored: Version, name: str) -> Bearing:
    """Return whether it bears on the note that `name`, which the anchored code uses, means something unknown."""
    use = _Use(text, anchored, {name}, Change(Code(), Code(), ()))
    return Bearing(use.is_named or use.is_spoken_of)


class _Use:
    """A note, beside the statements of the anchored code that use a definition and the change to that definition."""

    def __init__(self, text: str, anchored: Version, names: Collection[str], change: Change) -> None:
        self._text, self._wording, self._names, self._change = text, read_note(text), names, change
        own_names = NAME.findall(anchored.place.qualified)
        self._subject = _FILLERS.union(stems_of(anchored.place.qualified))
        self._statements = statements_of(code_of(anchored))
        self._sites = [found for found in self._statements if not set(names).isdisjoint(found.words)]
        outer, old, new = ({s: statement_terms(s) for s in side} for side in (self._statements, change.old, change.new))
        self._outer_terms: set[str] = set().union(*outer.values())
        self._old_terms: set[str] = set().union(*old.values())
        self._new_terms: set[str] = set().union(*new.values())
        cues = cues_of(self._wording, self._outer_terms | self._old_terms | self._new_terms, own_names)
        self._cues, self._outer = cues, Relevance(cues, outer)
        # What the anchored code has itself, and the name of the definition, is not looked for inside the definition.
        name_stems = set(stems_of(" ".join(names)))
        inside = self._old_terms | self._new_terms
        known = self._outer_terms | name_stems
        self._inner_cues = [cue for cue in cues if cue.strength(inside) > cue.strength(known)]
        self._inner = Relevance(self._inner_cues, old | new)
        self._terms = old | new
        self._name_stems = name_stems
        self._topics = topics_of(re.sub(rf"^\W*{re.escape(anchored.place.name)}\b", "", text))

    # What the note says of the use

    @cached_property
    def is_named(self) -> bool:
        """Whether the note has the definition's name, in any form."""
        stems = {stem for cue in self._cues for stem in stems_of(cue.written)}
        wanted = [set(stems_of(name)) - _FILLERS for name in self._names]
        return not self._wording.names.isdisjoint(self._names) or any(parts and parts <= stems for parts in wanted)

    def _affinity(self, name: str) -> float:
        """Return how much the note speaks of what `name` stands for, from 0 to 1."""
        stems = set(stems_of(name)) - self._subject or set(stems_of(name)) - _FILLERS
        shared = sum(max((cue.matches.get(stem, 0) for cue in self._cues), default=0) for stem in stems)
        topical = _SURE if self._topics & topics_of(name) else 0
        return 1 if name in self._wording.names else max(shared / max(len(stems), 1), topical)

    @cached_property
    def _own_affinity(self) -> float:
        """The affinity of the definition's names, and of the keywords and fields that it is passed as."""
        pairs = (zip(site.words, site.words[1:], site.words[2:], strict=False) for site in self._sites)
        keys = [key for found in pairs for key, sign, word in found if sign in ("=", ":") and word in self._names]
        return max(map(self._affinity, [*self._names, *keys]))

    @cached_property
    def _rival_affinity(self) -> float:
        """The highest affinity of another constant in the anchored code."""
        others = {word for found in self._statements for word in found.words if _CONSTANT_NAME.fullmatch(word)}
        return max(map(self._affinity, others.difference(self._names)), default=0)

    @cached_property
    def _flow(self) -> set[Statement]:
        """The statements that use the definition, those that they control, and those that their results reach."""
        reached = set(self._sites)
        for _ in range(_FLOW_STEPS):
            setting = [found for found in reached if found.sets and not (found.callee or found.is_signature)]
            names = set().union(*(found.sets for found in setting))
            first = min((found.position for found in setting), default=0)
            reached.update(found for found in self._statements[first:] if names & found.reads and not found.is_logging)
        return reached.union(*(site.children for site in self._sites))

    @cached_property
    def is_spoken_of(self) -> bool:
        """Whether the note is about the statements that use the definition, at least as much as about any other."""
        direct = self._outer.of(self._sites) + self._outer.of(self._flow.difference(self._sites)) / 2
        return direct >= max(self._elsewhere, 0.5)

    @cached_property
    def _elsewhere(self) -> float:
        """How much the note is about any one statement that has nothing to do with the definition."""
        others = (found for found in self._outer.shares if not (found in self._flow or found.is_signature))
        return max((self._outer.shares[found] for found in others), default=0)

    @cached_property
    def _is_printed(self) -> bool:
        """Whether every use only prints something, or decides whether to."""
        uses = [found for site in self._sites for found in (site.children if site.is_condition else [site])]
        return bool(uses) and all(
            found.is_logging or _PRINTS.match(found.callee or " ".join(found.words)) for found in uses
        )

    @cached_property
    def _loose_values(self) -> list[float]:
        """The numbers in the note that the anchored code does not hold, so that they come from what it uses."""
        exact = (found for found in self._wording.quantities if found.written.lower() not in ("one", "once", "zero"))
        loose = (found for found in exact if self._outer_terms.isdisjoint(map(value_term, found.values)))
        return [value for found in loose for value in found.values]

    # What the note says of the change

    def is_idle(self, edit: Edit) -> bool:
        forms = self._wording.forms
        if edit.kind in (Kind.ANNOTATIONS, Kind.TYPES):
            return Form.TYPES not in forms and not self.is_touched_by(edit)
        return edit.kind is Kind.NAMES or (edit.kind is Kind.LOGGING and Form.LOGGING not in forms)

    def is_touched_by(self, edit: Edit) -> bool:
        """Return whether the edit takes out or puts in something that the note speaks of."""
        return bool(self._touched_cues(edit) or self._touched_topics(edit) or self._stated(edit))

    def _touched_cues(self, edit: Edit) -> list[Cue]:
        removed, added = _terms(edit.old), _terms(edit.new)
        return [
            cue
            for cue in self._inner_cues
            if cue.strength(removed) >= _SURE > cue.strength(self._new_terms)
            or cue.strength(added) >= _SURE > cue.strength(self._old_terms)
        ]

    def _touched_topics(self, edit: Edit) -> frozenset[str]:
        before, after = (topics_of(" ".join(side.words)) for side in (edit.old, edit.new))
        return self._topics & (before ^ after)

    def is_near(self, edit: Edit) -> bool:
        """Return whether the note speaks of the edited statement, or of the one that controls it or that it does."""
        first = edit.statements[0]
        around = {*edit.statements, first.parent or first, *(first.children if first.is_condition else ())}
        hits = (hits.get(statement, 0) for hits in self._inner.hits for statement in around)
        return max(hits, default=0) >= _SURE

    def is_touched_by_new_member(self, edits: Sequence[Edit]) -> bool:
        denied = [cue for cue in self._cues if cue.is_denied]
        return any(cue.strength(set(stems_of(" ".join(self._names)))) >= _SURE for cue in denied)

    def rests_on_value(self, edits: Sequence[Edit], touching: Sequence[Edit]) -> bool:
        """Return whether the note depends on a constant, macro or field that has changed."""
        own, rival = self._own_affinity, self._rival_affinity
        if rival >= 0.5 and not own and not any(map(self.is_near, edits)):
            return False
        if touching:
            return True
        if self._is_printed:
            return Form.LOGGING in self._wording.forms
        if self._inner.total and len(self._change.old) > _SMALL_BODY:
            # The note is about some entries of a table. Others matter only if it claims to list them all.
            is_listed = not self._wording.forms.isdisjoint((Form.ONLY, Form.ABSENCE, Form.LIST))
            return any(self.is_near(edit) or (is_listed and not (edit.old.words and edit.new.words)) for edit in edits)
        if all(_is_in_head(edit) for edit in edits):
            return False
        if own >= 0.5 or any(map(self.is_near, edits)):
            return True
        if not any(map(_is_decisive, edits)):
            return False
        is_number = any(word[:1].isdigit() for edit in edits for word in edit.old.words)
        if self.is_spoken_of or own > rival or (is_number and self._loose_values and not self._has_rival_constant):
            return True
        # If none of the note's words is in the code, nothing shows that it is about another part.
        return self._outer.total < 0.5 and all(found in self._flow or found.is_signature for found in self._statements)

    @property
    def _has_rival_constant(self) -> bool:
        return self._outer.most >= 1 or any(
            _CONSTANT_NAME.fullmatch(word) and word not in self._names
            for found in self._statements
            if self._outer.shares.get(found)
            for word in found.words
        )

    def rests_on_callee(self, edits: Sequence[Edit], touching: Sequence[Edit], is_member: bool) -> bool:
        """Return whether the note depends on what has changed in a function."""
        if self._is_printed and Form.LOGGING not in self._wording.forms:
            return False
        is_about = is_member or self.is_named or self.is_spoken_of or self._own_affinity >= 0.5
        edits = [edit for edit in edits if edit.kind not in (Kind.MESSAGES, Kind.ASSERTIONS) or edit in touching]
        if self._fails_anew(edits) and _NEVER_FAILS.search(self._text):
            return True
        if not (is_about or self._inner.total >= self._elsewhere):
            return False
        if len(edits) > _FEW_EDITS or not all(map(_is_decisive, edits)):
            return self._is_lost_in(touching, is_member or self.is_named)
        if touching or any(map(self.is_near, edits)):
            return True
        if is_member and not self.is_named:
            return False
        # What a small function does is all in its result. In a larger one, the note may be about another statement.
        is_small = sum(not found.is_signature for found in self._change.old) <= _SMALL_BODY
        if is_small or self.is_named:
            cues = [cue for cue in self._cues if not cue.strength(self._name_stems)]
            terms = set().union(*(self._terms[found] for edit in edits for found in edit.statements))
            if is_about and any(cue.strength(terms) >= _SURE for cue in cues):
                return True
        is_read = is_member or not all(site.callee and not site.is_exit for site in self._sites)
        is_result = any(found.is_exit for edit in edits for found in _with_children(edit))
        return is_about and is_read and bool(edits) and (is_small or (is_result and self._inner.total < _SURE))

    def _is_lost_in(self, touching: Sequence[Edit], is_named: bool) -> bool:
        """Return whether a reworked function lost or gained what the note says. One chance word does not show it."""
        cues = {cue.written: cue for edit in touching for cue in self._touched_cues(edit)}.values()
        sure = [cue for cue in cues if not cue.strength(self._outer_terms) and 1 in cue.matches.values()]
        lost = [cue for cue in sure if cue.strength(self._old_terms) == 1 or cue.is_denied]
        codes = self._change.old, self._change.new, self._statements
        before, after, outer = (topics_of(" ".join(word for found in side for word in found.words)) for side in codes)
        return (
            any(cue.is_exact for cue in sure)
            or len(lost) >= (1 if is_named else 2)
            or bool(self._topics & (before ^ after) - outer)
            or bool(self.contradictions(touching))
        )

    def _fails_anew(self, edits: Sequence[Edit]) -> bool:
        sides = ([edit.old for edit in edits], [edit.new for edit in edits])
        before, after = (sum(any(map(_RAISES.fullmatch, side.words)) for side in found) for found in sides)
        return after > before

    def contradictions(self, touching: Iterable[Edit]) -> tuple[Contradiction, ...]:
        return tuple(dict.fromkeys(found for edit in touching for found in self._stated(edit)))

    def _stated(self, edit: Edit) -> list[Contradiction]:
        """Return the values that the note states, and that the edit takes out of the definition."""
        if not (edit.old.words and edit.new.statements):
            return []
        removed = _terms(edit.old)
        added = _terms(edit.new) - self._old_terms
        if any(cue.is_exact and cue.strength(added) == 1 for cue in self._cues):
            return []
        said = [cue.written for cue in self._cues if self._is_gone(cue, removed) and _is_literal(cue, edit.old)]
        return [Contradiction(word, _now(edit)) for word in said[:1]]

    def _is_gone(self, cue: Cue, removed: set[str]) -> bool:
        is_number = any(term.startswith(VALUE) for term in cue.matches)
        is_held = cue.strength(self._outer_terms) == 1 and not (is_number and self._own_affinity >= 0.5)
        return cue.strength(removed) == 1 and cue.strength(self._new_terms) < 1 and not (cue.is_denied or is_held)


def _is_value(version: Version, code: Code) -> bool:
    """Return whether a definition is a value. A macro is one unless it has parameters."""
    if version.place.kind is SymbolKind.MACRO:
        return code.words[code.name_index + 1 :][:1] == [" "]
    return version.place.kind not in CALLABLE_KINDS


def _terms(side: Side) -> set[str]:
    """Return the terms of the words that only this side has, with the products that its numbers are part of."""
    if not side.statements:
        return set()
    products = (value for found in side.statements for value in computed_values(found.words))
    has_number = any(word[:1].isdigit() for word in side.words)
    return terms_in(side.statements[0], side.indexes).union(map(value_term, products if has_number else ()))


def _is_literal(cue: Cue, side: Side) -> bool:
    """Return whether the cue is a number, or a whole name or string that the note spells as the code does."""
    if any(term.startswith(VALUE) for term in cue.matches):
        return cue.is_exact
    is_marked = len(cue.written) > 1 and (cue.is_exact or cue.written.isupper())
    return is_marked and any(word.rpartition(STRING)[2] == cue.written for word in side.words)


def _now(edit: Edit) -> str:
    """Return what the code says in place of the old value."""
    statement = edit.new.statements[0]
    if (products := computed_values(statement.words)) and any(map(value_of, edit.new.words)):
        return f"{products[0]:.15g}"
    return " ".join(statement.code.written[index] for index in edit.new.indexes)[:_LONGEST_SHOWN]


def _is_decisive(edit: Edit) -> bool:
    """Return whether the edit surely alters what the code does, unlike one that may only say it in other words."""
    if edit.is_move:
        return False
    if not (edit.old.statements and edit.new.statements):
        return not edit.new.statements or any(found.is_exit for found in edit.new.statements)
    if not edit.new.words:
        return not edit.statements[0].is_signature
    words = [*edit.old.words, *edit.new.words]
    return all(not NAME.fullmatch(word) or word.lower() in _PLAIN_WORDS for word in words) and not _SIGNS.issuperset(
        words
    )


def _is_in_head(edit: Edit) -> bool:
    """Return whether the edit is to the type or the modifiers of a value, and leaves what it holds."""
    sides = [side for side in (edit.old, edit.new) if side.indexes]
    return bool(sides) and all(side.indexes[-1] < side.statements[0].code.body_index for side in sides)


def _with_children(edit: Edit) -> list[Statement]:
    return [found for statement in edit.statements for found in (statement, *statement.children)]


def _lines(dependency: Dependency | None, sides: Iterable[Side]) -> list[int]:
    """Return the line of its file at which each side starts."""
    if dependency is None:
        return []
    version = dependency.version
    source, offset = version.source.encode(), len(version.before.encode())
    firsts = ((side.statements[0], side.indexes) for side in sides if side.statements)
    starts = (found.code.starts[(indexes or found.indexes)[0]] for found, indexes in firsts)
    return [version.place.start_line + source.count(b"\n", 0, start - offset) for start in starts]
