"""Finding the code that a note's text names. The caller looks up whether any of it exists."""

from __future__ import annotations

import re
from typing import NamedTuple

from ..core import limits

_NAME = r"~?[^\W\d][\w$]*"
_SYMBOL = rf"{_NAME}(?:(?:\.|::|#|->){_NAME})*"
_PATH = r"(?:[\w.@+-]+/)*[\w@+-][\w.@+-]*\.[A-Za-z]\w{0,9}"
_WORD = re.compile(r"`([^`\n]+)`|[^\s`,;]+")
_IN_FILE = re.compile(rf"({_PATH})(?:(?::|#L)(\d{{1,9}})(?:[-–]L?(\d{{1,9}})|:\d+)?|::?({_SYMBOL}))?")
_CALL = re.compile(rf"({_SYMBOL})(\(.*)?")
_FENCED = re.compile(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
_SPELLED_AS_CODE = re.compile(r"\w(?:\.|::|#|->)\w|_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_PROSE = frozenset({"e.g", "i.e", "a.k.a", "vs", "etc"})
# `Cache.evict` looks like a file's name, so only one with these suffixes, or with a slash, is taken for a file.
_FILE_SUFFIX = re.compile(
    r"\.(?:pyi?|java|[ch]|cc|[ch](?:pp|xx)|hh|[cm]?[jt]sx?|go|rs|cs|kts?|rb|php|swift|scala|sh|bash|lua"
    r"|md|rst|txt|toml|ya?ml|json|ini|cfg|xml|sql|html|css|proto|cmake|gradle)$"
)


class Mention(NamedTuple):
    """A symbol, file or range of lines that a text names."""

    written: str
    spelling: str
    """The name as a command would take it."""


def find_mentions(text: str) -> list[Mention]:
    """Return the mentions in `text`, in order and each once.

    An ordinary word counts only in backticks or as a call, and a code block names nothing.
    """
    found: dict[str, Mention] = {}
    for word in _WORD.finditer(_FENCED.sub("", text)):
        written = word[1].strip() if word[1] else word[0].lstrip("([{\"'*“‘").rstrip(".:!?]}\"'*”’")
        written = re.sub(r"['’]s$", "", written if "(" in written else written.rstrip(").:"))
        if len(written) <= limits.NAME_CHARS and (mention := _mention(written, bool(word[1]))):
            found.setdefault(mention.spelling, mention)
    return list(found.values())


def _mention(written: str, quoted: bool) -> Mention | None:
    if (found := _IN_FILE.fullmatch(written)) and ("/" in found[1] or _FILE_SUFFIX.search(found[1])):
        path, line, last, symbol = found[1].removeprefix("./"), found[2], found[3], found[4]
        if symbol:
            return Mention(written, f"{path}:{symbol}")
        if last:
            return Mention(written, f"{path}:{int(line)}-{int(last)}")
        return Mention(written, f"{path}:{int(line)}" if line else path)
    found = _CALL.fullmatch(written)
    if found is None or found[1].lower() in _PROSE:
        return None
    # "file(s)" is a plural.
    called = found[2] is not None and found[2] not in ("(s)", "(es)")
    if not (quoted or called or _SPELLED_AS_CODE.search(found[1])):
        return None
    return Mention(written, re.sub(r"^(?:self|this|cls)\.", "", re.sub("#|->", ".", found[1])))
