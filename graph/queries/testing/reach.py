"""The walk from changed code to the test cases that may run it.

Unlike the walk that lists users, it has no limit on depth and it goes on from guesses, since a missing test costs more
than one too many. All sure steps are taken first, so a case counts as guessed only if nothing else reaches it.

By default it takes only likely ways: those with one guess, or with a second from a method to the users of its class,
which is how a language or a framework enters a library, or from a program to the tests that start it. Other second
guesses add much of a suite and few true cases. If no likely way reaches any case, it takes up to three guesses.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from heapq import heappop, heappush
from typing import Any, NamedTuple

from ....core.code import CALLABLE_KINDS, TITLED_KINDS, TYPE_KINDS, EdgeKind, Part, Symbol, SymbolKind
from ....indexer.languages.testing import Lineage
from ...store.view import IncomingEdge
from ..uses import ANY_USE, DOUBT, GUESSED, POSSIBLE, RUNNING, Use, Via, walk_uses
from .cases import CaseIndex, plays
from .fixtures import FixtureIndex
from .guesses import Guesser
from .launches import LaunchIndex

_RUNS_WHAT_IT_HOLDS = CALLABLE_KINDS | TITLED_KINDS
_SYMBOLS_AT_ONCE = 500
_GUESSES_AS_LAST_RESORT = 3


class _Rank(NamedTuple):
    """The order in which steps are taken, and in which they are preferred."""

    doubt: int
    guesses: int
    depth: int


class Step(NamedTuple):
    """How the walk came to a symbol or a case."""

    via: Via
    """The least certain step on the way."""
    depth: int
    previous: Symbol | None
    """The symbol one step nearer to the change. It is None for what changed itself."""
    edge: IncomingEdge | None = None
    """The use of `previous`, if one is written."""
    through: Symbol | None = None
    guesses: int = 0
    """How many of the steps on the way are guesses."""
    is_likely: bool = True

    def onward(self, previous: Symbol, via: Via = Via.DIRECT, *, enters: bool = False) -> Step:
        weakest, is_guess = via if DOUBT[via] > DOUBT[self.via] else self.via, DOUBT[via] == GUESSED
        is_likely = self.is_likely and (not is_guess or self.guesses < (2 if enters else 1))
        return Step(weakest, self.depth + 1, previous, guesses=self.guesses + is_guess, is_likely=is_likely)

    def is_within(self, guesses: int | None) -> bool:
        """Tell whether the way has at most this many guesses, or for None, whether it is likely."""
        return self.is_likely if guesses is None else self.guesses <= guesses

    @property
    def rank(self) -> _Rank:
        return _Rank(DOUBT[self.via], self.guesses, self.depth)


CHANGED = Step(Via.DIRECT, 0, None)


class ReachedTests(NamedTuple):
    cases: dict[Lineage, Step]
    groups: set[Symbol]
    """The classes, suites and files that are reached as a whole."""
    cut: bool
    """Whether the walk stopped at its limit on edges."""
    guessed: bool
    """Whether it took any guess, even one that led to no case."""


def reach_tests(index: CaseIndex, roots: Sequence[Symbol], guesses: int | None, most_edges: int) -> ReachedTests:
    """Find the cases that reach any of `roots` by a way with at most this many guesses, or else by a likely one."""

    def walk(key: object) -> list[Any]:
        reached = _Walk(index, guesses).run(roots if roots and index.may_have_cases else (), most_edges)
        if guesses is None and reached.guessed and not (reached.cases or reached.cut):
            reached = _Walk(index, _GUESSES_AS_LAST_RESORT).run(roots, most_edges)
        # The cache weighs an entry by its length.
        return [reached.groups, reached.cut, reached.guessed, *reached.cases.items()]

    groups, cut, guessed, *cases = index.view.answers.get(
        ("tests", guesses, most_edges, *(root.id for root in roots)), walk
    )
    return ReachedTests(dict(cases), groups, cut, guessed)


class _Walk:
    def __init__(self, index: CaseIndex, guesses: int | None) -> None:
        self._index, self._view, self._guesses = index, index.view, guesses
        self._fixtures = FixtureIndex(index)
        self._best: dict[Symbol, Step] = {}
        self._levels: dict[_Rank, list[Symbol]] = {}
        self._ranks: list[_Rank] = []
        self._cases: dict[Lineage, Step] = {}
        self._groups: set[Symbol] = set()
        self._guesser = Guesser(index)
        self._launches = LaunchIndex(index)

    def run(self, roots: Sequence[Symbol], most_edges: int) -> ReachedTests:
        self._visit(roots, CHANGED)
        edges, guessed = 0, False
        while self._ranks:
            rank, level = self._next_level()
            guessed |= rank.guesses > 0
            usable = [symbol for symbol in level if not self._is_private_to_case(symbol)]
            may_guess = rank.guesses < (1 if self._guesses is None else self._guesses)
            uses, cut = walk_uses(self._view, usable, ANY_USE, 1, GUESSED if may_guess else POSSIBLE)
            edges += len(uses)
            for use in uses:
                self._follow(use, self._best.get(use.used) or self._best[level[0]])
            for symbol in level:
                self._enter(symbol, self._best[symbol])
            if may_guess:
                self._guess_mentions(usable)
            if may_guess or (self._guesses is None and rank.guesses == 1):
                self._guess_carriers(usable, uses)
                self._guess_launchers(usable)
            if cut or (edges > most_edges and self._ranks):
                return ReachedTests(self._cases, self._groups, True, guessed)
        self._record_imported()
        return ReachedTests(self._cases, self._groups, False, guessed)

    def _next_level(self) -> tuple[_Rank, list[Symbol]]:
        """Take symbols of the best rank, but not so many that the walk goes far past its limit."""
        rank = self._ranks[0]
        waiting = self._levels[rank]
        level = [symbol for symbol in waiting[:_SYMBOLS_AT_ONCE] if self._best[symbol].rank == rank]
        del waiting[:_SYMBOLS_AT_ONCE]
        if not waiting:
            del self._levels[heappop(self._ranks)]
        return rank, level

    def _record_imported(self) -> None:
        """Record the files in which a case that was reached runs again."""
        worst_first = sorted(self._cases.items(), key=lambda found: found[1].rank, reverse=True)
        steps = {case[0]: step for case, step in worst_first if case[0].harness}
        for symbol, path in self._index.importers(steps):
            self._record_whole(path, steps[symbol])

    def _record_whole(self, path: str, step: Step) -> None:
        """Record a file that imports cases. It has no symbols for them, so it stands for them itself."""
        if step.is_within(self._guesses) and (file := self._view.symbol(path)):
            self._record(self._index.in_file(path) or [(file,)], step)
            self._groups.add(file)

    def _record_served_imports(self, symbol: Symbol, step: Step) -> None:
        """Record the files whose imported cases may use a top-level fixture or set-up function."""
        rules = self._index.rules(symbol.path)
        for path in self._index.importing_cases if rules and rules.runs_imported and not symbol.parent else ():
            if rules and rules.serves(symbol.path, path):
                self._record_whole(path, step)

    def _is_private_to_case(self, symbol: Symbol) -> bool:
        """Tell whether no other test can use a symbol, which saves looking for its uses."""
        if symbol.kind in TITLED_KINDS:
            return True
        cases = (outer for outer in self._index.lineage(symbol)[:-1] if plays(outer, Part.CASE))
        return any(map(self._index.is_run_by_runner, cases))

    def _visit(self, symbols: Iterable[Symbol], step: Step) -> None:
        rank = step.rank
        for symbol in symbols if step.is_within(self._guesses) else ():
            if symbol not in self._best or rank < self._best[symbol].rank:
                self._best[symbol] = step
                if rank not in self._levels:
                    self._levels[rank] = []
                    heappush(self._ranks, rank)
                self._levels[rank].append(symbol)

    def _record(self, cases: Iterable[Lineage], step: Step) -> None:
        for case in cases if step.is_within(self._guesses) else ():
            if case not in self._cases or step.rank < self._cases[case].rank:
                self._cases[case] = step

    def _follow(self, use: Use, step: Step) -> None:
        edge, via = use.edge, use.via
        if edge.kind is EdgeKind.OVERRIDES:
            return
        if edge.kind is EdgeKind.IMPORTS:
            # Importing a name runs nothing, but importing a file runs its top level.
            if use.used.kind is not SymbolKind.FILE:
                return
            via = Via.IMPLICIT
        onward = step.onward(use.used, via)._replace(edge=edge, through=use.through)
        user = self._user(edge)
        if edge.kind is EdgeKind.REFERENCES:
            # A guess follows a class or a registry to the code that may run what it holds. These uses run nothing.
            is_carrier = step.edge is None and step.via is Via.IMPLICIT
            if is_carrier and (_is_in_signature(use, user) or _only_registers(use, user)):
                return
            # At the top level, `app.add(f)` matters to those who use `app`, and not to all who import the file.
            is_registered = user.kind is SymbolKind.FILE and not self._index.is_test_file(user.path)
            variables = self._guesser.registries(edge.path, edge.line, edge.line) if is_registered else []
            if variables and use.used.kind is not SymbolKind.CONSTANT:
                self._visit(variables, step.onward(use.used, Via.IMPLICIT))
                return
        self._visit([user], onward)
        # A variable's value is worked out as its file loads, even for the tests that never read it.
        if edge.kind is EdgeKind.CALLS and user.kind is SymbolKind.CONSTANT and self._index.is_shared(user.path):
            self._record_files(self._served(user.path), onward.onward(user, Via.IMPLICIT))

    def _user(self, edge: IncomingEdge) -> Symbol:
        """Return the symbol that makes a use. One in a decorator or a table's value belongs to what that defines."""
        origin = self._view.origin(edge)
        if origin.kind is not SymbolKind.FILE and origin.kind not in TYPE_KINDS:
            return origin
        inner = self._index.symbol_at(edge.path, edge.line)
        is_inside = inner is not None and (origin.kind is SymbolKind.FILE or inner.start_line > origin.line)
        return inner if inner and is_inside else origin

    def _enter(self, symbol: Symbol, step: Step) -> None:
        """Record the cases that a symbol is or runs for, and go on to the test code around it."""
        index, onward = self._index, step.onward(symbol)
        rules = index.rules(symbol.path)
        if rules is None:
            if index.is_test_file(symbol.path) and self._view.files[symbol.path].language:
                self._record([(symbol,)], step)
        elif symbol.kind is SymbolKind.FILE:
            self._enter_top_level(symbol, step)
        elif plays(symbol, Part.CASE):
            self._record(index.instances(symbol), step)
            if rules.methods_need_host and symbol.kind is SymbolKind.METHOD:
                self._visit(self._hosts(symbol), onward)
        elif symbol.kind in TYPE_KINDS or symbol.kind is SymbolKind.SUITE:
            self._record(index.of_class(symbol), onward if step.edge is None else step)
            self._groups.add(symbol)
        elif plays(symbol, Part.FIXTURE):
            self._record(self._fixtures.users(symbol), onward)
            self._record_served_imports(symbol, step.onward(symbol, Via.IMPLICIT))
        elif plays(symbol, Part.SETUP):
            self._enter_set_up(symbol, onward)
            self._record_served_imports(symbol, onward)
        elif symbol.kind in (SymbolKind.CONSTRUCTOR, SymbolKind.FIELD) and index.is_test_file(symbol.path):
            self._visit((cls for cls in index.owners(symbol) if index.of_class(cls)), onward)
        elif not symbol.parent and len(programs := index.in_file(symbol.path)) == 1:
            self._record((case for case in programs if case[0].kind is SymbolKind.FILE), step)
        if holder := self._holder(symbol):
            self._visit([holder], onward if index.is_test_file(symbol.path) else step.onward(symbol, Via.IMPLICIT))

    def _hosts(self, method: Symbol) -> list[Symbol]:
        """Return the functions that use a method's type, one of which hands it to the framework."""
        users = (self._view.origin(use.edge) for use in walk_uses(self._view, self._index.owners(method), RUNNING).uses)
        return [user for user in users if user.kind is not SymbolKind.METHOD]

    def _holder(self, symbol: Symbol) -> Symbol | None:
        """Return the nearest function, case or suite around a symbol. A case does not run the rest of its suite."""
        kinds = CALLABLE_KINDS | {SymbolKind.TEST} if symbol.kind in TITLED_KINDS else _RUNS_WHAT_IT_HOLDS
        holder = next((outer for outer in reversed(self._index.lineage(symbol)[:-1]) if outer.kind in kinds), None)
        is_helper = holder and holder.kind is SymbolKind.SUITE and symbol.kind is SymbolKind.FUNCTION
        return None if is_helper else holder

    def _enter_set_up(self, symbol: Symbol, onward: Step) -> None:
        index = self._index
        if owners := index.owners(symbol):
            self._visit((cls for cls in owners if index.is_test_file(cls.path) or index.holding(cls)), onward)
            return
        rules = index.rules(symbol.path)
        served = self._served(symbol.path)
        if not served and index.is_test_file(symbol.path):  # It may be imported, or be in a plugin.
            served = [path for path in index.test_files if index.rules(path) is rules]
            onward = onward.onward(symbol, Via.IMPLICIT)._replace(depth=onward.depth)
        self._record_files(served, onward)
        if not index.is_test_file(symbol.path):
            self._visit(filter(None, [self._view.symbol(symbol.path)]), onward)

    def _enter_top_level(self, file: Symbol, step: Step) -> None:
        if self._index.is_test_file(file.path):
            self._record_files(self._served(file.path), step.onward(file) if step.edge is None else step)
        else:
            self._record_files(self._served(file.path), step.onward(file, Via.IMPLICIT))
            self._visit(self._index.children(file), step.onward(file, Via.IMPLICIT))

    def _served(self, path: str) -> list[str]:
        """Return the files with cases for which the top-level code at `path` runs."""
        index, rules = self._index, self._index.rules(path)
        others = index.test_files if index.is_shared(path) else ()
        paths = [
            path,
            *(other for other in others if rules and rules.serves(path, other) and index.rules(other) is rules),
        ]
        return [other for other in paths if index.in_file(other)]

    def _record_files(self, paths: Iterable[str], step: Step) -> None:
        for path in paths if step.is_within(self._guesses) else ():
            self._record(self._index.in_file(path), step)
            self._groups.update(filter(None, [self._view.symbol(path)]))

    def _guessable(self, level: Sequence[Symbol]) -> list[Symbol]:
        return [s for s in level if s.kind is not SymbolKind.FILE and not self._index.is_run_by_runner(s)]

    def _guess_mentions(self, level: Sequence[Symbol]) -> None:
        for symbol, user in self._guesser.mentions(self._guessable(level)):
            self._visit([user], self._best[symbol].onward(symbol, Via.NAME))

    def _guess_carriers(self, level: Sequence[Symbol], uses: Sequence[Use]) -> None:
        running: defaultdict[str, list[Use]] = defaultdict(list)
        for use in uses:
            if use.edge.kind in RUNNING:
                running[use.used.id].append(use)
        for symbol in self._guessable(level):
            for carrier in self._guesser.carriers(symbol, running[symbol.id]):
                onward = self._best[symbol].onward(symbol, Via.IMPLICIT, enters=carrier.kind in TYPE_KINDS)
                self._visit([carrier], onward)

    def _guess_launchers(self, level: Sequence[Symbol]) -> None:
        for symbol in level:
            self._visit(self._launches.launchers(symbol), self._best[symbol].onward(symbol, Via.IMPLICIT, enters=True))


def _only_registers(use: Use, user: Symbol) -> bool:
    """Tell whether a use is a variable in a decorator of other than a test, as in `@app.route(…)`."""
    is_decorator = user.start_line <= use.edge.line < user.line and user.harness is None
    return is_decorator and use.used.kind is SymbolKind.CONSTANT


def _is_in_signature(use: Use, user: Symbol) -> bool:
    """Tell whether a use names a type in a function's signature, other than as a default value."""
    name = use.used.name
    is_named = use.used.kind in TYPE_KINDS and user.kind in CALLABLE_KINDS and use.edge.line == user.line
    return is_named and name in user.signature and "=" not in user.signature and user.end_line > user.line
