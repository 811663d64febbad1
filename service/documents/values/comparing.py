"""Comparing one claim with the code that its passage vouched for and with today's, and finding the commit to blame."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice, pairwise

from ....anchors.concern.edits import Change
from ....anchors.documents.model import Drift, DriftKind
from ....anchors.documents.values import behaviour, stated
from ....anchors.documents.values.claims import Claim, Stated
from ....anchors.documents.values.expressions import Sort, Value, bindings_in, default_of, read_expression
from ....anchors.documents.values.stated import Replaced
from ....anchors.model import Place, Target
from ....anchors.source_files import Unit
from ....anchors.versions import pick_unit
from ....core import limits
from ....core.code import CALLABLE_KINDS, SymbolKind
from ....indexer.languages import language_of
from ..codebase import Codebase, File, Occurrence
from ..referents import Referent, is_aside, named_in
from .constants import MOST_FILES, Constants, Site
from .vouching import VouchedCode

Test = Callable[[Referent], bool]
"""Whether a claim holds of some version of a definition."""

# Any change to so short a function may bear on its description.
_SHORT_LINES = 6
_RECENT_TEXTS = 4


@dataclass
class Comparer:
    codebase: Codebase
    constants: Constants
    past: VouchedCode
    occurrence: Occurrence
    claim: Claim

    def compare_value(self, site: Site) -> Drift | None:
        """Return a finding if a constant, a key or a default had the stated value, and has another."""
        before, after = self.constants.read_then(site, self.past), self.constants.read(site)
        pairs = zip(before, after, strict=True) if len(before) == len(after) else ()
        if not (replaced := next(filter(None, (stated.replaced_value(self.claim, *pair) for pair in pairs)), None)):
            return None
        # A default of nothing often stands for the old one, which is now filled in later.
        text = self.codebase.text(site.holder.blob)
        if replaced.new.sort is Sort.NULL and re.search(rf"\b{re.escape(replaced.old.text)}\b", text):
            return None

        def holds(holder: Referent) -> bool:
            name = holder.place.name if site.name == site.holder.place.name else site.name
            given = self.constants.read(Site(holder, name), self.past)
            return any(value.equals(replaced.said) for expression in given for value in expression.values)

        return self._contradicted(replaced, site.holder, holds)

    def compare_code(self, bodies: Sequence[Referent]) -> Drift | None:
        """Return a finding on what is said of a function's signature, of a value in its code, or of what it does."""
        if not bodies:
            return None
        today = bodies[-1]
        old_text = self.codebase.text(self.past.blob(today.place.path) or today.blob)
        self.claim = claim = replace(self.claim, values=[at for at in self.claim.values if _is_literal(at, old_text)])
        is_same = all(self.constants.is_unchanged(body, self.past) for body in bodies)
        may_differ = not is_same and self._may_matter(today, old_text)
        if not (may_differ or claim.values or "=" in claim.arguments):
            return None
        if not (then := today if is_same else self.past.earlier(today)):
            return None
        finding = self._compare_defaults(then, today) or self._compare_literals(then, today)
        if finding or not may_differ or today.place.kind not in CALLABLE_KINDS:
            return finding
        return self._compare_parameters(then, bodies) or self._compare_behaviour(then, today)

    def _may_matter(self, today: Referent, old_text: str) -> bool:
        """Return whether much of a definition is new, or the lines that came or went have a word of the claim."""
        if not self.past.blob(today.place.path):
            return True
        old, new = set(old_text.split("\n")), set(self.codebase.text(today.blob).split("\n"))
        lines = set(self.constants.text(today).split("\n"))
        gained = lines - old
        if self.claim.describes and (len(lines) <= _SHORT_LINES or 2 * len(gained) >= len(lines)):
            return True
        words = set(re.findall(r"\w+", "\n".join(gained | (old - new))))
        return not words.isdisjoint(stated.written_parameters(self.claim)) or behaviour.shares_words(self.claim, words)

    def _compare_defaults(self, then: Referent, today: Referent) -> Drift | None:
        for name, tokens in () if self.claim.is_usage else stated.written_parameters(self.claim).items():
            default = replace(self, claim=stated.claim_of_default(tokens))
            finding = default.compare_value(Site(today, name)) if default.claim.values else None
            if finding and stated.is_signature(self.claim, self._unit(then)):
                return finding
        return None

    def _compare_literals(self, then: Referent, today: Referent) -> Drift | None:
        def has_more(body: Referent, said: Value) -> bool:
            before = sum(map(said.equals, self.constants.values_in(body, self.past)))
            return before > 0 and before > sum(map(said.equals, self.constants.values_in(today)))

        if not any(has_more(then, said.value) for said in self.claim.values):
            return None
        change, is_function = self._change(then, today), today.place.kind in CALLABLE_KINDS
        resolvers = self.constants.resolver(then, self.past), self.constants.resolver(today)
        replaced = stated.replaced_in_code(self.claim, change, *resolvers, is_function) if change else None
        return self._contradicted(replaced, today, lambda body: has_more(body, replaced.said)) if replaced else None

    def _compare_parameters(self, then: Referent, bodies: Sequence[Referent]) -> Drift | None:
        def lost_in(body: Referent) -> tuple[str, str] | None:
            return stated.lost_parameter(self.claim, self._unit(then), self._unit(body))

        # This spares parsing the old file.
        text = self.constants.text(bodies[-1]).partition(bodies[-1].place.name)[2]
        if stated.written_parameters(self.claim).keys() <= {*re.findall(r"\w+", text.partition(")")[0])}:
            return None
        if not ((lost := lost_in(bodies[-1])) and all(map(lost_in, bodies))):
            return None
        (name, successor), commit = lost, self._blame(bodies[-1], lambda body: not lost_in(body))
        if not successor:
            return self.occurrence.drift(
                DriftKind.CONTRADICTED, commit, f"says it takes {name}; the code no longer does"
            )
        # Callers do not see the name of a parameter that they give by position.
        kind = DriftKind.CONTRADICTED if stated.written_parameters(self.claim)[name] else DriftKind.AFFECTED
        return self.occurrence.drift(kind, commit, f"says {name}; the code says {successor}", successor)

    def _compare_behaviour(self, then: Referent, today: Referent) -> Drift | None:
        def taken_back(body: Referent) -> list[behaviour.TakenBack]:
            change = self._change(then, body)
            return list(behaviour.taken_back(self.claim, change, today.place.qualified)) if change else []

        taken = taken_back(today) if self.claim.describes else []
        if not (found := next((at for at in taken if not self._may_have_moved(at.lost, then, today)), None)):
            return None
        commit = self._blame(today, lambda body: all(at.said != found.said for at in taken_back(body)))
        return self.occurrence.drift(DriftKind.AFFECTED, commit, found.reason)

    def _may_have_moved(self, word: str, then: Referent, today: Referent) -> bool:
        """Return whether what a function lost is elsewhere in its file, or may be in a helper that it now uses."""
        if not word:
            return False
        old, new = (
            re.findall(r"\w+", self.codebase.text(body.blob).replace(self.constants.text(body), "")).count(word)
            for body in (then, today)
        )
        before, after = (self._unit(body).code.written for body in (then, today))
        if new > old or after.count(today.place.name) > before.count(then.place.name):
            return True
        calls = {name for name, following in pairwise(after) if following == "("}
        return any(
            found.place.kind in (CALLABLE_KINDS if name in calls else (SymbolKind.CONSTANT,))
            for name in filter(str.isidentifier, {*after} - {*before})
            for found in named_in(self.codebase, name, [today.file, *self._holders(name, name in calls)])
        )

    def _holders(self, name: str, is_called: bool) -> list[File]:
        files = self.codebase.holders_of(name) if is_called or name.isupper() else []
        return [file for file in files if language_of(file[0]) and not is_aside(file[0])][:MOST_FILES]

    def _unit(self, referent: Referent) -> Unit:
        return pick_unit(self.codebase.source(*referent.file), Target.of(referent.place))

    def _change(self, then: Referent, today: Referent) -> Change | None:
        old, new = self._unit(then).code, self._unit(today).code
        is_readable = old.words and new.words and len(old.words) + len(new.words) <= limits.ASSESSED_TOKENS
        return Change(old, new, ()) if is_readable else None

    def _contradicted(self, replaced: Replaced, today: Referent, holds: Test) -> Drift:
        said, now = replaced.spellings
        names = {name for _, name in replaced.old.constants}
        kept = (constant for constant in reversed(replaced.new.constants) if constant[1] in names)
        commit = next(filter(None, (self._blame_constant(*constant, replaced) for constant in kept)), "")
        reason = f"says {said}; the code says {now}"
        return self.occurrence.drift(DriftKind.CONTRADICTED, commit or self._blame(today, holds), reason, now)

    def _blame_constant(self, path: str, name: str, replaced: Replaced) -> str:
        def holds(blob: str) -> bool:
            given = (default_of(binding.tokens) for binding in bindings_in(self.codebase.text(blob), name))
            return any(value.equals(replaced.old) for tokens in given for value in read_expression(tokens).values)

        loss = self.codebase.history.loss(path, holds)
        return loss.commit if loss and loss.before else ""

    def _blame(self, today: Referent, holds: Test) -> str:
        """Return the last commit before which the claim held of a definition, and after which it did not."""
        history, then = self.codebase.history, self.past.earlier(today) or today
        verdicts: dict[str, bool] = {}

        @cache
        def holds_in(place: Place, blob: str) -> bool:
            # Most revisions of a file leave the definition alone, and need no parsing.
            recent = islice(reversed(verdicts), _RECENT_TEXTS)
            if not (known := next((seen for seen in recent if self.constants.count(seen, blob) == 1), "")):
                if not (found := self.past.within(place, blob)):
                    return False
                if found.place.start_line == found.place.end_line:
                    return holds(found)
                verdicts[known := self.constants.framed(found)] = holds(found)
            return verdicts[known]

        for place in dict.fromkeys([today.place, then.place]):
            if (loss := history.costly_loss(place.path, partial(holds_in, place))) and loss.before:
                return loss.commit
        return next((revision.commit for revision in history.by_path.get(today.place.path, ())), self.codebase.commit)


def _is_literal(said: Stated, text: str) -> bool:
    """Return whether a stated value may be a literal of a file. A word in backticks is mostly another name."""
    if said.value.sort is Sort.TEXT:
        return said.is_sure or any(f"{quote}{said.value.text}{quote}" in text for quote in "\"'")
    return said.value.sort in (Sort.NUMBER, Sort.TRUTH)
