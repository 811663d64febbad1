"""Keeping the secrets in `.env` and similar files out of anchors, whose text is exported, synced and quoted."""

from __future__ import annotations

import re
from hashlib import blake2b
from posixpath import basename

from ...indexer.text import clean_source

_FILE = re.compile(r"(?:.*\.env(?:\.[\w.-]+)?|\.env(?:rc|[_-][\w.-]+)|\.npmrc|.+\.properties)", re.IGNORECASE)
_TEMPLATE_OR_CODE = re.compile(r".*\.(?:example|sample|template|dist|py|[cm]?[jt]s|php|sh|md)", re.IGNORECASE)
# In these files, such a name is reason enough, whatever the value looks like.
_SECRET_VALUE = re.compile(
    r"(?:KEY(?:_BASE)?|SALT|SECRET|TOKEN|(?<!BY)PASS|PASSWORD|PWD|DSN|(?<![^\s:])_auth(?:Token)?)(?:_?\d{1,2})?"
    r"""[ \t]*=[ \t]*["']?((?<=")(?:[^"\\\n]|\\.)+|(?<=')[^'\n]+|[^\s"']\S*)"""
)
# Enough to notice a new value.
_DIGEST_BYTES = 3


def holds_credentials(path: str) -> bool:
    """Return whether a file is of a kind in which people keep their own credentials."""
    name = basename(path)
    return bool(_FILE.fullmatch(name)) and not _TEMPLATE_OR_CODE.fullmatch(name)


def without_secrets(path: str, content: bytes | None) -> bytes | None:
    """Return a file's content. If it holds credentials, a digest stands for each secret, and the lines stay put."""
    if content is None or not holds_credentials(path) or (source := clean_source(content)) is None:
        return content
    from ...memory.masking.scanner import Secret, find_secrets, merged  # Slow to load.

    text, pieces, position = source.decode(), [], 0
    named = [Secret(*found.span(1), "") for found in _SECRET_VALUE.finditer(text)]
    for start, end, _ in merged([*find_secrets(text), *named]):
        digest = blake2b(text[start:end].encode(), digest_size=_DIGEST_BYTES).hexdigest()
        pieces += [text[position:start], f"[masked digest-{digest}]", "\n" * text.count("\n", start, end)]
        position = end
    return "".join([*pieces, text[position:]]).encode()
