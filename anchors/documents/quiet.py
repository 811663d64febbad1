"""Which documents, and which of their sentences, need not be true of today's code."""

from __future__ import annotations

import re

from .model import Document, DocumentMention, Passage

_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:AGENTS?|CLAUDE|GEMINI|QWEN|WARP)(?:\.\w+)?\.md|SKILL\.md|copilot-instructions\.md"
    r"|[^/]+\.(?:mdc|instructions\.md)|\.(?:cursor|windsurf|cline)rules)$"
    r"|(?:^|/)\.(?:agents?|claude|codex|cursor|gemini|github|kiro|opencode|roo|windsurf)/"
    r"(?:rules|skills|commands|agents|prompts|steering)/"
)
_RECORD = re.compile(
    r"(?:^|[/._-])(?:change-?logs?|changes|history|news|release[-_]?notes|whats[-_]?new|migrating|upgrading"
    r"|blog|posts|plans?|specs|proposals?|rfcs?|reports|archived?|versioned_docs|\d{4}-\d\d-\d\d)(?:$|[/._-])"
    r"|(?:^|/)(?:fixtures?|testdata|templates?)/",
    re.I,
)
_STATUS = re.compile(r"^\W*status\W+(?:superseded|deprecated|rejected|proposed|draft|obsolete)", re.I | re.M)
_PAST = re.compile(r"\b(?:removed|deleted|renamed|replaced|no longer|formerly|previously|used to be)\b", re.I)


def is_instructions(path: str) -> bool:
    """Tell whether coding agents load a file as their instructions."""
    return bool(_INSTRUCTIONS.search(path))


def is_record(path: str) -> bool:
    """Tell by its path whether a document records the past or a plan, or is not about this project."""
    return not is_instructions(path) and bool(_RECORD.search(path))


def reads_as_record(document: Document) -> bool:
    """Tell by its opening whether a document records the past or a plan."""
    opening = (document.front_matter, *(passage.text for passage in document.passages[:4]))
    return any(map(_STATUS.search, opening))


def is_excused(passage: Passage, mention: DocumentMention) -> bool:
    """Tell whether the words around a mention show that it need not exist."""
    return any(map(_PAST.search, (passage.text, passage.lead_in, *passage.headings)))
