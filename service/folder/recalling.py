"""Recall in a folder: the notes of every namespace, and the paragraphs of each checkout's documents."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from ...core import limits
from ...core.errors import AnchorlineError
from ..context import RequestContext
from ..notes.note_context import NoteContext
from ..quoting import BYTES_PER_TOKEN, size_of
from .asking import Asker, in_turn
from .paths import from_folder

if TYPE_CHECKING:
    from ..documents.passages import Paragraph
    from ..recall.recall import Recalled, RecallRequest


def recall(asker: Asker, request: RecallRequest) -> Recalled:
    from ..recall.recall import documents_for  # Slow to load.

    answer: Recalled = asker.outside()
    wanted = min(request.limit or limits.RECALLED_PARAGRAPHS, limits.RECALLED_PARAGRAPHS)

    def documents(context: RequestContext, own: RecallRequest) -> tuple[list[Paragraph], list[str]]:
        return from_folder(context, documents_for(NoteContext(context, own), own, wanted, answer.tokens))

    found = {}
    with suppress(AnchorlineError):  # The notes are an answer even if no checkout can be read.
        found = asker.gather(asker.folder.usable, lambda member: asker.call(member, documents))
    for paragraph in in_turn(paragraphs for paragraphs, _ in found.values())[:wanted]:
        tokens = answer.tokens + size_of(paragraph.as_text()) // BYTES_PER_TOKEN + 1
        if not request.budget or tokens <= request.budget:
            answer.documents.append(paragraph)
            answer.tokens = tokens
    answer.notices += [f"In {member.path}: {notice}" for member, (_, notices) in found.items() for notice in notices]
    return answer
