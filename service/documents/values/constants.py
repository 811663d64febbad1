"""Where today's code gives a name a value, and what that value is at any commit."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ....anchors.documents.values.expressions import (
    Expression,
    Resolver,
    Value,
    bindings_in,
    default_of,
    last_part,
    literal,
    read_expression,
    tokens_of,
)
from ....anchors.model import Place, Shape, Target
from ....anchors.parts.keys import Key
from ....anchors.parts.versions import pick_part
from ....core.code import CALLABLE_KINDS, SymbolKind
from ....indexer.languages import language_of
from ..codebase import Codebase, File
from ..referents import Referent, fits, is_aside
from .vouching import VouchedCode

VALUE_KINDS = (SymbolKind.CONSTANT, SymbolKind.FIELD, SymbolKind.MACRO)
MOST_FILES = 30
"""How many of the files that hold a name are searched."""
BINDING_LINES = 4
"""How many lines a name and its value may span, if the name has no definition of its own."""

# Another file's constant is looked for only under a name that is spelled as one.
_SHARED = re.compile(
    r"_*[A-Z][A-Z\d_]{2,}|k[A-Z]\w+|(?:[Dd]efault|[Mm]ax|[Mm]in)[A-Z_]\w+|\w+[a-z](?:Timeout|Limit|Size)"
)
_SHARED_LINE = re.compile(rf"[^=(]{{0,80}}?\b({_SHARED.pattern})\b[^=(]{{0,80}}=(?!=)|\s*#\s*define\s+(\w+)")
_DEEPEST = 3


class Site(NamedTuple):
    """A name with the key or definition in which it gets a value: its own, or a function that has it as a default."""

    holder: Referent
    name: str


class Constants:
    """A reader of values, at today's commit or, given its `VouchedCode`, at an ancestor."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._lines = cache(lambda blob: codebase.text(blob).split("\n"))
        self.read, self.read_then, self.resolver = cache(self._read), cache(self._read_then), cache(self._resolver)
        self.sites, self.values_in = cache(self._sites), cache(self._values_in)
        self._constant = cache(self._find_constant)
        self._own, self._shared = cache(self._find_own), cache(self._find_shared)

    def text(self, referent: Referent) -> str:
        return "\n".join(self._lines(referent.blob)[referent.place.start_line - 1 : referent.place.end_line])

    def is_unchanged(self, today: Referent, past: VouchedCode) -> bool:
        """Return whether an ancestor has a definition's very text, which spares parsing the old file."""
        blob = past.blob(today.place.path)
        if blob in ("", today.blob) or today.place.shape is Shape.KEY:
            return blob == today.blob
        framed = self.framed(today)
        return self.count(framed, blob) == self.count(framed, today.blob)

    def framed(self, referent: Referent) -> str:
        """Return a definition's text with enough around it to show that no decorator or last statement is missing."""
        place, lines = referent.place, ["", *self._lines(referent.blob), "\0"]
        if place.kind in VALUE_KINDS:
            return f"\n{self.text(referent)}\n"
        following = re.findall(r"^\s*\S", "\n".join(lines[place.end_line + 1 :]))[:1]
        return "\n".join(["", *lines[place.start_line - 1 : place.end_line + 1], *following])

    def count(self, framed: str, blob: str) -> int:
        return f"\n\n{self._codebase.text(blob)}\n\0".count(framed)

    def has_value(self, site: Site) -> bool:
        return any(given.values for given in self.read(site))

    def _values_in(self, body: Referent, past: VouchedCode | None = None) -> tuple[Value, ...]:
        return read_expression(tokens_of(self.text(body)), self.resolver(body, past)).values

    def _read(self, site: Site, past: VouchedCode | None = None, depth: int = 0) -> list[Expression]:
        """Return the values that a site gives its name."""
        holder, place = site.holder, site.holder.place
        if place.shape is Shape.KEY:
            key = pick_part(self._codebase.source(*holder.file), Target.of(place))
            text = key.literal if isinstance(key, Key) else ""
            # What a file of credentials hides is no value.
            is_shown = text and "[masked " not in text and text[0] not in "[{"
            return [Expression((literal(text.removeprefix('"').removesuffix('"')),), ())] if is_shown else []
        text = self.text(holder)
        given = [found.tokens for found in bindings_in(text, site.name)]
        if place.name == site.name:
            # An enum's member may have its value as an argument.
            argument = re.match(rf"\s*{re.escape(site.name)}\((.*)\)", text) if place.kind in VALUE_KINDS else None
            given = given[:1] or ([tuple(tokens_of(argument[1]))] if argument else [])
        resolve = self.resolver(holder, past, depth + 1)
        return [read_expression(default_of(tokens), resolve) for tokens in given]

    def _read_then(self, site: Site, past: VouchedCode, depth: int = 0) -> list[Expression]:
        """Return the values that one of today's sites gave at an ancestor."""
        if self.is_unchanged(site.holder, past):
            return self.read(site, past, depth)
        if not (holder := past.earlier(site.holder)):
            return []
        name = holder.place.name if site.holder.place.name == site.name else site.name
        return self.read(Site(holder, name), past, depth) or self.read(
            Site(holder, past.former_name(name)), past, depth
        )

    def _resolver(self, user: Referent, past: VouchedCode | None = None, depth: int = 0) -> Resolver:
        """Return what gives the values of the constants that a definition names."""

        def resolve(spelling: str) -> Value | None:
            if depth > _DEEPEST:
                return None
            name, found = last_part(spelling), []
            if constant := self._constant(user.file, spelling):
                site = Site(constant, name)
                is_old = constant.blob != self._codebase.files.get(constant.place.path)
                found = self.read_then(site, past, depth) if past and not is_old else self.read(site, past, depth)
            if not constant or len(found) != 1 or len(found[0].values) != 1:
                return None
            (value,), form = found[0]
            if form and not value.unit:
                return None
            return value._replace(constants=((constant.place.path, name), *value.constants))

        return cache(resolve)

    def _sites(self, name: str, file: File) -> list[tuple[Site, bool]]:
        """Return the definitions in a file in which a name gets a value, and whether that is plainly a default."""
        text, found = self._codebase.text(file[1]), []
        for binding in bindings_in(text, name):
            lines = text[: binding.offset].split("\n")
            around = [
                at for at in self._codebase.definitions([file])[file] if at.start_line <= len(lines) <= at.end_line
            ]
            if place := min(around, key=lambda at: (at.end_line - at.start_line, at.name != name), default=None):
                is_default = binding.is_fallback or _is_in_signature(place, "\n".join(lines[place.line - 1 :]))
                found.append((Site(Referent(place, file[1]), name), is_default))
        return found

    def _find_constant(self, user: File, spelling: str) -> Referent | None:
        """Return the one constant that a name in a file can mean: that file's own, or else another's of today."""
        name, target = last_part(spelling), re.sub("::|->", ".", spelling)
        is_shared = _SHARED.fullmatch(name)
        named = self._own(user).get(name, [])
        if target == name and not is_shared:
            named = [found for found in named if found.place.kind is not SymbolKind.FIELD]
        target = re.sub(r"^(?:self|this|cls|Self)\.", "", target)
        named = [found for found in named if fits(target, found.place)]
        if is_shared and not named and (language := language_of(user[0])):
            named = [found for found in self._shared(name, language.package) if fits(target, found.place)]
            named = [found for found in named if not is_aside(found.place.path) or is_aside(user[0])]
        if len(named) > 1:
            named = [found for found in named if self._names_module(user, found.place.path)]
        return named[0] if len(named) == 1 else None

    def _find_own(self, file: File) -> dict[str, list[Referent]]:
        found: dict[str, list[Referent]] = {}
        for place in self._codebase.definitions([file])[file]:
            if place.kind in VALUE_KINDS:
                found.setdefault(place.name, []).append(Referent(place, file[1]))
        return found

    def _find_shared(self, name: str, family: str) -> list[Referent]:
        files = [
            file for file in self._codebase.holders_of(name) if (own := language_of(file[0])) and own.package == family
        ]
        binding = (file for file in files if any(bindings_in(self._codebase.text(file[1]), name)))
        return [found for file in binding for found in self._own(file).get(name, ())]

    def _names_module(self, user: File, path: str) -> bool:
        return bool(
            re.search(rf"\b{re.escape(path.rpartition('/')[2].partition('.')[0])}\b", self._codebase.text(user[1]))
        )


def uses_of(codebase: Codebase, constants: Iterable[tuple[str, str]]) -> Iterator[str]:
    """Yield the lines and the names of the definitions that may get a value from some constants, by path and name."""
    pending, seen = set(constants), set[tuple[str, str]]()
    for _ in range(_DEEPEST + 1):
        names: dict[File, set[str]] = {}
        for name in {name for _, name in pending if _SHARED.fullmatch(name)}:
            for file in codebase.holders_of(name):
                names.setdefault(file, set()).add(name)
        for path, name in pending:
            names.setdefault((path, codebase.files.get(path, "")), set()).add(name)
        seen, pending = seen | pending, set()
        for file, places in codebase.definitions(file for file in names if file[1] and language_of(file[0])).items():
            lines = codebase.text(file[1]).split("\n")
            using = [at for at, line in enumerate(lines, 1) if not names[file].isdisjoint(re.findall(r"\w+", line))]
            users = [at for at in places if bisect_left(using, at.start_line) < bisect_right(using, at.end_line)]
            yield from (line for at in using for line in lines[max(at - BINDING_LINES, 0) : at])
            yield from (place.name for place in users)
            pending |= {(place.path, place.name) for place in users if place.kind in VALUE_KINDS} - seen


def shared_in(lines: Iterable[str]) -> Iterator[str]:
    """Yield the constants that some lines may define for other files."""
    return (found[1] or found[2] for line in lines if (found := _SHARED_LINE.match(line)))


def _is_in_signature(place: Place, head: str) -> bool:
    """Return whether the first bracket after a function's name is still open at the end of `head`."""
    depth, rest = 0, head.partition(place.name)[2] if place.kind in CALLABLE_KINDS else ""
    for bracket in re.findall(r"[()]", rest):
        depth += 1 if bracket == "(" else -1
        if not depth:
            return False
    return depth > 0
