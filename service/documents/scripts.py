"""Finding the scripts and make targets that a document runs, and that have since been removed or renamed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from typing import NamedTuple

from ...anchors.documents.model import Drift, DriftKind, MentionKind
from ...anchors.parts.keys import find_keys
from .codebase import Codebase, Occurrence

Scripts = dict[str, str]
"""What each script does, by its name. A name may have `*` in it."""

_MAKE_RULE = re.compile(r"^(?![\t#])([^:=#\n]+)::?(?![:=])(.*(?:\n\t.*)*)", re.MULTILINE)
_JUST_RECIPE = re.compile(r"^(?:alias +([\w-]+)|@?([\w-]+)[^:\n]*:(?!=))(.*(?:\n[ \t].*)*)", re.MULTILINE)
_MAKE_WILDCARD = re.compile(r"%|\$[({][^)}]*[)}]")


class Runner(NamedTuple):
    programs: tuple[str, ...]
    manifest: re.Pattern[str]
    """The names of the files that define its scripts."""
    read: Callable[[str, str], Scripts]
    """A function of a manifest's path and text."""


def _make_targets(path: str, text: str) -> Scripts:
    rules = _MAKE_RULE.findall(text.replace("\\\n", " "))
    targets = {name: body for names, body in rules for name in _MAKE_WILDCARD.sub("*", names).split()}
    # What is only declared may be made by a rule that the text does not show.
    phony = (name for names, body in rules if names.strip() == ".PHONY" and "*" in targets for name in body.split())
    return dict.fromkeys(phony, "") | {name: body for name, body in targets.items() if name.strip("*/")}


def _recipes(path: str, text: str) -> Scripts:
    return {alias or name: body for alias, name, body in _JUST_RECIPE.findall(text)}


def _members_of(table: str, path: str, text: str) -> Scripts:
    """Return the members of the tables whose path matches `table`, in a configuration file."""
    tables = (key for key in find_keys(path, text) if re.fullmatch(table, key.qualified))
    return {member.name: member.value for key in tables for member in key.members}


_RUNNERS = (
    Runner(("npm", "pnpm", "yarn", "bun"), re.compile(r"package\.json"), partial(_members_of, "scripts")),
    Runner(("make",), re.compile(r"(?:GNU)?[Mm]akefile(?:\.\w+)?|.+\.mk"), _make_targets),
    Runner(("just",), re.compile(r"\.?[Jj]ustfile|.+\.just"), _recipes),
    Runner(("task",), re.compile(r"[Tt]askfile.*\.ya?ml"), partial(_members_of, "tasks")),
    Runner(("composer",), re.compile(r"composer\.json"), partial(_members_of, "scripts")),
    Runner(("deno",), re.compile(r"deno\.jsonc?|package\.json"), partial(_members_of, "tasks|scripts")),
    Runner(("poe", "pdm"), re.compile(r"pyproject\.toml"), partial(_members_of, r"tool\.(?:poe\.tasks|pdm\.scripts)")),
)


def check_scripts(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    """Yield a finding for each script that a manifest had when the command was written, and that none has today."""
    scripts = [found for found in occurrences if found.mention.kind is MentionKind.SCRIPT]
    for runner in _RUNNERS:
        if run := [found for found in scripts if found.mention.within.partition(" ")[0] in runner.programs]:
            yield from _Checker(codebase, runner).check(run)


class _Checker:
    def __init__(self, codebase: Codebase, runner: Runner) -> None:
        self.codebase = codebase
        self.runner = runner
        self.today = self._manifests(codebase.files)
        self.scripts = cache(self._read)

    @cached_property
    def manifests(self) -> list[str]:
        """The manifests of today and of the past."""
        return self._manifests({*self.today, *self.codebase.history.by_path})

    def check(self, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
        suspects: dict[str, list[Occurrence]] = {}
        for found in occurrences:
            if not self._exists(found.mention.target):
                suspects.setdefault(self.codebase.origin(found.path, found.mention.written).commit, []).append(found)
        for commit, files in self.codebase.snapshots(suspects):
            for found in suspects[commit]:
                name = found.mention.target
                then = (path for path in self.manifests if self._has(path, files.get(path, ""), name))
                if (manifest := next(then, None)) and (finding := self._follow(found, manifest)):
                    yield finding

    def _follow(self, found: Occurrence, manifest: str) -> Drift | None:
        history, name = self.codebase.history, found.mention.target
        commit, age = "", len(history.ages)
        while not self._exists(name):
            losses = (history.loss(path, partial(self._has, path, name=name)) for path in self.manifests)
            loss = min(filter(None, losses), default=None)
            if loss is None or loss.age >= age:
                return None
            before, after = (self.scripts(loss.path, blob) or {} for blob in (loss.before[0], loss.after))
            body = before.get(name, "").strip()
            same = [other for other in after.keys() - before.keys() if body and after[other].strip() == body]
            if len(same) != 1:
                return found.drift(DriftKind.GONE, loss.commit, f"it was removed from {manifest}")
            name, commit, age = same[0], loss.commit, loss.age
        return found.drift(DriftKind.RENAMED, commit, f"it is now {name}", name)

    def _exists(self, name: str) -> bool:
        return any(self._has(path, self.codebase.files[path], name) for path in self.today)

    def _manifests(self, paths: Iterable[str]) -> list[str]:
        named = (path for path in paths if self.runner.manifest.fullmatch(posixpath.basename(path)))
        return sorted(filter(self.codebase.is_code, named), key=lambda path: (path.count("/"), path))

    def _has(self, path: str, blob: str, name: str) -> bool:
        """Return whether a manifest defines a script. One that cannot be read is taken to, if it holds the name."""
        text = self.codebase.text(blob) if blob else ""
        if name not in text and "%" not in text and "$" not in text:
            return False
        scripts = self.scripts(path, blob)
        if scripts is None:
            return name in text
        return name in scripts or any(fnmatchcase(name, pattern) for pattern in scripts if "*" in pattern)

    def _read(self, path: str, blob: str) -> Scripts | None:
        with suppress(ValueError):
            return self.runner.read(path, self.codebase.text(blob)) if blob else {}
        return None
