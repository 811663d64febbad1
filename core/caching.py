"""The two caches: a cached property and a bounded cache."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sized
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """Like that of `functools`, which in Python 3.11 makes all instances of a class wait for one that is computing."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # pyright: ignore[reportReturnType]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


Key = TypeVar("Key", bound=Hashable)
SizedValue = TypeVar("SizedValue", bound=Sized)


class LruCache(Generic[Key, SizedValue]):
    """Bounded by the summed lengths of its values, since one file can hold more symbols than a thousand others."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held = 0
        self._values: OrderedDict[Key, SizedValue] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Key, load: Callable[[Key], SizedValue]) -> SizedValue:
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        value = load(key)
        with self._lock:
            if key not in self._values:
                self._values[key] = value
                self._held += 1 + len(value)
            while self._held > self._capacity and len(self._values) > 1:
                self._held -= 1 + len(self._values.popitem(last=False)[1])
        return value
