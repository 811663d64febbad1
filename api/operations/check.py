"""Which notes a diff makes stale."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated

from msgspec import Meta, Struct

from ...memory import notes, vouches
from ...worker.check import Effect, effect_on_notes, touched_paths
from ...worker.identity.twins import require_no_missed_notes, twins_of_commit
from ...worker.review import scope_of
from ..note_records import AnchorView
from ..note_views import add_evidence, anchor_views, urgency
from ..service import Service
from ..table import Permission, operation
from ..where import Where, text_field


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


@operation(Permission.READ_NOTES)
def check(service: Service, request: CheckRequest) -> CheckAnswer:
    """The notes that uncommitted edits, or the commits since a base, make stale. Those stale before are left out."""
    place = service.place(request)
    head = place.head if request.committed else place.staged() if request.staged else place.working()
    base = place.commit(request.base) if request.base else place.head
    scope = replace(scope_of(service.workspace, place), draft="" if head == place.head else head)
    effect = effect_on_notes(service.workspace, scope, base, head)
    moved = notes.select(service.database, notes.Filter(), vouches.notes_of(service.database, effect.moved).values())
    stale = findings(service, effect)
    twins = twins_of_commit(service.workspace, service.database, place.repository, place.head)
    if twins and not stale:
        paths = touched_paths(place.objects, effect.base, head)
        require_no_missed_notes(service.database, place.repository, twins, paths)
    names = [twin.name for twin in twins if twin.name in service.caller.repositories]
    return CheckAnswer(effect.base, place.head, stale, len(moved), names)


def findings(service: Service, effect: Effect) -> list[Finding]:
    note_of = vouches.notes_of(service.database, effect.stale)
    held = notes.get(service.database, note_of.values())
    stale = {anchor: effect.stale[anchor] for anchor, note in note_of.items() if held[note].holds}
    views = anchor_views(service, effect.standing, stale)
    add_evidence(effect.standing, stale, views)
    result = []
    for anchor in sorted(stale, key=lambda anchor: (urgency(stale[anchor]), anchor)):
        note, place = held[note_of[anchor]], stale[anchor].last_place
        about = (note.public_id, note.text, note.namespace, note.author)
        result.append(Finding(*about, place.path, place.line, views[anchor]))
    return result
