"""Finding the modules that have gone or moved, and the names that a module no longer hands out."""

from __future__ import annotations

import re

from msgspec.structs import replace

from ....anchors.documents.model import Drift, DriftKind, MentionKind
from ....indexer.languages import language_of
from ..codebase import Occurrence
from ..referents import is_aside, is_compound, is_product
from .claims import Claim, Claims
from .modules import Module, declared_in, respelled, with_parts
from .past import Past, has_word, starts_of
from .survivors import wildcards

_DOTTED_MODULES = (".py", ".pyi", ".java", ".kt", ".scala", ".cs", ".lua")


class ImportChecker:
    """The checks of a mention's module, apart from the name in it."""

    def __init__(self, claims: Claims, past: Past) -> None:
        self.codebase, self.claims, self.past = claims.codebase, claims, past

    def check_module(self, found: Occurrence) -> Drift | None:
        """Return the finding on a mention whose module has gone or moved."""
        mention = found.mention
        is_import = mention.kind is MentionKind.IMPORT
        written = mention.within if is_import else mention.written
        module = self.claims.modules.split(mention.within if is_import else mention.target)
        if len(module.parts) + bool(module.package) < 2 - is_import or written.startswith("."):
            return None
        if self.claims.modules.exists(module) or (not is_import and self.claims.stands(Claim(found, module.parts))):
            return None
        if self.claims.all_modules.exists(module) or not (moved := self.claims.all_modules.moved(module)):
            return None
        commit, old, new = moved
        if not _is_spelled_for(written, old) or self._is_other_than_module(found, module, commit):
            return None
        if "/" not in written and self._is_declared(module.parts):
            return None
        if is_import and mention.target:
            if (whole := on_module(found)) is None:
                return None
            found = whole
            if new and not has_word(mention.target, self.past.text(self.codebase.files[new])):
                new = ""
        parts = respelled(module.parts, old, new) if new else None
        # Where the source declares its package, the folders do not decide the name.
        declared = declared_in(self.past.text(self.codebase.files[new])) if new and "/" not in written else None
        if parts and declared and declared.isdisjoint([parts, parts[:-1]]):
            parts = None
        if parts and (now := with_parts(written, module.parts, parts)):
            return found.drift(DriftKind.RENAMED, commit, f"it is now {now}", now)
        return found.drift(DriftKind.GONE, commit, f"it moved to {new}" if new else "the module is gone")

    def _is_declared(self, parts: tuple[str, ...]) -> bool:
        """Return whether some file of today declares a package or a namespace, or one inside it."""
        texts = (self.past.text(blob) for path, blob in self.claims.survivors.holders(*parts) if is_product(path))
        return any(name[: len(parts)] == parts for text in texts for name in declared_in(text))

    def _is_other_than_module(self, found: Occurrence, module: Module, commit: str) -> bool:
        """Return whether the name of a lost module is also a dependency's, an attribute's or a string's."""
        name = found.mention.within if found.mention.kind is MentionKind.IMPORT else found.mention.target
        if len(module.parts) == 1 and not module.package:
            ages = self.codebase.history.ages
            is_package = any(path.endswith("/__init__.py") for path in self.claims.all_modules.entries(module))
            is_used = any(not is_aside(path) for path, _ in self.claims.survivors.holders(name))
            if not (is_compound(name) or (is_package and not is_used)):
                return True
            return ages[commit] >= ages[self.codebase.origin(found.path, name).commit]
        outer = Module(module.package, module.parts[:-1])
        above = {*self.claims.modules.entries(outer)} if "/" not in name else set[str]()
        bound = re.compile(rf"(?:\bas|\bimport|\bdef|\bclass|^|,) ?{re.escape(module.parts[-1])}\b(?!\.)", re.MULTILINE)
        for path, blob in self.claims.survivors.holders(module.parts[-1]):
            text = self.past.text(blob) if language_of(path) and not is_aside(path) else ""
            is_string = found.mention.kind is MentionKind.NAME and re.search(rf"""["']{re.escape(name)}["']""", text)
            if is_string or (path in above and bound.search(text)):
                return True
        return False

    def check_export(self, claim: Claim) -> Drift | None:
        """Return the finding on an imported name that its module used to hand out, and no longer holds."""
        if claim.module is None:
            return None
        codebase, name = self.codebase, claim.name
        entries = [path for path in self.claims.modules.entries(claim.module) if path in codebase.code]
        holders = dict(self.claims.survivors.holders(name))
        if len(entries) != 1 or entries[0] in holders:
            return None
        today = codebase.source(entries[0], codebase.files[entries[0]])
        inner = Module(claim.module.package, (*claim.module.parts, name))
        is_open = wildcards(today) or "__getattr__" in today.text or today.is_damaged
        if is_open or self.claims.modules.exists(inner) or _shares_folder(today.path):
            return None
        loss = codebase.history.loss(today.path, lambda blob: self._binds(today.path, blob, name))
        if loss is None:
            return None
        homes = {found.place.path for found in self.claims.named_today(name)}
        where = f", and it is in {min(homes)}" if len(homes) == 1 else ""
        return claim.found.drift(DriftKind.GONE, loss.commit, f"{claim.found.mention.within} no longer has it{where}")

    def _binds(self, path: str, blob: str, name: str) -> bool:
        if not has_word(name, self.past.text(blob)):
            return False
        scopes = self.codebase.source(path, blob).facts.scopes[:1]
        return any(bound.rpartition(">")[2] == name for scope in scopes for bound in scope.names)


def on_module(found: Occurrence) -> Occurrence | None:
    """Return the mention of an imported name with the place and the text of its module, if that is written whole."""
    mention, passage = found.mention, found.passage
    text, module = passage.text, mention.within
    at = sum(len(line) + 1 for line in text.split("\n")[: mention.line - passage.line]) + mention.column
    quoted = re.compile(rf"""[^{{}}]*}}[^"'{{}};]*["']({re.escape(module)})["']""").match(text, at)
    start = quoted.start(1) if quoted else max(starts_of(module, text[:at]), default=-1)
    if start < 0:
        return None
    line, column = passage.line + text.count("\n", 0, start), start - text.rfind("\n", 0, start) - 1
    return found._replace(mention=replace(mention, written=module, line=line, column=column))


def _is_spelled_for(name: str, path: str) -> bool:
    """Return whether a module's name is written as the language of a file writes them."""
    language = language_of(path)
    if "::" in name:
        return language is not None and language.separator == "::"
    return "/" in name or "\\" in name or path.endswith(_DOTTED_MODULES)


def _shares_folder(path: str) -> bool:
    language = language_of(path)
    return language is None or language.global_names
