"""`note review`, through a real terminal."""

import os
import pty
import select
import subprocess
import termios

import pytest

FUNCTION = "def {name}(mail{annotation}):\n    mail.stamp()\n    return {call}(mail, retries={retries})\n"
NAMES = ("wrong", "deleted", "rerouted", "alpha", "spare")
PROMPT = "[q] quit\r\n"


def code(name, annotation="", call="queue.put", retries=3):
    return {f"{name}.py": FUNCTION.format(name=name, annotation=annotation, call=call, retries=retries)}


class Terminal:
    def __init__(self, cli, repo):
        self.end, self.child_end = pty.openpty()
        environment = cli.environment | {"NO_COLOR": "1", "VISUAL": "", "EDITOR": "perl -pi -e 's/3/8/'"}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.child_end)
        self.process = subprocess.Popen(cli.command(repo, "note", "review"), env=environment, **streams)

    def press(self, keys, until=PROMPT):
        """Type, and return what is printed up to the next prompt."""
        os.write(self.end, keys.encode())
        shown = b""
        while until.encode() not in shown:
            assert select.select([self.end], [], [], 120)[0], shown.decode()
            shown += os.read(self.end, 65_536)
        return shown.decode()


@pytest.fixture
def shop(cli, make_repo, tmp_path):
    """A contradicted, a gone, an affected and an unrelated note, which the queue has in that order."""
    repo = make_repo(tmp_path.name, {path: text for name in NAMES for path, text in code(name).items()})
    for name in NAMES[:-1]:
        cli(repo, "note", "add", f"`{name}` returns the queue's receipt, with 3 retries")
    changes = code("wrong", retries=8) | code("rerouted", call="queue.put_first") | code("alpha", ": Mail")
    repo.commit(changes | {"deleted.py": None}, "Rework the mail")
    return repo


@pytest.fixture
def terminal(cli, shop):
    opened = Terminal(cli, shop)
    yield opened
    opened.process.kill()
    opened.process.wait()
    os.close(opened.end)
    os.close(opened.child_end)


def test_each_key_decides_and_can_be_undone(cli, shop, terminal):
    first = terminal.press("")
    assert all(part in first for part in ("Note 1 of 3", "the note says 3", "Rework the mail", "retries=8", "[o]"))
    assert "[c]" not in first
    assert "def wrong(mail):" in terminal.press("cd")
    assert "Note 2 of 3" in terminal.press("o")
    assert "Note 1 of 3" in terminal.press("u")
    gone = terminal.press("e")
    assert "Saved." in gone and "gone" in gone and "[c]" not in gone
    assert "Note 3 of 3" in terminal.press("r")
    assert "Note 2 of 3" in terminal.press("u")
    terminal.press("m", until="path:10-20): ")
    assert "Note 2 of 3" in terminal.press("nothing_at_all\n")
    terminal.press("m", until="path:10-20): ")
    assert "Note 3 of 3" in terminal.press("spare\n")
    assert "only annotations" in terminal.press("s")
    assert "Note 3 of 3" in terminal.press("u")
    assert "Only unrelated changes: 1 note" in terminal.press("c")
    terminal.press("c", until="Confirmed 1 note.")
    assert terminal.process.wait() == 0
    notes = cli(shop, "note", "list", "--namespace", shop.path.name, "--json").json["notes"]
    assert [note["state"] for note in notes] == ["fresh"] * 4
    assert notes[-1]["text"].endswith("with 8 retries")


def test_code_that_changes_meanwhile_is_shown_again_and_not_confirmed(cli, shop, terminal):
    for key in ("", "s", "s"):
        terminal.press(key)
    shop.write(code("rerouted", call="queue.put_last"))
    again = terminal.press("c")
    assert "has changed since" in again and "put_last" in again
    terminal.press("s")
    assert "Note 4 of 4" in terminal.press("w")
    assert "That was the last note." in terminal.press("c")
    terminal.press("q", until="")
    assert terminal.process.wait() == 0
    assert termios.tcgetattr(terminal.child_end)[3] & termios.ECHO
    assert cli(shop, "note", "list", "--stale", "--json").json["total"] == 3


def test_without_a_terminal_it_says_what_to_use(cli, shop):
    assert "needs a terminal" in cli(shop, "note", "review", ok=False).err
    said = cli(shop, "note", "confirm", "--commit", "HEAD", "--dry-run").out
    assert "Would confirm 2 notes." in said and "2 notes left to review" in said and "the note says 3" in said
