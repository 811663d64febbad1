"""Flags on the default branch: their owners, and the outgoing webhook."""

import pytest
from anchorline.memory.access import accounts
from anchorline.memory.access.caller import OWNER, Role
from anchorline.memory.repositories.watches import Forge
from anchorline.service.staleness.codeowners import CodeOwners
from forge_stand_ins import Server
from harness import until
from note_harness import SEND_FOR, STAMPS, mail, refund, send
from standardwebhooks import Webhook

GITHUB = """\
# A comment
*            @everyone
*.js         @scripts  # Not @this
/build/logs/ @logs
docs/*       docs@example.com
apps/        @apps
**/tmp       @tmp
/apps/free
my\\ file.txt @spaces
/pages/[id].tsx @pages
"""
GITLAB = """\
* @everyone
[Docs][2] @writers
internal/README.md
*.rst @sphinx
!/old/*.rst
^[Ruby]
*.rb @ruby @@maintainer
[docs]
/guide.rst @guide
"""
GITEA = """\
.*\\\\.go @gophers # Not @this
!src/.* @outside
(unclosed @nobody
dir/with\\#hash @hash
"""


@pytest.mark.parametrize(
    ("forge", "text", "expected"),
    [
        (
            Forge.GITHUB,
            GITHUB,
            {
                "a.py": "@everyone",
                "src/a.js": "@scripts",
                "build/logs/x/a.js": "@logs",
                "src/build/logs/a": "@everyone",
                "docs/a.md": "docs@example.com",
                "docs/deep/a.md": "@everyone",
                "src/apps/a": "@apps",
                "src/tmp/a": "@tmp",
                "apps/free/a": "",
                "my file.txt": "@spaces",
                "pages/[id].tsx": "@pages",
            },
        ),
        (
            Forge.GITLAB,
            GITLAB,
            {
                "docs/internal/README.md": "@everyone @writers",
                "a.rst": "@everyone @sphinx",
                "old/a.rst": "@everyone",
                "guide.rst": "@everyone @guide",
                "lib/a.rb": "@everyone @ruby @@maintainer",
            },
        ),
        (
            Forge.GITEA,
            GITEA,
            {"src/a.go": "@gophers", "a.go": "@gophers @outside", "src/ago": "", "dir/with#hash": "@outside @hash"},
        ),
    ],
    ids=["github", "gitlab", "gitea"],
)
def test_codeowners_dialects(forge, text, expected):
    rules = CodeOwners(text, forge)
    assert {path: " ".join(rules.of(path)) for path in expected} == expected


def test_a_flag_belongs_to_its_author_and_else_to_the_code_owners(shop, make_caller):
    database = shop.home.database
    user, leaver = (accounts.add_user(database, name, Role.MEMBER) for name in ("user", "leaver"))
    for maker in (OWNER, accounts.caller_of(database, user.id)):
        accounts.add_token(database, "agent", Role.MEMBER, maker, 0)
    authors = ("Git Name", "user", "user/agent", "agent", "leaver")
    notes = {author: shop.add(f"Known to {author}", "refund", author=author) for author in authors}
    accounts.end(database, leaver.id)

    def owners(**fields):
        flags = {flag["id"]: flag for flag in shop("flag_list", **fields)["flags"]}
        return [(*flags[note]["owners"], flags[note]["owner_source"]) for note in notes.values() if note in flags]

    shop.land(mail(send(), refund(days=30)))
    assert owners() == [("Git Name", "author"), ("user", "author"), ("user", "author"), ("nobody",), ("nobody",)]
    shop.land({".github/CODEOWNERS": "\ufeffmail.py @team/mail\r\n", "CODEOWNERS": "* @second\n"})
    shop.push({".github/CODEOWNERS": "* @proposer\n"})
    assert owners(owner="Team/Mail") == [("@team/mail", "codeowners")] * 2
    assert owners(by=make_caller(read=["other"], repos=["shop"])) == []


@pytest.fixture
def receiver():
    server = Server()
    yield server
    server.close()


def test_each_flag_is_sent_once_and_signed(shop, receiver):
    verifier = Webhook(shop("bot_configure", webhook=f"{receiver.url}/hook")["secret"])
    shop.add("Not for the webhook", "send", namespace="ops")
    shop.push(mail(send(retries=5), refund()))
    shop.run("fetch")
    assert receiver.requests == []

    shop.land(mail(send(retries=5), refund()))
    (request,) = receiver.requests
    message = verifier.verify(request.body, dict(request.headers))
    data = message["data"]
    assert (message["type"], data["id"], data["commit"]) == ("note.flagged", shop.note, shop.repo.head)
    assert data["owners"] == [data["author"]] and "retries=5" in data["diff"]
    assert data["review_url"] == f"https://notes.example/notes/{shop.note}?repo=shop&branch=main"

    shop.land(mail(send(retries=6), refund()))
    shop("note_confirm", ids=[shop.note], override=True)
    assert len(receiver.requests) == 1
    shop.land(mail(refund()))
    assert [one.json["data"]["state"] for one in receiver.requests] == ["changed", "gone"]


def test_a_refused_message_is_tried_again_under_the_same_id(shop, receiver):
    receiver.interfere = lambda request: len(receiver.requests) == 1 and (307, None, {"Location": "/elsewhere"})
    shop("bot_configure", webhook=f"{receiver.url}/hook")
    shop.land(mail(refund()))
    until(lambda: not shop.problems())
    assert [one.path for one in receiver.requests] == ["/hook", "/hook"]
    assert len({one.headers["webhook-id"] for one in receiver.requests}) == 1


def test_an_unrelated_change_is_only_counted_until_it_is_raised(shop, receiver):
    shop("note_edit", id=shop.note, text=STAMPS)
    other = shop.add("Refunds are possible for 14 days", "refund")
    shop("bot_configure", webhook=f"{receiver.url}/hook")
    shop.land(mail(SEND_FOR["unrelated"], refund(days=30)))
    listed = shop("flag_list")
    assert [[flag["id"] for flag in listed[name]] for name in ("flags", "unrelated")] == [[other], [shop.note]]

    shop.land(mail(SEND_FOR["affected"], refund(days=30)))
    sent = [request.json["data"] for request in receiver.requests]
    expected = [(other, "contradicted", 1), (shop.note, "affected", 0)]
    assert [(data["id"], data["concern"], data["unrelated_notes"]) for data in sent] == expected
    assert "is_urgent" in sent[1]["excerpt"]

    for concern in ("contradicted", "affected", "contradicted"):
        shop.land(mail(SEND_FOR[concern], refund(days=30)))
    (again,) = (request.json["data"] for request in receiver.requests[2:])
    assert (again["id"], again["concern"]) == (shop.note, "contradicted")
