"""How the pull request bot's settings appear in answers."""

from __future__ import annotations

from typing import Annotated

from msgspec import Meta, Struct

from ..memory import bots, namespaces
from ..memory.bots import StatusMode
from ..memory.watches import Watch
from .service import Service


class BotView(Struct):
    repo: str
    namespaces: Annotated[list[str], Meta(description="Those that are open to the bot, and that you may read.")]
    default_namespace: Annotated[
        str, Meta(description="Where the repository's notes go. Empty if you may not read it.")
    ]
    can_comment: Annotated[bool, Meta(description="Whether it has a forge's API, and a token or an App for it.")]
    status: StatusMode
    webhook: Annotated[bool, Meta(description="Whether flags are sent to an outgoing webhook.")]


def bot_view(service: Service, watch: Watch) -> BotView:
    repository, reads = watch.repository, service.caller.reads
    bot, default = bots.of(service.database, repository), namespaces.default_for(service.database, repository)
    shown = [name for name in bot.namespaces if name in reads]
    default = default if default in reads else ""
    return BotView(repository.name, shown, default, watch.can_use_api, bot.status, bool(bot.sealed_webhook))
