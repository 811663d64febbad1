"""Advice as a browser shows it.

An error's `message` states what is wrong, and suits every client. Its `hint` is written for the command line. A browser
gets the error's `browser_hint` or, where there is none, those parts of `hint` that need no terminal.
"""

from __future__ import annotations

import re
from itertools import takewhile

from ..core.errors import AnchorlineError

_FOR_A_TERMINAL = re.compile(r"(?<![\w-])--[a-z]{2}|`-[A-Za-z]\b|`anchorline |\bANCHORLINE_[A-Z]|\bRun this\b")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?])\s+")
_BEFORE_CLAUSES = re.compile(r"(?=[;:] )")


def needs_terminal(text: str) -> bool:
    """Return whether `text` names one of our commands, an option or an environment variable."""
    return bool(_FOR_A_TERMINAL.search(text))


def for_browser(advice: str) -> str:
    """Return `advice` with each sentence cut off before its first clause that needs a terminal."""
    sentences = []
    for sentence in _BETWEEN_SENTENCES.split(advice):
        if kept := "".join(takewhile(lambda clause: not needs_terminal(clause), _BEFORE_CLAUSES.split(sentence))):
            sentences.append(sentence if kept == sentence else f"{kept}.")
    return " ".join(sentences)


def browser_hint(error: AnchorlineError) -> str:
    return error.browser_hint or for_browser(error.hint)
