"""What may break if a symbol changes, or because of a range of commits."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from ...anchors.model import State
from ...core import limits
from ...core.code import CALLABLE_KINDS, EdgeKind, Pass, Symbol, SymbolKind
from ...core.errors import InvalidInput, NotFound
from ...graph.queries import caveats
from ...graph.queries.impact import (
    Affected,
    ChangeKind,
    SymbolChange,
    changed_paths,
    changed_symbols,
    impact_of_changes,
    impact_of_symbol,
)
from ...graph.queries.symbols import all_forms
from ...graph.queries.testing.cases import CaseIndex
from ...graph.queries.testing.reach import Step
from ...graph.queries.testing.selection import TestSelection
from ...graph.queries.uses import DOUBT, GUESSED, SURE
from ...graph.store.view import GraphView
from ...indexer.languages.testing import Lineage
from ..context import RequestContext, basis_of
from ..documents.passages import DocumentFields, Paragraph, paragraph_lines, paragraphs_on
from ..notes.views import notes_in
from ..quoting import count
from ..requests import text_field
from ..staleness.ancestry import merge_base
from .elsewhere.answers import CrossingAnswer
from .elsewhere.locating import Located, locate
from .elsewhere.users import Users
from .exactness import exactness
from .resolving import Revision
from .runs import RunPlanner, TestRun, cases_of
from .views import (
    Depth,
    Limit,
    Paged,
    PlacedNote,
    Site,
    Spelling,
    SymbolBrief,
    ask_about,
    brief,
    placed_notes,
    site_lines,
    site_of,
)


class ImpactRequest(Paged, kw_only=True):
    symbol: Spelling = ""
    diff: Annotated[str, text_field("In place of symbol: A..B, A...B, or A for the edits since A.")] = ""
    depth: Depth = limits.QUERY_DEPTH
    limit: Limit = 50
    tests: Annotated[bool, Meta(description="Give the commands that run the tests.")] = False
    runner: Annotated[str, text_field("With tests: only this runner, as NAME or NAME:FOLDER.")] = ""
    guesses: (
        Annotated[int, Meta(description="The most guesses on the way to a test. Default: likely ways.", ge=0)] | None
    ) = None


class TestSite(Site, kw_only=True):
    """A test case, at its use of something that changes, or else at its own line."""

    guessed: Annotated[bool, Meta(description="Whether every way from it to the change has a guess in it.")]


class Changed(Struct):
    symbol: SymbolBrief
    change: ChangeKind


class ImpactAnswer(CrossingAnswer, kw_only=True):
    """`changed`, `affected`, `tests` and `notes` are paged side by side, and `total` is that of the longest."""

    symbol: SymbolBrief | None
    changed: Annotated[list[Changed], Meta(description="What the diff touches.")]
    affected: Annotated[list[Site], Meta(description="Each user once, nearest first, apart from tests.")]
    tests: Annotated[list[TestSite], Meta(description="The test cases at any distance, with the guessed ones last.")]
    runs: Annotated[list[TestRun] | None, Meta(description="How to run all of them, if that was asked for.")]
    folder: Annotated[str, Meta(description="Where in the checkout the caller stands.")]
    totals: Annotated[dict[str, int], Meta(description="The full length of each list.")]
    documents: Annotated[list[Paragraph], Meta(description="Paragraphs that speak of what changes, wrong ones first.")]
    more_documents: Annotated[int, Meta(description="How many more there are. A `limit` of 0 lists all.")]

    def as_text(self) -> str:
        if self.runs is not None:
            commands = [f"{count(run.tests, 'test')}: {run.command}" for run in self.runs if run.tests]
            return "\n".join([*commands, *self.closing_lines()[:1]])
        lines = [f"Impact of {self.symbol.as_text()}"] if self.symbol else [f"Changed ({self.totals['changed']}):"]
        lines += [f"{changed.change} {changed.symbol.as_text()}" for changed in self.changed]
        lines += [f"Affected ({self.totals['affected']}):", *site_lines(self.affected)]
        guessed = self.totals["guessed_tests"]
        lines += [f"Tests ({self.totals['tests'] - guessed}):", *site_lines([t for t in self.tests if not t.guessed])]
        if guessed:
            lines += [f"Tests reached only by a guess ({guessed}):", *site_lines([t for t in self.tests if t.guessed])]
        return "\n".join(lines + paragraph_lines(self.documents, self.more_documents) + self.closing_lines())


def impact(context: RequestContext, request: ImpactRequest) -> ImpactAnswer:
    """List what a change to a symbol, or a diff, may break: users by distance, the tests that reach it, and notes."""
    if bool(request.symbol) == bool(request.diff):
        hint = "For example: impact Cache.evict, or impact --diff main..HEAD."
        raise InvalidInput("Give either a symbol or a diff.", hint)
    symbol, notes, notices = None, [], []
    changes: list[SymbolChange] = []
    if request.symbol:
        (revision, graph, symbol), notices, asked_in = _locate(context, request)
        roots, (affected, cut) = impact_of_symbol(graph, symbol, request.depth)
        before, spoken_of = revision, [(graph, symbol)]
        selection = _select_tests(request, revision, roots)
        if symbol.kind is SymbolKind.FILE:
            selection.add_file(symbol.path, _is_code(graph, symbol.path))
    else:
        before, revision = _both_ends(context, request)
        graph, asked_in = revision.graph, revision
        paths = changed_paths(revision.objects, before.graph, graph)
        changes = changed_symbols(revision.objects, before.graph, graph, paths)
        affected, cut = impact_of_changes(before.graph, graph, changes, request.depth)
        roots = [change.symbol for change in changes if change.kind is not ChangeKind.REMOVED]
        incidental = {change.symbol for change in changes if change.follows_others}
        selection = _select_tests(request, revision, [root for root in roots if root not in incidental])
        removed = [change.symbol for change in changes if change.kind is ChangeKind.REMOVED]
        selection.add_removed(cases_of(before), removed)
        for path in paths:
            selection.add_file(path, _is_code(graph if graph.file(path) else before.graph, path))
        notes = _stranded_notes(context, revision, changes)
        # An edit to a file's top level says nothing of the paragraphs that name the file.
        spoken_of = [(graph, root) for root in roots if root.kind is not SymbolKind.FILE]
        spoken_of += [(before.graph, change.symbol) for change in changes if change.kind is ChangeKind.REMOVED]
    tests = sorted(selection.cases.items(), key=_test_order)
    reached = [user.symbol for user in affected if DOUBT[user.use.via] < GUESSED]
    forms = [form for root in roots for form in all_forms(graph, root)]
    sure_tests = [case[-1] for case, step in tests if DOUBT[step.via] < GUESSED]
    notes += placed_notes(context, revision, [*forms, *(user.symbol for user in affected), *sure_tests])
    reasons = caveats.doubtful_calls(user.use.via for user in affected)
    if cut:
        reasons.append(caveats.CUT)
    if any(user.use.depth == request.depth for user in affected):
        reasons.append(f"Uses were followed to a distance of {request.depth}, and no further.")
    guessed = sum(DOUBT[step.via] == GUESSED for _, step in tests)
    reasons += _test_caveats(selection, guessed)
    listed = {case[-1] for case in selection.cases}
    users = [user for user in affected if user.symbol not in listed]
    totals = {"changed": len(changes), "affected": len(users), "tests": len(tests), "notes": len(notes)}
    totals["guessed_tests"] = guessed
    if request.tests:
        planner = RunPlanner(revision, selection, request.runner)
        runs = planner.plan()
        documents = DocumentFields(documents=[], more_documents=0, notices=planner.notices + _file_notices(selection))
    else:
        runs, documents = None, paragraphs_on(context.home, revision, spoken_of, everything=not request.limit)
    documents["notices"] = notices + documents["notices"]
    asked, on_the_way = (_with_users(selection.index, symbols) for symbols in (roots, reached))
    answer = ImpactAnswer(
        symbol=brief(symbol) if symbol else None,
        changed=[Changed(brief(change.symbol), change.kind) for change in request.page(changes)],
        affected=_sites(graph, request.page(users)),
        tests=[_test_site(case, step) for case, step in request.page(tests)],
        runs=runs,
        folder=revision.folder,
        totals=totals,
        total=max(totals.values()),
        next_offset=request.next_offset(max(totals.values())),
        notes=list(request.page(notes)),
        basis=basis_of(revision),
        **exactness(revision, reasons, asked, on_the_way=on_the_way, everything=not request.limit),
        **documents,
    )
    if request.tests:
        return answer
    if symbol and (others := Users.of(context, request, revision, asked_in)):
        others.impact_of_symbol(request, symbol, request.depth).add_to(answer, request)
    elif not symbol and (ends := Users.at_both_ends(context, request, before, revision)):
        earlier, later = ends
        later.impact_of_changes(request, earlier, changes, request.depth).add_to(answer, request)
    return answer


def _locate(context: RequestContext, request: ImpactRequest) -> Located:
    """Find the symbol. The commands that run tests are for this checkout, so with those it must be here."""
    if not request.tests:
        return locate(context, request, request.symbol)
    question = ask_about(context, request, request.symbol)
    return Located(question, [], question.revision)


def _select_tests(request: ImpactRequest, revision: Revision, roots: Sequence[Symbol]) -> TestSelection:
    most_edges = limits.WALK_EDGES if request.tests or not request.limit else limits.TEST_PAGE_EDGES
    selection = TestSelection(cases_of(revision), request.guesses, most_edges)
    selection.add_symbols(roots)
    return selection


def _with_users(index: CaseIndex, symbols: Sequence[Symbol]) -> list[Symbol]:
    """Leave out the tests and their fixtures, which only a runner calls."""
    return [symbol for symbol in symbols if not index.is_run_by_runner(symbol)]


def _is_code(graph: GraphView, path: str) -> bool:
    file = graph.file(path)
    return bool(file and file.language and not file.skipped)


def _test_caveats(selection: TestSelection, guessed: int) -> list[str]:
    reasons = [f"{count(guessed, 'test')} reached only through a guess."] if guessed else []
    if selection.guesses is not None:
        reasons.append(f"Tests with more guesses on the way than {selection.guesses} are left out.")
    elif selection.guessed:
        reasons.append("Tests that it takes several guesses to reach may be left out; `guesses` of 9 finds them.")
    if selection.cut:
        further = " `tests`, or a `limit` of 0, searches further." if selection.most_edges < limits.WALK_EDGES else ""
        reasons.append(f"The search for tests stopped after {selection.most_edges:,} edges.{further}")
    if files := selection.unfollowed:
        reasons.append(f"Tests may read {count(len(files), 'changed file')} with no code, such as {files[0]}.")
    return reasons


def _file_notices(selection: TestSelection) -> list[str]:
    """Say what was made of the changed files that are not code."""
    notices = []
    if files := selection.unfollowed:
        outcome = "The tests that may read them are included." if selection.guesses != 0 else "No test was added."
        notices.append(f"The change has {count(len(files), 'file')} with no code, such as {files[0]}. {outcome}")
    if files := selection.ignored:
        notices.append(f"No test is selected for {count(len(files), 'file')} of documentation, such as {files[0]}.")
    return notices


def _test_order(found: tuple[Lineage, Step]) -> tuple[object, ...]:
    case, step = found
    return step.guesses, step.depth, DOUBT[step.via], case[0].path, [symbol.line for symbol in case], case[-1].id


def _test_site(case: Lineage, step: Step) -> TestSite:
    test, symbol = case[-1], brief(case[-1])
    if len(case) > 1 and test.parent != case[-2].id:  # It is inherited, so it is shown in the class that runs it.
        owner = case[-2]
        joint = "::" if test.qualified.endswith(f"::{test.name}") else "."
        symbol = SymbolBrief(test.name, owner.qualified + joint + test.name, test.kind, owner.path, owner.line)
    edge = step.edge if step.edge and step.edge.path == symbol.path else None
    is_inside = edge is not None and test.path == symbol.path and test.start_line <= edge.line <= test.end_line
    known_as = test.harness.name if test.harness and test.kind in CALLABLE_KINDS else ""
    return TestSite(
        name=known_as.rpartition(".")[2] or test.name,
        path=symbol.path,
        line=edge.line if edge and is_inside else symbol.line,
        column=edge.column + 1 if edge and is_inside else 1,
        source=edge.source if edge else Pass.FAST,
        certain=DOUBT[step.via] == SURE,
        via=step.via,
        kind=edge.kind if edge else EdgeKind.REFERENCES,
        depth=step.depth,
        symbol=symbol,
        previous=step.previous.qualified if step.previous else "",
        through=step.through.qualified if step.through else "",
        test=True,
        guessed=DOUBT[step.via] == GUESSED,
    )


def _both_ends(context: RequestContext, request: ImpactRequest) -> tuple[Revision, Revision]:
    """Return the graphs at both ends of the range, which means what it means to `git diff`."""
    first, dots, last = request.diff.partition("..." if "..." in request.diff else "..")
    resolved = context.resolve(request)
    start = resolved.commit(first) if first else resolved.head
    end = resolved.commit(last) if last else resolved.head
    if dots == "..." and not (start := merge_base(resolved.objects, start, end) or ""):
        raise NotFound(f"The two ends of {request.diff!r} have no commit in common.")
    current = context.indexed(resolved) if dots else context.revision(request)
    return (
        current if start == current.commit else context.revision_at(resolved, start),
        current if end == current.head else context.revision_at(resolved, end),
    )


def _stranded_notes(context: RequestContext, revision: Revision, changes: Sequence[SymbolChange]) -> list[PlacedNote]:
    """Return the notes on removed symbols that could not follow their code anywhere."""
    gone = [change.symbol for change in changes if change.kind is ChangeKind.REMOVED]
    removed = {
        symbol.path if symbol.id == symbol.path else f"{symbol.path}:{symbol.qualified}": symbol for symbol in gone
    }
    notes = notes_in(context, revision, {symbol.path for symbol in gone})
    lost = [note for note in notes if note.on in removed and note.state in (State.GONE, State.UNSURE)]
    return [PlacedNote(brief(removed[note.on]), note) for note in lost]


def _sites(graph: GraphView, affected: Sequence[Affected]) -> list[Site]:
    sites = [site_of(graph, user.symbol, user.use) for user in affected]
    for site, user in zip(sites, affected, strict=True):
        site.line = user.line
    return sites
