"""The parser of the types that JavaScript writes in JSDoc comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...extraction.expressions import (
    UNKNOWN,
    Applied,
    Builtin,
    Either,
    Expression,
    FunctionType,
    Imported,
    Member,
    Name,
    Special,
    Typed,
    TypeParameter,
)
from .vocabulary import PRIMITIVES, Form

_LONGEST_COMMENT = 8_000
_LONGEST_DECLARATION = 50_000
_LONGEST_TYPE = 500
_DEEPEST_TYPE = 6
_FIELD_OF_TAG = {"return": "returns", "extends": "base", "augments": "base", "this": "receiver"}
_LISTING_TAGS = ("param", "property", "prop")
_TAG = re.compile(r"@(param|returns?|type|template|typedef|callback|property|prop|this|extends|augments)\b\s*")
_COMMENT = re.compile(rb"/\*\*\s.*?(?:\*/|\Z)", re.DOTALL)
_DECLARING_TAG = re.compile(rb"@(?:typedef|callback|import)\s")
_LABEL = re.compile(r"[\s*]*([\w$]+)\??\s*:")
_NAME_AFTER = re.compile(r"\s*\[?([\w$.]+(?:, *[\w$]+)*)")
_NAMED_TYPE = re.compile(r"""(?:import\(["']([^"']+)["']\)\.?)?([\w$]+(?:\.[\w$]+)*)?(?:\.?<(.*)>)?""", re.DOTALL)
_IMPORT = re.compile(r"""@import\s([^@"']{1,2000})\sfrom\s+["']([^"'\n]+)["']""")
_IMPORTED_NAME = re.compile(r"(?:([\w$]+|\*)\s+as\s+)?([\w$]+)")


@dataclass(frozen=True)
class CommentTypes:
    """The types that one JSDoc comment gives to the definition after it."""

    type: Expression | None = None
    returns: Expression | None = None
    base: Expression | None = None
    receiver: Expression | None = None
    parameters: dict[str, Expression] = field(default_factory=dict)
    type_parameters: dict[str, Expression] = field(default_factory=dict)

    def parameter(self, name: str, position: int) -> Expression | None:
        """Return a parameter's type. A destructuring pattern has no name, so it goes by its position."""
        return self.parameters.get(name) if name else next(iter([*self.parameters.values()][position:]), None)


NO_TYPES = CommentTypes()


def types_before(source: bytes, start: int) -> CommentTypes:
    """Return the types in the JSDoc comment that ends just before the byte `start`."""
    near = max(start - 100, 0)
    if not source[near:start].rstrip().endswith(b"*/"):
        return NO_TYPES
    opening = source.rfind(b"/*", max(start - _LONGEST_COMMENT, 0), start)
    comment = source[opening:start].decode(errors="replace") if opening >= 0 else ""
    if not comment.startswith("/**") or "@typedef" in comment or "@callback" in comment:
        return NO_TYPES
    single: dict[str, Expression] = {}
    parameters: dict[str, Expression] = {}
    variables: dict[str, Expression] = {}
    options: dict[str, dict[str, Expression]] = {}
    for tag, written, name in _tags(comment):
        if tag == "template":
            variables |= {variable: TypeParameter(variable, written) for variable in name.replace(",", " ").split()}
        elif written and tag not in _LISTING_TAGS:
            single[_FIELD_OF_TAG.get(tag, tag)] = written
        elif written and tag == "param" and "." not in name:
            parameters[name.partition(",")[0]] = written
        elif written and tag == "param":
            owner, _, inner = name.partition(".")
            options.setdefault(owner, {})[inner] = written
    parameters |= {name: _object_type(properties) for name, properties in options.items()}
    return CommentTypes(parameters=parameters, type_parameters=variables, **single)


def declared_types(source: bytes) -> Iterator[tuple[str, Expression]]:
    """Yield each name that `@typedef`, `@callback` or `@import` brings into a file, with its type."""
    for comment in _COMMENT.findall(source) if _DECLARING_TAG.search(source) else ():
        if _DECLARING_TAG.search(comment) and len(comment) <= _LONGEST_DECLARATION:
            text = comment.decode(errors="replace")
            yield from _defined_types(text)
            yield from _imported_types(text)


def _defined_types(comment: str) -> Iterator[tuple[str, Expression]]:
    groups: list[list[tuple[str, Expression | None, str]]] = []
    for tag in _tags(comment):
        if tag[0] in ("typedef", "callback"):
            groups.append([tag])
        elif groups and "." not in tag[2]:
            groups[-1].append(tag)
    for (tag, written, name), *details in groups:
        listed = {own: declared or UNKNOWN for kind, declared, own in details if kind in _LISTING_TAGS}
        if tag == "callback":
            returns = (declared for kind, declared, _ in details if declared and kind.startswith("return"))
            yield name, FunctionType(tuple(listed.values()), next(returns, UNKNOWN))
        else:
            yield name, _object_type(listed) if listed else written or UNKNOWN


def _object_type(properties: dict[str, Expression]) -> Expression:
    return Special(Form.COMMENT_OBJECT, tuple(properties.values()), "\n".join(properties))


def _imported_types(comment: str) -> Iterator[tuple[str, Expression]]:
    for clause, module in _IMPORT.findall(comment):
        before, _, listed = clause.partition("{")
        for original, name in _IMPORTED_NAME.findall(before):
            yield name, Imported(module, "" if original else "default")
        for original, name in _IMPORTED_NAME.findall(listed):
            yield name, Imported(module, original or name)


def _tags(comment: str) -> Iterator[tuple[str, Expression | None, str]]:
    """Yield each tag with its type and the name after it."""
    for tag in _TAG.finditer(comment):
        end, written = tag.end(), None
        if comment.startswith("{", end):
            text = next(_split(comment[end + 1 : end + _LONGEST_TYPE], "}"))
            end, written = end + len(text) + 2, _parse(text, _DEEPEST_TYPE)
        name = _NAME_AFTER.match(comment, end)
        yield tag[1], written, name[1] if name else ""


def _parse(text: str, depth: int) -> Expression:
    text = text.strip("?!=* \t\n")
    if not depth or not text:
        return UNKNOWN
    if function := _function_type(text, depth):
        return function
    if len(options := list(_split(text, "|&"))) > 1:
        return Either(tuple(_parse(option, depth - 1) for option in options))
    if text.endswith("[]") or text.startswith("..."):
        return Builtin("Array", (Typed(_parse(text.removesuffix("[]").removeprefix("..."), depth - 1)),))
    if text[0] == "(" and text[-1] == ")":
        return _parse(text[1:-1], depth - 1)
    if text[0] == "{":
        labelled = (_LABEL.match(part) for part in _split(text[1:-1], ",;"))
        return _object_type({found[1]: _parse(found.string[found.end() :], depth - 1) for found in labelled if found})
    if text[0] == "[":
        return Special(Form.TUPLE, tuple(Typed(_parse(part, depth - 1)) for part in _split(text[1:-1], ",")))
    if text.startswith("typeof "):
        return Special(Form.VALUE, (_parse(text.removeprefix("typeof "), depth - 1),))
    if text == "this":
        return Special(Form.SELF)
    if text in ("any", "unknown", "object", "Object", "null", "undefined", "void"):
        return UNKNOWN
    return PRIMITIVES.get(text) or _named_type(text, depth)


def _function_type(text: str, depth: int) -> Expression | None:
    """Parse `function(A): B` or `(a: A) => B`. Return None for any other type."""
    rest = text.removeprefix("function").lstrip()
    if not rest.startswith("("):
        return None
    listed = next(_split(rest[1:], ")"))
    after = rest[len(listed) + 2 :].lstrip()
    if rest == text and not after.startswith("=>"):
        return None
    written = (part[label.end() :] if (label := _LABEL.match(part)) else part for part in _split(listed, ","))
    return FunctionType(tuple(_parse(part, depth - 1) for part in written), _parse(after.lstrip(":=>"), depth - 1))


def _named_type(text: str, depth: int) -> Expression:
    found = _NAMED_TYPE.fullmatch(text)
    if found is None:
        return UNKNOWN
    module, dotted, arguments = found.groups()
    first, *rest = (dotted or "default").split(".")
    named: Expression = Imported(module, first) if module else Name("Record" if first == "Object" else first)
    for name in rest:
        named = Member(named, name)
    return Applied(named, tuple(_parse(part, depth - 1) for part in _split(arguments, ","))) if arguments else named


def _split(text: str, separators: str) -> Iterator[str]:
    """Split `text` at the separators that are outside all brackets."""
    start = depth = 0
    for at, char in enumerate(text):
        if not depth and char in separators:
            yield text[start:at]
            start = at + 1
        elif char in "<([{":
            depth += 1
        elif char in ">)]}" and text[at - 1 : at + 1] != "=>":
            depth -= 1
    yield text[start:]
