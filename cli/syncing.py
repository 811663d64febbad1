"""One sync: scan every namespace, take in the other side's notes, then give it ours, conflicts and all."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..client import Client
from ..core.errors import InvalidInput
from .sync_sides import SharedFolder, Snapshot, load

_COUNTS = ("stored", "merged", "conflicts", "rejected")
_SECRETS_NAMED = 10


class Sync:
    def __init__(self, client: Client, other: Client | SharedFolder, scratch: Path, where: dict[str, Any]) -> None:
        """`where` names this checkout, by which the server recognises the repository of anchored notes."""
        self._client, self._other, self._where = client, other, where
        self._paths = (scratch / f"{number}.jsonl" for number in itertools.count())
        self.report: dict[str, Any] = {"received": dict.fromkeys(_COUNTS, 0), "sent": dict.fromkeys(_COUNTS, 0)}
        self.report |= {"published": 0, "withheld": {}, "problems": []}

    def run(self, namespaces: Sequence[str], skip_secrets: bool) -> None:
        client, other = self._client, self._other
        ours = {name: self._snapshot(client, name) for name in namespaces}
        theirs = {name: self._snapshot(other, name) for name in namespaces if isinstance(other, Client)}
        if (withheld := self.report["withheld"]) and not skip_secrets:
            named = "; ".join(f"{note} ({', '.join(kinds)})" for note, kinds in list(withheld.items())[:_SECRETS_NAMED])
            hint = "`anchorline redact` masks those in text, but not in anchored code. --skip-secrets syncs the rest."
            raise InvalidInput(f"Nothing was synced, because notes hold secrets: {named}.", hint)
        for name in namespaces:
            files = other.files(name) if isinstance(other, SharedFolder) else [theirs[name].path]
            if not any(file.stat().st_size for file in (*files, ours[name].path)) and not ours[name].erased:
                self.report["problems"].append(f"Neither side has a note in {name} that it could give.")
            for file in files:
                self._count("received", name, load(client, name, file, ours[name].erased, **self._where))
            merged = self._snapshot(client, name)
            if isinstance(other, SharedFolder):
                self.report["published"] += other.put(name, merged)
            else:
                self._count("sent", name, load(other, name, merged.path, theirs[name].erased))

    def _snapshot(self, client: Client, namespace: str) -> Snapshot:
        snapshot = Snapshot(client, namespace, next(self._paths))
        self.report["withheld"] |= snapshot.secrets
        return snapshot

    def _count(self, direction: str, namespace: str, imported: dict[str, Any]) -> None:
        for outcome in _COUNTS:
            self.report[direction][outcome] += imported.get(outcome, 0)
        self.report["problems"] += [
            f"Not {direction}: line {problem['line']} of {namespace}/{problem['file']}. {problem['reason']}"
            for problem in imported.get("problems", ())
        ]
