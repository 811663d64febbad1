"""Files that Git LFS keeps. A commit holds only a pointer to each, and the working tree may hold the file itself."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection
from io import BufferedReader

from ..text import LFS_POINTER_BYTES, is_lfs_pointer
from .checkout import Checkout, inspect_tree
from .objects import GitObjects


def lfs_paths(checkout: Checkout, mirror: GitObjects, paths: Collection[str]) -> set[str]:
    """Return the `paths` that git would hand to LFS. No git is started in a checkout in which LFS never ran."""
    if not paths or not os.path.isdir(f"{checkout.common_folder}/lfs"):
        return set()
    asked = b"".join(os.fsencode(path) + b"\0" for path in paths)
    rows = inspect_tree(checkout, "check-attr", "--stdin", "-z", "filter", stdin=asked, mirror=mirror)
    return {path for path, value in zip(rows[::3], rows[2::3], strict=True) if value == "lfs"}


def pointer_for(file: BufferedReader) -> bytes:
    """Return what LFS would commit in place of a file. An empty file and a pointer stay as they are."""
    start = file.read(LFS_POINTER_BYTES)
    if not start or is_lfs_pointer(start):
        return start
    file.seek(0)
    digest = hashlib.file_digest(file, "sha256").hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {file.tell()}\n".encode()
