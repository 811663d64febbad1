"""Markdown for untrusted text, which goes only into code, where no forge sees mentions, references or markup."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import quote

from ...core import limits

# Control characters, line breaks, marks that reorder text, and the bytes of a path that is not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# GitHub's parser miscounts a delimiter of more than 80 backticks.
_LONG_RUN = re.compile("(`{16})`+")


def code(text: str, max_chars: int = 200) -> str:
    """Return `text` as a code span. Never start a line with it, even in a link: it could be a fence or a definition."""
    shown = _printable(text, max_chars).replace("\t", " ")
    ticks = "`" * (_longest_run(shown) + 1)
    return f"{ticks} {shown} {ticks}" if "`" in shown or not shown else f"`{shown}`"


def block(language: str, lines: Iterable[str], max_chars: int = 200) -> str:
    """Return a fenced code block, indented so that no line starts with a `/` for GitLab or a bot to obey."""
    shown = [_printable(line, max_chars) for line in lines]
    fence = "`" * max([3, *(_longest_run(line) + 1 for line in shown)])
    return "\n".join(f" {line}" for line in (fence + language, *shown, fence))


def suggestion(language: str, line: str) -> str:
    """Return a block that holds `line` exactly, since the forge will commit it, or "" if that would not be safe."""
    if line.lstrip().startswith("/") or _printable(line, limits.SUGGESTION_CHARS) != line:
        return ""
    fence = "`" * max(3, _longest_run(line) + 1)
    return f"{fence}{language}\n{line}\n{fence}"


def link(label: str, url: str) -> str:
    """Return a link whose `label` is already Markdown."""
    return f"[{label}]({quote(url, safe=':/?#&=%', errors='replace')})"


def _printable(text: str, max_chars: int) -> str:
    text = text if len(text) <= max_chars else text[: max_chars - 1] + "…"
    return _LONG_RUN.sub(r"\1…", _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text))


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
