from playwright.sync_api import expect

MONEY = "def halve(cents):\n    return cents // {}\n"


def project(name, version, *needs):
    return {"pyproject.toml": f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {list(needs)}\n'}


def test_ties_and_callers_lead_into_other_repositories(page, site, make_repo, serious_findings):
    money = make_repo("money", project("money", "2.0") | {"money.py": MONEY.format(2)})
    pay = "from money import halve\n\ndef share(bill):\n    return halve(bill)\n"
    shop = make_repo("shop", project("shop", "1.0", "money==1.4") | {"pay.py": pay})
    for repo in (money, shop):
        site.call("index", checkout=repo)
    note = site.call("note_add", checkout=shop, text="Bills are shared.", on=["share", "money//halve"])["id"]
    money.commit({"money.py": MONEY.format("2 + cents % 2")})
    site.call("index", checkout=money)

    page.goto("/repositories")
    expect(page.locator("#listed")).to_contain_text("depends on money")
    page.get_by_role("region", name="Ties between repositories").get_by_role("link", name="money").click()
    users = page.get_by_role("region", name="Used by")
    expect(users).to_contain_text("differs · 2.0")
    expect(users).to_contain_text("pyproject.toml takes money from money, which publishes it.")

    page.goto("/code/symbol?repo=money&path=money.py&name=halve&tab=callers")
    expect(page.locator(".notice")).to_have_text("shop pins money ==1.4, and this is 2.0.")
    assert not serious_findings()
    page.get_by_role("region", name="In shop").get_by_role("link", name="share").click()
    expect(page.locator(".source")).to_contain_text("return halve(bill)")
    page.get_by_role("link", name="Call graph").click()
    expect(page.locator(".node", has_text="halve")).to_contain_text("money: money.py")

    page.goto(f"/notes/{note}?repo=shop")
    expect(page.get_by_role("link", name="money//money.py:halve")).to_have_attribute(
        "href", "/code/symbol?repo=money&path=money.py&name=halve&line=1"
    )
    page.get_by_role("button", name="Confirm").first.click()
    expect(page.get_by_role("status")).to_contain_text("Confirmed")
