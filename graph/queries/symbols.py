"""Which symbol a name means, and which symbols are one entity: a definition and its separate declarations."""

from __future__ import annotations

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice

from ...core import ids, limits
from ...core.code import TITLED_KINDS, TYPE_KINDS, EdgeKind, Part, SkipReason, Symbol, SymbolKind
from ...core.errors import Ambiguous, InvalidInput, LimitExceeded, NotFound
from ...core.limits import LISTED_CANDIDATES
from ...indexer.languages import all_languages
from ...indexer.languages.testing import testing_of
from ..store.view import GraphView

_NEAR_NAMES = 5

# Names are also joined as in `Shop\Oven` and `Oven#heat`.
_SEPARATOR = re.compile(r"::|\.|(?<=\w)[\\#](?=[^\W\d])")
_TITLE_JOINT = re.compile(r" > |/|::")
_PATH_END = re.compile(r"(?<!:):(?!:)|(?<!:):(?=::)")
# A compiler's or an editor's column may follow the line.
LINE_AND_COLUMN = re.compile(r"([0-9]{1,9})(?::[0-9]+)?")
# Files that stand for their folder in a module's name.
_FOLDER_MODULES = frozenset({"__init__", "index", "mod", "lib"})
_NAMES_AT_ONCE = 100_000


class SkippedFile(NotFound):
    """The error for asking about a file that is tracked, but was not indexed."""


def find_symbol(view: GraphView, spelling: str, folder: str = "") -> Symbol:
    """Return the one symbol that a user's spelling means, or raise `NotFound` or `Ambiguous` with candidates.

    `folder` is where the user stands, relative to the root.
    """
    spelling = spelling.strip()
    if not spelling:
        raise InvalidInput("The symbol's name is empty.", "Write it as name, Class.method, path:name or path:LINE.")
    if len(spelling) > limits.SPELLING_CHARS:
        raise LimitExceeded(f"A symbol's name may have at most {limits.SPELLING_CHARS:,} characters.")
    found = (
        _matches(view, spelling, folder) or _by_inheritance(view, spelling, folder) or _by_title(view, spelling, folder)
    )
    if not found:
        raise _unknown(view, spelling, folder)
    if len(found) > 1:
        found.sort(key=lambda symbol: listing_order(view, symbol))
        hint = "Use one of these." if len(found) <= LISTED_CANDIDATES else f"These are the first {LISTED_CANDIDATES}."
        if len(found) <= LISTED_CANDIDATES and (shared := _shared_declaration(view, found)):
            hint = f"Use one of these, or their declaration for all of them: {spell(view, shared)}"
        candidates = [spell(view, symbol) for symbol in found[:LISTED_CANDIDATES]]
        raise Ambiguous(f"{spelling!r} could mean {len(found):,} symbols.", hint, candidates)
    return found[0]


def symbols_named(view: GraphView, name: str) -> list[Symbol]:
    """Return every symbol that a name can mean, such as `run`, `Job.run` or `jobs.Job.run`."""
    return _by_name(view, name) or _by_module(view, name) or _by_inheritance(view, name, "")


def find_path(view: GraphView, written: str, folder: str = "") -> str:
    """Return the tracked path that `written` means, from the root or else from `folder`."""
    if path := tracked_path(view, written, folder):
        return path
    near = near_paths(written, view.files)
    raise NotFound(
        f"The repository has no file {written!r}.", "" if near else "Files that git ignores are not indexed.", near
    )


def near_paths(written: str, paths: Collection[str]) -> list[str]:
    """Return the few paths that end with `written`, or else resemble it."""
    ending = sorted(path for path in paths if path.endswith(f"/{written}"))
    return (ending or _closest(written, iter(paths)))[:_NEAR_NAMES]


def spell(view: GraphView, symbol: Symbol) -> str:
    """Return a spelling that means this symbol and no other."""
    if symbol.kind is SymbolKind.FILE:
        return symbol.path
    by_name, by_line = f"{symbol.path}:{symbol.qualified}", f"{symbol.path}:{symbol.line}"
    if _in_file(view, symbol.path, symbol.qualified) == [symbol]:
        return by_name
    if view.symbol_at(symbol.path, symbol.line) == symbol:
        return by_line
    return f"{by_name}#{_namesakes(view, symbol.path, symbol.qualified).index(symbol) + 1}"


def _shared_declaration(view: GraphView, symbols: Sequence[Symbol]) -> Symbol | None:
    """Return a declaration that all of the symbols define, if there is one."""
    first, *others = (declarations_of(view, symbol) for symbol in symbols)
    return next((declaration for declaration in first if all(declaration in other for other in others)), None)


def _matches(view: GraphView, spelling: str, folder: str) -> list[Symbol]:
    for written, rest in _splits(spelling):
        if path := tracked_path(view, written, folder):
            return _in_file(view, path, rest)
    # A file called `build` must not hide a function called so: `./build` means the file.
    own = view.symbol(tracked_path(view, spelling, folder) or "")
    if own and "/" in spelling:
        return [own]
    found = _by_name(view, spelling) or _by_module(view, spelling)
    if own and found and "." in spelling:
        return [own]
    return found or ([own] if own else [])


def _splits(spelling: str) -> list[tuple[str, str]]:
    """Return each way to read a spelling as `path:rest`. A path may hold colons too."""
    return [(spelling[: colon.start()], spelling[colon.end() :]) for colon in _PATH_END.finditer(spelling)]


def tracked_path(view: GraphView, written: str, folder: str) -> str | None:
    """Return what `find_path` does, or None in place of an error."""
    nearby = posixpath.normpath(posixpath.join(folder, written))
    choices = (nearby, posixpath.normpath(written)) if written.startswith(("./", "../")) else (written, nearby)
    return next((path for path in choices if view.file(path)), None)


def _in_file(view: GraphView, path: str, rest: str) -> list[Symbol]:
    """Return the symbols of a file that `rest` means: a line, a name, or `name#N` for the Nth of that name."""
    if line := LINE_AND_COLUMN.fullmatch(rest):
        own = view.symbol(path)
        inside = own and 1 <= int(line[1]) <= own.end_line
        return [symbol] if inside and (symbol := view.symbol_at(path, int(line[1]))) else []
    qualified, _, ordinal = rest.rpartition("#")
    if qualified and LINE_AND_COLUMN.fullmatch(ordinal) and ordinal.isdigit() and int(ordinal):
        nth = _namesakes(view, path, qualified)[int(ordinal) - 1 : int(ordinal)]
        return nth or _with_title(view.symbols(path), rest)
    wanted = dotted(rest)
    symbols = [symbol for symbol in view.symbols(path) if is_named_by_code(symbol) and symbol.name in rest]
    found = [symbol for symbol in symbols if _ends_with(dotted(symbol.qualified), wanted)]
    if not found:
        return _with_title(view.symbols(path), rest)
    # A path qualifies a name, so the whole name wins here even when it is a bare one.
    return distinct(view, [symbol for symbol in found if dotted(symbol.qualified) == wanted] or found)


def _namesakes(view: GraphView, path: str, qualified: str) -> list[Symbol]:
    return [symbol for symbol in view.symbols(path) if symbol.qualified == qualified and symbol.id != path]


def _by_name(view: GraphView, spelling: str) -> list[Symbol]:
    wanted = dotted(spelling)
    found = [
        symbol
        for name in _endings(spelling)
        for symbol in view.named(name, lambda _, qualified: _ends_with(dotted(qualified), wanted))
        if is_named_by_code(symbol)
    ]
    if _SEPARATOR.search(spelling):
        found = [symbol for symbol in found if dotted(symbol.qualified) == wanted] or found
    types = {dotted(symbol.qualified) for symbol in found if symbol.kind in TYPE_KINDS}
    found = [symbol for symbol in found if not _constructs(symbol, types)]
    return distinct(view, found)


def is_named_by_code(symbol: Symbol) -> bool:
    """Tell whether a name can mean the symbol at once. A test's title, often a function's name, counts only last."""
    return symbol.kind is not SymbolKind.FILE and symbol.kind not in TITLED_KINDS


def _by_title(view: GraphView, spelling: str, folder: str) -> list[Symbol]:
    """Match a test by its title, perhaps after those of its suites, or by the name that its runner gives it."""
    if any(tracked_path(view, written, folder) for written, _ in _splits(spelling)):
        return []
    names = [spelling, *(spelling[joint.end() :] for joint in _TITLE_JOINT.finditer(spelling))]
    languages = filter(None, map(all_languages().get, view.totals.languages))
    names += [rules.symbol_name(spelling) for rules in map(testing_of, languages) if rules and rules.symbol_name]
    return _with_title([symbol for name in dict.fromkeys(names) for symbol in view.named(name)], spelling)


def _with_title(symbols: Sequence[Symbol], spelling: str) -> list[Symbol]:
    titled = [symbol for symbol in symbols if symbol.kind in TITLED_KINDS]
    endings = (f" > {spelling}", f"/{spelling}", f"::{spelling}")
    cases = (symbol for symbol in symbols if symbol.harness and symbol.harness.part is Part.CASE)
    return (
        [symbol for symbol in titled if symbol.qualified == spelling]
        or [symbol for symbol in titled if symbol.name == spelling or symbol.qualified.endswith(endings)]
        or [symbol for symbol in cases if symbol.harness and _ends_with(symbol.harness.name, spelling)]
    )


def _constructs(symbol: Symbol, types: set[str]) -> bool:
    return symbol.kind is SymbolKind.CONSTRUCTOR and dotted(symbol.qualified).rpartition(".")[0] in types


def _by_module(view: GraphView, spelling: str) -> list[Symbol]:
    """Match a spelling like `flask.app.Flask.run`: the end of a file's or a folder's path, then a qualified name."""
    wanted = dotted(spelling).removeprefix("crate.")

    def matching(modules: Callable[[str], list[str]]) -> list[Symbol]:
        def accept(path: str, qualified: str) -> bool:
            module = wanted.removesuffix(f".{dotted(qualified)}")
            return module != wanted and any(_ends_with(known, module) for known in modules(path))

        found = [symbol for name in _endings(spelling) for symbol in view.named(name, accept)]
        return distinct(view, [symbol for symbol in found if is_named_by_code(symbol)])

    return matching(_file_modules) or matching(lambda path: [posixpath.dirname(path).replace("/", ".")])


def _by_inheritance(view: GraphView, spelling: str, folder: str) -> list[Symbol]:
    """Match a spelling like `Sub.method`, where only a base class defines the method."""
    if not (separators := list(_SEPARATOR.finditer(spelling))):
        return []
    owner, name = spelling[: separators[-1].start()], spelling[separators[-1].end() :]
    types = [symbol for symbol in _matches(view, owner, folder) if symbol.kind in TYPE_KINDS] if owner and name else []
    return distinct(view, [member for subtype in types for member in _inherited(view, subtype, name)])


def _file_modules(path: str) -> list[str]:
    """Return the dotted module names by which a file may be known."""
    module = posixpath.splitext(path)[0].replace("/", ".").replace("-", "_")
    folder, _, stem = module.rpartition(".")
    modules = [module, folder] if stem in _FOLDER_MODULES else [module]
    # A package's name may skip its `src` folder.
    return modules + [f"{module}.".replace(".src.", ".")[:-1] for module in modules]


def _endings(spelling: str) -> list[str]:
    """Return what the symbol's own name may be. It can hold a separator itself, like `operator std::string`."""
    return [spelling, *(spelling[found.end() :] for found in _SEPARATOR.finditer(spelling))]


def dotted(name: str) -> str:
    """Return a qualified name with its parts joined by dots, however its language joins them."""
    return _SEPARATOR.sub(".", name.removeprefix("::"))


def _ends_with(name: str, ending: str) -> bool:
    return name == ending or name.endswith(f".{ending}")


def _unknown(view: GraphView, spelling: str, folder: str) -> NotFound:
    """Return the error for a spelling that matches nothing, with near names."""
    splits = _splits(spelling)
    for written, rest in splits:
        if path := tracked_path(view, written, folder):
            return _unknown_in_file(view, path, rest)
    if path := tracked_path(view, spelling, folder):
        return _unknown_in_file(view, path, "")
    if splits or "/" in spelling:
        written, rest = splits[0] if splits else (spelling, "")
        try:
            return _unknown_in_file(view, find_path(view, written, folder), rest)
        except NotFound as error:
            return NotFound(
                error.message, error.hint, [f"{path}:{rest}" if rest else path for path in error.candidates]
            )
    name = _endings(spelling)[-1]
    size = len(name)
    names = _closest(name, view.names(size * 2 // 3, size * 3 // 2 + 1, name))
    groups = islice((symbols for name in names if (symbols := view.named(name))), _NEAR_NAMES)
    near = _near(view, spelling, [symbol for symbols in groups for symbol in symbols])
    hint = "" if near else "`anchorline grep` looks for any text."
    if any(file.skipped is SkipReason.SUBMODULE for file in view.problem_files):
        hint = "It may be in a submodule that could not be read; `anchorline status` says what to do."
    return NotFound(f"No symbol is called {spelling!r}.", hint, near)


def _unknown_in_file(view: GraphView, path: str, rest: str) -> NotFound:
    file, own = view.files[path], view.symbol(path)
    if file.skipped or not own:
        return SkippedFile(f"{path} was not indexed: {file.problem or file.skipped}")
    if line := LINE_AND_COLUMN.fullmatch(rest):
        return NotFound(f"{path} has no line {line[1]}: its lines are 1 to {own.end_line}.")
    symbols = view.symbols(path)
    names = _closest(_endings(rest)[-1], (symbol.name for symbol in symbols))
    near = _near(view, rest, [symbol for symbol in symbols if symbol.name in names])
    return NotFound(f"{path} has no symbol called {rest!r}.", "`anchorline outline` lists a file's symbols.", near)


def _closest(wanted: str, choices: Iterator[str]) -> list[str]:
    """Return the choices that resemble `wanted`, the closest first."""
    from rapidfuzz import fuzz, process  # Only a miss pays for loading it.

    scores: dict[str, float] = {}
    while chunk := list(islice(choices, _NAMES_AT_ONCE)):
        found = process.extract(wanted, chunk, scorer=fuzz.ratio, processor=str.lower, score_cutoff=70, limit=None)
        scores.update({choice: score for choice, score, _ in found})
    return sorted(scores, key=lambda choice: (-scores[choice], choice))


def _near(view: GraphView, spelling: str, symbols: Sequence[Symbol]) -> list[str]:
    """Return spellings of the few symbols that most resemble `spelling`."""
    from rapidfuzz import fuzz

    wanted = dotted(spelling).lower()

    def likeness(symbol: Symbol) -> float:
        return fuzz.ratio(wanted, ".".join(dotted(symbol.qualified).lower().split(".")[-1 - wanted.count(".") :]))

    ranked = sorted(symbols, key=lambda symbol: (-likeness(symbol), listing_order(view, symbol)))
    return [spell(view, symbol) for symbol in distinct(view, ranked[: 4 * _NEAR_NAMES])[:_NEAR_NAMES]]


def distinct(view: GraphView, symbols: Sequence[Symbol]) -> list[Symbol]:
    """Keep one symbol for each entity, in order. A definition stands for its declarations."""
    if len(symbols) < 2:
        return list(symbols)
    present = {symbol.id for symbol in symbols}
    defined = definitions_of(view, symbols)
    entities: dict[object, Symbol] = {}
    for symbol in symbols:
        definitions = [definition.id for definition in defined.get(symbol.id, ())]
        if symbol.kind is SymbolKind.NAMESPACE:
            entities.setdefault((symbol.kind, symbol.qualified, symbol.path), symbol)
        elif present.isdisjoint(definitions):
            entities.setdefault(tuple(definitions) or symbol.id, symbol)
    return list(entities.values())


def canonical(view: GraphView, symbol: Symbol) -> Symbol:
    """Return the definition of a declaration that has exactly one, or else the symbol itself."""
    definitions = definitions_of(view, [symbol]).get(symbol.id, ()) if symbol.declaration else ()
    return definitions[0] if len(definitions) == 1 else symbol


def all_forms(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """Return the symbol, followed by its definitions and its declarations."""
    return [symbol, *definitions_of(view, [symbol]).get(symbol.id, ()), *declarations_of(view, symbol)]


def definitions_of(view: GraphView, symbols: Sequence[Symbol]) -> dict[str, list[Symbol]]:
    """Map the id of each declaration in `symbols` to its definitions, such as one for each platform."""
    declarations = {symbol.id: symbol for symbol in symbols if symbol.declaration}
    if not declarations:
        return {}
    found: defaultdict[str, dict[str, Symbol]] = defaultdict(dict)
    for edge in view.edges_to(declarations, EdgeKind.DEFINES):
        definition = view.origin(edge)
        found[edge.target][definition.id] = definition
    for symbol in declarations.values():
        if symbol.id not in found and (stubs := _signatures(view, symbol)):
            # With no body anywhere, as in a stub file, the first signature stands for the others.
            bodies = [stub for stub in stubs if not stub.declaration] or stubs[:1]
            if bodies != [symbol]:
                found[symbol.id] = {body.id: body for body in bodies}
    return {symbol: [bodies[body] for body in sorted(bodies)] for symbol, bodies in found.items()}


def declarations_of(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """Return the declarations that `symbol` defines, alone or with others."""
    edges = [edge for edge in view.edges_from(symbol) if edge.kind is EdgeKind.DEFINES]
    tied = {edge.target: target for edge in edges if (target := view.symbol(edge.target)) and target != symbol}
    stubs = [stub for stub in _signatures(view, symbol) if stub.id not in tied and stub != symbol]
    defined = definitions_of(view, stubs)
    return [*tied.values(), *(stub for stub in stubs if symbol in defined.get(stub.id, ()))]


def _signatures(view: GraphView, symbol: Symbol) -> list[Symbol]:
    """Return the signatures and bodies of a function that its file declares more than once, or else nothing."""
    if view.symbol(ids.symbol_id(symbol.path, symbol.qualified, 1)) is None:
        return []
    file = view.file(symbol.path)
    language = all_languages().get(file.language) if file else None
    # With overloading, these may be different functions, so only a `defines` edge ties two of them.
    if language and language.overloading:
        return []
    found: list[Symbol] = []
    while other := view.symbol(ids.symbol_id(symbol.path, symbol.qualified, len(found))):
        found.append(other)
    return found


def listing_order(view: GraphView, symbol: Symbol) -> tuple[bool, str, int, str]:
    """Return the sort key for listing symbols: by path and line, with vendored and generated files last."""
    return symbol.path in view.listed_last, symbol.path, symbol.line, symbol.id


def _inherited(view: GraphView, owner: Symbol, name: str) -> list[Symbol]:
    """Return the members called `name` that a type inherits, apart from those that a nearer base hides."""
    above = ancestors(view, owner)
    declared = {base: found for base in above if (found := _own_members(view, base, name))}
    hidden = {further for base in declared for further in ancestors(view, base)}
    return [canonical(view, member) for base, found in declared.items() if base not in hidden for member in found]


def ancestors(view: GraphView, owner: Symbol) -> list[Symbol]:
    """Return the types that a type extends, nearest first."""
    found = [owner]
    for below in found:
        for edge in view.edges_from(below):
            is_base = edge.kind is EdgeKind.INHERITS and edge.certain
            if is_base and (base := view.symbol(edge.target)) and base not in found:
                found.append(base)
    return found[1:]


def _own_members(view: GraphView, owner: Symbol, name: str) -> list[Symbol]:
    spellings, folder = (f"{owner.qualified}.{name}", f"{owner.qualified}::{name}"), posixpath.dirname(owner.path)
    found = view.named(name, lambda path, qualified: qualified in spellings and posixpath.dirname(path) == folder)
    # A method may stand in any file of its type's folder. One that is written inside a type belongs to that type.
    return [member for member in found if member.path == owner.path] or [
        member for member in found if member.parent in ("", member.path)
    ]
