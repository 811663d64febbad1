"""How much a note is about the places where its code uses some definition, and how much about the rest."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cached_property

from ..code import NAME
from ..concern.relevance import Cue, Relevance, cues_of, statement_terms
from ..concern.statements import Statement, statements_of
from ..concern.terms import stems_of, value_of, value_term
from ..concern.topics import topics_of
from ..concern.wording import Form, read_note
from ..model import Version
from ..versions import code_of

SURE = 0.7
"""The least strength at which a word of the note is taken to mean something in the code."""

# The parts of a name that say nothing of what it stands for.
_FILLERS = frozenset(stems_of("max min default num get set is has to of the do new self this value"))
# Nearly any statement may be the one that a note's "returns" or "fails" is about.
_OUTCOMES = frozenset(stems_of("return raise throw error err exception fail"))
_CONSTANT_NAME = re.compile(r"[A-Z][A-Z\d_]+|k[A-Z]\w+|(?:max|min|default)[A-Z_]\w+")
_PRINTS = re.compile(r"(?:\w+\.){0,2}(?:[ef]?[Pp]rint(?:f|ln)?|puts|echo)\b|(?:std :: )?c(?:out|err|log) ")
_FLOW_STEPS = 2
_ENOUGH_WORDS = 4


class Usage:
    """A note, beside the statements of the `anchored` code that use a definition under one of `names`."""

    def __init__(self, text: str, anchored: Version, names: Collection[str]) -> None:
        self.wording, self.names = read_note(text), names
        self.own_names = NAME.findall(anchored.place.qualified)
        self.topics = topics_of(re.sub(rf"^\W*{re.escape(anchored.place.name)}\b", "", text))
        self._subject = frozenset(stems_of(anchored.place.qualified))
        self._statements = statements_of(code_of(anchored))
        self._sites = {found for found in self._statements if not set(names).isdisjoint(found.words)}
        terms = {found: statement_terms(found) for found in self._statements}
        self.terms: set[str] = set(stems_of(" ".join(names))).union(*terms.values())
        """The terms of the anchored code, and of the definition's names."""
        self._cues = cues_of(self.wording, self.terms, self.own_names)
        self._fits = {cue.written: max(cue.matches.values(), default=0) for cue in self._cues}
        self._shares = Relevance([_telling(cue, self._subject | _OUTCOMES) for cue in self._cues], terms).shares

    @cached_property
    def is_named(self) -> bool:
        """Whether the note has the definition's name, in any form."""
        stems = {stem for cue in self._cues for stem in stems_of(cue.written)}
        wanted = [set(stems_of(name)) - _FILLERS for name in self.names]
        return not self.wording.names.isdisjoint(self.names) or any(parts and parts <= stems for parts in wanted)

    @cached_property
    def affinity(self) -> float:
        """How much the note speaks of what the definition stands for, going by its names and the keys that take it."""
        triples = (zip(site.words, site.words[1:], site.words[2:], strict=False) for site in self._sites)
        keys = {key for found in triples for key, sign, word in found if sign in ("=", ":") and word in self.names}
        return max(map(self._affinity, [*self.names, *keys]))

    @cached_property
    def rival_affinity(self) -> float:
        """How much the note speaks of what another constant in the anchored code stands for."""
        # If the note is about this use too, only a constant in the same statement can be what it means instead.
        is_here = any(self._shares.get(site, 0) >= 1 for site in self._sites)
        rivals = self.rivals.intersection(_words(self._sites)) if is_here else self.rivals
        return max(map(self._affinity, rivals), default=0)

    @cached_property
    def rivals(self) -> set[str]:
        """The other constants in the anchored code. Any might be an alias, if the definition's name is not there."""
        words = _words(self._statements) if self._sites else ()
        return {word for word in words if _CONSTANT_NAME.fullmatch(word)}.difference(self.names)

    @cached_property
    def here(self) -> float:
        """The weight of the note's words in the statements that use the definition, or depend on those."""
        return sum(self._shares.get(found, 0) / (1 if found in self._sites else 2) for found in self._flow)

    @cached_property
    def elsewhere(self) -> float:
        """The weight of the note's words in the other statement that it is most about."""
        if not self._sites:
            return 0
        others = [found for found in self._statements if not (found in self._flow or found.is_signature)]
        topics = self.topics - _topics_in(self._flow)
        topical = SURE if topics and topics & _topics_in(others) else 0
        return max([topical, *(self._shares.get(found, 0) for found in others)])

    @property
    def is_spoken_of(self) -> bool:
        """Whether the note is about the definition or its use, at least as much as about anything else."""
        return self.is_named or self.affinity >= 0.5 or self.here >= max(self.elsewhere, 0.5)

    @property
    def is_placed_elsewhere(self) -> bool:
        """Whether anything ties the note to another part of the code."""
        is_on_result = Form.RESULT in self.wording.forms and not any(found.is_exit for found in self._flow)
        is_on_rival = self.rivals and any(word.written.isupper() for word in self.wording.words if word.stems)
        return self.elsewhere > self.here or bool(is_on_rival) or (is_on_result and len(self._statements) > 3)

    @property
    def is_explained(self) -> bool:
        """Whether the anchored code has so many of the note's words that the note needs nothing of the definition."""
        return sum(self._fits.values()) >= _ENOUGH_WORDS and self.affinity < 0.5 and not self.loose_numbers

    @cached_property
    def is_on_rival(self) -> bool:
        """Whether the note speaks of another constant, and not of the definition. A type such as `FILE` is none."""
        if self.rival_affinity < 0.5 or self.affinity or self.is_named:
            return False
        types = {found.word(at) for found in self._statements for at in found.acting if "type" in found.kind(at)}
        return any(self._affinity(rival) >= 0.5 for rival in self.rivals - types)

    @cached_property
    def loose_numbers(self) -> list[float]:
        """The numbers in the note that the anchored code does not have, so that they come from what it uses."""
        exact = (found for found in self.wording.quantities if found.written.lower() not in ("one", "once", "zero"))
        loose = (found for found in exact if self.terms.isdisjoint(map(value_term, found.values)))
        return [value for found in loose for value in found.values]

    def may_compute(self, value: float) -> bool:
        """Return whether a number of the note may come from `value`, by way of the code or of another constant."""
        numbers = (value_of(word) for word in _words(self._sites) if word[:1].isdigit())
        beside = {1, *filter(None, numbers), *([8] if "bit" in self.wording.stems else [])}
        results = {found for other in beside for found in (value + other, value - other, value * other, value / other)}
        is_indirect = len(self.names) > 1 and value > 1
        return any(said in results or (is_indirect and said % value == 0) for said in self.loose_numbers)

    @property
    def is_read(self) -> bool:
        """Whether the code takes a result from the definition, and does not only call it for its effect."""
        called = [site.callee.removesuffix(".!").rpartition(".")[2] for site in self._sites]
        return not called or not set(called).issubset(self.names)

    @cached_property
    def is_printed(self) -> bool:
        """Whether every use only prints something, or decides whether to."""
        uses = [found for site in self._sites for found in (site.children if site.is_condition else [site])]
        return bool(uses) and all(use.is_logging or _PRINTS.match(use.callee or " ".join(use.words)) for use in uses)

    def fit_of(self, cue: Cue) -> float:
        """Return how surely the anchored code, or the definition's name, has the note's word `cue`."""
        return self._fits.get(cue.written, 0)

    def _affinity(self, name: str) -> float:
        if name in self.wording.names:
            return 1
        stems = set(stems_of(name)) - _FILLERS - self._subject
        shared = sum(max((cue.matches.get(stem, 0) for cue in self._cues), default=0) for stem in stems)
        return max(shared / max(len(stems), 1), SURE if self.topics & topics_of(name) else 0)

    @cached_property
    def _flow(self) -> set[Statement]:
        """The statements that use the definition, those that its value reaches, and those that it decides on."""
        # What another call makes of the value is no longer the value.
        carriers = {site for site in self._sites if site.calls.issubset(self.names) and not site.is_loop}
        for _ in range(_FLOW_STEPS):
            setting = [found for found in carriers if not (found.callee or found.is_signature or found.is_condition)]
            names = set().union(*(found.sets for found in setting))
            later = self._statements[min((found.position for found in setting), default=0) :]
            carriers.update(found for found in later if names & found.reads and not found.is_logging)
        reached = carriers.union(self._sites)
        return reached.union(*(found.children for found in reached if found.is_condition))


def _topics_in(statements: Iterable[Statement]) -> frozenset[str]:
    return topics_of(" ".join(sorted(set(_words(statements)))))


def _telling(cue: Cue, vague: Collection[str]) -> Cue:
    """Return the cue with only the matches that show which statement it is about."""
    is_vague = not cue.is_exact and all(stem in vague for stem in stems_of(cue.written))
    return cue._replace(matches={term: fit for term, fit in cue.matches.items() if fit >= SURE and not is_vague})


def _words(statements: Iterable[Statement]) -> list[str]:
    return [word for found in statements for word in found.words]
