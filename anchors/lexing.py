"""Words for text that the tree does not cover, such as the lines of C's preprocessor."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..indexer.languages.token_rules import TokenRules
from .literals import number_value

_C_LEXEME = re.compile(
    rb"""(?P<comment>/\*.*?\*/|//(?:\\\n|[^\n])*|\\\n)|(?P<newline>\n)|(?P<number>\.?\d(?:[eEpP][+-]|[\w.'])*)"""
    rb"""|R"(?P<fence>[^(\s]*)\(.*?\)(?P=fence)"|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w\x80-\xff]+"""
    rb"""|<<=|>>=|\.\.\.|->|\+\+|--|<<|&&|\|\||::|\#\#|[-+*/%&|^<>=!]=|\S""",
    re.DOTALL,
)
_ANY_LEXEME = re.compile(rb"(?P<comment>\\\n)|\S+")


def lex(text: bytes, rules: TokenRules) -> Iterator[tuple[int, str, str]]:
    """Each word's offset, meaning and spelling."""
    directive: list[str] = []
    for found in (_C_LEXEME if rules.free_form else _ANY_LEXEME).finditer(text):
        written = found[0].decode(errors="replace")
        if found.lastgroup == "newline":
            if directive:
                yield found.start(), written, written
            directive = []
        elif found.lastgroup != "comment":
            yield found.start(), number_value(written, rules) if found.lastgroup == "number" else written, written
            if directive or written == "#":
                directive.append(written)
            # `#define F(x)` takes an argument, and `#define F (x)` does not.
            if len(directive) == 3 and directive[1] == "define" and not text.startswith(b"(", found.end()):
                yield found.end(), " ", " "
