"""Finds secrets in text by their format, or by their place and look."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator

from . import assignments, formats, places, tables
from .text import HIDDEN, Secret, Text

MASK = re.compile(r"\[masked [\w-]+\]")

_SHORTEST_TEXT = 8
# Bounded, so that the time stays linear. Ordinary text needs one round to find, and one to find no more.
_ROUNDS = 6


def find_secrets(text: str) -> Iterator[Secret]:
    """Yield the start, end and kind of each secret, in order and without overlap.

    Masks already in the text are passed over, and the text with these secrets masked has none left.
    """
    if len(text) < _SHORTEST_TEXT:
        return
    hidden = MASK.sub(lambda mask: HIDDEN * len(mask[0]), text) if "[masked " in text else text
    secrets: list[Secret] = []
    # A mask changes what stands around the next value, so the search is repeated on the masked text.
    for _ in range(_ROUNDS):
        if not (further := _further_secrets(hidden, secrets)):
            break
        secrets = merged([*secrets, *further])
    yield from secrets


def _further_secrets(text: str, known: list[Secret]) -> list[Secret]:
    """Search `text` as it will be with `known` masked. Return the finds at their indexes in `text`."""
    pieces, mask_ends, shifts, end = [], [0], [0], 0
    for secret in known:
        mask = HIDDEN * len(f"[masked {secret.kind}]")
        pieces += [text[end : secret.start], mask]
        mask_ends.append(mask_ends[-1] + secret.start - end + len(mask))
        shifts.append(secret.end - mask_ends[-1])
        end = secret.end
    masked = Text("".join([*pieces, text[end:]]))
    further = []
    for search in (formats.find, places.find, assignments.find, tables.find):
        for start, end, kind in search(masked):
            if masked.chars.find(HIDDEN, start, end) < 0:
                shift = shifts[bisect_right(mask_ends, start) - 1]
                further.append(Secret(start + shift, end + shift, kind))
    return further


def merged(secrets: list[Secret]) -> list[Secret]:
    """Join the secrets that overlap. The one that starts first, or else was found first, gives the kind."""
    joined: list[Secret] = []
    for secret in sorted(secrets, key=lambda secret: secret.start):
        if joined and secret.start < joined[-1].end:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, secret.end))
        else:
            joined.append(secret)
    return joined
