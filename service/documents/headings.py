"""Finding the links to a heading of another document that has since been renamed or removed."""

from __future__ import annotations

import re
from functools import lru_cache

from ...anchors.documents.model import Drift, DriftKind
from ...anchors.parts.sections import Section, find_sections, is_markdown
from .codebase import Codebase, Occurrence

_HEADING = re.compile(r"^[ \t>]*+#++(.*)|^(.++)\n[=-]{2}", re.MULTILINE)
# In a tag, after a heading, in one of MyST's labels, or as the title of a component.
_ID = re.compile(r"""\b(?:id|name|title)=["']([^\n"']++)|[{\[*:] ?#([\w-]++)|^\(([\w-]++)\)=""", re.MULTILINE)


def lacks_heading(codebase: Codebase, path: str, fragment: str) -> bool:
    """Return whether a fragment seems to lead nowhere in one of today's files. This does not parse the file."""
    if not fragment or not is_markdown(path):
        return False
    return _letters(fragment) not in _anchors(codebase.text(codebase.files[path]))


def check_heading(codebase: Codebase, found: Occurrence, path: str, old_blob: str) -> Drift | None:
    """Return a finding if `old_blob` had the heading that a mention leads to, and the file at `path` has lost it."""
    mention = found.mention
    written = f"{mention.written}#{mention.fragment}"

    def sections(blob: str) -> dict[str, Section]:
        return _sections(codebase.text(blob) if blob else "")

    if written not in found.passage.text or mention.fragment not in sections(old_blob):
        return None
    today = sections(codebase.files[path])
    if mention.fragment in today:
        return None
    loss = codebase.history.loss(path, lambda blob: _letters(mention.fragment) in _anchors(codebase.text(blob)))
    if loss is None or mention.fragment not in sections(loss.before[0]):
        return None
    before, after = sections(loss.before[0]), sections(loss.after)
    content = before[mention.fragment].value
    same = [name for name in after.keys() - before.keys() if content and after[name].value == content]
    if len(same) == 1 and same[0] in today:
        now = f"{mention.written}#{same[0]}"
        return found.spelled(written).drift(DriftKind.RENAMED, loss.commit, f"it is now {now}", now)
    return found.spelled(written).drift(DriftKind.GONE, loss.commit, f"{path} no longer has that heading")


@lru_cache(maxsize=32)
def _sections(text: str) -> dict[str, Section]:
    return {section.qualified: section for section in find_sections(text)}


@lru_cache(maxsize=32)
def _anchors(text: str) -> set[str]:
    return {_letters("".join(groups)) for groups in _HEADING.findall(text) + _ID.findall(text)}


def _letters(heading: str) -> str:
    """Return what the fragments that different sites make of a heading have in common."""
    return re.sub(r"[\W_]+", "", heading).lower()
