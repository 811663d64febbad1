"""The registry of languages. Every folder here that lists `LANGUAGES` is discovered automatically."""

from __future__ import annotations

import pkgutil
import re
from functools import cache
from importlib import import_module

from .spec import Language

_SHEBANG = re.compile(rb"#![ \t]*(?:\S*/)?(?:env[ \t]+(?:-\S+[ \t]+)*)?([A-Za-z]+)")


@cache
def all_languages() -> dict[str, Language]:
    folders = [import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__) if found.ispkg]
    return {language.name: language for folder in folders for language in getattr(folder, "LANGUAGES", ())}


def language_of(path: str, source: bytes = b"") -> Language | None:
    """Return a file's language, going by its suffix or, if it has none, by the `#!` line of `source`."""
    if suffix := suffix_of(path):
        return _by_suffix().get(suffix) or _by_suffix().get(suffix.lower())
    if found := _SHEBANG.match(source):
        program = found[1].decode()
        return next((language for language in all_languages().values() if program in language.interpreters), None)
    return None


def suffix_of(path: str) -> str:
    stem, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return dot + suffix if stem else ""


@cache
def _by_suffix() -> dict[str, Language]:
    return {suffix: language for language in all_languages().values() for suffix in language.suffixes}
