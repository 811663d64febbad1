"""Random decisions and commits. A server that undoes some of them must look like one that never made those.

Set UNDO_SEEDS to try more seeds.
"""

import os
from contextlib import closing, suppress
from random import Random

import pytest
from anchorline.core.errors import AnchorlineError
from sync_harness import InProcess

SEEDS = range(int(os.environ.get("UNDO_SEEDS", 1)))
ROUNDS = 8
NAMES = ("charge", "refund", "notify")
SHOWN = "text kind namespace tags key confidence pinned retired expired state concern".split()


class Side:
    """A server whose notes are known by their numbers, since the other's have other ids."""

    def __init__(self, server, repo):
        self.server, self.repo, self.ids = server, repo, []

    def call(self, operation, **fields):
        return self.server.call(operation, checkout=str(self.repo.path), **fields)

    def add(self, fields):
        with suppress(AnchorlineError):
            if (added := self.call("note_add", **fields)["id"]) not in self.ids:
                self.ids.append(added)

    def decisions(self):
        return [decision["id"] for decision in self.server.call("decision_list", limit=1000)["decisions"]]

    def decide(self, operation, number, fields):
        note = self.ids[number % len(self.ids)]
        is_plural = operation in ("note_confirm", "note_retire", "note_restore", "note_pin", "note_unpin")
        with suppress(AnchorlineError):
            answer = self.call(operation, **fields, **({"ids": [note]} if is_plural else {"id": note}))
            if operation == "promote" and answer["note"]["id"] not in self.ids:
                self.ids.append(answer["note"]["id"])

    def shown(self):
        """Return all that can be seen of the notes, as triples of a note's number, a field and its value."""
        found = {(self.ids.index(note["id"]), "holds", "") for note in self.call("note_list", limit=0)["notes"]}
        for number, note in enumerate(self.call("note_show", id=note) for note in self.ids):
            fields = {name: note[name] for name in SHOWN} | {
                "anchors": [(anchor["on"], anchor["state"], anchor["diff"]) for anchor in note["anchors"]],
                "rivals": sorted(self.ids.index(rival["id"]) for rival in note["conflicts"]),
                "successor": note["superseded_by"] and self.ids.index(note["superseded_by"]),
                "expires": bool(note["expires_at"]),
            }
            found |= {(number, name, str(value)) for name, value in fields.items()}
        return found


def text(random):
    name = random.choice(NAMES)
    return random.choice([f"`{name}` tries {random.choice((3, 8))} times.", f"`{name}` talks to the gateway."])


def draft(random):
    extra = random.choice([{}, {}, {"key": "tries"}, {"tags": ["pay"]}, {"pinned": True}, {"expires": "2099-01-01"}])
    return {"text": text(random), "namespace": random.choice(("own", "team"))} | extra


def decision(random):
    operation, fields = random.choice(
        [
            ("note_confirm", {"override": True}),
            ("note_edit", {"text": text(random), "override": random.random() < 0.5}),
            (
                "note_edit",
                random.choice([{"key": ""}, {"key": "other"}, {"kind": "scratch"}, {"expires": "2020-01-01"}]),
            ),
            ("note_move", {"to": random.choice(NAMES), "add": random.random() < 0.3, "override": True}),
            ("note_revert", {"version": 1}),
            ("note_resolve", {"keep_all": random.random() < 0.5}),
            ("promote", {"namespace": "team"}),
            *((f"note_{verb}", {}) for verb in ("retire", "restore", "pin", "unpin")),
        ]
    )
    return operation, random.randrange(100), fields


def commit(random, repo, sides):
    name = random.choice(NAMES)
    bodies = [f"def {name}(gateway):\n    return gateway.{name}(tries={tries})\n" for tries in (3, 8, 9)]
    repo.commit({f"{name}.py": random.choice([*bodies, "# Gone.\n"]), "README": str(random.random())})
    for side in sides:
        side.call("index")


@pytest.mark.parametrize("seed", SEEDS)
def test_undone_decisions_leave_no_trace(tmp_path, shared_pool, repo, seed):
    random = Random(seed)
    repo.commit({f"{name}.py": f"def {name}(gateway):\n    return gateway.{name}(tries=3)\n" for name in NAMES})
    with closing(InProcess(tmp_path / "a", shared_pool)) as a, closing(InProcess(tmp_path / "b", shared_pool)) as b:
        undoing, steady = sides = Side(a, repo), Side(b, repo)
        for fields in [draft(random) for _ in range(6)]:
            for side in sides:
                side.add(fields)
        for _ in range(ROUNDS):
            kept = decision(random)
            for side in sides:
                side.decide(*kept)
            earlier, regretted = undoing.decisions(), [decision(random) for _ in range(3)]
            for regret in regretted:
                undoing.decide(*regret)
            if random.random() < 0.5:
                commit(random, repo, sides)
            while made := [new for new in undoing.decisions() if new not in earlier]:
                a.call("decision_undo", decision=made[0])
            del undoing.ids[len(steady.ids) :]
            assert undoing.shown() ^ steady.shown() == set(), (kept, regretted)
