"""Extracts variables and assignments, which are also how JavaScript builds prototypes and CommonJS exports."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import UNKNOWN, Builtin, Defined, Element, Expression, Imported, Name, Special, Typed
from ...extraction.extractor import Extractor, children
from ...extraction.facts import FILE_SCOPE, NONE, ScopeKind
from .definitions import Declarer, holds_code
from .narrowing import Narrowing
from .syntax import ContextualTypes, ExpressionReader, TypeReader, unwrapped
from .vocabulary import BASE, EXPORT, IS_MODULE, MEMBER, MODULE_VALUE, PROTOTYPE, SPREAD, THIS, Form

_PATH = re.compile(r"[#\w$]+(?:\.[#\w$]+){0,4}")
_EXPORTS = re.compile(r"(?:module\.)?exports(?:\.|$)")
_EMPTY = frozenset({"null", "undefined"})


@dataclass
class VariableHandlers:
    """Extracts block scopes and the variables that are declared in them."""

    unit: Extractor
    types: TypeReader
    expressions: ExpressionReader
    contextual: ContextualTypes
    declarer: Declarer
    assignments: AssignmentHandlers

    def __post_init__(self) -> None:
        self._hoisted: set[int] = set()

    def on_block(self, node: Node) -> None:
        if node.id not in self.unit.claimed:
            self.unit.open_scope(ScopeKind.BLOCK, node)

    def on_loop(self, node: Node) -> None:
        field = node.child_by_field_name
        self.unit.open_scope(ScopeKind.BLOCK, node)
        item = Element(self.unit.expression(field("right")))
        if any(child.type == "await" for child in node.children):
            item = Special(Form.AWAITED, (item,))
        item = item if self.unit.text(field("operator")) == "of" else Builtin("String")
        for name, value in self.expressions.destructure(field("left"), item):
            self.unit.bind(self.unit.text(name), value)

    def on_catch(self, node: Node) -> None:
        self.unit.open_scope(ScopeKind.BLOCK, node)
        for name, value in self.expressions.destructure(node.child_by_field_name("parameter"), UNKNOWN):
            self.unit.bind(self.unit.text(name), value)

    def on_cast(self, node: Node) -> None:
        if len(inside := children(node)) == 2:
            self.contextual.expect(unwrapped(inside[0]), Typed(self.types.read(inside[1])))

    def on_declaration(self, node: Node) -> None:
        declarators = children(node)
        if len(declarators) == 1:
            self.declarer.statements[declarators[0].id] = self.declarer.statements.get(node.id, node)
        if node.type == "variable_declaration":
            self._hoisted.update(declarator.id for declarator in declarators)

    def on_variable(self, node: Node) -> None:
        field = node.child_by_field_name
        pattern, value = field("name"), field("value")
        if pattern is None:
            return
        is_hoisted = node.id in self._hoisted
        scope = self.unit.enclosing(ScopeKind.FUNCTION, ScopeKind.NAMESPACE) if is_hoisted else self.unit.scope
        start = self.declarer.statements.get(node.id, node).start_byte
        declared = self.types.optional(field("type")) or self.types.documented(start).type
        if declared is not None:
            self.contextual.expect(value, Typed(declared))
        is_plain = pattern.type == "identifier"
        if is_plain and self.declarer.name_value(value, SymbolKind.FUNCTION, node, pattern, scope=scope):
            return
        if is_plain:
            self.assignments.note_variable(scope, self.unit.text(pattern), value, declared)
        is_local = self.unit.scopes[scope].local_root != NONE
        held = Typed(declared) if declared not in (None, UNKNOWN) else self.unit.expression(value)
        for name, part in self.expressions.destructure(pattern, held):
            if is_local or isinstance(part, Imported):
                self.unit.bind(self.unit.text(name), part, scope=scope)
                if isinstance(part, Imported) and not is_plain:
                    self.unit.add_site(EdgeKind.IMPORTS, name, name, part)
                continue
            spanned = node if is_plain else name
            index = self.declarer.declare(SymbolKind.CONSTANT, spanned, name, scope=scope, value=part)
            if is_plain and value is not None:
                self.unit.definitions[index].body_start = value.start_byte
            if is_plain and holds_code(value):
                self.unit.open_scope(ScopeKind.BLOCK, node, index)


@dataclass
class AssignmentHandlers:
    """Extracts what assignments add to variables, `this`, prototypes, other objects and `module.exports`."""

    unit: Extractor
    types: TypeReader
    narrowing: Narrowing
    contextual: ContextualTypes
    declarer: Declarer

    def __post_init__(self) -> None:
        self._unset: set[tuple[int, str]] = set()
        """Variables declared with neither a type nor a value. Only these take their type from assignments."""
        self._extended: set[tuple[int, str]] = set()
        self._prototype_aliases: dict[tuple[int, str], str] = {}
        self._constructor_fields: dict[tuple[int, str], tuple[Node, Node]] = {}

    def on_assignment(self, node: Node) -> None:
        left, value = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or value is None or not self.unit.text(node.child(1)).startswith(("=", "?", "||")):
            return
        path = self.unit.text(left)
        self.narrowing.forget(path, node.end_byte)
        if left.type in ("identifier", "member_expression"):
            self.contextual.expect(value, self.unit.expression(left))
        if not _PATH.fullmatch(path):
            return
        if exports := _EXPORTS.match(path):
            self._assign_export(node, left, value, path[exports.end() :])
        elif left.type == "identifier":
            if ((scope := self._declaring_scope(path)), path) in self._unset:
                self.unit.bind(path, self.unit.expression(value), scope=scope)
        elif path.startswith(f"{THIS}."):
            self._assign_to_receiver(node, left, value, path.removeprefix(f"{THIS}."))
        else:
            self._assign_property(node, left, value, path)

    def note_variable(self, scope: int, name: str, value: Node | None, declared: Expression | None) -> None:
        """Note how a variable is declared, which decides what later assignments to it and its properties mean."""
        if declared in (None, UNKNOWN) and (value is None or value.type in _EMPTY):
            self._unset.add((scope, name))
        while (value := unwrapped(value)) is not None and value.type == "assignment_expression":
            left, value = self.unit.text(value.child_by_field_name("left")), value.child_by_field_name("right")
            if left == "module.exports":
                self.unit.bind(MODULE_VALUE, Name(name), scope=FILE_SCOPE)
        if value is not None and value.type == "member_expression":
            if (path := self.unit.text(value)).endswith(f".{PROTOTYPE}") and _PATH.fullmatch(path):
                self._prototype_aliases[scope, name] = path
            elif path == "module.exports":
                self.unit.bind(MODULE_VALUE, Name(name), scope=FILE_SCOPE)

    def note_object_call(self, callee: str, passed: list[Node]) -> None:
        """Record a library call that gives an object a base, or copies properties into it."""
        path = self.unit.text(passed[0])
        if len(passed) < 2 or not _PATH.fullmatch(path):
            return
        scope, owner = self._declaring_scope(path.partition(".")[0]), path.removesuffix(f".{PROTOTYPE}")
        if callee == "inherits":
            self.unit.bind(f"{path}.{BASE}", Special(Form.INSTANCE, (self.unit.expression(passed[1]),)), scope=scope)
        elif callee == "setPrototypeOf" and owner != path:
            self.unit.bind(f"{owner}.{BASE}", self.unit.expression(passed[1]), scope=scope)
        elif callee == "assign" and _EXPORTS.fullmatch(path):
            for source in passed[1:]:
                self.unit.bind(MODULE_VALUE, self.unit.expression(source), scope=FILE_SCOPE)
        elif callee == "assign" and path != THIS:
            for source in passed[1:]:
                self._assign_whole(scope, path, source)

    def declare_constructor_fields(self) -> None:
        """Define a field for each property that a constructor assigns to `this` and its class does not declare."""
        for (scope, key), (node, name) in self._constructor_fields.items():
            if not any(isinstance(binding.value, Defined) for binding in self.unit.scopes[scope].names[key]):
                value = node.child_by_field_name("right")
                self.declarer.declare(SymbolKind.FIELD, node, name, key, body=value, scope=scope, value=None)

    def _declaring_scope(self, name: str) -> int:
        scope = self.unit.scope
        while scope != FILE_SCOPE and name not in self.unit.scopes[scope].names:
            scope = self.unit.scopes[scope].parent
        return scope

    def _assign_export(self, node: Node, left: Node, value: Node, name: str) -> None:
        if "." in name:
            return
        mark_module(self.unit)
        key, inner = EXPORT + name if name else MODULE_VALUE, unwrapped(value) or value
        own = None if name else inner.child_by_field_name("name")
        written = own or left.child_by_field_name("property") or left
        if not self.declarer.name_value(value, SymbolKind.FUNCTION, node, written, key=key, scope=FILE_SCOPE):
            if name and inner.type not in ("identifier", "member_expression", "assignment_expression"):
                details = {"body": value, "scope": FILE_SCOPE, "value": None}
                self.declarer.declare(SymbolKind.CONSTANT, node, written, key, **details)
            self.unit.bind(key, self.unit.expression(value), scope=FILE_SCOPE)
        elif name and inner.type != "class":
            self.declarer.receivers[inner.id] = Name("exports"), None

    def _assign_to_receiver(self, node: Node, left: Node, value: Node, name: str) -> None:
        holder = self.declarer.property_tables.get(self._declaring_scope(THIS))
        written = left.child_by_field_name("property")
        if holder is None or written is None or "." in name or self.unit.text(value).startswith(f"{THIS}.{name}.bind("):
            return
        scope, key = holder[0], holder[1] + name
        in_class = self.unit.scopes[scope].kind is ScopeKind.CLASS
        if self.unit.language.name != "javascript":
            if in_class and key in self.unit.scopes[scope].names:
                self.unit.bind(key, self.unit.expression(value), scope=scope)
            return
        owner = self.unit.scopes[self.unit.scope].owner
        in_constructor = owner != NONE and self.unit.definitions[owner].kind is SymbolKind.CONSTRUCTOR
        qualifier = "" if in_class else holder[1].partition(".")[0]
        details = {"key": key, "scope": scope, "qualifier": qualifier}
        may_define = in_constructor or qualifier
        if may_define and (function := self.declarer.name_value(value, SymbolKind.METHOD, node, written, **details)):
            this = self.unit.scopes[self._declaring_scope(THIS)].names[THIS][0].value
            self.declarer.receivers[function.id] = this, holder
            return
        declared = self.types.documented(node.start_byte).type
        self.unit.bind(key, Typed(declared) if declared else self.unit.expression(value), scope=scope)
        if in_class and in_constructor and holder[1] == MEMBER:
            self._constructor_fields.setdefault((scope, key), (node, written))

    def _assign_property(self, node: Node, left: Node, value: Node, path: str) -> None:
        root, _, rest = path.partition(".")
        scope = self._declaring_scope(root)
        if alias := self._prototype_aliases.get((scope, root)):
            root = alias.partition(".")[0]
            path, scope = f"{alias}.{rest}", self._declaring_scope(root)
        owner, _, name = path.rpartition(".")
        if name == PROTOTYPE:
            self._assign_whole(scope, path, value)
            return
        written = left.child_by_field_name("property") or left
        qualifier = owner.removesuffix(f".{PROTOTYPE}")
        is_method = qualifier != owner
        if not is_method and not self._takes_properties(scope, root):
            return
        kind = SymbolKind.METHOD if is_method else SymbolKind.FUNCTION
        if function := self.declarer.name_value(value, kind, node, written, key=path, scope=scope, qualifier=qualifier):
            self.declarer.receivers[function.id] = self.unit.expression(left.child(0)), (scope, f"{owner}.")
        else:
            self.unit.bind(path, self.unit.expression(value), scope=scope)
        self._extend(scope, root)

    def _takes_properties(self, scope: int, name: str) -> bool:
        """Return whether assigning to a property of `name` declares it. In TypeScript only functions allow that."""
        bindings = self.unit.scopes[scope].names.get(name)
        if self.unit.language.name == "javascript":
            return True
        first = bindings[0].value if bindings else None
        return isinstance(first, Defined) and self.unit.definitions[first.definition].kind is SymbolKind.FUNCTION

    def _assign_whole(self, scope: int, path: str, value: Node) -> None:
        owner = path.removesuffix(f".{PROTOTYPE}")
        self.declarer.qualifiers[value.id] = owner
        is_derived = owner != path and value.type in ("call_expression", "new_expression")
        key = f"{owner}.{BASE}" if is_derived else f"{path}.{SPREAD}"
        self.unit.bind(key, self.unit.expression(value), scope=scope)
        if owner != path and owner.isidentifier():
            self.declarer.receivers[value.id] = Special(Form.INSTANCE, (Name(owner),)), None
        elif "." not in path:
            self._extend(scope, path)

    def _extend(self, scope: int, name: str) -> None:
        if (scope, name) not in self._extended and name in self.unit.scopes[scope].names:
            self._extended.add((scope, name))
            self.unit.bind(name, Special(Form.EXPANDO, (), name), scope=scope)


def mark_module(unit: Extractor) -> None:
    """Record that the file is a module, whose top-level names are not global."""
    if IS_MODULE not in unit.scopes[FILE_SCOPE].names:
        unit.bind(IS_MODULE, UNKNOWN, scope=FILE_SCOPE)
