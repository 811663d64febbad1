"""What shows that an anchor is stale: its diff, and the commits that caused it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from ...anchors.code import NAME
from ...anchors.model import Commit, Event, Grade, State
from ...memory.anchors import anchor_store
from ...memory.anchors.anchor_store import STALE, Position
from . import following
from .ancestry import commits_touching, in_history
from .states import AnchorStates

_STALING = frozenset({Event.CHANGED, Event.DELETED, Event.UNSURE})


class Diff(NamedTuple):
    whole: str
    excerpt: str
    """The few lines that matter most to the note."""


def diffs(states: AnchorStates, found: Mapping[int, Position]) -> dict[int, Diff]:
    """Return the diff of each changed anchor, from the code that it was judged against to today's."""
    database = states.branch.database
    changed = {anchor: position for anchor, position in found.items() if position.state is State.CHANGED}
    vouched, texts = anchor_store.vouches_of(database, changed), anchor_store.note_texts(database, changed)
    versions = {vouch.id: vouch.version for given in vouched.values() for vouch in given}
    cases = [
        (versions[position.against], position.trail, texts[anchor])
        for anchor, position in zip(changed, anchor_store.with_text(database, changed.values()), strict=True)
    ]
    contexts, result = states.context_verdicts(changed), {}
    for anchor, own in zip(changed, following.judge(states.branch.pool, cases, states.branch.objects), strict=True):
        raising = contexts[anchor].raising if anchor in contexts else []
        # The excerpt is of the change that decided the concern.
        deciding = next((change for change in raising if change.summary == changed[anchor].verdict.why), own)
        result[anchor] = Diff("".join(dict.fromkeys(part.diff for part in (own, *raising))), deciding.excerpt)
    return result


def causes(states: AnchorStates, found: Mapping[int, Position]) -> dict[int, list[Commit]]:
    """Return the commits that made each anchor stale, oldest first: those to its code, then to each dependency."""
    branch = states.branch
    stale = {anchor: position for anchor, position in found.items() if position.state in STALE}
    vouches, steps = anchor_store.vouches_of(branch.database, stale), states.steps(stale)
    by_origin: dict[str, dict[int, list[Commit]]] = defaultdict(dict)
    for anchor, position in stale.items():
        origin = next(vouch.origin.commit for vouch in vouches[anchor] if vouch.id == position.against)
        by_origin[origin][anchor] = [step.commit for step in steps[anchor] if _STALING.intersection(step.events)]
    result = {}
    for origin, by_anchor in by_origin.items():
        # What came before the vouch did not make the note stale.
        earlier = in_history(branch.objects, {commit.id for commit in chain(*by_anchor.values())}, origin)
        for anchor, commits in by_anchor.items():
            result[anchor] = [commit for commit in commits if commit.id not in earlier]
    touching = cache(partial(commits_touching, branch.objects))
    # A rename that the note has outlived is no change of the code, so its step does not say so.
    renamed = {anchor: own for anchor, own in states.followed(stale).items() if own.verdict.grade is Grade.CONTEXT}
    for anchor, diff in diffs(states, renamed).items():
        origin = next(vouch.origin.commit for vouch in vouches[anchor] if vouch.id == stale[anchor].against)
        span = (origin, states.tree.commit, stale[anchor].last_place.path)
        naming = {commit.id for commit in touching(*span, _rows_with_lost_names(diff.excerpt))}
        own = [step.commit for step in steps[anchor]]
        result[anchor] += map(states.shown, [commit for commit in own if commit.id in naming] or own[-1:])
    for anchor, verdict in states.context_verdicts(stale).items():
        vouch = next(vouch for vouch in vouches[anchor] if vouch.id == verdict.against)
        span = (vouch.origin.commit, states.tree.commit)
        for change in verdict.raising if stale[anchor].place else ():
            # A line that was taken out of other code is in no diff, so the file's last commit stands for it.
            commits = touching(*span, change.path, change.diff) or touching(*span, change.path, "")[-1:]
            result[anchor] += map(states.shown, commits)
        result[anchor] = list({commit.id: commit for commit in result[anchor]}.values())
    return result


def _rows_with_lost_names(diff: str) -> str:
    """Return the removed rows of a diff that hold a name which no added row has."""
    rows = diff.split("\n")
    kept = {name for row in rows if row.startswith("+") for name in NAME.findall(row)}
    return "\n".join(row for row in rows if row.startswith("-") and not kept.issuperset(NAME.findall(row)))
