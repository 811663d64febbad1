"""The counters and histograms of a server's background work, for /metrics."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, Counter, Histogram

_SECONDS = (0.1, 0.25, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 900, 3600)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.lag = Histogram(
            "anchorline_push_to_indexed_seconds",
            "From the webhook or poll that told of a push until the branch answers with it.",
            ["repo"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.deliveries = Counter("anchorline_webhooks", "Webhook deliveries.", ["outcome"], registry=registry)
        self._jobs = Histogram(
            "anchorline_job_seconds", "Attempts at jobs.", ["kind", "outcome"], buckets=_SECONDS, registry=registry
        )

    def job_ended(self, kind: str, outcome: str, seconds: float) -> None:
        self._jobs.labels(kind, outcome).observe(seconds)
