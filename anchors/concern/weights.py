"""The fitted weights of the features, and the scores at which a note is raised or called contradicted."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct, json


class Weights(Struct, frozen=True):
    """A logistic model of whether one edit makes a note false. `python -m bench.verdicts --refit` writes it."""

    raises: float
    name_proves: float
    """The score from which a lost name that the note spells as code is a contradiction."""
    word_proves: float
    """The same for an ordinary word."""
    bias: float
    features: dict[str, float]

    def score(self, features: dict[str, float]) -> float:
        return self.bias + sum(weight * features.get(name, 0) for name, weight in self.features.items())


SHIPPED = json.decode(Path(__file__).with_suffix(".json").read_bytes(), type=Weights)
