"""The inbox and the note page in a browser. The tests share a server, and each has a repository of its own."""

import re

import httpx
import pytest
from anchorline.core.errors import LimitExceeded
from anchorline.service.code import branches
from harness import until
from playwright.sync_api import expect

pytestmark = pytest.mark.usefixtures("shared_site")

FUNCTION = "def {}(mail):\n    mail.{}()\n    return queue.put(mail, tries={})\n"
NAMES = ("post", "relay", "forward")


def files(step, tries=3):
    return {f"{name}.py": FUNCTION.format(name, step, tries if name == "post" else 3) for name in NAMES}


@pytest.fixture
def mail(site, make_repo, request):
    """A repository with a contradicted note, on `post`, and two affected ones."""
    name = request.node.name.replace("_", "-")[5:35].strip("-")
    repo = make_repo(name, files("stamp") | {"README": name})
    repo.name, repo.inbox = name, f"/?repo={name}&tab=flagged"
    texts = {name: f"`{name}` stamps the mail first." for name in NAMES} | {"post": "`post` tries 3 times."}
    repo.notes = {name: site.call("note_add", checkout=repo, text=text)["id"] for name, text in texts.items()}
    repo.commit(files("weigh", tries=8), "Weigh the mail")
    site.call("index", checkout=repo)
    return repo


def click(within, label, said):
    page = getattr(within, "page", within)
    with page.expect_event("load"):
        within.get_by_role("button", name=label, exact=True).first.click()
    expect(page.get_by_role("status")).to_contain_text(said)


def states(site, repo):
    return {note["text"].split("`")[1]: note["state"] for note in site.call("note_list", repo=repo.name)["notes"]}


def test_a_decision_is_undone_after_a_restart_and_a_commit(page, site, mail):
    page.goto(f"{mail.inbox}&id={mail.notes['relay']}")
    click(page, "Confirm", "Confirmed. “relay stamps the mail first.”")
    page.goto(f"/notes/{mail.notes['forward']}")
    click(page, "Retire", "Retired.")
    page.goto("about:blank")
    site.cli.stop()
    site.cli("/", "open", "--port", site.url.rpartition(":")[2], "--no-browser")
    mail.commit({"relay.py": "# Relaying.\n\n\n" + files("weigh")["relay.py"]})
    site.call("index", checkout=mail)
    assert states(site, mail) == {"post": "changed", "relay": "fresh"}

    page.goto(f"/notes/{mail.notes['forward']}")
    click(page, "Undo", "Undone.")
    page.goto(mail.inbox)
    page.get_by_text("Your recent decisions").click()
    click(page.locator(".recent li", has_text="Confirmed").first, "Undo", "Undone. “relay stamps")
    assert states(site, mail) == dict.fromkeys(NAMES, "changed")


def test_a_message_cuts_a_long_note_without_leaving_a_backtick(page, site):
    note = site.call("note_add", text="Printed coupons are still around, so keep `apply_legacy_coupon_rules` working.")
    page.goto(f"/notes/{note['id']}")
    click(page, "Retire", "so keep apply_legacy_coupo…”")


def test_several_notes_are_decided_at_once_and_undone(page, site, mail, serious_findings):
    page.goto(mail.inbox)
    page.get_by_role("link", name="Review several at once").click()
    expect(page.locator("article .line.added", has_text="weigh")).to_have_count(3)
    expect(page.get_by_role("button", name="Confirm the chosen")).to_be_disabled()
    page.wait_for_load_state()
    page.get_by_label("All on this page").check()
    assert not serious_findings()
    click(page, "Confirm the chosen", "Notes confirmed: 2. Left to review one by one: 1.")
    assert states(site, mail) == {"post": "changed", "relay": "fresh", "forward": "fresh"}
    click(page, "Undo", "Undone. 2 notes.")

    page.get_by_label("All on this page").check()
    mail.commit({"relay.py": FUNCTION.format("relay", "drop", 3)})
    site.call("index", checkout=mail)
    click(page, "Confirm the chosen", "Notes confirmed: 1. Left to review one by one: 2.")
    page.get_by_label("relay stamps").check()
    click(page, "Retire the chosen", "Retired.")
    assert states(site, mail) == {"post": "changed", "forward": "fresh"}


def test_links_go_by_id_and_a_phone_shows_the_next_note_from_the_top(page, site, mail):
    page.set_viewport_size({"width": 390, "height": 500})
    page.goto(f"{mail.inbox}&n=1")
    page.wait_for_url(re.compile("id="))
    link, chosen = page.url, page.get_by_role("region", name="The chosen item")
    text = chosen.locator(".prose").inner_text()
    site.call("note_retire", ids=[mail.notes["post"]])
    page.goto(link)
    expect(chosen.locator(".prose")).to_have_text(text)
    page.evaluate("scrollTo(0, 400)")
    click(page, "Confirm", text)
    expect(chosen.locator(".prose")).not_to_have_text(text)
    toast, main = page.locator(".toast"), page.locator("main").bounding_box()
    assert page.evaluate("scrollY") == 0 and sum(toast.bounding_box()[side] for side in ("y", "height")) <= main["y"]
    page.mouse.move(0, 0)
    toast.evaluate("shown => shown.getAnimations().forEach((animation) => animation.finish())")
    expect(toast).to_be_hidden()
    page.goto(link)
    expect(chosen).to_contain_text(re.compile("That one is settled.*confirmed", re.DOTALL))


def test_conflicts_and_draft_rules_show_their_diff_and_take_decisions(page, site, mail):
    for size in (16, 32):
        site.call("note_add", checkout=mail, text=f"The pool size is {size}", on=["relay"])
    site.call("note_add", checkout=mail, text="Weigh before you relay.", on=["relay"], kind="rule", tags=["draft"])
    mail.commit({"relay.py": FUNCTION.format("relay", "drop", 3)})
    site.call("index", checkout=mail)
    for tab in ("conflicts", "rules"):
        page.goto(f"/?repo={mail.name}&tab={tab}")
        expect(page.locator(".line.added")).to_contain_text("drop")
        click(page, "Confirm", "Confirmed.")
        page.keyboard.press("e")
        page.get_by_label("Confidence").fill("0.5")
        click(page, "Save", "Saved.")
    click(page, "Make it a rule", "It is a rule now.")
    click(page, "Undo", "Undone.")
    expect(page.get_by_role("button", name="Make it a rule")).to_be_visible()
    page.goto(f"/?repo={mail.name}&tab=conflicts")
    click(page, "Keep this one", "Conflict settled.")
    click(page, "Undo", "Undone.")
    assert site.call("note_list", repo=mail.name, conflicts=True)["total"] == 2


def test_re_anchoring_shows_the_old_code_and_has_a_search(page, site, mail):
    twins = "\n\n".join(FUNCTION.format(name, "weigh", 3) for name in ("relay_letter", "relay_parcel"))
    mail.commit({"relay.py": twins})
    site.call("index", checkout=mail)
    site.call("search", repo=mail.name, query="parcel", wait=True)
    page.goto(f"{mail.inbox}&id={mail.notes['relay']}")
    expect(page.locator(".anchor .code")).to_contain_text("def relay(mail)")
    expect(page.locator(".anchor .commit a")).to_have_text(["relay_letter", "relay_parcel"])
    page.keyboard.press("a")
    page.get_by_role("searchbox").fill("parcel")
    page.keyboard.press("Enter")
    found = page.get_by_role("region", name="Places for the note")
    expect(found.locator(".code").first).to_contain_text("def relay_parcel")
    page.wait_for_load_state()
    click(found, "Anchor here", "Re-anchored.")
    assert site.call("note_show", id=mail.notes["relay"])["anchors"][0]["on"] == "relay.py:relay_parcel"


def test_every_field_is_edited_a_rollback_is_undone_and_an_expired_note_says_so(page, site):
    note = site.call("note_add", text="Deploys stop on Fridays.", namespace="ops", tags=["old"])["id"]
    page.goto(f"/notes/{note}")
    page.keyboard.press("e")
    for label, value in {"Tags": "", "Key": "freeze", "Expires": "7d", "Confidence": "0.4"}.items():
        page.get_by_role("dialog").get_by_label(re.compile(f"^{label}")).fill(value)
    page.get_by_label("Kind").select_option("rule")
    click(page, "Save", "Saved.")
    click(page, "Roll back", "Rolled back")
    click(page.get_by_role("status"), "Undo", "Undone.")
    shown = site.call("note_show", id=note)
    assert [shown[name] for name in ("kind", "tags", "key", "confidence")] == ["rule", [], "freeze", 0.4]
    expect(page.locator(".note .meta")).to_contain_text("expires in 7 days")

    site.call("note_edit", id=note, expires="2020-01-01")
    for address in ("/memory?namespace=ops&retired=on", f"/notes/{note}"):
        page.goto(address)
        expect(page.locator(".ended .badge")).to_have_text("expired")
    expect(page.get_by_role("button", name=re.compile("Edit|Retire|Pin|Promote"))).to_have_count(0)
    click(page, "Restore", "Restored.")
    expect(page.locator(".ended")).to_have_count(0)


def test_a_promotion_shows_its_target_its_code_and_what_it_replaces(page, site, mail):
    site.call("namespace_set", namespace="team", mode="approval")
    site.call("note_add", text="Mail goes out unweighed.", namespace="team", key="mail")
    site.call("note_edit", id=mail.notes["relay"], key="mail")
    page.goto(f"/notes/{mail.notes['forward']}")
    page.get_by_role("button", name="Promote").click()
    expect(page.get_by_role("dialog").get_by_role("textbox")).to_have_count(0)
    page.get_by_role("dialog").get_by_role("combobox").select_option("team")
    click(page.get_by_role("dialog"), "Promote", "Promoted.")
    click(page.get_by_role("status"), "Undo", "Undone.")

    token = site.call("token_create", name="agent", write=[mail.name, "team"], repos=[mail.name])["token"]
    fields, headers = {"id": mail.notes["relay"], "namespace": "team"}, {"authorization": f"Bearer {token}"}
    httpx.post(f"{site.url}/v1/promote", json=fields, headers=headers, trust_env=False).raise_for_status()
    page.goto("/?tab=promotions")
    expect(page.get_by_role("heading", name="agent wants to share this in team")).to_be_visible()
    expect(page.locator(".line.removed")).to_contain_text("Mail goes out unweighed.")
    expect(page.locator(".anchor .code")).to_contain_text("def relay(mail)")
    click(page, "Approve", "Approved.")
    click(page, "Undo", "Undone.")
    assert [note["text"] for note in site.call("note_list", namespace="team")["notes"]] == ["Mail goes out unweighed."]


def test_proposals_show_the_winner_and_the_code_and_a_failed_model_is_told(page, site, mail):
    for size in (16, 32):
        site.call("note_add", text=f"The batch size is {size}", namespace=mail.name)
    mail.commit({"forward.py": "LIMIT = 1\n"})
    site.call("index", checkout=mail)
    # This server is no language model.
    site.call("provider_add", name="local", api="openai", url=f"{site.url}/v1", model="small")
    page.goto("/?tab=proposals")
    page.get_by_role("button", name="Dream now").click()
    page.get_by_role("dialog").get_by_role("combobox").select_option(mail.name)
    click(page, "Dream", re.compile("A language model failed.*New proposals: 2. local: It answered"))
    site.call("provider_remove", name="local")
    chosen = page.get_by_role("region", name="The chosen item")
    expect(chosen).to_contain_text(re.compile("Stays.*size is 32.*Is superseded.*size is 16", re.DOTALL))
    click(page, "Accept", "Accepted.")
    expect(chosen).to_contain_text(re.compile(r"Is retired.*def forward\(mail\)", re.DOTALL))
    click(page, "Undo", "Undone.")
    expect(chosen).to_contain_text("Stays")


def test_the_inbox_names_its_commit_and_catches_up_with_a_checkout(page, site, make_repo):
    repo = make_repo("local", files("stamp") | {"README": "Local"})
    site.call("note_add", checkout=repo, text="`post` tries 3 times.")
    site.call("index", checkout=repo)
    page.goto("/?repo=local&tab=flagged")
    expect(page.locator(".basis")).to_have_text(f"local as of {repo.head[:8]} on main")
    expect(page.locator(".empty")).to_contain_text("No note is flagged as of the commit above")
    repo.commit(files("stamp", tries=8))
    until(lambda: repo.head[:8] in page.reload().text())
    assert "Nothing to review" not in page.content()
    expect(page.locator(".anchor")).to_contain_text("the code now says 8")
    expect(page.locator(".basis")).to_have_text(f"local as of {repo.head[:8]} on main")


def test_an_inbox_that_cannot_catch_up_says_why(get, call, make_repo, monkeypatch):
    def refuse(resolved, progress):
        raise LimitExceeded("The commit is too large.")

    repo = make_repo("mail", files("stamp"))
    call("index", repo)
    indexed, newest = repo.head, repo.commit(files("weigh"))
    monkeypatch.setattr(branches, "catch_up", refuse)
    until(lambda: "too large" in get("/?tab=flagged")[1])
    text = re.sub(r"<.*?>", "", get("/?tab=flagged")[1])
    assert f"as of {indexed[:8]} on main, and is behind {newest[:8]}" in text and "Nothing to review" not in text


@pytest.mark.parametrize("role", ["viewer", "member"])
def test_no_control_is_offered_on_a_note_that_the_caller_may_not_change(get, call, make_repo, make_caller, role):
    repo = make_repo("mail", files("stamp"))
    note, _ = (call("note_add", repo, text=f"The pool size is {size}", on=["post"])["id"] for size in (16, 32))
    call("note_edit", id=note, tags=["pool"])
    repo.commit(files("weigh"))
    call("index", repo)
    call("dream")
    reader = make_caller(role=role, read=["mail"], repos=["mail"])
    for address in ("/", "/?view=several", "/?tab=conflicts", "/?tab=proposals", f"/notes/{note}?find=post"):
        assert re.search(r'data-operation="(note|proposal)_', get(address)[1]), address
        status, text = get(address, reader)
        assert status == 200 and "The pool size" in text
        assert set(re.findall(r'data-operation="(\w+)"', text)) <= ({"vote"} if role == "member" else set())
        assert set(re.findall(r'data-opens="(\w+)"', text)) == {"keys"}
    if role == "member":
        call("namespace_set", namespace="mail", mode="closed")
        for address in ("/", "/?view=several", f"/notes/{note}"):
            text = get(address, make_caller(write=["mail"], repos=["mail"]))[1]
            assert set(re.findall(r'data-operation="(note_\w+)"', text)) == {"note_confirm"}
