"""The pages of code in a browser: folders, references, overloads, search and the call graph. Also Firefox."""

import threading

import pytest
from anchorline.core import limits
from anchorline.service.search.reading import Reader
from firefox_harness import CONTROL, ENTER, running_firefox
from harness import Repo
from playwright.sync_api import expect

pytestmark = pytest.mark.usefixtures("shared_site")

LONG = "refund_" + "every_single_" * 12
PAY = """\
class Gateway:
    def send(self):
        return {}


class Card(Gateway):
    def send(self):
        return 0


def charge():
    return Gateway().send()


def checkout():
    return charge()


def {long}():
    return charge()


def guess(anything):
    return anything.send()


HANDLERS = [charge]
"""
RETRY = "def charge(gateway):\n    for attempt in range(3):\n        gateway.{}(attempt)\n"
NOTE_TEXT = "//dialog[@open]//textarea[@name='text']"
INT, TEXT, NONE = "  void pay(int cents) {}\n", "  void pay(String card) {}\n", "  void pay() {}\n"


def java(*methods):
    return {"Till.java": f"class Till {{\n{''.join(methods)}}}\n"}


@pytest.fixture(scope="module")
def shop(shared_site, tmp_path_factory):
    repo = Repo.create(tmp_path_factory.mktemp("code") / "shop")
    files = {
        "src/pay.py": PAY.format(1, long=LONG),
        "tests/test_pay.py": "from src.pay import Gateway\n\ndef test_send():\n    Gateway().send()\n",
        "docs/guide.md": "# Guide\n\nRead on.\n\n## Refunds\n\n* They take a day.\n",
        "docs/logo.png": b"\x89PNG\0\0",
    }
    repo.first = repo.commit(files | java(INT, TEXT))
    for on in ("Gateway.send", "checkout", "docs/guide.md#refunds"):
        shared_site.call("note_add", checkout=repo, text=f"Mind {on[-4:]}.", on=[on])
    repo.commit({"src/pay.py": PAY.format(2, long=LONG), "src/new.py": "NEW = 1\n"})
    for branch, methods in {"swapped": (TEXT, NONE, INT), "fewer": (TEXT,), "main": ()}.items():
        repo.git("checkout", "-B", branch, "main")
        if methods:
            repo.commit(java(*methods))
        shared_site.call("index", checkout=repo)
    return repo


def choose_branch(page, branch):
    with page.expect_event("load"):
        page.get_by_label("Branch").select_option(branch)


def test_folders_and_files_are_browsed_at_any_commit(page, shop, serious_findings):
    rows, crumbs = page.get_by_role("list", name="Files").get_by_role("listitem"), page.get_by_label("Path")
    page.goto("/code?repo=shop")
    expect(rows).to_have_text(
        ["docs/ 1 note 2 files", "src/ 1 stale 2 notes 2 files", "tests/ 1 file", "Till.java java"]
    )
    page.get_by_role("link", name="src/", exact=True).click()
    expect(page.locator(".heading")).to_contain_text(f"Folder on main at commit {shop.head[:8]}")
    assert not serious_findings()
    page.get_by_role("button", name="Go to a commit").click()
    page.get_by_label("Commit or tag").fill("main~1")
    page.keyboard.press("Enter")
    expect(page.locator(".heading")).to_contain_text(f"Folder at commit {shop.first[:8]}")
    expect(rows).to_have_text(["pay.py 2 notes python"])
    crumbs.get_by_role("link", name="shop").click()
    page.get_by_role("link", name="docs/").click()
    page.get_by_role("link", name="logo.png").click()
    expect(page.locator(".empty")).to_contain_text("It is not text.")
    crumbs.get_by_role("link", name="docs").click()
    page.get_by_role("link", name="guide.md").click()
    expect(page.get_by_label("Views").get_by_role("link")).to_have_text(["Source", "History"])
    expect(page.locator(".margin:has(.brief) + .code .line").first).to_contain_text("## Refunds")
    choose_branch(page, "main")
    expect(page.locator(".heading")).to_contain_text(f"File on main at commit {shop.head[:8]}")


def test_references_and_implementations_are_listed(page, shop):
    tabs = page.get_by_label("Views")
    page.goto("/code/symbol?repo=shop&path=src/pay.py&name=charge")
    expect(tabs).not_to_contain_text("Implementations")
    tabs.get_by_role("link", name="References").click()
    page.get_by_role("row").filter(has_text="references").get_by_role("link", name="src/pay.py:27").click()
    expect(page.locator(".line.chosen")).to_contain_text("HANDLERS = [charge]")
    page.goto("/code/symbol?repo=shop&path=src/pay.py&name=Gateway.send")
    tabs.get_by_role("link", name="Implementations").click()
    expect(page.get_by_role("row").last).to_have_text("Card.send src/pay.py:7 overrides Gateway.send")


def test_another_branch_shows_the_same_overload_or_says_that_it_lacks_it(page, shop, refusals):
    page.goto("/code/symbol?repo=shop&path=Till.java&name=Till.pay&line=2")
    choose_branch(page, "swapped")
    expect(page.locator(".source .line")).to_have_text(["4 void pay(int cents) {}"])
    refusals.append(404)
    choose_branch(page, "fewer")
    expect(page.locator(".empty")).to_contain_text("This commit has no void pay(int cents).")
    expect(page.locator(".empty").get_by_role("link")).to_have_text(["void pay(String card)"])
    choose_branch(page, "main")
    expect(page.locator(".source .line")).to_have_text(["2 void pay(int cents) {}"])


def test_a_search_says_that_files_are_still_being_read_and_fills_in(page, get, call, make_repo, monkeypatch):
    may_read, read_some = threading.Event(), Reader.read_some
    monkeypatch.setattr(Reader, "read_some", lambda *arguments: may_read.wait(60) and read_some(*arguments))
    monkeypatch.setattr(limits, "SEARCH_READING_SECONDS", 0)
    call("index", make_repo("guide", {"guide.md": "Refunds take a day.\n"}))
    # This process renders the page, so that its reading can be held up.
    address = "/code?q=refunds"
    page.route(
        lambda url: url.endswith(address), lambda route: route.fulfill(body=get(address)[1], content_type="text/html")
    )
    page.goto(address)
    expect(page.locator("#found")).to_have_text(
        "Still reading the files: 0 of 1 so far. The results fill in by themselves."
    )
    may_read.set()
    expect(page.locator("#found")).to_contain_text("Refunds take a day.")
    assert "Nothing matches" in get("/code?q=zebra")[1]


def test_punctuation_is_searched_for_as_it_is(page, shop):
    page.goto("/code?repo=shop")
    page.get_by_role("searchbox").fill("*")
    page.keyboard.press("Enter")
    page.get_by_role("row").filter(has_text="They take a day").get_by_role("link").click()
    expect(page.locator(".line.chosen")).to_contain_text("* They take a day.")


def test_a_long_name_leaves_line_and_certainty_in_view(page, shop):
    page.goto("/code/symbol?repo=shop&path=src/pay.py&name=charge&tab=callers")
    parts = page.get_by_role("row").filter(has_text=LONG).locator("a, .badge")
    expect(parts).to_have_text([LONG, "src/pay.py:20", "resolved"])
    for part in parts.all():
        expect(part).to_be_in_viewport(ratio=1)


def test_the_call_graph_opens_without_tests_and_guesses_and_says_so(page, shop):
    def drawn():
        return set(page.locator(".node text:not(.detail)").all_text_contents())

    def show(what):
        with page.expect_event("load"):
            page.get_by_label(f"Show {what}").click()

    page.goto("/code/symbol?repo=shop&path=src/pay.py&name=Gateway.send&tab=graph")
    assert drawn() == {"charge", "Gateway.send"}
    expect(page.locator(".left-out")).to_have_text("Left out: 1 call from tests, 1 guess.")
    show("tests")
    assert drawn() == {"charge", "Gateway.send", "test_send"}
    show("guesses")
    assert drawn() == {"charge", "Gateway.send", "test_send", "guess"}
    expect(page.locator(".left-out")).to_have_count(0)


def test_a_viewer_can_link_to_lines_and_is_offered_no_note(page, site, shop):
    password = "a long enough password"
    code = site.call("user_invite", name="reader", role="viewer", repos=["shop"], read=["shop"])["code"]
    site.call("join", code=code, password=password)
    page.context.clear_cookies()
    page.goto("/code/symbol?repo=shop&path=src/pay.py")
    page.get_by_label("Name").fill("reader")
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")
    expect(page.locator(".brief")).to_have_count(2)
    page.wait_for_load_state()
    page.locator("#L2 .number").click()
    expect(page).to_have_url(f"{site.url}/code/symbol?repo=shop&path=src/pay.py#L2")
    expect(page.get_by_text("a note")).to_have_count(0)


@pytest.fixture
def firefox(tmp_path):
    with running_firefox(tmp_path / "firefox") as firefox:
        yield firefox


def test_the_main_jobs_work_in_firefox(firefox, site, make_repo):
    def press(*keys, said):
        firefox.press(*keys)
        firefox.find(f"//*[@role='status'][contains(., '{said}')]")
        (note,) = site.call("note_list", repo="till")["notes"]
        return note["text"], note["state"], note["anchors"][0]["on"]

    till = make_repo("till", {"src/pay.py": RETRY.format("send")})
    site.call("index", checkout=till)
    firefox.open(site.sign_in)
    firefox.find("//nav[@aria-label='Sections']")
    firefox.open(f"{site.url}/code?repo=till")
    for link in ("src/", "pay.py"):
        firefox.click(f"//a[normalize-space()='{link}']")
    firefox.drag("//*[@id='L2']//span[.='in']", "//*[@id='L3']/code")
    firefox.click("//button[.='Add a note on lines 2–3']")
    firefox.fill(NOTE_TEXT, "There is no pause.")
    assert press(CONTROL, ENTER, said="Saved") == ("There is no pause.", "fresh", "src/pay.py:2-3")

    till.commit({"src/pay.py": RETRY.format("post")})
    site.call("index", checkout=till)
    firefox.open(f"{site.url}/?repo=till")
    assert press("c", said="Confirmed")[1] == "fresh"
    assert press("u", said="Undone")[1] == "changed"
    firefox.press("e")
    firefox.fill(NOTE_TEXT, "It never waits.")
    assert press(CONTROL, ENTER, said="Saved") == ("It never waits.", "fresh", "src/pay.py:2-3")
