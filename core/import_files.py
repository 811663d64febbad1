"""Which files of a folder or an archive are imported. The client packs a folder, and the server unpacks it."""

from __future__ import annotations

import re

NOT_MARKDOWN = "files that are not Markdown"
OUTSIDE_CHATS = "files beside the conversations"

_CHAT_EXPORT = re.compile(r"conversations(?:[-_ ]part)?[-_ ()\d]*\.json", re.IGNORECASE)


def is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown", ".mdc", ".mdx"))


def is_chat_export(name: str) -> bool:
    """Return whether the file is `conversations.json`, or a numbered part of one."""
    return bool(_CHAT_EXPORT.fullmatch(name.rpartition("/")[2]))
