"""Programs that were written against a release keep working."""

import pytest
from anchorline.api.mcp import tools
from anchorline.cli.command import argument
from anchorline.cli.commands import every_command
from anchorline.client import Client
from anchorline.core.settings import SETTINGS
from compatibility import surface
from compatibility.surface import broken_promises, current_surface, read_snapshot, record


def test_nothing_public_is_gone_or_newly_required():
    assert broken_promises(read_snapshot(), current_surface()) == []


def test_breaking_the_product_is_noticed(monkeypatch):
    before = current_surface()
    document = surface.openapi_document.__wrapped__()
    schemas = document["components"]["schemas"]
    del document["paths"]["/v1/vote"]
    del schemas["UploadAnswer"]["properties"]["upload"]
    schemas["RecallRequest"]["required"].append("budget")
    monkeypatch.setattr(surface, "openapi_document", lambda: document)
    monkeypatch.delitem(tools.TOOLS, "history")
    monkeypatch.setattr(surface, "list_tools", tools.list_tools.__wrapped__)
    backup = every_command()["backup"]
    kept = [one for one in backup.arguments if one[0] != ("--no-key",)]
    monkeypatch.setattr(backup, "arguments", [*kept, argument("--to", required=True)])
    monkeypatch.delitem(SETTINGS, "proxies")
    monkeypatch.setattr(Client, "whoami", lambda self, *, name: None)

    assert set(broken_promises(before, current_surface())) >= {
        "route POST /v1/vote is gone",
        "route POST /v1/uploads no longer gives upload: string",
        "route POST /v1/recall now needs budget",
        "tool history is gone",
        "command backup no longer takes --no-key",
        "command backup now needs --to",
        "settings no longer takes ANCHORLINE_PROXIES",
        "python Client.whoami now needs name",
    }


@pytest.mark.parametrize(
    ("now", "allowed"),
    [
        ({"takes a: string", "takes b: string"}, True),
        ({"needs a: string", "needs a: integer", "takes b: string", "takes c: string"}, True),
        ({"needs a: integer", "takes b: string"}, False),
        ({"needs a: string", "needs b: string"}, False),
        ({"needs a: string", "takes b: string", "needs c: string"}, False),
        ({"needs a: string"}, False),
    ],
)
def test_recording_only_adds(tmp_path, now, allowed):
    file, before = tmp_path / "surface.txt", {"tool t": {"needs a: string", "takes b: string"}}
    file.touch()
    assert record(before, file) == []
    assert (record({"tool t": now, "tool new": {"needs x"}}, file) == []) == allowed
    assert read_snapshot(file) == ({"tool t": before["tool t"] | now, "tool new": {"needs x"}} if allowed else before)
