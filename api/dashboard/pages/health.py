"""The page of stale notes and of what runs cost."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta

from ....anchors.model import State
from ....core.errors import InvalidInput
from ..filters import dollars
from ..plots import bars
from ..request import PageRequest
from .registry import Page, page, view

_STALE_STATES = (State.CHANGED, State.GONE, State.UNSURE)
_PERIODS = (7, 30, 90)


@view("/health")
def health(request: PageRequest) -> Page:
    if (period := request.number("days", 30)) not in _PERIODS:
        raise InvalidInput("The period must be 7, 30 or 90 days.")
    repositories = request.call("list_repositories").repositories
    usage, today = request.call("usage", days=period), datetime.now(UTC).date()
    dates = [today - timedelta(back) for back in range(period, -1, -1)]
    by_date = {day.name: day for day in usage.days}

    def daily(field: str) -> list[float]:
        return [getattr(by_date.get(date.isoformat()), field, 0) for date in dates]

    labels = [f"{date:%b} {date.day}" for date in dates]
    outcomes = {"succeeded": daily("succeeded"), "failed": daily("failed")}
    outcomes["other"] = [runs - good - bad for runs, good, bad in zip(daily("runs"), *outcomes.values(), strict=True)]
    return page(
        "health",
        repositories=repositories,
        usage=usage,
        period=period,
        periods=_PERIODS,
        runs=request.call("list_runs", **request.paging),
        notes=request.call("note_list", limit=1).total,
        flagged=request.call("note_list", stale=True, limit=1).total,
        stale={state: request.call("note_list", state=state, limit=1).total for state in _STALE_STATES},
        outcomes=usage.days and bars("Runs on each day, by outcome", labels, outcomes, "{:g}".format),
        costs=usage.total.cost and bars("Cost on each day", labels, {"spent": daily("cost")}, dollars),
    )
