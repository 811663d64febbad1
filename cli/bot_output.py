"""How the pull request bot's settings are shown."""

from __future__ import annotations

import os
import sys

from .output import styled

TYPE_CHECKING = False  # As in `typing`, which is slow to load.
if TYPE_CHECKING:
    from typing import Any


def bot_row(bot: dict[str, Any]) -> tuple[str, object]:
    names, flags = ", ".join(bot["namespaces"]), "; flags go to a webhook" * bot["webhook"]
    if not bot["can_comment"] and not bot["webhook"]:
        opened = f", though {names} may be posted" if names else ""
        return "PR bot", f"off{opened}; `anchorline repo add` needs --forge, and --token-file or --github-app"
    if not names:
        remedy = f"`anchorline bot open {bot['default_namespace'] or 'NAMESPACE'} --repo {bot['repo']}`"
        return "PR bot", styled(f"silent, since no namespace is open to it; {remedy} opens one", "yellow")
    if not bot["can_comment"]:
        return "PR bot", f"sends flags from {names} to a webhook; it has no token to comment with"
    return "PR bot", f"posts notes from {names}; commit status {bot['status']}{flags}"


def accepts_bot(bot: dict[str, Any]) -> bool:
    """Offers to open the default namespace, if someone is there to answer."""
    if bot["namespaces"] or not bot["can_comment"] or sys.stdin.closed or not (os.isatty(0) and os.isatty(1)):
        return False
    question = (
        f"May the bot post notes of the namespace {bot['default_namespace']} on pull requests?\n"
        "Everyone who can read a pull request will see them. [y/N] "
    )
    try:
        return input(question).strip().lower() in ("y", "yes")
    except (EOFError, KeyboardInterrupt):  # The webhook's secret has yet to be shown.
        return False
