"""Git's `user.name` in a checkout. Git is asked again only when a file that it reads for settings has changed."""

from __future__ import annotations

import os

from .checkout import Checkout, file_stamp, read_text
from .command import run_git


class UserName:
    def __init__(self, checkout: Checkout) -> None:
        self._checkout = checkout
        self._known: tuple[list[str], object, str] = ([], None, "")
        """The files that git named, how all files stood before it was asked, and its answer."""

    def get(self) -> str:
        files, before, name = self._known
        if (stamps := self._stamps(files)) != before:
            files, name = self._read()
            self._known = (files, stamps, name)
        return name

    def _stamps(self, named: list[str]) -> object:
        checkout, given = self._checkout, os.environ.get
        files = [
            given("GIT_CONFIG_SYSTEM") or "/etc/gitconfig",
            given("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
            f"{given('XDG_CONFIG_HOME') or os.path.expanduser('~/.config')}/git/config",
            f"{checkout.common_folder}/config",
            f"{checkout.git_folder}/config.worktree",
        ]
        # A file may be included only on some branches.
        return read_text(f"{checkout.git_folder}/HEAD"), {file: file_stamp(file) for file in files + named}

    def _read(self) -> tuple[list[str], str]:
        root, files, name = self._checkout.root, set(), ""
        rows = run_git(root, ["config", "--list", "--show-origin", "--null"]).split(b"\0")
        for origin, entry in zip(rows[::2], rows[1::2], strict=False):
            key, _, value = entry.partition(b"\n")
            if key == b"user.name":
                name = value.decode(errors="replace")
            file = os.path.join(root, os.fsdecode(origin.removeprefix(b"file:")))
            files.add(file)
            if key.startswith(b"include") and key.endswith(b".path"):  # It may be empty, or not there yet.
                files.add(os.path.join(os.path.dirname(file), os.path.expanduser(os.fsdecode(value))))
        return sorted(files), name
