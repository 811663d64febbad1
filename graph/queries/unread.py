"""The source files that are not indexed, and so may use a symbol without leaving a gap."""

from __future__ import annotations

import re
from collections.abc import Collection

from ...core.code import MAY_BE_SEARCHED, WORDS_ARE_KNOWN, Doubt, SkipReason, Symbol
from ...indexer.extraction.strings import names_in_text
from ...indexer.git.objects import GitObjects
from ...indexer.languages import language_of
from ...indexer.text import clean_source
from ..store.view import FileInfo, GraphView
from .uses import family_of, family_of_language

_UNREAD = frozenset(SkipReason) - {SkipReason.SYMLINK, SkipReason.SUBMODULE}
_MOST_SEARCHED = 500


def unread_files(view: GraphView, objects: GitObjects, symbols: Collection[Symbol]) -> list[FileInfo]:
    """Return the unread files in the symbols' languages, less those that surely lack the symbols' names."""
    families = frozenset(family_of(view, symbol.path) for symbol in symbols) - {""}
    files = view.answers.get(("unread", families), lambda _: _unread(view, families)) if families else []
    if not files:
        return []
    words = dict(view.answers.get(("unread words", families), lambda _: _words(view, objects, files)))
    names = {name for symbol in symbols for name in _spellings(symbol)}
    return [file for file in files if file.path not in words or "" in names or not names.isdisjoint(words[file.path])]


def _unread(view: GraphView, families: Collection[str]) -> list[FileInfo]:
    known_words = view.doubting([(Doubt.TEXT, WORDS_ARE_KNOWN)])
    files = (file for file in view.problem_files if file.skipped in _UNREAD and file.path not in known_words)
    return [file for file in files if (known := language_of(file.path)) and family_of_language(known.name) in families]


def _words(view: GraphView, objects: GitObjects, files: Collection[FileInfo]) -> list[tuple[str, set[str]]]:
    """Pair the files that only the repository's own settings exclude with their words, unless there are too many."""
    allowed = view.doubting([(Doubt.TEXT, MAY_BE_SEARCHED)])
    files = [file for file in files if file.path in allowed]
    if len(files) > _MOST_SEARCHED:
        return []
    contents = (content for _, content in objects.blobs(file.blob for file in files))
    sources = (None if content is None else clean_source(content) for content in contents)
    return [
        (file.path, {word.lower() for word in names_in_text(source)})
        for file, source in zip(files, sources, strict=True)
        if source is not None
    ]


def _spellings(symbol: Symbol) -> set[str]:
    """Return the words by which a file may reach a symbol, or "" if it needs none, as for an operator or a file.

    Those of a member include its type's name, because a file may construct or extend that type.
    """
    words = re.findall(r"\w+", symbol.qualified.lower())
    is_named = symbol.id != symbol.path and re.fullmatch(r"\w+", symbol.name) and "operator" not in symbol.name
    return set(words[-2:]) if is_named else {""}
