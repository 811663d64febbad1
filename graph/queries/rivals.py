"""The namesakes of a function to which linking may have given a call that runs the function itself."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...core.code import CALLABLE_KINDS, Doubt, EdgeKind, Symbol, SymbolKind
from ...indexer.languages import all_languages
from ...indexer.languages.conventions import conventions_of
from ..store.view import GraphView
from .hierarchy import ancestors, descendants
from .signatures import may_be_confused, parameters
from .symbols import all_forms, definitions_of
from .uses import family_of, overridden


def rivals(view: GraphView, function: Symbol, types: Sequence[Symbol]) -> Iterator[tuple[Doubt, Symbol]]:
    """Yield each rival with the doubt that its uses cast. `types` are a method's type and that type's subtypes."""
    file, forms = view.file(function.path), all_forms(view, function)
    language = file.language if file else ""
    conventions, by_types = conventions_of(language), bool(language) and all_languages()[language].overloading
    if not conventions.checks_overloads:
        yield from ((Doubt.OVERLOAD, other) for other in _overloads(view, function, types, by_types))
    if marked := view.doubting([(Doubt.REPLACEABLE, function.name)]):
        twins = view.named(function.name, lambda _, qualified: qualified == function.qualified)
        if any(twin.path in marked for twin in twins):
            elsewhere = (twin for twin in twins if twin.path != function.path and twin not in forms)
            yield from ((Doubt.REPLACEABLE, twin) for twin in elsewhere if may_be_confused(twin, function, True))
    others: list[Symbol] = []
    if function.kind is SymbolKind.FUNCTION:
        others += _replaced(view, function) if conventions.hoists_functions else ()
        others += _alternatives(view, function) if conventions.declares_apart else ()
    if conventions.declares_apart and len(forms) == 1 and not _is_static(function):
        others += _lost_declarations(view, function)
    yield from ((Doubt.UNRESOLVED, other) for other in others if other.kind in CALLABLE_KINDS and other not in forms)


def _overloads(view: GraphView, function: Symbol, types: Sequence[Symbol], by_types: bool) -> Iterator[Symbol]:
    """Yield the overloads that a call of a function may fit too."""
    forms = all_forms(view, function)
    overloads = [other for form in forms for other in view.symbols(form.path) if other.qualified == form.qualified]
    overloads += _overloads_elsewhere(view, function, types) if by_types else ()
    for other in dict.fromkeys(overloads):
        is_overload = other.kind in CALLABLE_KINDS and other not in forms
        if is_overload and any(may_be_confused(other, form, by_types) for form in forms):
            yield other


def _overloads_elsewhere(view: GraphView, function: Symbol, types: Sequence[Symbol]) -> list[Symbol]:
    """Return the namesakes in the types above and below, and those with other parameters in the same namespace."""
    related = {cls.id: cls for cls in types} | ancestors(view, types)
    paths, family = {cls.path for cls in related.values()}, family_of(view, function.path)
    is_hidden = not types and function.signature.startswith(("static ", "private "))

    def shares_namespace(path: str, qualified: str) -> bool:
        return qualified == function.qualified and not is_hidden and family_of(view, path) == family

    found = [
        other
        for other in view.named(function.name, lambda path, name: path in paths or shares_namespace(path, name))
        if other.parent in related
        or (shares_namespace(other.path, other.qualified) and parameters(other) != parameters(function))
    ]
    overriding = _overriding(view, function) if found else ()
    return [other for other in found if other not in overriding]


def _overriding(view: GraphView, method: Symbol) -> set[Symbol]:
    """Return the methods that a method overrides, and those that override it or them."""
    above = [method, *overridden(view, method)]
    below = [below.symbol for root in above for below in descendants(view, root)]
    return {form for other in (*above, *below) for form in all_forms(view, other)}


def _replaced(view: GraphView, function: Symbol) -> list[Symbol]:
    """Return the global namesakes that a function replaces, in the files that its own file loads."""
    loaded = {edge.target for edge in view.edges(function.path) if edge.kind is EdgeKind.IMPORTS} - {function.path}
    return view.named(function.name, lambda path, name: path in loaded and name == function.qualified)


def _alternatives(view: GraphView, function: Symbol) -> Iterator[Symbol]:
    """Yield the namesakes that a build may pass over for a function.

    Those are the others of its file, and the static ones of files that are included, which are often fallbacks.
    """
    yield from (s for s in view.symbols(function.path) if s.name == function.name and s.qualified != function.qualified)
    if not _is_static(function):
        twins = view.named(function.name, lambda _, qualified: qualified == function.qualified)
        yield from (twin for twin in twins if _is_static(twin) and view.edges_to([twin.path]))


def _lost_declarations(view: GraphView, function: Symbol) -> list[Symbol]:
    """Return the namesakes that are declared and never defined. The function may be the body of one."""
    declared = [other for other in view.named(function.name) if other.declaration and other != function]
    defined, family = definitions_of(view, declared), family_of(view, function.path)
    return [other for other in declared if not defined.get(other.id) and family_of(view, other.path) == family]


def _is_static(function: Symbol) -> bool:
    return function.signature.startswith("static ")
