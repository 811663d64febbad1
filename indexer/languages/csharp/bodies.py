"""The locals, calls and references inside C#'s functions and initial values."""

from __future__ import annotations

from collections.abc import Iterable

from tree_sitter import Node

from ....core.code import EdgeKind
from ...extraction.expressions import (
    RECEIVER,
    SUPER,
    UNKNOWN,
    Builtin,
    Element,
    Expression,
    LambdaParameter,
    Member,
    Name,
    Special,
    Typed,
)
from ...extraction.extractor import ExtractorPart
from ...extraction.facts import CALLS, CONSTRUCTS, FILE_SCOPE, REFERENCES, RETURNED, Binding, ScopeKind
from . import forms
from .context import ContextReader
from .expressions import ExpressionReader
from .parsing import Branches
from .syntax import anonymous_members, children, first_child, last_operand, operands

_DISCARD = Name("_")
_NAMES = ("identifier", "generic_name", "discard")
_MEMBERS = ("member_access_expression", "member_binding_expression")


class LocalsReader(ExtractorPart):
    """The handlers that open scopes and bind local names."""

    reader: ExpressionReader
    context: ContextReader
    branches: Branches

    def bind_local(self, name: Node | None, value: Expression, start: int) -> None:
        """Bind a local. Its name means it throughout its scope, so `start` only tells apart two of one name."""
        if name is not None:
            self.claimed.add(name.id)
            if (written := self.reader.name(name)) != "_":
                # Past its branch of `#if`, the local of another branch may be meant.
                end = self.branches.next_directive(start) if self.branches.at(start) else len(self.extractor.source) + 1
                self.bind(written, value, start, sure_until=end)

    def declared(self, written: Node | None, inferred: Expression) -> Expression:
        return inferred if is_inferred(written) else Typed(self.reader.type(written))

    def on_block(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)

    def on_lambda(self, node: Node) -> None:
        extractor = self.extractor
        delegate, outer = self.context.expected(node), extractor.scope
        scope = extractor.open_scope(ScopeKind.FUNCTION, node)
        self.context.return_types[scope] = self.returned(node, Special(forms.RETURN_TYPE, (delegate,)))
        listed, body = node.child_by_field_name("parameters"), node.children[-1]
        is_lone = listed is not None and listed.type == "implicit_parameter"
        for position, parameter in enumerate([listed] if listed and is_lone else children(listed)):
            name = parameter if is_lone else parameter.child_by_field_name("name") or parameter
            written = parameter.child_by_field_name("type")
            value = self.declared(written, Special(forms.PARAMETER, (delegate,), str(position)))
            self.claimed.add(name.id)
            # Read outside the lambda, where its parameters hide nothing.
            extractor.current.names[self.reader.name(name)] = [Binding(value, outer, node.start_byte)]
        if body.type not in ("block", "throw_expression"):
            self.bind(RETURNED, self.expression(body), node.end_byte)

    def returned(self, function: Node, result: Expression) -> Expression:
        """Return the type that a function's `return` statements must give, which is not a task in an async one."""
        return Special(forms.AWAIT, (result,)) if "async" in self.reader.modifiers(function) else result

    def on_return(self, node: Node) -> None:
        """Record what a lambda returns. Any other function's type is written."""
        scope = self.context.returning_scope()
        if scope > FILE_SCOPE and self.extractor.opener(scope) is None and (value := last_operand(node)):
            returned = self.extractor.scopes[scope].names.setdefault(RETURNED, [])
            returned.append(Binding(self.expression(value), self.extractor.scope, node.end_byte))

    def on_arm(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        self.bind(RETURNED, self.expression(last_operand(node)), node.end_byte)

    def on_foreach(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        field = node.child_by_field_name
        name, items = field("left"), field("right")
        if name is not None and items is not None and name.type == "identifier":
            self._bind_range(name, self.declared(field("type"), Element(self.expression(items))), items, node)

    def _bind_range(self, name: Node, value: Expression, after: Node, whole: Node) -> None:
        """Bind the variable of a loop or a query, which holds only after the collection that it runs over."""
        self.claimed.add(name.id)
        self.bind(self.reader.name(name), value, after.end_byte, sure_until=whole.end_byte + 1, temporary=True)

    def on_query(self, node: Node) -> None:
        self.extractor.open_scope(ScopeKind.BLOCK, node)
        source: Expression | None = None
        selected: Expression = UNKNOWN
        for clause in children(node):
            parts, field = operands(clause), clause.child_by_field_name
            name = field("name")
            if clause.type in ("from_clause", "join_clause") and name in parts[:-1] and name is not None:
                items = parts[parts.index(name) + 1]
                source = source or self.expression(items)
                item = self.declared(field("type"), Element(self.expression(items)))
                self._bind_range(name, item, items, node)
                if parts[-1].type == "join_into_clause" and (group := first_child(parts[-1])):
                    self._bind_range(group, Builtin("IEnumerable", (item,)), clause, node)
            elif clause.type == "let_clause" and len(parts) == 2:
                self._bind_range(parts[0], self.expression(parts[1]), clause, node)
            elif clause.type == "select_clause":
                selected = self.expression(last_operand(clause))
            elif clause.type == "group_clause":
                selected = Builtin("IGrouping", tuple(map(self.expression, reversed(parts))))
            elif clause.type == "identifier":
                self._bind_range(clause, selected, clause, node)
        self.bind(RETURNED, Special(forms.QUERY, (source or UNKNOWN, selected)), node.end_byte)

    def on_declaration(self, node: Node) -> None:
        """Bind the names that a pattern, an `out` argument, a deconstruction or a `catch` declares."""
        written, last = node.child_by_field_name("type"), node.children[-1]
        name = node.child_by_field_name("name") or (last if last.type.endswith("designation") else None)
        if not is_inferred(written):
            value = Typed(self.reader.type(written))
        elif name is None:
            return
        elif node.type == "declaration_expression":
            value = self.context.expected(node)
        else:
            value = self.context.matched(node) if node.type == "recursive_pattern" else self.context.subject(node)
        self.designate(name, value, node.end_byte)

    def designate(self, name: Node | None, value: Expression, start: int) -> None:
        """Bind a name, or the names in `(a, (b, c))`."""
        if name is None or name.type == "identifier":
            self.bind_local(name, value, start)
            return
        for position, inner in enumerate(children(name)):
            self.designate(inner, Element(value, position), start)


class SiteReader(ExtractorPart):
    """The handlers that record calls and references."""

    reader: ExpressionReader
    context: ContextReader

    def on_call(self, node: Node) -> None:
        callee, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if callee is None:
            return
        self.claimed.add(callee.id)
        name = callee.child_by_field_name("name") if callee.type in _MEMBERS else callee
        if name is None or self.reader.is_nameof(node):
            return
        if name.type not in _NAMES:
            self.claimed.discard(callee.id)
            self.add_call(
                CALLS, node, arguments or node, Special(forms.NOT_NULL, (self.expression(callee),)), arguments
            )
            return
        self._claim(name)
        written = self.reader.name(name)
        target = Name(written) if name is callee else Member(self.reader.owner(callee), written)
        self.add_call(CALLS, node, name, target, arguments, self.reader.type_arguments(name))

    def on_creation(self, node: Node) -> None:
        arguments = next((child for child in node.named_children if child.type == "argument_list"), None)
        if written := node.child_by_field_name("type"):
            self.add_call(CONSTRUCTS, node, self._claim(written), self.reader.type(written), arguments)
        else:
            target = Special(forms.TYPE_OF, (Special(forms.NOT_NULL, (self.context.expected(node),)),))
            self.add_call(CONSTRUCTS, node, node, target, arguments)

    def on_attribute(self, node: Node) -> None:
        if written := node.child_by_field_name("name"):
            name, target = self._claim(written), self.reader.type(written)
            attribute = Special(forms.ATTRIBUTE, (target,))
            passed = []
            for argument in children(node.children[-1]) if node.child_count > 1 else ():
                label = argument.child_by_field_name("name")
                if label is not None and argument.children[1].type == "=":
                    self._add_member_use(label, Typed(attribute))
                else:
                    passed.append(argument)
            self._add_site(CONSTRUCTS, node, name, attribute, passed)

    def on_constructor_call(self, node: Node) -> None:
        for keyword in node.children:
            if keyword.type in ("this", "base"):
                target = Special(forms.CONSTRUCTORS, (RECEIVER if keyword.type == "this" else SUPER,))
                self.add_call(CALLS, node, keyword, target, node.children[-1])

    def on_index(self, node: Node) -> None:
        arguments = node.child_by_field_name("subscript") or node
        around = node.parent if arguments is node else None
        if around and around.type == "assignment_expression" and (initializer := around.parent):
            owner = self.context.initialized(initializer)
        else:
            owner = self.reader.owner(node)
        self.add_call(CALLS, node, arguments, Member(owner, forms.INDEXER), arguments)

    def on_initializer(self, node: Node) -> None:
        """Record the members that an initializer sets, and the calls of `Add` that its items stand for."""
        if node.type == "with_expression":
            for item in children(node):
                if item.type == "with_initializer" and (name := first_child(item)):
                    self._add_member_use(name, self.expression(node))
            return
        around = node.parent
        if around is None or not around.type.endswith(("object_creation_expression", "assignment_expression")):
            return
        owner = self.context.initialized(node)
        for item in operands(node):
            if item.type != "assignment_expression":
                passed = operands(item) if item.type == "initializer_expression" else [item]
                self._add_site(CALLS, None, item, Member(owner, "Add"), passed)
            elif (name := item.child_by_field_name("left")) and name.type == "identifier":
                self._add_member_use(name, owner)

    def on_subpattern(self, node: Node) -> None:
        parts, clause = children(node), node.parent
        if len(parts) == 2 and clause is not None:
            owner, path = self.context.matched(clause.parent), parts[0]
            while path is not None:
                is_last = path.type != "member_access_expression"
                name = path if is_last else path.children[-1]
                self.claimed.update((path.id, name.id))
                self.extractor.add_reference(name, self.context.property_path(path, owner))
                path = None if is_last else path.child(0)

    def on_member(self, node: Node) -> None:
        if node.id not in self.claimed and (name := node.child_by_field_name("name")):
            self._claim(name)
            self._add_use(node, name, self.expression(node))

    def on_labelled(self, node: Node) -> None:
        if node.type == "tuple_expression":
            labels = (item.child_by_field_name("name") for item in children(node))
        else:
            labels = (label for label, _ in anonymous_members(node))
        self.claimed.update(label.id for label in labels if label)

    def on_typed(self, node: Node) -> None:
        self.reader.type(node.child_by_field_name("type") or node.child_by_field_name("right"))

    def on_qualified_name(self, node: Node) -> None:
        if node.id not in self.claimed:
            self.extractor.add_site(REFERENCES, node, self._claim(node), Typed(self.reader.type(node)))

    def on_generic_name(self, node: Node) -> None:
        if node.id not in self.claimed:
            self._add_use(node, self._claim(node), self.reader.type(node))

    def on_identifier(self, node: Node) -> None:
        if node.id in self.claimed:
            return
        name = Name(self.reader.name(node))
        if node.id in self.reader.type_names:
            self.extractor.add_site(REFERENCES, node, node, Typed(name))
        elif not self.extractor.is_local_variable(name.name):
            self._add_use(node, node, name)

    def add_call(
        self,
        kind: EdgeKind,
        node: Node,
        name: Node,
        target: Expression,
        arguments: Node | None,
        type_arguments: Iterable[Expression] = (),
    ) -> None:
        self._add_site(kind, node, name, target, children(arguments), type_arguments)

    def _add_site(
        self,
        kind: EdgeKind,
        node: Node | None,
        name: Node,
        target: Expression,
        arguments: list[Node],
        type_arguments: Iterable[Expression] = (),
    ) -> None:
        """Record a call, which has no `node` if it is implied. Keywords run from the first named argument on."""
        values, keywords, passed = [], [], []
        for argument in arguments:
            is_wrapped = argument.type.endswith("argument")
            label = argument.child_by_field_name("name") if is_wrapped else None
            if label is not None:
                self.claimed.add(label.id)
            if label is not None or keywords:
                keywords.append(self.reader.name(label))
            written = last_operand(argument) if is_wrapped else argument
            if written is not None and written.type == "declaration_expression":
                declared = written.child_by_field_name("type")
                value = forms.DEFAULT if is_inferred(declared) else Typed(self.reader.type(declared))
            else:
                value = self.expression(written)
            if is_wrapped and argument.child_count > 1 and (mode := argument.children[-2].type) in ("ref", "out"):
                value = Special(forms.BY_REFERENCE, (forms.DEFAULT if value == _DISCARD else value,), mode)
            values.append(value)
            passed.append(written)
        # An implied call takes its site from the item's last token, since the item itself may be a call.
        site = self.extractor.add_site(kind, node or _last_token(name), name, target, values, keywords, type_arguments)
        for position, written in enumerate(passed):
            if written is not None:
                self.context.parameters[written.id] = LambdaParameter(site, position, -1)

    def _add_use(self, node: Node, name: Node, target: Expression) -> None:
        """Record a reference. One that is an argument holds its parameter, which picks among a method's overloads."""
        passed = self.context.parameters.get(node.id)
        self.extractor.add_site(REFERENCES, name, name, target, (passed,) if passed else ())

    def _add_member_use(self, name: Node, owner: Expression) -> None:
        self.claimed.add(name.id)
        self.extractor.add_reference(name, Member(owner, self.reader.name(name)))

    def _claim(self, name: Node) -> Node:
        """Claim a name and the identifier that it ends in, and return that identifier."""
        self.claimed.add(name.id)
        if name.type in ("qualified_name", "alias_qualified_name") and (last := name.child_by_field_name("name")):
            return self._claim(last)
        if name.type == "generic_name":
            name = name.children[0]
            self.claimed.add(name.id)
        return name


def is_inferred(written: Node | None) -> bool:
    if written is not None and written.type in ("ref_type", "scoped_type"):
        return is_inferred(written.child_by_field_name("type"))
    return written is None or written.type == "implicit_type"


def _last_token(node: Node) -> Node:
    while node.child_count:
        node = node.children[-1]
    return node
