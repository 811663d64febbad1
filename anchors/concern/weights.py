"""The fitted weights of the features, and the score at which a note is raised."""

from __future__ import annotations

from msgspec import Struct, convert

from .fitted import FITTED


class Weights(Struct, frozen=True):
    """A logistic model of whether one edit makes a note false."""

    raises: float
    """The log odds from which a note is `affected`."""
    bias: float
    features: dict[str, float]

    def score(self, features: dict[str, float]) -> float:
        return self.bias + sum(self.features.get(name, 0) * value for name, value in features.items())


SHIPPED = convert(FITTED, Weights)
