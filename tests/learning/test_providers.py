"""Providers that think, refuse a field, are busy or stop early, each as its own documentation describes it."""

import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest
from anchorline.core import limits
from anchorline.service import model_apis
from anchorline.service.language_models import ModelChain

ANSWER = "30 seconds [1]."


@pytest.fixture
def ask(service):
    def ask():
        chain = ModelChain(service.home.database, "ask")
        return chain.ask("Answer.", "How long?", str) or " ".join(chain.problems)

    return ask


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(model_apis, "time", SimpleNamespace(sleep=waited.append, monotonic=time.monotonic))
    return waited


def reply(api, text, stop):
    body = {
        "ollama": {"message": {"content": text}, "done": True, "done_reason": stop, "eval_count": 7},
        "openai": {"choices": [{"message": {"content": text}, "finish_reason": stop}]},
        "anthropic": {
            "content": [{"type": "text", "text": text}],
            "stop_reason": stop,
            "usage": {"input_tokens": 1, "output_tokens": 7},
        },
    }
    return 200, body[api], {}


def test_ollama_is_told_not_to_think(add_model, ask):
    model = add_model(ANSWER, "ollama")
    model.interfere = lambda request: request.json.get("think") is not False and reply("ollama", "", "length")
    assert ask() == ANSWER and len(model.requests) == 1


def test_a_model_that_thinks_anyway_gets_more_room_and_both_calls_are_counted(add_model, ask, call):
    model = add_model(ANSWER, "ollama")
    model.interfere = lambda request: request.json["options"]["num_predict"] < 3000 and reply("ollama", "", "length")
    assert ask() == ANSWER
    first, second = (request.json["options"] for request in model.requests)
    assert second["num_predict"] == limits.MODEL_REPLY_TOKENS
    assert second["num_ctx"] - second["num_predict"] == first["num_ctx"] - first["num_predict"]
    (listed,) = call("provider_list")["providers"]
    assert (listed["calls"], listed["failures"], listed["output_tokens"]) == (2, 1, 107)


def test_mistral_gets_the_older_field_and_its_thoughts_are_left_out(add_model, ask):
    model = add_model([{"type": "thinking", "thinking": []}, {"type": "text", "text": ANSWER}])
    refusal = {"message": {"detail": [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]}}
    model.interfere = lambda request: "max_completion_tokens" in request.json and (422, refusal, {})
    assert ask() == ANSWER and model.requests[-1].json["max_tokens"]


def test_a_reply_that_is_cut_off_or_empty_is_no_answer(add_model, ask):
    for api, text, stop, problem in [
        ("ollama", ANSWER, "length", "cut off (length)"),
        ("openai", ANSWER, "length", "cut off (length)"),
        ("openai", ANSWER, "content_filter", "cut off (content_filter)"),
        ("openai", None, "stop", "empty"),
        ("openai", f"<think>Perhaps {ANSWER}", "stop", "empty"),
        ("anthropic", ANSWER, "max_tokens", "cut off (max_tokens)"),
        ("anthropic", ANSWER, "refusal", "cut off (refusal)"),
    ]:
        add_model("", api).interfere = lambda _, answer=reply(api, text, stop): answer  # noqa: B008
        assert ask() == f"main: Its reply was {problem}."


def test_a_busy_provider_is_asked_again_when_it_says(add_model, ask, waits):
    date = formatdate(time.time() + 40, usegmt=True)
    refusals = [(429, {}, {"Retry-After": "7"}), (529, {}, {}), (503, {}, {"Retry-After": date})]
    add_model(ANSWER, "anthropic").interfere = lambda _: refusals and refusals.pop(0)
    assert ask() == ANSWER
    assert waits[:2] == [7, 2] and 4 < waits[2] <= 40


def test_retries_end_and_the_next_provider_is_tried(add_model, ask, waits):
    busy = add_model("", name="busy")
    add_model(ANSWER, name="spare")
    for refusal, calls in [
        ((529, {}, {}), limits.MODEL_RETRIES + 1),
        ((429, {}, {"Retry-After": limits.MODEL_WAIT_SECONDS + 1}), 1),
        ((429, {}, {"Retry-After": limits.MODEL_WAIT_SECONDS}), 2),
        ((429, {"error": {"code": "insufficient_quota"}}, {}), 1),
        ((400, {"error": "No such model"}, {}), 1),
    ]:
        busy.interfere, busy.requests = lambda _, refusal=refusal: refusal, []
        assert ask() == ANSWER and len(busy.requests) == calls
