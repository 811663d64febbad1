"""The methods that `getattr(obj, name)` and `inspect.getmembers(obj)` may hand to a caller."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

from ....core.code import Doubt
from ...extraction.expressions import Builtin, Either, Element, Expression, Member, Name, Result, Special
from ...extraction.facts import CALLS, CLASS_SCOPE, RETURNED
from ...linking.accounting import Accounting, bindings_of
from ...linking.computed import class_ids, computed_call_doubts
from ...linking.files import File, site_point
from ...linking.memo import TooDeep
from ...linking.mentions import MentionKind
from ...linking.values import union
from ...selection import is_test

_STRING = Builtin("str")
_FORWARDERS = ("__getattr__", "__getattribute__")


class PythonAccounting(Accounting):
    def more_doubts(self, file: File) -> Iterator[tuple[int, Doubt, str]]:
        lookups = {index for index in file.mentions.get(MentionKind.CALL + "getattr", ()) if _is_computed(file, index)}
        lookups = lookups and lookups & _called_or_returned(file)
        lookups.update(file.mentions.get(MentionKind.CALL + "getmembers", ()))
        for site in (file.facts.sites[index] for index in sorted(lookups)):
            with suppress(TooDeep):
                owners = union(self.evaluator.evaluate(owner, site_point(file, site)) for owner in site.arguments[:1])
                yield from computed_call_doubts(file, site.line, class_ids(owners))


def _called_or_returned(file: File) -> set[int]:
    """Return the sites whose result is called or returned, at once or by way of a variable or a field."""
    used = [(site.target, site.scope) for site in file.facts.sites if site.kind is CALLS]
    for index, scope in enumerate(file.scopes):
        used += [(binding.value, index) for binding in scope.names.get(RETURNED, ())]
    variables = {(bindings_of(value.name, file, scope)[0], value.name) for value, scope in used if type(value) is Name}
    fields = {site.target.name for site in file.facts.sites if site.kind is CALLS and type(site.target) is Member}
    for index, scope in enumerate(file.scopes):
        variables.update((index, name) for name in scope.names if scope.kind is CLASS_SCOPE and name in fields)
    values = [bound.value for scope, name in variables for bound in file.scopes[scope].names.get(name, ())]
    values += [value for value, _ in used]
    values += [option for value in values if type(value) is Either for option in value.options]
    return {value.site for value in values if type(value) is Result}


def _is_computed(file: File, index: int) -> bool:
    """Tell whether the `getattr` at a site may ask for a name that is not written in the code."""
    site = file.facts.sites[index]
    function = file.owner(site.scope)
    if len(site.arguments) < 2 or (function and function.name in _FORWARDERS):  # Their callers write the name.
        return False
    name = site.arguments[1]
    if type(name) is not Name:
        return not _is_spelled(name, file)
    if function and is_test(file.path) and any(given.name == name.name for given in function.definition.parameters):
        return False  # A test takes such names from its own strings.
    bindings = bindings_of(name.name, file, site.scope)[1]
    return not bindings or not all(_is_spelled(binding.value, file) for binding in bindings)


def _is_spelled(name: Expression, file: File) -> bool:
    """Tell whether string literals give a name, or its start. Those strings cast their own doubt."""
    match name:
        case Special("operator", (left,)):
            return _is_spelled(left, file)
        case Element(Builtin("tuple" | "list" | "set", options)) | Either(options):
            return all(_is_spelled(option, file) for option in options)
        case Result(site):
            return file.facts.sites[site].target == Member(_STRING, "format")
    return name == _STRING
