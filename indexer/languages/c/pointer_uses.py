"""Where a file stores functions in tables, fields and variables, and where it calls through those.

The other readers have already recorded each name as a site. These patterns look only at the text around such sites, so
they serve code with a syntax tree and code without one alike.
"""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass

from msgspec.structs import replace

from ....core import limits
from ....core.patterns import regex
from ...extraction.expressions import Defined, Expression, Member, Name, Special, Typed, last_name
from ...extraction.extractor import Extractor
from ...extraction.facts import CALLS, FILE_SCOPE, REFERENCES, Binding, Site
from ...linking.values import VARIABLE_KINDS
from . import forms
from .forms import FUNCTION, INTERNAL
from .platforms import is_source
from .statements import PARENTHESES

_CAST = rb"(?:\([\w\s*(),]{1,80}?\)\s*+)?"
_FUNCTION = rb"%b&?+(?:\w++::)*+([A-Za-z_]\w*+)\s*+" % _CAST
_ASSIGNED = regex(rb"=(?<![-=!<>+|&*/^%%]=)\s*+(?:[^;{}?\n]{1,120}+\?\s*+%b:\s*+)?+%b;" % (_FUNCTION, _FUNCTION))
# The group is the type of a compound literal.
_LIST = regex(rb"=\s*+(?:&?+\((?:const )?+(?:struct )?+(\w++)\)\s*+)?+\{")
_IN_LIST = regex(
    rb"#[^\n]*+|%b|(?P<sign>[{},;])|(?P<index>\[[^\]]*+\](?=\s*+[=.\[]))"
    rb"|\.(?P<field>\w++)(?=[\w.\[\]\s]{0,120}+=[^=])|(?P<word>\w++)(?=\s*+[,}:#])" % PARENTHESES
)
_CALLS_OPERAND = regex(rb"\((?:(?<=[)\]]\()|(?<=[)\]] \())")

# These read the text backwards.
_SUBSCRIPTS = rb"(?:\s*+\](?:[^\[\];]++|\][^\[\];]*+\[)*+\[)*+"
_NAME_BEFORE = regex(rb"%b\s*+(\w++)" % _SUBSCRIPTS)
_CALLED_BEFORE = regex(rb"\s*+(?:\)\s*+)?+(%b)\s*+(\w++)(\s*+\*)?+" % _SUBSCRIPTS)
_DECLARED_BEFORE = regex(rb"(%b)\s*+\w++\s++(?:tsnoc\s++)?+(\w++)" % _SUBSCRIPTS)
_LOOKED_BACK = 160


@dataclass
class _Level:
    """The place that one pair of braces has reached."""

    position: int | None = 0
    """None once a field has been named, since the next position then depends on the type."""
    designators: tuple[str, ...] = ()

    def steps(self) -> tuple[str, ...]:
        return self.designators or ("?" if self.position is None else str(self.position),)


class PointerReader:
    """The reader that binds each stored function's name to its slots, and marks the calls through pointers."""

    def __init__(self, extractor: Extractor, text: bytes) -> None:
        self._extractor = extractor
        self._text = text
        sites = extractor.sites
        self._references = {site.start: index for index, site in enumerate(sites) if site.kind is REFERENCES}
        self._variables = {
            definition.body_start: index
            for index, definition in enumerate(extractor.definitions)
            if definition.body_start < definition.end and definition.kind in VARIABLE_KINDS
        }
        """The variables and fields that have an initial value, by its start."""

    def read(self) -> None:
        self._read_assignments()
        self._read_lists()
        self._mark_calls()

    def _read_assignments(self) -> None:
        for found in _ASSIGNED.finditer(self._text):
            for function in filter(None, (self._function_at(found.start(1)), self._function_at(found.start(2)))):
                if slot := self._assigned_by(found.start(), found.end() - len(found[0][1:].lstrip())):
                    self._store(function, slot)

    def _assigned_by(self, sign: int, value: int) -> Expression | None:
        if value in self._variables:
            return Defined(self._variables[value])
        name = _NAME_BEFORE.match(self._before(sign))
        index = self._references.get(sign - name.end()) if name else None
        return None if index is None else self._extractor.sites[index].target

    def _read_lists(self) -> None:
        text = self._text
        roots: dict[int, Expression] = {at: Defined(n) for at, n in self._variables.items() if text[at] == ord("{")}
        for found in _LIST.finditer(text):
            if found[1]:
                roots[found.end() - 1] = Typed(Name(found[1].decode()))
            elif found.end() - 1 not in roots and (local := _DECLARED_BEFORE.match(self._before(found.start()))):
                written: Expression = Name(local[2][::-1].decode())
                roots[found.end() - 1] = Typed(forms.pointer_to(written) if local[1] else written)
        if not roots:
            return
        named, openings = sorted(self._references), sorted(roots)
        for opening, following in zip(openings, [*openings[1:], len(text)], strict=True):
            # Most lists hold only numbers, and are not worth reading.
            end = semicolon if (semicolon := text.find(b";", opening, following)) > 0 else following
            if any(map(self._function_at, named[bisect_left(named, opening) : bisect_left(named, end)])):
                self._read_list(roots[opening], opening, end)

    def _read_list(self, root: Expression, start: int, end: int) -> None:
        levels: list[_Level] = []
        for token in _IN_LIST.finditer(self._text, start, end):
            kind, sign = token.lastgroup, token["sign"]
            if sign == b"{":
                levels.append(_Level())
            elif sign == b"}":
                levels.pop()
            elif sign == b",":
                levels[-1] = _Level(None if levels[-1].position is None else levels[-1].position + 1)
            elif kind == "index":
                levels[-1].designators += ("0",)
            elif kind == "field":
                levels[-1] = _Level(None, (*levels[-1].designators, token["field"].decode()))
            elif kind == "word" and (function := self._function_at(token.start())):
                path = " ".join([step for level in levels for step in level.steps()])
                self._store(function, Special(forms.SLOT, (root,), path))
            if not 0 < len(levels) <= limits.EXPRESSION_DEPTH:
                return

    def _mark_calls(self) -> None:
        """Turn the references in `table[i](...)` and `(*ops->run)(...)` into calls."""
        sites = self._extractor.sites
        for found in _CALLS_OPERAND.finditer(self._text):
            called = _CALLED_BEFORE.match(self._before(found.start()))
            index = self._references.get(found.start() - called.end(2)) if called else None
            if called is None or index is None:
                continue
            form = type(sites[index].target)
            if form is Member or (form is Name and (called[1] or called[3])):  # `(name)(x)` may be a cast.
                sites[index] = replace(sites[index], kind=CALLS)

    def _function_at(self, start: int) -> Site | None:
        """Return the site at an offset, if it may name a function."""
        index = self._references.get(start)
        site = None if index is None else self._extractor.sites[index]
        return site if site and _may_name_function(site.target) else None

    def _store(self, function: Site, slot: Expression) -> None:
        extractor, name = self._extractor, last_name(function.target)
        names = extractor.scopes[FILE_SCOPE].names
        bound = (binding.value for binding in names.get(name, ())) if type(function.target) is Name else ()
        own = [extractor.definitions[value.definition] for value in bound if type(value) is Defined]
        if own and all(definition.kind is not FUNCTION for definition in own):
            return
        is_private = is_source(extractor.suffix) and any(INTERNAL in definition.traits for definition in own)
        stored = Binding(Special(forms.STORE, (function.target, slot)), function.scope, function.start)
        names.setdefault((forms.OWN_STORES if is_private else forms.STORES) + name, []).append(stored)

    def _before(self, end: int) -> bytes:
        return self._text[max(end - _LOOKED_BACK, 0) : end][::-1]


def _may_name_function(written: Expression) -> bool:
    if type(written) is Member:
        return type(written.owner) is Special and written.owner.form == forms.SCOPE and not written.name.isupper()
    return type(written) is Name and not written.name.isupper()
