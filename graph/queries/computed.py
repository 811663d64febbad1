"""The calls of wholly computed method names that may run a given method."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence

from ...core import ids
from ...core.code import ANY_RECEIVER, ComputedCall, Doubt, Symbol, SymbolKind
from ...indexer.languages.conventions import Conventions
from ..store.view import GraphView
from .hierarchy import ancestors, members
from .signatures import arity
from .uses import family_of


def computed_calls(
    view: GraphView, method: Symbol, types: Sequence[Symbol], conventions: Conventions
) -> Iterator[tuple[str, int]]:
    """Yield the path and line of each such call. `types` are the method's type and that type's subtypes."""
    family = family_of(view, method.path)
    paths = sorted(path for path in view.doubting([(Doubt.BUILT, ANY_RECEIVER)]) if family_of(view, path) == family)
    if not paths:
        return
    related = [*types, *ancestors(view, types).values()]
    table, required = method.qualified.rpartition(".")[0], arity(method)[0]
    receivers = {method.path, ids.symbol_id(method.path, table), ids.symbol_id("", table), *(cls.id for cls in related)}
    is_hidden = bool(re.match(conventions.hidden_methods, method.signature))

    def may_run(call: ComputedCall) -> bool:
        if call.arguments is not None and call.arguments < required:
            return False
        if call.receiver:
            return call.receiver in receivers
        if method.kind is not SymbolKind.METHOD:
            return False
        given = call.constructor_arguments
        return given is None or not types or any(_fewest_to_construct(view, cls) <= given for cls in types)

    for path in paths:
        for name, lines in view.unexplained(path).get(Doubt.BUILT, {}).items():
            if (call := ComputedCall.parse(name)) and may_run(call):
                is_seen = call.sees_hidden or not is_hidden
                yield from ((path, line) for line in lines if is_seen or _is_inside(related, path, line))


def _fewest_to_construct(view: GraphView, cls: Symbol) -> int:
    """Return how many arguments a class's own constructors need at least. An inherited one counts as needing none."""
    own = (member for member in members(view, cls) if member.kind is SymbolKind.CONSTRUCTOR and member.parent == cls.id)
    return min((arity(constructor)[0] for constructor in own), default=0)


def _is_inside(types: Collection[Symbol], path: str, line: int) -> bool:
    return any(cls.path == path and cls.start_line <= line <= cls.end_line for cls in types)
