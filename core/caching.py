"""A cached property and a bounded cache."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")


class cached_property(Generic[Value]):
    """A cached property with no lock. In Python 3.11, that of `functools` makes all instances wait for one."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> Value:
        if instance is None:
            return self  # pyright: ignore[reportReturnType]
        value = instance.__dict__[self._compute.__name__] = self._compute(instance)
        return value


class LruCache(Generic[Key, Value]):
    """A thread-safe cache that drops its least recently used values when their sizes add up to more than `capacity`.

    By default a value's size is its length plus one, since one file can hold more symbols than a thousand others.
    """

    def __init__(self, capacity: int, size: Callable[[Any], int] = lambda value: 1 + len(value)) -> None:
        self._capacity = capacity
        self._size = size
        self._held = 0
        self._values: OrderedDict[Key, Value] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Key, load: Callable[[Key], Value]) -> Value:
        """Return the value for `key`. A missing one is loaded outside the lock, so two threads may both load it."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
                return self._values[key]
        self.put(key, value := load(key))
        return value

    def use(self, key: Key) -> Value | None:
        """Return the value for `key`, if there is one, and count that as a use."""
        with self._lock:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def find(self, key: Key) -> Value | None:
        """Return the value for `key`, if there is one, without counting that as a use."""
        with self._lock:
            return self._values.get(key)

    def put(self, key: Key, value: Value) -> list[Value]:
        """Store `value` as the most recently used, and return the values that it replaced or pushed out."""
        with self._lock:
            dropped = [self._values[key]] if self._values.get(key, value) is not value else []
            self.discard(key)
            self._values[key] = value
            self._held += self._size(value)
            while self._held > self._capacity and len(self._values) > 1:
                dropped.append(self._values.popitem(last=False)[1])
                self._held -= self._size(dropped[-1])
        return dropped

    def discard(self, key: Key) -> None:
        with self._lock:
            if key in self._values:
                self._held -= self._size(self._values.pop(key))

    def clear(self) -> None:
        with self._lock:
            self._values.clear()
            self._held = 0

    def values(self) -> list[Value]:
        with self._lock:
            return list(self._values.values())
