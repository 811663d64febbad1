"""The headers that come with a compiler, such as stddef.h. The libclang wheel has none, so the machine's are used."""

from __future__ import annotations

import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

_OUR_HEADERS = Path(__file__).parent / "include"
_GCC_ROOTS = ("/usr/lib/gcc", "/usr/lib64/gcc")


@cache
def compiler_folder() -> Path | None:
    """Return the folder whose `include` holds the headers: Xcode's on macOS, and elsewhere the newest gcc's."""
    if sys.platform == "darwin":
        found = _xcrun("clang", "-print-resource-dir")
        return Path(found) if found else None
    pattern = f"{platform.machine()}-*linux*/*/include/stddef.h"
    folders = [header.parents[1] for root in _GCC_ROOTS for header in Path(root).glob(pattern)]
    return max(folders, key=lambda folder: [*map(int, re.findall(r"\d+", folder.name))], default=None)


@cache
def system_arguments() -> list[str]:
    """Return the flags that give libclang this machine's headers."""
    if not (folder := compiler_folder()):
        return []
    arguments = ["-resource-dir", str(folder)]
    if sys.platform == "darwin":
        return [*arguments, "-isysroot", _xcrun("--show-sdk-path")]
    # Without __OPTIMIZE__, gcc's intrinsics are macros that put its own builtins into the project's functions.
    return [*arguments, "-isystem", str(_OUR_HEADERS), "-idirafter", str(folder / "include-fixed"), "-D__OPTIMIZE__"]


def is_builtin(file: str) -> bool:
    """Return whether `file`, a real path, is one of the compiler's headers."""
    folder = compiler_folder()
    return folder is not None and Path(file).is_relative_to(folder.resolve())


def is_intrinsics(file: str) -> bool:
    """Return whether `file` is a header of x86 intrinsics, whose errors do no harm.

    Their bodies use builtins that libclang lacks, but their types and declarations are read well.
    """
    return file.endswith(("intrin.h", "/mm3dnow.h")) and is_builtin(file)


def _xcrun(*arguments: str) -> str:
    return subprocess.run(["/usr/bin/xcrun", *arguments], capture_output=True, text=True).stdout.strip()
