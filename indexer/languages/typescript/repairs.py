"""Respells, byte for byte, the valid code that the grammar cannot read."""

from __future__ import annotations

import re

_BLANKED = re.compile(
    rb"(?<=export )type(?= \*)"  # export type * from "x"
    rb"|(?:(?<=[<\t])|(?<=[, ] ))(?:in out|in|out)(?= [A-Z_]\w* ?[,>=e\n])"  # <in out T>
)
# Without semicolons, a signature that starts with `<` is taken for the type arguments of the line before.
_UNSEPARATED = re.compile(rb"(?<=[\w>\])}/.`\"']\n)([ \t]*)[ \t](?=<(?:const )?[A-Z_\n])")


def repaired(source: bytes, grammar: str) -> bytes:
    source = _BLANKED.sub(lambda found: b" " * len(found[0]), source)
    return source if grammar == "tsx" else _UNSEPARATED.sub(_separated, source)


def _separated(found: re.Match[bytes]) -> bytes:
    """Not after an arrow, nor after a comment that follows an opening brace or a separator."""
    source, end = found.string, found.start()
    near = max(end - 4_000, 0)
    if source.endswith(b"*/\n", 0, end):
        end = max(source.rfind(b"/*", near, end), near)
    before = source[max(end - 200, 0) : end].rstrip()
    if (line := before.rpartition(b"\n"))[2].lstrip().startswith(b"//"):
        before = line[0].rstrip()
    return found[0] if before.endswith((b"=>", b"{", b";", b",", b"(", b":", b"=")) else found[1] + b";"
