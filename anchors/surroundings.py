"""What a definition's own file does to it from outside its text."""

from __future__ import annotations

from .model import Dependency
from .source_files import Unit


def surroundings_of(unit: Unit) -> list[Dependency]:
    """Return the imports that the definition uses, what encloses it, and what replaces it later in its file."""
    return []
