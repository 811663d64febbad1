"""The facts in a C or C++ syntax tree: definitions, the calls and references inside them, and local variables."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tree_sitter import Node

from ....core.code import SymbolKind
from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Builtin,
    Defined,
    Element,
    Expression,
    FunctionType,
    Imported,
    Member,
    Name,
    Result,
    Special,
    Typed,
    TypeParameter,
    last_name,
)
from ...extraction.extractor import ExtractorPart, children, first_child
from ...extraction.facts import (
    CALLS,
    CONSTRUCTS,
    DECLARATION,
    FILE_SCOPE,
    NONE,
    REFERENCES,
    RETURNED,
    UNLISTED,
    WILDCARD,
    Definition,
    Parameter,
    ScopeKind,
    Site,
)
from . import forms
from .forms import AUTO, INTERNAL, STATIC, VIRTUAL, VOID
from .outline import OutlineReader
from .reading import CASTS, TAGGED, Declarator, ExpressionReader, is_c_source
from .scanning import Scanner

_FIXTURE_MACRO = re.compile(r"(?:TEST_[FP]|TYPED_TEST\w*|TEST_CASE_METHOD|TEST_CASE_FIXTURE|BENCHMARK\w*_F)")
_LINKED = frozenset({SymbolKind.FUNCTION, SymbolKind.CONSTANT})
_LONGEST_CHAIN = 120


class DeclarationReader(ExtractorPart):
    """The handlers for namespaces, functions, variables and types. What functions declare goes to `local`."""

    reader: ExpressionReader
    uses: UseReader
    local: LocalReader
    macro_functions: Mapping[int, tuple[int, int]]
    outline: OutlineReader | None
    _templates: dict[int, tuple[Node, list[Node]]] = {}
    """For a node after `template <...>`: the whole, and the template's parameters."""
    _internal_until: int = 0
    """The end of the anonymous namespace that is open."""
    _friends_until: int = 0

    def on_namespace(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            self._internal_until = max(self._internal_until, node.end_byte)
        elif node.children[0].type != "inline":
            *outer, own = re.findall(r"\w+", self.text(name)) or [""]
            index = self._add(SymbolKind.NAMESPACE, node, name, name=own, qualifier="::".join(outer), body=body, key="")
            self.extractor.open_scope(ScopeKind.NAMESPACE, node, index)

    def on_namespace_alias(self, node: Node) -> None:
        name, *_, target = children(node)
        self.bind(f"{self.text(name)}::", self._namespace(target), scope=FILE_SCOPE)

    def on_using(self, node: Node) -> None:
        for written in children(node)[-1:]:
            name = self.reader.spelling(self.reader.final_name(written))
            if node.children[1].type == "namespace":
                self.bind(WILDCARD, self._namespace(written), scope=FILE_SCOPE)
            elif written.type == "qualified_identifier":
                home = self.extractor.scope if self.extractor.current.kind is ScopeKind.CLASS else FILE_SCOPE
                self.bind(f"using {name}", self.reader.path(written), scope=home)

    def on_template(self, node: Node) -> None:
        whole, outer = self._templates.get(node.id, (node, []))
        written = node.child_by_field_name("parameters")
        self._templates[children(node)[-1].id] = whole, children(written) + outer
        if written is not None:
            self.uses.ignore(written)

    def on_friend(self, node: Node) -> None:
        self._friends_until = node.end_byte

    def on_function(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        if self.extractor.current.local_root == NONE:
            self.uses.variables.clear()
        if node.start_byte in self.macro_functions:
            self._define_macro_function(node, body)
            return
        declared = self._declared(node.child_by_field_name("declarator"), self.reader.specified_type(node))
        # Inside a function, this is a macro that heads a block.
        if declared.function and self.extractor.current.kind < ScopeKind.FUNCTION:
            self._define_function(node, declared, body, is_definition=True)

    def on_declaration(self, node: Node) -> None:
        declarators, scope = node.children_by_field_name("declarator"), self.extractor.current
        if scope.local_root == NONE:
            self.uses.variables.clear()
        self.reader.name_anonymous(node, declarators, "<{}>")
        specified = self.reader.specified_type(node)
        if scope.kind >= ScopeKind.FUNCTION:
            for declarator in declarators:
                self.local.declare(node, declarator, specified)
            return
        in_class = scope.kind is ScopeKind.CLASS
        can_be_prototype = (in_class or node.child_by_field_name("type")) and node.start_byte >= self._friends_until
        for declarator in declarators:
            declared = self._declared(declarator, specified)
            if declared.function is None:
                self._define_variable(node, declarator, declared, declarators)
            elif can_be_prototype:
                self._define_function(node, declared, None, is_definition=False, opens=len(declarators) == 1)
        if not declarators and (tag := node.child_by_field_name("type")) and tag.type in TAGGED:
            self._declare_nested_class(tag)

    def on_typedef(self, node: Node) -> None:
        declarators = node.children_by_field_name("declarator")
        is_plain = bool(declarators) and declarators[0].type == "type_identifier"
        self.reader.name_anonymous(node, declarators, "{}" if is_plain else "<{}>")
        specified = self.reader.specified_type(node)
        for declarator in declarators:
            name, written, function, _ = self.reader.declarator(declarator, specified)
            if name is not None and written != Name(self.text(name)):
                self._add(SymbolKind.TYPE_ALIAS, node, name, type=FunctionType((), written) if function else written)
            elif name is not None:
                self.claimed.add(name.id)

    def on_alias(self, node: Node) -> None:
        if name := node.child_by_field_name("name"):
            aliased = self.reader.type(node.child_by_field_name("type"))
            index = self._add(SymbolKind.TYPE_ALIAS, node, name, type=aliased)
            if node.id in self._templates:
                self._open_definition(ScopeKind.BLOCK, node, index)

    def on_class(self, node: Node) -> None:
        if (body := node.child_by_field_name("body")) is None:
            if node.id in self._templates:
                self._declare_nested_class(node)
            return
        clause = next((part for part in node.named_children if part.type == "base_class_clause"), None)
        bases = tuple(self.reader.type(base) for base in children(clause) if base.type != "access_specifier")
        if (index := self._define_tag(SymbolKind.CLASS, node, body, bases=bases)) != NONE:
            self._open_definition(ScopeKind.CLASS, node, index)

    def on_enum(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        index = self._define_tag(SymbolKind.ENUM, node, body)
        if index != NONE and node.children[1].type in ("class", "struct"):
            self.extractor.open_scope(ScopeKind.CLASS, node, index)
        written = forms.INT if index == NONE else Name(self.extractor.definitions[index].name)
        if body is not None and self.outline and self.outline.define_enumerators(body.start_byte, written):
            return
        traits = (UNLISTED,) if is_c_source(self.extractor) else ()
        for member in children(body):
            if name := member.child_by_field_name("name"):
                value = member.child_by_field_name("value")
                self._add(SymbolKind.CONSTANT, member, name, traits, body=value, type=written, value=None)

    def _namespace(self, name: Node) -> Imported:
        return Imported("".join(self.text(name).split()))

    def _define_tag(self, kind: SymbolKind, node: Node, body: Node | None, **details: Any) -> int:
        """Record a class, struct, union or enum, or return `NONE` if it has no name."""
        written = node.child_by_field_name("name")
        name_node = self.reader.final_name(written)
        name_node, name = self.reader.anonymous.get(node.id) or (name_node, self.text(name_node))
        if name_node is None:
            return NONE
        traits = () if name.isidentifier() else (UNLISTED,)
        if given := self.reader.type_arguments(written):
            traits, details["value"] = (forms.SPECIALIZED,), Applied(Name(name), given)
        qualifier, holder = self.reader.qualifier(written)
        details |= {"name": name, "qualifier": qualifier, "type": holder[0] if holder else None}
        return self._add(kind, node, name_node, traits, body=body, **details)

    def _declared(self, node: Node | None, specified: Expression) -> Declarator:
        declared = self.reader.declarator(node, specified)
        if self.reader.is_cpp and (last := self.reader.final_name(declared.name)) and last.type == "operator_cast":
            return self.reader.declared(last)._replace(name=declared.name)
        return declared

    def _define_function(
        self, node: Node, declared: Declarator, body: Node | None, is_definition: bool, opens: bool = True
    ) -> None:
        name_node, function = self.reader.final_name(declared.name), declared.function
        if name_node is None or function is None:
            return
        name, returned = self.reader.spelling(name_node), declared.type
        qualifier, holder = self.reader.qualifier(declared.name)
        scope, specifiers = self.extractor.current, self.reader.specifiers(node)
        in_class = scope.kind is ScopeKind.CLASS and node.start_byte >= self._friends_until
        kind, key = SymbolKind.METHOD if in_class or qualifier else SymbolKind.FUNCTION, None
        if name == (self.extractor.definitions[scope.owner].name if in_class else qualifier.rpartition("::")[2]):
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
        for part in function.children[1:] if self.reader.is_cpp else ():
            if part.type == "trailing_return_type":
                returned = self.reader.type(children(part)[0])
            elif part.type == "virtual_specifier":
                traits.append(VIRTUAL)
            elif part.type in ("type_qualifier", "ref_qualifier"):
                traits.append(self.text(part))
        given = self.reader.type_arguments(declared.name) if self.reader.is_cpp else ()
        if given or (node.id in self._templates and not self._templates[node.id][1]):
            traits.append(forms.SPECIALIZED)
        details = {"qualifier": qualifier, "bases": holder, "type": None if returned is AUTO else returned}
        index = self._add(kind, node, name_node, tuple(traits), name=name, body=body, key=key, **details)
        if opens:
            self._open_definition(ScopeKind.FUNCTION, node, index)
        written = function.child_by_field_name("parameters")
        self.extractor.definitions[index].parameters = self.local.parameters(written, bind=is_definition)
        if node.id in self._templates and not qualifier:
            self._mark_undeduced(node, self.extractor.definitions[index], set(re.findall(r"\w+", self.text(written))))

    def _mark_undeduced(self, node: Node, function: Definition, in_parameters: set[str]) -> None:
        for parameter, name in zip(self._templates[node.id][1], function.type_parameters, strict=False):
            if name not in in_parameters and not parameter.type.startswith(("optional", "variadic")):
                function.traits += (forms.UNDEDUCED + name,)

    def _define_macro_function(self, node: Node, body: Node | None) -> None:
        """Record a function that a macro heads, such as `TEST(Suite, Case) {`."""
        name_end, end = self.macro_functions[node.start_byte]
        macro = self.extractor.source[node.start_byte : name_end].decode()
        written = self.extractor.source[name_end:end].decode(errors="replace").strip()[1:-1]
        arguments = ["_".join(re.findall(r"\w+", text)) for text in re.findall(r'\s*"[^"]*"|[^,]+', written)] or [""]
        has_fixture = _FIXTURE_MACRO.fullmatch(macro)
        if "SYSCALL_DEFINE" in macro:
            name = f"{macro.partition('SYSCALL')[0].lower()}sys_{arguments[0]}"
        elif "TEST" in macro and len(arguments) == 2 and '"' not in written:
            name = f"{arguments[0]}_{arguments[1]}_Test"  # As GoogleTest names it.
        else:
            name = "_".join((macro, *arguments[: 2 if has_fixture else 1]))
        fixture = (Name(arguments[0]),) if has_fixture else ()
        index = self._add(SymbolKind.FUNCTION, node, node, (UNLISTED,), name=name, body=body, key="", bases=fixture)
        self.extractor.open_scope(ScopeKind.FUNCTION, node, index)
        self.uses.skipped_until = end
        if "TEST" not in macro:
            self.extractor.definitions[index].value = Applied(Name(macro), tuple(map(Name, arguments)))
            self.bind(forms.HEADS + arguments[0], Defined(index), scope=FILE_SCOPE)

    def _define_variable(self, node: Node, declarator: Node, declared: Declarator, declarators: list[Node]) -> None:
        if (name := self.reader.final_name(declared.name)) is None or name.type == "structured_binding_declarator":
            return
        is_field, specifiers = self.extractor.current.kind is ScopeKind.CLASS, self.reader.specifiers(node)
        value = declared.value or node.child_by_field_name("default_value")
        traits = (DECLARATION,) if "extern" in specifiers and value is None else ()
        traits += ((STATIC if is_field else INTERNAL),) if STATIC in specifiers else ()
        if is_field and self.reader.is_cpp and self.reader.has_qualifier(node, forms.MUTABLE):
            traits += (forms.MUTABLE,)
        qualifier, holder = self.reader.qualifier(declared.name)
        written, inferred = (None, self.expression(value)) if declared.type is AUTO else (declared.type, None)
        details = {"qualifier": qualifier, "bases": holder, "type": written, "value": inferred}
        kind = SymbolKind.FIELD if is_field or qualifier else SymbolKind.CONSTANT
        index = self._add(
            kind, node if declarator == declarators[0] else declarator, name, traits, body=value, **details
        )
        tag = node.child_by_field_name("type")
        if len(declarators) == 1 and value is not None and not (tag is not None and tag.child_by_field_name("body")):
            self._open_definition(ScopeKind.BLOCK, node, index)
        if self.reader.is_cpp and DECLARATION not in traits and (value is not None or not is_field):
            self.uses.add_variable(node, declarator, value)

    def _declare_nested_class(self, tag: Node) -> None:
        """Record `class Inner;` inside a class. Its body may stand outside that class."""
        scope, name = self.extractor.current, tag.child_by_field_name("name")
        if scope.kind is ScopeKind.CLASS and name is not None and tag.child_by_field_name("body") is None:
            inner, outer = self.text(name), self.extractor.definitions[scope.owner].qualified
            self.bind(inner, Imported(outer, inner))

    def _add(self, kind: SymbolKind, node: Node, name_node: Node, traits: tuple[str, ...] = (), **details: Any) -> int:
        """Record a definition, and bind it under its name or under `key`. An empty `key` leaves it unbound.

        Whatever belongs to a namespace is bound in the file's scope: namespaces are told apart by qualified names.
        """
        scope = self.extractor.current
        is_member = scope.kind is ScopeKind.CLASS and node.start_byte >= self._friends_until
        # In C, a struct or an enum inside a struct belongs to the file.
        is_shared = is_member and not self.reader.is_cpp and kind not in (SymbolKind.FIELD, SymbolKind.METHOD)
        if (is_member and not is_shared) or kind is SymbolKind.NAMESPACE:
            traits += (UNLISTED,)
        elif node.start_byte < self._internal_until:
            traits += (INTERNAL,)
        elif is_c_source(self.extractor) and (kind not in _LINKED or INTERNAL in traits or DECLARATION in traits):
            traits += (UNLISTED,)
        key = details.pop("key", None)
        whole = self._templates[node.id][0] if node.id in self._templates else node
        index = self.extractor.define(kind, whole, name_node, bind=False, traits=traits, **details)
        if key != "":
            name = self.extractor.definitions[index].name
            home = self.extractor.scope if is_member or scope.local_root != NONE else FILE_SCOPE
            self.bind(key or name, Defined(index), scope=home)
            if is_shared:
                self.bind(name, Defined(index), scope=FILE_SCOPE)
        return index

    def _open_definition(self, kind: ScopeKind, node: Node, index: int) -> None:
        """Open the scope of a definition, and declare its template's parameters there."""
        self.extractor.open_scope(kind, node, index)
        names = []
        for parameter in self._templates[node.id][1] if node.id in self._templates else ():
            field = parameter.child_by_field_name
            if parameter.type.endswith("type_parameter_declaration"):
                name = field("name") or first_child(parameter)
            else:
                name = self.reader.declarator(field("declarator"), UNKNOWN).name
            names.append(self.text(name))
            default = field("default_type")
            self.bind(names[-1], TypeParameter(names[-1], self.reader.type(default) if default else None))
        self.extractor.definitions[index].type_parameters = tuple(names)


class UseReader(ExtractorPart):
    """The handlers for calls, constructions and references."""

    reader: ExpressionReader
    variables: set[bytes] = set()
    """The local variables met so far in the function being read. Their uses lead to no symbol."""
    skipped_until: int = 0
    """The end of a stretch whose type names the grammar misread."""
    _chains: dict[bytes, Expression] = {}
    """Chains of members that were read before, by their text."""
    _instantiations: set[tuple[bytes, int]] = set()
    """The instantiations that were published, by their text and the template that they stand in."""

    def on_call(self, node: Node) -> None:
        reader, callee = self.reader, node.child_by_field_name("function")
        while callee is not None and callee.type == "parenthesized_expression" and callee.named_child_count:
            callee = callee.named_child(0)
        if callee is None or node.id in self.claimed:
            return
        if not reader.is_cpp and callee.type == "identifier":
            self._add_plain_call(node, callee)
            return
        named = callee.child_by_field_name("field") if callee.type == "field_expression" else callee
        name = reader.final_name(named) or callee
        self.claimed.update((callee.id, name.id))
        if callee.type == "primitive_type" or (callee.type == "template_function" and self.text(name) in CASTS):
            return
        passed = children(node.child_by_field_name("arguments")) if reader.is_cpp else ()
        target, types = self.expression(callee), reader.type_arguments(named)
        call = self.extractor.add_site(CALLS, node, name, target, map(self.expression, passed), type_arguments=types)
        for position, argument in enumerate(passed):
            if argument.type == "initializer_list":
                self.add_braces(argument, Special(forms.PARAMETER, (Result(call),), str(position)))

    def on_creation(self, node: Node) -> None:
        field = node.child_by_field_name
        arguments = [self.expression(argument) for argument in children(field("arguments") or field("value"))]
        self.add_construction(node, field("type"), arguments)

    def on_initializer(self, node: Node) -> None:
        named, *_, passed = children(node)
        if name := self.reader.final_name(named):
            written = self.reader.path(named)
            target = Special(forms.INITIALIZED, (written.base if type(written) is Applied else written,))
            self.extractor.add_site(CONSTRUCTS, node, name, target, map(self.expression, children(passed)))

    def on_member(self, node: Node) -> None:
        if node.id not in self.claimed and (name := node.child_by_field_name("field")):
            spelled = self.extractor.source[node.start_byte : min(node.end_byte, node.start_byte + _LONGEST_CHAIN)]
            if (written := self._chains.get(spelled)) is None:
                written = self.expression(node)
                if b"(" not in spelled and len(spelled) < _LONGEST_CHAIN:
                    self._chains[spelled] = written
            self._add_use(name, written)

    def on_qualified(self, node: Node) -> None:
        if node.id not in self.claimed and (name := self.reader.final_name(node)) and name.id not in self.claimed:
            self.claimed.add(name.id)
            self.extractor.add_reference(name, self.expression(node))

    def on_instantiation(self, node: Node) -> None:
        """Publish a type with template arguments, so that the template can find what it is used with."""
        if (
            node.type == "template_function"
            and not self.extractor.source[node.start_byte : node.start_byte + 1].isupper()
        ):
            return  # Seldom a class.
        whole = node
        while (outer := whole.parent) and outer.type == "qualified_identifier":
            whole = outer
        owner, spelled = self.extractor.current.owner, self.extractor.source[whole.start_byte : node.end_byte]
        is_generic = owner != NONE and bool(self.extractor.definitions[owner].type_parameters)
        key = spelled, owner if is_generic else NONE
        if not spelled.startswith(b"std::") and key not in self._instantiations:
            self._instantiations.add(key)
            written = self.reader.path(whole, until=node)
            self.bind(forms.INSTANTIATIONS + last_name(written), written, node.start_byte, scope=FILE_SCOPE)

    def on_identifier(self, node: Node) -> None:
        spelled = self.extractor.source[node.start_byte : node.end_byte]
        if spelled not in self.variables and node.id not in self.claimed:
            self._add_use(node, Name(spelled.decode(errors="replace")))

    def on_type_name(self, node: Node) -> None:
        if node.start_byte >= self.skipped_until and node.id not in self.claimed:
            self._add_use(node, Typed(Name(self.text(node))))

    def add_construction(self, node: Node, named: Node | None, arguments: list[Expression]) -> None:
        written, name = self.reader.type(named), self.reader.final_name(named)
        if name is not None and last_name(written):
            self.claimed.add(name.id)
            target, given = (written.base, written.arguments) if type(written) is Applied else (written, ())
            self.extractor.add_site(CONSTRUCTS, node, name, target, arguments, type_arguments=given)

    def add_variable(self, declaration: Node, declarator: Node, value: Node | None) -> None:
        """Record the construction of a variable or an array, unless it is a pointer or takes another object's value."""
        inner = declarator.child_by_field_name("declarator") if declarator.type == "init_declarator" else declarator
        if inner is not None and inner.type == "array_declarator" and value is None:
            inner = inner.child_by_field_name("declarator")
        if inner is None or not inner.type.endswith("identifier"):
            return
        is_list = value is None or value.type in ("argument_list", "initializer_list")
        arguments = [self.expression(argument) for argument in (children(value) if is_list else (value,))]
        if is_list or type(arguments[0]) is Builtin:
            self.add_construction(declarator, declaration.child_by_field_name("type"), arguments)

    def add_braces(self, braces: Node, cls: Expression) -> None:
        """Record the construction that a list in braces stands for, where no type is written before it."""
        self.extractor.add_site(CONSTRUCTS, braces, braces, cls, map(self.expression, children(braces)))

    def ignore(self, node: Node) -> None:
        """Keep a node and all inside it from being taken for uses."""
        pending = [node]
        while pending:
            self.claimed.add((inner := pending.pop()).id)
            pending += inner.named_children

    def _add_use(self, name: Node, written: Expression) -> None:
        row, column = name.start_point
        self.extractor.sites.append(Site(REFERENCES, written, self.extractor.scope, row + 1, column, name.start_byte))

    def _add_plain_call(self, node: Node, name: Node) -> None:
        """Record a call in C. With no overloads, an argument matters only as a function that a macro may call."""
        self.claimed.add(name.id)
        source, passed = self.extractor.source, []
        for argument in (node.child_by_field_name("arguments") or name).named_children:
            spelled = source[argument.start_byte : argument.end_byte] if argument.type == "identifier" else b""
            is_named = spelled and not spelled.isupper() and spelled not in self.variables
            passed.append(Name(spelled.decode(errors="replace")) if is_named else UNKNOWN)
        while passed and passed[-1] is UNKNOWN:
            passed.pop()
        self.extractor.add_site(CALLS, node, name, Name(self.text(name)), passed)


class LocalReader(ExtractorPart):
    """The handlers for the blocks of a function, its parameters and its local variables."""

    reader: ExpressionReader
    uses: UseReader
    scanner: Scanner

    def on_block(self, node: Node) -> None:
        """Open a scope, unless the block declares nothing."""
        if self.extractor.is_partial and not node.named_child_count:
            declares = False
        elif node.type == "for_statement":
            declares = (first := node.child_by_field_name("initializer")) is not None and first.type == "declaration"
        else:
            declares = self.reader.is_cpp or any(child.type == "declaration" for child in node.named_children)
        if declares or self.extractor.current.kind < ScopeKind.FUNCTION:
            self.extractor.open_scope(ScopeKind.BLOCK, node)

    def on_lambda(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.FUNCTION, node)
        for capture in children(node.child_by_field_name("captures")):
            if value := capture.child_by_field_name("right"):
                self._bind_local(capture.child_by_field_name("left"), self.expression(value), capture.end_byte)
        if declarator := node.child_by_field_name("declarator"):
            self.parameters(declarator.child_by_field_name("parameters"), bind=True)

    def on_range_loop(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        name, written, _, _ = self.reader.declared(node)
        if items := node.child_by_field_name("right"):
            value = Element(self.expression(items)) if written is AUTO else Typed(written)
            self._bind_local(name, value, items.end_byte)
            if colon := items.prev_sibling:
                for method in ("begin", "end"):
                    self.extractor.add_site(CALLS, colon, colon, Member(self.expression(items), method))

    def on_catch(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        self.parameters(node.child_by_field_name("parameters"), bind=True)

    def on_return(self, node: Node) -> None:
        """Record what a lambda or an `auto` function returns, or the construction in `return {...}`."""
        function = self.extractor.enclosing(ScopeKind.FUNCTION)
        if (definition := self.extractor.opener(function)) and definition.type is not None:
            if (braces := first_child(node)) and braces.type == "initializer_list" and last_name(definition.type):
                written = definition.type
                self.uses.add_braces(braces, written.base if type(written) is Applied else written)
            return
        for value in children(node) if function != FILE_SCOPE else ():
            self.bind(RETURNED, self.expression(value), value.start_byte + 1, scope=function)

    def parameters(self, written: Node | None, bind: bool) -> tuple[Parameter, ...]:
        """Read a parameter list. With `bind`, also declare its names in the current scope."""
        found = []
        for node in written.children if written is not None else ():
            kind = node.type
            if kind in ("...", "variadic_parameter"):
                found.append(Parameter("", variadic=True))
            elif kind.endswith("parameter_declaration"):
                declared = self.reader.declared(node)
                name, held = self.text(declared.name), UNKNOWN if declared.function else declared.type
                if held != VOID:
                    found.append(Parameter(name, held, kind.startswith("optional"), kind.startswith("variadic")))
                if bind and name:
                    self.uses.variables.add(name.encode())
                    self.bind(name, Typed(held))
            elif kind == "identifier":  # Old style: its type is declared below.
                found.append(Parameter(self.text(node)))
        return tuple(found)

    def declare(self, node: Node, declarator: Node, specified: Expression) -> None:
        """Declare one local variable of the declaration `node`, and record the call of its constructor."""
        reader = self.reader
        name, written, function, value = reader.declarator(declarator, specified)
        if function is not None and (not reader.is_cpp or specified == VOID or "extern" in reader.specifiers(node)):
            return
        value = value or node.child_by_field_name("value")
        self._bind_local(name, self.expression(value) if written is AUTO else Typed(written), declarator.end_byte)
        if not reader.is_cpp:
            return
        if function is None:
            self.uses.add_variable(node, declarator, value)
        elif passed := function.child_by_field_name("parameters"):
            # The grammar takes `Lock lock(mutex);` for a prototype.
            arguments = self.scanner.scan(passed.start_byte + 1, passed.end_byte - 1, self.extractor.scope)
            self.uses.ignore(passed)
            if written is specified and self.extractor.source[declarator.start_byte] != ord("&"):
                self.uses.add_construction(declarator, node.child_by_field_name("type"), arguments)

    def _bind_local(self, name: Node | None, value: Expression, start: int) -> None:
        source = self.extractor.source
        if name is not None and name.type == "structured_binding_declarator":
            for position, part in enumerate(children(name)):
                self._bind_local(part, Element(value, position), start)
        elif name is not None:
            spelled = source[name.start_byte : name.end_byte]
            self.uses.variables.add(spelled)
            self.bind(spelled.decode(errors="replace"), value, start, sure_until=len(source))
