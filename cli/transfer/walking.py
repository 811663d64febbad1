"""Walking a folder of the user's, with an account of what the walk leaves out."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from ...core.skipped import SkipLog


def visible_files(folder: Path, base: Path, skipped: SkipLog, own: str = "", foreign: str = "") -> Iterator[Path]:
    """Yield the files under `folder`, without hidden ones and those in folders called `foreign`.

    What is left out is logged by its path from `base`, except for Anchorline's `own` file.
    """
    for path in sorted(path for path in folder.iterdir() if path.name != own):
        name = path.relative_to(base).as_posix()
        if path.name.startswith("."):
            skipped.add("hidden files and folders", name)
        elif not path.is_dir():
            yield path
        elif path.is_symlink():
            skipped.add("links to folders", name)
        elif path.name == foreign:
            skipped.add("folders of installed packages", name)
        elif not os.access(path, os.R_OK | os.X_OK):
            skipped.add("folders that cannot be read", name)
        else:
            yield from visible_files(path, base, skipped, own, foreign)
