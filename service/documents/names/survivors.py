"""Whether today's code still offers a name whose definition is gone, or only has leftovers of it.

Comments, messages, tests and the callers that were not updated are leftovers. Any other occurrence counts as an offer:
an alias, a dependency's name, a macro's argument, a string on the wire, or a file that does not parse.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property

from ....anchors.code import NAME
from ....anchors.documents.records import is_record
from ....anchors.model import Place, Shape
from ....anchors.parts.formats import reader_of
from ....anchors.source_files import CONTAINER_KINDS, SourceFile, Unit
from ....core.code import CALLABLE_KINDS, TITLED_KINDS, SymbolKind
from ....indexer.extraction.expressions import Defined, Imported
from ....indexer.extraction.facts import WILDCARD
from ....indexer.languages import language_of
from ....indexer.selection import is_test
from ..codebase import Codebase, File
from ..history import Revision
from ..referents import is_aside, is_compound, is_member, loose, module_of, named_in, owners_of
from .past import Past, sides_at, sides_of, starts_of

_Filter = Callable[[File, str, str, int], bool]
"""A test of an occurrence, by its file, the text before and after it in its line, and that line's number."""

MOST_HOLDERS = 50
_MOST_BASES = 20
_LASTING_EDITS = 5
_MOST_COMMENTS = 20
_COMMENT = re.compile(r"^\s*(?:#|//|/\*|\*\s|--\s|;|<!--)|\s(?:#|//)\s")
_PROSE = re.compile(r"(?i)\.(?:txt|adoc|org|log|patch|diff|snap|svg|api)$|\b(?:change\w*|news|history|todo|readme)$")
_LOGGING = re.compile(r"(?i)\b(?:log\w*|print\w*|console|warn\w*|debug|info|trace)\b[^()]*[(\[]")
_IMPORTING = re.compile(r"\s*(?:from|import|(?:pub )?use|using|export)\b")
_IMPORTED_FROM = re.compile(r"\s*from (\w+)[\w.]* import ")
_STRING = re.compile(r"string|heredoc|encapsed")
_OWN_RECEIVER = re.compile(r"(?:self|this|cls|Self)(?:\.|->|::)$")


class Survivors:
    """The occurrences of lost names in today's code."""

    def __init__(self, codebase: Codebase, past: Past) -> None:
        self._codebase, self._past = codebase, past
        self._holders: dict[str, list[File]] = {}
        self._bases_by_class: dict[str, set[str]] = {}

    def look_for(self, names: set[str]) -> None:
        """Find the files that hold each of some names. Asking for many at once is far quicker."""
        if unknown := names.difference(self._holders):
            self._holders |= self._codebase.holders(unknown)

    def prepare(self, places: Iterable[Place]) -> None:
        """Look for the names that questions about some places will need."""
        self.look_for({name for place in places for name in (*owners_of(place)[-1:], *spellings(place.name))})

    def holders(self, *names: str) -> list[File]:
        """Return the files that hold all of some names."""
        self.look_for(set(names))
        first, *others = sorted((self._holders[name] for name in names), key=len)
        return sorted(set(first).intersection(*others)) if others else first

    def offers(self, place: Place, loss: Revision, files: list[File] | None = None, is_called: bool = False) -> bool:
        """Return whether any of today's files, or of `files`, offers the name that a place had before a loss.

        A function with a plain name is not offered by a variable, nor by a parameter or a map's key if `is_called`.
        """
        files = [file for file in (self.holders(place.name) if files is None else files) if not _is_prose(file[0])]
        files = [file for file in files if self._counts(file, place)]
        if len(files) > MOST_HOLDERS or (not is_member(place) and self._gained_wildcard(loss)):
            return True

        def counts(file: File, before: str, after: str, line: int) -> bool:
            if is_compound(place.name) or place.kind not in CALLABLE_KINDS:
                return True
            if before.endswith(('"', "'")):
                is_old = before + place.name + after in self._past.text(self._before(file[0], loss))
                return not (is_called and is_old and re.match(r"""["'][:\]]""", after))
            return not _is_variable(self._codebase.source(*file), place.name, before, after, line, is_called)

        return self._is_built(loss) or any(self._offers(file, place, loss, counts) for file in files)

    def is_in_use(self, name: str) -> bool:
        """Return whether the product has a name as a whole string, a parameter or a dependency's import."""
        for path, blob in self.holders(name):
            text = self._past.text(blob) if language_of(path) and not is_aside(path) else ""
            for start in starts_of(name, text):
                before, after = sides_at(text, start, start + len(name))
                if before.endswith(('"', "'")) and after.startswith(before[-1]):
                    expected = "" if _LOGGING.search(before) or "__all__" in text else "string"
                elif imported := _IMPORTED_FROM.match(before):
                    expected = "" if imported[1] in self._own_names else "code"
                else:
                    is_bound = re.search(r"[(,] ?$", before) and re.match(r"\??: \w|=(?![=>])", after)
                    expected = "code" if is_bound and not name[0].isupper() else ""
                if expected and _node_at(self._codebase.source(path, blob), len(text[:start].encode()))[0] == expected:
                    return True
        return False

    @cached_property
    def _own_names(self) -> set[str]:
        """The names of the folders and files that the project has ever had."""
        return {name for path in {*self._codebase.files, *self._codebase.history.by_path} for name in module_of(path)}

    def is_jargon(self, word: str) -> bool:
        """Return whether comments use a word so often that it must have a meaning of its own."""
        texts = (self._past.text(blob) for path, blob in self.holders(word) if language_of(path))
        uses = (before for text in texts for before, _ in sides_of(word, text) if _COMMENT.search(before))
        return sum(1 for _ in uses) > _MOST_COMMENTS

    def is_read(self, parts: Sequence[str]) -> bool:
        """Return whether the product may still read a key, which is given after the tables around it."""
        name = parts[-1]
        for path, blob in self.holders(name) if is_compound(name) else self.holders(*parts[-2:]):
            if _is_prose(path) or is_aside(path):
                continue
            for before, after in sides_of(name, self._past.text(blob)):
                is_key = reader_of(path) and re.match(r"""["']?\s*[:=]""", after) and self._defined(path, blob)
                if not (is_key or _COMMENT.search(before)):
                    return True
        return False

    def is_respelled(self, place: Place) -> bool:
        """Return whether a key or a field lives on in another style, such as that of an option."""
        names = spellings(place.name) - {place.name} if is_compound(place.name) else set[str]()
        if place.shape is not Shape.KEY:
            names = {name for name in names if "-" in name and place.kind is SymbolKind.FIELD}
        return any(self.is_read([name]) for name in sorted(names))

    def owner_offers(self, place: Place, loss: Revision) -> bool:
        """Return whether a member's class still has it: by a base, an attribute, an alias, or a syntax error."""
        owner, name = owners_of(place)[-1], place.name
        units = list(self._classes(owner))
        bases = self._bases(units)
        others = [found for base in bases for found in named_in(self._codebase, name, self.holders(base, name))]
        if any(bases.intersection(owners_of(found.place)[-1:]) for found in others):
            return True
        before = self._codebase.source(place.path, loss.before[0])
        old = before.by_qualified.get(place.qualified, [])
        has_foreign_base = any(not any(self._classes(base)) for base in bases)
        if has_foreign_base and any(re.search(rb"\b(?:super|base|parent|[Oo]verride)\b", unit.text) for unit in old):
            return True
        # What the class gained with the loss may stand in for the member.
        later = self._codebase.source(place.path, loss.after).units if loss.after else []
        then, now = ([unit for unit in found if unit.name == owner] for found in (before.units, later))
        gained = _suppliers(now or units) - _suppliers(then)
        if then and any(not any(self._classes(word)) for word in gained):
            return True
        if units and self._gained_hook(before, units):
            return True
        qualified = re.compile(rf"\b{re.escape(owner)}(?:\.prototype)?(?:\.|::|, ?[\"'])$")
        files = {(unit.file.path, unit.file.blob) for unit in units} | set(self.holders(owner, name))

        def is_about_it(file: File, before: str, _: str, line: int) -> bool:
            inside = (unit.place for unit in units if unit.file.path == file[0])
            is_own = not before.endswith((".", "->", "::")) or _OWN_RECEIVER.search(before)
            is_inside = any(found.start_line <= line <= found.end_line for found in inside)
            return bool(qualified.search(before) or (is_own and is_inside))

        files = sorted(file for file in files if not is_aside(file[0]) and language_of(file[0]))
        return any(self._offers(file, place, loss, is_about_it) for file in files[:MOST_HOLDERS])

    def inherits(self, name: str, base: str) -> bool:
        """Return whether a class of today has a base of some name."""
        if name not in self._bases_by_class:
            self._bases_by_class[name] = self._bases(list(self._classes(name)))
        return base in self._bases_by_class[name]

    def is_alias(self, place: Place, loss: Revision) -> bool:
        """Return whether the name of a member's class now stands for something that is defined elsewhere."""
        owner = owners_of(place)[-1]
        if units := list(self._classes(owner)):
            return not any(unit.members or unit.kind in CONTAINER_KINDS for unit in units)
        return any(
            self.offers(found, loss) for found in self._defined(place.path, loss.before[0]) if found.name == owner
        )

    def _offers(self, file: File, place: Place, loss: Revision, counts: _Filter) -> bool:
        path, blob = file
        name, text = place.name, self._past.text(blob)
        if not language_of(path, text[:100].encode()):
            return any(not _COMMENT.search(before) for before, _ in sides_of(name, text))
        source = self._codebase.source(*file)
        earlier = self._past.text(self._before(path, loss))
        old_lines = {(before + after).strip() for before, after in sides_of(name, earlier)}
        for start in starts_of(name, text):
            before, after = sides_at(text, start, start + len(name))
            line = text.count("\n", 0, start) + 1
            if _COMMENT.match(before) and not re.match(r"\s*#(?:\w|\[|$)", before):
                continue
            if source.facts.skipped or (source.is_damaged and self._is_definition(before + name + after, place, loss)):
                return True
            if not counts(file, before, after, line):
                continue
            kind, content = _node_at(source, len(text[:start].encode()))
            if kind == "string":
                is_listed = text.rfind("__all__", 0, start) > max(text.rfind(end, 0, start) for end in ")]")
                if not (re.search(r"\s", content) or _LOGGING.search(before) or is_listed):
                    return True
                # A field's name is also a column's, a tag's or a template's.
                if place.kind is SymbolKind.FIELD and re.search(r"""["'`{]$""", before):
                    return True
            elif kind == "code":
                is_old = (before + after).strip() in old_lines or _is_plain_use(before, after, old_lines)
                if not (is_old and _is_stale_use(source, place, before, after)) or self._has_lasted(path, loss):
                    return True
        return False

    def _has_lasted(self, path: str, loss: Revision) -> bool:
        """Return whether a file has been edited so often since a loss that a broken use in it would have shown."""
        return sum(found.age < loss.age for found in self._codebase.history.by_path.get(path, ())) >= _LASTING_EDITS

    def _is_definition(self, line: str, place: Place, loss: Revision) -> bool:
        """Return whether a line starts as that of a lost definition did."""
        start = line.partition(place.name)[0].strip()
        before = self._defined(place.path, loss.before[0])
        lines = self._past.text(loss.before[0]).split("\n")
        own = (lines[found.line - 1] for found in before if found.qualified == place.qualified)
        return any(old.partition(place.name)[0].strip() == start for old in own)

    def _counts(self, file: File, place: Place) -> bool:
        """Return whether a file can offer a name. An example can if it defines it, or if it was an example's."""
        if not is_aside(file[0]) or file[0] == place.path:
            return True
        if is_test(file[0]) and place.kind is SymbolKind.FIELD:
            # A request's field outlives its class, if the server only passes it on.
            return any(f"{quote}{place.name}{quote}:" in self._past.text(file[1]) for quote in "\"'")
        return not is_test(file[0]) and (is_aside(place.path) or bool(self._past.named(place.name, file)))

    def _before(self, path: str, loss: Revision) -> str:
        """Return the blob that one of today's paths had just before a loss."""
        later = [found for found in self._codebase.history.by_path.get(path, ()) if found.age <= loss.age]
        return "".join(later[-1].before[:1]) if later else self._codebase.files[path]

    def _gained_wildcard(self, loss: Revision) -> bool:
        """Return whether the file of a loss now imports everything from a module that is not the project's."""
        today = self._codebase.files.get(loss.path, "")
        if not re.search(r"(?:import|export) \*|::\*", self._past.text(today)):
            return False
        now, then = (wildcards(self._codebase.source(loss.path, blob)) for blob in (today, loss.before[0]))
        return any(not module.startswith(".") for module in now - then)

    def _is_built(self, loss: Revision) -> bool:
        """Return whether a loss only stopped tracking a generated file, which a build still makes."""
        revisions = self._codebase.history.by_commit[loss.commit]
        if loss.after or not any(found.path.endswith(".gitignore") for found in revisions):
            return False
        return self._codebase.source(loss.path, loss.before[0]).facts.generated

    def _gained_hook(self, before: SourceFile, units: list[Unit]) -> bool:
        """Return whether a class has gained a method that answers for missing ones."""
        hooks = {"__getattr__", "method_missing", "__call", "__get"}.difference(unit.name for unit in before.units)
        return any(member.name in hooks for unit in units for member in unit.members)

    def _defined(self, path: str, blob: str) -> list[Place]:
        return self._codebase.definitions([(path, blob)])[path, blob]

    def _classes(self, name: str) -> Iterator[Unit]:
        """Yield today's definitions of a name in the product, with the blocks that implement something for it."""
        files = [file for file in self.holders(name) if language_of(file[0]) and not is_aside(file[0])]
        definitions = self._codebase.definitions(files).items()
        defining = [file for file, places in definitions if any(p.name.split()[-1:] == [name] for p in places)]
        for file in defining[:_MOST_BASES]:
            units = (unit for unit in self._codebase.source(*file).units if unit.kind not in TITLED_KINDS)
            yield from (unit for unit in units if unit.name.split()[-1:] == [name])

    def _bases(self, units: list[Unit]) -> set[str]:
        """Return the names of all the bases of some classes."""
        bases, waiting = set[str](), list(units)
        while waiting and len(bases) < _MOST_BASES:
            for name in sorted(set(_base_names(waiting.pop())) - bases):
                bases.add(name)
                waiting += self._classes(name)
        return bases


def spellings(key: str) -> set[str]:
    """Return the names by which code may read a key. That of an environment variable may lose its prefix."""
    words, found = words_of(key), {key}
    for kept in [words, words[1:]] if key.isupper() and len(words) > 2 else [words] if words else []:
        pascal = "".join(map(str.title, kept))
        found |= {"_".join(kept), "-".join(kept), pascal, pascal[0].lower() + pascal[1:]}
    return found


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])", name)]


def wildcards(file: SourceFile) -> set[str]:
    """Return the modules from which a file imports everything."""
    bindings = [binding for scope in file.facts.scopes[:1] for binding in scope.names.get(WILDCARD, ())]
    return {found.value.module if isinstance(found.value, Imported) else repr(found.value) for found in bindings}


def _is_prose(path: str) -> bool:
    return not language_of(path) and bool(_PROSE.search(path) or (not reader_of(path) and is_record(path)))


def _base_names(unit: Unit) -> list[str]:
    return re.findall(r"name='(\w+)'", repr(unit.definition.bases))


def _suppliers(units: list[Unit]) -> set[str]:
    """Return the names in the bases and the attributes of some classes."""
    heads = (unit.text[: unit.definition.name_start - unit.span.start].decode(errors="replace") for unit in units)
    attributes = " ".join(re.findall(r"@[\w.]+|\[.*]", "\n".join(heads)))
    return set(NAME.findall(attributes)).union(*map(_base_names, units))


def _node_at(file: SourceFile, byte: int) -> tuple[str, str]:
    """Return whether a byte is in a "comment", a "string" or "code", with the text of the token there."""
    node = file.tree.root_node.descendant_for_byte_range(byte, byte + 1) if file.tree else None
    if node is None:
        return "code", ""
    text = (file.source or b"")[node.start_byte : node.end_byte].decode(errors="replace")
    if "comment" in node.type or (node.parent and "comment" in node.parent.type):
        return "comment", text
    return "string" if _STRING.search(node.type) else "code", text


def _is_variable(file: SourceFile, name: str, before: str, after: str, line: int, is_called: bool) -> bool:
    """Return whether an occurrence is only a function's variable, or for a called name its parameter."""
    if before.endswith((".", "::", "->", "@")) or (not is_called and re.match(r"\s*(?::(?!=)|[,}])", after)):
        return False
    around = {
        index: found
        for index, found in enumerate(file.facts.definitions)
        if found.kind in CALLABLE_KINDS and found.start_line <= line <= found.end_line
    }
    if any(parameter.name == name for found in around.values() for parameter in found.parameters):
        return is_called
    bindings = (found for scope in file.facts.scopes if scope.owner in around for found in scope.names.get(name, ()))
    return any(not isinstance(found.value, Imported | Defined) for found in bindings)


def _is_plain_use(before: str, after: str, old_lines: set[str]) -> bool:
    """Return whether an edited line calls a name in a file that used it before."""
    return bool(old_lines) and after.startswith("(") and not before.endswith((".", "::", "->"))


def _is_stale_use(file: SourceFile, place: Place, before: str, after: str) -> bool:
    """Return whether an occurrence in code can be a use of the lost definition, and of nothing else."""
    name = place.name
    is_key = re.match(r"\??(?::(?!:|$)|\s*=(?![=>]))", after) and not before.endswith(".")
    if is_key and not name[0].isupper():
        return False
    *folders, stem = module_of(place.path)
    homes = {stem, *folders[-1:], *owners_of(place)}
    for scope in file.facts.scopes:
        for binding in scope.names.get(name, ()):
            value = binding.value
            if not isinstance(value, Imported):
                if not _IMPORTING.match(before) and scope.parent >= 0:
                    return False
            elif not value.module.startswith((".", "@/", "~/")):
                first, *rest = NAME.findall(value.module) or [""]
                if first not in [*folders, stem, *homes] and homes.isdisjoint(rest[-1:]):
                    return False
    if receiver := re.search(r"(\w*)\)?(?:\??\.|::|->)$", before):
        is_own = _OWN_RECEIVER.search(before) or loose(receiver[1]) in map(loose, homes)
        is_method = is_member(place) and place.kind is not SymbolKind.FIELD
        if not (is_own or (is_method and (is_compound(name) or _is_instance(receiver[1], place, file, before)))):
            return False
    elif place.kind is SymbolKind.FIELD and not name.isupper():
        return False
    elif is_member(place) and not is_compound(name):
        return any(owner in file.text for owner in owners_of(place)[-1:])
    is_bare = is_compound(name) and not receiver and language_of(file.path) is language_of(place.path)
    return is_bare or module_of(file.path)[:-1] == folders or any(home in file.text for home in homes)


def _is_instance(receiver: str, member: Place, file: SourceFile, before: str) -> bool:
    """Return whether a receiver is made or declared as a member's class: in its own line, or in one that has both."""
    owner = "".join(owners_of(member)[-1:])
    lines = (f"{start} {end}" for start, end in sides_of(owner, file.text))
    return owner in NAME.findall(before) or any(receiver in NAME.findall(line) for line in lines)
