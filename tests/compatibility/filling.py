"""Stores every kind of users' data in a home, through public operations alone."""

import json
from contextlib import closing

from anchorline.client import Client
from compatibility.homes import PASSWORD, REMOTE, WEBHOOK_SECRET
from forge_stand_ins import Server
from harness import Repo

CORRECTION = "No, always use pnpm for installing packages."
TILL = """\
RATE = 0.19


def tax(amount):
    return round(amount * RATE, 2)


def total(prices):
    return sum(prices) + tax(sum(prices))


def refund(receipt, reason):
    receipt.cancel(reason)
    return receipt.amount * -1


def retries():
    return 3


def pad(text):
    return text.ljust(8)


def coupon(code):
    return code.upper().startswith("FREE")
"""
OVEN = "struct Oven {\n  int Heat(int degrees) { return degrees + 20; }\n};\n"
LABEL = "def label(item):\n    name = item.name.strip()\n    return f'{name}: {item.price:.2f}'\n"


def anchored_notes(owner, shop, tools):
    shop.commit(
        {
            "till.py": TILL,
            "oven.h": OVEN,
            "label.py": f"WIDTH = 8\n\n\n{LABEL}",
            "prices.txt": "bread 2\nmilk 1\nsalt 1\n",
        }
    )
    owner.add_repository(REMOTE, name="shop", secret=WEBHOOK_SECRET, token="the-access-token", poll_seconds=0)
    owner.bot_configure(repo="shop", open=["shop"], status="blocking")
    owner.index(repo="shop")

    def add(text, *on, **where):
        return owner.note_add(text, on=list(on), author="dev", **(where or {"repo": "shop"}))["id"]

    for text, *on in [
        ("Tax is rounded per receipt: naïve sums of 価格 drift 🙂", "tax"),
        ("The total includes tax, and the oven overshoots", "total", "Oven::Heat"),
        ("A refund is negative", "refund"),
        ("It tries 3 times", "retries"),
        ("Coupons ignore case", "coupon"),
        ("Labels show two decimals", "label"),
        ("The list is sorted", "prices.txt"),
        ("Staples come first", "prices.txt:1-2"),
    ]:
        add(text, *on)
    confirmed, tied_again = add("Columns are padded", "pad"), add("The rate is the standard one", "tax")
    till = TILL.partition("\n\ndef coupon")[0].replace("refund", "pay_back").replace("return 3", "return 5")
    twins = {"oven.py": f"{LABEL}\n\ndef bake(): ...\n", "shelf.py": f"{LABEL}\n\ndef stack(): ...\n"}
    shop.commit({"till.py": till.replace("(8)", "(12)"), "label.py": "WIDTH = 8\n", **twins}, "Rework the till")
    shop.git("switch", "--quiet", "--create", "gifts")
    shop.commit({"gifts.py": "def wrap(gift):\n    return [gift]\n"}, "Wrap gifts")
    shop.git("switch", "--quiet", "main")
    for branch in ("gifts", "main"):
        owner.index(repo="shop", branch=branch)
    add("Wrapping is free", "wrap", repo="shop", branch="gifts")
    owner.note_confirm([confirmed], repo="shop", author="dev")
    owner.note_move(tied_again, to="RATE", repo="shop", author="dev")

    tools.commit({"deploy.py": "def deploy(host):\n    return host.restart()\n"})
    owner.index(checkout=str(tools.path))
    owner.namespace_set("handbook", default=True, repo="tools")
    add("Deploying restarts the host", "deploy", repo="tools")


def related_repositories(owner, scratch):
    """A twin that was joined, one that was kept apart, and a fork whose upstream is not known."""
    template = Repo.create(scratch / "template")
    template.commit({"site.py": "def render(): ...\n"})
    for name in ("site", "site-moved", "blog"):
        clone = template.clone(scratch / name)
        clone.git("remote", "set-url", "origin", f"https://forge.invalid/team/{name}.git")
        clone.git("remote", "add", "upstream", f"https://forge.invalid/templates/{name}.git")
        owner.index(checkout=str(clone.path))
    owner.call("join_repositories", other="blog", apart=True)
    owner.note_add("The site is static", checkout=str(scratch / "site-moved"), author="dev")
    owner.call("join_repositories", other="site-moved", repo="site")


def plain_notes(owner):
    def add(text, namespace="team", **fields):
        return owner.call("note_add", text=text, namespace=namespace, author="dev", **fields)["id"]

    for kind in ("preference", "procedure", "rule", "reflection", "profile", "episode"):
        add(f"This is the team's {kind}", kind=kind, tags=["sample", kind], confidence=0.5, source="a meeting")
    edited = add("Deploys stop on Fridays", pinned=True)
    owner.call("note_edit", id=edited, text="Deploys stop on Thursdays\n\nAsk first.", author="lead")
    for size in (16, 32, 64):
        add(f"The batch size is {size}", key="batch-size")
    add("The default pool size is 16")
    add("The pool size defaults to 32")
    add("Expired long ago", kind="scratch", expires="1s")
    add("Billing owns Invoices since March 2024", expires="2999-01-01")
    task = add("Renew the certificate", kind="task", owner="dev")
    owner.call("note_edit", id=task, task_state="doing", owner="lead", author="dev")
    owner.call("note_retire", ids=[add("The old build is in use")], reason="It was replaced", author="dev")
    owner.call("note_erase", ids=[add("Erased for good")], author="dev")
    waiting = {"id": add("Another server has erased this"), "author": "lead", "at": "2026-01-01", "versions": []}
    owner.call("sync_erase", namespace="team", erasures=[waiting], author="dev")
    owner.call("redact", name="ticket", pattern=r"TICKET-\d+")
    owner.call("file_write", namespace="team", path="rules/testing.md", content="Test before a push.", author="dev")
    guide = owner.upload(b"# Guide\n\nOpen at eight.\n\n## Closing\n\nCount the till twice.\n")
    owner.call("document_add", upload=guide, name="guide.md", namespace="team", author="dev")
    rows = owner.upload(json.dumps({"text": "Backups run nightly", "at": "2024-05-01", "author": "lead"}).encode())
    owner.call("import_notes", upload=rows, name="rows.jsonl", namespace="team", author="dev")
    owner.call("vote", id=edited, vote="up", author="dev")
    owner.call("recall", query="when do deploys stop", run="fix")
    owner.call("record_run", run="fix", agent="claude", helped=[edited], outcome="success", input_tokens=900, cost=0.25)


def conversations(owner):
    for name in ("first", "second"):
        failed = {"role": "tool", "text": "Bash: pytest -q", "failed": True, "output": "pytest: not found"}
        turns = [{"role": "user", "text": CORRECTION}, failed, {"role": "tool", "text": "Bash: uv run pytest"}]
        turns = [turn | {"id": f"{name} {number}", "conversation": name} for number, turn in enumerate(turns)]
        fields = {"source": name, "cursor": "3", "finished": [name], "author": "dev"}
        owner.call("transcript_append", agent="claude", turns=turns, **fields)
    owner.call("conversation_share", name="claude:first", to="team", author="dev")
    owner.call("dream_configure", namespace="team", guidance="ignore: legacy importer")
    owner.call("dream")
    lesson = next(one for one in owner.call("proposal_list")["proposals"] if one["kind"] == "lesson")
    owner.call("proposal_accept", id=lesson["id"], to="team", author="dev")


class _Model(Server):
    def answer(self, request):
        return 200, {"message": {"content": "Thursdays [1]."}, "prompt_eval_count": 1000, "eval_count": 100}, {}


def provider(owner):
    with closing(_Model()) as model:
        owner.provider_add("local", "ollama", model.url, "small", input_price=3)
        owner.call("ask", query="When do deploys stop?")
    owner.provider_add("local", "ollama", "https://models.invalid", "small", key="the-model-key", input_price=3)


def accounts(owner, url):
    """Gives the tokens by their names."""
    owner.grant("everyone", read=["handbook"])
    owner.namespace_set("handbook", mode="approval", repo="tools")
    invitation = owner.user_invite("dev", write=["team"], repos=["shop"])
    user = Client(url=url, token=Client(url=url).join(invitation["code"], PASSWORD)["token"])
    own = user.call("note_add", text="Review within a day", namespace="user/dev")
    user.call("promote", id=own["id"], namespace="handbook")
    owner.user_invite("leaver", role="viewer")
    owner.user_remove("leaver")
    tokens = {
        "dev/agent": user.token_create("agent", read=["team"], expires_in=0),
        "ci": owner.token_create("ci", read=["shop"], repos=["shop"], role="viewer", expires_in=0),
        "revoked": owner.token_create("revoked", read=["*"], expires_in=0),
    }
    owner.token_revoke("revoked")
    return {name: made["token"] for name, made in tokens.items()}
