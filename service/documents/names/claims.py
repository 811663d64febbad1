"""What a mentioned or imported name claims of the project, and whether today's definitions bear that out."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from ....anchors.documents.model import MentionKind
from ....anchors.model import Place, Shape
from ..codebase import Codebase, Occurrence
from ..referents import Referent, fits, is_aside, is_at, is_compound, is_member, is_product, named_in, owners_of
from .modules import Module, Modules
from .survivors import MOST_HOLDERS, Survivors

_MOST_HOLDERS_OF_A_WORD = 8


class Claim(NamedTuple):
    """A mention's claim that the project has a name."""

    found: Occurrence
    parts: tuple[str, ...]
    """The name after its qualifiers, without a package that a manifest declares."""
    module: Module | None = None
    """The module that it is said to be in, if that is the project's."""

    @property
    def name(self) -> str:
        return self.parts[-1]

    @property
    def file(self) -> str:
        """The file that it is said to be in."""
        return self.found.mention.within if self.found.mention.kind is MentionKind.NAME else ""

    @property
    def wording(self) -> str:
        """What shows that a version of its document has it."""
        words = re.findall(r"\w+", self.found.mention.written)[-2:]
        is_plain = words == [self.name] and not is_compound(self.name)
        return f"`{self.name}" if is_plain and f"`{self.name}" in self.found.passage.text else " ".join(words)

    @property
    def is_import(self) -> bool:
        return self.found.mention.kind is MentionKind.IMPORT

    @property
    def is_code(self) -> bool:
        """Whether it is written as code. Another word, such as GitHub, may be a product's name."""
        return self.found.mention.is_code or self.found.mention.is_called or "_" in self.name

    @property
    def has_owner(self) -> bool:
        """Whether it is said to be in one of the project's modules, or in a class."""
        return bool(self.module or (self.parts[1:] and self.parts[-2][0].isupper()))

    def fits(self, place: Place) -> bool:
        if self.module and len(self.parts) == 1 and (is_member(place) or place.shape is Shape.KEY):
            return False
        parts = [part.replace("-", "_") for part in self.parts] if self.is_import else self.parts
        return fits(".".join(parts), place) and not (self.is_import and place.shape is Shape.KEY)


class Claims:
    """The reader of claims, and their test against today's code."""

    def __init__(self, codebase: Codebase, survivors: Survivors) -> None:
        self.codebase, self.survivors = codebase, survivors
        self.modules = Modules(codebase, codebase.files)
        self._today: dict[str, list[Referent]] = {}

    @cached_property
    def all_modules(self) -> Modules:
        """The modules that the project has ever had."""
        return Modules(self.codebase, {*self.codebase.files, *self.codebase.history.by_path})

    def of(self, found: Occurrence) -> Iterator[Claim]:
        """Yield the claim of a mention, and then that of the class which qualifies it."""
        mention = found.mention
        if mention.kind is MentionKind.IMPORT:
            module = self.modules.split(mention.within)
            is_own = module.package or self.modules.files(module) or self.all_modules.files(module)
            if mention.target and (is_own or len(module.parts) > 1):
                yield Claim(found, (*module.parts, mention.target), module if is_own else None)
            return
        parts = tuple(mention.target.split("."))
        if not all(parts):
            return
        module = Module(parts[0], ()) if parts[1:] and parts[0] in self.modules.packages else None
        parts = parts[1:] if module else parts
        yield Claim(found, parts, module)
        owner = re.match(rf"(.*\b{re.escape(parts[-2])})\W+\w+$", mention.written) if parts[1:] else None
        if owner and parts[-2][0].isupper():
            yield Claim(found.spelled(owner[1]), parts[:-1], module)

    def named_today(self, name: str) -> list[Referent]:
        """Return the product's definitions and keys of a name."""
        if name not in self._today:
            own = (file for file in self.survivors.holders(name) if not is_aside(file[0]))
            self._today[name] = named_in(self.codebase, name, own)
        return self._today[name]

    def is_doubted(self, claim: Claim) -> bool:
        """Return whether a claim needs a look at its past."""
        return not (self._is_everywhere(claim) or self.stands(claim) or self._is_plainly_offered(claim))

    def stands(self, claim: Claim) -> bool:
        """Return whether the product defines what is claimed."""
        if claim.file and self.has_left(claim):
            return False
        return any(claim.fits(found.place) for found in self.named_today(claim.name))

    def _is_everywhere(self, claim: Claim) -> bool:
        """Return whether a name is too widespread today to have only leftovers, which spares looking at its past."""
        if claim.has_owner or claim.file:
            return False
        holders = sum(not is_aside(path) for path, _ in self.survivors.holders(*claim.parts))
        return holders > (MOST_HOLDERS if is_compound(claim.name) else _MOST_HOLDERS_OF_A_WORD)

    def _is_plainly_offered(self, claim: Claim) -> bool:
        """Return whether today's product offers a name, whatever that once meant."""
        if claim.file or claim.is_import:
            return False
        owners = [owners_of(found.place)[-1:] for found in self.named_today(claim.name) if is_member(found.place)]
        if claim.has_owner:
            has_class = owners and claim.parts[1:] and self.stands(claim._replace(parts=claim.parts[:-1]))
            return bool(has_class) and any(self.survivors.inherits(claim.parts[-2], "".join(base)) for base in owners)
        if claim.parts[1:]:
            # It is the member of some instance. With a capital, it may be a package's type.
            is_attribute = bool(owners) and not claim.name[0].isupper()
            return is_attribute and any(is_product(path) for path, _ in self.survivors.holders(*claim.parts[-2:]))
        return not claim.found.mention.is_called and self.survivors.is_in_use(claim.name)

    def has_left(self, claim: Claim) -> bool:
        """Return whether the file that a name is said to be in exists, and lacks it."""
        if any(is_at(path, claim.file) for path, _ in self.survivors.holders(claim.name)):
            return False
        name = "/" + claim.file.rpartition("/")[2]
        return any(is_at(path, claim.file) for path in self.codebase.code if f"/{path}".endswith(name))
