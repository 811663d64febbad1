"""Contradictions of a note whose text is not the one that was vouched for with today's code.

That happens when the text is rolled back, or the code is. The code then matches a vouch, but the text may repeat what
the note said of other code.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

from ....anchors.model import Concern, ContextChange, Event, Grade
from ....memory.anchors import anchor_store
from ....memory.anchors.anchor_store import Position, Vouch
from ....memory.anchors.context_store import ContextVerdict
from ....memory.notes import notes
from .. import following
from ..ancestry import in_history
from ..states import AnchorStates

# Those for the very text come first, so this bounds only the search for a reworded one.
_VOUCHES_TRIED = 4

Compare = Callable[[int, Vouch, str], Sequence[ContextChange]]
"""A function that returns the changes to an anchor's dependencies since a vouch, weighed against a text."""


def contradicted_elsewhere(
    states: AnchorStates, found: Mapping[int, Position], vouches: Mapping[int, Sequence[Vouch]], compare: Compare
) -> dict[int, ContextVerdict]:
    """Return a verdict for each anchor whose note is contradicted when judged against another of its vouches."""
    database, verdicts = states.branch.database, {}
    due = {a: p for a, p in found.items() if p.place and p.concern is not Concern.CONTRADICTED}
    texts = anchor_store.note_texts(database, due)
    vouched_for = notes.vouched_texts(database, (position.against for position in due.values()))

    grades: dict[int, Grade] = {}

    def contradicting(anchor: int, vouch: Vouch, text: str) -> list[ContextChange]:
        (own,) = following.judge(states.branch.pool, [(vouch.version, due[anchor].trail, text)])
        grades[anchor] = own.grade or Grade.CONTEXT
        path = due[anchor].last_place.path
        summary = own.why or "the note was vouched for with this text against other code"
        changes = [ContextChange(Concern.CONTRADICTED, summary, path, own.diff, own.excerpt, own.contradictions)]
        return [change for change in (*changes, *compare(anchor, vouch, text)) if change.contradictions]

    for anchor, position in due.items():
        text, accepted = texts[anchor], vouched_for.get(position.against, "")
        if text == accepted:
            continue
        others = list(_others(states, anchor, position, vouches[anchor]))
        vouched_for |= notes.vouched_texts(database, (vouch.id for vouch in others))
        others = [vouch for vouch in others if vouched_for.get(vouch.id, accepted) != accepted]
        others.sort(key=lambda vouch: vouched_for[vouch.id] != text)
        for vouch in others[:_VOUCHES_TRIED]:
            if not (changes := contradicting(anchor, vouch, text)):
                continue
            # It counts if the note said so then, and nobody has overridden that since.
            then, since = (_facts(contradicting(anchor, vouch, said)) for said in (vouched_for[vouch.id], accepted))
            if repeated := tuple(change for change in changes if _facts([change]) & (then - since)):
                against = vouch.id if vouch in vouches[anchor] else position.against
                verdicts[anchor] = ContextVerdict(against, repeated, grade=grades[anchor])
                break
    return verdicts


def _others(states: AnchorStates, anchor: int, position: Position, vouches: Sequence[Vouch]) -> Iterator[Vouch]:
    """Yield the vouches other than the position's own. A newer one counts only if this history has edited the code.

    Otherwise it was given on another branch, whose edits are still to come.
    """
    own = next(vouch for vouch in vouches if vouch.id == position.against)
    if newer := [vouch for vouch in vouches if vouch.id > own.id]:
        edits = {step.commit.id for step in states.steps([anchor])[anchor] if Event.CHANGED in step.events}
        if edits - in_history(states.branch.objects, edits, own.origin.commit):
            yield from newer
    yield from (vouch for vouch in vouches if vouch.id < own.id)
    # A key can be rolled back to a value that is another note.
    database = states.branch.database
    for given in anchor_store.vouches_of(database, notes.anchors_of_other_values(database, anchor)).values():
        yield from (vouch for vouch in given if vouch.version.place.qualified == own.version.place.qualified)


def _facts(changes: Sequence[ContextChange]) -> set[str]:
    """Return what identifies each contradiction, however a text spells its own side of it."""
    return {found.fact for change in changes for found in change.contradictions}
