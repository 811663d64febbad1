"""Code as a list of statements, each with the statement that controls it and the names that it reads and sets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from ...core.patterns import lazy_regex
from ..code import HINT, NAME, STRING, Code
from ..local_names import LOCAL
from .outputs import Output, has_effect, output_of

# Tree-sitter's grammars share these conventions for the names of their nodes.
_BLOCK = lazy_regex(
    r"(?:^|_)(?:block|body|statements|statement_list|declaration_list)$"
    r"|^(?:compound_statement|body_statement|module|program|source_file|translation_unit|compilation_unit|chunk|then|do_group)$"
)
_STATEMENT = lazy_regex(
    r"(?<!parameter)_(?:statement|declaration|arm|case|entry)$|^(?:else|elif|elsif|elseif|else_if|except|catch|finally)"
    r"(?:_clause|_block)?$|^(?:declaration|pair|field_initializer|keyed_element|rescue|ensure|when|preproc_el\w+)$"
)
_OPERATION = lazy_regex(r"operator|binary|unary|tuple")
_WRAPPED = lazy_regex(r"\w \w+,? \w+ \w+,?\n\w")
_LAYOUT = frozenset(("{", "}", ";", ",", "end", "\n"))
_ASSIGNMENT = lazy_regex(r"(?:[-+*/%&|^:]|<<|>>|\|\||&&|\?\?)?=|\+\+|--|in|of|range")
_RECEIVERS = frozenset(("self", "this", "cls", "$this", "_"))
_EXITS = frozenset("return raise throw break continue goto panic exit abort bail".split())
_CONDITIONS = frozenset("if elif elsif elseif else unless guard case when switch match default".split())
_LOOPS = frozenset("for foreach while loop do until".split())


@dataclass(eq=False)
class Statement:
    """A simple statement, or the head of a compound one without the statements inside it."""

    code: Code
    parent: Statement | None
    indexes: list[int] = field(default_factory=list)
    """The positions in `code` of its own words."""
    operations: list[tuple[int, int]] = field(default_factory=list)
    """The first and last position of each operation in it, which tell `(a + b) * c` from `a + b * c`."""
    children: list[Statement] = field(default_factory=list)
    position: int = 0

    def word(self, index: int) -> str:
        """Return the word at `index` of the code, with a local under its name."""
        word = self.code.words[index]
        return self.code.written[index] if word[:1] == LOCAL else word

    def kind(self, index: int) -> str:
        return self.code.kinds[index] if self.code.kinds else "text"

    @cached_property
    def acting(self) -> list[int]:
        """The positions of the words that are no hints."""
        return [index for index in self.indexes if self.kind(index) != HINT]

    @cached_property
    def words(self) -> list[str]:
        return [self.word(index) for index in self.acting]

    @cached_property
    def grouping(self) -> list[tuple[int, int]]:
        ranks = {index: rank for rank, index in enumerate(self.acting)} if self.operations else {}
        return sorted(
            (ranks[first], ranks[last]) for first, last in self.operations if first in ranks and last in ranks
        )

    def ancestors(self) -> Iterator[Statement]:
        """Yield the statements around it, the innermost first."""
        outer = self.parent
        while outer:
            yield outer
            outer = outer.parent

    def depends_on(self, other: Statement, statements: list[Statement], names: Iterable[str] = ()) -> bool:
        """Return whether `other` is this statement, controls it or is its branch, or assigns what it comes to read.

        A signature is taken to assign only `names`.
        """
        around = {self, *self.ancestors()}
        if other in around or (other.parent is self and self.is_condition):
            return True
        reached = set(names) if other.is_signature else set() if other.callee else set(other.sets)
        for statement in statements[other.position + 1 : self.position + 1]:
            if not reached.isdisjoint(statement.reads):
                if statement in around:
                    return True
                reached |= set() if statement.callee else statement.sets
        return False

    def is_in_other_branch(self, other: Statement) -> bool:
        """Return whether each of the two is under a condition that the other is not under."""
        first, second = ({outer for outer in (own, *own.ancestors()) if outer.is_condition} for own in (self, other))
        return bool(first - second and second - first)

    @cached_property
    def descendants(self) -> list[Statement]:
        found = list(self.children)
        for statement in found:
            found += statement.children
        return found

    @cached_property
    def is_signature(self) -> bool:
        return self.indexes[0] < self.code.body_index

    @property
    def declares_type(self) -> bool:
        """Whether types are all that it has to say, as in an alias or the field of a record."""
        opening = (self.word(index) for index in self.indexes[:3] if not self.kind(index))
        is_field = len(self.acting) < len(self.indexes) and {"=", "("}.isdisjoint(self.words)
        return is_field or "type" in opening

    @property
    def is_exit(self) -> bool:
        return not _EXITS.isdisjoint(self.words)

    @property
    def is_condition(self) -> bool:
        return not _CONDITIONS.isdisjoint(self.words[:1]) or self.words[:1] == ["#"]

    @property
    def is_loop(self) -> bool:
        return not _LOOPS.isdisjoint(self.words[:1])

    @cached_property
    def callee(self) -> str:
        """The dotted name that the statement starts by calling, if it does."""
        words = [word for word in self.words if word != "$"] if self.code.kinds else []
        # Some languages need no parentheses around the arguments.
        path = words[: next((at for at, word in enumerate(words) if word[:1] in ("(", '"', "'", STRING)), 0)]
        names = [word.lstrip("$@") for word in path[::2]]
        if not (path and (len(path) % 2 or path[-1] == "!")):
            return ""
        if not all(map(NAME.fullmatch, names)) or not {".", "::", "->", "?.", ":", "!"}.issuperset(path[1::2]):
            return ""
        return ".".join(names + ["!"] * (path[-1:] == ["!"]))

    @cached_property
    def calls(self) -> set[str]:
        pairs = zip(self.acting, self.words, self.words[1:], strict=False)
        return {word for index, word, after in pairs if after in ("(", "!") and self.kind(index) and NAME.match(word)}

    @cached_property
    def output(self) -> Output | None:
        """Where it reports to, if it does nothing else, or only decides whether to."""
        if self.is_signature or not self.code.kinds or has_effect(self.words):
            return None
        if self.is_condition and self.words[0] in ("if", "else"):
            asks_nothing = all(re.search(r"(?i)enabled|level|debug|verbose", name) for name in self.calls)
            outputs = {child.output for child in self.children}
            return outputs.pop() if asks_nothing and len(outputs) == 1 else None
        # The entries of a literal among its arguments are statements too.
        if any(child.children or has_effect(["(", *child.words]) or not child.is_entry for child in self.children):
            return None
        return self.parent.output if self.parent and self.is_entry else output_of(self.words)

    @property
    def is_entry(self) -> bool:
        """Whether it is a key and a value in the arguments of a call."""
        return self.words[1:2] == [":"] and bool(self.parent and self.parent.callee)

    @property
    def is_logging(self) -> bool:
        return self.output is Output.LOG

    @cached_property
    def reads(self) -> set[str]:
        """The variables and fields that it names."""
        named = (self.word(index) for index in self.acting if self.kind(index) and "type" not in self.kind(index))
        return {word for word in named if NAME.fullmatch(word)} - self.calls - _RECEIVERS

    @cached_property
    def sets(self) -> set[str]:
        """The variables and fields that it assigns, or that a call for effect may alter."""
        if self.is_signature:
            return self.reads
        for position, word in enumerate(self.words):
            if _ASSIGNMENT.fullmatch(word) and (not word.isalpha() or self.is_loop):
                before = self.words[:position]
                # The `=` of a keyword argument assigns nothing.
                is_argument = before.count("(") > before.count(")") and not (self.is_condition or self.is_loop)
                if is_argument or (self.callee and "(" in before):
                    break
                is_member = len(before) > 2 and before[-2] in (".", "->")
                return self.reads.intersection(before[-1:] if is_member else before)
        return set([word for word in self.words if word in self.reads][:1]) if self.callee else set()


def statements_of(code: Code) -> list[Statement]:
    """Return the statements of `code` in order. In plain text, each is a line or a wrapped sentence."""
    found = _from_tree(code) if code.shape else _from_text(code)
    statements = sorted((statement for statement in found if statement.indexes), key=lambda found: found.indexes[0])
    for position, statement in enumerate(statements):
        statement.position = position
        while statement.parent and not statement.parent.indexes:
            statement.parent = statement.parent.parent
        if statement.parent:
            statement.parent.children.append(statement)
    return statements


def _from_tree(code: Code) -> list[Statement]:
    # Nodes are recorded as they close, so among those that start together the outermost is the last.
    starting: dict[int, list[tuple[str, int]]] = {}
    for kind, first, stop in reversed(code.shape):
        starting.setdefault(first, []).append((kind, stop))
    top = Statement(code, None)
    found = [top]
    # Each open node: where it ends, the statement that it is part of, and whether it is a block.
    stack = [(len(code.words), top, False)]
    directive: Statement | None = None
    for index, word in enumerate(code.words):
        while stack[-1][0] <= index:
            stack.pop()
        for kind, stop in starting.get(index, ()):
            _, statement, in_block = stack[-1]
            role = "" if code.kinds[index] == HINT and not in_block else _role(kind)
            if role == "statement" or (in_block and role != "block"):
                found.append(statement := Statement(code, _outer(statement)))
            elif role == "operation":
                statement.operations.append((index, stop - 1))
            stack.append((stop, statement, role == "block"))
        stop, statement, in_block = stack[-1]
        follows_inner = statement.indexes[-1:] != [index - 1]
        if directive or (word == "#" and code.kinds[index] == "text"):
            # A preprocessor's line is in no node of its own.
            if not directive:
                found.append(directive := Statement(code, None))
            directive.indexes.append(index)
            directive = None if word == "\n" else directive
            continue
        if word in _LAYOUT and not code.kinds[index] and (in_block or word != "," or follows_inner):
            continue
        if in_block or (word == "else" and statement.indexes and found[-1] is not statement and follows_inner):
            found.append(statement := Statement(code, _outer(statement)))
            if not in_block:
                stack[-1] = stop, statement, False
        statement.indexes.append(index)
    return found


def _outer(statement: Statement) -> Statement | None:
    """Return `statement` as the parent of another. A signature controls nothing."""
    return None if statement.indexes and statement.is_signature else statement


@cache
def _role(kind: str) -> str:
    roles = ("block", _BLOCK), ("statement", _STATEMENT), ("operation", _OPERATION)
    return next((role for role, pattern in roles if pattern.search(kind)), "")


def _from_text(code: Code) -> list[Statement]:
    """Split at line ends, nesting by indentation, or in code that does not parse, at semicolons and braces too."""
    found = [Statement(code, None)]
    around: list[tuple[int, Statement]] = []
    indent = 0
    for index, word in enumerate(code.words):
        statement = found[-1]
        if not word.isspace():
            if not statement.indexes and not code.kinds:
                while around and around[-1][0] >= indent:
                    around.pop()
                statement.parent = around[-1][1] if around else None
                around.append((indent, statement))
            statement.indexes.append(index)
        elif not statement.indexes:
            indent = len(word)
        if (word[:1] == "\n" and not _is_wrapped(code, index)) or (code.kinds and word in (";", "{", "}")):
            found.append(Statement(code, None))
            indent = 0
    return found


def _is_wrapped(code: Code, index: int) -> bool:
    """Return whether the line that ends at `index` breaks off in the middle of a sentence."""
    return bool(_WRAPPED.search("".join(code.words[max(index - 8, 0) : index + 2])))
