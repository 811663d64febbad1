"""The textual expansion of the macros that one file defines for itself."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from ....core.patterns import regex
from .preprocessor import Macro
from .statements import PARENTHESES

WORD = regex(rb"[A-Za-z_](?<!\w.)\w*+")
ARGUMENTS = regex(rb"\s*+(%b)" % PARENTHESES)
_ARGUMENT = regex(rb"[(,]((?:[^(),]++|%b)*+)" % PARENTHESES)
# The groups are a `#` or `##` before a word, the word, and a `##` after it.
_OPERAND = regex(rb"(##?\s*+)?+([A-Za-z_](?<!\w.)\w*+)(?=(\s*+##)?)")
_PASTE = regex(rb"\s*+##\s*+")
_DEEPEST = 16
# Nested macros can grow exponentially. All expansions together may be this many times as long as the file.
_MOST_GROWTH = 100


class Expander:
    def __init__(self, plain: bytes, macros: Iterable[Macro]) -> None:
        self._plain = plain
        self._budget = _MOST_GROWTH * len(plain)
        self.macros: dict[bytes, list[Macro]] = defaultdict(list)
        for macro in macros:
            self.macros[macro.name.encode()].append(macro)

    def body(self, macro: Macro) -> bytes:
        return self._plain[macro.body_start : macro.end].replace(b"\\\n", b" ").replace(b"\v", b" ")

    def in_force(self, name: bytes, at: int) -> Macro | None:
        """Return the last definition of a macro before an offset."""
        defined = self.macros.get(name, ())
        position = bisect_left(defined, at, key=attrgetter("start"))
        return defined[position - 1] if position else None

    def expand(self, text: bytes, at: int, active: tuple[bytes, ...] = ()) -> bytes:
        """Expand a text that stands at the offset `at`. The `active` macros do not expand inside themselves."""
        pieces, copied = [], 0
        for word in WORD.finditer(text) if len(active) < _DEEPEST else ():
            macro = None if word.start() < copied or word[0] in active else self.in_force(word[0], at)
            if macro is None or self._budget < 0:
                continue
            body, end = self.body(macro), word.end()
            if macro.parameters is not None:
                if (passed := ARGUMENTS.match(text, end)) is None:
                    continue
                body, end = self._substituted(body, macro.parameters, passed[1], at, active), passed.end()
            self._budget -= len(body) + 1
            pieces += text[copied : word.start()], self.expand(_PASTE.sub(b"", body), at, (*active, word[0]))
            copied = end
        return b"".join((*pieces, text[copied:]))

    def _substituted(
        self, body: bytes, parameters: list[str], passed: bytes, at: int, active: tuple[bytes, ...]
    ) -> bytes:
        arguments = [argument.strip() for argument in _ARGUMENT.findall(passed)]
        given: dict[bytes, bytes] = {}
        for position, parameter in enumerate(parameters):
            taken = arguments[position:] if parameter.endswith(".") else arguments[position : position + 1]
            given[(parameter.rstrip(".") or "__VA_ARGS__").encode()] = b", ".join(taken)
        pieces, copied = [], 0
        for operand in _OPERAND.finditer(body):
            if (argument := given.get(operand[2])) is None or self._budget < 0:
                continue
            if operand[1] and not operand[1].startswith(b"##"):
                pieces += body[copied : operand.start()], b'""'
            else:
                is_pasted = operand[1] or operand[3]
                pieces += (
                    body[copied : operand.start(2)],
                    argument if is_pasted else self.expand(argument, at, (*active, b"")),
                )
            self._budget -= len(argument)
            copied = operand.end()
        return b"".join((*pieces, body[copied:]))
