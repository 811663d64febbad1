"""A repository to index, and the files that one of its commits offers."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ..core.code import SkipReason
from ..core.errors import InvalidInput
from .cache import FactsCache
from .git.objects import Entry, GitObjects
from .linking.layout import Layout
from .selection import SETTINGS_FILE, Selection
from .text import clean_source
from .version import indexer_version

# Facts are collected when the cache holds this many times what the newest commit needs.
_FACTS_GROWTH = 3


@dataclass(frozen=True)
class Source:
    objects: GitObjects
    cache: Path
    """The file that holds this repository's facts."""
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()

    def text(self, blob: str) -> str:
        return (clean_source(self.objects.blob(blob) or b"") or b"").decode()


@dataclass(frozen=True)
class CommitFiles:
    entries: dict[str, Entry]
    selection: Selection
    refused: dict[str, SkipReason]
    layout: Layout
    """The entries that were not refused."""
    settings_problem: str


def collect_facts(source: Source, commits: Sequence[str]) -> None:
    """Once the cache has grown, drops the facts that none of the commits needs. The newest comes first."""
    if commits:
        with closing(FactsCache.prepare(source.cache, indexer_version())) as cache:
            if len(cache.keys()) > _FACTS_GROWTH * len(source.objects.tree(commits[0])):
                cache.keep_only({entry.blob for one in commits for entry in source.objects.tree(one).values()})


@lru_cache(maxsize=2)
def commit_files(source: Source, commit: str) -> CommitFiles:
    entries = source.objects.tree(commit)
    settings = entries.get(SETTINGS_FILE)
    problem = ""
    try:
        text = source.text(settings.blob) if settings and settings.is_file else ""
        selection = Selection.read(text, source.include, source.exclude)
    except InvalidInput as error:
        # One bad file never fails an index, and this one is no exception.
        selection, problem = Selection.read("", source.include, source.exclude), f"Not used. {error}"
    refused = {path: reason for path, entry in entries.items() if (reason := selection.refusal(path, entry))}
    layout = Layout({path: entry.blob for path, entry in entries.items() if path not in refused})
    return CommitFiles(entries, selection, refused, layout, problem)
