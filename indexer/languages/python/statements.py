"""Python's statements that bind names: assignments, loops, imports, and tests that narrow a type."""

from __future__ import annotations

import re
from bisect import bisect_left

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Builtin,
    Element,
    Expression,
    Imported,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import ExtractorPart, children
from ...extraction.facts import FILE_SCOPE, FUNCTION_SCOPE, RETURNED, WILDCARD, ScopeKind
from .reading import ExpressionReader, read_annotation
from .stores import StoreReader

YIELDED = "<yield>"
IMPORTED = "<imported>"
"""The name that is bound to each top-level package from which the file imports."""
EXPORTED = "<exported>"
"""A prefix for each name in `__all__`. The prefix alone is bound once for each statement that builds the list."""

_UNPACKED = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list", "expression_list"})
_LEAVING = frozenset({"return_statement", "raise_statement", "continue_statement", "break_statement"})


class StatementReader(ExtractorPart):
    """The handlers of the statements that bind names."""

    reader: ExpressionReader
    stores: StoreReader
    local_symbols: set[str] = set()
    """The names that some function defines or imports."""
    attributes: list[tuple[int, Node, Node, Expression | None]] = []
    """Each `self.name = …`: the class's scope, the statement, the name and its annotation."""
    assigned_attributes: set[int] = set()
    """The ids of the attribute nodes that are assigned to."""
    _outer_names: dict[tuple[int, str], int] = {}
    _packages: set[str] = set()

    def __post_init__(self) -> None:
        super().__post_init__()
        source = self.extractor.source
        self._branch_ends = [len(source)]
        self._type_tests = [found.start() for found in re.finditer(b"isinstance", source)]
        self._has_type_variables = b"TypeVar" in source

    def on_block(self, node: Node) -> None:
        self._branch_end(node)
        self._branch_ends.append(node.end_byte)

    def on_branch(self, node: Node) -> None:
        self.on_block(node)
        if not self._tests_a_type(node):
            return
        if node.type == "conditional_expression" and len(branches := children(node)) == 3:
            self._narrow(branches[1], True, branches[0].start_byte, branches[0].end_byte)
        elif node.type == "boolean_operator" and (right := node.child_by_field_name("right")):
            holds = self.text(node.child_by_field_name("operator")) == "and"
            # Only the nearest test: a long chain would otherwise be read once for each of its links.
            left = node.child_by_field_name("left")
            if left is not None and left.type == "boolean_operator":
                same = self.text(left.child_by_field_name("operator")) == ("and" if holds else "or")
                left = left.child_by_field_name("right") if same else None
            self._narrow(left, holds, right.start_byte, right.end_byte)

    def on_test(self, node: Node) -> None:
        test = node.child_by_field_name("condition")
        if test is None or not self._tests_a_type(test):
            return
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        if body is None:
            return
        self._narrow(test, True, body.start_byte, body.end_byte)
        leaves = node.type == "if_statement" and any(last.type in _LEAVING for last in children(body)[-1:])
        self._narrow(test, False, body.end_byte, self._branch_end(node) if leaves else node.end_byte)

    def on_assert(self, node: Node) -> None:
        self._narrow(node.named_child(0), True, node.end_byte, self._branch_end(node))

    def on_assignment(self, node: Node) -> None:
        target, value = node.child_by_field_name("left"), node.child_by_field_name("right")
        if target is None:
            return
        written = self.reader.annotation(node.child_by_field_name("type"))
        if self.extractor.scope == FILE_SCOPE and self.text(target) == "__all__":
            self._note_exports(value)
        self.assign(target, self._assigned(value), node, written)

    def on_augmented(self, node: Node) -> None:
        if self.extractor.scope == FILE_SCOPE and self.text(node.child_by_field_name("left")) == "__all__":
            self.bind(EXPORTED, UNKNOWN)

    def on_type_alias(self, node: Node) -> None:
        name = node.child_by_field_name("left")
        while name is not None and name.type != "identifier":
            name = name.named_child(0) if name.named_child_count else None
        if name is not None:
            value = node.child_by_field_name("right")
            self.extractor.define(SymbolKind.TYPE_ALIAS, node, name, body=value, type=self.reader.annotation(value))

    def on_walrus(self, node: Node) -> None:
        value = self.expression(node.child_by_field_name("value"))
        self.bind(self.text(node.child_by_field_name("name")), value, node.end_byte, sure_until=self._branch_end(node))

    def on_for(self, node: Node) -> None:
        target, items = node.child_by_field_name("left"), node.child_by_field_name("right")
        if target is not None and items is not None:
            self.bind_targets(target, Element(self.expression(items)), items.end_byte, node.end_byte)

    def on_with(self, node: Node) -> None:
        item = node.child_by_field_name("value")
        if item is not None and item.type == "as_pattern":
            entered = Special("enter", (self.expression(item.named_child(0)),))
            for target in children(item.child_by_field_name("alias")):
                self.bind_targets(target, entered, node.end_byte, self._branch_end(node))

    def on_except(self, node: Node) -> None:
        for caught in children(node):
            if caught.type == "as_pattern":
                first = children(caught)[0]
                written = self.text(first).strip("(), \n").replace(",", "|")
                for target in children(caught.child_by_field_name("alias")):
                    self.bind_targets(target, Typed(read_annotation(written)), caught.end_byte, node.end_byte)

    def on_case(self, node: Node) -> None:
        pending = [pattern for pattern in children(node) if pattern.type == "case_pattern"]
        while pending:
            pattern = pending.pop()
            inside = children(pattern)
            if pattern.type == "class_pattern":
                pending += inside[1:]
            elif pattern.type in ("dotted_name", "splat_pattern"):
                if len(inside) == 1:
                    self.bind(self.text(inside[0]), UNKNOWN, pattern.end_byte, sure_until=node.end_byte)
            elif pattern.type == "as_pattern" and len(inside) == 2:
                matched = [part for part in children(inside[0]) if part.type == "class_pattern"]
                value = Typed(read_annotation(self.text(matched[0].named_child(0)))) if matched else UNKNOWN
                self.bind(self.text(inside[1]), value, pattern.end_byte, sure_until=node.end_byte)
                pending.append(inside[0])
            else:
                pending += inside

    def on_return(self, node: Node) -> None:
        for value in children(node):
            self.bind(RETURNED, self.expression(value), value.start_byte + 1)

    def on_yield(self, node: Node) -> None:
        for value in children(node):
            delegated = any(child.type == "from" for child in node.children)
            yielded = self.expression(value)
            self.bind(YIELDED, Element(yielded) if delegated else yielded, value.start_byte + 1)

    def on_outer_names(self, node: Node) -> None:
        for name in map(self.text, children(node)):
            scope = FILE_SCOPE if node.type == "global_statement" else self.extractor.current.parent
            while scope > FILE_SCOPE and name not in self.extractor.scopes[scope].names:
                scope = self.extractor.scopes[scope].parent
            self._outer_names[self.extractor.scope, name] = max(scope, FILE_SCOPE)

    def on_import(self, node: Node) -> None:
        for item in node.children_by_field_name("name"):
            module, alias = self._name_and_alias(item)
            self.extractor.add_site(EdgeKind.IMPORTS, item, item, Imported(module))
            package = self._note_package(module)
            self._bind_import(alias or package, Imported(module if alias else package))

    def on_import_from(self, node: Node) -> None:
        module = "".join(self.text(node.child_by_field_name("module_name")).split())
        self._note_package(module)
        for item in node.children_by_field_name("name"):
            name, alias = self._name_and_alias(item)
            self.extractor.add_site(EdgeKind.IMPORTS, item, item, Imported(module, name))
            self._bind_import(alias or name, Imported(module, name))
        if (last := node.named_children[-1]).type == "wildcard_import":
            self.extractor.add_site(EdgeKind.IMPORTS, last, last, Imported(module))
            self.bind(WILDCARD, Imported(module), scope=FILE_SCOPE)

    def bind_nested(self, name: str, function: Expression, statement: Node, hides: bool) -> None:
        """Bind a function that another one defines. Like an assignment, it `hides` earlier values in its branch."""
        self.local_symbols.add(name)
        outer = self._outer_names.get((self.extractor.scope, name))
        sure_until = self._branch_end(statement) if hides and outer is None else 0
        self.bind(name, function, statement.start_byte, scope=outer, sure_until=sure_until)

    def assign(self, target: Node, value: Expression | None, statement: Node, written: Expression | None) -> None:
        """Bind the targets of an assignment. Outside functions, the first assignment to a name defines a symbol."""
        scope = self.extractor.current
        held = Special("declared", (written, value or UNKNOWN)) if written else value or UNKNOWN
        form = target.type
        if form in _UNPACKED:
            for part, piece in self._unpack(target, held):
                self.assign(part, piece, statement, None)
        elif form == "attribute":
            self._assign_attribute(target, held, statement, written)
        elif form == "subscript":
            self.stores.add_item(self.expression(target.child_by_field_name("value")), held, statement)
        elif form == "identifier" and scope.kind < FUNCTION_SCOPE:
            if self.text(target) in scope.names:
                self.bind_targets(target, held, statement.end_byte, 0)
            else:
                kind = SymbolKind.FIELD if scope.kind is ScopeKind.CLASS else SymbolKind.CONSTANT
                body = statement.child_by_field_name("right")
                self.extractor.define(kind, statement, target, body=body, type=written, value=value)
        else:
            self.bind_targets(target, held, statement.end_byte, self._branch_end(statement))

    def bind_targets(
        self, target: Node, value: Expression, start: int, sure_until: int, temporary: bool = False
    ) -> None:
        if target.type == "identifier":
            self.claimed.add(target.id)
            name = self.text(target)
            outer = self._outer_names.get((self.extractor.scope, name))
            sure_until = sure_until if outer is None else 0
            self.bind(name, value, start, scope=outer, sure_until=sure_until, temporary=temporary)
        elif target.type in _UNPACKED:
            for part, piece in self._unpack(target, value):
                self.bind_targets(part, piece, start, sure_until, temporary)

    def _unpack(self, target: Node, value: Expression) -> list[tuple[Node, Expression]]:
        targets = children(target)
        if len(targets) == 1 and b"," not in self.extractor.source[target.start_byte : target.end_byte]:
            return [(targets[0], value)]
        pieces: list[tuple[Node, Expression]] = []
        counted = True
        for position, part in enumerate(targets):
            if part.type in ("list_splat_pattern", "list_splat"):
                counted = False
                pieces += ((inner, Builtin("list", (Element(value),))) for inner in children(part))
            else:
                pieces.append((part, Element(value, position if counted else -1)))
        return pieces

    def _assigned(self, value: Node | None) -> Expression | None:
        if value is None:
            return None
        if self._has_type_variables and value.type == "call" and self.reader.called_name(value) == "TypeVar":
            arguments = children(value.child_by_field_name("arguments"))
            bounds = [node.child_by_field_name("value") for node in arguments if self.text(node).startswith("bound")]
            name = self.text(next(iter(arguments), None)).strip("'\"")
            return TypeParameter(name, self.reader.annotation(next(iter(bounds), None)))
        if value.type in ("subscript", "binary_operator") and self.extractor.current.kind is not FUNCTION_SCOPE:
            # `Rows = list[Row]` is a type, and `first = rows[0]` is not; only linking can tell.
            return Special("type_or_value", (read_annotation(self.text(value)), self.expression(value)))
        return self.expression(value)

    def _assign_attribute(self, target: Node, value: Expression, statement: Node, written: Expression | None) -> None:
        owner, name = target.child_by_field_name("object"), target.child_by_field_name("attribute")
        function = self.extractor.current
        if owner is None or name is None:
            return
        self.assigned_attributes.add(target.id)
        first = function.names.get(self.text(owner), ()) if function.kind is FUNCTION_SCOPE else ()
        if first and first[0].value == RECEIVER:
            self.bind(self.text(name), value, statement.end_byte, scope=function.parent)
            self.attributes.append((function.parent, statement, name, written))
        else:
            self.stores.set_field(self.expression(owner), self.text(name), value, statement)

    def _tests_a_type(self, node: Node) -> bool:
        after = bisect_left(self._type_tests, node.start_byte)
        return after < len(self._type_tests) and self._type_tests[after] < node.end_byte

    def _narrow(self, test: Node | None, holds: bool, start: int, end: int) -> None:
        if self.extractor.current.kind in (ScopeKind.FUNCTION, ScopeKind.BLOCK):
            for name, value in self.reader.narrowings(test, holds):
                self.bind(name, value, start, sure_until=end, temporary=True)

    def _branch_end(self, node: Node) -> int:
        """Return the end of the innermost block around `node`. Up to that byte, its statement has surely run."""
        while node.start_byte >= self._branch_ends[-1] and len(self._branch_ends) > 1:
            self._branch_ends.pop()
        return self._branch_ends[-1]

    def _bind_import(self, name: str, imported: Imported) -> None:
        if self.extractor.current.kind is FUNCTION_SCOPE:
            self.local_symbols.add(name)
        self.bind(name, imported)

    def _note_package(self, module: str) -> str:
        package = module.partition(".")[0]
        if package and package not in self._packages:
            self._packages.add(package)
            self.bind(IMPORTED, Imported(package), scope=FILE_SCOPE)
        return package

    def _name_and_alias(self, item: Node) -> tuple[str, str]:
        if item.type != "aliased_import":
            return self.text(item), ""
        return self.text(item.child_by_field_name("name")), self.text(item.child_by_field_name("alias"))

    def _note_exports(self, names: Node | None) -> None:
        items = children(names)
        if items and names and names.type in ("list", "tuple") and all(item.type == "string" for item in items):
            self.bind(EXPORTED, UNKNOWN)
            for item in items:
                self.bind(EXPORTED + self.text(item).strip("'\""), UNKNOWN)
