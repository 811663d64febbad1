"""The tags and types of doc comments, in the dialects of phpDocumentor, PHPStan and Psalm."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ....core import limits
from ...extraction.expressions import UNKNOWN, Applied, Builtin, Expression, FunctionType, Name, Special, Typed
from .forms import CLASS_STRING, KEY_SEPARATOR, SCALAR, SHAPE, STATIC_TYPE, array_of, either

_TAG = re.compile(
    r"(?<![^\s*])@(psalm-|phpstan-|template-(?=ext|imp|use))?"
    r"(param|return|var|property|method|mixin|template|extends|implements|use)(?:-read|-write|-covariant)?[ \t]+([^@]*)"
)
_ANNOTATION = re.compile(r"(?<![^\s*])@(?!TODO|FIXME|Todo|SuppressWarnings|Override)(?:[A-Z\\]|required\b)")
_LINE_BREAK = re.compile(r"\n[ \t]*\*?")
_TOKEN = re.compile(r"""\s*([\w\\-]+(?:::[\w*]*)?|\$\w+|'[^']*'|"[^"]*"|\[\]|\.\.\.|\S|$)""")
_VARIABLE = re.compile(r"[ \t&.]*(\$\w+)")
_TEMPLATE = re.compile(r"(\w+)(?:[ \t]+(of|as)[ \t])?")
_METHOD_NAME = re.compile(r"\s*(\w+)\s*(?:<[^()]*>)?\(")
_SHAPE_KEY = re.compile(r"""\s*["']?([\w-]+)["']?\??\s*:(?!:)""")
_CLASS_NAME = re.compile(r"\\?[^\W\d][\w\\]*")

_SCALARS = frozenset(
    "int integer float double number numeric scalar string bool boolean true false null void never resource".split()
)
_ARRAYS = frozenset("array list iterable non-empty-array non-empty-list".split())
_CALLABLES = frozenset({"callable", "callback", "closure", "\\closure", "pure-callable"})
_UNINFORMATIVE = frozenset({"mixed", "object", "value-of"}) | _CALLABLES


@dataclass
class DocComment:
    """What one doc comment says of types."""

    variables: dict[str, Expression] = field(default_factory=dict)
    """The types from `@param` and `@var`, by name. The name is empty for a `@var` that gives none."""
    is_annotated: bool = False
    """Whether it holds an annotation that a framework reads, such as `@Route`."""
    returns: Expression | None = None
    templates: dict[str, Expression | None] = field(default_factory=dict)
    """Each type parameter's bound."""
    bases: list[Applied] = field(default_factory=list)
    mixins: list[Expression] = field(default_factory=list)
    properties: dict[str, Expression] = field(default_factory=dict)
    methods: dict[str, Expression] = field(default_factory=dict)
    """The result of each method that `__call` or `__callStatic` provides."""


NO_DOC = DocComment()


def read_doc(text: str, class_named: Callable[[str], Expression]) -> DocComment:
    """Read a doc comment. `class_named` gives the meaning of a name that is not one of its own templates."""
    doc = DocComment(is_annotated=bool(_ANNOTATION.search(text)))
    # Templates come first, as the other tags use them. An analyser's own tag comes last, and so wins.
    tags = sorted(_TAG.findall(text.removesuffix("*/")), key=lambda tag: (tag[1] != "template", bool(tag[0])))

    def named(name: str) -> Expression:
        return Name(name) if name in doc.templates else class_named(name)

    for _, tag, written in tags:
        _read_tag(doc, tag, _TypeParser(_LINE_BREAK.sub("\n", written), named))
    return doc


def _read_tag(doc: DocComment, tag: str, parser: _TypeParser) -> None:
    if tag == "template":
        if found := parser.take(_TEMPLATE):
            doc.templates[found[1]] = parser.union() if found[2] else None
    elif tag == "method":
        _read_method(doc, parser)
    elif tag in ("param", "var", "property"):
        before = parser.take(_VARIABLE)
        written = parser.union()
        # After `@param $name` there is only prose, but `@var $name Type` is a common spelling.
        if (found := before or parser.take(_VARIABLE)) and not (before and tag != "var"):
            (doc.properties if tag == "property" else doc.variables)[found[1]] = written
        elif tag == "var":
            doc.variables[""] = written
    elif tag == "return":
        doc.returns = parser.union()
    elif tag == "mixin":
        doc.mixins.append(parser.union())
    elif type(base := parser.union()) is Applied:
        doc.bases.append(base)


def _read_method(doc: DocComment, parser: _TypeParser) -> None:
    returns = STATIC_TYPE if parser.accept("static") else UNKNOWN
    if not (found := parser.take(_METHOD_NAME)):
        returns = parser.union()
        found = parser.take(_METHOD_NAME)
    if found:
        doc.methods[found[1]] = returns


class _TypeParser:
    """A reader of the types at the start of a tag's text. It stops where the prose begins."""

    def __init__(self, text: str, named: Callable[[str], Expression]) -> None:
        self._text, self._named = text, named
        self._position = self._depth = 0

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._position):
            self._position = found.end()
        return found

    def peek(self) -> str:
        found = _TOKEN.match(self._text, self._position)
        return found[1] if found else ""

    def accept(self, token: str) -> bool:
        return self.peek() == token and bool(self.take(_TOKEN))

    def union(self) -> Expression:
        if self._depth >= limits.EXPRESSION_DEPTH:
            self._position = len(self._text)
            return UNKNOWN
        self._depth += 1
        options = [self._arrays()]
        while self.accept("|") or (not _VARIABLE.match(self._text, self._position) and self.accept("&")):
            options.append(self._arrays())
        if self._depth > 1 and self.accept("is"):
            options = self._conditional()
        self._depth -= 1
        return either(options)

    def _conditional(self) -> list[Expression]:
        """Read the rest of `T is A ? B : C`, and return its two outcomes."""
        self.accept("not")
        self.union()
        self.accept("?")
        first = self.union()
        self.accept(":")
        return [first, self.union()]

    def _touches(self, token: str) -> bool:
        """Take a token that follows with no space between."""
        if found := self._text.startswith(token, self._position):
            self._position += len(token)
        return found

    def _arrays(self) -> Expression:
        self.accept("?")
        written = self._single()
        for _ in range(limits.EXPRESSION_DEPTH):
            if not self._touches("[]"):
                break
            written = array_of(Typed(written))
        return written

    def _single(self) -> Expression:
        found = self.take(_TOKEN)
        word = found[1] if found else ""
        folded = word.lower()
        if word == "(":
            return either(self._list(")"))
        if word == "$this":
            return STATIC_TYPE
        if folded in _CALLABLES and self._touches("("):
            parameters = tuple(self._list(")"))
            return FunctionType(parameters, self.union() if self.accept(":") else UNKNOWN)
        if self._touches("{"):
            shape = self._shape()
            return shape if folded in _ARRAYS else UNKNOWN
        arguments = self._list(">") if self._touches("<") else []
        if folded in _ARRAYS:
            key = Typed(arguments[0]) if len(arguments) > 1 and folded == "iterable" else SCALAR
            return array_of(Typed(arguments[-1]) if arguments else UNKNOWN, key)
        if folded == CLASS_STRING:
            return Builtin(CLASS_STRING, (Typed(either(arguments)),))
        if folded in _UNINFORMATIVE:
            return UNKNOWN
        if folded in _SCALARS or "-" in word or word[:1].isdigit() or word.startswith(("'", '"')):
            return SCALAR
        if not _CLASS_NAME.fullmatch(word):
            return UNKNOWN
        return Applied(self._named(word), tuple(arguments)) if arguments else self._named(word)

    def _list(self, closer: str) -> list[Expression]:
        items = []
        while not self.accept(closer) and self.peek():
            self.accept("covariant")
            items.append(self.union())
            self._skip_to_next(closer)
        return items

    def _shape(self) -> Expression:
        items: dict[str, Expression] = {}
        while not self.accept("}") and self.peek():
            key = found[1] if (found := self.take(_SHAPE_KEY)) else str(len(items))
            items[key] = Typed(self.union())
            self._skip_to_next("}")
        return Special(SHAPE, tuple(items.values()), KEY_SEPARATOR.join(items)) if items else array_of(SCALAR)

    def _skip_to_next(self, closer: str) -> None:
        while self.peek() not in (closer, "") and not self.accept(","):
            self.take(_TOKEN)
