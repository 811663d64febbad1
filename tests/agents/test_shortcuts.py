"""What spares an agent git must never give an outdated answer."""

import json

from anchorline.indexer.git.checkout import UserName, find_checkout
from anchorline.service.code.resolving import known_checkout
from harness import until

FILES = {"till.py": "def settle():\n    pass\n", "night.py": "from till import settle\n\ndef close():\n    settle()\n"}


def message(tool, **arguments):
    return json.dumps({"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})


def test_the_stdio_server_sees_edits_and_outlives_its_server(own_cli, make_repo):
    repo = make_repo("till", FILES)
    relay = own_cli.start(repo, "mcp")

    def callers():
        print(message("callers", symbol="settle"), file=relay.stdin, flush=True)
        return json.loads(relay.stdout.readline())["result"]["content"][0]["text"]

    assert "1 call of" in callers()
    repo.write({"day.py": "from till import settle\n\ndef begin():\n    settle()\n"})
    assert "begin" in callers()

    own_cli.stop()
    assert "2 calls" in callers()
    own_cli.finish(relay)


def test_looking_ahead_hides_no_edit(service, call, make_repo):
    repo = make_repo("till", FILES)
    assert call("callers", repo, symbol="settle")["total"] == 1
    checkouts = service.home.checkouts
    watch = known_checkout(service.home, find_checkout(repo.path))._watcher
    repo.write({"night.py": FILES["night.py"] + "    settle()\n"})

    def has_looked():
        checkouts.look_when_settled(service.home.background)
        return watch.unseen() is None

    until(has_looked)
    assert call("callers", repo, symbol="settle")["total"] == 2


def test_the_user_name_follows_every_file_that_sets_it(make_repo, tmp_path):
    repo = make_repo("till", FILES)
    name = UserName(find_checkout(repo.path))

    def settled():
        (only,) = {name.get() for _ in range(3)}
        return only

    repo.git("config", "user.name", "First")
    assert settled() == "First"
    repo.git("config", "include.path", str(tmp_path / "later"))
    repo.git("config", "includeIf.onbranch:side.path", str(tmp_path / "side"))
    (tmp_path / "side").write_text("[user]\nname = Third\n")
    assert settled() == "First"
    (tmp_path / "later").write_text("[user]\nname = Second\n")
    assert settled() == "Second"
    repo.git("checkout", "-b", "side")
    assert settled() == "Third"
