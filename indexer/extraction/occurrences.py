"""The occurrences of names that a file's facts do not explain.

Every word of a file is looked at, so code that an extractor misses makes an answer a lower bound, and never wrong.
A word is explained if it is a site, a definition, a local, a keyword, or part of a comment or of prose.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from functools import cache
from itertools import accumulate, repeat
from operator import add

from tree_sitter import Node

from ...core.code import (
    ANY_IN_FILE,
    ANY_METHOD,
    CALLABLE_KINDS,
    TITLED_KINDS,
    WORDS_ARE_KNOWN,
    Doubt,
    SymbolKind,
    Unexplained,
)
from ...core.patterns import regex
from ..languages import suffix_of
from ..languages.conventions import conventions_of
from ..languages.spec import Language
from .entry_points import entry_points
from .expressions import Imported
from .facts import IMPORTS, NONE, Facts, grouped, site_name
from .files import ReadFile
from .markdown import is_markdown, rendered_code
from .parsing import grammar
from .strings import EXPLAINED, ONLY_WORDS, built_names, names_in_string, names_in_text

_PROSE_AND_DATA = frozenset(
    ".md .markdown .rst .txt .adoc .asciidoc .dox .rdoc .pod .org .tex .bib .man .1 .3 .5 .7 .8 .po .pot .patch .diff "
    ".api .puml .dot .css .scss .less .svg .csv .tsv .map .lock .sum .log .snap .pem".split()
)
_PROSE_NAME = regex(
    r"(?i)(?:readme|licen[cs]e|copying|notice|authors|contributors|maintainers|credits|changes|changelog|history|news|"
    r"todo|codeowners)(?:[-_][\w-]+)?|\.(?:git\w+|mailmap|\w+ignore|editorconfig)|.*-lock\.\w+"
)
_MANUAL_PAGE = regex(r"(?i)(?:^|/)(?:docs?|documentation|apidocs?|javadoc)/(?!.*templates?/).*\.html?$")
_MANIFEST_NAMES = frozenset({"CMakeLists.txt", "entry_points.txt"})
_COMMENT_LINE = regex(rb"\n[ \t]*(?:#|//)[ \t][^\n{%]*+(?![{%])")  # A template may fill a comment in.

_MOST_INHERITED = 500
_LONGEST_IMPORT = 200

_STRING_NODE = regex(r"string|heredoc|nowdoc|content|fragment|text|regex|char(?:acter)?_lit|symbol$|^word$")
_INERT_NODE = regex(
    r"comment|bang|(?:primitive|predefined|void|integral|boolean|floating_point)_type|_(?:start|end)$|escape"
)
_ENDS_KEY = regex(rb"\??[ \t]*(?::(?!:)|=(?![=>~]))")
_ENDS_PATTERN = regex(rb"\s*[,}:=]")
_IMPORT_LINE = regex(rb"[ \t]*(?:import|from|package|namespace|using|(?:pub\S* )?(?:use|mod))\b")
_BEFORE_MODULE = regex(rb"""(?:from|import|\n)\s*["']$""")
_AROUND_INERT_STRING = (
    "expression_statement",
    "block",
    "module",
    "import_statement",
    "export_statement",
    "import_spec",
)
_ENDS_ITEM = frozenset(bytes((quote, after)) for quote in b"\"'" for after in b",:)]}\n")
_BEFORE_ITEM = b" ([{="
_LAST_IN_PATH = regex(rb"\b(\w+)\s*(?:[,}]|$)")
_PASTED = regex(rb"\b\w++(?:[ \t]*+##[ \t]*+\w++)++")
_PASTING_CALLS = [
    regex(rb"%b\w{0,12}+\( ?(\w++), ?(?:\w++, ?)?(\w++) ?\)" % word) for word in (b"CAT", b"PASTE", b"GLUE", b"JOIN")
]
_QUOTES, _BEFORE_MEMBER, _BEFORE_VALUE, _BEFORE_KEY = map(frozenset, (b"\"'`", b".>:", b"\"'`.(,=:&@>", b"(,{;\n"))
_NOT_BEFORE_PATTERN = frozenset(b"(.=[:!+-&|?;")
_NEWLINE = ord("\n")
_STRING, _KEY, _UNREAD = Doubt.STRING, Doubt.KEY, Doubt.UNREAD  # Python 3.11 is slow to read them from their enum.
# Like `ONLY_WORDS`, but with the byte 2 for what makes a keyword after it a name.
_WORDS_AND_MARKS = bytes(2 if byte in _BEFORE_VALUE else kept for byte, kept in enumerate(ONLY_WORDS))


def may_name_code(path: str) -> bool:
    """Tell whether a file in no known language may refer to code, unlike prose and plain data."""
    name = path.rpartition("/")[2]
    is_prose = suffix_of(path).lower() in _PROSE_AND_DATA or _PROSE_NAME.fullmatch(name) or _MANUAL_PAGE.search(path)
    return name in _MANIFEST_NAMES or not is_prose


def find_unexplained(path: str, read: ReadFile) -> Unexplained:
    """Return the occurrences that the facts leave unexplained, and the definitions that are called from outside."""
    if read.language and not read.facts.skipped:
        return _CodeScan(read, read.language).run()
    if read.language:
        return words_of_skipped(read.source)
    if is_markdown(path):
        return _words(code) if (code := rendered_code(read.source)) else {}
    return _words(read.source) if read.source and may_name_code(path) else {}


def words_of_skipped(source: bytes) -> Unexplained:
    """Return the words of source code that could not be parsed. It then casts doubt on those names alone."""
    return {Doubt.TEXT: {WORDS_ARE_KNOWN: [], **_words(source)[Doubt.TEXT]}}


def _words(source: bytes) -> Unexplained:
    return {Doubt.TEXT: {name: [] for name in names_in_text(_COMMENT_LINE.sub(b"", b"\n" + source))}}


class _CodeScan:
    """One pass over the words of a parsed file."""

    def __init__(self, read: ReadFile, language: Language) -> None:
        self._facts, self._source, self._language = read.facts, read.source, language
        self._conventions = conventions_of(language.name)
        self._root = read.outline.root_node if read.outline and not self._conventions.comments_and_strings else None
        is_outlined = read.tree is None and self._conventions.comments_and_strings
        definitions = read.facts.definitions if is_outlined else ()
        self._outlined = [definition for definition in definitions if definition.kind is SymbolKind.FUNCTION]
        self._text = bytearray(read.source)
        """The source, less what is explained so far."""
        self._found: list[tuple[int, Doubt, str]] = []

    def run(self) -> Unexplained:
        self._hide_facts()
        if self._conventions.comments_and_strings:
            self._read_comments_and_strings()
        # An outline makes a site of every word in a body, apart from the locals, of which it keeps no record.
        for function in self._outlined:
            self._hide(function.body_start, function.end)
        self._read_words()
        self._mark_listed()
        self._doubt_conditional_imports()
        self._read_embedded_code()
        self._read_pasted_names()
        for match in self._matches(self._conventions.handed_over):
            self._found.append((match.start(1), Doubt.PASSED, match[1].decode()))
        for match in self._matches(self._conventions.reflection):
            self._found.append((match.start(), Doubt.BUILT, ANY_METHOD if match.lastindex else ANY_IN_FILE))
        line_ends = [*accumulate(map(add, map(len, self._source.split(b"\n")), repeat(1)))] if self._found else []
        lines = [(bisect_right(line_ends, start) + 1, doubt, name) for start, doubt, name in self._found]
        lines += _in_errors(self._facts)
        lines += entry_points(self._facts, self._source, self._conventions)
        return grouped(lines)

    def _hide_facts(self) -> None:
        """Hide the names of sites and definitions, and the ranges that the extractor calls inert."""
        text, source, facts = self._text, self._source, self._facts
        named = [(definition.name_start, definition.name) for definition in facts.definitions]
        sites = facts.sites
        if bodies := {function.scope: function.body_start for function in self._outlined}:
            sites = [site for site in sites if site.start < bodies.get(site.scope, len(source))]
        named += [(site.start, site_name(site)) for site in sites if site.line]
        for start, name in named:
            # A name may stand after a sigil or a backtick. That of an operator's site, such as `get`, is not written.
            written = name.encode()
            if written and (at := source.find(written, start, start + len(written) + 1)) >= 0:
                if name.isidentifier():
                    text[at] = EXPLAINED
                else:
                    text[at : at + len(written)] = bytes([EXPLAINED]) * len(written)
        titles = (definition for definition in facts.definitions if definition.kind in TITLED_KINDS)
        for start, end in (*facts.inert, *((d.name_start, d.name_start + len(d.name) + 1) for d in titles)):
            self._hide(start, end)

    def _read_comments_and_strings(self) -> None:
        """Read the strings and hide them, with the comments, in a language whose tree does not have them."""
        text = self._text
        for match in _compiled(self._conventions.comments_and_strings).finditer(self._source):
            start, end = match.span()
            if match.lastindex:
                self._read_string(*match.span(match.lastindex))
            text[start:end] = bytes(end - start)
        self._read_pasted()

    def _hide(self, start: int, end: int) -> None:
        self._text[start:end] = bytes(max(min(end, len(self._text)) - start, 0))

    def _read_pasted(self) -> None:
        """Record the names that macros may paste together, with `##` or with a macro such as `CONCAT(a, b)`."""
        source = self._source
        macros = [definition for definition in self._facts.definitions if definition.kind is SymbolKind.MACRO]
        for macro in macros:
            if source.find(b"##", macro.body_start, macro.end) >= 0:
                given = {"__VA_ARGS__", *(parameter.name for parameter in macro.parameters)}
                for match in _PASTED.finditer(source, macro.body_start, macro.end):
                    pieces = (piece.strip().decode() for piece in match[0].split(b"##"))
                    first, *_, last = ("" if piece in given else piece for piece in pieces)
                    if (first + last).strip("_"):
                        self._found.append((match.start(), Doubt.BUILT, f"{first}*{last}"))
        for call in (match for pattern in _PASTING_CALLS for match in pattern.finditer(source)):
            first, last = (piece.decode() for piece in call.groups())
            self._found += ((call.start(), Doubt.BUILT, built) for built in (f"{first}*", f"*{last}"))

    def _read_words(self) -> None:
        source, root, found = self._source, self._root, self._found
        words = b" " + self._text.replace(b"#define", b"       ").translate(_WORDS_AND_MARKS)
        keywords, next_word = _keywords(self._language), _next_word(self._language).match
        regions, modules = _local_regions(self._facts), _module_words(self._facts)
        has_nodes = root is not None and root.child_count > 0
        destructures = has_nodes and self._conventions.destructures
        region_end, local_names, position = -1, (), 0
        while (match := next_word(words, position)) and (word := match[1]):
            position = match.end()
            end = position - 1
            start = end - len(word)
            while start >= region_end:
                region_end, local_names = next(regions)
            name, before = word.decode("utf-8", "replace"), source[start - 1] if start else _NEWLINE
            if destructures and before not in _NOT_BEFORE_PATTERN and self._is_destructured(start, end):
                found.append((start, Doubt.MEMBER, name))
                continue
            if before in _QUOTES:
                if start > 2 and source[end : end + 2] in _ENDS_ITEM and source[start - 2] in _BEFORE_ITEM:
                    found.append((start, _STRING, name))  # The commonest string.
                    if name.endswith("_") or source[start - 3] in b"+.":
                        self._read_string(start, end)
                    continue
            elif name in local_names and before not in _BEFORE_MEMBER:
                continue
            node = has_nodes and root and root.descendant_for_byte_range(start, end)
            if node and (skip_to := self._read_node(node, word)):
                position = max(position, skip_to)
            elif root is None and word in keywords:
                continue
            elif name not in modules or not _IMPORT_LINE.match(source, _line_start(source, start)):
                found.append((start, _KEY if self._is_key(start, end) else _UNREAD, name))

    def _read_node(self, node: Node, word: bytes) -> int:
        """Read the comment, string or keyword that holds a word, and return its end. Return 0 for any other code."""
        kind, (start, end) = node.type, node.byte_range
        if (role := _role_of(kind)) is _STRING:
            if not _is_documentation_or_module(node, self._source):
                self._read_string(start, end)
            return end
        is_keyword = end - start == len(word) and (not node.is_named or kind.encode() == word.lower())
        return end if role is None or is_keyword else 0

    def _read_string(self, start: int, end: int) -> None:
        self._found += [(start, _STRING, name) for name in names_in_string(bytes(self._text[start:end]))]
        if commands := self._conventions.command_in_string:
            words = b" ".join(_compiled(commands).findall(self._source[start:end]))
            self._found += [(start, Doubt.STRING, name) for name in names_in_text(words)]
        for pattern in built_names(self._source, start, end):
            self._found.append((start, Doubt.BUILT, pattern))

    def _mark_listed(self) -> None:
        """Lessen the doubt about the names that stand in a list of imports or exports."""
        if listing := self._conventions.listing:
            bounds = [bound for match in _compiled(listing).finditer(self._source) for bound in match.span()]
            self._found = [
                (at, Doubt.LISTED if bisect_right(bounds, at) % 2 else doubt, name) for at, doubt, name in self._found
            ]

    def _doubt_conditional_imports(self) -> None:
        for match in self._matches(self._conventions.conditional_import):
            words = _LAST_IN_PATH.finditer(self._source, *match.span())
            self._found += ((word.start(), Doubt.IMPORT, word[1].decode()) for word in words)

    def _read_embedded_code(self) -> None:
        for match in self._matches(self._conventions.embedded_code):
            self._found += ((match.start(), Doubt.STRING, name) for name in names_in_text(match[0]))

    def _read_pasted_names(self) -> None:
        for match in self._matches(self._conventions.pasted_name):
            prefix, suffix = (piece.decode() for piece in match.groups(b""))
            if (prefix + suffix).strip("_"):
                self._found.append((match.start(), Doubt.BUILT, f"{prefix}*{suffix}"))

    def _matches(self, pattern: str) -> Iterable[re.Match[bytes]]:
        """Return the matches of one of the conventions' patterns, which is empty if the language has no such thing."""
        return _compiled(pattern).finditer(self._source) if pattern else ()

    def _is_destructured(self, start: int, end: int) -> bool:
        """Tell whether a word names a member in a pattern. It may look like a mere local."""
        if not (self._root and _ENDS_PATTERN.match(self._source, end)):
            return False
        node = self._root.descendant_for_byte_range(start, end)
        if node is None or node.type != "property_identifier":
            return node is not None and node.type == "shorthand_property_identifier_pattern"
        return node.parent is not None and node.parent.type == "pair_pattern"

    def _is_key(self, start: int, end: int) -> bool:
        """Tell whether a word is a `$variable`, or stands first in `name = value` or `name: value`."""
        source = self._source
        if source[start - 1 : start] == b"$":
            return True
        if not _ENDS_KEY.match(source, end):
            return False
        while start and source[start - 1] in b" \t":
            start -= 1
        return not start or source[start - 1] in _BEFORE_KEY


@cache
def _role_of(kind: str) -> Doubt | None:
    """Return the doubt about a word in a node of this kind, or None if it names nothing. Grammars name them alike."""
    if _INERT_NODE.search(kind):
        return None
    return Doubt.STRING if _STRING_NODE.search(kind) else Doubt.UNREAD


def _is_documentation_or_module(content: Node, source: bytes) -> bool:
    """Tell whether a string stands alone, as a docstring does, or is the path in an import statement."""
    start = content.start_byte
    if not (source.endswith((b'"""', b"'''"), 0, start) or _BEFORE_MODULE.search(source, max(start - 9, 0), start)):
        return False  # Finding a node's parent is slow.
    string = content.parent
    around = string and string.parent
    return around is not None and around.type in _AROUND_INERT_STRING


def _line_start(source: bytes, position: int) -> int:
    """Return where the line starts, or some way back in a very long one."""
    earliest = max(position - _LONGEST_IMPORT, 0)
    return max(source.rfind(b"\n", earliest, position) + 1, earliest)


def _local_regions(facts: Facts) -> Iterator[tuple[int, Container[str]]]:
    """Yield the end of each stretch of the file in turn, with the local names of the definitions around it."""
    by_owner: defaultdict[int, set[str]] = defaultdict(set)
    for scope in facts.scopes:
        if scope.local_root != NONE and scope.names:
            by_owner[scope.owner].update(name.lstrip("$") for name in scope.names)
    for index, definition in enumerate(facts.definitions):
        if definition.parameters or definition.type_parameters:
            by_owner[index].update(definition.type_parameters, (p.name.lstrip("$") for p in definition.parameters))
    around = [(1 << 62, by_owner.pop(NONE, set()))]
    definitions = facts.definitions
    for start, _, index in sorted((definitions[index].start, -definitions[index].end, index) for index in by_owner):
        while around[-1][0] <= start:
            yield around.pop()
        yield start, around[-1][1]
        outer = around[-1][1]
        # Copying the names of a huge function into each one inside it would cost quadratic time.
        around.append(
            (definitions[index].end, by_owner[index] | outer if len(outer) < _MOST_INHERITED else by_owner[index])
        )
    yield from reversed(around)


def _in_errors(facts: Facts) -> Iterator[tuple[int, Doubt, str]]:
    """Yield the functions that are defined on a line with a syntax error. Such a one may be a misread call."""
    lines = {line for first, last in facts.error_lines for line in range(first, last + 1)}
    functions = (definition for definition in facts.definitions if lines and definition.kind in CALLABLE_KINDS)
    return ((function.line, Doubt.UNREAD, function.name) for function in functions if function.line in lines)


def _module_words(facts: Facts) -> set[str]:
    """Return the words in the names of the modules that a file imports."""
    modules = {site.target.module for site in facts.sites if type(site.target) is Imported and site.kind is IMPORTS}
    return set(re.findall(r"\w+", " ".join(modules)))


@cache
def _keywords(language: Language) -> frozenset[bytes]:
    known = grammar(language.grammar)
    unnamed = (kind for kind in range(known.node_kind_count) if not known.node_kind_is_named(kind))
    words = [known.node_kind_for_id(kind) or "" for kind in unnamed if known.node_kind_is_visible(kind)]
    return frozenset(word.encode() for word in (*words, *conventions_of(language.name).keywords.split()))


@cache
def _next_word(language: Language) -> re.Pattern[bytes]:
    """Return the pattern that passes over explained words, numbers and keywords, and captures the next other word."""
    by_initial: defaultdict[bytes, list[bytes]] = defaultdict(list)
    for keyword in sorted(_keywords(language)):
        if keyword and b" " not in keyword.translate(ONLY_WORDS):
            by_initial[keyword[:1]].append(keyword[1:])
    keywords = b"|".join(b"%b(?:%b)" % (initial, b"|".join(tails)) for initial, tails in by_initial.items())
    passed = rb"[\d\x01][^ \x02]*+|(?<= )(?:%b)(?![^ \x02])" % keywords
    return regex(rb"[^ \x02]*+[ \x02]*+(?:(?:%b)[ \x02]*+)*+([^ \x02]*+)" % passed)


@cache
def _compiled(pattern: str) -> re.Pattern[bytes]:
    return regex(pattern.encode())
