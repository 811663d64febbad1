"""Turns a file as it was saved into the one form that everything else reads: UTF-8, no BOM, LF line ends."""

from __future__ import annotations

import codecs

_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# Git looks at as many bytes to call a file binary.
_SNIFFED_BYTES = 8_000


def clean_source(content: bytes) -> bytes | None:
    """None for a binary file. Line numbers stay those of the saved file."""
    if b"\0" in content[:_SNIFFED_BYTES] and not content.startswith(_WIDE_MARKS):
        return None
    try:
        content.decode()
    except UnicodeDecodeError:
        content = _decode(content).encode()
    content = content.removeprefix(codecs.BOM_UTF8)
    if b"\r" not in content:
        return content
    return content.replace(b"\r\n", b"\n") if b"\n" in content else content.replace(b"\r", b"\n")


def _decode(content: bytes) -> str:
    from charset_normalizer import from_bytes  # Slow to load, and few files need it.

    matches = from_bytes(content)
    best = matches.best()
    if best is None:
        return content.decode(errors="replace")
    # Source code has too few accents to tell code pages apart, so a tie goes to the commonest.
    tied = (match for match in matches if match.chaos <= best.chaos and "cp1252" in match.could_be_from_charset)
    return str(next(tied, best))
