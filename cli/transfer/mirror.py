"""Mirroring a namespace's files to a real folder and back. A manifest there records each file's last hash."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Indel
from rapidfuzz.process import extract

from ...core import limits
from ...core.disk import replacing
from ...core.errors import AnchorlineError, Conflict, InvalidInput, LimitExceeded
from ...core.skipped import SkipLog
from ...indexer.text import as_utf8
from .walking import visible_files

MANIFEST = ".anchorline-memory.json"
THEIRS = ".theirs"
_INDEX = "memory.md"
_RENAME_SIMILARITY = 0.5


def _decode(content: bytes, name: str) -> str:
    """Decode a file as the server stores text, so that an editor's line ends and BOM do not count as a change."""
    if (cleaned := as_utf8(content)) is None:
        raise InvalidInput(f"{name} is not text.")
    return cleaned.decode().strip() + "\n"


class MemoryFolder:
    """A folder that mirrors one namespace. `report` lists what was written, what was deleted, and problems."""

    def __init__(self, root: Path, namespace: str | None) -> None:
        self.root = root.resolve()
        self.report: dict[str, list[Any]] = {"written": [], "deleted": [], "problems": []}
        self.namespace, self._known = namespace, {}
        if (self.root / MANIFEST).exists():
            try:
                saved = json.loads((self.root / MANIFEST).read_bytes())
                self.namespace, self._known = str(saved["namespace"]), dict(saved["files"])
                os.fsencode("".join(self._known))  # Each must be able to name a file.
            except (ValueError, KeyError, TypeError, RecursionError):
                raise InvalidInput(f"{self.root / MANIFEST} is damaged.", "Delete it, and pull again.") from None
        if namespace and namespace != self.namespace:
            raise InvalidInput(f"{self.root} mirrors {self.namespace}, not {namespace}.", "Use another folder.")

    def pull(self, tree: dict[str, Any]) -> None:
        """Bring the folder up to the server's `tree`, never overwriting or deleting an edit that was not pushed."""
        self.namespace, theirs = tree["namespace"], {file["path"]: file for file in tree["files"]}
        self.root.mkdir(parents=True, exist_ok=True)
        self._for_each_path(sorted(self._known.keys() - theirs.keys()), self._delete_local)
        self._for_each_path(list(theirs), lambda path: self._pull_file(path, theirs[path]))

    def push(self, call: Callable[..., Any]) -> None:
        """Send the folder's renames, edits, new files and deletions to the server, through `call`."""
        if not (self.root / MANIFEST).exists():
            raise InvalidInput(f"{self.root} mirrors no namespace.", "Run `anchorline memory pull` for it first.")
        here = self._files_to_push()
        renamed = self._renames(sorted(self._known.keys() - here - {_INDEX}), sorted(here - self._known.keys()), call)
        self._for_each_path(list(renamed), lambda path: self._rename(renamed[path], path, call))
        # If a rename was refused, deleting and adding in its place would lose the note's anchors.
        refused = {path for new, old in renamed.items() if new not in self._known for path in (new, old)}
        rest = sorted((here | self._known.keys()) - refused - {_INDEX})
        self._for_each_path(rest, lambda path: self._push_file(path, call))
        self.report["written"] = sorted(set(self.report["written"]))

    def _files_to_push(self) -> set[str]:
        """Return the paths of the folder's Markdown, and report all else in it as skipped."""
        skipped = SkipLog()
        found = [
            file.relative_to(self.root).as_posix() for file in visible_files(self.root, self.root, skipped, MANIFEST)
        ]
        skipped.add("files that do not end in .md", *(path for path in found if not path.endswith(".md")))
        with suppress(AnchorlineError, OSError):
            if _hash(self._read(_INDEX)) not in ("", self._known.get(_INDEX)):
                skipped.add("edits to the index, which is generated", _INDEX)
        self.report["skipped"] = skipped.report()
        return {path for path in found if path.endswith(".md")}

    def _renames(self, missing: list[str], added: list[str], call: Callable[..., Any]) -> dict[str, str]:
        """Map each new file to the missing one that it most resembles, as git would."""
        if not (missing and added):
            return {}
        tree = call("file_list", namespace=self.namespace, content=True)
        contents = {file["path"]: file["content"] for file in tree["files"]}
        before = {path: contents[path].split() for path in missing if path in contents}
        likely = []
        for new in added:
            with suppress(AnchorlineError, OSError):  # `_push_file` reports it.
                words = (self._read(new) or "").split()
                similar = extract(words, before, scorer=Indel.normalized_similarity, score_cutoff=_RENAME_SIMILARITY)
                likely += [(-likeness, Path(old).name != Path(new).name, new, old) for _, likeness, old in similar]
        renamed: dict[str, str] = {}
        for *_, new, old in sorted(likely):
            if new not in renamed and before.pop(old, None) is not None:
                renamed[new] = old
        return renamed

    def _rename(self, old: str, new: str, call: Callable[..., Any]) -> None:
        saved = call("file_rename", namespace=self.namespace, path=old, to=new, hash=self._known[old])
        self._known[new] = saved["hash"]
        del self._known[old]
        self.report["deleted"].append(old)
        self.report["written"].append(new)

    def _for_each_path(self, paths: list[str], step: Callable[[str], None]) -> None:
        """Run `step` on each path, reporting its problems, and then save the manifest."""
        try:
            for path in paths:
                try:
                    step(path)
                except (Conflict, InvalidInput, LimitExceeded, OSError) as error:
                    problem = error.message if isinstance(error, AnchorlineError) else f"{error.strerror}."
                    self.report["problems"].append(problem if path in problem else f"{path}: {problem}")
        finally:
            self._write(MANIFEST, json.dumps({"namespace": self.namespace, "files": self._known}, indent=1))

    def _pull_file(self, path: str, file: dict[str, Any]) -> None:
        ours, known = _hash(self._read(path)), self._known.get(path, "")
        if file["hash"] not in (ours, known) and ours not in ("", known) and not (path == _INDEX and known):
            self._write(path + THEIRS, file["content"])
            # A memory.md that we did not write must never be replaced.
            self._known |= {} if path == _INDEX else {path: file["hash"]}
            raise Conflict(f"{path} was changed on both sides: merge {path}{THEIRS} into it, and delete that.")
        if file["hash"] not in (ours, known):
            self._write(path, file["content"])
            self.report["written"].append(path)
        self._known[path] = file["hash"]

    def _delete_local(self, path: str) -> None:
        known = self._known.pop(path)
        if (ours := _hash(self._read(path))) not in ("", known):
            raise Conflict(f"{path} was edited here and deleted on the server: a push would add it again.")
        if ours:
            self._inside(path).unlink()
            self.report["deleted"].append(path)

    def _push_file(self, path: str, call: Callable[..., Any]) -> None:
        text, known = self._read(path), self._known.get(path, "")
        if self._inside(path + THEIRS).exists():
            raise Conflict(f"{path} is not merged yet: merge {path}{THEIRS} into it, and delete that.")
        if _hash(text) == known:
            return
        if text is None:
            call("file_delete", namespace=self.namespace, path=path, hash=known)
            del self._known[path]
            self.report["deleted"].append(path)
            return
        saved = call("file_write", namespace=self.namespace, path=path, content=text, hash=known)
        # Where a secret was masked the two differ, and the file here is left as its writer had it.
        self._known[path] = saved["hash"]
        self.report["written"].append(path)

    def _read(self, path: str) -> str | None:
        if not (file := self._inside(path)).is_file():
            return None
        if file.stat().st_size > 4 * limits.NOTE_CHARS:
            raise LimitExceeded(f"{path} has more than {limits.NOTE_CHARS:,} characters.")
        return _decode(file.read_bytes(), path)

    def _write(self, path: str, content: str) -> None:
        (file := self._inside(path)).parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as opened:
            opened.write(content.encode())

    def _inside(self, path: str) -> Path:
        """Return the file at `path`. Refuse one outside the folder, be it from the server, the manifest or a link."""
        file = self.root / path
        is_ours = path == MANIFEST or (path.endswith((".md", f".md{THEIRS}")) and "/." not in f"/{path}")
        if not is_ours or "\0" in path or file.resolve() != file or not file.is_relative_to(self.root):
            raise InvalidInput(f"{path} is a link, or no Markdown file inside the folder.")
        return file


def _hash(text: str | None) -> str:
    return "" if text is None else sha256(text.encode()).hexdigest()
