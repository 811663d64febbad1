"""Finding the renamed locals and definitions that a note still calls by their old names."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .code import NAME, Code, Renamings, same_code
from .concern.wording import read_note
from .local_names import LOCAL

_KIND = r"(?:variable|var|local|function|helper|method|callback|closure|constant|field|flag|counter|class|macro|module)"
_AS_A_NAME = rf"\b(?:{_KIND}|named|called) {{0}}\b|\b{{0}} {_KIND}\b|[\"'“‘]{{0}}[\"'”’]"
# Without an article, only a name fits before a verb, or after these words.
_AS_A_SUBJECT = (
    r"(?:^|[.;:] |\b(?:because|since|so|if|when|unless) ){0} (?:is|has|does|must|can|may|will|never|only|\w+[^\Ws]s)\b"
)
_AS_A_STORE = r"\b(?:keep|kept|stor|h[eo]ld|collect|accumulat|cach|track|sav)\w*(?: \w+){{0,3}} in(?:to)? {0}\b"
_AS_A_CALLEE = (
    r"\b(?:calls?|calling|call to|invokes?|runs|wraps|uses|using|via|through|(?:relies|depends) on"
    r"|(?:delegates|forwards|defers) to|before|after) {0}\b|ed by {0}\b"
)
_ABBREVIATION = re.compile(r"[^aeiouy]{2,}|.*\d.*|acc|arr|buf|conn|cur|err|idx|len|num|obj|opts?|pos|req|resp?|ret|val")


class Renamed(NamedTuple):
    old: str
    new: str
    is_local: bool

    def __str__(self) -> str:
        return f"the note names {self.old}, which is now {self.new}"


def renamed_in(old: Code, new: Code, renamings: Renamings) -> Iterator[Renamed]:
    """Yield the names in `old` that `new` spells otherwise, and that comparing the two overlooks."""
    if same_code(old, new, renamings):
        for word, before, after in zip(old.words, old.written, new.written, strict=True):
            if before != after and NAME.fullmatch(before) and NAME.fullmatch(after):
                yield Renamed(before, after, word.startswith(LOCAL))
        return
    lost, kept = set(old.written).difference(new.written), set(new.written)
    yield from (
        Renamed(before, after, False) for before, after, _ in sorted(renamings) if before in lost and after in kept
    )


def named_by(text: str, renamed: Iterable[Renamed]) -> list[Renamed]:
    """Return the renames whose old name the note uses. An ordinary word counts only where it must be the name."""
    words = set(NAME.findall(text.replace("$", "")))
    return [name for name in dict.fromkeys(renamed) if name.old.lstrip("$") in words and _is_meant(text, name)]


def _is_meant(text: str, renamed: Renamed) -> bool:
    name = renamed.old.lstrip("$")
    if name in read_note(text).names or (name != renamed.old and renamed.old in text):
        return True
    if len(name) > 1 and (name.isupper() or _ABBREVIATION.fullmatch(name)):
        return True
    patterns = [_AS_A_NAME, _AS_A_SUBJECT, _AS_A_STORE]
    if not renamed.is_local:
        # Inside a sentence, only a name has a capital.
        patterns += [_AS_A_CALLEE, r"[\w,] {0}\b"] if name[0].isupper() else [_AS_A_CALLEE]
    spelled = f"(?-i:{re.escape(name)})"
    return any(re.search(pattern.format(spelled), text, re.IGNORECASE) for pattern in patterns)
