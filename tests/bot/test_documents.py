"""What the bot says of documents, and its suggestions."""

import random
import re

import pytest
from anchorline.anchors.documents.model import Drift, DriftKind
from anchorline.core import limits
from anchorline.core.errors import Unavailable
from anchorline.indexer.git.objects import GitObjects
from anchorline.service.documents.reports import caused_since
from anchorline.service.staleness.ancestry import hop_between
from anchorline.worker.bot import report
from anchorline.worker.bot.suggestions import _Diff
from forge_stand_ins import STRANGER, GitHub, GitLab, Pull
from harness import until
from note_harness import mail, refund, send

on_both = pytest.mark.parametrize("forge", [GitHub, GitLab], indirect=True)
BOTH = "Ask @all to call `send()` and `refund()`."
FAR = "Money goes back through `refund()`."
GAP = "\n\nMore words." * 5 + "\n\n"
README = f"# Shop\n\n{BOTH}{GAP}{FAR}\n"
RENAMED = mail(send("send_mail"), refund("pay_back"))


def suggested(pull):
    """The path, line and text of each suggestion."""
    found = ((thread, re.search(r"^```suggestion\S*\n(.*)\n```\Z", thread["body"], re.M)) for thread in pull.threads)
    return [(thread["path"], thread["line"], block[1]) for thread, block in found if block]


def test_documents_are_reported_with_no_notes_and_only_when_asked(shop, forge):
    shop.land({"README.md": README})
    shop("bot_configure", close=["shop"])
    pull = shop.push(mail(send("send_mail")))
    assert not pull.comments and not forge.statuses

    shop("bot_configure", documents=True)
    lines, since = f"{forge.files}/{pull.head}/README.md?plain=1", f"since commit `{pull.head[:8]} Change`"
    body = shop.body()
    assert body.startswith("<!-- anchorline:notes -->\n### This change makes 2 lines of documents wrong\n")
    assert f"In [`README.md:3`]({lines}#L3):\n\n- **Gone**: `refund`" in body
    assert f"- **Renamed**: `send` is now `send_mail`, {since}\n" in body
    assert f" ```diff\n -{BOTH}\n +{BOTH.replace('send', 'send_mail')}\n ```" in body
    assert (
        f" ```text\n {FAR}\n ```\n\nTo apply the renames, run `anchorline drift --fix`" in body
        and shop.note not in body
    )

    shop("bot_configure", status="blocking")
    shop.push({"README.md": "# Shop\n\nCall `send_mail()`.\n"})
    assert "It makes no line of a document wrong." in shop.body() and "README" not in shop.body()
    shop("bot_configure", documents=False)
    assert "document" not in shop.body()
    assert [status["state"] for status in forge.statuses] == ["success", "failure", "success"]


def test_advice_and_older_faults_start_no_comment_and_block_nothing(shop, forge, monkeypatch):
    advice = Drift(path="README.md", line=1, column=1, names="send", kind=DriftKind.AFFECTED)
    monkeypatch.setattr(report, "caused_since", lambda *arguments: [*caused_since(*arguments), advice])
    shop.repo.commit({"README.md": f"`send()` stamps the mail.\n\n{FAR}\n"})
    shop.land(mail(send()))
    shop("bot_configure", status="blocking")
    assert not shop.push({"README.md": f"`send()` stamps mail.\n\n\n{FAR}\n"}).comments
    assert forge.statuses[-1]["state"] == "success"
    shop.push(mail(send(retries=5)))
    assert "<summary>1 line of a document may need a look" in shop.body() and "refund" not in shop.body()
    assert forge.statuses[-1]["description"] == "This change makes 1 note stale"


@on_both
def test_a_rename_is_suggested_once_where_the_forge_can_take_it(shop, forge):
    example = "```python\nfrom mail import refund\nrefund()\n```\n"
    shop.land({"README.md": README, "AGENTS.md": f"{FAR}\n", "dos.md": f"{FAR}\r\n", "use.md": example})
    edited = README.replace("# Shop", "# The shop\n\nWelcome.")
    longer = {"dos.md": f"{FAR}\r\n\r\nMore.\r\n", "use.md": f"{example}More.\n"}
    pull = shop.propose(RENAMED | {"README.md": edited} | longer)

    def lose_reply(request):
        if b"anchorline:fix" in request.body:
            forge.interfere = lambda request: None
            forge.answer(request)
            return 429, {}, {"Retry-After": "1"}
        return None

    forge.interfere = lose_reply
    shop.run("pull_request", 1)
    until(lambda: not shop.problems())
    expected = [("README.md", 5, "Ask @all to call `send_mail()` and `pay_back()`.")]
    expected += [("README.md", 17, "Money goes back through `pay_back()`.")] if forge.name == "gitlab" else []
    assert suggested(pull) == expected and len(forge.statuses) == 1
    assert all(place in shop.body() for place in ("AGENTS.md:1", "dos.md:1", "use.md:2"))

    # A push that moves the lines adds none. A stranger's copy counts for nothing.
    first = pull.threads[0]
    copy = forge.thread(1, STRANGER, first["body"], path="README.md", line=1)
    before = list(pull.threads)
    shop.push({"README.md": f"Hello.\n\n{edited}"})
    assert pull.threads == before

    # Another new name replaces the suggestion, and one that was answered is kept.
    shop.push(mail(send("post_mail"), refund("pay_back")))
    assert first not in pull.threads and copy in pull.threads
    assert suggested(pull)[-1] == ("README.md", 7, "Ask @all to call `post_mail()` and `pay_back()`.")
    answered = pull.threads[-1]
    reply = forge.thread(1, STRANGER, "Thanks", in_reply_to_id=answered["id"])
    shop.push(mail(send(), refund()))
    assert pull.threads == [copy, answered, reply]


def test_suggestions_are_limited_and_a_refused_one_fails_nothing(shop, forge):
    items = "- Call `refund()` with password=Zx81kLm02Qpw7.\n" + f"- {FAR}\n" * (limits.SUGGESTIONS + 1)
    shop.land({"README.md": items})
    forge.interfere = lambda request: (422, {}, {}) if b"anchorline:fix" in request.body else None
    pull = shop.push(RENAMED | {"README.md": items.replace("- ", "* ")})
    assert not pull.threads and "pay_back" in shop.body() and "Zx81" not in shop.body()
    forge.interfere = lambda request: None
    for _ in range(2):
        shop.run("pull_request", 1)
        assert [line for _, line, _ in suggested(pull)] == list(range(2, limits.SUGGESTIONS + 2))


def test_the_notes_are_posted_when_the_documents_cannot_be_checked(shop, forge, monkeypatch):
    def fail(*arguments):
        raise Unavailable("The parser died.")

    monkeypatch.setattr(report, "caused_since", fail)
    shop.propose(mail(send(retries=5), refund()))
    shop.run("pull_request", 1)
    assert shop.note in shop.body() and "documents could not be checked" in shop.body()
    assert forge.statuses[-1]["description"].endswith("1 note stale; documents could not be checked")
    assert shop.problems() == ["The parser died."]
    monkeypatch.undo()
    shop.run("pull_request", 1)
    until(lambda: "could not be checked" not in shop.body())


def test_lines_are_placed_as_in_a_diff_with_the_whole_file(forge, repo):
    chance, old, new = random.Random(0), {}, {}
    for number in range(12):
        lines = [f"line {number} {index}\n" for index in range(40)]
        edits = [chance.choice([[], ["new\n"], ["new\n", line]]) if chance.random() < 0.1 else [line] for line in lines]
        old[f"{number}.md"] = "".join(lines)
        new[f"{number}.md"] = "".join(line for edit in edits for line in edit) + "end"
    base = repo.commit(old)
    pull, objects = Pull(1, "feature", repo.commit(new), base), GitObjects(repo.path)
    for change in hop_between(objects, base, pull.head).changes:
        diff = _Diff(objects, change)
        shown, every = (forge.diff_rows(pull, change.new_path, context)[1] for context in (3, 99))
        assert {line: diff.old_line(line) for line in every} == every
        assert set(filter(diff.shows, every)) == set(shown)
