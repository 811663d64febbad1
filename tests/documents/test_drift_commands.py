"""What `drift`, `check` and `index` print about documents, and how they exit."""

import pytest
from anchorline.anchors.documents.reading import read_document
from anchorline.cli.output import documents
from anchorline.cli.output.annotations import print_annotations
from anchorline.core import limits
from anchorline.service.documents import reports
from harness import Cli
from note_harness import mail, refund, send

DOCUMENTS = {
    "ABOUT.md": "Refunds are made by `refund_order`.\n",
    "docs/AGENTS.md": "# Rules\r\n\r\nAlways go through `send_mail`.\r\n",
}


@pytest.fixture
def shop(make_repo):
    return make_repo(files=mail(send("send_mail"), refund("refund_order")) | DOCUMENTS)


def places(findings):
    return [(finding["path"], finding["line"], finding["kind"], finding["now"]) for finding in findings]


def test_a_change_is_checked_reported_and_fixed(cli, shop):
    shop.write(mail(send("queue_mail")))
    renamed, gone = ("docs/AGENTS.md", 3, "renamed", "queue_mail"), ("ABOUT.md", 1, "gone", None)
    checked = cli(shop, "check", "--json", ok=False)
    assert (checked.status, places(checked.json["documents"])) == (3, [renamed, gone])
    assert "This change outdates 2 lines in 2 documents." in cli(shop, "check", "--exit-zero").out
    assert cli(shop, "check", "--no-documents").out == "This change makes no note stale.\n"
    assert cli(shop, "drift", "--staged", "--json").json["findings"] == []
    results = cli(shop, "check", "--format", "sarif", ok=False).json["runs"][0]["results"]
    assert [result["ruleId"] for result in results] == ["document-renamed", "document-gone"]
    assert results[0]["fixes"][0]["artifactChanges"][0]["replacements"] == [
        {
            "deletedRegion": {"startLine": 3, "startColumn": 20, "endColumn": 29},
            "insertedContent": {"text": "queue_mail"},
        }
    ]

    commit = shop.commit(message="Queue the mail")
    assert cli(shop, "check", "--json").json["documents"] == []
    report = cli(shop, "drift", ok=False)
    assert report.status == 3 and report.out.startswith("docs/AGENTS.md\n  3  renamed       send_mail → queue_mail\n")
    assert f"{commit[:8]} Queue the mail" in report.out and "<!-- anchorline: ignore -->" in report.out

    fixed = cli(shop.path / "docs", "drift", "--fix", "--json", shop.path / "docs").json
    assert (places(fixed["fixed"]), fixed["findings"]) == ([renamed], [])
    assert (shop.path / "docs/AGENTS.md").read_bytes() == b"# Rules\r\n\r\nAlways go through `queue_mail`.\r\n"
    assert places(cli(shop, "drift", "--fix", "--json", ok=False).json["findings"]) == [gone]
    assert "no file or folder nowhere.md" in cli(shop, "drift", "nowhere.md", ok=False).err
    for option in (["--at", "HEAD"], ["--repo", "shop"], ["--staged"]):
        assert cli(shop, "drift", "--fix", *option, ok=False).status == 2


def test_a_fix_mends_a_whole_example_and_hides_no_contradiction(cli, make_repo):
    text = "`WAIT_SECONDS` is 30.\n\n```python\nfrom mail import send_mail\nsend_mail('send_mail')\n```\n"
    repo = make_repo(files=mail(send("send_mail")) | {"waits.py": "WAIT_SECONDS = 30\n", "README.md": text})
    repo.commit(mail(send("queue_mail")) | {"waits.py": "PAUSE_SECONDS = 30\n"})
    repo.commit({"waits.py": "PAUSE_SECONDS = 25\n"})
    _, imported = cli(repo, "drift", "--format", "sarif", ok=False).json["runs"][0]["results"]
    replacements = imported["fixes"][0]["artifactChanges"][0]["replacements"]
    assert [replaced["deletedRegion"]["startLine"] for replaced in replacements] == [4, 5]
    left = cli(repo, "drift", "--fix", "--json", ok=False)
    assert (left.status, places(left.json["findings"])) == (3, [("README.md", 1, "contradicted", "25")])
    assert (repo.path / "README.md").read_text() == text.replace("WAIT", "PAUSE").replace("send_", "queue_", 2)


def test_the_pre_commit_hook_lets_the_first_commit_through(cli, repo):
    repo.write(DOCUMENTS)
    assert "first commit" in cli(repo, "check", "--staged").out
    assert cli(repo, "check", ok=False).status == 1


def test_a_remote_server_finds_what_the_client_fixes(served_cli, cli, shop, tmp_path):
    served_cli("/", "index", (origin := shop.clone(tmp_path / "origin.git", "--bare")).path.as_uri())
    checkout = origin.clone(tmp_path / "checkout")
    checkout.write(mail(send("queue_mail"), refund("refund_order")))
    remote = Cli(cli.home, ANCHORLINE_URL=served_cli.url, ANCHORLINE_TOKEN=served_cli.token)
    out = remote(checkout.path / "docs", "drift", "--fix", checkout.path / "docs/AGENTS.md").out
    assert "Fixed 1 line in 1 document" in out and "`queue_mail`" in (checkout.path / "docs/AGENTS.md").read_text()


def test_advice_fails_nothing_and_a_documents_text_stays_text(capsys):
    odd = "\x1b[2J\n::error::no"
    finding = {"path": f"a{odd}.md", "line": 1, "column": 0, "names": odd, "now": odd, "commit": "0" * 40, "uses": []}
    findings = [finding | {"kind": kind, "subject": odd, "reason": odd} for kind in ("renamed", "gone", "affected")]
    assert documents.wrong(findings) == findings[:2]
    documents.print_findings(findings)
    text = capsys.readouterr().out
    assert "\x1b" not in text and not any(line.lstrip().startswith("::") for line in text.splitlines())
    print_annotations("github", [documents.annotation(finding) for finding in findings], [])
    text = capsys.readouterr().out
    assert "\x1b" not in text and [line.split()[0] for line in text.splitlines()] == ["::warning"] * 2 + ["::notice"]


@pytest.mark.parametrize("suffix", ["md", "mdx", "rst"])
def test_the_advice_on_silencing_works_in_each_markup(suffix, capsys):
    path, line = f"a.{suffix}", "Call ``send_mail``."
    documents.print_remedies([{"path": path, "kind": "gone"}])
    _, comment, place = capsys.readouterr().out.split("`")
    texts = line, f"{comment}\n\n{line}" if "above" in place else f"{line} {comment}"
    assert [len(read_document(path, text).passages[0].mentions) for text in texts] == [1, 0]


def test_only_the_first_index_tells_of_documents(call, shop, make_repo, capsys):
    shop.commit(mail(send("send_mail")))
    call("callers", shop, symbol="send_mail")
    documents.print_summary(call("index", shop)["documents"], "anchorline drift")
    heading, finding, next_step = capsys.readouterr().out.splitlines()
    assert heading == "  2 documents checked. Out of date: 1 line in 1 document."
    assert finding.split()[:2] == ["ABOUT.md:1", "gone"] and "`anchorline drift`" in next_step
    shop.commit(mail())
    assert call("index", shop)["documents"] is None
    assert call("index", make_repo("bare", mail(send())))["documents"] is None


@pytest.mark.parametrize("limit", ["SUMMARY_FILES", "SUMMARY_SECONDS"])
def test_the_first_index_leaves_long_work_on_documents_to_drift(call, shop, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 0)
    assert call("index", shop)["documents"] == {"count": 2, "findings": None, "notices": []}


def test_the_first_index_outlives_a_failure_in_documents(call, shop, monkeypatch):
    monkeypatch.setattr(reports, "documents_in", lambda _: 1 / 0)
    answer = call("index", shop)
    assert (answer["documents"], answer["counts"]["symbols"]) == (None, 3)
