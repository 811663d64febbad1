"""Random changes on two or three servers, with random syncs between them. SYNC_SEEDS sets how many histories run."""

import itertools
import os
import random
import time
from contextlib import ExitStack, closing, suppress

import pytest
from anchorline.cli.transfer.sync import SharedFolder
from anchorline.core.errors import Conflict, InvalidInput
from sync_harness import InProcess

SEEDS = range(int(os.environ.get("SYNC_SEEDS", "2")))
STATES = ("open", "doing", "blocked", "done")
COMPARED = "text kind key tags task_state owner pinned retired superseded_by expires_at".split()


def state_of(side):
    notes = [note for retired in (False, True) for note in side.call("note_list", limit=0, retired=retired)["notes"]]
    return {
        note["id"]: {name: note[name] for name in COMPARED}
        | {"superseded": bool(note["superseded_at"]), "rivals": sorted(rival["id"] for rival in note["conflicts"])}
        | {"edits": {one["text"] for one in side.call("note_show", id=note["id"])["versions"]}}
        for note in notes
    }


class Team:
    def __init__(self, sides, dice, folder, monkeypatch):
        self.sides, self.dice, self.folder, self.numbers = sides, dice, folder, itertools.count()
        # Each server's clock is off by its own amount.
        self.skews, self.skew, clock = {side: dice.choice((0, 0, 40, -40)) for side in sides}, 0, time.time
        monkeypatch.setattr(time, "time", lambda: clock() + self.skew)

    def sync(self, one, other):
        self.skew = self.skews[one]
        report = one.sync(SharedFolder(self.folder, one) if self.folder else other)
        assert [problem for problem in report["problems"] if "Neither side" not in problem] == []
        return report

    def settle(self):
        """Syncs until a round changes nothing, and approves what waits. That must not take many rounds."""
        for _ in range(5):
            reports = [self.sync(one, other) for one, other in itertools.permutations(self.sides, 2)]
            waiting = {side: side.call("note_list", awaiting_approval=True, limit=0)["notes"] for side in self.sides}
            for side, notes in waiting.items():
                if notes:
                    side.call("note_approve", ids=[note["id"] for note in notes])
            moved = [number for report in reports for way in ("received", "sent") for number in report[way].values()]
            if not any([*moved, *waiting.values()]):
                return
        pytest.fail("The servers never came to rest.")

    def choose(self, side, **filters):
        notes = side.call("note_list", limit=0, **filters)["notes"]
        # Among few notes, so that changes meet.
        return self.dice.choice(sorted(notes, key=lambda note: note["text"])[:4]) if notes else None

    def text(self):
        return " ".join(self.dice.choices("ab cd ef gh ij kl".split(), k=5)) + f" n{next(self.numbers)}x"

    def change_anything(self, side):
        dice, self.skew = self.dice, self.skews[side]
        note, gone = self.choose(side), self.choose(side, retired=True)
        disputed = self.choose(side, conflicts=True)
        changes = [
            ("note_add", {"text": self.text(), "kind": dice.choice(("fact", "task"))}),
            ("note_add", {"text": dice.choice((self.text(), "The same")), "key": dice.choice("kl")}),
            ("note_add", {"text": f"The limit is {dice.randrange(3)}"}),
        ]
        if note:
            one, many = {"id": note["id"]}, {"ids": [note["id"]]}
            changes += [("note_edit", one | {"text": self.text()})] * 3 + [
                ("note_edit", one | {"tags": dice.sample("wxyz", dice.randrange(3))}),
                ("note_edit", one | {"kind": dice.choice(("fact", "rule", "task", "scratch"))}),
                ("note_edit", one | {"task_state": dice.choice(STATES)}),
                ("note_edit", one | {"owner": dice.choice(("", "ann", "bob"))}),
                (
                    "note_revert",
                    one | {"version": dice.choice(side.call("note_history", **one)["versions"])["version"]},
                ),
                (dice.choice(("note_pin", "note_unpin")), many),
                (dice.choice(("note_retire", "note_retire", "note_erase")), many),
            ]
        if gone and not gone["awaits_approval"]:
            changes += [("note_restore", {"ids": [gone["id"]]})] * 2
        if disputed:
            changes += [("note_resolve", {"id": disputed["id"], "keep_all": dice.random() < 0.3})] * 3
        operation, fields = dice.choice(changes)
        with suppress(Conflict, InvalidInput):
            side.call(operation, **fields | ({"namespace": "team"} if operation == "note_add" else {}))


@pytest.fixture(params=["server", "folder"])
def make_team(request, tmp_path, shared_pool, monkeypatch):
    with ExitStack() as running:

        def make(seed):
            sides = [
                running.enter_context(closing(InProcess(tmp_path / n, shared_pool))) for n in "abc"[: 2 + seed % 2]
            ]
            return Team(sides, random.Random(seed), request.param == "folder" and tmp_path / "shared", monkeypatch)

        yield make


@pytest.mark.parametrize("seed", SEEDS)
def test_any_changes_end_equal(make_team, seed):
    team = make_team(seed)
    for _ in range(2):
        for _ in range(35):
            if team.dice.random() < 0.25:
                team.sync(*team.dice.sample(team.sides, 2))
            else:
                team.change_anything(team.dice.choice(team.sides))
        team.settle()
        first, *others = map(state_of, team.sides)
        assert first and all(other == first for other in others)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_last_change_is_kept_or_shown_as_a_conflict(make_team, seed):
    team = make_team(seed)
    dice, first = team.dice, team.sides[0]
    tasks = [first.add(team.text(), kind="task") for _ in range(2)]
    for _ in range(4):
        team.settle()
        last = {}
        for side in dice.choices(team.sides, k=7):
            team.skew, task, name = team.skews[side], dice.choice(tasks), f"n{next(team.numbers)}"
            before = side.call("note_show", id=task)
            values = {"text": team.text(), "owner": name, "tags": [*before["tags"], name]}
            values["task_state"] = dice.choice([state for state in STATES if state != before["task_state"]])
            field = dice.choice(sorted(values))
            side.call("note_edit", id=task, **{field: values[field]})
            last[side, task, field] = values[field]
        team.settle()
        notes = state_of(first)
        assert all(state_of(side) == notes for side in team.sides)
        for (_, task, field), value in last.items():
            if field == "tags":
                assert set(value) <= set(notes[task]["tags"])
            else:
                assert value in [notes[one][field] for one in (task, *notes[task]["rivals"])]
        for task in tasks:
            if notes[task]["rivals"]:
                dice.choice(team.sides).call("note_resolve", id=task)
