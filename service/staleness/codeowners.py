"""Reading CODEOWNERS, in the dialect of each forge. A line that a forge would reject owns nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

import re2

from ...core import limits
from ...indexer.git.objects import GitObjects
from ...indexer.text import clean_text
from ...memory.repositories.watches import Forge
from .ancestry import Tree

_FOLDERS = {
    Forge.GITHUB: (".github/", "", "docs/"),
    Forge.GITLAB: ("", "docs/", ".gitlab/"),
    Forge.GITEA: ("", "docs/", ".gitea/"),
    Forge.FORGEJO: ("", "docs/", ".forgejo/", ".gitea/"),
    Forge.PLAIN: (".github/", "", "docs/", ".gitlab/"),
}
_WORD = re.compile(r"(?:\\.|[^\s\\])+")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d+\])?(?=\s|$)")
_GLOB_PIECE = re.compile(r"\*\*/|\*\*|\\?.")
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class _Rule:
    section: str
    matches: Callable[[bytes], object]
    is_negated: bool
    owners: list[str]


class CodeOwners:
    def __init__(self, text: str, forge: Forge) -> None:
        self._uses_regex = forge in (Forge.GITEA, Forge.FORGEJO)
        self._rules: list[_Rule] = []
        section, defaults = "", []
        for line in map(str.strip, text.split("\n")):
            if not self._uses_regex and (heading := _SECTION.match(line)):
                section, defaults = heading[1].lower(), _owners(_words(line[heading.end() :]))
            elif (words := _words(line)) and len(self._rules) < limits.CODEOWNERS_RULES:
                pattern = words[0].removeprefix("!")
                regex = re.sub(r"\\(.)", r"\1", pattern) if self._uses_regex else _glob_regex(pattern, forge)
                if matches := _compiled(regex):
                    self._rules.append(_Rule(section, matches, pattern != words[0], _owners(words[1:]) or defaults))

    def of(self, path: str) -> list[str]:
        """Return the owners of `path`. On Gitea every rule that fits counts; elsewhere the last of each section."""
        name = path.encode(errors="replace")
        if self._uses_regex:
            rules = [rule for rule in self._rules if bool(rule.matches(name)) != rule.is_negated]
        else:
            fitting = [rule for rule in self._rules if rule.matches(name)]
            excluded = {rule.section for rule in fitting if rule.is_negated}
            rules = {rule.section: rule for rule in fitting if rule.section not in excluded}.values()
        return list(dict.fromkeys(owner for rule in rules for owner in rule.owners))


def read_codeowners(objects: GitObjects, commit: str, forge: Forge) -> CodeOwners:
    paths = [f"{folder}CODEOWNERS" for folder in _FOLDERS[forge]]
    blobs = Tree(objects, commit).blobs(paths)
    content = next((objects.blob(blobs[path]) for path in paths if path in blobs), None)
    return CodeOwners(clean_text(content), forge)


def _words(line: str) -> list[str]:
    words = _WORD.findall(line)
    return words[: next((number for number, word in enumerate(words) if word.startswith("#")), None)]


def _owners(words: list[str]) -> list[str]:
    return [word for word in words if "@" in word]


def _glob_regex(pattern: str, forge: Forge) -> str:
    """Translate a pattern as .gitignore does, except that `docs/*` stops at folders and brackets are plain."""
    inner = pattern.strip("/")
    is_rooted = pattern.startswith("/") or ("/" in inner and forge is not Forge.GITLAB)
    pieces = (_WILDCARDS.get(piece) or re2.escape(piece[-1]) for piece in _GLOB_PIECE.findall(inner))
    below = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.*)?"
    return f"{'' if is_rooted else '(?:.*/)?'}{''.join(pieces)}{below}" if inner else ".*"


def _compiled(regex: str) -> Callable[[bytes], object] | None:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(regex.encode(), options).fullmatch
    except re2.error:
        return None
