import json

import pytest
from anchorline.core.errors import InvalidInput

QUESTION, KEY = "How long is the upload timeout?", "a-key-that-opens-nothing"


@pytest.fixture
def note(call):
    return call("note_add", text="The upload timeout is 30 seconds.")["id"]


def test_without_a_model_it_gives_notes_code_and_warnings(call, make_repo):
    repo = make_repo(files={"net.py": "def upload_timeout():\n    return 30\n", "oven.py": "def bake():\n    pass\n"})
    stale = call("note_add", repo, text="The upload timeout is long enough for videos.", on=["upload_timeout"])["id"]
    old, new = (call("note_add", repo, text=f"The upload timeout is {n} seconds.")["id"] for n in (30, 60))
    repo.commit({"net.py": "def upload_timeout():\n    return 60\n"})
    answer = call("ask", repo, query=QUESTION)
    number = {one["source"]: one["number"] for one in answer["evidence"]}
    assert (answer["status"], answer["answer"], set(number)) == ("evidence", None, {stale, old, new, "net.py:1-2"})
    assert answer["warnings"] == [
        f"[{number[new]}] contradicts the older [{number[old]}].",
        f"[{number[stale]}] is stale: net.py:upload_timeout is changed.",
    ]


@pytest.mark.parametrize(
    ("api", "header"), [("ollama", "Authorization"), ("openai", "Authorization"), ("anthropic", "x-api-key")]
)
def test_each_api_answers_and_its_cost_is_recorded(call, service, add_model, note, api, header):
    model = add_model("It is `limits[7]`, 30 seconds [1].", api, key=KEY, input_price=3, output_price=10)
    answer = call("ask", query=QUESTION)
    assert (answer["status"], answer["answer"], answer["cost"]) == ("answered", model.reply, 0.004)
    assert [(one["source"], one["cited"]) for one in answer["evidence"]] == [(note, True)]
    assert model.requests[0].headers[header].endswith(KEY) and b"30 seconds" in model.requests[0].body
    (listed,) = call("provider_list")["providers"]
    assert (listed["calls"], listed["cost"], listed["has_key"]) == (1, 0.004, True)
    stored = b"".join(file.read_bytes() for file in service.home.path.glob("notes.sqlite*"))
    assert KEY not in json.dumps([listed, call("audit_log")]) and KEY.encode() not in stored


def test_the_chain_passes_over_failures_and_bad_citations(call, add_model, note):
    last = add_model("", name="elsewhere")
    call("provider_remove", name="elsewhere")
    add_model("", name="down", key=KEY).interfere = lambda _: (401, {"error": KEY}, {})
    add_model("", name="moved").interfere = lambda _: (307, {}, {"Location": f"{last.url}/v1/chat/completions"})
    add_model("", name="garbled").interfere = lambda _: (200, {"choices": [None]}, {})
    add_model("A minute [1], or two [9].", name="inventive")
    add_model("A minute.", name="unsourced")
    answer = call("ask", query=QUESTION)
    assert (answer["status"], answer["answer"], last.requests) == ("evidence", None, [])
    assert "down: It answered with HTTP status 401" in answer["detail"] and KEY not in answer["detail"]
    add_model("30 seconds [1].", name="good")
    assert call("ask", query=QUESTION)["model"] == "good (m)"
    assert [one["failures"] for one in call("provider_list")["providers"]] == [2, 2, 2, 2, 2, 0]


def test_it_says_when_it_does_not_know(call, add_model, note, make_caller):
    model = add_model("UNKNOWN.")
    assert call("ask", query="Who won the regatta?")["status"] == "unknown"
    assert call("ask", by=make_caller(read=["other"]), query=QUESTION)["evidence"] == model.requests == []
    assert call("ask", query=QUESTION)["status"] == "unknown" and len(model.requests) == 1


def test_only_the_latest_value_of_a_key_is_evidence(call):
    for seconds in (30, 60):
        call("note_add", text=f"The upload timeout is {seconds} seconds.", key="timeout")
    assert [one["text"] for one in call("ask", query=QUESTION)["evidence"]] == ["The upload timeout is 60 seconds."]


def test_a_key_never_follows_a_changed_address(call, add_model):
    model = add_model("", "ollama", key=KEY)
    fields = {"name": "main", "api": "ollama", "model": "larger"}
    assert call("provider_add", url=model.url, **fields)["providers"][0]["has_key"]
    assert not call("provider_add", url=f"{model.url}/other", **fields)["providers"][0]["has_key"]
    with pytest.raises(InvalidInput):
        call("provider_add", url=model.url.replace("//", "//user:word@"), **fields)
