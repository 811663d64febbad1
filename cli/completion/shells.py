"""Reading a half-typed command line, and writing candidates as each shell takes them."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping
from typing import NamedTuple

_ASSIGNMENT = re.compile(r"\w+=")
_END = "\0"
_SPECIAL_TO_BASH = re.compile(r"[^\w@%+=:,./-]")


class TypedLine(NamedTuple):
    words: list[str]
    """The finished words, without the program's name."""
    current: str
    """The start of the word at the cursor."""
    quote: str
    """The quote that is still open in it, if any."""
    quoted_from: int = 0
    """Where in `current` that quote opens."""


def read_line(line: str) -> TypedLine:
    """Split a command line that ends at the cursor. Nothing in it is expanded or run."""
    for quote in ("", "'", '"'):
        try:
            *words, last = shlex.split(f"{line}{_END}{quote}")
        except ValueError:
            continue
        while words and _ASSIGNMENT.match(words[0]):
            del words[0]
        current = last.removesuffix(_END)
        quoted = line.rpartition(quote)[2] if quote else ""
        return TypedLine(words[1:], current, quote, len(current) - len(quoted) if current.endswith(quoted) else 0)
    return TypedLine([], "", "")


def for_shell(shell: str, typed: TypedLine, candidates: Mapping[str, str]) -> list[str]:
    """Return the lines that the shell's script reads, given the description of each candidate."""
    fitting = {
        word: about for word, about in candidates.items() if word.startswith(typed.current) and word.isprintable()
    }
    if shell == "bash":
        return _for_bash(typed, list(fitting))
    if shell == "zsh":
        fitting = {re.sub(r"[\\:]", r"\\\g<0>", word): about for word, about in fitting.items()}
    separator = ":" if shell == "zsh" else "\t"
    return [f"{word}{separator}{about}" if about else word for word, about in fitting.items()]


def _for_bash(typed: TypedLine, words: list[str]) -> list[str]:
    """Quote the words, since bash inserts them as they are, in place of what follows an open quote, `:` or `=`."""
    if typed.quote:
        unsafe = set("'" if typed.quote == "'" else '"$`\\!')
        return [rest for word in words if unsafe.isdisjoint(rest := word[typed.quoted_from :])]
    breaks = set(":=").intersection(os.environ.get("COMP_WORDBREAKS", ":="))
    start = max((typed.current.rfind(character) for character in breaks), default=-1) + 1
    return [_SPECIAL_TO_BASH.sub(r"\\\g<0>", word[start:]) for word in words]
