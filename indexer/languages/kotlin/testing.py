"""Kotlin's tests, which have the annotations and the runners of Java's."""

from ..java import testing

TESTING = testing.TESTING
