"""Reading a Jupyter notebook as a Python script, without its outputs."""

from __future__ import annotations

import re
from collections.abc import Iterator

from msgspec import DecodeError, Raw, Struct, field, json

_OPENING = re.compile(rb'\s*\{\s*"(?:cells|metadata|nbformat|nbformat_minor)"\s*:')
_BEFORE_FIRST_LINE = re.compile(rb"\[?\s*")
# These magics run the Python statement that follows their options.
_RUNS_STATEMENT = re.compile(r"(\s*)(%(?:time|timeit|prun|debug|memit)(?: +-[nrpslTD] ?\S+| +-\w+)*) +(\S.*)")
_RUNS_CELL = re.compile(r"%%(?:time|timeit|prun|debug|memit|capture|python3?)\b")
# The operators `%` and `!=` may start a line too, inside brackets.
_MAGIC = re.compile(r"(\s*(?:[\w.]+(?:, *[\w.]+)* *= *)?)((?:%%?[A-Za-z]|!(?!=)|\?).*|[\w.]+\?\??)")


class _Cell(Struct):
    cell_type: str
    source: Raw


class _Named(Struct):
    name: str = ""
    language: str = ""


class _Metadata(Struct):
    kernelspec: _Named = field(default_factory=_Named)
    language_info: _Named = field(default_factory=_Named)


class _Notebook(Struct):
    nbformat: int
    cells: list[_Cell]
    metadata: _Metadata = field(default_factory=_Metadata)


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
    kernel = notebook.metadata.kernelspec.language or notebook.metadata.language_info.name or "python"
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
        is_python = cell.cell_type == "code" and kernel.lower().startswith("python")
        script += _without_magics(lines) if is_python else (f"# {line}".rstrip() for line in lines)
    return "".join(f"{line}\n" for line in script).encode()


def _without_magics(lines: list[str]) -> Iterator[str]:
    """Turn IPython's magics and shell commands into Python. They stay code, so that an edit to one is a change."""
    is_foreign = lines[0].startswith("%%") and not _RUNS_CELL.match(lines[0])
    is_continued = in_string = False
    for line in lines:
        if is_foreign or is_continued:
            yield f"get_ipython({line!r})" if line.strip() else ""
            is_continued = line.endswith("\\")
        elif not in_string and (found := _RUNS_STATEMENT.fullmatch(line)):
            yield f"{found[1]}{found[3]}  # {found[2]}"
        elif not in_string and (found := _MAGIC.fullmatch(line)):
            yield f"{found[1]}get_ipython({found[2]!r})"
            is_continued = line.endswith("\\")
        else:
            yield line
            in_string ^= (line.count('"""') + line.count("'''")) % 2 == 1
