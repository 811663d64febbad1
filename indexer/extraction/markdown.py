"""The code that a Markdown page runs when a site generator such as VitePress or Astro renders it."""

from __future__ import annotations

from ...core.patterns import regex

_SAMPLE = regex(rb"(?m)^[ \t>]*+(?:```|~~~)(?s:.*?)(?:^[ \t>]*+(?:```|~~~)|\Z)|`[^`\n]*+`")
_SCRIPT = regex(rb"(?m)^<script\b(?s:.*?)(?:</script>|\Z)")
# A bare tag before more text may be a placeholder, and one that is indented far is a sample.
_TAG = regex(rb"(?m)^ {0,3}</?([A-Z]\w*+)(?:\s*+/>|\s++[:@\w-]++[=\s]|>(?=\n))")
_LAYOUT = regex(rb"(?m)^layout:[^\n]*/([^/\n]+)\.(?:astro|svelte|vue)\b")


def is_markdown(path: str) -> bool:
    return path.endswith(".md")


def rendered_code(source: bytes) -> bytes:
    """Return a page's scripts, and the names of its layout and of the components that start a line."""
    text = _SAMPLE.sub(b"", source)
    return b"\n".join(found for pattern in (_SCRIPT, _TAG, _LAYOUT) for found in pattern.findall(text))
