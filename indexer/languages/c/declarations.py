"""The definitions of C and C++: functions and variables, and how any definition is recorded."""

from __future__ import annotations

import re
from typing import Any

from tree_sitter import Node

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Builtin,
    Defined,
    Element,
    Expression,
    Imported,
    Name,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import parts
from ...extraction.facts import DECLARATION, FILE_SCOPE, NONE, UNLISTED, Parameter, ScopeKind
from ...languages.spec import Language
from . import forms
from .disguises import Disguises
from .forms import AUTO, INTERNAL, STATIC, VIRTUAL, last_name
from .reading import TAGGED, Declarator
from .scanning import Scanner

_SPECIFIERS = frozenset({"storage_class_specifier", "virtual", "explicit_function_specifier"})
_FIXTURE_MACRO = re.compile(r"(?:TEST_[FP]|TYPED_TEST\w*|TEST_CASE_METHOD|TEST_CASE_FIXTURE|BENCHMARK\w*_F)")
_LINKED = frozenset({SymbolKind.FUNCTION, SymbolKind.CONSTANT})
_VOID = Builtin("void")


class DeclarationReader(Scanner):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self.disguises = Disguises()
        self.internal_until = 0
        """The end of the anonymous namespace that is open."""
        self.templates: dict[int, tuple[Node, list[Node]]] = {}
        """For a node after `template <...>`: the whole, and the template's parameters."""
        self.friends_until = 0
        self.skipped_until = 0
        """The end of a stretch that the grammar misread, and that has been scanned."""
        self.variables: set[bytes] = set()
        """The local variables met so far in the function being read. Their uses lead to no symbol."""
        self.given_names: dict[int, Node] = {}
        self.own_names: dict[int, str] = {}

    @property
    def is_c_source(self) -> bool:
        """Such a file lists only what it offers the linker. The rest is found by those who include it."""
        return self.suffix == ".c" and not self.is_cpp

    def on_function(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        if self.scopes[self.scope].local_root == NONE:
            self.variables.clear()
        if node.start_byte in self.disguises.functions:
            self._define_macro_function(node, body)
            return
        declared = self._declared(node.child_by_field_name("declarator"), self.specified_type(node))
        # Inside a function, this is a macro that heads a block.
        if declared.function and self.scopes[self.scope].kind < ScopeKind.FUNCTION:
            self._define_function(node, declared, body, is_definition=True)

    def on_declaration(self, node: Node) -> None:
        declarators = node.children_by_field_name("declarator")
        if self.scopes[self.scope].local_root == NONE:
            self.variables.clear()
        self.name_nameless(node, declarators, "<{}>")
        specified = self.specified_type(node)
        if self.scopes[self.scope].kind >= ScopeKind.FUNCTION:
            for declarator in declarators:
                self._declare_local(node, declarator, specified)
            return
        in_class = self.scopes[self.scope].kind is ScopeKind.CLASS
        can_be_prototype = (in_class or node.child_by_field_name("type")) and node.start_byte >= self.friends_until
        for declarator in declarators:
            declared = self._declared(declarator, specified)
            whole = node if declarator == declarators[0] else declarator
            if declared.function is None:
                self._define_variable(node, whole, declared, len(declarators) == 1)
            elif can_be_prototype:
                self._define_function(node, declared, None, is_definition=False, opens=len(declarators) == 1)
        if not declarators and (tag := node.child_by_field_name("type")) and tag.type in TAGGED:
            self.declare_nested_class(tag)

    def add(self, kind: SymbolKind, node: Node, name_node: Node, traits: tuple[str, ...] = (), **details: Any) -> int:
        """Whatever belongs to a namespace is bound in the file's scope: namespaces are told by qualified names."""
        scope = self.scopes[self.scope]
        is_member = scope.kind is ScopeKind.CLASS and node.start_byte >= self.friends_until
        # In C, a struct or an enum inside a struct belongs to the file.
        is_shared = is_member and not self.is_cpp and kind not in (SymbolKind.FIELD, SymbolKind.METHOD)
        if (is_member and not is_shared) or kind is SymbolKind.NAMESPACE:
            traits += (UNLISTED,)
        elif node.start_byte < self.internal_until:
            traits += (INTERNAL,)
        elif self.is_c_source and (kind not in _LINKED or INTERNAL in traits or DECLARATION in traits):
            traits += (UNLISTED,)
        key = details.pop("key", None)
        whole = self.templates[node.id][0] if node.id in self.templates else node
        index = self.define(kind, whole, name_node, bind=False, traits=traits, **details)
        if key != "":
            home = self.scope if is_member or scope.local_root != NONE else FILE_SCOPE
            self.bind(key or self.definitions[index].name, Defined(index), scope=home)
            if is_shared:
                self.bind(self.definitions[index].name, Defined(index), scope=FILE_SCOPE)
        return index

    def nameless(self, node: Node) -> str:
        return self.own_names.get(node.id, "")

    def bind_local(self, name: Node | None, value: Expression, start: int) -> None:
        if name is not None and name.type == "structured_binding_declarator":
            for position, part in enumerate(parts(name)):
                self.bind_local(part, Element(value, position), start)
        elif name is not None:
            spelled = self.source[name.start_byte : name.end_byte]
            self.variables.add(spelled)
            self.bind(spelled.decode(errors="replace"), value, start, sure_until=len(self.source))

    def parameters(self, written: Node | None, bind: bool) -> tuple[Parameter, ...]:
        found = []
        for node in written.children if written is not None else ():
            kind = node.type
            if kind in ("...", "variadic_parameter"):
                found.append(Parameter("", variadic=True))
            elif kind.endswith("parameter_declaration"):
                declared = self.declarator(node.child_by_field_name("declarator"), self.specified_type(node))
                name, held = self.text(declared.name), UNKNOWN if declared.function else declared.type
                if held != _VOID:
                    found.append(Parameter(name, held, kind.startswith("optional"), kind.startswith("variadic")))
                if bind and name:
                    self.variables.add(name.encode())
                    self.bind(name, Typed(held))
            elif kind == "identifier":  # Old style: its type is declared below.
                found.append(Parameter(self.text(node)))
        return tuple(found)

    def construct(self, node: Node, named: Node | None, arguments: list[Expression]) -> None:
        written, name = self.type(named), self.final_name(named)
        if name is not None and last_name(written):
            self.claimed.add(name.id)
            target, given = (written.base, written.arguments) if type(written) is Applied else (written, ())
            self.add_site(EdgeKind.CONSTRUCTS, node, name, target, arguments, (), given)

    def _declared(self, node: Node | None, specified: Expression) -> Declarator:
        declared = self.declarator(node, specified)
        if self.is_cpp and (last := self.final_name(declared.name)) and last.type == "operator_cast":
            converted = self.declarator(last.child_by_field_name("declarator"), self.specified_type(last))
            return converted._replace(name=declared.name)
        return declared

    def _define_function(
        self, node: Node, declared: Declarator, body: Node | None, is_definition: bool, opens: bool = True
    ) -> None:
        name_node, function = self.final_name(declared.name), declared.function
        if name_node is None or function is None:
            return
        name, (qualifier, holder), returned = self.spelling(name_node), self.qualifier(declared.name), declared.type
        scope, specifiers = self.scopes[self.scope], self._specifiers(node)
        in_class = scope.kind is ScopeKind.CLASS and node.start_byte >= self.friends_until
        kind, key = SymbolKind.METHOD if in_class or qualifier else SymbolKind.FUNCTION, None
        if name == (self.definitions[scope.owner].name if in_class else qualifier.rpartition("::")[2]):
            kind, key = SymbolKind.CONSTRUCTOR, forms.CONSTRUCTORS if in_class else None
        elif in_class and name_node.type == "operator_cast":
            key = forms.CONVERSIONS
        elif in_class and not is_definition and name.isupper() and not node.child_by_field_name("type"):
            return  # `DISALLOW_COPY(Thing);`
        traits = [trait for trait in (VIRTUAL, forms.EXPLICIT) if trait in specifiers]
        if STATIC in specifiers:
            traits.append(STATIC if in_class else INTERNAL)
        is_pure = node.child_by_field_name("default_value") or node.children[-1].type == "pure_virtual_clause"
        if is_pure or not is_definition:
            traits.append(forms.PURE if is_pure else DECLARATION)
        for part in function.children[1:] if self.is_cpp else ():
            if part.type == "trailing_return_type":
                returned = self.type(parts(part)[0])
            elif part.type == "virtual_specifier":
                traits.append(VIRTUAL)
            elif part.type in ("type_qualifier", "ref_qualifier"):
                traits.append(self.text(part))
        given = self.type_arguments(declared.name) if self.is_cpp else ()
        if given or (node.id in self.templates and not self.templates[node.id][1]):
            traits.append(forms.SPECIALIZED)
        details = {
            "name": name,
            "qualifier": qualifier,
            "bases": holder,
            "type": None if returned is AUTO else returned,
        }
        index = self.add(kind, node, name_node, tuple(traits), body=body, key=key, **details)
        if opens:
            self.open_definition(ScopeKind.FUNCTION, node, index)
        written = function.child_by_field_name("parameters")
        self.definitions[index].parameters = self.parameters(written, bind=is_definition)

    def _define_macro_function(self, node: Node, body: Node | None) -> None:
        name_end, end = self.disguises.functions[node.start_byte]
        macro = self.source[node.start_byte : name_end].decode()
        written = self.source[name_end:end].decode(errors="replace").strip()[1:-1]
        arguments = ["_".join(re.findall(r"\w+", one)) for one in re.findall(r'\s*"[^"]*"|[^,]+', written)] or [""]
        if "SYSCALL_DEFINE" in macro:
            name = f"{macro.partition('SYSCALL')[0].lower()}sys_{arguments[0]}"
        elif "TEST" in macro and len(arguments) == 2 and '"' not in written:
            name = f"{arguments[0]}_{arguments[1]}_Test"  # As GoogleTest names it.
        else:
            name = "_".join((macro, *arguments[: 1 + bool(_FIXTURE_MACRO.fullmatch(macro))]))
        fixture = (Name(arguments[0]),) if _FIXTURE_MACRO.fullmatch(macro) else ()
        index = self.add(SymbolKind.FUNCTION, node, node, (UNLISTED,), name=name, body=body, key="", bases=fixture)
        self.open_scope(ScopeKind.FUNCTION, node, index)
        self.skipped_until = end

    def _define_variable(self, node: Node, whole: Node, declared: Declarator, is_only: bool) -> None:
        if (name := self.final_name(declared.name)) is None or name.type == "structured_binding_declarator":
            return
        is_field, specifiers = self.scopes[self.scope].kind is ScopeKind.CLASS, self._specifiers(node)
        value = declared.value or node.child_by_field_name("default_value")
        traits = (DECLARATION,) if "extern" in specifiers and value is None else ()
        traits += ((STATIC if is_field else INTERNAL),) if STATIC in specifiers else ()
        qualifier, holder = self.qualifier(declared.name)
        is_auto = declared.type is AUTO
        details = {"type": None if is_auto else declared.type, "value": self.expression(value) if is_auto else None}
        kind = SymbolKind.FIELD if is_field or qualifier else SymbolKind.CONSTANT
        index = self.add(kind, whole, name, traits, body=value, qualifier=qualifier, bases=holder, **details)
        tag = node.child_by_field_name("type")
        if is_only and value is not None and not (tag is not None and tag.child_by_field_name("body")):
            self.open_definition(ScopeKind.BLOCK, node, index)

    def _declare_local(self, node: Node, declarator: Node, specified: Expression) -> None:
        name, written, function, value = self.declarator(declarator, specified)
        if function is not None and (not self.is_cpp or specified == _VOID or "extern" in self._specifiers(node)):
            return
        value = value or node.child_by_field_name("value")
        self.bind_local(name, self.expression(value) if written is AUTO else Typed(written), declarator.end_byte)
        if not self.is_cpp:
            return
        arguments = None
        if function is not None and (passed := function.child_by_field_name("parameters")):
            # The grammar takes `Lock lock(mutex);` for a prototype.
            arguments = self.scan(passed.start_byte + 1, passed.end_byte - 1, self.scope)
            self.misread(passed)
        elif value is None or value.type in ("argument_list", "initializer_list"):
            arguments = [self.expression(argument) for argument in parts(value)]
        if arguments is not None and written is specified and self.source[declarator.start_byte] != ord("&"):
            self.construct(declarator, node.child_by_field_name("type"), arguments)

    def misread(self, node: Node) -> None:
        pending = [node]
        while pending:
            self.claimed.add((inner := pending.pop()).id)
            pending += inner.named_children

    def declare_nested_class(self, tag: Node) -> None:
        """`class Inner;` inside a class, whose body may stand outside it."""
        scope, name = self.scopes[self.scope], tag.child_by_field_name("name")
        if scope.kind is ScopeKind.CLASS and name is not None and tag.child_by_field_name("body") is None:
            self.bind(self.text(name), Imported(self.definitions[scope.owner].qualified, self.text(name)))

    def name_nameless(self, node: Node, declarators: list[Node], pattern: str) -> None:
        tag = node.child_by_field_name("type")
        is_nameless = tag is not None and tag.type in TAGGED and tag.child_by_field_name("name") is None
        if tag and is_nameless and declarators and (name := self.declarator(declarators[0], UNKNOWN).name):
            self.given_names[tag.id], self.own_names[tag.id] = name, pattern.format(self.text(name))

    def qualifier(self, name: Node | None) -> tuple[str, tuple[Expression, ...]]:
        """What an out-of-line definition writes before its name, as text and as an expression."""
        if name is None or name.type != "qualified_identifier":
            return "", ()
        names = [self.text(self.final_name(piece)) for piece in self.pieces(name)[:-1] if piece is not None]
        written: Expression | None = None
        for one in names:
            written = forms.scoped(written, one) if written else Name(one)
        return "::".join(names), (written,) if written else ()

    def _specifiers(self, node: Node) -> list[str]:
        return [self.text(child) for child in node.children if child.type in _SPECIFIERS]

    def open_definition(self, kind: ScopeKind, node: Node, index: int) -> None:
        self.open_scope(kind, node, index)
        names = []
        for parameter in self.templates[node.id][1] if node.id in self.templates else ():
            field = parameter.child_by_field_name
            if parameter.type.endswith("type_parameter_declaration"):
                name = field("name") or next(iter(parts(parameter)), None)
            else:
                name = self.declarator(field("declarator"), UNKNOWN).name
            names.append(self.text(name))
            self.bind(
                names[-1], TypeParameter(names[-1], self.type(field("default_type")) if field("default_type") else None)
            )
        self.definitions[index].type_parameters = tuple(names)
