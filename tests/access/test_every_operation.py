"""Walks the operation table, so that an operation is covered from the day it is added.

Two servers get the same requests from an outsider. One also holds what the outsider may not read: a user and a library
of the open repository, and a namespace that is filled by an insider's calls to every operation that writes. Their
answers must be the same.
"""

import json
import random
import re
import secrets
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec
import pytest
from anchorline.api.auth.authentication import PUBLIC_PATHS
from anchorline.api.mcp.messages import answer_message
from anchorline.api.operations.dispatch import dispatch
from anchorline.api.operations.table import ROLE_FOR, Permission, operations
from anchorline.core.errors import AnchorlineError, Forbidden, InvalidInput, NotFound, Unauthorized
from anchorline.core.settings import Settings
from anchorline.memory.access import accounts
from anchorline.memory.access.caller import NOBODY, OWNER, Role
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.repositories.twins import expire_samples
from anchorline.service.requests import Where
from anchorline.worker.queue.scheduler import Scheduler
from msgspec import inspect
from team_harness import drain

VALUES = {
    "symbol": "total",
    "start": "pay",
    "end": "total",
    "path": "till.py",
    "pattern": "total",
    "query": "How does `total` round in Till?",
    "password": "a long password",
    "head": "0" * 40,
    "remote": "/shop",
}
"""What a required field of this name is given. Any other is filled from its type."""
EXAMPLES = {
    "check": {"base": "HEAD~1"},
    "impact": {"symbol": "total"},
    "track": {"start": "HEAD~1", "end": "HEAD", "places": ["till.py:1"]},
    "note_edit": {"text": "Till rounds `total` down."},
    "note_diff": {"old": 1},
    "namespace_set": {"mode": "open"},
    "promote": {"namespace": "user/outsider"},
    "note_move": {"to": "pay"},
    "file_write": {"path": "till.md"},
    "file_rename": {"path": "till.md", "to": "tills.md"},
    "file_delete": {"path": "till.md"},
    "search": {"wait": True},
    "token_edit": {"role": "viewer"},
    "grant": {"name": "everyone", "read": ["user/outsider"]},
    "ungrant": {"name": "everyone", "read": ["user/outsider"]},
}
"""Fields without which an operation refuses its request as invalid."""
NEEDS_A_FILE = {"import_precise", "receive_checkout"}
"""No example can make these succeed. Their answers are still compared."""
READS_THAT_WRITE = {"recall": "run"}
"""The field that makes a read-only operation store something: `recall` records which notes a named run loaded.

Two more writes need a state that the walk lacks, and have their own tests: `ask` records what a language model cost,
and the first question about twins in a server's life stores their landmarks.
"""

_VARYING = re.compile(r"\d{4}-\d\d-\d\dT[\d:.+Z]+|\d+\.\d+(e-?\d+)?|\b[0-9a-f-]{36}\b")
_PLACES = ("checkout", "sent", "url")
_MUST_NOT_CHANGE = "SELECT * FROM notes WHERE namespace = (SELECT id FROM namespaces WHERE name = 'opens')"


class World:
    def __init__(self, home, pool, dice):
        variables = {"HOME": str(home), "PRECISE": "false", "EMBEDDING_MODEL": "none"}
        self.home = Home(Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()}), pool)
        Scheduler(self.home).start()
        self._dice, self._calls = dice, {}

    def call(self, caller, operation, /, **fields):
        drain(self.home)
        # The same random ids on both servers.
        self._calls[caller.name] = self._calls.get(caller.name, 0) + 1
        self._dice.seed(f"{caller.name} {self._calls[caller.name]}")
        answer = dispatch(RequestContext(self.home, caller=caller), operation, json.dumps(fields).encode())
        return msgspec.json.decode(msgspec.json.encode(list(answer) if isinstance(answer, Iterator) else answer))

    def outcome(self, caller, operation, fields):
        try:
            return json.dumps(self.call(caller, operation, **fields))
        except AnchorlineError as error:
            return f"{error.code}: {error.message} {error.hint} {error.candidates}"

    def user(self, name, **grants):
        self.call(OWNER, "user_invite", name=name, role="maintainer", **grants)
        return accounts.caller_of(self.home.database, accounts.find(self.home.database, name).id)

    def watch(self, repo):
        self.call(OWNER, "add_repository", url=str(repo.path), name=repo.path.name)
        self.call(OWNER, "index", repo=repo.path.name)

    def hidden_rows(self):
        with self.home.database.read() as connection:
            return list(map(tuple, connection.execute(_MUST_NOT_CHANGE)))

    def close(self):
        self.home.close()


def filled(kind, name, values):
    if name in values:
        return values[name]
    match kind:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=[inner, *_]):
            return filled(inner, name, values)
        case inspect.StructType(fields=fields):
            return {one.name: filled(one.type, one.name, values) for one in fields if one.required}
        case inspect.CollectionType(item_type=item):
            return [filled(item, name, values)]
        case inspect.LiteralType(values=choices):
            return choices[0]
        case inspect.EnumType(cls=choices):
            return next(iter(choices)).value
    return {inspect.IntType: 1, inspect.FloatType: 1, inspect.BoolType: True, inspect.DictType: {}}.get(type(kind), "a")


def plain_request(operation, repo, namespace, note, text):
    own = {"repo": repo, "namespace": namespace}
    values = VALUES | own | {"id": note, "ids": [note], "note": note, "notes": [note], "text": text, "to": namespace}
    request = filled(inspect.type_info(operation.request), "", values)
    given = {name: value for name, value in own.items() if name in operation.request.__struct_fields__}
    given |= {"ids": [note]} if operation.name == "note_confirm" else {}
    return request | given | EXAMPLES.get(operation.name, {})


def variants(operation, request, hidden):
    """The request, and the same with each field in turn left out, switched on, or aimed at something hidden."""
    yield request
    for field in inspect.type_info(operation.request).fields:
        sample = filled(field.type, "", {})
        if field.name in ("repo", "namespace") and not field.required:
            yield {name: value for name, value in request.items() if name != field.name}
        if sample is True and operation.read_only and field.name not in Where.__struct_fields__:
            yield {name: value for name, value in request.items() if name != "namespace"} | {field.name: True}
        for value in hidden.get(field.name, hidden.get(field.name.removesuffix("s"), ())):
            rest = {name: one for name, one in request.items() if name != "repo" or field.name not in _PLACES}
            yield rest | {field.name: [value] if isinstance(sample, list) else value}


@pytest.fixture
def worlds(tmp_path, shared_pool, monkeypatch):
    dice = random.Random()
    monkeypatch.setattr(secrets, "token_bytes", lambda size=32: dice.randbytes(size))
    with (
        closing(World(tmp_path / "full", shared_pool, dice)) as full,
        closing(World(tmp_path / "bare", shared_pool, dice)) as bare,
    ):
        yield full, bare


def test_what_is_hidden_looks_like_what_does_not_exist(worlds, make_repo, tmp_path):
    full = worlds[0]
    code = "import taxes\n\ndef total():\n    return taxes.rate({})\n\ndef pay():\n    total()\n"
    manifest = "setup(name={!r}, version='2', install_requires={})"
    # Near the open names, so that a suggestion would give them away. The open one uses `shops`, and `shopper` uses it.
    shop = make_repo("shop", {"till.py": code.format(4), "setup.py": manifest.format("shop", ["taxes==1"])})
    library = {"taxes.py": "def rate(cents): ...\n", "setup.py": manifest.format("taxes", [])}
    shops = make_repo("shops", library | {"till.py": code.format(5)})
    user = "import till\n\ndef buy():\n    till.total()\n    getattr(till, 'total')\n"
    shopper = make_repo("shopper", {"buy.py": user, "requirements.txt": "shop==1", "package.json": "{"})
    for world in worlds:
        world.watch(shop)
        outsider = world.user("outsider", write=["open"], repos=["shop"])
        world.call(outsider, "note_add", repo="shop", namespace="open", text="Till rounds `total` up.")
    insider = full.user("insider", write=["opens"], repos=["*"])
    full.call(insider, "token_create", name="seed")
    full.watch(shops)
    full.watch(shopper)
    full.call(insider, "bot_configure", repo="shop", open_users=["shopper"])
    for question, other in (("callers", "shopper"), ("callees", "shops")):
        assert [site["repo"] for site in full.call(insider, question, repo="shop", symbol="total")["elsewhere"]] == [
            other
        ]

    def hidden_note(repo, text):
        return full.call(insider, "note_add", repo=repo, namespace="opens", text=f"Till rounds `total` {text}.")["id"]

    ids = [hidden_note("shop", "down"), hidden_note("shops", "twice")]
    for repo in (shop, shops):
        repo.commit({"till.py": code.format("sum(prices)")})
    for world in worlds:
        world.call(outsider, "index", repo="shop")
    allowed = [one for one in operations().values() if outsider.is_at_least(ROLE_FOR[one.permission])]
    for operation in (one for one in allowed if one.permission is Permission.WRITE_NOTES):
        note = hidden_note("shop", f"for {operation.name}")
        request = plain_request(operation, "shop", "opens", note, f"Till keeps `total` from {operation.name}.")
        with suppress(AnchorlineError):
            answer = full.call(insider, operation.name, **request)
            ids += [answer["id"]] if isinstance(answer, dict) and answer.get("id", note) != note else []
    hidden = {
        "repo": ["shops", "shopz"],
        "namespace": ["opens", "opens2"],
        "checkout": [str(shops.path)],
        "url": [str(shops.path)],
        "sent": [{"remote": str(shops.path), "head": shops.head}],
        "author": ["insider"],
        "name": ["opens", "shops", "insider/seed"],
        "to": ["opens"],
        "symbol": ["taxes.rate", "shops:rate", "shops//rate"],
        "open_users": ["shopper"],
        "close_users": ["shopper"],
        "on": ["total", "shops//rate"],
    } | dict.fromkeys(("id", "note", "run"), (*ids, ids[0][:4]))

    before, problems = full.hidden_rows(), []
    for operation in sorted(allowed, key=lambda one: not one.read_only):
        if operation.permission is Permission.PUBLIC:
            continue
        text = f"Till shows `total` to {operation.name}."
        (note,) = {world.call(outsider, "note_add", repo="shop", namespace="open", text=text)["id"] for world in worlds}
        plain = plain_request(operation, "shop", "open", note, "Till rounds `total` down.")
        for request in variants(operation, plain, hidden):
            seen, expected = (_VARYING.sub("#", world.outcome(outsider, operation.name, request)) for world in worlds)
            if seen != expected:
                problems.append(f"{operation.name} reveals something for {request}:\n  {seen}\n  {expected}")
            elif str(tmp_path) in seen and str(tmp_path) not in str(request):
                problems.append(f"{operation.name} shows a path on the server: {seen}")
            elif request is plain and seen.startswith("invalid_input") and operation.name not in NEEDS_A_FILE:
                problems.append(f"Add fields for {operation.name} to EXAMPLES in {__file__}. It said: {seen}")
        if before != (before := full.hidden_rows()):
            problems.append(f"{operation.name} changed a note that its caller may not read.")
    assert not problems, "\n".join(problems)


def writes_of(service, call, operation, /, **fields):
    """How many transactions the request's own thread commits."""
    drain(service.home)
    before = service.database.writes_of_thread()
    call(operation, **fields)
    return service.database.writes_of_thread() - before


def test_reads_do_not_write(service, call, make_repo):
    code = "def total():\n    return {}\n\ndef pay():\n    total()\n"
    shop = make_repo("shop", {"till.py": code.format(1)})
    call("add_repository", url=str(shop.path), name="shop")
    note = call("note_add", "shop", text="Till rounds `total` up.")["id"]
    call("note_edit", id=note, text="Till rounds `total` down.")
    call("file_write", "shop", path="till.md", content="Tills are counted at night.")
    call("record_run", run="a")
    shop.commit({"till.py": code.format(2)})
    call("index", "shop")
    call("index", shop.path)
    (shop.path / "till.py").write_text(code.format(3))
    fields = {
        "file_read": {"path": "till.md"},
        "file_history": {"path": "till.md"},
        "entity_show": {"name": "total"},
        "cypher": {"query": "MATCH (s:Symbol) RETURN s.name"},
        "describe_checkout": {"checkout": shop.path},
        "pack_checkout": {"checkout": shop.path, "sent": call("describe_checkout", shop.path)["sent"], "known": []},
        "briefing": {"moment": "prompt", "prompt": VALUES["query"]},
    }

    writing = {}
    for operation in operations().values():
        if not operation.read_only:
            continue
        plain = plain_request(operation, "shop", "shop", note, "") | fields.get(operation.name, {})
        if writes_of(service, call, operation.name, **plain):
            writing[operation.name] = plain
        others = list(variants(operation, plain, {"run": ["a"], "on": ["total"], "moment": ["start", "tool", "stop"]}))
        if issubclass(operation.request, Where):
            others += [request | {"repo": shop.path} for request in others]
        for request in others:
            with suppress(InvalidInput, NotFound):
                if writes_of(service, call, operation.name, **request):
                    writing.setdefault(operation.name, request)
    assert writing.keys() == READS_THAT_WRITE.keys(), writing
    assert all(field in writing[name] for name, field in READS_THAT_WRITE.items()), writing


def test_twins_are_sampled_by_the_first_read_only(service, call, make_repo):
    call("index", make_repo("shop", {"till.py": "total = 1\n"}).path)
    expire_samples(service.home)
    assert [writes_of(service, call, "list_repositories") for _ in range(2)] == [1, 0]


@pytest.mark.parametrize("role", [None, *Role][:-1])
def test_an_operation_refuses_every_role_below_its_own(service, call, make_caller, role):
    caller = make_caller(role=role, write=["*"], repos=["*"]) if role else NOBODY
    refused = [
        one
        for one in operations().values()
        if (not caller.is_at_least(ROLE_FOR[one.permission]) if role else one.permission is not Permission.PUBLIC)
    ]
    for operation in refused:
        with pytest.raises(Forbidden if role else Unauthorized):
            call(operation.name, by=caller)
    logged = call("audit_log", failed=True, limit=1_000)["entries"]
    assert [entry["action"] for entry in reversed(logged)] == [one.name for one in refused] != []


def test_no_mcp_tool_goes_round_the_checks(service):
    def ask(method, **params):
        message = json.dumps({"id": 1, "method": method, "params": params}).encode()
        return answer_message(RequestContext(service.home, caller=NOBODY), message, {})[1]["result"]

    for tool in ask("tools/list")["tools"]:
        schema = tool["inputSchema"]
        given = {*schema.get("required", ()), "symbol"} & schema["properties"].keys()
        arguments = {name: schema["properties"][name].get("enum", ["a"])[0] for name in given}
        assert "needs a valid token" in ask("tools/call", name=tool["name"], arguments=arguments)["content"][0]["text"]


def test_only_signing_in_is_open_to_all():
    public = {name for name, one in operations().items() if one.permission is Permission.PUBLIC}
    assert public == {name for name in operations() if PUBLIC_PATHS.fullmatch(f"/v1/{name}")} == {"join", "sign_in"}
