"""Turning a file as it was saved into the one form that everything else reads: UTF-8, no BOM, LF line ends.

Anchors store this form, so any change to it would flag notes whose code has not changed.
"""

from __future__ import annotations

import codecs
import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# Git looks at as many bytes to call a file binary.
_SNIFFED_BYTES = 8_000
LFS_POINTER_BYTES = 1_024
"""Every pointer of Git LFS is shorter than this."""
_LFS_POINTER = rb"version https://\S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:\w{64}\r?\nsize \d+\s*"


def clean_source(content: bytes) -> bytes | None:
    """Return what `as_utf8` does, but for a notebook its script."""
    source = as_utf8(content)
    if source and b'"nbformat"' in source:
        from .notebooks import notebook_script  # The command line loads this module, and must start fast.

        script = notebook_script(source)
        return source if script is None else script
    return source


def as_utf8(content: bytes) -> bytes | None:
    """Return `content` in that form, or None if it is binary. Line numbers stay those of the saved file."""
    if b"\0" in content[:_SNIFFED_BYTES] and not content.startswith(_WIDE_MARKS):
        return None
    try:
        content.decode()
    except UnicodeDecodeError:
        content = _decode(content).encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    return content.replace(b"\r\n" if b"\n" in content else b"\r", b"\n") if b"\r" in content else content


def clean_text(content: bytes | None) -> str:
    """Return the text of `content` in that form, or an empty string if it is missing or binary."""
    return (clean_source(content or b"") or b"").decode()


def is_lfs_pointer(content: bytes) -> bool:
    """Return whether `content` only stands for a file that Git LFS keeps."""
    return (
        len(content) < LFS_POINTER_BYTES
        and content.startswith(b"version ")
        and bool(re.fullmatch(_LFS_POINTER, content))
    )


def encoding_of(content: bytes) -> str:
    """Return the codec that reads `content` as `clean_source` does, but keeps a BOM as the first character."""
    try:
        content.decode()
    except UnicodeDecodeError:
        if match := _best_match(content):
            order = "_le" if content.startswith(codecs.BOM_UTF16_LE) else "_be"
            return match.encoding + order if match.encoding in ("utf_16", "utf_32") else match.encoding
    return "utf_8"


def _decode(content: bytes) -> str:
    match = _best_match(content)
    return content.decode(errors="replace") if match is None else str(match)


def _best_match(content: bytes) -> CharsetMatch | None:
    from charset_normalizer import from_bytes  # Slow to load, and only files that are not UTF-8 need it.

    matches = from_bytes(content)
    best = matches.best()
    if best is None:
        return None
    # Source code has too few accents to tell code pages apart: `best` alone misreads one cp1252 file in five.
    tied = (match for match in matches if match.chaos <= best.chaos and "cp1252" in match.could_be_from_charset)
    return next(tied, best)
