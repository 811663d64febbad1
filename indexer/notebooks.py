"""Reading a Jupyter notebook as a Python script, without its outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import DecodeError, Raw, Struct, field, json

from ..core.patterns import regex

_OPENING = regex(rb'\s*\{\s*"(?:cells|metadata|nbformat|nbformat_minor)"\s*:')
_BEFORE_FIRST_LINE = regex(rb"\[?\s*")
# These magics run the Python statement that follows their options.
_RUNS_STATEMENT = regex(r"(\s*)(%(?:time|timeit|prun|debug|memit)(?: +-[nrpslTD] ?\S+| +-\w+)*) +(\S.*)")
_RUNS_CELL = regex(r"%%(?:time|timeit|prun|debug|memit|capture|python3?)\b")
# IPython also runs these without their `%`, unless they are variables.
_COMMAND = r"(?:pip|conda|cd|ls|mkdir|load_ext) +(?!(?:if|and|or|not|in|is)\b|[-/]+[= ])[\w.~/-]"
_MAGIC = regex(rf"(\s*(?:[\w.]+(?:, *[\w.]+)* *= *(?=[%!]))?)((?:[%!?]|{_COMMAND}).*|[\w.*]+\?\??)")
_STRING_OR_BRACKET = regex(r"""\#.*|'''|\"\"\"|"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|[()\[\]{}]|\\$""")
_LONG_QUOTES = ('"""', "'''")


class _Cell(Struct):
    cell_type: str
    source: Raw


class _Named(Struct):
    name: str | None = None
    language: str | None = None


class _Metadata(Struct):
    kernelspec: _Named | None = None
    language_info: _Named | None = None

    @property
    def is_python(self) -> bool:
        language = (self.kernelspec and self.kernelspec.language) or (self.language_info and self.language_info.name)
        return not language or language.lower().startswith(("python", "ipython"))


class _Notebook(Struct):
    nbformat: int
    cells: list[_Cell]
    metadata: _Metadata = field(default_factory=_Metadata)


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def notebook_script(content: bytes) -> bytes | None:
    """Return a notebook's cells as a script, or None if `content` is no notebook.

    Each line keeps its number, if the notebook is saved as Jupyter saves it. Prose and other kernels' code become
    comments.
    """
    if not _OPENING.match(content):
        return None
    try:
        notebook = json.decode(content, type=_Notebook)
        sources = [json.decode(cell.source, type=str | list[str]) for cell in notebook.cells]
    except (DecodeError, RecursionError):
        return None
    script: list[str] = []
    position = lines_above = 0
    for cell, source in zip(notebook.cells, sources, strict=True):
        if not (text := "".join(source).rstrip()):
            continue
        saved = bytes(cell.source)
        opening = _BEFORE_FIRST_LINE.match(saved)
        start = content.index(saved, position) + (opening.end() if opening else 0)
        position, lines_above = start, lines_above + content.count(b"\n", position, start)
        script += [""] * (lines_above - len(script))
        lines = re.split(r"\r?\n", text)
        is_python = cell.cell_type == "code" and notebook.metadata.is_python
        script += _without_magics(lines) if is_python else _as_comments(lines)
    return "".join(f"{line}\n" for line in script).encode()


def are_saved_lines(saved: str, script: str) -> bool:
    """Tell whether some lines of a notebook's JSON hold just these lines of its script."""
    try:
        lines = "".join(json.decode(f"[{saved.rstrip().removesuffix(',')}]", type=list[str])).rstrip().split("\n")
    except DecodeError:
        return False
    readings = (lines, _without_magics(lines), _as_comments(lines))
    return any("\n".join(reading) == script.rstrip() for reading in readings)


def _as_comments(lines: list[str]) -> Iterator[str]:
    return (f"# {line}".rstrip() for line in lines)


def _without_magics(lines: list[str]) -> Iterator[str]:
    """Turn IPython's magics and shell commands into Python. They stay code, so that an edit to one is a change."""
    first = next((line.lstrip() for line in lines if line.strip()), "")
    is_foreign = first.startswith("%%") and not _RUNS_CELL.match(first)
    is_continued = False
    unclosed: list[str] = []
    for line in lines:
        if is_foreign or is_continued:
            yield f"get_ipython({line!r})" if line.strip() else ""
            is_continued = line.endswith("\\")
        elif not unclosed and (found := _RUNS_STATEMENT.fullmatch(line)):
            yield f"{found[1]}{found[3]}  # {found[2]}"
            _track_unclosed(found[3], unclosed)
        elif not unclosed and (found := _MAGIC.fullmatch(line)):
            yield f"{found[1]}get_ipython({found[2]!r})"
            is_continued = line.endswith("\\")
        else:
            yield line
            _track_unclosed(line, unclosed)


def _track_unclosed(line: str, unclosed: list[str]) -> None:
    """Update the stack of the brackets, long quotes and backslash that carry a statement on to the next line."""
    if unclosed[-1:] == ["\\"]:
        unclosed.pop()
    position = 0
    while True:
        if unclosed and unclosed[-1] in _LONG_QUOTES:
            if (end := line.find(unclosed[-1], position)) < 0:
                return
            position = end + len(unclosed.pop())
        if not (found := _STRING_OR_BRACKET.search(line, position)):
            return
        position = found.end()
        if found[0] in ("(", "[", "{", "\\", *_LONG_QUOTES):
            unclosed.append(found[0])
        elif found[0] in (")", "]", "}"):
            del unclosed[-1:]
