"""The values that code spells out, read from its text in any language. Parsing every version costs too much."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from ...concern.relevance import PRODUCTS, computed_values
from ...concern.terms import value_of
from ...concern.wording import read_note

_TOKEN = re.compile(
    r"""(?://|#\s|--\s).*|/\*(?s:.*?)(?:\*/|\Z)"""
    r'|"""(?s:.*?)(?:"""|\Z)'
    r"""|(?<!\\)(?:\b[rbuL])?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*+`)"""
    r"|\d\w*+(?:\.\d\w*+)?(?:(?<=\de)-\d+)?|[\w$]++(?:(?:\.|::|->)(?!\d)[\w$]++)*|[=!<>]==?|:=|=>|\?[?:]|\|\||<<|\*\*|\n|\S"
)
_WORDS = {"true": "true", "false": "false"} | dict.fromkeys(("none", "null", "nil", "nullptr", "undefined"), "null")
_UNIT = re.compile(
    r"(?:^|[.:_]|(?<=of)|(?<=From))(nano|micro|milli|sec|min(?=ute|s)|hour|day)(?:second|ond|ute)?s?$", re.IGNORECASE
)
_UNIT_NAMES = {"nano": "ns", "micro": "µs", "milli": "ms", "sec": "second", "min": "minute"}
_AMOUNT = re.compile(r"(?:[\^~>=]*v?)(-?\d[\d_]{0,30}(?:\.\d{1,30})?) ?([a-zA-Z%]{0,12})")
_PARTICULAR = re.compile(r"\w[^\w\s]+\w|\d|^[./]")
_MEMBER = re.compile(r"[\w.:]+[.:][A-Z][A-Z\d_]+|[A-Z][\w.:]*[.:][A-Z]\w+")
_FALLBACKS = ("??", "||", "or", "?:")
_DEFAULT = re.compile(r"(?:^|\.)(?:_?default(?:_?value(?:_t)?)?|unwrap_or|or_?else|getOrElse)$", re.IGNORECASE)
_LOOKUP = re.compile(r"env|get|flag|property|var$", re.IGNORECASE)
_IDLE = frozenset("( ) int float str Number parseInt Some as const new time.Duration Field".split())
_CONDITION = re.compile(r"(?:[=!<>]=|\?|\b(?:case|if|elif|while|in|is|not))\s*[\w.\"']*$")
_ASSIGNS = re.compile(r"[ \t]*(?:[=:|?{]|or |[\w.]+ *=)")
_COMMENT = re.compile(r"(?:^\s*(?:#(?!\s*define|\[|\w+ ?=)|/?\*\s|--|>>>)|(?<![:\"'])//| # )")
_LONGEST_EXPRESSION = 600
_MOST_BINDINGS = 50
_LONGEST_SHOWN = 60


class Sort(Enum):
    NUMBER = auto()
    TEXT = auto()
    TRUTH = auto()
    NULL = auto()
    TEMPLATE = auto()
    MEMBER = auto()
    """A name whose own value is not known, such as `logging.INFO`."""


class Value(NamedTuple):
    """A value in code or in prose."""

    sort: Sort
    text: str
    amounts: tuple[float, ...] = ()
    """A number, and then what it comes to in smaller units."""
    unit: str = ""
    constants: tuple[tuple[str, str], ...] = ()
    """The path and name of each constant through which code gets it."""

    def equals(self, other: Value) -> bool:
        """Return whether the two can be the same, as "30 seconds" and 30000 can."""
        if self.amounts and other.amounts:
            if self.unit and other.unit:
                return max(self.amounts) == max(other.amounts)
            return self.amounts[0] in other.amounts or other.amounts[0] in self.amounts
        own, others = self.text.lower(), other.text.lower()
        if Sort.MEMBER in (self.sort, other.sort):
            return last_part(own) == last_part(others)
        return _WORDS.get(own, own).strip("/") == _WORDS.get(others, others).strip("/")

    @property
    def is_particular(self) -> bool:
        """Whether it is a number, or a string that could hardly be just a word or one choice among several."""
        return bool(self.amounts) or (self.sort is Sort.TEXT and bool(_PARTICULAR.search(self.text)))

    def __str__(self) -> str:
        shown = f"{self.text} {self.unit}" if self.unit else self.text
        return " ".join(shown.split())[:_LONGEST_SHOWN] or '""'


class Expression(NamedTuple):
    values: tuple[Value, ...]
    form: tuple[str, ...]
    """The tokens around the values."""


class Binding(NamedTuple):
    """A place in a text where a name gets a value."""

    offset: int
    tokens: tuple[str, ...]
    is_fallback: bool
    """Whether the name is looked up, as in `getenv("PORT", 80)`, and this stands in if it is missing."""


Resolver = Callable[[str], Value | None]
"""What gives the value of a constant, by its name as the code spells it."""


def last_part(name: str) -> str:
    return re.split(r"\.|::|->", name)[-1]


def tokens_of(text: str) -> list[str]:
    """Split code into tokens, leaving out comments and docstrings."""
    return [token for token in _TOKEN.findall(text) if not token.startswith(("//", "/*", "# ", "-- ", '"""'))]


def literal(text: str) -> Value:
    """Return the value that some text spells without quotes, as a configuration file or a code span does."""
    if "${" in text:
        fallback = re.fullmatch(r"\$\{\w+:?[-=]?([^{}$]*)}", text)
        return literal(fallback[1]) if fallback and fallback[1] else Value(Sort.TEMPLATE, text)
    if word := _WORDS.get(text.lower()):
        return Value(Sort.NULL if word == "null" else Sort.TRUTH, text)
    if text[:2].lower() in ("0x", "0o", "0b") and text.isalnum() and (based := value_of(text)):
        return Value(Sort.NUMBER, text, (based,))
    # As a version, 3.10 is not 3.1.
    if (found := _AMOUNT.fullmatch(text)) and not re.search(r"\.[1-9]0$", text):
        number = _number(float(found[1].replace("_", "")), "min" if found[2] == "m" else found[2])
        if number.unit or not found[2]:
            return number
    return Value(Sort.TEXT, text.lstrip("^~>=") if text.lstrip("^~>=")[:1].isdigit() else text)


def read_expression(tokens: Sequence[str], resolve: Resolver = lambda _: None) -> Expression:
    """Return the values in some code. A product is one value, and so is a number with its unit."""
    tokens = ["", "", *(token for token in tokens if token != "\n"), "", ""]
    values: list[Value] = []
    form: list[str] = []
    at = 2
    while at < len(tokens) - 2:
        start, run = at, []
        while operand := _operand(tokens, at, resolve):
            run += [tokens[at - 1], operand] if run else [operand]
            at += 2
            if tokens[at - 1] not in PRODUCTS:
                break
        if run:
            values.append(_product(run, tokens[start - 2 : start], tokens[at - 1 : at + 1]))
            at -= 1
            if tokens[start - 1] == "-" and not re.match(r"[\w)\]]", tokens[start - 2]) and values[-1].amounts:
                values[-1] = _number(-values[-1].amounts[0], values[-1].unit)
                form.pop()
        else:
            form += [] if tokens[at] in _IDLE else [tokens[at]]
            at += 1
    return Expression(tuple(values), tuple(form))


def default_of(tokens: Sequence[str]) -> Sequence[str]:
    """Narrow an expression down to its default, as in `Field(default=3)`, `getenv("A", 3)` and `a ?? 3`."""
    for at in reversed(range(len(tokens) - 1)):
        if tokens[at] in _FALLBACKS:
            return _first_item(tokens[at + 1 :])
        if _DEFAULT.search(tokens[at]) and tokens[at + 1] in ("=", "(", ":"):
            return _first_item(tokens[at + 2 :])
        if _LOOKUP.search(tokens[at]) and tokens[at + 1] == "(" and _is_string("".join(tokens[at + 2 : at + 3])):
            return _first_item(tokens[at + 4 :]) if tokens[at + 3 : at + 4] == (",",) else ()
        if tokens[at] == "Field" and tokens[at + 1] == "(" and "=" not in (first := _first_item(tokens[at + 2 :])):
            return first
    return tokens


def bindings_in(text: str, name: str) -> Iterator[Binding]:
    """Yield the places where a name is given a value: `a = 1`, `a: int = 1`, `a: 1`, `#define a 1`, `get("a", 1)`."""
    pattern = rf"{re.escape(name)}(?![\w$])(?<![\w$].{{{len(name)}}})([\"']?)[)\]?]?"
    for found in islice(re.finditer(pattern, text), _MOST_BINDINGS):
        start = found.start()
        before = text[max(start - 200, 0) : start].rpartition("\n")[2]
        is_macro = re.search(r"#\s*define\s+$", before)
        if not (is_macro or found[1] or _ASSIGNS.match(text, found.end())):
            continue
        if _COMMENT.search(before) or text.count('"""', 0, start) % 2:
            continue
        rest = text[found.end() : found.end() + _LONGEST_EXPRESSION]
        line = rest.partition("\n")[0]
        rest = (
            rest
            if re.search(r"[(\[{=:|?*]\s*$", line)
            or re.match(r"\s*[.|?]", rest[len(line) :])
            or line.count("(") > line.count(")")
            else line
        )
        tokens = tokens_of(re.sub(r"^\s*\{[ \w;]*}", "", rest))
        item = _first_item(tokens)
        if is_macro:
            yield Binding(start, item, False)
        elif found[1] and tokens[:1] == [","] and _LOOKUP.search(before.rpartition("(")[0][-30:]):
            yield Binding(start, _first_item(tokens[1:]), True)
        elif item[:1] and item[0] in _FALLBACKS:
            yield Binding(start, item[1:], True)
        elif item and not _CONDITION.search(before) and (value := _assigned(item)):
            yield Binding(start, value, False)


def items_of(tokens: Sequence[str]) -> Iterator[tuple[str, ...]]:
    """Yield the items of a list, given what follows its opening bracket."""
    tokens = [token for token in tokens if token != "\n"]
    while item := _first_item(tokens):
        yield item
        tokens = tokens[len(item) + 1 :] if tokens[len(item) : len(item) + 1] == [","] else []


def _assigned(item: tuple[str, ...]) -> tuple[str, ...]:
    """Return the value in what follows a name, which may start with its type."""
    depth = 0
    for at, token in enumerate(item):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        # Without a colon, a type is one word.
        if not depth and token in ("=", ":=") and (item[0] == ":" or at == 0 or (at == 1 and item[0][0].isalpha())):
            return item[at + 1 :]
    return item[1:] if item[0] in (":", "=>") else ()


def _first_item(tokens: Sequence[str]) -> tuple[str, ...]:
    """Return the tokens up to the end of the statement, argument or entry that they start with."""
    item: list[str] = []
    depth = 0
    for at, token in enumerate(tokens):
        depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))
        following = "".join(tokens[at + 1 : at + 2])
        goes_on = not item or item[-1] in ("=", *PRODUCTS, *_FALLBACKS) or following in (".", *_FALLBACKS)
        if depth < 0 or (not depth and (token in (",", ";") or (token == "\n" and not goes_on))):
            break
        item += [token] if token != "\n" else []
    return tuple(item)


def _is_string(token: str) -> bool:
    return len(token) > 1 and token[-1] in "\"'`"


def _operand(tokens: Sequence[str], at: int, resolve: Resolver) -> Value | None:
    token = tokens[at]
    if _is_string(token):
        return literal(token.lstrip("rbuL")[1:-1])
    if token[:1].isdigit():
        is_based = re.match(r"0[xXoObB\d]", token)
        number = _number(value_of(token) or 0)
        return number._replace(text=token) if is_based else number
    if token.lower() in _WORDS:
        return literal(token)
    if not token[:1].isidentifier() or tokens[at + 1] in ("(", "=", ":", ":=", "[", "{") or tokens[at - 1] == ".":
        return None
    if token.startswith(("time.", "Duration.")) and (unit := _unit_in(token)):
        return _number(1, unit)
    is_member = _MEMBER.fullmatch(token) and not _unit_in(token)
    return resolve(token) or (Value(Sort.MEMBER, token) if is_member else None)


def _product(run: list[Value | str], before: Sequence[str], after: Sequence[str]) -> Value:
    """Return the value of some operands with signs between them, in the unit that the tokens around them give."""
    operands = [operand for operand in run if isinstance(operand, Value)]
    first = operands[0]
    if not all(operand.amounts for operand in operands):
        return first if len(run) == 1 else Value(Sort.MEMBER, "*".join(operand.text for operand in operands))
    units = [operand.unit for operand in operands]
    units += [_unit_in(before[0]) * (before[1] in ("(", "=", ":")), _unit_in(after[1]) * (after[0] in (".", ","))]
    unit = next(filter(None, units), "")
    if len(run) == 1 and unit == first.unit:
        return first
    words = [part if isinstance(part, str) else f"{part.amounts[0]:f}" for part in run]
    constants = tuple(constant for operand in operands for constant in operand.constants)
    return _number((computed_values(words) or first.amounts)[0], unit)._replace(constants=constants)


def _unit_in(name: str) -> str:
    found = _UNIT.search(name)
    return _UNIT_NAMES.get(found[1].lower(), found[1].lower()) if found else ""


def _number(number: float, unit: str = "") -> Value:
    text = f"{number:.15g}"
    factors = next(iter(read_note(f"1 {unit}").quantities)).values if unit else (1,)
    if len(factors) == 1:
        return Value(Sort.NUMBER, text, (number,))
    if unit.removesuffix("s") in ("second", "minute", "hour", "day"):
        unit = unit.removesuffix("s") + "s" * (number != 1)
    return Value(Sort.NUMBER, text, tuple(float(f"{number * factor:.15g}") for factor in factors), unit)
