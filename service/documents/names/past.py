"""What a mentioned name meant when it was written. Old files are parsed only if they may define it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

from ....anchors.documents.reading import is_document
from ....anchors.model import Place
from ....anchors.parts.formats import reader_of
from ....core.caching import LruCache
from ....core.limits import MIB
from ..codebase import Codebase, File, hashes_of
from ..history import Origin
from ..referents import Referent, can_define, is_product, named_in

Written = tuple[str, str, Origin]
"""A name, the document that has it today, and where it was written."""

_TEXT_CHARS = 64 * MIB
_LONGEST_LINE = 500
_REACH = 200_000
_NEAR_COMMITS = 6
_FILES_OF_NEAR_COMMIT = 200
_OTHER_DOCUMENTS = 3
_EARLIER_REVISIONS = 50
# The shapes of lines, in any language. They only spare parsing: the parser decides what is defined.
_NOT_CODE = re.compile(r"^\s*(?://|/\*.(?!.*\*/)|\* |#(?!\s*define|\[|$)|--|from\s|import\s)|\S\s+(?://|#)\s")
_DECLARING = re.compile(
    r"\b(?:def|class|function|func|fun|fn|struct|enum|interface|trait|define|object|module|record|macro_rules!)(?!\w)"
    r"(?:\s*\([^()]*\)\s+|[\s*]+(?:[\w<>]+[.:])*)$|\brecord \w+\(|[(,]\s*(?:\w+ )*(?:va[lr]|readonly|private|public) $"
)
_USING = re.compile(r"(?:\b(?:return|new|await|in|if|not|and|or|raise|throw|extends)|[=!+|(\[]|&&|->|\w:)\s*$")
_CONTAINER = re.compile(
    r"\s*(?:[\w@()]+ )*(?:class|struct|interface|enum|impl|trait|object|namespace|module|type|record|extension"
    r"|protocol|mod|union|typedef|extern|template|actor)\b"
)
_MODIFIER = re.compile(r"\s*(?:@\w+ )*(?:pub|public|protected|private|internal|static|override|typedef)\b")
_VALUE = re.compile(r"(?:export )?(?:default|const|var|let|local) |module\.")
_OWN_RECEIVER = re.compile(r"(?:\b(?:self|this|exports|prototype)|^[\w.]+)\.$")
_OPEN_CALL = re.compile(r"\((?!\*$)[^)]*$")
_KEY_END = re.compile(r"""["']?\s*[:=\].]""")


class Past:
    """The definitions and keys in earlier versions of files."""

    def __init__(self, codebase: Codebase) -> None:
        self._codebase = codebase
        self._texts: LruCache[str, str] = LruCache(_TEXT_CHARS)
        self._lines: dict[tuple[str, str], dict[int, str]] = {}
        self._defined: dict[tuple[str, str, str], list[Place]] = {}

    def text(self, blob: str) -> str:
        return self._texts.get(blob, self._codebase.text) if blob else ""

    def named(self, name: str, file: File) -> list[Referent]:
        """Return what a file defines as `name`. The lines of a place may be those of another version."""
        path, blob = file
        if not (blob and can_define(path)) or not (lines := self._defining_lines(name, file)):
            return []
        # Whether a line defines something rarely depends on more than the line above it.
        for version in (path, self._codebase.code.get(path, blob)), file:
            if any((name, path, line) not in self._defined for line in lines.values()):
                self._learn(name, version)
        return [Referent(place, blob) for line in lines.values() for place in self._defined[name, path, line]]

    def _learn(self, name: str, file: File) -> None:
        lines = self._defining_lines(name, file)
        places = [found.place for found in named_in(self._codebase, name, [file])] if lines else []
        learned: dict[tuple[str, str, str], list[Place]] = {(name, file[0], line): [] for line in lines.values()}
        for place in places:
            if place.line in lines:
                learned[name, file[0], lines[place.line]].append(place)
        self._defined |= learned

    def origins(self, written: Collection[tuple[str, str]]) -> dict[tuple[str, str], Origin]:
        """Return since when each of today's documents has held all the words of a name, by path and name."""
        codebase, held = self._codebase, dict[str, frozenset[int]]()
        wanted = frozenset[int]().union(*(hashes_of(name) for _, name in written))
        revisions = (codebase.history.by_path.get(path, ()) for path in {path for path, _ in written})
        codebase.words(found.after for listed in revisions for found in listed if found.after)

        def holds(name: str, hashes: frozenset[int], blob: str) -> bool:
            if blob not in held:
                held[blob] = wanted.intersection(codebase.words([blob])[blob] or hashes_of(self.text(blob)))
            # A plain word may have been in the prose long before.
            return hashes <= held[blob] and (not name.startswith("`") or name in self.text(blob))

        return {
            (path, name): codebase.history.origin(path, codebase.files[path], partial(holds, name, hashes_of(name)))
            for path, name in written
        }

    def elsewhere(self, written: Collection[Written]) -> dict[Written, list[File]]:
        """Return the files that held each name shortly before or after its origin, or when a document also held it."""
        codebase, names = self._codebase, dict[str, set[str]]()
        for name, _, origin in written:
            names.setdefault(origin.commit, set()).add(name)
        documents = {
            commit: [file for file in files.items() if is_document(file[0])]
            for commit, files in codebase.snapshots(names)
        }
        copied, near = self._holders(names, documents), self._holders(names, self._near(names))
        commits = {}
        for name, path, origin in written:
            others = sorted(file for file in copied[origin.commit, name] if file[0] != origin.path)
            found = {self._origin(name, file) for file in others[:_OTHER_DOCUMENTS]}
            commits[name, path, origin] = (found | self._also_held(name, path, origin)) - {origin.commit}
        then = self.holders((commit, key[0]) for key in written for commit in commits[key])
        return {
            key: sorted({*near[key[2].commit, key[0]]}.union(*(then[commit, key[0]] for commit in commits[key])))
            for key in written
        }

    def holders(
        self, asked: Iterable[tuple[str, str]], keeps: Callable[[str], bool] = is_product
    ) -> dict[tuple[str, str], list[File]]:
        """Return the files that held a name at a commit, for some pairs of a commit and a name."""
        names: dict[str, set[str]] = {}
        for commit, name in asked:
            names.setdefault(commit, set()).add(name)
        return self._codebase.holders_at(names, keeps) if names else {}

    def _also_held(self, name: str, path: str, origin: Origin) -> set[str]:
        """Return a few other commits at which a document held a name: since its origin, and before a gap."""
        history = self._codebase.history
        age = history.ages[origin.commit]
        older = islice((found for found in history.by_path.get(origin.path, ()) if found.age > age), _EARLIER_REVISIONS)
        before = [found.commit for found in older if name in self.text(found.after)]
        since = [found.commit for found in history.by_path.get(path, ()) if found.age < age]
        return {*before[:1], *before[-1:], *since[:1], *since[-1:], *since[len(since) // 2 :][:1]}

    def _origin(self, name: str, file: File) -> str:
        return self._codebase.history.origin(*file, lambda blob: name in self.text(blob)).commit

    def _near(self, commits: Iterable[str]) -> dict[str, list[File]]:
        """Return the versions of code that each commit's nearest ancestors replaced, and its descendants made."""
        history, children = self._codebase.history, dict[str, list[str]]()
        for commit, parents in history.parents.items():
            for parent in parents:
                children.setdefault(parent, []).append(commit)

        def changed(commit: str, links: Mapping[str, list[str]]) -> Iterator[File]:
            reached = {commit}
            for _ in range(_NEAR_COMMITS):
                reached.update(*[links.get(other, ()) for other in reached])
            for other in reached:
                revisions = history.by_commit.get(other, ())
                for found in revisions if other == commit or len(revisions) <= _FILES_OF_NEAR_COMMIT else ():
                    if is_product(found.path) and self._codebase.is_code(found.path):
                        blobs = [found.after] if links is children else found.before
                        yield from ((found.path, blob) for blob in blobs if blob)

        return {commit: [*changed(commit, history.parents), *changed(commit, children)] for commit in commits}

    def _holders(
        self, names: Mapping[str, set[str]], files: Mapping[str, list[File]]
    ) -> dict[tuple[str, str], list[File]]:
        """Return those of each commit's files that hold each of its names."""
        hashes = {name: hashes_of(name) for asked in names.values() for name in asked}
        wanted = frozenset[int]().union(*hashes.values())
        words = self._codebase.words(blob for listed in files.values() for _, blob in listed)
        held = {blob: wanted.intersection(found) for blob, found in words.items()}
        return {
            (commit, name): [file for file in files[commit] if hashes[name] <= held[file[1]]]
            for commit, asked in names.items()
            for name in asked
        }

    def _defining_lines(self, name: str, file: File) -> dict[int, str]:
        """Return the lines that may define a name, by number, each after the line that it is indented under."""
        path, blob = file
        if (name, blob) not in self._lines:
            text, is_key, number, counted = self.text(blob), bool(reader_of(path)), 1, 0
            lines = self._lines[name, blob] = {}
            for start in starts_of(name, text):
                before, after = sides_at(text, start, start + len(name))
                if not (_KEY_END.match(after) if is_key else _may_define(before, after)):
                    continue
                above = blob if is_key else _line_above(text, start - len(before), before)
                if is_key or _is_outside_functions(above, before, after):
                    number, counted = number + text.count("\n", counted, start), start
                    lines[number] = f"{above}\n{before}{name}{after}"
            # Two classes may have the same lines, and a version that has lost one of them must be parsed.
            counts = Counter(lines.values())
            lines |= {number: f"{line}\n{counts[line]}" for number, line in lines.items()}
        return self._lines[name, blob]


def starts_of(name: str, text: str) -> Iterator[int]:
    """Yield each offset at which a name stands as a whole word."""
    start = text.find(name) if name else -1
    while start >= 0:
        end = start + len(name)
        if not (_is_word(text[start - 1 : start]) or _is_word(text[end : end + 1])):
            yield start
        start = text.find(name, end)


def has_word(name: str, text: str) -> bool:
    return next(starts_of(name, text), None) is not None


def sides_of(name: str, text: str) -> Iterator[tuple[str, str]]:
    """Yield the parts of its line before and after each occurrence of a name."""
    return (sides_at(text, start, start + len(name)) for start in starts_of(name, text))


def sides_at(text: str, start: int, end: int) -> tuple[str, str]:
    before, after = text[max(start - _LONGEST_LINE, 0) : start], text[end : end + _LONGEST_LINE]
    return before.rpartition("\n")[2], after.partition("\n")[0]


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def _line_above(text: str, start: int, line: str) -> str:
    """Return the nearest line of several words that is indented less than `line`, which is at `start`."""
    depth = len(line) - len(line.lstrip())
    outer = re.compile(rf"(?s:.*)(?:\n|\A)([ \t]{{0,{depth - 1}}}\w+(?:<.*>|\(\w+\))?[ .].*)") if depth else None
    found = outer and outer.match(text, max(start - _REACH, 0), start)
    return found[1] if found else ""


def _may_define(before: str, after: str) -> bool:
    if len(before) + len(after) >= _LONGEST_LINE or before.count('"') % 2 or _NOT_CODE.search(before):
        return False
    if _DECLARING.search(before):
        return True
    if before.endswith("."):
        return bool(_OWN_RECEIVER.search(before) and re.match(r"\s*[:=]", after))
    is_inside = before.endswith(("'", "-", "/")) or before.count("`") % 2 or _OPEN_CALL.search(before)
    return not (is_inside or _USING.search(before) or re.match(r"[-.']| \w+ (?:struct|interface)", after))


def _is_outside_functions(above: str, before: str, after: str) -> bool:
    if before.endswith((".", "@")) or _DECLARING.search(before) or _MODIFIER.match(before):
        return True
    # A line that opens no block is a comment's, or the rest of a class's head.
    if _CONTAINER.match(above) or not re.search(r"[{(]|:\s*$|\bdo\b|^\s*def ", above):
        return True
    return bool(_VALUE.match(above)) and not re.match(r":(?!.*(?:=>|function))", after)
