"""The code inside the definitions of a C or C++ syntax tree: calls, references and local variables."""

from __future__ import annotations

from tree_sitter import Node

from ...extraction.expressions import UNKNOWN, Applied, Element, Expression, Name, Special, Typed
from ...extraction.extractor import Extractor, parts
from ...extraction.facts import CALLS, CONSTRUCTS, FILE_SCOPE, NONE, REFERENCES, RETURNED, Parameter, ScopeKind, Site
from . import forms
from .forms import AUTO, VOID, last_name
from .reading import CASTS, ExpressionReader
from .scanning import Scanner

_LONGEST_CHAIN = 120


class UseReader:
    """Records the calls, constructions and references."""

    def __init__(self, extractor: Extractor, reader: ExpressionReader) -> None:
        self.variables: set[bytes] = set()
        """The local variables met so far in the function being read. Their uses lead to no symbol."""
        self.skipped_until = 0
        """The end of a stretch whose type names the grammar misread."""
        self._extractor = extractor
        self._reader = reader
        self._source = extractor.source
        self._claimed = extractor.claimed
        self._chains: dict[bytes, Expression] = {}
        """Chains of members that were read before, by their text."""

    def on_call(self, node: Node) -> None:
        reader, callee = self._reader, node.child_by_field_name("function")
        while callee is not None and callee.type == "parenthesized_expression" and callee.named_child_count:
            callee = callee.named_child(0)
        if callee is None or node.id in self._claimed:
            return
        if not reader.is_cpp and callee.type == "identifier":
            self._add_plain_call(node, callee)
            return
        named = callee.child_by_field_name("field") if callee.type == "field_expression" else callee
        name = reader.final_name(named) or callee
        self._claimed.update((callee.id, name.id))
        if callee.type == "primitive_type" or (callee.type == "template_function" and reader.text(name) in CASTS):
            return
        passed = parts(node.child_by_field_name("arguments")) if reader.is_cpp else ()
        target, types = reader.expression(callee), reader.type_arguments(named)
        self._extractor.add_site(CALLS, node, name, target, map(reader.expression, passed), type_arguments=types)

    def on_creation(self, node: Node) -> None:
        field = node.child_by_field_name
        arguments = [self._reader.expression(argument) for argument in parts(field("arguments") or field("value"))]
        self.add_construction(node, field("type"), arguments)

    def on_initializer(self, node: Node) -> None:
        named, *_, passed = parts(node)
        if name := self._reader.final_name(named):
            written = self._reader.path(named)
            target = Special(forms.INITIALIZED, (written.base if type(written) is Applied else written,))
            self._extractor.add_site(CONSTRUCTS, node, name, target, map(self._reader.expression, parts(passed)))

    def on_member(self, node: Node) -> None:
        if node.id not in self._claimed and (name := node.child_by_field_name("field")):
            spelled = self._source[node.start_byte : min(node.end_byte, node.start_byte + _LONGEST_CHAIN)]
            if (written := self._chains.get(spelled)) is None:
                written = self._reader.expression(node)
                if b"(" not in spelled and len(spelled) < _LONGEST_CHAIN:
                    self._chains[spelled] = written
            self._add_use(name, written)

    def on_qualified(self, node: Node) -> None:
        if node.id not in self._claimed and (name := self._reader.final_name(node)) and name.id not in self._claimed:
            self._claimed.add(name.id)
            self._extractor.add_reference(name, self._reader.expression(node))

    def on_identifier(self, node: Node) -> None:
        spelled = self._source[node.start_byte : node.end_byte]
        if spelled not in self.variables and node.id not in self._claimed:
            self._add_use(node, Name(spelled.decode(errors="replace")))

    def on_type_name(self, node: Node) -> None:
        if node.start_byte >= self.skipped_until and node.id not in self._claimed:
            self._add_use(node, Typed(Name(self._reader.text(node))))

    def add_construction(self, node: Node, named: Node | None, arguments: list[Expression]) -> None:
        written, name = self._reader.type(named), self._reader.final_name(named)
        if name is not None and last_name(written):
            self._claimed.add(name.id)
            target, given = (written.base, written.arguments) if type(written) is Applied else (written, ())
            self._extractor.add_site(CONSTRUCTS, node, name, target, arguments, type_arguments=given)

    def ignore(self, node: Node) -> None:
        """Keep a node and all inside it from being taken for uses."""
        pending = [node]
        while pending:
            self._claimed.add((inner := pending.pop()).id)
            pending += inner.named_children

    def _add_use(self, name: Node, written: Expression) -> None:
        row, column = name.start_point
        self._extractor.sites.append(Site(REFERENCES, written, self._extractor.scope, row + 1, column, name.start_byte))

    def _add_plain_call(self, node: Node, name: Node) -> None:
        """Record a call in C. With no overloads, an argument matters only as a function that a macro may call."""
        self._claimed.add(name.id)
        passed = []
        for argument in (node.child_by_field_name("arguments") or name).named_children:
            spelled = self._source[argument.start_byte : argument.end_byte] if argument.type == "identifier" else b""
            is_named = spelled and not spelled.isupper() and spelled not in self.variables
            passed.append(Name(spelled.decode(errors="replace")) if is_named else UNKNOWN)
        while passed and passed[-1] is UNKNOWN:
            passed.pop()
        self._extractor.add_site(CALLS, node, name, Name(self._reader.text(name)), passed)


class LocalReader:
    """Records the blocks of a function, its parameters and its local variables."""

    def __init__(self, extractor: Extractor, reader: ExpressionReader, uses: UseReader, scanner: Scanner) -> None:
        self._extractor = extractor
        self._reader = reader
        self._uses = uses
        self._scanner = scanner

    def on_block(self, node: Node) -> None:
        """Open a scope, unless the block declares nothing."""
        if self._extractor.is_partial and not node.named_child_count:
            declares = False
        elif node.type == "for_statement":
            declares = (first := node.child_by_field_name("initializer")) is not None and first.type == "declaration"
        else:
            declares = self._reader.is_cpp or any(child.type == "declaration" for child in node.named_children)
        if declares or self._extractor.scopes[self._extractor.scope].kind < ScopeKind.FUNCTION:
            self._extractor.open_scope(ScopeKind.BLOCK, node)

    def on_lambda(self, node: Node) -> None:
        self._extractor.open_scope(ScopeKind.FUNCTION, node)
        for capture in parts(node.child_by_field_name("captures")):
            if value := capture.child_by_field_name("right"):
                self._bind(capture.child_by_field_name("left"), self._reader.expression(value), capture.end_byte)
        if declarator := node.child_by_field_name("declarator"):
            self.parameters(declarator.child_by_field_name("parameters"), bind=True)

    def on_range_loop(self, node: Node) -> None:
        self._extractor.open_scope(ScopeKind.BLOCK, node)
        name, written, _, _ = self._reader.declared(node)
        if items := node.child_by_field_name("right"):
            value = Element(self._reader.expression(items)) if written is AUTO else Typed(written)
            self._bind(name, value, items.end_byte)

    def on_catch(self, node: Node) -> None:
        self._extractor.open_scope(ScopeKind.BLOCK, node)
        self.parameters(node.child_by_field_name("parameters"), bind=True)

    def on_return(self, node: Node) -> None:
        """Record what a lambda returns, or a function that returns `auto`."""
        function, definitions = self._extractor.enclosing(ScopeKind.FUNCTION), self._extractor.definitions
        owner = self._extractor.scopes[function].owner
        if owner != NONE and definitions[owner].scope == function and definitions[owner].type is not None:
            return
        for value in parts(node) if function != FILE_SCOPE else ():
            self._extractor.bind(RETURNED, self._reader.expression(value), value.start_byte + 1, scope=function)

    def parameters(self, written: Node | None, bind: bool) -> tuple[Parameter, ...]:
        """Read a parameter list. With `bind`, also declare its names in the current scope."""
        found = []
        for node in written.children if written is not None else ():
            kind = node.type
            if kind in ("...", "variadic_parameter"):
                found.append(Parameter("", variadic=True))
            elif kind.endswith("parameter_declaration"):
                declared = self._reader.declared(node)
                name, held = self._reader.text(declared.name), UNKNOWN if declared.function else declared.type
                if held != VOID:
                    found.append(Parameter(name, held, kind.startswith("optional"), kind.startswith("variadic")))
                if bind and name:
                    self._uses.variables.add(name.encode())
                    self._extractor.bind(name, Typed(held))
            elif kind == "identifier":  # Old style: its type is declared below.
                found.append(Parameter(self._reader.text(node)))
        return tuple(found)

    def declare(self, node: Node, declarator: Node, specified: Expression) -> None:
        """Declare one local variable of the declaration `node`, and record the call of its constructor."""
        reader = self._reader
        name, written, function, value = reader.declarator(declarator, specified)
        if function is not None and (not reader.is_cpp or specified == VOID or "extern" in reader.specifiers(node)):
            return
        value = value or node.child_by_field_name("value")
        self._bind(name, reader.expression(value) if written is AUTO else Typed(written), declarator.end_byte)
        if not reader.is_cpp:
            return
        arguments = None
        if function is not None and (passed := function.child_by_field_name("parameters")):
            # The grammar takes `Lock lock(mutex);` for a prototype.
            arguments = self._scanner.scan(passed.start_byte + 1, passed.end_byte - 1, self._extractor.scope)
            self._uses.ignore(passed)
        elif value is None or value.type in ("argument_list", "initializer_list"):
            arguments = [reader.expression(argument) for argument in parts(value)]
        is_reference = self._extractor.source[declarator.start_byte] == ord("&")
        if arguments is not None and written is specified and not is_reference:
            self._uses.add_construction(declarator, node.child_by_field_name("type"), arguments)

    def _bind(self, name: Node | None, value: Expression, start: int) -> None:
        source = self._extractor.source
        if name is not None and name.type == "structured_binding_declarator":
            for position, part in enumerate(parts(name)):
                self._bind(part, Element(value, position), start)
        elif name is not None:
            spelled = source[name.start_byte : name.end_byte]
            self._uses.variables.add(spelled)
            self._extractor.bind(spelled.decode(errors="replace"), value, start, sure_until=len(source))
