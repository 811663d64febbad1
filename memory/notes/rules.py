"""Rules, and the drafts of rules that are taken from a user's corrections. A draft counts once it is voted up."""

from __future__ import annotations

from collections.abc import Collection

from msgspec.structs import replace

from ...core import limits
from .. import transcripts
from ..access.caller import OWNER
from ..db.database import EACH, Database, listed
from ..recall import runs
from . import notes, writing
from .notes import Actor, Kind, Note, Origin
from .writing import Draft

DRAFT_TAG = "draft"
_DRAFT_CONFIDENCE = 0.3


def unanchored(database: Database, namespaces: Collection[int]) -> list[Note]:
    """Return the rules in these namespaces that have no anchor, or only folders, newest first."""
    on_folder = "EXISTS (SELECT 1 FROM anchor_paths WHERE anchor = anchors.id AND path LIKE '%/')"
    anchored = f"EXISTS (SELECT 1 FROM anchors WHERE note = notes.id AND detached_at IS NULL AND NOT {on_folder})"
    return _rules(database, f"namespace IN {EACH} AND NOT {anchored}", namespaces)


def among(database: Database, public_ids: Collection[str]) -> list[Note]:
    """Return the readable rules that have one of these ids, newest first."""
    return _rules(database, f"public_id IN {EACH} AND {database.caller.readable('+namespace')}", public_ids)


def awaits_vote(database: Database, note: Note) -> bool:
    if note.kind != Kind.RULE or DRAFT_TAG not in note.tags:
        return False
    up, down = runs.tally(database, note.id)
    return up <= down


def save_draft(database: Database, text: str, shared: str, repository: int | None, actor: Actor) -> Note | None:
    """Save a draft rule in the caller's private namespace. Return None if a note there or in `shared` says the same."""
    draft = Draft(
        text=text,
        namespace=transcripts.private_namespace(database),
        kind=Kind.RULE,
        tags=(DRAFT_TAG,),
        confidence=_DRAFT_CONFIDENCE,
        origin=Origin.DERIVED,
        repository=repository,
        is_excerpt=True,
    )
    # A token that may tell the whole team may also leave a draft for its own maker.
    if draft.namespace not in database.caller.writes:
        database.caller.require_write(shared)
    with database.write():
        cleaned, _ = writing.cleaned(database, draft)
        # Saving would give the tag to a rule that is in force.
        for namespace in (draft.namespace, *([shared] if shared in database.caller.reads else [])):
            if writing.find_duplicate(database, replace(cleaned, namespace=namespace), (), ()):
                return None
        return writing.save(database.seen_by(OWNER), draft, actor).note


def _rules(database: Database, condition: str, values: Collection[int | str]) -> list[Note]:
    query = f"SELECT id FROM notes WHERE kind = 'rule' AND {condition} AND {notes.holding('notes')} ORDER BY id DESC"
    return notes.in_order(database, database.column(f"{query} LIMIT {limits.HOOK_RULES}", listed(values)))
