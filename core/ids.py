"""Symbol ids. An id holds no line number, so an edge survives an edit above its target."""

from __future__ import annotations

# No path or name holds a control character: such a path is skipped.
_SEPARATOR = "\x1f"
MOUNT = "\x01"
"""The first character of a path that starts with the name of its repository."""


def symbol_id(path: str, qualified: str, repeat: int = 0) -> str:
    """Return a symbol's id. `repeat` counts the earlier definitions of that name in the file."""
    return f"{path}{_SEPARATOR}{qualified}{_SEPARATOR}{repeat}" if repeat else f"{path}{_SEPARATOR}{qualified}"


def path_of(symbol: str) -> str:
    """Return the path in a symbol's id. A file's own id is its path."""
    return symbol.partition(_SEPARATOR)[0]


def own_name(symbol: str) -> str:
    """Return the last part of the qualified name in a symbol's id, which is empty for a file."""
    qualified = symbol.partition(_SEPARATOR)[2].partition(_SEPARATOR)[0]
    return qualified.replace("::", ".").rpartition(".")[2]


def open_call(name: str) -> str:
    """Return the target of a call that could reach anything named `name`, as its receiver's type is unknown."""
    return _SEPARATOR + name


def open_call_name(target: str) -> str | None:
    """Return the called name if `target` was made by `open_call`."""
    return target[1:] if target.startswith(_SEPARATOR) else None


def mount_of(repository: str) -> str:
    """Return what stands before a repository's paths and ids where those of several repositories meet."""
    return f"{MOUNT}{repository}/"


def unmounted(path: str) -> tuple[str, str]:
    """Split a path or an id into the name of its repository, which is empty if it has none, and the rest."""
    if not path.startswith(MOUNT):
        return "", path
    repository, _, rest = path[1:].partition("/")
    return repository, rest
