"""Which tracked files are indexed, what role each has in the project, and the words for a file's problem."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING, Self

from ..core import limits
from ..core.code import FileRole, SkipReason
from ..core.errors import InvalidInput
from .extraction.facts import Facts
from .git.objects import SUBMODULE, SYMLINK, TreeEntry
from .languages import all_languages, language_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SETTINGS_FILE = ".anchorline.toml"
SKIPPED_BECAUSE = {
    SkipReason.BINARY: "It is not text.",
    SkipReason.TOO_LARGE: f"It is larger than {limits.FILE_BYTES // limits.MIB} MiB.",
    SkipReason.TOO_DEEP: "Its code is nested too deeply.",
    SkipReason.TIMED_OUT: f"Parsing it took more than {limits.PARSE_SECONDS} seconds.",
    SkipReason.CRASHED: "The parser crashed on it.",
    SkipReason.LFS_POINTER: "It is kept in Git LFS, and the commit holds only a pointer to it.",
    SkipReason.SYMLINK: "Symbolic links are not followed.",
    SkipReason.SUBMODULE: (
        "It is a submodule that cannot be had. In a checkout, run `git submodule update --init --recursive`; "
        "on a server, add its repository and open it to this one's readers, or see ANCHORLINE_SUBMODULE_SOURCES."
    ),
    SkipReason.EXCLUDED: "The include and exclude patterns leave it out.",
    SkipReason.UNREADABLE_PATH: "Its path holds control characters, or is not UTF-8.",
}

_LISTS = (
    "include",
    "exclude",
    "vendored",
    "generated",
    "ignore_documents",
    "ignore_names",
    "depends_on",
    "ignore_dependencies",
)
_SETTINGS = (*_LISTS, "languages")
_UNREADABLE = re.compile(r"[\x00-\x1f\ud800-\udfff]")
_VENDORED = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third[-_]?party|3rd[-_]?party|node_modules|site-packages|Pods)/", re.I
)
_GENERATED = re.compile(
    r"(?:[.-]min\.(?:js|css)|\.pb\.\w+|_pb2(?:_grpc)?\.pyi?|[._]generated\.\w+|[.-]lock(?:\.\w+)?)$"
)
_TEST = re.compile(
    r"(?:^|/)(?:tests?|specs?|__tests__|Tests|testdata)/"
    r"|(?:^|/)(?:test[-_][^/]*|conftest\.py|tests?\.\w+)$"
    r"|(?:[._-](?:test|spec|unittest)s?|[a-z0-9](?:Tests?|Spec))\.\w+$"
)


@dataclass(frozen=True)
class Selection:
    """Lists of patterns as in .gitignore. A file must match every list of `include` that is not empty."""

    include: tuple[GitIgnoreSpec, ...] = ()
    exclude: tuple[GitIgnoreSpec, ...] = ()
    vendored: GitIgnoreSpec | None = None
    generated: GitIgnoreSpec | None = None
    ignore_documents: GitIgnoreSpec | None = None
    ignore_names: tuple[str, ...] = ()
    languages: tuple[tuple[str, GitIgnoreSpec | None], ...] = ()
    third_parties: tuple[str, ...] = ()
    """The folders of others' submodules, each with a slash at its end. They count as vendored."""

    @classmethod
    def read(cls, settings_text: str, include: Sequence[str], exclude: Sequence[str]) -> Self:
        """Combine the repository's settings file with the server's patterns, which the file cannot undo."""
        lists, languages = _read_lists(settings_text)
        return cls(
            include=tuple(filter(None, map(_compile, (include, lists["include"])))),
            exclude=tuple(filter(None, map(_compile, (exclude, lists["exclude"])))),
            vendored=_compile(lists["vendored"]),
            generated=_compile(lists["generated"]),
            ignore_documents=_compile(lists["ignore_documents"]),
            ignore_names=tuple(lists["ignore_names"]),
            languages=tuple((name, _compile(patterns)) for name, patterns in languages.items()),
        )

    def refusal(self, path: str, entry: TreeEntry) -> SkipReason | None:
        """Return why a path is not indexed, or None if it is."""
        if _UNREADABLE.search(path):
            return SkipReason.UNREADABLE_PATH
        if entry.mode == SYMLINK:
            return SkipReason.SYMLINK
        if entry.mode == SUBMODULE:
            return SkipReason.SUBMODULE
        if any(spec.match_file(path) for spec in self.exclude) or not all(s.match_file(path) for s in self.include):
            return SkipReason.EXCLUDED
        return None

    def role(self, path: str, says_generated: bool) -> FileRole:
        if _matches(self.vendored, path, bool(_VENDORED.search(path)) or path.startswith(self.third_parties)):
            return FileRole.VENDORED
        if _matches(self.generated, path, says_generated or bool(_GENERATED.search(path))):
            return FileRole.GENERATED
        return FileRole.TEST if is_test(path) else FileRole.SOURCE

    def language(self, path: str) -> str:
        """Return the language that the patterns choose for a file whose suffix names none, or an empty string."""
        chosen = next((name for name, spec in self.languages if _matches(spec, path, False)), "")
        return chosen if chosen and not language_of(path) else ""

    def ignores_document(self, path: str) -> bool | None:
        """Tell whether the patterns keep a document from being checked, or return None if none of them matches."""
        return self.ignore_documents.check_file(path).include if self.ignore_documents else None

    def ignores_name(self, name: str) -> bool:
        """Tell whether a mention of a name or a path is never a finding. These patterns are a shell's."""
        return any(fnmatchcase(name, pattern) for pattern in self.ignore_names)


@lru_cache(maxsize=10_000)
def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def printable(path: str) -> str:
    """Escape the control characters and stray bytes of a path."""
    return _UNREADABLE.sub(lambda found: f"\\x{ord(found[0]) & 0xFF:02x}", path)


def describe_problem(facts: Facts) -> str:
    if facts.skipped:
        return SKIPPED_BECAUSE[facts.skipped]
    return f"Syntax error at line {facts.error_lines[0][0]}; the rest is indexed." if facts.error_lines else ""


def _matches(spec: GitIgnoreSpec | None, path: str, otherwise: bool) -> bool:
    """Return the verdict of the patterns on a path, or `otherwise` if none of them matches."""
    verdict = spec.check_file(path).include if spec else None
    return otherwise if verdict is None else verdict


def _compile(patterns: Sequence[str]) -> GitIgnoreSpec | None:
    if not patterns:
        return None
    from pathspec import GitIgnoreSpec  # Slow to load, and most repositories have no patterns.

    try:
        return GitIgnoreSpec.from_lines(patterns)
    except Exception as error:  # Each engine that pathspec may choose has its own error class.
        raise InvalidInput(f"A file pattern is not valid: {error}.") from None


def _read_lists(text: str) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return the lists of patterns at the top of the settings file, and those of its table of languages."""
    try:
        settings = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"{SETTINGS_FILE} is not valid TOML: {error}.") from None
    languages = settings.pop("languages", {})
    if unknown := settings.keys() - _LISTS:
        raise InvalidInput(f"{SETTINGS_FILE} has no setting called {min(unknown)!r}; it takes {', '.join(_SETTINGS)}.")
    if not isinstance(languages, dict) or (languages and languages.keys() - all_languages()):
        known = ", ".join(sorted(all_languages()))
        raise InvalidInput(f'In {SETTINGS_FILE}, [languages] takes lines such as php = ["*.inc"], for {known}.')
    for name, patterns in (settings | languages).items():
        if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
            raise InvalidInput(f'In {SETTINGS_FILE}, {name} must be a list of patterns, such as ["docs/"].')
    return {name: settings.get(name, []) for name in _LISTS}, languages
