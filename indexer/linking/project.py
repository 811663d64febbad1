"""The only way for linking to look beyond one file. Every look-up here records the key that it read."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from typing import Protocol

from ..extraction.facts import NONE, UNLISTED, Binding, Definition, Facts
from .files import Entity, File
from .keys import ALL_NAMES, BASENAME, CONTENT, DEFINITION, EXISTS, LISTING, MENTIONED, NAMED, Key
from .layout import Layout
from .memo import Memo, memoized


class Contents(Protocol):
    """The source of a project's facts and texts."""

    def facts(self, path: str, blob: str) -> Facts: ...
    def text(self, blob: str) -> str: ...
    def blobs_defining(self, name: str) -> Iterable[str]: ...


class Project:
    def __init__(self, layout: Layout, contents: Contents) -> None:
        self.memo = Memo()
        self.definitions_loaded = 0
        self._layout = layout
        self._contents = contents
        self._files: dict[str, File] = {}
        self._folders: dict[str, dict[str, list[Entity]]] = {}

    @property
    def files_loaded(self) -> int:
        return len(self._files)

    @contextmanager
    def reading_only(self, keys: Iterable[Key]) -> Generator[None]:
        """Record `keys` in place of what the block reads. One of them must change whenever any of that does."""
        first = len(self.memo.reads)
        yield
        self.memo.reads[first:] = keys

    def file(self, path: str) -> File | None:
        """Return the file at `path`. Read its scopes through `bindings` and `names`, which record what was read."""
        return self._load(path) if self.has_file(path) else None

    def _load(self, path: str) -> File:
        if path not in self._files:
            file = File(path, self._contents.facts(path, self._layout.blobs[path]))
            if not file.facts.language:  # A file in no known language has no entities to keep.
                return file
            self._files[path] = file
            self.definitions_loaded += len(file.facts.definitions)
        return self._files[path]

    def has_file(self, path: str) -> bool:
        self.memo.reads.append((EXISTS, path))
        return path in self._layout.blobs

    def has_folder(self, folder: str) -> bool:
        self.memo.reads.append((EXISTS, folder))
        return folder in self._layout.listings

    def paths_in(self, folder: str) -> Sequence[str]:
        self.memo.reads.append((LISTING, folder))
        return self._layout.listings.get(folder, ())

    def paths_called(self, basename: str) -> Sequence[str]:
        self.memo.reads.append((BASENAME, basename))
        return self._layout.by_basename.get(basename, ())

    @memoized
    def paths_ending(self, tail: str) -> Sequence[str]:
        """Return the paths that end in `tail`, which starts with a slash. The key holds only its last two segments."""
        parts = tail.split("/")[1:]
        self.memo.reads.append((BASENAME, "/".join(parts[-2:])))
        return [path for path in self._layout.by_basename.get(parts[-1], ()) if f"/{path}".endswith(tail)]

    def dependencies(self, ecosystem: str) -> Mapping[str, str]:
        """Return the folders of other repositories' packages, by name. It needs no key: a change links all again."""
        return self._layout.dependencies.get(ecosystem, {})

    def text(self, path: str) -> str | None:
        """Return the text of a manifest or a settings file. Any edit to the file links its readers again."""
        self.memo.reads.append((CONTENT, path))
        blob = self._layout.blobs.get(path)
        return None if blob is None else self._contents.text(blob)

    @memoized
    def named(self, name: str) -> tuple[Entity, ...]:
        """Return every definition of that name outside functions, in the languages that have `global_names`."""
        return tuple(entity for path in self.paths_defining(name) for entity in self.named_at(path, name))

    def paths_defining(self, name: str) -> tuple[str, ...]:
        """Return the paths in which `named` looks, without loading those files."""
        self.memo.reads.append((NAMED, name))
        return self._paths_indexed_under(name)

    def named_at(self, path: str, name: str) -> Sequence[Entity]:
        """Return the definitions that `named` finds in the file at `path`."""
        self.memo.reads.append((NAMED, name))
        namesakes = self._load(path).by_name.get(name, ())
        return [entity for entity in namesakes if not (entity.is_local or entity.has(UNLISTED))]

    def named_in(self, folder: str, name: str) -> Sequence[Entity]:
        """Return the definitions of `name` in the files directly in `folder`. This reads one key for all of them."""
        if folder not in self._folders:
            self._folders[folder] = {}
            for path in sorted(self._layout.listings.get(folder, ())):
                for entity in self._load(path).entities:
                    if not entity.is_local:
                        self._folders[folder].setdefault(entity.name, []).append(entity)
        self.memo.reads.append((NAMED, name))
        return self._folders[folder].get(name, ())

    @memoized
    def paths_mentioning(self, mention: str) -> tuple[str, ...]:
        """Return the files that hold a mention, in the languages that have `infers_from_uses`."""
        self.memo.reads.append((MENTIONED, mention))
        return self._paths_indexed_under(mention)

    def _paths_indexed_under(self, name: str) -> tuple[str, ...]:
        by_blob = self._layout.by_blob
        return tuple(sorted(path for blob in self._contents.blobs_defining(name) for path in by_blob.get(blob, ())))

    def mentions(self, file: File, mention: str) -> Sequence[int]:
        self.memo.reads.append((file.path, mention))
        return file.mentions.get(mention, ())

    def bindings(self, file: File, scope: int, name: str) -> Sequence[Binding]:
        found = file.scopes[scope]
        self.memo.reads.append((file.owner_ids[scope], name) if found.local_root == NONE else file.local_keys[scope])
        return found.names.get(name, ())

    def names(self, file: File, scope: int) -> Iterable[str]:
        self.bindings(file, scope, ALL_NAMES)
        return file.scopes[scope].names.keys()

    def definition(self, entity: Entity) -> Definition:
        """Return an entity's definition, and record the read. Use it for an entity that was not found by its name."""
        self.memo.reads.append((entity.id, DEFINITION))
        return entity.definition
