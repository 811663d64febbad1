"""The names that a string may refer to, whole or in part."""

from __future__ import annotations

from collections.abc import Iterator

from ...core.patterns import regex

_WORD = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]{0,199}+"
_START = rb"(?:(?<![\w\\\x01\x80-\xff])|(?<=\\[nrt]))"
_ANY_WORD = regex(_START + _WORD)
_SENTENCE = regex(rb"[A-Za-z][,.:]? [A-Za-z]++,? [A-Za-z]")
# A word before a bracket, or after punctuation that a sentence does not have there.
_WORD_IN_CODE = regex(rb"%b(?:%b(?=\()|(?:(?<=[.@{|$>])|(?<=[{|;&] ))%b)" % (_START, _WORD, _WORD))

_HOLE = rb"[$#]?\{[^{}\n]{0,80}\}|%[sv]|\$\w+|\\\([\w.]*\)"
_TEMPLATE = regex(rb"(\w*+)(?:%b)(\w*+)" % _HOLE)
_JOINED_AFTER = regex(rb"""["'`]\s{0,9}(?:\+|\.\.?\s|\.?\$|\.\.|\.concat)|["']?[$#]?\{|["']?\$|\\\(""")
_JOINED_BEFORE = regex(rb"""(?:(?:\+|\.\.|\s\.|\w\.)\s{0,9}["'`]|\})$""")
_LONGEST_PIECE = 100


def names_in_string(text: bytearray, start: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the offset and text of each word that may name code. In a sentence, few may."""
    pattern = _WORD_IN_CODE if _SENTENCE.search(text, start, end) else _ANY_WORD
    return ((word.start(), word[0].decode(errors="replace")) for word in pattern.finditer(text, start, end))


def built_names(source: bytes, start: int, end: int) -> list[str]:
    """Return a pattern for the names that the string's content may be a piece of: `visit_*` for `"visit_" + kind`."""
    if end - start > _LONGEST_PIECE:
        return []
    content = source[start:end]
    if content.replace(b"_", b"a").isalnum():
        is_prefix = content.endswith(b"_") != content.startswith(b"_") and content.endswith(b"_")
        pieces = [(content, b"")] if is_prefix or _JOINED_AFTER.match(source, end) else []
        if _JOINED_BEFORE.search(source, max(start - 16, 0), start):
            pieces.append((b"", content))
    else:
        pieces = [(match[1], match[2])] if (match := _TEMPLATE.fullmatch(content)) else []
    return [f"{prefix.decode()}*{suffix.decode()}" for prefix, suffix in pieces if (prefix + suffix).strip(b"_")]
