"""Which of PHP's sites leave no doubt."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from ....core.code import Edge, Unexplained
from ...extraction.expressions import RECEIVER, Expression, Imported, Member, Name
from ...extraction.facts import CALLING, FUNCTION_SCOPE, NONE, Site
from ...linking.accounting import Accounting
from ...linking.files import File, site_point
from ...linking.interfaces import AS_CALLEE, AS_VALUE
from ...linking.memo import TooDeep, memoized
from ...linking.values import entity_of
from ...precise.records import PreciseCall
from .forms import BY_REFERENCE, EXTRACTED
from .unwritten import UnwrittenUses
from .values import UNSURE, is_magic


class PhpAccounting(Accounting):
    """PHP checks declared types as it runs. Documented and inferred ones are `UNSURE`, and leave a doubt."""

    unwritten: UnwrittenUses

    def unexplained(
        self, file: File, edges: Sequence[Edge], too_deep: Collection[int], precise: Iterable[PreciseCall]
    ) -> Unexplained:
        found = super().unexplained(file, edges, too_deep, precise)
        for doubt, names in self.unwritten.in_file(file, found).items():
            known = found.setdefault(doubt, {})
            known.update({name: sorted({*known.get(name, ()), *lines}) for name, lines in names.items()})
        return found

    def leaves_project(self, file: File, site: Site) -> bool:
        """Let a full name that no file defines be one from outside."""
        is_global = type(site.target) is Member and type(site.target.owner) is Imported
        return is_global or super().leaves_project(file, site)

    def is_sure(self, file: File, site: Site, member: Member) -> bool:
        if type(member.owner) is Imported:
            return True
        if type(member.owner) is Name and self._may_be_set_elsewhere(file, site.scope, member.owner):
            return False
        if _starts_at_this(member) and file.scopes[site.scope].local_root not in (NONE, site.scope):
            return False  # A closure may be bound to another object.
        point = site_point(file, site)
        found = self.evaluator.denote(member, point, AS_CALLEE if site.kind in CALLING else AS_VALUE)
        return UNSURE not in found and not any(map(is_magic, found))

    def _may_be_set_elsewhere(self, file: File, scope: int, variable: Name) -> bool:
        """Tell whether a variable is global, or within reach of `extract` or of a function that takes a reference."""
        if file.scopes[scope].kind is not FUNCTION_SCOPE or EXTRACTED in file.scopes[scope].names:
            return True
        return (scope, variable) in self._lent(file)

    @memoized
    def _lent(self, file: File) -> frozenset[tuple[int, Name]]:
        """Return the variables that are passed to a function with a parameter by reference, each after its scope."""
        lent: set[tuple[int, Name]] = set()
        for index, site in enumerate(file.facts.sites):
            if variables := [(site.scope, argument) for argument in site.arguments if type(argument) is Name]:
                with suppress(TooDeep):
                    callees = filter(None, map(entity_of, self.calls.denoted_at(file, index)))
                    lent.update(variables if any(callee.has(BY_REFERENCE) for callee in callees) else ())
        return frozenset(lent)


def _starts_at_this(written: Expression) -> bool:
    while type(written) is Member:
        written = written.owner
    return written == RECEIVER
