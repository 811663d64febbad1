"""Recall of the paragraphs in a repository's own documents. They are ranked by words, as notes are."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...anchors.documents.model import Document, Passage
from ...core import limits
from ...memory.recall.index import Postings
from ...memory.recall.ranking import WordMatches
from ...memory.recall.terms import QueryWord, terms_of
from ..documents.passages import Located, Paragraph, PassageIndex, findings_by_path, paragraph_of, passage_index
from ..documents.reports import Checked

_SHOWN_CHARS = 600
# What a word counts for in the paragraph itself, and in its headings and what introduces it.
_WEIGHTS = np.array([1, 0.5])
# The share that a paragraph must hold of the question, and of those of its words that any paragraph holds. The two
# differ most in small repositories, whose documents lack many a common word.
_LEAST_COVERAGE, _LEAST_OF_KNOWN = 0.3, 0.6
# How much of the best paragraph's score another must reach.
_LEAST_OF_BEST = 0.7


class _PassageWords:
    """The terms of all passages but headings. Each has two rows: its own text, and the text that it stands under."""

    def __init__(self, index: PassageIndex, earlier: _PassageWords | None) -> None:
        self._read: dict[str, tuple[Document, list[Passage], list[bytes]]] = {}
        for path, document in index.documents.items():
            known = earlier._read.get(path) if earlier else None
            self._read[path] = known if known and known[0] == document else (document, *_terms_in(document))
        self.passages = [(path, passage) for path, (_, passages, _) in self._read.items() for passage in passages]
        rows = [row for _, _, rows in self._read.values() for row in rows]
        lengths = np.array([len(row) // 8 for row in rows], np.int64)
        self.length, self.terms = lengths.astype(np.float32), Postings()
        self.terms.add(np.frombuffer(b"".join(rows), np.uint64), np.repeat(np.arange(len(rows)), lengths))

    def best(self, words: Sequence[QueryWord], wanted: int) -> list[Located]:
        """Return the passages that hold most of the question, best first, and each text only once."""
        matches = WordMatches(self, np.ones(len(self.length), bool), words)
        rows = np.unique(matches.every_score()[0] // 2)[:, None] * 2 + np.arange(2)
        # A question about a name that no document has is not made easier by that.
        known = 1 if matches.unknown_names else matches.coverage(rows.reshape(1, -1))[0]
        rows = rows[matches.coverage(rows) >= max(_LEAST_COVERAGE, _LEAST_OF_KNOWN * known)]
        scores = matches.scores(rows, np.broadcast_to(_WEIGHTS, rows.shape))
        found: dict[str, Located] = {}
        for slot in np.argsort(-scores, kind="stable").tolist():
            if len(found) == wanted or scores[slot] < _LEAST_OF_BEST * scores.max():
                break
            path, passage = self.passages[rows[slot, 0] // 2]
            found.setdefault(passage.text, Located(path, passage, *_first_match(passage, words)))
        return list(found.values())


def paragraphs_about(checked: Checked, words: Sequence[QueryWord], wanted: int) -> list[Paragraph] | None:
    """Return the paragraphs that answer a question, with their state, or None if the documents take long to read."""
    if (index := passage_index(checked)) is None:
        return None
    lookups, repository = checked.home.documents.words, checked.repository.id
    lookup = lookups.start(repository, index.commit, lambda: _PassageWords(index, lookups.latest(repository)))
    if (passage_words := lookup.result_within(limits.DOCUMENT_READING_SECONDS)) is None:
        return None
    found = passage_words.best(words, wanted)
    findings = findings_by_path(checked) if any(place.passage.mentions for place in found) else None
    return [paragraph_of(checked.home, place, findings, _SHOWN_CHARS) for place in found]


def _terms_in(document: Document) -> tuple[list[Passage], list[bytes]]:
    """Return the document's passages without its headings, and the terms of both rows of each."""
    passages = [passage for passage in document.passages if not _is_heading(passage)]
    above = ["\n".join([*passage.headings[-2:], passage.lead_in[-_SHOWN_CHARS:]]) for passage in passages]
    terms = {text: terms_of(text) for text in set(above)}
    return passages, [
        row for own, text in zip(passages, above, strict=True) for row in (terms_of(own.text), terms[text])
    ]


def _is_heading(passage: Passage) -> bool:
    last = passage.text.rstrip().rpartition("\n")[2].strip()
    is_underlined = passage.end_line > passage.line and len(set(last)) == 1 and not last.isalnum()
    return not passage.is_example and (passage.text.lstrip().startswith("#") or is_underlined)


def _first_match(passage: Passage, words: Sequence[QueryWord]) -> tuple[int, int]:
    """Return the line that holds the most words of the question, and the column of the first of them."""
    lines = passage.text.lower().split("\n")
    columns = [[line.find(word.text) for word in words if word.text in line] for line in lines]
    row = max(range(len(lines)), key=lambda number: len(columns[number]))
    return passage.line + row, min(columns[row], default=0)
