"""What a definition's own file does to it from outside its text."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice
from posixpath import basename
from zlib import crc32

from tree_sitter import Node

from ...core import limits
from ...core.code import TYPE_KINDS, SymbolKind
from ...indexer.extraction.facts import DECLARATION
from ...indexer.languages.surroundings_reader import ANY_NAME, OWN_FILE, Effect, surroundings_reader
from ...indexer.languages.token_rules import listed
from ..model import Dependency, Place, Reliance, Shape, Version
from ..source_files import SourceFile, Unit
from .spelling import conjuncts, group_end, negation, spell, tokens_of

ALTERNATIVES = " | "
"""What separates the origins of a name that several imports may bind."""
BASES, MODIFIERS = "bases", "modifiers"

_UNQUALIFIED_NAME = re.compile(rb"(?<![\w$\x80-\xff])(?<![^.]\.)(?<!::)(?<!->)[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")
_NAME_NODE = re.compile(r"(?<!field_)(?<!(?<!shorthand_)property_)identifier|^name$|^constant$")
_LINE = re.compile(rb".+")
_TYPE_KEYWORDS = frozenset("class struct union interface enum trait object record module extension type".split())
_LONGEST_VALUE = 200
_MOST_LINES = 40
_MOST_REBINDINGS = 8


def surroundings_of(unit: Unit, *, with_imports: bool = True) -> list[Dependency]:
    """Return the imports that the definition uses, what encloses it, and what replaces it later in its file."""
    file = unit.file
    if file.tree is None:
        return []
    # Kept on the file, so that it is shared by all of its definitions and freed with them.
    if "surroundings" not in vars(file):
        vars(file)["surroundings"] = _FileSurroundings(file, file.tree.root_node)
    return vars(file)["surroundings"].of(unit, with_imports)


class _FileSurroundings:
    """What the language's reader found in one file, arranged for looking up its definitions."""

    def __init__(self, file: SourceFile, root: Node) -> None:
        self._file, self._root, self._source = file, root, file.source or b""
        self._reader = reader = surroundings_reader(file.language)(file.path, self._source, root)
        reader.read()
        self._exports, self._rebindings = _by_name(reader.exports), _by_name(reader.rebindings)
        # `CONFIG.attempts = 3` sets a part of the value `CONFIG`, unless that part is a definition of its own.
        defined = {re.sub(":+", ".", unit.qualified) for unit in file.units}
        self._settings = _by_name(
            effect if effect.name in defined else effect._replace(name=effect.name.rpartition(".")[0] or effect.name)
            for effect in reader.rebindings
        )
        starts = {unit.definition.name_start for unit in file.units}
        self._builtins = listed(reader.builtins)
        hiding = (unit for unit in file.units if unit.qualified in self._builtins and unit.kind is not SymbolKind.MACRO)
        reader.imports += [Effect(unit.name, OWN_FILE, _name_span(unit), reader.everywhere) for unit in hiding]
        self._imports: dict[range, dict[str, list[Effect]]] = {}
        for effect in reader.imports:
            self._imports.setdefault(effect.scope, {}).setdefault(effect.name, []).append(effect)
        self._import_scopes = _by_position((Effect("", "", scope, scope) for scope in self._imports), starts)
        self._conditions = _by_position(reader.conditions, starts | {found.shown.start for found in reader.rebindings})
        self._access, self._attributes = _by_position(reader.access, starts), _by_position(reader.attributes, starts)
        self._headers: dict[Unit, list[Effect]] = {}
        self._versions: dict[tuple[range, ...], Version] = {}

    def of(self, unit: Unit, with_imports: bool) -> list[Dependency]:
        at, name = unit.definition.name_start, self._reader.dotted_name(unit.qualified, unit.definition.traits)
        found = list(self._imports_of(unit)) if with_imports else []
        if conditions := [effect for effect in self._conditions.get(at, ()) if _is_outside(effect, unit)]:
            tests = sorted({test for effect in conditions for test in _tests(effect.value)})
            found.append(self._dependency(Reliance.CONDITION, Reliance.CONDITION.value, " && ".join(tests), conditions))
        if access := [*self._access.get(at, ()), *self._exports.get(name, [])[-_MOST_LINES:]]:
            levels = sorted({effect.value for effect in access})
            found.append(self._dependency(Reliance.ACCESS, Reliance.ACCESS.value, ", ".join(levels), access))
        attributes = [effect for effect in self._attributes.get(at, ()) if _is_outside(effect, unit)]
        for key, effects in _by_name([*attributes, *self._headers_around(unit)]).items():
            values = sorted({_spelled(effect.value) for effect in effects})
            found.append(self._dependency(Reliance.ATTRIBUTE, key, ", ".join(values), effects))
        if rebindings := self._rebindings_of(unit, name):
            said = "; ".join(_spelled(self._reader.text(effect.shown)) for effect in rebindings)
            found.append(self._dependency(Reliance.REBINDING, Reliance.REBINDING.value, said, rebindings))
        return found

    def _imports_of(self, unit: Unit) -> Iterator[Dependency]:
        at = unit.definition.name_start
        scopes = sorted((effect.scope for effect in self._import_scopes.get(at, ())), key=len)
        if not (tables := [self._imports[scope] for scope in scopes]):
            return
        wildcards = [effect for table in tables for effect in table.get(ANY_NAME, [])[-_MOST_LINES:]]
        settled = {parameter.name for parameter in unit.definition.parameters}
        for found in _UNQUALIFIED_NAME.finditer(self._source, unit.span.start, unit.span.stop):
            name = found[0].decode(errors="replace")
            if name in settled or found.start() == at:
                continue
            effects = next((table[name][-_MOST_LINES:] for table in tables if name in table), [])
            if not (effects or (wildcards and self._is_free(name))):
                settled.add(name)
            elif self._is_code(found):
                settled.add(name)
                origins = [effect.value for effect in effects] or sorted(effect.value for effect in wildcards)
                if not effects or any(_is_outside(effect, unit) for effect in effects):
                    yield self._dependency(
                        Reliance.IMPORT, name, ALTERNATIVES.join(dict.fromkeys(origins)), effects or wildcards
                    )

    def _is_free(self, name: str) -> bool:
        is_bound = name in self._builtins or name in self._bound_names
        return not is_bound and re.match(self._reader.wildcard_names, name) is not None

    @cached_property
    def _bound_names(self) -> set[str]:
        facts = self._file.facts
        parameters = (parameter.name for found in facts.definitions for parameter in found.parameters)
        variables = (name for found in facts.definitions for name in (found.name, *found.type_parameters))
        return {*parameters, *variables, *(name for scope in facts.scopes for name in scope.names)}

    def _is_code(self, name: re.Match[bytes]) -> bool:
        """Return whether a word is a name in the code, and not a keyword, a keyword argument or prose."""
        node = self._root.descendant_for_byte_range(*name.span())
        if node is None or not _NAME_NODE.search(node.type):
            return False
        parent = node.parent
        return not (parent and parent.type == "keyword_argument" and parent.start_byte == node.start_byte)

    def _headers_around(self, unit: Unit) -> Iterator[Effect]:
        outer = unit.parent
        while outer:
            if outer.kind in TYPE_KINDS and _is_in_body(unit, outer):
                if outer not in self._headers:
                    self._headers[outer] = list(self._read_header(outer))
                yield from self._headers[outer]
            outer = outer.parent

    def _read_header(self, unit: Unit) -> Iterator[Effect]:
        """Yield the annotations, modifiers and bases of a class."""
        reader, definition = self._reader, unit.definition
        name_end = _name_span(unit).stop
        shown = range(unit.span.start, name_end + len(self._source[name_end : definition.body_start].rstrip(b"{ \t\n")))
        tokens = tokens_of(reader.text(range(unit.span.start, definition.name_start)))
        modifiers, index = set(), 0
        while index < len(tokens):
            end = _attribute_end(tokens, index)
            names = re.match(r"\W*([\w.]+)", spell(tokens[index:end]))
            if end > index + 1 and names and tokens[index] != "template":
                if not re.fullmatch(reader.idle_attributes, name := names[1].rpartition(".")[2]):
                    written = spell(tokens[index:end])
                    yield Effect(name, written, self._line_with(written, shown), unit.span)
            elif names and tokens[index] not in _TYPE_KEYWORDS:
                modifiers.add(tokens[index])
            index = end
        tokens = tokens_of(reader.text(range(name_end, shown.stop)))
        if "constructor" in tokens:
            tokens = tokens[tokens.index("constructor") + 1 :]
        for pair in ("<>", "[]") if reader.bases_in_parentheses else ("<>", "[]", "()"):
            # Type parameters, and those of a primary constructor. Ruby's `<` has no `>`.
            if tokens[:1] == [pair[0]] and pair[1] in tokens:
                tokens = tokens[group_end(tokens, 0, pair) :]
        if tokens[:1] == ["final"]:
            modifiers.add(tokens.pop(0))
        bases = spell(tokens).strip(":<{ ")
        bases = bases.removeprefix("(").removesuffix(")") if reader.bases_in_parentheses else bases
        if modifiers:
            yield Effect(MODIFIERS, " ".join(sorted(modifiers)), shown, unit.span)
        if bases and bases not in _TYPE_KEYWORDS:
            yield Effect(BASES, bases, shown, unit.span)

    def _line_with(self, spelled: str, span: range) -> range:
        """Return the line of `span` that is just the code `spelled`, or else all of `span`."""
        lines = islice(_LINE.finditer(self._source, span.start, span.stop), _MOST_LINES)
        found = (line for line in lines if _spelled(line[0].decode(errors="replace")) == spelled)
        return next((range(*line.span()) for line in found), span)

    def _rebindings_of(self, unit: Unit, name: str) -> list[Effect]:
        """Return the last few statements that replace the definition, bar a function's twin in another branch."""
        if DECLARATION in unit.definition.traits or unit.kind in (SymbolKind.NAMESPACE, SymbolKind.INTERFACE):
            return []
        at = unit.definition.name_start
        is_value = unit.kind in (SymbolKind.CONSTANT, SymbolKind.FIELD)
        named = (self._settings if is_value else self._rebindings).get(name, [])[-_MOST_REBINDINGS:]
        later = [effect for effect in named if at in effect.scope and _is_outside(effect, unit)]
        if is_value:
            return later  # All branches' values have one symbol.
        excluded = {_negation(effect.value) for effect in self._conditions.get(at, ())} if later else set()
        return [effect for effect in later if excluded.isdisjoint(self._tests_at(effect.shown.start))]

    def _tests_at(self, byte: int) -> set[str]:
        return {" && ".join(_tests(effect.value)) for effect in self._conditions.get(byte, ())}

    def _dependency(self, reliance: Reliance, name: str, value: str, effects: Sequence[Effect]) -> Dependency:
        spans = tuple(effect.shown for effect in effects)
        if spans not in self._versions:
            self._versions[spans] = self._lines(spans)
        return Dependency(reliance, name, self._versions[spans], value, in_project=value == OWN_FILE)

    def _lines(self, spans: Iterable[range]) -> Version:
        """Return the lines that hold `spans`, without the lines between them."""
        starts, path = self._file.line_starts, self._file.path
        ranges = (range(bisect_right(starts, span.start), bisect_right(starts, span.stop - 1) + 1) for span in spans)
        lines = sorted({line for found in ranges for line in found[:_MOST_LINES] if line < len(starts)})[:_MOST_LINES]
        lines = lines or [1]
        shown = (self._source[starts[line - 1] : starts[line]][: limits.SHOWN_LINE_CHARS] for line in lines)
        text = "".join(line.decode(errors="ignore").rstrip() + "\n" for line in shown)
        return Version(Place(Shape.LINES, path, basename(path), lines[0], lines[0], lines[-1]), text)


def _name_span(unit: Unit) -> range:
    return range(unit.definition.name_start, unit.definition.name_start + len(unit.name.encode()))


def _is_outside(effect: Effect, unit: Unit) -> bool:
    return effect.shown.start not in unit.span and unit.definition.name_start not in effect.shown


def _is_in_body(unit: Unit, outer: Unit) -> bool:
    """Return whether `unit` is in the body of `outer`, and that has its name first, unlike a C `typedef`."""
    return outer.definition.name_start < outer.definition.body_start <= unit.span.start < outer.span.stop


def _by_name(effects: Iterable[Effect]) -> dict[str, list[Effect]]:
    found: dict[str, list[Effect]] = {}
    for effect in effects:
        found.setdefault(effect.name, []).append(effect)
    return found


def _by_position(effects: Iterable[Effect], positions: Iterable[int]) -> dict[int, list[Effect]]:
    """Return the effects that hold at each of `positions`."""
    ordered, found = sorted(positions), defaultdict[int, list[Effect]](list)
    for effect in {(effect.name, effect.value, effect.scope): effect for effect in effects}.values():
        for position in ordered[bisect_left(ordered, effect.scope.start) : bisect_left(ordered, effect.scope.stop)]:
            found[position].append(effect)
    return found


def _attribute_end(tokens: Sequence[str], start: int) -> int:
    """Return where the annotation, attribute or template header at `start` ends, or else the next token."""
    end = start + 1
    if tokens[start] == "[":
        return group_end(tokens, start)
    if tokens[start] == "@":
        end += 1
        while tokens[end : end + 1] == ["."]:
            end += 2
    if tokens[end : end + 1] == ["<"]:
        return group_end(tokens, end, "<>")
    opening = "[" if tokens[start] == "#" else "("
    return group_end(tokens, end) if tokens[end : end + 1] == [opening] else end


_tests = lru_cache(maxsize=1024)(conjuncts)
_negation = lru_cache(maxsize=1024)(negation)


@lru_cache(maxsize=1024)
def _spelled(code: str) -> str:
    """Return one spelling of `code`. A long one ends in a checksum, so that it still differs from others."""
    text = spell(tokens_of(code))
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}… {crc32(text.encode()):08x}"
