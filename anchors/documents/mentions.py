"""Telling what a code span, a word of prose or the target of a link mentions, in any markup."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace

from ...core import limits
from ...core.patterns import regex
from ..mentions import FILE_SUFFIX, SPELLED_AS_CODE
from .model import DocumentMention, MentionKind

_NAME = r"(?:[^\W\d]|\$)[\w$]*+"
_SYMBOL = rf"{_NAME}(?:(?:\.|::~?|#|->|\\){_NAME})*+"
_SEPARATOR = regex(r"::|#|->|\\|:")
_RECEIVER = regex(r"^(?:self|\$?this|cls)\.")
_NAMED = regex(
    r"(?:(?:await|new|async|class|def|function|func|fn|interface|struct|enum|trait)\s++)*+(?:[@.&]|#\[|\*\*?)?"
    rf"(?P<name>{_SYMBOL})(?:<[^()]*>|\[[^()]*])?[!?]?(?:(?P<call>\().*|]|;|:|:\s.*|\s*=(?!=).*)?",
    re.DOTALL,
)
_VARIABLE = regex(r"\$\{?(?P<name>[A-Z][A-Z\d_]++)}?")
_KEY = regex(r"""(?:\[\[?|["'](?=.*["']:))?(?P<name>[^\W\d]\w*+(?:[.:-]\w++)*+)(?:]]?|["']?:(?:\s.*)?|\s*=(?!=).*)?""")
_LOCATED = regex(
    r"(?P<path>[\w.@+\[(][\w.@+/\[\]()$-]*+)"
    r"(?:(?::L?|#L)(?P<line>\d{1,9})(?:[-–]L?(?P<last>\d{1,9})|:\d++|(?:,\s?[\d-]++)++|\+)?"
    rf"|(?:::?|#)(?P<name>{_NAME}(?:(?:\.|::|-)\w++)*+)(?P<call>\(.*)?(?:\[.*])?)?"
)
_MORE_FILES = regex(
    r"\.(?:md[xc]|jsonc|jsonl|lock|vue|svelte|astro|s[ac]ss|less|tf|csv|png|jpe?g|gif|svg|ico|pdf|ipynb|conf|properties"
    r"|ps1|bat|mk|mod|dart|exs?|zig|graphql|prisma|csproj|sln|j2|jinja2?|tmpl|tpl|example|in|nix|service|plist)$"
    r"|^\.[a-z][a-z\d]*+(?:[.-][\w.-]+)?$|^(?:Make|Docker|[Jj]ust|Gem|Rake|Proc|Pip|Jenkins|Vagrant)file(?:\.\w+)?$"
)
_NO_PATH = regex(
    r"\.\.\.|//|^[@+]|^[^/]*\w@[\w.]+$|^[./]*$|(?:^|/)path/to/|^(?:[\w-]++\.)+(?:com|org|net|io|dev|ai)/|^[\d./-]*$|^\w/\w$"
    r"|^[^(]*\)|\([^)]*$|[^/]\(|^[^[]*]|\[[^]]*$|[^/]\$"
)
_LINK = regex(
    r"(?!//|~|[A-Za-z][\w+.-]*+:(?!\d)|www\.)([^#?{}<>$*|`\n]+?)"
    r"(?::(\d{1,9})(?:-(\d{1,9}))?)?(?:\?[^#]*)?(?:#(.*))?"
)
_FILE_URL = regex(
    r"https?://(?:raw\.githubusercontent\.com/(?P<raw>[^/]++/[^/]++)/(?:refs/heads/)?"
    r"|(?P<remote>\S+?)/(?:-/)?(?:blob|tree|raw)/)(?:main|master|HEAD)/"
)
_GAP = r"\s,;|\[\]\"“”‘—–←-⇿\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
# The pattern skips ordinary words itself, which is several times as quick as a loop.
_ODD_WORD = regex(rf"(?<![^{_GAP}])(?![*(]*+[A-Za-z][a-z'-]*+[.:!?)*]*+(?![^{_GAP}]))[^{_GAP}]{{3,}}+")
_BARE_NAME = regex(rf"({_SYMBOL})(\((?!e?s\)).*)?")
# Abbreviations, escapes, bold words, and reStructuredText's references.
_NO_NAME = regex(r"(?:\w\.)+\w|[A-Z]+s|.*\\.*|_+|[^_].*_|__[a-z]+__")
_CALLED_A_SCRIPT = regex(r"`++\s++(?:(?P<make>[Mm]ake(?:file)?\s++target)|(?:npm\s++)?script)\b")
_LISTED = regex(r"[\s`*]*+(?:[,/]|,?\s*(?:and|or))[\s`*]*+")
_NAME_THEN_FILE = regex(
    r"[\s`*]*+(?:(?:function|method|class|constant|key|setting|option|type|interface|helper|field)e?s?\s++)?"
    r"(?:\(?(?:(?:is|are)\s++)?(?:(?:defined|declared|lives?|set)\s++)?(?:in|of|from)\s|\()[\s`*\[]*+"
)
_FILE_THEN_NAME = regex(r"[`*]*+(?:['’]s\s|\s++(?:\(|(?:defines|exports|declares)\s))[\s`*]*+")


class Finder:
    """A collector of the mentions and comments in one text. Its methods take offsets in that text."""

    def __init__(self, text: str, remotes: Sequence[str] = ()) -> None:
        self.text = text
        self.remotes = {remote.lower() for remote in remotes}
        self.lines = text.split("\n")
        self.starts = [0, *accumulate(len(line) + 1 for line in self.lines)]
        self.comments: list[tuple[int, str]] = []
        self.outputs: set[str] = set()
        """The names of the files that the commands so far have written."""
        self._found: list[tuple[int, int, DocumentMention]] = []

    def bounds(self, first: int, after: int) -> tuple[int, int]:
        """Return the offsets of a range of lines, without its last line break."""
        return self.starts[first], max(self.starts[first], self.starts[after] - 1)

    def take(self) -> list[DocumentMention]:
        """Return the mentions found since the last call, in order, with the files that names are said to be in."""
        found, self._found = sorted(self._found, key=lambda entry: entry[0]), []
        mentions = [mention for _, _, mention in found]
        for index, file in enumerate(mentions):
            if file.kind is not MentionKind.PATH or not is_file_name(file.target):
                continue
            for step, joint in ((-1, _NAME_THEN_FILE), (1, _FILE_THEN_NAME)):
                at = index + step
                while 0 <= at < len(found) and mentions[at].kind is MentionKind.NAME and not mentions[at].within:
                    left = min(at, at - step)
                    if not joint.fullmatch(self.text, found[left][1], found[left + 1][0]):
                        break
                    mentions[at] = replace(mentions[at], within=file.target)
                    at, joint = at + step, _LISTED
        return mentions

    def add(self, kind: MentionKind, start: int, written: str, target: str, end: int = 0, **fields: Any) -> None:
        """Record a mention. `end` is where its arguments or line numbers end."""
        if max(len(written), len(target), len(fields.get("within", ""))) <= limits.MENTION_CHARS:
            line = bisect_right(self.starts, start)
            mention = DocumentMention(kind, written, line, start - self.starts[line - 1], target, **fields)
            self._found.append((start, end or start + len(written), mention))

    def name(self, start: int, written: str, end: int = 0, module: str = "", **fields: Any) -> None:
        target = _RECEIVER.sub("", _SEPARATOR.sub(".", written))
        self.add(MentionKind.NAME, start, written, f"{module}.{target}" if module else target, end, **fields)

    def code(self, start: int, content: str) -> bool:
        """Read a code span as one path or name, and return whether it is one."""
        end = start + len(content)
        if self.path(start, content):
            return True
        if called := _CALLED_A_SCRIPT.match(self.text, end):
            self.add(MentionKind.SCRIPT, start, content, content, within="make" if called["make"] else "npm")
        if found := _VARIABLE.fullmatch(content) or _NAMED.fullmatch(content):
            self.name(start + found.start("name"), found["name"], end, is_called=found.lastgroup == "call")
        elif found := _KEY.fullmatch(content):
            # `package.module:function` names a symbol, and `build:docs` a key.
            target = re.sub(r"(\.\w+):", r"\1.", found["name"])
            self.add(MentionKind.NAME, start + found.start("name"), found["name"], target, end)
        return found is not None

    def path(self, start: int, content: str, folder: str = "", is_code: bool = True) -> bool:
        """Read a path, with the lines or the name that may follow it, and return whether it is one."""
        found = _LOCATED.fullmatch(content) if "." in content or "/" in content or "file" in content else None
        if not found or not is_path(path := found["path"]) or not ("/" in path or is_file_name(path)):
            return False
        name, target, end = found["name"], folder + path.removeprefix("./") if folder else path, start + len(content)
        fragment = _lines(found["line"], found["last"])
        if name and not is_file_name(path):
            return False
        if name and content[len(path)] == "#" and path.endswith((".md", ".mdx", ".rst", ".html")):
            name, fragment = None, name
        self.add(MentionKind.PATH, start, path, target, 0 if name else end, fragment=fragment, is_code=is_code)
        if name:
            self.name(
                start + found.start("name"), name, end, within=target, is_code=is_code, is_called=bool(found["call"])
            )
        return True

    def link(self, start: int, destination: str) -> None:
        """Read the target of a link. A link within the page, or to another site, mentions nothing."""
        if len(destination) > limits.MENTION_CHARS:
            return
        kind, skipped, root = MentionKind.LINK, 0, ""
        url = _FILE_URL.match(destination)
        if destination.startswith("mdc:"):
            kind, skipped = MentionKind.PATH, len("mdc:")  # Cursor's links start from the root, as paths do.
        elif url and (url["remote"] or f"github.com/{url['raw']}").lower() in self.remotes:
            skipped, root = url.end(), "/"
        if found := _LINK.fullmatch(destination, skipped):
            target = unquote(re.sub(r"\\(\W|_)", r"\1", found[1])).replace("&amp;", "&")
            fragment = _lines(found[2], found[3]) or unquote(found[4] or "")
            if target.strip("./ ") and target.isprintable():
                self.add(kind, start + skipped, found[1], root + target, fragment=fragment)

    def words(self, start: int, end: int) -> None:
        """Read prose with no markup but emphasis, for the words that are spelled as code."""
        if end - start < 3:
            return
        for found in _ODD_WORD.finditer(self.text[start:end]):
            word = found[0].lstrip("(*'")
            at = start + found.end() - len(word)
            if len(word) > limits.MENTION_CHARS or "*." in found[0][:2] or "/*" in word.removesuffix("**"):
                continue
            word = word.rstrip(".:!?*'’" if "(" in word else ".:!?*'’)").removesuffix("'s").removesuffix("’s")
            if word[:1] == "_" == word[-1:] and not word.startswith("__"):
                word, at = word[1:-1], at + 1
            if word[:1] == "@":
                # An agent's instructions import a file this way.
                if is_file_name(word) or word.startswith(("@./", "@../")) or word.endswith("/"):
                    self.path(at + 1, word[1:])
            elif name := _BARE_NAME.fullmatch(word):
                is_code_like = (name[2] or SPELLED_AS_CODE.search(name[1])) and not _NO_NAME.fullmatch(name[1])
                if not self.path(at, word, is_code=False) and is_code_like:
                    self.name(at, name[1], at + len(word), is_code=False, is_called=bool(name[2]))
            elif "/" not in word or _is_plainly_path(word):
                self.path(at, word, is_code=False)


def is_file_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(FILE_SUFFIX.search(name) or _MORE_FILES.search(name)) and not _RECEIVER.match(path)


def is_path(word: str) -> bool:
    """Return whether a word could be a path in a repository, and is no address, pattern or placeholder."""
    found = _LOCATED.fullmatch(word) if len(word) <= limits.MENTION_CHARS else None
    return found is not None and found["path"] == word and not _NO_PATH.search(word)


def _is_plainly_path(word: str) -> bool:
    """Return whether a bare word with a slash is more than "and/or"."""
    path = re.split("[:#]", word)[0]
    return path.endswith("/") or path.startswith(".") or is_file_name(path)


def _lines(first: str | None, last: str | None) -> str:
    return "-".join(f"L{int(number)}" for number in (first, last) if number)
