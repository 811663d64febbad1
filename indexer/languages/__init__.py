"""The registry of languages. Every folder here that lists `LANGUAGES` is discovered automatically."""

from __future__ import annotations

import pkgutil
import re
from functools import cache
from importlib import import_module

from .spec import Language

_SHEBANG = re.compile(rb"#!([^\n]{1,200})")
_PROGRAM = re.compile(r"(?:-S)?([A-Za-z]+(?:-node)?)")
# Programs that start the interpreter which follows them, each with the interpreter that it implies, if any.
_LAUNCHERS = {
    **dict.fromkeys(("env", "busybox", "poetry", "pipenv", "bundle", "npx", "pnpm", "yarn"), ""),
    **dict.fromkeys(("uv", "pipx"), "python"),
}


@cache
def all_languages() -> dict[str, Language]:
    folders = [import_module(f"{__name__}.{found.name}") for found in pkgutil.iter_modules(__path__) if found.ispkg]
    return {language.name: language for folder in folders for language in getattr(folder, "LANGUAGES", ())}


def language_of(path: str, source: bytes = b"", chosen: str = "") -> Language | None:
    """Return a file's language: that of its suffix, else the `chosen` one, else that of the `#!` line of `source`."""
    suffix = suffix_of(path)
    if language := _by_suffix().get(suffix) or _by_suffix().get(suffix.lower()) or all_languages().get(chosen):
        return language
    if not suffix and (found := _SHEBANG.match(source)):
        program = _interpreter(found[1].decode(errors="replace").split())
        return next((language for language in all_languages().values() if program in language.interpreters), None)
    return None


def suffix_of(path: str) -> str:
    stem, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return dot + suffix if stem else ""


def _interpreter(words: list[str]) -> str:
    """Return the program that a `#!` line ends up running, without its folder and its version."""
    default = ""
    for word in words:
        if "=" in word or word in ("run", "exec", "dlx") or not (found := _PROGRAM.match(word.rpartition("/")[2])):
            continue
        program = found[1]
        if program not in _LAUNCHERS:
            return default or program
        default = _LAUNCHERS[program]
    return default


@cache
def _by_suffix() -> dict[str, Language]:
    return {suffix: language for language in all_languages().values() for suffix in language.suffixes}
