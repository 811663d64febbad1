"""The commands, one module to a topic. Only the module of the command that runs is loaded."""

from ..command import Command, UsageError, declared

MODULES = {
    "demo": "serving",
    "open": "serving",
    "drift": "drift",
    "index": "indexing",
    "status": "indexing",
    "upload": "indexing",
    "repo": "repositories",
    "callers": "code",
    "callees": "code",
    "path": "code",
    "impact": "impact",
    "show": "code",
    "outline": "code",
    "references": "code",
    "implementations": "code",
    "cypher": "code",
    "search": "search",
    "grep": "search",
    "note": "notes",
    "task": "notes",
    "document": "transfer",
    "entity": "recall",
    "namespace": "namespaces",
    "promote": "namespaces",
    "promotion": "namespaces",
    "import": "transfer",
    "export": "transfer code",
    "redact": "notes",
    "recall": "recall",
    "get": "transcripts",
    "transcript": "transcripts",
    "memory": "memory_files",
    "dream": "dreaming",
    "proposal": "dreaming",
    "ask": "recall",
    "provider": "recall",
    "sync": "transfer",
    "vote": "runs",
    "run": "runs",
    "usage": "runs",
    "check": "check",
    "track": "history",
    "history": "history",
    "bot": "repositories",
    "token": "access",
    "user": "access",
    "grant": "access",
    "ungrant": "access",
    "audit": "access",
    "join": "access",
    "login": "access",
    "logout": "access",
    "password": "access",
    "whoami": "access",
    "backup": "maintenance",
    "restore": "maintenance",
    "doctor": "maintenance",
    "serve": "serving",
    "worker": "serving",
    "job": "repositories",
    "stop": "serving",
    "setup": "agents",
    "mcp": "agents",
    "hook": "agents",
    "lsp": "agents",
}
"""The modules that declare each command, by its first word, in the order that `--help` lists them."""


def find_command(words: list[str]) -> Command | None:
    """Load and return the command that `words` start with, or None if they only name a group, like `note`."""
    first = words[0]
    if first not in MODULES:
        raise _unknown(first, list(every_command()))
    _load(MODULES[first])
    if found := declared.get(" ".join(words[:2])) or declared.get(first):
        return found
    if len(words) == 1 or words[1].startswith("-"):
        return None
    raise _unknown(" ".join(words[:2]), [name for name in every_command() if name.startswith(f"{first} ")])


def every_command() -> dict[str, Command]:
    """Load every command, and return them by name in the order that `--help` lists them."""
    for module in MODULES.values():
        _load(module)
    order = list(MODULES)
    return dict(sorted(declared.items(), key=lambda item: order.index(item[0].split()[0])))


def _load(modules: str) -> None:
    for module in modules.split():
        __import__(f"{__name__}.{module}")


def _unknown(name: str, known: list[str]) -> UsageError:
    from difflib import get_close_matches

    near = get_close_matches(name, known, cutoff=0.7) or [other for other in known if name in other.split()]
    return UsageError(f"There is no command {name!r}.", "See `anchorline --help`.", near)
