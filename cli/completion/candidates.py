"""What may come next on a command line: commands, options, and values that the server knows."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable

from ...client import Client
from ...core.errors import AnchorlineError
from ..command import JSON, Argument, Command, argument, destination, flag
from ..commands import GROUP_SUMMARIES, MODULES, commands_of

_BEFORE_COMMAND = (argument("-C", metavar="DIR", help="act as if started in DIR"), JSON, flag("--version", ""))
_HELP = flag("--help", "")
_NAMESPACE_ARGUMENTS = frozenset({"namespace", "namespaces", "to", "read", "write"})


def candidates(words: list[str], current: str) -> dict[str, str]:
    """Return what the word `current` may become after `words`, each with its description. Some may not fit it."""
    folder = "."
    while words and words[0].startswith("-"):
        option, *words = words
        if option == "-C" and not words:
            return {}
        if option.startswith("-C"):
            folder = os.path.join(folder, os.path.expanduser(option[2:] or words.pop(0)))
    if words == ["help"]:
        return GROUP_SUMMARIES | _first_words(current)
    if not words:
        return _options(_BEFORE_COMMAND) if current.startswith("-") else _first_words(current) | {"help": ""}
    is_help = words[0] == "help"
    first, *rest = words[is_help:]
    family = commands_of(first)
    seconds = {} if rest else {name.partition(" ")[2]: family[name].summary for name in family if name != first}
    command = family.get(" ".join([first, *rest[:1]])) or family.get(first)
    if is_help or not command:
        return seconds
    return seconds | _arguments(command, words[len(command.name.split()) :], current, folder)


def _first_words(current: str) -> dict[str, str]:
    families = {word: commands_of(word) for word in MODULES if word.startswith(current)}
    return {
        word: family[word].summary if word in family else ", ".join(name.partition(" ")[2] for name in family)
        for word, family in families.items()
    }


def _options(arguments: Iterable[Argument]) -> dict[str, str]:
    described = {name: spec.get("help", "") for names, spec in (*arguments, _HELP) for name in names}
    return {name: text for name, text in described.items() if name.startswith("-")}


def _arguments(command: Command, words: list[str], current: str, folder: str) -> dict[str, str]:
    """Return the command's options, or the values of the argument that the cursor is in."""
    takes_value = {
        name: (names, spec)
        for names, spec in command.arguments
        for name in names
        if name.startswith("-") and spec.get("action") != "store_true"
    }
    given: dict[str, str] = {}
    open_option, position = "", 0
    for word in words:
        name, equals, value = word.partition("=")
        if open_option:
            given[open_option], open_option = word, ""
        elif name in takes_value:
            given[name], open_option = value, "" if equals else name
        else:
            position += not word.startswith("-")
    positionals = [(names, spec) for names, spec in command.arguments if not names[0].startswith("-")]
    name, equals, value = current.partition("=")
    if open_option:
        lead, wanted = "", takes_value[open_option]
    elif equals and name in takes_value:
        lead, wanted, current = name + equals, takes_value[name], value
    elif not current.startswith("-") and positionals and positionals[-1][1].get("nargs") in ("*", "+"):
        lead, wanted = "", positionals[min(position, len(positionals) - 1)]
    elif not current.startswith("-") and position < len(positionals):
        lead, wanted = "", positionals[position]
    else:
        return _options(command.arguments)
    try:
        return {lead + value: "" for value in _values(command, wanted, current, given, folder)}
    except (AnchorlineError, OSError):
        return {}


def _values(command: Command, wanted: Argument, current: str, given: dict[str, str], folder: str) -> Iterable[str]:
    spec, name = wanted[1], destination(wanted)
    if "choices" in spec:
        return map(str, spec["choices"])
    client = Client(folder, repo=given.get("--repo", ""))
    if name in ("branch", "at", "base") and not client.repo:
        kinds = ["refs/heads", *(["refs/tags", "refs/remotes"] if name != "branch" else [])]
        listing = ["git", "-C", folder, "for-each-ref", "--format=%(refname:lstrip=2)", *kinds]
        return subprocess.run(listing, capture_output=True, text=True, errors="replace").stdout.splitlines()
    # With no home and no team server, there is nothing to offer, and asking would make a home.
    if not (client.url or os.path.isdir(client.settings.home)):
        return ()
    if spec.get("metavar") == "SYMBOL" or (command.name == "path" and name in ("start", "end")):
        fields = client.where({"typed": current, "branch": given.get("--branch")})
        return client.call("complete_symbol", **fields)["spellings"]
    if name == "branch":
        repositories = client.call("list_repositories")["repositories"]
        return next((repository["branches"] for repository in repositories if repository["name"] == client.repo), ())
    if name in _NAMESPACE_ARGUMENTS:
        return (namespace["name"] for namespace in client.call("namespace_list")["namespaces"])
    if name in ("repo", "repos", "other", "uses_in"):
        return (repository["name"] for repository in client.call("list_repositories")["repositories"])
    return ()
