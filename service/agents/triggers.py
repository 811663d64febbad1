"""Whether a rule without an anchor names a file or a command, and so applies to a tool call."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise

from ...core import limits

_READ_CHARS = 2_000
_WORD = re.compile(r"[\w./*@+=-]+")
_CODE = re.compile(r"`([^`\n]+)`")
_IN_QUOTES = re.compile(r"\"[^\"]*\"|'[^']*'")
_STEP_END = re.compile(r"[;&|()\n]")
_LAUNCHERS = frozenset({"sudo", "env", "time", "timeout", "nice", "npx", "uvx", "xargs", "exec", "do", "then"})
_RUNNERS = frozenset({"run", "exec", "-m"})
# Named alone, these say nothing: they are English words too, or do many unrelated things.
_VAGUE = frozenset(
    """cat cd cut date diff do done echo export false file find for git go head if less ls make more open python python3
    read set sleep sort source tail test touch true wait watch which""".split()
)


def names_path(rule: str, paths: Iterable[str]) -> bool:
    """Return whether the rule names one of `paths`, as `schema.sql`, `migrations/`, `src/api` or `*.proto` do."""
    patterns = _path_patterns(rule)
    return any(fnmatchcase(f"/{path}/", pattern) for path in paths for pattern in patterns)


def steps_of(command: str) -> list[list[str]]:
    """Return the words of each program that a command line runs, from the program's name on."""
    steps = []
    for step in _STEP_END.split(_IN_QUOTES.sub(" ", command[:_READ_CHARS])):
        words = _WORD.findall(step)
        while words and (words[0] in _LAUNCHERS or "=" in words[0] or words[0][0] in "-0123456789"):
            del words[0]
        if words:
            steps.append([words[0].rpartition("/")[2], *words[1:]])
        if words[2:] and words[1] in _RUNNERS:
            steps.append(words[2:])
    return steps


def names_command(rule: str, steps: Sequence[Sequence[str]]) -> bool:
    """Return whether the rule names a step: its program and argument, as in `git push`, or else its program alone."""
    words, pairs, spans = _wording(rule)
    for program, *arguments in steps:
        if own := [span for span in spans if span[0] == program]:
            if any(set(span[1:2]) <= set(arguments) for span in own):
                return True
        elif (program in words and program not in _VAGUE) or (arguments and (program, arguments[0]) in pairs):
            return True
    return False


@lru_cache(2 * limits.HOOK_RULES)
def _path_patterns(rule: str) -> tuple[str, ...]:
    words = (word.rstrip(".").removeprefix("./") for word in _WORD.findall(rule[:_READ_CHARS]))
    named = (word for word in words if re.search(r"[./]|^[A-Z]\w+file$", word) and any(map(str.isalpha, word)))
    return tuple(f"*/{word.replace('**/', '').strip('/')}/*" for word in named)


@lru_cache(2 * limits.HOOK_RULES)
def _wording(rule: str) -> tuple[set[str], set[tuple[str, str]], list[list[str]]]:
    """Return a rule's words, its pairs of adjacent words, and the steps of the commands in its backquotes."""
    words = [word.rstrip(".").rpartition("/")[2] for word in _WORD.findall(rule[:_READ_CHARS].lower())]
    spans = [step for span in _CODE.findall(rule[:_READ_CHARS]) for step in steps_of(span)]
    return set(words), set(pairwise(words)), spans
