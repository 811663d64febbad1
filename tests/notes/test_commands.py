"""The real command line: the main job, and `check`."""

from pathlib import Path

import pytest
from note_harness import mail, refund, send

APP = """\
class Flask:
    def make_response(self, value):
        if isinstance(value, tuple):
            return self.unpack(value, status=200)
        return self.wrap(value)

    def finalize(self, value):
        return self.make_response(value)
"""


def test_the_main_job(cli, make_repo):
    repo = make_repo("main-job", {"app.py": APP})

    def listed():
        cli(repo, "index", ".")
        (note,) = cli(repo, "note", "list", "--namespace", "main-job", "--json").json["notes"]
        (anchor,) = note["anchors"]
        return anchor["state"], *(anchor["symbol"][field] for field in ("name", "path", "line"))

    cli(repo, "index", ".")
    assert [one["name"] for one in cli(repo, "callers", "Flask.make_response", "--json").json["callers"]] == [
        "finalize"
    ]
    text = "Returns a tuple only for legacy views"
    note = cli(repo, "note", "add", text, "--on", "Flask.make_response", "--namespace", "main-job", "--json").json["id"]
    assert listed() == ("fresh", "make_response", "app.py", 2)

    renamed = APP.replace("make_response", "build_response")
    repo.commit({"app.py": renamed}, "Rename it")
    assert listed() == ("moved", "build_response", "app.py", 2)

    commit = repo.commit({"app.py": renamed.replace("200", "204")}, "Answer without content")
    assert listed() == ("changed", "build_response", "app.py", 2)
    shown = cli(repo, "note", "show", note).out
    assert "+            return self.unpack(value, status=204)" in shown
    assert f"{commit[:8]} Answer without content" in shown
    assert "app.py:Flask.make_response -> app.py:Flask.build_response" in shown

    cli(repo, "note", "confirm", note)
    assert listed() == ("fresh", "build_response", "app.py", 2)


def test_check_speaks_every_format_and_keeps_a_notes_text_inert(cli, make_repo):
    repo = make_repo(files={"a, b.py": send()})
    text = "\ufeff100% [sure](x)\r\n::error::no \x1b[31m"
    note = cli(repo, "note", "add", "-", "--on", "send", "--json", stdin=text).json["id"]
    assert cli(repo, "check").out == "This change makes no note stale.\n"
    repo.write({"a, b.py": send(retries=5)})

    plain = cli(repo, "check", ok=False)
    assert plain.status == 3
    assert note in plain.out
    assert "\x1b" not in plain.out
    (line,) = cli(repo, "check", "--format", "github", "--exit-zero").out.splitlines()
    assert line.startswith("::warning file=a%2C b.py,line=1,title=Stale note::")
    assert "says: 100%25 [sure](x)%0A::error::no" in line
    (result,) = cli(repo, "check", "--format", "sarif", ok=False).json["runs"][0]["results"]
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2C%20b.py"
    assert r"\[sure\](x)" in result["message"]["text"]


def test_the_hook_stops_a_commit_until_its_note_is_confirmed(cli, make_repo):
    definition = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    arguments = definition.partition("entry: anchorline ")[2].splitlines()[0].split()
    repo = make_repo(files=mail(send()))
    note = cli(repo, "note", "add", "Queues", "--on", "send", "--json").json["id"]
    repo.write(mail(send(retries=5)))
    cli(repo, *arguments)
    repo.git("add", "--all")
    cli(repo, *arguments, ok=False)
    cli(repo, "note", "confirm", note)
    cli(repo, *arguments)


@pytest.mark.parametrize("indexed", [False, True])
def test_check_blames_a_branch_only_for_what_it_did(notes, shop, indexed):
    shop.commit({"a.py": refund("one"), "b.py": refund("two"), "c.py": refund("three")})
    _, _, _, edited, deleted = (notes.add(symbol) for symbol in ("one", "two", "check", "send", "three"))
    shop.commit({"a.py": refund("one", 30)}, "Stale before the branch")
    shop.git("switch", "--quiet", "--create", "feature")
    shop.commit({"a.py": refund("one", 31)})
    shop.commit({"c.py": None})
    shop.commit({"mail.py": mail(send(retries=5))["mail.py"].replace("check", "verify")})
    shop.git("switch", "--quiet", "main")
    shop.commit({"b.py": refund("two", 30)}, "Stale on main alone")
    for branch in ("main", "feature") if indexed else ():
        notes("index", branch=branch)
    answer = notes("check", branch="feature", base="main")
    assert [(one["id"], one["anchor"]["state"]) for one in answer["stale"]] == [(deleted, "gone"), (edited, "changed")]
    assert answer["moved"] == 1
