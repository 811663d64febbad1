"""Limits on how often something may happen."""

from __future__ import annotations

import math
import threading
import time

from ..core import limits
from ..core.caching import LruCache
from ..core.errors import RateLimited

_KEYS = 100_000


class Repeated(RateLimited):
    """A refusal that follows another. It stays out of the audit log, which a flood would otherwise fill."""


class Rate:
    """A token bucket for each key, which holds `count` turns and fills again in `seconds`."""

    def __init__(self, count: int, seconds: float, what: str) -> None:
        self._count, self._seconds, self._what = count, seconds, what
        self._lock = threading.Lock()
        # For each key: the turns left, when that was, and when it was last reported as refused.
        self._buckets: LruCache[str, tuple[float, float, float]] = LruCache(_KEYS, size=lambda _: 1)

    def take(self, key: str) -> None:
        """Take one of the key's turns, or raise `RateLimited`."""
        now = time.monotonic()
        with self._lock:
            left, then, reported = self._buckets.find(key) or (self._count, now, -math.inf)
            left = min(self._count, left + (now - then) * self._count / self._seconds)
            is_first_refusal = left < 1 and now - reported > self._seconds
            self._buckets.put(key, (left if left < 1 else left - 1, now, now if is_first_refusal else reported))
        if left < 1:
            wait = math.ceil((1 - left) * self._seconds / self._count)
            kind = RateLimited if is_first_refusal else Repeated
            refusal = kind(f"Too many {self._what}.", f"Try again in {wait} s.")
            refusal.retry_after = wait
            raise refusal

    def give_back(self, key: str) -> None:
        with self._lock:
            if bucket := self._buckets.find(key):
                self._buckets.put(key, (bucket[0] + 1, *bucket[1:]))


class Rates:
    def __init__(self) -> None:
        self.requests = Rate(limits.REQUESTS_PER_MINUTE, 60, "requests")
        self.refusals = Rate(limits.REFUSALS_PER_MINUTE, 60, "refused requests")
        self.sign_ins_from = Rate(limits.FAILED_SIGN_INS_FROM_ADDRESS, limits.SIGN_IN_SECONDS, "failed sign-ins")
        self.sign_ins_as = Rate(limits.FAILED_SIGN_INS_AS_USER, limits.SIGN_IN_SECONDS, "failed sign-ins")
