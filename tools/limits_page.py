"""docs/limits.md, from the source of `core/limits.py`: its comments are the headings, and its docstrings the rows."""

from __future__ import annotations

import inspect
import re

from anchorline.core import limits

_HEADING_OR_LIMIT = re.compile(r'^# (.+)|^(\w+) = .+\n(?:"""([^"]+)""")?', re.MULTILINE)
_UNITS = {
    "BYTES": {"GiB": 1024 * limits.MIB, "MiB": limits.MIB, "KiB": limits.KIB, "bytes": 1},
    "SECONDS": {"days": 86_400, "h": 3_600, "min": 60, "s": 1},
    "CHARS": {"characters": 1},
    "TOKENS": {"tokens": 1},
}


def limits_page() -> str:
    lines = ["# Limits", "", "Each is a constant in `core/limits.py`."]
    for heading, name, description in _HEADING_OR_LIMIT.findall(inspect.getsource(limits)):
        if heading:
            lines += ["", f"## {heading}", "", "| Limit | Value | Past it | Constant |", "|---|---|---|---|"]
        elif name not in ("KIB", "MIB"):
            bounded, _, past_it = " ".join(description.split()).partition(" | ")
            if not past_it:
                raise ValueError(f'{name} needs a docstring: """What it bounds | What happens past it."""')
            lines.append(f"| {bounded} | {_in_units(name)} | {past_it} | `{name}` |")
    return "\n".join(lines)


def _in_units(name: str) -> str:
    value = getattr(limits, name)
    for unit, size in _UNITS.get(name.partition("_")[2].rpartition("_")[2], {}).items():
        if size == 1:
            return f"{value:,} {unit}"
        if value % size == 0:
            return f"{value // size:,} {unit}"
    return f"{value:,}"
