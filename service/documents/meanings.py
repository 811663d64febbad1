"""Whether a mention in a document can mean a given symbol.

Unlike `referents.py`, which has only the definitions of any commit, it asks a graph, which knows inherited members.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator

from ...anchors.documents.model import DocumentMention, MentionKind, Passage
from ...core.caching import cached_property
from ...core.code import FileRole, Symbol, SymbolKind
from ...graph.queries.symbols import all_forms, dotted, symbols_named
from ...graph.store.view import GraphView
from .referents import is_at, is_compound, loose, own_name

_PATH_KINDS = (MentionKind.PATH, MentionKind.LINK)
_WORD = re.compile(r"\w+")
_MOST_NAMESAKES = 3


def last_name(mention: DocumentMention) -> str:
    """Return the name that the symbol or the file must have, or nothing if the mention can mean neither."""
    if mention.kind in _PATH_KINDS:
        return posixpath.basename(mention.target)
    return "" if mention.kind is MentionKind.SCRIPT else own_name(mention)


class SymbolMatcher:
    """The test of one symbol against the mentions that end in its name."""

    def __init__(self, graph: GraphView, symbol: Symbol, project: str) -> None:
        self.name = posixpath.basename(symbol.path) if symbol.kind is SymbolKind.FILE else symbol.name
        self._graph, self._symbol, self._project = graph, symbol, project
        self._is_compound = is_compound(self.name)
        self._owners = dotted(symbol.qualified).split(".")[:-1]
        self._resolved: dict[str, list[Symbol]] = {}

    def is_meant(self, path: str, passage: Passage, mention: DocumentMention) -> bool:
        """Tell whether a mention in the document at `path` speaks of the symbol."""
        if self._symbol.kind is SymbolKind.FILE:
            return mention.kind in _PATH_KINDS and self._is_own_path(path, mention.target)
        if mention.kind in _PATH_KINDS:
            return False
        if mention.kind is MentionKind.IMPORT:
            return self._is_imported(mention)
        is_placed = bool(mention.within) and any(is_at(form.path, mention.within) for form in self._forms)
        if "." in mention.target:
            return self._is_qualified(mention.target, is_placed)
        if is_placed and not any(rival in self._paths for rival, _ in self._rivals):
            return True
        if mention.within and any(is_at(rival, mention.within) for rival, _ in self._rivals) and not is_placed:
            return False
        return self._is_bare(passage, mention)

    def _is_own_path(self, document: str, written: str) -> bool:
        nearby = posixpath.normpath(posixpath.join(posixpath.dirname(document), written))
        if exact := next(filter(self._graph.file, (nearby, posixpath.normpath(written).lstrip("/"))), None):
            return exact == self._symbol.path
        return [path for path in self._files_so_named if is_at(path, written)] == [self._symbol.path]

    def _is_imported(self, mention: DocumentMention) -> bool:
        module = _WORD.findall(mention.within)
        if found := self._resolve(".".join([*module, mention.target])) if module else []:
            return self._is_among(found)
        # A package hands out names that are defined deeper inside it.
        return bool(module) and not self._is_member and self._holds(module) and not self._rivals

    def _is_qualified(self, target: str, is_placed: bool) -> bool:
        if found := self._resolve(target):
            return self._is_among(found) and (is_placed or len(found) <= _MOST_NAMESAKES) and not self._is_hidden(found)
        *outer, receiver, _ = target.split(".")
        if not self._is_member:
            return self._holds([*outer, receiver]) and not self._rivals
        if receiver == self._owners[-1]:
            return self._holds(outer)
        # An instance is often called after its class. Any other leaves only the member's name to go by.
        is_instance = receiver[:1].islower()
        if is_instance and loose(receiver) == loose(self._owners[-1]):
            return self._is_compound or not outer
        return is_instance and self._is_compound and not outer and not self._rivals

    def _is_bare(self, passage: Passage, mention: DocumentMention) -> bool:
        if not (mention.is_code or mention.is_called or self._is_compound):
            return False
        # The nearest words that name the class of any namesake decide between them.
        others = {owner for _, owner in self._rivals if owner}
        for words in self._words_around(passage):
            if self._is_member and self._owners[-1] in words:
                return True
            if others & words:
                return False
        if self._is_aside(self._symbol.path) and (self._rivals or not self._is_compound):
            return False
        if self._is_compound:
            # A function is called by its bare name, so it comes before a member.
            is_outranked = self._is_member and any(not owner for _, owner in self._rivals)
            return len(self._rivals) < _MOST_NAMESAKES and not is_outranked
        return not self._rivals and self._symbol.kind is not SymbolKind.FIELD

    def _words_around(self, passage: Passage) -> Iterator[set[str]]:
        """Yield the words of the passage, then of each text above it. In prose, the project's name means no class."""
        yield {part for mention in passage.mentions if mention.is_code for part in mention.target.split(".")}
        project = loose(self._project.rpartition("/")[2])
        for text in (passage.text, passage.lead_in, *reversed(passage.headings)):
            yield {word for word in _WORD.findall(text) if loose(word) != project}

    def _resolve(self, spelling: str) -> list[Symbol]:
        if spelling not in self._resolved:
            self._resolved[spelling] = symbols_named(self._graph, spelling)
        return self._resolved[spelling]

    def _is_among(self, found: list[Symbol]) -> bool:
        return any(form.id == other.id for form in self._forms for other in found)

    def _is_hidden(self, found: list[Symbol]) -> bool:
        """Tell whether the symbol is a test's or a vendored copy of one that the project itself defines."""
        return self._is_aside(self._symbol.path) and not all(self._is_aside(other.path) for other in found)

    def _is_aside(self, path: str) -> bool:
        file = self._graph.file(path)
        return file is not None and file.role in (FileRole.TEST, FileRole.VENDORED)

    def _holds(self, modules: list[str]) -> bool:
        """Tell whether each of the modules is named after the project, or after something around the symbol."""
        around = _WORD.findall(" ".join([self._project, posixpath.splitext(self._symbol.path)[0], *self._owners]))
        return set(modules) <= set(around) and not self._is_aside(self._symbol.path)

    @cached_property
    def _is_member(self) -> bool:
        parent = self._graph.symbol(self._symbol.parent) if self._symbol.parent else None
        return bool(self._owners) and (parent is None or parent.kind is not SymbolKind.NAMESPACE or self._is_method)

    @property
    def _is_method(self) -> bool:
        return self._symbol.kind in (SymbolKind.METHOD, SymbolKind.CONSTRUCTOR)

    @cached_property
    def _forms(self) -> list[Symbol]:
        return all_forms(self._graph, self._symbol)

    @cached_property
    def _paths(self) -> set[str]:
        return {form.path for form in self._forms}

    @cached_property
    def _files_so_named(self) -> list[str]:
        return [path for path in self._graph.files if is_at(path, self.name)]

    @cached_property
    def _rivals(self) -> set[tuple[str, str]]:
        """The path and the owner's name of the project's other symbols of this name, but for its constructors."""
        own, found = dotted(self._symbol.qualified), set()

        def note(path: str, qualified: str) -> bool:
            owner = dotted(qualified).rpartition(".")[0]
            if not (owner == own or (dotted(qualified) == own and path in self._paths) or self._is_aside(path)):
                found.add((path, owner.rpartition(".")[2]))
            return False  # Refusing every match spares loading its symbol.

        self._graph.named(self.name, note)
        return found
