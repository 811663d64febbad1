"""Random work on several branches, checked against what each function is known to be."""

import random
import re
import subprocess
from dataclasses import dataclass, field

import pytest
from harness import clean_environment

STEPS = 30
FILES = ("a.py", "b.py", "c.py")
DEFINITION = re.compile(r"def (\w+)\(mark(\d+)\):\n.*?limit=(\d+)\)\n.*?\n\n\n", re.DOTALL)


def definition(identity, name, limit):
    """`identity` shows in most of its words, so that no two functions look alike."""
    return (
        f"def {name}(mark{identity}):\n    opened{identity} = open{identity}(mark{identity}, 'mode{identity}')\n"
        f"    read{identity}(opened{identity}.part{identity}, limit={limit})\n"
        f"    return close{identity}(opened{identity}, 'done{identity}')\n\n\n"
    )


@dataclass
class Known:
    identity: int
    vouched: set = field(default_factory=set)
    commits: list = field(default_factory=list)


class Team:
    def __init__(self, repo, call, seed):
        self.repo, self.call, self.random = repo, call, random.Random(seed)
        self.branches, self.notes, self.counter = ["main"], {}, 10
        repo.commit(
            {path: definition(n, f"f{n}", 0) + definition(n + 3, f"f{n + 3}", 0) for n, path in enumerate(FILES)}
        )

    def functions(self):
        """By identity: every copy's path, name and limit. A merge can leave two."""
        found = {}
        for path in FILES:
            for name, identity, limit in DEFINITION.findall((self.repo.path / path).read_text()):
                found.setdefault(int(identity), []).append((path, name, int(limit)))
        return found

    def edit(self):
        self.counter += 1
        texts = {path: (self.repo.path / path).read_text() for path in FILES}
        identity, ((path, name, limit), *_) = self.random.choice(sorted(self.functions().items()))
        old, other = definition(identity, name, limit), self.random.choice(FILES)
        change = self.random.choice(["limit", "limit", "rename", "move", "delete", "add", "add", "comment"])
        new = {
            "limit": definition(identity, name, self.random.randrange(3)),
            "rename": definition(identity, f"g{self.counter}", limit),
            "add": old + definition(self.counter, f"f{self.counter}", 0),
            "comment": f"# Remark {self.counter}.\n{old}",
        }
        texts[path] = texts[path].replace(old, new.get(change, ""))
        texts[other] += old if change == "move" else ""
        self.repo.commit(texts)

    def branch(self):
        self.branches.append(f"branch{len(self.branches)}")
        self.repo.git("switch", "--quiet", "--create", self.branches[-1])

    def switch(self):
        self.repo.git("switch", "--quiet", self.random.choice(self.branches))

    def combine(self):
        other = self.random.choice(self.branches)
        how = self.random.choice([["merge", "--no-edit"], ["merge", "--squash"], ["rebase"]])
        if self.succeeds(*how, other):
            self.repo.commit()
        else:
            self.succeeds("rebase", "--abort")
            self.repo.git("reset", "--quiet", "--hard")

    def rewind(self):
        self.succeeds("reset", "--hard", "HEAD~1")

    def add_note(self):
        identity, ((path, name, limit), *_) = self.random.choice(sorted(self.functions().items()))
        note = self.call("note_add", self.repo, text=f"Holds, for reason {len(self.notes)}", on=[f"{path}:{name}"])
        self.notes[note["id"]] = Known(identity, {limit}, [self.repo.head])

    def confirm(self):
        for note in self.call("note_list", self.repo, state="changed", limit=1)["notes"]:
            known, symbol = self.notes[note["id"]], note["anchors"][0]["symbol"]
            self.call("note_confirm", self.repo, ids=[note["id"]])
            known.vouched |= {
                one[2] for one in self.functions()[known.identity] if one[:2] == (symbol["path"], symbol["name"])
            }
            known.commits.append(self.repo.head)

    def verify(self):
        functions, history = self.functions(), set(self.repo.git("rev-list", "HEAD").split())
        listed = self.call("note_list", self.repo)["notes"]
        assert {note["id"] for note in listed} == set(self.notes)
        for note in listed:
            known, (anchor,) = self.notes[note["id"]], note["anchors"]
            copies, state, symbol = functions.get(known.identity, []), anchor["state"], anchor["symbol"]
            if symbol:
                (limit,) = {one[2] for one in copies if one[:2] == (symbol["path"], symbol["name"])}
                assert (state == "changed") == (limit not in known.vouched), (anchor, known)
            elif history.intersection(known.commits):
                assert (state, copies) == ("gone", []) or len(copies) > 1, (anchor, known, copies)
            else:
                assert state == "pending" or not copies, (anchor, known, copies)
        stale = self.call("note_list", self.repo, stale=True)["notes"]
        assert {note["id"] for note in stale} == {note["id"] for note in listed if note["state"] in ("changed", "gone")}

    def succeeds(self, *arguments):
        command = ["git", "-C", self.repo.path, *arguments]
        return subprocess.run(command, capture_output=True, env=clean_environment()).returncode == 0


@pytest.mark.parametrize("seed", range(2))
def test_states_are_true_on_every_branch(repo, call, seed):
    team = Team(repo, call, seed)
    weights = {
        team.edit: 9,
        team.branch: 2,
        team.switch: 3,
        team.combine: 3,
        team.rewind: 1,
        team.add_note: 4,
        team.confirm: 1,
        team.verify: 3,
    }
    team.add_note()
    for step in team.random.choices(list(weights), list(weights.values()), k=STEPS):
        step()
    for branch in team.branches:
        repo.git("switch", "--quiet", branch)
        team.verify()
