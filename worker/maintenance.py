"""A server's background loops, and its periodic clean-up."""

from __future__ import annotations

from functools import partial

from ..memory.access import audit
from ..memory.notes import proposals
from ..memory.repositories import repositories
from ..service.code.sources import IDLE_SECONDS
from ..service.code.upkeep import collect_unused
from ..service.home import Home
from ..service.uploads import expire_uploads
from .queue.scheduler import Scheduler

_CLEAN_UP_SECONDS = 600
_LOOK_SECONDS = 0.1


def start_background(home: Home) -> Scheduler:
    """Start a server's loops: the scheduler, the check of edited checkouts and the clean-ups. They end with `home`."""
    background, scheduler = home.background, Scheduler(home)
    scheduler.start()
    background.repeat("checkouts", partial(home.checkouts.look_when_settled, background), every=_LOOK_SECONDS, after=0)
    background.repeat("sources", home.sources.release_idle, every=IDLE_SECONDS, after=IDLE_SECONDS)
    background.repeat("clean-up", partial(clean_up, home), every=_CLEAN_UP_SECONDS, after=_CLEAN_UP_SECONDS)
    return scheduler


def clean_up(home: Home) -> None:
    """Delete what has expired or is no longer needed, and start the dreams that are due."""
    expire_uploads(home.path)
    audit.expire(home.database, home.settings.audit_days)
    if proposals.due(home.database):
        from ..service.dreaming.dream import dream_when_due

        home.background.submit("dream", dream_when_due, home)
    collect_unused(home, *repositories.every(home.database))
