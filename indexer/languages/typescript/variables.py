"""Variables and assignments, which is also how JavaScript builds prototypes and CommonJS exports."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import UNKNOWN, Builtin, Defined, Element, Expression, Imported, Name, Special, Typed
from ...extraction.extractor import parts
from ...extraction.facts import FILE_SCOPE, NONE, ScopeKind
from ..spec import Language
from .definitions import DefinitionExtractor, holds_code
from .reading import unwrapped
from .vocabulary import BASE, EXPORT, IS_MODULE, MEMBER, MODULE_VALUE, PROTOTYPE, SPREAD, THIS, Form

_PATH = re.compile(r"[#\w$]+(?:\.[#\w$]+){0,4}")
_EXPORTS = re.compile(r"(?:module\.)?exports(?:\.|$)")
_EMPTY = frozenset({"null", "undefined"})


class VariableExtractor(DefinitionExtractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._hoisted: set[int] = set()
        self._unset: set[tuple[int, str]] = set()
        """Variables declared with neither a type nor a value. Only these take their type from assignments."""
        self._extended: set[tuple[int, str]] = set()
        self._prototype_aliases: dict[tuple[int, str], str] = {}
        self._constructor_fields: dict[tuple[int, str], tuple[Node, Node]] = {}

    def finish(self) -> None:
        """What a constructor assigns to `this` is a field, unless the class declares it."""
        for (scope, key), (node, name) in self._constructor_fields.items():
            if not any(isinstance(binding.value, Defined) for binding in self.scopes[scope].names[key]):
                value = node.child_by_field_name("right")
                self.declare(SymbolKind.FIELD, node, name, key, body=value, scope=scope, value=None)

    def on_block(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.open_scope(ScopeKind.BLOCK, node)

    def on_loop(self, node: Node) -> None:
        field = node.child_by_field_name
        self.open_scope(ScopeKind.BLOCK, node)
        item = Element(self.expression(field("right")))
        if any(child.type == "await" for child in node.children):
            item = Special(Form.AWAITED, (item,))
        item = item if self.text(field("operator")) == "of" else Builtin("String")
        for name, value in self.destructure(field("left"), item):
            self.bind(self.text(name), value)

    def on_catch(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)
        for name, value in self.destructure(node.child_by_field_name("parameter"), UNKNOWN):
            self.bind(self.text(name), value)

    def on_cast(self, node: Node) -> None:
        if len(inside := parts(node)) == 2:
            self.expect(unwrapped(inside[0]), Typed(self.type(inside[1])))

    def on_declaration(self, node: Node) -> None:
        declarators = parts(node)
        if len(declarators) == 1:
            self.wrappers[declarators[0].id] = self.wrappers.get(node.id, node)
        if node.type == "variable_declaration":
            self._hoisted.update(declarator.id for declarator in declarators)

    def on_variable(self, node: Node) -> None:
        field = node.child_by_field_name
        pattern, value = field("name"), field("value")
        if pattern is None:
            return
        scope = self.enclosing(ScopeKind.FUNCTION, ScopeKind.NAMESPACE) if node.id in self._hoisted else self.scope
        start = self.wrappers.get(node.id, node).start_byte
        declared = self.written_type(field("type")) or self.comment_types(start).type
        if declared is not None:
            self.expect(value, Typed(declared))
        is_plain = pattern.type == "identifier"
        if is_plain and self.name_value(value, SymbolKind.FUNCTION, node, pattern, scope=scope):
            return
        if is_plain:
            self._note_variable(scope, self.text(pattern), value, declared)
        is_local = self.scopes[scope].local_root != NONE
        held = Typed(declared) if declared not in (None, UNKNOWN) else self.expression(value)
        for name, part in self.destructure(pattern, held):
            if is_local or isinstance(part, Imported):
                self.bind(self.text(name), part, scope=scope)
                if isinstance(part, Imported) and not is_plain:
                    self.add_site(EdgeKind.IMPORTS, name, name, part)
                continue
            index = self.declare(SymbolKind.CONSTANT, node if is_plain else name, name, scope=scope, value=part)
            if is_plain and value is not None:
                self.definitions[index].body_start = value.start_byte
            if is_plain and holds_code(value):
                self.open_scope(ScopeKind.BLOCK, node, index)

    def on_assignment(self, node: Node) -> None:
        left, value = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or value is None or not self.text(node.child(1)).startswith(("=", "?", "||")):
            return
        path = self.text(left)
        self.forget(path, node.end_byte)
        if left.type in ("identifier", "member_expression"):
            self.expect(value, self.expression(left))
        if not _PATH.fullmatch(path):
            return
        if exports := _EXPORTS.match(path):
            self._assign_export(node, left, value, path[exports.end() :])
        elif left.type == "identifier":
            if ((scope := self.declaring_scope(path)), path) in self._unset:
                self.bind(path, self.expression(value), scope=scope)
        elif path.startswith(f"{THIS}."):
            self._assign_to_receiver(node, left, value, path.removeprefix(f"{THIS}."))
        else:
            self._assign_property(node, left, value, path)

    def note_object_call(self, callee: str, passed: list[Node]) -> None:
        """The library calls that give an object a base, or copy properties into it."""
        path = self.text(passed[0])
        if len(passed) < 2 or not _PATH.fullmatch(path):
            return
        scope, owner = self.declaring_scope(path.partition(".")[0]), path.removesuffix(f".{PROTOTYPE}")
        if callee == "inherits":
            self.bind(f"{path}.{BASE}", Special(Form.INSTANCE, (self.expression(passed[1]),)), scope=scope)
        elif callee == "setPrototypeOf" and owner != path:
            self.bind(f"{owner}.{BASE}", self.expression(passed[1]), scope=scope)
        elif callee == "assign" and _EXPORTS.fullmatch(path):
            for source in passed[1:]:
                self.bind(MODULE_VALUE, self.expression(source), scope=FILE_SCOPE)
        elif callee == "assign" and path != THIS:
            for source in passed[1:]:
                self._assign_whole(scope, path, source)

    def declaring_scope(self, name: str) -> int:
        scope = self.scope
        while scope != FILE_SCOPE and name not in self.scopes[scope].names:
            scope = self.scopes[scope].parent
        return scope

    def _note_variable(self, scope: int, name: str, value: Node | None, declared: Expression | None) -> None:
        if declared in (None, UNKNOWN) and (value is None or value.type in _EMPTY):
            self._unset.add((scope, name))
        while (value := unwrapped(value)) is not None and value.type == "assignment_expression":
            left, value = self.text(value.child_by_field_name("left")), value.child_by_field_name("right")
            if left == "module.exports":
                self.bind(MODULE_VALUE, Name(name), scope=FILE_SCOPE)
        if value is not None and value.type == "member_expression":
            if (path := self.text(value)).endswith(f".{PROTOTYPE}") and _PATH.fullmatch(path):
                self._prototype_aliases[scope, name] = path
            elif path == "module.exports":
                self.bind(MODULE_VALUE, Name(name), scope=FILE_SCOPE)

    def _assign_export(self, node: Node, left: Node, value: Node, name: str) -> None:
        if "." in name:
            return
        self.mark_module()
        key, inner = EXPORT + name if name else MODULE_VALUE, unwrapped(value) or value
        own = None if name else inner.child_by_field_name("name")
        written = own or left.child_by_field_name("property") or left
        if not self.name_value(value, SymbolKind.FUNCTION, node, written, key=key, scope=FILE_SCOPE):
            if name and inner.type not in ("identifier", "member_expression", "assignment_expression"):
                details = {"body": value, "scope": FILE_SCOPE, "value": None}
                self.declare(SymbolKind.CONSTANT, node, written, key, **details)
            self.bind(key, self.expression(value), scope=FILE_SCOPE)
        elif name and inner.type != "class":
            self.receivers[inner.id] = Name("exports"), None

    def mark_module(self) -> None:
        if IS_MODULE not in self.scopes[FILE_SCOPE].names:
            self.bind(IS_MODULE, UNKNOWN, scope=FILE_SCOPE)

    def _assign_to_receiver(self, node: Node, left: Node, value: Node, name: str) -> None:
        holder = self.holders.get(self.declaring_scope(THIS))
        written = left.child_by_field_name("property")
        if holder is None or written is None or "." in name or self.text(value).startswith(f"{THIS}.{name}.bind("):
            return
        scope, key = holder[0], holder[1] + name
        in_class = self.scopes[scope].kind is ScopeKind.CLASS
        if self.language.name != "javascript":
            if in_class and key in self.scopes[scope].names:
                self.bind(key, self.expression(value), scope=scope)
            return
        owner = self.scopes[self.scope].owner
        in_constructor = owner != NONE and self.definitions[owner].kind is SymbolKind.CONSTRUCTOR
        qualifier = "" if in_class else holder[1].partition(".")[0]
        details = {"key": key, "scope": scope, "qualifier": qualifier}
        if (in_constructor or qualifier) and self.name_value(value, SymbolKind.METHOD, node, written, **details):
            self.receivers[(unwrapped(value) or value).id] = self._receiver_here(), holder
            return
        declared = self.comment_types(node.start_byte).type
        self.bind(key, Typed(declared) if declared else self.expression(value), scope=scope)
        if in_class and in_constructor and holder[1] == MEMBER:
            self._constructor_fields.setdefault((scope, key), (node, written))

    def _receiver_here(self) -> Expression:
        return self.scopes[self.declaring_scope(THIS)].names[THIS][0].value

    def _assign_property(self, node: Node, left: Node, value: Node, path: str) -> None:
        root, _, rest = path.partition(".")
        scope = self.declaring_scope(root)
        if alias := self._prototype_aliases.get((scope, root)):
            root = alias.partition(".")[0]
            path, scope = f"{alias}.{rest}", self.declaring_scope(root)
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
        if self.name_value(value, kind, node, written, key=path, scope=scope, qualifier=qualifier):
            self.receivers[(unwrapped(value) or value).id] = self.expression(left.child(0)), (scope, f"{owner}.")
        else:
            self.bind(path, self.expression(value), scope=scope)
        self._extend(scope, root)

    def _takes_properties(self, scope: int, name: str) -> bool:
        """In TypeScript only functions do: any other object has the properties that its type declares."""
        bindings = self.scopes[scope].names.get(name)
        if self.language.name == "javascript":
            return True
        first = bindings[0].value if bindings else None
        return isinstance(first, Defined) and self.definitions[first.definition].kind is SymbolKind.FUNCTION

    def _assign_whole(self, scope: int, path: str, value: Node) -> None:
        owner = path.removesuffix(f".{PROTOTYPE}")
        self.qualifiers[value.id] = owner
        is_derived = owner != path and value.type in ("call_expression", "new_expression")
        self.bind(f"{owner}.{BASE}" if is_derived else f"{path}.{SPREAD}", self.expression(value), scope=scope)
        if owner != path and owner.isidentifier():
            self.receivers[value.id] = Special(Form.INSTANCE, (Name(owner),)), None
        elif "." not in path:
            self._extend(scope, path)

    def _extend(self, scope: int, name: str) -> None:
        if (scope, name) not in self._extended and name in self.scopes[scope].names:
            self._extended.add((scope, name))
            self.bind(name, Special(Form.EXTENDED, (), name), scope=scope)
