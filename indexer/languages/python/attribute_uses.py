"""The attributes that a file uses on each of its variables, which duck typing takes as evidence of their classes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ...extraction.expressions import RECEIVER, Member, Name, last_name
from ...extraction.facts import CALLS, FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding, Scope, Site
from ...linking.mentions import MentionKind
from .stores import Variable
from .vocabulary import STANDARD_METHODS

USED = "<used>"
"""A prefix for a variable's name, which is bound to each attribute that is used on the variable.

In the file's scope, it stands for all variables and fields of that name.
"""
CALLED_ON = MentionKind.BOUND + "called on:"
"""A prefix for a receiver's name, under which other files find the methods that are called on it."""

_GETATTR = Name("getattr")
_SHORT_NAME = 3
_MOST_ATTRIBUTES = 64


def record_attribute_uses(scopes: Sequence[Scope], sites: Sequence[Site]) -> set[Variable]:
    """Record the attributes used on whatever has a method called on it, and return the variables that lead to calls."""
    top_level = scopes[FILE_SCOPE].names
    accesses = [site for site in sites if type(site.target) is Member]
    names = {(site.scope, site.target.name) for site in sites if type(site.target) is Name and site.kind is CALLS}
    called = {(binding_scope(scopes, scope, name), name) for scope, name in names if name not in top_level}
    _record_by_name(scopes, accesses)
    return called | _record_by_variable(scopes, [*accesses, *map(_as_method_call, filter(_is_lookup, sites))])


def _is_lookup(site: Site) -> bool:
    """Tell whether a site is `getattr(obj, name)` with a variable for the name."""
    return len(site.arguments) > 1 and site.target == _GETATTR and type(site.arguments[1]) is Name


def _as_method_call(lookup: Site) -> Site:
    return replace(lookup, target=Member(lookup.arguments[0], "__getattribute__"))


def binding_scope(scopes: Sequence[Scope], index: int, name: str) -> int:
    """Return the function or block around scope `index` that binds `name`, or `NONE`."""
    while (scope := scopes[index]).kind >= FUNCTION_SCOPE:
        if name in scope.names:
            return index
        index = scope.parent
    return NONE


def _record_by_variable(scopes: Sequence[Scope], accesses: Sequence[Site]) -> set[Variable]:
    used: dict[Variable, set[str]] = defaultdict(set)
    leading: set[Variable] = set()
    for site in accesses:
        root, attributes = site.target, []
        while type(root) is Member:
            attributes.append(root.name)
            root = root.owner
        if type(root) is not Name or (scope := binding_scope(scopes, site.scope, root.name)) == NONE:
            continue
        is_field = scopes[scope].names[root.name][0].value is RECEIVER
        variable = (scopes[scope].parent, attributes.pop()) if is_field else (scope, root.name)
        if attributes:
            used[variable].add(attributes[-1])
        if site.kind is CALLS:
            leading.add(variable)
    for scope, name in sorted(leading & used.keys()):
        scopes[scope].names[USED + name] = _bindings(used[scope, name], scope)
    return leading


def _record_by_name(scopes: Sequence[Scope], accesses: Sequence[Site]) -> None:
    used: dict[str, set[str]] = defaultdict(set)
    called: dict[str, set[str]] = defaultdict(set)
    for site in accesses:
        if type(target := site.target) is Member and (receiver := last_name(target.owner)):
            used[receiver].add(target.name)
            if site.kind is CALLS:
                called[receiver].add(target.name)
    top_level = scopes[FILE_SCOPE].names
    for receiver, methods in called.items():
        if receiver == "self":
            continue
        if len(used[receiver]) > 1:
            top_level[USED + receiver] = _bindings(used[receiver], FILE_SCOPE)
        if len(receiver) > _SHORT_NAME and receiver not in top_level and (own := methods - STANDARD_METHODS):
            top_level.setdefault(CALLED_ON + receiver.lstrip("_"), []).extend(_bindings(own, FILE_SCOPE))


def _bindings(attributes: Iterable[str], scope: int) -> list[Binding]:
    return [Binding(Name(name), scope) for name in sorted(attributes)[:_MOST_ATTRIBUTES] if name[:2] != "__"]
