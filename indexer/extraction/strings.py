"""The names that a string may refer to, whole or in part."""

from __future__ import annotations

from ...core.patterns import regex

EXPLAINED = 1
"""The byte that overwrites the first one of an explained word, so that no name is found there."""
WORD_BYTES = bytes(byte for byte in range(256) if byte > 127 or chr(byte).isalnum() or byte in (EXPLAINED, ord("_")))
ONLY_WORDS = bytes(byte if byte in WORD_BYTES else ord(" ") for byte in range(256))
"""The table that turns all but words into spaces."""

_LONGEST_NAME = 200
_ESCAPE = regex(rb"\\[nrt]")
_ASCII_WORD = regex(rb"\w+")
_SENTENCE = regex(rb" (?<=[A-Za-z,.:] )[A-Za-z]++,? [A-Za-z]")
# In a sentence, only a word before a bracket or after such punctuation is code. The first reads the text backwards.
_CALLED = regex(rb"\(([\w\x01\x80-\xff]+)")
_AFTER_PUNCTUATION = regex(rb"[.@{|$>;&](?:(?<=[{|;&]) )?([\w\x80-\xff]+)")

_HOLE = rb"[$#]?\{[^{}\n]{0,80}\}|%[sv]|\$\w+|\\\([\w.]*\)"
_TEMPLATE = regex(rb"(\w*+)(?:%b)(\w++[?!]?|)" % _HOLE)
_JOINED_AFTER = regex(rb"""["'`]\s{0,9}(?:\+|\.\.?\s|\.?\$|\.\.|\.concat)|["']?[$#]?\{|["']?\$|\\\(""")
JOINED_TO_SIGN = regex(rb"""["'`]?\s{0,9}(?:\+|\.\.?)\s{0,9}["'][ :/,;=-]""")
"""What follows a string that is joined to a space or a sign, and so is no start of a longer name."""
_JOINED_BEFORE = regex(rb"""(?:(?:\+|\.\.|\s\.|\w\.)\s{0,9}["'`]|\})$""")
LONGEST_PIECE = 100


def names_in_text(text: bytes) -> list[str]:
    """Return the distinct words of a text that could be names."""
    words = set(text.translate(ONLY_WORDS).split())
    if not text.isascii():  # Another character may be a letter of the name, or a quote or a dot beside it.
        words.update([part for word in words if not word.isascii() for part in _ASCII_WORD.findall(word)])
    return [
        word.decode(errors="replace") for word in sorted(words) if word[0] > ord("9") and len(word) <= _LONGEST_NAME
    ]


def names_in_string(content: bytes) -> list[str]:
    """Return the words of a string that may name code. In a sentence, few may."""
    if b"\\" in content:
        content += _ESCAPE.sub(b"\n", b"\n" + content)  # It may be no escape, as in a PHP class's name.
    if _SENTENCE.search(content):
        called = b" ".join(_CALLED.findall(content[::-1]))[::-1] if b"(" in content else b""
        content = b" ".join([called, *_AFTER_PUNCTUATION.findall(content)])
    return names_in_text(content)


def built_names(source: bytes, start: int, end: int) -> list[str]:
    """Return a pattern for the names that the string's content may be a piece of: `visit_*` for `"visit_" + kind`."""
    if end - start > LONGEST_PIECE:
        return []
    content = source[start:end]
    if content.rstrip(b"?!").replace(b"_", b"a").isalnum():
        is_prefix = content.endswith(b"_") and not content.startswith(b"_")
        is_joined = _JOINED_AFTER.match(source, end) and not JOINED_TO_SIGN.match(source, end)
        pieces = [(content, b"")] if is_prefix or is_joined else []
        if _JOINED_BEFORE.search(source, max(start - 16, 0), start):
            pieces.append((b"", content))
    else:
        pieces = [(match[1], match[2])] if (match := _TEMPLATE.fullmatch(content)) else []
    return [f"{prefix.decode()}*{suffix.decode()}" for prefix, suffix in pieces if (prefix + suffix).strip(b"_")]
