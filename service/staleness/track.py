"""Where code went between two commits, and what commits did to it."""

from __future__ import annotations

import posixpath
import re
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from ...anchors.model import Commit, Event, Grade, Place, Shape, State, Step, Target, Trail
from ...anchors.parts.folders import folder_target, is_pattern
from ...anchors.parts.versions import shape_of_parts
from ...core import limits
from ...core.code import SymbolKind
from ...core.errors import InvalidInput
from ...core.limits import PATH_CHARS
from ...graph.queries.symbols import canonical, find_symbol
from ...indexer.selection import SKIPPED_BECAUSE
from ...indexer.source import commit_files
from ..code.views import Spelling, SymbolBrief, brief
from ..context import RequestContext, basis_of
from ..requests import Basis, Where, text_field
from . import following
from .ancestry import route
from .following_tasks import blobs_at

_PATH_AND_LINE = re.compile(r"(.+):([0-9]{1,9})")


class CodeStep(Struct):
    """What one commit did to the code."""

    commit: Commit
    events: tuple[Event, ...]
    before: SymbolBrief | None
    after: SymbolBrief | None
    evidence: Annotated[str, Meta(description="Why `after` is taken for the successor, or why nothing is.")]

    def as_text(self) -> str:
        commit, moved = self.commit, Event.RENAMED in self.events or Event.MOVED in self.events
        origin = f" from {self.before.path}:{self.before.qualified}" if self.before and moved else ""
        return f"{commit.id[:10]} {commit.at[:10]} {commit.author}: {', '.join(self.events)}{origin} ({commit.subject})"


class TrackRequest(Where, kw_only=True):
    start: Annotated[str, text_field("The git revision that `places` are in.")]
    end: Annotated[str, text_field("The git revision to follow them to.")]
    places: Annotated[
        list[Annotated[str, text_field("PATH:LINE, PATH:KEY, PATH#SECTION, FOLDER/ or a pattern", PATH_CHARS)]],
        Meta(
            description="A line stands for the innermost definition, key or section there.",
            min_length=1,
            max_length=limits.TRACK_TARGETS,
        ),
    ]


class Tracked(Struct):
    state: State
    symbol: Annotated[SymbolBrief | None, Meta(description="Where it is now. Null when gone or unsure.")]
    was: SymbolBrief
    grade: Grade | None
    diff: str
    reason: Annotated[str, Meta(description="Why it is gone or unsure.")]
    candidates: Annotated[list[SymbolBrief], Meta(description="What fits when unsure, or else where parts of it went.")]
    steps: list[CodeStep]


class Tracking(Struct):
    results: Annotated[list[Tracked], Meta(description="One for each place, in order.")]


class HistoryRequest(Where, kw_only=True):
    symbol: Spelling
    limit: Annotated[int, Meta(description="At most this many commits; 0 for all.", ge=0)] = 20


class Author(Struct):
    name: str
    email: str
    commits: int


class History(Struct):
    symbol: SymbolBrief
    steps: Annotated[list[CodeStep], Meta(description="Newest first.")]
    authors: Annotated[list[Author], Meta(description="Of `steps`, the busiest first.")]
    complete: Annotated[bool, Meta(description="Whether `steps` go back to the commit that added it.")]
    basis: Basis

    def as_text(self) -> str:
        more = [] if self.complete else ["Older commits are left out."]
        return "\n".join([self.symbol.as_text(), *(step.as_text() for step in self.steps), *more])


def track(context: RequestContext, request: TrackRequest) -> Tracking:
    """Follow definitions from one commit to another, and say whether each changed. Needs no index."""
    targets = [_target(written) for written in request.places]
    resolved, pool = context.resolve(request), context.home.pool
    start, end = resolved.commit(request.start), resolved.commit(request.end)
    if resolved.folder:
        nearby = {target.path: posixpath.normpath(f"{resolved.folder}/{target.path}") for target in targets}
        present = dict(blobs_at(resolved.objects, start, [*nearby, *nearby.values()]))
        paths = {path: near for path, near in nearby.items() if path not in present and near in present}
        targets = [replace(target, path=paths.get(target.path, target.path)) for target in targets]
    refused = commit_files(context.home.source(resolved.repository), start).refused
    if path := next((target.path for target in targets if target.path in refused), ""):
        raise InvalidInput(f"{path} cannot be tracked.", SKIPPED_BECAUSE[refused[path]])
    versions = following.capture(pool, resolved.objects, start, targets)
    hops = route(resolved.objects, start, end) or []
    followed = following.follow(pool, resolved.objects, hops, [Trail(version) for version in versions])
    verdicts = following.judge(pool, [(old, new.trail, "") for old, new in zip(versions, followed, strict=True)])
    results = [
        Tracked(
            state=verdict.state,
            symbol=_brief(result.trail.place) if result.trail.place else None,
            was=_brief(version.place),
            grade=verdict.grade,
            diff=verdict.diff,
            reason=result.trail.reason,
            candidates=[_brief(candidate) for candidate in result.trail.candidates],
            steps=[_code_step(step) for step in result.steps],
        )
        for version, result, verdict in zip(versions, followed, verdicts, strict=True)
    ]
    return Tracking(results)


def history(context: RequestContext, request: HistoryRequest) -> History:
    """List the commits that changed a symbol, and their authors, back through renames and moves."""
    resolved = context.resolve(request)
    resolved.deepen()
    revision, pool = context.indexed(resolved), context.home.pool
    symbol = canonical(revision.graph, find_symbol(revision.graph, request.symbol, revision.folder))
    shape = Shape.FILE if symbol.kind is SymbolKind.FILE else Shape.SYMBOL
    target = Target(shape, symbol.path, symbol.line, qualified=symbol.qualified)
    place = following.capture(pool, revision.objects, revision.commit, [target])[0].place
    most = min(request.limit or limits.HISTORY_STEPS, limits.HISTORY_STEPS)
    steps = following.trace_back(pool, revision.objects, revision.commit, place, most)
    # Git shows the first commit of a shallow clone as adding everything.
    cut = context.home.mirror(resolved.repository).shallow_ends()
    steps = [step for step in steps if step.commit.id not in cut]
    authors: dict[str, Author] = {}
    for step in steps:
        authors.setdefault(step.commit.email.lower(), Author(step.commit.author, step.commit.email, 0)).commits += 1
    busiest = sorted(authors.values(), key=lambda author: -author.commits)
    complete = bool(steps) and Event.ADDED in steps[-1].events
    return History(brief(symbol), [_code_step(step) for step in steps], busiest, complete, basis_of(revision))


def _target(written: str) -> Target:
    found = _PATH_AND_LINE.fullmatch(written)
    if not found and written.isprintable():
        path, *name = re.split("[:#]", written, maxsplit=1)
        if any(name) and (shape := shape_of_parts(path)):
            return Target(shape, posixpath.normpath(path), qualified=name[0])
        if (written.endswith("/") or is_pattern(written)) and not written.startswith(("/", "../")):
            return folder_target(posixpath.normpath(written))
    if found is None or not int(found[2]):
        raise InvalidInput(f"{written[:100]!r} is not PATH:LINE.", "Lines count from 1, as in src/cache.py:40.")
    return Target(shape_of_parts(found[1]) or Shape.SYMBOL, posixpath.normpath(found[1]), int(found[2]))


def _brief(place: Place) -> SymbolBrief:
    qualified = str(place) if place.shape is Shape.FOLDER else place.qualified or place.path
    return SymbolBrief(place.name, qualified, place.kind, place.path, place.line)


def _code_step(step: Step) -> CodeStep:
    before, after = (_brief(place) if place else None for place in (step.before, step.after))
    return CodeStep(step.commit, step.events, before, after, step.evidence)
