"""A reader of well-formed command lines, which spares a query the time that argparse takes to load.

Anything unusual or wrong is left to argparse, so help and errors have one source. A test checks that the two agree. See
"Start-up time" in docs/architecture.md.
"""

from __future__ import annotations

from .command import Argument, destination

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_UNDERSTOOD = {"action", "choices", "default", "dest", "help", "metavar", "nargs", "type"}


def read_plain(arguments: Sequence[Argument], words: list[str]) -> dict[str, Any] | None:
    """Return the values that argparse would read from `words`, or None if argparse has to decide."""
    try:
        return _read(arguments, words)
    except Exception:  # A `type` may raise anything.
        return None


def _read(arguments: Sequence[Argument], words: list[str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    options, positionals = {}, []
    for names, spec in arguments:
        if not spec.keys() <= _UNDERSTOOD or spec.get("action") not in (None, "store_true", "append"):
            raise ValueError
        default = spec.get("default", False if spec.get("action") == "store_true" else None)
        if isinstance(default, str) and "type" in spec:
            raise ValueError
        name = destination((names, spec))
        if names[0].startswith("-"):
            options |= dict.fromkeys(names, (name, spec))
        else:
            positionals.append((name, spec))
        values.setdefault(name, default)
    plain, rest = [], iter(words)
    for word in rest:
        if not word.startswith("-"):
            plain.append(word)
            continue
        name, spec = options[word]
        if spec.get("action") == "store_true":
            values[name] = True
        elif "nargs" in spec or (text := next(rest)).startswith("-"):
            raise ValueError
        else:
            values[name] = [*(values[name] or ()), _value(spec, text)] if "action" in spec else _value(spec, text)
    for position, (name, spec) in enumerate(positionals, 1):
        several = spec.get("nargs") in ("*", "+")
        if several and position == len(positionals) and (plain or spec["nargs"] == "*"):
            values[name], plain = [_value(spec, text) for text in plain] or values[name] or [], []
        elif "nargs" not in spec or (spec["nargs"] == "?" and position == len(positionals)):
            values[name] = _value(spec, plain.pop(0)) if plain or "nargs" not in spec else values[name]
        else:
            raise ValueError
    if plain:
        raise ValueError
    return values


def _value(spec: dict[str, Any], text: str) -> Any:
    value = spec.get("type", str)(text)
    if "choices" in spec and value not in spec["choices"]:
        raise ValueError
    return value
