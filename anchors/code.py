"""Code without its formatting: its words, and the shape of the tree above them."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, field

STRING = "\x02"
"""The marker that starts a string's word. Its type, a second marker and its value follow."""

HINT = "hint"
"""The kind of a word in a type hint, or in an attribute that changes no behaviour."""

NAME = re.compile(r"[^\W\d][\w$]*|\$[\w$]*")

_ACCESS = frozenset((".", "?.", "->", "::"))
_RECEIVERS = frozenset(("self", "this", "cls", "Self", "$this"))

Renamings = Collection[tuple[str, str, str]]
"""Triples of an old name, its new name, and the member that must follow it, if any."""


@dataclass
class Code:
    """The tokens and tree shape of a stretch of source."""

    words: list[str] = field(default_factory=list)
    """The tokens, with literals replaced by their values and locals by numbers."""
    written: list[str] = field(default_factory=list)
    """The same words, as the source spells them."""
    shape: list[tuple[str, int, int]] = field(default_factory=list)
    """The type of each node and the words that it spans. Parentheses, indentation and semicolons count only here."""
    name_index: int = -1
    body_index: int = 0
    broken: bool = False
    """Whether the code has a syntax error, in which case it has no shape and no locals."""
    kinds: list[str] = field(default_factory=list)
    """The type of each word's node, which is empty for a keyword or a sign. Plain text has no such list."""
    starts: list[int] = field(default_factory=list)
    """The byte at which each word starts in the file that was parsed. In plain text, that at which its line does."""
    comments: list[str] = field(default_factory=list)
    """The comments and docstrings, which are in no word."""

    def names_itself(self, index: int) -> bool:
        """Return whether the word at `index` is the definition's own name.

        In `session.get()`, inside a `get`, it may well be another definition's.
        """
        words = self.words
        if self.name_index < 0 or words[index] != words[self.name_index]:
            return False
        return index == self.name_index or words[index - 1] not in _ACCESS or words[index - 2] in _RECEIVERS


def substitutions(old: Code, new: Code) -> set[tuple[str, str, str]] | None:
    """Return the names that differ, bar its own, each with the member after it. None if more than names differs."""
    if len(old.words) != len(new.words) or old.shape != new.shape:
        return None
    found = set()
    for index, (before, after) in enumerate(zip(old.words, new.words, strict=True)):
        if before != after and not (old.names_itself(index) and new.names_itself(index)):
            if not (NAME.fullmatch(before) and NAME.fullmatch(after)):
                return None
            following = new.words[index + 1 : index + 3]
            found.add((before, after, following[1] if len(following) == 2 and following[0] in (".", "::") else ""))
    return found


def same_code(old: Code, new: Code, renamings: Renamings = ()) -> bool:
    """Return whether the two differ only in their own name and by `renamings`."""
    differing = substitutions(old, new)
    return differing is not None and all(pair in renamings or (*pair[:2], "") in renamings for pair in differing)


def plain_text(text: str) -> Code:
    """Read text in no known language, where only blank lines and trailing spaces are formatting."""
    words: list[str] = []
    starts: list[int] = []
    position = 0
    for line in text.split("\n"):
        if line.strip():
            words += re.findall(r"\w+(?:\.\d+)?|\s+|.", line.rstrip() + "\n")
            starts += [position] * (len(words) - len(starts))
        position += len(line.encode(errors="replace")) + 1
    return Code(words, words, starts=starts)
