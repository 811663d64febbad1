"""Which notes a diff makes stale."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from ...memory.anchors import vouches
from ...memory.anchors.positions import urgency
from ...memory.notes import notes
from ..context import RequestContext, Where, text_field
from ..notes.records import AnchorView
from ..notes.views import add_evidence, anchor_views
from ..repositories.twins import require_no_missed_notes, twins_of_commit
from .ranges import Effect, effect_on_notes, touched_paths
from .review import branch_of


class CheckRequest(Where, kw_only=True):
    base: Annotated[str, text_field("Compare with the merge base of this revision. By default, with HEAD.")] = ""
    staged: Annotated[bool, Meta(description="Take what is staged, in place of the working tree.")] = False


class Finding(Struct):
    id: str
    text: str
    namespace: str
    author: str
    path: str
    line: Annotated[int, Meta(description="Where the code is, or where it was last seen.")]
    anchor: AnchorView


class CheckAnswer(Struct):
    base: Annotated[str, Meta(description="The commit that was compared with.")]
    head: str
    stale: Annotated[list[Finding], Meta(description="One for each anchor, the most urgent first.")]
    moved: Annotated[int, Meta(description="How many notes followed a rename or a move, and need no review.")]
    twins: Annotated[list[str], Meta(description="Repositories with the same history, whose notes were not checked.")]


def check(context: RequestContext, request: CheckRequest) -> CheckAnswer:
    """The notes that uncommitted edits, or the commits since a base, make stale. Those stale before are left out."""
    place = context.place(request)
    head = place.head if request.committed else place.staged() if request.staged else place.working()
    base = place.commit(request.base) if request.base else place.head
    scope = replace(branch_of(context.home, place), draft="" if head == place.head else head)
    effect = effect_on_notes(context.home, scope, base, head)
    moved = notes.select(context.database, notes.Filter(), vouches.notes_of(context.database, effect.moved).values())
    stale = findings(context, effect)
    twins = twins_of_commit(context.home, context.database, place.repository, place.head)
    if twins and not stale:
        paths = touched_paths(place.objects, effect.base, head)
        require_no_missed_notes(context.database, place.repository, twins, paths)
    names = [twin.name for twin in twins if twin.name in context.caller.repositories]
    return CheckAnswer(effect.base, place.head, stale, len(moved), names)


def findings(context: RequestContext, effect: Effect) -> list[Finding]:
    note_of = vouches.notes_of(context.database, effect.stale)
    held = notes.get(context.database, note_of.values())
    stale = {anchor: effect.stale[anchor] for anchor, note in note_of.items() if held[note].holds}
    views = anchor_views(context, effect.standing, stale)
    add_evidence(effect.standing, stale, views)
    result = []
    for anchor in sorted(stale, key=lambda anchor: (urgency(stale[anchor]), anchor)):
        note, place = held[note_of[anchor]], stale[anchor].last_place
        about = (note.public_id, note.text, note.namespace, note.author)
        result.append(Finding(*about, place.path, place.line, views[anchor]))
    return result
