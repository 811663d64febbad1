"""The headers that come with a compiler, which the libclang wheel lacks.

The standard ones, such as stddef.h, are in `include/` here, because gcc's need gcc's own builtins and serve only its
target. The others, such as the intrinsics, are the machine's. On macOS all are Xcode's, which are written for clang.
"""

from __future__ import annotations

import platform
import re
import subprocess
import sys
from functools import cache
from pathlib import Path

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
    """Return the flags that give libclang these headers."""
    folder = compiler_folder()
    if folder and sys.platform == "darwin":
        return ["-resource-dir", str(folder), "-isysroot", _xcrun("--show-sdk-path")]
    others = ["-idirafter", str(folder / "include")] if folder else []
    return ["-resource-dir", str(Path(__file__).parent), *others]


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
