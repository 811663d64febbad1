"""`anchorline lsp` in headless Neovim, which is set up with the lines of the manual."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import until

HERE = Path(__file__).parent
PAY = "def retry_charge(card):\n    return card.send(attempts={})\n\n\ndef refund(card):\n    return card.{}()\n"
SHOP = "def {}(cart):\n    return sum(item.price * item.count for item in cart)\n"
LEGACY = "def export_ledger(book):\n    return [entry.as_row() for entry in book.entries]\n"
README = (
    "\ufeff😀 Call `cart_total` for a sum.\r\n\r\nTaxes\u2028come after `cart_total`.\r\n\r\n"
    "Use `export_ledger` for the books.\r\n"
)
HOSTILE = "It gives the money back\n```\n![x](https://example.com/x.png) <b>"


class Neovim:
    def __init__(self, folder, environment):
        (setup,) = re.findall(r"```lua\n(.*?)```", (HERE.parents[1] / "docs/editors.md").read_text("utf-8"), re.S)
        (folder / "init.lua").write_text(setup)
        kept = {name: value for name, value in environment.items() if not name.startswith(("XDG_", "NVIM", "VIM"))}
        path = os.pathsep.join([os.path.dirname(sys.executable), environment["PATH"]])
        self.log = folder / "nvim.log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                ["nvim", "--clean", "--headless", "-n", "-u", folder / "init.lua", "-l", HERE / "session.lua"],
                env=kept | {"HOME": str(folder), "PATH": path},
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def __call__(self, function, *arguments):
        given = json.dumps(arguments, ensure_ascii=False)
        self.process.stdin.write(f"return {function}(unpack(vim.json.decode([==[{given}]==])))\n".encode())
        self.process.stdin.flush()
        succeeded, result = json.loads(self.process.stdout.readline())
        assert succeeded, f"{result}\n{self.log.read_text()}"
        return result

    def messages(self):
        return self("(function() return messages end)")

    def titles(self, line):
        return [action["title"] for action in self("actions", line)]

    def shows(self, *expected):
        """Wait for diagnostics with these lines, texts and codes, and return their messages."""
        try:
            until(lambda: sorted(tuple(found[:3]) for found in self("diagnostics")) == list(expected))
        except AssertionError:
            pytest.fail(f"{self('diagnostics')} {self.messages()} {self.log.read_text()}")
        return [found[4] for found in sorted(self("diagnostics"))]


@pytest.fixture
def start_neovim(tmp_path):
    started = []

    def start(environment):
        (tmp_path / "user").mkdir()
        started.append(Neovim(tmp_path / "user", environment))
        return started[0]

    yield start
    for editor in started:
        editor.process.communicate(timeout=60)


def test_a_session_shows_and_mends_notes_and_documents(cli, make_repo, start_neovim, tmp_path):
    files = {"pay.py": PAY.format(3, "credit"), "shop.py": SHOP.format("cart_total"), "legacy.py": LEGACY}
    repo = make_repo("café 100% #1", files | {"README.md": README})
    retries = cli(repo, "note", "add", "`retry_charge` makes 3 attempts", "--on", "retry_charge", "--json").json["id"]
    refunds = cli(repo, "note", "add", HOSTILE, "--on", "refund", "--json").json["id"]
    (link := tmp_path / "link").symlink_to(repo.path)
    nvim = start_neovim(cli.environment)

    nvim("open", str(link / "pay.py"))
    until(lambda: len(nvim("lenses")) == 2)
    assert [1, "Note (fresh): `retry_charge` makes 3 attempts"] in nvim("lenses")
    assert nvim("hover", 5).startswith(f"Note {refunds}: fresh\n\n````text\n{HOSTILE}\n")
    assert (nvim("hover", 3), nvim("diagnostics"), nvim("actions", 5)) == (None, [], [])

    nvim("vim.api.nvim_buf_set_lines", 0, 0, -1, True, PAY.format(5, "void").splitlines())
    nvim("vim.cmd", "write")
    nvim.shows((1, "def retry_charge(card):", "contradicted"), (5, "def refund(card):", "affected"))
    assert "+    return card.void()" in nvim("hover", 5)
    ((override,), (confirm,)) = nvim("actions", 2), nvim("actions", 6)
    assert override["title"].startswith("Override") and "kind" not in override
    plain = override["command"] | {"arguments": [*override["command"]["arguments"][:3], False]}
    assert "The code contradicts" in nvim("execute", plain)

    nvim("vim.api.nvim_buf_set_lines", 0, 0, 0, True, ["import os", ""])
    nvim.shows((3, "def retry_charge(card):", "contradicted"), (7, "def refund(card):", "affected"))
    assert nvim("actions", 7) == []
    assert "Save or reload it" in nvim("execute", confirm["command"])
    nvim("vim.api.nvim_buf_set_lines", 0, 0, -1, True, PAY.format(5, "cancel").splitlines())
    nvim("vim.cmd", "write")
    until(lambda: "+    return card.cancel()" in nvim("hover", 5))
    assert "has changed since" in nvim("execute", confirm["command"])
    nvim("choose", 6, "Confirm")
    nvim.shows((1, "def retry_charge(card):", "contradicted"))
    nvim("choose", 1, "Override")
    nvim.shows()
    assert "overridden" in [entry["what"] for entry in cli(repo, "note", "show", retries, "--json").json["story"]]

    nvim("open", str(link / "README.md"))
    repo.commit({"shop.py": SHOP.format("basket_total"), "legacy.py": None}, "Tidy up")
    said = nvim.shows((1, "cart_total", "renamed"), (3, "cart_total", "renamed"), (5, "export_ledger", "gone"))
    assert said[0] == f"cart_total is now basket_total ({repo.head[:8]} Tidy up)"
    assert nvim.titles(1) == [
        "Change cart_total to basket_total",
        "Fix all 2 renames in this file",
        "Silence this passage",
    ]
    nvim("vim.api.nvim_buf_set_text", 0, 0, 0, 0, 0, ["# Shop", "", "𝒜 "])
    nvim.shows((3, "cart_total", "renamed"), (5, "cart_total", "renamed"), (7, "export_ledger", "gone"))
    nvim("choose", 3, "Fix all")
    nvim.shows((7, "export_ledger", "gone"))
    assert nvim("actions", 3) == []
    nvim("choose", 7, "Silence")
    assert (repo.path / "README.md").read_bytes() == README.encode()
    nvim("vim.cmd", "write")
    nvim.shows()
    mended = README.replace("cart_", "basket_").replace("books.", "books. <!-- anchorline: ignore -->")
    assert (repo.path / "README.md").read_bytes() == mended.replace("😀", "# Shop\r\n\r\n𝒜 😀").encode()


def test_a_teams_server_is_missed_once_and_then_used(cli, served_cli, make_repo, start_neovim, tmp_path):
    repo = make_repo("team-shop", {"shop.py": SHOP.format("cart_total"), "README.md": README})
    repo.commit({"shop.py": SHOP.format("basket_total")})
    (outside := tmp_path / "outside.md").write_text(README)
    team = {"ANCHORLINE_URL": served_cli.url, "ANCHORLINE_TOKEN": served_cli.token}
    nvim = start_neovim(cli.environment | team)
    # Neovim prefers UTF-8 columns, and most editors know only UTF-16.
    settings = {"capabilities": {"general": {"positionEncodings": ["utf-16"]}}, "root_dir": str(tmp_path)}
    nvim("vim.lsp.config", "anchorline", settings)
    nvim("open", str(outside))
    assert (nvim("hover", 1), nvim("actions", 1)) == (None, [])
    nvim("open", str(repo.path / "README.md"))
    until(nvim.messages)
    nvim("vim.cmd", "write")

    served_cli(repo, "index")
    nvim("vim.cmd", "write")
    nvim.shows((1, "cart_total", "renamed"), (3, "cart_total", "renamed"))
    nvim("choose", 1, "Change")
    nvim.shows((3, "cart_total", "renamed"))
    assert nvim("vim.fn.getline", 1) == "😀 Call `basket_total` for a sum."
    (message,) = nvim.messages()
    assert "Run `anchorline index`" in message
