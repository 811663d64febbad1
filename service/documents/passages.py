"""The paragraphs of a repository's documents as answers show them: those that speak of symbols, with their state."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple, TypedDict

from msgspec import Meta, Struct
from msgspec.structs import replace

from ...anchors.documents.model import Document, DocumentMention, Drift, DriftKind, MentionKind, Passage
from ...core import limits
from ...core.code import Symbol
from ...graph.queries.symbols import dotted
from ...graph.store.view import GraphView
from ...indexer.git.objects import changed_paths
from ...memory.masking import masking
from ..code.resolving import Revision
from ..home import Home
from ..quoting import count, quoted
from .meanings import SymbolMatcher, last_name

if TYPE_CHECKING:
    from .reports import Checked

STILL_READING = "The repository's documents are still being read, and are left out."

_SHALLOW = "This clone is shallow, so a fresh paragraph may name code that went before its first commit."
_EXCERPT_CHARS = 160
_PARAGRAPHS_AS_TEXT = 5
_FINDINGS_AS_TEXT = 2
_NAME_BYTES = 120
_GRAVEST_FIRST = list(DriftKind)

ParagraphState = Literal["gone", "renamed", "contradicted", "affected", "fresh", "pending", "unchecked"]
_Mentioned = tuple[str, Passage, DocumentMention]


class Paragraph(Struct, kw_only=True):
    """A paragraph, heading, list item, table row or example in one of the repository's documents."""

    path: str
    line: int
    end_line: int
    text: Annotated[str, Meta(description="On one line, and cut short if it is long.")]
    state: Annotated[
        ParagraphState,
        Meta(description="Its gravest finding, `fresh`, `pending` until checked, or `unchecked` if it names no code."),
    ]
    findings: list[Drift]

    def as_text(self) -> str:
        lines = f"{self.line}-{self.end_line}" if self.end_line > self.line else self.line
        reasons = "".join(f" ({_described(finding)})" for finding in self.findings[:_FINDINGS_AS_TEXT])
        return f"{_shown_path(self.path)}:{lines} {self.state}: {quoted(self.text)}{reasons}"


class DocumentFields(TypedDict):
    """The fields of an answer that lists the paragraphs on symbols."""

    documents: list[Paragraph]
    more_documents: int
    notices: list[str]


class Located(NamedTuple):
    """A passage, and the line and the column of what it was found by."""

    path: str
    passage: Passage
    line: int
    column: int = 0


@dataclass(eq=False)
class PassageIndex:
    """The documents of a commit and their mentions by name. Commits with the same documents share one."""

    commit: str
    documents: Mapping[str, Document]
    mentions: Mapping[str, list[_Mentioned]]


def paragraphs_on(
    home: Home, revision: Revision, symbols: Iterable[tuple[GraphView, Symbol]], *, everything: bool
) -> DocumentFields:
    """List the paragraphs that speak of any of the symbols, each of which is in the graph beside it."""
    from ...anchors.documents.records import is_instructions
    from .reports import Checked

    checked = Checked(home, revision.repository, revision.commit, revision.head)
    if (index := passage_index(checked)) is None:
        return DocumentFields(documents=[], more_documents=0, notices=[STILL_READING])
    findings = findings_by_path(checked) if index.mentions else None
    renamed = _by_name(_as_renamed(index.documents, findings or {}))
    found: dict[tuple[str, int], Located] = {}
    for graph, symbol in symbols:
        matcher = SymbolMatcher(graph, symbol, revision.repository.name)
        for path, passage, mention in (*index.mentions.get(matcher.name, ()), *renamed.get(matcher.name, ())):
            if (path, passage.line) not in found and matcher.is_meant(path, passage, mention):
                found[path, passage.line] = Located(path, passage, mention.line, mention.column)
    instructions = set(filter(is_instructions, {path for path, _ in found}))

    def order(place: Located) -> tuple[object, ...]:
        gravest = min(map(_gravity, _findings_in(place, findings)), default=len(_GRAVEST_FIRST))
        return gravest, place.path not in instructions, place.path.count("/"), place.path, place.line

    listed = sorted(found.values(), key=order)[: None if everything else limits.LISTED_PARAGRAPHS]
    documents = [paragraph_of(home, place, findings, _EXCERPT_CHARS) for place in listed]
    return DocumentFields(
        documents=documents, more_documents=len(found) - len(listed), notices=caveats(checked, documents)
    )


def passage_index(checked: Checked) -> PassageIndex | None:
    """Return the index of the commit's documents, or None if they take long to read."""
    lookups, repository = checked.home.documents.passages, checked.repository.id
    lookup = lookups.start(repository, checked.commit, lambda: _index_after(lookups.latest(repository), checked))
    return lookup.result_within(limits.DOCUMENT_READING_SECONDS)


def findings_by_path(checked: Checked) -> Mapping[str, list[Drift]] | None:
    """Return the commit's findings, or None if its report takes long. The report then goes on in the background."""
    from .reports import report_on

    def grouped() -> dict[str, list[Drift]]:
        found = defaultdict(list)
        for finding in report_on(checked).findings:
            found[finding.path].append(finding)
        return found

    # Deepening a shallow clone changes what can be found.
    key = (checked.commit, checked.shallow_ends)
    lookup = checked.home.documents.reports.start(checked.repository.id, key, grouped)
    return lookup.result_within(limits.DOCUMENT_STATE_SECONDS)


def paragraph_of(home: Home, place: Located, findings: Mapping[str, list[Drift]] | None, longest: int) -> Paragraph:
    """Return a passage with its state, and at most `longest` characters of its text."""
    passage, own = place.passage, sorted(_findings_in(place, findings), key=_gravity)
    state: ParagraphState = "unchecked" if not passage.mentions else "pending" if findings is None else "fresh"
    return Paragraph(
        path=place.path,
        line=passage.line,
        end_line=passage.end_line,
        text=_excerpt(home, place, longest),
        state=own[0].kind.value if own else state,
        findings=own,
    )


def caveats(checked: Checked, paragraphs: Sequence[Paragraph]) -> list[str]:
    """Return the reasons to doubt that the fresh paragraphs are."""
    return [_SHALLOW] if any(paragraph.state == "fresh" for paragraph in paragraphs) and checked.shallow_ends else []


def paragraph_lines(paragraphs: Sequence[Paragraph], more: int = 0) -> list[str]:
    """Return the first paragraphs as text for an agent, and a count of the rest."""
    lines = [paragraph.as_text() for paragraph in paragraphs[:_PARAGRAPHS_AS_TEXT]]
    rest = len(paragraphs) - len(lines) + more
    return ["Documents:", *lines, *([f"{count(rest, 'more paragraph')}."] if rest else [])] if lines else []


def finding_line(finding: Drift) -> str:
    """Return a finding with its place, as text for an agent."""
    return f"{_shown_path(finding.path)}:{finding.line}: {_described(finding)}"


def _described(finding: Drift) -> str:
    """Say what is wrong with a mention. All that comes from the document or the code is quoted."""
    names = quoted(finding.names, _NAME_BYTES)
    if finding.kind is DriftKind.RENAMED and finding.now:
        return f"{names} is now {quoted(finding.now, _NAME_BYTES)}"
    has_reason = finding.reason and finding.kind is not DriftKind.GONE
    return f"{names} is {finding.kind}" + (f": {quoted(finding.reason, _NAME_BYTES)}" if has_reason else "")


def _shown_path(path: str) -> str:
    """Return a path that cannot pass for the text around it."""
    shown = quoted(path, 2 * _NAME_BYTES)
    return path if shown[1:-1] == path and " " not in path else shown


def _index_after(earlier: PassageIndex | None, checked: Checked) -> PassageIndex:
    """Index the commit's documents, unless they are those of the `earlier` index."""
    from ...anchors.documents.reading import is_document
    from .checking import documents_in

    mirror = checked.home.mirror(checked.repository)
    if earlier and mirror.holds(earlier.commit):
        changed = changed_paths(mirror.objects, earlier.commit, checked.commit)
        if not any(is_document(path) or path.endswith((".anchorline.toml", ".gitattributes")) for path in changed):
            return earlier
    documents = documents_in(checked)
    passages = ((path, passage) for path, document in documents.items() for passage in document.passages)
    mentions = ((path, passage, mention) for path, passage in passages for mention in passage.mentions)
    return PassageIndex(checked.commit, documents, _by_name(mentions))


def _by_name(mentions: Iterable[_Mentioned]) -> dict[str, list[_Mentioned]]:
    found = defaultdict(list)
    for path, passage, mention in mentions:
        found[last_name(mention)].append((path, passage, mention))
    return found


def _as_renamed(documents: Mapping[str, Document], findings: Mapping[str, list[Drift]]) -> Iterator[_Mentioned]:
    """Yield the mentions of renamed code as they would read once fixed, since they speak of it still."""
    for path in filter(documents.__contains__, findings):
        now = {(found.line, found.column): found.now for found in findings[path] if found.kind is DriftKind.RENAMED}
        for passage in documents[path].passages:
            for mention in passage.mentions:
                if name := now.get((mention.line, mention.column)):
                    is_symbol = mention.kind in (MentionKind.NAME, MentionKind.IMPORT)
                    yield path, passage, replace(mention, target=dotted(name) if is_symbol else name)


def _findings_in(place: Located, findings: Mapping[str, list[Drift]] | None) -> list[Drift]:
    first, last = place.passage.line, place.passage.end_line
    return [finding for finding in (findings or {}).get(place.path, ()) if first <= finding.line <= last]


def _gravity(finding: Drift) -> int:
    return _GRAVEST_FIRST.index(finding.kind)


def _excerpt(home: Home, place: Located, longest: int) -> str:
    """Return the passage on one line with its secrets masked, cut to the part around what it was found by."""
    lines, row = place.passage.text.split("\n"), place.line - place.passage.line
    before = " ".join(" ".join([*lines[:row], "".join(lines[row : row + 1])[: place.column]]).split())
    text = " ".join(masking.mask(home.database, place.passage.text).split())
    start = max(min(len(before) - longest // 3, len(text) - longest), 0)
    return ("…" if start else "") + text[start : start + longest] + ("…" if text[start + longest :] else "")
