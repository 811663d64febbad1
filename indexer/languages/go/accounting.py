"""The Go methods that a library may call: through an interface of its own, or by reflection."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ....core.code import Doubt, SymbolKind
from ...extraction.expressions import Applied, Element, Expression, Member, Name, Result, Special, last_name
from ...extraction.facts import CALLS, FILE_SCOPE, Site, site_name
from ...linking.accounting import Accounting
from ...linking.computed import computed_call_doubts
from ...linking.files import File, Point, pair_arguments, site_point
from ...linking.interfaces import AS_VALUE
from ...linking.memo import TooDeep
from ...linking.names import reaching
from ...linking.values import External, Foreign, Instance, Values, in_repository
from . import extract

_Found = tuple[int, Doubt, str]


class GoAccounting(Accounting):
    """A value satisfies a library's interface wherever it is put in a place whose type that library declares."""

    def more_doubts(self, file: File) -> Iterable[_Found]:
        lists_methods = any(site_name(site) == "NumMethod" for site in file.facts.sites)
        lookups = ("MethodByName", "Method") if lists_methods else ("MethodByName",)
        for index, site in enumerate(file.facts.sites):
            try:
                yield from ((site.line, Doubt.PASSED, cls) for cls in self._handed_over(file, index))
                if site.kind is CALLS and site_name(site) in lookups and _is_computed(site):
                    yield from computed_call_doubts(file, site.line, self._reflected(file, site))
            except TooDeep:
                continue

    def _handed_over(self, file: File, index: int) -> Iterator[str]:
        """Yield the ids of the types whose values a site stores in a library's place, or passes as a library's type."""
        site = file.facts.sites[index]
        target, point = site.target, site_point(file, site)
        if type(target) is Special and target.form == extract.STORED:
            place, value = target.operands
            if self._is_library_place(place, file, site):
                yield from _type_ids(self.evaluator.evaluate(value, point))
        elif site.kind is CALLS and site.arguments:
            if target == Name("append") and self._is_library_place(site.arguments[0], file, site):
                yield from (cls for item in site.arguments for cls in _type_ids(self.evaluator.evaluate(item, point)))
            callees = self.calls.denoted_at(file, index)
            if type(target) is Member and not in_repository(callees) and self._is_library_place(target, file, site):
                yield from (cls for at in site.arguments for cls in _type_ids(self.evaluator.evaluate(at, point)))
            for callee in in_repository(callees):
                for position, parameter in pair_arguments(callee, site):
                    if self._is_library_type(self.types.parameter_type(callee, parameter)):
                        yield from _type_ids(self.evaluator.evaluate(site.arguments[position], point))

    def _is_library_place(self, place: Expression, file: File, site: Site) -> bool:
        """Tell whether a place has a library's type, or is reached through something that has one."""
        point, seen = site_point(file, site), set()
        while (place, point) not in seen:
            seen.add((place, point))
            values = self.evaluator.evaluate(place, point)
            if self._is_library_type(values):
                return True
            if any(isinstance(value, Instance) for value in values):
                break
            place, point = self._source_of(place, point)
        return False

    def _source_of(self, written: Expression, point: Point) -> tuple[Expression, Point]:
        """Return the expression that a value comes from, or the same one if there is none."""
        file = point.file
        match written:
            case Member(owner) | Applied(owner) | Element(owner) | Special(extract.RESULT | extract.RANGE, (owner,)):
                return owner, point
            case Result(index):
                return file.facts.sites[index].target, site_point(file, file.facts.sites[index])
            case Name(name):
                scope = point.scope
                while scope > FILE_SCOPE:
                    if bindings := reaching(file.scopes[scope].names.get(name, ()), point.at):
                        return bindings[-1].value, Point(file, bindings[-1].written_in, bindings[-1].start - 1)
                    scope = file.scopes[scope].parent
                for variable in in_repository(self.evaluator.denote(written, point, AS_VALUE)):
                    if value := self.project.definition(variable).value:
                        return value, variable.signature_point
        return written, point

    def _is_library_type(self, values: Values) -> bool:
        """Tell whether one of the values, or an item of one, has a type from a library other than Go's own."""
        for value in values:
            if type(value) is Foreign and any(map(self._is_library_type, value.arguments)):
                return True
            name = value.name if isinstance(value, External) else value.type if isinstance(value, Foreign) else ""
            if "." in name and not self.is_standard(value):
                return True
        return False

    def _reflected(self, file: File, site: Site) -> list[str] | None:
        """Return the ids of the types in `reflect.ValueOf(value).MethodByName(…)`, or None if it may be any."""
        owner = site.target.owner if type(site.target) is Member else None
        made = file.facts.sites[owner.site] if type(owner) is Result else None
        if made is None or last_name(made.target) not in ("ValueOf", "TypeOf") or not made.arguments:
            return None
        values = self.evaluator.evaluate(made.arguments[0], site_point(file, made))
        own = [value.of for value in values if isinstance(value, Instance) and not value.of.is_library]
        # An interface without methods has no known subtypes.
        return [cls.id for cls in own] if own and all(cls.kind is not SymbolKind.INTERFACE for cls in own) else None


def _is_computed(lookup: Site) -> bool:
    """Tell whether a look-up's argument is neither a literal nor joined to one."""
    name = lookup.arguments[0] if len(lookup.arguments) == 1 else extract.LITERAL
    while type(name) is Special and name.form == extract.ARITHMETIC and extract.LITERAL not in name.operands:
        name = name.operands[0]
    return type(name) is not Special


def _type_ids(values: Values) -> Iterator[str]:
    for value in values:
        if isinstance(value, Instance) and not value.of.is_library:
            yield value.of.id
        elif type(value) is Foreign:
            yield from (cls for items in value.arguments for cls in _type_ids(items))
