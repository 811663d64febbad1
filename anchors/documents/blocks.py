"""The blocks that the reader of each markup cuts a document into."""

from __future__ import annotations

from enum import Enum, auto
from typing import NamedTuple


class Role(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    ITEM = auto()
    HEADER_ROW = auto()
    ROW = auto()
    EXAMPLE = auto()
    MARKUP = auto()
    """A comment, a tag or a directive. It is a passage only if it mentions something."""


class Block(NamedTuple):
    role: Role
    first: int
    after: int
    """Its first line and the line after its last, from 0."""
    depth: int = 0
    """A heading's level. Any other block hangs from the paragraphs and items before it that are less deep."""
    title: str = ""
    """A heading's text."""
