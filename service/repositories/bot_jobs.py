"""Turns a change to notes, or to the bot's settings, into jobs. It asks neither git nor the forge."""

from __future__ import annotations

from collections.abc import Iterable

from ...memory.repositories import bots, repositories
from ...memory.repositories.bots import Bot
from ..home import Home
from ..jobs import enqueue


def follow_news(home: Home) -> None:
    database = home.database
    if not bots.has_news(database):
        return
    with database.write():
        for number, paths in bots.take_news(database).items():
            bot = bots.of(database, repositories.get(database, number))
            _look_again(home, bot, bots.pull_requests_touching(database, bot.repository, paths))


def follow_settings(home: Home, bot: Bot) -> None:
    _look_again(home, bot, bots.pull_requests(home.database, bot.repository))
    enqueue(home, "pull_requests", bot.repository)


def _look_again(home: Home, bot: Bot, numbers: Iterable[int]) -> None:
    for number in numbers:
        enqueue(home, "pull_request", bot.repository, str(number))
    if bot.sealed_webhook:
        enqueue(home, "flags", bot.repository)
