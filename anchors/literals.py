"""The values of numbers and strings, so that another spelling of one is no change."""

from __future__ import annotations

import re
import textwrap
import unicodedata
from decimal import Decimal
from typing import NamedTuple

from ..core.patterns import lazy_regex
from ..indexer.languages.token_rules import TokenRules

_LONGEST_NUMBER = 200
_BASED = lazy_regex(r"([+-]?)0(x[0-9a-f]+|o[0-7]+|b[01]+)((?:[g-oq-z]\w*)?)")
_DECIMAL = lazy_regex(r"([+-]?)((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,4})?)((?:[a-df-wyz]\w*)?)")
_OPENING = lazy_regex(r"([\w$@]*)(#*)(\"\"\"|'''|[\"'`])((?<=R\")[^(\s]*\()?")
_ESCAPE = lazy_regex(
    r"\\(?:x[0-9a-fA-F]{2}|u\{[0-9a-fA-F]{1,6}\}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]*\}|[0-7]{1,3}|.)", re.DOTALL
)
_SIMPLE_ESCAPES = dict(zip("ntrbfva\\'\"`", "\n\t\r\b\f\v\a\\'\"`", strict=True)) | {"\n": ""}
# Cleaned source holds no surrogates, so these stand for raw bytes and clash with no letter.
_RAW_BYTES = 0xDC00
_UNKNOWN_ESCAPE = chr(_RAW_BYTES + ord("\\"))


class Quoting(NamedTuple):
    """How a string literal is delimited."""

    prefix: str
    opening: int
    """The length of the opening delimiter, prefix included."""
    closing: int
    raw: bool
    block: bool


def number_value(written: str, rules: TokenRules) -> str:
    """Return a number in its normal spelling. An integer never equals a float, and a suffix is kept."""
    text = written.lower().replace("_", "").replace("'", "")
    if len(text) > _LONGEST_NUMBER:
        return written
    if found := _BASED.fullmatch(text):
        return f"{found[1]}{int('0' + found[2], 0)}{found[3]}"
    if found := _DECIMAL.fullmatch(text):
        sign, digits, suffix = found.groups()
        if not digits.isdigit() and suffix == "m":  # A decimal keeps its trailing zeros, and prints them.
            return f"{sign}{Decimal(digits)}{suffix}"
        if not digits.isdigit():
            _, figures, exponent = Decimal(digits).as_tuple()
            whole = "".join(map(str, figures))
            significant = whole.rstrip("0")
            power = int(exponent) + len(whole) - len(significant) if significant else 0
            return f"{sign}{significant or 0}e{power}{suffix}"
        octal = rules.leading_zero_is_octal and re.fullmatch("0[0-7]+", digits) and suffix[:1] not in ("f", "d", "i")
        return f"{sign}{int(digits, 8 if octal else 10)}{suffix}"
    return written


def quoting_of(written: str, rules: TokenRules) -> Quoting | None:
    found = _OPENING.match(written)
    if found is None:
        return None
    prefix, hashes, quote, fence = found.groups("")
    if rules.lenient_escapes:  # Where `R"` is an ordinary raw string, what follows it is content.
        fence = ""
    closing = len(hashes + quote + fence)
    raw = bool(rules.raw and re.match(rules.raw, written))
    return Quoting(prefix, len(prefix) + closing, closing, raw, len(quote) > 1)


def string_type(quoting: Quoting, rules: TokenRules) -> str:
    """Return the letters of a string's prefix that affect its meaning."""
    return "".join(letter for letter in quoting.prefix if letter not in rules.idle_prefixes).replace("B", "b")


def string_value(content: str, quoting: Quoting, rules: TokenRules) -> str:
    """Return the value of `content`, a stretch of a string between its quotes and any interpolations."""
    if "f" in quoting.prefix.lower():
        content = content.replace("{{", "{").replace("}}", "}")
    if quoting.block and rules.indented_blocks:
        lines = textwrap.dedent(content.partition("\n")[2] + "|")[:-1].split("\n")
        content = "\n".join(line.rstrip() for line in lines)
    if quoting.raw or "\\" not in content:
        return content
    return _ESCAPE.sub(lambda found: _unescape(found, "b" in quoting.prefix.lower(), rules), content)


def _unescape(found: re.Match[str], in_bytes: bool, rules: TokenRules) -> str:
    escape = found[0][1:]
    unknown = ("\\" if rules.lenient_escapes else _UNKNOWN_ESCAPE) + escape
    kind, digits = escape[0], escape[1:].strip("{}")
    if kind in "01234567" or (kind == "x" and digits):
        # C reads as many hexadecimal digits as follow.
        if kind == "x" and rules.byte_escapes and re.match("[0-9a-fA-F]", found.string[found.end() :][:1]):
            return unknown
        value = int(digits, 16) if kind == "x" else int(escape, 8)
        return chr(value + _RAW_BYTES if rules.byte_escapes and value > 0x7F else value)
    if not digits or in_bytes:
        return _SIMPLE_ESCAPES.get(escape, unknown)
    try:
        return unicodedata.lookup(digits) if kind == "N" else chr(int(digits, 16))
    except (KeyError, ValueError, OverflowError):
        return unknown
