"""The text of /metrics: the home's counters, and gauges that are read at the moment of asking."""

from __future__ import annotations

import time
from functools import partial
from itertools import product

from prometheus_client import CollectorRegistry, Gauge, ProcessCollector, generate_latest

from ..memory.repositories import queued_jobs, watches
from ..memory.repositories.queued_jobs import JobState
from ..service.home import Home
from ..worker.queue.scheduler import JOB_KINDS


def metrics_text(home: Home, *, redis_is_up: bool | None) -> bytes:
    """Return the metrics in Prometheus's format. `redis_is_up` is None for a server without workers."""
    registry, now = CollectorRegistry(), time.time()
    gauge = partial(Gauge, registry=registry)
    jobs = queued_jobs.every(home.database)
    job_count = gauge("anchorline_jobs", "Jobs that wait, run or have failed.", ["kind", "state"])
    for kind, state in product(JOB_KINDS, JobState):
        job_count.labels(kind, state.value).set(sum((job.kind, job.state) == (kind, state) for job in jobs))
    up = gauge("anchorline_remote_up", "Whether the remote last answered.", ["repo"])
    lag = gauge("anchorline_index_lag_seconds", "The age of the oldest unindexed push.", ["repo"])
    for watch in watches.every(home.database):
        pushes = [job.since for job in jobs if job.kind == "sync" and job.repository.id == watch.repository.id]
        up.labels(watch.repository.name).set(not watch.failures)
        lag.labels(watch.repository.name).set(now - min([now, *pushes]))
    if redis_is_up is not None:
        gauge("anchorline_workers", "Workers that are alive.").set(len(home.live_workers()))
        gauge("anchorline_redis_up", "Whether Redis answers.").set(redis_is_up)
    ProcessCollector(registry=registry)
    return generate_latest(home.metrics.registry) + generate_latest(registry)
