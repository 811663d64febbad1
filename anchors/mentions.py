"""Finding the code that a note's text names. The caller looks up whether any of it exists."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..core import limits
from ..core.patterns import lazy_regex
from .model import Shape
from .parts.versions import shape_of_parts

_NAME = r"~?[^\W\d][\w$]*"
_SYMBOL = rf"{_NAME}(?:(?:\.|::|#|->){_NAME})*"
_PATH = r"(?:[\w.@+-]+/)*[\w@+-][\w.@+-]*\.[A-Za-z]\w{0,9}"
_WORD = lazy_regex(r"`([^`\n]+)`|[^\s`,;]+")
_IN_FILE = lazy_regex(rf"({_PATH})(?:(?::|#L)(\d{{1,9}})(?:[-–]L?(\d{{1,9}})|:\d+)?|::?({_SYMBOL}))?")
_CALL = lazy_regex(rf"({_SYMBOL})(\(.*)?")
FENCED_BLOCK = lazy_regex(r"^ *```.*?(?:^ *```|\Z)", re.DOTALL | re.MULTILINE)
SPELLED_AS_CODE = lazy_regex(r"\w(?:\.|::|#|->)\w|_|[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}")
_PROSE = frozenset({"e.g", "i.e", "a.k.a", "vs", "etc"})
# `Cache.evict` looks like a file's name, so only one with these suffixes, or with a slash, is taken for a file.
FILE_SUFFIX = lazy_regex(
    r"\.(?:pyi?|java|[ch]|cc|[ch](?:pp|xx)|hh|[cm]?[jt]sx?|go|rs|cs|kts?|rb|php|swift|scala|sh|bash|lua"
    r"|md|rst|txt|toml|ya?ml|json|ini|cfg|xml|sql|html|css|proto|cmake|gradle)$"
)
_IN_PARTS = lazy_regex(r"((?:\./)?[\w.@+/-]+)(?:[:#](?!L?\d+(?:[-–:]L?\d+)?$)(.+))?")
# These only look like the names of configuration files.
_MEMBER = lazy_regex(r"\w\.env$|^(?:self|this|cls)\.")
_FOLDER = lazy_regex(r"(?:[\w.@+*?\[\]-]+/)+[\w.@+*?\[\]-]*|[\w-]*\*[\w*-]*\.\w+")
_CALLED_A_FOLDER = lazy_regex(
    r"\bthe `?([\w.-]+)`? (?:folder|directory|dir)\b|\b(?:folder|directory) `([\w.-]+)`", re.I
)
_KEY = lazy_regex(r"""[\w@.\[][\w@.:/\[\]"'-]*""")
_QUOTED = r"""["“`]#* ?([^"”`\n]{1,80})["”`]"""
_HEADING = lazy_regex(
    rf"(?:\b(?i:section|chapter|heading|under|see) |§ ?|(?=`#)){_QUOTED}"
    rf"|{_QUOTED}(?= (?:section|chapter|heading|(?:in|of) \S+\.md))"
    r"|\b[Tt]he ((?:(?!the )[\w'-]+ ){0,5}?[\w'-]+) (?:section|chapter)\b"
    r"|(?:\b(?:section|under) |§ ?)([A-Z][\w-]*)"
)


class Mention(NamedTuple):
    """Something in a repository that a text names."""

    written: str
    spelling: str
    """The name as a command would take it."""


def find_mentions(text: str) -> list[Mention]:
    """Return the mentions in `text`, in order and each once.

    An ordinary word counts only in backticks or as a call, and a code block names nothing.
    """
    found: dict[str, Mention] = {}
    for written, quoted in _words(text):
        if mention := _mention(written, quoted):
            found.setdefault(mention.spelling, mention)
    return list(found.values())


def find_folders(text: str) -> list[Mention]:
    """Return what may be folders and patterns in `text`. Many, such as "and/or", are neither."""
    found = [Mention(written, written) for written, _ in _words(text) if _FOLDER.fullmatch(written)]
    found += [Mention(name, f"{name}/") for names in _CALLED_A_FOLDER.findall(text) if (name := "".join(names))]
    return [mention for mention in dict.fromkeys(found) if mention.spelling.strip("./*")]


def find_part_names(text: str, shape: Shape) -> list[str]:
    """Return what may be the keys, or the sections, of a file that `text` names."""
    if shape is Shape.SECTION:
        return list(dict.fromkeys("".join(groups) for groups in _HEADING.findall(text)))
    names = (
        found[0].rstrip(":")
        for written, quoted in _words(text)
        if quoted or SPELLED_AS_CODE.search(written) or (written.isupper() and len(written) > 2)
        # `pool: 16` and `PORT=80` name keys too.
        if (found := _KEY.match(written)) and (found[0][-1] == ":" or written[found.end() :].strip()[:1] in ("", "="))
    )
    return list(dict.fromkeys(names))


def is_said_to_be_in(text: str, name: str, file: str) -> bool:
    """Return whether `text` has the words "`name` in `file`"."""
    return bool(re.search(rf"{re.escape(name)}`?(?: key| setting)? \(?(?:in|of|from) `?{re.escape(file)}", text))


def is_denied(text: str, name: str) -> bool:
    """Return whether `text` says that `name` is absent, as in "sets no `timeout`" or "`timeout` is not set"."""
    denial, name = r"(?:\bno|\bnot|\bnever|n['’]t|\bwithout)", re.escape(name)
    return bool(re.search(rf"(?i){denial}(?: \w+){{0,2}} `?{name}|{name}`? (?:\w+ ?)?(?:{denial}|unset|absent)", text))


def _words(text: str) -> Iterator[tuple[str, bool]]:
    """Yield each word without the punctuation around it, and whether it stands in backticks."""
    # The target of a Markdown link is a word of its own.
    for word in _WORD.finditer(re.sub(r"]\((?=[\w./#-]+\))", "] (", FENCED_BLOCK.sub("", text))):
        written = word[1].strip() if word[1] else word[0].lstrip("([{\"'“‘").rstrip(".:!?]}\"'”’")
        if not word[1] and not re.search(r"^\*+[./]\w+$|^\*\*/|/\*+\)?$", written):
            written = word[0].lstrip("([{\"'*“‘").rstrip(".:!?]}\"'*”’")
        written = re.sub(r"['’]s$", "", written if "(" in written else written.rstrip(").:"))
        if len(written) <= limits.NAME_CHARS:
            yield written, bool(word[1])


def _mention(written: str, quoted: bool) -> Mention | None:
    if (found := _IN_PARTS.fullmatch(written)) and shape_of_parts(found[1]) and not _MEMBER.search(written):
        return Mention(written, written.removeprefix("./"))
    if (found := _IN_FILE.fullmatch(written)) and ("/" in found[1] or FILE_SUFFIX.search(found[1])):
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
    if not (quoted or called or SPELLED_AS_CODE.search(found[1])):
        return None
    return Mention(written, re.sub(r"^(?:self|this|cls)\.", "", re.sub("#|->", ".", found[1])))
