"""The definitions that `#define` makes. A generated header may hold a hundred thousand, so each step here counts."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterable

from ...extraction.expressions import UNKNOWN, Defined, Result
from ...extraction.facts import CALLS, FILE_SCOPE, UNLISTED, Binding, Definition, Parameter, Scope, ScopeKind
from . import forms
from .directives import Macro
from .forms import MACRO
from .uses import UseReader

_HAS_NAME = re.compile(rb"[A-Za-z_](?<!\w.)")
_SIGNATURE_BYTES = 200


class MacroReader(UseReader):
    def define_macros(self, macros: Iterable[Macro]) -> None:
        source, plain, line_starts, definitions = self.source, self.plain, self.line_starts, self.definitions
        names, traits = self.scopes[FILE_SCOPE].names, (UNLISTED,) if self.is_c_source else ()
        for name, parameters, start, name_start, body_start, end in macros:
            line = first_line = last_line = bisect_right(line_starts, start)
            shown = source[start : min(end if parameters is None else body_start, start + _SIGNATURE_BYTES)]
            if line < len(line_starts) and end > line_starts[line]:
                line, last_line = self.line_at(name_start), self.line_at(end - 1)
                shown = shown.replace(b"\\\n", b" ")
            signature = " ".join(shown.decode(errors="ignore").split())
            definition = Definition(
                name,
                name,
                MACRO,
                line,
                first_line,
                last_line,
                start,
                end,
                name_start,
                body_start,
                signature,
                FILE_SCOPE,
            )
            definition.traits = traits
            names.setdefault(name, []).append(Binding(Defined(len(definitions)), FILE_SCOPE))
            definitions.append(definition)
            if parameters is not None:
                definition.traits += (forms.TAKES_ARGUMENTS,)
                definition.parameters = tuple(Parameter(one.rstrip("."), variadic=one[-1] == ".") for one in parameters)
            if _HAS_NAME.search(plain, body_start, end):
                self._read_body(definition)
            else:
                definition.value = forms.STRING if plain.startswith(b'"', body_start) else forms.INT

    def _read_body(self, macro: Definition) -> None:
        scope = macro.scope = len(self.scopes)
        names = {one.name: [Binding(UNKNOWN, scope)] for one in macro.parameters}
        # With no checksum, an edit that leaves its calls alone links none of its users again.
        self.scopes.append(Scope(ScopeKind.FUNCTION, FILE_SCOPE, len(self.definitions) - 1, scope, 0, names))
        first = len(self.sites)
        values = self.scan(macro.body_start, macro.end, scope, names)
        macro.value = values[0] if len(values) == 1 else None
        calls = [site for site in range(first, len(self.sites)) if self.sites[site].kind is CALLS]
        if calls:
            names[forms.EXPANSION] = [Binding(Result(site), scope) for site in calls]
