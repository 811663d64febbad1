"""One sync: scan every namespace, take in the other side's notes, then give it ours, conflicts and all."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..client import Client
from ..core import limits
from ..core.errors import InvalidInput
from .sync_sides import Batch, SharedFolder, Snapshot

_COUNTS = ("stored", "merged", "conflicts", "rejected", "erased", "redacted")
_SECRETS_NAMED = 10


class Sync:
    def __init__(self, client: Client, other: Client | SharedFolder, scratch: Path, where: dict[str, Any]) -> None:
        """`where` names this checkout, by which the server recognises the repository of anchored notes."""
        self._client, self._other, self._where = client, other, where
        self._paths = (scratch / f"{number}.jsonl" for number in itertools.count())
        self.report: dict[str, Any] = {"received": dict.fromkeys(_COUNTS, 0), "sent": dict.fromkeys(_COUNTS, 0)}
        self.report |= {"published": 0, "withheld": {}, "problems": [], "notices": []}
        self.report["awaiting_approval"] = {"received": [], "sent": []}

    def run(self, namespaces: Sequence[str], skip_secrets: bool) -> None:
        client, other = self._client, self._other
        ours = {name: Snapshot(client, name, next(self._paths)) for name in namespaces}
        theirs = {
            name: other.read(name) if isinstance(other, SharedFolder) else Snapshot(other, name, next(self._paths))
            for name in namespaces
        }
        for name in namespaces:
            self.report["withheld"] |= _secrets_that_stay(ours[name], theirs[name])
            self.report["withheld"] |= _secrets_that_stay(theirs[name], ours[name])
        if (withheld := self.report["withheld"]) and not skip_secrets:
            named = "; ".join(f"{note} ({', '.join(kinds)})" for note, kinds in list(withheld.items())[:_SECRETS_NAMED])
            hint = "`anchorline redact` masks those in text, but not in anchored code. --skip-secrets syncs the rest."
            raise InvalidInput(f"Nothing was synced, because notes hold secrets: {named}.", hint)
        for name in namespaces:
            if ours[name].is_empty and theirs[name].is_empty:
                self.report["problems"].append(f"Neither side has a note in {name} that it could give.")
            self.report["problems"] += theirs[name].problems
            sender = "unverified" if isinstance(other, SharedFolder) else "server"
            self._give("received", client, name, theirs[name], sender=sender, **self._where)
            merged = Snapshot(client, name, next(self._paths))
            self.report["withheld"] |= merged.secrets
            if isinstance(other, SharedFolder):
                self.report["published"] += other.put(name, merged)
            else:
                erased_there = self.report["sent"]["erased"]
                self._give("sent", other, name, merged, sender="server")
                # What came from there a moment ago may quote what has now been erased there.
                if self.report["sent"]["erased"] > erased_there and self.report["received"]["merged"]:
                    again = Snapshot(other, name, next(self._paths))
                    self._give("received", client, name, again, sender=sender, **self._where)
        self.report["problems"][:] = dict.fromkeys(self.report["problems"])

    def _give(self, direction: str, client: Client, namespace: str, batch: Batch, **fields: Any) -> None:
        """Whatever the files say, all goes into `namespace`. Erasures come last, since a file may hold their notes."""
        counts, awaiting = self.report[direction], self.report["awaiting_approval"][direction]
        for file in (file for file in batch.files if file.stat().st_size):
            request = {"upload": client.upload(file.read_bytes()), "name": file.name, "namespace": namespace}
            imported = client.call("import_notes", **request, **fields)
            for outcome in _COUNTS:
                counts[outcome] += imported.get(outcome, 0)
            awaiting += imported["awaiting_approval"]
            self.report["notices"] += [f"{direction.title()}: {notice}" for notice in imported.get("notices", ())]
            self.report["problems"] += [
                f"Not {direction}: line {problem['line']} of {namespace}/{problem['file']}. {problem['reason']}"
                for problem in imported["problems"]
            ]
        for start in range(0, len(batch.erasures), limits.NOTES_AT_ONCE):
            erasures = batch.erasures[start : start + limits.NOTES_AT_ONCE]
            answer = client.call("sync_erase", namespace=namespace, erasures=erasures, **fields)
            counts["erased"] += len(answer["erased"])
            awaiting[:] = [note for note in (*awaiting, *answer["awaiting_approval"]) if note not in answer["erased"]]
        awaiting[:] = dict.fromkeys(awaiting)


def _secrets_that_stay(holder: Batch, other: Batch) -> dict[str, list[str]]:
    """A note that the other side has erased or redacted must not stop the sync that brings that."""
    removed = other.removed() if holder.secrets else set()
    return {note: kinds for note, kinds in holder.secrets.items() if note not in removed}
