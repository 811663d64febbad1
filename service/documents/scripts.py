"""Finding the scripts and make targets that a document runs, and that have since been removed or renamed."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache, cached_property, partial
from typing import NamedTuple

from ...anchors.documents.commands import spell_script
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
    # `%: Makefile` hands any target to another program, as Sphinx's makefiles do.
    passes_on = any(names.strip() == "%" and "$@" in body and "echo" not in body for names, body in rules)
    return dict.fromkeys(phony, "") | {name: body for name, body in targets.items() if passes_on or name.strip("*/")}


def _recipes(path: str, text: str) -> Scripts:
    return {alias or name: body for alias, name, body in _JUST_RECIPE.findall(text)}


def _members_of(table: str, path: str, text: str) -> Scripts:
    """Return the members of the tables whose path matches `table`, in a configuration file."""
    tables = (key for key in find_keys(path, text) if re.fullmatch(table, key.qualified))
    return {member.name: member.value for key in tables for member in key.members}


_RUNNERS = (
    Runner(("npm", "pnpm", "yarn", "bun"), re.compile(r"package\.json"), partial(_members_of, "scripts")),
    Runner(("make",), re.compile(r"(?:GNU)?[Mm]akefile(?:\.\w+)?|.+\.(?:mk|make?|inc)"), _make_targets),
    Runner(("just",), re.compile(r"\.?[Jj]ustfile|.+\.just"), _recipes),
    Runner(("task",), re.compile(r"[Tt]askfile.*\.ya?ml"), partial(_members_of, "tasks")),
    Runner(("composer",), re.compile(r"composer\.json"), partial(_members_of, "scripts")),
    Runner(("deno",), re.compile(r"deno\.jsonc?|package\.json"), partial(_members_of, "tasks|scripts")),
    Runner(("poe", "pdm"), re.compile(r"pyproject\.toml"), partial(_members_of, r"tool\.(?:poe\.tasks|pdm\.scripts)")),
)


def check_scripts(codebase: Codebase, occurrences: Sequence[Occurrence]) -> Iterator[Drift]:
    """Yield a finding for each script that a manifest had when the command was written, and that it has lost."""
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
            beside = _beside(found, self.today)
            if not self._exists(found.mention.target, beside or self.today):
                suspects.setdefault(self.codebase.origin(found.path, found.mention.written).commit, []).append(found)
        for commit, files in self.codebase.snapshots(suspects):
            for found in suspects[commit]:
                name = found.mention.target
                then = [path for path in self.manifests if self._has(path, files.get(path, ""), name)]
                own = _beside(found, then)
                # A package's document means its own script, and not those that other packages had all along.
                others = {path for path in then if own and _is_of_another(found, path, own[0])}
                if then and (finding := self._follow(found, (own or then)[0], others)):
                    yield finding

    def _follow(self, found: Occurrence, manifest: str, others: set[str]) -> Drift | None:
        history, name = self.codebase.history, found.mention.target
        today, ever = ([path for path in paths if path not in others] for paths in (self.today, self.manifests))
        if self._exists(name, today):
            return None
        commit, age = "", len(history.ages)
        while not self._exists(name, today):
            losses = (history.loss(path, partial(self._has, path, name=name)) for path in ever)
            loss = min(filter(None, losses), default=None)
            if loss is None or loss.age >= age:
                return None
            before, after = (self.scripts(loss.path, blob) or {} for blob in (loss.before[0], loss.after))
            body = before.get(name, "").strip()
            same = [other for other in after.keys() - before.keys() if body and after[other].strip() == body]
            if len(same) != 1:
                return found.drift(DriftKind.GONE, loss.commit, f"it was removed from {manifest}")
            name, commit, age = same[0], loss.commit, loss.age
        now = spell_script(found.mention.within.partition(" ")[0], _text_before(found), name)
        return found.drift(DriftKind.RENAMED, commit, f"it is now {name}", now)

    def _exists(self, name: str, manifests: list[str]) -> bool:
        return any(self._has(path, self.codebase.files[path], name) for path in manifests)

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


def _text_before(found: Occurrence) -> str:
    *above, line = found.passage.text.split("\n")[: found.mention.line - found.passage.line + 1]
    return " ".join([*above[-1:], line[: found.mention.column]])


def _beside(found: Occurrence, manifests: list[str]) -> list[str]:
    """Return the manifests in the folder that a command enters, or else in that of its document."""
    folder = found.mention.within.partition(" ")[2] or posixpath.dirname(found.path)
    return [path for path in manifests if posixpath.dirname(path) == folder]


def _is_of_another(found: Occurrence, manifest: str, own: str) -> bool:
    """Return whether a manifest is of another package than `own`: one that is not above it, and goes unnamed."""
    folder, passage = posixpath.dirname(manifest), found.passage
    words = " ".join((*passage.headings, passage.lead_in, passage.text)).lower()
    is_above = not folder or own.startswith(f"{folder}/")
    return not is_above and not manifest.endswith((".mk", ".just")) and posixpath.basename(folder).lower() not in words
