"""The uncommitted state of a checkout's submodules: another commit than the pinned one, or edits of their files.

An edited submodule becomes a commit of the mirror. The host's commit of edits pins it, and also has it as a parent,
so that it is kept, sent to a server and open to others exactly as those edits are.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from ...core import limits
from ...core.errors import GitError, GitStalled
from .checkout import Checkout, Uncommitted, checkout_at, file_stamp, inspect_tree, working_status
from .checkout_edits import DELETED, Edit, commit_edits, read_edit, read_edits
from .gitmodules import GITMODULES, read_declarations
from .mirror import Mirror
from .objects import SUBMODULE, Submodule
from .promisors import ObjectsUnavailable
from .submodules import commit_of_tree, copy_tree, is_inside, links_in


class _State(NamedTuple):
    """A submodule that is checked out."""

    checkout: Checkout
    head: str
    stamp: object
    paths: Uncommitted
    """Its uncommitted paths."""


class SubmoduleEdits:
    """The submodules of one working tree, nested ones included. Git is asked only about those that were touched."""

    def __init__(self, checkout: Checkout, mirror: Mirror) -> None:
        self._checkout, self._mirror = checkout, mirror
        self._states: dict[str, _State] = {}

    def changed(self, head: str, touched: Collection[str] | None) -> bool:
        """Look at the submodules, and return whether one may have changed since the last call.

        `touched` has the folders in which a file was written since then, or is None if that is not known.
        """
        before, self._states = self._states, {}
        pinned = [submodule.folder for submodule in self._mirror.objects.submodules(head)]
        waiting = [(folder, 1) for folder in (*_declared(self._checkout), *pinned)]
        is_changed = False
        for folder, depth in waiting:
            checkout = None if folder in self._states else checkout_at(f"{self._checkout.root}/{folder}")
            if not checkout or checkout.bare or not (commit := checkout.head().commit):
                continue
            root, state = f"{checkout.root}/", before.get(folder)
            stamp = (commit, file_stamp(checkout.git_folder / "index"))
            is_touched = touched is None or any(f"{other}/".startswith(root) for other in touched)
            if state is None or state.stamp != stamp or is_touched:
                state, is_changed = _State(checkout, commit, stamp, working_status(checkout)[0]), True
            self._states[folder] = state
            if depth < limits.SUBMODULE_DEPTH:
                waiting += [(f"{folder}/{inner}", depth + 1) for inner in _declared(checkout)]
        return is_changed or before.keys() != self._states.keys()

    def edits(self, head: str, *, to_send: bool) -> list[Edit]:
        """Return how the submodules differ from the pins of `head`. The caller holds the repository's lock.

        With `to_send`, a submodule whose commit was never pushed is brought along too, since no server can fetch it.
        """
        listed = {submodule.folder: submodule for submodule in self._mirror.objects.submodules(head)}
        return list(self._edits_in(self._checkout, head, "", listed, to_send))

    def _edits_in(
        self, host: Checkout, head: str, prefix: str, listed: dict[str, Submodule], to_send: bool
    ) -> Iterator[Edit]:
        pins, declared = links_in(host.objects if prefix else self._mirror.objects.own, head)[0], _declared(host)
        for path in sorted({*pins, *declared}):
            folder = prefix + path
            if not (state := self._states.get(folder)):
                is_absent = path not in declared and not os.path.lexists(host.root / path)
                if is_absent and not _is_outside_sparse_set(host, path):
                    yield Edit(path, DELETED, b"")
                continue
            inner = read_edits(state.checkout, self._mirror, state.paths)
            inner += self._edits_in(state.checkout, state.head, f"{folder}/", listed, to_send)
            is_needed = to_send and _is_unpushed(state)
            submodule = Submodule(folder, state.head, listed[folder].address if folder in listed else "")
            if (inner or is_needed) and (base := self._base_of(state, submodule)):
                commit = commit_edits(self._mirror, base, inner) if inner else base
                if commit != base or is_needed:
                    yield Edit(path, SUBMODULE, commit.encode(), is_parent=True)
                    continue
            if state.head != pins.get(path):
                yield Edit(path, SUBMODULE, state.head.encode())

    def _base_of(self, state: _State, submodule: Submodule) -> str:
        """Return a commit of the mirror with the files of the submodule's head, or nothing if they cannot be read."""
        objects = self._mirror.objects
        try:
            return commit_of_tree(objects, {"": copy_tree(state.checkout.common_folder, objects, submodule)}, b"")
        except GitStalled:
            raise
        except (GitError, ObjectsUnavailable):
            return ""


def _declared(checkout: Checkout) -> list[str]:
    """Return the folders that the working tree's `.gitmodules` names."""
    return list(filter(is_inside, read_declarations(read_edit(checkout.root, GITMODULES).content)))


def _is_outside_sparse_set(checkout: Checkout, path: str) -> bool:
    """Return whether git's index has the path, and does not expect it in the working tree."""
    rows = inspect_tree(checkout, "--literal-pathspecs", "ls-files", "-t", "-z", "--", path)
    return any(row.startswith("S ") for row in rows)


def _is_unpushed(state: _State) -> bool:
    return bool(state.checkout.objects.run("rev-list", "-1", state.head, "--not", "--remotes", "--"))
