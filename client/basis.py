"""Saying which commit an answer describes, in the same words on the command line and over MCP."""

from __future__ import annotations

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Mapping


def names_other_code(fields: Mapping[str, object]) -> bool:
    """Tell whether a request may be about another commit than the one that its caller has checked out."""
    end = str(fields.get("diff") or "").partition("..")[2].lstrip(".")
    return any(map(fields.get, ("repo", "branch", "at"))) or end not in ("", "HEAD")


def as_of(commit: str, branch: str, *, is_index: bool) -> str:
    """Return the sentence that names a commit. With `is_index`, its branch may have moved on since."""
    return f"As of {commit[:10]}" + (f", where {branch} was last indexed." if branch and is_index else ".")
