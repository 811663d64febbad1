import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from anchorline.api.operations.dispatch import dispatch
from anchorline.core.errors import NotFound
from msgspec import json
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@pytest.fixture
def twins(save):
    """Two notes that fit "turbine" equally. The later one would come first."""
    return [save(text).public_id for text in ("Turbine casings rust.", "Turbine blades crack.")]


@pytest.fixture
def order(call):
    return lambda query="turbine": [result["id"] for result in call("recall", query=query)["results"]]


def test_a_run_records_what_it_loaded_cost_and_came_to(call, twins):
    call("recall", query="rust", run="fix")
    call("recall", query="penguins", run="fix")
    call(
        "record_run", run="fix", agent="codex", task="Use ghp_" + "a1B2" * 9, loaded=[twins[1], "erasedsince"], cost=0.1
    )
    for _ in range(2):
        run = call("record_run", run="fix", helped=[twins[0]], outcome="success", input_tokens=900, cost=0.25)
    assert run == call("show_run", run="fix") == call("list_runs")["runs"][0]
    assert (run["loaded"], run["helped"], run["recalls"], run["unanswered"]) == (twins, twins[:1], 2, 1)
    assert (run["agent"], run["outcome"], run["input_tokens"], run["cost"]) == ("codex", "success", 900, 0.25)
    assert "a1B2" not in run["task"]
    usage = call("usage")
    assert (usage["total"]["runs"], usage["total"]["cost"], usage["agents"][0]["name"]) == (1, 0.25, "codex")
    assert ([note["id"] for note in usage["most_useful"]], usage["notes"], usage["unused"]) == (twins[:1], 2, 0)


def test_help_breaks_a_tie_and_a_vote_counts_for_more(call, twins, order):
    assert order() == twins[::-1]
    for number in range(10):
        call("record_run", run=f"run {number}", loaded=twins, helped=twins[:1], outcome="success")
    assert order() == twins
    for _ in range(2):
        assert call("vote", id=twins[1], vote="up")["up"] == 1
    assert order() == twins[::-1]
    call("vote", id=twins[1], vote="none")
    assert order() == twins


def test_standing_never_outweighs_a_better_match(call, twins, order):
    for voter in "abcdef":
        call("vote", id=twins[0], vote="down", author=voter)
        call("vote", id=twins[1], vote="up", author=voter)
    assert order("turbine casings") == twins


@pytest.mark.parametrize("lesser", [{"at": time.time() - 400 * 86_400}, {"confidence": 0.4}, {"origin": "agent"}])
def test_age_doubt_and_origin_lose_a_tie_and_hide_nothing(save, order, lesser):
    saved = [save("Turbine casings rust."), save("Turbine blades crack.", **lesser)]
    assert order() == [note.public_id for note in saved]


def test_a_draft_is_marked_until_it_has_a_vote(save, call):
    note = save("Never oil turbines.", kind="rule", tags=("draft",))
    assert call("recall", query="turbines")["results"][0]["draft"]
    call("vote", id=note.public_id, vote="up")
    assert not call("recall", query="turbines")["results"][0]["draft"]


def test_runs_and_votes_stay_within_a_callers_reach(save, call, make_caller):
    hidden, own = save("Turbine secrets.", "secret").public_id, save("Turbine basics.", "open").public_id
    agent = make_caller(read=["open"])
    call("record_run", run="same", helped=[hidden, own], cost=9)
    assert call("record_run", by=agent, run="same", loaded=[hidden, own])["loaded"] == [own]
    assert call("vote", by=agent, id=own, vote="up")["up"] == 1
    usage = call("usage", by=agent)
    assert (usage["total"]["cost"], usage["notes"], [note["id"] for note in usage["most_useful"]]) == (0, 1, [own])
    assert (len(call("list_runs", by=agent)["runs"]), len(call("list_runs")["runs"])) == (1, 2)
    with pytest.raises(NotFound):
        call("vote", by=agent, id=hidden, vote="down")


@pytest.fixture
def collector():
    """Stands in for an OTLP collector."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield f"http://127.0.0.1:{server.server_port}/v1/traces", received
        server.shutdown()


def test_a_run_goes_out_as_one_trace(start, twins, collector):
    url, received = collector
    service = start(EMBEDDING_MODEL="none", TRACES_URL=url, TRACES_HEADERS="Authorization=Basic cGs6c2s=")
    dispatch(service, "recall", json.encode({"query": "rust", "run": "fix"}))
    for tokens, outcome in ((100, ""), (250, "failure")):
        dispatch(service, "record_run", json.encode({"run": "fix", "input_tokens": tokens, "outcome": outcome}))
    start(EMBEDDING_MODEL="none")  # Stopping sends what is waiting.

    assert {headers["Authorization"] for headers, _ in received} == {"Basic cGs6c2s="}
    assert not any(b"casings" in body for _, body in received)
    batches = [ExportTraceServiceRequest.FromString(body).resource_spans[0] for _, body in received]
    *children, root = [span for batch in batches for span in batch.scope_spans[0].spans]
    assert [span.name for span in [*children, root]] == ["recall", "usage", "usage", "run"]
    assert {(span.trace_id, span.parent_span_id) for span in children} == {(root.trace_id, root.span_id)}
    found, *spent = [{pair.key: pair.value for pair in span.attributes} for span in children]
    assert (found["output.value"].string_value, found["session.id"].string_value) == (twins[0], "fix")
    assert [one["gen_ai.usage.input_tokens"].int_value for one in spent] == [100, 150]
    assert root.status.code == root.status.STATUS_CODE_ERROR
