"""Reading CODEOWNERS, in the dialect of each forge. A line that a forge would reject owns nothing."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile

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
_BEFORE_COMMENT = re.compile(r"(?:\\.|[^#\\])*")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\d*\])?")
_GITHUB_OWNER = re.compile(r"@[\w-]+(?:/[\w.-]+)?|[^@\s]+@[^@\s]+")
_GITLAB_OWNER = re.compile(r"(?<![\w.+-])(?:@@?\w(?:[\w./-]*[\w-])?|[\w.+-]+@[\w.-]*\w)")
_GLOB_PIECE = re.compile(r"(?<![^/])\*\*/|\\?.")
_FNMATCH_PIECE = re.compile(r"(?<![^/])\*\*/|\[[!^]?[^\]\[]+\]|\\?.")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class _Rule:
    regex: str
    owners: list[str]
    is_negated: bool = False
    section: str = ""


class CodeOwners:
    def __init__(self, text: str, forge: Forge) -> None:
        lines = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("#")]
        if forge is Forge.PLAIN:
            # Only GitLab has sections and exclusions.
            forge = Forge.GITLAB if any(line[0] == "!" or _SECTION.match(line) for line in lines) else Forge.GITHUB
        read = {Forge.GITHUB: _github_rules, Forge.GITLAB: _gitlab_rules}.get(forge, _gitea_rules)
        self._every_rule_counts = read is _gitea_rules
        rules = islice(read(lines), limits.CODEOWNERS_RULES)
        self._rules = [(rule, matches) for rule in rules if (matches := _compiled(rule.regex))]

    def of(self, path: str) -> list[str]:
        """Return the owners of `path`. On Gitea every rule that fits counts; elsewhere the last of each section."""
        name = path.encode(errors="replace")
        if self._every_rule_counts:
            rules = [rule for rule, matches in self._rules if bool(matches(name)) != rule.is_negated]
        else:
            fitting = [rule for rule, matches in self._rules if matches(name)]
            excluded = {rule.section for rule in fitting if rule.is_negated}
            rules = {rule.section: rule for rule in fitting if rule.section not in excluded}.values()
        return list(dict.fromkeys(owner for rule in rules for owner in rule.owners))


def read_codeowners(objects: GitObjects, commit: str, forge: Forge) -> CodeOwners:
    paths = [f"{folder}CODEOWNERS" for folder in _FOLDERS[forge]]
    blobs = Tree(objects, commit).blobs(paths)
    content = next((objects.blob(blobs[path]) for path in paths if path in blobs), None)
    return CodeOwners(clean_text(content), forge)


def _github_rules(lines: Iterable[str]) -> Iterator[_Rule]:
    """Read patterns as .gitignore does, but with no `!`, `\\#` or ranges, and with `docs/*` stopping at folders."""
    for line in lines:
        if not (words := list(takewhile(lambda word: word[0] != "#", _WORD.findall(line)))):
            continue
        pattern, *owners = words
        if pattern.startswith(("!", "\\#")) or not all(map(_GITHUB_OWNER.fullmatch, owners)):
            continue
        inner = pattern.strip("/")
        above = "" if pattern.startswith("/") or "/" in inner else "(?:.*/)?"
        below = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.*)?"
        yield _Rule(f"^{above}{_glob_regex(_GLOB_PIECE.findall(inner))}{below}$" if inner else "", owners)


def _gitlab_rules(lines: Iterable[str]) -> Iterator[_Rule]:
    """Read sections, and patterns as fnmatch does. Only a final `/` means a folder, and no comment follows a rule."""
    section, defaults = "", []
    for line in lines:
        if heading := _SECTION.match(line):
            section = heading[1].strip().lower()
            defaults = _GITLAB_OWNER.findall(line[heading.end() :].partition("#")[0])
        elif word := _WORD.match(line):
            pattern, rest = word[0].removeprefix("!"), line[word.end() :]
            glob = ("" if pattern.startswith("/") else "/**/") + pattern + ("**/*" if pattern.endswith("/") else "")
            regex = f"^{_glob_regex(_FNMATCH_PIECE.findall(glob[1:]))}$"
            yield _Rule(regex, _GITLAB_OWNER.findall(rest) if rest else defaults, pattern != word[0], section)


def _gitea_rules(lines: Iterable[str]) -> Iterator[_Rule]:
    """Read regular expressions. A comment may start within a word, and an owner needs no `@`."""
    for line in lines:
        words = [re.sub(r"\\(.)", r"\1", word) for word in _WORD.findall(_BEFORE_COMMENT.findall(line)[0])]
        if len(words) > 1:
            regex = f"^{words[0].removeprefix('!').removeprefix('/')}$"
            yield _Rule(regex, [f"@{owner.removeprefix('@')}" for owner in words[1:]], words[0].startswith("!"))


def _glob_regex(pieces: Iterable[str]) -> str:
    return "".join(_WILDCARDS.get(piece) or _literal_or_range(piece) for piece in pieces)


def _literal_or_range(piece: str) -> str:
    if len(piece) <= 2:
        return re2.escape(piece[-1])
    return f"[^/{piece[2:]}" if piece[1] in "!^" else piece


def _compiled(regex: str) -> Callable[[bytes], object] | None:
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(regex.encode(), options).search
    except re2.error:
        return None
