"""Symbol ids. They hold no line number, so an edge outlives an edit above its target."""

from __future__ import annotations

# No path or name holds a control character: such a path is skipped.
_SEPARATOR = "\x1f"


def symbol_id(path: str, qualified: str, repeat: int = 0) -> str:
    """`repeat` counts the earlier definitions of that name in the file. A file's own id is its path."""
    return f"{path}{_SEPARATOR}{qualified}{_SEPARATOR}{repeat}" if repeat else f"{path}{_SEPARATOR}{qualified}"


def path_of(symbol: str) -> str:
    return symbol.partition(_SEPARATOR)[0]


def own_name(symbol: str) -> str:
    """The last part of the qualified name; empty for a file."""
    qualified = symbol.partition(_SEPARATOR)[2].partition(_SEPARATOR)[0]
    return qualified.replace("::", ".").rpartition(".")[2]


def open_call(name: str) -> str:
    """The target of a call that could reach anything called `name`, because its receiver's type is not known."""
    return _SEPARATOR + name


def open_call_name(target: str) -> str | None:
    return target[1:] if target.startswith(_SEPARATOR) else None
