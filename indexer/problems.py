"""Says in words what is wrong with a file."""

from __future__ import annotations

from ..core import limits
from ..core.code import SkipReason
from .extraction.facts import Facts

SKIPPED_BECAUSE = {
    SkipReason.BINARY: "It is not text.",
    SkipReason.TOO_LARGE: f"It is larger than {limits.FILE_BYTES // limits.MIB} MiB.",
    SkipReason.TOO_DEEP: "Its code is nested too deeply.",
    SkipReason.TIMED_OUT: f"Parsing it took more than {limits.PARSE_SECONDS} seconds.",
    SkipReason.CRASHED: "The parser crashed on it.",
    SkipReason.SYMLINK: "Symbolic links are not followed.",
    SkipReason.SUBMODULE: "It is a submodule, which is indexed as a repository of its own.",
    SkipReason.EXCLUDED: "The include and exclude patterns leave it out.",
    SkipReason.UNREADABLE_PATH: "Its path holds control characters, or is not UTF-8.",
}


def describe_problem(facts: Facts) -> str:
    if facts.skipped:
        return SKIPPED_BECAUSE[facts.skipped]
    return f"Syntax error at line {facts.error_lines[0][0]}; the rest is indexed." if facts.error_lines else ""
