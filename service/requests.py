"""What all requests and answers share: how one says which code it is about, and the other which it describes."""

from __future__ import annotations

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType

from ..core import limits
from ..core.limits import PATH_CHARS

_NO_NUL = r"^[^\x00]*$"
CommitId = Annotated[str, Meta(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?\Z")]


def text_field(description: str, longest: int = limits.SPELLING_CHARS) -> Meta:
    """Return the constraints for text that may reach the file system or a command line."""
    return Meta(description=description, max_length=longest, pattern=_NO_NUL)


SENT_ADDRESSES = 16
Addresses = Annotated[
    tuple[Annotated[str, text_field("An address.", PATH_CHARS)], ...], Meta(max_length=SENT_ADDRESSES)
]
Commits = Annotated[tuple[CommitId, ...], Meta(max_length=limits.KNOWN_COMMITS)]


class Request(Struct, forbid_unknown_fields=True):
    """The base of every request."""


class SentCheckout(Request):
    """A checkout that the server cannot see. The client fills this in."""

    remote: Annotated[str, text_field("The URL that it was cloned from.", PATH_CHARS)]
    head: CommitId
    branch: Annotated[str, text_field("Its branch.")] = ""
    folder: Annotated[str, text_field("Where in it the user stands.", PATH_CHARS)] = ""
    working_commit: Annotated[CommitId | None, Meta(description="A commit of all uncommitted edits.")] = None
    staged_commit: Annotated[CommitId | None, Meta(description="A commit of the staged edits.")] = None
    aliases: Annotated[Addresses, Meta(description="What git and ssh turn `remote` into, as `host/path`.")] = ()
    related: Annotated[Addresses, Meta(description="Its upstreams, likewise.")] = ()
    history: Annotated[Commits, Meta(description="A sample of the commits that lead to its HEAD.")] = ()
    trunk: Annotated[Commits, Meta(description="The same for its main branch, if it is on another.")] = ()
    shallow: Annotated[bool, Meta(description="Whether it lacks older commits.")] = False

    def commits(self) -> set[str]:
        return {self.head, self.working(self.head), self.staged(self.head)}

    def working(self, head: str) -> str:
        return self.working_commit or head

    def staged(self, head: str) -> str:
        return self.staged_commit or head


class HeldCheckout(Request):
    """One of the checkouts in a folder that the server cannot see. The client fills this in."""

    path: Annotated[str, text_field("From the folder.", PATH_CHARS)]
    sent: Annotated[SentCheckout | None, Meta(description="Null if it is empty or has a problem.")] = None
    problem: Annotated[str, text_field("Why it cannot be read.", PATH_CHARS)] = ""

    def is_empty(self) -> bool:
        return not (self.sent or self.problem)


class SiblingCheckout(Request):
    """Another checkout on the server's machine, whose edits count where a request meets its repository."""

    checkout: Annotated[str, text_field("An absolute path.", PATH_CHARS)]
    prefix: Annotated[str, text_field("What its paths start with in the answer.", PATH_CHARS)] = ""


class Where(Request, kw_only=True):
    """The base of every request about code."""

    checkout: Annotated[
        str, text_field("An absolute path inside a git checkout, or a folder of several.", PATH_CHARS)
    ] = ""
    repo: Annotated[str, text_field("A repository's name, in place of a checkout.")] = ""
    branch: Annotated[str, text_field("A branch, in place of the current one.")] = ""
    at: Annotated[str, text_field("A commit, tag or other git revision.")] = ""
    committed: Annotated[bool, Meta(description="Leave out uncommitted edits.")] = False
    git_index: Annotated[str, text_field("The file that holds what is staged, if not git's own.", PATH_CHARS)] = ""
    sent: Annotated[SentCheckout | None, Meta(description="A checkout on another machine.")] = None
    checkouts: Annotated[
        tuple[HeldCheckout, ...],
        Meta(description="A folder of checkouts on another machine.", max_length=limits.FOLDER_CHECKOUTS),
    ] = ()
    prefix: Annotated[str, text_field("A path to the checkout, which the answer's paths start with.", PATH_CHARS)] = ""
    siblings: Annotated[
        tuple[SiblingCheckout, ...],
        Meta(description="Checkouts beside `checkout`.", max_length=limits.FOLDER_CHECKOUTS),
    ] = ()

    def is_one_of_several(self) -> bool:
        """Return whether the request is about one checkout, and says how that stands among others."""
        return bool(self.prefix or self.siblings) and not self.repo


class Basis(Struct):
    """The code that an answer describes."""

    repo: str
    branch: str
    commit: str
    uncommitted: Annotated[int, Meta(description="How many files are seen with their uncommitted edits.")] = 0
    left_out: Annotated[list[str] | UnsetType, Meta(description="In a folder: the checkouts that failed.")] = UNSET
