"""What Python code puts into a collection after making it, or into a field of another object."""

from __future__ import annotations

from collections import defaultdict

from msgspec import structs
from tree_sitter import Node

from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Builtin,
    Defined,
    Either,
    Expression,
    Lambda,
    Member,
    Name,
    Result,
    Special,
    last_name,
)
from ...extraction.extractor import ExtractorPart
from ...extraction.facts import FILE_SCOPE, FUNCTION_SCOPE, NONE, Binding
from ...linking.mentions import MentionKind

ITEMS = "<items>"
"""A prefix for a collection's name. The prefixed name is bound to each item that is put into it."""
ASSIGNED = MentionKind.BOUND + "assigned:"
"""A prefix for a field's name, which the file's scope binds for each `other.field = value`."""

ADDING = frozenset({"add", "append", "appendleft", "insert", "setdefault"})
"""The methods that put their last argument into a collection."""

_COLLECTIONS = {"list": "list", "set": "set", "deque": "deque", "dict": "dict", "OrderedDict": "dict"}
_FIRST_BINDINGS = 4

Variable = tuple[int, str]
"""A scope, and a name in it."""


class StoreReader(ExtractorPart):
    """The recorder of stores. A collection's items are a lazy part of its value, since few are ever asked for."""

    _added: list[tuple[Expression, Binding]] = []

    def add_item(self, collection: Expression, item: Expression, statement: Node) -> None:
        if _may_be_ours(item):
            self._added.append((collection, Binding(item, self.extractor.scope, statement.start_byte + 1)))

    def set_field(self, owner: Expression, name: str, value: Expression, statement: Node) -> None:
        if _may_be_ours(value):
            stored = Special("assigned", (owner, value))
            self.bind(ASSIGNED + name, stored, statement.start_byte + 1, scope=FILE_SCOPE)

    def finish(self) -> list[Binding]:
        """Give each collection that starts as a literal or an empty one its later items, and return those items."""
        scopes, items = self.extractor.scopes, defaultdict(list)
        for collection, item in self._added:
            if variable := self._variable(collection, item.written_in):
                items[variable].append(item)
        kept = []
        for (scope, name), added in items.items():
            if self._extend(scopes[scope].names[name], Special("items", (Lambda(scope),), name)):
                scopes[scope].names[ITEMS + name] = added
                kept += added
        return kept

    def _variable(self, written: Expression, scope: int) -> Variable | None:
        """Return the variable that `name`, `self.name` or `cls.name` means in a scope."""
        scopes = self.extractor.scopes
        root = written.owner if type(written) is Member else written
        if type(root) is not Name:
            return None
        while scope != NONE and root.name not in scopes[scope].names:
            scope = scopes[scope].parent
        if scope == NONE:
            return None
        if type(written) is not Member:
            return scope, root.name
        is_own = scopes[scope].names[root.name][0].value in (RECEIVER, Special("class"))
        owner = scopes[scope].parent
        is_field = is_own and scopes[scope].kind is FUNCTION_SCOPE and written.name in scopes[owner].names
        return (owner, written.name) if is_field else None

    def _extend(self, bindings: list[Binding], items: Expression) -> bool:
        """Add `items` to the bindings that make a collection, and tell whether there was one."""
        is_extended = False
        for index, binding in enumerate(bindings[:_FIRST_BINDINGS]):
            value = binding.value
            definition = self.extractor.definitions[value.definition] if type(value) is Defined else None
            if extended := self._with_items(definition.value if definition else value, items):
                is_extended = True
                if definition:
                    definition.value = extended
                else:
                    bindings[index] = structs.replace(binding, value=extended)
        return is_extended

    def _with_items(self, value: Expression | None, items: Expression) -> Expression | None:
        if type(value) is Result and not (site := self.extractor.sites[value.site]).arguments:
            value = Builtin(_COLLECTIONS.get(last_name(site.target), ""))
        if type(value) is not Builtin or value.type not in _COLLECTIONS:
            return None
        held = Either((*value.arguments[-1:], items))
        return Builtin(value.type, (UNKNOWN, held) if value.type == "dict" else (held,))


def _may_be_ours(value: Expression) -> bool:
    """Tell whether a value may be, or hold, an object or a function of the project."""
    return value is not UNKNOWN and (type(value) is not Builtin or bool(value.arguments))
