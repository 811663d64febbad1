"""Recognising statements that only report: log lines, prints and metrics."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from itertools import pairwise

from ...core.patterns import lazy_regex
from ..code import NAME, STRING


class Output(Enum):
    LOG = auto()
    PRINT = auto()
    METRIC = auto()


_LEVEL = r"(?:trace|debug|verbose|fine[rs]?t?|info|information|notice|warn|warning|error|exception|severe|critical)"
_LOGGER = r"(?:\w*(?:(?<![a-z])log|(?-i:Log))(?:ger|ging)?|(?:[gkstz]|sys|spd|ns)log|logrus|console|tracing|timber)_?"
_METER = r"(?:\w+_|(?-i:\w+(?=[A-Z])))?(?:metrics?|statsd|telemetry)_?"
# Each is matched with the names that a statement starts with, joined by dots, without the arguments between them.
_STARTS = {
    output: lazy_regex(pattern, re.IGNORECASE)
    for output, pattern in {
        Output.LOG: rf"(?:\w+\.)*{_LOGGER}\.(?:(?:with\w*|at\w+|sugar)\.)*"
        rf"(?:(?:log|at)?{_LEVEL}(?:f|w|ln|context)?(?:\.\w+)*|log|print(?:f|ln)?|[dviwe])"
        rf"|(?:\w+\.)*(?:\w+_)?log_?{_LEVEL}f?|[dv]?log|(?-i:[a-z]+Log)|syslog|printk|error_log|pr_{_LEVEL}"
        r"|(?:trace|debug|info|warn|error)!",
        Output.PRINT: r"(?:fmt\.|pprint\.)?(?:[ep]|debug)?print(?:f|ln|_r)?|puts|pp|dbg!|var_dump"
        r"|(?:system\.)?(?:(?:out|err)\.print\w*|(?:console|debug)\.(?:error\.)?write(?:line)?)|(?:std\.)?c(?:out|err|log)",
        Output.METRIC: rf"(?:\w+\.)*(?:{_METER}(?:\.\w+)*|labels|with_?label_?values)"
        r"\.(?:inc|incr|increment\w*|observe|record\w*|timing|gauge|histogram|count|counter|mark)",
    }.items()
}
_JOINS = frozenset((".", "::", "->", "?.", ":"))
_STREAMS = frozenset(("stderr", "stdout", "Stderr", "Stdout"))
_ACTING_WORDS = frozenset("++ -- := += -= await yield return raise throw".split())
_ACTING_CALL = lazy_regex(
    r"(?i:pop|next|take|remove|read|recv|send|write|incr|decr|poll|close|delete|purge|save|commit|rollback|flush|clear"
    r"|reset|run|exec|execute|start|stop|shift|drain|acquire|release|lock|unlock|refresh|fetch|load|update|create)"
    r"(?:[A-Z_]\w*|ement\w*|lines?)?"
)
_DESCRIBING_CALL = lazy_regex(
    r"(?i)(?:get|is|has|to|as|from)(?-i:[A-Z_]\w*)?|\w*(?:str|string|stringify|repr|len|format|printf|basename|error)"
    r"|join|type|typeof|id|list|sorted|sum|min|max|round|abs|count|sizeof|dumps|json_encode|inspect|valueof|since"
    r"|u?int\d*|float\d*|bool|any|duration|time|hex|dict|map|slice"
)
_LONGEST_START = 200
_FATAL = lazy_regex(r"(?i)fatal|panic")


def output_of(words: Sequence[str]) -> Output | None:
    """Return what a statement writes to, going by the names that it starts with."""
    if any(_FATAL.search(word) for word in words if word[:1] != STRING):
        return None
    start = _start_of(words)
    if re.fullmatch(r"(?:fmt\.F|f)print(?:f|ln)?", start) and not _STREAMS.isdisjoint(words[:7]):
        return Output.PRINT
    spellings = (start, start.removesuffix("!")) if 0 < len(start) <= _LONGEST_START else ()
    return next((output for output, pattern in _STARTS.items() if any(map(pattern.fullmatch, spellings))), None)


def has_effect(words: Sequence[str]) -> bool:
    """Return whether a statement assigns, waits or leaves, or has a call in its arguments that may do something."""
    depth = 0
    for index, (word, after) in enumerate(pairwise([*words, ""])):
        depth += (word == "(") - (word == ")")
        if word in _ACTING_WORDS or (word == "=" and (not depth or words[0] == "if")):
            return True
        is_argument = depth or (index and words[index - 1] not in _JOINS and words[index - 1] != "$")
        if is_argument and after == "(" and NAME.fullmatch(word):
            is_getter = list(words[index + 2 : index + 3]) == [")"]
            if _ACTING_CALL.fullmatch(word) or not (is_getter or _DESCRIBING_CALL.fullmatch(word) or "nabled" in word):
                return True
    return False


def _start_of(words: Sequence[str]) -> str:
    """Return the chain of names that a call starts with, such as `log.With.Info`. Return "" if it is no call."""
    start, depth, is_called = "", 0, False
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth or word == ")":
            is_called = True
        elif word in _JOINS or word == "!":
            start += "!" if word == "!" else "."
        elif start[-1:] in ("", ".") and NAME.fullmatch(name := word.lstrip("$@")):
            start += name
        elif word not in ("$", "?"):
            is_called = is_called or word in ("<<", "{") or word[:1] in ('"', "'", STRING) or bool(NAME.match(word))
            return start if is_called and word not in ("&&", "||", "or", "and") else ""
    return start if is_called else ""
