"""Lua, where definitions are assignments. The file's scope binds a table's member under its dotted path."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import Builtin, Defined, Expression, Imported, Member, Special
from ...extraction.extractor import children
from ...extraction.facts import FILE_SCOPE, NONE, RETURNED, ScopeKind
from ..scoped.extract import PRIVATE, QueryMatch, ScopedExtractor
from ..spec import Language

NIL = Builtin("nil")
# Forms of `Special` for a computed key in a table. A method is called at once, with the table as its first argument.
COMPUTED_FUNCTION = "computed function"
COMPUTED_METHOD = "computed method"

_PATH = re.compile(r"\w+(?:[.:]\w+)*")
_DEEPEST_TABLE = 3


class LuaExtractor(ScopedExtractor):
    wrappers = frozenset({"parenthesized_expression"})
    literals = {"string": "string", "nil": "nil"}
    keywords = {}

    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._defined: dict[int, int] = {}
        """The definition of each function that was assigned to a name."""
        self._private: set[str] = set()

    def read_expression(self, node: Node) -> Expression:
        if node.type == "function_call":
            if module := self._required(node):
                return Imported(module)
            arguments = children(node.child_by_field_name("arguments"))
            if self._calls(node, "setmetatable") and len(arguments) == 2:
                return self.expression(self._index_of(arguments[1]))
        return super().read_expression(node)

    def on_call(self, matched: QueryMatch, node: Node) -> None:
        if module := self._required(node):
            self.add_site(EdgeKind.IMPORTS, node, node, Imported(module))
        else:
            super().on_call(matched, node)

    def on_index(self, matched: QueryMatch, node: Node) -> None:
        """Record a read such as `table[key]`, unless a literal gives its key away."""
        table, key, around = node.child_by_field_name("table"), node.child_by_field_name("field"), node.parent
        if key is None or around is None or around.type == "variable_list":
            return
        if not any(part.type in ("string", "number") for part in (key, *children(key))):
            passed = children(around.child_by_field_name("arguments"))[:1]
            form = COMPUTED_METHOD if [*map(self.text, passed)] == [self.text(table)] else COMPUTED_FUNCTION
            self.add_site(EdgeKind.REFERENCES, node, key, Special(form, (self.expression(table),)))

    def on_function(self, matched: QueryMatch, node: Node) -> None:
        target = matched["name"] or node
        owner, colon, _ = self.text(target).rpartition(":")
        is_local = node.children[0].type == "local"
        index = self._define_function(node, target, self.text(target), is_local, matched["body"])
        self.open_scope(ScopeKind.FUNCTION, node, index)
        if colon:
            self.bind("self", self.path(owner))

    def on_lambda(self, matched: QueryMatch, node: Node) -> None:
        self.open_scope(ScopeKind.FUNCTION, node, self._defined.get(node.id, NONE))

    def on_declared(self, matched: QueryMatch, node: Node) -> None:
        self._assign(node, node, self.text(node), None, True)

    def on_assignments(self, matched: QueryMatch, node: Node) -> None:
        lists = children(node)
        outer = node.parent
        whole = outer if outer is not None and outer.type == "variable_declaration" else node
        values = children(lists[-1]) if len(lists) > 1 else []
        for position, target in enumerate(lists[0].children_by_field_name("name") if lists else ()):
            value = values[position] if position < len(values) else target.parent
            self._assign(whole, target, self.text(target), value, whole is not node)

    def on_return(self, matched: QueryMatch, node: Node) -> None:
        function = self.enclosing(ScopeKind.FUNCTION)
        for value in [item for values in children(node) for item in children(values)][:1]:
            if function == FILE_SCOPE and value.type == "table_constructor":
                self._define_fields(RETURNED, value)
            else:
                self.bind(RETURNED, self.expression(value), value.end_byte, scope=function)

    def _assign(self, whole: Node, target: Node, path: str, value: Node | None, is_local: bool) -> None:
        if not _PATH.fullmatch(path.replace(RETURNED, "_")):
            return
        self.claimed.add(target.id)
        if value is not None and value.type == "function_definition":
            self._defined[value.id] = self._define_function(whole, target, path, is_local, value)
            return
        scope, held = self._scope_of(path, is_local), self.expression(value)
        is_new = self.scope == FILE_SCOPE and path not in self.scopes[FILE_SCOPE].names
        if is_new and value is not None and not _is_import(held):
            index = self._define(SymbolKind.CONSTANT, whole, target, path, scope, value)
            self.definitions[index].value = held
            if value.type == "table_constructor" and path.count(".") < _DEEPEST_TABLE:
                self._define_fields(path, value)
        else:
            self.bind(path, NIL if value is None else held, whole.end_byte, scope=scope)

    def _define_fields(self, table: str, constructor: Node) -> None:
        for field in children(constructor):
            name = field.child_by_field_name("name")
            if name is not None and name == field.child(0):
                self._assign(field, name, f"{table}.{self.text(name)}", field.child_by_field_name("value"), False)

    def _define_function(self, whole: Node, target: Node, path: str, is_local: bool, body: Node | None) -> int:
        kind = SymbolKind.METHOD if ":" in path else SymbolKind.FUNCTION
        path = path.replace(":", ".")
        if body is not None and body.type == "function_definition":
            body = body.child_by_field_name("body")
        return self._define(kind, whole, target, path, self._scope_of(path, is_local), body)

    def _define(self, kind: SymbolKind, whole: Node, target: Node, path: str, scope: int, body: Node | None) -> int:
        table, _, name = path.rpartition(".")
        root = path.partition(".")[0]
        traits = (PRIVATE,) if root in self._private or root == RETURNED else ()
        named = target.named_children[-1] if target.named_children else target
        qualifier = table.removeprefix(RETURNED).lstrip(".")
        index = self.define(
            kind, whole, named, body=body, name=name, qualifier=qualifier, scope=scope, bind=False, traits=traits
        )
        self.bind(path, Defined(index), scope=scope)
        return index

    def _scope_of(self, path: str, is_local: bool) -> int:
        if is_local:
            if self.scope == FILE_SCOPE:
                self._private.add(path)
            return self.scope
        return self.declaring_scope(path.partition(".")[0])

    def _index_of(self, metatable: Node) -> Node | None:
        """Return the table that supplies missing members. A named metatable is taken to be its own `__index`."""
        if metatable.type != "table_constructor":
            return metatable
        fields = (field for field in children(metatable) if self.text(field.child_by_field_name("name")) == "__index")
        return next((field.child_by_field_name("value") for field in fields), None)

    def _calls(self, call: Node, function: str) -> bool:
        callee = call.child_by_field_name("name")
        return callee is not None and callee.type == "identifier" and self.text(callee) == function

    def _required(self, call: Node) -> str:
        if not self._calls(call, "require"):
            return ""
        arguments = children(call.child_by_field_name("arguments"))
        return self.text(arguments[0].child_by_field_name("content")) if arguments else ""


def _is_import(value: Expression) -> bool:
    return isinstance(value, Imported) or (isinstance(value, Member) and _is_import(value.owner))


EXTRACTOR = LuaExtractor
