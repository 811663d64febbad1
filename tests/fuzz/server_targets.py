"""What reaches the server from outside: requests, MCP messages, webhooks, hooks' events and the dashboard's pages."""

import hmac
import io
import json
from contextlib import suppress
from urllib.parse import quote, urlencode

import hypothesis
import schemathesis
from anchorline.api.dashboard.pages import VIEWS
from anchorline.api.mcp.tools import list_tools
from anchorline.api.operations.table import operations
from anchorline.cli.agents.conversation import respond
from anchorline.cli.agents.events import HookEvent
from anchorline.cli.agents.mcp import relay
from anchorline.core import native
from anchorline.core.errors import AnchorlineError
from anchorline.memory.repositories import repositories
from anchorline.service.requests import Where
from fuzz.mutations import ODD_NUMBERS, as_json, as_saved, damaged, mutated, odd_text, sometimes_damaged
from fuzz.world import ADDRESSES, SECRET
from msgspec import inspect
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance
from team_harness import drain

_SCHEMA_EXAMPLES = 3
_GOOD = {
    **dict.fromkeys(("symbol", "on", "to", "pattern", "containing", "q"), "total"),
    **dict.fromkeys(("text", "content", "query", "prompt"), "No, never let Till round `total` since March 2025."),
    **dict.fromkeys(("password", "new_password"), "a long password"),
    **dict.fromkeys(("base", "start", "at"), "HEAD~1"),
    **dict.fromkeys(("as_of", "expires"), "2999-03-01"),
    "repo": "shop",
    "namespace": "shop",
    "branch": "main",
    "end": "HEAD",
    "diff": "HEAD~1",
    "run": "first",
    "path": "till.py",
    "paths": "*.py",
    "places": "till.py:1",
    "agent": "claude",
    "kind": "fact",
}
_GOOD_BY_TOPIC = {
    "call": {"start": "pay", "end": "total"},
    "conversation": {"name": "claude:c"},
    "entity": {"name": "Till"},
    "file": {"path": "till.md"},
    "get": {"id": "claude:c", "namespace": ""},
    "promote": {"namespace": "team"},
}
_USUAL = ("repo", "symbol", "namespace", "to")
_PAGE_FIELDS = "action as_of at author before branch branches containing days depth failed kind limit line n name"
_PAGE_FIELDS += " namespace next offset path q repo retired state symbol tab tag version who"


def good_value(dice, kind, name, known, wanted=""):
    """Some optional fields are left out, because many exclude each other."""
    match kind:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=[inner, *_]):
            return good_value(dice, inner, name, known)
        case inspect.StructType(fields=fields):
            chances = dict.fromkeys(Where.__struct_fields__, 0.02) | dict.fromkeys(_USUAL, 0.9) | {wanted: 1}
            given = [one for one in fields if one.required or dice.random() < chances.get(one.name, 0.3)]
            return {one.name: good_value(dice, one.type, one.name, known) for one in given}
        case inspect.TupleType(item_types=items):
            return [good_value(dice, item, name, known) for item in items]
        case inspect.CollectionType(item_type=item):
            return [good_value(dice, item, name, known)]
        case inspect.LiteralType(values=choices):
            return dice.choice(choices)
        case inspect.EnumType(cls=choices):
            return dice.choice(list(choices)).value
        case inspect.StrType():
            return known.get(name, "a")
        case inspect.BoolType():
            return dice.random() < 0.5
    return max(getattr(kind, "ge", None) or 1, 1)


def good_request(run, operation, wanted=""):
    world, name = run.world, operation.name
    fields, note = operation.request.__struct_fields__, world.note
    if not repositories.every(world.home.database):
        world.watch()
    if {"id", "ids"} & set(fields) and not operation.read_only:
        with suppress(AnchorlineError):
            note = world.add_note(f"Till {run.number} pays with `total`.")
            if name.startswith("promotion_"):
                world.call("namespace_set", namespace="team", mode="approval")
                world.call("promote", repo="shop", id=note, namespace="team")
    known = _GOOD | dict.fromkeys(("id", "ids", "shown", "loaded", "helped", "exclude", "stale"), note)
    known |= dict.fromkeys(("head", "known", "working_commit", "staged_commit"), world.head)
    known |= _GOOD_BY_TOPIC.get(name.partition("_")[0], {})
    known |= {field: world.upload(b'{"text": "Tills are grey."}') for field in ("upload", "pack") if field in fields}
    return good_value(run.dice, inspect.type_info(operation.request), "", known, wanted)


def requests(run):
    """Each operation in turn gets a request that is nearly right, which gets further than one made from the schema."""
    world, table = run.world, [one for one in operations().values() if one.request.__struct_fields__]

    def case():
        operation = table[run.number % len(table)]
        fields = [name for name in operation.request.__struct_fields__ if name not in ADDRESSES]
        (field,) = run.dice.choices(fields, [0.1 if name in Where.__struct_fields__ else 1 for name in fields])
        request = good_request(run, operation, field)
        if run.dice.random() < 0.9:
            request[field] = mutated(run.dice, request[field], ADDRESSES, 0.95)
        request = world.pinned(request, operation.name)
        run.trying((operation.name, request))
        with world.refusal_stores_nothing():
            world.send(operation.name, as_json(request))

    yield case


def openapi(run):
    """Schemathesis, over HTTP. A case is a few requests to one route, valid or not, and each answer fits the schema."""
    world = run.world
    # Text without NUL is slow to generate, and text with it must be survived too.
    document = world.http.get("/openapi.json").text.replace(r',"pattern":"^[^\\x00]*$"', "")
    assert "x00" not in document
    schema = schemathesis.openapi.from_dict(json.loads(document))
    routes = [found.ok() for found in schema.get_all_operations()]
    checks = [not_a_server_error, content_type_conformance, response_schema_conformance]

    def case():
        route = routes[run.number % len(routes)]
        name, modes = route.path.removeprefix("/v1/"), schemathesis.GenerationMode
        # Signing out ends a token.
        token = world.call("token_create", name=f"fuzz{run.number}", role="admin")["token"]
        is_negative = run.number >= len(routes) and name in operations() and run.dice.random() < 0.3

        @hypothesis.seed(run.dice.getrandbits(32))
        @hypothesis.settings(
            max_examples=_SCHEMA_EXAMPLES,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(route.as_strategy(generation_mode=modes.NEGATIVE if is_negative else modes.POSITIVE))
        def send(request):
            body = request.body
            if isinstance(body, dict) and name in operations() and run.dice.random() < 0.7:
                # Made-up names would end nearly every request at "not found".
                body = {field: one for field, one in body.items() if field not in Where.__struct_fields__}
                good = good_request(run, operations()[name])
                body |= {field: good[field] for field in ("repo", "id", "ids", "upload") if field in good}
            request.body = world.pinned(body, name)
            run.trying((name, request.body))
            response = request.call(base_url=world.url, headers={"Authorization": f"Bearer {token}"}, timeout=300)
            try:
                if response.status_code != 503:
                    request.validate_response(response, checks=checks)
            except schemathesis.errors.FailureGroup as failures:
                raise AssertionError(str(failures.exceptions)) from None

        send()

    yield case


def spellings(run):
    world, dice = run.world, run.dice
    pieces = "till.py src till.cc Till pay total shop operator< ~Till : :: . / # - ( ) () (int) 1 2 0 99".split()

    def case():
        parts = (dice.choice(pieces) if dice.random() < 0.9 else odd_text(dice) for _ in range(dice.randint(1, 6)))
        spelling = run.trying("".join(parts))
        operation, field = dice.choice((("show", "symbol"), ("callers", "symbol"), ("note_list", "on")))
        try:
            world.send(operation, as_json({"repo": "shop", field: spelling}))
        except AnchorlineError as error:
            for candidate in error.candidates if error.code == "ambiguous" else ():
                answer = world.http.post("/v1/show", json={"repo": "shop", "symbol": candidate})
                assert answer.is_success, f"{candidate} was suggested, and means no one symbol."
            raise

    yield case


def mcp(run):
    """Every request is answered, whether it comes over HTTP or through the stdio server."""
    world, dice = run.world, run.dice
    known = _GOOD | {"id": world.note}
    stateless = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }

    def good_message():
        schema = (tool := dice.choice(list_tools()))["inputSchema"]
        arguments = {"repo": "shop"}
        for name, about in schema["properties"].items():
            if name in schema.get("required", ()) or dice.random() < 0.3:
                text = dice.choice(about.get("enum") or [known.get(name, "a")])
                arguments[name] = {"integer": 1, "boolean": True, "array": [text]}.get(about.get("type"), text)
        params = {"name": tool["name"], "arguments": arguments, "_meta": stateless if dice.random() < 0.2 else {}}
        method = dice.choice(["tools/call"] * 6 + ["initialize", "ping", "server/discover"])
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}

    def case():
        message = mutated(dice, good_message() if dice.random() < 0.9 else [good_message(), good_message()])
        line = run.trying(sometimes_damaged(dice, as_json(message)))
        if dice.random() < 0.5:
            assert world.http.post("/mcp", content=line).status_code < 500
            return
        relay(world.client, io.BytesIO(line + b"\n"), replies := io.BytesIO())
        for reply in replies.getvalue().splitlines():
            json.loads(reply, parse_constant=int)
        if line == as_json(message) and isinstance(message, dict) and "id" in message and message.get("method"):
            assert replies.getvalue(), "A request got no reply."

    yield case


def webhooks(run):
    world, dice = run.world, run.dice
    events = {"github": "pull_request", "gitlab": "Merge Request Hook", "gitea": "pull_request"}
    forge = None

    def case():
        nonlocal forge
        if run.number % 50 == 0:
            world.watch(forge := list(events)[run.number // 50 % len(events)])
        good = {"object_attributes": {"iid": 3}} if forge == "gitlab" else {"number": 3}
        signed = body = sometimes_damaged(dice, as_json(mutated(dice, good)))
        if dice.random() < 0.2:
            body = b"payload=" + quote(body).encode()
        digest = hmac.digest(SECRET.encode(), signed if forge == "gitea" else body, "sha256").hex()
        headers = {f"x-{forge}-event": events[forge], "x-gitlab-token": SECRET, "x-gitea-signature": digest}
        headers |= {"x-hub-signature-256": f"sha256={digest}", "webhook-timestamp": "1", "webhook-signature": "v1,a"}
        if dice.random() < 0.3:
            name = dice.choice(list(headers))
            headers[name] = bytes(byte for byte in as_saved(odd_text(dice))[:6_000] if byte > 32 and byte != 127)
        run.trying((headers, body))
        assert world.http.post("/v1/webhooks/shop", content=body, headers=headers).status_code in (200, 202, 401)

    yield case
    drain(world.home)


def hook_events(run):
    """The hook's process survives anything. An error before it has asked would cost the agent its notes."""
    world, dice, folder = run.world, run.dice, str(run.world.repo.path)
    (transcript := run.folder / "c.jsonl").write_bytes(b"")
    run.patch.chdir(folder)
    about = {"session_id": "c", "cwd": folder, "transcript_path": str(transcript), "model": "m", "agent_id": ""}
    events = [
        {"hook_event_name": "SessionStart", "source": "clear", "cursor_version": "1"},
        {"hook_event_name": "UserPromptSubmit", "prompt": _GOOD["prompt"]},
        {
            "hook_event_name": "PreToolUse",
            "tool_name": "Read",
            "tool_input": {"path": "till.py", "offset": 1, "limit": 9},
        },
        {"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "cd src; cat 'till.cc'"}},
        {"hook_event_name": "PostToolUse", "tool_name": "patch", "tool_input": {"patch": "*** Update File: till.py\n"}},
        {"hook_event_name": "Stop", "loop_count": 0, "status": "completed"},
    ]

    def case():
        payload = mutated(dice, about | dice.choice(events), ("cwd", "transcript_path"))
        try:
            payload = native.loads(run.trying(as_json(payload)))
        except ValueError:
            return
        deferred = []
        respond(world.client, HookEvent("claude", payload), json.dumps, deferred)
        for work in deferred:
            work()

    yield case


def dashboard(run):
    """Its forms either call operations, or are queries like these."""
    world, dice = run.world, run.dice
    known = _GOOD | {"tab": "history", "state": "changed", "name": "Till", "next": "/"}

    def case():
        path = dice.choice(list(VIEWS)).replace(
            "*", dice.choice((world.note, quote(as_saved(odd_text(dice)[:99]), "")))
        )
        query = {name: known.get(name, "1") for name in dice.sample(_PAGE_FIELDS.split(), 3)}
        query |= {name: known[name] for name in ("repo", "symbol", "q") if dice.random() < 0.7}
        for name in dice.sample(list(query), 2):
            odd = odd_text(dice, query[name]) if dice.random() < 0.7 else str(dice.choice((*ODD_NUMBERS, 10**9 - 1)))
            query[name] = as_saved(odd[:2_000])
        assert world.http.get(run.trying(f"{path}?{urlencode(query)}")).status_code < 500
        if dice.random() < 0.1:
            proof = damaged(dice, as_json(mutated(dice, {"name": "", "ticket": "a"})))
            assert world.http.post("/v1/session", content=run.trying(proof)).status_code < 500

    yield case
