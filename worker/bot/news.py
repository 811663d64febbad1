"""Turns a change to notes, or to the bot's settings, into jobs. It asks neither git nor the forge."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ...memory import bots, pull_requests, repositories
from ...memory.bots import Bot
from ..queue.scheduler import enqueue

if TYPE_CHECKING:
    from ..workspace import Workspace


def follow_news(workspace: Workspace) -> None:
    database = workspace.database
    with database.write():
        for number, paths in bots.take_news(database).items():
            bot = bots.of(database, repositories.get(database, number))
            _look_again(workspace, bot, pull_requests.touching(database, bot.repository, paths))


def follow_settings(workspace: Workspace, bot: Bot) -> None:
    _look_again(workspace, bot, pull_requests.every(workspace.database, bot.repository))
    enqueue(workspace, "pull_requests", bot.repository)


def _look_again(workspace: Workspace, bot: Bot, numbers: Iterable[int]) -> None:
    for number in numbers:
        enqueue(workspace, "pull_request", bot.repository, str(number))
    if bot.sealed_webhook:
        enqueue(workspace, "flags", bot.repository)
