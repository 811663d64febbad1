"""Notes which attributes are used on each local variable and on each `self.field`, as evidence of its type."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ...extraction.expressions import RECEIVER, Member, Name
from ...extraction.facts import CALLS, FUNCTION_SCOPE, NONE, Binding, Scope, Site

USED = "<used>"
"""Followed by a variable's name. It is bound once to the name of each attribute that is used on that variable."""

Variable = tuple[int, str]
"""A scope, and a name in it."""


def note_attributes(scopes: Sequence[Scope], sites: Sequence[Site]) -> set[Variable]:
    """Returns the variables and fields through which a method is called. Only they are worth the cost of inference."""
    used: dict[Variable, set[str]] = defaultdict(set)
    receivers = set()
    for site in sites:
        root = site.target
        if type(root) is not Member:
            continue
        attributes = []
        while type(root) is Member:
            attributes.append(root.name)
            root = root.owner
        if type(root) is not Name or (scope := binding_scope(scopes, site.scope, root.name)) == NONE:
            continue
        if scopes[scope].names[root.name][0].value is not RECEIVER:
            variable = scope, root.name
        elif len(attributes) > 1:
            variable = scopes[scope].parent, attributes.pop()
        else:
            continue
        used[variable].add(attributes[-1])
        if site.kind is CALLS:
            receivers.add(variable)
    for scope, name in sorted(receivers):
        notes = [Binding(Name(one), scope) for one in sorted(used[scope, name]) if not one.startswith("__")]
        scopes[scope].names[USED + name] = notes
    return receivers


def binding_scope(scopes: Sequence[Scope], index: int, name: str) -> int:
    while (scope := scopes[index]).kind >= FUNCTION_SCOPE:
        if name in scope.names:
            return index
        index = scope.parent
    return NONE
