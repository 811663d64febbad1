"""The records that following and judging take and give. Notes store them, so fields may be added but never renamed."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct

from ..core import ids
from ..core.code import SymbolKind


class State(StrEnum):
    FRESH = "fresh"
    MOVED = "moved"
    CHANGED = "changed"
    GONE = "gone"
    PENDING = "pending"
    UNSURE = "unsure"


class Grade(StrEnum):
    SIGNATURE = "signature"
    BODY = "body"
    REWRITE = "rewrite"
    CONTEXT = "context"
    """The anchored code is the same, and something that it or the note depends on is not."""


class Concern(StrEnum):
    """How much a change concerns a note, the gravest first."""

    CONTRADICTED = "contradicted"
    AFFECTED = "affected"
    UNRELATED = "unrelated"


class Shape(StrEnum):
    SYMBOL = "symbol"
    FILE = "file"
    LINES = "lines"
    KEY = "key"
    SECTION = "section"
    FOLDER = "folder"
    """A folder, or the files in one that match a pattern."""


ROOT = "./"
"""The path of the root folder. That of any folder ends with a slash."""


class Place(Struct, frozen=True):
    """Where something that can be anchored is in one commit."""

    shape: Shape
    path: str
    name: str
    """Its own name. A range of lines has its file's."""
    line: int
    start_line: int
    end_line: int
    kind: SymbolKind = SymbolKind.FILE
    qualified: str = ""
    """A symbol's qualified name, a key's path, a section's fragment, or the pattern below a folder."""
    repeat: int = 0

    @property
    def symbol_id(self) -> str:
        """Its id in the graph of that commit. A range of lines has its file's."""
        return ids.symbol_id(self.path, self.qualified, self.repeat) if self.shape is Shape.SYMBOL else self.path

    def __str__(self) -> str:
        if self.shape is Shape.LINES:
            return f"{self.path}:{self.start_line}-{self.end_line}"
        if self.shape is Shape.KEY:
            return f"{self.path}:{self.qualified}" + (f"#{self.repeat + 1}" if self.repeat else "")
        if self.shape is Shape.SECTION:
            return f"{self.path}#{self.qualified}"
        if self.shape is Shape.FOLDER and self.qualified:
            return self.path.removeprefix(ROOT) + self.qualified
        return f"{self.path}:{self.qualified}" if self.shape is Shape.SYMBOL else self.path


class Target(Struct, frozen=True):
    """What to anchor. A symbol is picked by `qualified` or, without that, as the innermost definition at `line`."""

    shape: Shape
    path: str
    line: int = 0
    end_line: int = 0
    qualified: str = ""
    repeat: int = 0

    @classmethod
    def of(cls, place: Place) -> Target:
        return cls(place.shape, place.path, place.line, place.end_line, place.qualified, place.repeat)


class Version(Struct, frozen=True, omit_defaults=True):
    """Code as it once was. It holds text and no fingerprint, so any later release can judge it without git."""

    place: Place
    source: str
    before: str = ""
    after: str = ""
    """The text after `source`. `before + source + after` is a cut-down file that parses as the whole one did."""
    name_offset: int = 0
    """Where a symbol's name starts in `source`, in UTF-8 bytes."""
    blob: str = ""
    """The blob's id, which stands for the content of a binary or oversized file."""
    value: str = ""
    """A key's value, which may come from other lines than `source`."""
    language: str = ""
    """The language that the repository's settings chose for the file, or that of a component or a notebook."""


class Rename(Struct, frozen=True, omit_defaults=True):
    """A name in the code that changed along with the definition that it refers to."""

    old: str
    new: str
    member: str = ""
    """If set, only this member moved from `old` to `new`, so the rename holds only in front of it."""


class Trail(Struct, frozen=True, omit_defaults=True):
    """How far some code has been followed. `Trail(version)` starts one."""

    version: Version
    """The code as last seen."""
    lost: State | None = None
    """`GONE` or `UNSURE`. Keep following a lost trail: a revert or a repaired file brings the code back."""
    reason: str = ""
    """Why it is lost, in words."""
    candidates: tuple[Place, ...] = ()
    """The successors that fit, when unsure. Otherwise where code went that was split off or inlined."""
    renames: tuple[Rename, ...] = ()
    """The renames met along the way, oldest first."""

    @property
    def place(self) -> Place | None:
        return None if self.lost else self.version.place


class Event(StrEnum):
    ADDED = "added"
    RENAMED = "renamed"
    MOVED = "moved"
    CHANGED = "changed"
    REFORMATTED = "reformatted"
    """The text differs and the code does not."""
    DELETED = "deleted"
    UNSURE = "unsure"
    RESTORED = "restored"


class Commit(Struct, frozen=True):
    id: str
    author: str = ""
    email: str = ""
    at: str = ""
    """When it was authored, in ISO 8601."""
    subject: str = ""


class Step(Struct, frozen=True):
    """What one commit did to the code. A commit that only shifts its lines makes no step."""

    commit: Commit
    events: tuple[Event, ...]
    before: Place | None
    after: Place | None
    evidence: str = ""
    """Why `after` is taken for the successor, or why nothing is, in words."""
    candidates: tuple[Place, ...] = ()


class Followed(Struct, frozen=True):
    """A trail after some commits, and the steps that led there."""

    trail: Trail
    steps: tuple[Step, ...] = ()
    """The steps, oldest first."""


class Contradiction(Struct, frozen=True):
    """Something that the note says and the code no longer does."""

    said: str
    now: str = ""
    """What stands in its place, if anything does."""
    instead: str = ""
    """A clause on what the code does, where that is more than another word."""

    @property
    def fact(self) -> str:
        """What identifies it, however a note spells its own side."""
        return self.now or self.instead or self.said

    def __str__(self) -> str:
        today = self.instead or (f"the code now says {self.now}" if self.now else "the code no longer does")
        return f"the note says {self.said}; {today}"


class Verdict(Struct, frozen=True, omit_defaults=True):
    """How today's code compares with the version that was vouched for."""

    state: State
    grade: Grade | None = None
    diff: str = ""
    """A unified diff, with the line numbers of the files."""
    contradictions: tuple[Contradiction, ...] = ()
    concern: Concern | None = None
    why: str = ""
    """The reason for `concern` in a few words, such as "only logging"."""
    excerpt: str = ""
    """The few lines of `diff` that matter most to the note, as a unified diff."""


class Reliance(StrEnum):
    """How the anchored code relies on a dependency."""

    USE = "use"
    """A function that it calls, or a constant, macro or field that it reads."""
    DECLARATION = "declaration"
    MEMBER = "member"
    """A member of the anchored type that is defined outside its text."""
    IMPORT = "import"
    CONDITION = "condition"
    ACCESS = "access"
    ATTRIBUTE = "attribute"
    """An attribute, a decorator or a base of a class or module around it."""
    REBINDING = "rebinding"
    BREACH = "breach"
    """A call or an implementation that the note's words rule out."""


class Dependency(Struct, frozen=True, omit_defaults=True):
    """Something outside the anchored text that the code, or the note on it, leans on."""

    reliance: Reliance
    name: str
    """What tells it from the others of its kind. For a use or an import, the name that the code has for it."""
    version: Version
    """A whole definition, or else the lines that show it, with no text around them."""
    value: str = ""
    """What those lines amount to, such as "hashlib.sha256" or "private". A definition has none."""
    via: str = ""
    """The name in the anchored code that leads to it, if the code does not use it directly."""
    in_project: bool = False
    """Whether an import binds something of the project's own."""
    blob: str = ""
    """The blob that holds it."""


class ContextChange(Struct, frozen=True, omit_defaults=True):
    """A change to a dependency, and how much it concerns the note. An unrelated one is only a hint."""

    concern: Concern
    summary: str
    """A clause such as "it uses LIMIT, which has changed (conf.py)"."""
    path: str
    diff: str
    excerpt: str = ""
    contradictions: tuple[Contradiction, ...] = ()
    digest: str = ""
    """For a hint, a digest of all that was weighed, so that the same difference is weighed only once."""
