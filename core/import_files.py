"""Which files of a folder or an archive are imported. The client packs a folder, and the server unpacks it."""

from __future__ import annotations

from pathlib import PurePosixPath

NOT_MARKDOWN = "files that are not Markdown"
OUTSIDE_CHATS = "files beside the conversations"


def is_markdown(name: str) -> bool:
    return name.lower().endswith((".md", ".markdown", ".mdc", ".mdx"))


def is_chat_export(name: str) -> bool:
    """Return whether the file is `conversations.json`, or a numbered part of one."""
    return PurePosixPath(name.lower()).match("conversations*.json")
