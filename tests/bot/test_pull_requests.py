"""What the bot says on a pull request, and when."""

import re
import shlex
import time

import pytest
from anchorline.core.errors import Forbidden, InvalidInput, NotFound
from forge_stand_ins import GitHub, GitLab
from harness import until
from note_harness import SEND_FOR, STAMPS, mail, refund, send

on_both = pytest.mark.parametrize("forge", [GitHub, GitLab], indirect=True)
MORE_RETRIES = mail(send(retries=5), refund())


def where_commands_point(body):
    words = shlex.split(re.search(r"^ anchorline note .*", body, re.M)[0])
    return {"id": words[3], "at": words[words.index("--at") + 1]}


@on_both
def test_one_comment_follows_the_pull_request(shop, forge):
    other = shop.add("Refunds need the payment's date", "refund", author="Author")
    pull = shop.push(mail(send(), refund("pay_back")))
    assert pull.comments == []

    shop.push(mail(send(retries=5), refund("pay_back")))
    note, author, head = shop.note, shop("note_show", id=shop.note)["author"], pull.head
    expected = f"""\
<!-- anchorline:notes -->
### This change makes 1 note stale

#### Note `{note}` by `{author}`

 ```text
 `send` tries 3 times
 ```

On [`mail.py:send`]({forge.files}/{head}/mail.py#L6): **its body changed, and contradicts the note**.

- ⚠ `the note says 3; the code now says 5`
- Commit `{head[:8]} Change`

 ```diff
 @@ -8,2 +8,2 @@
      mail.stamp('outgoing')
 -    return queue.put(mail, retries=3)
 +    return queue.put(mail, retries=5)
 ```

To settle it, [review it](https://notes.example/notes/{note}?repo=shop&branch=feature) or run one of:

 ```sh
 anchorline note edit {note} 'NEW TEXT' --repo shop --at {head[:12]}
 anchorline note retire {note} --repo shop --at {head[:12]}
 anchorline note confirm {note} --override --repo shop --at {head[:12]}
 ```

<details><summary>1 note followed a rename or a move, with nothing to review</summary>

- Note `{other}`: `mail.py:refund` → [`mail.py:pay_back`]({forge.files}/{head}/mail.py#L12)

</details>"""
    assert shop.body() == expected
    shop.run("pull_request", 1)

    shop.push(mail(send(), refund()))
    assert "makes no note stale now" in shop.body() and shop.note not in shop.body()
    assert len(forge.writes()) == 2
    said = [(one["state"], one["description"].removeprefix("This change makes ")) for one in forge.statuses]
    assert said == [("success", "no note stale"), ("success", "1 note stale"), ("success", "no note stale")]


@pytest.mark.parametrize(
    ("operation", "fields"),
    [
        ("note_review", {"action": "confirm", "override": True, "branch": "feature"}),
        ("note_review", {"action": "edit", "text": "`send` tries 5 times", "branch": "feature"}),
        ("note_review", {"action": "retire"}),
    ],
)
def test_settling_a_note_updates_the_comment_without_a_push(shop, forge, operation, fields):
    shop.push({"other.py": "x = 1\n"}, 2, branch="unrelated")
    shop.push(MORE_RETRIES)
    forge.requests.clear()
    shop(operation, id=shop.note, **fields)
    assert "makes no note stale now" in shop.body()
    assert not any(request.path.endswith("/pulls/2") for request in forge.requests)


def test_a_note_that_is_erased_or_expires_leaves_the_comment(shop):
    other = shop.add("Refunds end after 14 days", "refund")
    shop.push(mail(send(retries=5), refund(days=30)))
    shop("note_erase", ids=[other])
    assert other not in shop.body() and shop.note in shop.body()
    with shop.home.database.write() as connection:
        connection.execute("UPDATE notes SET expires_at = ?", (time.time() + 1,))
    until(lambda: shop.run("pull_requests") or shop.note not in shop.body())


def test_a_note_written_later_is_reported_and_one_that_was_stale_already_is_not(shop):
    shop.land(MORE_RETRIES)
    pull = shop.push(mail(send(retries=6), refund(days=30)))
    assert pull.comments == []
    later = shop.add("Two weeks to ask for a refund", "refund")
    assert later in shop.body() and shop.note not in shop.body()


def test_only_the_change_since_the_merge_base_counts(shop):
    pull = shop.push({"other.py": "x = 1\n"})
    shop.land(MORE_RETRIES)
    shop.push({"other.py": "x = 2\n"})
    assert pull.comments == []


def test_the_comment_ends_when_the_target_takes_in_the_cause_and_stays_when_it_is_merged(shop):
    first = shop.push(MORE_RETRIES)
    said = shop.body()
    shop.push({"other.py": "x = 1\n"}, 2, branch="stacked", base="feature").base = "main"
    shop.run("pull_requests")
    assert shop.note in shop.body(2)

    shop.repo.git("merge", "--quiet", "--no-ff", "--no-edit", first.head)
    shop.run("fetch")
    assert shop.note not in shop.body(2)
    assert shop.body() == said


def test_deleted_code_links_to_where_it_was(shop, forge):
    shop.push(mail(refund()))
    assert f"({forge.files}/{shop.repo.head}/mail.py#L6): **it was deleted**" in shop.body()
    shop("note_move", to="refund", **where_commands_point(shop.body()))
    assert "makes no note stale now" in shop.body()
    assert shop("note_show", id=shop.note)["state"] == "fresh"


def test_a_note_written_on_the_branch_is_checked_by_later_pushes(shop):
    shop.push({"pay.py": refund("repay", 7)})
    shop.run("fetch")
    note = shop.add("A week to ask", "repay", branch="feature")
    shop.push({"pay.py": refund("repay", 9)})
    assert note in shop.body()


@on_both
def test_a_fork_is_checked_and_settled_by_its_commit(shop, forge):
    pull = shop.push(MORE_RETRIES, branch="main", fork=True)
    shop.push({"other.py": "x = 1\n"}, 2, branch="main", fork=True)
    assert f"?repo=shop&at={pull.head})" in shop.body()
    assert forge.statuses[0]["sha"] == pull.head
    shop("note_review", action="confirm", override=True, **where_commands_point(shop.body()))
    assert "makes no note stale now" in shop.body()
    assert shop("note_show", id=shop.note)["state"] == "fresh"
    shop.land(MORE_RETRIES)
    assert shop("note_show", id=shop.note)["state"] == "fresh"


@pytest.mark.parametrize("settings", ['exclude = ["*"]\n', "[bot]\nnamespaces = ['private']\nstatus = 'off'\n"])
def test_a_pull_request_runs_nothing_and_sets_nothing(shop, forge, tmp_path, settings):
    hidden = shop.add("Private words", "send", namespace="private")
    shop("bot_configure", status="blocking")
    script = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    files = {".anchorline.toml": settings, ".gitattributes": "* -diff\n", "setup.py": script, "conftest.py": script}
    shop.push(MORE_RETRIES | files, fork=True)
    assert shop.note in shop.body() and "retries=5" in shop.body() and hidden not in shop.body()
    assert forge.statuses[-1]["state"] == "failure"
    assert not (tmp_path / "ran").exists()


def test_only_open_namespaces_are_posted_or_counted(shop, forge):
    secret = shop.add("The key is under the mat", "send", namespace="ops")
    renamed = shop.add("So is the spare", "refund", namespace="ops")
    shop.push(mail(send(retries=5), refund("pay_back")))
    sent = b"".join(request.body for request in forge.requests).decode()
    assert secret not in sent and renamed not in sent and "2 notes" not in sent and "rename" not in sent

    shop("bot_configure", open=["ops"])
    assert "under the mat" in shop.body() and renamed in shop.body()
    shop("bot_configure", close=["ops", "shop"])
    assert secret not in shop.body() and shop.note not in shop.body()

    forge.requests.clear()
    shop.push(MORE_RETRIES)
    shop.run("pull_requests")
    assert forge.requests == []


@on_both
def test_the_status_blocks_only_when_told_to(shop, forge):
    pull = shop.push(MORE_RETRIES)
    shop("bot_configure", status="blocking")
    shop("bot_configure", status="off")
    shop.push(mail(send(retries=6), refund()))
    assert [one["state"] for one in forge.statuses] == ["success", forge.failure, "success"]
    assert {one.get("context") or one["name"] for one in forge.statuses} == {"anchorline/notes"}
    assert forge.statuses[0].get("pipeline_id") == (55 if forge.name == "gitlab" else None)
    assert pull.head[:12] in shop.body()


def test_who_may_change_what(shop, make_caller):
    keeper = make_caller(role="maintainer", write=["team"], read=["ops"], repos=["shop"])
    assert shop("bot_configure", by=keeper, open=["team"])["bot"]["namespaces"] == ["team"]
    for error, by, fields in [
        (Forbidden, make_caller(write=["ops"], repos=["shop"]), {"open": ["ops"]}),
        (Forbidden, keeper, {"open": ["ops"]}),
        (Forbidden, keeper, {"webhook": shop.forge.url}),
        (NotFound, keeper, {"close": ["shop"]}),
        (NotFound, None, {"close": ["shpo"]}),
        (InvalidInput, None, {"open": ["*"]}),
        (InvalidInput, None, {"webhook": "not a URL"}),
    ]:
        with pytest.raises(error):
            shop("bot_configure", by=by, **fields)
    assert shop("bot_show")["namespaces"] == ["shop", "team"]


def test_an_unrelated_change_starts_no_comment_and_blocks_no_merge(shop, forge):
    shop("note_edit", id=shop.note, text=STAMPS)
    other = shop.add("Refunds are possible for 14 days", "refund")
    shop("bot_configure", status="blocking")
    assert shop.push(mail(SEND_FOR["unrelated"], refund())).comments == []
    status, folded = forge.statuses[-1], "1 note has only unrelated changes"
    assert (status["state"], status["description"]) == ("success", f"This change makes no note stale; {folded}")

    shop.push(mail(SEND_FOR["unrelated"], refund(days=30)))
    assert other in shop.body() and shop.note not in shop.body() and f"\n{folded} (`only logging`)." in shop.body()
    assert forge.statuses[-1]["state"] == "failure"
    shop("note_confirm", ids=[shop.note], branch="feature")
    assert folded not in shop.body()
