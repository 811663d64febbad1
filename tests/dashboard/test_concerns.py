"""The inbox by concern: what it shows first, confirming many, and the override."""

import pytest
from playwright.sync_api import expect

CHARGE = """\
from conf import ATTEMPTS


def charge(gateway):
    for attempt in range(ATTEMPTS):
        gateway.send(attempt)
"""
FUNCTION = "def {}(mail{}):\n    mail.stamp()\n    return queue.put(mail)\n"


def report(call):
    steps = "".join(f"    page.{call}(rows[{number}])\n" for number in range(12))
    return f"def report(page, rows):\n{steps}    return page\n"


@pytest.fixture
def shop(site, make_repo):
    """A note that a constant contradicts, an affected one with a long diff, and unrelated ones from two commits."""
    names = ("post", "relay", "forward")
    files = {"conf.py": "ATTEMPTS = 3\n", "pay.py": CHARGE, "report.py": report("write")}
    repo = make_repo("shop", files | {f"{name}.py": FUNCTION.format(name, "") for name in names})
    repo.note = site.call("note_add", checkout=repo, text="`charge` gives up after 3 attempts")["id"]
    site.call("note_add", checkout=repo, text="`report` writes each row to the page")
    for name in names:
        site.call("note_add", checkout=repo, text=f"`{name}` returns the queue's receipt")
    repo.commit({"conf.py": "ATTEMPTS = 8\n", "report.py": report("append")}, "Retry for longer")
    repo.commit({f"{name}.py": FUNCTION.format(name, ": Mail") for name in names[:2]}, "Annotate two")
    repo.commit({"forward.py": FUNCTION.format("forward", ": Mail")}, "Annotate the last")
    site.call("index", checkout=repo)
    return repo


def click(page, label, said):
    page.once("dialog", lambda question: question.accept())
    with page.expect_event("load"):
        page.get_by_role("button", name=label).click()
    expect(page.get_by_role("status")).to_contain_text(said)


def test_the_reason_and_the_excerpt_come_first_and_unrelated_notes_go_at_once(page, site, shop, serious_findings):
    queue = page.get_by_role("region", name="The queue").locator(".badge")
    page.goto("/")
    expect(queue).to_have_text(["contradicted", "affected", "unrelated", "unrelated", "unrelated"])
    expect(page.locator(".anchor .file:visible")).to_have_text("conf.py")
    expect(page.locator(".line.added:visible")).to_contain_text("ATTEMPTS = 8")
    expect(page.locator(".commit")).to_contain_text("Retry for longer")
    page.goto("/?n=1")
    assert 0 < page.locator(".line.added:visible").count() < 12
    page.get_by_text("The whole diff").click()
    expect(page.locator("details .line.added:visible")).to_have_count(12)
    page.goto("/?n=2")
    expect(page.locator(".finding")).to_contain_text("Only annotations")
    assert not serious_findings()
    click(page, "Confirm its unrelated notes", "Confirmed")
    expect(queue).to_have_text(["contradicted", "affected", "unrelated", "unrelated"])
    click(page, "Confirm all unrelated", "Notes confirmed: 2.")
    expect(queue).to_have_text(["contradicted", "affected"])


def test_an_edit_that_mends_nothing_says_so_and_an_override_is_in_the_story(page, site, shop):
    page.goto(f"/notes/{shop.note}")
    page.keyboard.press("e")
    page.get_by_role("textbox", name="Text").fill("`charge` stops after 3 attempts")
    with page.expect_event("load"):
        page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_contain_text("choose “Confirm anyway”")
    click(page, "Confirm anyway", "overriding")
    expect(page.locator(".anchor .badge")).to_have_text("fresh")
    expect(page.locator(".story li").first).to_contain_text("Overridden")
