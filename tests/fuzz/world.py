"""A real server in this process, with a repository and notes. All that it can reach is in its folder or on loopback."""

import socket
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import httpx
import msgspec
import uvicorn
from anchorline.api.app import create_app
from anchorline.api.dependencies import Lifetime
from anchorline.api.operations.dispatch import dispatch
from anchorline.client import Client, wire
from anchorline.core.errors import AnchorlineError
from anchorline.core.settings import Settings
from anchorline.service.context import RequestContext
from anchorline.service.home import Home
from anchorline.service.uploads import new_upload
from anchorline.worker.queue.scheduler import Scheduler
from forge_stand_ins import Server
from harness import Repo, until
from team_harness import drain

SECRET = "the webhook's secret"
FILES = {
    "till.py": "class Till:\n    def pay(self):\n        return total()\n\ndef total():\n    return 1\n",
    "src/till.cc": "namespace shop { struct Till { int pay(int); int pay(); bool operator<(Till); ~Till(); }; }\n",
    "CODEOWNERS": "*.py @tills\n",
}
ADDRESSES = ("checkout", "git_index", "remote", "folder", "url", "api_url", "project", "webhook")
ADDRESSES += ("compile_commands", "scip", "other")
"""Fields that name a host, or a place on the server's disk. Other paths are only looked up in git or among notes."""

_USERS_TABLES = ("notes", "note_versions", "anchors", "vouches", "namespaces", "accounts", "providers")


class World:
    def __init__(self, folder, home, elsewhere):
        self.folder, self.home, self.elsewhere = folder, home, elsewhere
        Scheduler(home).start()
        self.repo = Repo.create(folder / "shop")
        self.repo.commit(FILES)
        self.watch()
        self.note = self.add_note("Till rounds `total` up.")
        self.call("note_edit", id=self.note, text="Till rounds `total` down.")
        self.head = self.repo.commit({"till.py": FILES["till.py"].replace("1", "2")})
        self.call("index", repo="shop")
        self.call("file_write", repo="shop", path="till.md", content="Tills are counted at night.")
        turn = {"id": "1", "conversation": "c", "role": "user", "text": "Why is the total off?"}
        self.call("transcript_append", agent="claude", turns=[turn])
        self.call("document_add", repo="shop", name="a", upload=self.upload(b"Tills have drawers."))
        self.call("record_run", run="first", task="Count the till.", loaded=[self.note])

    def watch(self, forge="plain"):
        about = {"name": "shop", "secret": SECRET, "poll_seconds": 0, "forge": forge}
        self.call("add_repository", **self.pinned({"url": "", "api_url": "", "project": ""}), **about)
        drain(self.home)

    def add_note(self, text):
        return self.call("note_add", repo="shop", text=text, key=text)["id"]

    def call(self, operation, /, **fields):
        return self.send(operation, msgspec.json.encode(fields))

    def send(self, operation, body):
        answer = dispatch(RequestContext(self.home), operation, body)
        if hasattr(answer, "as_text"):
            answer.as_text().encode()
        return msgspec.json.decode(msgspec.json.encode(list(answer) if isinstance(answer, Iterator) else answer))

    def upload(self, content):
        with new_upload(self.home.path) as (name, file):
            file.write(content)
        return name

    def pinned(self, value, operation=""):
        """The same request, with each address in it replaced by one of this world."""
        if isinstance(value, list):
            return [self.pinned(one, operation) for one in value]
        if not isinstance(value, dict):
            return value
        own = dict.fromkeys(ADDRESSES, "") | dict.fromkeys(("checkout", "remote", "url", "other"), str(self.repo.path))
        own |= {"api_url": self.elsewhere, "webhook": self.elsewhere, "project": "team/shop"}
        own |= {"url": self.elsewhere} if operation == "provider_add" else {}
        own |= {"paths": ["till.py"]} if operation == "briefing" else {}
        # Without it, the forge's name would choose a public host.
        value = value | {"api_url": ""} if operation == "add_repository" and "url" in value else value
        return {name: own[name] if name in own else self.pinned(one, operation) for name, one in value.items()}

    def stored(self):
        with self.home.database.read() as connection:
            return [list(map(tuple, connection.execute(f"SELECT * FROM {table}"))) for table in _USERS_TABLES]

    @contextmanager
    def refusal_stores_nothing(self):
        before = self.stored()
        try:
            yield
        except AnchorlineError:
            assert self.stored() == before, "A refused request changed what is stored."
            raise

    @contextmanager
    def serving(self):
        """Sets `url`, and `http` and `client`, which come through the owner's socket."""
        with ExitStack() as stack:
            path = f"{stack.enter_context(tempfile.TemporaryDirectory())}/socket"
            tcp = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            unix = stack.enter_context(socket.create_server(path, family=socket.AF_UNIX))
            tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            app = create_app(self.home, Lifetime("", automatic=False))
            options = {"http": "h11", "loop": "asyncio", "ws": "none", "lifespan": "off", "log_config": None}
            server = uvicorn.Server(uvicorn.Config(app, **options))
            (thread := threading.Thread(target=server.run, args=([tcp, unix],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            until(lambda: server.started)
            self.url = f"http://127.0.0.1:{tcp.getsockname()[1]}"
            transport = httpx.HTTPTransport(uds=path, verify=False)
            self.http = stack.enter_context(httpx.Client(transport=transport, base_url=self.url, timeout=300))
            self.client = _SocketClient(self.repo.path, home=self.home.path)
            self.client.socket = path
            yield self


class _SocketClient(Client):
    """It never starts a server."""

    def _transmit(self, route, headers, body, seconds):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(self.socket)
        return wire.post(connection, f"/{route}", headers, body)


@contextmanager
def new_world(folder, pool):
    variables = {"HOME": str(folder / "home"), "PRECISE": "false", "EMBEDDING_MODEL": "none"}
    settings = Settings({f"ANCHORLINE_{name}": value for name, value in variables.items()})
    with (
        closing(Server()) as elsewhere,
        closing(Home(settings, pool)) as home,
        World(folder, home, elsewhere.url).serving() as world,
    ):
        yield world
