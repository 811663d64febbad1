"""Python's definitions, calls and references."""

from __future__ import annotations

from msgspec import structs
from tree_sitter import Node, Tree

from ....core.code import SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Builtin,
    Defined,
    Either,
    Element,
    Expression,
    Member,
    Name,
    Result,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Extractor, children, first_child
from ...extraction.facts import (
    CALLS,
    DECLARATION,
    FILE_SCOPE,
    FUNCTION_SCOPE,
    NONE,
    REFERENCES,
    RETURNED,
    Binding,
    Parameter,
    ScopeKind,
)
from ...extraction.parsing import refuse_deep_indentation
from ...languages.spec import Language
from ...linking.mentions import MentionKind
from .attribute_uses import binding_scope, record_attribute_uses
from .reading import ExpressionReader, read_annotation
from .statements import StatementReader
from .stores import ADDING, StoreReader, Variable
from .vocabulary import words_of

PROPERTY = "property"
CLASS_METHOD = "classmethod"
STATIC = "static"
CONTEXT_MANAGER = "contextmanager"
ACCESSOR = "accessor"
"""The trait of a property's setter or deleter."""
SETTER = "setter"
WRAPPER = "wrapper"
GENERIC = "singledispatch"

CLASS_CALLED = MentionKind.BOUND + "class:"
"""A prefix for the words of a class's name, which the file's scope binds to the class."""
REQUIRED = MentionKind.BOUND + "required:"
"""A prefix for a method's name, which the file's scope binds to each method of a protocol."""

_TRAITS = {
    "overload": DECLARATION,
    "classmethod": CLASS_METHOD,
    "staticmethod": STATIC,
    "contextmanager": CONTEXT_MANAGER,
    "asynccontextmanager": CONTEXT_MANAGER,
    "setter": SETTER,
    "deleter": ACCESSOR,
    "wraps": WRAPPER,
    "singledispatch": GENERIC,
    "singledispatchmethod": GENERIC,
}
_IMPLICIT_CLASS_METHODS = frozenset({"__new__", "__init_subclass__", "__class_getitem__"})
_STARRED = {"list_splat_pattern": "tuple", "dictionary_splat_pattern": "dict"}
_ASSIGNMENTS_READ = 4
_ENUM_BASES = frozenset({"Enum", "IntEnum", "StrEnum", "Flag", "IntFlag"})


class PythonExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.reader = ExpressionReader(self)
        self.stores = StoreReader(self)
        self.statements = StatementReader(self, self.reader, self.stores)
        self.read_expression = self.reader.read_expression
        self.handlers = (self.statements,)
        self._decorated: set[int] = set()
        self._untyped: list[tuple[int, str, Expression]] = []

    def parse(self) -> Tree:
        refuse_deep_indentation(self.source)
        return super().parse()

    def on_decorated(self, node: Node) -> None:
        """Read a definition before its decorators, so that their calls start in it."""
        definition, index = node.child_by_field_name("definition"), len(self.definitions)
        if definition is None:
            return
        self._decorated.add(definition.id)
        (self._read_class if definition.type == "class_definition" else self._read_function)(definition, node)
        if index < len(self.definitions):
            results = [self._apply(decorator, index) for decorator in node.children if decorator.type == "decorator"]
            if definition.type != "class_definition":
                self.definitions[index].value = Either(tuple(results))

    def on_function(self, node: Node) -> None:
        if node.id not in self._decorated:
            self._read_function(node, node)

    def on_class(self, node: Node) -> None:
        if node.id not in self._decorated:
            self._read_class(node, node)

    def _apply(self, decorator: Node, definition: int) -> Expression:
        """Record the call of a decorator with a definition, and return its result."""
        callee = first_child(decorator)
        if callee is None or self.text(callee).endswith((".setter", ".deleter", ".getter")):
            return UNKNOWN
        if callee.type in ("identifier", "attribute"):
            return Result(self._add_call(decorator, callee, [Defined(definition)], []))
        return Result(self.add_site(CALLS, decorator, decorator, self.expression(callee), [Defined(definition)]))

    def _read_function(self, node: Node, outer: Node) -> None:
        name_node, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name_node is None:
            return
        name = self.text(name_node)
        traits = self._traits(outer, name)
        is_method = self.current.kind is ScopeKind.CLASS
        kind = SymbolKind.FUNCTION
        if is_method:
            kind = SymbolKind.CONSTRUCTOR if name == "__init__" else SymbolKind.METHOD
        returns = self.reader.annotation(node.child_by_field_name("return_type"))
        is_local = self.current.kind is FUNCTION_SCOPE
        index = self.define(kind, outer, name_node, body=body, type=returns, traits=traits, bind=not is_local)
        if is_local:
            self.statements.bind_nested(name, Defined(index), outer, hides=not traits)
        elif is_method and self.definitions[self.current.owner].kind is SymbolKind.INTERFACE:
            self.bind(REQUIRED + name, Defined(index), scope=FILE_SCOPE)
        self.open_scope(ScopeKind.FUNCTION, outer, index)
        definition = self.definitions[index]
        definition.type_parameters = self._bind_type_parameters(node)
        receiver = None
        if is_method and STATIC not in traits:
            receiver = Special("class") if CLASS_METHOD in traits else RECEIVER
        definition.parameters = self._bind_parameters(node, definition.body_start, receiver)

    def _read_class(self, node: Node, outer: Node) -> None:
        name_node = node.child_by_field_name("name")
        if name_node is None:
            return
        arguments = children(node.child_by_field_name("superclasses"))
        written = [base for base in arguments if base.type != "keyword_argument"]
        if len(written) == 1 and written[0].type == "call" and self.reader.called_name(written[0]) == "with_metaclass":
            written = children(written[0].child_by_field_name("arguments"))[1:]  # The first is the metaclass.
        names = {self.text(base).partition("[")[0].rpartition(".")[2] for base in written}
        kind = SymbolKind.ENUM if names & _ENUM_BASES else SymbolKind.INTERFACE if "Protocol" in names else None
        self.claimed.update(base.id for base in written)
        if self.current.kind is FUNCTION_SCOPE:
            self.statements.local_symbols.add(self.text(name_node))
        index = self.define(
            kind or SymbolKind.CLASS,
            outer,
            name_node,
            body=node.child_by_field_name("body"),
            bases=tuple(read_annotation(self.text(base)) for base in written),
        )
        if words := "".join(words_of(self.definitions[index].name)):
            self.bind(CLASS_CALLED + words, Defined(index), scope=FILE_SCOPE)
        self.open_scope(ScopeKind.CLASS, outer, index)
        self.definitions[index].type_parameters = self._bind_type_parameters(node)

    def on_lambda(self, node: Node) -> None:
        self.open_scope(ScopeKind.FUNCTION, node)
        if body := node.child_by_field_name("body"):
            self._bind_parameters(node, body.start_byte, None)
            self.bind(RETURNED, self.expression(body), body.start_byte + 1)

    def on_comprehension(self, node: Node) -> None:
        self.open_scope(ScopeKind.BLOCK, node)
        body = node.child_by_field_name("body")
        if body is None:
            return
        clauses = children(node)[1:]
        for clause in clauses:
            target, items = clause.child_by_field_name("left"), clause.child_by_field_name("right")
            if target is not None and items is not None:
                item = Element(self.expression(items))
                self.statements.bind_targets(target, item, clause.end_byte, node.end_byte)
                # The body comes first in the text, and runs last.
                early = Special("at", (item,), str(items.start_byte))
                self.statements.bind_targets(target, early, node.start_byte, body.end_byte, temporary=True)
        for clause in clauses:
            if clause.type == "if_clause":
                for name, value in self.reader.narrowings(clause.named_child(0), True):
                    self.bind(name, value, node.start_byte, sure_until=body.end_byte, temporary=True)
        result = body.child_by_field_name("value") if body.type == "pair" else body
        self.bind(RETURNED, self.expression(result), body.start_byte + 1)

    def on_call(self, node: Node) -> None:
        callee, passed = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee is None or passed is None:
            return
        arguments: list[Expression] = []
        named: dict[str, Expression] = {}
        for argument in passed.named_children if passed.type == "argument_list" else [passed]:
            kind = argument.type
            if kind == "identifier":
                arguments.append(self.reader.named(argument))
            elif kind == "keyword_argument":
                named[self.text(argument.child(0))] = self.expression(argument.child_by_field_name("value"))
            elif not argument.is_extra:
                arguments.append(self.expression(argument))
        may_be_cast = len(arguments) == 2 and self.source.endswith(b"cast", 0, callee.end_byte)
        if may_be_cast and self.reader.called_name(node) == "cast":
            arguments[0] = read_annotation(self.text(children(passed)[0]))
        target = self.sites[self._add_call(node, callee, [*arguments, *named.values()], list(named))].target
        if type(target) is Member and target.name in ADDING and arguments:
            self.stores.add_item(target.owner, arguments[-1], node)

    def on_attribute(self, node: Node) -> None:
        if node.id not in self.claimed and (name := node.child_by_field_name("attribute")):
            if node.id in self.statements.assigned_attributes:  # The argument is what a setter would get.
                self.add_site(REFERENCES, node, name, self.reader.named(node), [UNKNOWN])
            else:
                self.add_reference(name, self.reader.named(node))

    def on_identifier(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        name = self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")
        scope = self.scopes[self.scope]
        bindings = scope.names.get(name)
        # Most identifiers are variables of the current function. Skipping them here saves a call.
        if not bindings or scope.kind is not FUNCTION_SCOPE or name in self.statements.local_symbols:
            self.add_reference(node, Name(name))

    def is_local_variable(self, name: str) -> bool:
        """Tell whether a name is only a variable here. One branch may define a function, and another assign to it."""
        scope = binding_scope(self.scopes, self.scope, name)
        if scope == NONE or name not in self.statements.local_symbols:
            return scope != NONE
        bindings = self.scopes[scope].names[name][-_ASSIGNMENTS_READ:]
        return not any(self.may_name_symbol(binding.value) for binding in bindings)

    def finish(self) -> None:
        self._define_attributes()
        items = self.stores.finish()
        self._mark_inferred_parameters(record_attribute_uses(self.scopes, self.sites), items)

    def _mark_inferred_parameters(self, receivers: set[Variable], items: list[Binding]) -> None:
        """Mark the untyped parameters to infer from callers.

        That is slow, so only those that lead to a call count, and those of a test, which name fixtures.
        """
        stored = {
            (binding.written_in, binding.value.name)
            for scope, _, name, _ in self.statements.attributes
            if (scope, self.text(name)) in receivers
            for binding in self.scopes[scope].names[self.text(name)][:_ASSIGNMENTS_READ]
            if isinstance(binding.value, Name)
        }
        stored.update((item.written_in, item.value.name) for item in items if type(item.value) is Name)
        for scope, name, default in self._untyped:
            names = self.scopes[scope].names
            owner = self.scopes[scope].owner
            if (scope, name) in receivers or (scope, name) in stored or self.definitions[owner].name.startswith("test"):
                passed = Special("parameter", (Defined(owner), default), name)
                names[name][0] = structs.replace(names[name][0], value=passed)

    def _define_attributes(self) -> None:
        """Define each attribute that the class body lacks at the place where a method first sets it."""
        for scope, statement, name, written in self.statements.attributes:
            bindings = self.scopes[scope].names[self.text(name)]
            if not any(isinstance(binding.value, Defined) for binding in bindings):
                body = statement.child_by_field_name("right")
                details = {"body": body, "scope": scope, "type": written, "value": None}
                field = self.define(SymbolKind.FIELD, statement, name, bind=False, **details)
                bindings.insert(0, Binding(Defined(field), scope))

    def _add_call(self, node: Node, callee: Node, arguments: list[Expression], keywords: list[str]) -> int:
        self.claimed.add(callee.id)
        name = callee.child_by_field_name("attribute") if callee.type == "attribute" else callee
        return self.add_site(CALLS, node, name or callee, self.expression(callee), arguments, keywords)

    def _traits(self, outer: Node, name: str) -> tuple[str, ...]:
        traits = [CLASS_METHOD] if name in _IMPLICIT_CLASS_METHODS else []
        for decorator in children(outer) if outer.type == "decorated_definition" else ():
            if decorator.type == "decorator":
                called = self.text(decorator.named_child(0)).partition("(")[0].rpartition(".")[2]
                if trait := _TRAITS.get(called, PROPERTY if called.endswith(("property", "reify")) else None):
                    traits.append(trait)
        return (*traits, ACCESSOR) if SETTER in traits else tuple(traits)

    def _bind_type_parameters(self, node: Node) -> tuple[str, ...]:
        names = []
        for parameter in children(node.child_by_field_name("type_parameters")):
            name, _, bound = self.text(parameter).partition(":")
            names.append(name.strip(" *"))
            self.bind(names[-1], TypeParameter(names[-1], read_annotation(bound.strip()) if bound else None))
        return tuple(names)

    def _bind_parameters(self, node: Node, start: int, receiver: Expression | None) -> tuple[Parameter, ...]:
        parameters = []
        for written in children(node.child_by_field_name("parameters")):
            name_node = written.child_by_field_name("name") or written
            if written.type == "typed_parameter":
                name_node = written.named_children[0]
            collection = _STARRED.get(name_node.type)
            name = self.text(name_node).lstrip("*")
            if not name.isidentifier():
                continue
            if receiver is not None and not collection:
                self.bind(name, receiver, start)
                receiver = None
                continue
            receiver = None
            declared = self.reader.annotation(written.child_by_field_name("type"))
            default = written.child_by_field_name("value")
            parameters.append(Parameter(name, declared, default is not None, bool(collection)))
            value: Expression = Typed(declared) if declared else UNKNOWN
            if not declared and not collection and node.type != "lambda":
                self._untyped.append((self.scope, name, self.expression(default)))
            if collection:
                value = Builtin(collection, (Builtin("str"), value) if collection == "dict" else (value,))
            self.bind(name, value, start)
        return tuple(parameters)


EXTRACTOR = PythonExtractor
