"""PHP's namespaces, classes, functions and their members."""

from __future__ import annotations

import re

from tree_sitter import Node, Tree

from ....core.code import EdgeKind, SymbolKind
from ...extraction.expressions import (
    RECEIVER,
    UNKNOWN,
    Applied,
    Defined,
    Expression,
    FunctionType,
    Imported,
    Special,
    Typed,
    TypeParameter,
)
from ...extraction.extractor import Extractor, children, first_child, last_child
from ...extraction.facts import (
    CLASS_SCOPE,
    ENTRY_POINT,
    FILE_SCOPE,
    RETURNED,
    UNLISTED,
    Definition,
    Facts,
    Parameter,
    ScopeKind,
)
from ..spec import Language
from . import forms
from .calls import CallReader
from .computed import ComputedNames
from .flow import FlowReader
from .forms import ABSTRACT, FINAL, MIXINS, PRIVATE, STATIC, STATIC_TYPE, TRAIT, array_of, either, function_key
from .namespaces import KEYS, Namespace, global_class, global_constant, global_function, reference
from .narrowing import Narrowing
from .phpdoc import NO_DOC, DocComment
from .reading import CLASS_NAMES, ExpressionReader
from .templates import TemplateReader

_KINDS = {"interface_declaration": SymbolKind.INTERFACE, "enum_declaration": SymbolKind.ENUM}
_HIDDEN = frozenset({PRIVATE, "protected"})
_MODIFIERS = _HIDDEN | {ABSTRACT, FINAL, STATIC}
_REFERENCE_PARAMETER = re.compile(r"&\s*[$.]")
# Laravel and its like call the public methods of the classes in these namespaces.
_DISCOVERED = re.compile(r"\\(?:Controllers|Jobs|Listeners|Livewire|Middleware|Observers|Policies)\\")
_ENUM = reference(global_class, "UnitEnum")
_ANONYMOUS = "<class>"


class PhpExtractor(Extractor):
    def __init__(self, language: Language, source: bytes) -> None:
        super().__init__(language, source)
        self._inert: list[tuple[int, int]] = []
        self.reader = ExpressionReader(self)
        narrowing = Narrowing(self, self.reader)
        self.flow = FlowReader(self, self.reader, narrowing)
        computed = ComputedNames(self, self.reader)
        calls = CallReader(self, self.reader, self.flow, computed)
        self.handlers = narrowing, self.flow, computed, calls, TemplateReader(self, self._inert)
        self._last_in_namespace: dict[int, Node] = {}
        self._anonymous: dict[int, int] = {}
        """The definition of each anonymous class, by the id of its body."""
        self._declaration: tuple[Node, DocComment, tuple[str, ...]] | None = None
        """The latest declaration of properties or constants, with its doc comment and its modifiers."""

    def extract(self, tree: Tree) -> Facts:
        namespace = tree.root_node
        for node in tree.root_node.children:
            namespace = node if node.type == "namespace_definition" else namespace
            self._last_in_namespace[namespace.id] = node
        facts = super().extract(tree)
        facts.inert = self._inert
        return facts

    def read_expression(self, node: Node) -> Expression:
        return self.reader.read(node)

    def finish(self) -> None:
        self.flow.finish()
        for scope in self.scopes:
            if scope.kind < CLASS_SCOPE:  # A script's variables change as a function's do.
                for bindings in scope.names.values():
                    bindings.sort(key=lambda binding: binding.start)
        for definition in self.definitions:
            if definition.kind is SymbolKind.METHOD and self._only_returns_this(definition):
                definition.type = STATIC_TYPE

    def _only_returns_this(self, method: Definition) -> bool:
        returned = self.scopes[method.scope].names.get(RETURNED, ())
        return bool(returned) and all(binding.value == RECEIVER for binding in returned)

    def on_namespace(self, node: Node) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        *outer, last = segments = "".join(self.text(name).split()).split("\\")
        self.reader.namespace = Namespace("\\".join(segments))
        if name is None:
            return
        qualifier = self.language.qualify(*outer)
        index = self.define(
            SymbolKind.NAMESPACE, node, name, body=body, name=last, qualifier=qualifier, bind=False, traits=(UNLISTED,)
        )
        definition = self.definitions[index]
        if body is None:
            end = self._last_in_namespace.get(node.id, node)
            definition.end = end.end_byte
            definition.end_line = max(definition.end_line, end.end_point[0] + bool(end.end_point[1]))
        self.open_scope(ScopeKind.NAMESPACE, node, index, definition.end)

    def on_inert(self, node: Node) -> None:
        """Record words that name no class, function or member, such as those of a namespace."""
        self._inert.append(node.byte_range)

    def on_import(self, node: Node) -> None:
        group = node.child_by_field_name("body")
        prefix = self.text(first_child(node)) + "\\" if group else ""
        word = self.text(node.child_by_field_name("type"))
        for clause in children(group or node):
            if clause.type != "namespace_use_clause" or (name := first_child(clause)) is None:
                continue
            own_word = self.text(clause.child_by_field_name("type"))
            word = word if group else own_word or word
            make_key = KEYS.get((own_word or word).lower(), global_class)
            full_name = (prefix + self.text(name)).removeprefix("\\")
            *outer, last = full_name.split("\\")
            alias = self.text(clause.child_by_field_name("alias")) or last
            self.reader.namespace.add_import(make_key, alias, full_name)
            self.bind(alias, Imported(self.language.qualify(*outer), last))
            self.add_site(EdgeKind.IMPORTS, clause, self.reader.last_segment(name), reference(make_key, full_name))

    def on_class(self, node: Node) -> None:
        body, doc = node.child_by_field_name("body"), self.reader.doc_before(node)
        is_anonymous = node.type == "anonymous_class"
        keywords = (child for child in node.children if child.type == "class")
        name = next(keywords, None) if is_anonymous else node.child_by_field_name("name")
        if name is None or body is None:
            return
        clauses = [child for child in node.named_children if child.type in ("base_clause", "class_interface_clause")]
        bases = self._bases([base for clause in clauses for base in children(clause)], doc)
        index = self.define(
            _KINDS.get(node.type, SymbolKind.CLASS),
            node,
            name,
            body=body,
            name=_ANONYMOUS if is_anonymous else "",
            bind=not is_anonymous,
            bases=(*bases, _ENUM) if node.type == "enum_declaration" else bases,
            traits=(TRAIT,) if node.type == "trait_declaration" else self._traits(node, doc),
        )
        if is_anonymous:  # Its arguments belong to the code around it.
            self._anonymous[body.id] = index
            self.reader.add_call(EdgeKind.CONSTRUCTS, node, name, Defined(index))
        else:
            self._bind_global(global_class(self.reader.namespace.prefix + self.text(name)), index)
            self.open_scope(ScopeKind.CLASS, node, index)
            self._bind_templates(self.definitions[index], doc)
            self._bind_magic_members(doc)
        for clause in clauses:
            for base in children(clause):
                self.reader.add_type_reference(base)

    def on_anonymous_body(self, body: Node) -> None:
        if body.id in self._anonymous:
            self.open_scope(ScopeKind.CLASS, body, self._anonymous.pop(body.id))

    def _bases(self, names: list[Node], doc: DocComment) -> tuple[Expression, ...]:
        with_arguments: dict[str, Applied] = {_class_key(base.base): base for base in doc.bases}
        bases = [self.reader.namespace.class_named(self.text(name)) for name in names]
        return tuple(
            Applied(base, with_arguments[key].arguments) if (key := _class_key(base)) in with_arguments else base
            for base in bases
        )

    def _bind_global(self, key: str, index: int) -> None:
        self.bind(key, Defined(index), scope=FILE_SCOPE)

    def _bind_templates(self, definition: Definition, doc: DocComment) -> None:
        definition.type_parameters = tuple(doc.templates)
        for name, bound in doc.templates.items():
            self.bind(name, TypeParameter(name, bound))

    def _bind_magic_members(self, doc: DocComment) -> None:
        for name, written in doc.properties.items():
            self.bind(name[1:], Typed(forms.documented(written)))
        for name, written in doc.methods.items():
            self.bind(function_key(name), Typed(FunctionType((), written)))
        for written in doc.mixins:
            self.bind(MIXINS, Typed(written))

    def on_traits(self, node: Node) -> None:
        if self.current.kind is not CLASS_SCOPE or not (cls := self.opener(self.scope)):
            return
        names = [child for child in children(node) if child.type in CLASS_NAMES]
        traits = self._bases(names, self.reader.doc_before(node))
        cls.bases = traits + cls.bases
        for name in names:
            self.reader.add_type_reference(name)
        for rule in children(last_child(node)):
            if rule.type.startswith("use_") and len(parts := children(rule)) > 1:
                self._bind_trait_rule(rule, parts, traits)

    def _bind_trait_rule(self, rule: Node, parts: list[Node], traits: tuple[Expression, ...]) -> None:
        """Bind the method that `A::b insteadof C` chooses, or that `A::b as c` renames."""
        *owner, name = children(parts[0]) or parts[:1]
        self.claimed.add(parts[0].id)
        trait = self.reader.namespace.class_named(self.text(owner[0])) if owner else either([*traits])
        method = Special(forms.METHOD, (Typed(trait),), self.text(name))
        self.reader.add_method_reference(name, method)
        if rule.type == "use_instead_of_clause" or parts[-1].type == "name":
            alias = name if rule.type == "use_instead_of_clause" else parts[-1]
            self.bind(function_key(self.text(alias)), method)

    def on_function(self, node: Node) -> None:
        field = node.child_by_field_name
        name_node, body, doc = field("name"), field("body"), self.reader.doc_before(node)
        if name_node is None:
            return
        name = self.text(name_node)
        kind = SymbolKind.METHOD if self.current.kind is CLASS_SCOPE else SymbolKind.FUNCTION
        index = self.define(
            SymbolKind.CONSTRUCTOR if name == "__construct" and kind is SymbolKind.METHOD else kind,
            node,
            name_node,
            body=body,
            bind=kind is SymbolKind.FUNCTION,
            type=self.reader.type(field("return_type"), doc.returns),
            traits=self._traits(node, doc) + (() if body else (ABSTRACT,)),
        )
        if kind is SymbolKind.METHOD:
            self.bind(function_key(name), Defined(index))
        else:
            self._bind_global(global_function(self.reader.namespace.prefix + name), index)
        around = self.scope
        self.open_scope(ScopeKind.FUNCTION, node, index)
        self.flow.enter_function(node)
        definition = self.definitions[index]
        self._bind_templates(definition, doc)
        parameters = []
        for written, parameter in self._parameters(node, doc):
            parameters.append(parameter)
            value: Expression = Special(forms.PARAMETER, (Defined(index),), parameter.name)
            default = written.child_by_field_name("default_value") if parameter.type is None else None
            if default is not None and default.type == "object_creation_expression":
                value = either([value, self.expression(default)])
            self.bind(parameter.name, array_of(value) if parameter.variadic else value)
            if written.type == "property_promotion_parameter":
                self._promote(written, parameter, value, around)
        definition.parameters = tuple(parameters)
        if _REFERENCE_PARAMETER.search(self.text(field("parameters"))):
            definition.traits += (forms.BY_REFERENCE,)
        if kind is SymbolKind.METHOD and self._is_framework_hook(definition, self.opener(around)):
            definition.traits += (ENTRY_POINT,)

    def _is_framework_hook(self, method: Definition, cls: Definition | None) -> bool:
        """Tell whether a framework finds a method by the namespace of its class, or by the name of its trait."""
        if cls and TRAIT in cls.traits and method.name in (f"boot{cls.name}", f"initialize{cls.name}"):
            return True
        return _HIDDEN.isdisjoint(method.traits) and bool(_DISCOVERED.search(self.reader.namespace.prefix))

    def _promote(self, node: Node, parameter: Parameter, value: Expression, cls: int) -> None:
        name: Node | None = node.child_by_field_name("name")
        while name is not None and name.type != "name":
            name = last_child(name)
        if name is not None:
            self.define(SymbolKind.FIELD, node, name, scope=cls, type=parameter.type, traits=self._modifiers(node))
            self.bind(parameter.name[1:], value, node.end_byte, scope=cls)

    def on_closure(self, node: Node) -> None:
        doc = self.reader.doc_before(node)
        self.open_scope(ScopeKind.FUNCTION, node)
        self.flow.enter_function(node)
        for position, (_, parameter) in enumerate(self._parameters(node, doc)):
            value = Special(forms.DECLARED, (parameter.type or UNKNOWN, self.lambda_parameter(node, position)))
            self.bind(parameter.name, array_of(value) if parameter.variadic else value)
        body = node.child_by_field_name("body")
        if written := self.reader.type(node.child_by_field_name("return_type"), doc.returns):
            self.bind(forms.RETURN_TYPE, Typed(written))
        if body is not None and node.type == "arrow_function":
            self.bind(RETURNED, self.expression(body), body.start_byte + 1)

    def _parameters(self, function: Node, doc: DocComment) -> list[tuple[Node, Parameter]]:
        found = []
        for node in children(function.child_by_field_name("parameters")):
            field = node.child_by_field_name
            name = self.text(field("name")).lstrip("& ")
            documented = doc.variables.get(name) or self.reader.doc_before(node).variables.get("")
            written = self.reader.type(field("type"), documented)
            optional, variadic = field("default_value") is not None, node.type == "variadic_parameter"
            found.append((node, Parameter(name, written, optional, variadic)))
        return found

    def on_declaration(self, node: Node) -> None:
        self._declaration = node, self.reader.doc_before(node), self._modifiers(node)

    def on_member_variable(self, node: Node) -> None:
        """Define a property, a constant or a case of an enum."""
        whole, doc, traits = node, NO_DOC, ()
        if node.type != "enum_case" and self._declaration and node.end_byte <= self._declaration[0].end_byte:
            whole, doc, traits = self._declaration
        name, value = node.child_by_field_name("name"), node.child_by_field_name("default_value")
        documented = doc.variables.get(self.text(name)) or doc.variables.get("")
        written = self.reader.type(whole.child_by_field_name("type"), documented)
        if node.type == "property_element":
            name = last_child(name)
        elif node.type == "const_element":
            name, value = first_child(node), last_child(node)
        else:
            written = forms.SELF_TYPE
        if name is None:
            return
        kind = SymbolKind.FIELD if node.type == "property_element" else SymbolKind.CONSTANT
        initial = self.expression(value) if value else None
        index = self.define(kind, whole, name, body=value, type=written, value=initial, traits=traits)
        if self.current.kind is not CLASS_SCOPE:
            self._bind_global(global_constant(self.reader.namespace.prefix + self.text(name)), index)
        has_hooks = self.source.endswith(b"}", 0, whole.end_byte)
        self.open_scope(ScopeKind.BLOCK, node, index, whole.end_byte if has_hooks else node.end_byte)

    def _traits(self, node: Node, doc: DocComment) -> tuple[str, ...]:
        return self._modifiers(node) + ((ENTRY_POINT,) if doc.is_annotated else ())

    def _modifiers(self, node: Node) -> tuple[str, ...]:
        words = (self.text(child).lower() for child in node.named_children if child.type.endswith("_modifier"))
        return tuple(word for word in words if word in _MODIFIERS)


def _class_key(written: Expression) -> str:
    owner = getattr(written, "owner", None)
    return owner.module if type(owner) is Imported else "?"


EXTRACTOR = PhpExtractor
