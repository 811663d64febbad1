"""Which definitions and keys of configuration files a mentioned name can mean at a commit."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from ...anchors.documents.model import DocumentMention, MentionKind
from ...anchors.model import Place, Shape
from ...anchors.parts.formats import reader_of
from ...core.code import SymbolKind
from ...indexer.languages import language_of
from ...indexer.selection import is_test
from .codebase import Codebase, File

_SEPARATORS = re.compile(r'(?:\[\d+]|::|[.\\"#])+')
_OWNER_SEPARATORS = re.compile(r"<[^<>]*>|[.:\\#]+")
_COMPOUND = re.compile(r"[^\W_][-_]+[^\W_]|[a-z\d][A-Z]|[A-Z]{2}[a-z]{2}")
_ASIDE = re.compile(
    r"(?:^|/|[-_])(?:examples?|samples?|demos?|snippets?|tutorials?|playground|fixtures?|mocks?|bench(?:marks?)?"
    r"|docs?(?:_src)?|cookbook|templates?|e2e|evals?|tests?|\w+Test)(?:_\w+)?/",
    re.IGNORECASE,
)
_MEMBER_KINDS = (SymbolKind.METHOD, SymbolKind.FIELD, SymbolKind.CONSTRUCTOR)


class Referent(NamedTuple):
    """A definition or a key, with the blob of its file."""

    place: Place
    blob: str

    @property
    def file(self) -> File:
        return self.place.path, self.blob


def referents_at(
    codebase: Codebase, asked: Mapping[str, Collection[DocumentMention]]
) -> dict[tuple[str, DocumentMention], list[Referent]]:
    """Return what each mention can mean at its commit, which is today's or an ancestor. Ask for many at once."""
    holders = codebase.holders_at({commit: set(map(own_name, mentions)) for commit, mentions in asked.items()})
    codebase.definitions(file for files in holders.values() for file in files if can_define(file[0]))
    return {
        (commit, mention): likeliest(mention, referents_in(codebase, mention, holders[commit, own_name(mention)]))
        for commit, mentions in asked.items()
        for mention in mentions
    }


def referents_in(codebase: Codebase, mention: DocumentMention, files: Iterable[File]) -> list[Referent]:
    """Return the definitions and keys in some files that a mention's name and qualifiers fit."""
    return [found for found in named_in(codebase, own_name(mention), files) if fits(mention.target, found.place)]


def named_in(codebase: Codebase, name: str, files: Iterable[File]) -> list[Referent]:
    """Return the definitions and keys in some files whose name is `name`, or ends in it after a dot."""
    definitions, ending = codebase.definitions(file for file in files if can_define(file[0])), f".{name}"
    return [
        Referent(place, blob)
        for (_, blob), places in definitions.items()
        for place in places
        if place.name == name or place.name.endswith(ending)
    ]


def likeliest(mention: DocumentMention, referents: list[Referent]) -> list[Referent]:
    """Narrow referents down to those in the file that the mention names, and then to those of the product itself."""
    if mention.kind is MentionKind.NAME and mention.within:
        referents = [found for found in referents if is_at(found.place.path, mention.within)] or referents
    referents = [found for found in referents if not is_aside(found.place.path)] or referents
    # A class is meant before its constructors.
    return [found for found in referents if found.place.kind is not SymbolKind.CONSTRUCTOR] or referents


def fits(target: str, place: Place) -> bool:
    """Return whether the qualifiers of a dotted name suit a place that has its last part."""
    *qualifiers, _ = target.split(".")
    if not qualifiers:
        return True
    if place.shape is Shape.KEY:
        return f".{key_path(place)}".endswith(f".{target}")
    owners = owners_of(place)
    if is_member(place):
        # An instance is often called after its class.
        if owners and len(qualifiers) == 1 and qualifiers[0][:1].islower():
            return loose(qualifiers[0]) == loose(owners[-1])
        if owners[-1:] != qualifiers[-1:]:
            return False
    around = iter([*module_of(place.path), *owners])
    return all(qualifier in around for qualifier in qualifiers)


def own_name(mention: DocumentMention) -> str:
    return mention.target.rpartition(".")[2]


def owners_of(place: Place) -> list[str]:
    """Return the classes and namespaces around a definition, the outermost first."""
    return [name for name in _OWNER_SEPARATORS.split(place.qualified.removesuffix(place.name)) if name]


def key_path(place: Place) -> str:
    """Return a key's path with dots, and without the indexes of lists."""
    return _SEPARATORS.sub(".", place.qualified).strip(".")


def module_of(path: str) -> list[str]:
    """Return the folders of a path and its file's stem, spelled as names."""
    folder, _, name = path.replace("-", "_").rpartition("/")
    return [*filter(None, folder.split("/")), name.partition(".")[0]]


def is_member(place: Place) -> bool:
    return place.kind in _MEMBER_KINDS


@lru_cache(maxsize=50_000)
def can_define(path: str) -> bool:
    return bool(language_of(path) or reader_of(path))


@lru_cache(maxsize=50_000)
def is_aside(path: str) -> bool:
    """Return whether a file is a test, an example or the like, and no part of the product."""
    # Packages such as com.example hold real code, and so do api_spec.py and a library's test.py for its users.
    path = re.sub(r"/(?:com|org)/example(?=/)|(?<=/)test(?=\.py$)|_spec(?=\.(?:py|go|rs|[ch]|[ch]pp)$)", "", path)
    return is_test(path) or bool(_ASIDE.search(path))


def is_product(path: str) -> bool:
    """Return whether a file is code or configuration of the product itself."""
    return can_define(path) and not is_aside(path)


def is_compound(name: str) -> bool:
    """Return whether a name has several words, as `max_wait`, `maxWait` and `HTTPServer` have."""
    return bool(_COMPOUND.search(name))


def is_at(path: str, written: str) -> bool:
    """Return whether a path ends as a document wrote it."""
    return f"/{path}".endswith("/" + re.sub(r"^(?:\.{0,2}/)+", "", written))


def loose(name: str) -> str:
    return name.replace("_", "").replace("-", "").lower()
