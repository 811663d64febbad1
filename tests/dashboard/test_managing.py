"""In a browser: changing what was made, people and their sign-ins, and the words of errors."""

import re
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.usefixtures("shared_site")

PASSWORD = "a long enough password"
CODE = {"a.py": "def pay():\n    return 1\n"}


def fill(page, opener, **values):
    """Opens a dialog, and fills in its fields by their names."""
    page.get_by_role("button", name=opener).click()
    dialog = page.get_by_role("dialog")
    for name, value in values.items():
        field = dialog.locator(f"[name={name}]")
        if value is True:
            field.check()
        elif field.evaluate("field => field.tagName") == "SELECT":
            field.select_option(value)
        else:
            field.fill(value)
    return dialog


def send(page, opener, **values):
    dialog = fill(page, opener, **values)
    with page.expect_event("load"):
        dialog.locator("button.primary").click()


def press(page, name):
    with page.expect_event("load"):
        page.get_by_role("button", name=name, exact=True).click()


def join(page, invitation):
    page.context.clear_cookies()
    page.goto(invitation)
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url("/")


def test_a_namespace_a_task_and_a_file_are_made_and_changed(page, site, serious_findings):
    page.on("dialog", lambda question: question.accept())
    page.goto("/team/namespaces")
    send(page, "Create a namespace", namespace="tpyo")
    press(page, "Remove")
    send(page, "Create a namespace", namespace="plans")
    send(page, "Change the mode of plans", mode="approval")
    fill(page, "Create a namespace", namespace="plans").locator(".primary").click()
    expect(page.locator("dialog[open] input:invalid")).to_have_count(1)
    modes = {namespace["name"]: namespace["mode"] for namespace in site.call("namespace_list")["namespaces"]}
    assert modes["plans"] == "approval" and "tpyo" not in modes
    page.goto("/team/audit?action=namespace_set")
    expect(page.get_by_role("row").nth(1)).to_contain_text("mode approval")

    page.goto("/memory/tasks")
    send(page, "Add a task", text="Count the stock.", namespace="plans")
    send(page, "Update the task", owner="ada", task_state="doing")
    expect(page.locator(".column", has_text="Doing 1").locator("small.grow")).to_have_text("ada")
    send(page, "Update the task", owner="")
    expect(page.locator("small.grow")).to_have_text("No owner")
    assert not serious_findings()

    page.goto("/memory/files?namespace=plans")
    send(page, "New file", path="rules/a.md", content="Write tests first.")
    page.get_by_role("link", name="a.md", exact=True).click()
    send(page, "Rename", to="rules/b.md")
    page.get_by_role("link", name="b.md", exact=True).click()
    press(page, "Delete")
    expect(page.get_by_role("link", name="b.md", exact=True)).to_have_count(0)


def test_a_repository_s_settings_change_and_its_token_stays_at_its_url(page, site, make_repo, tmp_path, refusals):
    repo = make_repo("till", CODE)
    moved = repo.clone(tmp_path / "moved.git", "--bare")
    page.goto("/repositories")
    fill(page, "Add a repository", url=str(repo.path), branches="mian", token="first").locator(".primary").click()
    expect(page.get_by_role("dialog")).to_contain_text("No branch matches “mian”.")
    secret = page.locator("[data-answer=secret]").inner_text()
    page.goto("/repositories/show?repo=till")
    expect(page.locator(".notice.bad")).to_have_text("No branch matches “mian”.")

    refusals.append(400)
    dialog = fill(page, "Settings", url=str(moved.path), branches="", renew_secret=True)
    dialog.locator(".primary").click()
    expect(dialog.get_by_role("alert")).to_contain_text("given for another address. Enter them again")
    dialog.get_by_label("Delete the stored credentials").check()
    dialog.locator(".primary").click()
    expect(page.locator("[data-answer=secret]")).to_have_text(re.compile(rf"^(?!{secret})\w{{48}}$"))
    with page.expect_event("load"):
        page.keyboard.press("Escape")
    expect(page.get_by_role("region", name="Branches")).to_contain_text(repo.head[:8])
    status = site.call("status", repo="till")
    assert (status["source"], status["watch"]["login"]) == (str(moved.path), "")
    about = site.call("audit_log", action="add_repository")["entries"][-1]["about"]
    assert (about["branches"], about["set"]) == ("mian", "url token")


def test_an_ssh_key_is_stored_and_never_shown(page, site, make_repo):
    site.call("add_repository", url=make_repo("safe", {"b.py": "x = 1\n"}))
    page.goto("/repositories/show?repo=safe")
    dialog = fill(page, "Settings")
    dialog.get_by_text("Use an SSH key").click()
    dialog.get_by_label("Private key").fill("-----BEGIN OPENSSH PRIVATE KEY-----\nhidden4711\n")
    dialog.locator(".primary").click()
    expect(page.get_by_role("dialog")).to_contain_text("The settings are saved")
    page.reload()
    expect(page.locator("main .facts")).to_contain_text("ssh key")
    assert "hidden4711" not in page.content() + str(site.call("audit_log"))


def test_a_commit_in_a_checkout_shows_up_unasked(page, site, make_repo):
    repo = make_repo("stall", CODE)
    site.call("index", checkout=repo, precise=False)
    repo.commit({"b.py": "x = 1\n"})
    page.goto("/repositories/show?repo=stall")
    expect(page.get_by_role("region", name="Branches")).to_contain_text(re.compile(rf"{repo.head[:8]}\s*current"))


def test_models_tokens_and_grants_are_edited(page, site):
    site.call("provider_add", name="local", api="ollama", url="http://127.0.0.1:9", model="small", key="sk-1")
    page.goto("/team/models")
    send(page, "Edit local", model="large", input_price="2")
    (provider,) = site.call("provider_list")["providers"]
    assert (provider["model"], provider["input_price"], provider["has_key"]) == ("large", 2, True)
    site.call("token_create", name="ci", read=["old"])
    page.goto("/team/tokens")
    send(page, "Grant access to ci", write="new")
    press(page, "Take read old from ci")
    send(page, "Edit ci", role="maintainer", expires_in="0")
    (token,) = site.call("token_list")["tokens"]
    assert (token["read"], token["write"], token["role"], token["expires_at"]) == ([], ["new"], "maintainer", None)


def test_a_role_changes_only_when_confirmed_and_a_person_leaves_a_trace(page, site):
    def boss():
        return next(user for user in site.call("user_list")["users"] if user["name"] == "boss")

    site.call("user_invite", name="boss", role="admin")
    page.goto("/team/people")
    fill(page, "Invite boss again").locator(".primary").click()
    expect(page.locator("[data-answer=code]")).to_contain_text("/join#code=")
    join(page, page.locator("[data-answer=code]").inner_text())
    page.goto("/team/people")
    dialog = fill(page, "Change the role of boss", role="member")
    expect(dialog).to_contain_text("This is your own account")
    assert boss()["role"] == "admin"
    dialog.get_by_role("button", name="Change the role").click()
    page.wait_for_url("/team")
    press(page, "Sign out everywhere")
    assert boss()["role"] == "member" and boss()["used_at"]
    logged = {(entry["caller"], entry["action"]) for entry in site.call("audit_log", who="boss")["entries"]}
    assert logged == {("boss", action) for action in ("join", "start_session", "user_role", "sign_out")}


def test_errors_are_worded_for_a_browser_and_an_ended_sign_in_leads_back(page, site, refusals):
    refusals += [400, 403, 401]
    join(page, f"/join#code={site.call('user_invite', name='carl', write=['desk'])['code']}")
    page.goto("/memory?tag=mine")
    dialog = fill(page, "Add a note", text="Lock the door.", namespace="desk", tags="x" * 999)
    dialog.locator(".primary").click()
    expect(dialog.get_by_role("alert").locator("code")).to_contain_text("tags")
    site.call("ungrant", name="carl", write=["desk"])
    dialog.locator("[name=tags]").fill("")
    dialog.locator(".primary").click()
    expect(dialog.get_by_role("alert")).to_contain_text("'desk'. You may write to: user/carl")
    page.context.clear_cookies()
    dialog.locator(".primary").click()
    expect(dialog.get_by_role("alert")).to_contain_text("Your sign-in has ended.")
    with page.context.expect_page() as opened:
        dialog.get_by_role("link", name="Sign in again").click()
    opened.value.get_by_label("Name").fill("carl")
    opened.value.get_by_label("Password").fill(PASSWORD)
    opened.value.keyboard.press("Enter")
    opened.value.wait_for_url("/memory?tag=mine")
    expect(dialog.locator("[name=text]")).to_have_value("Lock the door.")


def test_as_of_takes_a_time_in_the_browser_s_zone(page, site):
    zone = "Pacific/Kiritimati"
    page.context.new_cdp_session(page).send("Emulation.setTimezoneOverride", {"timezoneId": zone})
    before = time.time() - 61
    site.call("note_add", text="The turbine hums at night.", namespace="plant")
    page.goto("/memory/recall?q=turbine&namespace=plant")
    for seconds, answers in ((before, 0), (time.time(), 1)):
        day, clock = datetime.fromtimestamp(seconds, ZoneInfo(zone)).strftime("%Y-%m-%d %H:%M").split()
        page.get_by_label("As of").fill(day)
        page.get_by_label("Your local time").fill(clock)
        press(page, "Recall")
        expect(page.locator(".scored")).to_have_count(answers)
        expect(page.get_by_label("Your local time")).to_have_value("" if clock == "23:59" else clock)


def test_a_shared_transcript_is_taken_back(page, site):
    site.call("namespace_set", namespace="crew", mode="open")
    turns = [
        {"id": role, "conversation": "s", "role": role, "text": f"The {role} speaks."} for role in ("user", "assistant")
    ]
    site.call("transcript_append", agent="claude", turns=turns, finished=["s"])
    page.on("dialog", lambda question: question.accept())
    page.goto("/memory/transcripts?name=claude:s")
    send(page, "Share", to="crew")
    for session in ("claude:s", "standup"):
        site.call("note_add", text=f"Only here: {session}.", kind="episode", session=session, namespace="crew")
    page.goto("/memory/transcripts?name=standup")
    expect(page.locator(".turn")).to_have_count(1)
    expect(page.get_by_role("button", name="Stop sharing")).to_have_count(0)
    page.goto("/memory/transcripts?name=claude:s&namespace=crew")
    press(page, "Stop sharing")
    assert site.call("get", id="claude:s", namespace="user/owner/transcripts")["total"] == 2
    left = {note["text"] for note in site.call("note_list", namespace="crew")["notes"]}
    assert left == {"Only here: claude:s.", "Only here: standup."}
