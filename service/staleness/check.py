"""Which notes and documents a diff makes stale. It needs git's objects but no graph, and moves no branch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.documents.model import Drift
from ...anchors.model import Concern, State
from ...core.errors import GitError
from ...indexer.git.objects import changed_paths
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE, Position
from ...memory.notes import notes
from ...memory.repositories import repositories
from ..code.resolving import ResolvedCommit
from ..context import RequestContext
from ..documents.summary import has_documents
from ..home import Home
from ..notes.views import AnchorView, add_evidence, anchor_views
from ..repositories.twins import require_no_missed_notes, twins_of_commit
from ..requests import Where, text_field
from .ancestry import Tree, merge_base
from .flags import gravity, holding_notes
from .review import branch_of, states_at
from .states import AnchorStates, Branch


class CheckRequest(Where, kw_only=True):
    base: Annotated[str, text_field("Compare with the merge base of this revision. By default, with HEAD.")] = ""
    staged: Annotated[bool, Meta(description="Take what is staged, in place of the working tree.")] = False
    strict: Annotated[bool, Meta(description="Count unrelated changes as `stale` too.")] = False
    documents: Annotated[bool, Meta(description="Check the repository's documents too.")] = True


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
    stale: Annotated[list[Finding], Meta(description="What fails the check, by anchor, the most urgent first.")]
    unrelated: Annotated[list[Finding], Meta(description="Changes that do not bear on their notes, unless `strict`.")]
    moved: Annotated[int, Meta(description="How many notes followed a rename or a move, and need no review.")]
    twins: Annotated[list[str], Meta(description="Repositories with the same history, whose notes were not checked.")]
    documents: Annotated[list[Drift], Meta(description="What the diff does to documents. `affected` fails nothing.")]


@dataclass(frozen=True)
class Effect:
    """What a range of commits does to anchors."""

    base: str
    """The merge base."""
    states: AnchorStates
    """The states at the head."""
    stale: Mapping[int, Position]
    """The anchors that the range made stale, or whose concern it made graver. Unrelated changes are among them."""
    moved: Mapping[int, Position]
    """The anchors whose code was renamed or moved, with nothing to review."""
    before: Mapping[int, Position]
    """Where those anchors were at the merge base."""


def check(context: RequestContext, request: CheckRequest) -> CheckAnswer:
    """List the notes and the lines of documents that uncommitted edits, or commits since a base, newly make stale."""
    resolved = context.resolve(request)
    head = resolved.head if request.committed else resolved.staged() if request.staged else resolved.working()
    base = resolved.commit(request.base) if request.base else resolved.head
    branch = replace(branch_of(context.home, resolved), draft="" if head == resolved.head else head)
    effect = effect_on_notes(context.home, branch, base, head)
    note_of = anchor_store.notes_of(context.database, effect.moved)
    moved = notes.select(context.database, notes.Filter(), note_of.values())
    stale, unrelated = [], []
    for finding in findings(context, effect):
        is_set_aside = finding.anchor.concern is Concern.UNRELATED and not request.strict
        (unrelated if is_set_aside else stale).append(finding)
    twins = twins_of_commit(context.home, context.database, resolved.repository, resolved.head)
    if twins and not stale:
        paths = changed_paths(resolved.objects, effect.base, head)
        require_no_missed_notes(context.database, resolved.repository, twins, paths)
    names = [twin.name for twin in twins if twin.name in context.caller.repositories]
    documents = _outdated_lines(resolved, effect.base, head) if request.documents else []
    return CheckAnswer(effect.base, resolved.head, stale, unrelated, len(moved), names, documents)


def findings(context: RequestContext, effect: Effect) -> list[Finding]:
    """Return a finding for each stale anchor of a note that holds, the most urgent first."""
    note_of = holding_notes(context.database, effect.stale)
    stale = {anchor: effect.stale[anchor] for anchor in note_of}
    views = anchor_views(context, effect.states, stale)
    add_evidence(effect.states, stale, views)
    result = []
    for anchor, note in note_of.items():
        place = stale[anchor].last_place
        about = (note.public_id, note.text, note.namespace, note.author)
        result.append(Finding(*about, place.path, place.line, views[anchor]))
    return result


def effect_on_notes(home: Home, branch: Branch, base: str, head: str) -> Effect:
    """Compare the anchors' states at `head`, which is on `branch`, with those at its merge base with `base`."""
    if (fork := merge_base(branch.objects, base, head)) is None:
        hint = "In a shallow clone, fetch more history first, as with `git fetch --unshallow`."
        raise GitError(f"The commits {base[:12]} and {head[:12]} have no history in common.", hint)
    start, end = Tree(branch.objects, fork), Tree(branch.objects, head)
    if not repositories.has_anchors(branch.database, branch.repository.id):
        return Effect(fork, AnchorStates(branch, end, None), {}, {}, {})
    before, after = states_at(home, branch, start), states_at(home, branch, start, end)
    touched = after.in_files(changed_paths(branch.objects, fork, head))
    # Code that was added and then deleted within the range is in no file of the diff.
    now = touched | after.positions(after.lost().keys() | after.raised_by_context())
    was = before.positions(now)
    stale = {anchor: position for anchor, position in now.items() if _became_stale(was.get(anchor), position)}
    moved = {
        anchor: position
        for anchor, position in now.items()
        if position.state is State.MOVED
        and (anchor not in was or str(was[anchor].last_place) != str(position.last_place))
    }
    return Effect(fork, after, stale, moved, was)


def _outdated_lines(resolved: ResolvedCommit, base: str, head: str) -> list[Drift]:
    if base == head or not has_documents(resolved, head):
        return []
    from ..documents.checking import Checked  # Slow to load, like the next.
    from ..documents.reports import caused_since

    return caused_since(Checked(resolved.home, resolved.repository, head, resolved.head), base)


def _became_stale(before: Position | None, after: Position) -> bool:
    """Return whether an anchor is stale in a new way: in another state than before, or with a graver concern."""
    if after.state not in STALE:
        return False
    return before is None or before.state is not after.state or gravity(after) > gravity(before)
