"""PHP's sites: calls, constructions, includes, and other uses of names."""

from __future__ import annotations

import re

from tree_sitter import Node

from ....core.code import EdgeKind
from ...extraction.expressions import RECEIVER, UNKNOWN, Expression, Imported, Member, Name, Special, Typed
from ...extraction.extractor import ExtractorPart, children, first_child, last_child
from ...extraction.facts import CALLS, CONSTRUCTS, REFERENCES, ScopeKind
from . import forms
from .computed import ComputedNames
from .flow import FlowReader
from .forms import USED, array_of
from .namespaces import global_function, reference
from .reading import CLASS_NAMES, STRINGS, ExpressionReader, class_in_string

_CALLBACK_POSITIONS = {
    name: position
    for position, names in enumerate(
        (
            "array_map call_user_func call_user_func_array forward_static_call forward_static_call_array ob_start "
            "register_shutdown_function set_error_handler set_exception_handler spl_autoload_register",
            "array_all array_any array_filter array_find array_reduce array_walk array_walk_recursive iterator_apply "
            "pcntl_signal preg_replace_callback uasort uksort usort",
        )
    )
    for name in names.split()
}
_CALLING_FIRST_ARGUMENT = frozenset(
    {"call_user_func", "call_user_func_array", "forward_static_call", "forward_static_call_array"}
)
# The assertions of PHPUnit and of webmozart/assert, with the position of the value. The other argument is its class.
_ASSERTED_POSITIONS = {"assertInstanceOf": 1, "isInstanceOf": 0}
_PLACEHOLDER = re.compile(rb"\(\s*\.\.\.\s*\)")
_INCLUDED = re.compile(
    r"""\w+[\s(]*(?:(?P<folder>(?:dirname\s*\(\s*)*__(?:DIR|FILE)__[\s)]*)\.\s*)?["'](?P<path>[^"'$]+)["'][\s)]*"""
)
_MOST_USES = 8


class CallReader(ExtractorPart):
    """The handlers of the nodes that use a name."""

    reader: ExpressionReader
    flow: FlowReader
    computed: ComputedNames

    def on_function_call(self, node: Node) -> None:
        if (callee := node.child_by_field_name("function")) is None:
            return
        if callee.type not in CLASS_NAMES:
            self.computed.add_callable(callee)
            self._add(node, callee, Special(forms.INVOKED, (self.expression(callee),)))
            return
        self.claimed.add(callee.id)
        target: Expression = self.reader.namespace.function_named(self.text(callee))
        name, passed = self.text(callee).removeprefix("\\").lower(), self.reader.arguments(node)
        if name in _CALLBACK_POSITIONS and len(passed) > _CALLBACK_POSITIONS[name]:
            argument = last_child(passed[_CALLBACK_POSITIONS[name]])
            if argument is not None and self._add_callback(node, argument, name in _CALLING_FIRST_ARGUMENT):
                return
        elif name == "extract":
            self.bind(forms.EXTRACTED, UNKNOWN, node.end_byte)
        elif name == "assert" and passed:
            self.flow.assume(self.flow.narrowing.facts(last_child(passed[0]), True), node)
        elif name in ("array_push", "array_unshift") and len(passed) > 1:
            self.flow.add_to(last_child(passed[0]), array_of(self.expression(passed[1])), node.end_byte)
        self._add(node, self.reader.last_segment(callee), target)

    def _add_callback(self, call: Node, argument: Node, is_called: bool) -> bool:
        """Record a callable that is passed to a function of PHP's own. Tell whether that has made the call's site."""
        target = self._named_in_string(argument) if argument.type in STRINGS else None
        name = first_child(argument) or argument
        self.computed.add_callable(argument)
        if not is_called:
            if target:
                self.extractor.add_site(REFERENCES, name, name, target)
            return False
        if argument.type == "array_creation_expression" and (found := self.reader.method_in(argument)):
            self.claimed.add(argument.id)
            name, target = found[0], Member(found[1], found[1].text)
        elif target is None:
            name = argument
        self.extractor.add_site(CALLS, call, name, target or Special(forms.INVOKED, (self.expression(argument),)))
        return True

    def _named_in_string(self, string: Node) -> Member | None:
        owner, separator, name = self.reader.plain_string(string).removeprefix("\\").rpartition("::")
        if not separator:
            return reference(global_function, name) if name else None
        receiver = RECEIVER if owner in ("self", "static") else Typed(class_in_string(owner))
        return Member(Special(forms.METHOD, (receiver,), name), name)

    def on_method_call(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        self._use_scope(node.child_by_field_name("scope"))
        if name is None:
            return
        if name.type != "name":
            self.computed.add_method(name, self.reader.receiver(node), node.child_by_field_name("object"), node)
            return
        self.claimed.add(name.id)
        receiver, method = self.reader.receiver(node), self.text(name)
        self._record_use(receiver, method)
        if method in _ASSERTED_POSITIONS and len(passed := self.reader.arguments(node)) > 1:
            position = _ASSERTED_POSITIONS[method]
            self.flow.assume(self.flow.narrowing.instance_facts(passed[position], passed[1 - position]), node)
        self._add(node, name, Member(receiver, method))

    def _add(self, node: Node, name: Node, target: Expression) -> None:
        """Record a call or, for `name(...)`, a reference."""
        passed = node.child_by_field_name("arguments")
        if passed is None or not _PLACEHOLDER.match(self.extractor.source, passed.start_byte):
            self.reader.add_call(CALLS, node, name, target)
        elif type(target) is Member and type(target.owner) is not Imported:
            self.extractor.add_site(
                REFERENCES, node, name, Member(Special(forms.METHOD, (target.owner,), target.name), target.name)
            )
        else:
            self.extractor.add_site(REFERENCES, node, name, target)

    def _record_use(self, receiver: Expression, method: str) -> None:
        """Remember which methods are called on a variable or a property, to tell its class if nothing else does."""
        if type(receiver) is Name:
            scope = self.extractor.scope
        elif type(receiver) is Member and receiver.owner is RECEIVER:
            scope = self.extractor.enclosing(ScopeKind.CLASS)
        else:
            return
        known = self.extractor.scopes[scope].names.get(USED + receiver.name, ())
        if len(known) < _MOST_USES and all(binding.value != Name(method) for binding in known):
            self.bind(USED + receiver.name, Name(method), scope=scope)

    def on_creation(self, node: Node) -> None:
        """Record `new` or an attribute, which reflection constructs."""
        named = first_child(node)
        if named is None or named.type == "anonymous_class":
            return
        if named.type in CLASS_NAMES:
            self.claimed.add(named.id)
            target, named = self.reader.namespace.class_named(self.text(named)), self.reader.last_segment(named)
        else:
            target = self.reader.scope_of(named)
            self.computed.add_class(named, target)
        if self.text(named) == "ReflectionMethod":
            self.computed.add_method_in(last_child(node))
        self.reader.add_call(CONSTRUCTS, node, named, target)

    def on_member(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        if node.type == "class_constant_access_expression":
            self._use_scope(first_child(node))
            name, target = last_child(node), self.expression(node)
        else:
            self._use_scope(node.child_by_field_name("scope"))
            name, target = self.reader.property_name(node), self.reader.property(node)
        if name is not None and target is not None:
            self.claimed.add(name.id)
            self.extractor.add_reference(name, target)

    def _use_scope(self, scope: Node | None) -> None:
        if scope is not None:
            self.reader.add_type_reference(scope)

    def on_array(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        if found := self.reader.method_in(node):
            self.reader.add_method_reference(*found)
            return
        for element in children(node):
            if self.extractor.source.endswith(b"::class", 0, element.end_byte):
                listed = Special(forms.LISTED, (self.expression(last_child(element)),))
                self.extractor.add_site(REFERENCES, element, element, listed)

    def on_type(self, node: Node) -> None:
        self.reader.add_type_reference(node)

    def on_constant(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.computed.add_own_namespace(node)
            self.extractor.add_reference(self.reader.last_segment(node), self.expression(node))

    def on_include(self, node: Node) -> None:
        if found := _INCLUDED.fullmatch(self.text(node)):
            folder = found["folder"] or ""
            above = "../" * (folder.count("dirname") - ("__FILE__" in folder))
            path = "./" + above + found["path"].lstrip("/") if folder else found["path"]
            self.extractor.add_site(EdgeKind.IMPORTS, node, node, Imported(path))
