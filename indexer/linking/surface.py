"""The surface of a file: what others can learn from it, by key. Two versions of it show the keys a commit changed."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from msgspec import Struct, structs

from ..extraction.expressions import Defined, Lambda, LambdaParameter, Result
from ..extraction.facts import FILE_SCOPE, NONE, UNLISTED, Binding, Scope
from .files import File
from .keys import ALL_NAMES, ANY_CODE_FILE, DEFINITION, LOCALS, MENTIONED, NAMED, TOP_LEVEL, Key
from .mentions import MentionKind


def changed_keys(before: File, after: File) -> set[Key]:
    old, new = _Surface(before).by_key(), _Surface(after).by_key()
    return {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}


class _Surface:
    """A file's digests, by key. They leave out positions, which any edit shifts, and hold within one process only."""

    def __init__(self, file: File) -> None:
        self.file = file
        self._sites: dict[int, int] = {}

    def by_key(self) -> dict[Key, list[Any]]:
        file = self.file
        surface: dict[Key, list[Any]] = defaultdict(list)
        # Inner calls come later in a chain's text. Taking them first keeps the recursion shallow.
        for index in sorted(range(len(file.facts.sites)), key=lambda index: file.facts.sites[index].start):
            if file.scopes[file.facts.sites[index].scope].local_root == NONE:
                self._site(index)
        for index, entity in enumerate(file.entities):
            digest = self._definition(index)
            surface[entity.id, DEFINITION].append(digest)
            if not entity.has(UNLISTED):
                surface[NAMED, entity.name].append(digest)
        for index, scope in enumerate(file.scopes):
            owner = file.owner_ids[index]
            if scope.local_root == index:
                surface[owner, LOCALS].append(scope.checksum or self._bindings(scope))
            elif scope.local_root == NONE:
                surface[owner, ALL_NAMES].append(list(scope.names))
                for name, bindings in scope.names.items():
                    surface[owner, name] += map(self._binding, bindings)
        for name in file.scopes[FILE_SCOPE].names:
            surface[TOP_LEVEL, name] = surface[file.path, name]
        if file.facts.language:
            surface[ANY_CODE_FILE].append(True)
        for mention, indexes in file.mentions.items():
            surface[MENTIONED, mention].append(True)
            digest_of = self._site if mention.startswith(MentionKind.CALL) else self._definition
            surface[file.path, mention] += map(digest_of, indexes)
        return surface

    def _bindings(self, scope: Scope) -> int:
        return self._digest(tuple((name, *(binding.value for binding in bound)) for name, bound in scope.names.items()))

    def _binding(self, binding: Binding) -> tuple[int, int]:
        return self._digest(binding.value), self._scope(binding.written_in)

    def _definition(self, index: int) -> int:
        entity = self.file.entities[index]
        written = entity.definition
        typed = written.parameters, written.type, written.value, written.bases, written.type_parameters
        around = self._scope(written.outer_scope), written.scope == NONE
        return hash((entity.id, written.kind, written.traits, written.harness, around, self._digest(typed)))

    def _scope(self, index: int) -> int:
        root = self.file.scopes[index].local_root
        return hash((self.file.owner_ids[index], 0 if root == NONE else self.file.scopes[root].checksum))

    def _site(self, index: int) -> int:
        if index not in self._sites:
            self._sites[index] = 0  # A lambda's parameter leads back to the call that holds the lambda.
            site = self.file.facts.sites[index]
            written = site.kind, site.target, site.arguments, site.keywords, site.type_arguments
            # A decorator's call stands in the scope of what it decorates, but does not depend on that body.
            opener = self.file.opener(site.scope)
            is_decorator = opener is not None and site.start < opener.definition.name_start
            around = self.file.owner_ids[site.scope] if is_decorator else self._scope(site.scope)
            self._sites[index] = hash((self._digest(written), around))
        return self._sites[index]

    def _digest(self, value: Any) -> int:
        match value:
            case Result(site):
                return self._site(site)
            case LambdaParameter(site, argument, position):
                return hash((self._site(site), argument, position))
            case Lambda(scope):
                return self._scope(scope)
            case Defined(definition):
                return self._definition(definition)
            case Struct():
                return hash((type(value), self._digest(structs.astuple(value))))
            case tuple():
                return hash(tuple(self._digest(item) for item in value))
        return hash(value)
