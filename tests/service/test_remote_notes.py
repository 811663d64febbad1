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
