"""The records of a document as it is read, and of the drift that is found in it. Only caches store them."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

from msgspec import Meta, Struct


class MentionKind(StrEnum):
    NAME = "name"
    """A symbol, or a key of a configuration file. Only the code can tell which."""
    PATH = "path"
    """A file or a folder. Some, such as `cache.json`, may turn out to be names."""
    LINK = "link"
    """The target of a link, an image or an include, in the repository."""
    SCRIPT = "script"
    """A script or a target that a command runs."""
    IMPORT = "import"
    """A name that a code example imports."""


class DocumentMention(Struct, frozen=True, omit_defaults=True):
    """Something that a document names, and that may be the project's."""

    kind: MentionKind
    written: str
    """Its exact text in the document, without backticks, a call's arguments, line numbers or a fragment."""
    line: int
    column: int
    """Where `written` starts in its line, in characters from 0."""
    target: str
    """What to look for: a name with its parts joined by dots, a path with no escapes, or a script's name."""
    within: str = ""
    """The file that a name is said to be in, the module of an import, or the program that runs a script."""
    fragment: str = ""
    """What follows a path: a section's fragment, or lines as `L10` or `L10-L20`."""
    is_code: bool = True
    """Whether it is marked up as code or as a link, and is not a bare word of prose."""
    is_called: bool = False
    """Whether arguments follow the name."""


class Passage(Struct, frozen=True, omit_defaults=True):
    """The unit that is checked: a paragraph, a heading, a list item less its sub-items, a table row or an example."""

    line: int
    end_line: int
    text: str
    """Its lines as they stand in the document."""
    mentions: tuple[DocumentMention, ...] = ()
    headings: tuple[str, ...] = ()
    """The headings above it, the outermost first."""
    lead_in: str = ""
    """What introduces it: the paragraph and the items that it hangs from, and for a table's row, the header."""
    is_example: bool = False
    """Whether it is a block of code."""


class Document(Struct, frozen=True, omit_defaults=True):
    passages: tuple[Passage, ...] = ()
    """In order. Those that a comment silences have no mentions."""
    front_matter: str = ""
    problem: str = ""
    """Why it was not read, as a clause with a full stop."""


class DriftKind(StrEnum):
    """What is wrong with a line of a document, the gravest first."""

    GONE = "gone"
    RENAMED = "renamed"
    CONTRADICTED = "contradicted"
    AFFECTED = "affected"


class NameUse(Struct, frozen=True):
    """A place in a document, counted as that of a finding is."""

    line: int
    column: int


class Drift(Struct, frozen=True, kw_only=True):
    """A mention in a document that the code has left behind."""

    path: Annotated[str, Meta(description="The document.")]
    line: int
    column: Annotated[int, Meta(description="Where `names` starts in the line, in characters from 0.")]
    names: Annotated[str, Meta(description="The mention, as the document has it.")]
    kind: DriftKind
    now: Annotated[str | None, Meta(description="What replaces a renamed `names`, or what the code says now.")] = None
    commit: Annotated[str | None, Meta(description="The commit that did it, or null for an uncommitted edit.")] = None
    subject: Annotated[str, Meta(description="That commit's subject.")] = ""
    reason: Annotated[str, Meta(description='A clause such as "says 30; the code says 25".')] = ""
    uses: Annotated[
        tuple[NameUse, ...], Meta(description="Where an example uses the renamed name that it imports.")
    ] = ()

    @property
    def is_wrong(self) -> bool:
        """Whether the line is known to be wrong. The rest is advice, which fails nothing."""
        return self.kind is not DriftKind.AFFECTED
