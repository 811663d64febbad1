"""The methods that reflection may find on a known class, by a computed name or in a list of them all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ....core.code import ComputedCall, Doubt
from ...extraction.expressions import RECEIVER, Expression, Member, Name, Result, Special, Typed, last_name
from ...extraction.facts import CALLS, Site
from ...linking.accounting import bindings_of
from ...linking.computed import class_ids, computed_call_doubts
from ...linking.files import File, site_point
from ...linking.interfaces import Part
from ...linking.memo import TooDeep
from . import forms

_LOOKUPS = frozenset({"GetMethod", "GetDeclaredMethod", "GetRuntimeMethod", "InvokeMember"})
_LISTINGS = frozenset({"GetMethods", "GetRuntimeMethods"})


class Reflection(Part):
    def doubts(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        for site in file.facts.sites:
            if site.kind is not CALLS or type(site.target) is not Member or not _is_computed(site, site.target.name):
                continue
            if reflected := _reflected(file, _assigned(file, site, site.target.owner)):
                with suppress(TooDeep):
                    classes = class_ids(self.evaluator.evaluate(reflected, site_point(file, site)))
                    yield from computed_call_doubts(file, site.line, classes, ComputedCall(sees_hidden=True))


def _is_computed(site: Site, called: str) -> bool:
    """Tell whether a call lists methods, or asks for one by a name of which no string gives a piece."""
    if called in _LOOKUPS and site.arguments:
        return site.arguments[0] not in (forms.STRING, forms.INTERPOLATED)
    return called in _LISTINGS


def _assigned(file: File, site: Site, written: Expression) -> Expression:
    """Return what a variable is set to if that happens once, or else the expression itself."""
    bindings = bindings_of(written.name, file, site.scope)[1] if type(written) is Name else ()
    return bindings[0].value if len(bindings) == 1 else written


def _reflected(file: File, written: Expression) -> Expression | None:
    """Return an object of the class that `typeof(T)` or `value.GetType()` stands for."""
    if type(written) is Special and written.form == forms.TYPE_OBJECT:
        return Typed(written.operands[0])
    called = file.facts.sites[written.site].target if type(written) is Result else None
    if last_name(called) == "GetType":
        return called.owner if type(called) is Member else RECEIVER
    return _reflected(file, called.owner) if type(called) is Member and called.name == "GetTypeInfo" else None
