"""The commands, one module to a topic. Only the module of the command that runs is loaded."""

from ..command import Command, UsageError, declared

GROUPS = {
    "code": {
        "callers": "code",
        "callees": "code",
        "references": "code",
        "implementations": "code",
        "path": "code",
        "impact": "impact",
        "show": "code",
        "outline": "code",
        "search": "search",
        "grep": "search",
        "history": "history",
        "track": "history",
        "cypher": "code",
    },
    "notes": {
        "note": "notes",
        "task": "notes",
        "check": "check",
        "drift": "drift",
        "recall": "recall",
        "get": "transcripts",
        "ask": "recall",
        "vote": "runs",
        "entity": "recall",
    },
    "sharing": {
        "namespace": "namespaces",
        "promote": "namespaces",
        "promotion": "namespaces",
        "memory": "memory_files",
        "document": "transfer",
        "import": "transfer",
        "export": "transfer code",
        "sync": "transfer",
        "redact": "notes",
    },
    "agents": {
        "setup": "agents",
        "mcp": "agents",
        "hook": "agents",
        "lsp": "agents",
        "transcript": "transcripts",
        "run": "runs",
        "usage": "runs",
        "dream": "dreaming",
        "proposal": "dreaming",
        "provider": "recall",
    },
    "repos": {
        "index": "indexing",
        "status": "indexing",
        "upload": "indexing",
        "repo": "repositories",
        "job": "repositories",
        "bot": "repositories",
    },
    "team": {
        "user": "access",
        "token": "access",
        "grant": "access",
        "ungrant": "access",
        "audit": "access",
        "join": "access",
        "login": "access",
        "logout": "access",
        "password": "access",
        "whoami": "access",
    },
    "server": {
        "demo": "serving",
        "open": "serving",
        "serve": "serving",
        "stop": "serving",
        "worker": "serving",
        "doctor": "maintenance",
        "backup": "maintenance",
        "restore": "maintenance",
        "completion": "shell",
    },
}
"""For each group that `--help` shows, the first word of each command, and the modules that declare it."""
GROUP_SUMMARIES = {
    "code": "Ask about code",
    "notes": "Write notes, find them, and keep them and your documents true",
    "sharing": "Organise notes, and move them in and out",
    "agents": "Connect coding agents and editors, and learn from their work",
    "repos": "Index repositories, and watch their remotes",
    "team": "Manage people, tokens and what they may reach",
    "server": "Run and look after Anchorline itself",
}
MODULES = {word: modules for group in GROUPS.values() for word, modules in group.items()}


def find_command(words: list[str]) -> Command | None:
    """Load and return the command that `words` start with, or None if they only name some, like `note` or `team`."""
    first = words[0]
    is_alone = len(words) == 1 or words[1].startswith("-")
    if first in GROUPS and is_alone:
        return None
    if first in GROUPS:
        raise _unknown(" ".join(words[:2]), [words[1]] if words[1] in MODULES else list(every_command()))
    if first not in MODULES:
        raise _unknown(first, list(every_command()))
    family = commands_of(first)
    if (found := family.get(" ".join(words[:2])) or family.get(first)) or is_alone:
        return found
    raise _unknown(" ".join(words[:2]), list(family))


def commands_of(word: str) -> dict[str, Command]:
    """Load the commands that start with `word`, and return them by name."""
    for module in MODULES.get(word, "").split():
        __import__(f"{__name__}.{module}")
    return {name: command for name, command in declared.items() if name.partition(" ")[0] == word}


def every_command() -> dict[str, Command]:
    """Load every command, and return them by name in the order that `--help` lists them."""
    return {name: command for word in MODULES for name, command in commands_of(word).items()}


def _unknown(name: str, known: list[str]) -> UsageError:
    from difflib import get_close_matches

    near = get_close_matches(name, known, cutoff=0.7) or [other for other in known if name.split()[-1] in other.split()]
    return UsageError(f"There is no command {name!r}.", "See `anchorline --help`.", near)
