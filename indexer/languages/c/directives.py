"""The facts that preprocessor directives give: includes, macros, and branches that a build may leave out."""

from __future__ import annotations

from bisect import bisect_right
from operator import itemgetter

from ....core.code import EdgeKind
from ...extraction.expressions import UNKNOWN, Defined, Imported, Result
from ...extraction.extractor import Extractor
from ...extraction.facts import CALLS, FILE_SCOPE, UNLISTED, Binding, Definition, Parameter, Scope, ScopeKind
from . import conditions, forms
from .forms import MACRO, OTHER_PLATFORM, UNLIKELY
from .platforms import base_name
from .preprocessor import Preprocessed, outermost
from .reading import is_c_source
from .scanning import HAS_NAME, Scanner, site_at

_SIGNATURE_BYTES = 200


def add_includes(extractor: Extractor, file: Preprocessed, line_starts: list[int]) -> None:
    for start, included in file.includes:
        extractor.bind(forms.INCLUDES, Imported(included), scope=FILE_SCOPE)
        if not is_c_source(extractor):
            narrow = forms.QUOTED_INCLUDES if included[0] == '"' else forms.INCLUDES + base_name(included[1:-1])
            extractor.bind(narrow, Imported(included), scope=FILE_SCOPE)
        extractor.sites.append(site_at(line_starts, EdgeKind.IMPORTS, Imported(included), FILE_SCOPE, start))


def define_macros(extractor: Extractor, file: Preprocessed, line_starts: list[int], scanner: Scanner) -> None:
    """Record each `#define`. A generated header may hold a hundred thousand, so this loop makes few calls."""
    source, plain, definitions = extractor.source, file.plain, extractor.definitions
    names, traits = extractor.scopes[FILE_SCOPE].names, (UNLISTED,) if is_c_source(extractor) else ()
    for name, parameters, start, name_start, body_start, end in file.macros:
        line = first_line = last_line = bisect_right(line_starts, start)
        shown = source[start : min(end if parameters is None else body_start, start + _SIGNATURE_BYTES)]
        if line < len(line_starts) and end > line_starts[line]:
            line, last_line = bisect_right(line_starts, name_start), bisect_right(line_starts, end - 1)
            shown = shown.replace(b"\\\n", b" ")
        signature = " ".join(shown.decode(errors="ignore").split())
        macro = Definition(
            name, name, MACRO, line, first_line, last_line, start, end, name_start, body_start, signature, FILE_SCOPE
        )
        macro.traits = traits
        names.setdefault(name, []).append(Binding(Defined(len(definitions)), FILE_SCOPE))
        definitions.append(macro)
        if parameters is not None:
            macro.traits += (forms.TAKES_ARGUMENTS,)
            macro.parameters = tuple(Parameter(word.rstrip("."), variadic=word[-1] == ".") for word in parameters)
        if HAS_NAME.search(plain, body_start, end):
            _read_body(extractor, macro, scanner)
        else:
            macro.value = forms.STRING if plain.startswith(b'"', body_start) else forms.INT


def mark_unlikely(extractor: Extractor, file: Preprocessed) -> None:
    """Record the branches that a default build probably leaves out, and give their definitions a trait."""
    for trait, at_most in ((UNLIKELY, conditions.UNLIKELY), (OTHER_PLATFORM, conditions.OTHER_PLATFORM)):
        spans = outermost([(start, end) for start, end, likelihood in file.unlikely_branches if likelihood <= at_most])
        for start, end in spans:
            extractor.bind(f"<{trait}>", UNKNOWN, start, scope=FILE_SCOPE, sure_until=end)
        for definition in extractor.definitions if spans else ():
            position = bisect_right(spans, definition.name_start, key=itemgetter(0))
            if position and definition.name_start < spans[position - 1][1]:
                definition.traits += (trait,)


def mark_undefined(extractor: Extractor, file: Preprocessed) -> None:
    """Give a trait to the macros that a later `#undef` takes back."""
    for name, offset in file.undefined.items():
        for binding in extractor.scopes[FILE_SCOPE].names.get(name, ()):
            definition = extractor.definitions[binding.value.definition] if type(binding.value) is Defined else None
            if definition and definition.kind is MACRO and definition.start < offset:
                definition.traits += (forms.UNDEFINED,)


def _read_body(extractor: Extractor, macro: Definition, scanner: Scanner) -> None:
    scopes, sites = extractor.scopes, extractor.sites
    scope = macro.scope = len(scopes)
    names = {parameter.name: [Binding(UNKNOWN, scope)] for parameter in macro.parameters}
    # With no checksum, an edit that leaves its calls alone links none of its users again.
    scopes.append(Scope(ScopeKind.FUNCTION, FILE_SCOPE, len(extractor.definitions) - 1, scope, 0, names))
    first = len(sites)
    values = scanner.scan(macro.body_start, macro.end, scope, names)
    macro.value = values[0] if len(values) == 1 else None
    if calls := [site for site in range(first, len(sites)) if sites[site].kind is CALLS]:
        names[forms.EXPANSION] = [Binding(Result(site), scope) for site in calls]
