"""Notes written from a checkout that reaches the server by its URL."""

from harness import Cli
from note_harness import mail, refund, send


def test_a_note_on_unpushed_code_waits_on_a_remote_server(served_cli, cli, make_repo, tmp_path):
    origin = make_repo("remote-notes", mail(send()))
    remote, laptop = (
        Cli(cli.home, ANCHORLINE_URL=served_cli.url, ANCHORLINE_TOKEN=served_cli.token),
        origin.clone(tmp_path / "laptop"),
    )
    remote(laptop, "index")
    laptop.commit({"orders.py": refund()})
    note = remote(laptop, "note", "add", "Two weeks", "--on", "refund", "--json").json
    assert (note["state"], note["author"]) == ("fresh", "tests")

    def shared_state():
        return remote(tmp_path, "note", "show", note["id"], "--repo", "remote-notes", "--json").json["state"]

    assert shared_state() == "pending"
    origin.git("pull", "--quiet", laptop.path, "main")
    remote(tmp_path, "index", "--repo", "remote-notes")
    assert shared_state() == "fresh"


def test_an_unpushed_constant_concerns_only_its_author_on_a_remote_server(served_cli, cli, make_repo, tmp_path):
    pay = "from conf import TRIES\n\ndef charge(gateway):\n    return gateway.send(TRIES)\n"
    origin = make_repo("remote-context", {"conf.py": "TRIES = 3\n", "pay.py": pay})
    remote = Cli(cli.home, ANCHORLINE_URL=served_cli.url, ANCHORLINE_TOKEN=served_cli.token)
    laptop = origin.clone(tmp_path / "laptop")
    remote(laptop, "index")
    note = remote(laptop, "note", "add", "It tries 3 times", "--on", "charge", "--json").json["id"]

    def states():
        places = ((laptop,), (tmp_path, "--repo", "remote-context"))
        return [remote(folder, "note", "show", note, *where, "--json").json["state"] for folder, *where in places]

    laptop.commit({"conf.py": "TRIES = 8\n"})
    assert states() == ["changed", "fresh"]
    remote(laptop, "note", "edit", note, "It tries 8 times")
    assert states() == ["fresh", "pending"]
