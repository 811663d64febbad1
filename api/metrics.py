"""The text of /metrics: the home's counters, and gauges that are read at the moment of asking."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from ..memory.repositories import queued_jobs, watches
from ..memory.repositories.queued_jobs import JobState
from ..service.home import Home
from ..worker.queue.scheduler import JOB_KINDS

if TYPE_CHECKING:
    from ..worker.queue.remote_tasks import RemoteTasks


def metrics_text(home: Home, remote: RemoteTasks | None) -> bytes:
    gauges = CollectorRegistry()
    gauges.register(_Gauges(home, remote))
    ProcessCollector(registry=gauges)
    return generate_latest(home.metrics.registry) + generate_latest(gauges)


class _Gauges(Collector):
    def __init__(self, home: Home, remote: RemoteTasks | None) -> None:
        self._home, self._remote = home, remote

    def collect(self) -> Iterator[GaugeMetricFamily]:
        home, now = self._home, time.time()
        jobs = queued_jobs.every(home.database)
        counts = Counter((job.kind, job.state) for job in jobs)
        job_count = GaugeMetricFamily(
            "anchorline_jobs", "Jobs that wait, run or have failed.", labels=["kind", "state"]
        )
        for kind in JOB_KINDS:
            for state in JobState:
                job_count.add_metric([kind, state.value], counts[kind, state])
        up = GaugeMetricFamily("anchorline_remote_up", "Whether the remote last answered.", labels=["repo"])
        lag = GaugeMetricFamily(
            "anchorline_index_lag_seconds", "The age of the oldest unindexed push.", labels=["repo"]
        )
        oldest: dict[int, float] = {}
        for job in jobs:
            if job.kind == "sync":
                oldest[job.repository.id] = min(job.since, oldest.get(job.repository.id, now))
        for watch in watches.every(home.database):
            up.add_metric([watch.repository.name], not watch.failures)
            lag.add_metric([watch.repository.name], now - oldest.get(watch.repository.id, now))
        yield from (job_count, up, lag)
        if self._remote:
            yield GaugeMetricFamily("anchorline_workers", "Workers that are alive.", len(home.live_workers()))
            yield GaugeMetricFamily("anchorline_redis_up", "Whether Redis answers.", self._remote.reaches_redis())
