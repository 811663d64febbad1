"""Where the questions about code go in a folder, and how the answers of several checkouts become one."""

from __future__ import annotations

import heapq
import posixpath
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from ...core import limits
from ...core.errors import InvalidInput, NotFound
from ...graph.queries.completion import first_and_last
from ...graph.queries.folders import find_file_or_folder
from ...graph.queries.symbols import find_symbol, spell
from ..code.completion import CompletionRequest, Completions
from ..code.resolving import Revision
from .asking import Asker
from .members import Member
from .merging import merged

if TYPE_CHECKING:
    from ..code.calls import PathRequest
    from ..code.grep import GrepRequest, Matches
    from ..code.impact import ImpactAnswer, ImpactRequest
    from ..code.runs import TestRun
    from ..code.symbols import OutlineRequest
    from ..code.views import SymbolRequest
    from ..documents.drift import DriftAnswer, DriftRequest
    from ..search.search import FoundCode, SearchRequest, SearchResults
    from ..staleness.track import TrackRequest

_PAGED_IMPACT = ("changed", "affected", "tests", "notes", "elsewhere")
_LEAST_SEARCH_TOKENS = 200
# The share of its score that a passage keeps if it has none of the query's words.
_WITHOUT_WORDS = 0.5


def by_symbol(asker: Asker, request: SymbolRequest | ImpactRequest) -> Any:
    member, symbol = asker.locate(request.symbol, _symbol_in)
    return asker.about(member, symbol=symbol)


def outline(asker: Asker, request: OutlineRequest) -> Any:
    member, path = asker.locate(request.path, lambda revision, written: find_file_or_folder(revision.graph, written))
    return asker.about(member, path=path)


def complete_symbol(asker: Asker, request: CompletionRequest) -> Completions:
    if ":" in request.typed and (found := asker.folder.split(request.typed)):
        member, typed = found
        return Completions([member.spelled(spelling) for spelling in asker.one(member, typed=typed).spellings])
    answers = asker.each({member: {} for member in asker.folder.usable})
    return Completions(first_and_last(spelling for answer in answers.values() for spelling in answer.spellings))


def call_path(asker: Asker, request: PathRequest) -> Any:
    member, start = asker.locate(request.start, _symbol_in)
    is_beside = not asker.split(request.end) and member in asker.holders(request.end, _symbol_in)[0]
    other, end = (member, request.end) if is_beside else asker.locate(request.end, _symbol_in)
    if other.where != member.where:
        hint = "`callers` and `callees` follow calls from one repository into another."
        raise InvalidInput("A chain of calls is looked for in one checkout, and these are in two.", hint)
    return asker.about(member, start=start, end=end)


def track(asker: Asker, request: TrackRequest) -> Any:
    places = [found for place in request.places if (found := asker.folder.split(place))]
    if len(places) < len(request.places) or len({member for member, _ in places}) > 1:
        raise asker.folder.needs_one("Places are tracked in one checkout at a time.")
    return asker.one(places[0][0], places=[place for _, place in places])


def drift(asker: Asker, request: DriftRequest) -> DriftAnswer:
    return _merged_with_notices(asker.each(_by_paths(asker, request.paths), may_lack=bool(request.paths)))


def grep(asker: Asker, request: GrepRequest) -> Matches:
    size = min(request.limit or limits.GREP_MATCHES, limits.GREP_MATCHES)
    end = request.offset + size
    if request.offset >= limits.GREP_MATCHES:
        raise asker.folder.needs_one(f"Matches after the first {limits.GREP_MATCHES:,} are listed in one checkout.")
    changes = _by_paths(asker, request.paths, offset=0, limit=end)
    answers: list[Matches] = list(asker.each(changes, may_lack=bool(request.paths)).values())
    whole = merged(answers)
    # What follows a checkout with more matches is not next.
    last = next((number for number, answer in enumerate(answers, 1) if answer.next_offset), len(answers))
    matches = [match for answer in answers[:last] for match in answer.matches]
    page = matches[request.offset : end]
    has_more = len(matches) > end or bool(answers[last - 1].next_offset)
    shown = {(match.symbol.path, match.symbol.qualified) for match in page if match.symbol}
    notes = [note for note in whole.notes if (note.on.path, note.on.qualified) in shown]
    return replace(whole, matches=page, notes=notes, next_offset=request.offset + len(page) if has_more else None)


def search(asker: Asker, request: SearchRequest) -> SearchResults:
    """Rank the best passages of all checkouts together, then let each fill its share of the page."""
    size = min(request.limit or request.tokens, request.tokens // _LEAST_SEARCH_TOKENS)
    changes = _by_paths(asker, request.paths, offset=0, limit=request.offset + size, tokens=limits.SEARCH_TOKENS)
    best: dict[Member, SearchResults] = asker.each(changes, may_lack=bool(request.paths))
    order = _ranked(request.query, {member: answer.results for member, answer in best.items()})
    before, page = Counter(order[: request.offset]), order[request.offset :][:size]
    pages: dict[Member, SearchResults] = {}
    for member, share in Counter(page).items():
        paging = {"offset": before[member], "limit": share, "tokens": request.tokens * share // len(page)}
        pages[member] = asker.one(member, **changes[member] | paging)
    results, waiting = [], {member: iter(answer.results) for member, answer in pages.items()}
    for member in page:
        if (result := next(waiting[member], None)) is None:
            break
        results.append(result)
    whole, following = merged(list(best.values())), request.offset + len(results)
    details = [f"In {member.path}: {found.coverage.detail}" for member, found in best.items() if found.coverage.detail]
    is_shared = len(details) == len(best) and whole.coverage.detail
    return replace(
        whole,
        results=results,
        notes=[note for answer in pages.values() for note in answer.notes],
        next_offset=following if results and following < whole.total else None,
        coverage=whole.coverage if is_shared else replace(whole.coverage, detail=" ".join(details)),
    )


def impact(asker: Asker, request: ImpactRequest) -> ImpactAnswer:
    if not request.diff:
        return _with_runs_from_folder(asker, by_symbol(asker, request)) if request.symbol else asker.outside()
    members, runner = asker.folder.usable, request.runner
    name, _, folder = runner.partition(":")
    if folder and (found := asker.folder.split(f"{folder}/")):
        members, runner = [found[0]], f"{name}:{found[1]}"

    def ask(member: Member) -> ImpactAnswer:
        return _with_runs_from_folder(asker, asker.one(member, offset=0, limit=request.page_end(), runner=runner))

    answers = asker.gather(members, ask)
    whole = _merged_with_notices(
        {member: own for member, own in answers.items() if own.changed or own.tests} or answers
    )
    if whole.runs:
        whole.runs = [run for run in whole.runs if run.tests] or whole.runs
    whole.repositories = list({other.repo: other for other in whole.repositories}.values())
    whole.affected.sort(key=lambda site: site.depth)
    whole.tests.sort(key=lambda site: site.guessed)
    paged = {field: request.page(getattr(whole, field)) for field in _PAGED_IMPACT}
    whole.total = max(whole.totals.values())
    return replace(whole, next_offset=request.next_offset(whole.longest()), **paged)


def _merged_with_notices(answers: Mapping[Member, Any]) -> Any:
    """Merge the answers, and say of each notice which checkout it is about."""
    notices = [f"In {member.path}: {notice}" for member, answer in answers.items() for notice in answer.notices]
    return replace(merged(list(answers.values())), notices=notices)


def _symbol_in(revision: Revision, spelling: str) -> str:
    return spell(revision.graph, find_symbol(revision.graph, spelling))


def _by_paths(asker: Asker, patterns: Sequence[str], **changes: Any) -> dict[Member, dict[str, Any]]:
    """Return the checkouts that the patterns reach, each with its own `paths` and with `changes`.

    A pattern whose start matches the paths of checkouts is for those. Any other, such as `*.py`, is for all.
    """
    usable = asker.folder.usable
    own: dict[Member, list[str]] = {member: [] for member in (() if patterns else usable)}
    for pattern in patterns:
        relative = posixpath.normpath(pattern.removeprefix(f"{asker.folder.path}/"))
        if found := asker.folder.split(pattern):
            reached = {found[0]: f"./{found[1]}"}
        else:
            reached = {member: rest for member in usable if (rest := _within(member, relative))}
        if not (reached or pattern.startswith(("./", "../"))):
            reached = dict.fromkeys(usable, pattern)
        for member, path in reached.items():
            own.setdefault(member, []).append(path)
    if patterns and not own:
        raise NotFound(f"No checkout here has {' '.join(patterns)}.")
    return {member: {"paths": tuple(own[member]), **changes} for member in asker.folder.members if member in own}


def _within(member: Member, pattern: str) -> str:
    """Return what is left of a pattern after the checkout's path, or nothing if it does not start with that."""
    if pattern == "." or f"{member.path}/".startswith(f"{pattern}/"):
        return "."
    parts = pattern.split("/")
    for depth, name in enumerate(member.path.split("/")):
        if parts[0] == "**":
            return "/".join(parts) if depth else ""
        if not (parts[1:] and fnmatchcase(name, parts.pop(0))):
            return ""
    return "/".join([".", *parts])


def _ranked(query: str, results: dict[Member, list[FoundCode]]) -> list[Member]:
    """Return the checkout of each passage, best first.

    Each checkout scales its scores to its own best passage, so they are weighed by how much of the query they hold.
    """
    from ...search.query import Query  # Loads NumPy.
    from ...search.words import IDENTIFIER, terms_of

    words = set(Query(query).words)

    def weighed(member: Member, found: FoundCode) -> tuple[float, Member]:
        text = f"{found.path} {found.symbol.qualified if found.symbol else ''} {found.code}"
        held = words.intersection(chain.from_iterable(map(terms_of, IDENTIFIER.findall(text))))
        return found.score * (_WITHOUT_WORDS + len(held) / len(words)), member

    columns = [[weighed(member, found) for found in own] for member, own in results.items()]
    return [member for _, member in heapq.merge(*columns, key=lambda row: -row[0])]


def _with_runs_from_folder(asker: Asker, answer: ImpactAnswer) -> ImpactAnswer:
    """Make the commands that run the tests of the checkout that was just asked start in the folder."""
    member = asker.folder.current
    if not (answer.runs and member and member.path):
        return answer

    def moved(run: TestRun) -> TestRun:
        command = f"(cd {shlex.quote(f'./{member.path}')} && {run.command})"
        return replace(run, folder=member.spelled(run.folder).rstrip("/"), command=command)

    return replace(answer, runs=list(map(moved, answer.runs)))
