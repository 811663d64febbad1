import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import httpx
import pytest
from playwright.sync_api import expect

CODE = """\
def charge(gateway):
    for attempt in range({}):
        gateway.send(attempt)


def checkout(gateway):
    return charge(gateway)
"""
NOTE = "`charge` tries 3 times."
PASSWORD = "a long enough password"


@pytest.fixture
def shop(site, make_repo):
    """With one flagged note."""
    repo = make_repo("shop", {"pay.py": CODE.format(3)})
    site.call("index", checkout=repo)
    repo.note = site.call("note_add", checkout=repo, text=NOTE)["id"]
    repo.commit({"pay.py": CODE.format(8)}, "Retry for longer")
    site.call("index", checkout=repo)
    return repo


def press(page, key, said):
    with page.expect_event("load"):
        page.keyboard.press(key)
    expect(page.get_by_role("status")).to_contain_text(said)


def test_a_note_is_reviewed_by_keys_and_each_step_is_undone(page, site, shop, serious_findings, refusals):
    def undo():
        expect(page.get_by_role("heading", name="Nothing to review")).to_be_visible()
        press(page, "u", "Undone")
        note = site.call("note_show", repo="shop", id=shop.note)
        assert (note["state"], note["text"], note["retired"]) == ("changed", NOTE, False)
        expect(page.locator(".line.added mark")).to_have_text("8")

    page.goto("/")
    expect(page.locator(".anchor")).to_contain_text("The note says 3; the code now says 8")
    expect(page.locator(".commit")).to_contain_text("Retry for longer")
    expect(page.get_by_role("button", name="Confirm", exact=True)).to_have_count(0)
    page.on("dialog", lambda question: question.accept())
    press(page, "o", "overriding")
    undo()
    page.keyboard.press("e")
    assert not serious_findings()
    page.get_by_role("textbox", name="Text").fill("`charge` tries 8 times.")
    press(page, "Control+Enter", "Saved")
    undo()
    page.keyboard.press("a")
    page.keyboard.type("checkout")
    press(page, "Enter", "Re-anchored")
    undo()
    press(page, "r", "Retired")
    undo()

    refusals.append(409)
    shop.commit({"pay.py": CODE.format(9)})
    site.call("index", checkout=shop)
    page.keyboard.press("o")
    expect(page.get_by_role("status")).to_contain_text("has changed since you last looked")
    assert site.call("note_show", repo="shop", id=shop.note)["state"] == "changed"


def test_the_bots_link_confirms_on_its_branch_alone(page, site, shop):
    shop.git("checkout", "-b", "longer")
    fork = shop.commit({"pay.py": CODE.format(20)})
    site.call("index", checkout=shop)
    page.on("dialog", lambda question: question.accept())
    for where in (f"at={fork}", "branch=longer"):
        page.goto(f"/notes/{shop.note}?repo=shop&{where}")
        expect(page.locator(".anchor .line.added")).to_contain_text("range(20)")
        press(page, "o", "Confirmed")
        expect(page.locator(".anchor .badge")).to_have_text("fresh")
        assert site.call("note_show", repo="shop", branch="main", id=shop.note)["state"] == "changed"
        press(page, "u", "Undone")


def test_a_search_leads_to_callers_and_to_a_note_on_lines(page, site, shop):
    page.goto("/code")
    page.get_by_role("searchbox").fill("charge")
    page.keyboard.press("Enter")
    page.wait_for_url(re.compile("q=charge"))
    expect(page.locator(".entry")).to_contain_text("charge tries 3 times.")
    page.get_by_role("link", name="charge", exact=True).click()
    expect(page.locator(".margin .brief")).to_contain_text("tries 3 times")
    page.wait_for_load_state()
    page.locator("#L2 .number").click()
    page.locator("#L3 .number").click(modifiers=["Shift"])
    page.get_by_role("button", name="Add a note on lines 2–3").click()
    page.keyboard.type("There is no pause between attempts.")
    press(page, "Control+Enter", "Saved")
    assert site.call("note_list", repo="shop")["notes"][0]["anchors"][0]["on"] == "pay.py:2-3"
    expect(page.locator(".margin .brief")).to_have_count(2)
    page.get_by_role("link", name="Callers").click()
    expect(page.get_by_role("row").last).to_have_text(re.compile(r"checkout\s+pay.py:7\s+resolved"))
    page.get_by_role("link", name="Call graph").click()
    page.locator(".node", has_text="checkout").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("checkout")


@pytest.mark.usefixtures("shared_site")
def test_an_added_repository_shows_its_secret_once_and_gets_indexed(page, site, make_repo):
    repo = make_repo("till", {"pay.py": CODE.format(3)})
    page.goto("/repositories")
    page.get_by_role("button", name="Add a repository").click()
    page.get_by_label("Git URL").fill(f"{repo.path}-missing")
    page.keyboard.press("Enter")
    expect(page.locator(".said.bad")).to_contain_text("till-missing")
    page.get_by_label("Git URL").fill(str(repo.path))
    page.keyboard.press("Enter")
    expect(page.locator("[data-answer='watch.webhook']")).to_have_text(f"{site.url}/v1/webhooks/till")
    secret = page.locator("[data-answer=secret]").inner_text()
    with page.expect_event("load"):
        page.keyboard.press("Escape")
    expect(page.locator(".entry")).to_contain_text("1 branch")
    page.get_by_role("link", name="till").click()
    expect(page.get_by_role("region", name="Branches")).to_contain_text(repo.head[:8])
    assert len(secret) > 20 and secret not in page.content()


def test_an_invited_viewer_reads_and_is_offered_no_write(page, site, shop, refusals):
    page.goto("/team/people")
    page.get_by_role("button", name="Invite someone").click()
    dialog = page.get_by_role("dialog")
    for label, value in {"Name": "reader", "Repositories": "shop", "Namespaces to read": "shop"}.items():
        dialog.get_by_role("textbox", name=re.compile(rf"^{label}\b")).fill(value)
    dialog.get_by_label("Role").select_option("viewer")
    dialog.get_by_role("button", name="Invite").click()
    expect(page.locator("[data-answer=code]")).to_contain_text("/join#code=")
    invitation = page.locator("[data-answer=code]").inner_text()
    with page.expect_event("load"):
        page.keyboard.press("Escape")
    expect(page.get_by_role("region", name="People")).to_contain_text("reader")

    page.context.clear_cookies()
    page.goto(invitation)
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("/")
    page.goto("/team")
    page.get_by_role("button", name="Sign out", exact=True).click()
    page.wait_for_url("/sign-in")
    page.goto(link := f"/notes/{shop.note}?repo=shop&branch=main")
    page.get_by_label("Name").fill("reader")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(site.url + link)
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Lax")

    expect(page.get_by_role("heading", level=1)).to_contain_text(shop.note)
    expect(page.get_by_role("button", name="Retire")).to_have_count(0)
    refusals.append(403)
    assert page.goto("/team/audit").status == 403


def test_a_form_on_another_site_changes_nothing(browser, site, shop, tmp_path):
    body = f"""name='{{"ids": ["{shop.note}"], "reason": "' value='"}}'"""
    form = f"<form method=post enctype=text/plain action={site.url}/v1/note_retire><input {body}><button>Go</button>"
    (tmp_path / "index.html").write_text(form)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.goto(f"http://127.0.0.1:{other.server_port}/")
        with page.expect_response(re.compile("note_retire")) as answer:
            page.get_by_role("button").click()
        sent = answer.value.request.post_data
        assert answer.value.status == 403
        page.close()
        other.shutdown()
    assert not site.call("note_show", id=shop.note)["retired"]
    # Only its origin was wrong with it.
    headers = {"Authorization": f"Bearer {site.call('token_create', name='ci', role='admin')['token']}"}
    answer = httpx.post(f"{site.url}/v1/note_retire", content=sent, headers=headers, trust_env=False)
    assert answer.json()["notes"][0]["retired"]


def test_every_page_is_accessible_fits_a_phone_and_keeps_text_as_text(page, site, serious_findings, make_repo):
    markup = "<img src=x class=injected> [link](javascript:void) ![image](/assets/injected.png) </textarea>"
    folder = site.cli("/", "demo", "--json").json["folder"]
    guide = make_repo("guide", {"pay.py": CODE.format(3), "README.md": f"Call `checkout` {markup} {'x' * 99}\n"})
    guide.commit({"pay.py": CODE.format(3).replace("checkout", "check_out")}, markup)
    site.call("index", checkout=guide)
    site.call("drift", checkout=guide)
    call = partial(site.call, checkout=folder)
    note = call("note_add", text=f"Checkout uses Kafka. {markup}", on=["charge"], author=markup[:26])["id"]
    call("note_edit", id=note, text=f"Checkout uses Kafka, for now. {markup}")
    call("note_add", text=f"Never do this: {markup}", kind="rule", tags=["draft"])
    for name in "ab":
        said = {"id": name, "conversation": name, "role": "user", "text": "No, always use pnpm to install packages."}
        call("transcript_append", agent="claude", turns=[said, said | {"id": f"{name}2", "text": markup}])
    site.call("dream")
    site.call("record_run", run="one", task=markup, agent=markup[:26], outcome="success", cost=1, helped=[note])
    site.call("provider_add", name="local", api="openai", url=f"{site.url}/v1", model=markup[:26], key="never-shown")
    site.call("namespace_set", namespace="team", mode="approval")
    site.call("user_invite", name="reader", read=["team"])
    token = site.call("token_create", name="agent", write=["team", "own"])["token"]
    with httpx.Client(base_url=site.url, headers={"authorization": f"Bearer {token}"}, trust_env=False) as agent:
        own = agent.post("/v1/note_add", json={"text": f"Deploys stop on Fridays. {markup}", "namespace": "own"})
        agent.post("/v1/promote", json={"id": own.json()["id"], "namespace": "team"}).raise_for_status()

    page.goto(site.cli("/", "open", "--no-browser", "--json").json["sign_in"])
    page.wait_for_url("/")
    symbol = "/code/symbol?repo=anchorline-demo&path=shop/payments.py&name=charge&tab="
    addresses = [
        *(f"/?tab={tab}" for tab in ("flagged", "flagged&n=3", "conflicts", "promotions", "proposals", "rules")),
        *("/?tab=documents", "/?tab=documents&repo=guide"),
        *(symbol + tab for tab in ("source", "callers", "graph", "impact", "history")),
        *(f"/memory{rest}" for rest in ("", "/recall?q=Kafka", "/files", "/entities?name=Checkout", "/tasks")),
        *(f"/memory/transcripts{rest}" for rest in ("", "?name=claude:a")),
        *(f"/team{rest}" for rest in ("", "/people", "/tokens", "/namespaces", "/audit", "/models")),
        *(f"/notes/{note}", "/code?q=charge", "/repositories", "/repositories/show?repo=anchorline-demo", "/health"),
        *("/sign-in", "/join"),
    ]
    findings = []
    for number, address in enumerate(addresses):
        page.set_viewport_size({"width": 1280, "height": 800})
        page.emulate_media(color_scheme="light")
        response = page.goto(address)
        assert response.status == 200 and "default-src 'none'" in response.headers["content-security-policy"]
        assert not page.locator(".empty, .injected, .prose img, [href^=javascript]").count(), address
        assert "never-shown" not in page.content()
        # Half are checked wide and light, the others narrow and dark.
        findings += serious_findings() if number % 2 else []
        page.set_viewport_size({"width": 360, "height": 740})
        page.emulate_media(color_scheme="dark")
        findings += [] if number % 2 else serious_findings()
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360, address
    assert not findings


def test_a_note_on_lines_is_anchored_to_what_was_shown(page, site, shop):
    page.goto("/code/symbol?repo=shop&path=pay.py")
    shown = shop.git("show", "HEAD:pay.py").splitlines()
    shop.commit({"pay.py": "import os\nimport re\n\n\n" + CODE.format(8)})
    site.call("index", checkout=shop)
    page.keyboard.press("n")
    page.get_by_role("textbox", name="Text").fill("About the first two lines.")
    page.get_by_role("textbox", name="On", exact=True).fill("pay.py:1-2")
    press(page, "Enter", "Saved")
    (note,) = site.call("note_list", repo="shop", containing="first two")["notes"]
    now = shop.git("show", "HEAD:pay.py").splitlines()
    code = note["anchors"][0]["symbol"]
    assert now[code["start_line"] - 1 : code["end_line"]] == shown[:2]


@pytest.mark.usefixtures("shared_site")
def test_a_conflict_is_not_settled_for_text_that_nobody_saw(page, site, refusals):
    first, second = (site.call("note_add", text=f"The pool size is {size}")["id"] for size in (16, 32))
    page.goto(f"/notes/{first}")
    site.call("note_edit", id=first, text="The pool size is 64")
    refusals.append(409)
    page.get_by_role("button", name="Keep this one").click()
    expect(page.get_by_role("status")).to_contain_text("has changed since you last looked")
    assert site.call("note_show", id=second)["superseded_at"] is None
    page.reload()
    page.keyboard.press("e")
    page.get_by_role("textbox", name="Text").fill("The pool size is 8 <private>for now</private>")
    press(page, "Control+Enter", "Left out the private section at line 1, column 20")


@pytest.mark.usefixtures("shared_site")
def test_inviting_a_name_again_changes_no_role_and_revives_only_when_asked(page, site, refusals):
    def invite(name):
        page.goto("/team/people")
        page.keyboard.press("n")
        page.get_by_role("textbox", name="Name", exact=True).fill(name)
        page.keyboard.press("Enter")

    for name in ("lead", "gone"):
        site.call("user_invite", name=name, role="maintainer")
    site.call("user_remove", name="gone")
    invite("lead")
    expect(page.locator("dialog[open] input:invalid")).to_have_count(1)
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Invite lead again").click()
    page.get_by_role("button", name="Make a new link").click()
    expect(page.get_by_role("heading", name="Send them this link")).to_be_visible()
    refusals.append(409)
    invite("gone")
    expect(page.get_by_role("alert")).to_contain_text("private notes")
    page.get_by_role("checkbox", name="They were removed").check()
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Send them this link")).to_be_visible()
    assert {one["name"]: one["role"] for one in site.call("user_list")["users"]} == {
        "lead": "maintainer",
        "gone": "member",
    }


@pytest.mark.usefixtures("shared_site")
def test_the_check_of_accessibility_finds_a_fault(page, serious_findings):
    page.evaluate("document.body.append(document.createElement('button'))")
    assert "button-name" in [rule for _, rule, _ in serious_findings()]
